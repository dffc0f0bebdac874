//! Three-way merges of a change onto other files.

use std::collections::{BTreeMap, HashSet};
use std::{fmt, io};

use bstr::ByteSlice;

use crate::edit::is_binary;
use crate::lines::{self, Style};
use crate::{Change, Edit, File, Mode, Tree, TreePath, check_addition};

/// Where upstream has moved files: from a path at the pin to its path now.
pub type Moves = BTreeMap<TreePath, TreePath>;

/// The line that opens a conflict in a merged file.
pub const OPENING_MARKER: &str = "<<<<<<< upstream";
/// The line that closes a conflict in a merged file.
pub const CLOSING_MARKER: &str = ">>>>>>> patch";

/// Why a person must merge a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// Both sides changed the same lines, or neighbouring ones.
    Lines,
    /// Both sides changed a binary file, a link or a submodule.
    NotText,
    /// The patch changes a file that upstream has deleted.
    DeletedUpstream,
    /// The patch deletes a file that upstream has changed or renamed.
    ChangedUpstream,
    /// The patch creates a file, and upstream has another of that name.
    AddedUpstream,
    /// The patch renames a file that upstream has renamed to this.
    RenamedUpstream(TreePath),
    /// A folder is where the patch wants a file, or the reverse.
    Obstructed(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lines => f.write_str("upstream changed the same lines"),
            Self::NotText => f.write_str("upstream changed it too, and it is not text"),
            Self::DeletedUpstream => f.write_str("upstream deleted it"),
            Self::ChangedUpstream => f.write_str("the patch deletes it, and upstream changed or renamed it"),
            Self::AddedUpstream => f.write_str("upstream added another file of this name"),
            Self::RenamedUpstream(path) => write!(f, "upstream renamed it to {path} instead"),
            Self::Obstructed(clash) => f.write_str(clash),
        }
    }
}

/// A file that a person must merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    /// Its path now.
    pub path: TreePath,
    /// Why.
    pub cause: Cause,
    /// The file as the patch found it, as upstream has it, and as the patch left it: git's stages 1 to 3.
    pub sides: [Option<File>; 3],
    /// What to put before the person: the text with markers, or else the side that still has the file.
    pub draft: Option<File>,
}

impl Conflict {
    /// Each stretch from one marker to the other, with the number of its first line.
    pub fn clashes(&self) -> Vec<(usize, Vec<&[u8]>)> {
        let (mut clashes, mut inside) = (Vec::new(), false);
        let text = self.draft.iter().flat_map(|file| file.content.lines());
        for (index, line) in text.enumerate() {
            if !inside && line == OPENING_MARKER.as_bytes() {
                clashes.push((index + 1, Vec::new()));
                inside = true;
            }
            if let Some((_, lines)) = clashes.last_mut().filter(|_| inside) {
                lines.push(line);
                inside = line != CLOSING_MARKER.as_bytes();
            }
        }
        clashes
    }
}

/// The result of a merge.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Merged {
    /// What changes in the files that did merge, deletions first. With no conflict either, it was all there already.
    pub changes: Vec<Change>,
    /// The files that did not.
    pub conflicts: Vec<Conflict>,
}

impl Merged {
    /// Whether the tree had it all already.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.conflicts.is_empty()
    }

    /// Makes a conflict of each new file that has no room in `tree`, even once the `deleted` paths are gone.
    pub(crate) fn check_room(&mut self, tree: &dyn Tree, deleted: &dyn Fn(&[u8]) -> bool) {
        self.changes.retain(|change| {
            let path = &change.path;
            let is_new = change.file.is_some() && tree.mode(path.as_bytes()).is_none();
            let Some(clash) = is_new.then(|| check_addition(path, tree).err()).flatten() else { return true };
            let above = path.folders().filter(|folder| tree.mode(folder).is_some()).all(deleted);
            let clear = above && tree.files_under(path.as_bytes()).iter().all(|inside| deleted(inside.as_bytes()));
            let (cause, sides) = (Cause::Obstructed(clash.to_string()), [None, None, change.file.clone()]);
            self.conflicts.extend((!clear).then(|| Conflict { path: path.clone(), cause, sides, draft: None }));
            clear
        });
    }
}

/// How the contents of a file that both sides changed came out.
pub(crate) enum Contents {
    Merged(Vec<u8>),
    /// With the text for a person, if that was wanted.
    Clash(Option<Vec<u8>>),
    NotText,
}

/// Merges the base's, our and their contents of the file at a path.
pub(crate) type Merger<'a> = &'a dyn Fn(&TreePath, [&[u8]; 3]) -> io::Result<Contents>;

/// The [`Merger`] of `git am -3`.
pub(crate) fn by_lines(_: &TreePath, texts: [&[u8]; 3]) -> io::Result<Contents> {
    if texts.into_iter().any(is_binary) {
        return Ok(Contents::NotText);
    }
    Ok(match lines::merge(texts)? {
        Some(text) => Contents::Merged(text),
        None => Contents::Clash(Some(lines::xdiff(texts, Style::Draft)?.1)),
    })
}

/// Merges `edits` onto `tree`, in which the files of `moves` go by their new names.
pub fn merge(edits: &[Edit], tree: &dyn Tree, moves: &Moves) -> io::Result<Merged> {
    let mut merged = Merged::default();
    for edit in edits {
        merge_edit(edit, tree, moves, &by_lines, &mut merged)?;
    }
    merged.changes.sort_by_key(|change| change.file.is_some());
    let deletions = merged.changes.iter().take_while(|change| change.file.is_none());
    let deleted: HashSet<TreePath> = deletions.map(|change| change.path.clone()).collect();
    merged.check_room(tree, &|path| deleted.contains(path));
    Ok(merged)
}

