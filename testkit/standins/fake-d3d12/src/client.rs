//! Short ways for a test to record and submit on the fake device.

use std::mem::ManuallyDrop;

use d4r_direct3d::{Queue, lent};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::Fake;

/// A list of the newest version. A failed call panics.
pub struct List {
    raw: ID3D12GraphicsCommandList10,
    /// What it records into.
    pub allocator: ID3D12CommandAllocator,
}

impl std::ops::Deref for List {
    type Target = ID3D12GraphicsCommandList10;

    fn deref(&self) -> &Self::Target {
        &self.raw
    }
}

impl List {
    /// An open list.
    pub fn new(fake: &Fake, kind: D3D12_COMMAND_LIST_TYPE) -> Self {
        let d4r_direct3d::List { raw, allocator } = d4r_direct3d::List::new(&fake.device, kind, None).unwrap();
        Self { raw: raw.cast().unwrap(), allocator }
    }

    /// Ends the recording.
    pub fn close(&self) {
        // SAFETY: the list is live.
        unsafe { self.Close() }.unwrap();
    }

    /// Opens it again, on the same allocator.
    pub fn reset(&self) {
        // SAFETY: both objects are live.
        unsafe { self.Reset(&self.allocator, None) }.unwrap();
    }

    /// Leaves a line that is easy to find.
    pub fn mark(&self, number: u32) {
        // SAFETY: the call is only written down.
        unsafe { self.Dispatch(number, 0, 0) }
    }

    /// Moves a subresource to a legacy state.
    pub fn transition(&self, resource: &ID3D12Resource, index: u32, after: i32, flags: D3D12_RESOURCE_BARRIER_FLAGS) {
        let transition = D3D12_RESOURCE_TRANSITION_BARRIER {
            pResource: lent(resource),
            Subresource: index,
            StateBefore: D3D12_RESOURCE_STATE_COMMON,
            StateAfter: D3D12_RESOURCE_STATES(after),
        };
        let transition = D3D12_RESOURCE_BARRIER_0 { Transition: ManuallyDrop::new(transition) };
        let kind = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION;
        // SAFETY: the union holds what the type says.
        unsafe { self.ResourceBarrier(&[D3D12_RESOURCE_BARRIER { Type: kind, Flags: flags, Anonymous: transition }]) }
    }

    /// Moves a range, as first level, levels, first slice, slices, first plane and planes, to a layout for shaders to
    /// read.
    pub fn enhanced(&self, resource: &ID3D12Resource, range: [u32; 6], layout: i32, sync: D3D12_BARRIER_SYNC) {
        let barrier = D3D12_TEXTURE_BARRIER {
            SyncAfter: sync,
            AccessAfter: D3D12_BARRIER_ACCESS_SHADER_RESOURCE,
            LayoutAfter: D3D12_BARRIER_LAYOUT(layout),
            pResource: lent(resource),
            // SAFETY: the structure is these six numbers.
            Subresources: unsafe { std::mem::transmute::<[u32; 6], D3D12_BARRIER_SUBRESOURCE_RANGE>(range) },
            ..Default::default()
        };
        let barriers = D3D12_BARRIER_GROUP_0 { pTextureBarriers: &barrier };
        let group = D3D12_BARRIER_GROUP { Type: D3D12_BARRIER_TYPE_TEXTURE, NumBarriers: 1, Anonymous: barriers };
        // SAFETY: the union holds what the type says, and the barrier outlives the call.
        unsafe { self.Barrier(&[group]) }
    }
}

/// Submits closed lists to a new queue of their type.
pub fn execute(fake: &Fake, lists: &[&List]) {
    // SAFETY: the lists are live.
    unsafe {
        let queue = Queue::new(&fake.device, lists[0].GetType()).unwrap();
        queue.raw.ExecuteCommandLists(&lists.iter().map(|list| list.cast().ok()).collect::<Vec<_>>());
    }
}
