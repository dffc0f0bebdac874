//! Detours on the two exports of `d3d12.dll` that lead to a device.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Duration;

use minhook::MinHook;
use windows::Win32::Foundation::HMODULE;
use windows::Win32::System::LibraryLoader::{GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW};
use windows::core::{GUID, HRESULT, IUnknown, Interface, PCSTR, s, w};

use crate::factory::{self, Raw};
use crate::provider::{Outcome, Provider};
use crate::turn::Turns;

type CreateDevice = unsafe extern "system" fn(Raw, i32, *const GUID, *mut Raw) -> HRESULT;
type GetInterface = unsafe extern "system" fn(*const GUID, *const GUID, *mut Raw) -> HRESULT;

static PROVIDER: OnceLock<&Provider> = OnceLock::new();
static CREATE_DEVICE: OnceLock<CreateDevice> = OnceLock::new();
static GET_INTERFACE: OnceLock<GetInterface> = OnceLock::new();
static TURNS: Turns = Turns::new(Duration::from_secs(2));

/// Loads `d3d12.dll` now, through OptiScaler's load hook. Its detours are then in place, so ours lie outside them, and
/// a later load by an import, which no load hook sees, cannot be missed.
pub fn hook(provider: &'static Provider) -> Outcome {
    if PROVIDER.set(provider).is_err() {
        return Ok(());
    }
    d4r_loader::pin()?;
    // SAFETY: the library is the system's, and the detours have the types of `d3d12.h`.
    unsafe {
        let d3d12 = LoadLibraryExW(w!("d3d12.dll"), None, LOAD_LIBRARY_SEARCH_SYSTEM32)?;
        detour(d3d12, s!("D3D12CreateDevice"), create_device as CreateDevice, &CREATE_DEVICE)?;
        detour(d3d12, s!("D3D12GetInterface"), get_interface as GetInterface, &GET_INTERFACE)
    }
}

/// An export that an older Windows lacks needs no detour.
///
/// # Safety
/// `F` is the export's pointer type.
unsafe fn detour<F: Copy>(module: HMODULE, name: PCSTR, ours: F, original: &OnceLock<F>) -> Outcome {
    let failed = |status| format!("MinHook answered {status:?}");
    // SAFETY: the caller vouches for the type, and the original is stored before any call can reach the detour.
    unsafe {
        let Some(target) = GetProcAddress(module, name) else { return Ok(()) };
        let trampoline =
            MinHook::create_hook(target as *mut c_void, std::mem::transmute_copy(&ours)).map_err(failed)?;
        original.get_or_init(|| std::mem::transmute_copy(&trampoline));
        Ok(MinHook::enable_hook(target as *mut c_void).map_err(failed)?)
    }
}

/// Runs a call that leaves a device in `out`, and hands that over once OptiScaler's hook has returned.
///
/// # Safety
/// If `create` succeeds, `out` is null or holds a COM object or null.
unsafe fn creating(out: *mut Raw, create: &mut dyn FnMut() -> HRESULT) -> HRESULT {
    let (turn, result) = (TURNS.take(), create());
    // SAFETY: the caller's promise. A null `out` only asks whether a device could be made.
    let device = unsafe { out.as_ref().filter(|_| result.is_ok()).and_then(|raw| IUnknown::from_raw_borrowed(raw)) };
    if let (Some(_turn), Some(provider), Some(device)) = (turn, PROVIDER.get(), device) {
        provider.hand_over(device);
    }
    result
}

unsafe extern "system" fn create_device(adapter: Raw, level: i32, id: *const GUID, out: *mut Raw) -> HRESULT {
    // SAFETY: the arguments are the game's, and so are valid by the function's contract.
    unsafe { creating(out, &mut || CREATE_DEVICE.wait()(adapter, level, id, out)) }
}

unsafe extern "system" fn get_interface(class: *const GUID, id: *const GUID, out: *mut Raw) -> HRESULT {
    // SAFETY: as above.
    unsafe {
        let result = GET_INTERFACE.wait()(class, id, out);
        if let Some(provider) = PROVIDER.get().filter(|_| result.is_ok()) {
            provider.attempt("hooking a device factory", || factory::watch(out, creating));
        }
        result
    }
}
