//! Tells the user's new files from leftovers: what git ignores, and what builds have made in the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use super::checkout::folders_above;
use super::repository;
use super::survey::{Edit, Survey};
use crate::sources::store;
use crate::system::disk::{self, Stat};

/// The files that builds have made among upstream's, as they left them. One that has changed since is work.
type Products = BTreeMap<Vec<u8>, Stat>;

/// What one repository ignores, and what the user has added to it all the same.
struct Rules {
    repository: git2::Repository,
    added: BTreeSet<Vec<u8>>,
}

impl Rules {
    /// `path` counts from the repository, and a folder's ends in `/`.
    fn ignores(&self, path: &[u8]) -> bool {
        let is_added = |added: &Vec<u8>| if path.ends_with(b"/") { added.starts_with(path) } else { added == path };
        // libgit2 ignores every `.git`, but a repository that the user has cloned here is their work.
        !path.ends_with(b"/.git/")
            && !self.added.range(path.to_vec()..).next().is_some_and(is_added)
            && path.to_path().is_ok_and(|path| self.repository.is_path_ignored(path) == Ok(true))
    }
}

impl Survey {
    fn products_path(&self) -> PathBuf {
        self.root.join(".git/d4r-forge/products.json")
    }

    fn products(&self) -> Products {
        disk::read_json::<Vec<_>>(&self.products_path()).into_iter().flatten().collect()
    }

    fn stat(&self, path: &[u8]) -> Result<Stat> {
        Ok(disk::look(&disk::join(&self.root, path)?)?.as_ref().map(Stat::of).unwrap_or_default())
    }

    fn rules(&self, prefix: &[u8]) -> Option<Rules> {
        let repository = store::open_repository(&repository::folder(&self.root, prefix).ok()?).ok()?;
        let index = self.activity.iter().any(|(active, _)| active == prefix).then(|| repository.index().ok()).flatten();
        Some(Rules { added: index.iter().flat_map(git2::Index::iter).map(|entry| entry.path).collect(), repository })
    }

    /// Takes each file at or below `unknown`, which the record lacks, for a leftover or for a new file.
    pub(super) fn sort_unknown(&mut self, mut unknown: Vec<Vec<u8>>) -> Result<()> {
        let (products, mut rules) = (self.products(), BTreeMap::new());
        while let Some(path) = unknown.pop() {
            let prefix = &self.record.owner(&path).prefix;
            let rules = rules.entry(prefix.clone()).or_insert_with(|| self.rules(prefix));
            let is_changed = products.get(&path).is_some_and(|made| self.stat(&path).is_ok_and(|now| now != *made));
            if !is_changed && rules.as_ref().is_some_and(|rules| rules.ignores(&path[prefix.len()..])) {
                self.has_leftovers = true;
                continue;
            }
            let Some(folder) = path.strip_suffix(b"/").filter(|folder| !folder.ends_with(b"/.git")) else {
                self.edits.insert(path.strip_suffix(b"/").unwrap_or(&path).to_vec(), Edit::New);
                continue;
            };
            for child in disk::children(&disk::join(&self.root, folder)?)? {
                let is_folder = child.symlink_metadata().is_ok_and(|found| found.is_dir());
                unknown.push([&disk::relative(&self.root, &child)[..], if is_folder { b"/" } else { b"" }].concat());
            }
        }
        Ok(())
    }

    /// Takes the new files that `before` lacks out of the edits, and gives them: a build has run since.
    pub fn take_products(&mut self, before: &Self) -> Vec<Vec<u8>> {
        let made = self.edits.extract_if(.., |path, edit| *edit == Edit::New && !before.edits.contains_key(path));
        made.map(|(path, _)| path).collect()
    }

    /// Has git ignore the files that a build has made since `before`. Gives those that it did not ignore yet.
    pub fn ignore_products(mut self, before: &Self) -> Result<Vec<String>> {
        let made = self.take_products(before);
        let holds_any = |folder: &[u8]| {
            let inside = [folder, b"/"].concat();
            let next = self.record.items.partition_point(|item| item.path.as_bytes() < inside.as_slice());
            self.record.items.get(next).is_some_and(|item| item.path.as_bytes().starts_with(&inside))
                || before.edits.range(inside.clone()..).next().is_some_and(|(path, _)| path.starts_with(&inside))
        };
        let (mut products, mut novel) = (self.products(), BTreeMap::<&[u8], BTreeSet<&[u8]>>::new());
        for path in &made {
            let prefix = &self.record.owner(path).prefix;
            // A folder that the build made is ignored as a whole, and not looked into again.
            let folder = folders_above(path).find(|folder| folder.len() > prefix.len() && !holds_any(folder));
            if folder.is_some() || products.insert(path.clone(), self.stat(path)?).is_none() {
                novel.entry(prefix).or_default().insert(folder.unwrap_or(path));
            }
        }
        if !made.is_empty() {
            disk::write(&self.products_path(), serde_json::to_vec(&Vec::from_iter(products))?)?;
        }
        for (prefix, paths) in &novel {
            repository::exclude(&self.root, prefix, paths.iter().map(|path| &path[prefix.len()..]))?;
        }
        Ok(novel.values().flatten().map(|path| path.as_bstr().to_string()).collect())
    }
}
