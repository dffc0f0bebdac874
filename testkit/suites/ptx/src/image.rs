//! Images as a program sees them on NVIDIA's driver, and as the CUDA layer would build them over HIP.

use std::fmt;

use d4r_ptx::surface::{BLOCK_SIZE, DESCRIPTOR_SIZE, TEXTURE_SIZE, block, storage, texture_block};

use crate::compare::Lane;
use crate::driver::{Array, Gpu, Outcome};

/// Whose text a kernel has, and so what its handles must be.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// NVIDIA's own.
    Original,
    /// The first release's, which converted formats in PTX.
    Released,
    /// Today's.
    Current,
}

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
    /// The format in which HIP stores it. The first release had four floats for 10:10:10:2.
    fn storage(self, route: Route) -> Self {
        let (code, channels) = storage(self.code, self.channels);
        Self { code: if (self.code, route) == (80, Route::Released) { 32 } else { code }, channels }
    }

    fn channel_bytes(self) -> usize {
        match storage(self.code, self.channels).0 {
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

    /// RDNA4's number for it.
    fn on_card(self) -> u64 {
        let numbers = match self.code {
            1 => [5, 18, 46],
            2 => [11, 27, 55],
            3 => [20, 48, 61],
            8 => [6, 19, 47],
            9 => [12, 28, 56],
            16 => [13, 29, 57],
            32 => [22, 50, 63],
            80 => [36; 3],
            192..=194 => [1, 14, 42],
            195..=197 => [7, 23, 51],
            198..=200 => [2, 15, 43],
            _ => [8, 24, 52],
        };
        numbers[self.channels as usize / 2]
    }

    /// As `ockl.ptx` reads it: the format in its real place, then a texture object, a surface object and the size.
    fn descriptor(self, [texture, surface, size]: [u64; 3]) -> [u8; DESCRIPTOR_SIZE] {
        let words = [self.on_card() << 49, texture, surface, size, 0, 0].map(u64::to_le_bytes);
        words.as_flattened().try_into().expect("six words")
    }

    /// NVIDIA's array does the card's conversions, so the layer's block must name that array's format.
    fn confirm(self, block: Option<[u8; BLOCK_SIZE]>) -> Outcome<[u8; BLOCK_SIZE]> {
        block.filter(|block| block[..8] == self.descriptor([0; 3])[..8]).ok_or("the block names another format".into())
    }

    /// What a surface's handle points at.
    pub fn surface_block(self, route: Route, objects: [u64; 3]) -> Outcome<[u8; BLOCK_SIZE]> {
        let descriptor = self.storage(route).descriptor(objects);
        if route != Route::Released {
            return self.confirm(block(&descriptor, self.code, self.channels));
        }
        let (kind, scale) = match self.code {
            16 | 32 => (1 << 17, 0.0_f32),
            80 => (3 << 17, 0.0),
            192..=194 => (0, 255.0),
            _ => return Err("the benchmark has no such format".into()),
        };
        let layout = self.channel_bytes().ilog2() | (self.channel_bytes() as u32 * self.channels).ilog2() << 8 | kind;
        let facts = [if self.code < 80 { 0 } else { self.code }, 0xD4D4_D4D4, scale.to_bits(), layout];
        Ok([&descriptor[..], &[0; 32], facts.map(u32::to_le_bytes).as_flattened()]
            .concat()
            .try_into()
            .expect("it fits"))
    }
}

/// An image on the GPU.
pub struct Bound {
    pub handle: u64,
    pub array: Array,
}

impl Image {
    /// Makes the image, with the same seeded pixels each time. A rewrite's handle is one for the stand-in library.
    pub fn bind(self, gpu: &Gpu, route: Route, size: [usize; 3]) -> Outcome<Bound> {
        let size: [usize; 3] = std::array::from_fn(|axis| if axis < self.dimensions { size[axis] } else { 0 });
        let format = if route == Route::Released { self.format.storage(route) } else { self.format };
        let count = size.iter().map(|side| side.max(&1)).product::<usize>() * format.channels as usize;
        let mut pixels = vec![0; count * format.channel_bytes()];
        let mut random = fastrand::Rng::with_seed(11);
        // Filling a 4K image takes long in a debug build, so it repeats. The period is a prime.
        let period: Vec<_> = (0..pixels.len().min(1_000_003)).map(|_| random.u8(..)).collect();
        pixels.chunks_mut(period.len()).for_each(|part| part.copy_from_slice(&period[..part.len()]));

        let array = gpu.array(size, format.code, format.channels, &pixels)?;
        let (linear, normalised) = match self.access {
            Access::Texture { linear, normalised } => (linear, normalised),
            _ => (false, false),
        };
        let (texture, surface) = (gpu.texture(&array, linear, normalised, format.code <= 10)?, gpu.surface(&array)?);
        let objects = [texture, surface, (size[0] | size[1] << 32) as u64];
        let handle = match (self.access, route) {
            (Access::Null, _) => 0,
            (Access::Texture { .. }, Route::Original) => texture,
            (_, Route::Original) => surface,
            (Access::Texture { .. }, _) => {
                // HIP shows the bytes of 10:10:10:2 as four fractions.
                let shown = if format.code == 80 { Format { code: 194, ..format } } else { format };
                let sampler = [u64::from(!normalised) << 15, u64::from(linear) << 20].map(u64::to_le_bytes);
                let object: [u8; TEXTURE_SIZE] =
                    [&shown.descriptor(objects), sampler.as_flattened()].concat().try_into().expect("it fits");
                gpu.upload(&format.confirm(texture_block(&object, format.code, [1; 3]))?)?
            }
            _ => gpu.upload(&self.format.surface_block(route, objects)?)?,
        };
        Ok(Bound { handle, array })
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
        _ if line.contains("[%d4r_image,") => format!("\tld.global.nc.b64 %d4r_image, [%d4r_image+8];\n{line}"),
        _ => line.into(),
    };
    rewritten.split_inclusive('\n').map(line).collect()
}
