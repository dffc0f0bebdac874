//! `cuGetProcAddress`. ZLUDA's own answers point into ZLUDA, so a name in our table must never reach it.

use crate::error::{Error, NOT_FOUND, NOT_SUPPORTED, Result};
use crate::layer::Layer;
use crate::log::LOG;
use crate::pointers::{In, Opaque, Out, Text};

/// Names whose signature is no longer their first row's from this CUDA version on.
pub const SUPERSEDED: [(&str, i32); 3] =
    [("cuCtxCreate", 11040), ("cuCtxGetDevice", 13000), ("cuCtxSynchronize", 13000)];

/// The later rows for a name, each with the CUDA version from which a lookup means it. The latest come first.
const SUCCESSORS: [(&str, i32, &str); 4] = [
    ("cuCtxCreate", 12050, "cuCtxCreate_v4"),
    ("cuCtxCreate", 11040, "cuCtxCreate_v3"),
    ("cuCtxSynchronize", 13000, "cuCtxSynchronize_v2"),
    ("cuGetProcAddress", 12000, "cuGetProcAddress_v2"),
];
const PER_THREAD_STREAM: u64 = 2;
const FOUND: u32 = 0;
const UNKNOWN_NAME: u32 = 1;

/// Whether a function outside the table could be given one of our own module or function handles, which ZLUDA would
/// follow as a pointer.
pub fn is_withheld(name: &str) -> bool {
    ["cuFunc", "cuLaunch", "cuModule", "cuOccupancy", "cuParam"].iter().any(|family| name.starts_with(family))
        || name.starts_with("cuGraph") && ["KernelNode", "AddNode", "NodeSetParams"].iter().any(|&n| name.contains(n))
}

extern "C" fn withheld() -> i32 {
    let note = || LOG.line("a withheld function was called; unset D4R_ZLUDA_NATIVE_DIR to allow it".into());
    LOG.guard("a withheld function", note);
    NOT_SUPPORTED
}

fn own(layer: &Layer, name: &str, version: i32, flags: u64) -> Option<usize> {
    // On ZLUDA such a caller gets the legacy stream, which orders more strictly, so that it cannot bypass the layer.
    let wants_own_stream = flags & PER_THREAD_STREAM != 0 && !layer.settings.amd;
    let successor = SUCCESSORS.iter().find(|&&(old, since, _)| old == name && version >= since);
    let name = successor.map_or(name, |&(.., new)| new);
    if wants_own_stream || SUPERSEDED.iter().any(|&(old, since)| old == name && version >= since) {
        return None;
    }
    let mut rows = layer.entry_points.iter();
    rows.find(|entry| entry.name == name || entry.alias == Some(name)).map(|entry| (entry.address)())
}

pub fn find(layer: &Layer, name: Text, function: Out<usize>, version: i32, flags: u64) -> Result {
    find_with_status(layer, name, function, version, flags, (&mut 0).into())
}

pub fn find_with_status(
    layer: &Layer,
    text: Text,
    function: Out<usize>,
    version: i32,
    flags: u64,
    status: Out<u32>,
) -> Result {
    function.set(0)?;
    let name = text.get()?;
    let (mut address, mut outcome) = (own(layer, name, version, flags).unwrap_or(0), UNKNOWN_NAME);
    if address == 0 {
        let backend = &layer.backend;
        if backend.cuGetProcAddress_v2(text, (&mut address).into(), version, flags, (&mut outcome).into()).is_err() {
            address = 0;
        }
        if address != 0 && layer.settings.native_folder.is_some() && is_withheld(name) {
            address = (withheld as *const ()).expose_provenance();
            LOG.line(format!("{name} is withheld, since it could be given a native kernel"));
        } else if address != 0 {
            LOG.success(&format!("lookup of {name} in the backend"));
        }
    }
    // The status is optional.
    let _ = status.set(if address == 0 { outcome.max(UNKNOWN_NAME) } else { FOUND });
    function.set(address)?;
    if address == 0 { Err(Error::new(NOT_FOUND, format!("no {name} in version {version}"))) } else { Ok(()) }
}

pub fn export_table(layer: &Layer, table: Opaque, id: In<[u8; 16]>) -> Result {
    let number = u128::from_be_bytes(id.get()?);
    LOG.line(format!("the private table {number:032x} is forwarded; modules loaded through it bypass this layer"));
    layer.backend.cuGetExportTable(table, id)
}
