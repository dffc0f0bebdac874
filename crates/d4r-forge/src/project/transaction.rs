//! Changes to several of the project's own files that happen together or not at all.
//!
//! The new files and a list of where they go are staged in `build/`. Once the list exists the change counts as made,
//! and whoever next takes the project's lock finishes it if this run cannot.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use d4r_patch::{File, Mode};

use crate::project::Project;
use crate::system::disk::{self, At};

/// Files to write and to remove.
#[derive(Default)]
pub struct Transaction {
    files: Vec<(PathBuf, Option<File>)>,
}

fn staging(project: &Project) -> PathBuf {
    project.build("pending")
}

impl Transaction {
    /// Writes a plain file.
    pub fn write(&mut self, path: PathBuf, bytes: Vec<u8>) {
        // An existing file may be a link to the real one, which is the one to change.
        self.put(dunce::canonicalize(&path).unwrap_or(path), File::new(Mode::File, bytes));
    }

    /// Writes a file, a program or a link.
    pub fn put(&mut self, path: PathBuf, file: File) {
        self.files.push((path, Some(file)));
    }

    /// Removes a file.
    pub fn remove(&mut self, path: PathBuf) {
        self.files.push((path, None));
    }

    /// Makes the changes. The caller holds the project's lock.
    pub fn commit(mut self, project: &Project) -> Result<()> {
        let folder = staging(project);
        disk::remove(&folder)?;
        disk::make_folder(&folder)?;
        self.files.sort_by_key(|(_, file)| file.is_some());
        for (index, file) in
            self.files.iter().enumerate().filter_map(|(index, (_, file))| Some((index, file.as_ref()?)))
        {
            create(&folder.join(index.to_string()), file)?;
        }
        let inside = |path: &'_ Path| path.strip_prefix(&project.root).unwrap_or(path).to_owned();
        let list: Vec<(PathBuf, bool)> = self.files.iter().map(|(path, file)| (inside(path), file.is_some())).collect();
        disk::write_json(&folder.join("list.json"), &list)?;
        finish(project).map(drop)
    }
}

fn create(path: &Path, file: &File) -> Result<()> {
    match file.mode {
        Mode::Symlink => disk::create_link(path, &file.content),
        mode => disk::create(path, mode == Mode::Executable).and_then(|mut created| created.write_all(&file.content)),
    }
    .at("write", path)
}

/// Carries out what is staged, and says whether there was anything.
pub fn finish(project: &Project) -> Result<bool> {
    let folder = staging(project);
    let Some(list) = disk::read_json::<Vec<(PathBuf, bool)>>(&folder.join("list.json")) else { return Ok(false) };
    for (index, (path, is_written)) in list.iter().enumerate() {
        let (staged, target) = (folder.join(index.to_string()), project.root.join(path));
        if !is_written {
            // On a second go, a folder of new files may be where this file was.
            if disk::look(&target)?.is_some_and(|found| !found.is_dir()) {
                disk::remove(&target)?;
            }
        } else if disk::look(&staged)?.is_some() {
            if disk::look(&target)?.is_some_and(|found| found.is_dir()) && disk::files_below(&target)?.is_empty() {
                disk::remove(&target)?;
            }
            // `build/` may be on another file system.
            if disk::rename(&staged, &target).is_err() {
                let beside = disk::with_suffix(&target, ".bak");
                create(&beside, &disk::read_file(&staged)?)?;
                disk::rename(&beside, &target)?;
            }
        }
    }
    disk::remove(&folder.join("list.json"))?;
    disk::remove(&folder).map(|()| true)
}
