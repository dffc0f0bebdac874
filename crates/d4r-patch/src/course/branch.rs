//! Inside a merge: the commits of its branch may have taken a patch, and one of them is to blame for what it breaks.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::sync::Arc;

use super::squash::{Holding, Probed};
use super::{Course, Passage, Place, Prior};
use crate::merge::{by_lines, merge_edit};
use crate::{Edit, Merged, Revision};

/// The commits that a merge brings in, each after its parent's files.
type Branch<R> = [(R, Passage<R>)];

impl<R: Revision> Course<R> {
    /// Takes the patches that the commits of a merged branch made. Gives each with the files of that commit.
    pub(super) fn search_branch(&mut self, branch: &Branch<R>) -> io::Result<HashMap<usize, R>> {
        let mut found = HashMap::new();
        for (parent, Passage { mark, files, .. }) in branch {
            let changed = files.differences(parent, &self.files.watched)?;
            let patches: BTreeSet<usize> = changed.iter().flat_map(|path| &self.readers[path]).map(|it| it.0).collect();
            let prior = Prior { files: parent.clone(), moves: Arc::clone(&self.files.moves), mark: *mark };
            let (mut taken, mut probed) = (self.backported(*mark, files)?, Probed::new());
            for patch in patches.into_iter().filter(|patch| !self.is_taken(*patch)) {
                let run = match self.holding(&[patch], files, Some(&prior))? == Holding::All {
                    true => Some(vec![patch]),
                    false => self.squashed(patch, files, Some(&prior), &mut probed)?,
                };
                // A branch that left before the pin may never have had the lines that a patch removes.
                if let Some(run) = run
                    && self.holding(&run, parent, None)? != Holding::All
                {
                    taken.extend(run);
                }
            }
            for patch in taken {
                self.take(patch, *mark);
                found.insert(patch, files.clone());
            }
        }
        Ok(found)
    }

    /// Where the merge `mark` has broken or undone a patch, names the commit of its branch that did.
    pub(super) fn blame_branch(&mut self, patch: usize, mark: usize, branch: &Branch<R>) -> io::Result<()> {
        for place @ (_, index) in self.places(patch).take_while(|_| !branch.is_empty()) {
            let slot = &self.slots[patch][index];
            if slot.conflict.is_some() && slot.since == Some(mark) {
                let merges = |edit: &Edit, files: &R| {
                    let mut merged = Merged::default();
                    merge_edit(edit, files, &self.files.moves, &by_lines, &mut merged)?;
                    Ok(merged.conflicts.is_empty())
                };
                self.slots[patch][index].since = self.first_to_end(place, branch, merges)?.or(Some(mark));
            }
            if let Some(adoption) = self.adoptions[patch].filter(|it| it.undone == Some(mark)) {
                let undone = self.first_to_end(place, branch, |edit, files| self.holds(edit, files, None))?;
                self.adoptions[patch] = Some(super::Adoption { undone: undone.or(Some(mark)), ..adoption });
            }
        }
        Ok(())
    }

    /// The first commit for whose parent `is_so` holds of an edit, and for which it does not.
    fn first_to_end(
        &self,
        (patch, index): Place,
        branch: &Branch<R>,
        is_so: impl Fn(&Edit, &R) -> io::Result<bool>,
    ) -> io::Result<Option<usize>> {
        let edit = self.stack.patches[patch][index].edit();
        let paths = edit.paths().map(|path| self.files.moves.get(path).unwrap_or(path).clone()).collect();
        for (parent, Passage { mark, files, .. }) in branch {
            if !files.differences(parent, &paths)?.is_empty() && !is_so(&edit, files)? && is_so(&edit, parent)? {
                return Ok(Some(*mark));
            }
        }
        Ok(None)
    }
}
