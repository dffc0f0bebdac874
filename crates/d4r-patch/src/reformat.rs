//! Merges a change into a text that upstream has laid out anew, with other indentation, spacing or line ends.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;

use bstr::ByteSlice;

use crate::lines::{self, Stretch};
use crate::text::{chomp, ending};

/// How many lines around a change are asked what became of an indentation. The nearest that have it must agree.
const REACHES: [usize; 3] = [0, 3, 200];

/// The text without its layout, line for line. Between quotes a space may matter, so such a line is only trimmed.
pub(crate) fn bare(text: &[u8]) -> Vec<u8> {
    let mut bare = Vec::with_capacity(text.len());
    for line in text.lines().map(<[u8]>::trim_ascii) {
        match memchr::memchr2(b'"', b'\'', line) {
            Some(_) => bare.extend_from_slice(line),
            None => bare.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace())),
        }
        bare.push(b'\n');
    }
    bare
}

/// What differs between two texts, as ranges of lines.
fn diff_by_line(old: &[u8], new: &[u8]) -> io::Result<Vec<Stretch>> {
    let [old_ends, new_ends] = [old, new].map(|text| {
        let ends = text.lines_with_terminator().scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        Vec::from_iter(ends)
    });
    let numbers = |ends: &[usize], bytes: Range<usize>| {
        ends.partition_point(|end| *end <= bytes.start)..ends.partition_point(|end| *end <= bytes.end)
    };
    let numbered = |it: Stretch| Stretch { old: numbers(&old_ends, it.old), new: numbers(&new_ends, it.new) };
    Ok(lines::diff(old, new)?.into_iter().map(numbered).collect())
}

fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// The lines of the base and of upstream's text, and which of them are the same but for their layout.
struct Relaid<'a> {
    base: Vec<&'a [u8]>,
    ours: Vec<&'a [u8]>,
    /// Where upstream has changed more than the layout.
    changes: Vec<Stretch>,
}

impl<'a> Relaid<'a> {
    /// Where the base's line `at` is now, or would be.
    fn place(&self, at: usize) -> usize {
        match self.changes[..self.changes.partition_point(|it| it.old.end <= at)].last() {
            Some(above) => above.new.end + (at - above.old.end),
            None => at,
        }
    }

    /// Each line within `reach` of `lines` that upstream has kept: as it was, and as it is.
    fn around(&self, lines: &Range<usize>, reach: usize) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let near = lines.start.saturating_sub(reach)..(lines.end + reach).min(self.base.len());
        let is_kept = |at: &usize| !lines::touching(&self.changes, &(*at..*at)).iter().any(|it| it.old.contains(at));
        near.filter(is_kept).map(|at| (self.base[at], self.ours[self.place(at)]))
    }

    /// `line`, which replaces some of `lines`, in their new layout.
    fn lay_out(&self, line: &[u8], lines: &Range<usize>) -> Option<Vec<u8>> {
        let (own, [.., widest]) = (indentation(line), REACHES);
        let written = |reach| self.around(lines, reach).filter(|(old, _)| !old.trim_ascii().is_empty());
        let alike = |reach| written(reach).filter(|(old, _)| indentation(old) == own).map(|(_, new)| indentation(new));
        let indent = match REACHES.into_iter().map(|it| BTreeSet::from_iter(alike(it))).find(|it| !it.is_empty()) {
            _ if line.trim_ascii().is_empty() => own,
            Some(found) => found.first().copied().filter(|_| found.len() == 1)?,
            None => written(widest).all(|(old, new)| indentation(old) == indentation(new)).then_some(own)?,
        };
        let converted = self.around(lines, 1).find(|(old, new)| ending(old) == ending(line) && ending(new).is_some());
        let end = ending(line).map(|own| converted.and_then(|(_, new)| ending(new)).unwrap_or(own));
        Some([indent, &chomp(line)[own.len()..], end.unwrap_or_default()].concat())
    }
}

/// The merge of texts that conflict only because `ours` has another layout, and may have moved lines too. The lines of
/// `theirs` take on that layout.
pub(crate) fn merge(texts @ [base, ours, theirs]: [&[u8]; 3]) -> io::Result<Option<Vec<u8>>> {
    let ([bare_base, bare_ours], mut layouts) = ([base, ours].map(bare), HashMap::new());
    for (bare, line) in bare_ours.lines().zip(ours.lines_with_terminator()).filter(|(_, line)| line.ends_with(b"\n")) {
        layouts
            .entry(bare)
            .and_modify(|only: &mut Option<_>| *only = only.filter(|it| *it == line))
            .or_insert(Some(line));
    }
    let pairs = bare_base.lines().zip(base.lines_with_terminator());
    if pairs.clone().all(|(bare, line)| layouts.get(bare).is_none_or(|only| *only == Some(line))) {
        return Ok(None);
    }
    let own = diff_by_line(base, theirs)?;
    if let Some(text) = merge_in_place(texts, diff_by_line(&bare_base, &bare_ours)?, &own) {
        return Ok(Some(text));
    }
    // A line that upstream has in just one layout is known wherever it has gone.
    let relaid =
        Vec::from_iter(pairs.map(|(bare, line)| layouts.get(bare).copied().flatten().unwrap_or(line))).concat();
    let theirs = merge_in_place([base, &relaid, theirs], Vec::new(), &own);
    theirs.map_or(Ok(None), |theirs| lines::merge_moved([&relaid, ours, &theirs]))
}

/// `changes` are the lines in which `ours` differs by more than their layout, and `own` those in which `theirs` differs.
fn merge_in_place([base, ours, theirs]: [&[u8]; 3], changes: Vec<Stretch>, own: &[Stretch]) -> Option<Vec<u8>> {
    let [base_lines, our_lines, new] = [base, ours, theirs].map(|text| Vec::from_iter(text.lines_with_terminator()));
    let relaid = Relaid { changes, base: base_lines, ours: our_lines };
    let (mut merged, mut next) = (Vec::new(), 0);
    for Stretch { old, new: added } in own {
        if !lines::touching(&relaid.changes, old).is_empty() {
            return None;
        }
        let (start, added) = (relaid.place(old.start), &new[added.clone()]);
        let (was, is) = (relaid.base[old.clone()].concat(), relaid.ours[start..start + old.len()].concat());
        merged.extend(relaid.ours[next..start].concat());
        // Two new layouts of one line are a true clash. So is an addition below a line that has lost its end.
        if (was != is && bare(&was) == bare(&added.concat())) || merged.last().is_some_and(|byte| *byte != b'\n') {
            return None;
        }
        for line in added {
            merged.extend(relaid.lay_out(line, old)?);
        }
        next = start + old.len();
    }
    merged.extend(relaid.ours[next..].concat());
    Some(merged)
}
