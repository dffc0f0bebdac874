//! What an installation is like now: whether it is whole, and whether OptiScaler leads to it.

use std::path::PathBuf;

use d4r_settings::Layout;

use super::journal::{Journal, Store};
use super::optiscaler::{self, Route, Settings};
use super::{Game, Played, footprint};
use crate::Result;
use crate::dist::Sha256;
use crate::files::in_any_case;
use crate::library::Library;

/// The installation in a game.
pub struct Installation<'a> {
    game: &'a Game,
    journal: Journal,
    pub layout: Layout,
    pub route: Route,
    /// The OptiScalers that the game would load, first one that leads to this installation.
    copies: Vec<Library>,
}

impl<'a> Installation<'a> {
    pub fn of(game: &'a Game) -> Result<Self> {
        let (layout, mut copies) = (game.layout(), optiscaler::copies_in(&game.folder));
        let route = Route::of_layout(&layout);
        copies.retain(optiscaler::is_loaded);
        copies.sort_by_key(|copy| Route::of(copy) != Some(route));
        Ok(Self { game, journal: Journal::of(&game.folder)?, layout, route, copies })
    }

    /// OptiScaler's path in the game's folder.
    pub fn optiscaler(&self) -> Option<String> {
        self.copies.first().map(|copy| self.game.relative(copy.path()))
    }

    /// One of OptiScaler's own files, if it exists.
    pub fn beside_optiscaler(&self, name: &str) -> Option<PathBuf> {
        in_any_case(&self.game.folder, &optiscaler::beside(&self.optiscaler().unwrap_or_default(), name))
    }

    fn settings(&self) -> Result<Option<Settings>> {
        self.beside_optiscaler(optiscaler::INI).map(|file| Settings::read(&file)).transpose()
    }

    /// Our plugin, if OptiScaler would load it.
    pub fn plugin(&self) -> Option<PathBuf> {
        let (settings, folder) = (self.settings().ok()?.filter(Settings::loads_plugins)?, &self.game.folder);
        let plugin = settings.plugins(folder, &settings.home(folder, false).ok()?)?.join(optiscaler::PLUGIN);
        in_any_case(folder, &self.game.relative(&plugin))
    }

    /// Why the files are not those that were installed. A player may update OptiScaler, and remove the plugin.
    pub fn damage(&self) -> Option<String> {
        let Self { game, layout, .. } = self;
        if !game.has_d4r() && !layout.folder.exists() {
            return Some(format!("d4r is not installed in {}", game.folder.display()));
        }
        let needed = [game.shim(), layout.cuda(), layout.nvapi(), layout.zluda(), layout.core(), layout.dlss()];
        if let Some(missing) = needed.iter().find(|file| in_any_case(&game.folder, &game.relative(file)).is_none()) {
            return Some(format!("{} is missing", missing.display()));
        }
        let is_whole = |path: &str| {
            let file = game.folder.join(path);
            match footprint::may_be_optiscaler(path) && self.copies.first().is_some_and(|copy| copy.check().is_ok()) {
                true => true,
                false if path.ends_with(optiscaler::PLUGIN) && !file.exists() => true,
                false => Sha256::of_file(&file).is_ok_and(|hash| self.journal.is_ours(path, hash)),
            }
        };
        let is_code = |path: &str| [".dll", ".asi", ".hsaco"].iter().any(|end| path.to_lowercase().ends_with(end));
        let damaged: Vec<_> =
            self.journal.files.keys().map(|path| &**path).filter(|path| is_code(path) && !is_whole(path)).collect();
        (!damaged.is_empty())
            .then(|| format!("these are missing, or not as they were installed: {}", damaged.join(", ")))
    }

    /// Each reason why OptiScaler would not reach the shim.
    pub fn problems(&self) -> Result<Vec<String>> {
        let (Some(path), [copy, others @ ..], Some(settings)) = (self.optiscaler(), &self.copies[..], self.settings()?)
        else {
            return Ok(vec![format!("the game has no OptiScaler that it would load, or no {}", optiscaler::INI)]);
        };
        let mut problems = Vec::from_iter(copy.check().err().map(|error| error.to_string()));
        problems.extend(others.iter().map(|other| optiscaler::second(&self.game.relative(other.path()), &path)));
        match Route::of(copy) {
            None => problems.push(format!("{path}: {}", optiscaler::TOO_OLD)),
            Some(route) if route != self.route => {
                problems.push(format!("{path} is another kind of OptiScaler than d4r was installed for"));
            }
            Some(Route::Provider) => {
                let sought = self.game.relative(&Layout::of_provider(&settings.home(&self.game.folder, false)?).folder);
                let found = self.game.relative(&self.layout.folder);
                if !sought.eq_ignore_ascii_case(&found) {
                    problems.push(format!("OptiScaler looks for the provider in {sought}, but it lies in {found}"));
                }
            }
            Some(Route::Patched) => {}
        }
        problems.extend(settings.problems(&self.layout)?);
        Ok(problems)
    }

    pub fn played(&self) -> Played {
        let log = self.layout.folder.join(Layout::LOGS[0]);
        Played::read(&log, self.beside_optiscaler(optiscaler::LOG).as_deref(), &Store::of(&self.game.folder).journal())
    }
}
