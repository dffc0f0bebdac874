//! A series as whole files on top of a tree. The versions of a large file share the pieces that they have in common,
//! so memory grows with the changes, and not with their number times the file's size.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Bound;
use std::sync::{Arc, Mutex, PoisonError};

use memchr::memmem;

use crate::{Change, Edit, File, Mode, Tree, TreePath};

/// A file up to this size stays in one piece.
const SMALL: usize = 32 << 10;
/// So does a larger one, until its versions add up to this.
const WHOLE_VERSIONS: usize = 1 << 20;
const PIECE: usize = 8 << 10;

/// A file in pieces.
#[derive(Clone)]
pub(crate) struct Stored {
    pub mode: Mode,
    pieces: Arc<[Arc<[u8]>]>,
    /// The bytes of this version and of those that it was made from.
    history: usize,
}

impl Stored {
    /// `like` is a version that probably has most of the same bytes.
    pub fn new(File { mode, content }: &File, like: Option<&Self>) -> Self {
        if let Some(same) = like.filter(|like| matches!(&like.pieces[..], [only] if only == content)) {
            return Self { mode: *mode, ..same.clone() };
        }
        let history = like.map_or(0, |like| like.history).saturating_add(content.len());
        if content.len() <= SMALL || history <= WHOLE_VERSIONS {
            return Self { mode: *mode, pieces: [content.clone()].into(), history };
        }
        let (mut pieces, mut rest, mut missed) = (Vec::new(), &content[..], 0);
        for piece in like.iter().flat_map(|like| like.pieces.iter()).filter(|piece| !piece.is_empty()) {
            // After pieces that are gone, the next one may be where they were, or where they ended.
            let near = |from: usize| {
                let window = rest.get(from..)?;
                let starts = memmem::find_iter(&window[..window.len().min(3 * PIECE)], &piece[..piece.len().min(128)]);
                starts.take(16).find(|at| window[*at..].starts_with(piece)).map(|at| from + at)
            };
            let found = rest.starts_with(piece).then_some(0).or_else(|| near(0));
            let Some(at) = found.or_else(|| near(usize::checked_sub(missed, PIECE)?)) else {
                missed += piece.len();
                continue;
            };
            pieces.extend(rest[..at].chunks(PIECE).map(Arc::from).chain([piece.clone()]));
            (rest, missed) = (&rest[at + piece.len()..], 0);
        }
        pieces.extend(rest.chunks(PIECE).map(Arc::from));
        Self { mode: *mode, pieces: pieces.into(), history }
    }

    pub fn len(&self) -> usize {
        self.pieces.iter().map(|piece| piece.len()).sum()
    }

    pub fn file(&self) -> File {
        match &self.pieces[..] {
            [only] => File::new(self.mode, only.clone()),
            pieces => File::new(self.mode, pieces.concat()),
        }
    }
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        let pairs = || self.pieces.iter().zip(other.pieces.iter());
        // Only pieces that are cut in other places have to be joined.
        let is_same = || match pairs().find(|(a, b)| !Arc::ptr_eq(a, b) && a != b) {
            Some((a, b)) => a.len() != b.len() && self.file() == other.file(),
            None => true,
        };
        self.mode == other.mode && self.len() == other.len() && is_same()
    }
}

/// An [`Edit`] in pieces.
pub(crate) struct StoredEdit {
    pub before: Option<(TreePath, Stored)>,
    pub after: Option<(TreePath, Stored)>,
}

impl StoredEdit {
    pub fn edit(&self) -> Edit {
        let whole = |side: &Option<(TreePath, Stored)>| side.as_ref().map(|(path, file)| (path.clone(), file.file()));
        Edit { before: whole(&self.before), after: whole(&self.after) }
    }

    /// The path before, and the path after.
    pub fn paths(&self) -> impl Iterator<Item = &TreePath> {
        self.before.iter().chain(&self.after).map(|(path, _)| path)
    }

