//! An archive's URL or path that holds its version: the address of another version, and which others lie beside it.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use super::version;
use crate::project::Project;
use crate::sources::{download, without_credentials};
use crate::system::disk;
use crate::system::error::fail;

const ENDINGS: [&str; 10] =
    [".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst", ".tgz", ".txz", ".tbz2", ".tar", ".zip", ".crate"];

/// The ending by which `url` names an archive.
pub fn ending(url: &str) -> Option<&'static str> {
    let path = url.split(['?', '#']).next().unwrap_or(url).to_ascii_lowercase();
    ENDINGS.into_iter().find(|ending| path.ends_with(ending))
}

/// The archive's name, and the version in it: `zlib` and `1.3.1` for `…/zlib-1.3.1.tar.gz`.
pub fn name_and_version(url: &str) -> (&str, Option<&str>) {
    let path = url.split(['?', '#']).next().unwrap_or(url);
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let file = &file[..file.len() - ending(file).map_or(0, str::len)];
    let file = file.strip_suffix(".orig").unwrap_or(file);
    let Some((stem, rest)) = version::split(file) else { return (file, None) };
    // `-src` and `-linux` are no part of the version, and `-rc1` is.
    let is_end = |at: &usize| {
        let word = rest[at + 1..].split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        !word.is_empty() && !version::is_early_word(&word.to_ascii_lowercase())
    };
    let found = &rest[..rest.match_indices(['-', '_']).map(|(at, _)| at).find(is_end).unwrap_or(rest.len())];
    let is_hash =
        file.len() >= 7 && found.len() >= 6 && !found.contains(['.', '-', '_']) && found.parse::<u32>().is_err();
    match stem {
        _ if is_hash => (stem, None),
        "v" | "V" => ("", Some(&file[..=found.len()])),
        _ => (stem.strip_suffix("-v").unwrap_or(stem).trim_end_matches(['-', '_', '.']), Some(found)),
    }
}

/// Where `url` has `text` as a whole, and not as part of a longer number or of the host's address.
fn places(url: &str, text: &str) -> Vec<Range<usize>> {
    let path = url.find("://").map_or(0, |at| url[at + 3..].find('/').map_or(url.len(), |host| at + 3 + host));
    let is_digit = |c: char| c.is_ascii_digit();
    let is_whole = |place: &Range<usize>| {
        let (before, after) = (&url[..place.start], &url[place.end..]);
        let continues_one =
            text.starts_with(is_digit) && before.strip_suffix('.').unwrap_or(before).ends_with(is_digit);
        let goes_on = after.starts_with(char::is_alphanumeric)
            || after.strip_prefix('.').is_some_and(|it| it.starts_with(is_digit));
        place.start >= path && !continues_one && !goes_on
    };
    url.match_indices(text).map(|(at, _)| at..at + text.len()).filter(is_whole).collect()
}

/// The ways in which a URL may spell a tag, longest first: `curl-8_5_0`, `8_5_0`, `8.5.0`.
fn spellings(tag: &str) -> [String; 3] {
    let bare = version::split(tag).map_or(tag, |(_, bare)| bare);
    [tag.to_owned(), bare.to_owned(), bare.replace('_', ".")]
}

/// Whether `url` holds the tag or its version.
pub fn holds(url: &str, tag: &str) -> bool {
    spellings(tag).iter().any(|spelling| !places(url, spelling).is_empty())
}

/// `url` with the release `new` in place of `old`; `None` if it does not hold that.
pub fn respell(url: &str, old: &str, new: &str) -> Option<String> {
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    // A tag that is just a version stands for itself in the URL, whatever the other's stem.
    let is_bare = |tag: &str| version::split(tag).is_some_and(|(stem, _)| stem.is_empty());
    for (old, new) in spellings(old).into_iter().zip(spellings(new)).skip(usize::from(is_bare(old) || is_bare(new))) {
        for place in places(url, &old) {
            if edits.iter().all(|(taken, _)| place.end <= taken.start || taken.end <= place.start) {
                edits.push((place, new.clone()));
            }
        }
    }
    if edits.is_empty() {
        return None;
    }
    // GNOME and others keep 1.2.3 in a folder `1.2`.
    let line = |tag: &str| Some(spellings(tag)[2].split('.').collect::<Vec<_>>().get(..2)?.join("."));
    if let (Some(old), Some(new)) = (line(old), line(new)) {
        for place in places(url, &old) {
            let is_folder =
                url[..place.start].trim_end_matches('v').ends_with('/') && url[place.end..].starts_with('/');
            if is_folder && edits.iter().all(|(taken, _)| !taken.contains(&place.start)) {
                edits.push((place, new.clone()));
            }
        }
    }
    edits.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
    let mut url = url.to_owned();
    edits.into_iter().for_each(|(place, new)| url.replace_range(place, &new));
    Some(url)
}

