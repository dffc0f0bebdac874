//! The forge as rustc's linker and dlltool for MinGW targets.
//!
//! GNU ld orders a DLL's import table by the paths of the archives on its command line, so the result depends on the
//! build folder. GNU dlltool splits the path of its temporary files at spaces when it starts the assembler. Each gets
//! bare names here.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::project::Project;
use crate::system::disk::{self, At};
use crate::system::process;

/// Names the real linker. The forge sets it for cargo, and acts as the linker when it finds it set.
pub const VARIABLE: &str = "D4R_FORGE_LINKER";

const TEMPORARY_PREFIX: &str = "--temp-prefix";

/// This program, under a path that stays the same: cargo compiles everything again when its linker's path changes.
pub(super) fn stand_in(project: &Project) -> Result<PathBuf> {
    let forge = std::env::current_exe().context("cannot find this program")?;
    if !cfg!(unix) {
        return Ok(forge);
    }
    let link = project.build("state/linker");
    if link.read_link().ok().as_ref() != Some(&forge) {
        let folder = tempfile::tempdir_in(project.build("")).context("cannot write to build/")?;
        let staged = folder.path().join("linker");
        disk::create_link(&staged, forge.as_os_str().as_encoded_bytes()).at("create", &staged)?;
        disk::rename(&staged, &link)?;
    }
    Ok(link)
}

/// Whether these are rustc's arguments for a linker or for dlltool. No command of ours has any of them.
pub fn is_call(mut arguments: impl Iterator<Item = OsString>) -> bool {
    arguments.any(|word| word == "-o" || word == TEMPORARY_PREFIX || word.as_encoded_bytes().starts_with(b"@"))
}

/// Runs `linker`, or its dlltool, on `arguments`, and gives its exit status.
pub fn run(linker: &OsStr, arguments: impl Iterator<Item = OsString>) -> Result<u8> {
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    let (mut arguments, linker) = (Vec::from_iter(arguments), linker.to_string_lossy());
    let program = match arguments.iter_mut().skip_while(|word| *word != TEMPORARY_PREFIX).nth(1) {
        Some(prefix) => {
            *prefix = Path::new(prefix).file_name().unwrap_or_default().to_owned();
            // These are the names that rustc itself looks for.
            if cfg!(windows) { "dlltool".into() } else { linker.replace("-gcc", "-dlltool") }
        }
        None => {
            arguments = with_bare_archives(arguments, folder.path())?;
            linker.into_owned()
        }
    };
    let command = process::command(&process::find(&program, "to link")?, arguments).dir(folder.path());
    Ok(u8::from(!command.run().with_context(|| format!("cannot start {program}"))?.status.success()))
}

/// The arguments, with each archive under its bare name in `folder`.
fn with_bare_archives(arguments: Vec<OsString>, folder: &Path) -> Result<Vec<OsString>> {
    let mut passed = Vec::new();
    for argument in arguments {
        let path = Path::new(&argument);
        let is_archive = path.is_absolute() && path.extension().is_some_and(|kind| kind == "rlib" || kind == "lib");
        match path.file_name().filter(|name| is_archive && !folder.join(name).exists()) {
            Some(name) if cfg!(unix) => {
                let link = folder.join(name);
                disk::create_link(&link, argument.as_encoded_bytes()).at("create", &link)?;
                passed.push(name.to_owned());
            }
            Some(name) => {
                disk::link_or_copy(path, &folder.join(name))?;
                passed.push(name.to_owned());
            }
            None => passed.push(argument),
        }
    }
    Ok(passed)
}
