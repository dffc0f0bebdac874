//! The record of what is ours in a game's folder. `docs/install.md` gives its format.
//!
//! It is written before any change that it describes, and each change is one rename or removal. So it need not say how
//! far a run came: the files' hashes and the backups that exist say so.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::dist::{Sha256, stays_inside};
use crate::supplies::in_any_case;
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
    /// The backups of what we found there, oldest first, by their names in the store.
    pub replaced: Vec<String>,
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

    pub fn backup(&self, name: &str) -> PathBuf {
        self.0.join(name)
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
            let is_other = |path: &PathBuf| ![store.lock(), store.drafts()].contains(path);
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
        let backups = journal.files.values().flat_map(|entry| &entry.replaced);
        let mut paths = journal.folders.iter().chain(&journal.logs).chain(journal.files.keys()).chain(backups);
        if let Some(path) = paths.find(|path| !stays_inside(path)) {
            return Err(wrong(format!("it is damaged: {path:?} is not a path in the game's folder")));
        }
        let exists = |name: &String| store.backup(name).symlink_metadata().is_ok();
        for entry in journal.files.values_mut() {
            // That file was not yet moved away, or is back already. So what lies there is not ours, whatever it holds.
            if entry.replaced.last().is_some_and(|name| !exists(name)) {
                entry.ours.clear();
            }
            entry.replaced.retain(exists);
        }
        Ok(journal)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).expect("the journal is plain data") + "\n").into()
    }

    /// A name that no backup has. It ends so that nothing loads the file by mistake.
    pub fn new_backup(&self, path: &str, store: &Store) -> String {
        let is_free = |name: &String| {
            !self.files.values().any(|entry| entry.replaced.contains(name))
                && store.backup(name).symlink_metadata().is_err()
        };
        (1..)
            .map(|number| format!("{}.{number}.bak", path.replace('/', "-")))
            .find(is_free)
            .expect("numbers do not end")
    }
}
