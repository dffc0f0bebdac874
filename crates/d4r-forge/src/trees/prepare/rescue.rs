//! `--force`: puts the user's work where it is safe, before the tree is overwritten.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use d4r_patch::{Mode, ObjectId, TreePath};

use super::absorb::Held;
use super::activity::{Activity, OPERATION_FILES};
use super::record::Record;
use super::repository::{self, BRANCH, BUMP_FILE, RESOLUTIONS, UPSTREAM_BRANCH};
use super::survey::{Edit, Survey};
use crate::project::Project;
use crate::sources::store::{self, Commit, Entry, Kind, PackWriter, Repository, Signature, Sink};
use crate::system::{disk, report};

/// The folder that holds saved work. The forge never removes it.
pub fn saved_folder(project: &Project) -> PathBuf {
    project.build("saved")
}

/// Moves a whole tree aside.
pub fn move_tree(project: &Project, source: &str) -> Result<()> {
    save_tree(project, source, &project.tree(source))
}

/// Moves the tree at `tree`, which may lie on another file system, to a place in `build/saved` named after `what`.
pub fn save_tree(project: &Project, what: &str, tree: &Path) -> Result<()> {
    let place = project.place_to_save(what);
    disk::make_parent(&place)?;
    match std::fs::rename(tree, &place) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            for file in disk::files_below(tree)? {
                disk::copy_as_it_is(&file, &place.join(file.strip_prefix(tree)?))?;
            }
            disk::remove(tree)?;
        }
        moved => moved.with_context(|| format!("cannot move {} to {}", tree.display(), place.display()))?,
    }
    report::warn(format_args!("saved {} as {}", project.show(tree), project.show(&place)));
    // Linked worktrees name the repository by its path.
    if place.join(".git/worktrees").exists() {
        let repaired = Repository::at(&place.join(".git"), &place).run(&["worktree", "repair"]);
        repaired.err().inspect(|error| report::warn(format_args!("run `git worktree repair` there: {error:#}")));
    }
    Ok(())
}

/// Moves a stopped bump's state out of the tree at `root`, and its resolutions into `place`.
pub fn save_bump(project: &Project, root: &Path, place: &Path) -> Result<()> {
    let (git, resolutions) = (root.join(".git"), place.join("resolutions"));
    if disk::files_below(&git.join(RESOLUTIONS)).is_ok_and(|files| !files.is_empty()) {
        disk::rename(&git.join(RESOLUTIONS), &resolutions)?;
        report::warn(format_args!("saved the bump's resolutions in {}", project.show(&resolutions)));
    }
    disk::rename(&git.join(BUMP_FILE), &place.join("git-state").join(BUMP_FILE))
}

/// Saves all work in the tree but a stopped bump.
pub fn save_work(project: &Project, source: &str, survey: Survey) -> Result<()> {
    save(project, source, survey, &BTreeSet::new(), true).map(drop)
}

