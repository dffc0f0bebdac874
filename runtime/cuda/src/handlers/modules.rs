//! Loading a module: unpack it, identify it, replace the kernels that may be, and have the rest translated.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use d4r_cuda_api::abi::Handle;
use d4r_ptx::image::{ImageError, unpack};
use d4r_ptx::{Entry, Identity, Outline};

use super::shelf::{self, Card};
use super::translation::{self, Translate, c_string, dump};
use super::{bitcode, source, waits};
use crate::error::{Error, FILE_NOT_FOUND, INVALID_HANDLE, INVALID_IMAGE, INVALID_VALUE, NOT_FOUND, Result};
use crate::layer::Layer;
use crate::log::LOG;
use crate::pointers::{Opaque, Out, Text, fetch};
use crate::records::{Function, Module, Native, Own};

pub fn load(layer: &Layer, out: Out<Handle>, image: Opaque) -> Result {
    load_image(layer, out, image, &|module, image| layer.backend.cuModuleLoadData(module, image))
}

pub fn load_with_options(
    layer: &Layer,
    out: Out<Handle>,
    image: Opaque,
    count: u32,
    options: Opaque,
    values: Opaque,
) -> Result {
    let translate: Translate = &|module, image| layer.backend.cuModuleLoadDataEx(module, image, count, options, values);
    load_image(layer, out, image, translate)
}

pub fn load_file(layer: &Layer, out: Out<Handle>, path: Text) -> Result {
    let path = path.get()?;
    let mut bytes = fs::read(path).map_err(|error| Error::new(FILE_NOT_FOUND, format!("{path}: {error}")))?;
    bytes.push(0);
    // A file has a length, so no header or pointer in it is believed.
    let translate: Translate = &|module, image| layer.backend.cuModuleLoadData(module, image);
    load_unpacked(layer, out.required()?, unpack(&bytes[..bytes.len() - 1]), Opaque::of(&bytes), translate)
}

fn load_image(layer: &Layer, out: Out<Handle>, image: Opaque, translate: Translate) -> Result {
    if image.is_null() {
        return Err(Error::new(INVALID_VALUE, "the image is null"));
    }
    load_unpacked(layer, out.required()?, source::bytes_of(image).and_then(unpack), image, translate)
}

fn load_unpacked(
    layer: &Layer,
    out: Out<Handle>,
    text: std::result::Result<Cow<str>, ImageError>,
    image: Opaque,
    translate: Translate,
) -> Result {
    let as_it_came = |reason: String| {
        LOG.line(format!("a module goes to the backend as it came: {reason}"));
        translate(out, image)
    };
    let text = match text {
        Ok(text) => text,
        Err(error) if error == ImageError::NoPtx || !layer.settings.amd => return as_it_came(error.to_string()),
        Err(error) => return Err(Error::new(INVALID_IMAGE, error.to_string())),
    };
    let identity = Identity::of(&text);
    dump(layer, identity, "ptx", &text);
    match Outline::parse(&text) {
        Ok(outline) => out.set(load_text(layer, &text, identity, outline, translate)?),
        Err(error) => as_it_came(format!("{identity}, {error}")),
    }
}

fn load_text(layer: &Layer, text: &str, identity: Identity, outline: Outline, translate: Translate) -> Result<Handle> {
    let context = layer.context()?;
    let card = Card::current(layer);
    let natives = shelf::replacements(layer, card.as_ref(), &outline.entries, identity);
    let module = if outline.lone_kernel().is_some() && natives[0].is_some() {
        Handle::mint()
    } else {
        translation::load(layer, text, identity, &bitcode::options(layer, card.as_ref()), translate)?
    };
    let mut kernels = BTreeMap::new();
    for (entry, native) in outline.entries.into_iter().zip(natives) {
        match handle_for(layer, module, &entry, native.as_ref()) {
            Ok(handle) => {
                let settings = &layer.settings;
                let is_captured = settings.capture_folder.is_some() && entry.name.contains(&settings.capture_filter);
                let function = Arc::new(Function { entry, native, is_captured });
                layer.records.functions.insert(handle, context, function.clone());
                kernels.insert(function.entry.name.clone(), (handle, function));
            }
            // ZLUDA drops a function that it cannot translate without a word, and DLSS crashes later.
            Err(error) => LOG.line(format!("module {identity}: the backend dropped {}: {error}", entry.name)),
        }
    }
    layer.records.modules.insert(module, context, Module(kernels));
    Ok(module)
}

fn handle_for(layer: &Layer, module: Handle, entry: &Entry, native: Option<&Native>) -> Result<Handle> {
    if native.is_some() {
        return Ok(Handle::mint());
    }
    let name = c_string(entry.name.clone())?;
    fetch(|function| layer.backend.cuModuleGetFunction(function, module, name.as_c_str().into()))
}

fn unloaded() -> Error {
    Error::new(INVALID_HANDLE, "the module was unloaded")
}

pub fn unload(layer: &Layer, module: Handle) -> Result {
    waits::settle(layer)?;
    let record = layer.records.modules.remove(module, |record| match record {
        _ if !module.is_own() => layer.backend.cuModuleUnload(module),
        Some(_) => Ok(()),
        None => Err(unloaded()),
    })?;
    for (handle, function) in record.iter().flat_map(|record| record.0.values()) {
        // Another thread's new kernel may have this handle by now.
        layer.records.functions.remove_if(*handle, |known| Arc::ptr_eq(known, function));
    }
    Ok(())
}

pub fn function(layer: &Layer, out: Out<Handle>, module: Handle, text: Text) -> Result {
    let name = text.get()?;
    match layer.records.modules.get(module, |record| record.0.get(name).map(|&(handle, _)| handle)) {
        Some(Some(handle)) => out.set(handle),
        _ if !module.is_own() => (layer.backend.cuModuleGetFunction(out, module, text))
            .map_err(|error| Error::new(error.code, format!("the backend has no kernel {name} in this module"))),
        Some(None) => Err(Error::new(NOT_FOUND, format!("the module has no kernel {name}"))),
        None => Err(unloaded()),
    }
}

pub fn global(layer: &Layer, address: Opaque, bytes: Opaque, module: Handle, name: Text) -> Result {
    match module.is_own() {
        false => layer.backend.cuModuleGetGlobal_v2(address, bytes, module, name),
        true if layer.records.modules.contains(module) => Err(Error::new(NOT_FOUND, "the module has no variables")),
        true => Err(unloaded()),
    }
}
