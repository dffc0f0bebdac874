//! A game's render loop that records only its evaluation, for the soak and the benchmark.

use std::time::{Duration, Instant};

use d4r_d3d12::List;
use d4r_ngx::D3d12Resource;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::Interface;

use crate::game::{Feature, Game, OK, call};

pub struct Pacer<'a> {
    game: &'a Game,
    pub feature: Feature,
    textures: [d4r_d3d12::Texture; 4],
    /// One for each frame that may be in flight.
    lists: Vec<List>,
    fence: ID3D12Fence,
    frames: u64,
}

impl<'a> Pacer<'a> {
    /// Upscales from half of `size`.
    pub fn new(game: &'a Game, size: [u32; 2], in_flight: usize) -> Self {
        let half = size.map(|side| side / 2);
        let feature = game.create(half, size, |_| ()).unwrap();
        let textures = [
            (c"Color", DXGI_FORMAT_R11G11B10_FLOAT, half),
            (c"Depth", DXGI_FORMAT_R32_FLOAT, half),
            (c"MotionVectors", DXGI_FORMAT_R16G16_FLOAT, half),
            (c"Output", DXGI_FORMAT_R16G16B16A16_FLOAT, size),
        ];
        let textures = textures.map(|(key, format, [width, height])| {
            let texture = game.gpu.texture(format, width, height, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
            feature.parameters.set(key, D3d12Resource(texture.raw.as_raw().expose_provenance()));
            texture
        });
        let lists =
            Vec::from_iter((0..in_flight).map(|_| List::new(&game.gpu.raw, D3D12_COMMAND_LIST_TYPE_DIRECT, None)));
        lists.iter().for_each(List::close);
        let fence = call!(game.gpu.raw.CreateFence(0, D3D12_FENCE_FLAG_NONE)).unwrap();
        Self { game, feature, textures, lists, fence, frames: 0 }
    }

    /// Waits for a free list, and submits a frame on it. Gives the time in `EvaluateFeature` and in the submission.
    pub fn frame(&mut self) -> [Duration; 2] {
        let (game, feature, count) = (self.game, self.feature, self.lists.len() as u64);
        d4r_direct3d::wait_for(&self.fence, (self.frames + 1).saturating_sub(count)).unwrap();
        let (list, common) = (&self.lists[(self.frames % count) as usize], D3D12_RESOURCE_STATE_COMMON);
        let [read, written] = [D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, D3D12_RESOURCE_STATE_UNORDERED_ACCESS];
        let states = || self.textures.iter().map(|texture| &texture.raw).zip([read, read, read, written]);
        list.reset(None);
        states().for_each(|(texture, state)| list.transition(texture, common, state));
        let start = Instant::now();
        let status = game.evaluate(list.raw.as_raw(), feature);
        let evaluating = start.elapsed();
        assert_eq!(status, OK, "{}", game.log());
        states().for_each(|(texture, state)| list.transition(texture, state, common));
        list.close();
        let start = Instant::now();
        game.gpu.queue.submit(&[list]);
        let submitting = start.elapsed();
        self.frames += 1;
        call!(game.gpu.queue.raw.Signal(&self.fence, self.frames)).unwrap();
        [evaluating, submitting]
    }
}
