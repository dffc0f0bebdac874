//! Resolutions that a person has made, so that none is asked for twice.
//!
//! A stop is remembered whole, as the files before and after, and is replayed by a merge. Where the person changed
//! nothing but the clashes, each of those is also remembered by its own text, and so is known in any other setting.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use d4r_patch::{Change, Conflict, File, Merged, Moves, ObjectId, Stack, Tree};
use serde::{Deserialize, Serialize};

use super::stop::Files;
use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::series::markers;
use crate::system::digest::Sha256;
use crate::system::disk;
use crate::trees::undo;

/// One source's resolutions.
pub struct Memory {
    folder: PathBuf,
}

/// The files that a person changed at a stop.
#[derive(Serialize, Deserialize)]
struct Answer {
    /// The version of this format: 1.
    format: u32,
    before: Files,
    after: Files,
}

/// What is put before a person: the files that merged, and the drafts of the others. Deletions come first.
pub fn proposal(Merged { changes, conflicts }: &Merged) -> Vec<Change> {
    let drafts = conflicts.iter().filter(|conflict| conflict.draft.is_some());
    let drafts = drafts.map(|conflict| Change { path: conflict.path.clone(), file: conflict.draft.clone() });
    let files = BTreeMap::from_iter(changes.iter().cloned().chain(drafts).map(|change| (change.path, change.file)));
    let mut proposal = Vec::from_iter(files.into_iter().map(|(path, file)| Change { path, file }));
    proposal.sort_by_key(|change| change.file.is_some());
    proposal
}

/// The same for each stop that asks the same. `about` is what it asks beyond its conflicts.
pub fn question(about: &str, conflicts: &[Conflict]) -> Sha256 {
    let mut text = about.as_bytes().to_vec();
    for Conflict { path, cause, sides, draft } in conflicts {
        text.extend(format!("\0{path}\0{cause}\0").bytes());
        let draft = draft.as_ref().map_or(&[][..], |file| &file.content);
        let clashes = d4r_patch::clashes(draft);
        if clashes.is_empty() {
            let ids = sides.each_ref().map(|side| side.as_ref().map(|file| ObjectId::of_blob(&file.content)));
            text.extend(format!("{ids:?}").bytes());
        }
        text.extend(clashes.into_iter().flat_map(|clash| &draft[clash]));
    }
    Sha256::of(text)
}

/// `tree`, to put changes on.
struct Borrowed<'a>(&'a dyn Tree);

impl Tree for Borrowed<'_> {
    fn mode(&self, path: &[u8]) -> Option<d4r_patch::Mode> {
        self.0.mode(path)
    }

    fn read(&self, path: &[u8]) -> std::io::Result<Option<File>> {
        self.0.read(path)
    }

    fn files_under(&self, folder: &[u8]) -> Vec<d4r_patch::TreePath> {
        self.0.files_under(folder)
    }
}

impl Memory {
    pub fn of(project: &Project, source: &Source) -> Self {
        Self { folder: project.build("memory/resolutions").join(&source.name) }
    }

    /// Whether anything has been resolved yet.
    pub fn has_any(&self) -> bool {
        self.folder.exists()
    }

    /// Has `transaction` remember that a person turned `proposal`, on top of `tree`, into `resolution`.
    pub fn learn(
        &self,
        question: Option<Sha256>,
        tree: &dyn Tree,
        [proposal, resolution]: [&[Change]; 2],
        transaction: &mut Transaction,
    ) -> Result<()> {
        let proposal: BTreeMap<_, _> = proposal.iter().map(|change| (&change.path, &change.file)).collect();
        let (mut before, mut after, mut answers) = (Files::default(), Files::default(), Some(Vec::new()));
        for change @ Change { path, file } in resolution {
            let old = proposal.get(path).map_or_else(|| tree.read(path.as_bytes()), |old| Ok((*old).clone()))?;
            if old == *file {
                continue;
            }
            let learnt = old.as_ref().zip(file.as_ref()).and_then(|(old, new)| {
                let clashes = d4r_patch::clashes(&old.content).into_iter().map(|clash| Sha256::of(&old.content[clash]));
                Some(Vec::from_iter(clashes.zip(d4r_patch::learn_clashes(&old.content, &new.content)?)))
            });
            answers = answers.zip(learnt).map(|(answers, more)| [answers, more].concat());
            before.add([Change { path: path.clone(), file: old }]);
            after.add([change.clone()]);
        }
        for (clash, text) in BTreeMap::from_iter(answers.unwrap_or_default()) {
            transaction.set_own(self.folder.join(clash.to_string()), Some(text.to_vec()));
        }
        if let Some(question) = question {
            let answer = serde_json::to_vec(&Answer { format: 1, before, after })?;
            transaction.set_own(self.folder.join(format!("{question}.json")), Some(answer));
        }
        undo::ignore(&self.folder, transaction);
        Ok(())
    }

    /// What the patch is to change in `tree`, if this very stop has been resolved before.
    pub fn recall(&self, question: Sha256, tree: &dyn Tree, merged: &Merged) -> Result<Option<Vec<Change>>> {
        let answer = disk::read_json::<Answer>(&self.folder.join(format!("{question}.json")));
        let Some(Answer { format: 1, before, after }) = answer else { return Ok(None) };
        let before = before.changes()?.into_iter().filter_map(|change| Some((change.path, change.file?)));
        let edits = d4r_patch::edits(&BTreeMap::from_iter(before), &after.changes()?)?;
        let (mut proposed, proposal) = (Stack::new(Borrowed(tree)), proposal(merged));
        proposed.push(&proposal)?;
        let replayed = d4r_patch::merge(&edits, &proposed, &Moves::new())?;
        let files = BTreeMap::from_iter(proposal.into_iter().chain(replayed.changes).map(|it| (it.path, it.file)));
        let has_markers = |conflict: &Conflict| {
            let sides = Vec::from_iter(conflict.sides.iter().flatten().map(|side| &side.content[..]));
            let file = files.get(&conflict.path).and_then(Option::as_ref);
            file.is_some_and(|file| markers::first_new(conflict.path.as_bytes(), &file.content, &sides).is_some())
        };
        let is_resolved = replayed.conflicts.is_empty() && !merged.conflicts.iter().any(has_markers);
        Ok(is_resolved.then(|| files.into_iter().map(|(path, file)| Change { path, file }).collect()))
    }

    /// Resolves each clash that has been resolved before, and says whether there was one.
    pub fn resolve_clashes(&self, merged: &mut Merged) -> bool {
        let mut has_helped = false;
        merged.conflicts.retain_mut(|conflict| {
            let Some(draft) = &mut conflict.draft else { return true };
            let (mut text, mut open) = (draft.content.to_vec(), 0);
            let clashes = d4r_patch::clashes(&text);
            for clash in clashes.iter().rev().cloned() {
                match std::fs::read(self.folder.join(Sha256::of(&text[clash.clone()]).to_string())) {
                    Ok(answer) => drop(text.splice(clash, answer)),
                    Err(_) => open += 1,
                }
            }
            (has_helped, draft.content) = (has_helped || open < clashes.len(), text.into());
            let is_resolved = open == 0 && !clashes.is_empty();
            merged
                .changes
                .extend(is_resolved.then(|| Change { path: conflict.path.clone(), file: Some(draft.clone()) }));
            !is_resolved
        });
        has_helped
    }
}
