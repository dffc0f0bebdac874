//! From the names in a diff's header to checked paths: quoting, timestamps and `-pN`.

use bstr::ByteSlice;

use super::diff::{Header, Kind, RawDiff};
use super::error::Fault;
use super::{Defect, date};
use crate::text::excerpt;
use crate::{Action, Content, FileDiff, LineKind, PathError, PathFault, Time, TreePath};

/// How many spaces of a `diff --git` line are tried as the end of its first name.
const SPACES_TRIED: usize = 256;

/// What follows `---` or `+++`.
pub(super) struct Label {
    /// `None` for `/dev/null`.
    pub name: Option<Vec<u8>>,
    pub time: Option<Time>,
}

impl Label {
    pub fn parse(text: &[u8]) -> Self {
        let (name, rest) = unquote(text).unwrap_or_else(|| {
            // A tab ends the name, unless copying has turned it into spaces.
            let is_suffix = |rest: &[u8]| {
                [b"(revision ".as_slice(), b"(working copy)", b"(nonexistent)"].iter().any(|it| rest.starts_with(it))
                    || (rest.len() < 100 && rest.contains(&b':') && date::parse(rest).is_some())
            };
            let by_space = || text.find_iter(" ").find(|&at| is_suffix(&text[at + 1..]));
            match text.find_byte(b'\t') {
                Some(tab) => (text[..tab].to_vec(), &text[tab..]),
                None => {
                    let (name, rest) = text.split_at(by_space().unwrap_or(text.len()));
                    (name.trim_ascii().to_vec(), rest)
                }
            }
        });
        Self { name: Some(name).filter(|name| name != b"/dev/null"), time: date::parse(rest) }
    }
}

/// Reads a name in C's quotes, and gives what follows it.
pub(super) fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut name = Vec::new();
    let mut rest = text.strip_prefix(b"\"")?;
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'"', rest @ ..] => return Some((name, rest)),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), rest)
            }
            [b'\\', letter, rest @ ..] => (b"\x07\x08\t\n\x0b\x0c\r\"\\"[b"abtnvfr\"\\".find_byte(*letter)?], rest),
            [byte, rest @ ..] => (*byte, rest),
            [] => return None,
        };
        name.push(byte);
    }
}

/// The names after `diff --git`. With spaces in them, only their sameness shows where one ends.
pub(super) fn split_git_line(text: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    if let Some((old, rest)) = unquote(text) {
        let new = rest.strip_prefix(b" ")?;
        return Some((old, unquote(new).map_or_else(|| new.to_vec(), |(new, _)| new)));
    }
    let halves = || text.find_iter(" ").take(SPACES_TRIED).map(|at| (&text[..at], &text[at + 1..]));
    let same = halves().find(|(old, new)| old == new || (old.contains(&b'/') && strip(old, 1) == strip(new, 1)));
    same.or_else(|| halves().next().filter(|_| halves().count() == 1)).map(|(old, new)| (old.to_vec(), new.to_vec()))
}

fn strip(name: &[u8], level: usize) -> Option<&[u8]> {
    (0..level).try_fold(name, |name, _| Some(name.split_once_str("/")?.1))
}

/// Strips and checks the names of one patch's diffs.
pub(super) fn resolve(diffs: Vec<RawDiff>, strip: Option<usize>) -> Result<Vec<FileDiff>, Fault> {
    // One program wrote all the names, so a diff that shows its level speaks for those that do not.
    let shown_by_others = diffs.iter().filter_map(|diff| evident_level(&diff.header)).max();
    let changes_something = |diff: &RawDiff| match &diff.content {
        Content::Hunks(hunks) if diff.header.kind == Kind::Modify && diff.header.new_mode.is_none() => {
            hunks.iter().any(|hunk| !hunk.old_lines().eq(hunk.new_lines())) || diff.header.saved_as_crlf
        }
        _ => true,
    };
    let resolve = |diff: RawDiff| {
        let line = diff.header.line;
        let level = strip.or(evident_level(&diff.header)).or(shown_by_others);
        file_diff(diff, level, strip.is_some()).map_err(|defect| defect.at(line))
    };
    diffs.into_iter().filter(changes_something).map(resolve).collect()
}

