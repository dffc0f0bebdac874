//! What the user has done with git in a prepared tree.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use d4r_patch::ObjectId;

use super::record::{self, Record};
use super::repository::{self, BRANCH, BUMP_FILE, UPSTREAM_BRANCH};
use crate::sources::store::{Entry, FileTree, Repository, Store};
use crate::system::disk::{self, Stat};

/// What git keeps in `.git` during a rebase, a merge or the like.
pub(super) const OPERATION_FILES: [&str; 7] =
    ["rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"];

/// Something that the user has done with git.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    /// HEAD is not the forge's commit.
    Commits,
    /// The forge's branch has moved, and HEAD is somewhere else.
    CommitsElsewhere,
    /// The pin's branch has moved to a commit that no other holds.
    CommitsUpstream,
    Staged,
    Operation,
    /// A bump has stopped here.
    Bump,
    Unreadable,
}

impl Activity {
    pub fn describe(self, prefix: &[u8]) -> String {
        let what = match self {
            Self::Commits => "new or changed commits",
            Self::CommitsElsewhere => "commits on the branch `patched`, which is not checked out",
            Self::CommitsUpstream => "commits on the branch `upstream`",
            Self::Staged => "staged changes",
            Self::Operation => "an unfinished rebase or merge",
            Self::Bump => "an unfinished bump",
            Self::Unreadable => "a repository that cannot be read",
        };
        prefix.strip_suffix(b"/").map_or(what.to_owned(), |submodule| format!("{what} in {}", submodule.as_bstr()))
    }
}

/// What the user has done in a repository; and its index's new figures, if that was rewritten with nothing staged.
pub(super) fn of(root: &Path, record: &Record, known: &record::Repository) -> Result<(Vec<Activity>, Option<Stat>)> {
    let git = repository::folder(root, &known.prefix)?;
    let index = disk::look(&git.join("index"))?.as_ref().map(Stat::of);
    let mut found = Vec::new();
    found.extend(OPERATION_FILES.iter().any(|name| git.join(name).exists()).then_some(Activity::Operation));
    found.extend(git.join(BUMP_FILE).exists().then_some(Activity::Bump));
    let holds =
        |name: &str, text: &str| fs::read(git.join(name)).is_ok_and(|bytes| bytes.trim_ascii_end() == text.as_bytes());
    let as_written = holds("HEAD", &format!("ref: {BRANCH}"))
        && known.heads.iter().any(|head| holds(BRANCH, head))
        && (!known.prefix.is_empty() || holds(UPSTREAM_BRANCH, &record.pin));
    if as_written && index == Some(known.index) {
        return Ok((found, None));
    }
    let repository = repository::open(root, &known.prefix)?;
    if !repository.is_readable() {
        return Ok((vec![Activity::Unreadable], None));
    }
    let store = Store::open(&git)?;
    let [head, branch, upstream] = ["HEAD", BRANCH, UPSTREAM_BRANCH].map(|name| repository.resolve(name));
    let ours: Vec<ObjectId> = known.heads.iter().filter_map(|head| head.parse().ok()).collect();
    let is_ours = |id: Option<ObjectId>| id.is_some_and(|id| ours.contains(&id));
    found.extend((!is_ours(head)).then_some(Activity::Commits));
    found.extend((branch.is_some() && branch != head && !is_ours(branch)).then_some(Activity::CommitsElsewhere));
    let is_held =
        |id| ours.iter().copied().chain(head).chain(branch).any(|tip| store.first_parents(tip).any(|it| it == id));
    found.extend(
        upstream.is_some_and(|id| id.to_string() != record.pin && !is_held(id)).then_some(Activity::CommitsUpstream),
    );

    let commits = if is_ours(head) { &ours } else { head.as_slice() };
    let is_staged = || has_staged(&repository, &store, record, &known.prefix, commits).unwrap_or(true);
    found.extend((index != Some(known.index) && is_staged()).then_some(Activity::Staged));
    let unchanged = found.is_empty();
    Ok((found, index.filter(|_| unchanged)))
}

/// Whether the index holds anything that neither the record nor one of `commits` does. A conflict's sides are copies.
fn has_staged(
    repository: &Repository,
    store: &Store,
    record: &Record,
    prefix: &[u8],
    commits: &[ObjectId],
) -> Result<bool> {
    // After an update that was cut short, the new commit may not be here yet.
    let load = |id: &ObjectId| FileTree::load(store, store.commit(*id).ok()?.tree, u64::MAX).ok();
    let trees: Vec<FileTree> = commits.iter().filter_map(load).collect();
    let is_known = |path: &[u8], entry: Option<Entry>| {
        trees.iter().any(|tree| tree.get(path) == entry)
            || record::find(&record.items, &[prefix, path].concat()).map(|item| item.entry) == entry
    };
    let index = repository.index()?;
    let paths: BTreeMap<&[u8], _> = index.iter().map(|indexed| (&indexed.path[..], indexed)).collect();
    let committed = trees.first().map(|tree| tree.entries(b"")).unwrap_or_default();
    Ok(paths.iter().any(|(path, indexed)| !indexed.is_unmerged && !is_known(path, indexed.entry))
        || committed.iter().any(|(path, _)| !paths.contains_key(path.as_bytes()) && !is_known(path.as_bytes(), None)))
}
