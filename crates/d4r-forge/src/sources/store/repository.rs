//! A repository that a person works in: its references, its index and what it ignores.
//!
//! libgit2 answers where it can, as starting `git` costs more than an idle build may. It cannot read reftables, split
//! or sparse indexes, or repositories with extensions that it does not know, and then `git` is asked.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::{Mode, ObjectId};

use super::Entry;
use crate::system::disk;
use crate::system::process::Git;

/// One entry of an index.
pub struct Indexed {
    /// From the top of the work tree.
    pub path: Vec<u8>,
    /// Whether it is one side of a conflict.
    pub is_unmerged: bool,
    /// `None` where ids are SHA-256.
    pub entry: Option<Entry>,
}

/// A repository with a work tree.
pub struct Repository {
    /// The work tree.
    pub top: PathBuf,
    git: PathBuf,
    opened: Option<git2::Repository>,
}

impl Repository {
    /// The repository `git`, whose work tree is `top`.
    pub fn at(git: &Path, top: &Path) -> Self {
        let opened = super::open_repository(git).ok();
        let opened = opened.filter(|opened| opened.workdir() == Some(top) || opened.set_workdir(top, false).is_ok());
        Self { top: top.to_owned(), git: git.to_owned(), opened }
    }

    /// The repository whose work tree holds `folder`.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find(|above| above.join(".git").exists()).map(|top| Self::at(&top.join(".git"), top))
    }

    /// Runs `git` in the work tree.
    pub fn run(&self, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Result<Vec<u8>> {
        Git::new(&self.git)?.in_work_tree(&self.top).run(arguments)
    }

    /// Whether either can read it.
    pub fn is_readable(&self) -> bool {
        self.opened.is_some() || self.run(&["rev-parse", "--git-dir"]).is_ok()
    }

    /// What a reference such as `HEAD` or `refs/heads/x` leads to.
    pub fn resolve(&self, name: &str) -> Option<ObjectId> {
        match &self.opened {
            Some(opened) => opened.refname_to_id(name).ok().map(super::from_git),
            None => {
                self.run(&["rev-parse", "--verify", "--quiet", name]).ok()?.trim_ascii().to_str().ok()?.parse().ok()
            }
        }
    }

    /// The full names of all references.
    pub fn references(&self) -> Result<Vec<String>> {
        let names: Vec<Vec<u8>> = match &self.opened {
            Some(opened) => opened.references()?.flatten().map(|found| found.name_bytes().to_vec()).collect(),
            None => self.run(&["for-each-ref", "--format=%(refname)"])?.lines().map(Vec::from).collect(),
        };
        Ok(names.iter().map(|name| name.to_str_lossy().into_owned()).collect())
    }

    fn has_reftable(&self) -> bool {
        self.git.join("reftable").exists()
    }

    /// Points a reference at a commit, in one step.
    pub fn set_reference(&self, name: &str, commit: ObjectId) -> Result<()> {
        match self.has_reftable() {
            true => self.run(&["update-ref", name, &commit.to_string()]).map(drop),
            false => disk::write_if_changed(&self.git.join(name), format!("{commit}\n")),
        }
    }

    /// Makes a branch the current one, and changes no file.
    pub fn set_head(&self, branch: &str) -> Result<()> {
        match self.has_reftable() {
            true => self.run(&["symbolic-ref", "HEAD", branch]).map(drop),
            false => disk::write_if_changed(&self.git.join("HEAD"), format!("ref: {branch}\n")),
        }
    }

    /// The index, in the order of its paths.
    pub fn index(&self) -> Result<Vec<Indexed>> {
        let indexed = |path: &[u8], stage: bool, bits: u32, id: Option<ObjectId>| Indexed {
            path: path.to_vec(),
            is_unmerged: stage,
            entry: Mode::from_bits(bits).zip(id).map(|(mode, id)| Entry { mode, id }),
        };
        if let Some(index) = self.opened.as_ref().and_then(|opened| opened.index().ok()) {
            let read =
                |it: git2::IndexEntry| indexed(&it.path, it.flags & 0x3000 != 0, it.mode, Some(super::from_git(it.id)));
            return Ok(index.iter().map(read).collect());
        }
        let read = |line: &[u8]| {
            let (fields, path) = line.split_once_str("\t")?;
            let [mode, id, stage] = fields.to_str().ok()?.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some(indexed(path, stage != "0", u32::from_str_radix(mode, 8).ok()?, id.parse().ok()))
        };
        let list = self.run(&["ls-files", "--stage", "-z"]);
        let list = list.with_context(|| format!("cannot read git's index of {}", self.top.display()))?;
        Ok(list.split_str("\0").filter_map(read).collect())
    }

    /// Whether the repository's own rules ignore `path`. A folder's ends in `/`.
    pub fn ignores(&self, path: &[u8]) -> bool {
        let Ok(path) = path.to_path() else { return false };
        match &self.opened {
            Some(opened) => opened.is_path_ignored(path) == Ok(true),
            None => {
                let command =
                    ["-c", "core.excludesFile=", "check-ignore", "--quiet", "--no-index", "--"].map(Path::new);
                self.run(&[&command[..], &[&Path::new(".").join(path)]].concat()).is_ok()
            }
        }
    }
}
