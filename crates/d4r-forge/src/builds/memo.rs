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
    /// Files that a build made beside the manifest. They are no inputs, until something else changes them.
    products: BTreeMap<String, Stat>,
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
        let mut facts: Facts = disk::read_json(&file).unwrap_or_default();
        facts.products.retain(|path, made| stat(Path::new(path)).is_ok_and(|now| now == *made));
        Self { file, facts: Mutex::new(facts) }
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

    /// The program's version, from `ask` if the program has changed.
    pub fn version(&self, program: &Path, ask: impl FnOnce() -> Result<String>) -> Result<String> {
        self.recall(|facts| &mut facts.versions, program, ask)
    }

    pub fn is_product(&self, path: &Path) -> bool {
        self.facts().products.contains_key(&key(path))
    }

    pub fn add_products<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) {
        let mut facts = self.facts();
        facts.products.extend(paths.into_iter().filter_map(|path| Some((key(path), stat(path).ok()?))));
        facts.changed = true;
    }

    /// A build has just run, so changes to earlier products are its doing.
    pub fn renew_products(&self) {
        let known: Vec<PathBuf> = self.facts().products.keys().map(PathBuf::from).collect();
        self.add_products(&known);
    }
}
