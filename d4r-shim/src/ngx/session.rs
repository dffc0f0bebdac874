//! What lives from `Init` to `Shutdown`, as the game's threads see it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use d4r_hip::Luid;
use d4r_interop::Fence;
use d4r_ngx::Status;
use windows::Win32::Foundation::LUID;
use windows::Win32::Graphics::Direct3D12::{ID3D12CommandQueue, ID3D12Device};

use super::engine::Engine;
use super::evaluation::Lists;
use super::identity::Identity;
use super::locked;
use super::objects::Capabilities;
use crate::failure::{Failure, Result};
use crate::request::Creation;
use crate::settings::Settings;
use crate::worker::Worker;
use crate::{LOG, commands};

static CURRENT: Mutex<Option<Arc<Session>>> = Mutex::new(None);
/// The adapters of [`hook_early`].
static HOOKED: Mutex<Vec<Luid>> = Mutex::new(Vec::new());

/// Started by the first `Init`, and never ended: joining a thread while a DLL is being unloaded would hang.
fn worker() -> Result<&'static Worker<Option<Engine>>> {
    static WORKER: OnceLock<Result<Worker<Option<Engine>>>> = OnceLock::new();
    let start = || commands::pin().map_err(Failure::from).and_then(|()| Worker::start());
    WORKER.get_or_init(start).as_ref().map_err(Failure::clone)
}

/// An adapter's LUID as HIP gives it.
pub fn luid_of(luid: LUID) -> Luid {
    Luid::from_parts(luid.LowPart, luid.HighPart)
}

fn adapter_of(device: &ID3D12Device) -> Luid {
    // SAFETY: the device is live.
    luid_of(unsafe { device.GetAdapterLuid() })
}

/// Hooks a device ahead of `Init`, which may be given another mod's proxy of it. Hooks on both would hide each other.
pub fn hook_early(device: &ID3D12Device) -> Result<()> {
    commands::install(device)?;
    let mut hooked = locked(&HOOKED);
    if !hooked.contains(&adapter_of(device)) {
        hooked.push(adapter_of(device));
    }
    Ok(())
}

fn not_started() -> Failure {
    Failure::new(Status::NOT_INITIALIZED, "NGX is not initialised")
}

pub struct Feature {
    pub id: u32,
    pub creation: Creation,
    /// Whether a frame has come through, so that its kernels are translated.
    pub is_warm: AtomicBool,
    /// A submission has no result code, so its failure is kept for the game's next call. DLSS has lost a frame.
    pub failure: OnceLock<Failure>,
    /// The frame sizes at which the core has refused its parameters. Those frames are refused before the split.
    pub refused: Mutex<BTreeMap<[u32; 2], Failure>>,
    /// The queue of the last frame, and so of its suffix.
    pub queue: Mutex<Option<ID3D12CommandQueue>>,
}

pub struct Session {
    adapter: Luid,
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub fence: Arc<Fence>,
    features: Mutex<BTreeMap<u32, Arc<Feature>>>,
    /// Held through each frame and each release, since all features share the fence.
    turn: Mutex<Lists>,
    /// Why no further frame is tried.
    ended: OnceLock<Failure>,
}

impl Session {
    /// The running session.
    pub fn current() -> Result<Arc<Self>> {
        locked(&CURRENT).clone().ok_or_else(not_started)
    }

    /// Starts the runtime, unless it runs on this adapter. One whose device was removed is replaced.
    pub fn start(device: ID3D12Device, identity: Identity) -> Result<()> {
        Self::leave_removed_device();
        let mut current = locked(&CURRENT);
        if let Some(session) = &*current {
            return session.check_device(&device).and_then(|()| session.check());
        }
        let settings = Settings::from_env()?;
        match if locked(&HOOKED).contains(&adapter_of(&device)) { Ok(()) } else { commands::install(&device) } {
            Err(off @ commands::Error::Off) => LOG.line(format!("warning: {off}")),
            other => other?,
        }
        let fence = Arc::new(Fence::new(&device, settings.wait_limit)?);
        let (luid, given, shared) = (adapter_of(&device), settings.clone(), fence.clone());
        let capabilities = worker()?.run("starting", settings.long_limit(), move |engine| {
            // One that is still here had work that never ended.
            std::mem::forget(engine.take());
            let (started, capabilities) = Engine::start(given, identity, luid, shared)?;
            *engine = Some(started);
            Ok(capabilities)
        })?;
        let (features, turn, ended) = Default::default();
        *current = Some(Arc::new(Self { adapter: luid, settings, capabilities, fence, features, turn, ended }));
        Ok(())
    }

