//! Where results are kept. Only a clean one enters the cache; any other stays in `build/results`.
//!
//! What a compiler has read is known only afterwards. So the cache keeps, under the key, each list of such files that
//! it has seen; and the result under a hash of the key and of what those files held.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::memo::Memo;
use super::outputs::{self, Output};
use crate::project::Project;
use crate::project::cache::{READS, Shelf};
use crate::system::digest::Sha256;
use crate::system::disk;

/// What, beyond its key, a result may have come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Origin {
    /// Nothing.
    Clean,
    /// What other components of the same clean build left. It may be released, but serves no other project.
    SameBuild,
    /// What earlier builds left, or a change while it ran. `dist` builds it again.
    #[default]
    Leftovers,
}

/// How a result came about.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Making {
    /// The hash of its fingerprint; `None` if its inputs changed while it ran, so that it belongs to neither state.
    pub key: Option<Sha256>,
    pub origin: Origin,
    /// The files beyond its fingerprint that it read, each with its [`Memo::state`].
    pub reads: BTreeMap<String, String>,
    /// Whether it left files in its folder, where a component that needs it runs too. No cache holds those.
    pub feeds: bool,
    /// Inputs that were written while it ran and hold the same as before, and new files that look like source.
    pub stirred: BTreeSet<String>,
    /// Whether that may have been a person's doing. It is the component's own once it has happened twice.
    pub is_doubtful: bool,
    /// The outputs that were symbolic links.
    pub links: Vec<String>,
    /// The hash of the recipes of the components that share its folders.
    pub neighbours: Option<Sha256>,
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
    #[serde(default)]
    pub(super) making: Making,
}

/// The state of each of these files, or the names in each of these folders, which are named as in [`Making::reads`].
pub fn states<'a>(
    project: &Project,
    memo: &Memo,
    paths: impl IntoIterator<Item = &'a String>,
) -> BTreeMap<String, String> {
    let listing = |folder: &Path| {
        let names = disk::children(folder)?.into_iter().map(|child| disk::relative(folder, &child));
        Ok(format!("{} folder", Sha256::of(Vec::from_iter(names).join(&0))))
    };
    let state = |path: &String| {
        let place = disk::normalized(&project.root.join(path));
        if place.is_dir() { listing(&place) } else { memo.state(&place) }.unwrap_or_default()
    };
    paths.into_iter().map(|path| (path.clone(), state(path))).collect()
}

fn entry_name(key: Sha256, reads: &BTreeMap<String, String>) -> String {
    if reads.is_empty() { key.to_string() } else { Sha256::of(format!("{key} {reads:?}")).to_string() }
}

fn local(project: &Project, component: &str) -> PathBuf {
    project.build("results").join(component)
}

impl Built {
    /// The folder that holds the files.
    pub fn folder(&self) -> PathBuf {
        self.entry.join("files")
    }

    /// Whether it is what a clean build gives, as a release must be.
    pub fn is_from_clean(&self) -> bool {
        self.making.origin != Origin::Leftovers
    }

    fn read(entry: &Path) -> Option<Self> {
        let json = std::fs::read(entry.join("result.json")).ok()?;
        disk::read_json::<Sha256>(&entry.join("result.sha256")).filter(|hash| *hash == Sha256::of(&json))?;
        Some(Self { entry: entry.to_owned(), ..serde_json::from_slice(&json).ok()? })
    }

    fn write(&self, entry: &Path) -> Result<()> {
        let json = serde_json::to_vec_pretty(self)?;
        disk::write_json(&entry.join("result.sha256"), &Sha256::of(&json))?;
        disk::write(&entry.join("result.json"), json)
    }

    fn is_in(&self, folder: &Path, hash: impl Fn(&Path) -> Result<Sha256>) -> bool {
        self.files.iter().all(|(path, file)| hash(&folder.join(path)).is_ok_and(|found| found == file.sha256))
    }

    /// How the component's last result came about, if that stayed in the project.
    pub(super) fn last_local(project: &Project, component: &str) -> Option<Making> {
        Self::read(&local(project, component)).map(|built| built.making)
    }

    fn is_result(&self, project: &Project, key: Sha256, memo: &Memo) -> bool {
        self.making.key == Some(key)
            && self.making.reads == states(project, memo, self.making.reads.keys())
            && self.is_in(&self.folder(), |file| memo.hash(file))
    }

    /// The project's own result for this key, if it has a whole one.
    pub(super) fn find_local(project: &Project, component: &str, key: Sha256, memo: &Memo) -> Option<Self> {
        Self::read(&local(project, component)).filter(|built| built.is_result(project, key, memo))
    }

