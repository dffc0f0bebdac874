//! Start-up: each layer in turn, from the bottom up.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use d4r_cuda_api::{Context, Driver};
use d4r_hip::{Device, Luid, Runtime, Stream};
use d4r_interop::{Converter, PixelKernels};
use d4r_loader::{Library, own_file};
use d4r_ngx::Status;
use d4r_settings::{InitForm, Layout, variable};
use windows::core::HSTRING;

use super::core::Core;
use super::identity::{Identity, Name};
use super::nvapi;
use crate::LOG;
use crate::failure::{Failure, Result};
use crate::settings::{Settings, hip_root, pixel_kernels};

/// All that features share. Only [`Core::shut_down`] frees the core's part.
pub struct Layers {
    pub core: Core,
    /// On the null stream, as CUDA's copies and DLSS's launches are, so that our steps need no wait between them.
    pub converter: Converter,
    pub context: Context,
    pub settings: Settings,
    pub may_leak_buffers: bool,
}

impl Layers {
    pub fn start(settings: Settings, identity: Identity, adapter: Luid) -> Result<Self> {
        let runtime = Runtime::load(&settings.hip_root)?;
        let device = device_of(&runtime, adapter)?;
        runtime.select(&device)?;
        let version = runtime.version()?;
        LOG.line(format!("{} ({}), HIP {version} from {}", device.name, device.arch_name, runtime.path().display()));
        if version.leaks_mapped_buffers() {
            LOG.line(format!("warning: HIP {version} leaks each shared buffer, so d4r keeps them and uses them again"));
        }
        // Nothing says which source the driver's HIP was built from.
        let may_leak_buffers =
            version.leaks_mapped_buffers() || d4r_hip::driver_root().is_some_and(|root| root == settings.hip_root);
        let file = pixel_kernels(device.target().expect("a device for DLSS has a target"))?;
        let code = std::fs::read(&file).map_err(|error| Failure::platform(format!("{}: {error}", file.display())))?;
        let converter = Converter::new(&runtime, PixelKernels::load(&runtime, code)?, Stream::null(&runtime))?;
        let context = start_cuda(&settings, &device)?;
        let core = start_core(&settings, identity, &device)?;
        Ok(Self { core, converter, context, settings, may_leak_buffers })
    }
}

/// Fails unless DLSS can run on this adapter. It starts only HIP.
pub fn check_adapter(adapter: Luid) -> Result<()> {
    device_of(&Runtime::load(&hip_root()?)?, adapter).map(drop)
}

fn device_of(runtime: &Runtime, adapter: Luid) -> Result<Device> {
    let unknown = format!("the game's adapter, LUID {adapter}, is not a card that HIP and d4r can use");
    d4r_interop::device_of(runtime, adapter)?.ok_or_else(|| Failure::new(Status::FEATURE_NOT_SUPPORTED, unknown))
}

/// Tells one of our layers its installation and the game's card. Another driver or NVAPI has no such export.
fn introduce(layer: &Library, settings: &Settings, device: &Device) {
    let folder = settings.installation.as_ref().map_or_else(HSTRING::new, |layout| layout.folder.as_path().into());
    // SAFETY: that is the export's type, and the folder is terminated.
    unsafe {
        if let Ok(start) = layer.function::<d4r_dll::Start>(d4r_dll::START) {
            start(folder.as_ptr(), device.ordinal);
        }
    }
}

/// ZLUDA reads only the environment: its cache's folder at a time of its own, and `HIP_PATH` as it starts, for maths
/// libraries that must not be another HIP's.
fn start_cuda(settings: &Settings, device: &Device) -> Result<Context> {
    introduce(&Library::load(&settings.cuda)?, settings, device);
    if let Some(cache) = &settings.cache {
        set_variable(variable::ZLUDA_CACHE_DIR, Some(cache.as_ref()));
    }
    let _root = Loan::new(variable::HIP_PATH, &settings.hip_root);
    let driver = Driver::load(&settings.cuda)?;
    Ok(Context::primary(&driver, &driver.device_at(device.pci)?)?)
}

/// These may ask CUDA as they load, so a context is current.
fn start_core(settings: &Settings, identity: Identity, device: &Device) -> Result<Core> {
    let nvapi = Library::load_exactly(&settings.nvapi)?;
    introduce(&nvapi, settings, device);
    nvapi::reserve_for_this_thread(&nvapi)?;
    Library::load_exactly(&settings.dlss)?;
    let core = {
        // A patched OptiScaler spares the file that this names.
        let _core = Loan::new(variable::NGX_CORE, &settings.core);
        Library::load_exactly(&settings.core)?
    };
    match (&identity.name, settings.init_form, own_file().map(|shim| shim.with_file_name(Layout::DLSS))) {
        (Name::App(_), InitForm::Driver, Some(file)) if !file.exists() => {
            LOG.line(format!("warning: the core may look for {}, which is missing", file.display()));
        }
        (Name::App(_), InitForm::Sdk, _) => LOG.line("warning: InitForm is sdk, which no known core takes".into()),
        _ => {}
    }
    Core::start(&core, identity, settings)
}

/// One of the game's variables, changed until this is dropped.
struct Loan(&'static str, Option<OsString>);

impl Loan {
    fn new(name: &'static str, value: &Path) -> Self {
        let loan = Self(name, env::var_os(name));
        set_variable(name, Some(value.as_ref()));
        loan
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        set_variable(self.0, self.1.as_deref());
    }
}

fn set_variable(name: &str, value: Option<&OsStr>) {
    // SAFETY: on Windows the environment is locked.
    unsafe { value.map_or_else(|| env::remove_var(name), |value| env::set_var(name, value)) }
}
