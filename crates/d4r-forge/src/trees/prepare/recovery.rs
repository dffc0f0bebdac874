//! Makes sense of a tree whose update was cut short, from its record and its journal.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use d4r_patch::Mode;

use super::record::{self, Record};
use super::{repository, scan};
use crate::system::disk;

/// The record of a tree whose update from `old` to `new` was cut short. Each file is one, the other, or gone for now.
pub(super) fn recover(root: &Path, mut old: Record, new: Record) -> Result<Record> {
    let paths: BTreeSet<_> = old.items.iter().chain(&new.items).map(|item| item.path.as_bytes()).collect();
    let mut items = Vec::new();
    for path in paths {
        let (before, after) = (record::find(&old.items, path), record::find(&new.items, path));
        if before.zip(after).is_some_and(|(before, after)| before.same_content(after)) {
            items.extend(before.cloned());
            continue;
        }
        let file = disk::join(root, path)?;
        let Some(found) = disk::look(&file)? else { continue };
        match (before, after) {
            (_, Some(after)) if scan::matches(&file, &found, after)? => items.push(after.clone()),
            (Some(before), _) if !found.is_dir() || scan::matches(&file, &found, before)? => items.push(before.clone()),
            _ => {}
        }
    }
    // A path that now leads through a link was looked up outside its folder.
    let is_leaf = |path: &[u8]| record::find(&items, path).is_some_and(|item| item.entry.mode != Mode::Gitlink);
    let is_reachable = |item: &&record::Item| !super::checkout::folders_above(item.path.as_bytes()).any(is_leaf);
    old.items = items.iter().filter(is_reachable).cloned().collect();
    for repository in new.repositories {
        match old.repositories.iter_mut().find(|known| known.prefix == repository.prefix) {
            Some(known) => known.heads.extend(repository.heads),
            None => old.repositories.push(repository),
        }
    }
    old.repositories.retain(|known| repository::folder(root, &known.prefix).is_ok_and(|folder| folder.is_dir()));
    old.repositories.sort_by(|a, b| a.prefix.cmp(&b.prefix));
    Ok(old)
}