    /// The path that it takes away, and the file that it leaves.
    pub fn outputs(&self) -> impl Iterator<Item = (TreePath, Option<Stored>)> {
        let left = self.before.iter().filter(|(from, _)| self.after.as_ref().is_none_or(|(to, _)| to != from));
        let written = self.after.iter().map(|(path, file)| (path.clone(), Some(file.clone())));
        left.map(|(path, _)| (path.clone(), None)).chain(written)
    }
}

/// A tree, and patches on top of it. As a [`Tree`] it has the files after the last.
pub struct Stack<T> {
    pub(crate) base: T,
    pub(crate) patches: Vec<Vec<StoredEdit>>,
    top: BTreeMap<TreePath, Option<Stored>>,
    /// The files that have been read since the last patch. The next one is likely to change them.
    recent: Mutex<HashMap<Vec<u8>, Option<File>>>,
}

impl<T: Tree> Stack<T> {
    /// With no patch yet.
    pub fn new(base: T) -> Self {
        Self { base, patches: Vec::new(), top: BTreeMap::new(), recent: Mutex::default() }
    }

    /// Adds a patch that makes these changes, which may be none.
    pub fn push(&mut self, changes: &[Change]) -> io::Result<()> {
        crate::edits(self, changes).map(|edits| self.push_edits(&edits))
    }

    pub(crate) fn push_edits(&mut self, edits: &[Edit]) {
        let stored = |Edit { before, after }: &Edit| {
            let known = |path| self.top.get(path).and_then(Option::as_ref);
            let before = before.as_ref().map(|(path, file)| (path.clone(), Stored::new(file, known(path))));
            let like = before.as_ref().map(|(_, file)| file);
            StoredEdit { after: after.as_ref().map(|(path, file)| (path.clone(), Stored::new(file, like))), before }
        };
        let patch: Vec<StoredEdit> = edits.iter().map(stored).collect();
        self.top.extend(patch.iter().flat_map(StoredEdit::outputs));
        self.patches.push(patch);
        self.recent = Mutex::default();
    }

    /// What the patch at this place does to each file.
    pub fn edits(&self, patch: usize) -> Vec<Edit> {
        self.patches[patch].iter().map(StoredEdit::edit).collect()
    }

    /// The file that the patches leave at a path, if they have written one there.
    pub fn written(&self, path: &[u8]) -> Option<File> {
        Some(self.top.get(path)?.as_ref()?.file())
    }

    /// What the patch at this place changes, deletions first.
    pub fn changes(&self, patch: usize) -> Vec<Change> {
        let outputs = self.patches[patch].iter().flat_map(StoredEdit::outputs);
        let mut changes = Vec::from_iter(outputs.map(|(path, file)| Change { path, file: file.map(|it| it.file()) }));
        changes.sort_by_key(|change| change.file.is_some());
        changes
    }
}

impl<T: Tree> Tree for Stack<T> {
    fn mode(&self, path: &[u8]) -> Option<Mode> {
        self.top.get(path).map_or_else(|| self.base.mode(path), |file| Some(file.as_ref()?.mode))
    }

    fn read(&self, path: &[u8]) -> io::Result<Option<File>> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if !recent.contains_key(path) {
            let file =
                self.top.get(path).map_or_else(|| self.base.read(path), |it| Ok(it.as_ref().map(Stored::file)))?;
            recent.insert(path.to_vec(), file);
        }
        Ok(recent[path].clone())
    }

    fn files_under(&self, folder: &[u8]) -> Vec<TreePath> {
        let (mut files, prefix) = (self.base.files_under(folder), [folder, b"/"].concat());
        files.retain(|path| !self.top.contains_key(path));
        let after = self.top.range::<[u8], _>((Bound::Included(prefix.as_slice()), Bound::Unbounded));
        let inside = after.take_while(|(path, _)| path.as_bytes().starts_with(&prefix));
        files.extend(inside.filter(|(_, file)| file.is_some()).map(|(path, _)| path.clone()));
        files
    }
}
