//! Finds the functions behind a device's lists and queues, by making one of each kind, and hooks them.

use std::ffi::c_void;
use std::sync::{Mutex, OnceLock, PoisonError};

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{IUnknown, Interface};

use super::hook::{Detours, Site, unobserved};
use super::{Error, failed, list, methods, queue, signature};

static DETOURS: Mutex<Detours> = Mutex::new(Detours::new());

/// Why hooking stopped halfway. Some calls may then miss their suffix, so nothing is split any more.
static BROKEN: OnceLock<String> = OnceLock::new();

/// Whether lists may be hooked and split.
pub(super) fn check() -> Result<(), Error> {
    if d4r_dll::switch("D4R_D3D12_COMMAND_BACKEND") == Some(false) {
        return Err(Error::Off);
    }
    BROKEN.get().map_or(Ok(()), |reason| Err(Error::Hook("D3D12 after an earlier failure", reason.clone())))
}

/// Hooks the device's lists and queues, and keeps this DLL loaded for good. Repeating it is harmless.
pub fn install(device: &ID3D12Device) -> Result<(), Error> {
    check()?;
    let probes = unobserved(|| Probes::new(device))?;
    pin()?;
    let mut detours = DETOURS.lock().unwrap_or_else(PoisonError::into_inner);
    probes.hook(device, &mut detours).inspect_err(|error| _ = BROKEN.set(error.to_string()))
}

/// Objects that are made only for their vtables.
#[derive(Default)]
struct Probes {
    open: Vec<ID3D12GraphicsCommandList>,
    /// Lists that were created closed.
    closed: Vec<ID3D12GraphicsCommandList>,
    allocators: Vec<ID3D12CommandAllocator>,
    queues: Vec<ID3D12CommandQueue>,
}

impl Probes {
    fn new(device: &ID3D12Device) -> Result<Self, Error> {
        let mut probes = Self::default();
        let newer = device.cast::<ID3D12Device4>().ok();
        for kind in list::KINDS {
            // SAFETY: the arguments are live objects of this device.
            unsafe {
                let allocator = device.CreateCommandAllocator(kind).map_err(failed("CreateCommandAllocator"))?;
                probes
                    .open
                    .push(device.CreateCommandList(0, kind, &allocator, None).map_err(failed("CreateCommandList"))?);
                probes.allocators.push(allocator);
                let closed =
                    |device: &ID3D12Device4| device.CreateCommandList1(0, kind, D3D12_COMMAND_LIST_FLAG_NONE).ok();
                probes.closed.extend(newer.as_ref().and_then::<ID3D12GraphicsCommandList, _>(closed));
                if kind != D3D12_COMMAND_LIST_TYPE_BUNDLE {
                    let description = D3D12_COMMAND_QUEUE_DESC { Type: kind, ..Default::default() };
                    probes.queues.push(device.CreateCommandQueue(&description).map_err(failed("CreateCommandQueue"))?);
                }
            }
        }
        Ok(probes)
    }

    fn hook(&self, device: &ID3D12Device, detours: &mut Detours) -> Result<(), Error> {
        let mut sites: Vec<_> = self.open.iter().chain(&self.closed).flat_map(list_sites).collect();
        // SAFETY: each object has the method.
        unsafe {
            sites.extend(self.queues.iter().map(|one| Site::new(one.as_raw(), &queue::ExecuteCommandLists::HOOK)));
            sites.push(Site::new(device.as_raw(), &signature::CreateCommandSignature::HOOK));
            sites.push(Site::new(device.as_raw(), &list::CreateCommandList::HOOK));
        }
        detours.cover(&sites)?;

        // The game goes on calling a prefix after it is closed, and closing may change a list's vtable.
        for list in &self.open {
            // SAFETY: the list is live.
            unsafe { list.Close() }.map_err(failed("Close"))?;
        }
        detours.cover(&self.open.iter().flat_map(list_sites).collect::<Vec<_>>())
    }
}

/// The methods of every interface version that the list has.
fn list_sites(list: &ID3D12GraphicsCommandList) -> Vec<Site> {
    let has = |id| {
        let mut other = std::ptr::null_mut();
        // SAFETY: a successful query gives a counted reference, which the wrapper releases.
        unsafe { list.query(id, &mut other).is_ok() && IUnknown::from_raw(other).as_raw() == list.as_raw() }
    };
    let versions = methods::VERSIONS.iter().take_while(|(id, _)| has(id));
    let hooks = versions.flat_map(|(_, hooks)| hooks.iter().copied()).chain([&list::Close::HOOK, &list::Reset::HOOK]);
    // SAFETY: the list has each of these methods.
    hooks.map(|hook| unsafe { Site::new(list.as_raw(), hook) }).collect()
}

/// Hooks point into this module, so it must outlast any `FreeLibrary`.
pub fn pin() -> Result<(), Error> {
    const PIN_BY_ADDRESS: u32 = 1 | 4;
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
    }
    // SAFETY: with these flags the address is not read, and the output is valid for the call.
    match unsafe { GetModuleHandleExW(PIN_BY_ADDRESS, (&raw const DETOURS).cast(), &mut std::ptr::null_mut()) } {
        0 => Err(Error::Call("GetModuleHandleExW", windows::core::Error::from_thread())),
        _ => Ok(()),
    }
}
