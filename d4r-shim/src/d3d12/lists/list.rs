//! The life of one of the game's lists: its creation, reset and close, and the split.

use std::ptr::null_mut;

use windows::Win32::Foundation::E_FAIL;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{GUID, HRESULT, Interface};

use super::boundary::Callback;
use super::hook::{contained, hook, is_unobserved};
use super::suffix::{self, Suffix};
use super::tracked::{Boundary, List, Tracked, follow, is_followed, observe};
use super::{Error, Raw, Use, failed, methods, replay, watch};
use crate::LOG;
use crate::d3d12::recording::Refusal;

/// The types of list that are followed. What a copy list does to a resource decays when it has run.
pub const KINDS: [D3D12_COMMAND_LIST_TYPE; 3] =
    [D3D12_COMMAND_LIST_TYPE_DIRECT, D3D12_COMMAND_LIST_TYPE_COMPUTE, D3D12_COMMAND_LIST_TYPE_BUNDLE];

/// Starts a recording for a list that has just been created or reset.
unsafe fn begin(object: &ID3D12GraphicsCommandList, pipeline: Raw) {
    let this = object.as_raw();
    if !is_followed(object) {
        // SAFETY: the list is live.
        let kind = unsafe { object.GetType() };
        if !KINDS.contains(&kind) {
            return;
        }
        if let Err(error) = follow(object, kind == D3D12_COMMAND_LIST_TYPE_BUNDLE) {
            LOG.line(format!("cannot follow a command list: {error}"));
        }
    }
    // SAFETY: the list is this thread's, and the pipeline is null or live.
    unsafe {
        let Some(tracked) = Tracked::of(this) else { return };
        tracked.route.set(null_mut());
        tracked.with("Reset", |list| {
            list.reset();
            list.start_with(pipeline);
        });
    }
}

/// Follows an open list of this thread's from here on, with nothing known of its state.
pub fn adopt(object: &ID3D12GraphicsCommandList) {
    if is_followed(object) {
        return;
    }
    // SAFETY: the list is live, and is this thread's.
    unsafe {
        begin(object, null_mut());
        Tracked::of(object.as_raw()).map(|tracked| tracked.with("adopting", |list| list.recording.lose(Refusal::Lost)));
    }
}

hook!(
    ID3D12Device_Vtbl::CreateCommandList(
        node: u32, kind: D3D12_COMMAND_LIST_TYPE, allocator: Raw, pipeline: Raw, id: *const GUID, out: *mut Raw
    ) -> HRESULT,
    |this, original| {
        let result = original(this, node, kind, allocator, pipeline, id, out);
        if !is_unobserved() {
            contained("CreateCommandList", || watch::created(result, out).map(|list| begin(&list, pipeline)));
        }
        result
    }
);

hook!(ID3D12GraphicsCommandList_Vtbl::Reset(allocator: Raw, pipeline: Raw) -> HRESULT, |this, original| {
    let result = match Tracked::of(this) {
        // The prefix is closed and would accept a reset, which the game's open list must not.
        Some(tracked) => tracked.with("Reset", |list| match list.recording.is_open() && !tracked.route.get().is_null() {
            true => E_FAIL,
            false => original(this, allocator, pipeline),
        }),
        None => Some(original(this, allocator, pipeline)),
    };
    let result = result.unwrap_or(E_FAIL);
    if result.is_ok() && !is_unobserved() {
        contained("Reset", || ID3D12GraphicsCommandList::from_raw_borrowed(&this).map(|list| begin(list, pipeline)));
    }
    result
});

hook!(ID3D12GraphicsCommandList_Vtbl::Close() -> HRESULT, |this, original| {
    let mut result = E_FAIL;
    observe(this, "Close", |list| list.recording.close(), |suffix| {
        result = suffix.map_or_else(|| original(this), |suffix| call(suffix));
    });
    result
});

pub fn split(object: &ID3D12GraphicsCommandList, uses: Vec<Use>, callback: Callback) -> Result<(), Error> {
    // SAFETY: the list is open, so it is the calling thread's.
    let tracked = unsafe { Tracked::of(object.as_raw()) }.ok_or(Error::Untracked)?;
    suffix::sweep();
    let split = |list: &mut List| {
        let state = list.recording.splittable(&uses.iter().map(Use::place).collect::<Vec<_>>())?;
        let suffix = Suffix::open(object, &mut list.spares)?;
        let next = suffix.list.as_raw();
        let current = Some(tracked.route.get()).filter(|suffix| !suffix.is_null()).unwrap_or(list.this);
        // SAFETY: both lists are open and of one type, so each has every method that the game has called.
        let closed = unsafe {
            state.replay(|call| {
                if list.recording.can_replay(&call) {
                    replay::issue(next, call, list.targets.as_ref());
                }
            });
            for (metadata, data) in list.recording.events().iter() {
                methods::EndEvent::call(current);
                methods::BeginEvent::call(next, metadata, replay::pointer(data).cast(), data.len() as u32);
            }
            Close::call(current)
        };
        if let Err(error) = closed.ok() {
            // The game's own calls were invalid. Its `Close` will fail, as it would have unsplit.
            list.recording.close();
            return Err(failed("closing the prefix")(error));
        }
        list.recording.cut(Boundary { uses, callback: callback.into(), suffix });
        tracked.route.set(next);
        Ok(())
    };
    tracked.with("splitting a list", split).unwrap_or(Err(Refusal::Lost.into()))
}
