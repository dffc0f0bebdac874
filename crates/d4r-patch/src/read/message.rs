//! A patch's author, date, subject and body, from mail headers, DEP-3 fields, `git log` or free text.

use super::cursor::Cursor;
use super::date;
use super::fields::{Fields, unfold};
use super::mailbox::Form;
use super::mime::decode_words;
use crate::encoding::prose;
use crate::text::{chomp, is_blank};
use crate::{Author, Patch};

/// Headers that say something about the change. They stay in the body; a mail's other headers do not.
const TRAILERS: [&str; 9] = [
    "origin",
    "bug",
    "forwarded",
    "last-update",
    "applied-upstream",
    "reviewed-by",
    "acked-by",
    "signed-off-by",
    "upstream-status",
];

pub(super) fn is_trailer(name: &str) -> bool {
    TRAILERS.iter().any(|prefix| name.to_ascii_lowercase().starts_with(prefix))
}

/// A patch with no files yet.
pub(super) fn describe(form: Form, mut headers: Fields, message: &[&[u8]]) -> Patch {
    let commented = headers.0.is_empty() && message.iter().all(|line| line.starts_with(b"#") || is_blank(line));
    let lines: Vec<&[u8]> = message.iter().map(|line| unmarked(line, form, commented)).collect();
    let mut cursor = Cursor { rest: &lines, line: 1 };
    while cursor.peek().is_some_and(is_blank) {
        cursor.advance(1);
    }
    // Headers at the top of the body outrank the mail's: the sender need not be the author.
    let mut after = cursor;
    let inner = Fields::take_headers(&mut after);
    if headers.0.is_empty() || ["From", "Subject", "Description"].iter().any(|name| inner.get(name).is_some()) {
        headers.0.splice(..0, inner.0);
        cursor = after;
    }
    let text: String = cursor.rest.iter().map(|line| prose(chomp(line)) + "\n").collect();

    let description = headers.get("Description").map(long_description).unwrap_or_default();
    let text = paragraphs([description.as_str(), &text]);
    let (subject, text) = match headers.get("Subject") {
        Some(subject) => (without_tags(&decode_words(&unfold(subject))).to_owned(), text.as_str()),
        None => {
            let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
            (without_tags(first).to_owned(), rest)
        }
    };
    let trailers = headers.0.iter().filter(|(name, _)| is_trailer(name));
    let trailers: String = trailers.map(|(name, value)| format!("{name}: {value}\n")).collect();
    let body = paragraphs([text, &trailers]);

    let author = headers.get("From").or(headers.get("Author")).and_then(|value| author(&unfold(value)));
    let date =
        headers.get("Date").or(headers.get("AuthorDate")).and_then(|value| date::parse(unfold(value).as_bytes()));
    while cursor.peek().is_some() {
        headers.0.extend(Fields::take(&mut cursor).0);
        cursor.advance(1);
    }
    let headers = headers.0.into_iter().map(|(name, value)| (name, decode_words(&unfold(&value)))).collect();
    Patch { author, date, subject, body, headers, ..Patch::default() }
}

/// Whether a subject is numbered like `[PATCH 0/3]`.
pub(super) fn is_cover_letter(subject: &str) -> bool {
    let tag = subject.split(']').next().unwrap_or_default();
    let mut numbers = tag.split([' ', '[']).filter_map(|word| word.split_once('/'));
    subject.starts_with('[') && numbers.any(|(index, _)| index.parse() == Ok(0_u32))
}

/// A line without a comment's `#`, the indentation of `git log`, or the `>` that mboxrd puts before `From `.
fn unmarked(line: &[u8], form: Form, commented: bool) -> &[u8] {
    let run = |mark| line.iter().take_while(|&&byte| byte == mark).count();
    match form {
        Form::Log => &line[run(b' ').min(4)..],
        Form::Enveloped if run(b'>') > 0 && line[run(b'>')..].starts_with(b"From ") => &line[1..],
        _ if commented => line[run(b'#')..].strip_prefix(b" ").unwrap_or(&line[run(b'#')..]),
        _ => line,
    }
}

/// DEP-3 indents further lines by a space, and writes a blank one as a dot.
fn long_description(value: &str) -> String {
    let lines = value.lines().map(|line| line.strip_prefix([' ', '\t']).unwrap_or(line));
    lines.map(|line| if line == "." { "" } else { line }).collect::<Vec<_>>().join("\n")
}

fn paragraphs(texts: [&str; 2]) -> String {
    let texts = texts.map(|text| text.trim_start_matches('\n').trim_end());
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Drops `[PATCH v2 1/3]` and `[RFC PATCH]`. Other brackets are the author's.
fn without_tags(subject: &str) -> &str {
    let mut subject = subject.trim();
    while let Some((tag, rest)) = subject.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        && tag.split(' ').any(|word| word.starts_with("PATCH") || word.eq_ignore_ascii_case("patch"))
    {
        subject = rest.trim_start();
    }
    subject
}

/// Reads `Name <address>`, `address (Name)`, or either part alone.
fn author(value: &str) -> Option<Author> {
    let angled = value.split_once('<').map(|(name, rest)| (name, rest.split('>').next().unwrap_or(rest)));
    let (name, email) = angled.unwrap_or_else(|| match value.split_once(' ').unwrap_or((value, "")) {
        (email, name) if email.contains('@') => (name.trim().trim_start_matches('(').trim_end_matches(')'), email),
        _ => (value, ""),
    });
    let name = match name.trim().strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(quoted) => quoted.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\"),
        None => name.to_owned(),
    };
    // Git cannot store angle brackets in either part.
    let clean = |part: &str| decode_words(part).replace(['<', '>'], "").trim().to_owned();
    Some(Author { name: clean(&name), email: clean(email) }).filter(|it| !it.name.is_empty() || !it.email.is_empty())
}
