//! Compares the files of a tree with its record, on all cores. A file is read only if its size, times or inode moved.

use std::fs::{self, Metadata};
use std::path::Path;

use anyhow::Result;
use d4r_patch::{Mode, ObjectId};
use rayon::prelude::*;

use super::record::{Item, Record};
use crate::system::digest::Sha256;
use crate::system::disk::{self, At, Stat};

/// How the disk differs from the record.
#[derive(Default)]
pub struct Scan {
    /// Items whose content or kind differs, by index.
    pub changed: Vec<(usize, Stat)>,
    /// Items that are gone, by index.
    pub missing: Vec<usize>,
    /// Items that were touched and still match, by index.
    pub touched: Vec<(usize, Stat)>,
    /// What the record lacks. A folder's path ends in `/`, and stands for all that is in it.
    pub unknown: Vec<Vec<u8>>,
}

impl Scan {
    fn merge(mut self, other: Self) -> Self {
        self.changed.extend(other.changed);
        self.missing.extend(other.missing);
        self.touched.extend(other.touched);
        self.unknown.extend(other.unknown);
        self
    }
}

/// Scans the tree at `root`. `recorded` is when its record was written.
pub fn scan(root: &Path, record: &Record, recorded: Stat) -> Result<Scan> {
    Scanner { record, recorded }.folder(root, &[], 0..record.items.len())
}

/// Whether the file at `path` is what `item` says.
pub fn matches(path: &Path, metadata: &Metadata, item: &Item) -> Result<bool> {
    let mode = item.entry.mode;
    let same_kind = match mode {
        Mode::Gitlink => return Ok(metadata.is_dir()),
        Mode::Symlink if cfg!(unix) => metadata.is_symlink(),
        _ => metadata.is_file() && disk::is_executable(metadata).is_none_or(|is| is == (mode == Mode::Executable)),
    };
    Ok(same_kind
        && match item.large {
            Some(hash) => Sha256::of_file(path)? == hash,
            None => ObjectId::of_blob(&disk::content(path, metadata)?) == item.entry.id,
        })
}

struct Scanner<'a> {
    record: &'a Record,
    recorded: Stat,
}

impl Scanner<'_> {
    /// Scans one folder, whose items are those in `range`. `prefix` is its path with a final `/`.
    fn folder(&self, folder: &Path, prefix: &[u8], range: std::ops::Range<usize>) -> Result<Scan> {
        let items = &self.record.items;
        // The first item in the range whose path below this folder is `name` or comes after it.
        let position = |name: &[u8]| {
            range.start + items[range.clone()].partition_point(|item| &item.path.as_bytes()[prefix.len()..] < name)
        };
        let is_repository = self.record.repositories.iter().any(|repository| repository.prefix == prefix);
        let (mut scan, mut seen, mut subfolders) = (Scan::default(), vec![false; range.len()], Vec::new());
        for entry in fs::read_dir(folder).at("list", folder)? {
            let entry = entry.at("list", folder)?;
            let name = entry.file_name().into_encoded_bytes();
            if is_repository && name == b".git" {
                continue;
            }
            let index = position(&name);
            let item = items[..range.end].get(index).filter(|item| item.path.as_bytes()[prefix.len()..] == name);
            if entry.file_type().at("list", folder)?.is_dir() {
                // `0` is the byte after `/`.
                let inside = position(&[&name, &b"/"[..]].concat())..position(&[&name, &b"0"[..]].concat());
                let is_submodule = item.is_some_and(|item| item.entry.mode == Mode::Gitlink);
                let path = [prefix, &name, b"/"].concat();
                if is_submodule {
                    seen[index - range.start] = true;
                }
                if is_submodule || !inside.is_empty() {
                    seen[inside.start - range.start..inside.end - range.start].fill(true);
                    subfolders.push((entry.path(), path, inside));
                } else {
                    scan.unknown.push(path);
                }
            } else if let Some(item) = item {
                seen[index - range.start] = true;
                let metadata = entry.metadata().at("inspect", folder)?;
                let stat = Stat::of(&metadata);
                // With a clock of whole seconds, an edit just after the record was written looks like no edit.
                let racy = stat.is_coarse() && stat.modified + 2 * disk::SECOND >= self.recorded.modified;
                if stat != item.stat || racy {
                    match matches(&entry.path(), &metadata, item)? {
                        true => scan.touched.push((index, stat)),
                        false => scan.changed.push((index, stat)),
                    }
                }
            } else {
                scan.unknown.push([prefix, &name].concat());
            }
        }
        scan.missing.extend(range.clone().filter(|index| !seen[index - range.start]));
        let below = subfolders.into_par_iter().map(|(folder, prefix, range)| self.folder(&folder, &prefix, range));
        Ok(scan.merge(below.try_reduce(Scan::default, |a, b| Ok(a.merge(b)))?))
    }
}
