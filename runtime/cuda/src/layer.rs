//! The layer's state. It starts at the first call, never while the DLL is being loaded.

use std::path::Path;

use d4r_cuda_api::abi::Handle;
use d4r_hip::Runtime;
use d4r_hip::library::Library;

use crate::backend::Backend;
use crate::error::{Error, NOT_SUPPORTED, Result};
use crate::location;
use crate::log::LOG;
use crate::pointers::fetch;
use crate::records::Records;
use crate::settings::Settings;
use crate::table::EntryPoint;

pub struct Layer {
    pub settings: Settings,
    pub backend: Backend,
    pub entry_points: &'static [EntryPoint],
    hip: Option<Runtime>,
    pub records: Records,
}

impl Layer {
    pub fn start(entry_points: &'static [EntryPoint]) -> Self {
        let settings = Settings::load();
        // ZLUDA takes a HIP that is already loaded, so loading ours first keeps one runtime in the process.
        let hip = settings.amd.then(|| load_hip(settings.hip_root.as_deref())).flatten();
        let library = load_backend(settings.backend.clone().or_else(location::default_backend).as_deref());
        let library = library.map_err(|reason| LOG.line(format!("cannot start: {reason}"))).ok();
        let backend = library.map(|library| Backend::of(&library, settings.amd)).unwrap_or_default();
        Self { settings, backend, entry_points, hip, records: Records::default() }
    }

    /// This thread's current context.
    pub fn context(&self) -> Result<Handle> {
        fetch(|context| self.backend.cuCtxGetCurrent(context))
    }

    pub fn hip(&self) -> Result<&Runtime> {
        let missing = || Error::new(NOT_SUPPORTED, "HIP is not loaded; the log's first lines say why");
        self.hip.as_ref().ok_or_else(missing)
    }
}

fn load_hip(root: Option<&Path>) -> Option<Runtime> {
    let runtime = root.ok_or(d4r_hip::Error::NoRoot).and_then(Runtime::load);
    LOG.line(match &runtime {
        Ok(runtime) => format!("HIP is {}", runtime.path().display()),
        Err(error) => format!("textures, surfaces and native kernels are off: {error}"),
    });
    runtime.ok()
}

fn load_backend(path: Option<&Path>) -> std::result::Result<Library, String> {
    let path = path.ok_or("found no zluda.dll; set D4R_CUDA_BACKEND to ZLUDA's driver, renamed from nvcuda.dll")?;
    let library = Library::load(path).map_err(|error| error.to_string())?;
    // SAFETY: the functions are not called.
    let exports = |name| unsafe { library.function::<extern "C" fn()>(name) }.is_ok();
    if exports("d4r_cuda_launch_counts") {
        return Err(format!("{} is this layer itself, not ZLUDA", path.display()));
    }
    if !exports("cuInit") {
        return Err(format!("{} is not a CUDA driver", path.display()));
    }
    LOG.line(format!("version {}; the backend is {}", env!("CARGO_PKG_VERSION"), path.display()));
    Ok(library)
}
