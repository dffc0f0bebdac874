//! Exports for tests, which ZLUDA does not have.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::contexts;
use crate::state::{At, state};

pub static SKIP_LAUNCHES: AtomicBool = AtomicBool::new(false);

/// Makes launches succeed at once and do nothing, so that their callers can be timed.
#[unsafe(no_mangle)]
extern "C" fn standin_zluda_skip_launches(skip: bool) {
    SKIP_LAUNCHES.store(skip, Relaxed);
}

/// The calls so far of the export with this name, of any stub for `stub`, or of anything for an empty name.
#[unsafe(no_mangle)]
extern "C" fn standin_zluda_calls(name: At) -> u64 {
    crate::state::ORDERS.calls_of(&name.text().unwrap_or_default())
}

/// Created and retained contexts, modules, and host allocations. All else is HIP's to count.
#[unsafe(no_mangle)]
extern "C" fn standin_zluda_live_handles() -> usize {
    let state = state();
    let idle = state.primaries.values().filter(|(_, count)| *count == 0).count();
    state.contexts.len() - idle + state.modules.len() + state.host_memory.len()
}

/// The contexts on this thread's stack.
#[unsafe(no_mangle)]
extern "C" fn standin_zluda_stack_depth() -> usize {
    contexts::depth()
}

/// The text of the last module. Gives its length, and an address that holds until the next load.
#[unsafe(no_mangle)]
extern "C" fn standin_zluda_last_text(address: &mut *const u8) -> usize {
    lend(&state().last_text, address)
}

/// Likewise the last launch, as `NAME [grid] [block] SHARED STREAM [argument bytes]`.
#[unsafe(no_mangle)]
extern "C" fn standin_zluda_last_launch(address: &mut *const u8) -> usize {
    lend(&state().last_launch, address)
}

fn lend(bytes: &[u8], address: &mut *const u8) -> usize {
    *address = bytes.as_ptr();
    bytes.len()
}
