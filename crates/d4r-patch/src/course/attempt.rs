//! The ways in which one edit may merge, tried in turn.

use std::collections::HashSet;
use std::io;

use super::{Course, Place, Prior, evidence};
use crate::edit::is_binary;
use crate::lines::{self, Style};
use crate::merge::{Contents, merge_edit};
use crate::{Cause, Edit, File, Merged, Revision, Tree, TreePath, reformat};

/// What git's attribute `merge` asks for a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Driver {
    /// A merge by lines.
    Text,
    /// The same, with the lines of both sides where they clash.
    Union,
    /// No merge.
    Binary,
    /// The user's driver of this name.
    Program(String),
}

/// The merge attributes of a tree's files, and the programs that they name.
pub trait Drivers: Send + Sync {
    /// How this file is merged.
    fn of(&self, path: &TreePath) -> io::Result<Driver>;
    /// Runs a driver on the base's, upstream's and the patch's contents. Gives whether it succeeded, and what it left.
    fn run(&self, name: &str, path: &TreePath, texts: [&[u8]; 3]) -> io::Result<(bool, Vec<u8>)>;
}

/// What a merge is for.
pub(super) enum Purpose<'a, R> {
    /// A verdict, with the revision before if there is one.
    Verdict(Option<&'a Prior<R>>),
    /// The files themselves.
    Files,
}

impl<R: Revision> Course<R> {
    /// Whether `tree` has all of `edit`.
    pub(super) fn holds(&self, edit: &Edit, tree: &dyn Tree, prior: Option<&Prior<R>>) -> io::Result<bool> {
        let merger = |_: &TreePath, texts: [&[u8]; 3]| {
            let merged = if texts.into_iter().any(is_binary) { None } else { plainly(edit, texts, prior)? };
            Ok(merged.map_or(Contents::Clash(None), Contents::Merged))
        };
        let mut merged = Merged::default();
        merge_edit(edit, tree, &self.files.moves, &merger, &mut merged).map(|()| merged.is_empty())
    }

    /// Whether an edit that is much larger than its file goes on merging with `tree`, as the two change lines far apart,
    /// and no later edit needs the result. That costs only as much as the file.
    pub(super) fn is_large_and_apart(&self, place: Place, tree: &dyn Tree) -> io::Result<bool> {
        let (edit, slot) = (&self.stack.patches[place.0][place.1], &self.slots[place.0][place.1]);
        let (Some((_, base)), Some((_, theirs)), [path]) = (&edit.before, &edit.after, &slot.origins[..]) else {
            return Ok(false);
        };
        let is_last = || self.readers[path].last() == Some(&place) && !self.files.moves.contains_key(path);
        if theirs.len() < base.len() + lines::LARGE || slot.conflict.is_some() || slot.output.is_empty() || !is_last() {
            return Ok(false);
        }
        let (base, driver) = (base.file(), self.drivers.as_ref().map_or(Ok(Driver::Text), |it| it.of(path))?);
        let is_text = |file: &File| file.mode == base.mode && !is_binary(&file.content) && driver != Driver::Binary;
        let Some(ours) = tree.read(path.as_bytes())?.filter(is_text) else { return Ok(false) };
        if slot.reach.get().is_none() {
            let (old, new) = (&base.content, theirs.file());
            let own = lines::diff(old, &new.content)?.into_iter().map(|it| lines::widened(old, &it.old, [3, 3]));
            let _ = slot.reach.set(if is_text(&new) { own.collect() } else { Vec::from_iter(Some(0..old.len())) });
        }
        let upstream = lines::diff(&base.content, &ours.content)?;
        Ok(slot.reach.get().is_some_and(|own| own.iter().all(|bytes| lines::touching(&upstream, bytes).is_empty())))
    }

    /// Merges one edit onto `tree`.
    pub(super) fn attempt(&self, place: Place, tree: &dyn Tree, purpose: Purpose<'_, R>) -> io::Result<Merged> {
        let (edit, slot) = (self.stack.patches[place.0][place.1].edit(), &self.slots[place.0][place.1]);
        let mut merged = Merged::default();
        let merger = |path: &TreePath, texts: [&[u8]; 3]| self.contents(place, &edit, path, texts, &purpose);
        merge_edit(&edit, tree, &self.files.moves, &merger, &mut merged)?;
        // What upstream does to a file after it has taken our change to it is no concern of the patch.
        let is_whole_file = |cause: &Cause| matches!(cause, Cause::NotText | Cause::DeletedUpstream);
        let has_moved = self.files.adopted.contains(edit.path()) && self.files.moves.contains_key(edit.path());
        if slot.was_upstream && (has_moved || merged.conflicts.iter().any(|it| is_whole_file(&it.cause))) {
            return Ok(Merged::default());
        }
        let deleted = std::cell::LazyCell::new(|| {
            let outputs = self.stack.patches[place.0].iter().flat_map(|edit| edit.outputs());
            outputs.filter(|(_, file)| file.is_none()).map(|(path, _)| path).collect::<HashSet<_>>()
        });
        merged.check_room(tree, &|path| deleted.contains(path));
        Ok(merged)
    }

