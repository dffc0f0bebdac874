//! Carries a plan out.
//!
//! All new bytes are first written into the store, so a full disk changes nothing in the game. Then the journal is
//! renamed into place, and only then a file of the game's is touched. Backups are made by renaming, which needs no
//! space and keeps a file's times and attributes.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use super::{Plan, Step};
use crate::dist::Sha256;
use crate::files::{self, failed};
use crate::install::contents::Source;
use crate::install::journal::Store;
use crate::{Error, Result};

/// Unlocks explicitly, since a child that another thread is starting holds the file open for a moment.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Plan {
    /// Makes the changes, and calls `before_each` before every one. However it ends, another run can take over.
    pub fn apply(&self, before_each: &mut dyn FnMut()) -> Result<()> {
        before_each();
        files::create_folder(&self.store.0)?;
        let lock = self.lock()?;
        let result = self.write_drafts(before_each).and_then(|()| self.take_steps(before_each));
        before_each();
        let cleared = self.clear_drafts();
        // Windows keeps a name for as long as its file is open, and elsewhere a late unlock would race with a newcomer.
        let lock = Some(lock).filter(|_| !cfg!(windows));
        let _ = fs::remove_file(self.store.lock());
        drop(lock);
        before_each();
        // It stays unless it is empty.
        let _ = fs::remove_dir(&self.store.0);
        result.and(cleared)
    }

    fn lock(&self) -> Result<Lock> {
        let busy =
            || Error::Module { path: self.folder.clone(), reason: "another d4r is at work here; try again".into() };
        let path = self.store.lock();
        let file = File::create(&path).map_err(failed("create", &path))?;
        // Some network drives have no locks.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || self.store.read()? != self.basis {
            return Err(busy());
        }
        Ok(Lock(file))
    }

    fn clear_drafts(&self) -> Result<()> {
        for file in files::entries(&self.store.drafts()).iter().filter(|file| Store::is_draft(file)) {
            fs::remove_file(file).map_err(failed("remove", file))?;
        }
        // It stays if someone has put a file of their own there.
        let _ = fs::remove_dir(self.store.drafts());
        Ok(())
    }

    fn write_drafts(&self, before_each: &mut dyn FnMut()) -> Result<()> {
        self.clear_drafts()?;
        for (draft, source, hash) in &self.drafts {
            before_each();
            files::create_folder(&self.store.drafts())?;
            let mut file = File::create_new(draft).map_err(failed("create", draft))?;
            let copied = match source {
                Source::File(from) => io::copy(&mut File::open(from).map_err(failed("read", from))?, &mut file),
                Source::Bytes(bytes) => io::copy(&mut &bytes[..], &mut file),
            };
            copied.and_then(|_| file.sync_all()).map_err(failed("write", draft))?;
            if let Source::File(from) = source
                && Sha256::of_file(draft)? != *hash
            {
                return Err(Error::Module { path: from.clone(), reason: "it changed while it was copied".into() });
            }
        }
        Ok(())
    }

    fn take_steps(&self, before_each: &mut dyn FnMut()) -> Result<()> {
        for step in &self.steps {
            before_each();
            let result = match step {
                Step::Rename(from, to) => {
                    let shown = if from.starts_with(&self.store.0) { to } else { from };
                    unprotect(to).and_then(|()| fs::rename(from, to)).map_err(failed("replace", shown))
                }
                Step::Remove(file) => {
                    unprotect(file).and_then(|()| fs::remove_file(file)).map_err(failed("remove", file))
                }
                Step::MakeFolder(folder) => files::create_folder(folder),
                Step::RemoveFolder(folder) if folder.is_dir() && files::entries(folder).is_empty() => {
                    fs::remove_dir(folder).map_err(failed("remove", folder))
                }
                Step::RemoveFolder(_) => Ok(()),
            };
            result.map_err(|error| Error::Unfinished { reason: Box::new(error), is_install: self.is_install })?;
        }
        Ok(())
    }
}

/// Windows may refuse to remove or overwrite a read-only file. The plan does either only to files of ours.
fn unprotect(file: &Path) -> io::Result<()> {
    let Some(about) = file.symlink_metadata().ok().filter(|about| cfg!(windows) && !about.is_symlink()) else {
        return Ok(());
    };
    let mut permissions = about.permissions();
    #[expect(clippy::permissions_set_readonly_false, reason = "the lint is about Unix")]
    permissions.set_readonly(false);
    fs::set_permissions(file, permissions)
}
