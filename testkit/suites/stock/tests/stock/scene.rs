//! What the game draws, and the picture that the stand-in core must make of it.

use std::ffi::CStr;
use std::ptr::null_mut;

use d4r_direct3d::{Buffer, Gpu, List, Parameter, Texture};
use standin_ngx::picture::{Frame, Input, picture};
use standin_optiscaler::ngx::*;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::Interface;

use crate::game::{Ngx, call};

pub const SIZE: [u32; 2] = [8, 6];
/// What the output holds before a frame.
const BACKGROUND: f32 = -7.0;
const JITTER: [f32; 2] = [0.25, -0.125];

/// One of a frame's images.
pub struct Image {
    pub key: &'static CStr,
    pub format: DXGI_FORMAT,
    pub size: [u32; 2],
    pub bytes: Vec<u8>,
}

/// A frame that differs from every other, in values that halves hold exactly.
pub fn frame(number: u32, output_size: [u32; 2]) -> Frame {
    let value = |at: u32, salt: u32| ((at * 5 + number * 11 + salt * 17) % 64) as f32 / 64.0;
    let input = |at| Input {
        color: [0, 1, 2, 3].map(|salt| value(at, salt)),
        depth: value(at, 4),
        motion: [value(at, 5), value(at, 6)],
        mask: 0.0,
    };
    Frame {
        preset: 0,
        size: SIZE,
        inputs: (0..SIZE[0] * SIZE[1]).map(input).collect(),
        exposure: 0.5,
        jitter: JITTER,
        output_size,
    }
}

/// The output is the last.
pub fn images(frame: &Frame) -> [Image; 5] {
    let image = |key, format, size, values: Vec<f32>| Image {
        key,
        format,
        size,
        bytes: values.into_iter().flat_map(f32::to_le_bytes).collect(),
    };
    let (inputs, [width, height]) = (frame.inputs.iter(), frame.output_size);
    [
        image(c"Color", DXGI_FORMAT_R32G32B32A32_FLOAT, SIZE, inputs.clone().flat_map(|input| input.color).collect()),
        image(c"Depth", DXGI_FORMAT_R32_FLOAT, SIZE, inputs.clone().map(|input| input.depth).collect()),
        image(c"MotionVectors", DXGI_FORMAT_R32G32_FLOAT, SIZE, inputs.flat_map(|input| input.motion).collect()),
        image(c"ExposureTexture", DXGI_FORMAT_R32_FLOAT, [1, 1], vec![frame.exposure]),
        image(
            c"Output",
            DXGI_FORMAT_R32G32B32A32_FLOAT,
            frame.output_size,
            vec![BACKGROUND; (width * height * 4) as usize],
        ),
    ]
}

/// Sets all but the images.
pub fn describe(parameters: Parameters, frame: &Frame, flags: u32) {
    let sizes = [c"Width", c"Height", c"OutWidth", c"OutHeight"].into_iter().zip([SIZE, frame.output_size].concat());
    sizes.for_each(|(key, pixels)| parameters.set(key, pixels));
    parameters.set(c"PerfQualityValue", 4);
    parameters.set(c"DLSS.Feature.Create.Flags", (LOW_RESOLUTION_MOTION | flags).cast_signed());
    parameters.set(c"Jitter.Offset.X", JITTER[0]);
    parameters.set(c"Jitter.Offset.Y", JITTER[1]);
}

/// What became of a frame.
#[derive(Debug, PartialEq)]
pub enum Shown {
    /// DLSS's picture of this very frame.
    Dlss,
    /// The same, through OptiScaler's pass.
    Halved,
    /// The output is as it was, and the game was told so or not.
    Refused,
    Untouched,
}

/// Blue is left out, since it shows the layers.
pub fn judge(frame: &Frame, result: u32, output: &[u8]) -> Shown {
    let values = Vec::from_iter(output.as_chunks().0.iter().copied().map(f32::from_le_bytes));
    let expected = picture::<()>(frame, |_| unreachable!("preset 0 has no layers")).unwrap();
    let is_times = |factor: f32| {
        let mut pairs = values.iter().zip(expected.as_flattened()).enumerate().filter(|(at, _)| at % 4 != 2);
        result == SUCCESS && pairs.all(|(_, (found, expected))| (found - expected * factor).abs() < 1e-3)
    };
    match values.iter().all(|&value| value == BACKGROUND) {
        true if result == SUCCESS => Shown::Untouched,
        true => Shown::Refused,
        false if is_times(1.0) => Shown::Dlss,
        false if is_times(0.5) => Shown::Halved,
        false => {
            panic!("{result:#x}, with a picture that is not this frame's:\n{:?}\n{:?}", &values[..8], &expected[..2])
        }
    }
}

/// A D3D12 game's renderer. Each frame dispatches through a command signature from its start, before and after DLSS.
pub struct Renderer {
    ngx: Ngx,
    pub gpu: Gpu,
    pub parameters: Parameters,
    pub output_size: [u32; 2],
    /// Whether images are set as `void*`, as OptiScaler does for a game that calls FSR.
    pub is_untyped: bool,
    /// If not, the dispatch after DLSS relies on bindings from before the feature was created.
    pub binds_again: bool,
    handle: *mut u32,
    frames: u32,
    list: List,
    root: ID3D12RootSignature,
    pipeline: ID3D12PipelineState,
    signature: ID3D12CommandSignature,
    arguments: Buffer,
    marks: Buffer,
}

