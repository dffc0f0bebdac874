//! Device factories, which a game that brings its own D3D12 may use in place of `D3D12CreateDevice`.
//!
//! Each copy of D3D12 in a process has functions of its own, so their slots are replaced, and the original is looked up
//! by the object's vtable.

use std::ffi::{c_char, c_void};
use std::mem::{offset_of, transmute};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use windows::Win32::Foundation::E_FAIL;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::System::Memory::{PAGE_EXECUTE_READWRITE, VirtualProtect};
use windows::core::{GUID, HRESULT, IUnknown, Interface};

use crate::provider::Outcome;

pub type Raw = *mut c_void;
/// Runs a call that leaves a device in its first argument.
pub type Creating = unsafe fn(*mut Raw, &mut dyn FnMut() -> HRESULT) -> HRESULT;

type CreateDevice = unsafe extern "system" fn(Raw, Raw, i32, *const GUID, *mut Raw) -> HRESULT;
type CreateFactory = unsafe extern "system" fn(Raw, u32, *const c_char, *const GUID, *mut Raw) -> HRESULT;

const CREATE_DEVICE: usize = offset_of!(ID3D12DeviceFactory_Vtbl, CreateDevice);
const CREATE_FACTORY: usize = offset_of!(ID3D12SDKConfiguration1_Vtbl, CreateDeviceFactory);

static CREATING: OnceLock<Creating> = OnceLock::new();

/// Each replaced slot's address, and the function that it held.
fn originals() -> MutexGuard<'static, Vec<(usize, usize)>> {
    static ORIGINALS: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());
    ORIGINALS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// The object is live, and has a method at this offset.
unsafe fn slot(object: Raw, offset: usize) -> *mut usize {
    // SAFETY: the caller's promise.
    unsafe { object.cast::<*mut usize>().read().byte_add(offset) }
}

/// # Safety
/// As for [`slot`], and `ours` has that method's type.
unsafe fn replace(object: Raw, offset: usize, ours: *const ()) -> windows::core::Result<()> {
    let mut originals = originals();
    // SAFETY: the caller's promise. The page may also hold code that is running, so it stays executable.
    unsafe {
        let (slot, mut protection) = (slot(object, offset), Default::default());
        // Another mod may have put its function over ours since, and calls ours.
        if originals.iter().any(|&(address, _)| address == slot.addr()) {
            return Ok(());
        }
        VirtualProtect(slot.cast(), size_of::<usize>(), PAGE_EXECUTE_READWRITE, &mut protection)?;
        originals.push((slot.addr(), slot.replace(ours.expose_provenance())));
        VirtualProtect(slot.cast(), size_of::<usize>(), protection, &mut protection)
    }
}

/// # Safety
/// As for [`slot`].
unsafe fn original(object: Raw, offset: usize) -> Option<*const ()> {
    // SAFETY: the caller's promise.
    let slot = unsafe { slot(object, offset) }.addr();
    originals().iter().find(|pair| pair.0 == slot).map(|pair| std::ptr::with_exposed_provenance(pair.1))
}

/// If `out` holds a factory or a maker of factories, has `creating` run each creation of a device by it.
///
/// # Safety
/// `out` is null, or holds a COM object or null.
pub unsafe fn watch(out: *mut Raw, creating: Creating) -> Outcome {
    CREATING.get_or_init(|| creating);
    // SAFETY: the caller's promise, and each interface has the method that is replaced.
    unsafe {
        let Some(object) = out.as_ref().and_then(|raw| IUnknown::from_raw_borrowed(raw)) else { return Ok(()) };
        if let Ok(factory) = object.cast::<ID3D12DeviceFactory>() {
            replace(factory.as_raw(), CREATE_DEVICE, create_device as *const ())?;
        }
        if let Ok(maker) = object.cast::<ID3D12SDKConfiguration1>() {
            replace(maker.as_raw(), CREATE_FACTORY, create_factory as *const ())?;
        }
    }
    Ok(())
}

