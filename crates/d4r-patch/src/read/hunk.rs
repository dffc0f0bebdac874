//! Unified hunks. The counts in the `@@` line say where a hunk ends, and the lines must bear them out.

use bstr::ByteSlice;

use super::Defect;
use super::cursor::Cursor;
use super::diff::Header;
use super::error::Fault;
use crate::text::{chomp, is_blank, number};
use crate::{Hunk, Line, LineKind};

/// Takes the hunks of one file.
pub(super) fn take_all(cursor: &mut Cursor, header: &Header) -> Result<Vec<Hunk>, Fault> {
    let mut hunks = Vec::new();
    loop {
        let gap = cursor.rest.iter().take_while(|line| is_blank(line)).count();
        if !cursor.ahead(gap).starts_with(b"@@ ") {
            break;
        }
        cursor.advance(gap);
        hunks.push(take(cursor, header, hunks.len() + 1)?);
    }
    if hunks.is_empty() && !cursor.ahead(0).starts_with(b"@@@ ") {
        return Err(header.damaged("no hunk follows the file's names").at(cursor.line));
    }
    Ok(hunks)
}

fn take(cursor: &mut Cursor, header: &Header, number: usize) -> Result<Hunk, Fault> {
    let start = cursor.line;
    let damaged = |what| header.damaged(what).at(start);
    let [(old_position, old_count), (new_position, new_count)] =
        cursor.take("@@ ").and_then(ranges).ok_or_else(|| damaged("a hunk's `@@` line is malformed"))?;
    let expected = (old_count, new_count);
    let wrong_counts = |found| Defect::Counts { file: header.shown(), hunk: number, expected, found }.at(start);

    let mut lines: Vec<Line> = Vec::new();
    let mut found = (0, 0);
    while found != expected {
        if is_trimmed(*cursor, &lines, (old_count - found.0, new_count - found.1)) {
            lines.extend((found.0..old_count).map(|_| Line { kind: LineKind::Context, text: (*b"\n").into() }));
            found = expected;
            break;
        }
        let raw = cursor.rest.first().copied().unwrap_or_default();
        let (kind, text) = split_mark(raw).ok_or_else(|| wrong_counts(found))?;
        if counted(found, kind).0 > old_count || counted(found, kind).1 > new_count {
            return Err(wrong_counts(surplus(*cursor, found)));
        }
        found = counted(found, kind);
        cursor.advance(1);
        let mut text = text.strip_suffix(b"\n").unwrap_or(text);
        if header.saved_as_crlf {
            text = text.strip_suffix(b"\r").unwrap_or(text);
        }
        // The words after the backslash depend on the language.
        let end: &[u8] = if cursor.take("\\").is_some() { b"" } else { b"\n" };
        lines.push(Line { kind, text: [text, end].concat().into() });
    }
    if surplus(*cursor, found) != found {
        return Err(wrong_counts(surplus(*cursor, found)));
    }
    let hunk = Hunk { old_position, new_position, lines };
    let ends_early =
        |lines: &mut dyn Iterator<Item = &[u8]>| lines.skip_while(|line| line.ends_with(b"\n")).count() > 1;
    if ends_early(&mut hunk.old_lines()) || ends_early(&mut hunk.new_lines()) {
        return Err(damaged("a hunk goes on after `\\ No newline at end of file`"));
    }
    Ok(hunk)
}

/// Whether a diff ends here with no more `missing` than the rest of the usual three lines of context. Editors trim
/// blank lines from the end of a file. The lines are taken as blank, and must match like any others.
fn is_trimmed(cursor: Cursor, lines: &[Line], missing: (usize, usize)) -> bool {
    let is_context = |line: &&Line| line.kind == LineKind::Context;
    let trailing = || lines.iter().rev().take_while(is_context).count();
    let leading = || lines.iter().take_while(is_context).count();
    (cursor.rest.is_empty() || cursor.ahead(0).starts_with(b"diff ") || cursor.ahead(0).starts_with(b"Index: "))
        && missing.0 == missing.1
        && trailing() < lines.len()
        && (trailing() > 0 || leading() >= 3)
        && trailing() + missing.0 <= leading().max(3)
}

/// Reads `-3,2 +3 @@` as the lines before, and the lines in, each side.
fn ranges(text: &[u8]) -> Option<[(usize, usize); 2]> {
    let range = |text: &[u8]| {
        let (start, count) = text.split_once_str(",").unwrap_or((text, b"1"));
        let (start, count) = (number::<u32>(start)? as usize, number::<u32>(count)? as usize);
        // An empty range names the line before it.
        Some((if count == 0 { start } else { start.saturating_sub(1) }, count))
    };
    let (old, new) = text.strip_prefix(b"-")?.split_once_str(" @@")?.0.split_once_str(" +")?;
    Some([range(old)?, range(new)?])
}

fn split_mark(line: &[u8]) -> Option<(LineKind, &[u8])> {
    match line {
        [b' ', text @ ..] => Some((LineKind::Context, text)),
        [b'-', text @ ..] => Some((LineKind::Removed, text)),
        [b'+', text @ ..] => Some((LineKind::Added, text)),
        // Editors strip the space from a blank line, and from before a tab.
        b"\n" | b"\r\n" | [b'\t', ..] => Some((LineKind::Context, line)),
        _ => None,
    }
}

fn counted((old, new): (usize, usize), kind: LineKind) -> (usize, usize) {
    (old + usize::from(kind != LineKind::Added), new + usize::from(kind != LineKind::Removed))
}

/// Adds to `found` the lines from here on that can only be more of the hunk.
fn surplus(mut cursor: Cursor, mut found: (usize, usize)) -> (usize, usize) {
    let (first, mut running) = (cursor.line, found);
    let mut after_blank = false;
    while let Some((kind, _)) = cursor.rest.first().and_then(|line| split_mark(line)) {
        let line = chomp(cursor.rest[0]).trim_ascii_end();
        // A signature's `-- `, a mail's `---`, a footer's rule.
        let is_rule = line.len() >= 2 && line.iter().all(|&byte| byte == b'-');
        if is_rule || cursor.at_names() {
            break;
        }
        running = counted(running, kind);
        after_blank |= cursor.line == first && line.is_empty();
        // After a blank line, indented text may be prose; a `+` or `-` is a change that would be lost.
        if kind != LineKind::Context || !(after_blank || line.is_empty()) {
            found = running;
        }
        cursor.advance(1);
    }
    found
}
