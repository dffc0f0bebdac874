//! Upstream's version of each file that the series touches, followed through renames.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::Arc;

use crate::edit::is_binary;
use crate::stack::Stored;
use crate::{File, Mode, Moves, Revision, Stack, Tree, TreePath, reformat, renames};

/// A tree whose files are read through a function.
struct InForm<'a>(&'a dyn Tree, fn(File) -> File);

impl Tree for InForm<'_> {
    fn mode(&self, path: &[u8]) -> Option<Mode> {
        self.0.mode(path)
    }

    fn read(&self, path: &[u8]) -> io::Result<Option<File>> {
        Ok(self.0.read(path)?.map(self.1))
    }

    fn files_under(&self, folder: &[u8]) -> Vec<TreePath> {
        self.0.files_under(folder)
    }
}

fn without_layout(file: File) -> File {
    if is_binary(&file.content) { file } else { File::new(file.mode, reformat::bare(&file.content)) }
}

pub(super) struct Whereabouts<R> {
    pin: R,
    pub revision: R,
    pub moves: Arc<Moves>,
    /// Every path of the series, as the pin has it.
    pinned: HashMap<TreePath, Option<Stored>>,
    /// Each watched path, as the revision has it.
    pub upstream: HashMap<TreePath, Option<Stored>>,
    /// Every path of the series and of `moves`.
    pub watched: BTreeSet<TreePath>,
    /// Paths that the series makes, and at which upstream has taken its file.
    pub adopted: HashSet<TreePath>,
    /// Files that upstream has deleted, as they last were, each with the series' paths for it. A later revision may
    /// bring one back elsewhere.
    lost: BTreeMap<TreePath, (Stored, Vec<TreePath>)>,
}

impl<R: Revision> Whereabouts<R> {
    pub fn new(stack: &Stack<R>) -> Self {
        let mut pinned = HashMap::new();
        for edit in stack.patches.iter().flatten() {
            if let Some((path, file)) = &edit.before {
                pinned.entry(path.clone()).or_insert_with(|| Some(file.clone()));
            }
            if let Some((path, _)) = &edit.after {
                pinned.entry(path.clone()).or_insert(None);
            }
        }
        Self {
            pin: stack.base.clone(),
            revision: stack.base.clone(),
            moves: Arc::default(),
            upstream: pinned.clone(),
            watched: pinned.keys().cloned().collect(),
            pinned,
            adopted: HashSet::new(),
            lost: BTreeMap::new(),
        }
    }

    pub fn is_untouched(&self, path: &TreePath) -> bool {
        self.upstream[path] == self.pinned[path]
    }

    /// Moves on to `next`. Gives the paths, as they were watched before, whose files have changed or moved. If it is
    /// the `last` move, `upstream` only says which files there are and that they have changed.
    pub fn advance(&mut self, next: R, is_last: bool) -> io::Result<Vec<TreePath>> {
        let mut changed = next.differences(&self.revision, &self.watched)?;
        let (mut earlier, mut gone) = (std::mem::replace(&mut self.revision, next), BTreeMap::new());
        for path in &changed {
            let like = self.upstream[path].as_ref();
            let file = match self.revision.mode(path.as_bytes()).filter(|_| is_last) {
                Some(mode) => Some(File::new(mode, [0])),
                None => self.revision.read(path.as_bytes())?,
            };
            let file = file.map(|file| Stored::new(&file, like));
            if let (true, Some(Some(before))) = (file.is_none(), self.upstream.insert(path.clone(), file)) {
                let is_ours = self.pinned.get(path).is_some_and(Option::is_some) || self.adopted.contains(path);
                gone.insert(path.clone(), (before, Vec::from_iter(is_ours.then(|| path.clone()))));
            }
        }
        let is_back = |path: &TreePath| self.upstream[path].is_some();
        if self.lost.is_empty() && gone.is_empty() && !changed.iter().any(|it| self.moves.contains_key(it)) {
            return Ok(changed);
        }
        let mut moves = Moves::new();
        for (from, to) in self.moves.iter().filter(|(from, _)| !is_back(from)) {
            match gone.get_mut(to) {
                Some((_, names)) => names.push(from.clone()),
                None => drop(moves.insert(from.clone(), to.clone())),
            }
        }
        let has_lost = gone.values().any(|(_, names)| !names.is_empty());
        if has_lost {
            // A successor may have come some revisions before the file went.
            earlier = self.pin.clone();
        }
        self.lost.extend(gone);
        self.lost.retain(|_, (_, names)| {
            names.retain(|name| !is_back(name));
            !names.is_empty()
        });
        self.find_lost(&earlier, &mut moves, |file| file)?;
        if has_lost {
            self.find_lost(&earlier, &mut moves, without_layout)?;
        }
        let moved = moves.keys().chain(self.moves.keys()).filter(|from| moves.get(*from) != self.moves.get(*from));
        let moved: Vec<TreePath> = moved.cloned().collect();
        if !moved.is_empty() {
            self.watched = self.pinned.keys().chain(moves.values()).cloned().collect();
            self.moves = Arc::new(moves);
            changed.extend(moved);
        }
        Ok(changed)
    }

    /// Looks for the lost files among those that are new since `earlier`, comparing all in this `form`.
    fn find_lost(&mut self, earlier: &R, moves: &mut Moves, form: fn(File) -> File) -> io::Result<()> {
        let mut added = if self.lost.is_empty() { Vec::new() } else { self.revision.additions(earlier)? };
        let taken: HashSet<&TreePath> = moves.values().collect();
        added.retain(|path| !taken.contains(path));
        if added.is_empty() {
            return Ok(());
        }
        let mut rivals = earlier.additions(&self.revision)?;
        rivals.retain(|path| !self.watched.contains(path));
        let lost: Vec<_> = self.lost.iter().map(|(path, (file, _))| (path.clone(), form(file.file()))).collect();
        let (now, then) = (InForm(&self.revision, form), InForm(earlier, form));
        let successors = renames::successors(&lost, (&added, &now), (&rivals, &then))?;
        for (last, to) in lost.iter().zip(successors).filter_map(|((last, _), to)| Some((last, to?))) {
            let (like, names) = self.lost.remove(last).expect("it was listed from there");
            let file = self.revision.read(to.as_bytes())?.map(|file| Stored::new(&file, Some(&like)));
            self.upstream.insert(to.clone(), file);
            moves.extend(names.into_iter().map(|name| (name, to.clone())));
        }
        Ok(())
    }
}
