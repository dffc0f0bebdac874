//! What a prepared tree should hold: the source's repository, those of its submodules, and one list of all files.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use d4r_patch::{Conflict, Mode, ObjectId, Tree, TreePath};

use super::record::Item;
use crate::manifest::{GitPin, Pin};
use crate::project::Project;
use crate::series::patched::Patched;
use crate::sources::git::{self, Remote};
use crate::sources::lfs;
use crate::sources::store::{Entry, Sink};
use crate::system::disk::Stat;
use crate::system::error::fail;
use crate::system::report;

const DEEPEST_SUBMODULE: usize = 16;

/// One repository of a plan.
pub struct Repository {
    /// Its folder in the tree with a final `/`; empty for the source's own.
    pub prefix: Vec<u8>,
    /// Its commits and files.
    pub patched: Patched,
    /// The Git LFS pointers that are replaced, by blob, each with its file in the cache.
    pub large_files: HashMap<ObjectId, (lfs::Pointer, PathBuf)>,
    /// The files that its index has in conflict, each with git's stages 1 to 3.
    pub(super) unmerged: BTreeMap<TreePath, [Option<Entry>; 3]>,
}

/// What a prepared tree should hold.
pub struct Plan {
    /// The source's own comes first.
    pub repositories: Vec<Repository>,
    /// Every file, link and submodule, in the order of their paths.
    pub items: Vec<Item>,
}

impl Plan {
    /// Completes a patched snapshot with its submodules and large files.
    pub fn around(project: &Project, pin: &Pin, patched: Patched) -> Result<Self> {
        let mut plan = Self { repositories: Vec::new(), items: Vec::new() };
        let remote = if let Pin::Git(pin) = pin { Some((pin, Remote::new(project, &pin.url))) } else { None };
        plan.add(project, Vec::new(), patched, remote, 0)?;
        plan.items.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(plan)
    }

    /// Has the index hold these conflicts, so that `git status`, `git diff` and `git mergetool` show them.
    pub(crate) fn with_conflicts(mut self, conflicts: &[Conflict], sink: &mut dyn Sink) -> Result<Self> {
        for Conflict { path, sides, .. } in conflicts {
            let [base, ours, theirs] = sides.each_ref().map(|side| side.as_ref().map(|file| Entry::store(file, sink)));
            self.repositories[0]
                .unmerged
                .insert(path.clone(), [base.transpose()?, ours.transpose()?, theirs.transpose()?]);
        }
        Ok(self)
    }

    fn add(
        &mut self,
        project: &Project,
        prefix: Vec<u8>,
        patched: Patched,
        remote: Option<(&GitPin, Remote)>,
        depth: usize,
    ) -> Result<()> {
        let mut large_files = HashMap::new();
        if let Some((_, remote)) = remote.as_ref().filter(|(pin, _)| pin.lfs) {
            lfs::fetch(project, remote, &patched.snapshot)?;
            for pointer in &patched.snapshot.pointers {
                large_files.insert(ObjectId(pointer.blob), (pointer.clone(), pointer.in_cache(&project.cache)));
            }
        }
        let mut gitlinks = Vec::new();
        for (path, entry) in patched.tree.entries(b"") {
            if entry.mode == Mode::Gitlink {
                gitlinks.push((path.clone(), entry.id));
            }
            // The same text under another name is just text, unless a patch has moved the pointer there.
            let is_pointer = || {
                patched.has_changed(&path)
                    || patched.snapshot.pointers.iter().any(|known| known.path == path.as_bytes())
            };
            let large = large_files.get(&entry.id).filter(|_| is_pointer()).map(|(pointer, _)| pointer.sha256);
            self.items.push(Item {
                path: if prefix.is_empty() { path } else { TreePath::new([&prefix, path.as_bytes()].concat())? },
                entry,
                large,
                stat: Stat::default(),
            });
        }
        ensure!(self.items.len() as u64 <= project.manifest.limits.entries, "the tree has more entries than the limit");

        let parent = remote.filter(|(pin, _)| pin.submodules && !gitlinks.is_empty());
        let remotes = match (&parent, patched.read(b".gitmodules")?) {
            (Some((_, remote)), Some(file)) => git::submodules(remote, &patched.snapshot, &file.content)?,
            _ => Default::default(),
        };
        self.repositories.push(Repository { prefix: prefix.clone(), patched, large_files, unmerged: BTreeMap::new() });
        let Some((pin, _)) = parent else { return Ok(()) };
        ensure!(depth < DEEPEST_SUBMODULE, "submodules are nested deeper than the limit of {DEEPEST_SUBMODULE}");
        for (path, rev) in gitlinks {
            match remotes.get(path.as_bytes()) {
                Some(Some(remote)) => {
                    let add = git::snapshot(project, remote, rev).and_then(|snapshot| {
                        let prefix = [&prefix, path.as_bytes(), b"/"].concat();
                        self.add(
                            project,
                            prefix,
                            Patched::new(project, snapshot)?,
                            Some((pin, remote.clone())),
                            depth + 1,
                        )
                    });
                    let hint =
                        "check its URL in .gitmodules; `submodules = false` on the source leaves submodules empty";
                    add.with_context(|| fail(format!("in the submodule {path}")).hint(hint))?;
                }
                Some(None) => {}
                None => report::warn(format_args!("the submodule {path} has no URL in .gitmodules, and stays empty")),
            }
        }
        Ok(())
    }

    /// The repository that has the item at `path`.
    pub fn owner(&self, path: &[u8]) -> &Repository {
        let innermost = self.repositories.iter().rev().find(|repository| path.starts_with(&repository.prefix));
        innermost.expect("the first prefix is empty")
    }
}
