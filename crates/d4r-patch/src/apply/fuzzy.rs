//! What can be made of a patch that does not apply: a placement for a person to confirm, or the finding that the
//! lines which it mends are not there.

use std::collections::BTreeMap;
use std::io;

use bstr::ByteSlice;

use super::draft::Draft;
use super::search::Haystack;
use super::{Applier, Refusal, target};
use crate::edit::is_binary;
use crate::text::{chomp, ending};
use crate::{
    Action, CLOSING_MARKER, Cause, Change, Conflict, Content, File, FileDiff, Hunk, LineKind, Merged, Mode,
    OPENING_MARKER, Patch, Tree, TreePath,
};

/// A patch placed as well as it can be.
#[derive(Debug, Clone, Default)]
pub struct Proposal {
    /// The files in which every hunk found a place, and those in which one is between conflict markers.
    pub merged: Merged,
    /// Each liberty that was taken.
    pub remarks: Vec<String>,
}

/// Lines without their white space, so that indentation makes no difference.
fn squeezed<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<Vec<u8>> {
    lines.map(|line| line.iter().filter(|byte| !byte.is_ascii_whitespace()).chain(b"\n").copied().collect()).collect()
}

fn slices(lines: &[Vec<u8>]) -> Vec<&[u8]> {
    lines.iter().map(Vec::as_slice).collect()
}

fn hunks(diff: &FileDiff) -> &[Hunk] {
    if let Content::Hunks(hunks) = &diff.content { hunks } else { &[] }
}

/// Why `tree` cannot be said to have the lines that `patch` changes, if that is so. Ask once the patch has failed.
pub fn absence(patch: &Patch, tree: &dyn Tree) -> io::Result<Option<String>> {
    let (level, mut why) = (target::level(&patch.files, tree), None);
    for diff in patch.files.iter().filter(|diff| !target::may_create(diff)) {
        let path = match &diff.action {
            Action::Rename(from) | Action::Copy(from) => from,
            _ => target::choose(diff, level, tree).unwrap_or(&diff.path),
        };
        let Some(file) = tree.read(path.as_bytes())? else {
            why.get_or_insert(format!("there is no {path}"));
            continue;
        };
        if hunks(diff).is_empty() {
            return Ok(None);
        }
        let file = Haystack::new(file.content.lines_with_terminator().collect());
        for hunk in hunks(diff) {
            // Of a hunk that only adds, the old lines are its context.
            let removed = hunk.lines.chunk_by(|a, b| a.kind == b.kind).filter(|run| run[0].kind == LineKind::Removed);
            let mut runs: Vec<Vec<&[u8]>> = removed.map(|run| run.iter().map(|line| &*line.text).collect()).collect();
            runs.extend(runs.is_empty().then(|| hunk.old_lines().collect()));
            let count = |run: &Vec<&[u8]>| if run.is_empty() { 1 } else { file.matches(run, 0, 0).take(2).count() };
            why.get_or_insert(match runs.iter().map(count).min() {
                Some(0) => format!("{path} lacks the lines that it changes"),
                Some(2) if !hunk.has_context() => {
                    format!("{path} has its lines more than once, and nothing says which")
                }
                _ => return Ok(None),
            });
        }
    }
    Ok(why)
}

/// Places what it can of `patch` in `tree`, with less context than the patch has and whatever the white space.
pub fn propose(patch: &Patch, tree: &dyn Tree) -> io::Result<Proposal> {
    let (level, mut proposal) = (target::level(&patch.files, tree), Proposal::default());
    let (mut files, mut conflicts) = (BTreeMap::<TreePath, Option<File>>::new(), BTreeMap::new());
    for diff in &patch.files {
        let mut applier = Applier { draft: Draft::new(tree), notes: Vec::new(), written: 0 };
        for (path, file) in &files {
            applier.draft.slot(path).map_err(io::Error::other)?.resident = file.clone();
        }
        let path = target::choose(diff, level, &applier.draft).unwrap_or(&diff.path);
        let from = if let Action::Rename(from) | Action::Copy(from) = &diff.action { from } else { path };
        let old = applier.draft.read(from.as_bytes())?;
        let outcome = applier.apply(diff, path).map_err(|failure| super::ApplyError::new(path, failure));
        let error = match outcome.and_then(|_| applier.draft.finish()) {
            Ok(changes) => {
                files = changes.into_iter().map(|change| (change.path, change.file)).collect();
                continue;
            }
            Err(error) => error,
        };
        let is_text = old.as_ref().is_none_or(|old| old.mode.is_regular() && !is_binary(&old.content));
        let has_room = old.is_some() || crate::check_addition(path, tree).is_ok();
        let mut conflict = |cause, draft| {
            let sides = [None, old.clone(), None];
            conflicts.insert(path.clone(), Conflict { path: path.clone(), cause, sides, draft });
        };
        match (error.refusal(), &diff.action) {
            (Refusal::Io(_), _) => return Err(io::Error::other(error)),
            (Refusal::AlreadyApplied | Refusal::AlreadyDeleted, _) => {
                proposal.remarks.push(format!("{path}: has this change already"));
            }
            (_, Action::Delete) => conflict(Cause::ChangedUpstream, old.clone()),
            (refusal, _) if hunks(diff).is_empty() || !is_text || !has_room => {
                conflict(Cause::Obstructed(refusal.to_string()), old.clone());
            }
            _ => {
                let before = old.as_ref().map_or(&[][..], |old| &old.content);
                let (text, is_placed) = place_all(diff, before, |it| proposal.remarks.push(format!("{path}, {it}")));
                let mode = diff.new_mode.or(old.as_ref().map(|old| old.mode)).unwrap_or(Mode::File);
                if matches!(diff.action, Action::Rename(_)) {
                    files.insert(from.clone(), None);
                }
                files.insert(path.clone(), Some(File::new(mode, text)));
                if !is_placed {
                    let why = if old.is_some() { "a hunk fits nowhere" } else { "there is no such file" };
                    conflict(Cause::Obstructed(why.to_owned()), None);
                }
            }
        }
    }
    for (path, conflict) in &mut conflicts {
        conflict.draft = files.remove(path).flatten().or(conflict.draft.take());
    }
    proposal.merged.conflicts = conflicts.into_values().collect();
    proposal.merged.changes = files.into_iter().map(|(path, file)| Change { path, file }).collect();
    proposal.merged.changes.sort_by_key(|change| change.file.is_some());
    Ok(proposal)
}

