//! The layer's state. It starts at the first call, never while the DLL is being loaded.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use d4r_hip::Runtime;
use d4r_hip::library::Library;

use crate::abi::{Array3dDescriptor, Handle};
use crate::bitcode::Linker;
use crate::capture::Captures;
use crate::error::{Error, NOT_SUPPORTED, Result};
use crate::functions::Function;
use crate::modules::Module;
use crate::objects::{Surface, Texture};
use crate::registry::Registry;
use crate::settings::Settings;
use crate::table::Backend;
use crate::{LOG, location};

pub static LAYER: LazyLock<Layer> = LazyLock::new(Layer::start);

pub struct Layer {
    pub settings: Settings,
    pub backend: Backend,
    pub linker: Option<Linker>,
    hip: Option<Runtime>,
    pub arrays: Registry<Array3dDescriptor>,
    pub textures: Registry<Texture>,
    pub surfaces: Registry<Surface>,
    pub modules: Registry<Module>,
    pub functions: Registry<Arc<Function>>,
    /// Each device's primary context, once it has been retained.
    pub primaries: Mutex<BTreeMap<i32, Handle>>,
    pub captures: Captures,
}

impl Layer {
    fn start() -> Self {
        let settings = Settings::load();
        // ZLUDA takes a HIP that is already loaded, so loading ours first keeps one runtime in the process.
        let hip = settings.amd.then(|| load_hip(settings.hip_root.as_deref())).flatten();
        let library = load_backend(settings.backend.clone().or_else(location::default_backend).as_deref());
        let library = library.map_err(|reason| LOG.line(format!("cannot start: {reason}"))).ok();
        Self {
            settings,
            backend: library.as_ref().map(Backend::of).unwrap_or_default(),
            linker: library.as_ref().and_then(Linker::of),
            hip,
            arrays: Registry::default(),
            textures: Registry::default(),
            surfaces: Registry::default(),
            modules: Registry::default(),
            functions: Registry::default(),
            primaries: Mutex::default(),
            captures: Captures::default(),
        }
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
        Err(error) => format!("surfaces and native kernels are off: {error}"),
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
