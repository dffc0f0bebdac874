//! What the forge wrote into a prepared tree. It is kept apart from git's index, which is the user's to change.
//!
//! The file is a line of JSON and then the items in binary: it is read on every command, and can list a million files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::{Mode, ObjectId, TreePath};
use serde::{Deserialize, Serialize};

use crate::project::hidden::git_folder;
use crate::series::Inputs;
use crate::series::patched::LeftOut;
use crate::sources::store::Entry;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At, Stat};

const FORMAT: u32 = 1;

/// A file, link or submodule of a prepared tree.
#[derive(Clone)]
pub struct Item {
    /// From the root of the whole tree, also inside a submodule.
    pub path: TreePath,
    /// What its commit has.
    pub entry: Entry,
    /// The hash of the file on disk, where the commit has a Git LFS pointer.
    pub large: Option<Sha256>,
    /// How the file looked when it was last known to match; zeros if it must be read to tell.
    pub stat: Stat,
}

impl Item {
    /// Whether both are the same thing on disk. A submodule is a folder, whatever its commit.
    pub fn same_content(&self, other: &Self) -> bool {
        let folders = self.entry.mode == Mode::Gitlink && other.entry.mode == Mode::Gitlink;
        folders || (self.entry == other.entry && self.large == other.large)
    }
}

/// The item at `path` in a sorted list.
pub fn find<'a>(items: &'a [Item], path: &[u8]) -> Option<&'a Item> {
    items.binary_search_by(|item| item.path.as_bytes().cmp(path)).ok().map(|index| &items[index])
}

/// One repository of a prepared tree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Repository {
    /// Its folder with a final `/`; empty for the source's own.
    pub prefix: Vec<u8>,
    /// The commit that the forge checked out, last. After an interrupted run, the others that it may have.
    pub heads: Vec<String>,
    /// Git's index when it was last known to hold nothing staged.
    pub index: Stat,
}

/// What the forge wrote into a prepared tree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    /// The pin, patches and overlay that the tree was made from.
    pub inputs: Inputs,
    /// The pin's commit.
    pub pin: String,
    /// The pin's date, in seconds since 1970.
    pub epoch: i64,
    /// The source's own comes first, and each comes before its submodules.
    pub repositories: Vec<Repository>,
    /// The optional patches that are not applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// In the order of their paths.
    #[serde(skip)]
    pub items: Vec<Item>,
}

impl Record {
    /// The record's file.
    pub fn path(root: &Path) -> PathBuf {
        git_folder(root).join("d4r-forge/record")
    }

    /// The record that an update is working towards. It exists only until that update is complete.
    pub(super) fn journal_path(root: &Path) -> PathBuf {
        git_folder(root).join("d4r-forge/journal")
    }

    /// The record of a plan whose files have not been written yet.
    pub(super) fn planned(plan: &super::Plan, inputs: Inputs) -> Self {
        let repositories = plan.repositories.iter().map(|repository| Repository {
            prefix: repository.prefix.clone(),
            heads: vec![repository.patched.head.to_string()],
            index: Stat::default(),
        });
        let snapshot = &plan.repositories[0].patched.snapshot;
        let (pin, epoch) = (snapshot.id.to_string(), snapshot.commit.committer.time.seconds);
        let left_out = plan.repositories[0].patched.left_out.clone();
        Self {
            format: FORMAT,
            inputs,
            pin,
            epoch,
            left_out,
            repositories: repositories.collect(),
            items: plan.items.clone(),
        }
    }

    /// The record of the tree at `root`, unless it has none or its last update was cut short. No other file is looked at.
    pub fn settled(root: &Path) -> Result<Option<Self>> {
        if Self::journal_path(root).exists() { Ok(None) } else { Self::load(&Self::path(root)) }
    }

    /// Reads a record; `None` if there is none that this forge understands.
    pub fn load(path: &Path) -> Result<Option<Self>> {
        Ok(disk::if_present(fs::read(path)).at("read", path)?.and_then(|bytes| Self::decode(&bytes)))
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (header, mut rest) = bytes.split_once_str("\n")?;
        let mut record = serde_json::from_slice::<Self>(header).ok().filter(|record| record.format == FORMAT)?;
        while !rest.is_empty() {
            let path = TreePath::new(field(&mut rest)?).ok()?;
            let large = match field(&mut rest)? {
                [] => None,
                hash => Some(hash.to_str().ok()?.parse().ok()?),
            };
            let mode = Mode::from_bits(u32::from_le_bytes(take(&mut rest)?))?;
            let entry = Entry { mode, id: ObjectId(take(&mut rest)?) };
            let mut number = || take(&mut rest).map(u64::from_le_bytes);
            let stat = Stat { size: number()?, modified: number()?, changed: number()?, inode: number()? };
            record.items.push(Item { path, entry, large, stat });
        }
        Some(record)
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        disk::write(path, self.to_bytes()?)
    }

    pub(super) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self).context("cannot encode the record")?;
        bytes.push(b'\n');
        for Item { path, entry, large, stat } in &self.items {
            let large = large.map(String::from).unwrap_or_default();
            let mode = entry.mode.bits().to_le_bytes();
            let numbers = [stat.size, stat.modified, stat.changed, stat.inode].map(u64::to_le_bytes);
            for part in [path.as_bytes(), b"\0", large.as_bytes(), b"\0", &mode, &entry.id.0, numbers.as_flattened()] {
                bytes.extend_from_slice(part);
            }
        }
        Ok(bytes)
    }

    /// The commit that the forge checked out in the source's own repository.
    pub fn head(&self) -> &str {
        self.repositories.first().and_then(|own| own.heads.last()).map_or("", String::as_str)
    }

    /// The repository that has the path.
    pub fn owner(&self, path: &[u8]) -> &Repository {
        let innermost = self.repositories.iter().rev().find(|repository| path.starts_with(&repository.prefix));
        innermost.expect("the first prefix is empty")
    }
}

fn field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (field, rest) = bytes.split_at(bytes.find_byte(0)?);
    *bytes = &rest[1..];
    Some(field)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}
