//! What a person has done in a trial's tree. That lies in the cache, so whatever would remove it asks here first.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::project::Project;
use crate::system::{disk, report};
use crate::trees::prepare::{self, Belongings, Survey, Tree};

/// How a tree differs from what was prepared.
struct Work {
    /// The files that a person wrote last.
    files: Vec<PathBuf>,
    /// Upstream's files and new ones that a build or the command wrote last.
    written: Vec<PathBuf>,
    has_commits: bool,
    /// Whether it has a branch, a stash or the like, which only its repository can hold.
    is_anchored: bool,
}

impl Work {
    fn of(survey: &Survey) -> Result<Self> {
        // What a repository holds that cannot be read is not known, so all of it counts.
        let unknown = |error: anyhow::Error| Belongings { anchors: vec![error.to_string()], files: Vec::new() };
        let (runs, Belongings { anchors, files: ignored }) =
            (survey.runs(), survey.belongings(&|_| true).unwrap_or_else(unknown));
        let (mut files, mut written) = (Vec::new(), Vec::new());
        for path in survey.edited() {
            let file = disk::join(&survey.root, path)?;
            if let Some(found) = disk::look(&file)? {
                if runs.wrote(&found) { &mut written } else { &mut files }.push(file);
            }
        }
        files.extend(ignored.into_iter().filter(|file| file.symlink_metadata().is_ok_and(|it| !runs.wrote(&it))));
        let head = survey.repository()?.resolve("HEAD");
        Ok(Self {
            files,
            written,
            has_commits: survey.has_work() && head.is_some_and(|now| now.to_string() != survey.record.head()),
            // `prepare` makes those branches, of commits that `take_out` has saved.
            is_anchored: anchors.iter().any(|anchor| !anchor.starts_with("refs/heads/saved/")),
        })
    }
}

/// Whether the tree holds a person's work, or cannot be shown to hold none. Changes nothing.
pub(super) fn is_in(tree: &Path) -> bool {
    match Tree::survey(tree) {
        Ok(Tree::Ours(survey)) => {
            !Work::of(&survey).is_ok_and(|work| work.files.is_empty() && !work.has_commits && !work.is_anchored)
        }
        other => other.is_err(),
    }
}

/// Takes all changes out of the tree. A person's go to the project's `build/saved`.
pub(super) fn take_out(project: &Project, tree: &Path) -> Result<()> {
    let Tree::Ours(survey) = Tree::survey(tree)? else { return Ok(()) };
    let (what, work) = (format!("try-{}", tree.file_name().unwrap_or_default().display()), Work::of(&survey)?);
    if work.is_anchored {
        return prepare::save_tree(project, &what, tree);
    }
    work.written.iter().try_for_each(|file| disk::remove(file))?;
    project.save_files(&what, tree, &work.files)?;
    if work.has_commits {
        let (place, head) = (project.place_to_save(&what), survey.record.head());
        survey.repository()?.run(&["format-patch", "--output-directory", &place.display().to_string(), head])?;
        report::warn(format_args!("saved the commits of {} in {}", tree.display(), project.show(&place)));
    }
    Ok(())
}