/// The text with each hunk in its place or between markers, and whether all are in their places.
fn place_all(diff: &FileDiff, old: &[u8], mut remark: impl FnMut(String)) -> (Vec<u8>, bool) {
    let lines: Vec<&[u8]> = old.lines_with_terminator().collect();
    let (loose, end) = (squeezed(lines.iter().copied()), lines.iter().find_map(|line| ending(line)).unwrap_or(b"\n"));
    let (file, mut new) = (Haystack::new(slices(&loose)), Vec::new());
    let mut put = |line: &[u8], is_ours: bool| {
        new.extend(if new.last().is_some_and(|byte| *byte != b'\n') { end } else { b"" });
        new.extend(if is_ours && line.ends_with(b"\n") { [chomp(line), end].concat() } else { line.to_vec() });
    };
    let (mut next, mut drift, mut is_placed) = (0_usize, 0, true);
    for (number, hunk) in (1..).zip(hunks(diff)) {
        let [before, after] = [squeezed(hunk.old_lines()), squeezed(hunk.new_lines())];
        let (before, after) = (slices(&before), slices(&after));
        let (above, below) =
            (hunk.leading_context(), hunk.trailing_context().min(before.len() - hunk.leading_context()));
        let wanted = hunk.old_position.saturating_add_signed(drift);
        // The line at which the hunk's first change goes, with `fuzz` lines of context ignored at each end.
        let find = |side: &[&[u8]], fuzz: usize| {
            let (top, bottom) = (fuzz.min(above), fuzz.min(below));
            let run = Some(&side[top..side.len() - bottom]).filter(|run| !run.is_empty())?;
            let mut places = file.matches(run, wanted + top, next.saturating_sub(above - top));
            places.next().filter(|_| fuzz < above.max(below) || places.next().is_none()).map(|at| at + above - top)
        };
        let found = (0..=above.max(below)).find_map(|fuzz| match (find(&before, fuzz), find(&after, fuzz)) {
            (Some(at), _) => Some(Some((at, fuzz))),
            (None, Some(_)) if fuzz < above.max(below) => Some(None),
            _ => None,
        });
        let (core, length) = (&hunk.lines[above..hunk.lines.len() - below], before.len() - above - below);
        let at = match found {
            Some(None) => {
                remark(format!("hunk {number}: is there already"));
                continue;
            }
            Some(Some((at, _))) => at,
            None => (file.likeliest(&before, wanted) + above).clamp(next, lines.len()),
        };
        lines[next..at].iter().for_each(|line| put(line, false));
        next = at;
        if let Some(Some((_, fuzz))) = found {
            let is_exact = hunk.old_lines().skip(above).zip(&lines[at..]).all(|(a, b)| chomp(a) == chomp(b));
            match (fuzz, is_exact) {
                (0, true) => {}
                (0, false) => {
                    remark(format!("hunk {number}: placed at line {}, where the white space differs", at + 1))
                }
                _ => remark(format!("hunk {number}: placed at line {} with fuzz {fuzz}", at + 1)),
            }
            for line in core {
                match line.kind {
                    LineKind::Added => put(&line.text, true),
                    LineKind::Context => put(lines[next], false),
                    LineKind::Removed => {}
                }
                next += usize::from(line.kind != LineKind::Added);
            }
            drift = at.wrapping_sub(above + hunk.old_position) as isize;
            continue;
        }
        next = if diff.action == Action::Create { lines.len() } else { (at + length).min(lines.len()) };
        put(format!("{OPENING_MARKER}\n").as_bytes(), true);
        lines[at..next].iter().for_each(|line| put(line, false));
        for (marker, other) in [("||||||| expected\n", LineKind::Added), ("=======\n", LineKind::Removed)] {
            put(marker.as_bytes(), true);
            core.iter().filter(|line| line.kind != other).for_each(|line| put(&line.text, true));
        }
        put(format!("{CLOSING_MARKER}\n").as_bytes(), true);
        is_placed = false;
    }
    lines[next..].iter().for_each(|line| put(line, false));
    (new, is_placed)
}
