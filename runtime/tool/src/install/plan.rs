//! The steps from a game's folder as it is to the one that is wanted. Making a plan changes nothing.

use std::collections::BTreeSet;
use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use d4r_settings::Layout;

use super::contents::{Choices, Contents, Source};
use super::journal::{Backup, Entry, Journal, Store};
use super::{Game, optiscaler};
use crate::dist::Sha256;
use crate::supplies::in_any_case;
use crate::{Error, Result, files};

/// One change to the game's folder.
#[derive(Debug)]
pub(super) enum Step {
    Rename(PathBuf, PathBuf),
    Remove(PathBuf),
    MakeFolder(PathBuf),
    /// Only if it is empty.
    RemoveFolder(PathBuf),
}

/// An install or an uninstall. It displays as a line for each file that it concerns.
#[derive(Debug)]
pub struct Plan {
    pub(super) folder: PathBuf,
    pub(super) store: Store,
    /// The journal's bytes when the plan was made.
    pub(super) basis: Option<Vec<u8>>,
    /// What to write into the store first.
    pub(super) drafts: Vec<(PathBuf, Source, Sha256)>,
    pub(super) steps: Vec<Step>,
    pub(super) is_install: bool,
    lines: Vec<(&'static str, String)>,
    /// What the user should know before going on.
    pub warnings: Vec<String>,
}

/// Whether a file that has taken the place of ours is someone else's. Only `dxgi.dll` is a name that others use.
fn is_another_mod(place: &Path, source: &Source) -> bool {
    let is_cut_short = || matches!((source, files::read(place)), (Source::File(whole), Ok(part)) if files::read(whole).is_ok_and(|whole| whole.starts_with(&part)));
    files::folded_name(place) == optiscaler::DLL && !optiscaler::is_one(place) && !is_cut_short()
}

impl Plan {
    fn new(game: &Game, is_install: bool) -> Result<(Self, Journal)> {
        let (folder, store) = (game.folder.clone(), Store::of(&game.folder));
        let basis = store.read()?;
        let journal = Journal::parse(basis.as_deref(), &store)?;
        let (drafts, steps, lines, warnings) = Default::default();
        Ok((Self { folder, store, basis, drafts, steps, is_install, lines, warnings }, journal))
    }

    /// Checks every file that is to go in, and finds what each would replace.
    pub fn install(game: &Game, choices: &Choices) -> Result<Self> {
        let (mut plan, mut journal) = Self::new(game, true)?;
        let contents = Contents::gather(game, choices, |path| {
            let entry = journal.files.get(&plan.spelt(path, &journal))?;
            Some(plan.store.backup(&entry.changed.last().or(entry.replaced.last())?.name))
        })?;
        plan.warnings = contents.warnings;
        let (mut stale, mut made) = (journal.files.clone(), BTreeSet::new());
        for (wanted, (source, hash)) in contents.files {
            let path = plan.spelt(&wanted, &journal);
            stale.remove(&path);
            let (place, found) = (plan.place(&path), plan.found(&path)?);
            if found == Some(hash) {
                continue;
            }
            for (end, _) in path.match_indices('/') {
                let folder = plan.place(&path[..end]);
                if !folder.is_dir() && made.insert(folder.clone()) {
                    journal.folders.insert(path[..end].into());
                    plan.steps.push(Step::MakeFolder(folder));
                }
            }
            let backup = journal.new_backup(&path, &plan.store);
            let entry = journal.files.entry(path.clone()).or_default();
            let word = match found {
                None => "add",
                Some(found) if entry.ours.contains(&found) => "update",
                Some(sha256) => {
                    plan.steps.push(Step::Rename(place.clone(), plan.store.backup(&backup)));
                    let was_ours =
                        !entry.ours.is_empty() && entry.unsaved != Some(sha256) && !is_another_mod(&place, &source);
                    if was_ours { &mut entry.changed } else { &mut entry.replaced }
                        .push(Backup { name: backup, sha256 });
                    "replace"
                }
            };
            entry.ours.extend(Some(hash).filter(|hash| !entry.ours.contains(hash)));
            let draft = plan.draft(source, hash);
            plan.steps.push(Step::Rename(draft, place));
            plan.lines.push((word, path));
        }
        stale.iter().try_for_each(|(path, entry)| plan.revert(path, entry))?;

        let logs = Layout::LOGS.map(|log| format!("{}/{log}", Layout::FOLDER));
        for log in logs
            .iter()
            .map(String::as_str)
            .chain([optiscaler::LOG])
            .filter(|log| in_any_case(&game.folder, log).is_none())
        {
            journal.logs.insert(plan.spelt(log, &journal));
        }
        let bytes = journal.to_bytes();
        let (hash, source) = (Sha256::of(&bytes), Source::Bytes(bytes));
        let draft = plan.draft(source, hash);
        plan.steps.insert(0, Step::Rename(draft, plan.store.journal()));
        Ok(plan)
    }

