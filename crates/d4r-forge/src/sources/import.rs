//! Turns an archive into a commit. Members go into a pack, never onto the disk, so none can write anywhere.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use d4r_patch::{Mode, TreePath};

use super::Contents;
use super::archive::{self, Body, Member};
use super::limits::Usage;
use crate::manifest::Limits;
use crate::sources::store::{self, Commit, Entry, FileTree, Kind, PackWriter, Signature, Sink, Store, TreeView};
use crate::system::error::fail;

/// Small files are gathered up to this size and packed on all cores; larger ones are streamed.
const BATCH_BYTES: usize = 16 << 20;

/// The part of an archive that a source wants.
pub(super) struct Selection<'a> {
    pub subdir: Option<&'a str>,
    pub exclude: &'a [String],
}

/// The rest of `path` if it is `folder` or lies below it.
fn below<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(b"/") }
}

impl Selection<'_> {
    /// The path in the source of a member whose top folder, if any, is stripped.
    fn place<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        let path = self.subdir.map_or(Some(path), |subdir| below(path, subdir.as_bytes()))?;
        (!path.is_empty() && !self.exclude.iter().any(|left| below(path, left.as_bytes()).is_some())).then_some(path)
    }
}

/// Stores the archive's files and a commit of them in the empty repository `folder`.
pub(super) fn archive(
    file: &Path,
    selection: &Selection<'_>,
    limits: &Limits,
    identity: &str,
    folder: &Path,
) -> Result<Contents> {
    let mut import = Import {
        selection,
        limits,
        usage: Usage { packed: file.metadata()?.len(), ..Usage::default() },
        pack: PackWriter::new(folder)?,
        members: BTreeMap::new(),
        folders: BTreeSet::new(),
        tops: BTreeSet::new(),
        batch: Batch::default(),
        sizes: BTreeMap::new(),
        waiting: BTreeMap::new(),
        newest: 0,
    };
    archive::read(file, &mut |member| {
        let name = member.name;
        import.add(member).with_context(|| format!("cannot unpack {:?}", name.as_bstr()))
    })?;
    if !import.waiting.is_empty() {
        archive::read(file, &mut |member| import.add_linked(member))?;
    }
    import.flush()?;
    let (mut tree, empty_folders) = import.tree()?;
    let signature = Signature::forge(import.newest);
    let commit = Commit {
        tree: tree.write(&mut import.pack)?,
        parents: Vec::new(),
        author: signature.clone(),
        committer: signature,
        message: format!("Import the pinned upstream files\n\n{identity}"),
    };
    let id = import.pack.put(Kind::Commit, &commit.to_bytes())?;
    import.pack.finish(folder)?;
    Ok(Contents { commit: id.to_string(), empty_folders, usage: Some(import.usage), ..Contents::default() })
}

/// Stores the files of `folder`, apart from any `.git`, in a new repository at `scratch`.
pub fn folder(folder: &Path, scratch: &Path) -> Result<TreeView> {
    store::init_repository(scratch, "\tbare = true\n")?;
    let (mut pack, mut tree) = (PackWriter::new(scratch)?, FileTree::default());
    let mut walk = ignore::WalkBuilder::new(folder);
    for entry in walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").build() {
        let entry = entry?;
        if entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink()) {
            let file = crate::system::disk::read_file(entry.path())?;
            let stored = Entry { mode: file.mode, id: pack.put(Kind::Blob, &file.content)? };
            tree.insert(&TreePath::new(crate::system::disk::relative(folder, entry.path()))?, stored)?;
        }
    }
    let id = tree.write(&mut pack)?;
    pack.finish(scratch)?;
    Ok(TreeView::new(Store::open(scratch)?.into(), id))
}

#[derive(Default)]
struct Batch {
    names: Vec<(Vec<u8>, Mode)>,
    contents: Vec<Vec<u8>>,
    bytes: usize,
}

struct Import<'a> {
    selection: &'a Selection<'a>,
    limits: &'a Limits,
    usage: Usage,
    pack: PackWriter,
    /// By their whole names; `None` for one that a tree cannot hold.
    members: BTreeMap<Vec<u8>, Option<Entry>>,
    folders: BTreeSet<Vec<u8>>,
    /// The first components of the members' names, with a `/` for a folder.
    tops: BTreeSet<Vec<u8>>,
    batch: Batch,
    /// The size of each file so far, selected or not. A hard link takes as much again when it is written.
    sizes: BTreeMap<Vec<u8>, u64>,
    /// Hard links, by the name of their file, where that was passed over as not selected.
    waiting: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
    newest: i64,
}

/// A member's name without `.` and empty components.
fn normal(name: &[u8]) -> Result<Vec<u8>> {
    let parts: Vec<&[u8]> = name.split_str("/").filter(|part| !part.is_empty() && *part != b".").collect();
    let drive = matches!(name, [letter, b':', ..] if letter.is_ascii_alphabetic());
    ensure!(!name.starts_with(b"/") && !drive, "its path is absolute");
    ensure!(!parts.contains(&b"..".as_slice()), "its path has `..`, which could lead outside the tree");
    ensure!(name.len() <= 4096, "its path is longer than the limit of 4096 bytes");
    Ok(parts.join(&b'/'))
}

/// Whether this is what macOS adds at the top of an archive: `._NAME` for the attributes of `NAME`, or Finder's view.
fn is_macos_note(name: &[u8]) -> bool {
    !name.contains(&b'/') && (name.starts_with(b"._") || name == b".DS_Store")
}

