//! Which part of a mail is its message, and which its diffs.
//!
//! A message may quote a diff, whole or in part, and may hold `---` lines of its own. The real diffs follow the
//! diffstat. Without one they follow a `---` outside a hunk, and without that they are the last unbroken run
//! of a `format-patch` mail. In text that is not mail, every diff is real.

use bstr::ByteSlice;

use super::Defect;
use super::cursor::Cursor;
use super::diff::{self, RawDiff};
use super::error::Fault;
use super::mailbox::{self, Form};
use crate::text::{chomp, excerpt, is_blank, is_digits};
use crate::{Note, limits};

pub(super) struct Layout<'a> {
    pub message: &'a [&'a [u8]],
    pub diffs: Vec<RawDiff>,
    pub notes: Vec<Note>,
}

/// A diff, or a failed attempt at one, which matters only if it is not quoted.
struct Section {
    /// Its first line and the one after its last, counted in the body.
    start: usize,
    end: usize,
    diff: Result<RawDiff, Fault>,
}

pub(super) fn divide<'a>(body: Cursor<'a>, form: Form, inflate_budget: &mut usize) -> Result<Layout<'a>, Fault> {
    let lines = body.rest;
    let diffstat = real_diffstat(body, form);
    let (mut sections, separators) = scan(body, diffstat.unwrap_or(0), inflate_budget)?;
    let last_start = sections.last().map_or(0, |section| section.start);
    let mut separators = separators.into_iter().filter(|&at| at < last_start);
    let separator = if form == Form::Enveloped { separators.next_back() } else { separators.next() };
    let real_from = match (diffstat, form, separator) {
        (Some(at), ..) | (None, Form::Enveloped | Form::Mail, Some(at)) => at,
        (None, Form::Enveloped, None) => last_run(&sections, lines),
        _ => 0,
    };
    sections.retain(|section| section.start >= real_from);

    if let Some(at) = disguised_hunk(&sections, lines) {
        return Err(Defect::Unsupported("an added diff that is indented, coloured or in UTF-16").at(body.line + at));
    }

    let first_diff = sections.first().map_or(lines.len(), |section| section.start);
    let message_end = match diffstat {
        Some(at) => lines[..at].iter().rposition(|line| is_separator(line)),
        None => separator.filter(|&at| at < first_diff),
    };
    let preamble = || lines[..first_diff].iter().rev().take_while(|line| is_preamble(line)).count();
    let message = &lines[..message_end.unwrap_or_else(|| first_diff - preamble())];

    let quoted = (0..real_from).find(|&at| diff::starts(Cursor { rest: &lines[at..], line: 0 }));
    let quoted = quoted.map(|at| match is_surely_quoted(&lines[..(real_from + 1).min(first_diff)], at) {
        true => Note::QuotedDiff { line: body.line + at },
        false => Note::DoubtfulDiff { line: body.line + at },
    });
    let only_in = lines[message.len()..].iter().filter(|line| line.starts_with(b"Only in "));
    let notes = quoted.into_iter().chain(only_in.map(|line| Note::OnlyIn { text: excerpt(chomp(line)) })).collect();
    let diffs = sections.into_iter().map(|section| section.diff).collect::<Result<_, _>>()?;
    Ok(Layout { message, diffs, notes })
}

/// A hunk's header that follows a diff, and that was passed over for what stands in and before it.
fn disguised_hunk(sections: &[Section], lines: &[&[u8]]) -> Option<usize> {
    // These quote diffs by right: the next commit's message, and what `format-patch` says of an earlier version.
    let quotes =
        |at: usize| opens_log(lines, at) || ["Interdiff", "Range-diff"].iter().any(|it| lines[at].starts_with_str(it));
    let is_header = |line: &[u8]| {
        let line = line.replace("\0", "");
        let line =
            if line.starts_with(b"\x1b[") { line.split_once_str("m").map_or(&line[..], |it| it.1) } else { &line };
        line.trim_ascii_start().strip_prefix(b"@@ -").is_some_and(|rest| rest.contains_str(" @@"))
    };
    let next_starts = sections.iter().skip(1).map(|section| section.start).chain([lines.len()]);
    let gaps = sections.iter().zip(next_starts).filter(|(section, _)| section.diff.is_ok());
    gaps.flat_map(|(section, next)| (section.end..next).take_while(|&at| !quotes(at))).find(|&at| is_header(lines[at]))
}

fn is_separator(line: &[u8]) -> bool {
    line.trim_ascii_end() == b"---"
}

