//! The state of the game's textures: as they were created, and as the submitted lists leave them.

use std::sync::{LazyLock, Mutex, MutexGuard};

use windows::Win32::Foundation::HANDLE;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;
use windows::core::{GUID, HRESULT, Interface};

use super::hook::{Hook, contained, hook};
use super::{Error, Located, Raw, Use, watch};
use crate::d3d12::recording::{Condition, Ledger, Refusal, ResourceId, ResourceState, Transitions};
use crate::{LOG, locked};

const COMMON: ResourceState = ResourceState::Legacy(D3D12_RESOURCE_STATE_COMMON.0 as u32);

/// One ledger serves all queues, since a resource carries its state from one to the next. No D3D12 call is made
/// while it is locked. It is out of reach once the process is ending, when a dead thread may hold it.
fn ledger() -> Option<MutexGuard<'static, Ledger>> {
    static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(Mutex::default);
    (!d4r_loader::is_ending()).then(|| locked(&LEDGER))
}

fn id_of(resource: &ID3D12Resource) -> ResourceId {
    ResourceId(resource.as_raw().expose_provenance())
}

/// Has a resource, which is alive, forgotten when it is destroyed.
unsafe fn follow(ResourceId(address): ResourceId) {
    let raw = std::ptr::with_exposed_provenance_mut(address);
    let forget = |address| ledger().into_iter().for_each(|mut ledger| ledger.forget(ResourceId(address)));
    // SAFETY: the caller's promise.
    if let Some(resource) = unsafe { ID3D12Object::from_raw_borrowed(&raw) }
        && let Err(error) = watch::watch(resource, forget)
    {
        LOG.line(format!("cannot follow a resource's state: {error}"));
    }
}

/// Enters the barriers of a list that is being submitted.
pub fn enter(transitions: &Transitions) {
    let new = ledger().map(|mut ledger| ledger.enter(transitions));
    // SAFETY: a resource that a list names must be alive when the list is submitted.
    new.into_iter().flatten().for_each(|resource| unsafe { follow(resource) });
}

/// The state or layout that a texture was created in, if that was seen.
pub fn initial_state(resource: &ID3D12Resource) -> Option<ResourceState> {
    ledger()?.initial(id_of(resource))
}

/// The subresources' states once all submitted lists have run.
pub fn locate(uses: &[Use]) -> Result<Vec<Located<'_>>, Error> {
    let seen = uses.iter().map(last_seen).collect::<Result<Vec<_>, _>>()?;
    // A legacy barrier is invalid on a texture in a layout, and one image is likely to be like the others.
    let is_layout = |state: &ResourceState| matches!(state, ResourceState::Enhanced { .. });
    let are_layouts = seen.iter().flatten().map(is_layout).reduce(|all, next| all && next).unwrap_or(false);
    let located = uses.iter().zip(seen).map(|(used, seen)| {
        let assumed = if are_layouts { used.fallback.as_ngx_layout() } else { used.fallback };
        Located { resource: &used.resource, subresource: used.subresource, state: seen.unwrap_or(assumed) }
    });
    Ok(located.collect())
}

fn last_seen(used: &Use) -> Result<Option<ResourceState>, Refusal> {
    let (description, place) = (used.description(), used.place());
    let decays = description.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER
        || description.Flags.contains(D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS);
    match ledger().and_then(|ledger| ledger.last(&place)) {
        // Whatever their barriers said, these are in the common state after every batch, and so after the prefix.
        _ if decays => Ok(Some(COMMON)),
        Some(Condition::In(state)) => Ok(Some(state)),
        Some(Condition::Midway) => Err(Refusal::SplitBarrier),
        None => Ok(None),
    }
}

/// A copy queue, which is not followed, would leave a texture in the common state.
fn legacy(state: D3D12_RESOURCE_STATES) -> ResourceState {
    let is_for_copies = state == D3D12_RESOURCE_STATE_COPY_DEST || state == D3D12_RESOURCE_STATE_COPY_SOURCE;
    if is_for_copies { COMMON } else { ResourceState::Legacy(state.0 as u32) }
}

