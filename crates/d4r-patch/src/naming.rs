//! File names for a series that has changed, such that as few files as possible are renamed.

use std::collections::{BTreeMap, BTreeSet};

use crate::encoding::{Decoded, prose};
use crate::series::{number_span, series_line};

/// A patch that needs a file name.
#[derive(Debug, Clone, Copy)]
pub struct Unnamed<'a> {
    /// The name that it had, if it is not new.
    pub old: Option<&'a str>,
    /// Its subject.
    pub subject: &'a str,
}

/// A subject as part of a file name, as `git format-patch` makes it.
fn slug(subject: &str) -> String {
    let words = subject.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.');
    let mut slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").replace("..", ".");
    slug.truncate(52);
    Some(slug.trim_matches(['.', '-'])).filter(|slug| !slug.is_empty()).unwrap_or("change").to_owned()
}

fn number(name: &str) -> Option<u64> {
    name[number_span(name)?].parse::<u32>().ok().map(u64::from)
}

/// Names for patches that are ordered by their numbers. Each keeps its number where the order allows.
pub fn number_files(patches: &[Unnamed<'_>]) -> Vec<String> {
    // Two patches can both keep their numbers if the gap holds those between them: that is, if "number minus place"
    // does not fall. So the longest such run is kept.
    let first = u64::from(!patches.iter().any(|patch| patch.old.and_then(number) == Some(0)));
    let slack = |place: usize| patches[place].old.and_then(number)?.checked_sub(first + place as u64);
    let (mut ends, mut before): (Vec<usize>, _) = (Vec::new(), vec![None; patches.len()]);
    for place in (0..patches.len()).filter(|place| slack(*place).is_some()) {
        let length = ends.partition_point(|end| slack(*end) <= slack(place));
        before[place] = length.checked_sub(1).map(|shorter| ends[shorter]);
        match ends.get_mut(length) {
            Some(end) => *end = place,
            None => ends.push(place),
        }
    }
    let kept: BTreeSet<usize> = std::iter::successors(ends.last().copied(), |place| before[*place]).collect();

    let width = patches.iter().find_map(|patch| number_span(patch.old?)).map_or(4, |digits| digits.len());
    let mut next = first;
    let name = |(place, patch): (usize, &Unnamed<'_>)| {
        let own = patch.old.and_then(number).filter(|_| kept.contains(&place));
        let chosen = own.unwrap_or(next);
        next = chosen + 1;
        match patch.old.and_then(|old| Some((old, number_span(old)?))) {
            Some((old, _)) if own.is_some() => old.to_owned(),
            Some((old, digits)) => format!("{}{chosen:0width$}{}", &old[..digits.start], &old[digits.end..]),
            None => format!("{chosen:0width$}-{}.patch", slug(patch.subject)),
        }
    };
    patches.iter().enumerate().map(name).collect()
}

/// Names for patches that a `series` file orders. Each keeps its name; a new one avoids those in `taken`.
pub fn name_files(patches: &[Unnamed<'_>], taken: &[String]) -> Vec<String> {
    let mut highest = taken.iter().filter_map(|name| number(name)).max();
    let mut taken: BTreeSet<String> = taken.iter().map(|name| name.to_lowercase()).collect();
    let name = |patch: &Unnamed<'_>| {
        patch.old.map(str::to_owned).unwrap_or_else(|| {
            highest = highest.map(|number| number + 1);
            let stem = highest.map(|number| format!("{number:04}-")).unwrap_or_default() + &slug(patch.subject);
            let mut names = std::iter::once(format!("{stem}.patch")).chain((2..).map(|n| format!("{stem}-{n}.patch")));
            names.find(|name| taken.insert(name.to_lowercase())).expect("numbers do not run out")
        })
    };
    patches.iter().map(name).collect()
}

/// A `series` file that lists `names`, each with whether it keeps its `-pN`. Comments stay with the line below them.
/// A name after `# ` stays as a comment.
pub fn rewrite_series(old: &[u8], names: &[(&str, bool)]) -> Vec<u8> {
    let text = Decoded::new(old).map(|decoded| prose(&decoded.text)).unwrap_or_default();
    let (mut blocks, mut comments) = (Vec::new(), Vec::new());
    for line in crate::series::lines(&text) {
        match series_line(0, line).ok().flatten() {
            Some(entry) => blocks.push((entry.file, std::mem::take(&mut comments), line)),
            None => comments.push(line),
        }
    }
    // The first comments head the file, and those of a patch that is gone may head a group.
    let mut lines: Vec<String> = Vec::new();
    let (mut loose, staying) = (Vec::new(), BTreeSet::from_iter(names.iter().map(|it| it.0.trim_start_matches("# "))));
    for (index, (name, above, _)) in blocks.iter_mut().enumerate() {
        loose.append(above);
        if index == 0 {
            lines.extend(loose.drain(..).map(str::to_owned));
        } else if staying.contains(name.as_str()) {
            above.append(&mut loose);
        }
    }
    let first_blocks = BTreeMap::from_iter(blocks.iter().rev().map(|block| (block.0.as_str(), block)));
    for (name, keeps_options) in names {
        let (mark, name) = name.split_at(if name.starts_with("# ") { 2 } else { 0 });
        let Some((_, above, line)) = first_blocks.get(name) else {
            lines.push(format!("{mark}{name}"));
            continue;
        };
        lines.extend(above.iter().map(|comment| (*comment).to_owned()));
        let remark = line.find(" #").map_or("", |at| &line[at..]);
        lines.push(if *keeps_options { format!("{mark}{line}") } else { format!("{mark}{name}{remark}") });
    }
    lines.extend(loose.into_iter().chain(comments).map(str::to_owned));
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    lines.iter().flat_map(|line| [line.as_str(), end]).collect::<String>().into_bytes()
}
