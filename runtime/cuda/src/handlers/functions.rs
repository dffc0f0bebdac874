//! The queries on a kernel. ZLUDA follows any handle as a pointer, so ours never reach it.

use std::sync::Arc;

use d4r_cuda_api::abi::Handle;
use d4r_hip::Kernel;

use crate::error::{Error, INVALID_HANDLE, NOT_SUPPORTED, Result};
use crate::layer::Layer;
use crate::pointers::{Opaque, Out};
use crate::records::{Function, Own};

/// `None` for a backend's kernel whose module the layer has not read.
#[inline]
pub fn find(layer: &Layer, handle: Handle) -> Result<Option<Arc<Function>>> {
    match layer.records.functions.get(handle, Arc::clone) {
        None if handle.is_own() || handle == Handle::NULL => Err(Error::new(INVALID_HANDLE, "no such live kernel")),
        function => Ok(function),
    }
}

fn native(layer: &Layer, handle: Handle) -> Result<Option<Kernel>> {
    Ok(find(layer, handle)?.and_then(|function| Some(function.native.as_ref()?.kernel.clone())))
}

/// For calls that have no meaning for a native kernel.
pub fn translated(layer: &Layer, handle: Handle) -> Result<Handle> {
    native(layer, handle)?.map_or(Ok(handle), |_| Err(Error::new(NOT_SUPPORTED, "the kernel is native")))
}

pub fn attribute(layer: &Layer, value: Out<i32>, attribute: u32, function: Handle) -> Result {
    match native(layer, function)? {
        Some(kernel) => value.set(kernel.attribute(attribute)?),
        None => layer.backend.cuFuncGetAttribute(value, attribute, function),
    }
}

/// These settings size shared memory and the cache, and a native kernel has fixed its own.
pub fn set_attribute(layer: &Layer, function: Handle, attribute: u32, value: i32) -> Result {
    native(layer, function)?.map_or_else(|| layer.backend.cuFuncSetAttribute(function, attribute, value), |_| Ok(()))
}

pub fn set_cache_config(layer: &Layer, function: Handle, config: u32) -> Result {
    native(layer, function)?.map_or_else(|| layer.backend.cuFuncSetCacheConfig(function, config), |_| Ok(()))
}

/// ZLUDA has only the form with flags.
pub fn occupancy(layer: &Layer, blocks: Out<i32>, function: Handle, threads: i32, shared: usize) -> Result {
    occupancy_with_flags(layer, blocks, function, threads, shared, 0)
}

pub fn occupancy_with_flags(
    layer: &Layer,
    blocks: Out<i32>,
    function: Handle,
    threads: i32,
    shared: usize,
    flags: u32,
) -> Result {
    let backend = &layer.backend;
    match native(layer, function)? {
        Some(kernel) => blocks.set(kernel.resident_blocks(threads, shared)?),
        None => backend.cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared, flags),
    }
}

pub fn best_block(
    layer: &Layer,
    grid: Opaque,
    threads: Opaque,
    function: Handle,
    shared_for: Opaque,
    shared: usize,
    limit: i32,
) -> Result {
    let function = translated(layer, function)?;
    layer.backend.cuOccupancyMaxPotentialBlockSize(grid, threads, function, shared_for, shared, limit)
}
