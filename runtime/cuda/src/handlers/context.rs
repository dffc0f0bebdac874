//! Contexts: CUDA's meaning where ZLUDA has another or none, and letting go of what a context held.

use d4r_cuda_api::abi::Handle;

use super::{modules, waits};
use crate::error::{Error, INVALID_CONTEXT, NOT_SUPPORTED, Result};
use crate::layer::Layer;
use crate::pointers::{In, Opaque, Out, fetch};
use crate::records::lock;

/// ZLUDA pushes where CUDA replaces, so a thread's stack would grow in every frame.
pub fn set_current(layer: &Layer, context: Handle) -> Result {
    let (backend, old) = (&layer.backend, layer.context()?);
    if old == context {
        return Ok(());
    }
    if old == Handle::NULL || context == Handle::NULL {
        return backend.cuCtxSetCurrent(context);
    }
    fetch(|popped| backend.cuCtxPopCurrent_v2(popped))?;
    backend.cuCtxPushCurrent_v2(context).inspect_err(|_| _ = backend.cuCtxSetCurrent(old))
}

pub fn create(layer: &Layer, out: Out<Handle>, flags: u32, device: i32) -> Result {
    out.required()?;
    let context = fetch(|context| layer.backend.cuCtxCreate_v2(context, flags, device))?;
    layer.records.contexts.insert(context, context, flags);
    out.set(context)
}

pub fn create_v3(layer: &Layer, out: Out<Handle>, affinities: Opaque, count: i32, flags: u32, device: i32) -> Result {
    if !affinities.is_null() && count != 0 {
        return Err(Error::new(NOT_SUPPORTED, "a context cannot be limited to part of the card"));
    }
    create(layer, out, flags, device)
}

/// The parameters, which are optional, are the affinities, their count, and a graphics queue to share.
pub fn create_v4(layer: &Layer, out: Out<Handle>, parameters: In<[u64; 3]>, flags: u32, device: i32) -> Result {
    match parameters.get().unwrap_or_default() {
        [affinities, count, 0] if affinities == 0 || count as u32 == 0 => create(layer, out, flags, device),
        _ => Err(Error::new(NOT_SUPPORTED, "a context cannot be limited to part of the card, or share a queue")),
    }
}

pub fn flags(layer: &Layer, out: Out<u32>) -> Result {
    let (backend, context) = (&layer.backend, layer.context()?);
    match layer.records.contexts.get(context, |&flags| flags) {
        Some(flags) => out.set(flags),
        None if context == Handle::NULL => Err(Error::new(INVALID_CONTEXT, "no context is current")),
        None => {
            let device = fetch(|device| backend.cuCtxGetDevice(device))?;
            backend.cuDevicePrimaryCtxGetState(device, out.required()?, (&mut 0).into())
        }
    }
}

/// Null means the current context, which ZLUDA does not know.
pub fn synchronize(layer: &Layer, context: Handle) -> Result {
    if context == Handle::NULL || context == layer.context()? {
        return waits::synchronize(layer);
    }
    layer.backend.cuCtxSynchronize_v2(context)
}

/// ZLUDA would leave the freed context on the thread's stack, and its modules loaded.
pub fn destroy(layer: &Layer, context: Handle) -> Result {
    let backend = &layer.backend;
    // A primary context is not the caller's to destroy, so it keeps its modules whatever ZLUDA answers.
    if layer.records.contexts.contains(context) {
        let own = layer.records.modules.handles(|owner| owner == context);
        own.into_iter().try_for_each(|module| modules::unload(layer, module))?;
    }
    let is_current = context != Handle::NULL && layer.context()? == context;
    if is_current {
        fetch(|popped| backend.cuCtxPopCurrent_v2(popped))?;
    }
    let destroyed = backend.cuCtxDestroy_v2(context);
    destroyed.inspect_err(|_| _ = is_current.then(|| backend.cuCtxPushCurrent_v2(context)))?;
    layer.records.forget_context(context);
    Ok(())
}

pub fn retain_primary(layer: &Layer, out: Out<Handle>, device: i32) -> Result {
    out.required()?;
    let context = fetch(|context| layer.backend.cuDevicePrimaryCtxRetain(context, device))?;
    lock(&layer.records.primaries).insert(device, context);
    out.set(context)
}

pub fn release_primary(layer: &Layer, device: i32) -> Result {
    layer.backend.cuDevicePrimaryCtxRelease_v2(device)?;
    let is_active = fetch(|is_active| layer.backend.cuDevicePrimaryCtxGetState(device, (&mut 0).into(), is_active));
    if matches!(is_active, Ok(0)) {
        forget_primary(layer, device);
    }
    Ok(())
}

pub fn reset_primary(layer: &Layer, device: i32) -> Result {
    layer.backend.cuDevicePrimaryCtxReset_v2(device)?;
    forget_primary(layer, device);
    Ok(())
}

fn forget_primary(layer: &Layer, device: i32) {
    let context = lock(&layer.records.primaries).get(&device).copied();
    context.into_iter().for_each(|context| layer.records.forget_context(context));
}
