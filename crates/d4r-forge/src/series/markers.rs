//! Conflict markers, the forge's or git's. None may become part of a patch.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use d4r_patch::{Content, Edit, LineKind};

use super::Step;
use crate::system::error::{Failure, fail};

/// The length of a marker, unless the attribute `conflict-marker-size` makes it longer.
const LENGTH: usize = 7;

/// Each marker of a text, with its line's number.
fn markers<'a>(path: &[u8], text: &'a [u8]) -> impl Iterator<Item = (usize, &'a [u8])> {
    let is_prose = [".md", ".rst", ".adoc"].iter().any(|ending| path.ends_with(ending.as_bytes()));
    let lines = text.lines().take(if text.contains(&0) { 0 } else { usize::MAX });
    let mut above: &[u8] = b"";
    (1..).zip(lines).filter(move |&(_, line)| {
        let run = line.iter().take_while(|byte| Some(*byte) == line.first()).count();
        let is_title = std::mem::replace(&mut above, line).chars().take(LENGTH + 1).count() == LENGTH;
        match line.first() {
            Some(b'<' | b'>' | b'|') if run == line.len() => run == LENGTH,
            Some(b'<' | b'>' | b'|') => run >= LENGTH && line[run] == b' ' && line.last() != line.first(),
            // This one also underlines a heading.
            Some(b'=') => run == LENGTH && run == line.len() && !is_prose && !is_title,
            _ => false,
        }
    })
}

/// The line of the first marker in `text` that none of `sources` accounts for.
pub fn first_new(path: &[u8], text: &[u8], sources: &[&[u8]]) -> Option<usize> {
    let mut known: BTreeMap<&[u8], usize> = BTreeMap::new();
    let found: Vec<_> = markers(path, text).collect();
    for line in sources.iter().filter(|_| !found.is_empty()).flat_map(|source| source.lines()) {
        *known.entry(line).or_default() += 1;
    }
    let mut is_known = |line| known.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    found.into_iter().find(|(_, line)| !is_known(*line)).map(|(number, _)| number)
}

/// The lines like markers that these patches add. A person has put them there on purpose, as in a test of a merge tool.
pub fn meant(steps: &[Step]) -> Vec<u8> {
    let hunks = steps.iter().flat_map(|step| &step.patch.files).flat_map(|diff| match &diff.content {
        Content::Hunks(hunks) => &hunks[..],
        _ => &[],
    });
    let added = hunks.flat_map(|hunk| &hunk.lines).filter(|line| line.kind == LineKind::Added);
    let like_markers = added.filter(|line| markers(b"", &line.text).next().is_some());
    bstr::join("\n", like_markers.map(|line| line.text.trim_end_with(|c| c == '\n')))
}

/// Where these edits add a marker that is not `meant`, as `PATH, line N`.
pub fn added(edits: &[Edit], meant: &[u8]) -> Option<String> {
    edits.iter().find_map(|Edit { before, after }| {
        let ((path, file), before) = (after.as_ref()?, before.as_ref().map_or(&[][..], |(_, file)| &file.content));
        first_new(path.as_bytes(), &file.content, &[before, meant]).map(|line| format!("{path}, line {line}"))
    })
}

/// Refuses what `what` would write.
pub fn refusal(what: impl std::fmt::Display, place: &str) -> Failure {
    fail(format!("{what} holds a conflict marker: {place}"))
        .hint("resolve the conflict; a line that only looks like a marker can be added by a patch file written by hand")
}
