//! The cache that all of a user's projects share. An entry is named by its content and appears in one step.
//!
//! A cache that cannot be written still serves. What it lacks then goes to a folder of the project.

mod lease;
mod place;
mod remote;
mod upkeep;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use self::lease::Lease;
pub use self::place::TOKEN as TOKEN_VARIABLE;
pub use self::remote::{Remote, VARIABLE as REMOTE_VARIABLE};
pub use self::upkeep::{Info, Pruned, ShelfInfo};
use crate::system::disk::{self, At, Lock};
use crate::system::error::{fail, usage};
use crate::system::report;

/// Ends the name of an entry that lists what a key's results have read.
pub const READS: &str = ".reads";
/// The folder of temporary folders.
const SCRATCH: &str = "scratch";

/// The kinds of entry, each in a folder of its own.
#[derive(Clone, Copy)]
pub enum Shelf {
    /// Files as they were downloaded, by SHA-256.
    Downloads,
    /// The files of one pin, as a git pack.
    Snapshots,
    /// Git LFS objects, by SHA-256.
    Lfs,
    /// Upstream history, by repository.
    History,
    /// A component's outputs, by fingerprint.
    Builds,
}

impl Shelf {
    const ALL: [Self; 5] = [Self::Downloads, Self::Snapshots, Self::Lfs, Self::History, Self::Builds];

    fn name(self) -> &'static str {
        ["downloads", "snapshots", "lfs", "history", "builds"][self as usize]
    }
}

/// The cache folder.
#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// A folder that takes the place of the shelf of builds.
    builds: Option<PathBuf>,
    /// Takes new entries when the cache is read-only.
    spill: Option<PathBuf>,
    lease: Arc<Lease>,
    remote: Option<Arc<Remote>>,
    /// Whether what is used is also uploaded to `remote`.
    pushes: bool,
}

