//! Takes over a fork's branch as a series.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use d4r_patch::{Change, Moves, Tree};

use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::series::patched::Patched;
use crate::series::{self, Draft, Keep, Series};
use crate::sources::Snapshot;
use crate::sources::history::Log;
use crate::sources::store::{Discard, TreeView};
use crate::system::error::fail;
use crate::system::report;

/// Writes the fork's commits as a series that gives exactly the fork's files.
pub fn take_over(project: &Project, source: &Source, fork: &Log, transaction: &mut Transaction) -> Result<Vec<String>> {
    let series = Series::load(project, source)?;
    let occupied = || fail(format!("{} is not empty", project.show(&series.folder))).hint("choose another `--source`");
    ensure!(series.patches.is_empty() && series.overlay.is_empty(), occupied());
    let view = |tree| TreeView::new(fork.store.clone(), tree);
    let mut tree = Patched::new(project, Snapshot::of(project, &source.pin)?)?;
    let mut drafts = Vec::new();
    // A fork that has merged its upstream has commits written for older revisions, so each is merged onto the pin.
    for (id, commit) in &fork.commits {
        let [parent] = commit.parents[..] else { continue };
        let before = view(fork.store.commit(parent)?.tree);
        let edits = d4r_patch::edits(&before, &view(commit.tree).changes(&before)?)?;
        let merged = d4r_patch::merge(&edits, &tree, &Moves::new())?;
        let flaw = match merged.conflicts.is_empty() {
            true => series::markers::added(&edits, b"").map(|_| "holds a conflict marker"),
            false => Some("does not merge onto the pin"),
        };
        if let Some(flaw) = flaw {
            report::warn(format_args!("{id:.8} `{}` {flaw}; the last patch holds it", commit.subject()));
        } else if !merged.changes.is_empty() {
            tree.change(merged.changes.iter().cloned(), &mut Discard)?;
            drafts.push(Draft {
                author: commit.author.clone(),
                message: commit.message.clone(),
                changes: merged.changes,
            });
        }
    }
    let (_, tip) = fork.commits.last().context("the fork has no commits of its own")?;
    let files = view(tip.tree);
    let theirs = files.changes(&tree.snapshot.view())?;
    let touched = drafts.iter().flat_map(|draft| &draft.changes).chain(&theirs).map(|change| &change.path);
    let mut rest = Vec::new();
    for path in touched.collect::<BTreeSet<_>>() {
        let file = files.read(path.as_bytes())?;
        rest.extend((tree.read(path.as_bytes())? != file).then(|| Change { path: path.clone(), file }));
    }
    rest.sort_by_key(|change| change.file.is_some());
    if !rest.is_empty() {
        let message = "Add what the fork's merges changed\n\nWith this, the series gives exactly the fork's files.";
        drafts.push(Draft { author: tip.author.clone(), message: message.into(), changes: rest });
    }
    series.ensure_current(project, source)?;
    series::rewrite(project, source, (&series, &[]), (tree.snapshot, &drafts), Keep::IfSame, transaction)
}
