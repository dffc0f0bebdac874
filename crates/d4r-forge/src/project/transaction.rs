//! Changes to several files that happen together or not at all.
//!
//! The new files and a list of where they go are staged in `build/`. Once the list exists the change counts as made,
//! and whoever next takes the project's lock finishes it if this run cannot. The list also says what each of the
//! project's files held; one that a person has changed by the time of its turn is saved first.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use d4r_patch::{File, Mode};
use serde::{Deserialize, Serialize};

use super::Project;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At};
use crate::system::error::fail;
use crate::system::report;

/// Files to write and to remove.
#[derive(Default)]
pub struct Transaction {
    changes: Vec<(Listed, Option<Content>)>,
}

enum Content {
    File(File),
    Moved(PathBuf),
}

/// A path, whether it is written or removed, and its [`state`] beforehand if it is a person's file.
#[derive(Serialize, Deserialize)]
struct Listed(PathBuf, bool, #[serde(default)] Option<String>);

fn state(path: &Path) -> String {
    disk::read_file(path).map(|file| Sha256::of(file.content).to_string()).unwrap_or_default()
}

fn list_path(project: &Project) -> PathBuf {
    project.build("pending/list.json")
}

/// Whether a run was cut short in the middle of a transaction.
pub fn is_pending(project: &Project) -> bool {
    list_path(project).exists()
}

impl Transaction {
    fn add(&mut self, path: PathBuf, before: Option<String>, content: Option<Content>) {
        self.changes.push((Listed(path, content.is_some(), before), content));
    }

    /// Writes a plain file.
    pub fn write(&mut self, path: PathBuf, bytes: Vec<u8>) {
        // An existing file may be a link to the real one, which is the one to change.
        self.put(dunce::canonicalize(&path).unwrap_or(path), File::new(Mode::File, bytes));
    }

    /// Writes a file, a program or a link.
    pub fn put(&mut self, path: PathBuf, file: File) {
        self.add(path.clone(), Some(state(&path)), Some(Content::File(file)));
    }

    /// Removes a file.
    pub fn remove(&mut self, path: PathBuf) {
        self.add(path.clone(), Some(state(&path)), None);
    }

    /// Writes a file that is the forge's own, or with `None` removes it.
    pub fn set_own(&mut self, path: PathBuf, bytes: Option<Vec<u8>>) {
        self.add(path, None, bytes.map(|bytes| Content::File(File::new(Mode::File, bytes))));
    }

    /// Moves a file that the forge has made to `path`.
    pub fn move_own(&mut self, from: PathBuf, path: PathBuf) {
        self.add(path, None, Some(Content::Moved(from)));
    }

    /// The files of a person's that it changes, each with what it is to hold.
    pub fn personal(&self) -> impl Iterator<Item = (&Path, Option<&File>)> {
        let personal = self.changes.iter().filter(|(Listed(_, _, before), _)| before.is_some());
        personal.map(|(Listed(path, ..), content)| match content {
            Some(Content::File(file)) => (path.as_path(), Some(file)),
            _ => (path.as_path(), None),
        })
    }

    /// Makes the changes. The caller holds the project's lock.
    pub fn commit(mut self, project: &Project) -> Result<()> {
        let folder = project.build("pending");
        disk::remove(&folder)?;
        disk::make_folder(&folder)?;
        self.changes.sort_by_key(|(_, content)| content.is_some());
        let mut list = Vec::new();
        for (Listed(path, is_written, before), content) in self.changes {
            let staged = folder.join(list.len().to_string());
            match content {
                Some(Content::File(file)) => stage(&staged, &file, &path)?,
                Some(Content::Moved(from)) => disk::move_file(&from, &staged)?,
                None => {}
            }
            list.push(Listed(path.strip_prefix(&project.root).unwrap_or(&path).to_owned(), is_written, before));
        }
        disk::write_json(&list_path(project), &list)?;
        finish(project).map(drop)
    }
}

fn stage(staged: &Path, file: &File, target: &Path) -> Result<()> {
    if file.mode == Mode::Symlink {
        return disk::create_link(staged, &file.content).at("write", staged);
    }
    let is_program = file.mode == Mode::Executable;
    let mut created = disk::create(staged, is_program).at("write", staged)?;
    // A manifest with a password in it may be for its owner's eyes only.
    let old = disk::look(target)?.filter(|old| old.is_file() && disk::is_executable(old) == Some(is_program));
    old.map_or(Ok(()), |old| created.set_permissions(old.permissions())).at("write", staged)?;
    created.write_all(&file.content).at("write", staged)
}

/// Carries out what is staged, and says whether there was anything.
pub fn finish(project: &Project) -> Result<bool> {
    let (list, folder) = (list_path(project), project.build("pending"));
    let Some(bytes) = disk::if_present(std::fs::read(&list)).at("read", &list)? else { return Ok(false) };
    let carry_out = || {
        let listed: Vec<Listed> = serde_json::from_slice(&bytes)?;
        listed.iter().enumerate().try_for_each(|(index, it)| change(project, it, &folder.join(index.to_string())))?;
        disk::remove(&list)
    };
    carry_out().with_context(|| {
        fail("cannot complete the change that is staged in build/pending")
            .hint("mend the cause; the next d4r-forge command finishes the job")
    })?;
    disk::remove(&folder).map(|()| true)
}

fn change(project: &Project, Listed(path, is_written, before): &Listed, staged: &Path) -> Result<()> {
    let target = project.root.join(path);
    if *is_written && disk::look(staged)?.is_none() {
        return Ok(());
    }
    let found = disk::look(&target)?;
    // On a second go, a folder of new files may be where a removed file was.
    let is_file = found.as_ref().is_some_and(|found| !found.is_dir());
    if is_file && before.as_ref().is_some_and(|before| ![before, &state(staged)].contains(&&state(&target))) {
        let place = project.place_to_save("project").join(target.file_name().unwrap_or_default());
        disk::copy_as_it_is(&target, &place)?;
        let shown = project.show(&target);
        report::warn(format_args!("{shown} has changed meanwhile; saved it as {}", project.show(&place)));
    }
    if !is_written {
        return if is_file { disk::remove(&target) } else { Ok(()) };
    }
    if found.is_some() && !is_file && disk::files_below(&target)?.is_empty() {
        disk::remove(&target)?;
    }
    disk::move_file(staged, &target)
}
