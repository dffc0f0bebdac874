//! A bump that has stopped at a conflict: the tree that the user works in, and the state that `--continue` reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use d4r_patch::{Change, Conflict, File, Mode, ObjectId, TreePath};
use serde::{Deserialize, Serialize};

use super::outcome::{PatchReport, Stop};
use crate::project::transaction::Transaction;
use crate::series::{Inputs, markers};
use crate::sources::store::Entry;
use crate::system::digest::Sha256;
use crate::system::error::fail;
use crate::system::{disk, report};
use crate::trees::prepare::{BUMP_FILE, RESOLUTIONS, Survey};

/// Files by their paths, each as its mode and its content; `None` for one that is deleted. Bytes are in hex.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Files(BTreeMap<String, Option<(u32, String)>>);

/// `hex::encode` takes five times as long, which shows with whole files.
fn to_hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; 2 * bytes.len()];
    hex::encode_to_slice(bytes, &mut digits).expect("there is room for two digits a byte");
    String::from_utf8(digits).expect("digits are text")
}

impl Files {
    pub fn of(changes: impl IntoIterator<Item = Change>) -> Self {
        let mut files = Self::default();
        files.add(changes);
        files
    }

    pub fn add(&mut self, changes: impl IntoIterator<Item = Change>) {
        let stored = |file: File| (file.mode.bits(), to_hex(&file.content));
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

/// How far a bump or a repair has got, and what it has been told.
#[derive(Serialize, Deserialize)]
pub struct State {
    /// The version of this format: 2. Version 1 ends with `conflicts`.
    pub format: u32,
    /// The manifest's text with the new pin.
    pub manifest: String,
    /// The pin, patches and overlay that the bump started from.
    pub inputs: Inputs,
    /// Each step that has stopped; for the waiting one, what it is to change instead.
    pub resolutions: BTreeMap<usize, Files>,
    /// The step that is waiting for the user.
    pub step: usize,
    /// The files that it conflicts in.
    pub conflicts: Vec<Vec<u8>>,
    /// Whether `step` is resolved, and the tree has yet to be brought to the next stop.
    #[serde(default)]
    pub is_resolved: bool,
    /// Whether it is resolved by being set aside.
    #[serde(default)]
    pub is_skipped: bool,
    #[serde(default)]
    pub is_repair: bool,
    /// Whether earlier resolutions are not to be used.
    #[serde(default)]
    pub is_afresh: bool,
    /// The other sources that move to the pins of `manifest`.
    #[serde(default)]
    pub companions: Vec<String>,
    /// The fates of the steps before `step`.
    #[serde(default)]
    pub done: Vec<PatchReport>,
    /// The last commit of those steps, in the tree's repository.
    pub head: Option<String>,
    pub stop: Option<Stop>,
    /// What the resolution is to be remembered by.
    pub question: Option<Sha256>,
}

fn path(root: &Path) -> PathBuf {
    root.join(".git").join(BUMP_FILE)
}

/// A file that exists from just before a stop is reached until the user has been told of it.
pub fn unshown_mark(root: &Path) -> PathBuf {
    root.join(".git/d4r-forge/unshown")
}

impl State {
    /// A bump that has not stopped yet.
    pub fn new(manifest: String, inputs: Inputs) -> Self {
        Self {
            format: 2,
            manifest,
            inputs,
            resolutions: BTreeMap::new(),
            step: 0,
            conflicts: Vec::new(),
            is_resolved: false,
            is_skipped: false,
            is_repair: false,
            is_afresh: false,
            companions: Vec::new(),
            done: Vec::new(),
            head: None,
            stop: None,
            question: None,
        }
    }

    /// The command that the user gave.
    pub fn command(&self) -> &'static str {
        if self.is_repair { "repair" } else { "bump" }
    }

    /// The waiting step's files: as they were proposed, or as they are resolved.
    pub fn waiting(&self) -> Files {
        self.resolutions.get(&self.step).cloned().unwrap_or_default()
    }

    /// Whether the user has resolved a step before the waiting one.
    pub fn has_resolutions(&self) -> bool {
        self.resolutions.keys().any(|step| *step < self.step)
    }

    /// Sets the waiting step aside.
    pub fn skip(&mut self) {
        self.resolutions.remove(&self.step);
        (self.is_resolved, self.is_skipped) = (true, true);
    }

    /// Moves on to the next stop. The last one's files are in a commit by now.
    pub fn wait_at(&mut self, step: usize, proposal: Files, conflicts: &[Conflict]) {
        self.resolutions.values_mut().for_each(|files| *files = Files::default());
        self.resolutions.insert(step, proposal);
        (self.format, self.step, self.is_resolved, self.is_skipped) = (2, step, false, false);
        self.conflicts = conflicts.iter().map(|conflict| conflict.path.as_bytes().to_vec()).collect();
    }

    /// The state of the bump that has stopped in the tree at `root`.
    pub fn load(root: &Path) -> Option<Self> {
        disk::read_json(&path(root)).filter(|state: &Self| matches!(state.format, 1 | 2))
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        disk::write_json(&path(root), self)
    }

    /// Has `transaction` write the state, and the waiting step's files in a form that a person can read.
    pub fn save_in(&self, root: &Path, transaction: &mut Transaction) -> Result<()> {
        let folder = root.join(".git").join(RESOLUTIONS).join((self.step + 1).to_string());
        for Change { path, file } in self.waiting().changes()? {
            transaction.set_own(disk::join(&folder, path.as_bytes())?, file.map(|file| file.content.to_vec()));
        }
        transaction.set_own(path(root), Some(serde_json::to_vec_pretty(self)?));
        Ok(())
    }

    /// Has `transaction` end the bump.
    pub fn remove_in(root: &Path, transaction: &mut Transaction) -> Result<()> {
        let folder = root.join(".git").join(RESOLUTIONS);
        let resolutions = if folder.exists() { disk::files_below(&folder)? } else { Vec::new() };
        resolutions
            .into_iter()
            .chain(Some(path(root)).filter(|file| file.exists()))
            .for_each(|file| transaction.set_own(file, None));
        Ok(())
    }

    /// Takes the tree as the user has left it for the waiting step's resolution, if it looks like one. `sides` gives
    /// the texts that a file was merged from. Once `transaction` is through, the tree holds no work.
    pub fn resolve(
        &mut self,
        survey: &Survey,
        sides: &dyn Fn(&[u8]) -> Result<Vec<u8>>,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let (repository, edits, unmerged) = (survey.repository()?, survey.changes()?, survey.unmerged()?);
        let indexed: BTreeSet<Vec<u8>> = repository.index()?.into_iter().map(|indexed| indexed.path).collect();
        let mut resolution = self.waiting();
        resolution.add(edits.iter().cloned());
        let (mut open, mut marked) = (survey.other_activity(), BTreeSet::new());
        for Change { path, file } in resolution.changes()? {
            let text = file.map(|file| file.content).unwrap_or_default();
            if let Some(line) = markers::first_new(path.as_bytes(), &text, &[&sides(path.as_bytes())?]) {
                open.push(format!("{path} still has conflict markers, at line {line}"));
                marked.insert(path.as_bytes().to_vec());
            }
        }
        for path in unmerged.difference(&marked) {
            if !self.conflicts.contains(path) {
                open.push(format!("{} is unmerged: `git add` it or `git rm` it", path.as_bstr()));
            } else if !edits.iter().any(|change| change.path.as_bytes() == path) {
                open.push(format!("{} is not settled: edit it, `git add` it or `git rm` it", path.as_bstr()));
            }
        }
        for Change { path, file } in &edits {
            if !survey.record.owner(path.as_bytes()).prefix.is_empty() {
                open.push(format!("{path} lies in a submodule, which a patch cannot change"));
            } else if file.is_some() && !indexed.contains(path.as_bytes()) {
                open.push(format!("{path} is new: `git add` it or remove it"));
            }
        }
        if !open.is_empty() {
            let command = self.command();
            let hint = format!("then run `d4r-forge {command} --continue` again; or `--skip` the patch, or `--abort`");
            return Err(
                anyhow!(report::some_of(open, 12, "\n")).context(fail("the conflict is not resolved yet").hint(hint))
            );
        }
        self.resolutions.insert(self.step, resolution);
        self.is_resolved = true;
        self.save_in(&survey.root, transaction)?;
        let entry = |file: File| Entry { mode: file.mode, id: ObjectId::of_blob(&file.content) };
        let held = edits.into_iter().map(|change| (change.path.as_bytes().to_vec(), change.file.map(entry)));
        survey.absorb(&held.collect(), keep_commits(survey)?, transaction)
    }

    /// Whether the project is as it was when the bump began, the source's pin and series at least.
    pub fn check(&self, now: &Inputs) -> Result<()> {
        let changes = now.fingerprint().changes_since(&self.inputs.fingerprint());
        let failure =
            || fail("the source has changed since the bump began").hint("undo that, or run `d4r-forge bump --abort`");
        if changes.is_empty() { Ok(()) } else { Err(anyhow!(report::some_of(changes, 12, "\n")).context(failure())) }
    }
}

/// A resolution goes into the patch under the patch's own message, so commits that the user has made get a branch.
/// Gives the last of them.
fn keep_commits(survey: &Survey) -> Result<Option<ObjectId>> {
    let repository = survey.repository()?;
    let head = repository.resolve("HEAD").filter(|head| head.to_string() != survey.record.head());
    if let Some(head) = head {
        let branch = format!("saved/bump-{head:.8}");
        repository.set_reference(&format!("refs/heads/{branch}"), head)?;
        report::warn(format_args!(
            "your commits' changes go into the patch; their messages stay on the branch {branch}"
        ));
    }
    Ok(head)
}
