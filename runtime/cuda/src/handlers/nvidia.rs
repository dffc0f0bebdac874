//! In front of NVIDIA's driver, images and contexts are its own. The layer only notes handles, for captures.

use d4r_cuda_api::abi::{Handle, ResourceDescriptor, TextureDescriptor};

use crate::error::Result;
use crate::layer::Layer;
use crate::pointers::{In, Opaque, Out, fetch};

fn note(layer: &Layer, out: Out<Handle>, kind: &'static str, create: impl FnOnce(Out<Handle>) -> Result) -> Result {
    let (out, context, image) = (out.required()?, layer.context()?, fetch(create)?);
    layer.records.foreign_images.insert(image, context, kind);
    out.set(image)
}

pub fn create_texture(
    layer: &Layer,
    out: Out<Handle>,
    resource: In<ResourceDescriptor>,
    sampling: In<TextureDescriptor>,
    view: Opaque,
) -> Result {
    note(layer, out, "texture", |texture| layer.backend.cuTexObjectCreate(texture, resource, sampling, view))
}

pub fn create_surface(layer: &Layer, out: Out<Handle>, resource: In<ResourceDescriptor>) -> Result {
    note(layer, out, "surface", |surface| layer.backend.cuSurfObjectCreate(surface, resource))
}

pub fn destroy_texture(layer: &Layer, texture: Handle) -> Result {
    layer.records.foreign_images.remove(texture, |_| layer.backend.cuTexObjectDestroy(texture)).map(drop)
}

pub fn destroy_surface(layer: &Layer, surface: Handle) -> Result {
    layer.records.foreign_images.remove(surface, |_| layer.backend.cuSurfObjectDestroy(surface)).map(drop)
}

pub fn destroy_context(layer: &Layer, context: Handle) -> Result {
    layer.backend.cuCtxDestroy_v2(context).map(|()| layer.records.forget_context(context))
}
