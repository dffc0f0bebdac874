//! Shared libraries that are loaded by absolute path and never unloaded, and the state of the system's loader.

#[cfg(not(windows))]
#[path = "unix.rs"]
mod system;
#[cfg(windows)]
#[path = "windows.rs"]
mod system;

use std::error::Error as _;
use std::path::{Path, PathBuf};

pub use system::{holds_loader_lock, is_ending, own_file};
#[cfg(windows)]
pub use system::{loaded_file, path_at, pin};

/// Why a library or one of its functions cannot be had. Each message stands alone as a line of a log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The path would be resolved by a search, or against the current folder.
    #[error("{} is not an absolute path", .0.display())]
    Relative(PathBuf),
    /// There is no such library.
    #[error("{} does not exist", .0.display())]
    Missing(PathBuf),
    /// The system refused the library or one that it needs, or another mod gave a different one.
    #[error("cannot load {}: {reason}", path.display())]
    Load {
        /// The library.
        path: PathBuf,
        /// The system's own words.
        reason: String,
    },
    /// The library is too old, or is something else.
    #[error("{} does not export {name}", path.display())]
    Symbol {
        /// The library.
        path: PathBuf,
        /// The function that it lacks.
        name: &'static str,
    },
}

/// A library that stays until the process ends, since a GPU runtime starts threads that would outlive its code.
#[derive(Debug)]
pub struct Library {
    path: PathBuf,
    handle: &'static libloading::Library,
}

impl Library {
    /// Loads the file at `path` and runs its initialisers. Windows looks for its dependencies beside it first.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let path = whole(path)?;
        if !path.exists() {
            return Err(Error::Missing(path));
        }
        let opened = system::open(&path).map_err(reason);
        Self::new(path, opened)
    }

    /// Like [`Self::load`], for a name that OptiScaler answers with itself: `nvapi64.dll`, or one that ends in
    /// `nvngx.dll`. It fails unless the module is this very file.
    pub fn load_exactly(path: &Path) -> Result<Self, Error> {
        let path = whole(path)?;
        match system::open_exactly(&path) {
            // Asked only now, since OptiScaler also denies that a file named `nvngx.dll` exists.
            Err(_) if !path.exists() => Err(Error::Missing(path)),
            opened => Self::new(path, opened),
        }
    }

    fn new(path: PathBuf, opened: Result<libloading::Library, String>) -> Result<Self, Error> {
        match opened {
            Ok(handle) => Ok(Self { path, handle: Box::leak(Box::new(handle)) }),
            Err(reason) => Err(Error::Load { path, reason }),
        }
    }

    /// The file that was loaded.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The exported function `name`.
    ///
    /// # Safety
    /// `F` must be that function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &'static str) -> Result<F, Error> {
        // SAFETY: the caller vouches for the type, and the pointer stays valid because nothing unloads the library.
        match unsafe { self.handle.get::<F>(name.as_bytes()) } {
            Ok(symbol) => Ok(*symbol),
            Err(_) => Err(Error::Symbol { path: self.path.clone(), name }),
        }
    }
}

fn reason(error: libloading::Error) -> String {
    error.source().map_or(error.to_string(), ToString::to_string)
}

/// Windows finds the dependencies' folder only in a path with backslashes.
fn whole(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).ok().filter(|_| path.is_absolute()).ok_or_else(|| Error::Relative(path.into()))
}
