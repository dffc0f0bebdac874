//! Applies a series to a snapshot in memory, one commit for each patch. The ids depend on nothing but the inputs.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use d4r_patch::{Change, Edit, File, Mode, Note, ObjectId, Patch, TreePath};
use serde::{Deserialize, Serialize};

use crate::manifest::Source;
use crate::project::Project;
use crate::series::fit::{self, Fit};
use crate::series::{Series, Step};
use crate::sources::Snapshot;
use crate::sources::store::{Commit, Entry, FileTree, Kind, Signature, Sink};
use crate::system::error::fail;
use crate::system::report;

/// The subject of the commit that adds the overlay.
pub const OVERLAY_SUBJECT: &str = "Add the overlay files";

/// An optional patch that is not applied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Its path below the patch folder.
    pub file: String,
    /// What the pin lacks.
    pub reason: String,
}

/// A snapshot with commits on top.
pub struct Patched {
    /// The pin.
    pub snapshot: Snapshot,
    /// The files at `head`.
    pub tree: FileTree,
    /// The last commit.
    pub head: ObjectId,
    /// The patches that have no commit.
    pub left_out: Vec<LeftOut>,
    /// The blobs that the snapshot lacks, each by the path that has it now.
    fresh: HashMap<TreePath, Arc<[u8]>>,
}

impl Patched {
    /// The snapshot, with nothing on top yet.
    pub fn new(project: &Project, snapshot: Snapshot) -> Result<Self> {
        Ok(Self {
            tree: snapshot.tree(project)?,
            head: snapshot.id,
            snapshot,
            left_out: Vec::new(),
            fresh: HashMap::new(),
        })
    }

    /// Commits each patch and then the overlay. Gives what the user should know, such as offsets.
    pub fn apply(
        &mut self,
        project: &Project,
        source: &Source,
        series: &Series,
        sink: &mut dyn Sink,
    ) -> Result<Vec<String>> {
        let (mut notes, mut misfits, steps) = (Vec::new(), Vec::new(), series.steps(project, source)?);
        for step in &steps {
            let applied = match step.fit(self)? {
                Fit::Applies(applied) => applied,
                Fit::Absent(reason) => {
                    report::warn(format_args!("{} is optional, and is left out: {reason}", step.shown));
                    self.left_out.push(LeftOut { file: series.patches[step.file].name.clone(), reason });
                    continue;
                }
                Fit::Fails(error) => {
                    misfits.push((step, error));
                    continue;
                }
            };
            for note in &applied.notes {
                match note {
                    Note::QuotedDiff { .. } | Note::OnlyIn { .. } => {
                        report::warn(format_args!("{}: {note}", step.shown))
                    }
                    _ => notes.push(format!("{}: {note}", step.shown)),
                }
            }
            self.change(applied.changes, sink)?;
            self.commit(self.author(&step.patch), step.message.clone(), sink)?;
        }
        fit::refuse(source, &misfits)?;
        self.add_overlay(project, source, series, sink)?;
        Ok(notes)
    }

    /// Applies each step, and gives what it does as whole files before and after.
    pub fn edits(self, source: &Source, steps: &[Step]) -> Result<Vec<Vec<Edit>>> {
        let (stack, _) = fit::stack(source, self, steps)?;
        Ok((0..steps.len()).map(|step| stack.edits(step)).collect())
    }

    /// Whether a patch or the overlay has written this file.
    pub fn has_changed(&self, path: &TreePath) -> bool {
        self.fresh.contains_key(path)
    }

    /// Commits the overlay's files, if there are any.
    pub fn add_overlay(
        &mut self,
        project: &Project,
        source: &Source,
        series: &Series,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        for (path, file) in &series.overlay {
            d4r_patch::check_addition(path, self).with_context(|| {
                let overlay = project.show(&series.overlay_folder);
                fail(format!("{overlay}/{path} clashes with {} at {}", source.name, source.pin))
                    .hint("an overlay only adds files; change an existing one with a patch")
            })?;
            self.change([Change { path: path.clone(), file: Some(file.clone()) }], sink)?;
        }
        if !series.overlay.is_empty() {
            self.commit(self.committer(), OVERLAY_SUBJECT.to_owned(), sink)?;
        }
        Ok(())
    }

    /// Changes files, for the next commit.
    pub fn change(&mut self, changes: impl IntoIterator<Item = Change>, sink: &mut dyn Sink) -> Result<()> {
        for Change { path, file } in changes {
            let Some(file) = file else {
                self.tree.remove(path.as_bytes());
                self.fresh.remove(&path);
                continue;
            };
            self.tree.insert(&path, Entry::store(&file, sink)?)?;
            self.fresh.insert(path, file.content);
        }
        Ok(())
    }

    /// Commits the files as they are.
    pub fn commit(&mut self, author: Signature, message: String, sink: &mut dyn Sink) -> Result<()> {
        let tree = self.tree.write(sink)?;
        let commit = Commit { tree, parents: vec![self.head], author, committer: self.committer(), message };
        self.head = sink.put(Kind::Commit, &commit.to_bytes())?;
        Ok(())
    }

    fn committer(&self) -> Signature {
        Signature::forge(self.snapshot.commit.committer.time.seconds)
    }

    /// The patch's author and date; where it has none, the forge and the pin's date.
    pub fn author(&self, patch: &Patch) -> Signature {
        let mut signature = self.committer();
        if let Some(author) = &patch.author {
            let name = if author.name.trim().is_empty() { &author.email } else { &author.name };
            (signature.name, signature.email) = (name.clone(), author.email.clone());
        }
        signature.time = patch.date.unwrap_or(signature.time);
        signature
    }

    /// Hands `take` the content of the file `entry` at `path`, without copying it.
    pub fn with_content<T>(&self, path: &[u8], entry: Entry, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        Ok(match self.fresh.get(path) {
            Some(content) => take(content),
            None if entry.mode == Mode::Gitlink => take(entry.id.to_string().as_bytes()),
            None => take(self.snapshot.store.read(entry.id)?.data()),
        })
    }
}

impl d4r_patch::Tree for Patched {
    fn mode(&self, path: &[u8]) -> Option<Mode> {
        Some(self.tree.get(path)?.mode)
    }

    fn read(&self, path: &[u8]) -> io::Result<Option<File>> {
        let read =
            |entry: Entry| self.with_content(path, entry, |bytes| File { mode: entry.mode, content: bytes.into() });
        self.tree.get(path).map(read).transpose().map_err(io::Error::other)
    }

    fn files_under(&self, folder: &[u8]) -> Vec<TreePath> {
        self.tree.entries(folder).into_iter().map(|(path, _)| path).collect()
    }
}
