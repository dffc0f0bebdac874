//! What an evaluation sees between prefix and suffix, and the barriers that lend it the game's textures.

use std::mem::ManuallyDrop;

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use super::{Error, failed};
use crate::d3d12::recording::{ResourceId, ResourceState, Subresource};

/// The legacy states that only a direct list may name in a barrier.
const GRAPHICS_STATES: u32 = (D3D12_RESOURCE_STATE_RENDER_TARGET.0
    | D3D12_RESOURCE_STATE_DEPTH_WRITE.0
    | D3D12_RESOURCE_STATE_DEPTH_READ.0
    | D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE.0
    | D3D12_RESOURCE_STATE_RESOLVE_DEST.0
    | D3D12_RESOURCE_STATE_RESOLVE_SOURCE.0) as u32;

/// The layouts in which any queue that may use them can copy from a texture.
const READABLE_LAYOUTS: [D3D12_BARRIER_LAYOUT; 3] = [
    D3D12_BARRIER_LAYOUT_GENERIC_READ,
    D3D12_BARRIER_LAYOUT_COPY_SOURCE,
    // `DIRECT_QUEUE_GENERIC_READ_COMPUTE_QUEUE_ACCESSIBLE`, which a compute list may read but not name in a barrier.
    D3D12_BARRIER_LAYOUT(31),
];

/// The layouts that a compute list may name in a barrier.
const COMPUTE_LAYOUTS: [D3D12_BARRIER_LAYOUT; 13] = [
    D3D12_BARRIER_LAYOUT_UNDEFINED,
    D3D12_BARRIER_LAYOUT_COMMON,
    D3D12_BARRIER_LAYOUT_GENERIC_READ,
    D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS,
    D3D12_BARRIER_LAYOUT_SHADER_RESOURCE,
    D3D12_BARRIER_LAYOUT_COPY_SOURCE,
    D3D12_BARRIER_LAYOUT_COPY_DEST,
    D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_COMMON,
    D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_GENERIC_READ,
    D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_UNORDERED_ACCESS,
    D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_SHADER_RESOURCE,
    D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_COPY_SOURCE,
    D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_COPY_DEST,
];

/// The accesses to a texture that a compute list may name in a barrier.
const COMPUTE_ACCESSES: u32 = (D3D12_BARRIER_ACCESS_UNORDERED_ACCESS.0
    | D3D12_BARRIER_ACCESS_SHADER_RESOURCE.0
    | D3D12_BARRIER_ACCESS_COPY_DEST.0
    | D3D12_BARRIER_ACCESS_COPY_SOURCE.0
    | D3D12_BARRIER_ACCESS_NO_ACCESS.0) as u32;

/// A subresource that an evaluation reads or writes.
#[derive(Clone)]
pub struct Use {
    /// The resource.
    pub resource: ID3D12Resource,
    /// Its subresource's index; 0 is the top level of the first slice, and the depth plane.
    pub subresource: u32,
    /// Its state if no barrier on it was ever seen.
    pub fallback: ResourceState,
}

impl Use {
    pub(super) fn description(&self) -> D3D12_RESOURCE_DESC {
        // SAFETY: the resource is live.
        unsafe { self.resource.GetDesc() }
    }

    pub(super) fn place(&self) -> Subresource {
        let description = self.description();
        let is_volume = description.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D;
        Subresource {
            resource: ResourceId(self.resource.as_raw().expose_provenance()),
            index: self.subresource,
            levels: description.MipLevels.into(),
            slices: if is_volume { 1 } else { description.DepthOrArraySize.into() },
        }
    }
}

/// What runs between a prefix and its suffix.
pub(super) type Callback = Box<dyn FnMut(Result<Submission, Error>, &mut Afterwards) + Send>;

/// Steps to take once the whole batch is on the queue.
pub(crate) type Afterwards = Vec<Box<dyn FnOnce()>>;

/// The point in a queue where an evaluation belongs.
pub struct Submission<'a> {
    /// The game's queue, direct or compute. Lists for it must be of its type.
    pub queue: &'a ID3D12CommandQueue,
    /// One for each [`Use`], in the same order.
    pub resources: Vec<Located<'a>>,
}

/// A subresource and the state that it is in. The evaluation must leave it so.
pub struct Located<'a> {
    /// The resource.
    pub resource: &'a ID3D12Resource,
    /// Its subresource's index.
    pub subresource: u32,
    /// Its state at this point of the queue.
    pub state: ResourceState,
}

/// Which end of a copy a subresource is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// It is read.
    Source,
    /// It is written.
    Destination,
}

