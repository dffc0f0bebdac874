//! `cache info` and `cache prune`: what the cache holds, and removing what was used least recently.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde::Serialize;

use super::{Cache, READS, SCRATCH, Shelf, lease};
use crate::system::disk::{self, Stat};

/// Where entries wait to be removed, once no process can find them.
const TRASH: &str = ".trash";

/// What the cache holds.
#[derive(Serialize)]
pub struct Info {
    /// The version of this JSON: 1.
    pub format: u32,
    /// The cache's folder.
    pub path: String,
    /// The team's cache, if there is one.
    pub remote: Option<String>,
    /// The size of all entries. What several share counts once.
    pub bytes: u64,
    /// Each kind of entry.
    pub shelves: Vec<ShelfInfo>,
}

/// The entries of one kind.
#[derive(Serialize)]
pub struct ShelfInfo {
    /// Its folder's name.
    pub name: &'static str,
    /// How many there are.
    pub entries: usize,
    /// Their size, less what a kind before it also holds.
    pub bytes: u64,
    /// When the one that has lain longest was last used, in seconds since 1970.
    pub oldest_use: Option<u64>,
}

/// What `prune` has done.
#[derive(Default, Serialize)]
pub struct Pruned {
    /// The version of this JSON: 1.
    pub format: u32,
    /// The entries that it has removed.
    pub removed: usize,
    /// The bytes that those alone took.
    pub freed: u64,
    /// The entries that it would have removed, but that a running process uses.
    pub in_use: usize,
    /// A person's work, for which it has kept an entry.
    pub work: Vec<String>,
    /// The size of the entries that are left.
    pub left: u64,
}

/// What makes two files one. Only packs have several names in the cache, and always the same last part.
type Identity = (OsString, u64);

struct Entry {
    path: PathBuf,
    used: SystemTime,
    files: BTreeMap<Identity, u64>,
}

impl Entry {
    /// Another process may be changing it, so what vanishes meanwhile is passed over.
    fn measure(path: PathBuf) -> Option<Self> {
        let file = |file: ignore::DirEntry| {
            let Stat { size, inode, .. } = Stat::of(&file.metadata().ok().filter(|found| !found.is_dir())?);
            let is_pack = file.path().parent().is_some_and(|folder| folder.ends_with("objects/pack"));
            Some(((if is_pack { file.file_name() } else { file.path().as_os_str() }.to_owned(), inode), size))
        };
        let files =
            ignore::WalkBuilder::new(&path).standard_filters(false).build().flatten().filter_map(file).collect();
        Some(Self { used: last_use(&path)?, path, files })
    }

    /// Whether it only says how to find results, and is no result itself.
    fn is_index(&self) -> bool {
        name(&self.path).ends_with(READS)
    }
}

fn last_use(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|found| found.modified()).ok()
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Cache {
    fn entries(&self, shelf: Shelf) -> Result<Vec<Entry>> {
        let paths = disk::children(&self.shared(shelf))?.into_iter().filter(|path| !name(path).starts_with('.'));
        Ok(paths.filter_map(Entry::measure).collect())
    }

    /// Measures the cache, and changes nothing.
    pub fn info(&self) -> Result<Info> {
        let (mut shelves, mut counted) = (Vec::new(), BTreeSet::new());
        for shelf in Shelf::ALL {
            let entries = self.entries(shelf)?;
            let files = entries.iter().flat_map(|entry| &entry.files);
            let oldest = entries.iter().filter_map(|entry| entry.used.duration_since(UNIX_EPOCH).ok()).min();
            shelves.push(ShelfInfo {
                name: shelf.name(),
                entries: entries.iter().filter(|entry| !entry.is_index()).count(),
                bytes: files.filter(|(file, _)| counted.insert((*file).clone())).map(|(_, size)| size).sum(),
                oldest_use: oldest.map(|since| since.as_secs()),
            });
        }
        let (path, remote) = (self.root.display().to_string(), self.remote.as_ref().map(ToString::to_string));
        Ok(Info { format: 1, path, remote, bytes: shelves.iter().map(|shelf| shelf.bytes).sum(), shelves })
    }

    /// Removes each entry that was last used before `unused_since`, then the least recently used until `max_size` is
    /// met, and what killed runs have left. What a running process has looked at stays, and so does an entry in which
    /// `work_in` finds something that a person has made.
    pub fn prune(
        &self,
        max_size: Option<u64>,
        unused_since: Option<SystemTime>,
        work_in: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Result<Pruned> {
        let (top, mut pruned, mut entries) = (self.top(), Pruned { format: 1, ..Pruned::default() }, Vec::new());
        if !top.exists() {
            return Ok(pruned);
        }
        // Another `prune` would empty the trash under this one.
        let _alone = disk::Lock::acquire(&top.join(".pruning"), "the cache")?;
        disk::remove(&top.join(TRASH))?;
        Shelf::ALL.into_iter().try_for_each(|shelf| self.entries(shelf).map(|more| entries.extend(more)))?;
        let mut holders = BTreeMap::<&Identity, usize>::new();
        for (file, size) in entries.iter().flat_map(|entry| &entry.files) {
            pruned.left += if holders.contains_key(file) { 0 } else { *size };
            *holders.entry(file).or_default() += 1;
        }

        // On a full disk this process may hold the gate, and would wait for itself.
        self.lease.end();
        let (gate, claimed) = lease::claimed(&top)?;
        let mut numbers = 0..;
        // A full disk has no room for the trash's folder.
        let mut discard = |path: &Path| {
            disk::rename(path, &top.join(TRASH).join(numbers.next().unwrap_or(0).to_string()))
                .or_else(|_| disk::remove(path))
        };
        // One may have been used while the cache was measured. An index outlasts the result that it leads to.
        let mut order = Vec::from_iter(entries.iter().filter_map(|entry| Some((last_use(&entry.path)?, entry))));
        order.sort_by_key(|(used, entry)| (*used, entry.is_index()));
        for (used, entry) in order {
            if unused_since.is_none_or(|since| used >= since) && max_size.is_none_or(|most| pruned.left <= most) {
                break;
            }
            if claimed.contains(&entry.path) {
                pruned.in_use += usize::from(!entry.is_index());
                continue;
            }
            if let Some(work) = work_in(&entry.path) {
                pruned.work.push(work.display().to_string());
                continue;
            }
            discard(&entry.path)?;
            pruned.removed += usize::from(!entry.is_index());
            for (file, size) in &entry.files {
                holders.entry(file).and_modify(|count| *count -= 1);
                let freed = if holders[file] == 0 { *size } else { 0 };
                (pruned.freed, pruned.left) = (pruned.freed + freed, pruned.left - freed);
            }
        }
        for (path, owner) in self.litter()? {
            if !claimed.contains(&owner) && path.exists() {
                discard(&path)?;
            }
        }
        drop(gate);
        disk::remove(&top.join(TRASH)).map(|()| pruned)
    }

    /// What only a running process needs, each with the name that such a process has claimed.
    fn litter(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let whole = [self.top().join(SCRATCH), self.shared(Shelf::Builds).join(".copies")];
        let mut litter = Vec::from(whole.map(|folder| (folder.clone(), folder)));
        for shelf in Shelf::ALL.map(|shelf| self.shared(shelf)) {
            for path in [disk::children(&shelf.join(".locks"))?, disk::children(&shelf.join(".scratch"))?].concat() {
                litter.push((path.clone(), shelf.join(name(&path))));
            }
        }
        Ok(litter)
    }
}
