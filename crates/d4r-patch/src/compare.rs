//! Changes compared with each other.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};

use bstr::ByteSlice;

use crate::edit::is_binary;
use crate::text::{Escaped, chomp};
use crate::write::write_hunks;
use crate::{CLOSING_MARKER, Edit, File, OPENING_MARKER, ObjectId, TreePath, lines};

fn content(side: &Option<(TreePath, File)>) -> &[u8] {
    side.as_ref().map_or(&[], |(_, file)| &file.content)
}

/// A number that adds up over lines, so that what a change adds less what it removes is the same however its diff is cut.
pub fn weight(text: &[u8]) -> u64 {
    let of_line = |line: &[u8]| {
        let mut hasher = DefaultHasher::new();
        chomp(line).hash(&mut hasher);
        hasher.finish()
    };
    text.lines_with_terminator().map(of_line).fold(0, u64::wrapping_add)
}

/// The lines that are removed and those that are added, each sorted.
type Essence<'a> = [Vec<&'a [u8]>; 2];

/// What an edit does, wherever it does it: its kind, and the lines that it removes and adds.
type Gist<'a> = (String, Essence<'a>);

/// An edit's gist, and what each of its stretches adds.
fn gist(edit @ Edit { before, after }: &Edit) -> io::Result<(Gist<'_>, Vec<&[u8]>)> {
    let (old, new) = (content(before), content(after));
    let modes = [before, after].map(|side| side.as_ref().map(|(_, file)| file.mode.bits()));
    let is_rename = edit.paths().next() != Some(edit.path());
    let kind = format!("{:?} {is_rename}", Some(modes).filter(|[old, new]| old != new));
    let (mut sides, mut blocks) = ([Vec::new(), Vec::new()], Vec::new());
    for stretch in lines::diff(old, new)? {
        blocks.push(&new[stretch.new.clone()]);
        sides.iter_mut().zip(lines::essence(old, new, &stretch)).for_each(|(side, lines)| side.extend(lines));
    }
    sides.iter_mut().for_each(|side| side.sort_unstable());
    Ok(((kind, sides), blocks))
}

/// The lines that each stretch adds and that stand only once in their file, so that no diff can cut them otherwise.
/// Their key is the stretch's essence.
fn orders(edits: &[Edit]) -> io::Result<HashMap<Essence<'_>, Vec<&[u8]>>> {
    let mut orders = HashMap::new();
    for Edit { before, after } in edits {
        let (old, new, mut counts) = (content(before), content(after), HashMap::<&[u8], usize>::new());
        new.lines_with_terminator().for_each(|line| *counts.entry(line).or_default() += 1);
        for stretch in lines::diff(old, new)? {
            let added = new[stretch.new.clone()].lines_with_terminator().filter(|line| counts[line] == 1);
            orders.insert(lines::essence(old, new, &stretch), added.collect());
        }
    }
    Ok(orders)
}

/// Whether a stretch adds the same lines as it did, in another order.
fn is_reordered(old: &[Edit], new: &[Edit]) -> io::Result<bool> {
    let (was, is) = (orders(old)?, orders(new)?);
    Ok(was.iter().any(|(essence, was)| {
        let places: HashMap<_, _> = is.get(essence).into_iter().flatten().zip(0usize..).collect();
        !was.iter().filter_map(|line| places.get(line)).is_sorted()
    }))
}

/// The edits as `git range-diff` compares them: with no line number and no blob id.
fn outline(edits: &[Edit]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for edit @ Edit { before, after } in edits {
        let remark = match (before, after) {
            (None, _) => " (new)".to_owned(),
            (_, None) => " (deleted)".to_owned(),
            (Some((from, _)), Some((to, _))) if from != to => format!(" (from {from})"),
            (Some((_, old)), Some((_, new))) if old.mode != new.mode => format!(" (mode {:o})", new.mode.bits()),
            _ => String::new(),
        };
        writeln!(text, " ## {}{remark} ##", edit.path())?;
        let (old, new, mut hunks) = (content(before), content(after), Vec::new());
        match is_binary(old) || is_binary(new) {
            true => writeln!(hunks, " Binary file {:.8} to {:.8}", ObjectId::of_blob(old), ObjectId::of_blob(new))?,
            false => write_hunks(&mut hunks, old, new, 3).map_err(io::Error::other)?,
        }
        text.extend(without_numbers(&hunks));
    }
    Ok(text)
}

fn without_numbers(hunks: &[u8]) -> Vec<u8> {
    let lines = hunks.lines_with_terminator();
    lines.flat_map(|line| if line.starts_with(b"@@") { b"@@\n" } else { line }).copied().collect()
}

/// How a patch's change differs from what it was, as a diff of the two diffs; `None` if it has only moved.
pub fn difference(old: &[Edit], new: &[Edit]) -> io::Result<Option<String>> {
    let [was, is] = [old, new].map(|edits| {
        let mut gists = edits.iter().map(gist).collect::<io::Result<Vec<_>>>()?;
        gists.sort();
        io::Result::<(Vec<_>, Vec<_>)>::Ok(gists.into_iter().unzip())
    });
    let (was, is) = (was?, is?);
    if was.0 == is.0 && (was.1 == is.1 || !is_reordered(old, new)?) {
        return Ok(None);
    }
    let mut hunks = Vec::new();
    write_hunks(&mut hunks, &outline(old)?, &outline(new)?, 3).map_err(io::Error::other)?;
    let shown = |line: &[u8]| Vec::from_iter(line.split_str("\t").map(|part| Escaped(part).to_string())).join("\t");
    Ok(Some(Vec::from_iter(without_numbers(&hunks).lines().map(shown)).join("\n")))
}

/// Where each stretch from one conflict marker to the other lies in `draft`.
pub fn clashes(draft: &[u8]) -> Vec<std::ops::Range<usize>> {
    let (mut found, mut start, mut at) = (Vec::new(), None, 0);
    for line in draft.lines_with_terminator() {
        start = start.or((chomp(line) == OPENING_MARKER.as_bytes()).then_some(at));
        at += line.len();
        found.extend(start.take_if(|_| chomp(line) == CLOSING_MARKER.as_bytes()).map(|start| start..at));
    }
    found
}

/// What `resolved` has in the place of each of the [`clashes`] of `draft`, if nothing else was changed.
pub fn learn_clashes<'a>(draft: &[u8], resolved: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    let clashes = clashes(draft);
    let mut rest =
        resolved.strip_prefix(&draft[..clashes.first()?.start])?.strip_suffix(&draft[clashes.last()?.end..])?;
    let mut answers = Vec::new();
    for between in clashes.windows(2).map(|pair| &draft[pair[0].end..pair[1].start]) {
        let at = lines::only_place(rest, between)?;
        answers.push(&rest[..at]);
        rest = &rest[at + between.len()..];
    }
    answers.push(rest);
    Some(answers)
}