impl Located<'_> {
    /// Records a barrier into the copy state, then whatever `record` records, then a barrier that restores the state.
    /// No other subresource is touched, and a layout is never treated as a legacy state.
    pub fn while_copying(
        &self,
        list: &ID3D12GraphicsCommandList,
        direction: Direction,
        record: impl FnOnce(),
    ) -> Result<(), Error> {
        let (state, layout, access) = match direction {
            Direction::Source => {
                (D3D12_RESOURCE_STATE_COPY_SOURCE, D3D12_BARRIER_LAYOUT_COPY_SOURCE, D3D12_BARRIER_ACCESS_COPY_SOURCE)
            }
            Direction::Destination => {
                (D3D12_RESOURCE_STATE_COPY_DEST, D3D12_BARRIER_LAYOUT_COPY_DEST, D3D12_BARRIER_ACCESS_COPY_DEST)
            }
        };
        // SAFETY: the list is live.
        let is_compute = unsafe { list.GetType() } == D3D12_COMMAND_LIST_TYPE_COMPUTE;
        let is_among = |layouts: &[_], layout: u32| layouts.contains(&D3D12_BARRIER_LAYOUT(layout as i32));
        match self.state {
            ResourceState::Legacy(resting) if resting & state.0 as u32 != 0 => record(),
            ResourceState::Legacy(resting) if is_compute && resting & GRAPHICS_STATES != 0 => {
                return Err(Error::GraphicsState(resting));
            }
            ResourceState::Legacy(resting) => {
                let resting = D3D12_RESOURCE_STATES(resting as i32);
                self.transition(list, resting, state);
                record();
                self.transition(list, state, resting);
            }
            // A new batch may use a texture in any way that its layout allows.
            ResourceState::Enhanced { layout, .. }
                if direction == Direction::Source && is_among(&READABLE_LAYOUTS, layout) =>
            {
                record()
            }
            ResourceState::Enhanced { layout, access }
                if is_compute && (!is_among(&COMPUTE_LAYOUTS, layout) || access & !COMPUTE_ACCESSES != 0) =>
            {
                return Err(Error::GraphicsLayout { layout, access });
            }
            ResourceState::Enhanced { layout: resting, access: allowed } => {
                let list = list.cast().map_err(failed("asking for enhanced barriers"))?;
                let allowed = D3D12_BARRIER_ACCESS(allowed as i32);
                let idle = allowed == D3D12_BARRIER_ACCESS_NO_ACCESS;
                let sync = if idle { D3D12_BARRIER_SYNC_NONE } else { D3D12_BARRIER_SYNC_ALL };
                let resting = (sync, allowed, D3D12_BARRIER_LAYOUT(resting as i32));
                let copying = (D3D12_BARRIER_SYNC_COPY, access, layout);
                self.barrier(&list, resting, copying);
                record();
                self.barrier(&list, copying, resting);
            }
        }
        Ok(())
    }

    /// The resource for one of D3D12's structures, which neither counts nor releases it.
    fn lent(&self) -> ManuallyDrop<Option<ID3D12Resource>> {
        // SAFETY: the pointer is a live resource, and the copy is never dropped.
        ManuallyDrop::new(Some(unsafe { ID3D12Resource::from_raw(self.resource.as_raw()) }))
    }

    fn transition(&self, list: &ID3D12GraphicsCommandList, from: D3D12_RESOURCE_STATES, to: D3D12_RESOURCE_STATES) {
        let transition = D3D12_RESOURCE_TRANSITION_BARRIER {
            pResource: self.lent(),
            Subresource: self.subresource,
            StateBefore: from,
            StateAfter: to,
        };
        let barrier = D3D12_RESOURCE_BARRIER {
            Type: D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
            Flags: D3D12_RESOURCE_BARRIER_FLAG_NONE,
            Anonymous: D3D12_RESOURCE_BARRIER_0 { Transition: ManuallyDrop::new(transition) },
        };
        // SAFETY: the union holds what the type says.
        unsafe { list.ResourceBarrier(&[barrier]) }
    }

    fn barrier(&self, list: &ID3D12GraphicsCommandList7, from: Scope, to: Scope) {
        let barrier = D3D12_TEXTURE_BARRIER {
            SyncBefore: from.0,
            SyncAfter: to.0,
            AccessBefore: from.1,
            AccessAfter: to.1,
            LayoutBefore: from.2,
            LayoutAfter: to.2,
            pResource: self.lent(),
            // With no count of levels, the first field is a subresource's index.
            Subresources: D3D12_BARRIER_SUBRESOURCE_RANGE {
                IndexOrFirstMipLevel: self.subresource,
                ..Default::default()
            },
            Flags: D3D12_TEXTURE_BARRIER_FLAG_NONE,
        };
        let barriers = D3D12_BARRIER_GROUP_0 { pTextureBarriers: &barrier };
        // SAFETY: the union holds what the type says, and the barrier outlives the call.
        unsafe {
            list.Barrier(&[D3D12_BARRIER_GROUP {
                Type: D3D12_BARRIER_TYPE_TEXTURE,
                NumBarriers: 1,
                Anonymous: barriers,
            }])
        }
    }
}

/// One side of an enhanced barrier.
type Scope = (D3D12_BARRIER_SYNC, D3D12_BARRIER_ACCESS, D3D12_BARRIER_LAYOUT);
