//! The paths at which any version of d4r puts something. A journal that names another is not believed.
//!
//! Paths are relative to the game's folder, with `/` between the names, in any letter case.

use d4r_ptx::KernelList;
use d4r_settings::Layout;

use super::optiscaler::{self, ASI_FOLDERS, PROVIDER_FOLDER, Route};
use crate::files::slashed;

fn folded(path: &str) -> String {
    path.to_ascii_lowercase()
}

/// Splits a path that lies in an installation's folder into that folder and the rest.
pub fn split(path: &str) -> Option<(&str, &str)> {
    let lower = format!("/{}", folded(path));
    let provider = lower.find(&format!("/{PROVIDER_FOLDER}/")).map(|start| start + PROVIDER_FOLDER.len());
    let patched = lower.starts_with(&format!("/{}/", Layout::FOLDER)).then_some(Layout::FOLDER.len());
    provider.or(patched).map(|end| (&path[..end], &path[end + 1..]))
}

/// The installation's folder, if the path is its shim's.
pub fn folder_of_shim(path: &str) -> Option<&str> {
    let (folder, name) = split(path)?;
    (folded(name) == Route::of_layout(&Layout { folder: folder.into() }).shim_name()).then_some(folder)
}

/// The name of a file that lies where a game may load OptiScaler.
fn beside_optiscaler(path: &str) -> Option<String> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    (folder.is_empty() || ASI_FOLDERS.contains(&&*folded(folder))).then(|| folded(name))
}

/// Whether OptiScaler could be there, under any name.
pub fn may_be_optiscaler(path: &str) -> bool {
    let is_library = |name: String| name.ends_with(".dll") || name.ends_with(".asi") && name != optiscaler::PLUGIN;
    split(path).is_none() && beside_optiscaler(path).is_some_and(is_library)
}

fn is_in_installation(inside: &str) -> bool {
    let layout = Layout { folder: "".into() };
    let named = [
        layout.shim(),
        Route::Provider.shim_name().into(),
        layout.ini(),
        layout.nvapi(),
        layout.cuda(),
        layout.zluda(),
        layout.core(),
        layout.dlss(),
        layout.dlss_beside_shim(),
        layout.native().join(KernelList::FILE_NAME),
    ];
    let folders = [format!("{}/bin/", slashed(&layout.hip_root())), format!("{}/gfx", slashed(&layout.native()))];
    named.iter().any(|file| slashed(file) == inside) || folders.iter().any(|start| inside.starts_with(start))
}

pub fn is_file(path: &str) -> bool {
    split(path).is_some_and(|(_, inside)| is_in_installation(&folded(inside)))
        || may_be_optiscaler(path)
        || beside_optiscaler(path) == Some(folded(optiscaler::INI))
        || folded(path).rsplit('/').next() == Some(optiscaler::PLUGIN)
}

pub fn is_log(path: &str) -> bool {
    split(path).is_some_and(|(_, inside)| Layout::LOGS.contains(&&*folded(inside)))
        || beside_optiscaler(path) == Some(folded(optiscaler::LOG))
}
