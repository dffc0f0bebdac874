//! The hook on the creation of devices, inside which a list's method is hooked, with no lock.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use d4r_direct3d::{Gpu, List};
use windows::Win32::Graphics::Direct3D12::{D3D12_COMMAND_LIST_TYPE_DIRECT, ID3D12Device};
use windows::core::{GUID, HRESULT, IUnknown, Interface};

use crate::config::note;
use crate::detour::{Original, loaded};

type Raw = *mut c_void;

static CREATE_DEVICE: Original<unsafe extern "system" fn(Raw, i32, *const GUID, *mut Raw) -> HRESULT> = Original::new();
static SET_SIGNATURE: Original<unsafe extern "system" fn(Raw, Raw)> = Original::new();

/// Does nothing until `d3d12.dll` is loaded.
pub fn hook() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if loaded("d3d12.dll").is_some() && !IS_DONE.swap(true, SeqCst) {
        // SAFETY: that is the export's type.
        unsafe { CREATE_DEVICE.hook_export("d3d12.dll", c"D3D12CreateDevice", create_device) };
    }
}

/// The real one identifies the card so, while the game may be making its own device.
pub fn probe_on_a_thread() {
    std::thread::spawn(|| note(format_args!("made and dropped a device: {}", Gpu::open().is_ok())));
}

unsafe extern "system" fn create_device(adapter: Raw, level: i32, id: *const GUID, out: *mut Raw) -> HRESULT {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    // SAFETY: the arguments are the caller's own, and the hook has the method's type.
    unsafe {
        let result = CREATE_DEVICE.get()(adapter, level, id, out);
        let device = out.as_ref().filter(|_| result.is_ok()).and_then(|raw| IUnknown::from_raw_borrowed(raw));
        if let Some(device) = device.filter(|_| !IS_DONE.swap(true, SeqCst)) {
            let device: ID3D12Device = device.cast().expect("it is a device");
            let list = List::new(&device, D3D12_COMMAND_LIST_TYPE_DIRECT, None).expect("a device makes lists");
            SET_SIGNATURE.hook(list.raw.vtable().SetComputeRootSignature as Raw, set_signature);
            note("hooked a device");
        }
        result
    }
}

/// The real one remembers the signature here.
unsafe extern "system" fn set_signature(list: Raw, signature: Raw) {
    // SAFETY: the arguments are the caller's own.
    unsafe { SET_SIGNATURE.get()(list, signature) }
}