fn opens_log(lines: &[&[u8]], at: usize) -> bool {
    mailbox::at_log(Cursor { rest: &lines[at..], line: 0 })
}

/// The diffstat that the real diffs follow. One that was appended, by `git show` or `git diff --stat`, is not it.
fn real_diffstat(body: Cursor, form: Form) -> Option<usize> {
    let lines = body.rest;
    let mut diffstats = (0..lines.len()).filter(|&at| ends_diffstat(lines, at));
    let first = matches!(form, Form::Enveloped | Form::Mail).then(|| diffstats.next())??;
    if form == Form::Mail {
        return Some(first);
    }
    let appended = (first..lines.len()).find(|&at| opens_log(lines, at)).unwrap_or(lines.len());
    let (mut real, mut previous) = (first, first);
    for at in diffstats.take_while(|&at| at < appended) {
        if lines[previous..at].iter().any(|line| is_separator(line)) {
            real = at;
        }
        previous = at;
    }
    Some(real)
}

/// Whether the diff at `at` can only be part of the message: the mail's first `---` follows it, and nothing between
/// looks like the end of one patch or the start of another. `lines` ends before the real diffs.
fn is_surely_quoted(lines: &[&[u8]], at: usize) -> bool {
    let separator = lines.iter().position(|line| is_separator(line)).filter(|&separator| separator > at);
    separator.is_some_and(|end| !(at..end).any(|at| chomp(lines[at]) == b"-- " || opens_log(lines, at)))
}

/// Finds the diffs from line `from` on, and the `---` lines between them.
fn scan(body: Cursor, from: usize, inflate_budget: &mut usize) -> Result<(Vec<Section>, Vec<usize>), Fault> {
    let (mut sections, mut separators) = (Vec::new(), Vec::new());
    let mut cursor = body;
    cursor.advance(from);
    while let Some(line) = cursor.peek() {
        let start = cursor.line - body.line;
        if let Some(diff) = diff::take(&mut cursor, inflate_budget).transpose() {
            if sections.len() == limits::FILE_DIFFS {
                return Err(Defect::Limit { what: "files in a patch", limit: limits::FILE_DIFFS }.at(cursor.line));
            }
            sections.push(Section { start, end: cursor.line - body.line, diff });
        } else if is_separator(line) {
            separators.push(start);
        }
        cursor.advance(usize::from(cursor.line - body.line == start));
    }
    Ok((sections, separators))
}

/// Where the diff of `git format-patch --no-stat` starts: git puts nothing between its files, and a blank line before.
fn last_run(sections: &[Section], lines: &[&[u8]]) -> usize {
    let opens_run = |pair: &&[Section]| {
        lines[pair[1].start].starts_with(b"diff --git ")
            && is_blank(lines[pair[1].start - 1])
            && !(pair[0].end == pair[1].start && pair[0].diff.is_ok())
    };
    let signed = |section: &Section| lines.get(section.end).is_some_and(|line| chomp(line) == b"-- ");
    let mail = sections.iter().position(signed).map_or(sections, |last| &sections[..=last]);
    mail.windows(2).rfind(opens_run).map_or(0, |pair| pair[1].start)
}

/// Whether this is the ` 2 files changed` line of a diffstat that a diff follows.
fn ends_diffstat(lines: &[&[u8]], at: usize) -> bool {
    const SUMMARIES: [&str; 6] = [" create ", " delete ", " rename ", " copy ", " mode change ", " rewrite "];
    let is_total =
        lines[at].strip_prefix(b" ").and_then(|line| line.split_once_str(" ")).is_some_and(|(count, rest)| {
            is_digits(count) && (rest.starts_with(b"file changed") || rest.starts_with(b"files changed"))
        });
    let is_filler = |line: &[u8]| is_blank(line) || SUMMARIES.iter().any(|word| line.starts_with(word.as_bytes()));
    is_total
        && at > 0
        && lines[at - 1].contains_str(" |")
        && lines[at + 1..]
            .iter()
            .find(|line| !is_filler(line))
            .is_some_and(|line| is_preamble(line) || line.starts_with(b"--- "))
}

/// The lines that diff programs put before a file's names.
pub(super) fn is_preamble(line: &[u8]) -> bool {
    ["diff ", "Index: ", "index ", "=====", "=== ", "Only in ", "RCS file: ", "retrieving revision "]
        .iter()
        .any(|prefix| line.starts_with(prefix.as_bytes()))
}
