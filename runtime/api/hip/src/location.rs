//! Where a HIP runtime lies: under a root that someone has named, or where AMD's display driver puts it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use d4r_settings::Settings;

use crate::Error;
use crate::library::Library;

/// The runtime's file under a HIP root, best first. The driver's root has no `bin`.
const FILES: &[&str] = if cfg!(windows) {
    &["bin/amdhip64_7.dll", "amdhip64_7.dll"]
} else {
    &["lib/libamdhip64.so.7", "lib/libamdhip64.so.6"]
};

/// The runtime's file under a HIP root, or where it is expected.
pub fn runtime_in(root: &Path) -> PathBuf {
    root.join(FILES.iter().find(|file| root.join(file).exists()).unwrap_or(&FILES[0])).components().collect()
}

/// Windows' system folder, if AMD's display driver has put a runtime there.
pub fn driver_root() -> Option<PathBuf> {
    let system = Path::new(&env::var_os("SystemRoot")?).join("System32");
    runtime_in(&system).exists().then_some(system)
}

/// The HIP root that the settings name, or else the SDK's or the driver's.
///
/// An installation prefers the driver's, since a player's SDK is there for other programs. So does anyone whose SDK is
/// too old to have the runtime.
pub fn root_of(settings: &Settings) -> Result<PathBuf, Error> {
    let sdk = || settings.hip_path.clone();
    let chosen_sdk = || sdk().filter(|root| settings.installation.is_none() && runtime_in(root).exists());
    settings.hip_root.clone().or_else(chosen_sdk).or_else(driver_root).or_else(sdk).ok_or(Error::NoRoot)
}

/// The HIP root that `D4R_HIP_ROOT` names, or else `HIP_PATH`, which AMD's SDK sets, or else the driver's.
pub fn root_from_env() -> Result<PathBuf, Error> {
    root_of(&Settings::from_env())
}

/// Loads the compiler beside a runtime. The runtime asks for it by name, and a search would find the driver's.
pub(crate) fn load_compiler_beside(runtime: &Path) {
    let is_compiler = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        (name.starts_with("amd_comgr") || name.starts_with("hiprtc")) && name.ends_with(".dll")
    };
    let Some(Ok(files)) = runtime.parent().filter(|folder| folder.ends_with("bin")).map(fs::read_dir) else { return };
    // The runtime says so itself if it needs one that does not load.
    files.flatten().map(|file| file.path()).filter(is_compiler).for_each(|file| drop(Library::load(&file)));
}
