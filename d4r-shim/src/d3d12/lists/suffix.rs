//! The lists that take a game's calls after a split.
//!
//! A game may reset or release its list as soon as it has submitted it, because the commands live in its allocator.
//! A suffix's commands live in ours, so each has a fence that says when it may be used again or freed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use windows::Win32::Graphics::Direct3D12::*;

use super::hook::unobserved;
use super::{Error, device_of, failed};
use crate::locked;

/// Suffixes that were still running when their list was destroyed.
static ORPHANS: Mutex<Vec<Suffix>> = Mutex::new(Vec::new());

pub struct Suffix {
    pub list: ID3D12GraphicsCommandList,
    allocator: ID3D12CommandAllocator,
    fence: ID3D12Fence,
    submissions: AtomicU64,
}

impl Suffix {
    /// An open, empty list like `prefix`: an idle one of `spares`, or else a new one.
    pub fn open(prefix: &ID3D12GraphicsCommandList, spares: &mut Vec<Self>) -> Result<Self, Error> {
        // SAFETY: the objects are live and of one device, and an idle allocator is not in use.
        unobserved(|| unsafe {
            while let Some(index) = spares.iter().position(Self::is_idle) {
                let spare = spares.swap_remove(index);
                // A list whose recording had an error cannot be reset.
                if spare.allocator.Reset().and_then(|()| spare.list.Reset(&spare.allocator, None)).is_ok() {
                    return Ok(spare);
                }
            }
            let (device, kind) = (device_of(prefix)?, prefix.GetType());
            let fence = device.CreateFence(0, D3D12_FENCE_FLAG_NONE).map_err(failed("CreateFence"))?;
            let allocator = device.CreateCommandAllocator(kind).map_err(failed("CreateCommandAllocator"))?;
            let list = device.CreateCommandList(0, kind, &allocator, None).map_err(failed("CreateCommandList"))?;
            Ok(Self { list, allocator, fence, submissions: 0.into() })
        })
    }

    /// Marks the suffix as in use until the queue has finished what it now holds.
    pub fn hold_for(&self, queue: &ID3D12CommandQueue) -> Result<(), Error> {
        // SAFETY: both objects are live.
        unsafe { queue.Signal(&self.fence, self.submissions.fetch_add(1, Ordering::AcqRel) + 1) }
            .map_err(failed("Signal"))
    }

    /// A removed device's fences read as the largest value, so its suffixes are idle too.
    fn is_idle(&self) -> bool {
        // SAFETY: the fence is live.
        (unsafe { self.fence.GetCompletedValue() }) >= self.submissions.load(Ordering::Acquire)
    }
}

/// Frees suffixes, now or at a later sweep. It never waits, since the queue may be waiting for this thread.
pub fn retire(suffixes: Vec<Suffix>) -> usize {
    // A dead thread may hold the lock, and nothing needs freeing any more.
    if d4r_loader::is_ending() {
        return std::mem::ManuallyDrop::new(suffixes).len();
    }
    let mut orphans = locked(&ORPHANS);
    orphans.extend(suffixes);
    let idle: Vec<_> = orphans.extract_if(.., |orphan| orphan.is_idle()).collect();
    let left = orphans.len();
    drop(orphans);
    drop(idle);
    left
}

/// Frees the retired suffixes that have finished, and counts the rest.
pub fn sweep() -> usize {
    retire(Vec::new())
}
