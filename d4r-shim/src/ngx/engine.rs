//! What the worker owns: HIP, CUDA, NVIDIA's core and the features.

use std::collections::BTreeMap;
use std::sync::Arc;

use d4r_cuda_api::{Context, Driver};
use d4r_hip::library::own_file;
use d4r_hip::{Luid, Runtime};
use d4r_interop::{Bridge, Fence, Form, PixelKernels, Transfer};
use d4r_ngx::Status;
use d4r_settings::{InitForm, Layout};

use super::core::Core;
use super::identity::{Identity, Name};
use super::instance::Instance;
use super::objects::Capabilities;
use crate::LOG;
use crate::failure::{Failure, Result};
use crate::request::{Creation, Frame};
use crate::settings::{Settings, pixel_kernels};

/// Only [`Engine::stop`] frees the core's part.
pub struct Engine {
    instances: BTreeMap<u32, Instance>,
    core: Core,
    bridge: Bridge,
    context: Context,
    settings: Settings,
}

impl Engine {
    /// Starts each layer on the adapter with this LUID, from the bottom up.
    pub fn start(
        settings: Settings,
        identity: Identity,
        luid: Luid,
        fence: Arc<Fence>,
    ) -> Result<(Self, Capabilities)> {
        let runtime = Runtime::load(&settings.hip_root)?;
        let unsupported = format!("the game's adapter, LUID {luid}, is not a card that HIP and d4r can use");
        let device =
            runtime.dlss_device_at(luid)?.ok_or_else(|| Failure::new(Status::FEATURE_NOT_SUPPORTED, unsupported))?;
        runtime.select(&device)?;
        let version = runtime.version()?;
        LOG.line(format!("{} ({}), HIP {version} from {}", device.name, device.arch_name, runtime.path().display()));
        if version.leaks_mapped_buffers() {
            LOG.line(format!(
                "warning: HIP {version} leaks each shared buffer, so every change of size loses video memory"
            ));
        }
        if runtime.dlss_device()?.luid != luid {
            LOG.line("warning: the game is on the second of two RDNA4 cards, and NVAPI describes the first".into());
        }
        let file = pixel_kernels(device.target().expect("a device for DLSS has a target"))?;
        let code = std::fs::read(&file).map_err(|error| Failure::platform(format!("{}: {error}", file.display())))?;
        let bridge = Bridge::new(&runtime, fence, PixelKernels::load(&runtime, code)?)?;

        let driver = Driver::load(&settings.cuda)?;
        let context = Context::primary(&driver, &driver.device_at(device.pci)?)?;
        context.make_current()?;

        if matches!(identity.name, Name::App(_)) && settings.init_form == InitForm::Driver {
            let beside = own_file().map(|shim| shim.with_file_name(Layout::DLSS)).filter(|file| !file.exists());
            beside.inspect(|file| {
                LOG.line(format!("warning: the core may look for {}, which is missing", file.display()))
            });
        }
        let core = Core::start(identity, &settings)?;
        match core.capabilities() {
            Ok(capabilities) => {
                Ok((Self { instances: BTreeMap::new(), core, bridge, context, settings }, capabilities))
            }
            Err(failure) => {
                let _ = core.shut_down();
                Err(failure)
            }
        }
    }

    pub fn create(&mut self, id: u32, creation: &Creation) -> Result<()> {
        self.instances.insert(id, Instance::new(&self.core, &self.context, creation)?);
        Ok(())
    }

    pub fn prepare(&mut self, id: u32, forms: &[Form]) -> Result<Vec<Transfer>> {
        self.instances.get_mut(&id).ok_or_else(released)?.prepare(&self.bridge, &self.context, forms)
    }

    /// Evaluates what a queue brought before the fence's `value`. Returns the value after which it can fetch the output.
    pub fn evaluate(&mut self, id: u32, frame: &Frame, value: u64) -> Result<u64> {
        let instance = self.instances.get(&id).ok_or_else(released)?;
        self.bridge.acquire(value)?;
        instance.evaluate(&self.core, &mut self.bridge, &self.context, frame, &self.settings)?;
        Ok(self.bridge.release()?)
    }

    pub fn release(&mut self, id: u32) -> Result<()> {
        self.instances.remove(&id).ok_or_else(released)?.release(&self.core)
    }

    /// Frees everything, whatever fails, and returns the first failure.
    pub fn stop(self) -> Result<()> {
        let released: Vec<_> = self.instances.into_values().map(|instance| instance.release(&self.core)).collect();
        released.into_iter().chain([self.core.shut_down()]).collect()
    }
}

fn released() -> Failure {
    Failure::new(Status::FEATURE_NOT_FOUND, "the feature was released")
}
