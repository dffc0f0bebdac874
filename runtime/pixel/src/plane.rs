//! Which DXGI formats each of NGX's images may have, and what they mean there.

use std::fmt;

use crate::Format;

/// The part that an image plays in an evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Plane {
    /// The rendered frame.
    Color,
    /// Its depth.
    Depth,
    /// Its motion vectors.
    Motion,
    /// Its exposure.
    Exposure,
    /// The transparency mask or the current-colour bias mask.
    Mask,
    /// The upscaled frame.
    Output,
}

/// One reading of a `DXGI_FORMAT`. A typeless format can have several, for different planes.
#[derive(Debug)]
pub struct DxgiFormat {
    /// The name after `DXGI_FORMAT_`.
    pub name: &'static str,
    /// The value.
    pub number: u32,
    /// The pixels in a copy of subresource 0, which for a depth-stencil format holds only the depth.
    pub format: Format,
    /// The planes that read it so.
    pub planes: &'static [Plane],
}

macro_rules! dxgi_formats {
    ($($format:ident for $planes:tt: $($name:ident $number:literal),+;)*) => {
        &[$($(DxgiFormat { name: stringify!($name), number: $number, format: Format::$format, planes: &$planes },)+)*]
    };
}

use Plane::{Color, Depth, Exposure, Mask, Motion, Output};

/// All that d4r accepts.
pub const DXGI_FORMATS: &[DxgiFormat] = dxgi_formats! {
    Rgba32Float for [Color, Output, Motion, Exposure, Mask]: R32G32B32A32_TYPELESS 1, R32G32B32A32_FLOAT 2;
    Rgba16Float for [Color, Output, Motion, Exposure, Mask]: R16G16B16A16_TYPELESS 9, R16G16B16A16_FLOAT 10;
    Rgba16Unorm for [Color, Output, Motion]: R16G16B16A16_UNORM 11;
    Rgb10A2Unorm for [Color, Output]: R10G10B10A2_TYPELESS 23, R10G10B10A2_UNORM 24;
    Rg11B10Float for [Color, Output]: R11G11B10_FLOAT 26;
    Rgb9E5Float for [Color, Output]: R9G9B9E5_SHAREDEXP 67;
    Rgba8Unorm for [Color, Output, Motion, Mask]: R8G8B8A8_TYPELESS 27, R8G8B8A8_UNORM 28;
    Rgba8Snorm for [Motion]: R8G8B8A8_SNORM 31;
    Rgba8Srgb for [Color, Output]: R8G8B8A8_UNORM_SRGB 29;
    Bgra8Unorm for [Color, Output, Mask]: B8G8R8A8_TYPELESS 90, B8G8R8A8_UNORM 87;
    Bgra8Srgb for [Color, Output]: B8G8R8A8_UNORM_SRGB 91;
    Rg32Float for [Motion, Exposure]: R32G32_TYPELESS 15, R32G32_FLOAT 16;
    Rg16Float for [Motion, Exposure]: R16G16_TYPELESS 33, R16G16_FLOAT 34;
    Rg16Unorm for [Motion]: R16G16_UNORM 35;
    Rg16Snorm for [Motion]: R16G16_SNORM 37;
    R32Float for [Depth, Exposure, Mask]: R32_TYPELESS 39, R32_FLOAT 41;
    R32Float for [Depth]: D32_FLOAT 40, R32G8X24_TYPELESS 19, D32_FLOAT_S8X24_UINT 20, R32_FLOAT_X8X24_TYPELESS 21;
    // A game that copies its depth through an integer format keeps the float's bits.
    R32Float for [Depth]: R32_UINT 42;
    R24Unorm for [Depth]: R24G8_TYPELESS 44, D24_UNORM_S8_UINT 45, R24_UNORM_X8_TYPELESS 46;
    R16Float for [Exposure, Mask]: R16_TYPELESS 53;
    R16Float for [Depth, Exposure, Mask]: R16_FLOAT 54;
    R16Unorm for [Depth]: R16_TYPELESS 53, D16_UNORM 55;
    R16Unorm for [Depth, Mask]: R16_UNORM 56;
    R8Unorm for [Mask]: R8_TYPELESS 60, R8_UNORM 61;
};

impl Plane {
    /// Every plane.
    pub const ALL: [Self; 6] = [Color, Depth, Motion, Exposure, Mask, Output];

    /// The format that NGX takes or gives. An image that has it already needs no conversion.
    pub const fn ngx_format(self) -> Format {
        match self {
            Color | Output => Format::Rgba16Float,
            Motion => Format::Rg16Float,
            Depth | Exposure | Mask => Format::R32Float,
        }
    }

    /// The DXGI formats that this plane accepts.
    pub fn accepted(self) -> impl Iterator<Item = &'static DxgiFormat> {
        DXGI_FORMATS.iter().filter(move |row| row.planes.contains(&self))
    }

    /// What a resource of this `DXGI_FORMAT` holds when it is given as this plane.
    pub fn format_of(self, dxgi: u32) -> Result<Format, Unsupported> {
        self.accepted().find(|row| row.number == dxgi).map(|row| row.format).ok_or(Unsupported { plane: self, dxgi })
    }
}

impl fmt::Display for Plane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Color => "colour",
            Depth => "depth",
            Motion => "motion",
            Exposure => "exposure",
            Mask => "mask",
            Output => "output",
        })
    }
}

/// A resource's format is not one that its plane accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unsupported {
    /// The plane.
    pub plane: Plane,
    /// The resource's `DXGI_FORMAT`.
    pub dxgi: u32,
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let accepted: Vec<_> = self.plane.accepted().map(|row| row.name).collect();
        write!(f, "the {} image has DXGI format {}, but must be one of {}", self.plane, self.dxgi, accepted.join(", "))
    }
}

impl std::error::Error for Unsupported {}
