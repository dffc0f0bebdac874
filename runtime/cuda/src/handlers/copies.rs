//! Copies: the forms that ZLUDA lacks, and noticing when a native kernel's prepared weights are replaced.

use std::ops::Range;

use d4r_cuda_api::abi::{Copy2d, Handle};

use super::waits;
use crate::error::Result;
use crate::layer::Layer;
use crate::pointers::{In, Opaque};

/// A preparation key is an address, and NGX puts new weights at old addresses.
fn expire(layer: &Layer, keys: Range<u64>) {
    layer.records.functions.for_each_own(|function| function.native.iter().for_each(|native| native.expire(&keys)));
}

/// The allocation's size is not known here, and frees are rare, so every key from its start on expires.
pub fn free(layer: &Layer, address: Handle) -> Result {
    expire(layer, address.0..u64::MAX);
    layer.backend.cuMemFree_v2(address)
}

fn written(layer: &Layer, to: Handle, bytes: usize, outcome: Result) -> Result {
    expire(layer, to.0..to.0.saturating_add(bytes as u64));
    outcome
}

/// ZLUDA has only the queued form.
pub fn any(layer: &Layer, to: Handle, from: Handle, bytes: usize) -> Result {
    written(layer, to, bytes, layer.backend.cuMemcpyAsync(to, from, bytes, Handle::NULL))?;
    layer.backend.cuStreamSynchronize(Handle::NULL)
}

/// Either side may be the host's.
pub fn any_async(layer: &Layer, to: Handle, from: Handle, bytes: usize, stream: Handle) -> Result {
    written(layer, to, bytes, waits::using_host(layer, || layer.backend.cuMemcpyAsync(to, from, bytes, stream)))
}

pub fn upload(layer: &Layer, to: Handle, from: Opaque, bytes: usize) -> Result {
    written(layer, to, bytes, layer.backend.cuMemcpyHtoD_v2(to, from, bytes))
}

pub fn upload_async(layer: &Layer, to: Handle, from: Opaque, bytes: usize, stream: Handle) -> Result {
    let queue = |from: Opaque| layer.backend.cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
    written(layer, to, bytes, waits::staging(layer, from, bytes, queue))
}

pub fn within(layer: &Layer, to: Handle, from: Handle, bytes: usize) -> Result {
    written(layer, to, bytes, layer.backend.cuMemcpyDtoD_v2(to, from, bytes))
}

pub fn within_async(layer: &Layer, to: Handle, from: Handle, bytes: usize, stream: Handle) -> Result {
    written(layer, to, bytes, layer.backend.cuMemcpyDtoDAsync_v2(to, from, bytes, stream))
}

pub fn download_async(layer: &Layer, to: Opaque, from: Handle, bytes: usize, stream: Handle) -> Result {
    waits::using_host(layer, || layer.backend.cuMemcpyDtoHAsync_v2(to, from, bytes, stream))
}

/// HIP's plain copy takes any pitch.
pub fn pitched_unaligned(layer: &Layer, copy: In<Copy2d>) -> Result {
    layer.backend.cuMemcpy2D_v2(copy)
}

/// ZLUDA has no such call. Waiting on both sides of a blocking copy keeps the stream's order.
pub fn pitched_async(layer: &Layer, copy: In<Copy2d>, stream: Handle) -> Result {
    layer.backend.cuStreamSynchronize(stream)?;
    layer.backend.cuMemcpy2D_v2(copy)?;
    layer.backend.cuStreamSynchronize(Handle::NULL)
}
