//! One walk through a game's folder, and the choice of its real executable from what that finds.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use d4r_settings::Layout;
use walkdir::{DirEntry, WalkDir};

use super::program::{Architecture, Program};
use crate::files::folded_name;
use crate::install::journal::Journal;

/// Unreal keeps its DLSS plugin nine folders down.
const DEPTH: usize = 12;
/// Parts of the names of anti-cheat files and folders.
const ANTI_CHEAT: [&str; 8] =
    ["anticheat", "anti-cheat", "battleye", "beservice", "start_protected_game", "xigncode", "gameguard", "punkbuster"];
/// By how much one folder's evidence must outweigh every other's.
const CLEAR_LEAD: u32 = 2;

/// What lies below a folder, in order of names. Links to folders are not followed.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    programs: Vec<PathBuf>,
    /// The game's own copies of DLSS, and none of ours.
    pub dlss: Vec<PathBuf>,
    /// The folders that d4r is installed in.
    pub installed: Vec<PathBuf>,
    pub anti_cheat: Option<PathBuf>,
}

impl Survey {
    pub fn of(folder: &Path) -> Self {
        let is_ours = |entry: &DirEntry| entry.depth() > 0 && entry.file_name().eq_ignore_ascii_case(Layout::FOLDER);
        let walk = WalkDir::new(folder).max_depth(DEPTH).sort_by_file_name().into_iter();
        let mut survey = Self::default();
        for entry in walk.filter_entry(|entry| !is_ours(entry)).flatten().filter(|entry| entry.depth() > 0) {
            let (name, path) = (folded_name(entry.path()), entry.path());
            if survey.anti_cheat.is_none() && ANTI_CHEAT.iter().any(|part| name.contains(part)) {
                survey.anti_cheat = Some(path.into());
            }
            match &*name {
                Journal::FOLDER => survey.installed.extend(path.parent().map(PathBuf::from)),
                Layout::DLSS if path.is_file() => survey.dlss.push(path.into()),
                _ if name.ends_with(".exe") && path.is_file() => survey.programs.push(path.into()),
                _ => {}
            }
        }
        survey
    }

    /// The executables at or below `folder`, the likeliest first.
    pub fn programs(&self, folder: &Path) -> Vec<Program> {
        let inspect = |path: &PathBuf| {
            Program::inspect(path.clone(), self.dlss.iter().any(|dlss| dlss.parent() == path.parent()))
        };
        let mut programs: Vec<_> = self.programs.iter().filter(|path| path.starts_with(folder)).map(inspect).collect();
        programs.sort_by_key(|program| Reverse(program.rank()));
        programs
    }
}

/// The real executable among the programs at and below `top`, which come likeliest first. `None` if that is not clear.
pub fn choose<'a>(programs: &'a [Program], top: &Path) -> Option<&'a Program> {
    let best = programs.first()?;
    let rival = |than: &Program| programs.iter().find(|other| other.folder() != than.folder());
    if best.weight() > 0 {
        return (best.weight() >= rival(best).map_or(0, Program::weight) + CLEAR_LEAD).then_some(best);
    }
    // With no evidence, the top is taken, unless only a launcher is there and a 64-bit program lies below.
    let plausible = || programs.iter().filter(|program| !program.is_helper() && !program.is_foreign());
    let has_x64 = plausible().any(|program| program.architecture == Architecture::X64);
    let at_top = programs.iter().find(|program| program.folder() == top);
    if let Some(program) = at_top.filter(|program| !has_x64 || !program.is_helper() && !program.is_foreign()) {
        return Some(program);
    }
    // A 32-bit program that draws may be the game, with a 64-bit tool beside it.
    let first = plausible().next().unwrap_or(best);
    (first.folder() == best.folder() && plausible().all(|other| other.folder() == first.folder())).then_some(best)
}
