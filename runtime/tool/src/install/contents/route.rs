//! OptiScaler's part of an installation: its DLL's name, our plugin, and the folder in which it will look for the shim.

use std::path::{Path, PathBuf};

use d4r_settings::Layout;

use super::Gathering;
use crate::dist::Sha256;
use crate::files::{entries, folded_name};
use crate::install::footprint;
use crate::install::optiscaler::{self, Route, Settings};
use crate::install::parts::{Origin, Part};
use crate::library::Library;
use crate::{Error, Result};

impl Gathering<'_> {
    /// The path for OptiScaler: that of the one in the game, since a game must not load two.
    fn optiscaler_path(&self, part: &Part, copies: &[Library], asked: Option<&str>) -> Result<String> {
        let loaded = copies.iter().filter(|copy| optiscaler::is_loaded(copy));
        let (ours, others): (Vec<_>, Vec<_>) = loaded
            .map(|copy| (self.game.relative(copy.path()), copy))
            .partition(|(path, copy)| self.journal.is_ours(path, copy.hash()));
        if let Some(name) = asked {
            return match others.iter().find(|(path, _)| !path.eq_ignore_ascii_case(name)) {
                None => Ok(optiscaler::NAMES
                    .into_iter()
                    .find(|usual| usual.eq_ignore_ascii_case(name))
                    .unwrap_or(name)
                    .into()),
                Some((path, _)) => Err(Error::Usage(format!(
                    "`--as {name}`: the game has an OptiScaler as {path}, and must not load two; rename that file yourself"
                ))),
            };
        }
        let all = || ours.iter().chain(&others);
        let in_place = all().find(|(_, copy)| copy.path() == part.library.path()).or(all().next());
        let earlier = || {
            self.journal.files.keys().find(|path| footprint::may_be_optiscaler(path) && optiscaler::is_usual_name(path))
        };
        Ok(in_place.map(|(path, _)| path).or_else(earlier).map_or(optiscaler::NAMES[0].into(), String::clone))
    }

    /// Adds the DLL and our plugin. Returns OptiScaler's settings so far, and the installation that it would find.
    pub(super) fn add_optiscaler(
        &mut self,
        part: &Part,
        copies: &[Library],
        asked: Option<&str>,
    ) -> Result<(Settings, Layout)> {
        let path = self.optiscaler_path(part, copies, asked)?;
        self.add_library(path.as_ref(), &part.library);
        self.warn_of_neighbours(&path, copies);
        let settings = match (self.settings_file(optiscaler::beside(&path, optiscaler::INI).as_ref()), &part.settings) {
            (Some(file), _) => Settings::read(&file)?,
            (None, Some(bytes)) => Settings::parse(&part.library.path().with_file_name(optiscaler::INI), bytes)?,
            (None, None) => Settings::default(),
        };
        let is_first = !copies.iter().any(optiscaler::is_loaded) && part.origin != Origin::Game;
        self.contents.optiscaler = path;
        let route = Route::of(&part.library);
        if route.is_none() {
            self.warn(format!("{}: {}", part.library.path().display(), optiscaler::TOO_OLD));
        }
        if route != Some(Route::Provider) {
            return Ok((settings, Layout::of_game("".as_ref())));
        }
        let home = settings.home(&self.game.folder, is_first)?;
        self.contents.warnings.extend(settings.missing_home(&self.game.folder));
        self.add_plugin(&settings, &home)?;
        Ok((settings, Layout::of_provider(&home)))
    }

    fn warn_of_neighbours(&mut self, path: &str, copies: &[Library]) {
        for copy in copies.iter().filter(|copy| optiscaler::is_loaded(copy)) {
            let other = self.game.relative(copy.path());
            if !other.eq_ignore_ascii_case(path) && !self.journal.is_ours(&other, copy.hash()) {
                self.warn(optiscaler::second(&other, path));
            }
        }
        if !optiscaler::is_usual_name(path) && !path.to_lowercase().ends_with(".asi") && !self.game.imports(path) {
            self.warn(format!(
                "nothing shows that the game loads {path}; if it does not, rename that OptiScaler to dxgi.dll"
            ));
        }
        let is_ours = |file: &Path| Sha256::of_file(file).is_ok_and(|hash| self.journal.is_ours(path, hash));
        if let Some(file) = self.present(path.as_ref()).filter(|file| !optiscaler::is_at(file) && !is_ours(file)) {
            let names = self.game.free_names().join(", ");
            self.warn(format!(
                "{} is another mod's, and will not load until d4r is uninstalled; to keep both, give `--as NAME` with one \
                 of {names}",
                file.display()
            ));
        }
    }

    fn add_plugin(&mut self, settings: &Settings, home: &Path) -> Result<()> {
        const WITHOUT: &str = "so d4r's plugin is left out, and the first frames with DLSS may be faulty";
        let file = format!("bin/{}", optiscaler::PLUGIN);
        let Some(folder) = settings.plugins(&self.game.folder, home) else {
            self.warn(format!("[Plugins] Path in {} leads away from OptiScaler's home, {WITHOUT}", optiscaler::INI));
            return Ok(());
        };
        let others = self.present(&folder).map(|folder| entries(&folder)).unwrap_or_default();
        let is_woken = |file: &&PathBuf| {
            let name = folded_name(file);
            name.ends_with(".asi") && name != optiscaler::PLUGIN && !settings.loads_plugins()
        };
        for other in others.iter().filter(is_woken) {
            self.warn(format!("d4r turns OptiScaler's plugins on, so it will also load {}", other.display()));
        }
        if self.dist.hash(&file).is_none() {
            self.warn(format!("this dist has no {file}, {WITHOUT}"));
            return Ok(());
        }
        self.add_from_dist(&folder.join(optiscaler::PLUGIN), &file)
    }
}
