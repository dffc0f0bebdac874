//! Images as a program sees them on NVIDIA's driver, and as the CUDA layer would build them over HIP.

use std::fmt;

use d4r_ptx::surface::{BLOCK_SIZE, DESCRIPTOR_SIZE, block};

use crate::compare::Lane;
use crate::driver::{Array, Gpu, Outcome};

/// No side is a power of two, so that normalised coordinates round.
const SIZE: [usize; 3] = [508, 300, 9];

/// A `CUarray_format` and a channel count.
#[derive(Clone, Copy)]
pub struct Format {
    pub code: u32,
    pub channels: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Texture {
        linear: bool,
        normalised: bool,
    },
    /// A texture fetch through a surface handle.
    Fetch,
    Store,
    /// Handle 0.
    Null,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub format: Format,
    pub dimensions: usize,
    pub access: Access,
}

impl Format {
    /// The format in which HIP stores it.
    fn storage(self) -> Self {
        let code = match self.code {
            80 => 32,
            192.. => [1, 2, 8, 9][(self.code as usize - 192) / 3],
            code => code,
        };
        Self { code, ..self }
    }

    fn channel_bytes(self) -> usize {
        match self.storage().code {
            _ if self.code == 80 => 1,
            1 | 8 => 1,
            2 | 9 | 16 => 2,
            _ => 4,
        }
    }

    pub fn lane(self) -> Lane {
        match self.code {
            80 => Lane::Packed,
            16 => Lane::Half(0.0),
            32 => Lane::Float(0.0),
            _ => Lane::Integer(self.channel_bytes()),
        }
    }
}

const FIELDS: [(u32, f32); 4] = [(0, 1023.0), (10, 1023.0), (20, 1023.0), (30, 3.0)];

fn unpacked(pixels: &[u8]) -> Vec<u8> {
    let words = pixels.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes));
    let floats = words.flat_map(|word| FIELDS.map(|(shift, most)| (word >> shift & 1023) as f32 / most));
    floats.flat_map(f32::to_le_bytes).collect()
}

/// An image on the GPU.
pub struct Bound {
    pub handle: u64,
    array: Array,
    is_unpacked: bool,
}

impl Image {
    /// Makes the image, with the same seeded pixels each time. `as_on_amd` gives a handle for the stand-in library.
    pub fn bind(self, gpu: &Gpu, as_on_amd: bool) -> Outcome<Bound> {
        let size: [usize; 3] = std::array::from_fn(|axis| if axis < self.dimensions { SIZE[axis] } else { 0 });
        let count = size.iter().map(|side| side.max(&1)).product::<usize>() * self.format.channels as usize;
        let mut pixels = vec![0; count * self.format.channel_bytes()];
        fastrand::Rng::with_seed(11).fill(&mut pixels);

        let is_surface = matches!(self.access, Access::Fetch | Access::Store);
        let format = if as_on_amd && is_surface { self.format.storage() } else { self.format };
        let is_unpacked = self.format.code == 80 && format.code != 80;
        let array =
            gpu.array(size, format.code, format.channels, &if is_unpacked { unpacked(&pixels) } else { pixels })?;
        let (linear, normalised) = match self.access {
            Access::Texture { linear, normalised } => (linear, normalised),
            _ => (false, false),
        };
        let texture = gpu.texture(&array, linear, normalised, format.code <= 10)?;
        let surface = if is_surface { gpu.surface(&array)? } else { 0 };

        let mut descriptor = [0; DESCRIPTOR_SIZE];
        let words = [texture, surface, 0, 0, 0, (size[0] | size[1] << 32) as u64];
        descriptor.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        let handle = match self.access {
            Access::Null => 0,
            _ if !as_on_amd => {
                if is_surface {
                    surface
                } else {
                    texture
                }
            }
            _ if is_surface => {
                gpu.upload(&block(&descriptor, self.format.code, format.channels).ok_or("no format")?)?
            }
            _ => {
                // After the sampler come HIP's host pointers.
                let mut object = [0x7F; BLOCK_SIZE];
                let sampler = [u64::from(!normalised) << 15, u64::from(linear) << 20, 0, 0].map(u64::to_le_bytes);
                object[..80].copy_from_slice(&[&descriptor, sampler.as_flattened()].concat());
                gpu.upload(&object)?
            }
        };
        Ok(Bound { handle, array, is_unpacked })
    }
}

impl Bound {
    /// The pixels, in the program's own format.
    pub fn pixels(&self, gpu: &Gpu) -> Outcome<Vec<u8>> {
        let stored = gpu.read_array(&self.array)?;
        if !self.is_unpacked {
            return Ok(stored);
        }
        let pack = |pixel: &[u8]| {
            let floats = pixel.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
            floats.zip(FIELDS).fold(0, |word, (value, (shift, most))| word | ((value * most).round() as u32) << shift)
        };
        let packed: Vec<u8> = stored.chunks(16).flat_map(|pixel| pack(pixel).to_le_bytes()).collect();
        if unpacked(&packed) == stored { Ok(packed) } else { Err("a stored value is no 10:10:10:2 value".into()) }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Format { code, channels } = self.format;
        match self.access {
            Access::Null => write!(formatter, "handle 0"),
            Access::Texture { linear, normalised } => {
                let (filter, unit) =
                    (if linear { "linear" } else { "point" }, if normalised { "" } else { " in texels" });
                write!(formatter, "{filter} texture {code}x{channels}{unit}")
            }
            _ => write!(formatter, "surface {code}x{channels}"),
        }
    }
}

/// Makes a rewrite for AMD runnable on NVIDIA: it gets a stand-in device library, and `tex` looks through the
/// descriptor at which its handle points.
pub fn with_standin_library(rewritten: &str) -> String {
    let (common, gather) = include_str!("ockl.ptx").split_once("// Once for each CHANNEL:").expect("it is there");
    let mut library =
        Some(common.to_owned() + &["r", "g", "b", "a"].map(|name| gather.replace("CHANNEL", name)).concat());
    let line = |line: &str| match line {
        _ if line.starts_with(".extern") && line.contains("__ockl_") => library.take().unwrap_or_default(),
        _ if line.contains("[%d4r_image,") => format!("\tld.global.b64 %d4r_image, [%d4r_image];\n{line}"),
        _ => line.into(),
    };
    rewritten.split_inclusive('\n').map(line).collect()
}
