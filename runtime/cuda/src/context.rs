//! Contexts: CUDA's meaning for `cuCtxSetCurrent`, and letting go of what a context held.

use crate::abi::Handle;
use crate::error::Result;
use crate::layer::Layer;
use crate::pointers::{Out, fetch};
use crate::registry::lock;

pub fn current(layer: &Layer) -> Result<Handle> {
    fetch(|context| layer.backend.cuCtxGetCurrent(context))
}

/// ZLUDA pushes where CUDA replaces, so a thread's stack would grow in every frame.
pub fn set_current(layer: &Layer, context: Handle) -> Result {
    let (backend, old) = (&layer.backend, current(layer)?);
    if old == context {
        return Ok(());
    }
    if !layer.settings.amd || old == Handle::NULL || context == Handle::NULL {
        return backend.cuCtxSetCurrent(context);
    }
    fetch(|popped| backend.cuCtxPopCurrent_v2(popped))?;
    backend.cuCtxPushCurrent_v2(context).inspect_err(|_| _ = backend.cuCtxSetCurrent(old))
}

pub fn destroy(layer: &Layer, context: Handle) -> Result {
    layer.backend.cuCtxDestroy_v2(context)?;
    forget(layer, context);
    Ok(())
}

pub fn retain_primary(layer: &Layer, out: Out<Handle>, device: i32) -> Result {
    out.required()?;
    let context = fetch(|context| layer.backend.cuDevicePrimaryCtxRetain(context, device))?;
    lock(&layer.primaries).insert(device, context);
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
    let context = lock(&layer.primaries).get(&device).copied();
    context.into_iter().for_each(|context| forget(layer, context));
}

/// This frees the surfaces and native kernels. The backend's own objects are the backend's to free.
fn forget(layer: &Layer, context: Handle) {
    layer.functions.forget_context(context);
    layer.modules.forget_context(context);
    layer.surfaces.forget_context(context);
    layer.textures.forget_context(context);
    layer.arrays.forget_context(context);
}