/// Merges the first patch of `series`, as [`merge`] does.
///
/// Where later patches rework its lines and `tree` has them all, its own change is no longer to be seen there. That
/// is an adoption, and no conflict.
pub fn merge_first(series: &[Vec<Edit>], tree: &dyn Tree, moves: &Moves) -> io::Result<Merged> {
    let Some((first, later)) = series.split_first() else { return Ok(Merged::default()) };
    let mut merged = merge(first, tree, moves)?;
    for conflict in std::mem::take(&mut merged.conflicts) {
        let [base, Some(ours), Some(_)] = &conflict.sides else {
            merged.conflicts.push(conflict);
            continue;
        };
        let is_at = |path: &TreePath| *moves.get(path).unwrap_or(path) == conflict.path;
        let mut is_adopted = false;
        for (_, reworked) in
            later.iter().flatten().filter_map(|edit| edit.after.as_ref()).filter(|(path, _)| is_at(path))
        {
            is_adopted = is_adopted
                || (base.as_ref() != Some(reworked)
                    && merge_file(&conflict.path, base.as_ref(), ours, reworked, &by_lines)?.as_ref() == Ok(ours));
        }
        merged.conflicts.extend((!is_adopted).then_some(conflict));
    }
    Ok(merged)
}

pub(crate) fn merge_edit(
    edit: &Edit,
    tree: &dyn Tree,
    moves: &Moves,
    merger: Merger<'_>,
    merged: &mut Merged,
) -> io::Result<()> {
    let (base, theirs) = (edit.before.as_ref().map(|(_, file)| file), edit.after.as_ref().map(|(_, file)| file));
    let written = edit.paths().next().expect("an edit has at least one side");
    let moved = moves.get(written).filter(|_| base.is_some());
    let from = moved.unwrap_or(written);
    let is_rename = edit.path() != written;
    let to = if is_rename { edit.path() } else { from };
    let mut ours = tree.read(from.as_bytes())?;
    let occupant = if to == from { None } else { tree.read(to.as_bytes())? };
    // Upstream may have made the same rename without our noticing, if the file changed much on the way.
    let (from, occupant) = if ours.is_none() && occupant.is_some() {
        ours = occupant;
        (to, None)
    } else {
        (from, occupant)
    };

    let outcome = match (base, &ours, theirs) {
        (_, None, None) => Ok(None),
        (None, None, Some(new)) => Ok(Some(new.clone())),
        (Some(_), None, Some(new)) => Err((Cause::DeletedUpstream, Some(new.clone()))),
        (_, Some(ours), None) if Some(ours) == base && moved.is_none() => Ok(None),
        (_, Some(ours), None) => Err((Cause::ChangedUpstream, Some(ours.clone()))),
        (_, Some(_), Some(_)) if occupant.is_some() => Err((Cause::AddedUpstream, occupant.clone())),
        (_, Some(ours), Some(new)) => match merge_file(to, base, ours, new, merger)? {
            Ok(file) if is_rename && moved.is_some() && to != from => {
                Err((Cause::RenamedUpstream(from.clone()), Some(file)))
            }
            outcome => outcome.map(Some),
        },
    };
    if to != from && ours.is_some() && occupant.is_none() {
        merged.changes.push(Change { path: from.clone(), file: None });
    }
    match outcome {
        Ok(file) if file == ours && to == from => {}
        Ok(file) => merged.changes.push(Change { path: to.clone(), file }),
        Err((cause, draft)) => {
            let sides = [base.cloned(), occupant.or(ours), theirs.cloned()];
            merged.conflicts.push(Conflict { path: to.clone(), cause, sides, draft });
        }
    }
    Ok(())
}

/// The side that changed a value, if at most one did or both agree.
fn changed<'a, T: PartialEq>(base: Option<&T>, ours: &'a T, theirs: &'a T) -> Option<&'a T> {
    if base == Some(ours) { Some(theirs) } else { (base == Some(theirs) || ours == theirs).then_some(ours) }
}

fn merge_file(
    path: &TreePath,
    base: Option<&File>,
    ours: &File,
    theirs: &File,
    merger: Merger<'_>,
) -> io::Result<Result<File, (Cause, Option<File>)>> {
    if let Some(file) = changed(base, ours, theirs) {
        return Ok(Ok(file.clone()));
    }
    let cause = |both_changed| if base.is_some() { both_changed } else { Cause::AddedUpstream };
    let sides = || base.into_iter().chain([ours, theirs]);
    let mode: Option<Mode> = changed(base.map(|file| &file.mode), &ours.mode, &theirs.mode).copied();
    let not_text = || Ok(Err((cause(Cause::NotText), Some(ours.clone()))));
    let Some(mode) = mode.filter(|_| sides().all(|file| file.mode.is_regular())) else { return not_text() };
    if let Some(content) = changed(base.map(|file| &file.content), &ours.content, &theirs.content) {
        return Ok(Ok(File::new(mode, content.clone())));
    }
    match merger(path, [base.map_or(&[][..], |file| &file.content), &ours.content, &theirs.content])? {
        Contents::Merged(text) => Ok(Ok(File::new(mode, text))),
        Contents::Clash(draft) => Ok(Err((cause(Cause::Lines), draft.map(|text| File::new(mode, text))))),
        Contents::NotText => not_text(),
    }
}
