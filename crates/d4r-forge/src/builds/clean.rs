//! `clean`: removes what the forge can make again, and nothing that it cannot.

use std::path::Path;

use anyhow::{Result, bail};

use super::{layout, mentions};
use crate::manifest::reserved::RELEASE_ENDINGS;
use crate::project::{BUILD_OUTPUT, MORE_BUILD_OUTPUT, Project};
use crate::system::error::fail;
use crate::system::{disk, report};
use crate::trees::prepare::{self, Belongings, Tree};

/// Removes the dists, the build folders and the prepared trees. A tree with work in it stays, or with `force` is saved.
pub fn clean(project: &Project, force: bool) -> Result<()> {
    let mut kept = Vec::new();
    for root in disk::children(&project.build("src"))? {
        let name = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let tree = Tree::survey(&root)?;
        let Belongings { anchors, files } = match &tree {
            Tree::Ours(survey) => survey.belongings(&|path| mentions::is_expected(&project.manifest, path))?,
            _ => Belongings::default(),
        };
        let work = [tree.work(), anchors].concat();
        match (work.is_empty(), force) {
            (true, _) => {
                project.save_files(&name, &root, &files)?;
                // Moved first, so that an interrupted removal leaves no half tree.
                disk::rename(&root, &project.build("tmp").join(format!(".{name}.{}", std::process::id())))?
            }
            (false, true) => prepare::move_tree(project, &name)?,
            (false, false) => kept.push(format!("{}: {}", project.show(&root), report::some_of(work, 3, "; "))),
        }
    }
    disk::children(&project.dist(""))?.iter().try_for_each(|path| remove_if_ours(project, path))?;
    let _ = std::fs::remove_dir(project.dist(""));
    for folder in BUILD_OUTPUT.iter().chain(&MORE_BUILD_OUTPUT) {
        disk::remove(&project.build(folder))?;
    }
    report::step("cleaned", "build/ and dist/");
    if !kept.is_empty() {
        let saved = project.show(&prepare::saved_folder(project));
        let hint = format!("`d4r-forge clean --force` moves them to {saved}");
        bail!(fail(format!("these trees hold work, and were kept\n  {}", kept.join("\n  "))).hint(hint));
    }
    Ok(())
}

/// A project may keep files of its own in `dist/`.
fn remove_if_ours(project: &Project, path: &Path) -> Result<()> {
    let (manifest, name) = (&project.manifest, path.file_name().unwrap_or_default().to_string_lossy());
    if let Some(record) = layout::own_record(path) {
        layout::save_foreign_files(project, path, &record)?;
        // A part of it would be taken for a folder of the project's.
        let aside = project.dist(&format!(".{name}.part"));
        return disk::remove(&aside).and_then(|()| disk::rename(path, &aside)).and_then(|()| disk::remove(&aside));
    }
    let is_of = |profile: &String| {
        let is_released = |ending: &&str| name.trim_end_matches(".minisig").ends_with(&format!("-{profile}{ending}"));
        [".part", ".part.old", ".release"].iter().any(|ending| name == format!(".{profile}{ending}"))
            || (path.is_file()
                && name.starts_with(&format!("{}-", manifest.name))
                && RELEASE_ENDINGS.iter().any(is_released))
    };
    if manifest.profiles.keys().any(is_of) { disk::remove(path) } else { Ok(()) }
}
