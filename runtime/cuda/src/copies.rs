//! Copies: repacking for 10:10:10:2 arrays, and noticing when a native kernel's prepared weights are replaced.

use std::ops::Range;

use crate::abi::{Copy2d, Copy3d, Handle, Side};
use crate::error::{Error, INVALID_VALUE, NOT_SUPPORTED, OUT_OF_MEMORY, Result};
use crate::format::{self, PACKED_BYTES, WIDE_BYTES};
use crate::layer::Layer;
use crate::pointers::{In, Opaque};

/// A preparation key is an address, and NGX puts new weights at old addresses.
fn expire(layer: &Layer, keys: Range<u64>) {
    layer.functions.for_each_own(|function| function.native.iter().for_each(|native| native.expire(&keys)));
}

/// The allocation's size is not known here, and frees are rare, so every key from its start on expires.
pub fn free(layer: &Layer, address: Handle) -> Result {
    expire(layer, address.0..u64::MAX);
    layer.backend.cuMemFree_v2(address)
}

macro_rules! writes {
    ($($handler:ident = $function:ident($from:ty $(, $stream:ident)?);)*) => {$(
        pub fn $handler(layer: &Layer, to: Handle, from: $from, bytes: usize $(, $stream: Handle)?) -> Result {
            let outcome = layer.backend.$function(to, from, bytes $(, $stream)?);
            expire(layer, to.0..to.0.saturating_add(bytes as u64));
            outcome
        }
    )*};
}

writes! {
    any = cuMemcpy(Handle);
    any_async = cuMemcpyAsync(Handle, stream);
    upload = cuMemcpyHtoD_v2(Opaque);
    upload_async = cuMemcpyHtoDAsync_v2(Opaque, stream);
    within = cuMemcpyDtoD_v2(Handle);
    within_async = cuMemcpyDtoDAsync_v2(Handle, stream);
}

/// The width and height of an array that is stored wider than the caller thinks.
fn packed_size(layer: &Layer, kind: u32, array: Handle) -> Option<[usize; 2]> {
    let array = layer.arrays.get(array, |&array| array).filter(|_| layer.settings.amd && kind == Side::ARRAY)?;
    (array.format == format::PACKED).then_some([array.width, array.height.max(1)])
}

/// The side in stored bytes, if it is a packed array.
fn widened(layer: &Layer, side: Side, copy: &Copy2d) -> Result<Option<Side>> {
    let Some([width, height]) = packed_size(layer, side.kind, side.array) else { return Ok(None) };
    let is_whole = side.x.is_multiple_of(PACKED_BYTES) && copy.width.is_multiple_of(PACKED_BYTES);
    let fits =
        side.x.saturating_add(copy.width) / PACKED_BYTES <= width && side.y.saturating_add(copy.height) <= height;
    if !is_whole || !fits {
        return Err(Error::new(INVALID_VALUE, "the copy must cover whole pixels inside the 10:10:10:2 array"));
    }
    Ok(Some(Side { x: side.x / PACKED_BYTES * WIDE_BYTES, ..side }))
}

pub fn pitched(layer: &Layer, descriptor: In<Copy2d>) -> Result {
    let copy = descriptor.get()?;
    let columns = copy.width / PACKED_BYTES;
    let run = |from, to, pixel_bytes| {
        layer.backend.cuMemcpy2D_v2((&Copy2d { from, to, width: columns * pixel_bytes, ..copy }).into())
    };
    match (widened(layer, copy.from, &copy)?, widened(layer, copy.to, &copy)?) {
        (None, None) => layer.backend.cuMemcpy2D_v2(descriptor),
        _ if columns == 0 || copy.height == 0 => Ok(()),
        (Some(from), Some(to)) => run(from, to, WIDE_BYTES),
        (None, Some(to)) => {
            let (mut packed, mut wide) = staging(columns * copy.height)?;
            run(copy.from, rows(&mut packed, columns), PACKED_BYTES)?;
            wide.iter_mut().zip(packed).for_each(|(wide, packed)| *wide = format::widen(packed));
            run(rows(&mut wide, columns), to, WIDE_BYTES)
        }
        (Some(from), None) => {
            let (mut packed, mut wide) = staging(columns * copy.height)?;
            run(from, rows(&mut wide, columns), WIDE_BYTES)?;
            packed.iter_mut().zip(wide).for_each(|(packed, wide)| *packed = format::narrow(wide));
            run(rows(&mut packed, columns), copy.to, PACKED_BYTES)
        }
    }
}

/// Room for the pixels in both forms. Running out of memory must be an error, not the end of the game.
fn staging(pixels: usize) -> Result<(Vec<u32>, Vec<[f32; 4]>)> {
    let (mut packed, mut wide) = (Vec::new(), Vec::new());
    let reserved = packed.try_reserve_exact(pixels).and(wide.try_reserve_exact(pixels));
    reserved.map_err(|error| Error::new(OUT_OF_MEMORY, error.to_string()))?;
    packed.resize(pixels, 0);
    wide.resize(pixels, [0.0; 4]);
    Ok((packed, wide))
}

fn rows<T>(pixels: &mut [T], columns: usize) -> Side {
    let host = pixels.as_mut_ptr().expose_provenance();
    Side { kind: Side::HOST, host, pitch: columns * size_of::<T>(), ..Side::default() }
}

/// HIP's plain copy takes any pitch.
pub fn pitched_unaligned(layer: &Layer, copy: In<Copy2d>) -> Result {
    if layer.settings.amd { pitched(layer, copy) } else { layer.backend.cuMemcpy2DUnaligned_v2(copy) }
}

/// ZLUDA has no such call. Waiting on both sides of a blocking copy keeps the stream's order.
pub fn pitched_async(layer: &Layer, copy: In<Copy2d>, stream: Handle) -> Result {
    if !layer.settings.amd {
        return layer.backend.cuMemcpy2DAsync_v2(copy, stream);
    }
    layer.backend.cuStreamSynchronize(stream)?;
    pitched(layer, copy)?;
    layer.backend.cuStreamSynchronize(Handle::NULL)
}

pub fn volume(layer: &Layer, copy: In<Copy3d>) -> Result {
    let Copy3d { from, to, .. } = copy.get()?;
    if [from, to].iter().any(|side| packed_size(layer, side.kind, side.array).is_some()) {
        return Err(Error::new(NOT_SUPPORTED, "only 2D copies repack a 10:10:10:2 array"));
    }
    layer.backend.cuMemcpy3D_v2(copy)
}