/// 1 if the names have prefixes, 0 if they have none, `None` if only the tree can tell.
fn evident_level(header: &Header) -> Option<usize> {
    fn prefix(name: &[u8]) -> Option<&[u8]> {
        name.split_once_str("/").map(|(prefix, _)| prefix)
    }
    match (header.old_name.as_deref(), header.new_name.as_deref()) {
        _ if header.to.is_some() => None,
        (Some(old), Some(new)) if header.git && old == new => Some(0),
        (_, Some(name)) | (Some(name), None) if prefix(name).is_none() => Some(0),
        (Some(old), Some(new)) if prefix(old) != prefix(new) => Some(1),
        (_, Some(name)) | (Some(name), None) if header.git || matches!(prefix(name), Some(b"a" | b"b" | b".")) => {
            Some(1)
        }
        _ => None,
    }
}

fn file_diff(RawDiff { header, content, .. }: RawDiff, level: Option<usize>, stated: bool) -> Result<FileDiff, Defect> {
    let moved = |name: &Option<Vec<u8>>| {
        let name = name.as_deref().ok_or_else(|| header.damaged("a rename or copy lacks one of its names"))?;
        path(name, level.unwrap_or(1).saturating_sub(1), true, true)
    };
    let action = match header.kind {
        Kind::Modify => Action::Modify,
        Kind::Create => Action::Create,
        Kind::Delete => Action::Delete,
        Kind::Rename => Action::Rename(moved(&header.from)?),
        Kind::Copy => Action::Copy(moved(&header.from)?),
    };
    let (mut names, unstripped) = match header.kind {
        Kind::Rename | Kind::Copy => (vec![moved(&header.to)?], Vec::new()),
        _ if level.is_some() => (candidates(&header, level.unwrap_or(1), stated)?, Vec::new()),
        _ => (candidates(&header, 1, stated)?, candidates(&header, 0, stated)?),
    };
    let is_hunks = matches!(&content, Content::Hunks(hunks) if !hunks.is_empty());
    if header.kind == Kind::Create && is_hunks && !content.is_whole_file(LineKind::Added) {
        return Err(header.damaged("the diff creates the file, yet expects lines in it"));
    }
    Ok(FileDiff {
        action,
        path: names.remove(0),
        old_mode: header.old_mode,
        new_mode: header.new_mode,
        old_id: header.old_id,
        new_id: header.new_id,
        content,
        other_name: names.pop(),
        unstripped,
        plain: !header.git,
        saved_as_crlf: header.saved_as_crlf,
        remove_if_emptied: !header.git && !header.new_file_dated,
    })
}

/// The one or two paths that a header may mean, the likelier first.
fn candidates(header: &Header, level: usize, stated: bool) -> Result<Vec<TreePath>, Defect> {
    let (target, other) = match header.kind {
        Kind::Create => (&header.new_name, &None),
        Kind::Delete => (&header.old_name, &None),
        _ => (&header.new_name, &header.old_name),
    };
    let target = target.as_deref().ok_or_else(|| header.damaged("the file's name is missing or unclear"))?;
    let mut paths = vec![path(target, level, stated, header.git)?];
    // The old file may have been a copy kept anywhere, and then its name says nothing.
    let is_elsewhere = |name: &&[u8]| !header.git && (leaves_tree(name).is_some() || strip(name, level).is_none());
    if let Some(other) = other.as_deref().filter(|name| !is_elsewhere(name)) {
        paths.insert(0, path(other, level, stated, header.git)?);
    }
    // As GNU patch: the shorter name is the file, and the longer its `.orig` or `.new`.
    paths.sort_by_key(|path| (path.folders().count(), path.as_bytes().len()));
    paths.dedup();
    Ok(paths)
}

fn leaves_tree(name: &[u8]) -> Option<PathFault> {
    match name {
        [b'/' | b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..] => Some(PathFault::Absolute),
        [b'.', b'.', b'/' | b'\\', ..] => Some(PathFault::Dots),
        _ => None,
    }
}

fn path(name: &[u8], level: usize, stated: bool, git: bool) -> Result<TreePath, Defect> {
    // Only a stated `-pN` may take a root or `..` for a prefix.
    if let Some(fault) = leaves_tree(name).filter(|_| !stated || level == 0) {
        return Err(PathError::new(name, fault).into());
    }
    let too_short = || Defect::Strip { path: excerpt(name), strip: level };
    if git {
        return Ok(TreePath::new(strip(name, level).ok_or_else(too_short)?)?);
    }
    // `diff -r old/ ./new` leaves `//` and `./` in its names.
    let parts = name.split_str("/").enumerate().filter(|(index, part)| *index == 0 || !part.is_empty());
    let parts: Vec<&[u8]> = parts.map(|(_, part)| part).skip(level).filter(|part| part != b".").collect();
    if parts.is_empty() { Err(too_short()) } else { Ok(TreePath::new(parts.join(&b'/'))?) }
}
