//! D3D12's end of a shared fence, and the events that it sets.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::Arc;
use std::time::{Duration, Instant};

use d4r_direct3d::{Named, rouse_queues};
use windows::Win32::Foundation::HANDLE;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::System::Threading::{CreateEventW, SetEvent, WaitForSingleObject};

use crate::{Error, Result, Share};

/// How often a wait asks whether the device is still there.
const TICK: Duration = Duration::from_millis(100);

/// An event that ends one wait each time that it is set.
#[derive(Debug)]
pub struct Event(OwnedHandle);

impl Event {
    /// An event that is not set.
    pub fn new() -> Result<Self> {
        // SAFETY: there are no pointers, and the new handle is ours.
        unsafe {
            Ok(Self(OwnedHandle::from_raw_handle(CreateEventW(None, false, false, None).named("CreateEventW")?.0)))
        }
    }

    fn handle(&self) -> HANDLE {
        HANDLE(self.0.as_raw_handle())
    }

    /// Ends the present wait, or else the next.
    pub fn set(&self) {
        // SAFETY: the handle is open, so this cannot fail.
        let _ = unsafe { SetEvent(self.handle()) };
    }

    /// Waits until it is set, for at most `limit`.
    pub fn wait(&self, limit: Duration) {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.handle(), u32::try_from(limit.as_millis()).unwrap_or(u32::MAX - 1)) };
    }
}

/// A fence that HIP can import. A clone is the same fence.
#[derive(Clone, Debug)]
pub struct Timeline {
    raw: ID3D12Fence,
    pub(crate) device: ID3D12Device,
}

impl Timeline {
    /// A fence at 0.
    pub fn new(device: &ID3D12Device) -> Result<Self> {
        // SAFETY: the device is live.
        let raw = unsafe { device.CreateFence(0, D3D12_FENCE_FLAG_SHARED) }.named("CreateFence")?;
        Ok(Self { raw, device: device.clone() })
    }

    /// A new handle for HIP to import.
    pub fn share(&self) -> Result<Arc<Share>> {
        Share::new(&self.device, &self.raw, [0; 2])
    }

    /// Its value. A removed device's fences have the highest.
    pub fn reached(&self) -> u64 {
        // SAFETY: the fence is live.
        unsafe { self.raw.GetCompletedValue() }
    }

    /// Sets the value from the host.
    pub fn set(&self, value: u64) -> Result<()> {
        // SAFETY: the fence is live.
        Ok(unsafe { self.raw.Signal(value) }.named("the fence's Signal")?)
    }

    /// Has `queue` set the value after its work so far.
    pub fn signal_on(&self, queue: &ID3D12CommandQueue, value: u64) -> Result<()> {
        // SAFETY: both objects are live.
        Ok(unsafe { queue.Signal(&self.raw, value) }.named("the queue's Signal")?)
    }

    /// Holds `queue`'s later work until the value is reached, which has no limit.
    pub fn wait_on(&self, queue: &ID3D12CommandQueue, value: u64) -> Result<()> {
        // SAFETY: both objects are live.
        Ok(unsafe { queue.Wait(&self.raw, value) }.named("the queue's Wait")?)
    }

    /// Has `event` set when the value is reached. It must be open until then.
    pub fn set_event_at(&self, value: u64, event: &Event) -> Result<()> {
        // SAFETY: the fence is live, and the handle is an event's.
        Ok(unsafe { self.raw.SetEventOnCompletion(value, event.handle()) }.named("SetEventOnCompletion")?)
    }

    /// Waits on the host until the value is reached, for at most `limit`.
    pub fn wait(&self, value: u64, limit: Duration) -> Result<()> {
        if self.reached() < value {
            let (start, event) = (Instant::now(), Event::new()?);
            self.set_event_at(value, &event)?;
            while self.reached() < value {
                let Some(left) = limit.checked_sub(start.elapsed()).filter(|_| self.check_device().is_ok()) else {
                    // D3D12 may yet set it.
                    std::mem::forget(event);
                    return self.check_device().and(Err(Error::Timeout { value, reached: self.reached(), limit }));
                };
                event.wait(left.min(TICK) + Duration::from_millis(1));
                if self.reached() < value {
                    // If this fails for a removed device, the next round says so.
                    let _ = rouse_queues(&self.device);
                }
            }
        }
        self.check_device()
    }

    /// Fails if the device was removed.
    pub fn check_device(&self) -> Result<()> {
        // SAFETY: the device is live.
        unsafe { self.device.GetDeviceRemovedReason() }.map_err(Error::Removed)
    }
}
