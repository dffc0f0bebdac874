//! File access whose errors name the file.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|reason| Error::File { action: "read", path: path.into(), reason })
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).map_err(|reason| Error::File { action: "write", path: path.into(), reason })
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|reason| Error::File { action: "create", path: path.into(), reason })
}

pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|reason| Error::File { action: "find", path: path.into(), reason })
}
