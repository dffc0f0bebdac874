//! A whole tree in memory, as names and ids. A change costs only the folders above it when the tree is written.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use d4r_patch::{File, Mode, ObjectId, TreePath};

use super::{Kind, Sink, Store};
use crate::system::error::fail;

/// A file, link or submodule of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// What it is.
    pub mode: Mode,
    /// Its blob, or a submodule's commit.
    pub id: ObjectId,
}

impl Entry {
    /// Gives `sink` the file's content.
    pub(crate) fn store(File { mode, content }: &File, sink: &mut dyn Sink) -> Result<Self> {
        let id = match mode {
            Mode::Gitlink => content.to_str_lossy().parse().ok().context("a submodule has no commit id")?,
            _ => sink.put(Kind::Blob, content)?,
        };
        Ok(Self { mode: *mode, id })
    }
}

/// One line of a tree object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TreeItem<'a> {
    /// One component of a path, unchecked.
    pub name: &'a [u8],
    /// `None` for a folder.
    pub mode: Option<Mode>,
    /// The blob, tree or commit.
    pub id: ObjectId,
}

/// The items of a tree object.
pub fn parse_tree(mut object: &[u8]) -> impl Iterator<Item = Result<TreeItem<'_>>> {
    std::iter::from_fn(move || {
        let rest = Some(std::mem::take(&mut object)).filter(|rest| !rest.is_empty())?;
        let item = rest.split_once_str(" ").and_then(|(bits, rest)| {
            let (name, rest) = rest.split_once_str("\0")?;
            let (id, rest) = rest.split_first_chunk()?;
            let bits = u32::from_str_radix(bits.to_str().ok()?, 8).ok()?;
            // Old trees have modes such as 100664, which git reads as these.
            let mode = match bits >> 12 {
                0o04 => None,
                0o10 if bits & 0o100 != 0 => Some(Mode::Executable),
                0o10 => Some(Mode::File),
                0o12 => Some(Mode::Symlink),
                0o16 => Some(Mode::Gitlink),
                _ => return None,
            };
            object = rest;
            (!name.contains(&b'/')).then_some(TreeItem { name, mode, id: ObjectId(*id) })
        });
        Some(item.context("a tree object is malformed"))
    })
}

/// A folder. A subfolder's key ends in `/`, which makes the order of the keys git's order.
#[derive(Clone, Default)]
pub struct FileTree {
    /// Known while nothing below has changed.
    id: Option<ObjectId>,
    children: BTreeMap<Vec<u8>, Node>,
}

#[derive(Clone)]
enum Node {
    Leaf(Entry),
    Folder(FileTree),
}

/// The key of the first component of `path`, and the rest of the path if that is a folder.
fn split(path: &[u8]) -> (&[u8], Option<&[u8]>) {
    path.find_byte(b'/').map_or((path, None), |slash| (&path[..=slash], Some(&path[slash + 1..])))
}

impl FileTree {
    /// Reads the tree `id`, and refuses one with more than `most` entries or a name that is unsafe to write.
    pub fn load(store: &Store, id: ObjectId, most: u64) -> Result<Self> {
        Self::load_folder(store, id, &[], &mut { most })
    }

    fn load_folder(store: &Store, id: ObjectId, prefix: &[u8], budget: &mut u64) -> Result<Self> {
        let object = store.read(id)?;
        let mut children = BTreeMap::new();
        for item in parse_tree(object.data()) {
            let item = item?;
            *budget = budget.checked_sub(1).with_context(|| {
                fail("the tree has more entries than the limit").hint("raise `entries` under [limits] if that is right")
            })?;
            let path = TreePath::new([prefix, item.name].concat())?;
            let folder_key = [item.name, b"/"].concat();
            ensure!(!children.contains_key(item.name) && !children.contains_key(&folder_key), "{path} is there twice");
            match item.mode {
                Some(mode) => children.insert(item.name.to_vec(), Node::Leaf(Entry { mode, id: item.id })),
                None => {
                    let folder = Self::load_folder(store, item.id, &[prefix, &folder_key].concat(), budget)?;
                    children.insert(folder_key, Node::Folder(folder))
                }
            };
        }
        Ok(Self { id: Some(id), children })
    }

