//! A game's textures, one frame's command list, and the picture that the frame must give.

use std::convert::Infallible;
use std::ffi::{CStr, CString, c_void};

use d4r_d3d12::{Buffer, List, Queue, Texture};
use d4r_model::pixel::{Rgba, convert, decode, encode};
use d4r_ngx::{D3d12Resource, Status};
use d4r_pixel::{Format, Plane};
use standin_ngx::picture::{Frame, Input, picture};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::{DXGI_FORMAT, DXGI_FORMAT_R9G9B9E5_SHAREDEXP};
use windows::core::Interface;

use crate::game::{Feature, Game};

pub struct Image {
    pub plane: Plane,
    pub texture: Texture,
    format: Format,
    size: [u32; 2],
    pub base: [u32; 2],
}

impl Image {
    /// A texture whose DXGI format has this name.
    pub fn new(game: &Game, plane: Plane, name: &str, size: [u32; 2]) -> Self {
        let row = plane.accepted().find(|row| row.name == name).expect(name);
        let flags = match plane {
            Plane::Output if !name.ends_with("SRGB") => D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS,
            Plane::Depth if name.starts_with('D') || name.contains("G8") => D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL,
            _ => D3D12_RESOURCE_FLAG_NONE,
        };
        let texture = match DXGI_FORMAT(row.number as i32) {
            DXGI_FORMAT_R9G9B9E5_SHAREDEXP => crate::shared_exponent::texture(&game.gpu, size),
            format => game.gpu.texture(format, size[0], size[1], flags),
        };
        Self { plane, texture, format: row.format, size, base: [0, 0] }
    }

    /// Its key, and the start of its base's keys.
    fn keys(&self) -> (&'static CStr, &'static str) {
        match self.plane {
            Plane::Color => (c"Color", "Input.Color"),
            Plane::Depth => (c"Depth", "Input.Depth"),
            Plane::Motion => (c"MotionVectors", "Input.MV"),
            Plane::Exposure => (c"ExposureTexture", "Unused"),
            Plane::Mask => (c"DLSS.Input.Bias.Current.Color.Mask", "Input.Bias.Current.Color"),
            Plane::Output => (c"Output", "Output"),
        }
    }

    /// The index of a frame's pixel in the texture.
    fn index(&self, pixel: u32, width: u32) -> usize {
        ((self.base[1] + pixel / width) * self.size[0] + self.base[0] + pixel % width) as usize
    }
}

/// The output is the last image.
pub struct Scene {
    pub images: Vec<Image>,
    pub size: [u32; 2],
    pub output_size: [u32; 2],
    pub preset: u32,
    pub kind: D3D12_COMMAND_LIST_TYPE,
}

/// A closed list that fills the textures, evaluates, and reads the output back.
pub struct Recorded {
    pub status: Status,
    pub list: List,
    frame: Frame,
    /// What the output held before the evaluation.
    pub background: Vec<u8>,
    read_back: Buffer,
    _staged: Vec<Buffer>,
}

impl Scene {
    /// The formats of colour, depth, motion and output, and then any of exposure and mask.
    pub fn new(game: &Game, preset: u32, size: [u32; 2], output_size: [u32; 2], formats: &[&str]) -> Self {
        let planes = [Plane::Color, Plane::Depth, Plane::Motion, Plane::Output, Plane::Exposure, Plane::Mask];
        let sizes = [size, size, size, output_size, [1, 1], size];
        let mut images: Vec<_> =
            (0..formats.len()).map(|at| Image::new(game, planes[at], formats[at], sizes[at])).collect();
        images[3..].rotate_left(1);
        Self { images, size, output_size, preset, kind: D3D12_COMMAND_LIST_TYPE_DIRECT }
    }

    /// A scene of 16 by 12 pixels to 32 by 24, in formats that all need converting.
    pub fn usual(game: &Game, preset: u32) -> Self {
        let formats = ["R11G11B10_FLOAT", "R16_UNORM", "R32G32_FLOAT", "R32G32B32A32_FLOAT", "R16_FLOAT"];
        Self::new(game, preset, [16, 12], [32, 24], &formats)
    }

