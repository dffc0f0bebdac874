//! A stored tree that is read only as far as it is asked about. Comparing two skips every folder that they share.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use bstr::ByteSlice;
use d4r_patch::{Change, File, Mode, ObjectId, Revision, Tree, TreePath};

use super::{Store, TreeItem, parse_tree};

/// A tree in a store.
#[derive(Clone)]
pub struct TreeView {
    store: Arc<Store>,
    /// `None` for a tree with no files.
    root: Option<ObjectId>,
    ahead: Option<Arc<Ahead>>,
}

/// Files that are about to be needed. The first thread to come to one reads it, and leaves `None` if that fails.
type Ahead = HashMap<TreePath, OnceLock<Option<File>>>;

/// What one name is in a tree: a folder if the mode is `None`.
type Node = Option<(Option<Mode>, ObjectId)>;

/// The items of one folder, by name.
type Listing = HashMap<Vec<u8>, (Option<Mode>, ObjectId)>;

/// The large folders that were searched last. libgit2 would unpack one again for each name.
#[derive(Default)]
pub(super) struct Folders(Mutex<VecDeque<(ObjectId, Option<Listing>)>>);

impl Folders {
    const LARGE: usize = 4096;
    const MOST: usize = 16;

    fn find(&self, folder: ObjectId, name: &[u8]) -> Option<Node> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Some(known.iter().find(|(id, _)| *id == folder)?.1.as_ref()?.get(name).copied())
    }

    /// Lists a folder when it is searched for the second time.
    fn note(&self, folder: ObjectId, data: &[u8]) -> Result<()> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, listing)) = known.iter_mut().find(|(id, _)| *id == folder) {
            let mut items = Listing::new();
            for item in parse_tree(data) {
                let item = item?;
                items.entry(item.name.to_vec()).or_insert((item.mode, item.id));
            }
            *listing = Some(items);
        } else if data.len() > Self::LARGE {
            known.truncate(Self::MOST - 1);
            known.push_front((folder, None));
        }
        Ok(())
    }
}

fn folder_id(node: Node) -> Option<ObjectId> {
    node.filter(|(mode, _)| mode.is_none()).map(|(_, id)| id)
}

fn leaf(node: Node) -> Node {
    node.filter(|(mode, _)| mode.is_some())
}

impl TreeView {
    /// The tree `id`.
    pub fn new(store: Arc<Store>, id: ObjectId) -> Self {
        Self { store, root: Some(id), ahead: None }
    }

    /// The same, while another thread unpacks these files in this order. They stay in memory.
    pub(crate) fn reading_ahead(self, paths: Vec<TreePath>) -> Self {
        let slots = paths.iter().map(|path| (path.clone(), OnceLock::new()));
        let view = Self { ahead: Some(Arc::new(slots.collect())), ..self };
        let reader = view.clone();
        rayon::spawn(move || paths.iter().for_each(|path| drop(reader.read(path.as_bytes()))));
        view
    }

    /// The tree of a folder, if there is one at `path`.
    pub fn folder(&self, path: &[u8]) -> Result<Option<Self>> {
        Ok(folder_id(self.find(path)?).map(|id| Self::new(self.store.clone(), id)))
    }

    /// A tree with no files.
    pub fn empty(&self) -> Self {
        Self { store: self.store.clone(), root: None, ahead: None }
    }

    fn find(&self, path: &[u8]) -> Result<Node> {
        path.split_str("/").try_fold(self.root.map(|id| (None, id)), |node, name| {
            let Some(folder) = folder_id(node) else { return Ok(None) };
            if let Some(node) = self.store.folders.find(folder, name) {
                return Ok(node);
            }
            let object = self.store.read(folder)?;
            self.store.folders.note(folder, object.data())?;
            let item = parse_tree(object.data()).find(|item| item.as_ref().map_or(true, |item| item.name == name));
            Ok(item.transpose()?.map(|item| (item.mode, item.id)))
        })
    }

