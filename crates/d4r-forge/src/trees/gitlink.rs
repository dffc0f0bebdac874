//! A submodule entry in the project's own repository that mirrors a git source's pin, for hosts and tools that show it.
//!
//! It has the source's name and lies beside the manifest. Nothing is built from it.

use anyhow::Result;
use d4r_patch::{Mode, ObjectId};

use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::sources::store::Repository;
use crate::system::disk;

/// The project's repository, the path of the source's entry there and its commit, if it has one.
fn read(project: &Project, source: &Source) -> Option<(Repository, Vec<u8>, ObjectId)> {
    let repository = Repository::around(&project.root)?;
    let path = disk::relative(&repository.top, &project.root.join(&source.name));
    let entry = repository.index().ok()?.into_iter().find(|it| it.path == path && !it.is_unmerged)?.entry?;
    (entry.mode == Mode::Gitlink).then_some((repository, path, entry.id))
}

/// Says so if the entry is not at the pin.
pub fn difference(project: &Project, source: &Source) -> Option<String> {
    let Pin::Git(pin) = &source.pin else { return None };
    let (_, _, entry) = read(project, source)?;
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
    match (&source.pin, read(project, source)) {
        (Pin::Git(pin), Some((repository, path, entry))) if entry != pin.rev => {
            let entry = format!("160000,{},{}", pin.rev, String::from_utf8_lossy(&path));
            repository.run(&["update-index", "--cacheinfo", &entry]).map(|_| true)
        }
        _ => Ok(false),
    }
}
