//! The record of what is ours in a game's folder. `docs/players/install.md` gives its format.
//!
//! It is written before any change that it describes, and each change is one rename or removal. So it need not say how
//! far a run came: the files' hashes and the backups that exist say so.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::footprint;
use crate::dist::{Sha256, stays_inside};
use crate::files::in_any_case;
use crate::{Error, Result, files};

const FORMAT: u64 = 1;

/// Paths are relative to the game's folder, with `/` between the names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    format: u64,
    /// The folders that we made.
    pub folders: BTreeSet<String>,
    /// The logs that were not there before us.
    pub logs: BTreeSet<String>,
    pub files: BTreeMap<String, Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Each content that we have put there.
    pub ours: Vec<Sha256>,
    /// What we found there, oldest first. The last is the one to restore.
    pub replaced: Vec<Backup>,
    /// Our own files that had been changed when a later install replaced them.
    pub changed: Vec<Backup>,
    /// The content that was to be restored, if its backup does not exist.
    #[serde(skip)]
    pub unsaved: Option<Sha256>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backup {
    /// In the store.
    pub name: String,
    pub sha256: Sha256,
}

/// The folder in a game's that holds the journal and the backups.
#[derive(Debug, Clone)]
pub struct Store(pub PathBuf);

impl Store {
    pub fn of(game: &Path) -> Self {
        Self(in_any_case(game, Journal::FOLDER).unwrap_or_else(|| game.join(Journal::FOLDER)))
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal.json")
    }

    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// Files that are written whole before they are renamed into place. A run that is cut off leaves them behind.
    pub fn drafts(&self) -> PathBuf {
        self.0.join("drafts")
    }

    /// Drafts are numbered.
    pub fn is_draft(file: &Path) -> bool {
        (file.is_symlink() || file.is_file()) && files::folded_name(file).parse::<usize>().is_ok()
    }

    fn has_only_drafts(&self) -> bool {
        files::entries(&self.drafts()).iter().all(|file| Self::is_draft(file))
    }

    pub fn backup(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Whether the backup of the file at `place` is still what was moved here.
    pub fn is_intact(&self, backup: &Backup, place: &Path) -> bool {
        let file = self.backup(&backup.name);
        // A link is backed up as a link, and a relative one leads somewhere only from its own folder.
        let file = file.read_link().map_or(file, |target| place.with_file_name(target));
        Sha256::of_file(&file).is_ok_and(|hash| hash == backup.sha256)
    }

    /// The journal's bytes, if there is one.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        self.journal().exists().then(|| files::read(&self.journal())).transpose()
    }
}

impl Journal {
    pub const FOLDER: &str = "d4r-backup";

    /// Reads the bytes from [`Store::read`], and brings them in line with the backups that exist.
    pub fn parse(bytes: Option<&[u8]>, store: &Store) -> Result<Self> {
        let wrong = |reason: String| Error::Module { path: store.journal(), reason };
        let Some(bytes) = bytes else {
            let is_other =
                |path: &PathBuf| *path != store.lock() && (*path != store.drafts() || !store.has_only_drafts());
            if files::entries(&store.0).iter().any(is_other) {
                return Err(wrong(
                    "it is missing, but its folder holds other files; move those to where they belong".into(),
                ));
            }
            return Ok(Self {
                format: FORMAT,
                folders: BTreeSet::new(),
                logs: BTreeSet::new(),
                files: BTreeMap::new(),
            });
        };
        let damaged = |error: serde_json::Error| wrong(format!("it is damaged: {error}"));
        match serde_json::from_slice::<serde_json::Value>(bytes).map_err(damaged)?["format"].as_u64() {
            Some(FORMAT) => {}
            Some(later @ 2..) => return Err(wrong(format!("it has format {later}, and needs a later d4r"))),
            _ => return Err(wrong("it is damaged: it states no format".into())),
        }
        let mut journal: Self = serde_json::from_slice(bytes).map_err(damaged)?;
        journal.check_paths().map_err(|reason| wrong(format!("it is damaged: {reason}")))?;
        let exists = |backup: &Backup| store.backup(&backup.name).symlink_metadata().is_ok();
        for entry in journal.files.values_mut() {
            // That file may not have been moved away yet, or may be back already. Then it is not ours, even if we
            // have once put the same bytes there.
            entry.unsaved = entry.replaced.last().filter(|backup| !exists(backup)).map(|backup| backup.sha256);
            entry.ours.retain(|&hash| Some(hash) != entry.unsaved);
            entry.replaced.retain(exists);
            entry.changed.retain(exists);
        }
        Ok(journal)
    }

    /// The journal of the game in this folder, which is empty if there is none.
    pub fn of(game: &Path) -> Result<Self> {
        let store = Store::of(game);
        Self::parse(store.read()?.as_deref(), &store)
    }

    fn check_paths(&self) -> Result<(), String> {
        let mut paths = self.folders.iter().chain(&self.logs).chain(self.files.keys()).chain(self.backups());
        if let Some(path) = paths.find(|path| !stays_inside(path)) {
            return Err(format!("{path:?} is not a path in the game's folder"));
        }
        let mut named = BTreeSet::new();
        let stranger = (self.files.keys().find(|path| !footprint::is_file(path)))
            .or_else(|| self.logs.iter().find(|path| !footprint::is_log(path)))
            .or_else(|| self.folders.iter().find(|folder| !self.has_files_in(folder)))
            .or_else(|| {
                self.backups().find(|name| name.contains('/') || !name.ends_with(".bak") || !named.insert(*name))
            });
        stranger.map_or(Ok(()), |path| Err(format!("it lists {path:?}, which d4r does not make; take that out of it")))
    }

    pub fn has_files_in(&self, folder: &str) -> bool {
        let start = format!("{}/", folder.to_ascii_lowercase());
        self.files.keys().any(|path| path.to_ascii_lowercase().starts_with(&start))
    }

    /// A path's entry, in any letter case.
    pub fn entry(&self, path: &str) -> Option<(&String, &Entry)> {
        self.files.iter().find(|(known, _)| known.eq_ignore_ascii_case(path))
    }

    /// Whether we have put these bytes at this path.
    pub fn is_ours(&self, path: &str, hash: Sha256) -> bool {
        self.entry(path).is_some_and(|(_, entry)| entry.ours.contains(&hash))
    }

    fn backups(&self) -> impl Iterator<Item = &String> {
        self.files.values().flat_map(|entry| entry.replaced.iter().chain(&entry.changed)).map(|backup| &backup.name)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).expect("the journal is plain data") + "\n").into()
    }

    /// A name that no backup has. It ends so that nothing loads the file by mistake.
    pub fn new_backup(&self, path: &str, store: &Store) -> String {
        let is_free = |name: &String| {
            !self.backups().any(|taken| taken == name) && store.backup(name).symlink_metadata().is_err()
        };
        (1..)
            .map(|number| format!("{}.{number}.bak", path.replace('/', "-")))
            .find(is_free)
            .expect("numbers do not end")
    }
}
