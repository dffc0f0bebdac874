//! The files of an installation, and where each goes.

mod route;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use d4r_ptx::KernelList;
use d4r_settings::{Layout, Model, fresh_ini};

use super::cards::Targets;
use super::hip::Hip;
use super::journal::{Journal, Store};
use super::optiscaler::{self, Route};
use super::parts::{self, Chosen, Lack, Part};
use super::{Choices, Game, Search};
use crate::dist::{Dist, Sha256};
use crate::files::{self, in_any_case, slashed};
use crate::library::Library;
use crate::scan::Scan;
use crate::{Error, Result};

/// Where a file's bytes come from.
#[derive(Debug, Clone)]
pub enum Source {
    File(PathBuf),
    Bytes(Arc<Vec<u8>>),
}

/// An installation. Paths are those in the game's folder, with `/` between the names.
#[derive(Default)]
pub struct Contents {
    pub files: BTreeMap<String, (Source, Sha256)>,
    /// The logs that playing will leave.
    pub logs: Vec<String>,
    /// OptiScaler's DLL.
    pub optiscaler: String,
    /// The old and the new path of `d4r.ini`, if the installation moves.
    pub moved_settings: Option<[String; 2]>,
    /// Each part, and where it comes from.
    pub used: Vec<(&'static str, String)>,
    pub keepsakes: Vec<Part>,
    pub warnings: Vec<String>,
}

/// The game as it is, and the installation so far.
struct Gathering<'a> {
    game: &'a Game,
    journal: &'a Journal,
    dist: Dist,
    contents: Contents,
}

fn checked_dist(choices: &Choices) -> Result<Dist> {
    let dist = choices.supplies.dist()?;
    match dist.check().first() {
        Some(fault) => {
            Err(Error::Module { path: dist.root().into(), reason: format!("{fault}; unpack the download again") })
        }
        None => Ok(dist),
    }
}

impl Contents {
    pub fn gather(game: &Game, journal: &Journal, choices: &Choices, search: &Search) -> Result<Self, Lack> {
        game.check()?;
        let (dist, copies, present) = (checked_dist(choices)?, optiscaler::copies_in(&game.folder), game.layout());
        let is_installed = game.has_d4r() || present.hip_root().is_dir();
        let hip = Hip::choose(&choices.supplies, &dist, is_installed.then_some(&present))?;
        let targets = Targets::choose(&dist, search, hip.root().as_deref())?;
        let Chosen { parts, keepsakes, notes } = match parts::choose(game, journal, &copies, &dist, choices, search) {
            Err(Lack::Parts(mut missing)) => {
                missing.notes.extend(hip.warning);
                return Err(Lack::Parts(missing));
            }
            chosen => chosen?,
        };
        let used = parts.iter().map(|part| (part.kind.about().what, part.describe()));
        let used = used.chain([("HIP", hip.describe()), ("Kernels", targets.describe())]);
        let warnings = notes.into_iter().chain(parts.iter().filter_map(Part::doubt)).chain(hip.warning.clone());
        let contents = Self { used: used.collect(), keepsakes, warnings: warnings.collect(), ..Self::default() };
        let mut gathering = Gathering { game, journal, dist, contents };

        let [optiscaler, zluda, core, dlss] = &parts;
        let present = Layout { folder: game.relative(&present.folder).into() };
        let (mut settings, layout) = gathering.add_optiscaler(optiscaler, &copies, search.name.as_deref())?;
        gathering.add_dist(&layout, &targets)?;
        gathering.add_library(&layout.zluda(), &zluda.library);
        gathering.add_library(&layout.core(), &core.library);
        gathering.add_dlss(&dlss.library, &layout, &present, choices.force);
        hip.files.iter().for_each(|(name, dll)| gathering.add_library(&layout.hip_root().join("bin").join(name), dll));
        let model = gathering.add_ini(&layout, &present, choices.model)?;

        let in_place = game.folder.join(&layout.folder).components().collect();
        gathering.contents.warnings.extend(settings.configure(&Layout { folder: in_place }, model)?);
        gathering.add_bytes(
            optiscaler::beside(&gathering.contents.optiscaler, optiscaler::INI).as_ref(),
            settings.to_bytes(),
        );
        let mut contents = gathering.contents;
        contents.logs.extend(Layout::LOGS.map(|log| slashed(&layout.folder.join(log))));
        contents.logs.push(optiscaler::beside(&contents.optiscaler, optiscaler::LOG));
        contents.warnings.extend(game.warnings());
        Ok(contents)
    }
}

