//! [`d4r_loader`], with this crate's errors.

use std::path::Path;

pub use d4r_loader::own_file;

use crate::Error;

/// A [`d4r_loader::Library`].
#[derive(Debug)]
pub struct Library(d4r_loader::Library);

impl Library {
    /// Loads the file at the absolute `path` for good.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Ok(Self(d4r_loader::Library::load(path)?))
    }

    /// The file that was loaded.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The exported function `name`.
    ///
    /// # Safety
    /// `F` must be that function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &'static str) -> Result<F, Error> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.0.function(name) }?)
    }
}

impl From<d4r_loader::Error> for Error {
    fn from(error: d4r_loader::Error) -> Self {
        match error {
            d4r_loader::Error::Relative(path) => Self::Relative(path),
            d4r_loader::Error::Missing(path) => Self::Missing(path),
            d4r_loader::Error::Load { path, reason } => Self::Load { path, reason },
            d4r_loader::Error::Symbol { path, name } => Self::Symbol { path, name },
        }
    }
}
