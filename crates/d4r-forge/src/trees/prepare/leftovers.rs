//! Tells the user's new files from leftovers: what git ignores, and what builds have made in the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use super::checkout::folders_above;
use super::survey::{Edit, Survey};
use super::{record, repository};
use crate::project;
use crate::sources::store::Repository;
use crate::system::disk::{self, Stat};
use crate::system::runs::Runs;

/// The files that builds have made among upstream's, as they left them. One that has changed since is work.
type Products = BTreeMap<Vec<u8>, Stat>;

/// What one repository ignores, and what the user has added to it all the same.
struct Rules {
    repository: Repository,
    added: BTreeSet<Vec<u8>>,
}

impl Rules {
    /// `path` counts from the repository, and a folder's ends in `/`.
    fn ignores(&self, path: &[u8]) -> bool {
        let is_added = |added: &Vec<u8>| if path.ends_with(b"/") { added.starts_with(path) } else { added == path };
        // libgit2 ignores every `.git`, but a repository that the user has cloned here is their work.
        !path.ends_with(b"/.git/")
            && !self.added.range(path.to_vec()..).next().is_some_and(is_added)
            && self.repository.ignores(path)
    }
}

impl Survey {
    fn products_path(&self) -> PathBuf {
        project::hidden::git_folder(&self.root).join("d4r-forge/products.json")
    }

    fn products(&self) -> Products {
        disk::read_json::<Vec<_>>(&self.products_path()).into_iter().flatten().collect()
    }

    pub(super) fn stat(&self, path: &[u8]) -> Result<Stat> {
        Ok(disk::look(&disk::join(&self.root, path)?)?.as_ref().map(Stat::of).unwrap_or_default())
    }

    fn rules(&self, prefix: &[u8]) -> Option<Rules> {
        let repository = repository::open(&self.root, prefix).ok()?;
        let index = self.activity.iter().any(|(active, _)| active == prefix).then(|| repository.index().ok()).flatten();
        Some(Rules { added: index.into_iter().flatten().map(|indexed| indexed.path).collect(), repository })
    }

    /// When builds have run here.
    pub fn runs(&self) -> Runs {
        Runs::load(&project::runs_in_tree(&self.root))
    }

    fn look(&self, path: &[u8]) -> Option<Metadata> {
        disk::join(&self.root, path).ok()?.symlink_metadata().ok()
    }

    pub(super) fn is_made(&self, runs: &Runs, path: &[u8]) -> bool {
        self.look(path).is_some_and(|found| runs.made(path, &found))
    }

    /// Whether something other than a build has changed a product. Size and time decide, as a copy keeps those.
    fn has_changed(&self, runs: &Runs, path: &[u8], made: &Stat) -> bool {
        self.look(path).is_some_and(|found| {
            let now = Stat::of(&found);
            (now.size, now.modified) != (made.size, made.modified) && !runs.wrote(&found)
        })
    }

    /// Takes each file at or below `unknown`, which the record lacks, for a leftover or for a new file.
    pub(super) fn sort_unknown(&mut self, mut unknown: Vec<Vec<u8>>) -> Result<()> {
        if unknown.is_empty() {
            return Ok(());
        }
        let (products, runs, mut rules) = (self.products(), self.runs(), BTreeMap::new());
        while let Some(path) = unknown.pop() {
            let prefix = &self.record.owner(&path).prefix;
            let rules = rules.entry(prefix.clone()).or_insert_with(|| self.rules(prefix));
            let is_changed = products.get(&path).is_some_and(|made| self.has_changed(&runs, &path, made));
            if !is_changed && rules.as_ref().is_some_and(|rules| rules.ignores(&path[prefix.len()..])) {
                self.ignored.push(path);
                continue;
            }
            let Some(folder) = path.strip_suffix(b"/").filter(|folder| !folder.ends_with(b"/.git")) else {
                let path = path.strip_suffix(b"/").unwrap_or(&path).to_vec();
                let is_added = rules.as_ref().is_some_and(|rules| rules.added.contains(&path[prefix.len()..]));
                match !is_added && self.is_made(&runs, &path) {
                    true => self.products.push(path),
                    false => drop(self.edits.insert(path, Edit::New)),
                }
                continue;
            };
            for child in disk::children(&disk::join(&self.root, folder)?)? {
                let is_folder = child.symlink_metadata().is_ok_and(|found| found.is_dir());
                unknown.push([&disk::relative(&self.root, &child)[..], if is_folder { b"/" } else { b"" }].concat());
            }
        }
        self.has_leftovers = !self.ignored.is_empty() || !self.products.is_empty();
        Ok(())
    }

