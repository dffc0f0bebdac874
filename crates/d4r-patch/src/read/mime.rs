//! Mail's encodings, read by `mail-parser`. A body stays bytes, whatever its charset: hunks must match files exactly.

use bstr::ByteSlice;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::parsers::MessageStream;
use mail_parser::{ContentType, Message, MessageParser, MimeHeaders, PartType};

use super::Defect;
use super::cursor::Cursor;
use super::fields::{Fields, unfold};
use crate::limits;

/// The body as plain bytes, with its parts joined; `None` if it is plain already.
pub(super) fn decode_body(headers: &Fields, body: Cursor) -> Result<Option<Vec<u8>>, Defect> {
    let Some(kind) = headers.get("Content-Type").filter(|kind| kind.to_ascii_lowercase().contains("multipart/")) else {
        let encoding = headers.get("Content-Transfer-Encoding");
        return encoding.map_or(Ok(None), |encoding| undo(encoding, &body.rest.concat()));
    };
    let mail = [format!("Content-Type: {}\n\n", unfold(kind)).into_bytes(), body.rest.concat()].concat();
    let mut joined = Vec::new();
    let parsed = MessageParser::default().parse(&mail).ok_or(Defect::Encoding("MIME"))?;
    join(&parsed, 0, 0, &mut joined)?;
    // What follows the last boundary belongs to no part, but may be a diff that was appended to the file.
    let closing = parsed.content_type().and_then(|kind| kind.attribute("boundary")).map(|it| format!("\n--{it}--"));
    joined.extend(closing.and_then(|closing| mail.rsplit_once_str(&closing)).map_or(&[][..], |(_, rest)| rest));
    Ok(Some(joined))
}

fn undo(encoding: &str, body: &[u8]) -> Result<Option<Vec<u8>>, Defect> {
    match encoding.to_ascii_lowercase().as_str() {
        // Patches are often decoded by hand and keep this header. A bare `=` gives those away. Like git, this keeps
        // the blanks at a line's end.
        "quoted-printable" => Ok(quoted_printable_decode(&body.replace(" \n", "=20\n").replace("\t\n", "=09\n"))),
        "base64" => base64_decode(body).map(Some).ok_or(Defect::Encoding("base64")),
        _ => Ok(None),
    }
}

fn join(mail: &Message, index: u32, depth: usize, joined: &mut Vec<u8>) -> Result<(), Defect> {
    let part = mail.part(index).ok_or(Defect::Encoding("MIME"))?;
    if let PartType::Multipart(parts) = &part.body {
        if depth == limits::MIME_DEPTH {
            return Err(Defect::Limit { what: "levels of MIME parts", limit: limits::MIME_DEPTH });
        }
        return parts.iter().try_for_each(|&index| join(mail, index, depth + 1, joined));
    }
    let holds_no_patch = |kind: &ContentType| {
        kind.ctype() == "image" || kind.subtype().is_some_and(|it| it == "html" || it.ends_with("-signature"))
    };
    if !part.content_type().is_some_and(holds_no_patch) {
        let raw = mail.raw_message.get(part.offset_body as usize..part.offset_end as usize).unwrap_or_default();
        joined.extend(undo(part.content_transfer_encoding().unwrap_or_default(), raw)?.as_deref().unwrap_or(raw));
        joined.extend(b"\n".iter().filter(|_| !raw.ends_with(b"\n")));
    }
    Ok(())
}

/// A commit message as UTF-8, if it is not that already and the mail names its charset.
pub(super) fn decode_message(headers: &Fields, lines: &[&[u8]]) -> Option<String> {
    let kind = format!("{}\n", unfold(headers.get("Content-Type")?));
    let kind = MessageStream::new(kind.as_bytes()).parse_content_type().into_content_type()?;
    let bytes = Some(lines.concat()).filter(|bytes| !bytes.is_utf8())?;
    Some(charset_decoder(kind.attribute("charset")?.as_bytes())?(&bytes))
}

/// Decodes the `=?charset?q?text?=` words of an unfolded header.
pub(super) fn decode_words(header: &str) -> String {
    if !header.contains("=?") {
        return header.replace(char::is_control, " ");
    }
    // Some mailers cut a character in two between words.
    let header = ["UTF-8?q", "UTF-8?Q", "utf-8?q", "utf-8?Q"]
        .iter()
        .fold(format!("{header}\n"), |header, opening| join_words(&header, &format!("=?{opening}?")));
    let decoded = MessageStream::new(header.as_bytes()).parse_unstructured().into_text().unwrap_or_default();
    decoded.replace(char::is_control, " ")
}

/// Makes one word of neighbours that both start with `opening`.
fn join_words(header: &str, opening: &str) -> String {
    let mut words: Vec<String> = Vec::new();
    for word in header.split(' ') {
        let last = words.last_mut().filter(|last| last.starts_with(opening) && last.ends_with("?="));
        match last.zip(word.strip_prefix(opening)) {
            Some((last, rest)) => last.replace_range(last.len() - 2.., rest),
            None => words.push(word.to_owned()),
        }
    }
    words.join(" ")
}
