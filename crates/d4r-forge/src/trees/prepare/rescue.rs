//! `--force`: puts the user's work where it is safe, before the tree is overwritten.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::repository::{self, Activity, BRANCH, OPERATION_FILES};
use super::survey::{Edit, Survey};
use crate::project::Project;
use crate::sources::store;
use crate::system::{disk, report};

/// The folder that holds saved work. The forge never removes it.
pub fn saved_folder(project: &Project) -> PathBuf {
    project.build("saved")
}

/// A name below [`saved_folder`] that is not taken.
fn new_place(project: &Project, source: &str) -> PathBuf {
    let name = format!("{source}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
    let names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
    names.map(|name| saved_folder(project).join(name)).find(|place| !place.exists()).expect("numbers do not run out")
}

/// Moves a whole tree aside.
pub fn move_tree(project: &Project, source: &str) -> Result<()> {
    let (tree, place) = (project.tree(source), new_place(project, source));
    disk::rename(&tree, &place)?;
    report::warn(format_args!("saved {} as {}", project.show(&tree), project.show(&place)));
    Ok(())
}

/// Saves commits and staged changes on branches, and moves edited, new and obstructing files to a folder.
pub(super) fn save(project: &Project, source: &str, survey: &Survey, obstacles: &BTreeSet<Vec<u8>>) -> Result<()> {
    let place = new_place(project, source);
    let name = place.file_name().unwrap_or_default().to_string_lossy().replace(['~', '.'], "-");
    for (prefix, activity) in &survey.activity {
        let git = repository::folder(&survey.root, prefix)?;
        let aside = repository::folder(&place, prefix)?.with_file_name("git-state");
        let shown = project.show(git.parent().unwrap_or(&git));
        if let Some(branch) =
            save_activity(&git, *activity, &name, &aside).with_context(|| format!("cannot save the work in {shown}"))?
        {
            // Taking the name keeps a second run in the same second from taking it too.
            disk::make_folder(&place)?;
            report::warn(format_args!("saved {} on the branch {branch} of {shown}", activity.describe(b"")));
        }
    }
    let edited = survey.edits.iter().filter(|(_, edit)| **edit != Edit::Deleted).map(|(path, _)| path);
    let files: BTreeSet<&Vec<u8>> = edited.chain(obstacles).collect();
    if !files.is_empty() {
        report::warn(format_args!("saved {} in {}", report::count(files.len(), "file"), project.show(&place)));
    }
    files.into_iter().try_for_each(|path| disk::rename(&disk::join(&survey.root, path)?, &disk::join(&place, path)?))
}

/// Gives the branch that now holds the work, if that takes one.
fn save_activity(git: &Path, activity: Activity, name: &str, aside: &Path) -> Result<Option<String>> {
    if activity == Activity::Unreadable {
        return if git.exists() { disk::rename(git, aside).map(|()| None) } else { Ok(None) };
    }
    let repository = store::open_repository(git)?;
    let (commit, suffix) = match activity {
        Activity::Commits => (repository.refname_to_id("HEAD").ok(), ""),
        Activity::CommitsElsewhere => (repository.refname_to_id(BRANCH).ok(), "-patched"),
        // An index with conflicts is no tree; its files are saved with their markers.
        Activity::Staged if !repository.index()?.has_conflicts() => {
            let tree = repository.find_tree(repository.index()?.write_tree()?)?;
            let head = repository.head().and_then(|head| head.peel_to_commit()).ok();
            let forge = store::Signature::forge(0);
            let author = git2::Signature::now(&forge.name, &forge.email)?;
            let parents: Vec<_> = head.iter().collect();
            (Some(repository.commit(None, &author, &author, "Staged changes", &tree, &parents)?), "-staged")
        }
        _ => {
            for file in OPERATION_FILES.iter().filter(|file| git.join(file).exists()) {
                disk::rename(&git.join(file), &aside.join(file))?;
            }
            (None, "")
        }
    };
    let branch = format!("saved/{name}{suffix}");
    let saved = commit.map(|commit| repository.reference(&format!("refs/heads/{branch}"), commit, false, "saved"));
    Ok(saved.transpose()?.map(|_| branch))
}
