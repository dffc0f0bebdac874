//! A buffer that both D3D12 and HIP can address.

use d4r_direct3d::{Named, buffer_description, created};
use d4r_hip::DevicePtr;
use d4r_hip::external::ExternalMemory;
use windows::Win32::Foundation::{GENERIC_ALL, HANDLE};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Owned;

use crate::{Bridge, Result};

/// A committed buffer in the common state. The fields are released in this order, which is the one that HIP needs.
#[derive(Debug)]
pub struct SharedBuffer {
    memory: ExternalMemory,
    _handle: Owned<HANDLE>,
    resource: ID3D12Resource,
}

impl SharedBuffer {
    /// A buffer of `size` bytes on the bridge's device.
    pub fn new(bridge: &Bridge, size: u64) -> Result<Self> {
        let device = &bridge.fence().device;
        let description = buffer_description(size);
        let heap = D3D12_HEAP_PROPERTIES { Type: D3D12_HEAP_TYPE_DEFAULT, ..Default::default() };
        let (flags, state) = (D3D12_HEAP_FLAG_SHARED, D3D12_RESOURCE_STATE_COMMON);
        let resource: ID3D12Resource = created("CreateCommittedResource", |out| {
            // SAFETY: the pointers are valid for the call.
            unsafe { device.CreateCommittedResource(&heap, flags, &description, state, None, out) }
        })?;
        let handle = share(device, &resource)?;
        // SAFETY: the handle is a committed resource's, and is closed after the import is gone.
        let memory = unsafe {
            let allocated = device.GetResourceAllocationInfo(0, &[description]).SizeInBytes;
            ExternalMemory::import(bridge.runtime(), handle.0 as usize, allocated, size)
        }?;
        Ok(Self { memory, _handle: handle, resource })
    }

    /// The buffer for D3D12.
    pub fn resource(&self) -> &ID3D12Resource {
        &self.resource
    }

    /// The buffer for HIP.
    pub fn address(&self) -> DevicePtr {
        self.memory.address()
    }
}

/// An NT handle for a shared resource or fence.
pub fn share(device: &ID3D12Device, object: &ID3D12DeviceChild) -> Result<Owned<HANDLE>> {
    // SAFETY: both objects are live, and the new handle is ours.
    unsafe { Ok(Owned::new(device.CreateSharedHandle(object, None, GENERIC_ALL.0, None).named("CreateSharedHandle")?)) }
}
