//! The device, with a direct queue.

use windows::Win32::Foundation::LUID;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::IDXGIAdapter1;
use windows::core::IUnknown;

use crate::{List, Named, Queue, Result, system};

/// An adapter's device. D3D12 gives a process one device an adapter, so two of these may share it.
pub struct Gpu {
    /// The device.
    pub raw: ID3D12Device,
    /// The direct queue that uploads and read-backs use.
    pub queue: Queue,
}

impl Gpu {
    /// Opens the default adapter.
    pub fn open() -> Result<Self> {
        Self::create(None)
    }

    /// Opens the adapter that has this LUID.
    pub fn with_luid(luid: [u8; 8]) -> Result<Self> {
        let both = u64::from_le_bytes(luid);
        let adapter = adapter(LUID { LowPart: both as u32, HighPart: (both >> 32) as i32 })?;
        Self::create(Some(&adapter.into()))
    }

    fn create(adapter: Option<&IUnknown>) -> Result<Self> {
        let raw = system::create_device(adapter)?;
        Ok(Self { queue: Queue::new(&raw, D3D12_COMMAND_LIST_TYPE_DIRECT)?, raw })
    }

    /// The adapter that the device runs on.
    pub fn adapter(&self) -> Result<IDXGIAdapter1> {
        // SAFETY: the device is live.
        adapter(unsafe { self.raw.GetAdapterLuid() })
    }

    /// An open direct list.
    pub fn list(&self) -> Result<List> {
        List::new(&self.raw, D3D12_COMMAND_LIST_TYPE_DIRECT, None)
    }

    /// Records a direct list, submits it and waits for it.
    pub fn run(&self, record: impl FnOnce(&List)) -> Result<()> {
        let list = self.list()?;
        record(&list);
        list.close()?;
        self.queue.submit(&[&list]);
        self.queue.finish()
    }
}

fn adapter(luid: LUID) -> Result<IDXGIAdapter1> {
    // SAFETY: the call takes no pointer.
    unsafe { system::factory()?.EnumAdapterByLuid(luid) }.named("EnumAdapterByLuid")
}
