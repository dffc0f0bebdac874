//! What one commit of upstream's does about one change of ours to a text: makes it, or takes it out again.

use std::collections::HashSet;
use std::io;

use bstr::ByteSlice;

use crate::lines::{self, Stretch, essence, places, touching};
use crate::reformat;

/// Whether the commit that turned `prior` into `ours` made each of the changes from the base to `theirs`, in its place.
/// This sees an adoption whose neighbouring lines differ from the pin's, or change with it, which a merge takes for a
/// conflict.
pub(super) fn is_made([base, ours, theirs]: [&[u8]; 3], prior: &dyn Fn() -> io::Result<Vec<u8>>) -> io::Result<bool> {
    let own = lines::diff(base, theirs)?;
    let has = |text: &[u8], lines: &[u8]| lines::longest([lines]).is_none_or(|it| places(text, it).next().is_some());
    if !own.iter().all(|stretch| has(ours, &theirs[stretch.new.clone()])) {
        return Ok(false);
    }
    let prior = prior()?;
    let commit = lines::diff(&prior, ours)?;
    let made: HashSet<_> = commit.iter().map(|stretch| essence(&prior, ours, stretch)).collect();
    let (alone, others): (Vec<_>, Vec<_>) = own.iter().partition(|it| made.contains(&essence(base, theirs, it)));
    let is_written = |added: &[u8]| commit.iter().any(|it| places(&ours[it.new.clone()], added).next().is_some());
    if !others.iter().map(|stretch| &theirs[stretch.new.clone()]).all(|added| has_words(added) && is_written(added)) {
        return Ok(false);
    }
    let upstream = lines::diff(base, ours)?;
    // Within a larger change, only an unchanged line right above or below shows that these lines are ours.
    let is_within = |stretch: &Stretch| {
        touching(&upstream, &stretch.old).iter().any(|Stretch { old, new }| {
            let (text, added) = (&ours[new.clone()], &theirs[stretch.new.clone()]);
            let is_anchored = |at: usize| {
                *old == stretch.old
                    || (old.start == stretch.old.start && at == 0)
                    || (old.end == stretch.old.end && at + added.len() == text.len())
            };
            old.start <= stretch.old.start && stretch.old.end <= old.end && places(text, added).any(is_anchored)
        })
    };
    let is_in_place = |stretch: &Stretch| match touching(&upstream, &stretch.old) {
        [] => false,
        near => has(&ours[near[0].new.start..near[near.len() - 1].new.end], &theirs[stretch.new.clone()]),
    };
    Ok(alone.into_iter().all(is_in_place)
        && others.into_iter().all(is_within)
        && !missing(&own, [base, ours, theirs])?.contains(&true))
}

/// The same, whatever the layout of the lines. A change that is about layout itself, even in part, is not seen so.
pub(super) fn is_made_in_other_layout(
    texts @ [base, ours, theirs]: [&[u8]; 3],
    prior: &dyn Fn() -> io::Result<Vec<u8>>,
) -> io::Result<bool> {
    let own = lines::diff(base, theirs)?;
    // Most conflicts end here, before any text is copied.
    let words = own.iter().flat_map(|it| theirs[it.new.clone()].split(|byte| !byte.is_ascii_alphanumeric()));
    if words.max_by_key(|word| word.len()).is_some_and(|word| !ours.contains_str(word)) {
        return Ok(false);
    }
    let bare = texts.map(reformat::bare);
    let size = |old: &[u8], new: &[u8], stretches: &[Stretch]| -> usize {
        stretches.iter().map(|it| old[it.old.clone()].lines().count() + new[it.new.clone()].lines().count()).sum()
    };
    Ok(size(base, theirs, &own) == size(&bare[0], &bare[2], &lines::diff(&bare[0], &bare[2])?)
        && is_made(bare.each_ref().map(|text| &text[..]), &|| Ok(reformat::bare(&prior()?)))?)
}

/// For each of our `own` stretches, whether `ours` is as the base there: neither changed so, nor in another way.
pub(super) fn missing(own: &[Stretch], texts @ [base, ours, _]: [&[u8]; 3]) -> io::Result<Vec<bool>> {
    let upstream = lines::diff(base, ours)?;
    Ok(own.iter().map(|stretch| is_missing(stretch, touching(&upstream, &stretch.old), texts)).collect())
}

/// Whether `theirs` has a hunk that `ours` lacks, or one with all of upstream's lines in that place and more.
pub(super) fn goes_further(texts @ [base, ours, theirs]: [&[u8]; 3]) -> io::Result<bool> {
    let upstream = lines::diff(base, ours)?;
    Ok(lines::diff(base, theirs)?.iter().any(|stretch| {
        let (near, added) = (touching(&upstream, &stretch.old), &theirs[stretch.new.clone()]);
        let is_in = |text: &[u8], line: &[u8]| places(text, line).next().is_some();
        let is_part = |it: &Stretch| {
            !it.new.is_empty() && ours[it.new.clone()].lines_with_terminator().all(|line| is_in(added, line))
        };
        is_missing(stretch, near, texts)
            || (matches!(near, [only] if only.old == stretch.old && is_part(only))
                && added.lines_with_terminator().any(|line| has_words(line) && !is_in(ours, line)))
    }))
}