    /// Finds what is still ours, and what it replaced.
    pub fn uninstall(game: &Game) -> Result<Self> {
        let (mut plan, journal) = Self::new(game, false)?;
        if !plan.store.0.exists() {
            let below: String =
                game.installed_below().iter().map(|folder| format!(", but in {}", folder.display())).collect();
            return Err(Error::Module { path: plan.folder, reason: format!("d4r is not installed here{below}") });
        }
        journal.files.iter().try_for_each(|(path, entry)| plan.revert(path, entry))?;
        for log in journal.logs {
            if plan.place(&log).is_file() {
                plan.steps.push(Step::Remove(plan.place(&log)));
                plan.lines.push(("remove", log));
            }
        }
        let folders: Vec<_> =
            journal.folders.iter().rev().map(|folder| Step::RemoveFolder(plan.place(folder))).collect();
        plan.steps.extend(folders);
        plan.steps.extend(plan.basis.is_some().then(|| Step::Remove(plan.store.journal())));
        Ok(plan)
    }

    /// Takes our file away and puts back the last one that it replaced. No other file is overwritten or lost.
    fn revert(&mut self, path: &str, entry: &Entry) -> Result<()> {
        let (place, found, mut backups) = (self.place(path), self.found(path)?, entry.replaced.clone());
        let is_ours = found.is_some_and(|found| entry.ours.contains(&found));
        if is_ours {
            self.steps.push(Step::Remove(place.clone()));
        }
        let restored = if is_ours || found.is_none() { backups.pop() } else { None };
        if entry.unsaved.is_some() && entry.unsaved != found {
            self.warnings
                .push(format!("the backup of {path} is gone from {}, so it cannot be restored", Journal::FOLDER));
        }
        if !entry.replaced.is_empty() || !entry.changed.is_empty() {
            self.steps
                .extend(place.parent().filter(|folder| !folder.is_dir()).map(|folder| Step::MakeFolder(folder.into())));
        }
        self.set_aside(path, &backups, "before-d4r", "the one from before");
        self.set_aside(path, &entry.changed, "changed", "that version");
        match restored {
            Some(backup) => {
                self.steps.push(Step::Rename(self.store.backup(&backup.name), place));
                self.lines.push(("restore", path.into()));
            }
            None if is_ours => self.lines.push(("remove", path.into())),
            None if found.is_some() => self.lines.push(("keep", format!("{path}, which is not as d4r left it"))),
            None => {}
        }
        Ok(())
    }

    /// Puts backups that are not restored beside their file, under names that are free.
    fn set_aside(&mut self, path: &str, backups: &[Backup], ending: &str, which: &str) {
        let names =
            [format!("{path}.{ending}")].into_iter().chain((2..).map(|number| format!("{path}.{ending}-{number}")));
        let free: Vec<_> =
            names.filter(|name| self.place(name).symlink_metadata().is_err()).take(backups.len()).collect();
        for (backup, aside) in backups.iter().zip(free) {
            self.steps.push(Step::Rename(self.store.backup(&backup.name), self.place(&aside)));
            self.warnings.push(format!("{path} was changed after an install; {which} is kept as {aside}"));
        }
    }

    fn draft(&mut self, source: Source, hash: Sha256) -> PathBuf {
        let file = self.store.drafts().join(self.drafts.len().to_string());
        self.drafts.push((file.clone(), source, hash));
        file
    }

    fn place(&self, path: &str) -> PathBuf {
        path.split('/').fold(self.folder.clone(), |place, name| place.join(name))
    }

    /// A path in the letter case that the journal or the folder has for it already.
    fn spelt(&self, path: &str, journal: &Journal) -> String {
        if let Some(known) = journal.files.keys().find(|known| known.eq_ignore_ascii_case(path)) {
            return known.clone();
        }
        path.split('/').fold(String::new(), |so_far, name| {
            let found = in_any_case(&self.place(&so_far), name);
            let name = found.as_deref().and_then(Path::file_name).and_then(|name| name.to_str()).unwrap_or(name);
            if so_far.is_empty() { name.into() } else { format!("{so_far}/{name}") }
        })
    }

    /// The hash of the file at a path, if there is one.
    fn found(&self, path: &str) -> Result<Option<Sha256>> {
        let place = self.place(path);
        match place.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(files::failed("read", &place)(error)),
            Ok(_) if place.is_dir() => {
                Err(Error::Module { path: place, reason: "a folder is in a file's place".into() })
            }
            Ok(_) => Sha256::of_file(&place).map(Some),
        }
    }
}

impl fmt::Display for Plan {
    /// The kernels are many, so those that are only added, updated or removed are counted.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const COUNTED: [&str; 3] = ["add", "update", "remove"];
        let (kernels, others): (Vec<_>, Vec<_>) =
            self.lines.iter().partition(|(word, path)| COUNTED.contains(word) && path.ends_with(".hsaco"));
        writeln!(f, "In {}:", self.folder.display())?;
        for (word, path) in others {
            writeln!(f, "  {word:8}{path}{}", if *word == "replace" { ", which is backed up" } else { "" })?;
        }
        for word in COUNTED {
            match kernels.iter().filter(|line| line.0 == word).count() {
                0 => {}
                count => writeln!(f, "  {word:8}{count} of the kernels in {}/native", Layout::FOLDER)?,
            }
        }
        if self.lines.is_empty() { writeln!(f, "  no file needs to change") } else { Ok(()) }
    }
}
