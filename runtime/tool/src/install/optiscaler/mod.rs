//! OptiScaler: how to know one, where it looks for things, and what it must be told so that DLSS reaches the shim.
//!
//! `docs/contributors/optiscaler.md` has the facts behind this.

mod settings;

use std::path::{Path, PathBuf};

use d4r_settings::Layout;

pub use self::settings::{Settings, read_ini};
use crate::files::{entries, folded_name, in_any_case};
use crate::library::{Library, SHIM_MARKER};

/// The names under which a game loads OptiScaler. The first is the usual one; the last needs an ASI loader.
pub const NAMES: [&str; 8] = [
    "dxgi.dll",
    "winmm.dll",
    "version.dll",
    "dbghelp.dll",
    "d3d12.dll",
    "wininet.dll",
    "winhttp.dll",
    "OptiScaler.asi",
];
/// Its name in its download, under which no game loads it.
pub const DOWNLOADED: &str = "OptiScaler.dll";
pub const INI: &str = "OptiScaler.ini";
pub const LOG: &str = "OptiScaler.log";
/// Where ASI loaders look, besides the executable's folder.
pub const ASI_FOLDERS: [&str; 2] = ["plugins", "scripts"];
/// The shim's folder as a provider, in OptiScaler's home.
pub const PROVIDER_FOLDER: &str = "custom/d4r/dlss";
/// Our plugin's name, in the dist's `bin` and among OptiScaler's plugins.
pub const PLUGIN: &str = "d4r.asi";
pub const TOO_OLD: &str =
    "this OptiScaler is too old for providers and lacks d4r's patches, so it will not offer DLSS on an AMD card";

/// The plugin interface came with providers, and this is its entry point.
const PROVIDERS_MARKER: &str = "OptiPluginInit";

/// Parts of the names of NVIDIA's DLLs and of their imitations, such as `fakenvapi.dll`.
const NVIDIAS: [&str; 4] = ["nvapi", "nvcuda", "_nvngx", "nvngx_"];

/// Parts of the names that people give a DLL to put it out of use.
const PARKED: [&str; 6] = [" ", "old", "bak", "backup", "copy", "disabled"];

/// How OptiScaler reaches the shim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    /// Built with d4r's patches, it takes the shim for NVIDIA's core.
    Patched,
    /// A stock OptiScaler takes the shim as the provider `d4r`.
    Provider,
}

impl Route {
    /// The route that an OptiScaler offers, unless it is too old.
    pub fn of(optiscaler: &Library) -> Option<Self> {
        let markers = [(SHIM_MARKER, Self::Patched), (PROVIDERS_MARKER, Self::Provider)];
        markers.into_iter().find_map(|(marker, route)| optiscaler.mentions(marker).then_some(route))
    }

    /// The route that an installation was laid out for.
    pub fn of_layout(layout: &Layout) -> Self {
        if folded_name(&layout.folder) == Layout::FOLDER { Self::Patched } else { Self::Provider }
    }

    /// The shim's file name. A provider under any other name would lose to the first DLL in its folder.
    pub fn shim_name(self) -> &'static str {
        match self {
            Self::Patched => Layout::CORE,
            Self::Provider => Layout::PROVIDER,
        }
    }
}

pub fn is_usual_name(name: &str) -> bool {
    NAMES.iter().any(|usual| usual.eq_ignore_ascii_case(name))
}

/// Whether a DLL is some version of OptiScaler, and not one of the mods and plugins that only speak of it.
pub fn is_one(dll: &Library) -> bool {
    let name = folded_name(dll.path());
    let is_named = is_usual_name(&name) || name.starts_with("optiscaler");
    let is_plugin = dll.exports("InitializeASI") || dll.exports(PROVIDERS_MARKER) && !is_named;
    let is_another = dll.original_name().is_some_and(|name| !name.contains("optiscaler"))
        || NVIDIAS.iter().any(|part| name.contains(part));
    dll.mentions("OptiScaler") && !is_plugin && !is_another && !dll.is_ours()
}

pub fn is_at(path: &Path) -> bool {
    Library::read(path).is_ok_and(|dll| is_one(&dll))
}

/// Every OptiScaler that lies where the game of this folder could load it, whatever its name.
pub fn copies_in(folder: &Path) -> Vec<Library> {
    let ends = |path: &PathBuf, ending: &str| folded_name(path).ends_with(ending);
    let beside = entries(folder).into_iter().filter(|path| ends(path, ".dll") || ends(path, ".asi"));
    let loaders = ASI_FOLDERS.iter().filter_map(|name| in_any_case(folder, name));
    let below = loaders.flat_map(|folder| entries(&folder)).filter(|path| ends(path, ".asi"));
    beside.chain(below).filter_map(|path| Library::read(&path).ok()).filter(is_one).collect()
}

/// Whether a game may load this copy, going by its name. One that is parked, as `dxgi - Copy.dll`, is only a source.
pub fn is_loaded(copy: &Library) -> bool {
    let name = folded_name(copy.path());
    let usual = NAMES.iter().filter_map(|usual| Some(usual.split_once('.')?.0.to_lowercase()));
    let is_parked = usual.chain(PARKED.map(String::from)).any(|word| name.contains(&word));
    is_usual_name(&name) || name.ends_with(".asi") || !is_parked
}

/// The path of a file that OptiScaler keeps beside its DLL, whose path has `/` between the names.
pub fn beside(dll: &str, name: &str) -> String {
    dll.rsplit_once('/').map_or(name.into(), |(folder, _)| format!("{folder}/{name}"))
}

/// The complaint about a copy beside the one that d4r uses.
pub fn second(other: &str, used: &str) -> String {
    format!(
        "{other} is a second OptiScaler beside {used}, and a game must not load two; move it out of the game's folder"
    )
}
