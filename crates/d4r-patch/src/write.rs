//! Writes a change as the mail of `git format-patch -k --zero-commit --full-index`. It holds nothing of the machine.

use std::io::{self, Write};

use crate::edit::is_binary;
use crate::read::binary::ALPHABET;
use crate::renames::likeness;
use crate::{Author, Edit, File, Mode, ObjectId, Time, TreePath};

/// What a mail says about its change.
#[derive(Debug, Clone, Copy)]
pub struct Description<'a> {
    /// Who wrote it.
    pub author: &'a Author,
    /// When.
    pub date: Time,
    /// One line.
    pub subject: &'a str,
    /// The rest of the message.
    pub body: &'a str,
}

/// The mail for `edits`, with `context` lines around each hunk. With none, it holds no line that it leaves alone.
pub fn write(description: &Description<'_>, edits: &[Edit], context: u32) -> io::Result<Vec<u8>> {
    let Description { author, date, subject, body } = *description;
    let mut mail = Vec::new();
    writeln!(mail, "From {} Mon Sep 17 00:00:00 2001", ObjectId([0; 20]))?;
    writeln!(mail, "From: {} <{}>", display_name(&author.name), author.email.replace(char::is_control, ""))?;
    // With no `[PATCH]`, `git am -k` keeps a subject that starts with a bracket of its own.
    writeln!(mail, "Date: {}\nSubject: {}", rfc2822(date)?, encoded(subject).unwrap_or_else(|| subject.to_owned()))?;
    if !body.is_ascii() {
        writeln!(mail, "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit")?;
    }
    writeln!(mail)?;
    for (index, line) in body.lines().enumerate() {
        // `git am` would take these for the end of the message, the next mail, or a header.
        let ends = ["---", "diff -", "Index: "].iter().any(|start| line.starts_with(start)) || is_envelope(line);
        let heads =
            index == 0 && ["From:", "Subject:", "Date:", "Description:"].iter().any(|start| line.starts_with(start));
        writeln!(mail, "{}{line}", if ends || heads { " " } else { "" })?;
    }
    writeln!(mail, "---")?;
    edits.iter().try_for_each(|edit| write_edit(&mut mail, edit, Manner::git(context)))?;
    Ok(mail)
}

/// How a file's diff is written.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    /// The lines around each hunk.
    pub context: u32,
    /// The `-pN` that the names are for.
    pub strip: usize,
    /// The length of the blob ids; with none, there is no `index` line.
    pub digits: usize,
    /// Whether to leave out git's header where `---` and `+++` say it all.
    pub is_plain: bool,
}

impl Manner {
    pub fn git(context: u32) -> Self {
        Self { context, strip: 1, digits: 40, is_plain: false }
    }
}

/// Whether hunks alone make this change to a file.
pub(crate) fn is_only_lines(Edit { before, after }: &Edit) -> bool {
    let is_text = |(_, file): &(TreePath, File)| !file.content.is_empty() && !is_binary(&file.content);
    before.iter().chain(after).all(is_text)
        && match (before, after) {
            (Some((from, old)), Some((to, new))) => from == to && old.mode == new.mode && old.mode.is_regular(),
            (Some((_, old)), None) => old.mode.is_regular(),
            (None, new) => new.iter().all(|(_, new)| new.mode == Mode::File),
        }
}

pub(crate) fn write_edit(mail: &mut Vec<u8>, edit: &Edit, manner: Manner) -> io::Result<()> {
    let manner = Manner { is_plain: manner.is_plain && is_only_lines(edit), ..manner };
    match (&edit.before, &edit.after) {
        (Some(before), Some(after)) if !before.1.mode.same_type(after.1.mode) => {
            write_file(mail, Some(before), None, manner)?;
            write_file(mail, None, Some(after), manner)
        }
        (before, after) => write_file(mail, before.as_ref(), after.as_ref(), manner),
    }
}

/// `git mailsplit` starts a new mail at `From ` with a time after it.
fn is_envelope(line: &str) -> bool {
    let has_time = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9']);
    line.starts_with("From ") && line.as_bytes().windows(4).any(has_time)
}

/// The text as RFC 2047 words, if a header cannot hold it as it is.
fn encoded(text: &str) -> Option<String> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && !text.contains("=?") {
        return None;
    }
    let mut words = vec![String::new()];
    for c in text.chars() {
        let piece = match c.is_ascii_alphanumeric() {
            true => c.to_string(),
            false => c.to_string().bytes().map(|byte| format!("={byte:02X}")).collect(),
        };
        match words.last_mut().filter(|word| word.len() + piece.len() <= 54) {
            Some(word) => word.push_str(&piece),
            None => words.push(piece),
        }
    }
    Some(words.iter().map(|word| format!("=?UTF-8?q?{word}?=")).collect::<Vec<_>>().join("\n "))
}

fn display_name(name: &str) -> String {
    encoded(name).unwrap_or_else(|| match name.contains(|c| "()<>[]:;@\\,.\"".contains(c)) {
        true => format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")),
        false => name.to_owned(),
    })
}

