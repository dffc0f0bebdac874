//! The one place that starts child processes. There is never a shell: each argument arrives as it is.

mod family;
mod interrupt;
#[cfg(windows)]
mod job;
#[cfg(target_os = "linux")]
pub mod keeper;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use self::family::{Family, Launch};
pub use self::interrupt::{catch_interrupts, was_ended_from_outside, was_interrupted};
use crate::system::error::fail;

/// A complete environment for a child.
pub type Environment = BTreeMap<OsString, OsString>;

/// A child that reads nothing, and whose exit status the caller judges.
pub fn command(program: &Path, args: impl IntoIterator<Item = impl Into<OsString>>) -> duct::Expression {
    duct::cmd(program, args).stdin_null().unchecked()
}

/// Finds `program` on PATH; `purpose` says what it is needed for if it is missing.
pub fn find(program: &str, purpose: &str) -> Result<PathBuf> {
    which::which(program).map_err(|_| {
        fail(format!("`{program}` is needed {purpose}, and is not on PATH")).hint(format!("install {program}")).into()
    })
}

/// Runs `command` to its end and gives its standard output. The error holds its standard error.
pub fn capture(command: &duct::Expression, name: &str) -> Result<Vec<u8>> {
    let output = command.stdout_capture().stderr_capture().run().with_context(|| format!("cannot start {name}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<&str> = said.lines().filter_map(|line| line.trim_end().rsplit('\r').next()).collect();
        bail!("{name} failed ({}):\n{}", output.status, lines[lines.len().saturating_sub(12)..].join("\n").trim());
    }
    Ok(output.stdout)
}

/// Variables by which a caller, such as a hook, would point `git` at another repository or change what it writes.
const GIT_LOCATION_VARIABLES: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_COMMON_DIR",
    "GIT_DEFAULT_HASH",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_LFS_SKIP_SMUDGE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Takes those out of a child's environment.
pub fn forget_repository(environment: &mut Environment) {
    environment.retain(|name, _| !GIT_LOCATION_VARIABLES.iter().any(|variable| name == variable));
}

/// Settings that outrank the user's. Credentials, proxies and URL rewriting stay theirs.
const GIT_SETTINGS: [&str; 9] = [
    "core.attributesFile=",
    "core.fsmonitor=false",
    "core.hooksPath=no-hooks",
    "fetch.recurseSubmodules=no",
    "fetch.unpackLimit=1",
    "fetch.writeCommitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "transfer.unpackLimit=1",
];

/// The `git` program, at work on one repository of ours.
pub struct Git {
    program: PathBuf,
    folder: PathBuf,
    work_tree: Option<PathBuf>,
}

impl Git {
    /// `folder` is the repository's own folder: a bare repository or a `.git`.
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self { program: find("git", "for a git source")?, folder: folder.to_owned(), work_tree: None })
    }

    /// The same, at work in the repository's work tree.
    pub fn in_work_tree(self, top: &Path) -> Self {
        Self { work_tree: Some(top.to_owned()), ..self }
    }

    /// A `git` command that has not started yet.
    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> duct::Expression {
        let settings = GIT_SETTINGS.iter().flat_map(|setting| ["-c", setting]).map(OsStr::new);
        let work_tree = self.work_tree.iter().flat_map(|top| [OsStr::new("--work-tree"), top.as_os_str()]);
        let all = [OsStr::new("--git-dir"), self.folder.as_os_str()].into_iter().chain(work_tree).chain(settings);
        let command = duct::cmd(&self.program, all.chain(args.iter().map(AsRef::as_ref))).unchecked();
        let command = command.env("LC_ALL", "C").env("GIT_ATTR_NOSYSTEM", "1").env("GIT_NO_REPLACE_OBJECTS", "1");
        let command = command.dir(self.work_tree.as_ref().unwrap_or(&self.folder));
        GIT_LOCATION_VARIABLES.iter().fold(command, |command, name| command.env_remove(name))
    }

    /// Runs `git` and gives its standard output.
    pub fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        capture(&self.command(args).stdin_null(), "git")
    }

    /// Runs `git` on `input` and gives its standard output.
    pub fn feed(&self, args: &[impl AsRef<OsStr>], input: impl Into<Vec<u8>>) -> Result<Vec<u8>> {
        capture(&self.command(args).stdin_bytes(input), "git")
    }
}
