//! What is known about a kernel, and the queries on one. ZLUDA follows any handle as a pointer, so ours never reach it.

use std::sync::Arc;

use d4r_hip::Kernel;
use d4r_ptx::Entry;

use crate::abi::Handle;
use crate::error::{Error, INVALID_HANDLE, NOT_SUPPORTED, Result};
use crate::layer::Layer;
use crate::native::Native;
use crate::pointers::{Opaque, Out};
use crate::registry::Own;

pub struct Function {
    pub entry: Entry,
    pub native: Option<Native>,
    pub is_captured: bool,
}

impl Function {
    pub fn new(layer: &Layer, entry: Entry, native: Option<Native>) -> Self {
        let settings = &layer.settings;
        let is_captured = settings.capture_folder.is_some() && entry.name.contains(&settings.capture_filter);
        Self { entry, native, is_captured }
    }
}

/// `None` for a backend's kernel whose module the layer has not read.
#[inline]
pub fn find(layer: &Layer, handle: Handle) -> Result<Option<Arc<Function>>> {
    match layer.functions.get(handle, Arc::clone) {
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

pub fn clusters(layer: &Layer, clusters: Opaque, function: Handle, config: Opaque) -> Result {
    layer.backend.cuOccupancyMaxActiveClusters(clusters, translated(layer, function)?, config)
}
