//! The reference for `kernels/pixel`: a pixel is decoded to four `f32`, and encoded from them.
//!
//! Images here are unpadded runs of pixels. `docs/contributors/pixel.md` has the rules.

mod channel;
mod shared_exponent;

pub use channel::Coding;
use d4r_pixel::{Findings, Format};

/// Red, green, blue and alpha.
pub type Rgba = [f32; 4];

/// A format's channels from the lowest bit up: each one's index in [`Rgba`], and its coding.
pub const fn channels(format: Format) -> &'static [(usize, Coding)] {
    use Coding::*;
    match format {
        Format::Rgba32Float => &[(0, Float32), (1, Float32), (2, Float32), (3, Float32)],
        Format::Rgba16Float => &[(0, Float16), (1, Float16), (2, Float16), (3, Float16)],
        Format::Rgba16Unorm => &[(0, Unorm(16)), (1, Unorm(16)), (2, Unorm(16)), (3, Unorm(16))],
        Format::Rgb10A2Unorm => &[(0, Unorm(10)), (1, Unorm(10)), (2, Unorm(10)), (3, Unorm(2))],
        Format::Rg11B10Float => &[(0, Ufloat(11)), (1, Ufloat(11)), (2, Ufloat(10))],
        Format::Rgba8Unorm => &[(0, Unorm(8)), (1, Unorm(8)), (2, Unorm(8)), (3, Unorm(8))],
        Format::Rgba8Srgb => &[(0, Srgb), (1, Srgb), (2, Srgb), (3, Unorm(8))],
        Format::Bgra8Unorm => &[(2, Unorm(8)), (1, Unorm(8)), (0, Unorm(8)), (3, Unorm(8))],
        Format::Bgra8Srgb => &[(2, Srgb), (1, Srgb), (0, Srgb), (3, Unorm(8))],
        Format::Rg32Float => &[(0, Float32), (1, Float32)],
        Format::Rg16Float => &[(0, Float16), (1, Float16)],
        Format::Rg16Unorm => &[(0, Unorm(16)), (1, Unorm(16))],
        Format::Rg16Snorm => &[(0, Snorm16), (1, Snorm16)],
        Format::R32Float => &[(0, Float32)],
        Format::R24Unorm => &[(0, Unorm(24))],
        Format::R16Float => &[(0, Float16)],
        Format::R16Unorm => &[(0, Unorm(16))],
        Format::R8Unorm => &[(0, Unorm(8))],
        Format::Rgb9E5Float => &[(0, Field(9)), (1, Field(9)), (2, Field(9)), (3, Field(5))],
        Format::Rgba8Snorm => &[(0, Snorm8), (1, Snorm8), (2, Snorm8), (3, Snorm8)],
    }
}

/// The pixel whose channels have the codes that `code` gives for each index and coding.
pub fn pack(format: Format, mut code: impl FnMut(usize, Coding) -> u32) -> impl Iterator<Item = u8> {
    let below = |bits: u128, &(index, coding): &(usize, Coding)| {
        bits << coding.bits() | u128::from(code(index, coding) & coding.ones())
    };
    channels(format).iter().rev().fold(0, below).to_le_bytes().into_iter().take(format.bytes() as usize)
}

/// Each pixel's values. A channel that the format lacks is 0, and alpha 1.
///
/// # Panics
/// If the image ends within a pixel.
pub fn decode(format: Format, image: &[u8]) -> impl Iterator<Item = Rgba> {
    assert!(image.len().is_multiple_of(format.bytes() as usize), "{} bytes are no {format:?} image", image.len());
    image.chunks(format.bytes() as usize).map(move |pixel| {
        let mut bits = pixel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let mut values = [0.0, 0.0, 0.0, 1.0];
        for &(index, coding) in channels(format) {
            values[index] = coding.decode(bits as u32 & coding.ones());
            bits >>= coding.bits();
        }
        if format == Format::Rgb9E5Float { shared_exponent::values(values) } else { values }
    })
}

/// The image that holds these pixels.
pub fn encode(format: Format, pixels: impl IntoIterator<Item = Rgba>) -> Vec<u8> {
    let fields = |values| if format == Format::Rgb9E5Float { shared_exponent::fields(values) } else { values };
    pixels
        .into_iter()
        .map(fields)
        .flat_map(|values| pack(format, move |index, coding| coding.encode(values[index])))
        .collect()
}

/// What `pixel_convert` writes.
pub fn convert(from: Format, to: Format, image: &[u8]) -> Vec<u8> {
    encode(to, decode(from, image))
}

/// What `pixel_scan` counts.
pub fn scan(format: Format, image: &[u8]) -> Findings {
    let count = |is: fn(f32) -> bool| decode(format, image).filter(|pixel| pixel.iter().copied().any(is)).count();
    Findings { with_nan: count(f32::is_nan) as u32, with_infinity: count(f32::is_infinite) as u32 }
}
