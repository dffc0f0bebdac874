//! One file's diff: a git or plain header, then hunks or binary data.

use bstr::ByteSlice;

use super::cursor::Cursor;
use super::error::Fault;
use super::names::{self, Label};
use super::{Defect, binary, date, hunk};
use crate::text::{excerpt, is_digits};
use crate::{Content, IdPrefix, LineKind, Mode};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Modify,
    Create,
    Delete,
    Rename,
    Copy,
}

/// What the lines before the content say. Names are as written, prefix and all.
#[derive(Default)]
pub(super) struct Header {
    pub line: usize,
    pub git: bool,
    pub kind: Kind,
    pub old_name: Option<Vec<u8>>,
    pub new_name: Option<Vec<u8>>,
    /// The names of a rename or copy, which git writes without a prefix.
    pub from: Option<Vec<u8>>,
    pub to: Option<Vec<u8>>,
    pub old_mode: Option<Mode>,
    pub new_mode: Option<Mode>,
    pub old_id: Option<IdPrefix>,
    pub new_id: Option<IdPrefix>,
    /// The new file has a timestamp, so it existed when the diff was made.
    pub new_file_dated: bool,
    pub saved_as_crlf: bool,
}

/// A diff whose names are not yet stripped or checked.
pub(super) struct RawDiff {
    pub header: Header,
    pub content: Content,
    /// The number of the line after its last.
    pub end: usize,
}

impl Header {
    /// The file's name for messages.
    pub fn shown(&self) -> String {
        let name = [&self.to, &self.new_name, &self.old_name].into_iter().find_map(Option::as_deref);
        let name = name.unwrap_or(b"a diff");
        excerpt(name.strip_prefix(b"b/").or(name.strip_prefix(b"a/")).unwrap_or(name))
    }

    pub fn damaged(&self, what: &'static str) -> Defect {
        Defect::Damaged { file: self.shown(), what }
    }
}

/// Whether a diff of any format starts here.
pub(super) fn starts(cursor: Cursor) -> bool {
    cursor.ahead(0).starts_with(b"diff --git ")
        || cursor.at_names()
        || matches!(unreadable(cursor), Some(Defect::Unsupported(_)))
}

/// Takes the diff that starts here; `None` for prose.
pub(super) fn take(cursor: &mut Cursor, inflate_budget: &mut usize) -> Result<Option<RawDiff>, Fault> {
    let mut header = Header { line: cursor.line, ..Header::default() };
    if let Some(names) = cursor.take("diff --git ") {
        header.git = true;
        (header.old_name, header.new_name) = names::split_git_line(names).unzip();
        while git_field(&mut header, cursor.ahead(0)).map_err(|what| header.damaged(what).at(cursor.line))? {
            cursor.advance(1);
        }
    } else if !cursor.at_names() {
        return unreadable(*cursor).map_or(Ok(None), |defect| Err(defect.at(cursor.line)));
    }

    let content = if cursor.at_names() {
        take_text(cursor, &mut header)?
    } else if cursor.take("GIT binary patch").is_some() {
        binary::take(cursor, &header, inflate_budget)?
    } else if let Some(defect) = unreadable(*cursor) {
        return Err(defect.at(cursor.line));
    } else if header.kind != Kind::Modify || (header.new_mode.is_some() && header.old_id == header.new_id) {
        Content::Hunks(Vec::new())
    } else if cursor.ahead(0).starts_with(b"Index: ") {
        // Quilt keeps the first git header as description, and writes its own below.
        return Ok(None);
    } else {
        return Err(header.damaged("the diff ends after its header").at(header.line));
    };
    Ok(Some(RawDiff { header, content, end: cursor.line }))
}

/// Records one of git's extended header lines; `false` if this is none.
fn git_field(header: &mut Header, line: &[u8]) -> Result<bool, &'static str> {
    let after = |prefix: &str| line.strip_prefix(prefix.as_bytes());
    let mode = |digits: &[u8]| {
        let bits = digits.trim_ascii().to_str().ok().and_then(|digits| u32::from_str_radix(digits, 8).ok());
        bits.and_then(Mode::from_bits).map(Some).ok_or("the file mode is unknown")
    };
    let name = |text: &[u8]| Some(names::unquote(text).map_or_else(|| text.to_vec(), |(name, _)| name));
    let mut kind = Kind::Modify;
    if let Some(digits) = after("old mode ") {
        header.old_mode = mode(digits)?;
    } else if let Some(digits) = after("new mode ") {
        header.new_mode = mode(digits)?;
    } else if let Some(digits) = after("deleted file mode ") {
        (kind, header.old_mode) = (Kind::Delete, mode(digits)?);
    } else if let Some(digits) = after("new file mode ") {
        (kind, header.new_mode) = (Kind::Create, mode(digits)?);
    } else if let Some(text) = after("rename from ") {
        (kind, header.from) = (Kind::Rename, name(text));
    } else if let Some(text) = after("rename to ") {
        (kind, header.to) = (Kind::Rename, name(text));
    } else if let Some(text) = after("copy from ") {
        (kind, header.from) = (Kind::Copy, name(text));
    } else if let Some(text) = after("copy to ") {
        (kind, header.to) = (Kind::Copy, name(text));
    } else if let Some((old, rest)) = after("index ").and_then(|ids| ids.split_once_str("..")) {
        let (new, digits) = rest.split_once_str(" ").unwrap_or((rest, b""));
        (header.old_id, header.new_id) = (IdPrefix::new(old), IdPrefix::new(new));
        if !digits.is_empty() {
            header.old_mode = mode(digits)?;
        }
    } else if after("similarity index ").or(after("dissimilarity index ")).is_none() {
        return Ok(false);
    }
    set_kind(header, kind).map(|()| true)
}

