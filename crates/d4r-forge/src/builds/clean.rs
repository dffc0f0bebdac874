//! `clean`: removes what the forge can make again, and nothing that it cannot.

use anyhow::{Result, bail};

use crate::project::{BUILD_OUTPUT, Project};
use crate::sources::store;
use crate::system::error::fail;
use crate::system::{disk, report};
use crate::trees::prepare::{self, BRANCH, Tree, UPSTREAM_BRANCH};

/// Removes the dists, the build folders and the prepared trees. A tree with work in it stays, or with `force` is saved.
pub fn clean(project: &Project, force: bool) -> Result<()> {
    let mut kept = Vec::new();
    for root in disk::children(&project.build("src"))? {
        let name = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let tree = Tree::survey(&root)?;
        let mut work = tree.work();
        if let Tree::Ours(survey) = &tree {
            for repository in survey.repositories()? {
                work.extend(own_references(&repository)?);
            }
        }
        match (work.is_empty(), force) {
            // Moved first, so that an interrupted removal leaves no half tree.
            (true, _) => disk::rename(&root, &project.build("tmp").join(format!(".{name}.{}", std::process::id())))?,
            (false, true) => prepare::move_tree(project, &name)?,
            (false, false) => kept.push(format!("{}: {}", project.show(&root), report::some_of(work, 3, "; "))),
        }
    }
    for folder in BUILD_OUTPUT {
        disk::remove(&project.build(folder))?;
    }
    // A project may keep files of its own in `dist/`.
    let manifest = &project.manifest;
    for path in disk::children(&project.dist(""))? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_of = |profile: &String| {
            let is_archive = [".", "-source."].iter().any(|end| name.contains(&format!("-{profile}{end}")));
            name.starts_with(&format!(".{profile}."))
                || (is_archive && name.starts_with(&format!("{}-", manifest.name)))
        };
        if path.join(crate::builds::layout::RECORD).is_file() || manifest.profiles.keys().any(is_of) {
            disk::remove(&path)?;
        }
    }
    let _ = std::fs::remove_dir(project.dist(""));
    report::step("cleaned", "build/ and dist/");
    if !kept.is_empty() {
        let saved = project.show(&prepare::saved_folder(project));
        let hint = format!("`d4r-forge clean --force` moves them to {saved}");
        bail!(fail(format!("these trees hold work, and were kept\n  {}", kept.join("\n  "))).hint(hint));
    }
    Ok(())
}

/// The branches, tags and stashes that the user has made.
fn own_references(repository: &std::path::Path) -> Result<Vec<String>> {
    let repository = store::open_repository(repository)?;
    let names =
        repository.references()?.flatten().map(|found| String::from_utf8_lossy(found.name_bytes()).into_owned());
    Ok(names.filter(|name| name != BRANCH && name != UPSTREAM_BRANCH).collect())
}
