//! Where ZLUDA is when no setting says so.

use std::path::PathBuf;

/// `zluda.dll` beside this DLL, as in a game's folder, or else `..\zluda\zluda.dll`, as in a dist.
pub fn default_backend() -> Option<PathBuf> {
    let own = d4r_hip::library::own_file()?;
    let folder = own.parent()?;
    let in_dist = folder.parent().map(|root| root.join("zluda").join("zluda.dll"));
    [Some(folder.join("zluda.dll")), in_dist].into_iter().flatten().find(|path| path.exists())
}
