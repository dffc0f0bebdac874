//! Texture and surface objects.
//!
//! HIP crashes when asked about the wrong kind of handle, and DLSS does ask, so every query is answered from our own
//! records. The null handle stands for an absent input: it describes nothing, and destroying it does nothing.

use d4r_hip::Memory;
use d4r_ptx::surface;

use crate::abi::{Handle, ResourceDescriptor, TextureDescriptor};
use crate::error::{Error, INVALID_VALUE, NOT_SUPPORTED, Result};
use crate::layer::Layer;
use crate::pointers::{In, Opaque, Out, fetch};
use crate::{arrays, context, format};

pub struct Texture {
    resource: ResourceDescriptor,
    sampling: TextureDescriptor,
}

pub struct Surface {
    resource: ResourceDescriptor,
    /// The block whose address is the handle, then HIP's object, which must outlive it. NVIDIA's driver needs neither.
    _parts: Option<(Memory, d4r_hip::Surface)>,
}

fn not_a(kind: &str) -> Error {
    Error::new(INVALID_VALUE, format!("the handle is not a live {kind}"))
}

pub fn create_texture(
    layer: &Layer,
    out: Out<Handle>,
    resource: In<ResourceDescriptor>,
    sampling: In<TextureDescriptor>,
    view: Opaque,
) -> Result {
    let (out, context) = (out.required()?, context::current(layer)?);
    let record = Texture { resource: resource.get()?, sampling: sampling.get()? };
    let stored = if layer.settings.amd { as_stored(layer, record.resource)? } else { record.resource };
    let texture = fetch(|texture| layer.backend.cuTexObjectCreate(texture, (&stored).into(), sampling, view))?;
    layer.textures.insert(texture, context, record);
    out.set(texture)
}

fn as_stored(layer: &Layer, resource: ResourceDescriptor) -> Result<ResourceDescriptor> {
    match resource.kind {
        ResourceDescriptor::ARRAY => arrays::descriptor_of(layer, resource.handle).map(|_| resource),
        ResourceDescriptor::LINEAR | ResourceDescriptor::PITCHED if resource.format != format::PACKED => {
            let (format, channels) = format::storage(resource.format, resource.channels);
            Ok(ResourceDescriptor { format, channels, ..resource })
        }
        _ => Err(Error::new(NOT_SUPPORTED, "a texture needs an array, or memory in a format other than 10:10:10:2")),
    }
}

pub fn texture_resource(layer: &Layer, out: Out<ResourceDescriptor>, texture: Handle) -> Result {
    match layer.textures.get(texture, |record| record.resource) {
        None if !layer.settings.amd => layer.backend.cuTexObjectGetResourceDesc(out, texture),
        resource => out.set(resource.ok_or_else(|| not_a("texture"))?),
    }
}

pub fn texture_sampling(layer: &Layer, out: Out<TextureDescriptor>, texture: Handle) -> Result {
    match layer.textures.get(texture, |record| record.sampling) {
        None if !layer.settings.amd => layer.backend.cuTexObjectGetTextureDesc(out, texture),
        sampling => out.set(sampling.ok_or_else(|| not_a("texture"))?),
    }
}

pub fn destroy_texture(layer: &Layer, texture: Handle) -> Result {
    let destroy = |record: Option<&Texture>| match record {
        None if layer.settings.amd && texture == Handle::NULL => Ok(()),
        None if layer.settings.amd => Err(not_a("texture")),
        _ => layer.backend.cuTexObjectDestroy(texture),
    };
    layer.textures.remove(texture, destroy).map(drop)
}

pub fn create_surface(layer: &Layer, out: Out<Handle>, descriptor: In<ResourceDescriptor>) -> Result {
    let (out, context, resource) = (out.required()?, context::current(layer)?, descriptor.get()?);
    let parts = layer.settings.amd.then(|| surface_parts(layer, resource)).transpose()?;
    let surface = match &parts {
        Some((block, _)) => Handle(block.address().0),
        None => fetch(|surface| layer.backend.cuSurfObjectCreate(surface, descriptor))?,
    };
    layer.surfaces.insert(surface, context, Surface { resource, _parts: parts });
    out.set(surface)
}

/// DLSS also fetches through surface handles, and HIP's object has host data where a sampler would be. So the handle
/// is a block of our own.
fn surface_parts(layer: &Layer, resource: ResourceDescriptor) -> Result<(Memory, d4r_hip::Surface)> {
    if resource.kind != ResourceDescriptor::ARRAY {
        return Err(Error::new(INVALID_VALUE, "a surface needs an array"));
    }
    let (hip, array) = (layer.hip()?, arrays::descriptor_of(layer, resource.handle)?);
    // SAFETY: ZLUDA's arrays are HIP's, and this one is alive. CUDA asks the caller to keep it so.
    let object = unsafe { d4r_hip::Surface::new(hip, resource.handle.0) }?;
    let bytes = surface::block(&object.image_descriptor()?, array.format, array.channels)
        .ok_or_else(|| Error::new(NOT_SUPPORTED, format!("there are no surfaces of format {}", array.format)))?;
    let block = Memory::new(hip, bytes.len())?;
    block.write(0, &bytes)?;
    Ok((block, object))
}

pub fn surface_resource(layer: &Layer, out: Out<ResourceDescriptor>, surface: Handle) -> Result {
    match layer.surfaces.get(surface, |record| record.resource) {
        None if !layer.settings.amd => layer.backend.cuSurfObjectGetResourceDesc(out, surface),
        resource => out.set(resource.ok_or_else(|| not_a("surface"))?),
    }
}

pub fn destroy_surface(layer: &Layer, surface: Handle) -> Result {
    let destroy = |record: Option<&Surface>| match record {
        _ if !layer.settings.amd => layer.backend.cuSurfObjectDestroy(surface),
        None if surface != Handle::NULL => Err(not_a("surface")),
        _ => Ok(()),
    };
    layer.surfaces.remove(surface, destroy).map(drop)
}