    /// The cache's result for this key, if it has a whole one.
    pub(super) fn find_shared(project: &Project, key: Sha256, memo: &Memo) -> Option<Self> {
        let index = format!("{key}{READS}");
        let lists = project.cache.places(Shelf::Builds, &index).flat_map(|it| disk::children(&it).unwrap_or_default());
        let lists = std::iter::once(Vec::new()).chain(lists.filter_map(|list| disk::read_json::<Vec<String>>(&list)));
        let names = lists.map(|paths| entry_name(key, &states(project, memo, &paths)));
        let entries = names.flat_map(|name| Vec::from_iter(project.cache.places(Shelf::Builds, &name)));
        let found = entries.filter_map(|entry| Self::read(&entry)).find(|built| built.is_result(project, key, memo));
        // So that the list is never pruned before the result.
        found.inspect(|_| project.cache.claim(Shelf::Builds, &index))
    }

    /// Removes the project's own result of the component.
    pub(super) fn remove_local(project: &Project, component: &str) -> Result<()> {
        disk::remove(&local(project, component))
    }

    /// Takes copies of the files for these paths in the dist.
    pub(super) fn take(project: &Project, component: &str, files: &BTreeMap<String, PathBuf>) -> Result<Self> {
        let entry = disk::with_suffix(&local(project, component), "@new");
        disk::remove(&entry)?;
        let (files, (tools, epoch, code, making)) = (outputs::copy(files, &entry.join("files"))?, Default::default());
        Ok(Self { entry, files, tools, epoch, code, making })
    }

    /// Keeps what was taken, where its origin allows.
    pub(super) fn store(self, project: &Project, component: &str, making: Making) -> Result<Self> {
        let built = Self { making, ..self };
        built.write(&built.entry)?;
        let own = local(project, component);
        match built.making.key.filter(|_| built.making.origin == Origin::Clean && !built.making.feeds) {
            Some(key) => {
                let shared = built.share(project, key)?;
                disk::remove(&built.entry).and_then(|()| disk::remove(&own)).map(|()| shared)
            }
            None => disk::replace_folder(&built.entry, &own).map(|()| Self { entry: own, ..built }),
        }
    }

    /// The same result, with its files to be found below `entry`.
    pub(super) fn in_folder(self, entry: PathBuf) -> Self {
        Self { entry, ..self }
    }

    /// Moves a clean result that was made elsewhere into the cache.
    pub(super) fn adopt(&self, project: &Project, key: Sha256) -> Result<Self> {
        self.write(&self.entry).and_then(|()| self.share(project, key))
    }

    fn share(&self, project: &Project, key: Sha256) -> Result<Self> {
        let is_whole = |entry: &Path| {
            Self::read(entry).is_some_and(|it| it.making.key == Some(key) && it.is_in(&it.folder(), Sha256::of_file))
        };
        let name = entry_name(key, &self.making.reads);
        // Another project may have stored the same result first.
        let entry = project.cache.entry(Shelf::Builds, &name, is_whole, |entry| {
            disk::rename(&self.entry, entry).or_else(|_| {
                self.copy_to(&entry.join("files"))?;
                self.write(entry)
            })
        })?;
        if !self.making.reads.is_empty() {
            let (list, index) =
                (serde_json::to_vec(&Vec::from_iter(self.making.reads.keys()))?, format!("{key}{READS}"));
            let _lock = project.cache.lock(Shelf::Builds, &index)?;
            disk::write(&project.cache.new_path(Shelf::Builds, &format!("{index}/{}", Sha256::of(&list))), list)?;
        }
        Self::read(&entry).context("the result has left the cache")
    }

    /// Makes `folder` a copy of the files. One that is right already keeps its times.
    pub(super) fn copy_to(&self, folder: &Path) -> Result<()> {
        let is_right = |file: &PathBuf| {
            let output = self.files.get(String::from_utf8_lossy(&disk::relative(folder, file)).as_ref());
            output.zip(file.symlink_metadata().ok().filter(|found| found.is_file())).is_some_and(|(output, found)| {
                disk::is_executable(&found).is_none_or(|is| is == output.executable)
                    && Sha256::of_file(file).is_ok_and(|hash| hash == output.sha256)
            })
        };
        if disk::files_below(folder).is_ok_and(|files| files.len() == self.files.len() && files.iter().all(is_right)) {
            return Ok(());
        }
        disk::remove(folder)?;
        disk::make_folder(folder)?;
        self.files.keys().try_for_each(|path| self.copy_file(path, &folder.join(path)))
    }

    /// Copies one file, and checks it on the way.
    pub(super) fn copy_file(&self, path: &str, to: &Path) -> Result<()> {
        let (from, output) = (self.folder().join(path), &self.files[path]);
        let copied = Output::copy(&from, to, output.executable)?;
        ensure!(copied.sha256 == output.sha256, "{} has just changed; build again", from.display());
        Ok(())
    }
}
