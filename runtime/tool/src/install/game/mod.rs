//! Finds the folder of a game's real executable. Windows looks for OptiScaler only there.

mod program;
pub mod stores;
mod survey;

use std::path::{Path, PathBuf};

use d4r_settings::Layout;

pub use self::program::Program;
use self::program::{Architecture, is_beside_engine};
use self::survey::{Survey, choose};
use super::footprint;
use super::journal::Journal;
use super::optiscaler::{self, Route};
use crate::files::{self, folded_name, in_any_case};
use crate::{Error, Result};

/// How many choices an error lists.
const LISTED: usize = 12;

/// A game on disk.
#[derive(Debug, Clone)]
pub struct Game {
    /// The folder of its real executable, as an absolute path.
    pub folder: PathBuf,
    /// Its executable, which may be gone by the time of an uninstall.
    program: Option<Program>,
    /// A program in another folder that may be the game after all.
    rival: Option<Program>,
    survey: Survey,
}

/// What a folder or an executable leads to.
pub enum Located {
    Game(Box<Game>),
    /// The programs that may be the game, the likeliest first.
    Unclear(Vec<Program>),
}

fn is_for_binaries(folder: &Path) -> bool {
    let name = folded_name(folder);
    let first_word = name.split(['_', '-', '.']).next().unwrap_or_default();
    ["bin", "bin64", "binaries", "x64", "win64", "wingdk"].contains(&first_word)
}

/// The whole game's folder, if `start` is one for its binaries.
fn top_of(start: &Path) -> &Path {
    let project = start.ancestors().find(|above| !is_for_binaries(above)).unwrap_or(start);
    project.parent().filter(|_| project != start && is_beside_engine(project)).unwrap_or(project)
}

/// Without `..`, since the path goes into `OptiScaler.ini`. Windows' absolute paths have none.
fn plain(folder: &Path) -> Result<PathBuf> {
    if cfg!(windows) {
        Ok(folder.components().collect())
    } else {
        folder.canonicalize().map_err(files::failed("find", folder))
    }
}

/// Whether a folder holds a game that comes with DLSS, or has d4r.
pub fn has_dlss(folder: &Path) -> bool {
    let survey = Survey::of(folder);
    !survey.dlss.is_empty() || !survey.installed.is_empty()
}

impl Game {
    /// The game in this folder, or with this executable, or of this name in a store.
    pub fn find(given: &Path) -> Result<Self> {
        match Self::locate(given)? {
            Located::Game(game) => Ok(*game),
            Located::Unclear(programs) => {
                let choices: String = programs.iter().map(|program| format!("\n  {}", program.describe())).collect();
                let path = files::absolute(given)?;
                Err(Error::Usage(format!(
                    "{}: it is not clear which program is the game; name one of these:{choices}",
                    path.display()
                )))
            }
        }
    }

    pub(crate) fn locate(given: &Path) -> Result<Located> {
        let mut path = files::absolute(given)?;
        if !path.exists() {
            path = stores::folder_of(&given.to_string_lossy())?.unwrap_or(path);
        }
        let start = match path.parent() {
            _ if path.is_dir() => plain(&path)?,
            Some(folder) if path.is_file() && folded_name(&path).ends_with(".exe") => plain(folder)?,
            _ => {
                let what = "is neither a game's folder nor its executable, nor a name that `d4r games` lists";
                return Err(Error::Usage(format!("{} {what}", path.display())));
            }
        };
        let survey = Survey::of(top_of(&start));
        let programs = survey.programs(&start);
        let is_named =
            |one: &&Program| path.is_file() && one.folder() == start && folded_name(&one.path) == folded_name(&path);
        let (named, best) = (programs.iter().find(is_named), choose(&programs, &start));
        let installed: Vec<_> = survey.installed.iter().filter(|folder| folder.starts_with(&start)).collect();

        // A named executable is taken at its word, unless it is certain to be a launcher.
        let is_launcher =
            |named: &Program| best.is_some_and(|best| named.is_foreign() || best.is_unreal() && named.weight() == 0);
        let folder = match (named, &installed[..]) {
            _ if installed.contains(&&start) => &start,
            (Some(named), _) if !is_launcher(named) => &start,
            (_, [only]) => *only,
            _ => match best {
                Some(best) => best.folder(),
                None if programs.is_empty() => {
                    return Err(Error::Usage(format!("{} holds no executable", path.display())));
                }
                None => return Ok(Located::Unclear(programs.into_iter().take(LISTED).collect())),
            },
        };
        let is_here = |one: &&Program| one.folder() == folder;
        let program = named.filter(is_here).or_else(|| programs.iter().find(is_here)).cloned();
        let weight = program.as_ref().map_or(0, Program::weight);
        let may_be_it = |one: &&Program| {
            !is_here(one) && (one.weight() > weight || weight == 0 && !one.is_helper() && !one.is_foreign())
        };
        let (folder, rival) = (folder.into(), programs.iter().find(may_be_it).cloned());
        Ok(Located::Game(Box::new(Self { folder, program, rival, survey })))
    }