/// Saves commits and staged changes on branches, and edited, new and obstructing files in a folder. A stopped bump
/// goes there too, unless it is to go on. The tree then holds no work.
pub(super) fn save(
    project: &Project,
    source: &str,
    survey: Survey,
    obstacles: &BTreeSet<Vec<u8>>,
    keep_bump: bool,
) -> Result<Survey> {
    let activity = survey.activity.iter().filter(|(_, activity)| !(keep_bump && *activity == Activity::Bump));
    if activity.clone().next().is_none() && survey.edits.is_empty() && obstacles.is_empty() {
        return Ok(survey);
    }
    let (root, place) = (&survey.root, project.place_to_save(source));
    disk::make_folder(&place)?;
    let name = place.file_name().unwrap_or_default().to_string_lossy().replace(['~', '.'], "-");
    let mut record = survey.record_with(&save_files(project, &survey, obstacles, &place)?, None)?;
    for (prefix, activity) in activity {
        let (git, aside) = (
            repository::folder(root, prefix)?,
            place.join(disk::join(Path::new(""), &[prefix, &b"git-state"[..]].concat())?),
        );
        let (repository, shown) = (repository::open(root, prefix)?, project.show(git.parent().unwrap_or(&git)));
        let move_aside = |names: &[&str]| {
            let mut present = names.iter().filter(|name| git.join(name).exists());
            present.try_for_each(|name| disk::rename(&git.join(name), &aside.join(name))).map(|()| (None, ""))
        };
        let (commit, suffix) = match activity {
            Activity::Commits => Ok((repository.resolve("HEAD"), "")),
            Activity::CommitsElsewhere => Ok((repository.resolve(BRANCH), "-patched")),
            Activity::CommitsUpstream => Ok((repository.resolve(UPSTREAM_BRANCH), "-upstream")),
            // An index with conflicts is no tree.
            Activity::Staged => commit_index(&repository, &git).map(|id| (Some(id), "-staged")).or_else(|_| {
                let index = git.join("index");
                if index.exists() { disk::copy_as_it_is(&index, &aside.join("index")) } else { Ok(()) }
                    .map(|()| (None, ""))
            }),
            Activity::Operation => move_aside(&OPERATION_FILES),
            Activity::Bump => save_bump(project, root, &place).map(|()| (None, "")),
            Activity::Unreadable if git.exists() => disk::rename(&git, &aside).map(|()| (None, "")),
            Activity::Unreadable => Ok((None, "")),
        }
        .with_context(|| format!("cannot save the work in {shown}"))?;
        let known = record.repositories.iter_mut().find(|known| known.prefix == *prefix);
        if let Some((commit, known)) = commit.zip(known) {
            repository.set_reference(&format!("refs/heads/saved/{name}{suffix}"), commit)?;
            report::warn(format_args!(
                "saved {} on the branch saved/{name}{suffix} of {shown}",
                activity.describe(b"")
            ));
            known.heads.push(commit.to_string());
        }
    }
    record.save(&Record::path(root))?;
    disk::remove(&Record::journal_path(root))?;
    Ok(Survey::clean(survey.root, record))
}

/// Gives each edited file a second name below `place`. What a tree cannot hold, and `obstacles`, are moved there.
fn save_files(project: &Project, survey: &Survey, obstacles: &BTreeSet<Vec<u8>>, place: &Path) -> Result<Held> {
    let mut held: Held = survey.edits.keys().map(|path| (path.clone(), None)).collect();
    let edited = survey.edits.iter().filter(|(_, edit)| **edit != Edit::Deleted).map(|(path, _)| path);
    let files: BTreeSet<&Vec<u8>> = edited.chain(obstacles).collect();
    if !files.is_empty() {
        report::warn(format_args!("saved {} in {}", report::count(files.len(), "file"), project.show(place)));
    }
    for path in files {
        let (file, saved) = (disk::join(&survey.root, path)?, disk::join(place, path)?);
        let Some(found) = disk::look(&file)? else { continue };
        if obstacles.contains(path) || !found.is_file() || TreePath::new(path.clone()).is_err() {
            disk::rename(&file, &saved)?;
            continue;
        }
        disk::link_or_copy(&file, &saved)?;
        let mode = if disk::is_executable(&found) == Some(true) { Mode::Executable } else { Mode::File };
        store::init();
        let id = store::from_git(git2::Oid::hash_file(git2::ObjectType::Blob, &saved)?);
        held.insert(path.clone(), Some(Entry { mode, id }));
    }
    Ok(held)
}

fn commit_index(repository: &Repository, git: &Path) -> Result<ObjectId> {
    let tree = repository.run(&["write-tree"])?.trim_ascii().to_str()?.parse()?;
    let (author, parents) =
        (Signature::forge(jiff::Timestamp::now().as_second()), Vec::from_iter(repository.resolve("HEAD")));
    let commit = Commit { tree, parents, committer: author.clone(), author, message: "Staged changes".into() };
    let mut pack = PackWriter::new(git)?;
    let id = pack.put(Kind::Commit, &commit.to_bytes())?;
    pack.finish(git).map(|()| id)
}
