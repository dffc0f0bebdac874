//! Arrays: created in a format that HIP has, and described in the one that was asked for.

use crate::abi::{Array3dDescriptor, ArrayDescriptor, Handle};
use crate::error::{Error, INVALID_HANDLE, NOT_SUPPORTED, Result};
use crate::layer::Layer;
use crate::pointers::{In, Out, fetch};
use crate::{context, format};

pub fn create(layer: &Layer, out: Out<Handle>, descriptor: In<ArrayDescriptor>) -> Result {
    let ArrayDescriptor { width, height, format, channels } = descriptor.get()?;
    let asked = Array3dDescriptor { width, height, depth: 0, format, channels, flags: 0 };
    register(layer, out, asked, |array, (format, channels)| {
        layer.backend.cuArrayCreate_v2(array, (&ArrayDescriptor { width, height, format, channels }).into())
    })
}

pub fn create_3d(layer: &Layer, out: Out<Handle>, descriptor: In<Array3dDescriptor>) -> Result {
    let asked = descriptor.get()?;
    if layer.settings.amd && asked.format == format::PACKED && asked.depth != 0 {
        return Err(Error::new(NOT_SUPPORTED, "a 10:10:10:2 array cannot have a depth"));
    }
    register(layer, out, asked, |array, (format, channels)| {
        layer.backend.cuArray3DCreate_v2(array, (&Array3dDescriptor { format, channels, ..asked }).into())
    })
}

fn register(
    layer: &Layer,
    out: Out<Handle>,
    asked: Array3dDescriptor,
    create: impl FnOnce(Out<Handle>, (u32, u32)) -> Result,
) -> Result {
    let (out, context) = (out.required()?, context::current(layer)?);
    let Array3dDescriptor { format, channels, .. } = asked;
    let stored = if layer.settings.amd { format::storage(format, channels) } else { (format, channels) };
    let array = fetch(|array| create(array, stored))?;
    layer.arrays.insert(array, context, asked);
    out.set(array)
}

fn not_an_array() -> Error {
    Error::new(INVALID_HANDLE, "the handle is not a live array")
}

pub fn descriptor_of(layer: &Layer, array: Handle) -> Result<Array3dDescriptor> {
    layer.arrays.get(array, |&descriptor| descriptor).ok_or_else(not_an_array)
}

pub fn describe(layer: &Layer, out: Out<ArrayDescriptor>, array: Handle) -> Result {
    match descriptor_of(layer, array) {
        Err(_) if !layer.settings.amd => layer.backend.cuArrayGetDescriptor_v2(out, array),
        descriptor => {
            let Array3dDescriptor { width, height, format, channels, .. } = descriptor?;
            out.set(ArrayDescriptor { width, height, format, channels })
        }
    }
}

pub fn describe_3d(layer: &Layer, out: Out<Array3dDescriptor>, array: Handle) -> Result {
    match descriptor_of(layer, array) {
        Err(_) if !layer.settings.amd => layer.backend.cuArray3DGetDescriptor_v2(out, array),
        descriptor => out.set(descriptor?),
    }
}

pub fn destroy(layer: &Layer, array: Handle) -> Result {
    let destroy = |record: Option<&_>| match record {
        None if layer.settings.amd => Err(not_an_array()),
        _ => layer.backend.cuArrayDestroy(array),
    };
    layer.arrays.remove(array, destroy).map(drop)
}
