//! An upstream's tags, and which of them hold a commit.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use d4r_patch::ObjectId;

use super::{EVERYTHING, History};
use crate::project::cache::Shelf;
use crate::sources::not_cached;
use crate::system::digest::Sha256;
use crate::system::process::Git;
use crate::system::{disk, report};

/// Each tag's commit, by the tag's short name.
pub type Tags = BTreeMap<String, ObjectId>;

/// Where a commit lies, as seen from a pin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bearing {
    /// It is the pin, or has the pin in its history.
    Ahead,
    /// It is in the pin's history, or is no commit.
    Behind,
    /// On another branch.
    Aside,
}

/// As many ids as fit a command line on Windows.
const IDS_AT_ONCE: usize = 256;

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

    /// Where each of `commits` lies. A remote is asked for all of them at once.
    pub fn bearings(&self, pin: ObjectId, commits: &[ObjectId]) -> Result<Vec<Bearing>> {
        if commits.iter().all(|id| *id == pin) {
            return Ok(vec![Bearing::Ahead; commits.len()]);
        }
        if let Some((folder, _)) = &self.local {
            // Upstream may have rewritten its history, and lost the pin.
            let git = Git::new(folder)?;
            let is_lost = git.run(&["cat-file", "-e", &pin.to_string()]).is_err();
            return if is_lost { Ok(vec![Bearing::Aside; commits.len()]) } else { bearings(&git, pin, commits) };
        }
        // This starts the pin's mirror, which then serves the ranges to these commits too.
        self.all(pin, pin)?;
        self.with_mirror(&pin.to_string(), |folder, git| {
            let reach = || {
                ensure!(self.is_reachable(), not_cached(format_args!("the history of {}", self.remote)));
                Ok(())
            };
            let tip = |id: &ObjectId| folder.join(format!("refs/tips/{id}"));
            let missing = Vec::from_iter(HashSet::<_>::from_iter(commits.iter().filter(|id| !tip(id).exists())));
            for ids in missing.chunks(IDS_AT_ONCE) {
                reach()?;
                report::step("fetching", format_args!("the releases of {}", self.remote));
                let wanted = Vec::from_iter(ids.iter().map(|id| format!("+{id}:refs/tips/{id}")));
                let by_id = self.remote.fetch(git, &[], &Vec::from_iter(wanted.iter().map(String::as_str)));
                by_id.or_else(|_| self.remote.fetch(git, &[], &EVERYTHING))?;
                ids.iter().try_for_each(|id| disk::write(&tip(id), format!("{id}\n")))?;
            }
            let found = bearings(git, pin, commits)?;
            if !found.contains(&Bearing::Aside) || !folder.join("shallow").exists() {
                return Ok(found);
            }
            // Only the pin's ancestors tell what is behind it.
            reach()?;
            let by_id = self.remote.fetch(git, &["--unshallow"], &[&format!("+{pin}:refs/start")]);
            by_id.or_else(|_| self.remote.fetch(git, &["--unshallow"], &EVERYTHING))?;
            bearings(git, pin, commits)
        })
    }
}

fn bearings(git: &Git, pin: ObjectId, commits: &[ObjectId]) -> Result<Vec<Bearing>> {
    let after_pin = |options: &[&str]| -> Result<HashSet<ObjectId>> {
        let mut found = HashSet::new();
        for ids in commits.chunks(IDS_AT_ONCE) {
            let ends = Vec::from_iter(ids.iter().map(ObjectId::to_string).chain([format!("^{pin}"), "--".into()]));
            let list = git.run(&[&["rev-list"], options, &Vec::from_iter(ends.iter().map(String::as_str))].concat())?;
            found.extend(list.to_str_lossy().lines().filter_map(|line| line.parse::<ObjectId>().ok()));
        }
        Ok(found)
    };
    let (ahead, not_behind) = (after_pin(&["--ancestry-path"])?, after_pin(&[])?);
    let bearing = |id: &ObjectId| match id {
        _ if *id == pin || ahead.contains(id) => Bearing::Ahead,
        _ if not_behind.contains(id) => Bearing::Aside,
        _ => Bearing::Behind,
    };
    Ok(commits.iter().map(bearing).collect())
}
