//! From a pin to its files. All three kinds of source end as a [`Snapshot`], so nothing later tells them apart.

pub mod archive;
pub mod crates;
pub mod download;
pub mod git;
pub mod history;
mod import;
mod kin;
pub mod lfs;
pub mod limits;
pub mod releases;
mod sparse;
pub mod store;
mod team;
pub mod versions;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use d4r_patch::ObjectId;
use serde::{Deserialize, Serialize};

pub use self::import::folder as import_folder;
use self::store::{Commit, FileTree, Store, TreeView};
use crate::manifest::Pin;
use crate::project::Project;
use crate::project::cache::Shelf;
use crate::system::digest::Sha256;
use crate::system::error::{Failure, fail};
use crate::system::{disk, report};

/// One upstream commit with its files and no history: a bare repository in the cache that never changes.
pub struct Snapshot {
    /// The repository.
    pub folder: PathBuf,
    /// Its objects.
    pub store: Arc<Store>,
    /// The commit's id. An archive's is made up from the archive alone, so it is the same everywhere.
    pub id: ObjectId,
    /// The commit.
    pub commit: Commit,
    /// Folders that an archive has and git cannot record.
    pub empty_folders: Vec<Vec<u8>>,
    /// The commit's Git LFS pointers.
    pub pointers: Vec<lfs::Pointer>,
}

/// `snapshot.json`.
#[derive(Default, Serialize, Deserialize)]
struct Contents {
    commit: String,
    empty_folders: Vec<Vec<u8>>,
    pointers: Vec<lfs::Pointer>,
    /// Release 0.1.0 did not record it.
    #[serde(default)]
    usage: Option<limits::Usage>,
    /// The hash of the address of the repository that a commit came from.
    #[serde(default)]
    origin: Option<Sha256>,
    /// The packs that a commit is spread over.
    #[serde(default)]
    packs: Vec<String>,
}

impl Contents {
    fn read(folder: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join("snapshot.json"))?)?)
    }

    /// Checksums decide, and not whether an object can be read: that also fails when memory is short.
    fn is_whole(folder: &Path) -> bool {
        Self::read(folder).is_ok_and(|it| it.packs.is_empty() || it.packs == kin::packs(folder))
            && store::packs_are_whole(folder) == Some(true)
    }
}

impl Snapshot {
    /// The pin's snapshot, fetched if the cache lacks it.
    pub fn of(project: &Project, pin: &Pin) -> Result<Self> {
        let (archive, subdir, exclude): (Box<dyn Fn() -> Result<PathBuf>>, _, _) = match pin {
            Pin::Git(pin) => return git::snapshot(project, &git::Remote::new(project, &pin.url), pin.rev),
            Pin::Archive(pin) => {
                (Box::new(|| download::fetch(project, &pin.urls, pin.sha256)), pin.subdir.as_deref(), &pin.exclude[..])
            }
            Pin::Crate(pin) => (Box::new(|| crates::fetch(project, pin)), None, &[][..]),
        };
        if project.push_target().is_some() {
            // The team gets the archive, as only that can be checked against the pin.
            let _ = archive().inspect_err(|error| report::warn(format_args!("cannot push {pin}: {error:#}")));
        }
        let identity = identity(pin);
        // The number changes when an archive is read otherwise, so that no earlier reading is served.
        Self::cached(project, &format!("archive2-{}", Sha256::of(&identity)), |folder| {
            let selection = import::Selection { subdir, exclude };
            import::archive(&archive()?, &selection, &project.manifest.limits, &identity, folder)
        })
    }

    /// Opens the snapshot `name`, after `fill` has put its objects into an empty repository if it is missing.
    fn cached(project: &Project, name: &str, fill: impl FnOnce(&Path) -> Result<Contents>) -> Result<Self> {
        let folder = project.cache.entry(Shelf::Snapshots, name, Contents::is_whole, |folder| {
            store::init_repository(folder, "\tbare = true\n")?;
            disk::write_json(&folder.join("snapshot.json"), &fill(folder)?)
        })?;
        let Contents { commit, empty_folders, pointers, usage, .. } = Contents::read(&folder)?;
        let snapshot = Self { empty_folders, pointers, ..Self::in_place(&folder, commit.parse()?)? };
        let usage = usage.map_or_else(|| git::measure(project, &snapshot.store, snapshot.id).map(|it| it.0), Ok)?;
        usage.check(&project.manifest.limits).map(|()| snapshot)
    }

    /// A commit of some other repository, to be read where it is.
    pub fn in_place(folder: &Path, id: ObjectId) -> Result<Self> {
        let (store, empty_folders, pointers) = (Arc::new(Store::open(folder)?), Vec::new(), Vec::new());
        Ok(Self { folder: folder.to_owned(), commit: store.commit(id)?, store, id, empty_folders, pointers })
    }

    /// The commit's files, to be read as they are needed.
    pub fn view(&self) -> TreeView {
        TreeView::new(self.store.clone(), self.commit.tree)
    }

    /// Gives another repository the commit and its files. They stay there when the cache is emptied.
    pub fn lend(&self, repository: &Path) -> Result<()> {
        if !self.commit.parents.is_empty() {
            let path = repository.join("shallow");
            let listed = disk::if_present(fs::read_to_string(&path))?.unwrap_or_default();
            // A repository that has been given upstream's history keeps it.
            let has_history = || {
                Store::open(repository)
                    .is_ok_and(|store| store.has(self.id) && repository.join("refs/remotes").exists())
            };
            if !listed.contains(&self.id.to_string()) && !has_history() {
                disk::write(&path, format!("{listed}{}\n", self.id))?;
            }
        }
        store::link_packs(&self.folder, repository)
    }

    /// The commit's files.
    pub fn tree(&self, project: &Project) -> Result<FileTree> {
        FileTree::load(&self.store, self.commit.tree, project.manifest.limits.entries)
    }
}

/// All of a pin that decides its files, and nothing that only says where to get them.
///
/// This is part of the message of an archive's commit, so changing it changes commit ids.
pub fn identity(pin: &Pin) -> String {
    match pin {
        Pin::Git(pin) => format!("Commit: {}\nSubmodules: {}\nLFS: {}\n", pin.rev, pin.submodules, pin.lfs),
        Pin::Archive(pin) => {
            let subdir = pin.subdir.iter().map(|subdir| format!("Subdir: {subdir}\n"));
            let exclude = pin.exclude.iter().map(|path| format!("Exclude: {path}\n"));
            format!("SHA-256: {}\n{}", pin.sha256, subdir.chain(exclude).collect::<String>())
        }
        Pin::Crate(pin) => format!("Crate: {} {}\nSHA-256: {}\n", pin.name, pin.version, pin.sha256),
    }
}

fn not_cached(what: impl std::fmt::Display) -> Failure {
    fail(format!("{what} is not in the cache, and --offline forbids fetching it"))
        .hint("run `d4r-forge fetch` while online")
}

/// `url` without a user name or password, for messages and records.
pub fn without_credentials(url: &str) -> String {
    let parts = url.split_once("://").filter(|(scheme, _)| !scheme.contains("ssh")).and_then(|(scheme, rest)| {
        let at = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@')?;
        Some(format!("{scheme}://{}", &rest[at + 1..]))
    });
    parts.unwrap_or_else(|| url.to_owned())
}
