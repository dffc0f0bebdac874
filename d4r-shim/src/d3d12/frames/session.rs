//! What lives from `Init` to `Shutdown`, as the game's threads see it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use d4r_hip::Luid;
use d4r_interop::{ExportedBuffer, Timeline, luid_of};
use d4r_ngx::Status;
use windows::Win32::Graphics::Direct3D12::ID3D12Device;

use super::buffers::{Supply, drop_lost_spares};
use super::feature::{Feature, Host, finish_freeing, let_go};
use super::ticket;
use crate::d3d12::lists;
use crate::engine::dlss::{Capabilities, Dlss, Identity, worker};
use crate::failure::{Failure, Result};
use crate::request::Creation;
use crate::settings::Settings;
use crate::{LOG, locked};

/// The adapters of [`hook_early`].
static HOOKED: Mutex<Vec<Luid>> = Mutex::new(Vec::new());

fn adapter_of(device: &ID3D12Device) -> Luid {
    // SAFETY: the device is live.
    luid_of(unsafe { device.GetAdapterLuid() })
}

/// Hooks a device ahead of `Init`, which may be given another mod's proxy of it. Hooks on both would hide each other.
pub fn hook_early(device: &ID3D12Device) -> Result<()> {
    lists::install(&lists::unwrapped(device))?;
    let (adapter, mut hooked) = (adapter_of(device), locked(&HOOKED));
    if !hooked.contains(&adapter) {
        hooked.push(adapter);
    }
    Ok(())
}

/// Frees what features have left behind, once the queues have finished with it or its device is gone.
pub fn tidy_up(limit: Duration) -> Result<()> {
    if ticket::retire(Vec::new()) | drop_lost_spares() {
        worker()?.post("freeing buffers", limit, Dlss::sweep);
    }
    Ok(())
}

pub struct Session {
    host: Arc<Host>,
    adapter: Luid,
    pub capabilities: Capabilities,
    features: Mutex<BTreeMap<u32, Arc<Feature>>>,
}

impl Session {
    /// Hooks the device, and starts the engine on its adapter.
    pub fn start(device: &ID3D12Device, identity: Identity) -> Result<Self> {
        let (settings, device) = (Settings::from_env()?, lists::unwrapped(device));
        let adapter = adapter_of(&device);
        let is_hooked = locked(&HOOKED).contains(&adapter);
        match if is_hooked { Ok(()) } else { lists::install(&device) } {
            Err(off @ lists::Error::Off) => LOG.line(format!("warning: {off}")),
            other => other?,
        }
        let (worker, given) = (worker()?, settings.clone());
        let capabilities =
            worker.run("starting", settings.long_limit(), move |dlss| dlss.start(given, identity, adapter))?;
        let fence = Timeline::new(&device).and_then(|fence| fence.share()).map_err(Failure::from);
        let owner = device.clone();
        let buffer = move |size| Ok(ExportedBuffer::new(&owner, size)?.share().clone());
        let is_reusing =
            worker.run("trying to share", settings.long_limit(), |dlss| dlss.check_sharing(fence, buffer))?;
        let supply = Supply { device, is_reusing };
        let host = Arc::new(Host { supply, settings, stop: Default::default() });
        Ok(Self { host, adapter, capabilities, features: Mutex::default() })
    }

    pub fn settings(&self) -> &Settings {
        &self.host.settings
    }

    /// D3D12 has one device for each adapter, but other mods wrap it, so adapters are compared.
    pub fn check_adapter(&self, device: &ID3D12Device) -> Result<()> {
        let (own, other) = (self.adapter, adapter_of(device));
        let elsewhere = || Failure::invalid(format!("NGX runs on the adapter {own}, not on {other}"));
        (own == other).then_some(()).ok_or_else(elsewhere)
    }

    /// Fails if the device was removed.
    pub fn check_device(&self) -> Result<()> {
        self.host.check_device()
    }

    /// Fails if no frame can run any more.
    pub fn check(&self) -> Result<()> {
        self.host.check()
    }

    /// Creates a feature, and returns its id. No id is used twice in a process.
    pub fn create(&self, creation: Creation) -> Result<u32> {
        static LAST_ID: AtomicU32 = AtomicU32::new(0);
        self.check()?;
        let (id, limit) = (LAST_ID.fetch_add(1, Relaxed) + 1, self.settings().long_limit());
        self.host.stop.noted(worker()?.run("creating the feature", limit, move |dlss| dlss.create(id, &creation)))?;
        locked(&self.features).insert(id, Arc::new(Feature::new(id, creation, self.host.clone())));
        Ok(id)
    }

    pub fn feature(&self, id: u32) -> Result<Arc<Feature>> {
        locked(&self.features).get(&id).cloned().ok_or_else(unknown)
    }

    pub fn feature_ids(&self) -> Vec<u32> {
        locked(&self.features).keys().copied().collect()
    }

    /// Waits for the feature's submitted work, and frees it even if that fails.
    pub fn release(&self, id: u32) -> Result<()> {
        let feature = locked(&self.features).remove(&id).ok_or_else(unknown)?;
        let drained = feature.drain();
        let freed = worker()?.post("releasing the feature", self.settings().wait_limit, move |dlss| dlss.release(id));
        drained.and(self.host.stop.noted(finish_freeing(freed)))
    }

    /// Frees everything, whatever fails, and returns the first failure.
    pub fn end(self: Arc<Self>) -> Result<()> {
        self.host.stop.set(Failure::not_started());
        let features = std::mem::take(&mut *locked(&self.features));
        let drained: Vec<_> = features.values().map(|feature| feature.drain()).collect();
        // Counting also frees the suffixes of released lists.
        lists::live_recordings();
        drop_lost_spares();
        let stopped = finish_freeing(worker()?.post("shutting down", self.settings().wait_limit, Dlss::stop));
        let_go(move || drop((features, self)));
        drained.into_iter().chain([stopped]).collect()
    }
}

fn unknown() -> Failure {
    Failure::new(Status::FEATURE_NOT_FOUND, "the handle is not that of a live feature")
}