    pub fn feature(&self, game: &Game) -> Result<Feature, Status> {
        game.create(self.size, self.output_size, |_| ())
    }

    fn output(&self) -> &Image {
        self.images.last().unwrap()
    }

    /// Sets the parameters of frame `number`, and gives each texture's bytes and what DLSS should get from them.
    pub fn describe(&self, feature: Feature, number: u64) -> (Vec<Vec<u8>>, Frame) {
        let (mut random, to, [width, height]) = (fastrand::Rng::with_seed(number), feature.parameters, self.size);
        let (inputs, jitter) = (vec![Input::default(); (width * height) as usize], [random.f32(), -random.f32()]);
        let mut frame = Frame {
            preset: self.preset,
            size: self.size,
            inputs,
            exposure: 1.0,
            jitter,
            output_size: self.output_size,
        };
        to.set(c"Jitter.Offset.X", jitter[0]);
        to.set(c"Jitter.Offset.Y", jitter[1]);
        to.set(c"DLSS.Render.Subrect.Dimensions.Width", width);
        to.set(c"DLSS.Render.Subrect.Dimensions.Height", height);
        let fill = |image: &Image| {
            let (key, part) = image.keys();
            to.set(key, D3d12Resource(image.texture.raw.as_raw().expose_provenance()));
            for (axis, value) in ["X", "Y"].into_iter().zip(image.base) {
                to.set(&CString::new(format!("DLSS.{part}.Subrect.Base.{axis}")).unwrap(), value);
            }
            let bytes =
                encode(image.format, (0..image.size[0] * image.size[1]).map(|_| [(); 4].map(|()| random.f32())));
            let ngx = image.plane.ngx_format();
            let seen: Vec<Rgba> = decode(ngx, &convert(image.format, ngx, &bytes)).collect();
            for (input, pixel) in frame.inputs.iter_mut().zip(0..) {
                let at = || seen[image.index(pixel, width)];
                match image.plane {
                    Plane::Color => input.color = at(),
                    Plane::Depth => input.depth = at()[0],
                    Plane::Motion => input.motion = [at()[0], at()[1]],
                    Plane::Mask => input.mask = at()[0],
                    Plane::Exposure => frame.exposure = seen[0][0],
                    Plane::Output => {}
                }
            }
            bytes
        };
        (self.images.iter().map(fill).collect(), frame)
    }

    /// Records frame `number`. Once `EvaluateFeature` has returned, its parameters are overwritten.
    pub fn record(&self, game: &Game, feature: Feature, number: u64) -> Recorded {
        self.record_on(game, List::new(&game.gpu.raw, self.kind, None), feature, number, |list| {
            game.evaluate(list, feature)
        })
    }

    /// The same on an open list, with `evaluate` in the place of `EvaluateFeature`.
    pub fn record_on(
        &self,
        game: &Game,
        list: List,
        feature: Feature,
        number: u64,
        evaluate: impl FnOnce(*mut c_void) -> Status,
    ) -> Recorded {
        let (mut contents, frame) = self.describe(feature, number);
        let (common, filled) = (D3D12_RESOURCE_STATE_COMMON, D3D12_RESOURCE_STATE_COPY_DEST);
        let staged = self.images.iter().zip(&contents).map(|(image, bytes)| {
            let staged = game.gpu.staged_rows(&image.texture, bytes);
            list.transition(&image.texture.raw, common, filled);
            list.copy_to_texture(&image.texture, &staged);
            staged
        });
        let staged = staged.collect();

        let status = evaluate(list.raw.as_raw());
        self.images.iter().for_each(|image| feature.parameters.set(image.keys().0, D3d12Resource(0)));
        for key in [c"Jitter.Offset.X", c"DLSS.Render.Subrect.Dimensions.Width", c"DLSS.Input.Color.Subrect.Base.X"] {
            feature.parameters.set(key, 3);
        }

        self.images.iter().for_each(|image| list.transition(&image.texture.raw, filled, common));
        let output = &self.output().texture;
        let mut read_back = game.gpu.buffer(D3D12_HEAP_TYPE_READBACK, output.footprint_size());
        read_back.mapped(|bytes| bytes.fill(0xEE));
        list.in_state(&output.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, || list.copy_from_texture(&read_back, output));
        list.close();
        Recorded { status, list, frame, background: contents.pop().unwrap(), read_back, _staged: staged }
    }

