//! What a prepared tree holds that the forge did not put there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use d4r_patch::{Change, TreePath};
use rayon::prelude::*;

use super::activity::{self, Activity};
use super::record::{self, Record};
use super::{repository, scan};
use crate::sources::store::Repository;
use crate::system::digest::{Fingerprint, Sha256};
use crate::system::disk::{self, Stat};

/// What is at a source's place in `build/src`.
#[expect(clippy::large_enum_variant, reason = "there is one for each source")]
pub enum Tree {
    /// Nothing, or an empty folder.
    Missing,
    /// Something that has no record.
    Foreign,
    /// A prepared tree.
    Ours(Survey),
}

/// How a file differs from the record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edit {
    /// Its content or kind differs.
    Changed,
    /// It is gone.
    Deleted,
    /// The record lacks it, and git does not ignore it.
    New,
}

/// A prepared tree and the work in it.
pub struct Survey {
    /// The tree.
    pub root: PathBuf,
    /// What the forge wrote.
    pub record: Record,
    /// Whether an update was cut short, so that the tree is part old and part new.
    pub interrupted: bool,
    /// The files that differ from the record.
    pub(super) edits: BTreeMap<Vec<u8>, Edit>,
    /// What was done with git, by the repository's prefix.
    pub(super) activity: Vec<(Vec<u8>, Activity)>,
    /// Whether it holds files that are neither the forge's nor the user's work, such as those of earlier builds.
    pub has_leftovers: bool,
    /// What git ignores: files, and folders with a final `/`.
    pub(super) ignored: Vec<Vec<u8>>,
    /// Files that a build has made, and that git does not ignore yet.
    pub(super) products: Vec<Vec<u8>>,
    /// How the files looked that are not as the record on disk has them.
    seen: BTreeMap<Vec<u8>, Stat>,
    /// Whether the record in memory has newer file times than the one on disk.
    refreshed: bool,
}

impl Tree {
    /// Looks at `root`, and changes nothing.
    pub fn survey(root: &Path) -> Result<Self> {
        let Some(mut record) = Record::load(&Record::path(root))? else {
            let is_empty = disk::look(root)?.is_none() || root.read_dir().is_ok_and(|mut list| list.next().is_none());
            return Ok(if is_empty { Self::Missing } else { Self::Foreign });
        };
        let journal = Record::load(&Record::journal_path(root))?;
        let interrupted = journal.is_some();
        if let Some(journal) = journal {
            record = super::recovery::recover(root, record, journal)?;
        }
        let recorded = disk::look(&Record::path(root))?.as_ref().map(Stat::of).unwrap_or_default();
        let (scan, activity) = rayon::join(
            || scan::scan(root, &record, recorded),
            || {
                record
                    .repositories
                    .par_iter()
                    .map(|known| activity::of(root, &record, known))
                    .collect::<Result<Vec<_>>>()
            },
        );
        let (scan, mut survey) = (scan?, Survey { interrupted, ..Survey::clean(root.to_owned(), record) });
        for (known, (activity, index)) in survey.record.repositories.iter_mut().zip(activity?) {
            survey.activity.extend(activity.into_iter().map(|activity| (known.prefix.clone(), activity)));
            if let Some(index) = index.filter(Stat::is_settled) {
                (known.index, survey.refreshed) = (index, true);
            }
        }
        let path = |index: usize| survey.record.items[index].path.as_bytes().to_vec();
        survey.seen = scan.touched.iter().chain(&scan.changed).map(|(index, stat)| (path(*index), *stat)).collect();
        let changed = scan.changed.into_iter().map(|(index, _)| index).collect();
        for (index, stat) in scan.touched.into_iter().filter(|(_, stat)| stat.is_settled()) {
            (survey.record.items[index].stat, survey.refreshed) = (stat, true);
        }
        for (indices, edit) in [(changed, Edit::Changed), (scan.missing, Edit::Deleted)] {
            survey
                .edits
                .extend(indices.into_iter().map(|index| (survey.record.items[index].path.as_bytes().to_vec(), edit)));
        }
        survey.sort_unknown(scan.unknown)?;
        for (path, _) in survey.edits.iter().filter(|(_, edit)| **edit == Edit::New) {
            survey.seen.insert(path.clone(), survey.stat(path)?);
        }
        Ok(Self::Ours(survey))
    }