    /// Fails if the game could not load d4r.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(program) = self.program.as_ref().filter(|program| program.is_foreign()) else { return Ok(()) };
        let what = if program.architecture == Architecture::X86 { "a 32-bit program" } else { "not a program for x64" };
        let rival = self.rival.iter().map(|rival| format!("; if {} is the game, name that", rival.path.display()));
        let reason = format!("it is {what}, and DLSS and d4r are only for 64-bit games{}", String::from_iter(rival));
        Err(Error::Module { path: program.path.clone(), reason })
    }

    /// A file's path in the game's folder, with `/` between the names.
    pub(super) fn relative(&self, file: &Path) -> String {
        files::slashed(file.strip_prefix(&self.folder).unwrap_or(file))
    }

    /// The copies of DLSS that came with the game.
    pub(super) fn own_dlss(&self) -> &[PathBuf] {
        &self.survey.dlss
    }

    /// Installations in other folders of the game's.
    pub(super) fn installed_elsewhere(&self) -> impl Iterator<Item = &PathBuf> {
        self.survey.installed.iter().filter(|folder| **folder != self.folder)
    }

    pub(crate) fn has_d4r(&self) -> bool {
        in_any_case(&self.folder, Journal::FOLDER).is_some()
    }

    /// Whether the executable is seen to load a DLL of this name.
    pub(super) fn imports(&self, dll: &str) -> bool {
        self.program.as_ref().is_some_and(|program| program.imports(dll))
    }

    /// The names for OptiScaler that no file has yet, first those that the executable is seen to load.
    pub(crate) fn free_names(&self) -> Vec<&'static str> {
        let mut names =
            Vec::from_iter(optiscaler::NAMES.into_iter().filter(|name| in_any_case(&self.folder, name).is_none()));
        // As `d3d12.dll`, OptiScaler would get a device after our plugin, which is the wrong way round.
        names.sort_by_key(|&name| name == "d3d12.dll" || !self.imports(name));
        names
    }

    /// The installation's files, in the letter case that its folder has.
    pub fn layout(&self) -> Layout {
        let files = Journal::of(&self.folder).map(|journal| journal.files).unwrap_or_default();
        // The journal has two shims only while an installation moves.
        let shim = files.keys().filter(|path| footprint::folder_of_shim(path).is_some());
        let shim = shim.max_by_key(|path| self.folder.join(path).is_file());
        let folder = shim.and_then(|path| footprint::folder_of_shim(path)).unwrap_or(Layout::FOLDER);
        Layout { folder: in_any_case(&self.folder, folder).unwrap_or_else(|| self.folder.join(folder)) }
    }

    /// The installed shim.
    pub(crate) fn shim(&self) -> PathBuf {
        let layout = self.layout();
        layout.folder.join(Route::of_layout(&layout).shim_name())
    }

    /// What may keep d4r from working in this game, or make it unwise.
    pub fn warnings(&self) -> Vec<String> {
        let next = if self.has_d4r() { "uninstall here, and name that" } else { "name that" };
        let warnings = [
            self.survey.anti_cheat.as_ref().map(|file| {
                format!("{} belongs to an anti-cheat system, which may ban an account for loading d4r", file.display())
            }),
            self.rival.as_ref().map(|rival| {
                format!("this folder may hold only a launcher; if {} is the game, {next}", rival.path.display())
            }),
            self.program.as_ref().filter(|program| program.draws_only_with_vulkan()).map(|program| {
                format!("{} seems to use only Vulkan, and d4r needs Direct3D 11 or 12", program.path.display())
            }),
            files::path_in(d4r_settings::variable::HIP_ROOT)
                .map(|_| "D4R_HIP_ROOT is set; a game that inherits it ignores d4r.ini and the installed files".into()),
        ];
        warnings.into_iter().flatten().collect()
    }
}
