//! Detours for COM methods.
//!
//! Lists of each type, open or closed, may have their own function for one method. A detour cannot tell which of them
//! it replaced, so each method has several detours, and each detour its own original.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use minhook::MinHook;
use windows::Win32::System::Memory::{PAGE_EXECUTE_READWRITE, VirtualProtect};

use super::{Error, Raw};

/// How many functions may implement one method.
pub const VARIANTS: usize = 8;

pub type Function = *mut c_void;

/// One method's detours.
pub struct Hook {
    pub name: &'static str,
    /// The method's place in its vtable.
    pub slot: usize,
    pub detours: fn() -> [Function; VARIANTS],
    pub originals: [AtomicPtr<c_void>; VARIANTS],
}

/// Makes a module for a method, with its `HOOK`, and `call`, which calls it through an object's vtable. `$body` takes
/// the place of the method; it gets the object and the original function.
macro_rules! hook {
    (
        $vtable:ident::$name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?,
        |$this:ident, $original:ident| $body:expr
    ) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub(super) mod $name {
            use std::sync::atomic::{AtomicPtr, Ordering};

            use super::*;
            use crate::d3d12::lists::hook::{Function, Hook, VARIANTS};

            type Method = unsafe extern "system" fn(Raw $(, $type)*) $(-> $result)?;

            pub static HOOK: Hook = Hook {
                name: stringify!($name),
                slot: std::mem::offset_of!($vtable, $name) / size_of::<Function>(),
                detours: || {
                    let detours: [Method; VARIANTS] = [
                        detour::<0>, detour::<1>, detour::<2>, detour::<3>,
                        detour::<4>, detour::<5>, detour::<6>, detour::<7>,
                    ];
                    detours.map(|detour| detour as Function)
                },
                originals: [const { AtomicPtr::new(std::ptr::null_mut()) }; VARIANTS],
            };

            /// This also has the compiler check the row against D3D12's declaration.
            #[allow(dead_code)]
            #[inline(always)]
            pub unsafe fn call(this: Raw $(, $argument: $type)*) $(-> $result)? {
                // SAFETY: the caller passes an object that has this method, and valid arguments.
                unsafe {
                    let method: Method = (**this.cast::<*const $vtable>()).$name;
                    method(this $(, $argument)*)
                }
            }

            unsafe extern "system" fn detour<const VARIANT: usize>(this: Raw $(, $argument: $type)*) $(-> $result)? {
                let original = HOOK.originals[VARIANT].load(Ordering::Acquire);
                // SAFETY: a detour is reached only once its original is stored, and has that function's arguments.
                unsafe { replacement(this, $($argument,)* std::mem::transmute::<Function, Method>(original)) }
            }

            #[inline(never)]
            #[allow(unused_unsafe)]
            unsafe extern "system" fn replacement($this: Raw, $($argument: $type,)* $original: Method) $(-> $result)? {
                // SAFETY: the arguments are the game's, and so are valid by the method's contract.
                unsafe { $body }
            }
        }
    };
}
pub(super) use hook;

thread_local! {
    static OWN_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Runs calls that the hooks for creating, resetting and submitting lists must let through untouched.
pub fn unobserved<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            OWN_CALL.set(self.0);
        }
    }
    let _restore = Restore(OWN_CALL.replace(true));
    body()
}

/// Whether this thread is inside [`unobserved`].
pub fn is_unobserved() -> bool {
    OWN_CALL.get()
}

/// Runs a hook's own work, keeping a panic from the game. It costs nothing unless there is one.
#[inline(always)]
pub fn contained<T>(what: &str, body: impl FnOnce() -> T) -> Option<T> {
    #[cold]
    fn report(what: &str, panic: Box<dyn std::any::Any + Send>) {
        crate::LOG.guard(what, || std::panic::resume_unwind(panic));
    }
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).map_err(|panic| report(what, panic)).ok()
}

