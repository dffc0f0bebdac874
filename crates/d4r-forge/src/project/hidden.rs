//! An archive's tree has no `.git` while it is built, as its scripts would take our repository for upstream's.
//!
//! The repository waits in `build/hidden`. If the forge is killed, the next run to take the lock puts it back.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Project;
use crate::system::{disk, report};

/// Lies above the trees meanwhile. Without it, a person's `git` in a tree would work on the project's repository.
const BARRIER: &str = "gitdir: (d4r-forge hides this tree's repository until its build ends, or until it next runs)\n";

/// `build/FOLDER/NAME`, for the tree `build/src/NAME`.
pub(super) fn counterpart(tree: &Path, folder: &str) -> PathBuf {
    tree.parent().unwrap_or(tree).with_file_name(folder).join(tree.file_name().unwrap_or_default())
}

/// The tree's repository, wherever it is now.
pub fn git_folder(tree: &Path) -> PathBuf {
    Some(counterpart(tree, "hidden")).filter(|hidden| hidden.exists()).unwrap_or_else(|| tree.join(".git"))
}

/// Takes the repository out of the source's tree.
pub fn hide(project: &Project, source: &str) -> Result<()> {
    let tree = project.tree(source);
    disk::make_folder(&project.build("hidden"))?;
    std::fs::write(project.build("src/.git"), BARRIER)?;
    disk::rename(&tree.join(".git"), &counterpart(&tree, "hidden"))
}

/// Puts back every repository that is hidden.
pub fn restore_all(project: &Project) -> Result<()> {
    let folder = project.build("hidden");
    if !folder.exists() {
        return Ok(());
    }
    for hidden in disk::children(&folder)? {
        let name = hidden.file_name().unwrap_or_default().to_string_lossy();
        let place = project.tree(&name).join(".git");
        if disk::look(&place)?.is_some() {
            let saved = project.place_to_save(&name).join(".git");
            disk::rename(&place, &saved)?;
            report::warn(format_args!("saved a repository that appeared in {name} as {}", project.show(&saved)));
        }
        disk::rename(&hidden, &place)?;
    }
    disk::if_present(std::fs::remove_file(project.build("src/.git")))?;
    Ok(std::fs::remove_dir(folder)?)
}
