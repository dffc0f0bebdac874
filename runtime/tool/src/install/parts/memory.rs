//! Copies of the parts, kept for the next game, since a player soon empties the folder of downloads.
//!
//! `docs/players/install.md` gives the format. A file is named by its hash, and is written before the list that names it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Kind, Origin, Part};
use crate::dist::Sha256;
use crate::files::{self, failed, folded_name, path_in};
use crate::library::Library;
use crate::{Error, Result};

const FORMAT: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
struct List {
    format: u64,
    parts: BTreeMap<Kind, Kept>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    sha256: Sha256,
    /// The hash of the `OptiScaler.ini` that came with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settings: Option<Sha256>,
}

/// The folder of remembered parts.
#[derive(Clone, Debug)]
pub struct Memory(PathBuf);

impl Memory {
    /// This user's, unless the environment names no folder for a user's data.
    pub fn of_this_user() -> Option<Self> {
        let data = match cfg!(windows) {
            true => path_in("LOCALAPPDATA"),
            false => path_in("XDG_DATA_HOME").or_else(|| Some(path_in("HOME")?.join(".local/share"))),
        };
        Some(Self(data?.join("d4r").join("parts")))
    }

    pub fn folder(&self) -> &std::path::Path {
        &self.0
    }

    fn list_file(&self) -> PathBuf {
        self.0.join("parts.json")
    }

    /// The list, or why it is damaged. One of a later format is an error, since it must not be replaced.
    fn list(&self) -> Result<Result<List, Error>> {
        let path = self.list_file();
        if !path.exists() {
            return Ok(Ok(List::default()));
        }
        let (bytes, wrong) = (files::read(&path)?, |reason| Error::Module { path: path.clone(), reason });
        match serde_json::from_slice::<serde_json::Value>(&bytes).ok().and_then(|list| list["format"].as_u64()) {
            Some(later) if later > FORMAT => Err(wrong(format!("it has format {later}, and needs a later d4r"))),
            _ => Ok(serde_json::from_slice(&bytes).map_err(|error| wrong(format!("it is damaged: {error}")))),
        }
    }

    fn read(&self, kind: Kind, hash: Sha256) -> Result<Library> {
        let file = Library::read(&self.0.join(hash.to_string()))?;
        let damaged = format!("this remembered file of {} has changed", kind.about().what);
        if file.hash() == hash { Ok(file) } else { Err(file.wrong(&damaged)) }
    }

    /// The parts that are remembered, each checked against its hash.
    pub fn recall(&self) -> Vec<Result<Part>> {
        let part = |(kind, kept): (Kind, Kept)| {
            let settings = kept.settings.map(|hash| self.read(kind, hash)).transpose()?.map(|file| file.bytes().into());
            Ok(Part { settings, ..Part::new(kind, self.read(kind, kept.sha256)?, Origin::Remembered) })
        };
        self.list().flatten().map_or_else(|error| vec![Err(error)], |list| list.parts.into_iter().map(part).collect())
    }

    /// Remembers these parts in place of earlier ones of their kinds.
    pub fn keep(&self, parts: &[Part]) -> Result<()> {
        let mut list = List { format: FORMAT, ..self.list()?.unwrap_or_default() };
        files::create_folder(&self.0)?;
        for part in parts {
            let settings = part.settings.as_deref().map(|bytes| self.store(bytes)).transpose()?;
            list.parts.insert(part.kind, Kept { sha256: self.store(part.library.bytes())?, settings });
        }
        let text = serde_json::to_string_pretty(&list).expect("the list is plain data") + "\n";
        self.write(self.list_file(), text.as_bytes())?;
        let is_listed = |hash| list.parts.values().any(|kept| kept.sha256 == hash || kept.settings == Some(hash));
        let mut dropped = files::entries(&self.0);
        dropped.retain(|file| Sha256::parse(&folded_name(file)).is_some_and(|hash| !is_listed(hash)));
        dropped.iter().try_for_each(|file| fs::remove_file(file).map_err(failed("remove", file)))
    }

    fn store(&self, bytes: &[u8]) -> Result<Sha256> {
        let hash = Sha256::of(bytes);
        let path = self.0.join(hash.to_string());
        if Sha256::of_file(&path).ok() != Some(hash) {
            self.write(path, bytes)?;
        }
        Ok(hash)
    }

    fn write(&self, path: PathBuf, bytes: &[u8]) -> Result<()> {
        let written = tempfile::NamedTempFile::new_in(&self.0).and_then(|mut draft| {
            draft.write_all(bytes)?;
            Ok(draft.persist(&path).map(drop)?)
        });
        written.map_err(failed("write", &path))
    }
}
