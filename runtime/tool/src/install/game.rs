//! Finds the folder of a game's real executable. Windows looks for `dxgi.dll` only there.

use std::path::{Path, PathBuf};

use d4r_settings::Layout;

use super::journal::Journal;
use crate::files::{self, entries, folded_name};
use crate::supplies::in_any_case;
use crate::{Error, Result};

const UNREAL_PLATFORMS: [&str; 2] = ["Binaries/Win64", "Binaries/WinGDK"];
/// Parts of the names of anti-cheat files and folders.
const ANTI_CHEAT: [&str; 8] =
    ["anticheat", "anti-cheat", "battleye", "beservice", "start_protected_game", "xigncode", "gameguard", "punkbuster"];
/// Folders below the top that are searched. An Unreal game's binaries are three down.
const DEPTH: usize = 4;

/// A game on disk.
#[derive(Debug, Clone)]
pub struct Game {
    /// The folder of its real executable, as an absolute path.
    pub folder: PathBuf,
    top: PathBuf,
}

fn is_program(path: &Path) -> bool {
    folded_name(path).ends_with(".exe") && path.is_file()
}

fn is_shipping(path: &Path) -> bool {
    folded_name(path).ends_with("-shipping.exe")
}

fn is_for_binaries(folder: &Path) -> bool {
    ["bin", "x64", "win64"].iter().any(|start| folded_name(folder).starts_with(start))
}

/// Everything below `folder`, to a depth. Links are not followed.
fn below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let with_inside = |path: PathBuf| {
        let inside = if depth > 1 && !path.is_symlink() { below(&path, depth - 1) } else { Vec::new() };
        [path].into_iter().chain(inside)
    };
    entries(folder).into_iter().flat_map(with_inside).collect()
}

/// The folders that hold an Unreal game's own binaries. The executable in `top` only starts one of those.
fn unreal_binaries(top: &Path) -> Vec<PathBuf> {
    let (engine, projects): (Vec<_>, Vec<_>) = entries(top).into_iter().partition(|path| folded_name(path) == "engine");
    let projects = projects.iter().map(PathBuf::as_path).chain([top]);
    let folders: Vec<_> =
        projects.flat_map(|project| UNREAL_PLATFORMS.map(|part| in_any_case(project, part))).flatten().collect();
    let having = |wanted: &dyn Fn(&Path) -> bool| {
        folders.iter().filter(|folder| entries(folder).iter().any(|path| wanted(path))).cloned().collect::<Vec<_>>()
    };
    // Some games rename the executable, and an uninstall may come after it is gone.
    let found = [
        having(&|path| folded_name(path) == Journal::FOLDER),
        having(&is_shipping),
        having(&|path| !engine.is_empty() && is_program(path)),
    ];
    found.into_iter().find(|folders| !folders.is_empty()).unwrap_or_default()
}

impl Game {
    /// The game in this folder, or with this executable.
    pub fn find(given: &Path) -> Result<Self> {
        let path = files::absolute(given)?;
        let wrong = |what: &str, choices: &[PathBuf]| {
            let choices: String = choices.iter().take(12).map(|choice| format!("\n  {}", choice.display())).collect();
            Error::Usage(format!("{} {what}{choices}", path.display()))
        };
        let start = match path.parent() {
            _ if path.is_dir() => &path,
            Some(folder) if is_program(&path) => folder,
            _ => return Err(wrong("is neither a game's folder nor its executable", &[])),
        };
        let start = plain(start)?;
        let is_settled = is_shipping(&path) || in_any_case(&start, Journal::FOLDER).is_some();
        let folder = match &*if is_settled { Vec::new() } else { unreal_binaries(&start) } {
            [] if is_settled || entries(&start).iter().any(|path| is_program(path)) => start.clone(),
            [] => {
                let programs: Vec<_> = below(&start, DEPTH).into_iter().filter(|path| is_program(path)).collect();
                let advice = if programs.is_empty() { "" } else { "; name the game's own, such as one of these:" };
                return Err(wrong(&format!("holds no executable{advice}"), &programs));
            }
            [only] => only.clone(),
            several => return Err(wrong("holds several Unreal games; name one of these:", several)),
        };
        let is_unreal = folder.parent().is_some_and(|parent| folded_name(parent) == "binaries");
        let top = folder.ancestors().nth(3).filter(|_| is_unreal);
        let top = top.or_else(|| folder.ancestors().find(|above| !is_for_binaries(above))).unwrap_or(&start).into();
        Ok(Self { folder, top })
    }

    /// Installations in folders below this one.
    pub(super) fn installed_below(&self) -> Vec<PathBuf> {
        let stores = below(&self.folder, DEPTH).into_iter().filter(|path| folded_name(path) == Journal::FOLDER);
        stores.filter_map(|store| Some(store.parent()?.into())).collect()
    }

    /// The installation's files, in the letter case that its folder has.
    pub fn layout(&self) -> Layout {
        Layout { folder: in_any_case(&self.folder, Layout::FOLDER).unwrap_or_else(|| self.folder.join(Layout::FOLDER)) }
    }

    /// What may keep d4r from working in this game, or make it unwise.
    pub fn warnings(&self) -> Vec<String> {
        let all = below(&self.top, DEPTH);
        let anti_cheat = all.iter().find(|path| ANTI_CHEAT.iter().any(|part| folded_name(path).contains(part)));
        let is_deeper =
            |folder: &Path| folder != self.folder && folder.starts_with(&self.folder) && is_for_binaries(folder);
        let deeper = all.iter().find(|path| is_program(path) && path.parent().is_some_and(is_deeper));
        let is_overridden = std::env::var_os("D4R_HIP_ROOT").is_some_and(|root| !root.is_empty());
        let warnings = [
            anti_cheat.map(|file| {
                format!("{} belongs to an anti-cheat system, which may ban an account for loading d4r", file.display())
            }),
            deeper.map(|file| {
                format!("this folder may hold only a launcher; if {} is the game, name that", file.display())
            }),
            is_overridden
                .then(|| "D4R_HIP_ROOT is set; a game that inherits it ignores d4r.ini and the installed files".into()),
        ];
        warnings.into_iter().flatten().collect()
    }
}

/// Without `..`, since the path goes into `OptiScaler.ini`. Windows' absolute paths have none.
fn plain(folder: &Path) -> Result<PathBuf> {
    if cfg!(windows) {
        Ok(folder.components().collect())
    } else {
        folder.canonicalize().map_err(files::failed("find", folder))
    }
}
