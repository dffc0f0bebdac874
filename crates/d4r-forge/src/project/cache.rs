//! The cache that all of a user's projects share. An entry is named by its content and appears in one step.
//!
//! A cache that cannot be written still serves. What it lacks then goes to a folder of the project.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::system::disk::{self, At, Lock};
use crate::system::error::fail;
use crate::system::report;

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
}

impl Cache {
    /// `$D4R_FORGE_CACHE`, or else a folder in the user's cache folder.
    pub fn from_environment() -> Result<Self> {
        let chosen = std::env::var_os("D4R_FORGE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("d4r-forge")));
        let root = root.context(fail("this user has no cache folder").hint("set D4R_FORGE_CACHE"))?;
        Ok(Self::at(std::path::absolute(root)?))
    }

    /// The cache at an absolute path.
    pub fn at(root: PathBuf) -> Self {
        Self { root, builds: None, spill: None }
    }

    /// The same downloads, with build results kept in `folder` instead.
    pub fn with_builds_in(self, folder: PathBuf) -> Self {
        Self { builds: Some(folder), ..self }
    }

    /// The folder that holds everything.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The same, with `folder` for the entries that a read-only cache cannot take.
    pub(super) fn with_spill_in(self, folder: PathBuf) -> Self {
        Self { spill: Some(folder), ..self }
    }

    fn shared(&self, shelf: Shelf) -> PathBuf {
        match (shelf, &self.builds) {
            (Shelf::Builds, Some(folder)) => folder.clone(),
            _ => self.root.join("v1").join(shelf.name()),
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

    /// Every place where an entry may be.
    pub fn places(&self, shelf: Shelf, name: &str) -> impl Iterator<Item = PathBuf> {
        let spilled = self.spill.as_ref().map(|spill| spill.join(shelf.name()).join(name));
        spilled.into_iter().chain([self.shared(shelf).join(name)])
    }

    /// Where an entry is, or would be.
    pub fn path(&self, shelf: Shelf, name: &str) -> PathBuf {
        self.places(shelf, name).find(|path| path.exists()).unwrap_or_else(|| self.shared(shelf).join(name))
    }

    /// Where a new entry goes.
    pub fn new_path(&self, shelf: Shelf, name: &str) -> PathBuf {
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
        let folder = self.writable(self.root.join("v1/scratch"), "scratch");
        disk::make_folder(&folder)?;
        tempfile::tempdir_in(&folder).at("write to", &folder)
    }

    /// Removes every entry. Other files in the folder are not ours, and stay.
    pub fn clear(&self) -> Result<()> {
        disk::remove(&self.root.join("v1"))
    }
}
