//! A patch once it is read: its description and its file diffs.

use std::ops::Range;

use crate::{IdPrefix, Mode, Note, TreePath};

/// Who wrote a patch. Either part may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Author {
    /// The name, decoded.
    pub name: String,
    /// The address, without angle brackets.
    pub email: String,
}

/// A moment and its time zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Time {
    /// Seconds since 1970 began in UTC.
    pub seconds: i64,
    /// Minutes east of UTC.
    pub offset_minutes: i32,
}

/// One mail, or one plain diff with whatever text precedes it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Patch {
    /// From `From:` or `Author:`.
    pub author: Option<Author>,
    /// From `Date:`.
    pub date: Option<Time>,
    /// One line, without `[PATCH]`. May be empty.
    pub subject: String,
    /// The rest of the message, with LF line ends and no blank lines around it.
    pub body: String,
    /// The changes, in the patch's order. Never empty.
    pub files: Vec<FileDiff>,
    /// Where this patch lies in the bytes that were read.
    pub span: Range<usize>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) notes: Vec<Note>,
}

impl Patch {
    /// A [`Note::DoubtfulDiff`], if the patch has one.
    pub fn doubt(&self) -> Option<&Note> {
        self.notes.iter().find(|note| matches!(note, Note::DoubtfulDiff { .. }))
    }

    /// The first field of this name, in any case, among the headers or on a line of the message.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    /// Every such field, in order.
    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Makes the patch delete every file that its hunks leave empty, as `patch -E` and so `dpkg-source` do.
    pub fn remove_emptied_files(&mut self) {
        self.files.iter_mut().for_each(|diff| diff.remove_if_emptied = true);
    }
}

/// What a diff does with its path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// Changes its content or mode. A plain diff from nothing (`@@ -0,0`) also creates a missing file.
    Modify,
    /// Creates it.
    Create,
    /// Deletes it.
    Delete,
    /// Moves this other file there.
    Rename(TreePath),
    /// Copies this other file there.
    Copy(TreePath),
}

/// The part of a patch that concerns one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileDiff {
    /// What happens.
    pub action: Action,
    /// To which file. Where a plain diff leaves doubt, this is the likeliest name and the tree decides.
    pub path: TreePath,
    /// The mode before, if recorded.
    pub old_mode: Option<Mode>,
    /// The mode after, if the diff sets one.
    pub new_mode: Option<Mode>,
    /// The blob before, if recorded.
    pub old_id: Option<IdPrefix>,
    /// The blob after, if recorded.
    pub new_id: Option<IdPrefix>,
    /// The change to the content.
    pub content: Content,
    /// The header's other name, when the two differ as `foo.orig` and `foo` do.
    pub(crate) other_name: Option<TreePath>,
    /// The names as `-p0` reads them, when the patch does not show which level it needs.
    pub(crate) unstripped: Vec<TreePath>,
    /// The diff had no `diff --git` header.
    pub(crate) plain: bool,
    /// The diff was saved with CRLF throughout, so its lines' own ends are lost.
    pub(crate) saved_as_crlf: bool,
    pub(crate) remove_if_emptied: bool,
}

/// How a diff changes a file's bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// By lines. There are no hunks in a pure rename, copy or mode change, or for an empty file.
    Hunks(Vec<Hunk>),
    /// By giving all the new bytes.
    Literal(Vec<u8>),
    /// By a delta in git's pack format.
    Delta(Vec<u8>),
}

/// One `@@` section.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    /// How many lines precede it in the old file.
    pub old_position: usize,
    /// How many lines precede it in the new file.
    pub new_position: usize,
    /// Its lines.
    pub lines: Vec<Line>,
}

/// One line of a hunk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    /// The side or sides that have it.
    pub kind: LineKind,
    /// The bytes, with the line end unless the file lacks it.
    pub text: Box<[u8]>,
}

/// The mark before a hunk's line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    /// A space: on both sides.
    Context,
    /// `-`: only in the old file.
    Removed,
    /// `+`: only in the new file.
    Added,
}

impl Hunk {
    /// The lines that the hunk expects.
    pub fn old_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(|line| line.kind != LineKind::Added).map(|line| &*line.text)
    }

    /// The lines that it leaves.
    pub fn new_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(|line| line.kind != LineKind::Removed).map(|line| &*line.text)
    }

    pub(crate) fn has_context(&self) -> bool {
        self.lines.iter().any(|line| line.kind == LineKind::Context)
    }

    pub(crate) fn leading_context(&self) -> usize {
        self.lines.iter().take_while(|line| line.kind == LineKind::Context).count()
    }

    pub(crate) fn trailing_context(&self) -> usize {
        self.lines.iter().rev().take_while(|line| line.kind == LineKind::Context).count()
    }
}

impl Content {
    /// Whether this is one hunk that adds or removes a whole file's lines, as `kind` says.
    pub(crate) fn is_whole_file(&self, kind: LineKind) -> bool {
        matches!(self, Self::Hunks(hunks) if matches!(hunks.as_slice(), [hunk]
            if hunk.old_position == 0 && hunk.lines.iter().all(|line| line.kind == kind)))
    }
}
