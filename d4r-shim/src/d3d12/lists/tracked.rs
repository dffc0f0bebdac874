//! What is kept for one of the game's lists, from when we first see it to its last release.
//!
//! D3D12 lets only one thread at a time record a list, and none while it is being submitted or, for a bundle, run.
//! That rule is all the locking there is.

use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;
use std::sync::Mutex;

use windows::Win32::Graphics::Direct3D12::ID3D12GraphicsCommandList;
use windows::core::{IUnknown, Interface};

use super::boundary::Callback;
use super::hook::contained;
use super::suffix::{self, Suffix};
use super::targets::Targets;
use super::{Error, Raw, Use, watch};
use crate::d3d12::recording::{self, Refusal, Registry};

static LISTS: Registry<Tracked> = Registry::new();

/// A counted reference that is compared by address. `IUnknown`'s own comparison makes two calls.
#[derive(Clone)]
#[repr(transparent)]
pub struct Object(pub IUnknown);

impl PartialEq for Object {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0.as_raw() == other.0.as_raw()
    }
}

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
    pub spares: Vec<Suffix>,
}

impl List {
    pub fn reset(&mut self) {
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
pub struct Tracked {
    /// The suffix that takes the calls; null before the first split.
    pub route: Cell<Raw>,
    /// Set during a hook. D3D12, or another hook, may call the list from inside a call.
    busy: Cell<bool>,
    list: UnsafeCell<List>,
}

impl Tracked {
    /// `this` must stay alive, and be this thread's to use, for `'a`.
    #[inline(always)]
    pub unsafe fn of<'a>(this: Raw) -> Option<&'a Self> {
        // SAFETY: the entry lives as long as the list.
        LISTS.get(this.addr()).map(|tracked| unsafe { tracked.as_ref() }).filter(|tracked| !tracked.busy.get())
    }

    /// Lends the list to `body`. Until that returns, calls to the game's object pass through the hooks unseen.
    #[inline(always)]
    pub fn with<T>(&self, what: &str, body: impl FnOnce(&mut List) -> T) -> Option<T> {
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

/// Keeps an empty recording for a list, until the list is destroyed.
pub fn follow(object: &ID3D12GraphicsCommandList, is_bundle: bool) -> Result<(), Error> {
    let list = List { this: object.as_raw(), recording: Recording::new(is_bundle), targets: None, spares: Vec::new() };
    watch::attach(&LISTS, object, Tracked { route: Cell::new(null_mut()), busy: false.into(), list: list.into() })
}

pub fn is_followed(object: &ID3D12GraphicsCommandList) -> bool {
    LISTS.get(object.as_raw().addr()).is_some()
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
