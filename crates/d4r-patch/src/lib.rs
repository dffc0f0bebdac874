//! Patch series, in memory.
//!
//! [`order`] puts a folder's patch files in order, [`read`] turns one file's bytes into [`Patch`]es, and [`apply`]
//! computes what a patch changes in a [`Tree`]. As [`edits`], a change can be [`merge`]d onto other files, followed
//! through upstream's history on a [`Course`], and [`write`](fn@write)n as mail. Nothing here touches a disk or starts
//! a process, and contents and names are bytes throughout. `docs/maintainers/patch-formats.md` lists what is read and refused.
//!
//! ```
//! use std::collections::BTreeMap;
//! use d4r_patch::{File, Mode, TreePath};
//!
//! let tree = BTreeMap::from([(TreePath::new("greeting")?, File::new(Mode::File, b"hello\n".as_slice()))]);
//! let text = b"--- a/greeting\n+++ b/greeting\n@@ -1 +1,2 @@\n hello\n+world\n";
//! let patches = d4r_patch::read("0001-world.patch", text, None)?;
//! let applied = d4r_patch::apply(&patches[0], &tree)?;
//! assert_eq!(applied.changes[0].file, Some(File::new(Mode::File, b"hello\nworld\n".as_slice())));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod apply;
mod audit;
mod compare;
mod course;
mod edit;
mod encoding;
mod id;
pub mod limits;
mod lines;
mod merge;
mod naming;
mod note;
mod patch;
mod path;
mod read;
mod reformat;
mod renames;
mod series;
mod stack;
mod text;
mod tree;
mod write;

pub use apply::{Applied, ApplyError, Change, Edge, Mismatch, Proposal, Refusal, absence, apply, propose};
pub use audit::{Audit, Revision, Verdict};
pub use compare::{clashes, difference, learn_clashes, weight};
pub use course::{Adoption, Course, Driver, Drivers, Passage};
pub use edit::{Edit, edits};
pub use id::{IdError, IdPrefix, ObjectId};
pub use merge::{CLOSING_MARKER, Cause, Conflict, Merged, Moves, OPENING_MARKER, merge, merge_first};
pub use naming::{Unnamed, name_files, number_files, rewrite_series};
pub use note::Note;
pub use patch::{Action, Author, Content, FileDiff, Hunk, Line, LineKind, Patch, Time};
pub use path::{PathError, PathFault, TreePath};
pub use read::{Defect, ReadError, Template, looks_like_patch, read};
pub use series::{Order, SeriesEntry, SeriesError, order};
pub use stack::Stack;
pub use tree::{Clash, File, Mode, Tree, check_addition};
pub use write::{Description, write};
