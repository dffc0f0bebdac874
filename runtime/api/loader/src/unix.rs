//! Other systems than Windows, where d4r runs only in tests and tools.

use std::path::{Path, PathBuf};

pub fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the user named this library to be run, and that includes its initialisers.
    unsafe { libloading::Library::new(path) }
}

pub fn open_exactly(path: &Path) -> Result<libloading::Library, String> {
    open(path).map_err(crate::reason)
}

/// Only Windows has a use for it.
pub fn own_file() -> Option<PathBuf> {
    None
}

/// Only Windows runs a library's code after it has killed the other threads.
pub fn is_ending() -> bool {
    false
}

/// Only Windows keeps new threads from starting while it loads a library.
pub fn holds_loader_lock() -> bool {
    false
}
