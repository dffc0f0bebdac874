//! What tests share: where the dist, the tools and the stand-ins are, and a process of one's own.
//!
//! A missing prerequisite or a stale dist fails the test, and says what to run.

mod dist;
mod process;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use dist::{dist, rdna3_targets};
pub use process::Process;

fn existing(path: PathBuf, remedy: &str) -> PathBuf {
    assert!(path.exists(), "{} is missing\nhint: {remedy}", path.display());
    path
}

/// The repository's root.
pub fn repository() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders down");
    // Under Wine the build machine's `/` is drive Z, whatever the current drive is.
    if cfg!(windows) && !root.is_absolute() { Path::new("Z:").join(root) } else { root.into() }
}

/// A folder that `scripts/lib/tools.sh` installs.
pub fn tool(name: &str) -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap_or_default().join(".cache"));
    let folder = variable("D4R_TOOLS").unwrap_or_else(|| cache().join("d4r/tools")).join(name);
    existing(folder.join(".complete"), "run scripts/test once, which installs it");
    folder
}

/// The shared library of a stand-in crate, which must be a dev-dependency of the calling test.
pub fn standin(library: &str) -> PathBuf {
    let file = format!("{}{library}{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    existing(process::test_binary().with_file_name(file), "add the stand-in to [dev-dependencies]")
}

/// Where AMD's packages put the runtime under a HIP root.
pub fn hip_runtime_in(root: &Path) -> PathBuf {
    root.join(if cfg!(windows) { r"bin\amdhip64_7.dll" } else { "lib/libamdhip64.so.7" })
}

/// Runs a program that must succeed, and gives its standard output.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {:?}: {error}\nhint: run scripts/test once, which installs it", command.get_program())
    });
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
