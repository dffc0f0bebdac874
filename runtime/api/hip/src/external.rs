//! Direct3D 12's buffers and fences, as HIP imports them.

use std::mem::offset_of;

use crate::runtime::Handle;
use crate::{DevicePtr, Error, Runtime, Stream};

/// `hipExternalMemoryHandleTypeD3D12Resource`.
pub const D3D12_RESOURCE: u32 = 5;
/// `hipExternalMemoryDedicated`, which a committed resource needs.
pub const DEDICATED: u32 = 1;
/// `hipExternalSemaphoreHandleTypeD3D12Fence`.
pub const D3D12_FENCE: u32 = 4;

/// `hipExternalMemoryHandleDesc`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MemoryImport {
    /// What the handle stands for.
    pub kind: u32,
    /// The NT handle.
    pub handle: usize,
    /// The handle's name, if it is given by name.
    pub name: usize,
    /// The size of the whole allocation.
    pub size: u64,
    /// [`DEDICATED`] or 0.
    pub flags: u32,
    reserved: [u32; 16],
}

/// `hipExternalMemoryBufferDesc`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MappedRange {
    /// The first byte.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
    reserved: [u32; 17],
}

/// `hipExternalSemaphoreHandleDesc`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct SemaphoreImport {
    /// What the handle stands for.
    pub kind: u32,
    /// The NT handle.
    pub handle: usize,
    /// The handle's name, if it is given by name.
    pub name: usize,
    reserved: [u32; 17],
}

/// `hipExternalSemaphoreWaitParams` and `hipExternalSemaphoreSignalParams`, which agree in what a fence uses.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct FenceValue {
    /// The value to wait for or to set.
    pub value: u64,
    reserved: [u64; 17],
}

/// Each expression of C++ that these structures rely on, with its value here. A test puts them to HIP's header.
pub const LAYOUT: &[(&str, usize)] = &[
    ("hipExternalMemoryHandleTypeD3D12Resource", D3D12_RESOURCE as usize),
    ("hipExternalMemoryDedicated", DEDICATED as usize),
    ("hipExternalSemaphoreHandleTypeD3D12Fence", D3D12_FENCE as usize),
    ("offsetof(hipExternalMemoryHandleDesc, handle.win32.handle)", offset_of!(MemoryImport, handle)),
    ("offsetof(hipExternalMemoryHandleDesc, size)", offset_of!(MemoryImport, size)),
    ("offsetof(hipExternalMemoryHandleDesc, flags)", offset_of!(MemoryImport, flags)),
    ("sizeof(hipExternalMemoryHandleDesc)", size_of::<MemoryImport>()),
    ("offsetof(hipExternalMemoryBufferDesc, size)", offset_of!(MappedRange, size)),
    ("sizeof(hipExternalMemoryBufferDesc)", size_of::<MappedRange>()),
    ("offsetof(hipExternalSemaphoreHandleDesc, handle.win32.handle)", offset_of!(SemaphoreImport, handle)),
    ("sizeof(hipExternalSemaphoreHandleDesc)", size_of::<SemaphoreImport>()),
    ("offsetof(hipExternalSemaphoreWaitParams, params.fence.value)", offset_of!(FenceValue, value)),
    ("sizeof(hipExternalSemaphoreWaitParams)", size_of::<FenceValue>()),
    ("offsetof(hipExternalSemaphoreSignalParams, params.fence.value)", offset_of!(FenceValue, value)),
    ("sizeof(hipExternalSemaphoreSignalParams)", size_of::<FenceValue>()),
];

/// A committed Direct3D 12 buffer, mapped on the selected device.
#[derive(Debug)]
pub struct ExternalMemory {
    runtime: Runtime,
    import: Handle,
    address: Option<DevicePtr>,
}

impl ExternalMemory {
    /// Imports the resource behind `handle`, whose allocation has `allocated` bytes, and maps the first `size`.
    ///
    /// # Safety
    /// `handle` is the NT handle of a committed resource, and stays open until this is dropped.
    pub unsafe fn import(runtime: &Runtime, handle: usize, allocated: u64, size: u64) -> Result<Self, Error> {
        let description =
            MemoryImport { kind: D3D12_RESOURCE, handle, size: allocated, flags: DEDICATED, ..Default::default() };
        let (mut import, mut address) = (Handle::default(), DevicePtr(0));
        // SAFETY: the caller vouches for the handle, and the rest is ours.
        unsafe { runtime.import_memory(&mut import, &description) }?;
        let mut memory = Self { runtime: runtime.clone(), import, address: None };
        // SAFETY: the import is live.
        unsafe { runtime.map_memory(&mut address, import, &MappedRange { size, ..Default::default() }) }?;
        memory.address = Some(address);
        Ok(memory)
    }

    /// Where kernels and copies find the buffer.
    pub fn address(&self) -> DevicePtr {
        self.address.unwrap_or(DevicePtr(0))
    }
}

impl Drop for ExternalMemory {
    fn drop(&mut self) {
        // SAFETY: both are ours. HIP needs the mapping freed before its import is destroyed.
        unsafe {
            if let Some(address) = self.address {
                let _ = self.runtime.free(address);
            }
            let _ = self.runtime.destroy_import(self.import);
        }
    }
}

/// A Direct3D 12 fence that streams can wait for and set.
#[derive(Debug)]
pub struct ExternalSemaphore {
    runtime: Runtime,
    import: Handle,
}

impl ExternalSemaphore {
    /// Imports the fence behind `handle`.
    ///
    /// # Safety
    /// `handle` is the NT handle of a fence, and stays open until this is dropped.
    pub unsafe fn import(runtime: &Runtime, handle: usize) -> Result<Self, Error> {
        let mut import = Handle::default();
        let description = SemaphoreImport { kind: D3D12_FENCE, handle, ..Default::default() };
        // SAFETY: the caller vouches for the handle.
        unsafe { runtime.import_semaphore(&mut import, &description) }?;
        Ok(Self { runtime: runtime.clone(), import })
    }

    /// Holds `stream`'s later work until the fence has reached `value`.
    pub fn wait(&self, stream: &Stream, value: u64) -> Result<(), Error> {
        let value = FenceValue { value, ..Default::default() };
        // SAFETY: one live semaphore and one value.
        unsafe { self.runtime.wait_semaphores(&self.import, &value, 1, stream.as_raw()) }
    }

    /// Sets the fence to `value` once `stream`'s earlier work is done.
    pub fn signal(&self, stream: &Stream, value: u64) -> Result<(), Error> {
        let value = FenceValue { value, ..Default::default() };
        // SAFETY: one live semaphore and one value.
        unsafe { self.runtime.signal_semaphores(&self.import, &value, 1, stream.as_raw()) }
    }
}

impl Drop for ExternalSemaphore {
    fn drop(&mut self) {
        // SAFETY: the import is ours.
        let _ = unsafe { self.runtime.destroy_semaphore(self.import) };
    }
}
