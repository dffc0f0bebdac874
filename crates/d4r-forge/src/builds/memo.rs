//! What earlier runs have learnt about files, good for as long as a file's size, times and inode stay the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::system::digest::Sha256;
use crate::system::disk::{self, At, Stat};

#[derive(Default, Serialize, Deserialize)]
struct Facts {
    hashes: BTreeMap<String, (Stat, Sha256)>,
    /// What a program says to `--version`.
    versions: BTreeMap<String, (Stat, String)>,
    #[serde(skip)]
    changed: bool,
}

/// Facts about files, shared by the threads of one run.
pub struct Memo {
    file: PathBuf,
    facts: Mutex<Facts>,
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn stat(path: &Path) -> Result<Stat> {
    Ok(Stat::of(&path.metadata().at("read", path)?))
}

impl Memo {
    pub fn load(file: PathBuf) -> Self {
        Self { facts: Mutex::new(disk::read_json(&file).unwrap_or_default()), file }
    }

    fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn save(&self) -> Result<()> {
        let mut facts = self.facts();
        if !facts.changed {
            return Ok(());
        }
        facts.hashes.retain(|path, _| Path::new(path).exists());
        disk::write(&self.file, serde_json::to_vec(&*facts)?)
    }

    fn recall<T: Clone>(
        &self,
        table: fn(&mut Facts) -> &mut BTreeMap<String, (Stat, T)>,
        path: &Path,
        learn: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (key, now) = (key(path), stat(path)?);
        if let Some((_, known)) = table(&mut self.facts()).get(&key).filter(|(then, _)| *then == now) {
            return Ok(known.clone());
        }
        let (settled, value) = (now.is_settled(), learn()?);
        if settled {
            let mut facts = self.facts();
            table(&mut facts).insert(key, (now, value.clone()));
            facts.changed = true;
        }
        Ok(value)
    }

    /// The file's hash.
    pub fn hash(&self, path: &Path) -> Result<Sha256> {
        self.recall(|facts| &mut facts.hashes, path, || Sha256::of_file(path))
    }

    /// What counts of a file that is read: its hash, and whether it is a program. Empty if it is not there.
    pub fn state(&self, path: &Path) -> Result<String> {
        let Some(found) = path.metadata().ok().filter(|found| found.is_file()) else { return Ok(String::new()) };
        let kind = if disk::is_executable(&found) == Some(true) { " executable" } else { "" };
        // Another component may be at work here, and remove its temporary files as they are read.
        self.hash(path)
            .map(|hash| format!("{hash}{kind}"))
            .or_else(|error| if path.exists() { Err(error) } else { Ok(String::new()) })
    }

    /// The program's version, from `ask` if the program has changed.
    pub fn version(&self, program: &Path, ask: impl FnOnce() -> Result<String>) -> Result<String> {
        self.recall(|facts| &mut facts.versions, program, ask)
    }
}
