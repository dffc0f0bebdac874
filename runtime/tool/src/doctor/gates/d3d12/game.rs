//! Plays a game's part for the shim: starts NGX, and upscales a moving test pattern.

use std::ptr::{null, null_mut};

use d4r_direct3d::{Buffer, Error, Gpu, List, Texture};
use d4r_model::pixel::{Rgba, decode, encode};
use d4r_ngx::{D3d12Resource, MOTION_AT_RENDER_SIZE, Parameters, SDK_VERSION, SUPER_SAMPLING, Shim, Status, key};
use d4r_pixel::Plane;
use d4r_settings::{Layout, Tally};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::{HSTRING, Interface};

use super::picture::Picture;
use crate::doctor::{Context, Part, Stop};

pub const FRAMES: usize = 4;
/// The start of the Halton sequence in bases 2 and 3, around the pixel's centre.
const JITTER: [[f32; 2]; FRAMES] = [[0.0, -0.166_667], [-0.25, 0.166_667], [0.25, -0.388_889], [-0.375, -0.055_556]];
/// Render pixels a frame, to the right.
const SPEED: f32 = 2.0;
/// OptiScaler's generic project. A project's `Init` takes a search path, so DLSS may lie anywhere.
const PROJECT: &std::ffi::CStr = c"24480451-f00d-face-1304-0308dabad187";

fn last_log_line(context: &Context) -> String {
    let log = std::fs::read_to_string(context.folder.join(Layout::LOGS[0])).unwrap_or_default();
    log.lines()
        .rfind(|line| Tally::parse(line).is_none())
        .and_then(|line| line.split_once("]: "))
        .map_or("its log is empty", |(_, text)| text)
        .into()
}

/// Fails with the shim's own words unless it answered with success.
pub fn answered(context: &Context, call: &str, status: Status) -> Result<(), Stop> {
    if status == Status::SUCCESS {
        Ok(())
    } else {
        Err(Stop::fail(format!("the shim's {call} gave {status}: {}", last_log_line(context))))
    }
}

/// The shim, between `Init` and the process's end.
pub struct Game<'a> {
    context: &'a Context,
    shim: Shim,
    gpu: Gpu,
}

/// A closed list that fills the inputs, evaluates, and reads the output back.
struct Recorded {
    list: List,
    result: Buffer,
    _staged: Vec<Buffer>,
}

impl Recorded {
    fn pixels(&mut self, output: &Texture) -> Result<Vec<Rgba>, Error> {
        self.result.mapped(|bytes| {
            let rows = bytes.chunks(output.footprint.RowPitch as usize);
            rows.flat_map(|row| decode(Plane::Output.ngx_format(), &row[..output.row_bytes])).collect()
        })
    }
}

/// A slanted chequerboard over two ramps.
fn colour(x: f32, y: f32, [width, height]: [u32; 2]) -> Rgba {
    let is_light = (((x + y / 4.0) / 16.0).floor() + ((y - x / 4.0) / 16.0).floor()).rem_euclid(2.0) == 0.0;
    let light = if is_light { 0.9 } else { 0.3 };
    [light * (x / width as f32).clamp(0.1, 1.0), light * (y / height as f32).clamp(0.1, 1.0), light / 2.0, 1.0]
}

impl<'a> Game<'a> {
    /// The environment names the files.
    pub fn start(context: &'a Context) -> Result<Self, Stop> {
        let gpu = super::open(context, d4r_interop::adapter_of(&context.device()?.1))?;
        let (shim, data) = (Shim::open(context.need(Part::Shim)?)?, HSTRING::from(context.scratch.as_path()));
        context.step("starting NGX");
        // SAFETY: the strings and the device are live.
        let status = unsafe {
            (shim.init_project)(
                PROJECT.as_ptr(),
                0,
                c"1.0".as_ptr(),
                data.as_ptr(),
                gpu.raw.as_raw(),
                SDK_VERSION,
                null(),
            )
        };
        answered(context, "Init_ProjectID", status).map(|()| Self { context, shim, gpu })
    }

    pub fn capabilities(&self) -> Result<Parameters, Stop> {
        let mut raw = null_mut();
        // SAFETY: the output is writable, and the object lives until `stop`.
        let object = unsafe {
            answered(self.context, "GetCapabilityParameters", (self.shim.capabilities)(&mut raw))
                .map(|()| Parameters::from_raw(raw))
        };
        object?.ok_or_else(|| Stop::fail("the shim gave no parameter object"))
    }

    pub fn stop(self) -> Result<(), Stop> {
        self.context.step("shutting NGX down");
        // SAFETY: it takes nothing.
        answered(self.context, "Shutdown", unsafe { (self.shim.shutdown)() })
    }

