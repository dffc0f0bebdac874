//! Has the backend translate a module's text. One kernel that it cannot translate must not cost the others.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs;

use d4r_cuda_api::abi::Handle;
use d4r_ptx::{Identity, Options, Outline, check};

use crate::error::{Error, INVALID_CONTEXT, INVALID_IMAGE, NOT_INITIALIZED, OUT_OF_MEMORY, Result};
use crate::layer::Layer;
use crate::log::LOG;
use crate::pointers::{Opaque, Out, fetch};

/// The backend's loader, with whatever options the caller gave.
pub type Translate<'a> = &'a dyn Fn(Out<Handle>, Opaque) -> Result;

pub fn load(layer: &Layer, text: &str, identity: Identity, options: &Options, translate: Translate) -> Result<Handle> {
    let load = |text: &str| {
        let text = c_string(text.into())?;
        fetch(|module| translate(module, Opaque::of(text.as_bytes_with_nul())))
    };
    let ours = rewritten(layer, text, identity, options);
    let calls_bitcode = options.bitcode.is_some() && ours.contains(Options::BITCODE_MARK);
    match load(&ours) {
        Err(error) if options.amd && is_the_texts_fault(&error) => match calls_bitcode {
            true => {
                LOG.line(format!("module {identity} does not load with the bitcode, and is tried without: {error}"));
                self::load(layer, text, identity, &Options { bitcode: None, ..*options }, translate)
            }
            false => load_the_rest(layer, &ours, identity, &error, &load).unwrap_or(Err(error)),
        },
        outcome => outcome,
    }
}

fn is_the_texts_fault(error: &Error) -> bool {
    !matches!(error.code, OUT_OF_MEMORY | NOT_INITIALIZED | INVALID_CONTEXT)
}

/// First leaves out what the checker knows ZLUDA to lack. If that is not enough, each kernel is tried alone. `None` if
/// no kernel can be saved.
fn load_the_rest(
    layer: &Layer,
    text: &str,
    identity: Identity,
    error: &Error,
    load: &dyn Fn(&str) -> Result<Handle>,
) -> Option<Result<Handle>> {
    let report = check(text).ok()?;
    let cause = report.failure().unwrap_or_else(|| "no known rule says why".into());
    LOG.line(format!("module {identity} does not load: {error}; {cause}"));
    let sound = report.without(&|_| false);
    if let Some(module) = (sound != text).then(|| load(&sound).ok()).flatten() {
        LOG.line(format!("module {identity} loads without the functions that are unused or have a finding"));
        return Some(Ok(module));
    }
    let kernels: BTreeSet<_> = Outline::parse(&sound).ok()?.entries.into_iter().map(|entry| entry.name).collect();
    let mut failing = BTreeSet::new();
    for kernel in kernels.iter().filter(|_| kernels.len() > 1) {
        match load(&report.without(&|name| name != kernel && kernels.contains(name))) {
            Ok(module) => _ = layer.backend.cuModuleUnload(module),
            Err(error) if !is_the_texts_fault(&error) => return Some(Err(error)),
            Err(error) => {
                LOG.line(format!("module {identity}: {kernel} does not load by itself, and is left out: {error}"));
                failing.insert(kernel.as_str());
            }
        }
    }
    (kernels.len() > failing.len().max(1)).then(|| load(&report.without(&|name| failing.contains(name))))
}

fn rewritten(layer: &Layer, text: &str, identity: Identity, options: &Options) -> String {
    let rewritten = match d4r_ptx::rewrite(text, options) {
        Ok(rewritten) => rewritten,
        Err(error) => {
            LOG.line(format!("module {identity} is not rewritten: {error}"));
            return text.into();
        }
    };
    rewritten.findings.iter().for_each(|finding| LOG.line(format!("module {identity}, {finding}")));
    LOG.success(&format!("rewrite of module {identity} in {} places", rewritten.changes));
    dump(layer, identity, "rewritten.ptx", &rewritten.text);
    rewritten.text
}

pub fn c_string(text: String) -> Result<CString> {
    CString::new(text).map_err(|error| Error::new(INVALID_IMAGE, error.to_string()))
}

pub fn dump(layer: &Layer, identity: Identity, extension: &str, text: &str) {
    let Some(folder) = &layer.settings.ptx_folder else { return };
    let path = folder.join(format!("{identity}.{extension}"));
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)) {
        LOG.line(format!("cannot write {}: {error}", path.display()));
    }
}
