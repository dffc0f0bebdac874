//! The forge as rustc's linker for MinGW targets.
//!
//! GNU ld orders a DLL's import table by the paths of the archives on its command line, so the result depends on the
//! build folder. This hands it the same archives by their bare names.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context, Result};

use crate::disk::{self, At};
use crate::process;

/// Names the real linker. The forge sets it for cargo, and acts as the linker when it finds it set.
pub const VARIABLE: &str = "D4R_FORGE_LINKER";

/// Runs `linker` on `arguments`, and gives its exit status.
pub fn run(linker: &OsStr, arguments: impl Iterator<Item = OsString>) -> Result<u8> {
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let mut passed = Vec::new();
    for argument in arguments {
        let path = Path::new(&argument);
        let is_archive = path.is_absolute() && path.extension().is_some_and(|kind| kind == "rlib" || kind == "lib");
        match path.file_name().filter(|name| is_archive && !folder.path().join(name).exists()) {
            Some(name) if cfg!(unix) => {
                let link = folder.path().join(name);
                disk::create_link(&link, argument.as_encoded_bytes()).at("create", &link)?;
                passed.push(name.to_owned());
            }
            Some(name) => {
                disk::link_or_copy(path, &folder.path().join(name))?;
                passed.push(name.to_owned());
            }
            None => passed.push(argument),
        }
    }
    let linker = process::find(&linker.to_string_lossy(), "to link")?;
    let status = process::command(&linker, passed).dir(folder.path()).run().context("cannot start the linker")?.status;
    Ok(u8::from(!status.success()))
}
