//! A patch as it was written, to be given other hunks. Every line that is not part of a diff stays.

use std::collections::HashMap;
use std::io;

use bstr::ByteSlice;

use super::cursor::Cursor;
use super::diff::{Kind, RawDiff};
use super::fields::Fields;
use super::{layout, mailbox, message, mime};
use crate::encoding::{Decoded, UTF8_BOM};
use crate::text::{chomp, is_blank, split_lines};
use crate::write::{Manner, is_only_lines, write_edit, write_hunks};
use crate::{Description, Edit, ReadError, limits};

/// One mail of a patch file, or the whole of one that is not mail.
#[derive(Debug, Clone)]
pub struct Template {
    /// What lies between the last mail and this one: a byte order mark, or a cover letter.
    pub lead: Vec<u8>,
    /// The mail. UTF-16 has become UTF-8.
    pub text: Vec<u8>,
}

/// A mail without its transfer encoding, divided.
struct Parts<'a> {
    lines: Vec<&'a [u8]>,
    headers: Fields,
    /// The line after the message.
    message_end: usize,
    diffs: Vec<RawDiff>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a [u8]) -> io::Result<Self> {
        let unreadable = || io::Error::other("the patch cannot be read");
        let lines = split_lines(text).ok_or_else(unreadable)?;
        let mut cursor = Cursor { rest: &lines, line: 0 };
        let form = mailbox::take_opening(&mut cursor);
        let headers = Fields::take_headers(&mut cursor);
        let layout = layout::divide(cursor, form.given(&headers), &mut { limits::INFLATED_BYTES });
        let layout = layout.map_err(|_| unreadable())?;
        let (message_end, diffs) = (cursor.line + layout.message.len(), layout.diffs);
        Ok(Self { lines, headers, message_end, diffs })
    }

    /// The first line of a diff, with what the program that made it wrote above its names.
    fn start(&self, diff: &RawDiff, floor: usize) -> usize {
        let above = self.lines[floor..diff.header.line].iter().rev();
        diff.header.line - above.take_while(|line| layout::is_preamble(line) && !line.starts_with(b"Only")).count()
    }
}

impl Template {
    /// One for each [`crate::Patch`] that [`crate::read`] gives.
    pub fn all(name: &str, bytes: &[u8], strip: Option<usize>) -> Result<Vec<Self>, ReadError> {
        let decoded = Decoded::new(bytes).filter(|_| !bytes.starts_with(UTF8_BOM));
        let (text, mut next) = (decoded.as_ref().map_or(bytes, |decoded| &decoded.text), 0);
        let template = |patch: crate::Patch| {
            let lead = text[std::mem::replace(&mut next, patch.span.end)..patch.span.start].to_vec();
            Self { lead, text: text[patch.span].to_vec() }
        };
        Ok(super::read(name, text, strip)?.into_iter().map(template).collect())
    }

    /// The mail with a body that needs no decoding.
    fn flat(&self) -> Vec<u8> {
        let lines: Vec<&[u8]> = self.text.lines_with_terminator().collect();
        let mut cursor = Cursor { rest: &lines, line: 0 };
        mailbox::take_opening(&mut cursor);
        let (opening, headers) = (cursor.line, Fields::take_headers(&mut cursor));
        let Ok(Some(body)) = mime::decode_body(&headers, cursor) else { return self.text.clone() };
        let mut flat = lines[..opening].concat();
        for (name, value) in &headers.0 {
            let value = match name.to_ascii_lowercase().as_str() {
                "content-transfer-encoding" => "8bit",
                "content-type" if value.to_ascii_lowercase().contains("multipart/") => "text/plain; charset=UTF-8",
                _ => value,
            };
            flat.extend(format!("{name}: {value}\n").bytes());
        }
        [&flat, &b"\n"[..], body.strip_prefix(b"\n").unwrap_or(&body)].concat()
    }

