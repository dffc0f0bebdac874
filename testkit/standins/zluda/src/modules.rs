//! Modules and launches.

use std::path::Path;
use std::{env, fs};

use d4r_hip::{Geometry, Kernel, Module};
use d4r_ptx::image::{Extent, extent, unpack};
use d4r_ptx::{Entry, Outline, check};

use crate::contexts;
use crate::hip::{code, runtime};
use crate::state::*;

pub struct Function {
    module: u64,
    entry: Entry,
    translation: Option<Kernel>,
}

fn text_of(image: At) -> Result<String, i32> {
    let mut head = Vec::new();
    loop {
        match extent(&head).map_err(|_| NO_BINARY)? {
            Extent::Need(bytes) => head = image.bytes(bytes)?,
            Extent::Wrapper { .. } => return text_of(image.get(1)?),
            Extent::Fatbin(size) => return unpack(&image.bytes(size)?).map(Into::into).map_err(|_| NO_BINARY),
            Extent::Text => return image.text(),
            Extent::Elf => return Err(NO_BINARY),
        }
    }
}

fn translation(name: &str) -> Result<Option<Kernel>, i32> {
    let Some(folder) = env::var_os("STANDIN_ZLUDA_KERNELS") else { return Ok(None) };
    let Ok(image) = fs::read(Path::new(&folder).join(format!("{name}.hsaco"))) else { return Ok(None) };
    Module::load(runtime()?, image).and_then(|module| module.kernel(name)).map_err(code)
}

pub fn load(state: &mut State, out: At, image: At) -> Status {
    let (context, text, module) = (contexts::current(state)?, text_of(image)?, state.new_handle());
    state.last_text = text.clone().into();
    let entries = Outline::parse(&text).map_err(|_| NO_BINARY)?.entries.into_iter();
    let report = check(&text).map_err(|_| NO_BINARY)?;
    let chokes = env::var("STANDIN_ZLUDA_CHOKES").is_ok_and(|part| !part.is_empty() && text.contains(&part));
    if chokes || report.failure().is_some() {
        return Err(UNKNOWN);
    }
    let kept = entries.filter(|entry| !report.drops(&entry.name));
    let functions = kept.map(|entry| Ok(Function { module, translation: translation(&entry.name)?, entry }));
    let functions = functions.collect::<Result<Vec<_>, i32>>()?;
    out.set(module)?;
    for function in functions {
        let handle = state.new_handle();
        state.functions.insert(handle, function);
    }
    state.modules.insert(module, context);
    Ok(())
}

pub fn unload(state: &mut State, module: u64) -> Status {
    state.functions.retain(|_, function| function.module != module);
    state.modules.remove(&module).map(drop).ok_or(INVALID_HANDLE)
}

pub fn unload_all(state: &mut State, context: u64) {
    state.modules.retain(|_, owner| *owner != context);
    state.functions.retain(|_, function| state.modules.contains_key(&function.module));
}

pub fn find(state: &State, out: At, module: u64, name: At) -> Status {
    let name = name.text()?;
    state.modules.get(&module).ok_or(INVALID_HANDLE)?;
    let mut functions = state.functions.iter();
    out.set(*functions.find(|(_, known)| known.module == module && known.entry.name == name).ok_or(NOT_FOUND)?.0)
}

/// ZLUDA follows the handle unchecked.
pub fn function(state: &State, handle: u64) -> &Function {
    state.functions.get(&handle).unwrap_or_else(|| panic!("stand-in ZLUDA: {handle:#x} is not one of its functions"))
}

pub fn launch(state: &mut State, handle: u64, geometry: Geometry, stream: u64, parameters: At) -> Status {
    let Function { entry, translation, .. } = function(state, handle);
    let mut block = vec![0; entry.argument_bytes()];
    for (index, parameter) in entry.parameters.iter().enumerate() {
        let value = parameters.get::<At>(index)?.bytes(parameter.size)?;
        block[parameter.offset..][..value.len()].copy_from_slice(&value);
    }
    if let Some(kernel) = translation {
        // SAFETY: the caller vouches for the stream and the arguments.
        unsafe { kernel.launch_on_foreign(geometry, stream, &block) }.map_err(code)?;
    }
    let Geometry { grid, block: threads, shared_bytes } = geometry;
    state.last_launch = format!("{} {grid:?} {threads:?} {shared_bytes} {stream} {block:?}", entry.name).into();
    Ok(())
}
