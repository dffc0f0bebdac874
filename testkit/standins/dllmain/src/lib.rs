//! A stand-in for a mod that makes calls from its `DllMain`, as it is unloaded or as the process ends.

use std::sync::OnceLock;

const PROCESS_DETACH: u32 = 0;

static CALLBACK: OnceLock<extern "C" fn()> = OnceLock::new();

/// Names the function that `DllMain` calls.
#[unsafe(no_mangle)]
pub extern "C" fn standin_on_detach(callback: extern "C" fn()) {
    CALLBACK.get_or_init(|| callback);
}

#[unsafe(no_mangle)]
extern "system" fn DllMain(_module: usize, reason: u32, _reserved: usize) -> i32 {
    if let Some(callback) = CALLBACK.get().filter(|_| reason == PROCESS_DETACH) {
        callback();
    }
    1
}
