//! Where each hunk goes, and whether it has been applied before.
//!
//! All of a hunk's old lines must match; of several matches the nearest to the stated line wins. That alone would apply
//! a patch twice when a like block stands elsewhere, so the hunks' new lines are looked for too, and the side that fits
//! the stated lines better decides.

use super::blob::Blob;
use super::error::{Edge, Failure, Mismatch, Refusal};
use super::search::Haystack;
use crate::Hunk;

/// One side of a hunk, to be found in the file.
struct Side<'a> {
    hunk: &'a Hunk,
    lines: Vec<&'a [u8]>,
    position: usize,
}

/// Where the sides of all hunks were found.
#[derive(Default)]
struct Placement {
    starts: Vec<usize>,
    /// The sum of the distances from where each hunk was expected.
    distance: usize,
    /// How many lines matched.
    lines: usize,
    /// How far the last hunk was from its stated line. The next is expected to be as far.
    drift: isize,
    /// The line after the last hunk's last change. Hunks may share context, but no more.
    floor: usize,
}

impl Placement {
    fn wanted(&self, side: &Side) -> usize {
        side.position.saturating_add_signed(self.drift)
    }

    fn push(&mut self, side: &Side, at: usize) {
        self.starts.push(at);
        self.distance += at.abs_diff(self.wanted(side));
        self.lines += side.lines.len();
        self.drift = at.wrapping_sub(side.position) as isize;
        self.floor = at + side.lines.len() - side.hunk.trailing_context();
    }
}

impl<'a> Side<'a> {
    fn before(hunk: &'a Hunk) -> Self {
        Self { hunk, lines: hunk.old_lines().collect(), position: hunk.old_position }
    }

    fn after(hunk: &'a Hunk) -> Self {
        Self { hunk, lines: hunk.new_lines().collect(), position: hunk.new_position }
    }

    /// Context is cut short only by an edge of the file, so such a hunk belongs at that edge.
    fn at_start(&self) -> bool {
        self.hunk.old_position == 0 && self.hunk.leading_context() < self.hunk.trailing_context()
    }

    fn at_end(&self) -> bool {
        (self.hunk.has_context() && self.hunk.trailing_context() == 0)
            || self.hunk.lines.iter().any(|line| !line.text.ends_with(b"\n"))
    }

    /// The edge that the hunk belongs at and would miss from `at`.
    fn missed_edge(&self, file: &Haystack, at: usize) -> Option<Edge> {
        if self.at_start() && at != 0 {
            Some(Edge::Start)
        } else {
            (self.at_end() && at + self.lines.len() != file.lines.len()).then_some(Edge::End)
        }
    }

    fn fits(&self, file: &Haystack, at: usize) -> bool {
        file.has_at(&self.lines, at) && self.missed_edge(file, at).is_none()
    }

    fn find(&self, file: &Haystack, wanted: usize, floor: usize) -> Option<usize> {
        let at = if !self.hunk.has_context() {
            self.only_match(file)?
        } else if self.at_start() {
            0
        } else if self.at_end() {
            file.lines.len().checked_sub(self.lines.len())?
        } else {
            file.nearest(&self.lines, wanted, floor)?
        };
        (at >= floor && self.fits(file, at)).then_some(at)
    }

    fn only_match(&self, file: &Haystack) -> Option<usize> {
        if self.lines.is_empty() {
            return file.lines.is_empty().then_some(0);
        }
        let mut matches = file.matches(&self.lines, 0, 0);
        matches.next().filter(|_| matches.next().is_none())
    }
}

/// The line at which each hunk's old lines start.
pub(super) fn place(hunks: &[Hunk], file: &Haystack, blob: &Blob) -> Result<Vec<usize>, Failure> {
    if blob.is_old
        && let Some(stated) = as_stated(hunks.iter().map(Side::before), file)
    {
        return Ok(stated.starts);
    }
    let forward = place_old(hunks, file, blob).or_else(|failure| place_apart(hunks, file).ok_or(failure));
    let applied = match &forward {
        // Nothing fits better than an exact fit, so there is no need to search.
        Ok(old) if old.distance == 0 => {
            as_stated(hunks.iter().map(Side::after), file).is_some_and(|new| new.lines > old.lines)
        }
        Ok(old) => place_new(hunks, file, false)
            .is_some_and(|new| new.distance < old.distance || (new.distance == old.distance && new.lines > old.lines)),
        Err(_) => place_new(hunks, file, true).is_some(),
    };
    if applied && !blob.is_old { Err(Refusal::AlreadyApplied.in_hunk(0)) } else { Ok(forward?.starts) }
}

