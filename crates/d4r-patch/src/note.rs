//! What a user should hear about a patch that did apply.

use std::fmt;

use crate::TreePath;

/// Something that was allowed, but is not quite as the patch was written.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Note {
    /// A hunk (counted from 1) was found at `line`, which is `offset` lines below where the patch has it.
    Offset { path: TreePath, hunk: usize, line: usize, offset: i64 },
    /// The added lines took the file's line ends, which are not the patch's.
    LineEnds { path: TreePath },
    /// A plain diff removed all lines, so the file was deleted.
    Emptied { path: TreePath },
    /// The file had the mode that the patch gives it.
    ModeAlreadySet { path: TreePath },
    /// The diff at this line of the patch file is part of the mail's message, and was not applied.
    QuotedDiff { line: usize },
    /// The diff at this line was taken for part of the message, and not applied, but it may have been meant to apply.
    /// The forge refuses such a patch.
    DoubtfulDiff { line: usize },
    /// `diff -r` without `-N` named a file and left out its content.
    OnlyIn { text: String },
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset { path, hunk, line, offset } => {
                let unit = if offset.abs() == 1 { "line" } else { "lines" };
                write!(f, "{path}, hunk {hunk}: applied at line {line} (offset {offset:+} {unit})")
            }
            Self::LineEnds { path } => write!(f, "{path}: the patch has other line ends; the file keeps its own"),
            Self::Emptied { path } => write!(f, "{path}: deleted, because the patch leaves it empty"),
            Self::ModeAlreadySet { path } => write!(f, "{path}: has the new mode already"),
            Self::QuotedDiff { line } => {
                write!(f, "the diff at line {line} is part of the message and was not applied")
            }
            Self::DoubtfulDiff { line } => {
                write!(f, "the diff at line {line} may be part of the message, or of the change")
            }
            Self::OnlyIn { text } => write!(f, "`{text}`: the patch does not carry that file (`diff -N` would)"),
        }
    }
}
