//! A component's result in the cache: its files under their paths in the dist, and their hashes.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::memo::Memo;
use super::state::Assessment;
use crate::project::Project;
use crate::project::cache::Shelf;
use crate::system::digest::{Fingerprint, Sha256};
use crate::system::disk::{self, At};

/// One file that a component made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// Its hash.
    pub sha256: Sha256,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it is a program on Unix.
    pub executable: bool,
}

impl Output {
    /// Copies a file to a new place, and describes what was copied.
    pub fn copy(from: &Path, to: &Path, executable: bool) -> Result<Self> {
        disk::make_parent(to)?;
        let (source, target) = (File::open(from).at("read", from)?, disk::create(to, executable).at("create", to)?);
        let (sha256, size) = Sha256::copy(source, target).at("copy", from)?;
        Ok(Self { sha256, size, executable })
    }
}

/// A component's result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Built {
    #[serde(skip)]
    entry: PathBuf,
    /// Its files, by their paths in the dist.
    pub files: BTreeMap<String, Output>,
    /// The version of each tool that built it.
    pub tools: BTreeMap<String, String>,
    /// Its `SOURCE_DATE_EPOCH`.
    pub epoch: i64,
    /// The project's own code that it was compiled from.
    pub code: BTreeMap<String, Sha256>,
}

impl Built {
    /// The folder that holds the files.
    pub fn folder(&self) -> PathBuf {
        self.entry.join("files")
    }

    fn read(entry: &Path, hash: impl Fn(&Path) -> Result<Sha256>) -> Option<Self> {
        let built = Self { entry: entry.to_owned(), ..disk::read_json(&entry.join("result.json"))? };
        let is_whole =
            |(path, file): (&String, &Output)| hash(&built.folder().join(path)).is_ok_and(|found| found == file.sha256);
        built.files.iter().all(is_whole).then_some(built)
    }

    /// The result for this fingerprint, if the cache has it whole.
    pub(super) fn find(project: &Project, fingerprint: &Fingerprint, memo: &Memo) -> Option<Self> {
        Self::read(&project.cache.path(Shelf::Builds, &fingerprint.key().to_string()), |file| memo.hash(file))
    }
}

/// Copies what a build has left into the cache.
pub(super) fn store(
    project: &Project,
    outputs: &[(String, PathBuf)],
    fingerprint: &Fingerprint,
    assessment: &Assessment,
) -> Result<Built> {
    let mut stored = None;
    let is_whole = |entry: &Path| Built::read(entry, Sha256::of_file).is_some();
    let entry = project.cache.entry(Shelf::Builds, &fingerprint.key().to_string(), is_whole, |entry| {
        let (tools, epoch, code) = (assessment.tools.clone(), assessment.epoch, assessment.code.clone());
        let built = stored.insert(Built { entry: entry.to_owned(), files: BTreeMap::new(), tools, epoch, code });
        disk::make_folder(&built.folder())?;
        for (path, made) in outputs {
            ensure!(made.exists(), "there is no {} for the output {path}", project.show(made));
            for file in files_of(made)? {
                let inside = String::from_utf8(disk::relative(made, &file)).context("an output's name is not UTF-8")?;
                let path = if inside.is_empty() { path.clone() } else { format!("{path}/{inside}") };
                crate::manifest::reserved::check_path(&path).map_err(|reason| anyhow!(reason))?;
                ensure!(!built.files.contains_key(&path), "two outputs are named {path}");
                let executable = disk::is_executable(&file.metadata().at("read", &file)?) == Some(true);
                built.files.insert(path.clone(), Output::copy(&file, &built.folder().join(path), executable)?);
            }
        }
        disk::write_json(&entry.join("result.json"), built)
    })?;
    // Another project may have stored the same result first.
    let built = stored.or_else(|| Built::read(&entry, Sha256::of_file)).context("the result has left the cache")?;
    Ok(Built { entry, ..built })
}

/// The file itself, or the files of a folder. A link counts as what it leads to.
fn files_of(made: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(made)
        .standard_filters(false)
        .follow_links(true)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build()
    {
        let path = entry?.into_path();
        ensure!(path.is_file() || path.is_dir(), "{} is not a file", path.display());
        files.extend(Some(path).filter(|path| path.is_file()));
    }
    Ok(files)
}
