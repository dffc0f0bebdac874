//! Git LFS. Commits keep upstream's pointers; the files of a prepared tree hold what those point to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use d4r_patch::{ObjectId, TreePath};
use serde::{Deserialize, Serialize};

use super::git::Remote;
use super::{Snapshot, not_cached, team};
use crate::project::Project;
use crate::project::cache::{Cache, Shelf};
use crate::sources::store::{self, Store};
use crate::system::digest::Sha256;
use crate::system::error::fail;
use crate::system::process::{self, Git};
use crate::system::{disk, report};

/// The LFS specification keeps a pointer below this size.
pub(super) const LARGEST_POINTER: u64 = 1024;

/// A blob that stands for a large file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pointer {
    /// Where the commit has it.
    pub path: Vec<u8>,
    /// The blob's id.
    pub blob: [u8; 20],
    /// The large file's hash.
    pub sha256: Sha256,
    /// The large file's size.
    pub size: u64,
}

impl Pointer {
    fn parse(path: &TreePath, blob: ObjectId, text: &[u8]) -> Option<Self> {
        let text = text.to_str().ok().filter(|text| text.starts_with("version https://"))?;
        let value = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
        Some(Self {
            path: path.as_bytes().to_vec(),
            blob: blob.0,
            sha256: value("oid sha256:")?.parse().ok()?,
            size: value("size ")?.parse().ok()?,
        })
    }

    /// The large file in the cache.
    pub fn in_cache(&self, cache: &Cache) -> PathBuf {
        cache.path(Shelf::Lfs, &self.sha256.to_string())
    }

    /// The large file where `git lfs` looks for it in a repository.
    pub fn in_repository(&self, repository: &Path) -> PathBuf {
        let name = self.sha256.to_string();
        repository.join("lfs/objects").join(&name[..2]).join(&name[2..4]).join(&name)
    }
}

/// Those of a commit's `small` files that are pointers and that its attributes give to LFS.
pub(super) fn find(git: &Git, store: &Store, rev: ObjectId, small: &[(TreePath, ObjectId)]) -> Result<Vec<Pointer>> {
    let mut candidates = Vec::new();
    for (path, id) in small {
        candidates.extend(Pointer::parse(path, *id, store.read(*id)?.data()).map(|pointer| (path.as_bytes(), pointer)));
    }
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    git.run(&["read-tree", &rev.to_string()])?;
    let paths = bstr::join("\0", candidates.iter().map(|(path, _)| path));
    let answer = git.feed(&["check-attr", "--cached", "--stdin", "-z", "filter"], paths)?;
    let fields: Vec<&[u8]> = answer.split_str("\0").collect();
    let filtered: BTreeSet<&[u8]> = fields.chunks_exact(3).filter(|row| row[2] == b"lfs").map(|row| row[0]).collect();
    Ok(candidates.into_iter().filter(|(path, _)| filtered.contains(path)).map(|(_, pointer)| pointer).collect())
}

/// Brings the snapshot's large files into the cache.
pub fn fetch(project: &Project, remote: &Remote, snapshot: &Snapshot) -> Result<()> {
    let mut usage = super::limits::Usage::default();
    snapshot.pointers.iter().for_each(|pointer| usage.see(pointer.size, pointer.path.as_bstr()));
    usage.check(&project.manifest.limits)?;
    let is_whole = |pointer: &Pointer, file: &Path| Sha256::of_file(file).is_ok_and(|found| found == pointer.sha256);
    let from_team = |pointer: &Pointer| {
        let get =
            |file: &Path| team::get_file(project, pointer.sha256, file).then_some(()).context("the team lacks it");
        project.cache.entry(Shelf::Lfs, &pointer.sha256.to_string(), |file| is_whole(pointer, file), get).is_ok()
    };
    let mut missing = Vec::new();
    for pointer in &snapshot.pointers {
        let file = pointer.in_cache(&project.cache);
        if is_whole(pointer, &file) {
            team::offer_file(project, pointer.sha256, &file);
        } else if project.team_cache().is_none() || !from_team(pointer) {
            missing.push(pointer);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    if project.offline && !remote.is_local() {
        bail!(not_cached(format_args!("a Git LFS file of {remote}")));
    }
    let failure = || {
        fail(format!("cannot fetch the Git LFS files of {remote}"))
            .hint("`lfs = false` leaves the pointers in the tree")
    };
    process::find("git-lfs", "for this source").with_context(failure)?;
    report::step("fetching", format_args!("{} of {remote}", report::count(missing.len(), "Git LFS file")));

    // A repository of its own, whose HEAD is the pin: that is where `git lfs` reads `.lfsconfig`.
    let scratch = project.cache.scratch()?;
    let (folder, rev) = (scratch.path(), snapshot.id.to_string());
    store::init_repository(folder, "\tbare = true\n[lfs]\n\tstorage = lfs\n")?;
    snapshot.lend(folder)?;
    disk::write(&folder.join("refs/heads/main"), format!("{rev}\n"))?;
    let git = Git::new(folder)?;
    git.run(&["config", "--", "remote.origin.url", &remote.url])?;
    remote.talk(&git, &["lfs", "fetch", "--include=", "--exclude=", "origin", &rev]).with_context(failure)?;
    for pointer in missing {
        let store = |entry: &Path| {
            let file = pointer.in_repository(folder);
            let found = Sha256::of_file(&file).with_context(failure)?;
            ensure!(found == pointer.sha256, super::download::mismatch(pointer.sha256, found));
            disk::rename(&file, entry)
        };
        project.cache.entry(Shelf::Lfs, &pointer.sha256.to_string(), |file| is_whole(pointer, file), store)?;
    }
    Ok(())
}
