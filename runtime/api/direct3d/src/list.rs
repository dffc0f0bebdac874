//! A command list with its allocator: barriers and copies. `compute` adds bindings and dispatches.

use std::mem::ManuallyDrop;

use windows::Win32::Graphics::Direct3D12::*;

use crate::{Buffer, Named, Result, Texture, lent};

/// A command list and the allocator that it records into.
pub struct List {
    /// The list.
    pub raw: ID3D12GraphicsCommandList,
    /// Its allocator.
    pub allocator: ID3D12CommandAllocator,
}

impl List {
    /// An open list, with `initial` as its pipeline state.
    pub fn new(
        device: &ID3D12Device,
        kind: D3D12_COMMAND_LIST_TYPE,
        initial: Option<&ID3D12PipelineState>,
    ) -> Result<Self> {
        // SAFETY: the arguments are live objects of this device.
        unsafe {
            let allocator = device.CreateCommandAllocator(kind).named("CreateCommandAllocator")?;
            let raw = device.CreateCommandList(0, kind, &allocator, initial).named("CreateCommandList")?;
            Ok(Self { raw, allocator })
        }
    }

    /// Ends the recording.
    pub fn close(&self) -> Result<()> {
        // SAFETY: the list is live.
        unsafe { self.raw.Close() }.named("Close")
    }

    /// Opens a list again once it has run.
    pub fn reset(&self, initial: Option<&ID3D12PipelineState>) -> Result<()> {
        // SAFETY: the arguments are live objects of this device.
        unsafe {
            self.allocator.Reset().named("the allocator's Reset")?;
            self.raw.Reset(&self.allocator, initial).named("the list's Reset")
        }
    }

    /// Changes the state of all subresources.
    pub fn transition(&self, resource: &ID3D12Resource, before: D3D12_RESOURCE_STATES, after: D3D12_RESOURCE_STATES) {
        let transition = D3D12_RESOURCE_TRANSITION_BARRIER {
            pResource: lent(resource),
            Subresource: D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
            StateBefore: before,
            StateAfter: after,
        };
        let barrier = D3D12_RESOURCE_BARRIER {
            Type: D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
            Anonymous: D3D12_RESOURCE_BARRIER_0 { Transition: ManuallyDrop::new(transition) },
            ..Default::default()
        };
        // SAFETY: the union holds what the type says.
        unsafe { self.raw.ResourceBarrier(&[barrier]) }
    }

    /// Takes a resource from the common state to `state` for what `record` records, and back.
    pub fn in_state(&self, resource: &ID3D12Resource, state: D3D12_RESOURCE_STATES, record: impl FnOnce()) {
        self.transition(resource, D3D12_RESOURCE_STATE_COMMON, state);
        record();
        self.transition(resource, state, D3D12_RESOURCE_STATE_COMMON);
    }

    /// Copies all of `from` to the start of `to`. Like the other copies, it records no barrier.
    pub fn copy_buffer(&self, to: &Buffer, from: &Buffer) {
        assert!(from.size <= to.size, "{} bytes do not fit into {}", from.size, to.size);
        // SAFETY: the range lies within both buffers.
        unsafe { self.raw.CopyBufferRegion(&to.raw, 0, &from.raw, 0, from.size as u64) }
    }

    /// Fills subresource 0 from a buffer that is laid out as its footprint.
    pub fn copy_to_texture(&self, to: &Texture, from: &Buffer) {
        let (texture, buffer) = locations(to, from);
        // SAFETY: each union holds what its type says.
        unsafe { self.raw.CopyTextureRegion(&texture, 0, 0, 0, &buffer, None) }
    }

    /// The reverse of [`Self::copy_to_texture`].
    pub fn copy_from_texture(&self, to: &Buffer, from: &Texture) {
        let (texture, buffer) = locations(from, to);
        // SAFETY: each union holds what its type says.
        unsafe { self.raw.CopyTextureRegion(&buffer, 0, 0, 0, &texture, None) }
    }
}

fn locations(texture: &Texture, buffer: &Buffer) -> (D3D12_TEXTURE_COPY_LOCATION, D3D12_TEXTURE_COPY_LOCATION) {
    assert!(texture.footprint_size() <= buffer.size, "the buffer is smaller than the texture's footprint");
    copy_locations(&texture.raw, 0, &buffer.raw, texture.footprint)
}

/// The two ends of a copy between a texture's subresource and the start of a buffer. They hold no references.
pub fn copy_locations(
    texture: &ID3D12Resource,
    subresource: u32,
    buffer: &ID3D12Resource,
    footprint: D3D12_SUBRESOURCE_FOOTPRINT,
) -> (D3D12_TEXTURE_COPY_LOCATION, D3D12_TEXTURE_COPY_LOCATION) {
    let footprint = D3D12_PLACED_SUBRESOURCE_FOOTPRINT { Offset: 0, Footprint: footprint };
    (
        D3D12_TEXTURE_COPY_LOCATION {
            pResource: lent(texture),
            Type: D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
            Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 { SubresourceIndex: subresource },
        },
        D3D12_TEXTURE_COPY_LOCATION {
            pResource: lent(buffer),
            Type: D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
            Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 { PlacedFootprint: footprint },
        },
    )
}