impl Gathering<'_> {
    fn warn(&mut self, warning: String) {
        self.contents.warnings.push(warning);
    }

    fn add_bytes(&mut self, to: &Path, bytes: Vec<u8>) {
        let hash = Sha256::of(&bytes);
        self.contents.files.insert(slashed(to), (Source::Bytes(bytes.into()), hash));
    }

    fn add_library(&mut self, to: &Path, library: &Library) {
        self.contents.files.insert(slashed(to), (Source::Bytes(library.shared()), library.hash()));
    }

    fn add_from_dist(&mut self, to: &Path, file: &str) -> Result<()> {
        let lacks = || Error::Module { path: self.dist.root().into(), reason: format!("this dist has no {file}") };
        let hash = self.dist.hash(file).ok_or_else(lacks)?;
        self.contents.files.insert(slashed(to), (Source::File(self.dist.path(file)), hash));
        Ok(())
    }

    fn present(&self, path: &Path) -> Option<PathBuf> {
        in_any_case(&self.game.folder, &slashed(path))
    }

    /// A file of settings. A run that was cut off may have moved it away, and not yet put the new one there.
    fn settings_file(&self, path: &Path) -> Option<PathBuf> {
        self.present(path).or_else(|| {
            let ((_, entry), store) = (self.journal.entry(&slashed(path))?, Store::of(&self.game.folder));
            let backup = entry.changed.last().or(entry.replaced.last())?;
            store.is_intact(backup, &self.game.folder.join(path)).then(|| store.backup(&backup.name))
        })
    }

    fn add_dist(&mut self, layout: &Layout, targets: &Targets) -> Result<()> {
        let shim = layout.folder.join(Route::of_layout(layout).shim_name());
        let dlls =
            [("bin/d4r_nvngx.dll", shim), ("bin/nvcuda.dll", layout.cuda()), ("bin/nvapi64.dll", layout.nvapi())];
        let kernels =
            self.dist.files().filter_map(|(file, _)| Some((file, layout.native().join(targets.wanted(file)?))));
        let files: Vec<_> = dlls.into_iter().chain(kernels).map(|(file, to)| (file.to_owned(), to)).collect();
        files.iter().try_for_each(|(file, to)| self.add_from_dist(to, file))
    }

    /// A library whose layers are all in the `present` installation's list was forced before, and stays so.
    fn add_dlss(&mut self, dlss: &Library, layout: &Layout, present: &Layout, force: bool) {
        self.add_library(&layout.dlss(), dlss);
        self.add_library(&layout.dlss_beside_shim(), dlss);
        let scan = Scan::of_bytes(dlss.path(), dlss.bytes());
        let installed = self.present(&present.native().join(KernelList::FILE_NAME));
        let installed = installed.and_then(|file| KernelList::parse(&std::fs::read_to_string(file).ok()?).ok());
        let is_listed = |list: KernelList| scan.layers().all(|(_, entry, identity)| list.allows(&entry.name, identity));
        let force = force || installed.is_some_and(is_listed);
        let outcome = if force {
            "native kernels may give a wrong picture"
        } else {
            "all its kernels will be translated, which is slow (see `--force`)"
        };
        scan.doubts().iter().for_each(|doubt| self.warn(format!("{}: {doubt}; {outcome}", dlss.path().display())));
        let list = scan.kernel_list(force).unwrap_or_default();
        self.add_bytes(&layout.native().join(KernelList::FILE_NAME), list.to_string().into());
    }

    /// Keeps the player's own file, also from the `present` installation's folder. Returns the model that it names.
    fn add_ini(&mut self, layout: &Layout, present: &Layout, model: Option<Model>) -> Result<Model> {
        let mut file = self.settings_file(&layout.ini());
        if file.is_none() {
            file = self.present(&present.ini());
            self.contents.moved_settings = file.as_ref().map(|old| [self.game.relative(old), slashed(&layout.ini())]);
        }
        let bytes = match (file, model) {
            (None, _) => fresh_ini(model.unwrap_or_default()).into(),
            (Some(file), None) => files::read(&file)?,
            (Some(file), Some(model)) => {
                let mut text = optiscaler::read_ini(&file)?;
                text.set("DLSS", "Model", &model.to_string());
                text.encode()
            }
        };
        let reading = d4r_settings::read(&bytes, layout, |name| Some(name.into()));
        let named = reading.variables.iter().find(|(name, _)| *name == d4r_settings::variable::MODEL);
        self.contents.warnings.extend(reading.problems.iter().cloned());
        self.add_bytes(&layout.ini(), bytes);
        Ok(named.and_then(|(_, value)| value.to_str()?.parse().ok()).unwrap_or_default())
    }
}
