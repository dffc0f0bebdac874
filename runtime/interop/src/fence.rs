//! The one fence, with rising values, that orders a queue and HIP in both directions.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use d4r_direct3d::Named;
use windows::Win32::Foundation::HANDLE;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::System::Threading::{CreateEventW, WaitForSingleObject};
use windows::core::Owned;

use crate::{Error, Result};

/// A shared fence. Its users take turns: no value may be promised while an earlier one could still come after it.
#[derive(Debug)]
pub struct Fence {
    pub(crate) raw: ID3D12Fence,
    pub(crate) device: ID3D12Device,
    /// Outlives every wait, because D3D12 may set it after one has given up.
    event: Event,
    limit: Duration,
    /// The last value that was handed out. One whose signal failed is not used again, since it may yet arrive.
    reserved: AtomicU64,
    /// The last value that will arrive.
    promised: AtomicU64,
}

#[derive(Debug)]
struct Event(Owned<HANDLE>);

// SAFETY: any thread may wait for an event or close it.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Fence {
    /// A fence at 0. The host waits for no value longer than `limit`.
    pub fn new(device: &ID3D12Device, limit: Duration) -> Result<Self> {
        // SAFETY: the device is live, and the new event is ours.
        let (raw, event) = unsafe {
            (
                device.CreateFence(0, D3D12_FENCE_FLAG_SHARED).named("CreateFence")?,
                Event(Owned::new(CreateEventW(None, false, false, None).named("CreateEventW")?)),
            )
        };
        Ok(Self { raw, device: device.clone(), event, limit, reserved: 0.into(), promised: 0.into() })
    }

    /// Has `queue` set the next value after its work so far, and returns that value.
    pub fn signal(&self, queue: &ID3D12CommandQueue) -> Result<u64> {
        // SAFETY: both objects are live.
        self.promise(|value| Ok(unsafe { queue.Signal(&self.raw, value) }.named("the queue's Signal")?))
    }

    pub(crate) fn promise(&self, signal: impl FnOnce(u64) -> Result<()>) -> Result<u64> {
        let value = self.reserved.fetch_add(1, Relaxed) + 1;
        signal(value)?;
        self.promised.store(value, Relaxed);
        Ok(value)
    }

    /// Holds `queue`'s later work until `value`. A queue's wait has no limit, so the host waits first.
    pub fn hold(&self, queue: &ID3D12CommandQueue, value: u64) -> Result<()> {
        self.wait(value)?;
        // SAFETY: both objects are live.
        Ok(unsafe { queue.Wait(&self.raw, value) }.named("the queue's Wait")?)
    }

    /// Waits on the host until the fence has reached `value`.
    pub fn wait(&self, value: u64) -> Result<()> {
        let start = Instant::now();
        loop {
            // SAFETY: the fence is live.
            let reached = unsafe { self.raw.GetCompletedValue() };
            // A removed device sets every fence to the highest value.
            self.check_device()?;
            if reached >= value {
                return Ok(());
            }
            let Some(left) = self.limit.checked_sub(start.elapsed()) else {
                return Err(Error::Timeout { value, reached, limit: self.limit });
            };
            let milliseconds = u32::try_from(left.as_millis() + 1).unwrap_or(u32::MAX - 1);
            // SAFETY: the event lives as long as the fence.
            unsafe {
                self.raw.SetEventOnCompletion(value, *self.event.0).named("SetEventOnCompletion")?;
                WaitForSingleObject(*self.event.0, milliseconds);
            }
        }
    }

    /// Waits on the host for all that either side has promised.
    pub fn drain(&self) -> Result<()> {
        self.wait(self.promised.load(Relaxed))
    }

    /// Fails if the device was removed.
    pub fn check_device(&self) -> Result<()> {
        // SAFETY: the device is live.
        unsafe { self.device.GetDeviceRemovedReason() }.map_err(Error::Removed)
    }
}
