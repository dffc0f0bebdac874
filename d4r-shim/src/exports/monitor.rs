//! What happens with no call of the game's: a removed device is let go, the log is kept up, and the process ends.

use std::sync::Once;
use std::thread;
use std::time::{Duration, Instant};

use super::lifecycle;
use crate::LOG;
use crate::d3d12::frames::tidy_up;
use crate::detour::{self, Detour};
use crate::engine::dlss::worker;
use crate::engine::statistics;

const TICK: Duration = Duration::from_millis(200);
const REPORT_EVERY: Duration = Duration::from_secs(5);

static EXIT: Detour = Detour::new(c"ntdll.dll", c"RtlExitUserProcess");

/// Starts watching, for the rest of the process. The worker has pinned this DLL.
pub fn start(limit: Duration) {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // SAFETY: that is the function's type.
        unsafe { detour::install([(&EXIT, exit as *const ())]) };
        if let Err(error) = thread::Builder::new().name("d4r monitor".into()).spawn(move || watch(limit)) {
            LOG.line(format!("warning: cannot start the monitor's thread: {error}"));
        }
    });
}

fn watch(limit: Duration) {
    let mut reported = Instant::now();
    loop {
        thread::sleep(TICK);
        LOG.guard("the monitor", || {
            // A game that has lost its device may call us no more until it has a new one.
            lifecycle::leave_removed_device();
            let _ = tidy_up(limit);
            if reported.elapsed() >= REPORT_EVERY {
                reported = Instant::now();
                report();
            }
        });
    }
}

fn report() {
    let is_verbose = lifecycle::current().is_ok_and(|session| session.settings().is_verbose);
    if let Some(timings) = statistics::take_timings().filter(|_| is_verbose) {
        LOG.write(&timings);
    }
    statistics::log_tally();
}

/// `ExitProcess` kills the worker before any DLL hears of it. A queue that waits for a frame would then never go on,
/// and nor would a `DllMain` that waits for that queue.
unsafe extern "system" fn exit(status: u32) {
    if !d4r_loader::is_ending() {
        LOG.guard("ExitProcess", || {
            statistics::expect_exit();
            let _ = worker().map(|worker| worker.close());
            statistics::log_tally();
        });
    }
    // SAFETY: that is the function's type.
    unsafe { EXIT.original::<unsafe extern "system" fn(u32)>()(status) }
}
