//! A submodule entry in the project's own repository that mirrors a git source's pin, for hosts and tools that show it.
//!
//! It has the source's name and lies beside the manifest. Nothing is built from it.

use std::path::Path;

use anyhow::Result;
use d4r_patch::{Mode, ObjectId};

use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::sources::store;
use crate::system::process;

/// The work tree that the project lies in.
fn top(project: &Project) -> Option<&Path> {
    project.root.ancestors().find(|folder| folder.join(".git").exists())
}

/// The commit of the source's entry in the index, if it has one.
fn read(project: &Project, source: &Source) -> Option<ObjectId> {
    let top = top(project)?;
    let path = project.root.strip_prefix(top).ok()?.join(&source.name);
    let entry = store::open_repository(top).ok()?.index().ok()?.get_path(&path, 0)?;
    (entry.mode == Mode::Gitlink.bits()).then(|| store::from_git(entry.id))
}

/// Says so if the entry is not at the pin.
pub fn difference(project: &Project, source: &Source) -> Option<String> {
    let (Pin::Git(pin), entry) = (&source.pin, read(project, source)?) else { return None };
    (entry != pin.rev).then(|| {
        let mend = format!("git update-index --cacheinfo 160000,{},{}", pin.rev, source.name);
        format!(
            "the submodule entry {} is at {entry:.8}, but the manifest pins {:.8}; `{mend}` mends it",
            source.name, pin.rev
        )
    })
}

/// Moves the entry to the pin, in the index. Says whether that changed anything.
pub fn update(project: &Project, source: &Source) -> Result<bool> {
    let (Pin::Git(pin), Some(top), Some(_)) = (&source.pin, top(project), difference(project, source)) else {
        return Ok(false);
    };
    let path =
        String::from_utf8_lossy(&crate::system::disk::relative(top, &project.root.join(&source.name))).into_owned();
    let git = process::Git::new(store::open_repository(top)?.path())?;
    git.run(&["update-index", "--cacheinfo", &format!("160000,{},{path}", pin.rev)]).map(|_| true)
}
