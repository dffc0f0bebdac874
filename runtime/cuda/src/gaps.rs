//! Small calls that are stubs in stock ZLUDA. A stub answers 801, or panics in a debug build, so none is tried first.

use std::ffi::CStr;

use crate::abi::Handle;
use crate::error::{Error, INVALID_HANDLE, INVALID_VALUE, Result};
use crate::layer::Layer;
use crate::pointers::{Opaque, Out, Text};

/// Callers print this text unchecked, and do so just when the layer could not start.
const NO_BACKEND: &CStr = c"d4r's CUDA layer could not load ZLUDA; see d4r_cuda.log";

pub fn error_name(layer: &Layer, code: i32, text: Out<Text>) -> Result {
    if layer.backend.is_loaded() { layer.backend.cuGetErrorName(code, text) } else { text.set(NO_BACKEND.into()) }
}

pub fn error_string(layer: &Layer, code: i32, text: Out<Text>) -> Result {
    if layer.backend.is_loaded() { layer.backend.cuGetErrorString(code, text) } else { text.set(NO_BACKEND.into()) }
}

pub fn allocate_host(layer: &Layer, address: Opaque, bytes: usize) -> Result {
    layer.backend.cuMemHostAlloc(address, bytes, 0)
}

pub fn fill_rows(layer: &Layer, to: Handle, pitch: usize, value: u8, width: usize, height: usize) -> Result {
    if !layer.settings.amd {
        return layer.backend.cuMemsetD2D8_v2(to, pitch, value, width, height);
    }
    let end = pitch.checked_mul(height).and_then(|bytes| to.0.checked_add(bytes as u64));
    if end.is_none() || height > 1 && width > pitch {
        return Err(Error::new(INVALID_VALUE, "the rows overlap, or pass the end of memory"));
    }
    (0..height).try_for_each(|row| layer.backend.cuMemsetD8_v2(Handle(to.0 + (row * pitch) as u64), value, width))
}

pub fn stream_flags(layer: &Layer, stream: Handle, flags: Out<u32>) -> Result {
    if !layer.settings.amd {
        return layer.backend.cuStreamGetFlags(stream, flags);
    }
    // SAFETY: ZLUDA's streams are HIP's, and the caller vouches for this one.
    flags.set(unsafe { layer.hip()?.flags_of_stream(stream.0) }?)
}

pub fn stream_priority(layer: &Layer, stream: Handle, priority: Out<i32>) -> Result {
    if !layer.settings.amd {
        return layer.backend.cuStreamGetPriority(stream, priority);
    }
    // SAFETY: as above.
    priority.set(unsafe { layer.hip()?.priority_of_stream(stream.0) }?)
}

fn never_created() -> Result {
    Err(Error::new(INVALID_HANDLE, "ZLUDA cannot have created such an object"))
}

pub fn destroy_mipmapped(layer: &Layer, array: Handle) -> Result {
    if layer.settings.amd { never_created() } else { layer.backend.cuMipmappedArrayDestroy(array) }
}

pub fn destroy_external(layer: &Layer, memory: Handle) -> Result {
    if layer.settings.amd { never_created() } else { layer.backend.cuDestroyExternalMemory(memory) }
}