    /// Calls `visit` with each path that differs from `other`, and what it is here and there. Its answer says whether
    /// to look inside.
    fn compare(&self, other: &Self, mut visit: impl FnMut(&[u8], Node, Node) -> Result<bool>) -> Result<()> {
        let mut waiting = vec![(Vec::new(), self.root, other.root)];
        while let Some((prefix, here, there)) = waiting.pop() {
            let here = here.map(|id| self.store.read(id)).transpose()?;
            let there = there.map(|id| other.store.read(id)).transpose()?;
            let [here, there] = [&here, &there].map(|object| object.as_ref().map_or(&[][..], |object| object.data()));
            for (name, [here, there]) in differing(here, there)? {
                let path = [&prefix, name].concat();
                if visit(&path, here, there)? && folder_id(here) != folder_id(there) {
                    waiting.push(([&path, &b"/"[..]].concat(), folder_id(here), folder_id(there)));
                }
            }
        }
        Ok(())
    }

    fn paths(&self, other: &Self, wanted: impl Fn(Node, Node) -> bool) -> Result<Vec<TreePath>> {
        let mut paths = Vec::new();
        self.compare(other, |path, here, there| {
            // Checking folders too bounds the depth.
            let path = TreePath::new(path)?;
            paths.extend(wanted(leaf(here), leaf(there)).then_some(path));
            Ok(true)
        })?;
        paths.sort();
        Ok(paths)
    }

    /// The paths at which it differs from `other`.
    pub fn changed_paths(&self, other: &Self) -> Result<Vec<TreePath>> {
        self.paths(other, |here, there| here != there)
    }

    /// What turns `earlier` into this tree, deletions first.
    pub fn changes(&self, earlier: &Self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.compare(earlier, |path, here, there| {
            let path = TreePath::new(path)?;
            if leaf(here) != leaf(there) {
                changes.push(Change { path, file: self.file(here)? });
            }
            Ok(true)
        })?;
        changes.sort_by(|a, b| (a.file.is_some(), &a.path).cmp(&(b.file.is_some(), &b.path)));
        Ok(changes)
    }

    fn file(&self, node: Node) -> Result<Option<File>> {
        Ok(match node {
            Some((Some(Mode::Gitlink), id)) => Some(File::new(Mode::Gitlink, id.to_string().as_bytes())),
            Some((Some(mode), id)) => Some(File::new(mode, self.store.read(id)?.data())),
            _ => None,
        })
    }
}

/// Two tree objects without the items that both start or end with. In a large folder, that is nearly all of them.
fn without_shared_ends<'a>(a: &'a [u8], b: &'a [u8]) -> [&'a [u8]; 2] {
    // An item ends with a NUL and an id.
    let after = |tree: &[u8], start: usize| Some(start + tree.get(start..)?.find_byte(0)? + 21);
    let shared = |a: &mut dyn Iterator<Item = (&[u8], &[u8])>| a.take_while(|(a, b)| a == b).map(|it| it.0.len()).sum();
    let head: usize = shared(&mut a.chunks(64).zip(b.chunks(64)));
    let start = std::iter::successors(Some(0), |start| after(a, *start)).take_while(|end| *end <= head).last();
    let [a, b] = [a, b].map(|tree| &tree[start.unwrap_or(0)..]);
    let (tail, mut ends) = (shared(&mut a.rchunks(64).zip(b.rchunks(64))), [0, 0]);
    while let (Some(left), Some(right)) = (a.len().checked_sub(ends[0]), b.len().checked_sub(ends[1])) {
        if left == right && left <= tail {
            return [&a[..ends[0]], &b[..ends[1]]];
        }
        let side = usize::from(right > left);
        let Some(end) = after([a, b][side], ends[side]) else { break };
        ends[side] = end;
    }
    [a, b]
}

