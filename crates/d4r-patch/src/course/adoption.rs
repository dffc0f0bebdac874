//! Patches that upstream has taken, and those that it then undid.

use std::collections::BTreeSet;
use std::io;

use super::evidence::{self, Loss};
use super::squash::Form;
use super::{Course, Place, Prior, located};
use crate::edit::is_binary;
use crate::{Edit, File, Revision, Tree, TreePath, lines, reformat};

/// When upstream took a patch, by the marks of the [`Passage`]s.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Adoption {
    /// The commit that took it.
    pub taken: usize,
    /// The commit that undid it, or a part of it. A person must then say whether the patch is still wanted.
    pub undone: Option<usize>,
    /// The last commit that removed some of its lines in the course of other work.
    pub trimmed: Option<usize>,
}

fn text(side: &Option<(TreePath, File)>) -> &[u8] {
    side.as_ref().map_or(&[], |(_, file)| &file.content)
}

impl<R: Revision> Course<R> {
    /// Whether upstream has taken the patch, and kept it.
    pub(super) fn is_taken(&self, patch: usize) -> bool {
        self.adoptions[patch].is_some_and(|adoption| adoption.undone.is_none())
    }

    pub(super) fn take(&mut self, patch: usize, mark: usize) {
        if !self.is_taken(patch) {
            self.adoptions[patch] = Some(Adoption { taken: mark, undone: None, trimmed: None });
            self.slots[patch].iter_mut().for_each(|slot| slot.is_removed = false);
            let made = self.stack.patches[patch].iter().filter_map(|edit| Some(edit.after.as_ref()?.0.clone()));
            self.files.adopted.extend(made);
        }
    }

    /// The backports of the commit `mark`, but for those with a hunk of their own that `tree` lacks.
    pub(super) fn backported(&self, mark: usize, tree: &dyn Tree) -> io::Result<Vec<usize>> {
        let mut patches = Vec::new();
        'patches: for &patch in self.backports.get(&mark).into_iter().flatten() {
            for edit in self.stack.edits(patch) {
                let (base, theirs) = (text(&edit.before), text(&edit.after));
                let is_missing = match tree.read(located(&self.files.moves, edit.path()))? {
                    Some(_) if edit.after.is_none() => true,
                    Some(ours) => {
                        evidence::missing(&lines::diff(base, theirs)?, [base, &ours.content, theirs])?.contains(&true)
                    }
                    None => edit.before.is_none(),
                };
                if is_missing {
                    continue 'patches;
                }
            }
            patches.push(patch);
        }
        Ok(patches)
    }

    /// An adopted edit, together with the adopted ones that rework it.
    fn as_adopted(&self, place: Place) -> io::Result<Edit> {
        let (mut places, mut waiting) = (Vec::new(), BTreeSet::from([place]));
        while let Some(place) = waiting.pop_first() {
            places.push(place);
            waiting.extend(self.ties.of(&self.stack.patches, place)?.needed_by.iter().filter(|it| self.is_taken(it.0)));
        }
        self.sum(&places, Form::Written)
    }

    /// What the commit after `prior` takes out of an adopted edit.
    fn loss(&self, edit: &Edit, prior: &Prior<R>) -> io::Result<Loss> {
        let tree = &self.files.revision;
        let (now, then) = (tree.read(located(&self.files.moves, edit.path()))?, prior.file(edit)?);
        let restored = |is_restored| Ok(Loss { is_restored, ..Loss::default() });
        match (&edit.before, &edit.after, now, then) {
            (Some((from, _)), after, ..)
                if after.as_ref().is_none_or(|(to, _)| to != from && tree.mode(to.as_bytes()).is_none()) =>
            {
                restored(tree.mode(from.as_bytes()).is_some() && prior.files.mode(from.as_bytes()).is_none())
            }
            (None, _, None, then) => {
                let removed = then.map(|then| lines::longest([&then.content[..]]).unwrap_or_default().to_vec());
                Ok(Loss { removed, is_total: true, is_pure: true, is_restored: false })
            }
            (Some((_, base)), Some((_, theirs)), Some(now), Some(then)) => {
                if now.mode == base.mode && base.mode != theirs.mode && then.mode != now.mode {
                    restored(true)
                } else if is_binary(&base.content) || is_binary(&theirs.content) || !base.mode.is_regular() {
                    restored(now == *base && then != now)
                } else {
                    // A new layout neither undoes a change, nor hides that it is undone.
                    let texts = [base, &now, theirs, &then].map(|file| &file.content[..]);
                    let bare = texts.map(reformat::bare);
                    let [base, now, theirs, then] =
                        if bare[0] == bare[2] { texts } else { bare.each_ref().map(|it| &it[..]) };
                    evidence::loss([base, now, theirs], then)
                }
            }
            _ => restored(false),
        }
    }

    /// Looks at these edits of an adopted patch again, and notes if the commit after `prior` has undone it.
    pub(super) fn check_adoption(&mut self, patch: usize, edits: &[usize], prior: &Prior<R>) -> io::Result<()> {
        let (mut is_undone, mut is_trimmed, mut is_pure, mut written) = (false, false, true, None);
        for &index in edits {
            let edit = self.as_adopted((patch, index))?;
            // An edit that later ones cancel has nothing to lose.
            let is_void = edit.before == edit.after;
            let is_kept = is_void || self.holds(&edit, &self.files.revision, None)?;
            let loss = if is_kept { Loss::default() } else { self.loss(&edit, prior)? };
            let needs = &self.ties.of(&self.stack.patches, (patch, index))?.needs;
            let has_lost_ground = needs.iter().any(|it| self.adoptions[it.0].is_some_and(|it| it.undone.is_some()));
            is_undone |= loss.is_restored || (has_lost_ground && !is_kept);
            let mut is_removed = is_void || (loss.is_total && self.slots[patch][index].is_removed);
            if let Some(line) = loss.removed {
                let files = &self.files.revision;
                let written: &Vec<TreePath> = match &mut written {
                    Some(written) => written,
                    empty => empty.insert(files.written(&prior.files)?),
                };
                if !has_gone_elsewhere(&line, written, files, &prior.files)? {
                    let is_ours =
                        |path: &TreePath| self.readers.get(path).is_some_and(|it| it.iter().any(|it| it.0 == patch));
                    is_pure &= loss.is_pure && written.iter().all(is_ours);
                    (is_trimmed, is_removed) = (true, loss.is_total);
                }
            }
            self.slots[patch][index].is_removed = is_removed;
        }
        is_undone |= is_trimmed && (is_pure || self.slots[patch].iter().all(|slot| slot.is_removed));
        if let Some(adoption) = &mut self.adoptions[patch] {
            adoption.undone = is_undone.then_some(prior.mark);
            adoption.trimmed = is_trimmed.then_some(prior.mark).or(adoption.trimmed);
        }
        Ok(())
    }
}

/// Whether one of the `written` files has gained this line, however it is laid out.
fn has_gone_elsewhere(line: &[u8], written: &[TreePath], now: &dyn Tree, then: &dyn Tree) -> io::Result<bool> {
    let line = reformat::bare(line);
    for path in written.iter().filter(|_| line.iter().any(u8::is_ascii_alphanumeric)) {
        let count = |tree: &dyn Tree| -> io::Result<usize> {
            let file = tree.read(path.as_bytes())?;
            Ok(file.map_or(0, |file| lines::places(&reformat::bare(&file.content), &line).count()))
        };
        if let found @ 1.. = count(now)?
            && found > count(then)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
