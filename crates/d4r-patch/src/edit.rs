//! A change as whole files before and after, which is what a merge and a writer need.

use std::collections::BTreeMap;
use std::io;

use crate::{Change, File, Tree, TreePath, renames};

/// What a change does to one file. With no `before` it creates it, and with no `after` it deletes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    /// The file's path and content before.
    pub before: Option<(TreePath, File)>,
    /// The file's path and content after.
    pub after: Option<(TreePath, File)>,
}

impl Edit {
    /// The one or two paths that it concerns.
    pub fn paths(&self) -> impl Iterator<Item = &TreePath> {
        self.before.iter().chain(&self.after).map(|(path, _)| path)
    }

    /// The path after, or else before.
    pub fn path(&self) -> &TreePath {
        self.paths().last().expect("an edit has at least one side")
    }
}

/// The edits that `changes` make to `tree`, in the order of their paths.
pub fn edits(tree: &dyn Tree, changes: &[Change]) -> io::Result<Vec<Edit>> {
    let (mut edits, mut deleted, mut created) = (Vec::new(), Vec::new(), Vec::new());
    for Change { path, file } in changes {
        let side = |file: Option<File>| file.map(|file| (path.clone(), file));
        match (side(tree.read(path.as_bytes())?), side(file.clone())) {
            (Some(before), None) => deleted.push(before),
            (None, Some(after)) => created.push(after),
            (before, after) if before != after => edits.push(Edit { before, after }),
            _ => {}
        }
    }
    let mut created = BTreeMap::from_iter(created);
    let successors = renames::successors(&deleted, (&Vec::from_iter(created.keys().cloned()), &created), (&[], tree))?;
    let afters = successors.into_iter().map(|path| created.remove_entry(&path?));
    edits.extend(deleted.into_iter().zip(afters).map(|(before, after)| Edit { before: Some(before), after }));
    edits.extend(created.into_iter().map(|after| Edit { before: None, after: Some(after) }));
    edits.sort_by(|a, b| a.path().cmp(b.path()));
    Ok(edits)
}

/// Whether git would refuse to treat the bytes as lines.
pub(crate) fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}