impl Cache {
    /// `$D4R_FORGE_CACHE`, or else a folder in the user's cache folder; and the team's cache, if one is named.
    pub fn from_environment() -> Result<Self> {
        let chosen = std::env::var_os("D4R_FORGE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("d4r-forge")));
        let root = root.context(fail("this user has no cache folder").hint("set D4R_FORGE_CACHE"))?;
        Ok(Self { remote: Remote::from_environment().map(Arc::new), ..Self::at(std::path::absolute(root)?) })
    }

    /// The cache at an absolute path.
    pub fn at(root: PathBuf) -> Self {
        Self { root, builds: None, spill: None, lease: Arc::default(), remote: None, pushes: false }
    }

    /// The same downloads, with build results kept in `folder` instead, and none taken from the team.
    pub fn with_builds_in(self, folder: PathBuf) -> Self {
        Self { builds: Some(folder), ..self }
    }

    /// Whether results may come from the user's other projects, or from the team.
    pub fn shares_results(&self) -> bool {
        self.builds.is_none()
    }

    /// The same for a run that uploads what it uses to the team's cache.
    pub fn pushing(self, offline: bool) -> Result<Self> {
        let unset =
            || usage("there is no cache to push to").hint(format!("set {REMOTE_VARIABLE} to a URL or a folder"));
        let remote = self.remote.as_ref().with_context(unset)?;
        ensure!(!offline || remote.is_local(), usage(format!("--offline forbids pushing to {remote}")));
        remote.make();
        Ok(Self { pushes: true, ..self })
    }

    pub(super) fn remote(&self) -> Option<&Remote> {
        self.remote.as_deref()
    }

    pub(super) fn pushes(&self) -> bool {
        self.pushes
    }

    /// The folder that holds everything.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The same, with `folder` for the entries that a read-only cache cannot take.
    pub(super) fn with_spill_in(self, folder: PathBuf) -> Self {
        Self { spill: Some(folder), ..self }
    }

    fn top(&self) -> PathBuf {
        self.root.join("v1")
    }

    /// Keeps `prune` from the entry that `name` lies in for as long as this process runs, and counts that as a use.
    pub fn claim(&self, shelf: Shelf, name: &str) {
        let entry = name.split('/').next().unwrap_or(name);
        self.lease.claim(&self.top(), format!("{}/{entry}", shelf.name()));
    }

    fn shared(&self, shelf: Shelf) -> PathBuf {
        match (shelf, &self.builds) {
            (Shelf::Builds, Some(folder)) => folder.clone(),
            _ => self.top().join(shelf.name()),
        }
    }

    /// `folder` if this user may write to it, or else its counterpart `name` in the spill.
    fn writable(&self, folder: PathBuf, name: &str) -> PathBuf {
        let probe = std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
        match (probe.map_err(|error| error.kind()), &self.spill) {
            (Err(ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem), Some(spill)) => spill.join(name),
            _ => folder,
        }
    }

    /// The name and the place of each entry, none of which is claimed.
    pub fn list(&self, shelf: Shelf) -> Vec<(String, PathBuf)> {
        let folders = self.spill.iter().map(|spill| spill.join(shelf.name())).chain([self.shared(shelf)]);
        let paths = folders.flat_map(|folder| disk::children(&folder).unwrap_or_default());
        paths.filter_map(|path| Some((path.file_name()?.to_str()?.to_owned(), path))).collect()
    }

    /// Every place where an entry may be.
    pub fn places(&self, shelf: Shelf, name: &str) -> impl Iterator<Item = PathBuf> {
        self.claim(shelf, name);
        let spilled = self.spill.as_ref().map(|spill| spill.join(shelf.name()).join(name));
        spilled.into_iter().chain([self.shared(shelf).join(name)])
    }

    /// Where an entry is, or would be.
    pub fn path(&self, shelf: Shelf, name: &str) -> PathBuf {
        self.places(shelf, name).find(|path| path.exists()).unwrap_or_else(|| self.shared(shelf).join(name))
    }

    /// Where a new entry goes.
    pub fn new_path(&self, shelf: Shelf, name: &str) -> PathBuf {
        self.claim(shelf, name.trim_start_matches(".locks/"));
        self.writable(self.shared(shelf), shelf.name()).join(name)
    }

    /// Keeps other processes from an entry.
    pub fn lock(&self, shelf: Shelf, name: &str) -> Result<Lock> {
        Lock::acquire(&self.new_path(shelf, &format!(".locks/{name}")), "a cache entry")
    }

    /// Gives the entry's path, after `make` has created it if it is missing or not `whole`.
    ///
    /// `make` gets a path to create, in a scratch folder that it may also use.
    pub fn entry(
        &self,
        shelf: Shelf,
        name: &str,
        whole: impl Fn(&Path) -> bool,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(path) = self.places(shelf, name).find(|path| path.exists() && whole(path)) {
            return Ok(path);
        }
        let (_lock, path) = (self.lock(shelf, name)?, self.new_path(shelf, name));
        if whole(&path) {
            return Ok(path);
        }
        if let Some(damaged) = self.places(shelf, name).find(|path| path.exists()) {
            report::warn(format_args!("{} is damaged, and is made again", damaged.display()));
        }
        // The child of a killed run may still be writing below `scratch`, so each attempt has a folder of its own.
        let scratch = path.with_file_name(".scratch").join(name);
        let _ = disk::remove(&scratch);
        disk::make_folder(&scratch)?;
        let made = tempfile::tempdir_in(&scratch).at("write to", &scratch).and_then(|attempt| {
            let staged = attempt.path().join("entry");
            make(&staged)?;
            disk::remove(&path)?;
            disk::rename(&staged, &path)
        });
        let _ = disk::remove(&scratch);
        made.map(|()| path)
    }

    /// A temporary folder on the file system that new entries go to.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        self.lease.claim(&self.top(), SCRATCH.into());
        let folder = self.writable(self.top().join(SCRATCH), SCRATCH);
        disk::make_folder(&folder)?;
        tempfile::tempdir_in(&folder).at("write to", &folder)
    }

    /// Removes every entry. Other files in the folder are not ours, and stay.
    pub fn clear(&self) -> Result<()> {
        disk::remove(&self.top())
    }
}
