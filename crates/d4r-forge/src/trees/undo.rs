//! `undo`: takes back the last command that changed the manifest, the patches or the overlay.
//!
//! Each such command notes, in its own transaction, what those files held before. The notes are a stack.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use d4r_patch::{Edit, File, Mode, Moves, ObjectId, TreePath};
use serde::{Deserialize, Serialize};

use super::prepare::{self, OnWork, Tree};
use super::sequel::{self, Sequel};
use crate::manifest;
use crate::project::transaction::Transaction;
use crate::project::{MANIFEST, Project};
use crate::system::error::fail;
use crate::system::{disk, report};

/// How many commands can be taken back.
const DEPTH: usize = 20;

/// A file's mode and, in base64, its content; `None` if there is no file.
#[derive(PartialEq, Serialize, Deserialize)]
struct Held(Option<(u32, String)>);

impl Held {
    fn of(file: Option<&File>) -> Self {
        Self(file.map(|file| (file.mode.bits(), BASE64_STANDARD.encode(&file.content))))
    }

    fn file(&self) -> Result<Option<File>> {
        let Some((bits, content)) = &self.0 else { return Ok(None) };
        Ok(Some(File::new(Mode::from_bits(*bits).context("an unknown file mode")?, BASE64_STANDARD.decode(content)?)))
    }
}

/// What one command changed.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    /// The version of this format: 1.
    format: u32,
    id: String,
    command: String,
    /// Each file before and after.
    files: BTreeMap<PathBuf, [Held; 2]>,
    /// Each source, with the commit that was exported from its tree.
    sources: BTreeMap<String, Option<String>>,
}

fn folder(project: &Project) -> PathBuf {
    project.build("memory/undo")
}

/// The notes' files, oldest first.
fn notes(project: &Project) -> Result<Vec<PathBuf>> {
    let files = disk::children(&folder(project))?.into_iter();
    Ok(files.filter(|file| file.extension().is_some_and(|ending| ending == "json")).collect())
}

fn read(path: &Path) -> Result<Option<File>> {
    disk::look(path)?.filter(|found| !found.is_dir()).map(|_| disk::read_file(path)).transpose()
}

/// Keeps a folder of the forge's out of the project's repository, whose rules for `build/` may be older than it.
pub(super) fn ignore(folder: &Path, transaction: &mut Transaction) {
    if !folder.join(".gitignore").exists() {
        transaction.set_own(folder.join(".gitignore"), Some(b"*\n".to_vec()));
    }
}

/// One run of a command. However many transactions it makes, one `undo` takes them all back.
pub struct Operation {
    id: String,
    command: String,
}

impl Operation {
    /// `command` is what `undo` calls it.
    pub fn new(command: &str) -> Self {
        Self { id: format!("{} {}", jiff::Timestamp::now(), std::process::id()), command: command.to_owned() }
    }

    /// Has `transaction` note how to take back what it does to the project's files, if it does anything. Each of the
    /// `sources` comes with the commit that is exported from its tree.
    pub(super) fn record<'a>(
        &self,
        project: &Project,
        sources: impl IntoIterator<Item = (&'a str, Option<ObjectId>)>,
        transaction: &mut Transaction,
    ) -> Result<()> {
        if transaction.personal().next().is_none() {
            return Ok(());
        }
        let earlier = notes(project)?;
        let own = earlier.last().and_then(|last| disk::read_json::<Note>(last)).filter(|note| note.id == self.id);
        let last = earlier.last().and_then(|last| last.file_stem()?.to_str()?.parse::<u64>().ok());
        let number = last.unwrap_or(0) + u64::from(own.is_none());
        let mut note =
            own.unwrap_or(Note { format: 1, id: self.id.clone(), command: self.command.clone(), ..Note::default() });
        for (path, file) in transaction.personal() {
            let name = path.strip_prefix(&project.root).unwrap_or(path).to_owned();
            let before = note.files.remove(&name).map_or(Held::of(read(path)?.as_ref()), |[before, _]| before);
            note.files.insert(name, [before, Held::of(file)]);
        }
        note.sources.extend(sources.into_iter().map(|(name, head)| (name.to_owned(), head.map(|id| id.to_string()))));
        earlier.into_iter().rev().skip(DEPTH - 1).for_each(|old| transaction.set_own(old, None));
        transaction.set_own(folder(project).join(format!("{number:08}.json")), Some(serde_json::to_vec(&note)?));
        ignore(&folder(project), transaction);
        Ok(())
    }
}

