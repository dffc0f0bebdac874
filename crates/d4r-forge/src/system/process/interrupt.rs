//! Ctrl-C. The first signal only sets a flag, so that the forge can end its children and note what they made. A second
//! ends the forge.

use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// Starts to catch signals, for the rest of the process. Until then Ctrl-C just ends it.
pub fn catch_interrupts() {
    FLAG.get_or_init(|| {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // Without a handler the signal ends the forge at once, which it also survives.
            let _ = signal_hook::flag::register_conditional_default(signal, flag.clone());
            let _ = signal_hook::flag::register(signal, flag.clone());
        }
        flag
    });
}

/// Whether a signal has been caught.
pub fn was_interrupted() -> bool {
    FLAG.get().is_some_and(|flag| flag.load(SeqCst))
}

/// Whether a child was told to stop or was killed, and so has not failed by itself.
pub fn was_ended_from_outside(status: ExitStatus) -> bool {
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGKILL};
        matches!(std::os::unix::process::ExitStatusExt::signal(&status), Some(SIGHUP | SIGINT | SIGKILL | SIGTERM))
    }
    #[cfg(windows)]
    {
        status.code() == Some(windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT)
    }
}
