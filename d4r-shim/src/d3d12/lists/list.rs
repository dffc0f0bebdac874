//! What is kept for one of the game's lists, from when we first see it to its last release, and the split.
//!
//! D3D12 lets only one thread at a time record a list, and none while it is being submitted or, for a bundle, run.
//! That rule is all the locking there is.

use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;
use std::sync::Mutex;

use windows::Win32::Foundation::E_FAIL;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{GUID, HRESULT, Interface};

use super::arguments::Object;
use super::boundary::Callback;
use super::hook::{contained, hook, is_unobserved};
use super::suffix::{self, Suffix};
use super::targets::Targets;
use super::{Error, Raw, Use, failed, methods, replay, watch};
use crate::LOG;
use crate::d3d12::recording::{self, Refusal, Registry};

/// The types of list that are followed. What a copy list does to a resource decays when it has run.
pub const KINDS: [D3D12_COMMAND_LIST_TYPE; 3] =
    [D3D12_COMMAND_LIST_TYPE_DIRECT, D3D12_COMMAND_LIST_TYPE_COMPUTE, D3D12_COMMAND_LIST_TYPE_BUNDLE];

static LISTS: Registry<Tracked> = Registry::new();

pub type Recording = recording::Recording<Object, Boundary>;

pub struct Boundary {
    pub uses: Vec<Use>,
    pub callback: Mutex<Callback>,
    pub suffix: Suffix,
}

/// The part of a list that its hooks change.
pub struct List {
    /// The game's object, not counted: that would keep it alive for good.
    pub this: Raw,
    pub recording: Recording,
    pub targets: Option<Targets>,
    spares: Vec<Suffix>,
}

impl List {
    fn reset(&mut self) {
        self.spares.extend(self.recording.reset().map(|boundary| boundary.suffix));
    }
}

impl Drop for List {
    fn drop(&mut self) {
        self.reset();
        if !self.spares.is_empty() {
            suffix::retire(std::mem::take(&mut self.spares));
        }
    }
}

/// Aligned so that lists of different threads share no cache line.
#[repr(C, align(64))]
struct Tracked {
    /// The suffix that takes the calls; null before the first split.
    route: Cell<Raw>,
    /// Set during a hook. D3D12, or another hook, may call the list from inside a call.
    busy: Cell<bool>,
    list: UnsafeCell<List>,
}

impl Tracked {
    /// `this` must stay alive, and be this thread's to use, for `'a`.
    #[inline(always)]
    unsafe fn of<'a>(this: Raw) -> Option<&'a Self> {
        // SAFETY: the entry lives as long as the list.
        LISTS.get(this.addr()).map(|tracked| unsafe { tracked.as_ref() }).filter(|tracked| !tracked.busy.get())
    }

    /// Lends the list to `body`. Until that returns, calls to the game's object pass through the hooks unseen.
    #[inline(always)]
    fn with<T>(&self, what: &str, body: impl FnOnce(&mut List) -> T) -> Option<T> {
        self.busy.set(true);
        // SAFETY: `of` gives out no busy list, so this is the only reference.
        let list = unsafe { &mut *self.list.get() };
        let result = contained(what, || body(list));
        if result.is_none() {
            list.recording.lose(Refusal::Lost);
        }
        self.busy.set(false);
        result
    }
}

pub fn count() -> usize {
    LISTS.count()
}

/// The recording of a closed list, which must stay alive and closed for `'a`.
pub unsafe fn recording_of<'a>(this: Raw) -> Option<&'a Recording> {
    // SAFETY: nothing changes a closed list.
    unsafe { Tracked::of(this).map(|tracked| &(*tracked.list.get()).recording) }
}

/// The suffix that must take a call to `this`, if any.
#[inline(always)]
pub unsafe fn route(this: Raw) -> Option<Raw> {
    // SAFETY: the caller is one of the list's methods.
    unsafe { Tracked::of(this) }.map(|tracked| tracked.route.get()).filter(|suffix| !suffix.is_null())
}

/// Lets `note` update the list, and then has `forward` pass the call on, to the suffix if it is given one.
#[inline(always)]
pub unsafe fn observe(this: Raw, what: &str, note: impl FnOnce(&mut List), forward: impl FnOnce(Option<Raw>)) {
    // SAFETY: the caller is one of the list's methods.
    let Some(tracked) = (unsafe { Tracked::of(this) }) else { return forward(None) };
    tracked.with(what, note);
    tracked.busy.set(true);
    forward(Some(tracked.route.get()).filter(|suffix| !suffix.is_null()));
    tracked.busy.set(false);
}

/// Starts a recording for a list that has just been created or reset.
unsafe fn begin(object: &ID3D12GraphicsCommandList, pipeline: Raw) {
    let this = object.as_raw();
    if !is_followed(object) {
        // SAFETY: the list is live.
        let kind = unsafe { object.GetType() };
        if !KINDS.contains(&kind) {
            return;
        }
        let recording = Recording::new(kind == D3D12_COMMAND_LIST_TYPE_BUNDLE);
        let list = List { this, recording, targets: None, spares: Vec::new() }.into();
        if let Err(error) =
            watch::attach(&LISTS, object, Tracked { route: Cell::new(null_mut()), busy: false.into(), list })
        {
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

pub fn is_followed(object: &ID3D12GraphicsCommandList) -> bool {
    LISTS.get(object.as_raw().addr()).is_some()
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