fn set_kind(header: &mut Header, kind: Kind) -> Result<(), &'static str> {
    match (header.kind, kind) {
        (Kind::Modify, _) => header.kind = kind,
        (_, Kind::Modify) => {}
        (known, _) if known == kind => {}
        _ => return Err("the header's lines contradict each other"),
    }
    Ok(())
}

/// Takes the `---` and `+++` lines and the hunks.
fn take_text(cursor: &mut Cursor, header: &mut Header) -> Result<Content, Fault> {
    let (old, new) = (Label::parse(&cursor.ahead(0)[4..]), Label::parse(&cursor.ahead(1)[4..]));
    header.saved_as_crlf = cursor.rest.iter().take(3).all(|line| line.ends_with(b"\r\n"));
    cursor.advance(2);
    let (from_nothing, to_nothing) = (old.name.is_none(), new.name.is_none());
    // The `diff --git` line names even the missing side, which shows whether there are prefixes.
    header.old_name = old.name.or(header.old_name.take().filter(|_| header.new_name == new.name));
    header.new_name = new.name.or(header.new_name.take().filter(|name| Some(name) == header.old_name.as_ref()));
    let content = Content::Hunks(hunk::take_all(cursor, header)?);

    // A file can really be dated 1970, so the hunk must agree.
    let created = from_nothing || (old.time.is_some_and(date::is_epoch) && content.is_whole_file(LineKind::Added));
    let deleted = to_nothing || (new.time.is_some_and(date::is_epoch) && content.is_whole_file(LineKind::Removed));
    header.new_file_dated = new.time.is_some();
    for (_, kind) in [(created, Kind::Create), (deleted, Kind::Delete)].into_iter().filter(|(holds, _)| *holds) {
        set_kind(header, kind).map_err(|what| header.damaged(what).at(header.line))?;
    }
    Ok(content)
}

/// Recognises a change in a form that cannot be applied.
fn unreadable(cursor: Cursor) -> Option<Defect> {
    let (line, next) = (cursor.ahead(0), cursor.ahead(1));
    let opens = |prefix: &str| line.starts_with(prefix.as_bytes());
    let differ = line.ends_with(b" differ") && line.contains_str(" and ");
    if (differ && (opens("Binary files ") || opens("Files ") || opens("Symbolic links ")))
        || (opens("File ") && line.contains_str(" while file "))
        || opens("Cannot display: file marked as a binary")
        || (opens("Submodule ") && line.fields_with(|c| c == ' ').any(is_commit_range))
    {
        Some(Defect::NoData { line: excerpt(line) })
    } else if [("rename from ", "rename to "), ("copy from ", "copy to "), ("old mode 1", "new mode 1")]
        .iter()
        .any(|(first, second)| opens(first) && next.starts_with(second.as_bytes()))
        || (opens("new file mode 1") || opens("deleted file mode 1"))
            && !(1..=2).any(|at| cursor.ahead(at).starts_with(b"--- "))
    {
        Some(Defect::Damaged { file: excerpt(line), what: "the `diff --git` line above this is missing or damaged" })
    } else if opens("@@ -") || line == b"GIT binary patch" {
        Some(Defect::StrayHunk)
    } else if opens("diff --cc ") || opens("diff --combined ") || opens("@@@ -") {
        Some(Defect::Unsupported("a combined diff of a merge"))
    } else if opens("***************") && next.starts_with(b"*** ") && next.ends_with(b" ****") {
        Some(Defect::Unsupported("a context diff"))
    } else if is_edit_command(cursor) {
        Some(Defect::Unsupported("a diff in the normal or ed format"))
    } else {
        None
    }
}

fn is_commit_range(word: &[u8]) -> bool {
    word.split_once_str("..").is_some_and(|(old, _)| old.len() >= 7 && old.iter().all(u8::is_ascii_hexdigit))
}

/// `3,4c3` before a `<` or `>` line, or ed's `3,4c` before text that a lone dot ends.
fn is_edit_command(cursor: Cursor) -> bool {
    const ED_TEXT_LINES: usize = 200;
    let line = cursor.ahead(0);
    let is_range = |text: &[u8]| text.splitn(2, |&byte| byte == b',').all(is_digits);
    line.first().is_some_and(u8::is_ascii_digit)
        && line.find_byteset("acd").filter(|&at| is_range(&line[..at])).is_some_and(|at| match &line[at..] {
            b"d" => cursor.rest.len() == 1 || cursor.ahead(1).starts_with(b"diff "),
            [_] => (1..ED_TEXT_LINES).any(|lines| cursor.ahead(lines) == b"."),
            command => is_range(&command[1..]) && matches!(cursor.ahead(1), [b'<' | b'>', ..]),
        })
}
