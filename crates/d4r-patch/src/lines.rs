//! Texts compared and merged by lines, with libgit2's xdiff: the algorithm of `git am -3`.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;

/// From this many bytes on, it pays to avoid comparing all of a text.
pub(crate) const LARGE: usize = 64 << 10;

/// Whole lines that differ between two texts, as ranges of bytes. One of the two may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Stretch {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Whether two ranges overlap or abut, which is when changes to them conflict.
pub(crate) fn touch(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start <= b.end && b.start <= a.end
}

/// Those of the ordered `stretches` that touch `old`.
pub(crate) fn touching<'a>(stretches: &'a [Stretch], old: &Range<usize>) -> &'a [Stretch] {
    let first = stretches.partition_point(|it| it.old.end < old.start);
    &stretches[first..first + stretches[first..].partition_point(|it| it.old.start <= old.end)]
}

/// One stretch from the first line that differs to the last.
fn span(old: &[u8], new: &[u8]) -> Stretch {
    const BLOCK: usize = 256;
    let blocks = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count() * BLOCK;
    let same = blocks + old[blocks..].iter().zip(&new[blocks..]).take_while(|(a, b)| a == b).count();
    let start = old[..same].rfind_byte(b'\n').map_or(0, |end| end + 1);
    let (a, b) = (&old[start..], &new[start..]);
    let blocks = a.rchunks_exact(BLOCK).zip(b.rchunks_exact(BLOCK)).take_while(|(a, b)| a == b).count() * BLOCK;
    let [rest_a, rest_b] = [a, b].map(|text| text[..text.len() - blocks].iter().rev());
    let mut tail = blocks + rest_a.zip(rest_b).take_while(|(a, b)| a == b).count();
    if [a, b].iter().any(|text| text[..text.len() - tail].last().is_some_and(|byte| *byte != b'\n')) {
        tail = a[a.len() - tail..].find_byte(b'\n').map_or(0, |end| tail - end - 1);
    }
    Stretch { old: start..old.len() - tail, new: start..new.len() - tail }
}

/// The texts with a number in place of each line, the same for equal lines. libgit2 takes a slow hash of all that it
/// compares, which for the texts themselves would cost twice as much as the comparison.
fn numbered(texts: [&[u8]; 2]) -> [Vec<u8>; 2] {
    let mut numbers = HashMap::with_capacity(memchr::memchr_iter(b'\n', texts[0]).count());
    texts.map(|text| {
        let mut short = Vec::new();
        for line in text.lines_with_terminator() {
            let next = numbers.len();
            let number = *numbers.entry(line).or_insert(next);
            // Seven bits to a byte, with the eighth set, so that none is a line end.
            let digits = std::iter::successors(Some(number), |rest| Some(rest >> 7).filter(|rest| *rest > 0));
            short.extend(digits.map(|digit| digit as u8 | 0x80).chain([b'\n']));
        }
        short
    })
}

/// What differs between two texts, in order.
pub(crate) fn diff(old: &[u8], new: &[u8]) -> io::Result<Vec<Stretch>> {
    let span = span(old, new);
    let (a, b) = (&old[span.old.clone()], &new[span.new.clone()]);
    if a.is_empty() || b.is_empty() {
        return Ok(Vec::from_iter((a != b).then_some(span)));
    }
    let mut options = git2::DiffOptions::new();
    options.context_lines(0).force_text(true);
    let [short_a, short_b] = numbered([a, b]);
    let patch =
        git2::Patch::from_buffers(&short_a, None, &short_b, None, Some(&mut options)).map_err(io::Error::other)?;
    let [old_starts, new_starts] = [a, b].map(|text| {
        let ends = memchr::memchr_iter(b'\n', text).map(|end| span.old.start + end + 1);
        Vec::from_iter([span.old.start].into_iter().chain(ends).chain([span.old.start + text.len()]))
    });
    // A side with no lines names the line before it.
    let bytes = |starts: &[usize], line: u32, count: u32| {
        let first = (line - u32::from(count > 0)) as usize;
        starts[first]..starts[first + count as usize]
    };
    let stretch = |index| {
        let (hunk, _) = patch.hunk(index).map_err(io::Error::other)?;
        let old = bytes(&old_starts, hunk.old_start(), hunk.old_lines());
        Ok(Stretch { old, new: bytes(&new_starts, hunk.new_start(), hunk.new_lines()) })
    };
    (0..patch.num_hunks()).map(stretch).collect()
}

/// Where these whole lines stand in `text`.
pub(crate) fn places<'a>(text: &'a [u8], lines: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let (finder, mut from) = (memmem::Finder::new(lines), 0);
    let overlapping = std::iter::from_fn(move || {
        let at = from + finder.find(text.get(from..).filter(|_| !lines.is_empty())?)?;
        from = at + 1;
        Some(at)
    });
    overlapping.filter(move |at| {
        (*at == 0 || text[at - 1] == b'\n') && (lines.ends_with(b"\n") || at + lines.len() == text.len())
    })
}

pub(crate) fn only_place(text: &[u8], lines: &[u8]) -> Option<usize> {
    let mut places = places(text, lines);
    places.next().filter(|_| places.next().is_none())
}

/// `lines` of `text`, with so many more above and below.
pub(crate) fn widened(text: &[u8], lines: &Range<usize>, [above, below]: [usize; 2]) -> Range<usize> {
    let up: usize = text[..lines.start].lines_with_terminator().rev().take(above).map(<[u8]>::len).sum();
    let down: usize = text[lines.end..].lines_with_terminator().take(below).map(<[u8]>::len).sum();
    lines.start - up..lines.end + down
}

