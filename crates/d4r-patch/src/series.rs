//! Which files of a patch folder apply, and in what order. No patch file is left out without a word.

use std::collections::{BTreeMap, HashSet};

use crate::encoding::{Decoded, prose};
use crate::text::{excerpt, number};
use crate::{PathError, TreePath, limits};

/// One patch file to apply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SeriesEntry {
    /// Its path below the patch folder.
    pub file: String,
    /// The `-pN` that the `series` file gives it.
    pub strip: Option<usize>,
}

/// The patch files in order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Order {
    /// First to last.
    pub entries: Vec<SeriesEntry>,
    /// The files that may be patches and are left out: one warning for each cause.
    pub warnings: Vec<String>,
}

/// Why a patch folder has no clear order. Names are escaped for display.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum SeriesError {
    #[error("`{first}` and `{second}` have the same number; renumber one, or list them in a `series` file")]
    SameNumber { first: String, second: String },
    #[error("`{file}` is a patch without a number; name it like `0001-name.patch`, or add a `series` file")]
    Unnumbered { file: String },
    #[error("`{file}` is a patch in a subfolder; move it up, or add a `series` file")]
    InSubfolder { file: String },
    #[error("series, line {line}: `{file}` is listed but does not exist")]
    Missing { line: usize, file: String },
    #[error("series, line {line}: `{file}` is listed twice")]
    ListedTwice { line: usize, file: String },
    #[error("series, line {line}: {error}")]
    Path { line: usize, error: PathError },
    #[error("series, line {line}: unknown option `{option}`; only one `-pN` is supported")]
    UnknownOption { line: usize, option: String },
    #[error("series: the UTF-16 text is damaged")]
    Encoding,
    #[error("the series is past the limit of {} patch files", limits::SERIES_ENTRIES)]
    TooLong,
}

/// Orders a patch folder.
///
/// `files` is every file below the folder, relative and `/`-separated, and `series` the content of its `series` file.
/// `looks_like_patch` is asked about the files whose names do not settle it.
pub fn order(
    files: &[String],
    series: Option<&[u8]>,
    looks_like_patch: &dyn Fn(&str) -> bool,
) -> Result<Order, SeriesError> {
    let mut files: Vec<&str> = files.iter().map(String::as_str).collect();
    files.sort_unstable();
    let order = match series {
        Some(series) => by_series(&files, series, looks_like_patch)?,
        None => by_number(&files, looks_like_patch)?,
    };
    if order.entries.len() > limits::SERIES_ENTRIES { Err(SeriesError::TooLong) } else { Ok(order) }
}