    /// The user's work, in words.
    pub fn work(&self) -> Vec<String> {
        match self {
            Self::Missing => Vec::new(),
            Self::Foreign => vec!["the forge did not prepare this folder".to_owned()],
            Self::Ours(survey) => survey.work(),
        }
    }
}

impl Survey {
    pub(super) fn clean(root: PathBuf, record: Record) -> Self {
        Self {
            root,
            record,
            interrupted: false,
            has_leftovers: false,
            edits: BTreeMap::new(),
            activity: Vec::new(),
            ignored: Vec::new(),
            products: Vec::new(),
            seen: BTreeMap::new(),
            refreshed: false,
        }
    }

    /// Saves the times of files that were touched and not changed, so that they are not read again.
    pub(super) fn refresh(&mut self) -> Result<()> {
        if std::mem::take(&mut self.refreshed) { self.record.save(&Record::path(&self.root)) } else { Ok(()) }
    }

    /// The `.git` folders of the source and of its submodules, present and past.
    pub fn repositories(&self) -> Result<Vec<PathBuf>> {
        let present = self.record.repositories.iter().map(|known| repository::folder(&self.root, &known.prefix));
        present.chain(disk::children(&repository::retired(&self.root))?.into_iter().map(Ok)).collect()
    }

    /// The source's own repository.
    pub fn repository(&self) -> Result<Repository> {
        repository::open(&self.root, b"")
    }

    /// The paths of the files that differ from the record.
    pub fn edited(&self) -> impl Iterator<Item = &[u8]> {
        self.edits.keys().map(Vec::as_slice)
    }

    /// The files that have been written since the forge last knew them, whatever they hold.
    pub fn rewritten(&self) -> impl Iterator<Item = &[u8]> {
        self.seen.keys().map(Vec::as_slice)
    }

    /// The files that were written between `earlier` and this survey, even if they hold the same again.
    pub fn written_since(&self, earlier: &Self) -> Vec<String> {
        let then = |path: &[u8]| {
            earlier.seen.get(path).copied().or(record::find(&earlier.record.items, path).map(|item| item.stat))
        };
        let written = self.seen.iter().filter(|(path, now)| then(path) != Some(**now));
        written.map(|(path, _)| path.as_bstr().to_string()).collect()
    }

    /// Whether the user has changed anything.
    pub fn has_work(&self) -> bool {
        !self.edits.is_empty() || !self.activity.is_empty()
    }

    /// The user's work, in words.
    pub fn work(&self) -> Vec<String> {
        let activity = self.activity.iter().map(|(prefix, activity)| activity.describe(prefix));
        let edits = self.edits.iter().map(|(path, edit)| {
            let verb = match edit {
                Edit::Changed => "edited",
                Edit::Deleted => "deleted",
                Edit::New => "new file",
            };
            format!("{verb}: {}", path.as_bstr())
        });
        activity.chain(edits).collect()
    }

    /// The files that differ from what the forge wrote, as they are now.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let change = |(path, edit): (&Vec<u8>, &Edit)| {
            let read = || disk::read_file(&disk::join(&self.root, path)?);
            let mut file = (*edit != Edit::Deleted).then(read).transpose()?;
            // Windows keeps neither links nor executable bits.
            if let (Some(file), Some(item)) =
                (&mut file, record::find(&self.record.items, path).filter(|_| !cfg!(unix)))
            {
                file.mode = item.entry.mode;
            }
            Ok(Change { path: TreePath::new(path.clone())?, file })
        };
        self.edits.iter().map(change).collect()
    }

    /// All that a build from this tree sees: its inputs, and the user's edits on top.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let mut fingerprint = self.record.inputs.fingerprint();
        // A build may count commits for its version.
        if crate::project::hidden::git_folder(&self.root).join("refs/remotes").exists() {
            fingerprint.set("upstream's history", "fetched");
        }
        for path in self.edits.keys() {
            let file = disk::read_file(&disk::join(&self.root, path)?).ok();
            let state = file.map(|file| (file.mode, Sha256::of(file.content)));
            fingerprint.set(format!("an edit to {}", path.as_bstr()), format!("{state:?}"));
        }
        Ok(fingerprint)
    }
}