    /// The patch with the diffs of `edits` in place of its own, for `-pN` of `strip`. If `is_faithful`, each file's
    /// header and the line ends keep their form too, which does not always give a patch that applies.
    pub fn with(&self, edits: &[Edit], strip: Option<usize>, context: u32, is_faithful: bool) -> io::Result<Vec<u8>> {
        let flat = self.flat();
        let parts = Parts::of(&flat)?;
        let mut manner = Manner { strip: strip.unwrap_or(1), ..Manner::git(context) };
        if is_faithful {
            let ids = parts.diffs.iter().flat_map(|diff| diff.header.old_id.iter().chain(&diff.header.new_id));
            manner.is_plain = parts.diffs.iter().all(|diff| !diff.header.git);
            // Without context, only a whole id guards a hunk.
            manner.digits = if context == 0 { 40 } else { ids.map(|id| id.as_str().len()).max().unwrap_or(0) };
        }
        let is_crlf = is_faithful && parts.diffs.iter().any(|diff| diff.header.saved_as_crlf);
        let saved = |text: Vec<u8>| if is_crlf { text.replace("\r\n", "\n").replace("\n", "\r\n") } else { text };
        let written = |edit: &Edit| {
            let mut text = Vec::new();
            write_edit(&mut text, edit, manner).map(|()| saved(text))
        };
        let mut open: HashMap<&[u8], &Edit> = edits.iter().map(|edit| (edit.path().as_bytes(), edit)).collect();
        let (mut mail, mut next) = (Vec::new(), 0);
        for diff @ RawDiff { header, .. } in &parts.diffs {
            let start = parts.start(diff, next);
            mail.extend(parts.lines[next..start].concat());
            next = diff.end;
            let names = [&header.to, &header.new_name, &header.old_name].into_iter().flatten();
            let mut endings = names.flat_map(|name| {
                [0].into_iter().chain(name.find_iter("/").map(|slash| slash + 1)).map(|start| &name[start..])
            });
            let Some(edit) = endings.find_map(|path| open.remove(path)) else { continue };
            let kind = match (&edit.before, &edit.after) {
                (None, _) => Kind::Create,
                (_, None) => Kind::Delete,
                _ => Kind::Modify,
            };
            if is_faithful && !header.git && is_only_lines(edit) && header.kind == kind {
                let [old, new] = [&edit.before, &edit.after].map(|side| side.as_ref().map(|(_, it)| &it.content[..]));
                let mut hunks = Vec::new();
                write_hunks(&mut hunks, old.unwrap_or_default(), new.unwrap_or_default(), context)
                    .map_err(io::Error::other)?;
                mail.extend([parts.lines[start..header.line + 2].concat(), saved(hunks)].concat());
            } else {
                mail.extend(written(edit)?);
            }
        }
        for edit in edits.iter().filter(|edit| open.contains_key(edit.path().as_bytes())) {
            mail.extend(written(edit)?);
        }
        mail.extend(parts.lines[next..].concat());
        Ok(mail)
    }

    /// A mail with another description. The headers and the notes below `---` that no commit holds are carried over.
    pub fn reworded(&self, description: &Description<'_>, edits: &[Edit], context: u32) -> io::Result<Vec<u8>> {
        const WRITTEN: [&str; 6] = ["subject", "description", "date", "authordate", "mime-version", "content-"];
        let (flat, mail) = (self.flat(), crate::write(description, &[], context)?);
        let (parts, mut has_author) = (Parts::of(&flat)?, false);
        let (head, message) = mail.split_at(mail.find("\n\n").map_or(0, |end| end + 1));
        let mut mail = head.to_vec();
        for (name, value) in parts.headers.0.iter().filter(|(name, _)| !message::is_trailer(name)) {
            let lower = name.to_ascii_lowercase();
            let is_author = ["from", "author"].contains(&lower.as_str()) && !std::mem::replace(&mut has_author, true);
            if !is_author && !WRITTEN.iter().any(|written| lower.starts_with(written)) {
                mail.extend(format!("{name}: {value}\n").bytes());
            }
        }
        mail.extend(message);
        let first = parts.diffs.first().map_or(parts.message_end, |diff| parts.start(diff, 0));
        let below = parts.lines.get(parts.message_end + 1..first).unwrap_or_default();
        let diffstat = below.iter().position(|line| line.starts_with(b" ") && line.contains_str(" |"));
        let notes = &below[..diffstat.unwrap_or(below.len())];
        if !notes.iter().all(|line| is_blank(line)) {
            mail.extend(notes.iter().flat_map(|line| [chomp(line), b"\n"].concat()));
        }
        edits.iter().try_for_each(|edit| write_edit(&mut mail, edit, Manner::git(context))).map(|()| mail)
    }
}
