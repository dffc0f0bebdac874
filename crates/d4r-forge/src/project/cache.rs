//! The cache that all of a user's projects share. An entry is named by its content and appears in one step.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::system::disk::{self, At, Lock};
use crate::system::error::fail;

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

/// The cache folder.
#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// A folder that takes the place of the shelf of builds.
    builds: Option<PathBuf>,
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
        Self { root, builds: None }
    }

    /// The same downloads, with build results kept in `folder` instead.
    pub fn with_builds_in(self, folder: PathBuf) -> Self {
        Self { builds: Some(folder), ..self }
    }

    /// The folder that holds everything.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where an entry is, or would be.
    pub fn path(&self, shelf: Shelf, name: &str) -> PathBuf {
        if let (Shelf::Builds, Some(folder)) = (shelf, &self.builds) {
            return folder.join(name);
        }
        let shelf = match shelf {
            Shelf::Downloads => "downloads",
            Shelf::Snapshots => "snapshots",
            Shelf::Lfs => "lfs",
            Shelf::History => "history",
            Shelf::Builds => "builds",
        };
        self.root.join("v1").join(shelf).join(name)
    }

    /// Keeps other processes from an entry.
    pub fn lock(&self, shelf: Shelf, name: &str) -> Result<Lock> {
        Lock::acquire(&self.path(shelf, &format!(".locks/{name}")), "a cache entry")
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
        let path = self.path(shelf, name);
        if whole(&path) {
            return Ok(path);
        }
        let _lock = self.lock(shelf, name)?;
        if whole(&path) {
            return Ok(path);
        }
        // The child of a killed run may still be writing below `scratch`, so each attempt has a folder of its own.
        let scratch = self.path(shelf, &format!(".scratch/{name}"));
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

    /// A temporary folder on the cache's file system.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        let folder = self.root.join("v1/scratch");
        disk::make_folder(&folder)?;
        tempfile::tempdir_in(&folder).at("write to", &folder)
    }

    /// Removes every entry. Other files in the folder are not ours, and stay.
    pub fn clear(&self) -> Result<()> {
        disk::remove(&self.root.join("v1"))
    }
}