/// The manifest as it is `now`, without the change from `before` to `after`.
fn unmerged(before: File, after: File, now: File) -> Result<Option<File>> {
    let path = TreePath::new(MANIFEST)?;
    let edit = Edit { before: Some((path.clone(), after)), after: Some((path.clone(), before)) };
    let mut merged = d4r_patch::merge(&[edit], &BTreeMap::from([(path, now.clone())]), &Moves::new())?;
    Ok(merged.conflicts.is_empty().then(|| merged.changes.pop().and_then(|change| change.file).unwrap_or(now)))
}

/// Puts the manifest, the patches and the trees back as they were before the last command that changed them. Work
/// that was done since stops it, or with `force` is saved. Gives a line for each file changed.
pub fn undo(project: &Project, force: bool) -> Result<Vec<String>> {
    let nothing =
        || fail("there is nothing to undo").hint("`undo` takes back a `bump`, `repair`, `export` or `update`");
    let is_stopped = |name: &&String| project.tree(name).join(".git").join(prepare::BUMP_FILE).exists();
    if let Some(name) = project.manifest.sources.keys().find(is_stopped) {
        return Err(fail(format!("the bump of {name} is unfinished"))
            .hint("`d4r-forge bump --abort` takes it back")
            .into());
    }
    let file = notes(project)?.pop().with_context(nothing)?;
    let note = disk::read_json::<Note>(&file).filter(|note| note.format == 1);
    let note = note.with_context(|| fail(format!("cannot read {}", project.show(&file))).hint("remove it"))?;

    let manifest_path = dunce::canonicalize(project.root.join(MANIFEST))?;
    let (mut changes, mut edited, mut restored) = (Vec::new(), Vec::new(), project.clone());
    for (name, [before, after]) in &note.files {
        let path = project.root.join(name);
        let (mut before, after, now) = (before.file()?, after.file()?, read(&path)?);
        let content = |file: &Option<File>| file.as_ref().map(|file| file.content.clone());
        if ![content(&after), content(&before)].contains(&content(&now)) {
            let merged = match (&before, after, &now) {
                (Some(before), Some(after), Some(now)) if path == manifest_path => {
                    unmerged(before.clone(), after, now.clone())?
                }
                _ => None,
            };
            edited.extend(merged.is_none().then(|| project.show(&path)));
            before = merged.or(before);
        }
        if let Some(before) = before.as_ref().filter(|_| path == manifest_path) {
            restored.manifest = manifest::parse(&before.content)?;
        }
        changes.extend((before != now).then_some((path, before, now)));
    }
    if !edited.is_empty() && !force {
        let hint = "`d4r-forge undo --force` saves them aside, and goes on";
        let failure = fail(format!("these files have changed since the {}", note.command)).hint(hint);
        return Err(anyhow!(report::some_of(edited, 12, "\n")).context(failure));
    }
    let mut sources = Vec::new();
    for (source, head) in
        note.sources.iter().filter_map(|(name, head)| Some((restored.manifest.sources.get(name)?, head)))
    {
        sources.push((source, Sequel::Undo(head.as_deref().map(str::parse).transpose()?)));
    }
    for (source, _) in &sources {
        match Tree::survey(&project.tree(&source.name))? {
            Tree::Ours(survey) if force => prepare::save_work(project, &source.name, survey)?,
            tree => prepare::stop_for(project, source, &tree.work(), OnWork::Stop)?,
        }
    }

    // What is taken back may be the only copy of a person's work.
    let (mut transaction, mut lines, place) = (Transaction::default(), Vec::new(), project.place_to_save("undone"));
    for (path, before, now) in changes {
        ensure!(
            read(&path)? == now,
            fail(format!("{} has just changed", project.show(&path))).hint("nothing was written")
        );
        if let Some(now) = now {
            let inside = disk::relative(&project.root, &path);
            transaction.set_own(disk::join(&place, &inside)?, Some(now.content.to_vec()));
        }
        lines.push(format!("{} {}", if before.is_some() { "restored" } else { "removed" }, project.show(&path)));
        match before {
            Some(file) => transaction.put(path, file),
            None => transaction.remove(path),
        }
    }
    transaction.set_own(file, None);
    let more = sequel::commit(&restored, &sources, transaction, &lines)?;
    let names = Vec::from_iter(note.sources.into_keys()).join(", ");
    let kept = place.exists().then(|| format!("; the files that this replaced are in {}", project.show(&place)));
    lines.extend(more.into_iter().chain([format!(
        "undid the {} of {names}{}",
        note.command,
        kept.unwrap_or_default()
    )]));
    Ok(lines)
}
