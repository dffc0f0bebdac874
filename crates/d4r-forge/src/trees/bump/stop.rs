//! A bump that has stopped at a conflict: the tree that the user works in, and the state that `--continue` reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use d4r_patch::{CLOSING_MARKER, Change, Conflict, File, Mode, OPENING_MARKER, TreePath};
use serde::{Deserialize, Serialize};

use crate::series::Inputs;
use crate::sources::store;
use crate::system::error::fail;
use crate::system::{disk, report};
use crate::trees::prepare::{BUMP_FILE, Survey};

/// Files by their paths, each as its mode and its content; `None` for one that is deleted. Bytes are in hex.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Files(BTreeMap<String, Option<(u32, String)>>);

impl Files {
    pub fn add(&mut self, changes: impl IntoIterator<Item = Change>) {
        let stored = |file: File| (file.mode.bits(), hex::encode(file.content));
        self.0.extend(changes.into_iter().map(|change| (hex::encode(change.path.as_bytes()), change.file.map(stored))));
    }

    /// Deletions first.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let read = |(bits, content): &(u32, String)| -> Result<File> {
            Ok(File::new(Mode::from_bits(*bits).context("an unknown file mode")?, hex::decode(content)?))
        };
        let change = |(path, file): (&String, &Option<_>)| {
            Ok(Change { path: TreePath::new(hex::decode(path)?)?, file: file.as_ref().map(read).transpose()? })
        };
        let mut changes: Vec<Change> = self.0.iter().map(change).collect::<Result<_>>()?;
        changes.sort_by_key(|change| change.file.is_some());
        Ok(changes)
    }
}

/// All that a bump has been told. The rebase is run again from the start each time, with these answers.
#[derive(Serialize, Deserialize)]
pub struct State {
    /// The version of this format: 1.
    pub format: u32,
    /// The manifest's text with the new pin.
    pub manifest: String,
    /// The pin, patches and overlay that the bump started from.
    pub inputs: Inputs,
    /// What each step that conflicted is to change instead.
    pub resolutions: BTreeMap<usize, Files>,
    /// The step that is waiting for the user.
    pub step: usize,
    /// The files that it conflicts in.
    pub conflicts: Vec<Vec<u8>>,
}

fn path(root: &Path) -> PathBuf {
    root.join(".git").join(BUMP_FILE)
}

impl State {
    /// The state of the bump that has stopped in the tree at `root`.
    pub fn load(root: &Path) -> Option<Self> {
        disk::read_json(&path(root)).filter(|state: &Self| state.format == 1)
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        disk::write_json(&path(root), self)
    }

    pub fn remove(root: &Path) -> Result<()> {
        disk::remove(&path(root))
    }

    /// Takes the tree as the user has left it for the waiting step's resolution, if it looks like one.
    pub fn resolve(&mut self, survey: &Survey) -> Result<()> {
        let index = store::open_repository(&survey.root)?.index()?;
        let has_stage = |path: &[u8], stage| path.to_path().is_ok_and(|path| index.get_path(path, stage).is_some());
        let edits = survey.changes()?;
        let mut open = Vec::new();
        for path in &self.conflicts {
            let text = std::fs::read(disk::join(&survey.root, path)?).unwrap_or_default();
            let is_untouched = !edits.iter().any(|change| change.path.as_bytes() == path);
            if text.lines().any(|line| line == OPENING_MARKER.as_bytes() || line == CLOSING_MARKER.as_bytes()) {
                open.push(format!("{} still has conflict markers", path.as_bstr()));
            } else if is_untouched && (1..=3).any(|stage| has_stage(path, stage)) {
                open.push(format!("{} is not settled: edit it, `git add` it or `git rm` it", path.as_bstr()));
            }
        }
        for path in edits.iter().filter(|change| change.file.is_some()).map(|change| change.path.as_bytes()) {
            if !survey.record.owner(path).prefix.is_empty() {
                open.push(format!("{} lies in a submodule, which a patch cannot change", path.as_bstr()));
            } else if !(0..=3).any(|stage| has_stage(path, stage)) {
                open.push(format!("{} is new: `git add` it or remove it", path.as_bstr()));
            }
        }
        if !open.is_empty() {
            let hint = "then run `d4r-forge bump --continue` again, or give up with `--abort`";
            return Err(
                anyhow!(report::some_of(open, 12, "\n")).context(fail("the conflict is not resolved yet").hint(hint))
            );
        }
        self.resolutions.entry(self.step).or_default().add(edits);
        Ok(())
    }

    /// Whether the project is as it was when the bump began, the source's pin and series at least.
    pub fn check(&self, now: &Inputs) -> Result<()> {
        let changes = now.fingerprint().changes_since(&self.inputs.fingerprint());
        let failure =
            || fail("the source has changed since the bump began").hint("undo that, or run `d4r-forge bump --abort`");
        if changes.is_empty() { Ok(()) } else { Err(anyhow!(report::some_of(changes, 12, "\n")).context(failure())) }
    }
}

/// Enters the conflicts in git's index, so that `git status`, `git diff` and `git mergetool` show them.
pub fn mark_conflicts(root: &Path, conflicts: &[Conflict]) -> Result<()> {
    let repository = store::open_repository(root)?;
    let mut index = repository.index()?;
    for conflict in conflicts {
        index.remove_path(conflict.path.as_bytes().to_path()?)?;
        for (stage, file) in (1u16..).zip(&conflict.sides).filter_map(|(stage, file)| Some((stage, file.as_ref()?))) {
            let id = match file.mode {
                Mode::Gitlink => git2::Oid::from_str(&file.content.to_str_lossy())?,
                _ => repository.blob(&file.content)?,
            };
            let (never, path) = (git2::IndexTime::new(0, 0), conflict.path.as_bytes().to_vec());
            let (ctime, mtime, mode, flags) = (never, never, file.mode.bits(), stage << 12);
            let [dev, ino, uid, gid, file_size] = [0; 5];
            index.add(&git2::IndexEntry {
                ctime,
                mtime,
                dev,
                ino,
                mode,
                uid,
                gid,
                file_size,
                id,
                flags,
                flags_extended: 0,
                path,
            })?;
        }
    }
    Ok(index.write()?)
}

/// A resolution goes into the patch under the patch's own message, so commits that the user has made get a branch.
pub fn keep_commits(survey: &Survey) -> Result<()> {
    let repository = store::open_repository(&survey.root)?;
    let head = repository.refname_to_id("HEAD")?;
    if head.to_string() != survey.record.head() {
        let branch = format!("saved/bump-{:.8}", store::from_git(head));
        repository.reference(&format!("refs/heads/{branch}"), head, true, "saved")?;
        report::warn(format_args!(
            "your commits' changes go into the patch; their messages stay on the branch {branch}"
        ));
    }
    Ok(())
}
