//! From a patch file's bytes to [`Patch`]es.
//!
//! The file is decoded and cut into mails (`mailbox`). Each mail loses its transfer encoding (`mime`) and is divided
//! into a message and diffs (`layout`), which `message` and `diff` read. Whatever looks like a change and cannot be
//! applied is an error, never skipped as prose.

pub(crate) mod binary;
mod cursor;
mod date;
mod diff;
mod error;
mod fields;
mod hunk;
mod layout;
mod mailbox;
mod message;
mod mime;
mod names;
mod template;

use bstr::ByteSlice;

use self::cursor::Cursor;
use self::error::Fault;
pub use self::error::{Defect, ReadError};
use self::fields::Fields;
pub use self::template::Template;
use crate::encoding::Decoded;
use crate::text::{excerpt, split_lines};
use crate::{Patch, limits};

const TOO_MANY_LINES: Defect = Defect::Limit { what: "lines", limit: limits::LINES };

/// Reads a patch file: one [`Patch`] for each mail in it, or one for a file that is not mail.
///
/// `name` is for messages. `strip` is the `N` of `-pN`; by default one component is stripped, or none where the names
/// show that they have no prefix.
pub fn read(name: &str, bytes: &[u8], strip: Option<usize>) -> Result<Vec<Patch>, ReadError> {
    let error = |line, defect| ReadError { name: excerpt(name.as_bytes()), line, defect };
    if bytes.len() > limits::PATCH_BYTES {
        return Err(error(None, Defect::Limit { what: "bytes", limit: limits::PATCH_BYTES }));
    }
    if [b"\x1f\x8b".as_slice(), b"\xfd7zXZ", b"BZh9", b"\x28\xb5\x2f\xfd"].iter().any(|magic| bytes.starts_with(magic))
    {
        return Err(error(None, Defect::Unsupported("a compressed patch")));
    }
    let decoded = Decoded::new(bytes).ok_or_else(|| error(None, Defect::Encoding("UTF-16")))?;
    let lines = split_lines(&decoded.text).ok_or_else(|| error(None, TOO_MANY_LINES))?;

    let mut patches = Vec::new();
    let mut inflate_budget = limits::INFLATED_BYTES;
    let mut start = decoded.mark;
    let mails = mailbox::split(&lines);
    for mail in &mails {
        let end = start + mail.rest.iter().map(|line| decoded.saved_len(line)).sum::<usize>();
        let patch =
            read_mail(*mail, strip, &mut inflate_budget).map_err(|fault| error(Some(fault.line), fault.defect))?;
        if !patch.files.is_empty() {
            patches.push(Patch { span: start..end, ..patch });
        } else if !patch.header("Subject").is_some_and(message::is_cover_letter) {
            return Err(error((mails.len() > 1).then_some(mail.line), Defect::Empty));
        }
        start = end;
    }
    if patches.is_empty() { Err(error(None, Defect::Empty)) } else { Ok(patches) }
}

fn read_mail(mut cursor: Cursor, strip: Option<usize>, inflate_budget: &mut usize) -> Result<Patch, Fault> {
    let form = mailbox::take_opening(&mut cursor);
    let headers = Fields::take_headers(&mut cursor);
    let decoded = mime::decode_body(&headers, cursor).map_err(|defect| defect.at(cursor.line))?;
    let decoded_lines = decoded.as_deref().map(|body| split_lines(body).ok_or(TOO_MANY_LINES.at(cursor.line)));
    let decoded_lines = decoded_lines.transpose()?;
    let body = Cursor { rest: decoded_lines.as_deref().unwrap_or(cursor.rest), line: cursor.line };

    let layout = layout::divide(body, form.given(&headers), inflate_budget)?;
    let files = names::resolve(layout.diffs, strip)?;
    let recoded = mime::decode_message(&headers, layout.message);
    let recoded = recoded.as_ref().map(|text| text.as_bytes().lines_with_terminator().collect::<Vec<_>>());
    let described = message::describe(form, headers, recoded.as_deref().unwrap_or(layout.message));
    Ok(Patch { files, notes: layout.notes, ..described })
}

/// Whether a file holds a diff, whatever its name, and whether or not [`read`] would accept it.
pub fn looks_like_patch(bytes: &[u8]) -> bool {
    let Some(decoded) = Decoded::new(bytes) else { return false };
    let Some(lines) = split_lines(&decoded.text) else { return false };
    let holds_diff = |lines: &[&[u8]]| (0..lines.len()).any(|at| diff::starts(Cursor { rest: &lines[at..], line: 1 }));
    holds_diff(&lines)
        || mailbox::split(&lines).into_iter().any(|mut mail| {
            mailbox::take_opening(&mut mail);
            let body = mime::decode_body(&Fields::take_headers(&mut mail), mail);
            body.ok().flatten().is_some_and(|body| holds_diff(&body.lines_with_terminator().collect::<Vec<_>>()))
        })
}