    /// Upscales [`FRAMES`] frames from half the size. Each is evaluated inside an open list, as in a game.
    /// In a burst, all are submitted before the first is waited for.
    pub fn play(&self, output_size: [u32; 2], is_burst: bool) -> Result<Vec<Picture>, Stop> {
        let Self { context, shim, gpu } = self;
        let (size, parameters, mut handle) =
            (output_size.map(|pixels| pixels.div_ceil(2)), self.capabilities()?, null_mut());
        for axis in 0..2 {
            parameters.set(key::RENDER_SIZE[axis], size[axis]);
            parameters.set(key::OUTPUT_SIZE[axis], output_size[axis]);
        }
        parameters.set(key::CREATE_FLAGS, MOTION_AT_RENDER_SIZE);
        context.step("creating the feature");
        // SAFETY: the object is live, and the output is writable.
        answered(context, "CreateFeature", unsafe {
            (shim.create)(null_mut(), SUPER_SAMPLING, parameters.as_raw(), &mut handle)
        })?;

        let (read, written) = (D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
        let images = [
            (Plane::Color, key::COLOR, DXGI_FORMAT_R16G16B16A16_FLOAT, size, read),
            (Plane::Depth, key::DEPTH, DXGI_FORMAT_R32_FLOAT, size, read),
            (Plane::Motion, key::MOTION, DXGI_FORMAT_R16G16_FLOAT, size, read),
            (Plane::Exposure, key::EXPOSURE, DXGI_FORMAT_R32_FLOAT, [1, 1], read),
            (Plane::Output, key::OUTPUT, DXGI_FORMAT_R16G16B16A16_FLOAT, output_size, written),
        ];
        let texture = |&(_, key, format, [width, height], _): &(_, _, _, [u32; 2], _)| {
            let texture: Texture = gpu.texture(format, width, height, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS)?;
            parameters.set(key, D3d12Resource(texture.raw.as_raw().expose_provenance()));
            Ok(texture)
        };
        let textures = images.iter().map(texture).collect::<Result<Vec<_>, Stop>>()?;

        let output = &textures[4];
        let record = |number: usize| {
            let ([dx, dy], list, mut staged) = (JITTER[number], gpu.list()?, Vec::new());
            for (&(plane, _, _, [width, height], state), texture) in images.iter().zip(&textures) {
                let pixel = |at: u32| match plane {
                    Plane::Color => colour(
                        (at % width) as f32 + 0.5 - dx - SPEED * number as f32,
                        (at / width) as f32 + 0.5 - dy,
                        size,
                    ),
                    Plane::Depth => [0.5; 4],
                    Plane::Motion => [-SPEED, 0.0, 0.0, 0.0],
                    Plane::Output => [f32::NAN; 4],
                    _ => [1.0; 4],
                };
                let rows = gpu.staged_rows(texture, &encode(plane.ngx_format(), (0..width * height).map(pixel)))?;
                list.in_state(&texture.raw, D3D12_RESOURCE_STATE_COPY_DEST, || list.copy_to_texture(texture, &rows));
                list.transition(&texture.raw, D3D12_RESOURCE_STATE_COMMON, state);
                staged.push(rows);
            }
            key::JITTER.into_iter().zip([dx, dy]).for_each(|(key, value)| parameters.set(key, value));
            parameters.set(key::RESET, i32::from(number == 0));
            // SAFETY: the list is open, and the textures are live.
            let status = unsafe { (shim.evaluate)(list.raw.as_raw(), handle, parameters.as_raw(), null_mut()) };
            answered(context, "EvaluateFeature", status)?;
            for (image, texture) in images.iter().zip(&textures) {
                list.transition(&texture.raw, image.4, D3D12_RESOURCE_STATE_COMMON);
            }
            let result = gpu.buffer(D3D12_HEAP_TYPE_READBACK, output.footprint_size())?;
            list.in_state(&output.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, || list.copy_from_texture(&result, output));
            list.close()?;
            Ok(Recorded { list, result, _staged: staged })
        };
        let mut frames = (0..FRAMES).map(record).collect::<Result<Vec<_>, Stop>>()?;
        let mut pictures = Vec::new();
        for batch in frames.chunks_mut(if is_burst { FRAMES } else { 1 }) {
            match is_burst {
                true => context.step("evaluating the frames beside the queue"),
                false => context.step(format_args!("evaluating frame {}", pictures.len() + 1)),
            }
            batch.iter().for_each(|frame| gpu.queue.submit(&[&frame.list]));
            // DLSS may translate for minutes, and the gate has a limit of its own.
            std::iter::repeat_with(|| gpu.queue.finish())
                .find(|end| !matches!(end, Err(Error::Timeout(_))))
                .transpose()?;
            for frame in batch {
                let pixels = frame.pixels(output)?;
                if pixels.as_flattened().iter().all(|value| value.is_nan()) {
                    let number = pictures.len() + 1;
                    return Err(Stop::fail(format!("frame {number} wrote no output: {}", last_log_line(context))));
                }
                pictures.push(Picture { size: output_size, pixels });
            }
        }
        context.step("releasing the feature");
        // SAFETY: the handle is live.
        answered(context, "ReleaseFeature", unsafe { (shim.release)(handle) }).map(|()| pictures)
    }
}
