//! NT handles of D3D12's objects, and HIP's imports of them.

use std::ops::Deref;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::Arc;

use d4r_direct3d::Named;
use d4r_hip::external::{ExternalMemory, ExternalSemaphore};
use d4r_hip::{DevicePtr, Runtime};
use windows::Win32::Foundation::GENERIC_ALL;
use windows::Win32::Graphics::Direct3D12::{ID3D12Device, ID3D12DeviceChild};

use crate::Result;

/// A buffer or a fence, as another interface can import it. The handle is closed before the object is let go.
#[derive(Debug)]
pub struct Share {
    handle: OwnedHandle,
    /// A buffer's size, and that of its allocation.
    pub(crate) sizes: [u64; 2],
    _object: ID3D12DeviceChild,
}

impl Share {
    pub(crate) fn new(device: &ID3D12Device, object: &ID3D12DeviceChild, sizes: [u64; 2]) -> Result<Arc<Self>> {
        // SAFETY: both objects are live, and the new handle is ours.
        let handle = unsafe {
            let handle = device.CreateSharedHandle(object, None, GENERIC_ALL.0, None).named("CreateSharedHandle")?;
            OwnedHandle::from_raw_handle(handle.0)
        };
        Ok(Arc::new(Self { handle, sizes, _object: object.clone() }))
    }
}

/// A shared buffer on HIP's selected device. The fields are released in this order, which is the one that HIP needs.
#[derive(Debug)]
pub struct Mapping {
    memory: ExternalMemory,
    share: Arc<Share>,
}

impl Mapping {
    /// Imports a buffer, and maps all of it.
    pub fn import(runtime: &Runtime, share: Arc<Share>) -> Result<Self> {
        let [size, allocated] = share.sizes;
        // SAFETY: the handle is closed after the import is gone, and HIP refuses a fence's, which has no size.
        let memory = unsafe { ExternalMemory::import(runtime, share.handle.as_raw_handle().addr(), allocated, size) }?;
        Ok(Self { memory, share })
    }

    /// Where kernels and copies find the buffer.
    pub fn address(&self) -> DevicePtr {
        self.memory.address()
    }

    /// What was imported.
    pub fn share(&self) -> &Arc<Share> {
        &self.share
    }
}

/// A shared fence on HIP's selected device.
#[derive(Debug)]
pub struct Semaphore {
    semaphore: ExternalSemaphore,
    share: Arc<Share>,
}

impl Semaphore {
    /// Imports a fence.
    pub fn import(runtime: &Runtime, share: Arc<Share>) -> Result<Self> {
        assert_eq!(share.sizes, [0; 2], "a buffer is no fence");
        // SAFETY: the handle is a fence's, and is closed after the import is gone.
        let semaphore = unsafe { ExternalSemaphore::import(runtime, share.handle.as_raw_handle().addr()) }?;
        Ok(Self { semaphore, share })
    }

    /// What was imported.
    pub fn share(&self) -> &Arc<Share> {
        &self.share
    }
}

impl Deref for Semaphore {
    type Target = ExternalSemaphore;

    fn deref(&self) -> &ExternalSemaphore {
        &self.semaphore
    }
}
