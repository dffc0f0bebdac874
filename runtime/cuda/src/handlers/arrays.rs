//! Arrays: created in a format that HIP has, and described in the one that was asked for.

use d4r_cuda_api::abi::{Array3dDescriptor, ArrayDescriptor, Handle};
use d4r_ptx::surface::storage;

use crate::error::{Error, INVALID_HANDLE, Result};
use crate::layer::Layer;
use crate::pointers::{In, Out, fetch};
use crate::records::Array;

pub fn create(layer: &Layer, out: Out<Handle>, descriptor: In<ArrayDescriptor>) -> Result {
    let ArrayDescriptor { width, height, format, channels } = descriptor.get()?;
    let asked = Array3dDescriptor { width, height, depth: 0, format, channels, flags: 0 };
    register(layer, out, asked, |array, (format, channels)| {
        layer.backend.cuArrayCreate_v2(array, (&ArrayDescriptor { width, height, format, channels }).into())
    })
}

pub fn create_3d(layer: &Layer, out: Out<Handle>, descriptor: In<Array3dDescriptor>) -> Result {
    let asked = descriptor.get()?;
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
    let (out, context) = (out.required()?, layer.context()?);
    let array = fetch(|array| create(array, storage(asked.format, asked.channels)))?;
    layer.records.arrays.insert(array, context, Array { descriptor: asked, spare: Default::default() });
    out.set(array)
}

fn not_an_array() -> Error {
    Error::new(INVALID_HANDLE, "the handle is not a live array")
}

pub fn with<R>(layer: &Layer, array: Handle, view: impl FnOnce(&Array) -> R) -> Result<R> {
    layer.records.arrays.get(array, view).ok_or_else(not_an_array)
}

pub fn descriptor_of(layer: &Layer, array: Handle) -> Result<Array3dDescriptor> {
    with(layer, array, |record| record.descriptor)
}

pub fn describe(layer: &Layer, out: Out<ArrayDescriptor>, array: Handle) -> Result {
    let Array3dDescriptor { width, height, format, channels, .. } = descriptor_of(layer, array)?;
    out.set(ArrayDescriptor { width, height, format, channels })
}

pub fn describe_3d(layer: &Layer, out: Out<Array3dDescriptor>, array: Handle) -> Result {
    out.set(descriptor_of(layer, array)?)
}

pub fn destroy(layer: &Layer, array: Handle) -> Result {
    let destroy =
        |record: Option<&_>| record.ok_or_else(not_an_array).and_then(|_| layer.backend.cuArrayDestroy(array));
    layer.records.arrays.remove(array, destroy).map(drop)
}