fn enhanced(layout: D3D12_BARRIER_LAYOUT) -> ResourceState {
    let access = if layout == D3D12_BARRIER_LAYOUT_UNDEFINED {
        D3D12_BARRIER_ACCESS_NO_ACCESS
    } else {
        D3D12_BARRIER_ACCESS_COMMON
    };
    ResourceState::Enhanced { layout: layout.0 as u32, access: access.0 as u32 }
}

/// Notes the state of what a creating call has just written to `out`, if that is a 2D texture.
unsafe fn note_creation(result: HRESULT, out: *mut Raw, state: ResourceState) {
    // SAFETY: the creating call's contract.
    unsafe {
        let Some(texture) = watch::created::<ID3D12Resource>(result, out) else { return };
        if texture.GetDesc().Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE2D
            && ledger().is_some_and(|mut ledger| ledger.create(id_of(&texture), state))
        {
            follow(id_of(&texture));
        }
    }
}

/// Hooks each method that makes a resource. Its last two arguments, the interface and the place for it, are left out.
macro_rules! creators {
    ($($interface:ident, $vtable:ident { $($name:ident($($argument:ident: $type:ty),*) => $state:expr;)* })*) => {
        $($(hook!($vtable::$name($($argument: $type,)* id: *const GUID, out: *mut Raw) -> HRESULT, |this, original| {
            let result = original(this, $($argument,)* id, out);
            contained(stringify!($name), || note_creation(result, out, $state));
            result
        });)*)*

        /// Each version of the device that adds such methods.
        pub static CREATORS: &[(GUID, &[&Hook])] = &[$(($interface::IID, &[$(&$name::HOOK),*])),*];
    };
}

type Heap = *const D3D12_HEAP_PROPERTIES;
type Old = *const D3D12_RESOURCE_DESC;
type New = *const D3D12_RESOURCE_DESC1;
type Clear = *const D3D12_CLEAR_VALUE;
type State = D3D12_RESOURCE_STATES;
type Layout = D3D12_BARRIER_LAYOUT;
type Formats = *const DXGI_FORMAT;

creators! {
    ID3D12Device, ID3D12Device_Vtbl {
        CreateCommittedResource(heap: Heap, flags: D3D12_HEAP_FLAGS, of: Old, state: State, clear: Clear) => legacy(state);
        CreatePlacedResource(heap: Raw, offset: u64, of: Old, state: State, clear: Clear) => legacy(state);
        CreateReservedResource(of: Old, state: State, clear: Clear) => legacy(state);
        // This is how a D3D11 game's textures come, through OptiScaler's bridge.
        OpenSharedHandle(handle: HANDLE) => COMMON;
    }
    ID3D12Device4, ID3D12Device4_Vtbl {
        CreateCommittedResource1(
            heap: Heap, flags: D3D12_HEAP_FLAGS, of: Old, state: State, clear: Clear, session: Raw
        ) => legacy(state);
        CreateReservedResource1(of: Old, state: State, clear: Clear, session: Raw) => legacy(state);
    }
    ID3D12Device8, ID3D12Device8_Vtbl {
        CreateCommittedResource2(
            heap: Heap, flags: D3D12_HEAP_FLAGS, of: New, state: State, clear: Clear, session: Raw
        ) => legacy(state);
        CreatePlacedResource1(heap: Raw, offset: u64, of: New, state: State, clear: Clear) => legacy(state);
    }
    ID3D12Device10, ID3D12Device10_Vtbl {
        CreateCommittedResource3(
            heap: Heap, flags: D3D12_HEAP_FLAGS, of: New, layout: Layout, clear: Clear,
            session: Raw, count: u32, formats: Formats
        ) => enhanced(layout);
        CreatePlacedResource2(
            heap: Raw, offset: u64, of: New, layout: Layout, clear: Clear, count: u32, formats: Formats
        ) => enhanced(layout);
        CreateReservedResource2(
            of: Old, layout: Layout, clear: Clear, session: Raw, count: u32, formats: Formats
        ) => enhanced(layout);
    }
}
