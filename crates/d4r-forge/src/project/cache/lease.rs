//! Which entries running processes use, so that `prune` leaves those alone.
//!
//! A process names an entry in its lease before it looks at it. The lease is a locked file, so it ends with the process.
//! Naming holds the gate shared, and `prune` holds it alone from reading the leases until its choices are out of sight.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use tempfile::NamedTempFile;

use crate::system::disk::{self, At, Lock};

const GATE: &str = ".gate";
const LEASES: &str = ".leases";

/// This process's claim on entries of one cache.
#[derive(Default)]
pub(super) struct Lease(Mutex<Held>);

#[derive(Default)]
struct Held {
    names: BTreeSet<String>,
    file: Option<NamedTempFile>,
    /// A process that cannot write a lease keeps the gate instead, and so makes `prune` wait for it.
    gate: Option<File>,
}

impl Lease {
    /// Claims `name`, a path below the cache's folder `top`, and notes that it was used now.
    pub fn claim(&self, top: &Path, name: String) {
        let (mut held, entry) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), top.join(&name));
        if held.gate.is_none() && !held.names.contains(&name) {
            let gate = enter(top).ok();
            if held.write(top, &name).is_err() {
                held.gate = gate;
            }
            held.names.insert(name);
        }
        // Where that fails, the entry is only pruned sooner.
        let _ = touch(&entry);
    }

    /// Gives up all claims.
    pub fn end(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Held::default();
    }
}

impl Held {
    fn write(&mut self, top: &Path, name: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                // With the usual mode, so that another user's `prune` can read it.
                let file = tempfile::Builder::new().make_in(top.join(LEASES), |path| disk::create(path, false))?;
                file.as_file().lock()?;
                none.insert(file)
            }
        };
        // Windows lets nobody read a locked file, so the names are in another.
        let list = disk::with_suffix(file.path(), ".names");
        File::options().create(true).append(true).open(list)?.write_all(format!("{name}\n").as_bytes())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            let _ = std::fs::remove_file(disk::with_suffix(file.path(), ".names"));
        }
    }
}

fn enter(top: &Path) -> io::Result<File> {
    let _ = std::fs::create_dir_all(top.join(LEASES));
    let path = top.join(GATE);
    let gate = File::open(&path).or_else(|_| File::options().create(true).append(true).read(true).open(&path))?;
    gate.lock_shared().map(|()| gate)
}

/// Shuts the gate, and gives the names that running processes have claimed. The leases of dead ones are removed.
pub(super) fn claimed(top: &Path) -> Result<(Lock, BTreeSet<PathBuf>)> {
    let (gate, mut names) = (Lock::acquire(&top.join(GATE), "the cache")?, BTreeSet::new());
    for lease in disk::children(&top.join(LEASES))?.into_iter().filter(|file| file.extension().is_none()) {
        let list = disk::with_suffix(&lease, ".names");
        if File::open(&lease).is_ok_and(|file| file.try_lock_shared().is_ok()) {
            disk::remove(&list).and_then(|()| disk::remove(&lease))?;
        } else {
            let text = disk::if_present(std::fs::read_to_string(&list)).at("read", &list)?.unwrap_or_default();
            names.extend(text.lines().map(|name| top.join(name)));
        }
    }
    Ok((gate, names))
}

/// Gives a file or a folder the time of now. Anyone who may write to it can.
fn touch(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        Ok(utimensat(CWD, path, &Timestamps { last_access: now, last_modification: now }, AtFlags::empty())?)
    }
    #[cfg(windows)]
    {
        use std::os::windows::fs::OpenOptionsExt;

        use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_ATTRIBUTES};
        let file =
            File::options().access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?;
        file.set_modified(std::time::SystemTime::now())
    }
}
