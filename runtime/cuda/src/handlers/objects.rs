//! Texture and surface objects.
//!
//! HIP crashes when asked about the wrong kind of handle, and DLSS does ask, so every query is answered from our own
//! records. The null handle stands for an absent input: it describes nothing, and destroying it does nothing.

use std::ops::Range;
use std::ptr;
use std::sync::{Arc, Weak};

use d4r_cuda_api::abi::{Handle, ResourceDescriptor, TextureDescriptor};
use d4r_hip::Stream;
use d4r_ptx::surface;

use super::arrays;
use crate::error::{Error, INVALID_VALUE, NOT_SUPPORTED, Result};
use crate::layer::Layer;
use crate::pointers::{In, Opaque, Out, fetch};
use crate::records::{Block, Surface, SurfaceParts, Texture, lock};

/// The words of a texture's descriptor for anisotropy and for mipmaps. HIP refuses any but zeros, and with one level and
/// no gradients they mean nothing.
const LEVEL_WORDS: Range<usize> = 5..10;

fn not_a(kind: &str) -> Error {
    Error::new(INVALID_VALUE, format!("the handle is not a live {kind}"))
}

fn not_understood(format: u32) -> Error {
    Error::new(NOT_SUPPORTED, format!("HIP's descriptor for format {format} is not that of an image on an RDNA card"))
}

fn upload(layer: &Layer, context: Handle, bytes: &[u8]) -> Result<Block> {
    let (hip, uploads) = (layer.hip()?, &layer.records.uploads);
    let stream = match uploads.get(context, Weak::upgrade).flatten() {
        Some(stream) => stream,
        None => Arc::new(Stream::non_blocking(hip)?),
    };
    uploads.insert(context, context, Arc::downgrade(&stream));
    Block::new(hip, stream, bytes)
}

pub fn create_texture(
    layer: &Layer,
    out: Out<Handle>,
    resource: In<ResourceDescriptor>,
    sampling: In<TextureDescriptor>,
    view: Opaque,
) -> Result {
    let (out, context, resource, sampling) = (out.required()?, layer.context()?, resource.get()?, sampling.get()?);
    let (format, stored) = match resource.kind {
        ResourceDescriptor::ARRAY => (arrays::descriptor_of(layer, resource.handle)?.format, resource),
        ResourceDescriptor::LINEAR | ResourceDescriptor::PITCHED => {
            let (format, channels) = surface::storage(resource.format, resource.channels);
            (resource.format, ResourceDescriptor { format, channels, ..resource })
        }
        _ => return Err(Error::new(NOT_SUPPORTED, "a texture needs an array or memory")),
    };
    let mut plain = sampling;
    plain.0[LEVEL_WORDS].fill(0);
    let object = fetch(|object| layer.backend.cuTexObjectCreate(object, (&stored).into(), (&plain).into(), view))?;

    // SAFETY: ZLUDA's texture is HIP's, which is an object in host memory that starts with these bytes.
    let bytes = unsafe { &*ptr::with_exposed_provenance(object.0 as usize) };
    let [across, down, deep, ..] = sampling.0;
    let block = surface::texture_block(bytes, format, [across, down, deep]).ok_or_else(|| not_understood(format));
    let block = block.and_then(|block| upload(layer, context, &block));
    let block = block.inspect_err(|_| _ = layer.backend.cuTexObjectDestroy(object))?;
    let texture = block.handle();
    layer.records.textures.insert(texture, context, Texture { resource, sampling, object, _block: block });
    out.set(texture)
}

pub fn texture_resource(layer: &Layer, out: Out<ResourceDescriptor>, texture: Handle) -> Result {
    out.set(layer.records.textures.get(texture, |record| record.resource).ok_or_else(|| not_a("texture"))?)
}

pub fn texture_sampling(layer: &Layer, out: Out<TextureDescriptor>, texture: Handle) -> Result {
    out.set(layer.records.textures.get(texture, |record| record.sampling).ok_or_else(|| not_a("texture"))?)
}

pub fn destroy_texture(layer: &Layer, texture: Handle) -> Result {
    let destroy = |record: Option<&Texture>| match record {
        Some(record) => layer.backend.cuTexObjectDestroy(record.object),
        None if texture == Handle::NULL => Ok(()),
        None => Err(not_a("texture")),
    };
    layer.records.textures.remove(texture, destroy).map(drop)
}

pub fn create_surface(layer: &Layer, out: Out<Handle>, resource: In<ResourceDescriptor>) -> Result {
    let (out, context, resource) = (out.required()?, layer.context()?, resource.get()?);
    if resource.kind != ResourceDescriptor::ARRAY {
        return Err(Error::new(INVALID_VALUE, "a surface needs an array"));
    }
    let spare = arrays::with(layer, resource.handle, |array| array.spare.clone())?;
    let parts = lock(&spare).pop();
    let parts = parts.map_or_else(|| surface_parts(layer, context, resource.handle), Ok)?;
    let surface = parts.block.handle();
    layer.records.surfaces.insert(surface, context, Surface { resource, parts, spare: Arc::downgrade(&spare) });
    out.set(surface)
}

fn surface_parts(layer: &Layer, context: Handle, array: Handle) -> Result<SurfaceParts> {
    let (hip, asked) = (layer.hip()?, arrays::descriptor_of(layer, array)?);
    // SAFETY: ZLUDA's arrays are HIP's, and this one is alive. CUDA asks the caller to keep it so.
    let object = unsafe { d4r_hip::Surface::new(hip, array.0) }?;
    let descriptor = object.image_descriptor()?;
    let block = surface::block(&descriptor, asked.format, asked.channels)
        .filter(|_| surface::is_understood(&descriptor, asked.format, asked.channels))
        .ok_or_else(|| not_understood(asked.format))?;
    Ok(SurfaceParts { block: upload(layer, context, &block)?, _object: object })
}

pub fn surface_resource(layer: &Layer, out: Out<ResourceDescriptor>, surface: Handle) -> Result {
    out.set(layer.records.surfaces.get(surface, |record| record.resource).ok_or_else(|| not_a("surface"))?)
}

/// The parts stay with the array, where kernels that are still queued find them unchanged.
pub fn destroy_surface(layer: &Layer, surface: Handle) -> Result {
    let check = |record: Option<&Surface>| match record {
        None if surface != Handle::NULL => Err(not_a("surface")),
        _ => Ok(()),
    };
    if let Some(Surface { parts, spare, .. }) = layer.records.surfaces.remove(surface, check)?
        && let Some(spare) = spare.upgrade()
    {
        lock(&spare).push(parts);
    }
    Ok(())
}
