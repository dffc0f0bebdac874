//! An upstream's tags, and which of them hold a commit.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::ObjectId;

use super::History;
use crate::project::cache::Shelf;
use crate::sources::not_cached;
use crate::system::digest::Sha256;
use crate::system::disk;
use crate::system::process::Git;

/// Each tag's commit, by the tag's short name.
pub type Tags = BTreeMap<String, ObjectId>;

impl History<'_> {
    /// The tags as they are now. Offline, as they last were.
    pub fn tags(&self) -> Result<Tags> {
        let ask = |git: &Git| {
            let list = self.remote.talk(git, &["ls-remote", "--tags", "--", &self.remote.url]);
            list.with_context(|| format!("cannot reach {}", self.remote))
        };
        let list = match &self.local {
            Some((folder, _)) => ask(&Git::new(folder)?)?,
            None if self.is_reachable() => self.with_mirror("tags", |folder, git| {
                let list = ask(git)?;
                disk::write(&folder.join("tags"), &list).map(|()| list)
            })?,
            None => {
                let folder =
                    self.project.cache.path(Shelf::History, &format!("{:.16}-tags", Sha256::of(&self.remote.url)));
                let list = std::fs::read(folder.join("tags")).ok();
                list.with_context(|| not_cached(format_args!("the list of the tags of {}", self.remote)))?
            }
        };
        // The commit of an annotated tag follows it, as `NAME^{}`, and so replaces it.
        let tag = |line: &[u8]| {
            let (id, name) = line.to_str().ok()?.split_once("\trefs/tags/")?;
            Some((name.trim_end_matches("^{}").to_owned(), id.parse().ok()?))
        };
        Ok(list.lines().filter_map(tag).collect())
    }

    /// Whether `ancestor` is in the history of `commit`.
    pub fn descends(&self, ancestor: ObjectId, commit: ObjectId) -> Result<bool> {
        let store = self.range(ancestor, commit)?.store;
        let (mut waiting, mut seen) = (std::collections::VecDeque::from([commit]), std::collections::HashSet::new());
        while let Some(id) = waiting.pop_front() {
            if id == ancestor {
                return Ok(true);
            }
            waiting
                .extend(store.commit(id).into_iter().flat_map(|it| it.parents).filter(|parent| seen.insert(*parent)));
        }
        Ok(false)
    }
}