/// The place in `ours` of a stretch of theirs, if its old lines and the `context` around them stand once in the base
/// and once in `ours`, and the result does not stand there yet.
fn anchored([base, ours, theirs]: [&[u8]; 3], stretch: &Stretch, context: [usize; 2]) -> Option<Range<usize>> {
    let wide = widened(base, &stretch.old, context);
    let (up, down, old) = (stretch.old.start - wide.start, wide.end - stretch.old.end, &base[wide]);
    let new = [&old[..up], &theirs[stretch.new.clone()], &old[old.len() - down..]].concat();
    let at = only_place(ours, old).filter(|_| only_place(base, old).is_some())?;
    // Context that an edge of the file cut short proves nothing about that side.
    let keeps_edges = (up > 0 || at == 0) && (down > 0 || at + old.len() == ours.len());
    (keeps_edges && places(ours, &new).next().is_none()).then(|| at + up..at + up + stretch.old.len())
}

/// `text` with these ordered ranges replaced.
fn spliced<'a>(text: &[u8], pieces: impl IntoIterator<Item = (Range<usize>, &'a [u8])>) -> Vec<u8> {
    let (mut result, mut next) = (Vec::with_capacity(text.len()), 0);
    for (range, piece) in pieces {
        result.extend_from_slice(&text[next..range.start]);
        result.extend_from_slice(piece);
        next = range.end;
    }
    result.extend_from_slice(&text[next..]);
    result
}

/// What a merge of the base, our and their text does where both sides changed the same lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// It fails. Showing the base's lines makes xdiff find fewer agreements, so this one judges.
    Judge,
    /// It shows all three between markers.
    Draft,
    /// It takes the lines of both.
    Union,
}

/// Whether the texts merge, and the result.
pub(crate) fn xdiff(texts: [&[u8]; 3], style: Style) -> io::Result<(bool, Vec<u8>)> {
    // `git2::merge_file` does not start the library itself; this does.
    drop(git2::Buf::new());
    let [base, ours, theirs] = texts.map(|text| {
        let mut input = git2::MergeFileInput::new();
        input.content(text);
        input
    });
    let mut options = git2::MergeFileOptions::new();
    options.our_label("upstream").ancestor_label("pin").their_label("patch").style_diff3(style == Style::Draft);
    options.favor(if style == Style::Union { git2::FileFavor::Union } else { git2::FileFavor::Normal });
    let result = git2::merge_file(&base, &ours, &theirs, Some(&mut options)).map_err(io::Error::other)?;
    Ok((result.is_automergeable(), result.content().to_vec()))
}

/// The merge of the base, our and their text, if there is one.
pub(crate) fn merge(texts @ [base, ours, theirs]: [&[u8]; 3]) -> io::Result<Option<Vec<u8>>> {
    if base == ours || base == theirs || ours == theirs {
        return Ok(Some(if base == ours { theirs } else { ours }.to_vec()));
    }
    // A change far from the other side's needs no comparison of the whole of a large file.
    for [kept, changed] in [[ours, theirs], [theirs, ours]].into_iter().filter(|[kept, _]| kept.len() > LARGE) {
        let change = span(base, changed);
        if change.old.len() < LARGE
            && let Some(place) = anchored([base, kept, changed], &change, [25, 25])
        {
            return Ok(Some(spliced(kept, [(place, &changed[change.new])])));
        }
    }
    xdiff(texts, Style::Judge).map(|(is_clean, text)| is_clean.then_some(text))
}

/// The merge of texts that conflict only because `ours` has moved lines that `theirs` changes.
pub(crate) fn merge_moved(texts @ [base, ours, theirs]: [&[u8]; 3]) -> io::Result<Option<Vec<u8>>> {
    // Each search reads the whole of two texts. After so many in vain, the conflict is a real one.
    const MOST_MISSES: usize = 32;
    let (mut moved, mut others, mut misses) = (Vec::new(), Vec::new(), 0);
    let (own, upstream) = (diff(base, theirs)?, diff(base, ours)?);
    for stretch in &own {
        let has_left = touching(&upstream, &stretch.old).iter().any(|it| !it.old.is_empty());
        let find = || [[3, 3], [1, 3], [3, 1]].iter().find_map(|around| anchored(texts, stretch, *around));
        let place = has_left.then(find).flatten();
        misses += usize::from(has_left && place.is_none());
        match place {
            _ if misses > MOST_MISSES => return Ok(None),
            Some(place) => moved.push((place, &theirs[stretch.new.clone()])),
            None => others.push((stretch.old.clone(), &theirs[stretch.new.clone()])),
        }
    }
    moved.sort_by_key(|(place, _)| place.start);
    if moved.is_empty() || moved.windows(2).any(|pair| touch(&pair[0].0, &pair[1].0)) {
        return Ok(None);
    }
    merge([base, &spliced(ours, moved), &spliced(base, others)])
}

/// The longest of these lines, which is the likeliest to be found nowhere else.
pub(crate) fn longest<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Option<&'a [u8]> {
    texts.into_iter().flat_map(<[u8]>::lines_with_terminator).max_by_key(|line| line.len())
}

/// The lines that a stretch removes and adds, in an order that does not depend on where like lines let it slide.
pub(crate) fn essence<'a>(old: &'a [u8], new: &'a [u8], stretch: &Stretch) -> [Vec<&'a [u8]>; 2] {
    [&old[stretch.old.clone()], &new[stretch.new.clone()]].map(|text| {
        let mut lines: Vec<&[u8]> = text.lines_with_terminator().collect();
        lines.sort_unstable();
        lines
    })
}