/// Why files are left out, as said of one and of several.
type Cause = [&'static str; 2];

enum Role {
    Patch,
    /// A patch in form, but not meant to apply.
    Leftover(Cause),
    Other,
}

fn role(file: &str, looks_like_patch: &dyn Fn(&str) -> bool) -> Role {
    const BACKUPS: [&str; 6] = ["~", "#", ".orig", ".rej", ".bak", ".swp"];
    const DOCUMENTS: [&str; 5] = ["readme", "license", "licence", "copying", "notice"];
    let name = file.rsplit('/').next().unwrap_or(file).to_ascii_lowercase();
    let unpacked = [".gz", ".xz", ".bz2", ".zst"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    if BACKUPS.iter().any(|suffix| name.ends_with(suffix)) || name.starts_with("._") {
        Role::Leftover(["is a backup", "are backups"])
    } else if name.ends_with(".disabled") {
        Role::Leftover(["is set aside", "are set aside"])
    } else if name.ends_with("0000-cover-letter.patch") {
        Role::Leftover(["is a cover letter", "are cover letters"])
    } else if [".patch", ".diff"].iter().any(|suffix| unpacked.ends_with(suffix)) {
        Role::Patch
    } else if file == "series" || DOCUMENTS.iter().any(|prefix| name.starts_with(prefix)) {
        Role::Other
    } else if looks_like_patch(file) {
        Role::Patch
    } else {
        Role::Other
    }
}

fn shown(file: &str) -> String {
    excerpt(file.as_bytes())
}

/// Where the number is in `0012-x`, or in a re-rolled `v2-0012-x`.
pub(crate) fn number_span(file: &str) -> Option<std::ops::Range<usize>> {
    let rerolled = file.strip_prefix('v').and_then(|rest| rest.split_once('-'));
    let name =
        rerolled.filter(|(version, _)| number::<u32>(version.as_bytes()).is_some()).map_or(file, |(_, name)| name);
    let (start, digits) = (file.len() - name.len(), name.bytes().take_while(u8::is_ascii_digit).count());
    (digits > 0).then_some(start..start + digits)
}

/// A file's number, as a key that sorts numbers of any length.
fn file_number(file: &str) -> Option<(usize, &str)> {
    let significant = file[number_span(file)?].trim_start_matches('0');
    Some((significant.len(), significant))
}

fn by_number(files: &[&str], looks_like_patch: &dyn Fn(&str) -> bool) -> Result<Order, SeriesError> {
    let mut numbered = Vec::new();
    let mut left_out = Vec::new();
    for &file in files {
        match (role(file, looks_like_patch), file_number(file)) {
            (Role::Patch, _) if file.contains('/') => return Err(SeriesError::InSubfolder { file: shown(file) }),
            (Role::Patch, None) => return Err(SeriesError::Unnumbered { file: shown(file) }),
            (Role::Patch, Some(number)) => numbered.push((number, file)),
            (Role::Leftover(what), _) => left_out.push((what, file)),
            (Role::Other, Some(_)) => left_out.push((["holds no diff", "hold no diff"], file)),
            (Role::Other, None) => {}
        }
    }
    numbered.sort_unstable();
    if let Some(pair) = numbered.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(SeriesError::SameNumber { first: shown(pair[0].1), second: shown(pair[1].1) });
    }
    let entries = numbered.into_iter().map(|(_, file)| SeriesEntry { file: file.to_owned(), strip: None }).collect();
    Ok(Order { entries, warnings: warnings(left_out) })
}

fn by_series(files: &[&str], series: &[u8], looks_like_patch: &dyn Fn(&str) -> bool) -> Result<Order, SeriesError> {
    let text = prose(&Decoded::new(series).ok_or(SeriesError::Encoding)?.text);
    let mut order = Order::default();
    let mut listed = HashSet::new();
    for (line, text) in (1..).zip(lines(&text)) {
        let Some(entry) = series_line(line, text)? else { continue };
        if files.binary_search(&entry.file.as_str()).is_err() {
            return Err(SeriesError::Missing { line, file: shown(&entry.file) });
        }
        if !listed.insert(entry.file.clone()) {
            return Err(SeriesError::ListedTwice { line, file: shown(&entry.file) });
        }
        order.entries.push(entry);
    }
    let unlisted = files.iter().filter(|&&file| !listed.contains(file));
    order.warnings = warnings(unlisted.filter_map(|&file| match role(file, looks_like_patch) {
        Role::Patch => Some((["is not listed in `series`", "are not listed in `series`"], file)),
        Role::Leftover(cause) => Some((cause, file)),
        Role::Other => None,
    }));
    Ok(order)
}

fn warnings<'a>(left_out: impl IntoIterator<Item = (Cause, &'a str)>) -> Vec<String> {
    const MOST_NAMES: usize = 5;
    let mut by_cause: BTreeMap<Cause, Vec<String>> = BTreeMap::new();
    for (cause, file) in left_out {
        by_cause.entry(cause).or_default().push(format!("`{}`", shown(file)));
    }
    let warning = |([one, many], files): (Cause, Vec<String>)| match files.len() {
        1 => format!("{} {one} and is not applied", files[0]),
        count @ ..=MOST_NAMES => format!("{count} files {many} and are not applied: {}", files.join(", ")),
        count => {
            let (names, more) = (files[..MOST_NAMES].join(", "), count - MOST_NAMES);
            format!("{count} files {many} and are not applied: {names} and {more} more")
        }
    };
    by_cause.into_iter().map(warning).collect()
}

/// The lines of a `series` file, which may end in LF, CRLF or a bare CR.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// Reads `NAME [-pN] [# comment]`. The name may hold spaces.
pub(crate) fn series_line(line: usize, text: &str) -> Result<Option<SeriesEntry>, SeriesError> {
    fn split_at_word(text: &str, first: char) -> (&str, &str) {
        let starts_word = |&at: &usize| at == 0 || text[..at].ends_with([' ', '\t']);
        text.split_at(text.match_indices(first).map(|(at, _)| at).find(starts_word).unwrap_or(text.len()))
    }
    let (text, _comment) = split_at_word(text.trim(), '#');
    if text.is_empty() {
        return Ok(None);
    }
    let (name, options) = split_at_word(text, '-');
    let strip = match options.trim() {
        "" => None,
        option => {
            let level = option.strip_prefix("-p").and_then(|level| number(level.trim_start().as_bytes()));
            Some(level.ok_or_else(|| SeriesError::UnknownOption { line, option: shown(option) })?)
        }
    };
    let file = name.trim_end().trim_start_matches("./");
    TreePath::new(file).map_err(|error| SeriesError::Path { line, error })?;
    Ok(Some(SeriesEntry { file: file.to_owned(), strip }))
}
