//! What a tree holds beyond its commits, which an export would miss.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::Mode;

use super::activity::Activity;
use super::record::{self, Item};
use super::scan;
use super::survey::Survey;
use crate::sources::store::{FileTree, Store};
use crate::system::disk::{self, Stat};

impl Survey {
    /// The files that the index of the source's own repository has in conflict.
    pub fn unmerged(&self) -> Result<BTreeSet<Vec<u8>>> {
        Ok(self.repository()?.index()?.into_iter().filter(|it| it.is_unmerged).map(|it| it.path).collect())
    }

    /// What was done with git that a conflict's resolution cannot hold, in words.
    pub fn other_activity(&self) -> Vec<String> {
        let is_usual = |activity| matches!(activity, Activity::Commits | Activity::Staged | Activity::Bump);
        let other = self.activity.iter().filter(|(prefix, activity)| !(prefix.is_empty() && is_usual(*activity)));
        other.map(|(prefix, activity)| activity.describe(prefix)).collect()
    }

    /// The work that the commits at HEAD of the source's own repository do not hold, in words.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let is_exported = |prefix: &[u8], activity| prefix.is_empty() && activity == Activity::Commits;
        let open = self.activity.iter().filter(|(prefix, activity)| !is_exported(prefix, *activity));
        let mut work: Vec<String> = open.map(|(prefix, activity)| activity.describe(prefix)).collect();

        work.extend(self.unmerged()?.iter().map(|path| format!("unmerged: {}", path.as_bstr())));
        let (head, store) = (self.repository()?.resolve("HEAD"), Store::open(&self.root.join(".git"))?);
        let head = store.commit(head.context("the tree's HEAD is no commit")?)?.tree;
        let committed = FileTree::load(&store, head, u64::MAX)?.entries(b"");
        // Each path that HEAD, the record or the disk has, with whether the disk is as HEAD says.
        let own = self.record.items.iter().filter(|item| self.record.owner(item.path.as_bytes()).prefix.is_empty());
        let files = own.filter(|item| item.entry.mode != Mode::Gitlink).map(|item| item.path.as_bytes());
        let mut paths: BTreeMap<&[u8], Option<bool>> =
            files.chain(self.edits.keys().map(Vec::as_slice)).map(|path| (path, None)).collect();
        for (path, entry) in committed.iter().filter(|(_, entry)| entry.mode != Mode::Gitlink) {
            let known = record::find(&self.record.items, path.as_bytes()).filter(|item| item.entry == *entry);
            let is_committed = (known.is_some() && !self.edits.contains_key(path.as_bytes())) || {
                let (file, large) = (disk::join(&self.root, path.as_bytes())?, known.and_then(|item| item.large));
                let item = Item { path: path.clone(), entry: *entry, large, stat: Stat::default() };
                disk::look(&file)?.map_or(Ok(false), |found| scan::matches(&file, &found, &item))?
            };
            paths.insert(path.as_bytes(), Some(is_committed));
        }
        for (path, is_committed) in paths {
            let is_gone = || -> Result<bool> {
                let found = disk::look(&disk::join(&self.root, path)?)?;
                Ok(found.is_none_or(|found| found.is_dir()) && self.record.owner(path).prefix.is_empty())
            };
            if !is_committed.map_or_else(is_gone, Ok)? {
                work.push(format!("not committed: {}", path.as_bstr()));
            }
        }
        Ok(work)
    }
}
