//! A laptop's second DXGI adapter, which Wine lacks: it is listed before the real one, with its own name and LUID.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use d4r_d3d12::vtable::replace;
use windows::Win32::Graphics::Dxgi::{DXGI_ADAPTER_DESC1, IDXGIFactory1};
use windows::core::{HRESULT, Interface};

type Raw = *mut c_void;
type Enumerate = unsafe extern "system" fn(Raw, u32, *mut Raw) -> HRESULT;
type Describe = unsafe extern "system" fn(Raw, *mut DXGI_ADAPTER_DESC1) -> HRESULT;

static WINES: OnceLock<(Enumerate, Describe)> = OnceLock::new();
/// The object that was last handed out for the index 0. Wine makes a new one for each call.
static INTEGRATED: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

unsafe extern "system" fn enumerate(factory: Raw, index: u32, out: *mut Raw) -> HRESULT {
    // SAFETY: the method's contract.
    unsafe {
        let result = WINES.wait().0(factory, index.saturating_sub(1), out);
        INTEGRATED.store(if index == 0 && result.is_ok() { *out } else { std::ptr::null_mut() }, SeqCst);
        result
    }
}

unsafe extern "system" fn describe(adapter: Raw, out: *mut DXGI_ADAPTER_DESC1) -> HRESULT {
    // SAFETY: the method's contract.
    let (result, about) = unsafe { (WINES.wait().1(adapter, out), &mut *out) };
    if adapter == INTEGRATED.load(SeqCst) {
        about.AdapterLuid.HighPart += 1;
        about.Description.iter_mut().zip("Integrated (stand-in)\0".encode_utf16()).for_each(|(to, unit)| *to = unit);
    }
    result
}

pub(crate) fn add_adapter() {
    WINES.get_or_init(|| {
        let factory: IDXGIFactory1 = d4r_direct3d::factory().expect("DXGI").into();
        // SAFETY: the objects are live, and DXGI stays loaded.
        unsafe {
            let adapter = factory.EnumAdapters1(0).expect("an adapter");
            let originals = (factory.vtable().EnumAdapters1, adapter.vtable().GetDesc1);
            replace(&raw const factory.vtable().EnumAdapters1, enumerate as *const ());
            replace(&raw const adapter.vtable().GetDesc1, describe as *const ());
            originals
        }
    });
}