fn as_stated<'a>(sides: impl Iterator<Item = Side<'a>>, file: &Haystack) -> Option<Placement> {
    let mut placement = Placement::default();
    for side in sides {
        if side.position < placement.floor || !side.fits(file, side.position) {
            return None;
        }
        placement.push(&side, side.position);
    }
    Some(placement)
}

fn place_old(hunks: &[Hunk], file: &Haystack, blob: &Blob) -> Result<Placement, Failure> {
    let mut placement = Placement::default();
    for (index, hunk) in hunks.iter().enumerate() {
        let old = Side::before(hunk);
        let wanted = placement.wanted(&old);
        let found = old.find(file, wanted, placement.floor);
        // This hunk alone may be applied: its result stands just where it belongs, and any match is another block.
        let is_elsewhere = |at: usize| at.abs_diff(wanted) >= old.lines.len().max(hunk.new_lines().count());
        if hunk.has_context() && !blob.is_old && found.is_none_or(is_elsewhere) && Side::after(hunk).fits(file, wanted)
        {
            return Err(Refusal::PartlyApplied.in_hunk(index));
        }
        placement.push(&old, found.ok_or_else(|| explain(&old, wanted, file, blob).in_hunk(index))?);
    }
    Ok(placement)
}

/// Places hunks in any order, if each fits in just one place and no two share more than context.
fn place_apart(hunks: &[Hunk], file: &Haystack) -> Option<Placement> {
    let (mut placement, mut spans) = (Placement::default(), Vec::new());
    for old in hunks.iter().map(Side::before) {
        let at = old.only_match(file).filter(|&at| old.fits(file, at) && !old.lines.is_empty())?;
        placement.push(&old, at);
        spans.push((at, placement.floor));
    }
    spans.sort_unstable();
    let is_apart = |pair: &[(usize, usize)]| pair[0].0 < pair[1].0 && pair[0].1 <= pair[1].0;
    (!placement.starts.is_sorted() && spans.windows(2).all(is_apart)).then_some(placement)
}

/// Finds the hunks' results. Lines without context are weak evidence: they count only where the patch puts them,
/// unless the patch `failed` anyway.
fn place_new(hunks: &[Hunk], file: &Haystack, failed: bool) -> Option<Placement> {
    let mut placement = Placement::default();
    for new in hunks.iter().map(Side::after).filter(|new| !new.lines.is_empty()) {
        let wanted = placement.wanted(&new);
        let at = match new.hunk.has_context() {
            false if file.has_at(&new.lines, wanted) => wanted,
            false if !failed => return None,
            _ => new.find(file, wanted, placement.floor)?,
        };
        placement.push(&new, at);
    }
    (placement.lines > 0).then_some(placement)
}

/// Why a hunk was not found.
fn explain(old: &Side, wanted: usize, file: &Haystack, blob: &Blob) -> Refusal {
    let no_context = |why| Refusal::NoContext { why, recorded: blob.recorded.cloned(), found: blob.id() };
    if old.lines.is_empty() {
        return no_context("it removes no lines");
    }
    let Some(at) = file.nearest(&old.lines, wanted, 0) else {
        return Refusal::Mismatch(mismatch(&old.lines, file, file.likeliest(&old.lines, wanted), None));
    };
    if !old.hunk.has_context() && old.only_match(file).is_none() {
        return no_context("its removed lines occur more than once");
    }
    match old.missed_edge(file, at) {
        Some(edge) => Refusal::Mismatch(mismatch(&old.lines, file, at, Some(edge))),
        None => Refusal::OutOfOrder,
    }
}

/// Shows `expected` against the file's lines from `at` on.
pub(super) fn mismatch(expected: &[&[u8]], file: &Haystack, at: usize, edge: Option<Edge>) -> Box<Mismatch> {
    const AROUND: usize = 3;
    let excerpt = |lines: &[&[u8]], from: usize, count: usize| -> Vec<Vec<u8>> {
        lines.iter().skip(from).take(count).map(|line| line.to_vec()).collect()
    };
    if edge == Some(Edge::Start) {
        let (expected, found) = (excerpt(expected, 0, AROUND), excerpt(&file.lines, 0, AROUND));
        return Box::new(Mismatch { first_line: 1, line: 1, expected, found, edge });
    }
    let common = file.common(expected, at);
    let skipped = common.saturating_sub(AROUND);
    let count = (common + 1 + AROUND).min(expected.len().max(common + 1)) - skipped;
    let (expected, found) = (excerpt(expected, skipped, count), excerpt(&file.lines, at + skipped, count));
    Box::new(Mismatch { first_line: at + skipped + 1, line: at + common + 1, expected, found, edge })
}
