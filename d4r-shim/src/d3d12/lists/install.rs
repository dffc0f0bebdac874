//! Finds the functions behind a device's lists and queues, by making one of each kind, and hooks them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{GUID, IUnknown, Interface};

use super::hook::{Detours, Hook, Site, unobserved};
use super::{Error, failed, ledger, list, methods, proxy, queue, signature};
use crate::{locked, settings};

static DETOURS: Mutex<Detours> = Mutex::new(Detours::new());

/// What the settings said at the last [`install`].
static IS_OFF: AtomicBool = AtomicBool::new(false);

/// Why hooking stopped halfway. Some calls may then miss their suffix, so nothing is split any more.
static BROKEN: OnceLock<String> = OnceLock::new();

/// Whether lists may be hooked and split.
pub(super) fn check() -> Result<(), Error> {
    if IS_OFF.load(Relaxed) {
        return Err(Error::Off);
    }
    BROKEN.get().map_or(Ok(()), |reason| Err(Error::Hook("D3D12 after an earlier failure", reason.clone())))
}

/// Hooks the device's lists and queues, and keeps this DLL loaded for good. Repeating it is harmless.
pub fn install(device: &ID3D12Device) -> Result<(), Error> {
    IS_OFF.store(!settings::load().0.splits_lists, Relaxed);
    check()?;
    let probes = unobserved(|| Probes::new(device))?;
    d4r_loader::pin().map_err(failed("GetModuleHandleExW"))?;
    let mut detours = locked(&DETOURS);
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
        sites.extend(sites_of(device, ledger::CREATORS));
        detours.cover(&sites)?;

        // The game goes on calling a prefix after it is closed, and closing may change a list's vtable.
        for list in &self.open {
            // SAFETY: the list is live.
            unsafe { list.Close() }.map_err(failed("Close"))?;
        }
        detours.cover(&self.open.iter().flat_map(list_sites).collect::<Vec<_>>())
    }
}

/// The methods of every interface version that the object has.
fn sites_of(object: &impl Interface, versions: &[(GUID, &[&'static Hook])]) -> Vec<Site> {
    let has = |id| {
        let mut other = std::ptr::null_mut();
        // SAFETY: a successful query gives a counted reference, which the wrapper releases.
        unsafe { object.query(id, &mut other).is_ok() && IUnknown::from_raw(other).as_raw() == object.as_raw() }
    };
    let hooks = versions.iter().take_while(|(id, _)| has(id)).flat_map(|(_, hooks)| hooks.iter().copied());
    // SAFETY: the object has each of these methods.
    hooks.map(|hook| unsafe { Site::new(object.as_raw(), hook) }).collect()
}

fn list_sites(list: &ID3D12GraphicsCommandList) -> Vec<Site> {
    let apart = [&list::Close::HOOK, &list::Reset::HOOK, &proxy::SetMarker::HOOK];
    // SAFETY: every list has these methods.
    let apart = apart.map(|hook| unsafe { Site::new(list.as_raw(), hook) });
    sites_of(list, methods::VERSIONS).into_iter().chain(apart).collect()
}
