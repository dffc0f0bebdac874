//! One thread that makes all calls to HIP, CUDA and NVIDIA's core.
//!
//! Those calls have no time limit of their own, they change the calling thread's current device and context, and the
//! translator behind them needs more stack than a game's job threads have. So the game's thread hands them over, and
//! waits with a limit.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::LOG;
use crate::failure::{Failure, Result};

/// Address space, not memory: pages are committed as they are used.
const STACK_BYTES: usize = 64 << 20;

type Job<T> = Box<dyn FnOnce(&mut T) + Send>;

/// A thread that owns a `T`, which never leaves it.
pub struct Worker<T> {
    /// Locked for the length of a call, so callers take turns.
    jobs: Mutex<Sender<Job<T>>>,
    /// Set while a job runs, which may be after its caller gave up.
    busy: Arc<AtomicBool>,
    thread: JoinHandle<()>,
}

impl<T: Default + 'static> Worker<T> {
    /// Starts the thread. It ends when the worker is dropped.
    pub fn start() -> Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job<T>>();
        let serve = move || {
            let mut state = T::default();
            queue.into_iter().for_each(|job| job(&mut state));
        };
        let thread = thread::Builder::new().name("d4r".into()).stack_size(STACK_BYTES).spawn(serve);
        let thread = thread.map_err(|error| Failure::platform(format!("cannot start a thread: {error}")))?;
        Ok(Self { jobs: Mutex::new(jobs), busy: Arc::default(), thread })
    }

    /// Runs `job` on the thread. After a time-out it may still be running; until it ends, every call fails at once.
    pub fn run<R: Send + 'static>(
        &self,
        what: &'static str,
        limit: Duration,
        job: impl FnOnce(&mut T) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let fatal = |why: &str| Failure::platform(format!("{what}: {why}")).fatal();
        let jobs = self.jobs.lock().unwrap_or_else(PoisonError::into_inner);
        if has_ended(&self.thread) {
            return Err(fatal("the process is ending"));
        }
        if self.busy.swap(true, Ordering::AcqRel) {
            return Err(fatal("an earlier call to HIP, CUDA or NGX has still not returned"));
        }
        let (answer, answered) = mpsc::channel();
        let busy = self.busy.clone();
        let sent = jobs.send(Box::new(move |state| {
            let result = LOG.guard(what, || job(state));
            busy.store(false, Ordering::Release);
            let _ = answer.send(result);
        }));
        match sent.map_err(|_| RecvTimeoutError::Disconnected).and_then(|()| answered.recv_timeout(limit)) {
            Ok(Some(result)) => result,
            Err(RecvTimeoutError::Timeout) => Err(fatal(&format!("no answer after {} s", limit.as_secs_f32()))),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => Err(fatal("an internal error")),
        }
    }
}

/// Windows kills all other threads before it tells DLLs that the process ends, and OptiScaler may call us from there.
#[cfg(windows)]
fn has_ended(thread: &JoinHandle<()>) -> bool {
    use std::os::windows::io::AsRawHandle;

    use windows::Win32::Foundation::{HANDLE, WAIT_OBJECT_0};
    // SAFETY: the handle is the thread's, and is open.
    unsafe {
        windows::Win32::System::Threading::WaitForSingleObject(HANDLE(thread.as_raw_handle()), 0) == WAIT_OBJECT_0
    }
}

#[cfg(not(windows))]
fn has_ended(thread: &JoinHandle<()>) -> bool {
    thread.is_finished()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    #[test]
    fn jobs_share_one_state_and_a_panic_is_a_fatal_failure() {
        let worker = Worker::<Vec<u32>>::start().unwrap();
        worker.run("a", LONG, |state| Ok(*state.push_mut(7))).unwrap();
        let failure = worker.run("b", LONG, |_| -> Result<()> { panic!("a bug") }).unwrap_err();
        assert_eq!((failure.text.as_str(), failure.is_fatal), ("b: an internal error", true));
        assert_eq!(worker.run("c", LONG, |state| Ok(state.clone())), Ok(vec![7]));
    }

    #[test]
    fn a_job_that_hangs_times_out_and_blocks_others_until_it_returns() {
        let worker = Worker::<()>::start().unwrap();
        let (release, held) = mpsc::channel::<()>();
        let failure = worker.run("a", Duration::from_millis(1), move |()| Ok(held.recv())).unwrap_err();
        assert_eq!((failure.text.as_str(), failure.is_fatal), ("a: no answer after 0.001 s", true));
        assert!(worker.run("b", LONG, |()| Ok(())).unwrap_err().text.contains("has still not returned"));
        drop(release);
        while worker.busy.load(Ordering::Acquire) {
            thread::yield_now();
        }
        assert_eq!(worker.run("c", LONG, |()| Ok(3)), Ok(3));
    }
}