    /// The file, link or submodule at `path`.
    pub fn get(&self, path: &[u8]) -> Option<Entry> {
        let (key, rest) = split(path);
        match self.children.get(key)? {
            Node::Leaf(entry) => Some(*entry),
            Node::Folder(folder) => folder.get(rest?),
        }
    }

    /// Adds or replaces an entry. Fails where a file and a folder would share a name.
    pub fn insert(&mut self, path: &TreePath, entry: Entry) -> Result<()> {
        let (mut folder, mut rest) = (self, path.as_bytes());
        loop {
            folder.id = None;
            let (key, below) = split(rest);
            let Some(below) = below else {
                ensure!(!folder.children.contains_key(&[key, b"/"].concat()), "{path} is both a file and a folder");
                folder.children.insert(key.to_vec(), Node::Leaf(entry));
                return Ok(());
            };
            let name = &key[..key.len() - 1];
            if let Some(Node::Leaf(above)) = folder.children.get(name) {
                let kind = if above.mode == Mode::Symlink { "symbolic link" } else { "file" };
                bail!("{path} leads through the {kind} {}", name.as_bstr());
            }
            match folder.children.entry(key.to_vec()).or_insert_with(|| Node::Folder(Self::default())) {
                Node::Folder(child) => (folder, rest) = (child, below),
                Node::Leaf(_) => unreachable!("only a folder's key ends in a slash"),
            }
        }
    }

    /// Removes an entry, and the folders that this leaves empty.
    pub fn remove(&mut self, path: &[u8]) {
        self.id = None;
        let (key, rest) = split(path);
        if let (Some(Node::Folder(folder)), Some(rest)) = (self.children.get_mut(key), rest) {
            folder.remove(rest);
            if !folder.children.is_empty() {
                return;
            }
        }
        self.children.remove(key);
    }

    /// Every entry below `folder`, or of the whole tree if that is empty, in the order of their paths' bytes.
    pub fn entries(&self, folder: &[u8]) -> Vec<(TreePath, Entry)> {
        let mut prefix = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
        let start = prefix.split_inclusive(|byte| *byte == b'/').try_fold(self, |at, key| match at.children.get(key) {
            Some(Node::Folder(folder)) => Some(folder),
            _ => None,
        });
        let mut entries = Vec::new();
        start.inspect(|start| start.collect(&mut prefix, &mut entries));
        entries
    }

    fn collect(&self, prefix: &mut Vec<u8>, entries: &mut Vec<(TreePath, Entry)>) {
        for (key, node) in &self.children {
            prefix.extend(key);
            match node {
                Node::Leaf(entry) => entries.push((TreePath::new(prefix.clone()).expect("checked on entry"), *entry)),
                Node::Folder(folder) => folder.collect(prefix, entries),
            }
            prefix.truncate(prefix.len() - key.len());
        }
    }

    /// Stores the folders that have changed, and gives the root's id.
    pub fn write(&mut self, sink: &mut dyn Sink) -> Result<ObjectId> {
        if let Some(id) = self.id {
            return Ok(id);
        }
        let mut object = Vec::with_capacity(self.children.len() * 48);
        for (key, node) in &mut self.children {
            let (mode, name, id): (&[u8], _, _) = match node {
                Node::Folder(folder) => (b"40000 ", &key[..key.len() - 1], folder.write(sink)?),
                Node::Leaf(Entry { mode: Mode::File, id }) => (b"100644 ", &key[..], *id),
                Node::Leaf(Entry { mode: Mode::Executable, id }) => (b"100755 ", &key[..], *id),
                Node::Leaf(Entry { mode: Mode::Symlink, id }) => (b"120000 ", &key[..], *id),
                Node::Leaf(Entry { mode: Mode::Gitlink, id }) => (b"160000 ", &key[..], *id),
            };
            [mode, name, b"\0", &id.0].iter().for_each(|part| object.extend_from_slice(part));
        }
        Ok(*self.id.insert(sink.put(Kind::Tree, &object)?))
    }
}
