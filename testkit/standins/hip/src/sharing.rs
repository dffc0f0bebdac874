//! `CreateSharedHandle`, which Wine's D3D12 lacks.
//!
//! A handle is a named event: a real NT handle, which its owner closes as any other, and whose name shows whether it
//! has. The object behind it is not counted, so it must be alive when it is imported.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use d4r_d3d12::vtable;
use d4r_direct3d::Gpu;
use windows::Win32::Foundation::{E_INVALIDARG, GENERIC_ALL, HANDLE, S_OK};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::System::Threading::{CreateEventW, EVENT_ALL_ACCESS, OpenEventW};
use windows::core::{HRESULT, HSTRING, IUnknown, Interface, Owned};

type Raw = *mut c_void;

/// Each handle that may still be open and its object's address, by the number in its event's name.
static SHARED: Mutex<BTreeMap<u64, (usize, usize)>> = Mutex::new(BTreeMap::new());
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

fn name(number: u64) -> HSTRING {
    format!("stand-in HIP {} {number}", std::process::id()).into()
}

fn still_open() -> Vec<(usize, usize)> {
    let mut shared = SHARED.lock().expect("a panic in an export ends the process");
    // SAFETY: the new handle is ours.
    let exists = |number| unsafe { OpenEventW(EVENT_ALL_ACCESS, false, &name(number)).map(|new| Owned::new(new)) };
    shared.retain(|&number, _| exists(number).is_ok());
    shared.values().copied().collect()
}

pub(crate) fn open_handles() -> usize {
    still_open().len()
}

pub(crate) fn is_open(handle: usize) -> bool {
    still_open().iter().any(|&(open, _)| open == handle)
}

/// The object behind an open handle.
pub(crate) fn object<T: Interface>(handle: usize) -> Option<T> {
    let (_, address) = still_open().into_iter().find(|&(open, _)| open == handle)?;
    let raw = std::ptr::with_exposed_provenance_mut(address);
    // SAFETY: an importer keeps the object alive.
    unsafe { IUnknown::from_raw_borrowed(&raw) }?.cast().ok()
}

pub(crate) fn leak_handle() {
    // SAFETY: there are no pointers.
    unsafe { CreateEventW(None, false, false, None) }.expect("an event");
}

/// D3D12 shares a resource only if its heap is shared.
fn is_shareable(object: &IUnknown) -> bool {
    let Ok(resource) = object.cast::<ID3D12Resource>() else { return object.cast::<ID3D12Fence>().is_ok() };
    let mut flags = D3D12_HEAP_FLAG_NONE;
    // SAFETY: the resource is live.
    unsafe { resource.GetHeapProperties(None, Some(&mut flags)) }.is_ok() && flags.contains(D3D12_HEAP_FLAG_SHARED)
}

unsafe extern "system" fn create_shared_handle(
    _: Raw,
    object: Raw,
    _: Raw,
    access: u32,
    _: Raw,
    out: *mut HANDLE,
) -> HRESULT {
    // SAFETY: the method's contract.
    if access != GENERIC_ALL.0 || !unsafe { IUnknown::from_raw_borrowed(&object) }.is_some_and(is_shareable) {
        return E_INVALIDARG;
    }
    let (mut shared, number) =
        (SHARED.lock().expect("a panic in an export ends the process"), LAST_NUMBER.fetch_add(1, Relaxed));
    // SAFETY: the method's contract.
    let handle = unsafe { CreateEventW(None, false, false, &name(number)).inspect(|&handle| out.write(handle)) };
    shared.insert(number, (handle.expect("an event").0 as usize, object.expose_provenance()));
    S_OK
}

/// Puts the method into the vtable that all of Wine's devices share, and gives the adapter's LUID.
pub(crate) fn supply() -> [u8; 8] {
    static LUID: LazyLock<[u8; 8]> = LazyLock::new(|| {
        let gpu = Gpu::open().expect("STANDIN_HIP_D3D12 needs a D3D12 device");
        // SAFETY: the device is live, and the function has the slot's type.
        let luid = unsafe {
            vtable::replace(&raw const gpu.raw.vtable().CreateSharedHandle, create_shared_handle as *const ());
            gpu.raw.GetAdapterLuid()
        };
        // Wine unloads its D3D12 back end with the last device, and the vtable with it.
        std::mem::forget(gpu);
        (i64::from(luid.HighPart) << 32 | i64::from(luid.LowPart)).to_le_bytes()
    });
    *LUID
}