    /// One of the leftovers: a file, or a folder that git ignores as a whole.
    pub fn leftover(&self) -> Option<PathBuf> {
        let path = self.products.iter().chain(&self.ignored).min();
        let path = path.and_then(|path| disk::join(&self.root, path.trim_end_with(|c| c == '/')).ok());
        self.has_leftovers.then(|| path.unwrap_or_else(|| self.root.clone()))
    }

    /// The files that builds have made since `before`, and that git does not ignore.
    pub fn products_since(&self, before: &Self) -> Vec<Vec<u8>> {
        let earlier = BTreeSet::from_iter(&before.products);
        self.products.iter().filter(|path| !earlier.contains(path)).cloned().collect()
    }

    /// Whether builds have made files that git does not ignore yet.
    pub fn has_products(&self) -> bool {
        !self.products.is_empty()
    }

    /// The released name of [`Self::products_since`].
    #[doc(hidden)]
    pub fn take_products(&mut self, before: &Self) -> Vec<Vec<u8>> {
        self.products_since(before)
    }

    /// Whether upstream has a file with the same ending in the same folder. Such a file may be a person's, even though
    /// it appeared while a build ran.
    pub fn looks_like_source(&self, path: &[u8]) -> bool {
        let (folder, name) = path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1));
        let Some(ending) = name.rfind_byte(b'.').filter(|dot| *dot > 0).map(|dot| &name[dot..]) else { return false };
        let first = self.record.items.partition_point(|item| item.path.as_bytes() < folder);
        let mut inside = self.record.items[first..]
            .iter()
            .map_while(|item: &record::Item| item.path.as_bytes().strip_prefix(folder));
        inside.any(|other| other.ends_with(ending) && !other.contains(&b'/'))
    }

    /// Has git ignore the files that builds have made, and gives them. `before` is the tree before this build.
    pub fn ignore_products(self, before: &Self) -> Result<Vec<String>> {
        let made = &self.products;
        let holds_any = |folder: &[u8]| {
            let inside = [folder, b"/"].concat();
            let next = self.record.items.partition_point(|item| item.path.as_bytes() < inside.as_slice());
            self.record.items.get(next).is_some_and(|item| item.path.as_bytes().starts_with(&inside))
                || [before, &self].iter().any(|survey| {
                    survey.edits.range(inside.clone()..).next().is_some_and(|(path, _)| path.starts_with(&inside))
                })
        };
        let (mut products, mut novel) = (self.products(), BTreeMap::<&[u8], BTreeSet<&[u8]>>::new());
        for (path, stat) in products.iter_mut().filter(|(path, _)| !self.edits.contains_key(*path)) {
            *stat = self.stat(path)?;
        }
        for path in made {
            let prefix = &self.record.owner(path).prefix;
            // A folder that the build made is ignored as a whole, and not looked into again.
            let folder = folders_above(path).find(|folder| folder.len() > prefix.len() && !holds_any(folder));
            if folder.is_none() {
                products.insert(path.clone(), self.stat(path)?);
            }
            novel.entry(prefix).or_default().insert(folder.unwrap_or(path));
        }
        if !products.is_empty() {
            disk::write(&self.products_path(), serde_json::to_vec(&Vec::from_iter(products))?)?;
        }
        for (prefix, paths) in &novel {
            repository::exclude(&self.root, prefix, paths.iter().map(|path| &path[prefix.len()..]))?;
        }
        Ok(novel.values().flatten().map(|path| path.as_bstr().to_string()).collect())
    }
}
