//! A manifest in its place: where things lie beside it, and the settings of this run.

pub mod cache;
pub mod transaction;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use crate::manifest::MANIFEST;
use crate::manifest::{self, Manifest};
use crate::project::cache::Cache;
use crate::system::disk::{At, Lock};
use crate::system::error::{fail, usage};

/// The folders of `build/` that hold only what a build can make again.
pub const BUILD_OUTPUT: [&str; 6] = ["cargo", "logs", "out", "state", "tmp", "work"];

/// The project that a command works on.
#[derive(Clone)]
pub struct Project {
    /// The manifest's folder, absolute.
    pub root: PathBuf,
    /// The checked manifest.
    pub manifest: Manifest,
    /// The user's cache.
    pub cache: Cache,
    /// Whether the network is out of bounds. Sources given by a local path can still be read.
    pub offline: bool,
}

impl Project {
    /// Opens the nearest manifest at or above the absolute path `start`.
    pub fn find(start: &Path, cache: Cache, offline: bool) -> Result<Self> {
        let root = start.ancestors().find(|folder| is_root(folder)).with_context(|| {
            usage(format!("there is no {MANIFEST} in {} or above it", start.display()))
                .hint("`d4r-forge init` starts one, and `-C DIR` names another folder")
        })?;
        let path = root.join(MANIFEST);
        let manifest = manifest::parse(&std::fs::read(&path).at("read", &path)?)?;
        Ok(Self { root: root.to_owned(), manifest, cache, offline })
    }

    /// Keeps other runs out of `build/` and `dist/`.
    pub fn lock(&self) -> Result<Lock> {
        let lock = Lock::acquire(&self.build(".lock"), "this project")?;
        // That may change the manifest, which this run has already read.
        let is_finished = crate::project::transaction::finish(self)?;
        ensure!(!is_finished, fail("an earlier run was cut short, and is now complete").hint("run the command again"));
        Ok(lock)
    }

    /// A path below `build/`.
    pub fn build(&self, path: &str) -> PathBuf {
        self.root.join("build").join(path)
    }

    /// A source's prepared tree.
    pub fn tree(&self, source: &str) -> PathBuf {
        self.build("src").join(source)
    }

    /// A path below `dist/`.
    pub fn dist(&self, name: &str) -> PathBuf {
        self.root.join("dist").join(name)
    }

    /// `path` as messages give it: relative to the manifest where it lies below it.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(inside) => String::from_utf8_lossy(&crate::system::disk::relative(Path::new(""), inside)).into_owned(),
            Err(_) => path.display().to_string(),
        }
    }
}

/// A manifest inside a prepared tree is the upstream's file, whatever it is for, and not the project's.
fn is_root(folder: &Path) -> bool {
    let prepared = |above: &Path| above.ends_with("build/src") && above.join("../..").join(MANIFEST).is_file();
    folder.join(MANIFEST).is_file() && !folder.ancestors().skip(1).any(prepared)
}
