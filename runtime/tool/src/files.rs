//! File access whose errors name the file.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub(crate) use d4r_rig::read_file as read;

use crate::{Error, Result};

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).map_err(failed("write", path))
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(failed("create", path))
}

/// Labels an error with what was being done to which file.
pub(crate) fn failed<'a>(action: &'static str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |reason| Error::File { action, path: path.into(), reason }
}

/// What lies in a folder, in order. One that cannot be read counts as empty.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A path's last name in lower case, as Windows compares names.
pub(crate) fn folded_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(failed("find", path))
}

/// What Windows would find at `relative` below `folder`, also on a file system that minds letter case.
pub(crate) fn in_any_case(folder: &Path, relative: &str) -> Option<PathBuf> {
    relative.split('/').try_fold(folder.to_owned(), |folder, name| {
        let names = fs::read_dir(&folder).ok()?.flatten().map(|entry| entry.file_name());
        let best = names.filter(|found| found.eq_ignore_ascii_case(name)).min_by_key(|found| found != name);
        Some(folder.join(best?))
    })
}

/// The path that an environment variable holds, made absolute. An empty one counts as unset.
pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

/// A relative path with `/` between its names.
pub(crate) fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

/// Text from an archive or a store's files, which stays on its line and cannot steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
