//! Shared libraries that are loaded by absolute path and never unloaded.

use std::error::Error as _;
use std::path::{Path, PathBuf};

use crate::Error;

/// A library that stays until the process ends, since a GPU runtime starts threads that would outlive its code.
#[derive(Debug)]
pub struct Library {
    path: PathBuf,
    handle: &'static libloading::Library,
}

impl Library {
    /// Loads the file at `path` and runs its initialisers. Windows looks for its dependencies beside it first.
    pub fn load(path: &Path) -> Result<Self, Error> {
        if !path.is_absolute() {
            return Err(Error::Relative(path.into()));
        }
        // Windows finds the dependencies' folder only in a path with backslashes.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        if !path.exists() {
            return Err(Error::Missing(path));
        }
        match open(&path) {
            Ok(handle) => Ok(Self { path, handle: Box::leak(Box::new(handle)) }),
            Err(error) => {
                Err(Error::Load { path, reason: error.source().map_or(error.to_string(), ToString::to_string) })
            }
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

#[cfg(windows)]
fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
    // SAFETY: the user named this library to be run, and that includes its initialisers.
    unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) }.map(Into::into)
}

#[cfg(not(windows))]
fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the user named this library to be run, and that includes its initialisers.
    unsafe { libloading::Library::new(path) }
}

/// The file of the DLL or program that this code is linked into.
#[cfg(windows)]
pub fn own_file() -> Option<PathBuf> {
    use std::ffi::{OsString, c_void};
    use std::os::windows::ffi::OsStringExt;

    unsafe extern "system" {
        /// The linker's name for this module's handle.
        static __ImageBase: c_void;
        fn GetModuleFileNameW(module: *const c_void, name: *mut u16, capacity: u32) -> u32;
    }
    let mut name = vec![0; 1 << 15];
    // SAFETY: the buffer has that capacity, which is the longest that a path can be.
    let length = unsafe { GetModuleFileNameW(&raw const __ImageBase, name.as_mut_ptr(), name.len() as u32) };
    (length != 0).then(|| OsString::from_wide(&name[..length as usize]).into())
}

/// Only Windows has a use for it.
#[cfg(not(windows))]
pub fn own_file() -> Option<PathBuf> {
    None
}
