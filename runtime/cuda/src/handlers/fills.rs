//! Fills of rectangles, made of fills of rows. ZLUDA's own are stubs, or write bytes where words are asked for.

use d4r_cuda_api::abi::Handle;

use crate::error::{Error, INVALID_VALUE, Result};
use crate::layer::Layer;

/// `fill` gets each run's address and its number of elements, which have `size` bytes.
fn each_row(to: Handle, [pitch, width, height, size]: [usize; 4], fill: impl Fn(Handle, usize) -> Result) -> Result {
    let end = pitch.checked_mul(height).and_then(|bytes| to.0.checked_add(bytes as u64));
    if end.is_none() || height > 1 && (width > pitch / size || !pitch.is_multiple_of(size)) {
        return Err(Error::new(INVALID_VALUE, "the rows overlap, are not aligned, or pass the end of memory"));
    }
    if width == 0 || height == 0 {
        return Ok(());
    }
    if width.checked_mul(size) == Some(pitch) {
        return fill(to, width * height);
    }
    (0..height).try_for_each(|row| fill(Handle(to.0 + (row * pitch) as u64), width))
}

macro_rules! fills {
    ($($handler:ident($value:ty $(, $stream:ident)?) = $row:ident;)*) => {$(
        pub fn $handler(
            layer: &Layer, to: Handle, pitch: usize, value: $value, width: usize, height: usize $(, $stream: Handle)?
        ) -> Result {
            let fill = |to, count| layer.backend.$row(to, value, count $(, $stream)?);
            each_row(to, [pitch, width, height, size_of::<$value>()], fill)
        }
    )*};
}

fills! {
    rows_8(u8) = cuMemsetD8_v2;
    rows_16(u16) = cuMemsetD16_v2;
    rows_32(u32) = cuMemsetD32_v2;
    rows_8_async(u8, stream) = cuMemsetD8Async;
    rows_16_async(u16, stream) = cuMemsetD16Async;
    rows_32_async(u32, stream) = cuMemsetD32Async;
}