    /// Ends a session whose device was removed. D3D12 makes no new device while anything holds the old one.
    pub fn leave_removed_device() {
        let mut current = locked(&CURRENT);
        if let Some(lost) = current.take_if(|session| session.fence.check_device().is_err()) {
            let how = lost.end().map_or_else(|failure| failure.text, |()| "all is freed".into());
            LOG.line(format!("the D3D12 device was removed, so NGX needs a new Init; {how}"));
        }
    }

    /// Ends the running session, if there is one and it is `device`'s. Returns whether none is left.
    pub fn stop(device: Option<&ID3D12Device>) -> (bool, Result<()>) {
        let mut current = locked(&CURRENT);
        let session = current.take_if(|session| device.is_none_or(|device| session.check_device(device).is_ok()));
        (current.is_none(), session.map_or(Ok(()), Self::end))
    }

    fn end(self: Arc<Self>) -> Result<()> {
        let mut lists = locked(&self.turn);
        let _ = self.ended.set(not_started());
        let features = std::mem::take(&mut *locked(&self.features));
        if let Err(failure) = self.settle(features.values()) {
            std::mem::forget(std::mem::take(&mut *lists));
            return Err(failure);
        }
        *lists = Lists::default();
        // Counting also frees the suffixes of released lists.
        commands::live_recordings();
        worker()?.run("shutting down", self.settings.wait_limit, |engine| engine.take().map_or(Ok(()), Engine::stop))
    }

    /// Waits until no queue uses what the shim owns, and the features' suffixes have run. If that fails, memory is
    /// better leaked than freed.
    fn settle<'a>(&self, features: impl IntoIterator<Item = &'a Arc<Feature>>) -> Result<()> {
        let mut queues = features.into_iter().filter_map(|feature| locked(&feature.queue).take());
        let passed = |queue| self.fence.wait(self.fence.signal(&queue)?);
        match self.fence.drain().and_then(|()| queues.try_for_each(passed)) {
            Ok(()) | Err(d4r_interop::Error::Removed(_)) => Ok(()),
            Err(error) => Err(Failure::from(error).after("nothing is freed, since the GPU may still use it")),
        }
    }

    /// D3D12 has one device for each adapter, but other mods wrap it, so adapters are compared.
    pub fn check_device(&self, device: &ID3D12Device) -> Result<()> {
        let (own, other) = (self.adapter, adapter_of(device));
        if own == other {
            Ok(())
        } else {
            Err(Failure::invalid(format!("NGX runs on the adapter {own}, not on {other}")))
        }
    }

    /// Fails if no frame can run any more.
    pub fn check(&self) -> Result<()> {
        self.ended
            .get()
            .map_or_else(|| self.noted(self.fence.check_device().map_err(Failure::from)), |why| Err(why.clone()))
    }

    /// Keeps a fatal failure, which ends all frames.
    pub fn noted<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|failure| {
            if failure.is_fatal {
                let _ = self.ended.set(failure.clone().after("DLSS has stopped"));
            }
        })
    }

    /// Waits for other threads' frames.
    pub fn turn(&self) -> Result<MutexGuard<'_, Lists>> {
        let turn = locked(&self.turn);
        self.check().map(|()| turn)
    }

    /// Runs a job on the worker. The caller holds [`Self::turn`], so no `Shutdown` or new `Init` replaces the engine.
    pub fn on_engine<R: Send + 'static>(
        &self,
        what: &'static str,
        limit: Duration,
        job: impl FnOnce(&mut Engine) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        self.noted(worker()?.run(what, limit, |engine| job(engine.as_mut().ok_or_else(not_started)?)))
    }

    /// Creates a feature, and returns its id. No id is used twice in a process.
    pub fn create(&self, creation: Creation) -> Result<u32> {
        static LAST_ID: AtomicU32 = AtomicU32::new(0);
        let _turn = self.turn()?;
        let id = LAST_ID.fetch_add(1, Relaxed) + 1;
        self.on_engine("creating the feature", self.settings.long_limit(), move |engine| engine.create(id, &creation))?;
        let (is_warm, failure, refused, queue) = Default::default();
        let feature = Feature { id, creation, is_warm, failure, refused, queue };
        locked(&self.features).insert(id, Arc::new(feature));
        Ok(id)
    }

    pub fn feature(&self, id: u32) -> Result<Arc<Feature>> {
        let unknown = || Failure::new(Status::FEATURE_NOT_FOUND, "the handle is not that of a live feature");
        locked(&self.features).get(&id).cloned().ok_or_else(unknown)
    }

    /// Waits for submitted work, since OptiScaler frees its textures next, and frees the feature.
    pub fn release(&self, id: u32) -> Result<()> {
        let _turn = locked(&self.turn);
        let feature = self.feature(id)?;
        locked(&self.features).remove(&id);
        self.noted(self.settle([&feature]))?;
        self.on_engine("releasing the feature", self.settings.wait_limit, move |engine| engine.release(id))
    }
}
