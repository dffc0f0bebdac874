//! Applying a patch: the file operations, and the verdict on the patch as a whole.
//!
//! `target` picks each diff's file, `content` computes its bytes (`place` and `search` find the hunks), and `draft`
//! holds the results until all diffs have succeeded.

mod blob;
mod content;
mod delta;
mod draft;
mod error;
mod fuzzy;
mod place;
mod search;
mod target;

use self::blob::Blob;
use self::content::{TOO_MUCH_OUTPUT, check_deletion, patched};
use self::draft::Draft;
use self::error::Failure;
pub use self::error::{ApplyError, Edge, Mismatch, Refusal};
pub use self::fuzzy::{Proposal, absence, propose};
use crate::{Action, Clash, File, FileDiff, LineKind, Note, Patch, Tree, TreePath, limits};

/// One path's new state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The path.
    pub path: TreePath,
    /// What it now holds; `None` if it is deleted.
    pub file: Option<File>,
}

/// What a patch does to a tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Applied {
    /// One for each path that differs: the deletions, then the rest, each sorted by path.
    pub changes: Vec<Change>,
    /// What the user should be told.
    pub notes: Vec<Note>,
}

/// Computes what `patch` changes in `tree`. It applies whole or not at all.
pub fn apply(patch: &Patch, tree: &dyn Tree) -> Result<Applied, ApplyError> {
    let level = target::level(&patch.files, tree);
    let mut applier = Applier { draft: Draft::new(tree), notes: patch.notes.clone(), written: 0 };
    // "Already applied" is said of the patch only if it holds for every diff, so such a diff does not end the loop.
    let mut present: Option<ApplyError> = None;
    let mut progressed = false;
    for diff in &patch.files {
        let path = target::choose(diff, level, &applier.draft).map_err(|it| ApplyError::new(&diff.path, it.into()))?;
        match applier.apply(diff, path).map_err(|failure| ApplyError::new(path, failure)) {
            Ok(changed) => progressed |= changed,
            Err(error) if matches!(error.refusal(), Refusal::AlreadyApplied | Refusal::AlreadyDeleted) => {
                present.get_or_insert(error);
            }
            Err(error) => return Err(error),
        }
    }
    let all_present = |path, hunk| ApplyError::new(path, Failure { hunk, refusal: Refusal::AlreadyApplied });
    match (present, patch.files.first()) {
        (Some(error), _) if !progressed => Err(all_present(error.path(), error.hunk())),
        (Some(error), _) if error.is_already_applied() => Err(error.into_partly_applied()),
        (Some(error), _) => Err(error),
        (None, Some(first)) if !progressed => Err(all_present(&first.path, None)),
        (None, _) => Ok(Applied { changes: applier.draft.finish()?, notes: applier.notes }),
    }
}

struct Applier<'a> {
    draft: Draft<'a>,
    notes: Vec<Note>,
    written: usize,
}

impl Applier<'_> {
    /// Applies one diff, and says whether it changed anything.
    fn apply(&mut self, diff: &FileDiff, path: &TreePath) -> Result<bool, Failure> {
        match &diff.action {
            Action::Modify => return self.modify(diff, path),
            Action::Create => self.create(diff, path)?,
            Action::Delete => self.delete(diff, path)?,
            Action::Rename(from) | Action::Copy(from) => self.transfer(diff, from, path)?,
        }
        Ok(true)
    }

    fn patched(&mut self, diff: &FileDiff, path: &TreePath, old: Option<&File>) -> Result<File, Failure> {
        let new = patched(diff, path, old, &mut self.notes)?;
        self.written += new.content.len();
        if self.written > limits::OUTPUT_BYTES { Err(TOO_MUCH_OUTPUT.into()) } else { Ok(new) }
    }

    fn modify(&mut self, diff: &FileDiff, path: &TreePath) -> Result<bool, Failure> {
        let Some(old) = self.draft.slot(path)?.current().cloned() else {
            if target::may_create(diff) {
                return self.create(diff, path).map(|()| true);
            }
            let removes_all = diff.remove_if_emptied && diff.content.is_whole_file(LineKind::Removed);
            let refusal = if removes_all { Refusal::AlreadyDeleted } else { Refusal::Missing };
            return Err(self.draft.missing(path, refusal).into());
        };
        let mode_is_due = diff.new_mode.is_some_and(|mode| mode != old.mode);
        let new = self.patched(diff, path, Some(&old)).map_err(|it| if mode_is_due { it.partly() } else { it })?;
        if new == old {
            self.notes.push(Note::ModeAlreadySet { path: path.clone() });
            return Ok(false);
        }
        let emptied = diff.remove_if_emptied && new.content.is_empty() && !old.content.is_empty();
        if emptied {
            self.notes.push(Note::Emptied { path: path.clone() });
        }
        *self.draft.slot(path)?.newest() = (!emptied).then_some(new);
        Ok(true)
    }

    fn create(&mut self, diff: &FileDiff, path: &TreePath) -> Result<(), Failure> {
        let new = self.patched(diff, path, None)?;
        if self.draft.slot(path)?.resident.as_ref() == Some(&new) {
            return Err(Refusal::AlreadyApplied.into());
        }
        self.arrive(path, new)
    }

    fn arrive(&mut self, path: &TreePath, file: File) -> Result<(), Failure> {
        match self.draft.slot(path)?.arrival.replace(file) {
            Some(_) => Err(Refusal::Clash(Clash::Exists { path: path.clone() }).into()),
            None => Ok(()),
        }
    }

    fn delete(&mut self, diff: &FileDiff, path: &TreePath) -> Result<(), Failure> {
        match self.draft.slot(path)?.oldest().take() {
            Some(old) => check_deletion(diff, &old),
            None => Err(self.draft.missing(path, Refusal::AlreadyDeleted).into()),
        }
    }

    /// Renames or copies.
    fn transfer(&mut self, diff: &FileDiff, from: &TreePath, to: &TreePath) -> Result<(), Failure> {
        let slot = self.draft.slot(from)?;
        let is_copy = matches!(diff.action, Action::Copy(_));
        let source = if is_copy {
            // Git copies from the old tree. In joined patches the id shows that the edited file is meant.
            let edited = slot.current().filter(|file| Blob::new(diff, &file.content).is_old);
            edited.or(slot.original.as_ref()).or(slot.current()).cloned()
        } else {
            slot.oldest().take()
        };
        let target = self.draft.slot(to)?.resident.clone();
        let Some(source) = source else {
            let is_result = |file: &File| match patched(diff, to, Some(file), &mut Vec::new()) {
                Ok(again) => again == *file,
                Err(failure) => matches!(failure.refusal, Refusal::AlreadyApplied),
            };
            let absent = Refusal::MissingSource { from: from.clone() };
            let refusal = if target.as_ref().is_some_and(is_result) { Refusal::AlreadyApplied } else { absent };
            return Err(self.draft.missing(from, refusal).into());
        };
        let new = self.patched(diff, to, Some(&source)).map_err(Failure::partly)?;
        if is_copy && target.as_ref() == Some(&new) {
            return Err(Refusal::AlreadyApplied.into());
        }
        self.arrive(to, new)
    }
}