    /// Records a frame and runs it to its end.
    pub fn play(&self, game: &Game, feature: Feature, number: u64) -> Recorded {
        let recorded = self.record(game, feature, number);
        self.run(game, &recorded);
        recorded
    }

    /// The same, with another object under one key.
    pub fn play_with(&self, game: &Game, feature: Feature, number: u64, key: &CStr, object: *mut c_void) -> Recorded {
        let recorded = self.record_on(game, List::new(&game.gpu.raw, self.kind, None), feature, number, |list| {
            feature.parameters.set(key, D3d12Resource(object.expose_provenance()));
            game.evaluate(list, feature)
        });
        self.run(game, &recorded);
        recorded
    }

    /// Runs a list on a queue of its own.
    pub fn run(&self, game: &Game, recorded: &Recorded) {
        let queue = Queue::new(&game.gpu.raw, self.kind);
        queue.submit(&[&recorded.list]);
        queue.finish();
    }

    /// Fails unless the whole list has run, and has found the output as it was before the evaluation.
    #[track_caller]
    pub fn assert_untouched(&self, recorded: &mut Recorded) {
        assert!(self.found(recorded).as_ref() == Some(&recorded.background));
    }

    /// The output as the rest of the list saw it, unless that never ran.
    pub fn found(&self, recorded: &mut Recorded) -> Option<Vec<u8>> {
        let texture = &self.output().texture;
        let rows = |bytes: &mut [u8]| {
            let rows = bytes.chunks(texture.footprint.RowPitch as usize);
            rows.flat_map(|row| &row[..texture.row_bytes]).copied().collect::<Vec<_>>()
        };
        Some(recorded.read_back.mapped(rows)).filter(|bytes| bytes.iter().any(|&byte| byte != 0xEE))
    }

    /// The output by `d4r-model`: the picture at its base, and the background elsewhere.
    pub fn expected(&self, frame: &Frame, background: &[u8]) -> Vec<u8> {
        let (output, mut bytes) = (self.output(), background.to_vec());
        let Ok(pixels) = picture(frame, |case| Ok::<_, Infallible>(case.reference()));
        let pixels = convert(Format::Rgba16Float, output.format, &encode(Format::Rgba16Float, pixels));
        for (pixel, index) in pixels.chunks(output.format.bytes() as usize).zip(0..) {
            bytes[output.index(index, self.output_size[0]) * pixel.len()..][..pixel.len()].copy_from_slice(pixel);
        }
        bytes
    }

    pub fn expected_of(&self, recorded: &Recorded) -> Vec<u8> {
        self.expected(&recorded.frame, &recorded.background)
    }

    /// The expected output and the found one.
    #[track_caller]
    pub fn outputs(&self, game: &Game, recorded: &mut Recorded) -> [Vec<u8>; 2] {
        assert_eq!(recorded.status, Status::SUCCESS, "{}", game.log());
        let Some(found) = self.found(recorded) else { panic!("the suffix did not run:\n{}", game.log()) };
        [self.expected_of(recorded), found]
    }

    /// Plays a frame, which must give the reference's bytes.
    #[track_caller]
    pub fn assert_plays(&self, game: &Game, feature: Feature, number: u64) {
        let [expected, found] = self.outputs(game, &mut self.play(game, feature, number));
        let formats: Vec<_> = self.images.iter().map(|image| image.format).collect();
        let first = expected.iter().zip(&found).position(|(expected, found)| expected != found);
        assert_eq!(first, None, "the first wrong byte of frame {number}, in {formats:?}");
    }
}
