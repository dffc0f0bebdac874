//! Plans the removal of our files. Only what has the hash of something that we made is removed.

use super::{Plan, Step, refuse_link};
use crate::install::journal::{Backup, Entry, Journal};
use crate::install::optiscaler::{self, Route, Settings};
use crate::install::{Game, footprint};
use crate::{Error, Result, files};

impl Plan {
    /// Finds what is still ours, and what it replaced.
    pub fn uninstall(game: &Game) -> Result<Self> {
        let (mut plan, journal) = Self::new(game, false)?;
        if !plan.store.0.exists() {
            let elsewhere =
                String::from_iter(game.installed_elsewhere().map(|folder| format!(", but in {}", folder.display())));
            return Err(Error::Module { path: plan.folder, reason: format!("d4r is not installed here{elsewhere}") });
        }
        journal.files.iter().try_for_each(|(path, entry)| plan.revert(path, entry))?;
        journal.logs.iter().for_each(|log| plan.remove_log(log));
        journal.folders.iter().rev().for_each(|folder| plan.remove_folder(folder));
        plan.steps.extend(plan.basis.is_some().then(|| Step::Remove(plan.store.journal())));
        Ok(plan)
    }

    /// Whether a link is on the way to a path. That gets one warning.
    fn is_out_of_reach(&mut self, path: &str) -> bool {
        let Some(link) = self.link_before(path) else { return false };
        let warning = format!("{} is a link, so what it leads to is left as it is", link.display());
        self.warnings.extend(Some(warning).filter(|warning| !self.warnings.contains(warning)));
        true
    }

    pub(super) fn remove_log(&mut self, log: &str) {
        if self.place(log).is_file() && !self.is_out_of_reach(log) {
            self.steps.push(Step::Remove(self.place(log)));
            self.lines.push(("remove", log.into()));
        }
    }

    pub(super) fn remove_folder(&mut self, folder: &str) {
        if !self.is_out_of_reach(&format!("{folder}/")) {
            self.steps.push(Step::RemoveFolder(self.place(folder)));
        }
    }

    /// Takes our file away and puts back the last one that it replaced. No other file is overwritten or lost.
    pub(super) fn revert(&mut self, path: &str, entry: &Entry) -> Result<()> {
        let has_backups = !entry.replaced.is_empty() || !entry.changed.is_empty();
        if let Some(link) = self.link_before(path).filter(|_| has_backups) {
            return Err(refuse_link(link));
        }
        if self.is_out_of_reach(path) {
            return Ok(());
        }
        let (place, found) = (self.place(path), self.found(path)?);
        // Under a name that OptiScaler does not suggest, a DLL is more likely the game's own.
        let may_be_ours =
            !footprint::may_be_optiscaler(path) || optiscaler::is_usual_name(path) || optiscaler::is_at(&place);
        let is_ours = may_be_ours && found.is_some_and(|found| entry.ours.contains(&found));
        if is_ours {
            self.steps.push(Step::Remove(place.clone()));
        }
        if entry.unsaved.is_some() && entry.unsaved != found {
            self.warnings
                .push(format!("the backup of {path} is gone from {}, so it cannot be restored", Journal::FOLDER));
        }
        if let Some(folder) = place.parent().filter(|folder| has_backups && !folder.is_dir()) {
            self.steps.push(Step::MakeFolder(folder.into()));
        }

        let is_intact = |backup: &&Backup| self.store.is_intact(backup, &place);
        let (mut replaced, mut damaged): (Vec<_>, Vec<_>) = entry.replaced.iter().partition(is_intact);
        let (changed, also_damaged): (Vec<_>, Vec<_>) = entry.changed.iter().partition(is_intact);
        damaged.extend(also_damaged);
        let latest = entry.replaced.last().filter(|backup| replaced.last() == Some(backup));
        let restored = latest.filter(|_| is_ours || found.is_none()).and_then(|_| replaced.pop());
        let is_kept = found.is_some() && !is_ours;
        let is_withdrawn = is_kept && self.withdraw_provider(path, latest);
        let was_changed = format!("{path} was changed after an install;");
        self.set_aside(path, &replaced, "before-d4r", &format!("{was_changed} the one from before"));
        self.set_aside(path, &changed, "changed", &format!("{was_changed} that version"));
        self.set_aside(
            path,
            &damaged,
            "damaged",
            &format!("a backup of {path} has lost its recorded hash, so it is not restored; it"),
        );
        match restored {
            Some(backup) => {
                self.steps.push(Step::Rename(self.store.backup(&backup.name), place));
                self.lines.push(("restore", path.into()));
            }
            None if is_ours => self.lines.push(("remove", path.into())),
            None if is_withdrawn => self.lines.push(("keep", format!("{path}, with your changes and without d4r's"))),
            None if is_kept => self.lines.push(("keep", format!("{path}, which is not as d4r left it"))),
            None => {}
        }
        Ok(())
    }

    /// Takes our keys out of an `OptiScaler.ini` that has been saved since, or it would name a provider that is gone.
    fn withdraw_provider(&mut self, path: &str, original: Option<&Backup>) -> bool {
        let place = self.place(path);
        let is_settings = files::folded_name(&place).eq_ignore_ascii_case(optiscaler::INI) && !place.is_symlink();
        if !is_settings {
            return false;
        }
        let before =
            original.map_or(Ok(Settings::default()), |backup| Settings::read(&self.store.backup(&backup.name)));
        let (Ok(mut settings), Ok(before)) = (Settings::read(&place), before) else { return false };
        let names_us = settings.route() == Some(Route::Provider);
        if names_us {
            settings.withdraw_provider(&before);
            let step = self.writing(place, settings.to_bytes());
            self.steps.push(step);
        }
        names_us
    }

    /// Puts backups that are not restored beside their file, under names that are free.
    fn set_aside(&mut self, path: &str, backups: &[&Backup], ending: &str, why: &str) {
        let names =
            [format!("{path}.{ending}")].into_iter().chain((2..).map(|number| format!("{path}.{ending}-{number}")));
        let free: Vec<_> =
            names.filter(|name| self.place(name).symlink_metadata().is_err()).take(backups.len()).collect();
        for (backup, aside) in backups.iter().zip(free) {
            self.steps.push(Step::Rename(self.store.backup(&backup.name), self.place(&aside)));
            self.warnings.push(format!("{why} is kept as {aside}"));
        }
    }
}
