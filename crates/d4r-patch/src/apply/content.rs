//! One file's new bytes, from its old bytes and its diff.

use std::sync::Arc;

use bstr::ByteSlice;

use super::blob::Blob;
use super::delta;
use super::error::{Failure, Refusal};
use super::place::{mismatch, place};
use super::search::Haystack;
use crate::text::{chomp, ending, split_lines};
use crate::{Content, File, FileDiff, Hunk, LineKind, Mode, Note, ObjectId, TreePath, limits};

pub(super) const TOO_MUCH_OUTPUT: Refusal = Refusal::Limit { what: "bytes written", limit: limits::OUTPUT_BYTES };
const SUBMODULE: &[u8] = b"Subproject commit ";

/// The file after the diff. `old` is `None` for a new file.
pub(super) fn patched(
    diff: &FileDiff,
    path: &TreePath,
    old: Option<&File>,
    notes: &mut Vec<Note>,
) -> Result<File, Failure> {
    let mode = diff.new_mode.or(old.map(|old| old.mode)).unwrap_or(Mode::File);
    let before = old.map(|old| diffed_form(diff, old)).transpose()?.unwrap_or_default();
    let after = match &diff.content {
        Content::Hunks(hunks) if hunks.is_empty() => {
            if old.is_none() && diff.new_id.as_ref().is_some_and(|id| !id.matches(ObjectId::of_blob(b""))) {
                return Err(Refusal::Invalid("the diff ends before the new file's content").into());
            }
            before
        }
        Content::Hunks(hunks) if old.is_none() => created(diff, hunks).into(),
        Content::Hunks(hunks) => edited(diff, hunks, path, &before, notes)?.into(),
        Content::Literal(bytes) => binary(diff, old, || Ok(bytes.as_slice().into()))?,
        Content::Delta(bytes) => binary(diff, old, || {
            Ok(delta::expand(bytes, &before, limits::OUTPUT_BYTES)?.ok_or(TOO_MUCH_OUTPUT)?.into())
        })?,
    };
    Ok(stored_form(mode, after)?)
}

/// Checks that `old` is the very file that the diff deletes.
pub(super) fn check_deletion(diff: &FileDiff, old: &File) -> Result<(), Failure> {
    let before = diffed_form(diff, old)?;
    let blob = Blob::new(diff, &before);
    match &diff.content {
        Content::Hunks(hunks) if !hunks.is_empty() || blob.recorded.is_none() => {
            if hunks.iter().any(|hunk| hunk.new_lines().next().is_some()) {
                return Err(Refusal::Invalid("the diff deletes the file, yet leaves lines in it").into());
            }
            let file = haystack(&before)?;
            let expected: Vec<&[u8]> = hunks.iter().flat_map(Hunk::old_lines).collect();
            if expected.len() != file.lines.len() || !file.has_at(&expected, 0) {
                return Err(Refusal::ChangedSince(mismatch(&expected, &file, 0, None)).in_hunk(0));
            }
            Ok(())
        }
        _ if blob.is_old => Ok(()),
        // A submodule's id is its commit.
        _ if old.mode == Mode::Gitlink && blob.recorded.is_some_and(|id| old.content.starts_with_str(id.as_str())) => {
            Ok(())
        }
        _ => Err(Refusal::WrongBlob { recorded: blob.recorded.cloned(), found: blob.id() }.into()),
    }
}

/// The bytes that a diff of this entry shows.
fn diffed_form(diff: &FileDiff, old: &File) -> Result<Arc<[u8]>, Refusal> {
    // A pure rename records no mode, and moves any kind of entry.
    let expected = diff.old_mode.unwrap_or(if diff.plain { Mode::File } else { old.mode });
    match old.mode {
        found if !found.same_type(expected) => Err(Refusal::WrongType { expected, found }),
        Mode::Gitlink => Ok([SUBMODULE, &old.content, b"\n"].concat().into()),
        _ => Ok(old.content.clone()),
    }
}

fn stored_form(mode: Mode, content: Arc<[u8]>) -> Result<File, Refusal> {
    match mode {
        Mode::Gitlink => {
            let id = chomp(&content).strip_prefix(SUBMODULE).and_then(|id| id.to_str().ok()?.parse::<ObjectId>().ok());
            let id = id.ok_or(Refusal::Invalid("a submodule's diff must give one commit id, and not `-dirty`"))?;
            Ok(File::new(mode, id.to_string().into_bytes()))
        }
        Mode::Symlink if content.is_empty() || content.len() > limits::PATH_BYTES || content.contains(&0) => {
            Err(Refusal::Invalid("the symlink's target is empty, too long or holds a NUL byte"))
        }
        _ => Ok(File { mode, content }),
    }
}

