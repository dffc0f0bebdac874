//! Buffers that both D3D12 and HIP can address.

use std::sync::Arc;

use d4r_direct3d::{buffer_description, created};
use d4r_hip::DevicePtr;
use windows::Win32::Graphics::Direct3D12::*;

use crate::{Bridge, Mapping, Result, Share};

/// A committed buffer in the common state, which HIP can import. A clone is the same buffer.
#[derive(Clone, Debug)]
pub struct ExportedBuffer {
    resource: ID3D12Resource,
    share: Arc<Share>,
}

impl ExportedBuffer {
    /// A buffer of `size` bytes.
    pub fn new(device: &ID3D12Device, size: u64) -> Result<Self> {
        let description = buffer_description(size);
        let heap = D3D12_HEAP_PROPERTIES { Type: D3D12_HEAP_TYPE_DEFAULT, ..Default::default() };
        let (flags, state) = (D3D12_HEAP_FLAG_SHARED, D3D12_RESOURCE_STATE_COMMON);
        let resource: ID3D12Resource = created("CreateCommittedResource", |out| {
            // SAFETY: the pointers are valid for the call.
            unsafe { device.CreateCommittedResource(&heap, flags, &description, state, None, out) }
        })?;
        // SAFETY: the device is live.
        let allocated = unsafe { device.GetResourceAllocationInfo(0, &[description]) }.SizeInBytes;
        Ok(Self { share: Share::new(device, &resource, [size, allocated])?, resource })
    }

    /// The buffer for D3D12.
    pub fn resource(&self) -> &ID3D12Resource {
        &self.resource
    }

    /// The buffer for HIP to import.
    pub fn share(&self) -> &Arc<Share> {
        &self.share
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.share.sizes[0]
    }
}

/// An [`ExportedBuffer`] and its [`Mapping`], for a caller that has both sides on one thread.
#[derive(Debug)]
pub struct SharedBuffer {
    mapping: Mapping,
    pub(crate) exported: ExportedBuffer,
}

impl SharedBuffer {
    /// A buffer of `size` bytes on the bridge's device.
    pub fn new(bridge: &Bridge, size: u64) -> Result<Self> {
        let exported = ExportedBuffer::new(&bridge.fence().timeline.device, size)?;
        Ok(Self { mapping: Mapping::import(bridge.runtime(), exported.share().clone())?, exported })
    }

    /// The buffer for D3D12.
    pub fn resource(&self) -> &ID3D12Resource {
        self.exported.resource()
    }

    /// The buffer for HIP.
    pub fn address(&self) -> DevicePtr {
        self.mapping.address()
    }
}
