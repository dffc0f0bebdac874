//! The file system: locks, atomic writes, and the few operations that differ between Unix and Windows.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use d4r_patch::Mode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::system::report;

/// Names the operation and the path in an I/O error.
pub trait At<T> {
    /// The error becomes `cannot <verb> <path>`.
    fn at(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, verb: &str, path: &Path) -> Result<T> {
        self.with_context(|| format!("cannot {verb} {}", path.display()))
    }
}

/// `None` in place of the error for a path that does not exist.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// What is at `path`, without following a link there.
pub fn look(path: &Path) -> Result<Option<Metadata>> {
    if_present(fs::symlink_metadata(path)).at("inspect", path)
}

/// The entries of a folder, sorted; none if it does not exist.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(folder)).at("list", folder)?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().at("list", folder)?;
    paths.sort();
    Ok(paths)
}

/// Every file and link at or below `path`, sorted. Links below it are not followed.
pub fn files_below(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_name(Ord::cmp).build() {
        let entry = entry?;
        if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Creates a folder and those above it.
pub fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at("create", path)
}

/// Creates the folder that `path` lies in.
pub fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), make_folder)
}

/// Removes a file, link or folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match look(path)? {
        Some(found) if found.is_dir() => fs::remove_dir_all(path)
            .or_else(|_| unlock(path).and_then(|()| fs::remove_dir_all(path)))
            .at("remove", path),
        Some(_) => fs::remove_file(path).at("remove", path),
        None => Ok(()),
    }
}

/// Lets the owner empty this folder and those below it. Installers and Go leave read-only ones.
fn unlock(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    folder.read_dir()?.flatten().filter(is_folder).try_for_each(|entry| unlock(&entry.path()))
}

/// Moves `from` to `to`, creating the folders above it.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    fs::rename(from, to).with_context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Moves a file or a link over what is at `to`, in one step, even from another file system.
pub fn move_file(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let staging = with_suffix(to, ".new.lock~");
            remove(&staging)?;
            copy_as_it_is(from, &staging)
                .and_then(|()| rename(&staging, to))
                .inspect_err(|_| drop(remove(&staging)))?;
            remove(from)
        }
        moved => moved.with_context(|| format!("cannot move {} to {}", from.display(), to.display())),
    }
}

/// Copies a file with its mode, or a link as a link.
pub fn copy_as_it_is(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    match from.read_link() {
        Ok(target) => create_link(to, target.as_os_str().as_encoded_bytes()),
        Err(_) => fs::copy(from, to).map(drop),
    }
    .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// `path` with `suffix` appended to its last component.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Replaces a file in one step. The caller holds the lock that covers it.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    // Git passes over names that end in `.lock`, so a leftover is never taken for a reference.
    let staging = with_suffix(path, ".new.lock");
    make_parent(path)?;
    fs::write(&staging, bytes).inspect_err(|_| drop(fs::remove_file(&staging))).at("write", path)?;
    fs::rename(&staging, path).at("write", path)
}

/// The same for a small file that often holds these bytes already.
pub(crate) fn write_if_changed(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes.as_ref()) { Ok(()) } else { write(path, bytes) }
}

/// Writes `value` as indented JSON, in one step.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_string_pretty(value)? + "\n")
}

/// The bytes of a plain file of at most `limit` bytes. Anything else is refused unread: a pipe would never end.
pub fn read_within(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let found = fs::metadata(path).at("read", path)?;
    ensure!(found.is_file(), "{} is not a plain file", path.display());
    ensure!(found.len() <= limit, "{} is larger than the limit of {limit} bytes", path.display());
    fs::read(path).at("read", path)
}

/// Reads state that can be worked out again; a missing or damaged file is `None`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Gives an immutable file a second name, or copies it where the file system has no hard links.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    if look(to)?.is_none() && fs::hard_link(from, to).is_err() {
        let staging = with_suffix(to, ".part");
        remove(&staging)?;
        fs::copy(from, &staging).at("copy", from)?;
        rename(&staging, to)?;
    }
    Ok(())
}

/// Puts the folder `staged` at `target` and removes what was there. On Linux, `target` is never absent.
pub fn replace_folder(staged: &Path, target: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return remove(staged);
        }
    }
    let old = with_suffix(staged, ".old");
    remove(&old)?;
    if look(target)?.is_some() {
        rename(target, &old)?;
    }
    rename(staged, target).inspect_err(|_| drop(fs::rename(&old, target)))?;
    remove(&old)
}

/// An exclusive lock between processes. The system releases it when its holder dies.
pub struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Lock {
    /// Waits for the lock on `path`; `what` names it for the user if there is a wait.
    pub fn acquire(path: &Path, what: &str) -> Result<Self> {
        make_parent(path)?;
        let file = File::options().create(true).truncate(false).write(true).open(path).at("open", path)?;
        if file.try_lock().is_err() {
            report::step("waiting", format_args!("for another d4r-forge to finish with {what}"));
            file.lock().at("lock", path)?;
        }
        Ok(Self(file))
    }
}

