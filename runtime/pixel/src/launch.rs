//! The launches of `kernels/pixel/pixel.hip`: entry point, grid and argument block.

use std::ffi::CStr;
use std::fmt;

use crate::Format;

/// The kernels' file in a dist's `kernels/TARGET` folder.
pub const CODE_OBJECT: &str = "pixel.hsaco";

const THREADS: u32 = 128;

/// Rows of pixels in GPU memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Surface {
    /// The first pixel's device address.
    pub address: u64,
    /// The bytes from one row to the next.
    pub pitch: u32,
    /// The pixels' format.
    pub format: Format,
}

impl Surface {
    /// The part that starts at this column and row.
    pub fn at(self, x: u32, y: u32) -> Self {
        let offset = u64::from(y) * u64::from(self.pitch) + u64::from(x) * u64::from(self.format.bytes());
        Self { address: self.address + offset, ..self }
    }

    /// The surface as a kernel argument, if it can hold such an image.
    fn argument(self, width: u32, height: u32) -> Result<Vec<u8>, BadSurface> {
        let (pixel, pitch) = (u64::from(self.format.bytes()), u64::from(self.pitch));
        let reason = if width == 0 || height == 0 {
            "the image is empty"
        } else if pitch < u64::from(width) * pixel {
            "a row is longer than the pitch"
        } else if !(self.address | pitch).is_multiple_of(pixel) {
            "the address and the pitch must be multiples of a pixel's size"
        } else {
            let format = self.format as u32;
            return Ok([&self.address.to_le_bytes()[..], &self.pitch.to_le_bytes(), &format.to_le_bytes()].concat());
        };
        Err(BadSurface { surface: self, width, height, reason })
    }
}

/// A surface cannot hold the image that a launch was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadSurface {
    surface: Surface,
    width: u32,
    height: u32,
    reason: &'static str,
}

impl fmt::Display for BadSurface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { surface: Surface { address, pitch, format }, width, height, reason } = self;
        write!(f, "{width}x{height} {format:?} at {address:#x} with pitch {pitch}: {reason}")
    }
}

impl std::error::Error for BadSurface {}

/// All that HIP needs to start one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The entry point.
    pub kernel: &'static CStr,
    /// The number of work-groups.
    pub grid: [u32; 3],
    /// The threads of one work-group.
    pub block: [u32; 3],
    /// The kernel's only parameter, a structure, so also its whole argument segment.
    pub arguments: Vec<u8>,
}

impl Launch {
    /// The entry point of [`Self::convert`].
    pub const CONVERT: &CStr = c"pixel_convert";
    /// The entry point of [`Self::scan`].
    pub const SCAN: &CStr = c"pixel_scan";

    /// Converts an image between any two formats. The surfaces must not overlap.
    pub fn convert(from: Surface, to: Surface, width: u32, height: u32) -> Result<Self, BadSurface> {
        Ok(Self::new(Self::CONVERT, &from.argument(width, height)?, &to.argument(width, height)?, width, height))
    }

    /// Adds an image's [`Findings`] to those at the device address `findings`, which the caller zeroes first.
    pub fn scan(image: Surface, findings: u64, width: u32, height: u32) -> Result<Self, BadSurface> {
        Ok(Self::new(Self::SCAN, &image.argument(width, height)?, &findings.to_le_bytes(), width, height))
    }

    fn new(kernel: &'static CStr, input: &[u8], output: &[u8], width: u32, height: u32) -> Self {
        let arguments = [input, output, &width.to_le_bytes(), &height.to_le_bytes()].concat();
        Self { kernel, grid: [width.div_ceil(THREADS), height, 1], block: [THREADS, 1, 1], arguments }
    }
}

/// What a scan counts. A pixel can count in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// The pixels with a NaN in any channel.
    pub with_nan: u32,
    /// The pixels with an infinity in any channel.
    pub with_infinity: u32,
}

impl Findings {
    /// The size in GPU memory, where they must be aligned to 4 bytes.
    pub const BYTES: usize = 8;

    /// Reads what the kernel left.
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        let both = u64::from_le_bytes(bytes);
        Self { with_nan: both as u32, with_infinity: (both >> 32) as u32 }
    }
}