impl Renderer {
    pub fn new(ngx: Ngx) -> Self {
        const MARK: &str =
            "cbuffer given : register(b0) { uint at; uint number; }; RWByteAddressBuffer to : register(u0);
            [numthreads(1, 1, 1)] void main() { to.Store(at, number); }";
        let gpu = Gpu::open().unwrap();
        let root = gpu.root_signature(&[Parameter::Uav(0), Parameter::Constants(0, 2)]).unwrap();
        let dispatch =
            D3D12_INDIRECT_ARGUMENT_DESC { Type: D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH, ..Default::default() };
        let about = D3D12_COMMAND_SIGNATURE_DESC {
            ByteStride: 12,
            NumArgumentDescs: 1,
            pArgumentDescs: &dispatch,
            NodeMask: 0,
        };
        let mut signature = None;
        call!(gpu.raw.CreateCommandSignature(&about, None, &mut signature)).unwrap();
        let marks = gpu.buffer(D3D12_HEAP_TYPE_DEFAULT, 8).unwrap();
        Self {
            ngx,
            parameters: ngx.parameters(),
            output_size: [16, 12],
            is_untyped: false,
            binds_again: true,
            handle: null_mut(),
            frames: 0,
            list: gpu.list().unwrap(),
            pipeline: gpu.pipeline(&root, MARK).unwrap(),
            root,
            signature: signature.unwrap(),
            arguments: gpu.staged([1, 1, 1].map(u32::to_le_bytes).as_flattened()).unwrap(),
            marks,
            gpu,
        }
    }

    /// Writes the frame's number into one of two words.
    fn mark(&self, word: u32) {
        self.list.in_state(&self.marks.raw, D3D12_RESOURCE_STATE_UNORDERED_ACCESS, || {
            if word == 0 || self.binds_again {
                self.list.set_signature(&self.root, None);
                self.list.set_pipeline(&self.pipeline);
                self.list.set_uav(0, self.marks.address());
            }
            self.list.set_constants(1, &[4 * word, self.frames]);
            call!(self.list.raw.ExecuteIndirect(&self.signature, 1, &self.arguments.raw, 0, None, 0));
        });
    }

    /// Fills a texture on the frame's own list, so that DLSS sees it only if that part of the list has run first.
    fn draw(&self, image: &Image) -> (Texture, Buffer) {
        let (Self { gpu, list, parameters, .. }, [width, height]) = (self, image.size);
        let texture = gpu.texture(image.format, width, height, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS).unwrap();
        let staged = gpu.staged_rows(&texture, &image.bytes).unwrap();
        list.in_state(&texture.raw, D3D12_RESOURCE_STATE_COPY_DEST, || list.copy_to_texture(&texture, &staged));
        list.transition(&texture.raw, D3D12_RESOURCE_STATE_COMMON, state_of(image));
        match (texture.raw.as_raw().expose_provenance(), self.is_untyped) {
            (address, true) => parameters.set(image.key, Untyped(address)),
            (address, false) => parameters.set(image.key, Resource12(address)),
        }
        (texture, staged)
    }

    /// Plays a frame. With no feature yet, it creates one in the middle of the frame's list.
    pub fn play(&mut self) -> Shown {
        self.frames += 1;
        let (frame, list) = (frame(self.frames, self.output_size), self.list.raw.as_raw());
        let images = images(&frame);
        self.mark(0);
        let textures = images.each_ref().map(|image| self.draw(image));
        describe(self.parameters, &frame, 0);
        if self.handle.is_null() {
            let create = self.ngx.function::<Create>(c"NVSDK_NGX_D3D12_CreateFeature");
            assert_eq!(call!(create(list, SUPER_SAMPLING, self.parameters, &mut self.handle)), SUCCESS);
        }
        let evaluate = self.ngx.function::<Evaluate>(c"NVSDK_NGX_D3D12_EvaluateFeature");
        let result = call!(evaluate(list, self.handle, self.parameters, null_mut()));
        for (image, (texture, _)) in images.iter().zip(&textures) {
            self.list.transition(&texture.raw, state_of(image), D3D12_RESOURCE_STATE_COMMON);
        }
        self.mark(1);
        self.list.close().unwrap();
        self.gpu.queue.submit(&[&self.list]);
        self.gpu.queue.finish().unwrap();
        self.list.reset(None).unwrap();
        assert_eq!(
            self.gpu.read_buffer(&self.marks).unwrap(),
            [self.frames.to_le_bytes(); 2].concat(),
            "the game's own work ran"
        );
        judge(&frame, result, &self.gpu.read_texture(&textures[4].0).unwrap())
    }

    pub fn release(&mut self) {
        let release = self.ngx.function::<Release>(c"NVSDK_NGX_D3D12_ReleaseFeature");
        assert_eq!(call!(release(std::mem::take(&mut self.handle))), SUCCESS);
    }
}

fn state_of(image: &Image) -> D3D12_RESOURCE_STATES {
    match image.key == c"Output" {
        true => D3D12_RESOURCE_STATE_UNORDERED_ACCESS,
        false => D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE,
    }
}
