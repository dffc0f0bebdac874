//! One fence with rising values, for a caller that orders a queue and HIP in both directions from one thread.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use windows::Win32::Graphics::Direct3D12::{ID3D12CommandQueue, ID3D12Device};

use crate::{Result, Timeline};

/// A shared fence. Its users take turns: no value may be promised while an earlier one could still come after it.
#[derive(Debug)]
pub struct Fence {
    pub(crate) timeline: Timeline,
    limit: Duration,
    /// The last value that was handed out. One whose signal failed is not used again, since it may yet arrive.
    reserved: AtomicU64,
    /// The last value that will arrive.
    promised: AtomicU64,
}

impl Fence {
    /// A fence at 0. The host waits for no value longer than `limit`.
    pub fn new(device: &ID3D12Device, limit: Duration) -> Result<Self> {
        Ok(Self { timeline: Timeline::new(device)?, limit, reserved: 0.into(), promised: 0.into() })
    }

    /// Has `queue` set the next value after its work so far, and returns that value.
    pub fn signal(&self, queue: &ID3D12CommandQueue) -> Result<u64> {
        self.promise(|value| self.timeline.signal_on(queue, value))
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
        self.timeline.wait_on(queue, value)
    }

    /// Waits on the host until the fence has reached `value`.
    pub fn wait(&self, value: u64) -> Result<()> {
        self.timeline.wait(value, self.limit)
    }

    /// Waits on the host for all that either side has promised.
    pub fn drain(&self) -> Result<()> {
        self.wait(self.promised.load(Relaxed))
    }

    /// Fails if the device was removed.
    pub fn check_device(&self) -> Result<()> {
        self.timeline.check_device()
    }
}