/// A place in a vtable that a hook must cover.
pub struct Site {
    hook: &'static Hook,
    entry: *mut Function,
    function: Function,
}

impl Site {
    /// `object` must have the hook's method.
    pub unsafe fn new(object: Raw, hook: &'static Hook) -> Self {
        // SAFETY: a COM object starts with its vtable, and the caller knows that this one is long enough.
        unsafe {
            let entry = (*object.cast::<*mut Function>()).add(hook.slot);
            Self { hook, entry, function: *entry }
        }
    }
}

/// A detour that is in use.
struct Taken {
    hook: &'static Hook,
    variant: usize,
    function: usize,
    /// Whether the function itself jumps to the detour. If not, vtable entries point to the detour.
    inline: bool,
}

/// The detours in use. None is ever taken back.
pub struct Detours(Vec<Taken>);

impl Detours {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Makes every site lead to its hook.
    pub fn cover(&mut self, sites: &[Site]) -> Result<(), Error> {
        for site in sites.iter().filter(|site| !(site.hook.detours)().contains(&site.function)) {
            let known = |taken: &Taken| ptr::eq(taken.hook, site.hook) && taken.function == site.function.addr();
            let index = match self.0.iter().position(known) {
                Some(index) => index,
                None => self.take(site, sites)?,
            };
            if let Taken { variant, inline: false, .. } = self.0[index] {
                // SAFETY: the entry is a vtable's, and the detour has the method's type.
                unsafe { overwrite(site.entry, (site.hook.detours)()[variant]) }
                    .map_err(|error| Error::Hook(site.hook.name, error.to_string()))?;
            }
        }
        // One pause of the other threads serves all functions.
        // SAFETY: every queued hook has its original stored.
        unsafe { MinHook::apply_queued() }.map_err(|status| Error::Hook("D3D12", format!("{status:?}")))
    }

    fn take(&mut self, site: &Site, sites: &[Site]) -> Result<usize, Error> {
        let &Site { hook, function, .. } = site;
        let variant = self.0.iter().filter(|taken| ptr::eq(taken.hook, hook)).count();
        let Some(&detour) = (hook.detours)().get(variant) else {
            return Err(Error::Hook(hook.name, format!("it has more than {VARIANTS} implementations")));
        };
        // A linker folds identical functions, such as empty ones, into one. A detour there could not know which method
        // was called, so the vtable is patched instead, as it is for a function that MinHook cannot move.
        let earlier = self.0.iter().find(|taken| taken.function == function.addr());
        let folded = sites.iter().any(|other| other.function == function && !ptr::eq(other.hook, hook));
        let trampoline = match (earlier, folded) {
            // SAFETY: the function and the detour have the same type.
            (None, false) => unsafe { MinHook::create_hook(function, detour) }.ok(),
            _ => None,
        };
        let unhooked = earlier.map_or(function, |taken| taken.hook.originals[taken.variant].load(Ordering::Acquire));
        hook.originals[variant].store(trampoline.unwrap_or(unhooked), Ordering::Release);
        if trampoline.is_some() {
            // SAFETY: the hook was just created.
            unsafe { MinHook::queue_enable_hook(function) }
                .map_err(|status| Error::Hook(hook.name, format!("{status:?}")))?;
        }
        self.0.push(Taken { hook, variant, function: function.addr(), inline: trampoline.is_some() });
        Ok(self.0.len() - 1)
    }
}

/// Replaces a vtable's entry, which is read-only and may share its page with code.
unsafe fn overwrite(entry: *mut Function, function: Function) -> windows::core::Result<()> {
    let mut protection = PAGE_EXECUTE_READWRITE;
    // SAFETY: the entry is an aligned pointer in mapped memory, and other threads read it whole.
    unsafe {
        VirtualProtect(entry.cast(), size_of::<Function>(), protection, &mut protection)?;
        AtomicPtr::from_ptr(entry).store(function, Ordering::Release);
        VirtualProtect(entry.cast(), size_of::<Function>(), protection, &mut protection)
    }
}
