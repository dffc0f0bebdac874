//! Where one mail ends and the next begins.
//!
//! Every line of a hunk has a mark in front, so a `From` at the start of a line is never part of a diff.

use bstr::ByteSlice;

use super::cursor::Cursor;
use super::date;
use super::fields::{Fields, split_field};
use crate::encoding::UTF8_BOM;
use crate::text::is_blank;

/// What wrote the text, as far as its first lines show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// A mail with an mbox `From ` line, as `git format-patch` writes it.
    Enveloped,
    /// Mail headers alone.
    Mail,
    /// `git show` or `git log -p`.
    Log,
    /// Anything else.
    Plain,
}

impl Form {
    pub fn given(self, headers: &Fields) -> Self {
        if self == Self::Plain && headers.get("Subject").is_some() { Self::Mail } else { self }
    }
}

/// Cuts a file into mails. Text that holds neither a diff nor an envelope belongs to the mail after it.
pub(super) fn split<'a>(lines: &'a [&'a [u8]]) -> Vec<Cursor<'a>> {
    let mut starts = vec![0];
    let (mut enveloped, mut separated, mut holds_diff, mut in_fields) = (false, false, false, false);
    for at in 0..lines.len() {
        let cursor = Cursor { rest: &lines[at..], line: at + 1 };
        let line = cursor.ahead(0);
        let envelope = at_envelope(cursor);
        // Before its `---`, an enveloped mail may quote both a diff and headers.
        let bare_headers = || holds_diff && (separated || !enveloped) && !in_fields && at_mail_headers(cursor);
        if (envelope && (enveloped || holds_diff)) || bare_headers() {
            starts.push(at);
            (enveloped, separated, holds_diff) = (false, false, false);
        }
        enveloped |= envelope;
        separated |= line == b"---";
        holds_diff |= line.starts_with(b"@@ -") || line.starts_with(b"diff --git ");
        in_fields = split_field(line).is_some() || (in_fields && matches!(line, [b' ' | b'\t', ..]));
    }
    starts.push(lines.len());
    starts.windows(2).map(|pair| Cursor { rest: &lines[pair[0]..pair[1]], line: pair[0] + 1 }).collect()
}

/// Steps over blank lines and an envelope or `commit` line.
pub(super) fn take_opening(cursor: &mut Cursor) -> Form {
    while cursor.peek().is_some_and(is_blank) {
        cursor.advance(1);
    }
    let form = if at_envelope(*cursor) {
        Form::Enveloped
    } else if at_log(*cursor) {
        Form::Log
    } else {
        return Form::Plain;
    };
    cursor.advance(1);
    form
}

/// `commit ID`, then a header.
pub(super) fn at_log(cursor: Cursor) -> bool {
    let commit = cursor.ahead(0).strip_prefix(b"commit ").and_then(|rest| rest.get(..7));
    commit.is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit)) && split_field(cursor.ahead(1)).is_some()
}

/// `From SENDER DATE`, then a header. Joining saved files can leave a byte order mark in front.
fn at_envelope(cursor: Cursor) -> bool {
    let line = cursor.ahead(0);
    let sender_and_date = line.strip_prefix(UTF8_BOM).unwrap_or(line).strip_prefix(b"From ");
    sender_and_date.and_then(|rest| rest.split_once_str(" ")).is_some_and(|(_, text)| date::parse(text).is_some())
        && split_field(cursor.ahead(1)).is_some()
}

fn at_mail_headers(mut cursor: Cursor) -> bool {
    split_field(cursor.ahead(0)).is_some() && {
        let fields = Fields::take(&mut cursor);
        fields.get("From").is_some() && fields.get("Subject").is_some()
    }
}