/// The names whose items differ between two tree objects. Both are sorted, so equal items meet.
fn differing<'a>(a: &'a [u8], b: &'a [u8]) -> Result<BTreeMap<&'a [u8], [Node; 2]>> {
    let key = |item: TreeItem<'a>| item.name.iter().chain(item.mode.is_none().then_some(&b'/'));
    let mut sides = without_shared_ends(a, b).map(parse_tree);
    let mut next = [sides[0].next().transpose()?, sides[1].next().transpose()?];
    let mut found: BTreeMap<&[u8], [Node; 2]> = BTreeMap::new();
    loop {
        let (side, item) = match next {
            [None, None] => return Ok(found),
            [a, b] if a == b => {
                next = [sides[0].next().transpose()?, sides[1].next().transpose()?];
                continue;
            }
            [Some(a), Some(b)] if key(b).lt(key(a)) => (1, b),
            [Some(a), _] => (0, a),
            [None, Some(b)] => (1, b),
        };
        found.entry(item.name).or_default()[side] = Some((item.mode, item.id));
        next[side] = sides[side].next().transpose()?;
    }
}

impl Tree for TreeView {
    fn mode(&self, path: &[u8]) -> Option<Mode> {
        self.find(path).ok()??.0
    }

    fn read(&self, path: &[u8]) -> io::Result<Option<File>> {
        let read = || self.find(path).and_then(|node| self.file(node)).map_err(io::Error::other);
        let slot = self.ahead.as_ref().and_then(|ahead| ahead.get(path));
        slot.and_then(|slot| slot.get_or_init(|| read().ok()?).clone()).map_or_else(read, |file| Ok(Some(file)))
    }

    fn files_under(&self, folder: &[u8]) -> Vec<TreePath> {
        let inside = self.folder(folder).ok().flatten().and_then(|inside| inside.additions(&self.empty()).ok());
        let whole = |path: TreePath| TreePath::new([folder, b"/", path.as_bytes()].concat()).ok();
        inside.into_iter().flatten().filter_map(whole).collect()
    }
}

impl Revision for TreeView {
    fn differences(&self, earlier: &Self, paths: &BTreeSet<TreePath>) -> io::Result<Vec<TreePath>> {
        use std::ops::Bound::{Included, Unbounded};
        let mut found = BTreeSet::new();
        let compared = self.compare(earlier, |path, here, there| {
            let inside = [path, b"/"].concat();
            let below = paths.range::<[u8], _>((Included(inside.as_slice()), Unbounded));
            let mut below = below.take_while(|below| below.as_bytes().starts_with(&inside)).peekable();
            let is_watched = below.peek().is_some();
            if leaf(here) != leaf(there) || here.is_some() != there.is_some() {
                found.extend(paths.get(path).into_iter().chain(below));
            }
            Ok(is_watched)
        });
        compared.map(|()| found.into_iter().cloned().collect()).map_err(io::Error::other)
    }

    fn additions(&self, other: &Self) -> io::Result<Vec<TreePath>> {
        self.paths(other, |here, there| here.is_some() && there.is_none()).map_err(io::Error::other)
    }

    fn written(&self, earlier: &Self) -> io::Result<Vec<TreePath>> {
        self.paths(earlier, |here, there| here.is_some() && here != there).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_large_folders_differ_in_just_the_names_that_do() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            // Ids of NULs and spaces look like the parts of an item.
            let item =
                |random: &mut fastrand::Rng| (Some(Mode::File), ObjectId([[0, b' ', b'1'][random.usize(..3)]; 20]));
            let old = BTreeMap::from_iter((0..random.usize(..60)).map(|name| (name.to_string(), item(&mut random))));
            let mut new = old.clone();
            for _ in 0..random.usize(..4) {
                let name = random.usize(..70).to_string();
                if random.bool() {
                    new.insert(name, item(&mut random))
                } else {
                    new.remove(&name)
                };
            }
            let [a, b] = [&old, &new].map(|items| {
                Vec::from_iter(items.iter().map(|(name, it)| [b"100644 ", name.as_bytes(), b"\0", &it.1.0].concat()))
                    .concat()
            });
            let sides = |name: &String| [old.get(name).copied(), new.get(name).copied()];
            let names = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name));
            assert_eq!(differing(&a, &b).unwrap(), BTreeMap::from_iter(names.map(|it| (it.as_bytes(), sides(it)))));
        }
    }
}
