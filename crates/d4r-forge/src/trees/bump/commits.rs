//! What a bump keeps in the tree's repository: the steps before a stop, and names for what it replaces or gives up.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use d4r_patch::ObjectId;

use super::rebase::Rebase;
use super::stop::State;
use crate::project::Project;
use crate::series::refresh::Fate;
use crate::sources::Snapshot;
use crate::sources::store::{Commit, Entry, FileTree, Kind, PackWriter, Repository, Signature, Sink, Store, TreeView};
use crate::system::error::fail;
use crate::system::report;
use crate::trees::prepare::{self, Survey};

/// Passes on only the objects that a repository lacks.
pub struct Novel<'a>(pub Option<&'a Store>, pub &'a mut dyn Sink);

impl Sink for Novel<'_> {
    fn put(&mut self, kind: Kind, content: &[u8]) -> Result<ObjectId> {
        let known = self.0.and_then(|store| Some(kind.id(content)).filter(|id| store.has(*id)));
        known.map_or_else(|| self.1.put(kind, content), Ok)
    }
}

/// Takes the steps before the stop from the commits that were made of them. Merging them again could give other files
/// than those that the stop was resolved on, if a merge driver, the history at hand or the forge has changed since.
pub fn restore(rebase: &mut Rebase<'_>, state: &State, head: ObjectId) -> Result<()> {
    let store = Arc::new(Store::open(&rebase.project.tree(&rebase.new.name).join(".git"))?);
    let lost = || fail("the tree has lost the bump's commits").hint("run `d4r-forge bump --abort`");
    let pin = Snapshot::of(rebase.project, &rebase.new.pin)?;
    let ids = store.first_parents(head).take_while(|id| *id != pin.id);
    let mut commits = ids.map(|id| store.commit(id)).collect::<Result<Vec<_>>>().with_context(lost)?;
    let mut files = pin.view();
    for index in 0..state.step {
        // Release 0.1.0 recorded no fates.
        let report = state.done.get(index).cloned().unwrap_or_else(|| {
            rebase.next_report(match commits.last() {
                Some(next) if next.message.trim_end() == rebase.steps[index].message.trim_end() => Fate::Moved,
                _ if state.resolutions.contains_key(&index) => Fate::Emptied,
                _ => Fate::Adopted,
            })
        });
        let mut changes = Vec::new();
        if report.fate.applies() {
            let next = TreeView::new(store.clone(), commits.pop().with_context(lost)?.tree);
            changes = next.changes(&std::mem::replace(&mut files, next.clone()))?;
        }
        rebase.push(&changes, report)?;
    }
    ensure!(commits.is_empty(), lost());
    Ok(())
}

/// Names the series as it was before the bump `previous/patched`, and its pin `previous/upstream`.
pub fn name_previous(rebase: &Rebase<'_>) -> Result<()> {
    let root = rebase.project.tree(&rebase.old.name);
    let (git, repository) = (root.join(".git"), Repository::at(&root.join(".git"), &root));
    let (store, mut pack) = (Store::open(&git)?, PackWriter::new(&git)?);
    let sink = &mut Novel(Some(&store), &mut pack);
    let mut tree = rebase.commits(&rebase.old.pin, &rebase.before, rebase.steps.len(), sink)?;
    tree.add_overlay(rebase.project, rebase.old, &rebase.series, sink)?;
    tree.snapshot.lend(&git)?;
    pack.finish(&git)?;
    prepare::name_previous(&repository, tree.snapshot.id, tree.head)
}

/// Puts the steps so far on a branch, with the waiting one as far as it has got, if a person has resolved anything.
pub fn keep_resolutions(project: &Project, root: &Path, state: &State, survey: &Survey) -> Result<()> {
    let is_at_stop = !survey.interrupted && state.head.as_deref().is_none_or(|head| head == survey.record.head());
    let edits = if is_at_stop && !state.is_resolved { survey.changes()? } else { Vec::new() };
    let has_more = !edits.is_empty() || (state.is_resolved && !state.is_skipped);
    if !has_more && !state.has_resolutions() {
        return Ok(());
    }
    let git = root.join(".git");
    let (store, mut pack) = (Store::open(&git)?, PackWriter::new(&git)?);
    let mut head: ObjectId = state.head.as_deref().unwrap_or(survey.record.head()).parse()?;
    if has_more {
        let last = store.commit(head)?;
        let (mut tree, mut files) = (FileTree::load(&store, last.tree, u64::MAX)?, state.waiting());
        files.add(edits);
        for change in files.changes()? {
            match change.file.filter(|file| file.mode != d4r_patch::Mode::Gitlink) {
                Some(file) => {
                    tree.insert(&change.path, Entry { mode: file.mode, id: pack.put(Kind::Blob, &file.content)? })?
                }
                None => tree.remove(change.path.as_bytes()),
            }
        }
        let (author, subject) =
            (Signature::forge(last.committer.time.seconds), state.stop.as_ref().map(|it| &it.subject));
        let message = format!("Unfinished: {}", subject.map_or("the patch that conflicts", String::as_str));
        let (tree, committer) = (tree.write(&mut pack)?, author.clone());
        head = pack.put(Kind::Commit, &Commit { tree, parents: vec![head], author, committer, message }.to_bytes())?;
    }
    pack.finish(&git)?;
    let branch = format!("saved/bump-{head:.8}");
    survey.repository()?.set_reference(&format!("refs/heads/{branch}"), head)?;
    let tree = project.show(root);
    report::warn(format_args!("the resolutions so far are on a branch: `git -C {tree} log -p {branch}` shows them"));
    Ok(())
}
