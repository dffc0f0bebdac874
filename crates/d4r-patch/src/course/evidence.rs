//! What one commit of upstream's does about one change of ours to a text: makes it, or takes it out again.

use std::collections::HashSet;
use std::io;

use crate::lines::{self, Stretch, essence, places, touching};

/// Whether the commit that turned `prior` into `ours` made each of the changes from the base to `theirs`, in its place.
/// This sees an adoption whose neighbouring lines differ from the pin's, which a merge takes for a conflict.
pub(super) fn is_made([base, ours, theirs]: [&[u8]; 3], prior: &dyn Fn() -> io::Result<Vec<u8>>) -> io::Result<bool> {
    let own = lines::diff(base, theirs)?;
    let has = |text: &[u8], lines: &[u8]| lines::longest([lines]).is_none_or(|it| places(text, it).next().is_some());
    if !own.iter().all(|stretch| has(ours, &theirs[stretch.new.clone()])) {
        return Ok(false);
    }
    let prior = prior()?;
    let made: HashSet<_> = lines::diff(&prior, ours)?.iter().map(|stretch| essence(&prior, ours, stretch)).collect();
    if !own.iter().all(|stretch| made.contains(&essence(base, theirs, stretch))) {
        return Ok(false);
    }
    let upstream = lines::diff(base, ours)?;
    let is_in_place = |stretch: &Stretch| match touching(&upstream, &stretch.old) {
        [] => false,
        near => has(&ours[near[0].new.start..near[near.len() - 1].new.end], &theirs[stretch.new.clone()]),
    };
    Ok(own.iter().all(is_in_place) && !missing(&own, [base, ours, theirs])?.contains(&true))
}

/// For each of our `own` stretches, whether `ours` is as the base there: neither changed so, nor in another way.
pub(super) fn missing(own: &[Stretch], [base, ours, theirs]: [&[u8]; 3]) -> io::Result<Vec<bool>> {
    let upstream = lines::diff(base, ours)?;
    let grown = |lines: &[u8]| places(ours, lines).count().cmp(&places(base, lines).count());
    let is_missing = |stretch: &Stretch| {
        let (removed, added) = (&base[stretch.old.clone()], &theirs[stretch.new.clone()]);
        let is_rewritten = |it: &Stretch| match removed.is_empty() {
            true => !it.new.is_empty(),
            false => it.old.start < stretch.old.end && stretch.old.start < it.old.end,
        };
        // Like lines let a diff put a change elsewhere, so they are counted too.
        !touching(&upstream, &stretch.old).iter().any(is_rewritten)
            && grown(removed).is_ge()
            && (!removed.is_empty() || lines::longest([added]).is_none_or(|line| grown(line).is_le()))
    };
    Ok(own.iter().map(is_missing).collect())
}

/// What a commit takes out of a change that upstream had adopted.
#[derive(Default)]
pub(super) struct Loss {
    /// Lines that the change had removed are back.
    pub is_restored: bool,
    /// A line that is now gone from its place, if the commit has taken anything out.
    pub removed: Option<Vec<u8>>,
    /// Nothing of the change is left in this file.
    pub is_total: bool,
    /// The commit does nothing else to this file.
    pub is_pure: bool,
}

pub(super) fn loss(texts @ [base, ours, theirs]: [&[u8]; 3], prior: &[u8]) -> io::Result<Loss> {
    let (own, commit) = (lines::diff(base, theirs)?, lines::diff(prior, ours)?);
    let mut is_missing = missing(&own, texts)?;
    let inverse =
        |stretch: &Stretch| essence(theirs, base, &Stretch { old: stretch.new.clone(), new: stretch.old.clone() });
    let made: HashSet<_> = commit.iter().map(|stretch| essence(prior, ours, stretch)).collect();
    // Between neighbours that have changed, only the commit's own diff shows that a change was taken out.
    for (stretch, is_missing) in own.iter().zip(&mut is_missing).filter(|(it, _)| made.contains(&inverse(it))) {
        let added = lines::longest([&theirs[stretch.new.clone()]]);
        let grown = |lines| places(ours, lines).count().cmp(&places(base, lines).count());
        *is_missing |= added.map_or_else(|| grown(&base[stretch.old.clone()]).is_ge(), |line| grown(line).is_le());
    }
    let is_total = !own.is_empty() && !is_missing.contains(&false);
    let was_missing = if is_missing.contains(&true) { missing(&own, [base, prior, theirs])? } else { Vec::new() };
    let newly = own.iter().zip(is_missing.iter().zip(was_missing)).filter(|(_, (is, was))| **is && !was);
    // Where the lines have moved since the pin, only the commit's own diff shows that it wrote others for ours.
    let is_reworked = |stretch: &Stretch| {
        let line = lines::longest([&theirs[stretch.new.clone()]]).filter(|_| stretch.old.is_empty());
        let replaces = |it: &Stretch, line| !it.new.is_empty() && places(&prior[it.old.clone()], line).next().is_some();
        line.is_some_and(|line| commit.iter().any(|it| replaces(it, line)))
    };
    let (reworked, newly): (Vec<&Stretch>, Vec<_>) = newly.map(|(stretch, _)| stretch).partition(|it| is_reworked(it));
    let is_total = is_total && reworked.is_empty();
    if newly.is_empty() {
        return Ok(Loss { is_total, ..Loss::default() });
    }
    let inverses: HashSet<_> = own.iter().map(inverse).collect();
    let removed = commit.iter().flat_map(|stretch| prior[stretch.old.clone()].split_inclusive(|byte| *byte == b'\n'));
    let added = newly.iter().map(|stretch| &theirs[stretch.new.clone()]);
    let ours_removed = lines::longest(added).filter(|line| places(prior, line).next().is_some());
    Ok(Loss {
        // A brace or a blank line comes back by chance.
        is_restored: newly.iter().any(|stretch| base[stretch.old.clone()].iter().any(u8::is_ascii_alphanumeric)),
        removed: Some(ours_removed.or_else(|| lines::longest(removed)).unwrap_or_default().to_vec()),
        is_total,
        is_pure: made.is_subset(&inverses),
    })
}