unsafe extern "system" fn create_device(
    this: Raw,
    adapter: Raw,
    level: i32,
    id: *const GUID,
    out: *mut Raw,
) -> HRESULT {
    // SAFETY: the arguments are the game's, and so are valid by the method's contract.
    unsafe {
        let Some(original) = original(this, CREATE_DEVICE) else { return E_FAIL };
        CREATING.wait()(out, &mut || transmute::<*const (), CreateDevice>(original)(this, adapter, level, id, out))
    }
}

unsafe extern "system" fn create_factory(
    this: Raw,
    sdk: u32,
    path: *const c_char,
    id: *const GUID,
    out: *mut Raw,
) -> HRESULT {
    // SAFETY: as above. A factory that cannot be watched costs only the first frames.
    unsafe {
        let Some(original) = original(this, CREATE_FACTORY) else { return E_FAIL };
        let result = transmute::<*const (), CreateFactory>(original)(this, sdk, path, id, out);
        if result.is_ok() {
            let _ = watch(out, *CREATING.wait());
        }
        result
    }
}

/// Wine has no device factory, so these objects are made up.
#[cfg(test)]
mod tests {
    use std::ptr::{null_mut, without_provenance_mut};

    use windows::Win32::Foundation::{E_NOINTERFACE, S_OK};

    use super::*;

    #[repr(C)]
    struct Object {
        vtable: *const *const (),
        interface: GUID,
    }

    static SEEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());

    extern "system" fn query(this: &Object, id: &GUID, out: &mut *const Object) -> HRESULT {
        *out = if *id == this.interface { this } else { std::ptr::null() };
        if out.is_null() { E_NOINTERFACE } else { S_OK }
    }

    extern "system" fn count(_: Raw) -> u32 {
        1
    }

    extern "system" fn device<const NUMBER: usize>(_: Raw, _: Raw, _: i32, _: &GUID, out: &mut Raw) -> HRESULT {
        *out = without_provenance_mut(NUMBER);
        S_OK
    }

    extern "system" fn factory(_: Raw, _: u32, _: *const c_char, _: &GUID, out: &mut Raw) -> HRESULT {
        *out = object(ID3D12DeviceFactory::IID, 9, device::<2> as _);
        S_OK
    }

    /// The slots' numbers are those of `d3d12.h`.
    fn object(interface: GUID, slot: usize, method: *const ()) -> Raw {
        let vtable = vec![count as *const (); 10].leak();
        (vtable[0], vtable[slot]) = (query as _, method);
        Box::into_raw(Box::new(Object { vtable: vtable.as_ptr(), interface })).cast()
    }

    unsafe fn note(out: *mut Raw, create: &mut dyn FnMut() -> HRESULT) -> HRESULT {
        let result = create();
        // SAFETY: the test passes an output.
        SEEN.lock().unwrap().push(unsafe { *out }.addr());
        result
    }

    #[test]
    fn each_factory_keeps_its_own_function_and_its_devices_are_seen_once() {
        let mut direct = object(ID3D12DeviceFactory::IID, 9, device::<1> as _);
        let (mut maker, mut made) = (object(ID3D12SDKConfiguration1::IID, 4, factory as _), null_mut());
        // SAFETY: the objects have these methods.
        unsafe {
            for out in [&raw mut direct, &raw mut direct, &raw mut maker, null_mut()] {
                watch(out, note).unwrap();
            }
            let create: CreateFactory = transmute(slot(maker, 4 * 8).read());
            create(maker, 0, c"".as_ptr(), &ID3D12DeviceFactory::IID, &mut made).unwrap();
            for factory in [made, direct] {
                let create: CreateDevice = transmute(slot(factory, 9 * 8).read());
                create(factory, null_mut(), 0, &ID3D12Device::IID, &mut null_mut()).unwrap();
            }
        }
        assert_eq!(*SEEN.lock().unwrap(), [2, 1]);
    }
}