/// What the file system says of a file: enough to tell, without reading it, that it has not changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    /// Bytes.
    pub size: u64,
    /// When the content changed, in nanoseconds since 1970.
    pub modified: u64,
    /// When the inode changed, which no program can set. On Windows, when the file was created.
    pub changed: u64,
    /// Zero on Windows.
    pub inode: u64,
}

/// A second, in the unit of [`Stat`].
pub const SECOND: u64 = 1_000_000_000;

pub(super) fn nanoseconds(time: io::Result<SystemTime>) -> u64 {
    time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_nanos() as u64)
}

impl Stat {
    /// Takes the figures from `metadata`.
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            ((metadata.ctime() as u64).wrapping_mul(SECOND).wrapping_add(metadata.ctime_nsec() as u64), metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (nanoseconds(metadata.created()), 0);
        Self { size: metadata.len(), modified: nanoseconds(metadata.modified()), changed, inode }
    }

    /// When the file was last written. On Unix, no program can set that back.
    pub fn written(&self) -> u64 {
        if cfg!(unix) { self.changed } else { self.modified }
    }

    /// Whether the file system keeps only whole seconds.
    pub fn is_coarse(&self) -> bool {
        self.modified.is_multiple_of(SECOND) && self.changed.is_multiple_of(SECOND)
    }

    /// Whether the next write is sure to change these figures. Within one tick of the file system's clock, it may not.
    pub fn is_settled(&self) -> bool {
        let tick = if self.is_coarse() { 2 * SECOND } else { SECOND / 50 };
        self.modified.max(self.changed).saturating_add(tick) < nanoseconds(Ok(SystemTime::now()))
    }
}

/// Whether the owner may run the file; `None` where the system has no such bit.
pub fn is_executable(metadata: &Metadata) -> Option<bool> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0);
    #[cfg(not(unix))]
    return metadata.is_dir().then_some(false);
}

/// Creates a file that must not exist yet, so never through a link.
pub fn create(path: &Path, executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o777 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = executable;
    options.write(true).create_new(true).open(path)
}

/// Creates a symbolic link. On Windows it is a plain file that holds the target, as with Git's default there.
pub fn create_link(path: &Path, target: &[u8]) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(target), path);
    #[cfg(not(unix))]
    return io::Write::write_all(&mut create(path, false)?, target);
}

/// A file's bytes, or a link's target.
pub fn content(path: &Path, metadata: &Metadata) -> Result<Vec<u8>> {
    if metadata.is_symlink() {
        Ok(fs::read_link(path).at("read", path)?.into_os_string().into_encoded_bytes())
    } else if metadata.is_file() {
        fs::read(path).at("read", path)
    } else {
        bail!("{} is neither a file nor a link", path.display())
    }
}

/// A file or link on disk, as a tree would hold it.
pub fn read_file(path: &Path) -> Result<d4r_patch::File> {
    let metadata = fs::symlink_metadata(path).at("read", path)?;
    let mode = match is_executable(&metadata) {
        _ if metadata.is_symlink() => Mode::Symlink,
        Some(true) => Mode::Executable,
        _ => Mode::File,
    };
    Ok(d4r_patch::File { mode, content: content(path, &metadata)?.into() })
}

/// `path` with each `..` resolved by its text.
pub fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(result.pop()),
            part => result.push(part),
        }
    }
    result
}

/// `root` joined with a checked, `/`-separated path of a tree. Fails if this system cannot hold that name.
pub fn join(root: &Path, path: &[u8]) -> Result<PathBuf> {
    if cfg!(windows) && !path.split_str("/").all(is_windows_name) {
        bail!("Windows cannot hold a file named {}", path.as_bstr());
    }
    let name: &OsStr = path.to_os_str().with_context(|| format!("the name {} is not UTF-8", path.as_bstr()))?;
    Ok(root.join(name))
}

/// `path` relative to `root`, with `/` between its components.
pub fn relative(root: &Path, path: &Path) -> Vec<u8> {
    let parts = path.strip_prefix(root).unwrap_or(path).iter().filter(|part| *part != "/");
    bstr::join("/", parts.map(OsStr::as_encoded_bytes))
}

/// Whether Windows takes `name` for an ordinary file, and not for a path, a stream or a device.
pub fn is_windows_name(name: &[u8]) -> bool {
    let stem = name.split_str(".").next().unwrap_or(name).trim_ascii_end().to_ascii_uppercase();
    let device = match stem.as_slice() {
        b"CON" | b"PRN" | b"AUX" | b"NUL" | b"CONIN$" | b"CONOUT$" => true,
        [b'C', b'O', b'M', digit] | [b'L', b'P', b'T', digit] => (b'1'..=b'9').contains(digit),
        _ => false,
    };
    let reserved = name.iter().any(|byte| *byte < b' ' || br#"<>:"\|?*"#.contains(byte));
    !(device || reserved || name.ends_with(b".") || name.ends_with(b" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_names() {
        for name in ["a.txt", "console.c", "com10", ".hidden", "é"] {
            assert!(is_windows_name(name.as_bytes()), "{name}");
        }
        for name in ["aux.c", "NUL", "lpt1.txt", "a:b", "a\\b", "dot.", "space ", "what?"] {
            assert!(!is_windows_name(name.as_bytes()), "{name}");
        }
    }
}
