//! Patches that upstream has taken, and those that it then undid.

use std::collections::BTreeSet;
use std::io;

use super::evidence::{self, Loss};
use super::squash::Form;
use super::{Course, Place, Prior, located};
use crate::edit::is_binary;
use crate::{Edit, File, Revision, Tree, TreePath, lines, reformat, renames};

/// How a commit takes hunks out of an adopted patch, the least telling way first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Undoing {
    /// It removes lines of ours in the course of other work. In real histories, most large changes lose some so.
    Removing,
    /// It brings back lines that the patch removed, in the course of other work.
    Restoring,
    /// It does nothing else.
    Deliberate,
}

impl Undoing {
    /// Whether the patch counts as undone, now that so many of its hunks are.
    fn is_enough(self, unmade: usize, hunks: usize) -> bool {
        let one_in = match self {
            Self::Removing => 1,
            Self::Restoring => 2,
            Self::Deliberate => 10,
        };
        unmade * one_in >= hunks
    }
}

/// When upstream took a patch, by the marks of the [`Passage`]s.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Adoption {
    /// The commit that took it.
    pub taken: usize,
    /// The commit that undid it, or a part of it. A person must then say whether the patch is still wanted.
    pub undone: Option<usize>,
    /// The last commit that undid a part of it, however small.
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

    /// Whether the commit `mark` says that it reverts the one that took the patch.
    pub(super) fn is_reverted_by(&self, patch: usize, mark: usize) -> bool {
        self.adoptions[patch].is_some_and(|adoption| self.reverts.contains(&(mark, adoption.taken)))
    }

    pub(super) fn take(&mut self, patch: usize, mark: usize) {
        if !self.is_taken(patch) {
            self.adoptions[patch] = Some(Adoption { taken: mark, undone: None, trimmed: None });
            self.slots[patch].iter_mut().for_each(|slot| slot.unmade = 0);
            let made = self.stack.patches[patch].iter().filter_map(|edit| Some(edit.after.as_ref()?.0.clone()));
            self.files.adopted.extend(made);
        }
    }

    /// The backports of the commit `mark`, but for those with lines of their own that `tree` lacks.
    pub(super) fn backported(&self, mark: usize, tree: &dyn Tree) -> io::Result<Vec<usize>> {
        let mut patches = Vec::new();
        'patches: for &patch in self.backports.get(&mark).into_iter().flatten() {
            for edit in self.stack.edits(patch) {
                let (base, theirs) = (text(&edit.before), text(&edit.after));
                let is_missing = match tree.read(located(&self.files.moves, edit.path()))? {
                    Some(_) if edit.after.is_none() => true,
                    Some(ours) => evidence::goes_further([base, &ours.content, theirs])?,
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

    /// What the commit after `prior` takes out of an adopted edit; `None` if upstream has deleted its file.
    fn loss(&self, edit: &Edit, prior: &Prior<R>) -> io::Result<Option<Loss>> {
        let tree = &self.files.revision;
        let (now, then) = (tree.read(located(&self.files.moves, edit.path()))?, prior.file(edit)?);
        let whole =
            |is: bool, was: bool| Loss { unmade: is.into(), newly: (is && !was).into(), removed: None, is_pure: true };
        Ok(Some(match (&edit.before, &edit.after, now, then) {
            (Some((from, base)), after, ..)
                if after.as_ref().is_none_or(|(to, _)| to != from && tree.mode(to.as_bytes()).is_none()) =>
            {
                let is_back = tree.read(from.as_bytes())?.is_some_and(|file| renames::is_akin(base, &file));
                whole(is_back, prior.files.mode(from.as_bytes()).is_some())
            }
            (None, _, None, then) => {
                let removed = then.as_ref().and_then(|then| lines::longest([&then.content[..]])).map(Vec::from);
                Loss { removed, ..whole(true, then.is_none()) }
            }
            (None, ..) => Loss::default(),
            (Some((_, base)), Some((_, theirs)), Some(now), then) => {
                // A deleted file may come back as it was before the patch.
                let then = then.unwrap_or_else(|| theirs.clone());
                if now.mode == base.mode && base.mode != theirs.mode && then.mode != now.mode {
                    whole(true, false)
                } else if is_binary(&base.content) || is_binary(&theirs.content) || !base.mode.is_regular() {
                    whole(now == *base, then == now)
                } else {
                    // A new layout neither undoes a change, nor hides that it is undone.
                    let texts = [base, &now, theirs, &then].map(|file| &file.content[..]);
                    let bare = texts.map(reformat::bare);
                    let [base, now, theirs, then] =
                        if bare[0] == bare[2] { texts } else { bare.each_ref().map(|it| &it[..]) };
                    evidence::loss([base, now, theirs], then)?
                }
            }
            _ => return Ok(None),
        }))
    }

    /// Whether the commit after `prior` takes out hunks of an edit that its carried form lacks, as upstream had them.
    pub(super) fn is_owed_again(&self, (patch, index): Place, prior: &Prior<R>) -> io::Result<bool> {
        let (edit, slot) = (&self.stack.patches[patch][index], &self.slots[patch][index]);
        let is_partial = match (&edit.before, &edit.after, &slot.carried) {
            (Some((_, base)), Some((_, theirs)), Some([old, new])) => {
                base.len() + new.len() != theirs.len() + old.len()
            }
            _ => false,
        };
        Ok((slot.was_upstream || is_partial) && self.loss(&edit.edit(), prior)?.is_some_and(|loss| loss.newly > 0))
    }

    /// How many hunks an adopted patch has. What it does to a whole file counts as one.
    fn hunks(&self, patch: usize) -> io::Result<usize> {
        let of = |place| {
            let edit = self.as_adopted(place)?;
            let (old, new) = (text(&edit.before), text(&edit.after));
            let count = if is_binary(old) || is_binary(new) { 1 } else { lines::diff(old, new)?.len().max(1) };
            Ok(if edit.before == edit.after { 0 } else { count })
        };
        self.places(patch).map(of).sum()
    }

    /// Looks at these edits of an adopted patch again, and notes if the commit after `prior` has undone it.
    pub(super) fn check_adoption(&mut self, patch: usize, edits: &[usize], prior: &Prior<R>) -> io::Result<()> {
        let (mut is_undone, mut undoing, mut is_pure, files) = (false, None, true, &self.files.revision);
        let written = std::cell::LazyCell::new(|| files.written(&prior.files));
        for &index in edits {
            let edit = self.as_adopted((patch, index))?;
            // An edit that later ones cancel has nothing to lose.
            if edit.before == edit.after || self.holds(&edit, files, None)? {
                self.slots[patch][index].unmade = 0;
                continue;
            }
            let needs = &self.ties.of(&self.stack.patches, (patch, index))?.needs;
            is_undone |= needs.iter().any(|it| self.adoptions[it.0].is_some_and(|it| it.undone.is_some()));
            is_undone |= self.is_reverted_by(patch, prior.mark);
            let Some(mut loss) = self.loss(&edit, prior)? else { continue };
            if let Some(line) = loss.removed.as_ref().filter(|_| loss.newly > 0) {
                let written = written.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
                loss.newly = if has_gone_elsewhere(line, written, files, &prior.files)? { 0 } else { loss.newly };
            }
            if loss.newly > 0 {
                undoing =
                    undoing.max(Some(if loss.removed.is_some() { Undoing::Removing } else { Undoing::Restoring }));
                is_pure &= loss.is_pure;
            }
            let unmade = &mut self.slots[patch][index].unmade;
            *unmade = loss.unmade.min(*unmade + loss.newly);
        }
        if let Some(undoing) = undoing {
            let is_ours = |path: &TreePath| self.readers.get(path).is_some_and(|it| it.iter().any(|it| it.0 == patch));
            let is_pure =
                is_pure && files.written(&prior.files)?.iter().chain(&prior.files.additions(files)?).all(is_ours);
            let unmade = self.slots[patch].iter().map(|slot| slot.unmade).sum();
            is_undone |= if is_pure { Undoing::Deliberate } else { undoing }.is_enough(unmade, self.hunks(patch)?);
        }
        if let Some(adoption) = &mut self.adoptions[patch] {
            adoption.undone = is_undone.then_some(prior.mark);
            adoption.trimmed = undoing.map(|_| prior.mark).or(adoption.trimmed);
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
