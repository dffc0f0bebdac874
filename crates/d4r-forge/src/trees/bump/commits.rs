//! What a bump keeps in the tree's repository: the steps before a stop, and names for what it replaces or gives up.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use d4r_patch::{ObjectId, Stack};

use super::outcome::PatchReport;
use super::rebase::Rebase;
use super::stop::State;
use crate::manifest::Source;
use crate::project::Project;
use crate::series::refresh::Fate;
use crate::series::{Series, Step};
use crate::sources::Snapshot;
use crate::sources::store::{Commit, Entry, FileTree, Kind, PackWriter, Repository, Signature, Sink, Store, TreeView};
use crate::system::error::{Failure, fail};
use crate::system::report;
use crate::trees::prepare::{self, Survey};

/// Passes on only the objects that a repository lacks.
pub struct Novel<'a>(pub Option<&'a Store>, pub &'a mut dyn Sink);

impl Sink for Novel<'_> {
    fn put(&mut self, kind: Kind, content: &[u8]) -> Result<ObjectId> {
        let known = self.0.and_then(|store| Some(kind.id(content)).filter(|id| store.has_already(*id)));
        known.map_or_else(|| self.1.put(kind, content), Ok)
    }
}

/// The steps before the stop on the pin of `new`, from the commits up to `head`. Merging them again could give other
/// files than those that the stop was resolved on, if a merge driver or the history at hand has changed since.
pub fn restore(project: &Project, new: &Source, done: &[PatchReport], head: ObjectId) -> Result<Stack<TreeView>> {
    let (store, pin, mut commits) = since_pin(project, new, head)?;
    let (mut stack, mut files) = (Stack::new(pin.clone()), pin);
    for report in done {
        let mut changes = Vec::new();
        if report.fate.applies() {
            let next = TreeView::new(store.clone(), commits.pop().with_context(lost)?.tree);
            changes = next.changes(&std::mem::replace(&mut files, next.clone()))?;
        }
        stack.push(&changes)?;
    }
    ensure!(commits.is_empty(), lost());
    Ok(stack)
}

/// The fates of the steps before the stop, which release 0.1.0 did not record.
pub fn recover_fates(
    project: &Project,
    [old, new]: [&Source; 2],
    state: &State,
    head: ObjectId,
) -> Result<Vec<PatchReport>> {
    let (steps, mut commits) = (Series::load(project, old)?.steps(project, old)?, since_pin(project, new, head)?.2);
    let report = |(index, step): (usize, &Step)| {
        let fate = match commits.pop_if(|next| next.message.trim_end() == step.message.trim_end()) {
            Some(_) => Fate::Moved,
            None if state.resolutions.contains_key(&index) => Fate::Emptied,
            None => Fate::Adopted,
        };
        PatchReport::of(step, fate)
    };
    Ok(steps.iter().take(state.step).enumerate().map(report).collect())
}

/// The tree's objects, the pin's files, and the commits from `head` back to the pin.
fn since_pin(project: &Project, new: &Source, head: ObjectId) -> Result<(Arc<Store>, TreeView, Vec<Commit>)> {
    let (store, pin) = (Store::open(&project.tree(&new.name).join(".git"))?, Snapshot::of(project, &new.pin)?);
    let ids = store.first_parents(head).take_while(|id| *id != pin.id);
    let commits = ids.map(|id| store.commit(id)).collect::<Result<_>>().with_context(lost)?;
    Ok((Arc::new(store), pin.view(), commits))
}

fn lost() -> Failure {
    fail("the tree has lost the bump's commits").hint("run `d4r-forge bump --abort`")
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
