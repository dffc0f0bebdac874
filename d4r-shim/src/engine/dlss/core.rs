//! The calls to NVIDIA's core, on its CUDA path.

use std::ffi::{c_char, c_void};
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use d4r_loader::Library;
use d4r_ngx::{CommonInfo, Handle, Parameters, ParametersRef, SUPER_SAMPLING, Status};
use d4r_settings::InitForm;

use super::capabilities::Capabilities;
use super::identity::{Identity, Name};
use crate::failure::{Failure, Result};
use crate::settings::Settings;

type Raw = *mut c_void;
type InitDriver = unsafe extern "C" fn(u64, *const u16, u32) -> Status;
type InitSdk = unsafe extern "C" fn(u64, *const u16, *const CommonInfo, u32) -> Status;
type InitProject =
    unsafe extern "C" fn(*const c_char, i32, *const c_char, *const u16, u32, *const CommonInfo) -> Status;
type GiveParameters = unsafe extern "C" fn(*mut Raw) -> Status;

/// What `Init` is given. The core keeps pointers into it until `Shutdown`.
struct Arguments {
    name: Name,
    data: Vec<u16>,
    _folders: Vec<Vec<u16>>,
    _pointers: Vec<*const u16>,
    common: Box<CommonInfo>,
}

impl Arguments {
    fn new(identity: Identity, settings: &Settings) -> Self {
        let wide = |path: &Path| path.as_os_str().encode_wide().chain([0]).collect::<Vec<_>>();
        let search = settings.dlss.parent().into_iter().chain(identity.search.iter().map(AsRef::as_ref));
        let folders: Vec<_> = search.map(wide).collect();
        let pointers: Vec<_> = folders.iter().map(|folder| folder.as_ptr()).collect();
        let (log, log_level, only_this_log) = identity.log;
        let (paths, path_count) = (pointers.as_ptr(), pointers.len() as u32);
        Self {
            name: identity.name,
            data: wide(&settings.data.clone().or(identity.data).unwrap_or_else(std::env::temp_dir)),
            common: Box::new(CommonInfo { paths, path_count, internal: null_mut(), log, log_level, only_this_log }),
            _folders: folders,
            _pointers: pointers,
        }
    }
}

/// The core between its `Init` and [`Core::shut_down`].
pub struct Core {
    allocate: GiveParameters,
    capabilities: GiveParameters,
    destroy: unsafe extern "C" fn(Raw) -> Status,
    create: unsafe extern "C" fn(u32, Raw, *mut *mut Handle) -> Status,
    evaluate: unsafe extern "C" fn(*mut Handle, Raw, Raw) -> Status,
    release: unsafe extern "C" fn(*mut Handle) -> Status,
    shutdown: unsafe extern "C" fn() -> Status,
    arguments: Arguments,
}

fn check(call: &str, status: Status) -> Result<()> {
    let passed_on = if status.is_failure() { status } else { Status::FAIL };
    if status == Status::SUCCESS {
        Ok(())
    } else {
        Err(Failure::new(passed_on, format!("the core's {call}: {status}")))
    }
}

impl Core {
    /// Initialises the core in `library`.
    pub fn start(library: &Library, identity: Identity, settings: &Settings) -> Result<Self> {
        const INIT: &str = "NVSDK_NGX_CUDA_Init";
        let version = identity.sdk_version;
        // SAFETY: each name has that type, the user has chosen the form of `Init`, and its arguments live in `core`.
        unsafe {
            let core = Self {
                allocate: library.function("NVSDK_NGX_CUDA_AllocateParameters")?,
                capabilities: library.function("NVSDK_NGX_CUDA_GetCapabilityParameters")?,
                destroy: library.function("NVSDK_NGX_CUDA_DestroyParameters")?,
                create: library.function("NVSDK_NGX_CUDA_CreateFeature")?,
                evaluate: library.function("NVSDK_NGX_CUDA_EvaluateFeature")?,
                release: library.function("NVSDK_NGX_CUDA_ReleaseFeature")?,
                shutdown: library.function("NVSDK_NGX_CUDA_Shutdown")?,
                arguments: Arguments::new(identity, settings),
            };
            let (data, common) = (core.arguments.data.as_ptr(), &raw const *core.arguments.common);
            match (&core.arguments.name, settings.init_form) {
                (Name::Project { id, engine, engine_version }, _) => {
                    let init = library.function::<InitProject>("NVSDK_NGX_CUDA_Init_ProjectID")?;
                    check("Init_ProjectID", init(id.as_ptr(), *engine, engine_version.as_ptr(), data, version, common))
                }
                (&Name::App(id), InitForm::Driver) => {
                    check("Init, in the driver's form", library.function::<InitDriver>(INIT)?(id, data, version))
                }
                (&Name::App(id), InitForm::Sdk) => {
                    check("Init, in the SDK's form", library.function::<InitSdk>(INIT)?(id, data, common, version))
                }
            }?;
            Ok(core)
        }
    }

    /// Fails if the core has not found DLSS, or will not run it.
    pub fn capabilities(&self) -> Result<Capabilities> {
        let object = Self::object("GetCapabilityParameters", self.capabilities)?;
        let capabilities = Capabilities::read(object.parameters());
        let destroyed = self.destroy(object);
        capabilities.and_then(|capabilities| destroyed.map(|()| capabilities))
    }

    pub fn allocate(&self) -> Result<CoreObject> {
        Self::object("AllocateParameters", self.allocate)
    }

    fn object(call: &str, give: GiveParameters) -> Result<CoreObject> {
        let mut object = null_mut();
        // SAFETY: the output is writable, and the core's objects live until they are destroyed.
        let object = unsafe { check(call, give(&mut object)).map(|()| Parameters::from_raw(object)) }?;
        object.map(CoreObject).ok_or_else(|| Failure::platform(format!("the core's {call} gave no object")))
    }

    pub fn destroy(&self, object: CoreObject) -> Result<()> {
        // SAFETY: the object is live.
        check("DestroyParameters", unsafe { (self.destroy)(object.0.as_raw()) })
    }

    pub fn create(&self, object: &CoreObject) -> Result<CoreFeature> {
        let mut handle = null_mut();
        // SAFETY: the object is live, and the output is writable.
        check("CreateFeature", unsafe { (self.create)(SUPER_SAMPLING, object.0.as_raw(), &mut handle) })?;
        Ok(CoreFeature(handle))
    }

    /// # Safety
    /// Each image in `object` is the address of a live texture's or surface's handle.
    pub unsafe fn evaluate(&self, feature: &CoreFeature, object: &CoreObject) -> Result<()> {
        // SAFETY: the caller's promise.
        check("EvaluateFeature", unsafe { (self.evaluate)(feature.0, object.0.as_raw(), null_mut()) })
    }

    pub fn release(&self, feature: CoreFeature) -> Result<()> {
        // SAFETY: the handle is the core's, and this is its last use.
        check("ReleaseFeature", unsafe { (self.release)(feature.0) })
    }

    pub fn shut_down(self) -> Result<()> {
        // SAFETY: the core is initialised.
        let result = check("Shutdown", unsafe { (self.shutdown)() });
        if result.is_err() {
            // The core may still read them.
            std::mem::forget(self.arguments);
        }
        result
    }
}

/// The core's handle of a feature.
pub struct CoreFeature(*mut Handle);

/// One of the core's parameter objects, until [`Core::destroy`] takes it.
pub struct CoreObject(Parameters);

impl CoreObject {
    pub fn parameters(&self) -> ParametersRef<'_> {
        self.0
    }
}
