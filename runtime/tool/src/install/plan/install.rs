//! Plans an install, which may be an upgrade or a repair.

use std::path::Path;

use super::{Plan, Step, refuse_link};
use crate::dist::Sha256;
use crate::files::in_any_case;
use crate::install::contents::{Contents, Source};
use crate::install::journal::{Backup, Entry, Journal};
use crate::install::parts::Lack;
use crate::install::{Choices, Game, Search, footprint, optiscaler};
use crate::{Error, Result, files};

/// Whether a file that has taken the place of our OptiScaler is someone else's, and not ours with damage or an update.
fn is_another_mod(place: &Path, source: &Source) -> bool {
    let is_cut_short =
        || matches!((source, files::read(place)), (Source::Bytes(whole), Ok(part)) if whole.starts_with(&part));
    !optiscaler::is_at(place) && !is_cut_short()
}

impl Plan {
    /// Checks every file that is to go in, and finds what each would replace.
    pub fn install(game: &Game, choices: &Choices) -> Result<Self> {
        Self::install_with(game, choices, &Search::default())
    }

    /// The same, with a search for the parts that `choices` does not name.
    pub fn install_with(game: &Game, choices: &Choices, search: &Search) -> Result<Self> {
        Ok(Self::try_install(game, choices, search)?)
    }

    pub(crate) fn try_install(game: &Game, choices: &Choices, search: &Search) -> Result<Self, Lack> {
        let (mut plan, before) = Self::new(game, true)?;
        let Contents { files, logs, optiscaler, moved_settings, used, keepsakes, warnings } =
            Contents::gather(game, &before, choices, search)?;
        (plan.used, plan.warnings) = (used, warnings);
        plan.keepsakes = search.memory.clone().filter(|_| !keepsakes.is_empty()).map(|memory| (memory, keepsakes));

        let (mut journal, mut stale) = (before.clone(), before.files.clone());
        for (wanted, (source, hash)) in files {
            let path = plan.spelt(&wanted, &journal);
            stale.remove(&path);
            plan.put(&path, source, hash, wanted == optiscaler, &mut journal)?;
        }
        if let Some([old, new]) = moved_settings {
            plan.move_settings(&old, &new, &mut stale, &mut journal)?;
        }
        for log in logs.iter().filter(|log| in_any_case(&game.folder, log).is_none()) {
            journal.logs.insert(plan.spelt(log, &journal));
        }
        // The journal comes first, and still lists what is about to go.
        let first = plan.writing(plan.store.journal(), journal.to_bytes());
        plan.steps.insert(0, first);
        plan.drop_stale(&stale, &logs, &before, journal)?;
        Ok(plan)
    }

    fn put(
        &mut self,
        path: &str,
        source: Source,
        hash: Sha256,
        is_optiscaler: bool,
        journal: &mut Journal,
    ) -> Result<()> {
        let (place, found) = (self.place(path), self.found(path)?);
        if found == Some(hash) {
            return Ok(());
        }
        if let Some(link) = self.link_before(path) {
            return Err(refuse_link(link));
        }
        if !footprint::is_file(path) {
            return Err(Error::Module { path: place, reason: "d4r installs nothing under this name".into() });
        }
        for (end, _) in path.match_indices('/') {
            let folder = self.place(&path[..end]);
            if !folder.is_dir()
                && !self.steps.iter().any(|step| matches!(step, Step::MakeFolder(made) if *made == folder))
            {
                journal.folders.insert(path[..end].into());
                self.steps.push(Step::MakeFolder(folder));
            }
        }
        let backup = journal.new_backup(path, &self.store);
        let entry = journal.files.entry(path.into()).or_default();
        let word = match found {
            None => "add",
            Some(found) if entry.ours.contains(&found) => "update",
            Some(sha256) => {
                self.steps.push(Step::Rename(place.clone(), self.store.backup(&backup)));
                let is_other = entry.unsaved == Some(sha256) || is_optiscaler && is_another_mod(&place, &source);
                let list = if entry.ours.is_empty() || is_other { &mut entry.replaced } else { &mut entry.changed };
                list.push(Backup { name: backup, sha256 });
                "replace"
            }
        };
        entry.ours.extend(Some(hash).filter(|hash| !entry.ours.contains(hash)));
        let draft = self.draft(source, hash);
        self.steps.push(Step::Rename(draft, place));
        self.lines.push((word, path.into()));
        Ok(())
    }

    /// A `d4r.ini` that the player has edited goes with its installation, and is still not ours to remove.
    fn move_settings(&mut self, old: &str, new: &str, stale: &mut Files, journal: &mut Journal) -> Result<()> {
        let (old, new) = (self.spelt(old, journal), self.spelt(new, journal));
        if let (Some(entry), Some(hash)) =
            (stale.get_mut(&old).filter(|entry| entry.replaced.is_empty()), self.found(&old)?)
            && !entry.ours.contains(&hash)
        {
            entry.ours.push(hash);
            journal.files.entry(new).or_default().ours.clear();
        }
        Ok(())
    }

    /// Undoes what an earlier installation had and this one has not, and then takes it out of the journal.
    fn drop_stale(&mut self, stale: &Files, logs: &[String], before: &Journal, mut journal: Journal) -> Result<()> {
        if stale.is_empty() {
            return Ok(());
        }
        for (path, entry) in stale {
            if entry.replaced.last().is_some_and(|backup| optiscaler::is_at(&self.store.backup(&backup.name)))
                && footprint::may_be_optiscaler(path)
            {
                let reason = "this would bring back the OptiScaler that was here, as a second one; uninstall first";
                return Err(Error::Module { path: self.place(path), reason: reason.into() });
            }
            self.revert(path, entry)?;
            journal.files.remove(path);
        }
        for log in before.logs.iter().filter(|log| !logs.iter().any(|kept| kept.eq_ignore_ascii_case(log))) {
            self.remove_log(log);
            journal.logs.remove(log);
        }
        for folder in before.folders.iter().rev().filter(|folder| !journal.has_files_in(folder)).collect::<Vec<_>>() {
            self.remove_folder(folder);
            journal.folders.remove(folder);
        }
        let last = self.writing(self.store.journal(), journal.to_bytes());
        self.steps.push(last);
        Ok(())
    }
}

type Files = std::collections::BTreeMap<String, Entry>;
