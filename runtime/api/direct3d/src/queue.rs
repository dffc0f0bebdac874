//! A command queue and the wait for it.

use std::time::Duration;

use windows::Win32::Foundation::WAIT_OBJECT_0;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::System::Threading::{CreateEventW, WaitForSingleObject};
use windows::core::Owned;

use crate::{Error, List, Named, Result, created};

const WAIT: Duration = Duration::from_secs(60);

/// A command queue.
pub struct Queue {
    /// The queue.
    pub raw: ID3D12CommandQueue,
}

impl Queue {
    /// A queue for lists of one type.
    pub fn new(device: &ID3D12Device, kind: D3D12_COMMAND_LIST_TYPE) -> Result<Self> {
        let description = D3D12_COMMAND_QUEUE_DESC { Type: kind, ..Default::default() };
        // SAFETY: the description outlives the call.
        Ok(Self { raw: unsafe { device.CreateCommandQueue(&description) }.named("CreateCommandQueue")? })
    }

    /// Submits closed lists as one batch.
    pub fn submit(&self, lists: &[&List]) {
        let lists: Vec<_> = lists.iter().map(|list| Some(ID3D12CommandList::from(list.raw.clone()))).collect();
        // SAFETY: every element is a live list.
        unsafe { self.raw.ExecuteCommandLists(&lists) }
    }

    /// Waits until all that was submitted has run.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live, and the fence lives until the wait is over.
        let fence = unsafe {
            let device: ID3D12Device = created("GetDevice", |out| self.raw.GetDevice(out))?;
            let fence = new_fence(&device)?;
            self.raw.Signal(&fence, 1).named("Signal")?;
            fence
        };
        wait_for(&fence, 1)
    }
}

fn new_fence(device: &ID3D12Device) -> Result<ID3D12Fence> {
    // SAFETY: the device is live.
    unsafe { device.CreateFence(0, D3D12_FENCE_FLAG_NONE) }.named("CreateFence")
}

/// Has a device's waiting queues look at their fences again. Wine's D3D12 misses a signal that comes just as a queue
/// begins to wait for it, until any other comes.
pub fn rouse_queues(device: &ID3D12Device) -> Result<()> {
    // SAFETY: the fence is live.
    unsafe { new_fence(device)?.Signal(1) }.named("Signal")
}

/// Waits until a fence has reached `value`.
pub fn wait_for(fence: &ID3D12Fence, value: u64) -> Result<()> {
    // SAFETY: the fence and the event live until the wait is over.
    unsafe {
        let device: ID3D12Device = created("GetDevice", |out| fence.GetDevice(out))?;
        let event = Owned::new(CreateEventW(None, false, false, None).named("CreateEventW")?);
        fence.SetEventOnCompletion(value, *event).named("SetEventOnCompletion")?;
        for _ in 0..WAIT.as_secs() {
            let has_ended = WaitForSingleObject(*event, 1000) == WAIT_OBJECT_0;
            device.GetDeviceRemovedReason().map_err(Error::Removed)?;
            if has_ended {
                return Ok(());
            }
            rouse_queues(&device)?;
        }
    }
    Err(Error::Timeout(WAIT))
}