    fn contents(
        &self,
        place: Place,
        edit: &Edit,
        path: &TreePath,
        texts @ [base, ours, theirs]: [&[u8]; 3],
        purpose: &Purpose<'_, R>,
    ) -> io::Result<Contents> {
        let (is_text, is_final) = (!texts.into_iter().any(is_binary), matches!(purpose, Purpose::Files));
        let prior = if let Purpose::Verdict(prior) = purpose { *prior } else { None };
        let plain = if is_text { plainly(edit, texts, prior)? } else { None };
        if plain.as_deref() == Some(ours) {
            return Ok(Contents::Merged(ours.to_vec()));
        }
        let driver = self.drivers.as_ref().map_or(Ok(Driver::Text), |drivers| drivers.of(path))?;
        let program = if let Driver::Program(name) = &driver { self.drivers.as_ref().zip(Some(name)) } else { None };
        match plain {
            _ if driver == Driver::Binary || (!is_text && program.is_none()) => return Ok(Contents::NotText),
            // A program costs too much to be asked at each revision about a file that merges.
            Some(text) if program.is_none() || !is_final => return Ok(Contents::Merged(text)),
            _ => {}
        }
        // The edit as it last merged is fewer commits away than the pin.
        let carried = self.slots[place.0][place.1].carried.as_ref().filter(|_| plain.is_none());
        let carried = carried.map(|sides| sides.each_ref().map(|side| side.file().content));
        let carried =
            carried.as_ref().map(|[before, after]| [&before[..], ours, &after[..]]).filter(|it| it[0] != base);
        // That form lacks the hunks that upstream had then, and may have taken out since.
        let is_whole = |text: &[u8]| -> io::Result<bool> {
            Ok(!evidence::missing(&lines::diff(base, theirs)?, [base, text, theirs])?.contains(&true))
        };
        if let Some(text) = carried.filter(|_| is_text).map(lines::merge).transpose()?.flatten()
            && is_whole(&text)?
        {
            return Ok(Contents::Merged(text));
        }
        let mut draft = None;
        for (form, is_direct) in carried.map(|form| (form, false)).into_iter().chain([(texts, true)]) {
            let merged = match program {
                Some((drivers, name)) => match drivers.run(name, path, form)? {
                    // A driver that only takes upstream's side would lose the patch.
                    (_, text) if text == ours => None,
                    (true, text) => Some(text),
                    (false, text) => draft.replace(text).and(None),
                },
                None if driver == Driver::Union => {
                    // A union cannot remove lines, so a patch that does would seem to be upstream.
                    let removes = lines::diff(form[0], form[2])?.iter().any(|it| it.new.is_empty());
                    Some(lines::xdiff(form, Style::Union)?.1).filter(|text| text != ours || !removes)
                }
                None => lines::merge_moved(form)?.map_or_else(|| reformat::merge(form), |text| Ok(Some(text)))?,
            };
            if let Some(text) = merged
                && (is_direct || is_whole(&text)?)
            {
                return Ok(Contents::Merged(text));
            }
        }
        Ok(match draft {
            _ if !is_text => Contents::NotText,
            None if is_final => Contents::Clash(Some(lines::xdiff(texts, Style::Draft)?.1)),
            draft => Contents::Clash(draft),
        })
    }
}

/// The merge by lines; or upstream's text, if the commit after `prior` made this very change.
fn plainly<R: Revision>(edit: &Edit, texts: [&[u8]; 3], prior: Option<&Prior<R>>) -> io::Result<Option<Vec<u8>>> {
    match (lines::merge(texts)?, prior) {
        (None, Some(prior)) => {
            let before = || Ok(prior.file(edit)?.map(|file| file.content.to_vec()).unwrap_or_default());
            let is_made = evidence::is_made(texts, &before)? || evidence::is_made_in_other_layout(texts, &before)?;
            Ok(is_made.then(|| texts[1].to_vec()))
        }
        (merged, _) => Ok(merged),
    }
}
