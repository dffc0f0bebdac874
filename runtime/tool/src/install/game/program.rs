//! The executables in a game's folder, and the evidence that one of them is the game. None is run.

use std::fs::File;
use std::path::{Path, PathBuf};

use object::{LittleEndian, ReadCache, pe};

use crate::files::{folded_name, in_any_case};
use crate::library::{file_header, imports};

/// Parts of the names of programs that come with a game and are not it. Many of them draw with Direct3D too.
const HELPERS: [&str; 17] = [
    "launcher",
    "bootstrap",
    "setup",
    "unins",
    "installer",
    "redist",
    "prereq",
    "updater",
    "reporter",
    "crashreport",
    "crashhandler",
    "crashpad",
    "webhelper",
    "cefprocess",
    "cefsubprocess",
    "anticheat",
    "start_protected_game",
];
/// Streamline's interposer stands in for D3D12 in the games that link it.
const DIRECT3D_12: [&str; 2] = ["d3d12.dll", "sl.interposer.dll"];
const OTHER_DIRECT3D: [&str; 3] = ["dxgi.dll", "d3d11.dll", "d3d9.dll"];
const VULKAN: &str = "vulkan-1.dll";

/// What a program is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Architecture {
    X86,
    /// ARM, for one.
    Other,
    /// Some stores encrypt the file, or forbid reading it.
    Unreadable,
    X64,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    pub architecture: Architecture,
    /// The DLLs that it imports, and that those beside it import, since an engine may be a DLL.
    imports: Vec<String>,
    has_dlss_beside: bool,
}

fn imports_of(path: &Path) -> Vec<String> {
    File::open(path).map(|file| imports(&ReadCache::new(file))).unwrap_or_default()
}

fn architecture_of(path: &Path) -> Option<Architecture> {
    let file = ReadCache::new(File::open(path).ok()?);
    Some(match file_header(&file)?.machine.get(LittleEndian) {
        pe::IMAGE_FILE_MACHINE_AMD64 => Architecture::X64,
        pe::IMAGE_FILE_MACHINE_I386 => Architecture::X86,
        _ => Architecture::Other,
    })
}

impl Program {
    pub fn inspect(path: PathBuf, has_dlss_beside: bool) -> Self {
        let mut imports = imports_of(&path);
        // A mod that bears the name of a system's DLL says nothing about the game.
        let own = imports.iter().filter(|name| !crate::install::optiscaler::is_usual_name(name) && !name.contains('/'));
        let engines: Vec<_> = own.filter_map(|name| in_any_case(path.parent()?, name)).collect();
        imports.extend(engines.iter().flat_map(|dll| imports_of(dll)));
        let architecture = architecture_of(&path).unwrap_or(Architecture::Unreadable);
        Self { path, architecture, imports, has_dlss_beside }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().expect("a file has a folder")
    }

    pub fn imports(&self, dll: &str) -> bool {
        self.imports.iter().any(|name| name.eq_ignore_ascii_case(dll))
    }

    fn imports_any(&self, dlls: &[&str]) -> bool {
        dlls.iter().any(|dll| self.imports(dll))
    }

    pub fn draws(&self) -> bool {
        self.imports_any(&DIRECT3D_12) || self.imports_any(&OTHER_DIRECT3D) || self.imports(VULKAN)
    }

    pub fn draws_only_with_vulkan(&self) -> bool {
        self.imports(VULKAN) && !self.imports_any(&DIRECT3D_12) && !self.imports_any(&OTHER_DIRECT3D)
    }

    /// Whether it cannot load a 64-bit DLL.
    pub fn is_foreign(&self) -> bool {
        self.architecture < Architecture::Unreadable
    }

    pub fn is_helper(&self) -> bool {
        let name = folded_name(&self.path).replace([' ', '-'], "_");
        let is_named = HELPERS.iter().any(|word| name.contains(word) || name.replace('_', "").contains(word));
        is_named && !self.is_shipping() && !(self.has_dlss_beside && self.imports_any(&DIRECT3D_12))
    }

    fn is_shipping(&self) -> bool {
        folded_name(&self.path).ends_with("-shipping.exe") && !folded_name(&self.path).contains("crashreport")
    }

    /// The folder `PROJECT` of an Unreal game's `PROJECT\Binaries\Win64`, which lies beside `Engine`.
    fn unreal_project(&self) -> Option<&Path> {
        let [platform, binaries, project] = [1, 2, 3].map(|up| self.path.ancestors().nth(up));
        let is_laid_out =
            ["win64", "wingdk"].contains(&&*folded_name(platform?)) && folded_name(binaries?) == "binaries";
        project.filter(|project| is_laid_out && (self.is_shipping() || is_beside_engine(project)))
    }

    pub fn is_unreal(&self) -> bool {
        self.unreal_project().is_some()
    }

    /// Each sign of being the game, with its weight.
    fn signs(&self) -> impl Iterator<Item = (u32, &'static str)> {
        let project = self.unreal_project().map(folded_name);
        let signs = [
            (self.imports_any(&DIRECT3D_12), 4, "uses Direct3D 12"),
            (self.draws() && !self.imports_any(&DIRECT3D_12), 2, "draws, but not with Direct3D 12"),
            (self.has_dlss_beside, 3, "has DLSS beside it"),
            (project.as_ref().is_some_and(|name| name != "engine"), 4, "lies where Unreal puts a game"),
            (project.is_some_and(|name| name == "engine") && self.is_shipping(), 2, "is a build of Unreal's engine"),
        ];
        signs.into_iter().filter_map(|(holds, weight, words)| holds.then_some((weight, words)))
    }

    /// The weight of the evidence that d4r belongs beside it.
    pub fn weight(&self) -> u32 {
        if self.is_helper() || self.is_foreign() { 0 } else { self.signs().map(|(weight, _)| weight).sum() }
    }

    /// The order in which the programs of one folder are taken for the game.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.weight(), !self.is_helper(), self.draws(), self.architecture)
    }

    /// Its path and the evidence, for a player who has to choose.
    pub fn describe(&self) -> String {
        let architecture = match self.architecture {
            Architecture::X86 => Some("is 32-bit"),
            Architecture::Other => Some("is not for x64"),
            Architecture::Unreadable | Architecture::X64 => None,
        };
        let words: Vec<_> = architecture.into_iter().chain(self.signs().map(|(_, words)| words)).collect();
        let evidence = if words.is_empty() { String::new() } else { format!(" ({})", words.join(", ")) };
        format!("{}{evidence}", self.path.display())
    }
}

pub fn is_beside_engine(folder: &Path) -> bool {
    folder.parent().and_then(|top| in_any_case(top, "Engine")).is_some()
}
