//! Finds the object behind another mod's proxy, such as Streamline's or ReShade's.

use std::cell::Cell;
use std::ffi::c_void;

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{GUID, IUnknown, Interface};

use super::Raw;
use super::hook::hook;
use super::tracked::route;

/// Asking Streamline's and ReShade's proxies for these interfaces gives what they wrap.
const INNER: [GUID; 2] =
    [GUID::from_u128(0xADEC44E2_61F0_45C3_AD9F_1B37379284FF), GUID::from_u128(0x7F2C9A11_3B4E_4D6A_812F_5E9CD37A1B42)];
/// More layers than this are a circle.
const DEEPEST: usize = 8;

/// The marker that [`hooked_behind`] sends. The hook knows it by its address.
static PROBE: [u8; 4] = *b"d4r\0";

thread_local! {
    static CAUGHT: Cell<Raw> = const { Cell::new(std::ptr::null_mut()) };
}

/// What a known proxy wraps, or else the object itself.
pub fn unwrapped<T: Interface>(object: &T) -> T {
    let inner = |outer: &T| {
        let ask = |id: &GUID| {
            let mut inner = std::ptr::null_mut();
            // SAFETY: a successful query gives a counted reference, which the wrapper releases.
            let inner =
                unsafe { (outer.query(id, &mut inner).is_ok() && !inner.is_null()).then(|| IUnknown::from_raw(inner)) };
            inner?.cast::<T>().ok().filter(|inner| inner.as_raw() != outer.as_raw())
        };
        INNER.iter().find_map(ask)
    };
    std::iter::successors(Some(object.clone()), inner).take(DEEPEST).last().expect("the object itself comes first")
}

/// The hooked list that calls to this one arrive at: itself, or the one that any kind of proxy passes them on to.
pub fn hooked_behind(list: &ID3D12GraphicsCommandList) -> Option<ID3D12GraphicsCommandList> {
    /// PIX's code for a marker of narrow text.
    const ANSI: u32 = 1;
    // SAFETY: the marker is whole, and a list that the hook has caught lives as long as its proxy.
    unsafe {
        SetMarker::call(list.as_raw(), ANSI, PROBE.as_ptr().cast(), PROBE.len() as u32);
        ID3D12GraphicsCommandList::from_raw_borrowed(&CAUGHT.replace(std::ptr::null_mut())).cloned()
    }
}

hook!(ID3D12GraphicsCommandList_Vtbl::SetMarker(metadata: u32, data: *const c_void, size: u32), |this, original| {
    match route(this) {
        _ if data == PROBE.as_ptr().cast() => CAUGHT.set(this),
        Some(suffix) => call(suffix, metadata, data, size),
        None => original(this, metadata, data, size),
    }
});