/// A brace or a blank line turns up by chance.
fn has_words(lines: &[u8]) -> bool {
    lines.iter().any(u8::is_ascii_alphanumeric)
}

/// Whether `ours` is as the base at one stretch, given those of upstream's that touch it.
fn is_missing(stretch: &Stretch, near: &[Stretch], [base, ours, theirs]: [&[u8]; 3]) -> bool {
    let (removed, added) = (&base[stretch.old.clone()], &theirs[stretch.new.clone()]);
    let is_rewritten = |it: &Stretch| match removed.is_empty() {
        true => !it.new.is_empty(),
        false => it.old.start < stretch.old.end && stretch.old.start < it.old.end,
    };
    // Like lines let a diff put a change elsewhere, so they are counted too.
    let grown = |lines: &[u8]| places(ours, lines).count().cmp(&places(base, lines).count());
    !near.iter().any(is_rewritten)
        && grown(removed).is_ge()
        && (!removed.is_empty() || lines::longest([added]).is_none_or(|line| grown(line).is_le()))
}

/// What a commit takes out of a change that upstream had adopted.
#[derive(Default)]
pub(super) struct Loss {
    /// How many of its hunks are now as if they had never been made.
    pub unmade: usize,
    /// How many of those were not so before the commit.
    pub newly: usize,
    /// One of the lines that are gone, unless the commit has also brought back lines that the change had removed.
    pub removed: Option<Vec<u8>>,
    /// The commit does nothing else to this file.
    pub is_pure: bool,
}

/// For each of our `own` stretches, whether `ours` is as if it had never been made.
fn unmade(own: &[Stretch], [base, ours, theirs]: [&[u8]; 3]) -> io::Result<Vec<bool>> {
    let upstream = lines::diff(base, ours)?;
    let is_unmade = |stretch: &Stretch| {
        let near = touching(&upstream, &stretch.old);
        // Its surroundings have moved or gone, so only their text can tell.
        match near.iter().any(|it| it.old.start < stretch.old.start && stretch.old.end < it.old.end) {
            true => {
                let [old, new] =
                    [(base, &stretch.old), (theirs, &stretch.new)].map(|(text, at)| lines::widened(text, at, [1, 1]));
                let count = |text, lines| places(text, lines).count();
                count(ours, &base[old.clone()]) >= count(base, &base[old])
                    && count(ours, &theirs[new.clone()]) <= count(base, &theirs[new])
            }
            false => is_missing(stretch, near, [base, ours, theirs]),
        }
    };
    Ok(own.iter().map(is_unmade).collect())
}

pub(super) fn loss(texts @ [base, ours, theirs]: [&[u8]; 3], prior: &[u8]) -> io::Result<Loss> {
    let (own, commit) = (lines::diff(base, theirs)?, lines::diff(prior, ours)?);
    let mut is_missing = unmade(&own, texts)?;
    let inverse =
        |stretch: &Stretch| essence(theirs, base, &Stretch { old: stretch.new.clone(), new: stretch.old.clone() });
    let made: HashSet<_> = commit.iter().map(|stretch| essence(prior, ours, stretch)).collect();
    // Between neighbours that have changed, only the commit's own diff shows that a change was taken out.
    for (stretch, is_missing) in own.iter().zip(&mut is_missing).filter(|(it, _)| made.contains(&inverse(it))) {
        let added = lines::longest([&theirs[stretch.new.clone()]]);
        let grown = |lines| places(ours, lines).count().cmp(&places(base, lines).count());
        *is_missing |= added.map_or_else(|| grown(&base[stretch.old.clone()]).is_ge(), |line| grown(line).is_le());
    }
    let count = is_missing.iter().filter(|is| **is).count();
    let was_missing = if count > 0 { unmade(&own, [base, prior, theirs])? } else { Vec::new() };
    let newly = own.iter().zip(is_missing.iter().zip(was_missing)).filter(|(_, (is, was))| **is && !was);
    let newly: Vec<&Stretch> = newly.map(|(stretch, _)| stretch).collect();
    let inverses: HashSet<_> = own.iter().map(inverse).collect();
    let removed = commit.iter().flat_map(|stretch| prior[stretch.old.clone()].split_inclusive(|byte| *byte == b'\n'));
    let added = newly.iter().map(|stretch| &theirs[stretch.new.clone()]);
    let ours_removed = lines::longest(added).filter(|line| places(prior, line).next().is_some());
    let is_restored = newly.iter().any(|stretch| has_words(&base[stretch.old.clone()]));
    Ok(Loss {
        unmade: count,
        newly: newly.len(),
        removed: ours_removed.or_else(|| lines::longest(removed)).filter(|_| !is_restored).map(Vec::from),
        is_pure: made.is_subset(&inverses),
    })
}
