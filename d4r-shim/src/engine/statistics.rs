//! How many frames DLSS has run in this process, and where their time goes. Counting and timing take no lock.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use d4r_settings::Tally;

use crate::{LOG, locked};

static RAN: AtomicU64 = AtomicU64::new(0);
static FAILED: AtomicU64 = AtomicU64::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Counts a frame, as run or as failed. Those that the process's end cuts off have not failed.
pub fn count(has_run: bool) {
    if has_run || !is_exiting() {
        (if has_run { &RAN } else { &FAILED }).fetch_add(1, SeqCst);
    }
}

/// Notes that the process is about to cut off its frames.
pub fn expect_exit() {
    IS_EXITING.store(true, SeqCst);
}

/// Whether [`expect_exit`] was called.
pub fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst)
}

/// Writes the tally into the log, unless it stands there already.
pub fn log_tally() {
    // Held through the write, so that an older tally never follows a newer one, and the exit waits for it.
    static LOGGED: Mutex<Option<Tally>> = Mutex::new(None);
    // A dead thread may hold the lock, and the exit has written the last tally.
    if d4r_loader::is_ending() {
        return;
    }
    let mut logged = locked(&LOGGED);
    let tally = Tally { ran: RAN.load(SeqCst), failed: FAILED.load(SeqCst) };
    if logged.replace(tally) != Some(tally) {
        LOG.write(&tally.to_string());
    }
}

/// A part of a frame's time.
#[derive(Clone, Copy)]
pub enum Phase {
    /// The game's thread, inside `ExecuteCommandLists`.
    Held,
    /// From there until the worker begins: the queue's earlier work, the input copies, and earlier frames.
    Queued,
    /// Queuing the inputs' conversions and copies.
    Inputs,
    /// The core's `EvaluateFeature`.
    Core,
    /// The wait for all of that on the GPU.
    Gpu,
    /// The output's copy and conversion.
    Output,
}

const NAMES: [&str; 6] = ["game held", "queued", "inputs", "core", "GPU", "output"];

/// Each phase's count, and its sum and its longest in microseconds.
static TIMES: [[AtomicU64; 3]; NAMES.len()] = [const { [const { AtomicU64::new(0) }; 3] }; NAMES.len()];

/// Times a frame's phases, one after the other.
#[derive(Clone, Copy)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    /// Begins the first phase.
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Ends a phase, and begins the next.
    pub fn lap(&mut self, phase: Phase) {
        let began = std::mem::replace(&mut self.0, Instant::now());
        let ([count, sum, longest], time) = (&TIMES[phase as usize], (self.0 - began).as_micros() as u64);
        count.fetch_add(1, SeqCst);
        sum.fetch_add(time, SeqCst);
        longest.fetch_max(time, SeqCst);
    }
}

/// The timings since the last call, as a line for the log, if there were frames.
pub fn take_timings() -> Option<String> {
    let times = TIMES.each_ref().map(|numbers| numbers.each_ref().map(|number| number.swap(0, SeqCst)));
    let phases = NAMES.iter().zip(times).map(|(name, [count, sum, longest])| {
        format!("{name} {:.2} ({:.2})", sum as f64 / count.max(1) as f64 / 1e3, longest as f64 / 1e3)
    });
    let frames = Some(times[Phase::Held as usize][0]).filter(|&frames| frames > 0)?;
    Some(format!("timings of {frames} frames, mean (longest) ms: {}", Vec::from_iter(phases).join(", ")))
}
