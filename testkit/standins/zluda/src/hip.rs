//! Calls into HIP by name.

use std::path::PathBuf;
use std::sync::LazyLock;

use d4r_hip::Runtime;
use d4r_hip::library::Library;

use crate::state::{Status, UNKNOWN};

static HIP: LazyLock<Option<(Library, Runtime)>> = LazyLock::new(|| {
    let runtime = Runtime::load(&root()?).ok()?;
    Some((Library::load(runtime.path()).ok()?, runtime))
});

/// As ZLUDA does, it prefers a HIP that is already in the process.
fn root() -> Option<PathBuf> {
    #[cfg(windows)]
    if let Some(file) = d4r_loader::loaded_file("amdhip64_7.dll") {
        return file.parent().map(Into::into);
    }
    d4r_hip::root_from_env().ok()
}

pub fn runtime() -> Result<&'static Runtime, i32> {
    HIP.as_ref().map(|(_, runtime)| runtime).ok_or(UNKNOWN)
}

pub fn code(error: d4r_hip::Error) -> i32 {
    if let d4r_hip::Error::Call { code, .. } = error { code } else { UNKNOWN }
}

/// Calls a function of up to five whole-number arguments. On x64 the caller cleans up, so one type fits all.
pub fn hip(name: &'static str, arguments: &[u64]) -> Status {
    let [a, b, c, d, e] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    let library = &HIP.as_ref().ok_or(UNKNOWN)?.0;
    // SAFETY: the arguments are the driver's caller's, or point at locals of the right size.
    match unsafe {
        library.function::<unsafe extern "C" fn(u64, u64, u64, u64, u64) -> i32>(name).map_err(code)?(a, b, c, d, e)
    } {
        0 => Ok(()),
        code => Err(code),
    }
}