/// The releases in the folder that holds `url`, each with its ending. Upstreams change their compression.
pub fn siblings(project: &Project, url: &str, tag: &str) -> Result<Vec<(String, Option<&'static str>)>> {
    let (stem, bare) = version::split(tag).unwrap_or(("", tag));
    let place = places(url, bare).into_iter().next().with_context(|| not_held(url, tag))?;
    let start = url[..place.start].rfind(['/', '\\']).map_or(0, |slash| slash + 1);
    let (before, after) = (&url[start..place.start], url[place.end..].split(['/', '?']).next().unwrap_or_default());
    let own = ending(after);
    let after = &after[..after.len() - own.map_or(0, str::len)];
    let release = |name: &String| {
        let other = own.and(ending(name)).filter(|other| (*other == ".zip") == (own == Some(".zip")));
        let name = if own.is_some() { name.strip_suffix(other?)? } else { name };
        let found = name.strip_prefix(before)?.strip_suffix(after)?;
        let is_version = found.starts_with(|c: char| c.is_ascii_digit())
            && found.chars().all(|c| c.is_ascii_alphanumeric() || ".+~_-".contains(c))
            && !version::names_other_file(found, bare);
        is_version.then(|| (format!("{stem}{found}"), other))
    };
    let mut found: Vec<_> = names_in(project, &url[..start])?.iter().filter_map(release).collect();
    found.sort_by_key(|(name, other)| (name.clone(), *other != own, *other));
    found.dedup_by(|a, b| a.0 == b.0);
    Ok(found)
}

/// Says that the manifest's URL and tag do not go together.
pub fn not_held(url: &str, tag: &str) -> crate::system::error::Failure {
    fail(format!("{} does not hold the version of `{tag}`", without_credentials(url)))
        .hint("set the source's `tag` to the version as its `url` has it")
}

/// The names in a folder, or those that a server's index page links to.
fn names_in(project: &Project, folder: &str) -> Result<Vec<String>> {
    if let Some(path) = download::local_path(project, folder) {
        return Ok(disk::children(&path)?.iter().filter_map(|it| Some(it.file_name()?.to_str()?.to_owned())).collect());
    }
    let page = download::read(project, folder).with_context(|| {
        fail(format!("cannot list the releases in {}", without_credentials(folder)))
            .hint("if the server has no index page, name the repository that has the tags with `track-git`")
    })?;
    let links = regex::bytes::Regex::new(r#"(?i-u)href\s*=\s*["']?([^"'\s>?#]+)"#).expect("the pattern is a constant");
    let name = |link: regex::bytes::Captures<'_>| {
        let path = percent_encoding::percent_decode(&link[1]).decode_utf8_lossy();
        path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned()
    };
    Ok(links.captures_iter(&page).map(name).collect())
}

/// A path as the manifest must give it, where relative ones count from its own folder.
pub fn from_manifest(project: &Project, path: &Path) -> Result<String> {
    let real = dunce::canonicalize(path).with_context(|| format!("cannot find {}", path.display()))?;
    let root = dunce::canonicalize(&project.root)?;
    let common = root.ancestors().enumerate().find(|(_, above)| real.starts_with(above));
    Ok(match common.filter(|_| path.is_relative()) {
        Some(_) if real == root => ".".into(),
        Some((steps, above)) => "../".repeat(steps) + &String::from_utf8_lossy(&disk::relative(above, &real)),
        None => path.display().to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_version_is_replaced() {
        for (url, old, new, expected) in [
            ("http://127.0.0.1:80/a-0.1.tgz", "v0.1", "v0.10", "http://127.0.0.1:80/a-0.10.tgz"),
            ("https://x.org/v1.2/a-1.2.zip", "v1.2", "v1.2.1", "https://x.org/v1.2.1/a-1.2.1.zip"),
            ("https://x.org/c-8_5/c-8.5.tar", "c-8_5", "c-8_10", "https://x.org/c-8_10/c-8.10.tar"),
            ("https://x.org/x11/11.1/a-1.tar.bz2", "1", "2", "https://x.org/x11/11.1/a-2.tar.bz2"),
            ("https://x.org/a/2.74/a-2.74.6.tar", "2.74.6", "2.76.0", "https://x.org/a/2.76/a-2.76.0.tar"),
            ("../a-1.0.tar", "1.0", "v2.0", "../a-2.0.tar"),
            ("../old.tar", "old", "new", "../new.tar"),
        ] {
            assert_eq!(respell(url, old, new).as_deref(), Some(expected));
        }
        assert_eq!(respell("https://x.org/a-1.2.3.tar", "v1.2", "v2"), None);
    }

    #[test]
    fn a_files_name_gives_its_version() {
        for (url, name, version) in [
            ("https://x.org/zlib-1.3.1.tar.gz?download", "zlib", Some("1.3.1")),
            ("https://x.org/archive/v2.0.zip", "", Some("v2.0")),
            ("lz4_1.9.4+dfsg.orig.tar.xz", "lz4", Some("1.9.4+dfsg")),
            ("a-1.0-rc1-src.tgz", "a", Some("1.0-rc1")),
            ("less-590.tar.gz", "less", Some("590")),
            ("45a2001303ddff632e279f77aef85ceede5832cb.tar.gz", "", None),
            ("main.tar.gz", "main", None),
        ] {
            assert_eq!(name_and_version(url), (name, version));
        }
    }
}