impl Import<'_> {
    fn add(&mut self, member: Member<'_>) -> Result<()> {
        let name = normal(member.name)?;
        let size = match &member.body {
            Body::File { size, .. } => Some(*size),
            Body::Hardlink(target) => self.sizes.get(&normal(target)?).copied(),
            _ => None,
        };
        self.sizes.extend(size.map(|size| (name.clone(), size)));
        self.usage.entries += 1;
        self.usage.bytes = self.usage.bytes.saturating_add(size.unwrap_or(0));
        self.usage.see(size.unwrap_or(0), name.as_bstr());
        self.usage.check(self.limits)?;
        // macOS puts resource forks into a top folder of their own.
        if name.is_empty() || below(&name, b"__MACOSX").is_some() {
            return Ok(());
        }
        let (top, rest) = name.split_once_str("/").unwrap_or((&name, b""));
        if self.tops.len() < 2 && !is_macos_note(&name) {
            let is_folder = !rest.is_empty() || matches!(member.body, Body::Folder);
            self.tops.insert([top, if is_folder { b"/" } else { b"" }].concat());
        }
        // Whether the top folder is stripped is known only at the end, so keep what either answer needs.
        if self.selection.place(&name).is_none() && self.selection.place(rest).is_none() {
            return Ok(());
        }
        self.newest = self.newest.max(member.modified);
        match member.body {
            Body::Folder => drop(self.folders.insert(name)),
            Body::File { size, executable, content } => {
                self.file(name, if executable { Mode::Executable } else { Mode::File }, size, content)?;
            }
            Body::Symlink(target) => {
                ensure!(!target.is_empty() && !target.contains(&0), "the link has no target");
                self.file(name, Mode::Symlink, target.len() as u64, &mut target.as_slice())?;
            }
            Body::Hardlink(target) => {
                self.flush()?;
                let target = normal(&target)?;
                match self.members.get(&target).copied() {
                    Some(first) => drop(self.members.insert(name, first)),
                    None if size.is_some() => self.waiting.entry(target).or_default().push(name),
                    None => bail!("it is a hard link to a file that the archive does not hold"),
                }
            }
            Body::Special => drop(self.members.insert(name, None)),
        }
        Ok(())
    }

    /// Stores a file that is not selected under the names of its hard links that are.
    fn add_linked(&mut self, member: Member<'_>) -> Result<()> {
        let Body::File { size, executable, content } = member.body else { return Ok(()) };
        if let Some(names) = self.waiting.remove(&normal(member.name)?) {
            let mode = if executable { Mode::Executable } else { Mode::File };
            let entry = Entry { mode, id: self.pack.put_stream(size, content)? };
            self.members.extend(names.into_iter().map(|name| (name, Some(entry))));
        }
        Ok(())
    }

    fn file(&mut self, name: Vec<u8>, mode: Mode, size: u64, content: &mut dyn Read) -> Result<()> {
        if size > BATCH_BYTES as u64 {
            self.flush()?;
            let id = self.pack.put_stream(size, &mut *content)?;
            self.members.insert(name, Some(Entry { mode, id }));
        } else {
            let mut bytes = Vec::with_capacity(size as usize);
            content.take(size).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 == size, "it ends early");
            self.batch.bytes += bytes.len();
            self.batch.names.push((name, mode));
            self.batch.contents.push(bytes);
        }
        ensure!(content.read(&mut [0])? == 0, "it is longer than the archive says");
        if self.batch.bytes > BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let Batch { names, contents, .. } = std::mem::take(&mut self.batch);
        for ((name, mode), id) in names.into_iter().zip(self.pack.put_blobs(&contents)?) {
            self.members.insert(name, Some(Entry { mode, id }));
        }
        Ok(())
    }

    /// The selected files, and the selected folders that hold none.
    fn tree(&self) -> Result<(FileTree, Vec<Vec<u8>>)> {
        if let Some(name) = self.waiting.values().flatten().next() {
            bail!("{:?} is a hard link to another link, which is not selected", name.as_bstr());
        }
        let single_top = self.tops.first().filter(|top| self.tops.len() == 1 && top.ends_with(b"/"));
        // A `subdir` may also be written with the top folder that would otherwise be stripped.
        let top = single_top.filter(|top| {
            let selects =
                |name: &Vec<u8>| name.strip_prefix(&top[..]).and_then(|it| self.selection.place(it)).is_some();
            self.selection.subdir.is_none() || self.members.keys().any(selects)
        });
        let place = |name: &[u8]| -> Result<Option<TreePath>> {
            let path =
                name.strip_prefix(top.map_or(&[][..], Vec::as_slice)).and_then(|rest| self.selection.place(rest));
            let refused = || fail(format!("cannot unpack {:?}", name.as_bstr())).hint("`exclude` can leave it out");
            path.map(|path| TreePath::new(path).with_context(refused)).transpose()
        };
        if let Some(top) = top {
            TreePath::new(&top[..top.len() - 1]).context("cannot unpack the archive's top folder")?;
        }
        let mut tree = FileTree::default();
        let mut is_empty = true;
        for (name, entry) in &self.members {
            let Some(path) = place(name)? else { continue };
            let special = || fail(format!("{path} is a device or a pipe")).hint("`exclude` can leave it out");
            tree.insert(&path, entry.with_context(special)?)?;
            is_empty = false;
        }
        match self.selection.subdir {
            Some(subdir) if is_empty => bail!(
                fail(format!("the archive has no files in `{subdir}`"))
                    .hint("`subdir` counts from below the archive's single top folder, if it has one")
            ),
            _ => ensure!(!is_empty, "the archive holds no files"),
        }
        let mut empty_folders = Vec::new();
        for folder in &self.folders {
            let Some(path) = place(folder)? else { continue };
            let inside = [folder, b"/".as_slice()].concat();
            if !self.members.range(inside.clone()..).next().is_some_and(|(name, _)| name.starts_with(&inside)) {
                empty_folders.push(path.as_bytes().to_vec());
            }
        }
        Ok((tree, empty_folders))
    }
}
