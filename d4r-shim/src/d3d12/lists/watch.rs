//! Learns that a D3D12 object is destroyed, without holding it or hooking `Release`.
//!
//! An object releases the interfaces in its private data as it goes, before its address can be used again.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering};

use windows::Win32::Foundation::{E_NOINTERFACE, S_OK};
use windows::Win32::Graphics::Direct3D12::ID3D12Object;
use windows::core::{GUID, HRESULT, IUnknown, IUnknown_Vtbl, Interface};

use super::hook::contained;
use super::{Error, Raw, failed};
use crate::d3d12::recording::Registry;

/// A COM object that does nothing but call a function when it is released.
#[repr(C)]
struct Watcher {
    vtable: &'static IUnknown_Vtbl,
    references: AtomicU32,
    address: usize,
    destroyed: Box<dyn FnOnce(usize)>,
}

static VTABLE: IUnknown_Vtbl = IUnknown_Vtbl { QueryInterface: query, AddRef: add_reference, Release: release };

unsafe extern "system" fn query(this: Raw, id: *const GUID, out: *mut Raw) -> HRESULT {
    // SAFETY: COM's contract.
    unsafe {
        if *id != IUnknown::IID {
            *out = ptr::null_mut();
            return E_NOINTERFACE;
        }
        add_reference(this);
        *out = this;
    }
    S_OK
}

unsafe extern "system" fn add_reference(this: Raw) -> u32 {
    // SAFETY: the caller holds a reference.
    unsafe { &(*this.cast::<Watcher>()).references }.fetch_add(1, Ordering::Relaxed) + 1
}

unsafe extern "system" fn release(this: Raw) -> u32 {
    // SAFETY: the caller holds a reference.
    let left = unsafe { &(*this.cast::<Watcher>()).references }.fetch_sub(1, Ordering::AcqRel) - 1;
    if left == 0 {
        // SAFETY: that was the last one.
        let watcher = unsafe { Box::from_raw(this.cast::<Watcher>()) };
        contained("Release", || (watcher.destroyed)(watcher.address));
    }
    left
}

/// Has `destroyed` called with the object's address when it is destroyed, or at once if that cannot be arranged.
/// An object has one watcher at most.
pub fn watch(object: &ID3D12Object, destroyed: impl FnOnce(usize) + Send + 'static) -> Result<(), Error> {
    // Two copies of this DLL must not replace each other's watchers.
    let key = GUID::from_u128(0x6d1f_d4a7_52c3_4b0e_0000_0000_0000_0000 | (&raw const VTABLE).addr() as u128);
    let address = object.as_raw().addr();
    let watcher = Watcher { vtable: &VTABLE, references: 1.into(), address, destroyed: Box::new(destroyed) };
    // SAFETY: a watcher is a COM object, and the wrapper takes its one reference.
    unsafe { object.SetPrivateDataInterface(&key, &IUnknown::from_raw(Box::into_raw(Box::new(watcher)).cast())) }
        .map_err(failed("SetPrivateDataInterface"))
}

/// Keeps `value` under the object's address for as long as the object lives.
pub fn attach<T>(registry: &'static Registry<T>, object: &ID3D12Object, value: T) -> Result<(), Error> {
    registry.insert(object.as_raw().addr(), NonNull::from(Box::leak(Box::new(value))));
    watch(object, |address| {
        // SAFETY: the value was leaked above, and nothing can use it without the object.
        drop(registry.remove(address).map(|value| unsafe { Box::from_raw(value.as_ptr()) }));
    })
}

/// The object that a creating call has just written to `out`, if it succeeded and made a `T`.
pub unsafe fn created<T: Interface>(result: HRESULT, out: *mut Raw) -> Option<T> {
    // SAFETY: after a success, `out` is null or holds null or a COM object.
    unsafe { IUnknown::from_raw_borrowed(out.as_ref().filter(|_| result.is_ok())?) }?.cast().ok()
}
