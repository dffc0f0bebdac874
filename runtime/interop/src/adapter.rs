//! Which of HIP's devices is which adapter: by LUID, or by PCI address where HIP leaves the LUID 0.

use d4r_hip::{Device, Error, Luid, Runtime};
use windows::Win32::Foundation::LUID;

/// An adapter's LUID as HIP gives it.
pub fn luid_of(luid: LUID) -> Luid {
    Luid::from_parts(luid.LowPart, luid.HighPart)
}

fn pci_address(adapter: Luid) -> Option<[u32; 2]> {
    let both = u64::from_le_bytes(adapter.0);
    d4r_direct3d::pci_address(LUID { LowPart: both as u32, HighPart: (both >> 32) as i32 }).ok()
}

fn has_no_luid(device: &Device) -> bool {
    device.luid == Luid::default()
}

/// The device that is this adapter, or `None` if HIP does not know the adapter. Fails if DLSS cannot run on it.
///
/// If neither a LUID nor an address can be had, the card for DLSS is taken. HIP then refuses another adapter's buffers.
pub fn device_of(runtime: &Runtime, adapter: Luid) -> Result<Option<Device>, Error> {
    if let Some(device) = runtime.dlss_device_at(adapter)? {
        return Ok(Some(device));
    }
    match pci_address(adapter) {
        Some(at) => runtime.dlss_device_where(|it| has_no_luid(it) && [it.pci.bus, it.pci.device] == at),
        None => Ok(runtime.dlss_device().ok().filter(has_no_luid)),
    }
}

/// The adapter that a device is. With no LUID and no adapter that has an address, that is the first, which games take.
pub fn adapter_of(device: &Device) -> Option<Luid> {
    if !has_no_luid(device) {
        return Some(device.luid);
    }
    let factory = d4r_direct3d::factory().ok()?;
    // SAFETY: the factory is live.
    let described = |index| unsafe { factory.EnumAdapters1(index).and_then(|adapter| adapter.GetDesc1()) }.ok();
    let adapters = (0..).map_while(described).map(|adapter| luid_of(adapter.AdapterLuid));
    let adapters: Vec<_> = adapters.map(|adapter| (adapter, pci_address(adapter))).collect();
    let wanted = adapters.iter().any(|(_, at)| at.is_some()).then_some([device.pci.bus, device.pci.device]);
    adapters.into_iter().find_map(|(adapter, at)| (at == wanted).then_some(adapter))
}