fn rfc2822(time: Time) -> io::Result<String> {
    let offset = jiff::tz::Offset::from_seconds(time.offset_minutes * 60).unwrap_or(jiff::tz::Offset::UTC);
    let moment = jiff::Timestamp::from_second(time.seconds).map_err(io::Error::other)?;
    let (sign, minutes) = (if offset.seconds() < 0 { '-' } else { '+' }, offset.seconds().abs() / 60);
    let local = offset.to_datetime(moment).strftime("%a, %-d %b %Y %H:%M:%S");
    Ok(format!("{local} {sign}{:02}{:02}", minutes / 60, minutes % 60))
}

/// A name as git writes it: in C's quotes if it holds anything but printable ASCII.
fn quoted(prefix: &str, path: &TreePath) -> String {
    let escape = |byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", *byte as char),
        b' '..=b'~' => (*byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let name: String = path.as_bytes().iter().map(escape).collect();
    if name.contains('\\') { format!("\"{prefix}{name}\"") } else { format!("{prefix}{name}") }
}

type Side<'a> = Option<&'a (TreePath, File)>;

fn write_file(mail: &mut Vec<u8>, before: Side<'_>, after: Side<'_>, manner: Manner) -> io::Result<()> {
    let (Some((old_path, old)), Some((new_path, new))) = (before.or(after), after.or(before)) else { return Ok(()) };
    let start = mail.len();
    let [a, b] = ["a/", "b/"].map(|prefix| prefix.repeat(manner.strip));
    writeln!(mail, "diff --git {} {}", quoted(&a, old_path), quoted(&b, new_path))?;
    let mut mode = String::new();
    match (before, after) {
        (None, _) => writeln!(mail, "new file mode {:o}", new.mode.bits())?,
        (_, None) => writeln!(mail, "deleted file mode {:o}", old.mode.bits())?,
        _ if old.mode != new.mode => writeln!(mail, "old mode {:o}\nnew mode {:o}", old.mode.bits(), new.mode.bits())?,
        _ => mode = format!(" {:o}", old.mode.bits()),
    }
    if old_path != new_path {
        writeln!(mail, "similarity index {}%", likeness(old, new))?;
        let prefix = a.get(2..).unwrap_or_default();
        writeln!(mail, "rename from {}\nrename to {}", quoted(prefix, old_path), quoted(prefix, new_path))?;
    }
    let [(old_id, old), (new_id, new)] = [before, after].map(|side| match side.map(|(_, file)| file) {
        None => (ObjectId([0; 20]).to_string(), Vec::new()),
        Some(File { mode: Mode::Gitlink, content }) => {
            let id = String::from_utf8_lossy(content).into_owned();
            let text = format!("Subproject commit {id}\n");
            (id, text.into_bytes())
        }
        Some(file) => (ObjectId::of_blob(&file.content).to_string(), file.content.to_vec()),
    });
    let digits = if is_binary(&old) || is_binary(&new) { 40 } else { manner.digits };
    if manner.is_plain {
        mail.truncate(start);
    } else if old_id != new_id && digits > 0 {
        writeln!(mail, "index {old_id:.digits$}..{new_id:.digits$}{mode}")?;
    }
    if old == new {
        return Ok(());
    }
    if is_binary(&old) || is_binary(&new) {
        return write_binary(mail, &new);
    }
    for (mark, prefix, side) in [("---", &a, before), ("+++", &b, after)] {
        let name = side.map_or("/dev/null".to_owned(), |(path, _)| quoted(prefix, path));
        // The tab tells other tools where a name with a space ends.
        writeln!(mail, "{mark} {name}{}", if name.contains(' ') { "\t" } else { "" })?;
    }
    write_hunks(mail, &old, &new, manner.context).map_err(io::Error::other)
}

pub(crate) fn write_hunks(mail: &mut Vec<u8>, old: &[u8], new: &[u8], context: u32) -> Result<(), git2::Error> {
    let mut options = git2::DiffOptions::new();
    options.context_lines(context).force_text(true).indent_heuristic(true);
    let patch = git2::Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    for index in 0..patch.num_hunks() {
        let (hunk, lines) = patch.hunk(index)?;
        let range = |start, count| if count == 1 { format!("{start}") } else { format!("{start},{count}") };
        let (old, new) = (range(hunk.old_start(), hunk.old_lines()), range(hunk.new_start(), hunk.new_lines()));
        // The function's name after the ranges is a line of upstream's, so it goes with the context.
        match context {
            0 => mail.extend(format!("@@ -{old} +{new} @@\n").bytes()),
            _ => mail.extend(hunk.header()),
        }
        for line in 0..lines {
            let line = patch.line_in_hunk(index, line)?;
            // The other kinds are the note on a missing final newline, which comes with its own line feeds.
            mail.extend(u8::try_from(line.origin()).ok().filter(|mark| b" +-".contains(mark)));
            mail.extend(line.content());
        }
    }
    Ok(())
}

fn write_binary(mail: &mut Vec<u8>, content: &[u8]) -> io::Result<()> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(content)?;
    writeln!(mail, "GIT binary patch\nliteral {}", content.len())?;
    for line in encoder.finish()?.chunks(52) {
        // `A` to `Z` and `a` to `z` stand for the lengths 1 to 52.
        mail.push(ALPHABET[9 + line.len()]);
        for group in line.chunks(4) {
            let word = (0..4).fold(0, |word, at| word << 8 | u32::from(group.get(at).copied().unwrap_or(0)));
            mail.extend((0..5).rev().map(|place| ALPHABET[(word / 85u32.pow(place) % 85) as usize]));
        }
        mail.push(b'\n');
    }
    writeln!(mail)
}
