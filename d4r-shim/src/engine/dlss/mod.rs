//! What the worker owns: HIP, CUDA, NVIDIA's core and the features. It sees D3D12's objects only as shared handles.
//!
//! | Module | Job |
//! |---|---|
//! | `start`, `nvapi` | loading each layer; seeing that the core gets our NVAPI |
//! | `core`, `identity`, `capabilities` | the calls to NVIDIA's core, what its `Init` is told, and what it offers |
//! | `instance`, `imports` | one feature's images and its frames; HIP's ends of the shared buffers and fences |

mod capabilities;
mod core;
mod identity;
mod imports;
mod instance;
mod nvapi;
mod start;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use capabilities::Capabilities;
use d4r_hip::Luid;
use d4r_interop::{Semaphore, Share};
use d4r_ngx::Status;
pub use identity::{Identity, Name};
pub use instance::{Mark, Work};
pub use start::check_adapter;

use self::imports::Imports;
use self::instance::Instance;
use self::start::Layers;
use super::worker::Worker;
use crate::failure::{Failure, Result};
use crate::request::Creation;
use crate::settings::Settings;

/// Started by the first `Init`, and never ended: joining a thread while a DLL is being unloaded would hang.
pub fn worker() -> Result<&'static Worker<Dlss>> {
    static WORKER: OnceLock<Result<Worker<Dlss>>> = OnceLock::new();
    WORKER
        .get_or_init(|| d4r_loader::pin().map_err(Failure::platform).and_then(|()| Worker::start()))
        .as_ref()
        .map_err(Failure::clone)
}

/// The worker's state.
#[derive(Default)]
pub struct Dlss {
    instances: BTreeMap<u32, Instance>,
    layers: Option<Layers>,
    /// These outlast a shutdown, since the front may keep its buffers for the next start.
    imports: Imports,
    /// What [`Self::check_sharing`] has found. Each further trial on a HIP that leaks would cost memory.
    leaks: Option<bool>,
}

impl Dlss {
    /// Starts each layer on this adapter.
    pub fn start(&mut self, settings: Settings, identity: Identity, adapter: Luid) -> Result<Capabilities> {
        // Any that are still here came from a call that outlasted its limit.
        let _ = self.stop();
        let layers = self.layers.insert(Layers::start(settings, identity, adapter)?);
        layers.core.capabilities().inspect_err(|_| drop(self.stop()))
    }

    /// Fails, and stops, unless HIP can import what the front makes. Says whether it may leak the buffers that it maps.
    pub fn check_sharing(
        &mut self,
        fence: Result<Arc<Share>>,
        buffer: impl Fn(u64) -> Result<Arc<Share>>,
    ) -> Result<bool> {
        let layers = self.layers.as_ref().ok_or_else(Failure::not_started)?;
        let (runtime, known) = (layers.converter.runtime(), layers.may_leak_buffers.then_some(true).or(self.leaks));
        let imported = fence.and_then(|fence| Ok(Semaphore::import(runtime, fence).map(drop)?));
        match imported.and_then(|()| known.map_or_else(|| imports::leaks(runtime, buffer), Ok)) {
            Ok(leaks) => Ok(*self.leaks.insert(leaks)),
            Err(failure) => self.stop().and(Err(failure)),
        }
    }

    pub fn create(&mut self, id: u32, creation: &Creation) -> Result<()> {
        let layers = self.layers.as_ref().ok_or_else(Failure::not_started)?;
        self.instances.insert(id, Instance::new(layers, creation)?);
        Ok(())
    }

    pub fn evaluate(&mut self, id: u32, work: Work, is_wanted: &dyn Fn() -> bool) -> Result<()> {
        let (instance, layers) = self.instances.get_mut(&id).zip(self.layers.as_mut()).ok_or_else(released)?;
        self.imports.sweep();
        instance.evaluate(layers, &mut self.imports, work, is_wanted)
    }

    pub fn release(&mut self, id: u32) -> Result<()> {
        let (instance, layers) = self.instances.remove(&id).zip(self.layers.as_ref()).ok_or_else(released)?;
        self.imports.sweep();
        instance.release(&layers.core)
    }

    /// Lets go of the buffers and fences that the front has let go of.
    pub fn sweep(&mut self) -> Result<()> {
        self.imports.sweep();
        Ok(())
    }

    /// Frees everything, whatever fails, and returns the first failure.
    pub fn stop(&mut self) -> Result<()> {
        self.imports.sweep();
        let Some(layers) = self.layers.take() else { return Ok(()) };
        let instances = std::mem::take(&mut self.instances).into_values();
        let released: Vec<_> = instances.map(|instance| instance.release(&layers.core)).collect();
        released.into_iter().chain([layers.core.shut_down()]).collect()
    }
}

pub fn released() -> Failure {
    Failure::new(Status::FEATURE_NOT_FOUND, "the feature was released")
}