fn binary(
    diff: &FileDiff,
    old: Option<&File>,
    make: impl FnOnce() -> Result<Arc<[u8]>, Refusal>,
) -> Result<Arc<[u8]>, Refusal> {
    match old.map(|old| Blob::new(diff, &old.content)) {
        Some(blob) if blob.is_new => return Err(Refusal::AlreadyApplied),
        Some(blob) if !blob.is_old => {
            return Err(Refusal::WrongBlob { recorded: blob.recorded.cloned(), found: blob.id() });
        }
        _ => {}
    }
    let new = make()?;
    if diff.new_id.as_ref().is_some_and(|id| !id.matches(ObjectId::of_blob(&new))) {
        return Err(Refusal::Invalid("the binary data does not give the blob that the patch records"));
    }
    Ok(new)
}

fn created(diff: &FileDiff, hunks: &[Hunk]) -> Vec<u8> {
    let content = hunks.iter().flat_map(Hunk::new_lines).collect::<Vec<_>>().concat();
    // Saving the patch with CRLF hid the file's own line ends, but its id may tell.
    let crlf = diff.saved_as_crlf.then(|| content.replace("\n", "\r\n"));
    crlf.filter(|crlf| diff.new_id.as_ref().is_some_and(|id| id.matches(ObjectId::of_blob(crlf)))).unwrap_or(content)
}

fn haystack(content: &[u8]) -> Result<Haystack<'_>, Refusal> {
    split_lines(content).map(Haystack::new).ok_or(Refusal::Limit { what: "lines", limit: limits::LINES })
}

fn edited(
    diff: &FileDiff,
    hunks: &[Hunk],
    path: &TreePath,
    old: &[u8],
    notes: &mut Vec<Note>,
) -> Result<Vec<u8>, Failure> {
    let blob = Blob::new(diff, old);
    if blob.is_new {
        return Err(Refusal::AlreadyApplied.in_hunk(0));
    }
    let file = haystack(old)?;
    let starts = place(hunks, &file, &blob);
    if file.exhausted() {
        return Err(Refusal::Limit { what: "steps of searching", limit: limits::SEARCH_STEPS }.into());
    }

    let mut writer =
        Writer { lines: &file.lines, next: 0, rest: old, new: Vec::with_capacity(old.len()), converted: false };
    let mut placed: Vec<_> = hunks.iter().zip(starts?).enumerate().collect();
    placed.sort_by_key(|(_, (_, at))| *at);
    for (index, (hunk, at)) in placed {
        if at != hunk.old_position {
            let offset = at as i64 - hunk.old_position as i64;
            notes.push(Note::Offset { path: path.clone(), hunk: index + 1, line: at + 1, offset });
        }
        // The patch's own line ends stand where something shows that it has the file's.
        let verbatim = hunk.old_lines().zip(&file.lines[at..]).all(|(ours, theirs)| ours == *theirs)
            && (hunk.old_lines().any(|line| line.ends_with(b"\n")) || (blob.is_exact && !diff.saved_as_crlf));
        writer.write(hunk, at, verbatim).map_err(|refusal| refusal.in_hunk(index))?;
    }
    writer.keep_until(file.lines.len());
    if writer.new == old && diff.new_mode.is_none() {
        // A patch that changes only line ends matches its own result.
        return Err(Refusal::AlreadyApplied.in_hunk(0));
    }
    if writer.converted {
        notes.push(Note::LineEnds { path: path.clone() });
    }
    Ok(writer.new)
}

/// Builds the new file. Context is copied from the old file, never from the patch.
struct Writer<'a> {
    lines: &'a [&'a [u8]],
    /// The first old line that is neither kept nor removed yet.
    next: usize,
    /// The old bytes from that line on.
    rest: &'a [u8],
    new: Vec<u8>,
    converted: bool,
}

impl<'a> Writer<'a> {
    fn keep_until(&mut self, end: usize) {
        let kept = self.pass(end);
        self.new.extend_from_slice(kept);
    }

    /// Moves on to the old line `end`, and gives the bytes on the way.
    fn pass(&mut self, end: usize) -> &'a [u8] {
        let (passed, rest) = self.rest.split_at(self.lines[self.next..end].iter().map(|line| line.len()).sum());
        (self.next, self.rest) = (end, rest);
        passed
    }

    fn write(&mut self, hunk: &Hunk, mut at: usize, verbatim: bool) -> Result<(), Refusal> {
        for line in &hunk.lines {
            match line.kind {
                LineKind::Context => at += 1,
                LineKind::Removed => {
                    self.keep_until(at);
                    at += 1;
                    self.pass(at);
                }
                LineKind::Added => {
                    self.keep_until(at);
                    self.add(&line.text, verbatim)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, text: &[u8], verbatim: bool) -> Result<(), Refusal> {
        if self.new.last().is_some_and(|&byte| byte != b'\n') {
            return Err(Refusal::Invalid("the hunk adds a line after one that has no line end"));
        }
        let mut neighbours = self.lines.iter().take(self.next.max(1)).rev();
        match neighbours.find_map(|line| ending(line)).filter(|_| !verbatim).zip(ending(text)) {
            Some((wanted, given)) if wanted != given => {
                self.converted = true;
                self.new.extend_from_slice(chomp(text));
                self.new.extend_from_slice(wanted);
            }
            _ => self.new.extend_from_slice(text),
        }
        Ok(())
    }
}
