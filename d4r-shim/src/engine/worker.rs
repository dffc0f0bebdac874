//! One thread that makes all calls to HIP, CUDA and NVIDIA's core, and the queue of frames and calls that feeds it.
//!
//! Those calls have no time limit of their own, they change the calling thread's current device and context, and the
//! translator behind them needs more stack than a game's job threads have. A second thread watches the limits, and so
//! does whoever waits. Each task gets exactly one outcome, so each frame's queue is released.

use std::sync::{Arc, OnceLock, PoisonError};
use std::time::{Duration, Instant};

pub use super::desk::{Booking, Handover};
use super::desk::{Claim, Desk, Job, Lapse, PATIENCE, Task};
pub use super::sync::Bell;
use super::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use super::sync::{Condvar, Mutex, MutexGuard, mpsc, now, thread};
use crate::failure::{Failure, Result};
use crate::{LOG, locked};

/// How many frames may be in flight.
pub const SEATS: usize = 3;
/// Address space, not memory: pages are committed as they are used.
const STACK_BYTES: usize = 64 << 20;
/// How often the limits are checked.
const TICK: Duration = Duration::from_millis(100);

struct Shared<T> {
    inbox: mpsc::Sender<Task<T>>,
    desk: Mutex<Desk<T>>,
    /// Notified after each outcome and each job.
    changed: Condvar,
    bell: Bell,
    in_flight: AtomicUsize,
    is_closed: AtomicBool,
    /// The process is about to kill its threads.
    is_exiting: AtomicBool,
}

impl<T> Shared<T> {
    fn desk(&self) -> MutexGuard<'_, Desk<T>> {
        let mut desk = self.desk.lock().unwrap_or_else(PoisonError::into_inner);
        desk.collect();
        desk
    }

    /// Taking the lock first means that no waiter is between its test and its sleep.
    fn notify(&self) {
        drop(self.desk());
        self.changed.notify_all();
    }

    /// Gives a claim its outcome, unless it has one.
    fn settle(&self, claim: &Claim, outcome: Result<()>) {
        if claim.is_taken.swap(true, SeqCst) {
            return;
        }
        if let Some(booking) = &claim.booking {
            LOG.guard("finishing a frame", || booking.handover.finish(&outcome));
            self.in_flight.fetch_sub(1, SeqCst);
        }
        claim.outcome.get_or_init(|| outcome);
        self.notify();
    }

    fn fail(&self, choose: impl FnOnce(&mut Desk<T>) -> Vec<Lapse<T>>) {
        let lapses = choose(&mut self.desk());
        if !lapses.is_empty() {
            lapses.into_iter().for_each(|(claim, failure, _job)| self.settle(&claim, Err(failure)));
            // A later frame may have been waiting only for one of these.
            self.bell.set();
        }
    }

    fn expire(&self) {
        self.fail(|desk| match self.is_closed.load(SeqCst) {
            true => desk.withdraw(|_| Some(ending())),
            false => desk.expire(now()),
        });
    }

    fn wait_until(&self, mut holds: impl FnMut(&Desk<T>, Instant) -> bool) {
        loop {
            self.expire();
            let desk = self.desk();
            if holds(&desk, now()) {
                return;
            }
            drop(self.changed.wait_timeout(desk, TICK));
        }
    }

    fn serve(&self, mut state: T) {
        while !self.is_closed.load(SeqCst) {
            let next = self.desk().begin(now());
            let Some(Task { claim, job, .. }) = next else {
                self.bell.wait(TICK);
                continue;
            };
            let outcome = LOG.guard(claim.what, || job(&mut state, &|| claim.is_open()));
            let panicked = || Err(Failure::platform(format!("{}: an internal error", claim.what)).fatal());
            // The job has returned, so it is not stuck, however late it is.
            self.desk().restart_clock(now());
            self.settle(&claim, outcome.unwrap_or_else(panicked));
            self.desk().end(now());
            self.changed.notify_all();
        }
        // Freeing it calls the driver, in which this thread would be killed with a lock held.
        if self.is_exiting.load(SeqCst) {
            std::mem::forget(state);
        }
    }
}

fn ending() -> Failure {
    Failure::platform("the process is ending").fatal()
}

/// A thread that owns a `T`, which never leaves it.
pub struct Worker<T>(Arc<Shared<T>>);

impl<T: Default + 'static> Worker<T> {
    /// Starts the threads. They end when the worker is dropped, and are not waited for.
    pub fn start() -> Result<Self> {
        let worker = Self::unwatched()?;
        let shared = worker.0.clone();
        let watch = move || {
            while !shared.is_closed.load(SeqCst) {
                thread::sleep(TICK);
                shared.expire();
            }
        };
        spawn(thread::Builder::new().name("d4r watchdog".into()), watch).map(|()| worker)
    }

    pub(super) fn unwatched() -> Result<Self> {
        let (inbox, received) = mpsc::channel();
        let (desk, bell) = (Mutex::new(Desk::new(received, now())), Bell::new()?);
        let (changed, in_flight, is_closed, is_exiting) = Default::default();
        let shared = Arc::new(Shared { inbox, desk, changed, bell, in_flight, is_closed, is_exiting });
        let worker = Self(shared.clone());
        let builder = thread::Builder::new().name("d4r".into());
        // The model checker would really allocate the stack, for each of its runs.
        let builder = if cfg!(test) { builder } else { builder.stack_size(STACK_BYTES) };
        spawn(builder, move || shared.serve(T::default())).map(|()| worker)
    }

    /// Runs `job` on the thread. After a time-out it may still be running; until it ends, every task fails at once.
    pub fn run<R: Send + 'static>(
        &self,
        what: &'static str,
        limit: Duration,
        job: impl FnOnce(&mut T) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        if d4r_loader::is_ending() {
            return Err(ending());
        }
        let answer = Arc::new(std::sync::Mutex::new(None));
        let given = answer.clone();
        self.post(what, limit, move |state| job(state).map(|value| *locked(&given) = Some(value))).wait()?;
        Ok(locked(&answer).take().expect("a job that succeeds gives its value"))
    }

    /// Has `job` run on the thread, after the calls before it.
    pub fn post(
        &self,
        what: &'static str,
        limit: Duration,
        job: impl FnOnce(&mut T) -> Result<()> + Send + 'static,
    ) -> Receipt<'_, T> {
        self.send(what, limit, None, Box::new(|state, _| job(state)))
    }
}

impl<T> Worker<T> {
    fn send(&self, what: &'static str, limit: Duration, booking: Option<Booking>, job: Job<T>) -> Receipt<'_, T> {
        let claim = Arc::new(Claim { what, limit, booking, is_taken: false.into(), outcome: OnceLock::new() });
        let task = Task::new(claim.clone(), job, now());
        assert!(self.0.inbox.send(task).is_ok(), "the desk holds the other end");
        if self.0.is_closed.load(SeqCst) {
            self.0.expire();
        } else if claim.booking.as_ref().is_none_or(|booking| booking.handover.has_inputs()) {
            // Inputs that are still to come ring the bell themselves, which saves the game's thread a system call.
            self.0.bell.set();
        }
        Receipt { shared: &self.0, claim }
    }

    /// A place for one frame. With [`SEATS`] in flight this waits, but not for frames that the game itself holds back:
    /// it may be this very thread that has to let them go.
    pub fn seat(&self) -> Seat<'_, T> {
        let take = |most| self.0.in_flight.fetch_update(SeqCst, SeqCst, |count| (count < most).then_some(count + 1));
        if take(SEATS).is_err() {
            self.0.wait_until(|desk, now| take(SEATS + desk.held_by_game(now)).is_ok());
        }
        Seat(self)
    }

    /// What the front rings when a frame's inputs have come.
    pub fn bell(&self) -> &Bell {
        &self.0.bell
    }

    /// Fails a feature's frames that have not begun.
    pub fn cancel(&self, feature: u32, failure: &Failure) {
        self.0.fail(|desk| desk.withdraw(|task| (task.feature() == Some(feature)).then(|| failure.clone())));
    }

    /// Whether a job is running, and within its time, that may take longer than `limit`.
    pub fn is_busy_beyond(&self, limit: Duration) -> bool {
        self.0.desk().running().is_some_and(|claim| claim.is_open() && claim.limit > limit)
    }

    /// Fails what has run out of time, as the watchdog does.
    #[cfg(all(test, not(windows)))]
    pub(super) fn expire(&self) {
        self.0.expire();
    }

    /// Fails every task from now on, for a process that is about to kill its threads. The running job gets a moment to
    /// end, so that it does not die holding a lock of the driver's.
    pub fn close(&self) {
        let start = now();
        self.0.is_exiting.store(true, SeqCst);
        self.0.is_closed.store(true, SeqCst);
        self.0.bell.set();
        self.0.wait_until(|desk, now| desk.running().is_none() || now - start > PATIENCE);
        self.0.fail(|desk| desk.running().map(|claim| (claim.clone(), ending(), None)).into_iter().collect());
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.0.is_closed.store(true, SeqCst);
        self.0.expire();
        self.0.bell.set();
    }
}

fn spawn(builder: thread::Builder, body: impl FnOnce() + Send + 'static) -> Result<()> {
    builder.spawn(body).map(drop).map_err(|error| Failure::platform(format!("cannot start a thread: {error}")))
}

/// The right to put one frame in flight.
pub struct Seat<'a, T>(&'a Worker<T>);

impl<'a, T> Seat<'a, T> {
    /// Has `job` run once the frame has its inputs. It gets a test of whether its outcome is still wanted: if not, the
    /// queue has gone on. This neither waits nor locks.
    pub fn submit(
        self,
        booking: Booking,
        job: impl FnOnce(&mut T, &dyn Fn() -> bool) -> Result<()> + Send + 'static,
    ) -> Receipt<'a, T> {
        // The seat is the frame's until its outcome.
        let worker = std::mem::ManuallyDrop::new(self).0;
        worker.send("evaluating", booking.limit, Some(booking), Box::new(job))
    }
}

impl<T> Drop for Seat<'_, T> {
    fn drop(&mut self) {
        self.0.0.in_flight.fetch_sub(1, SeqCst);
        self.0.0.notify();
    }
}

/// A task's outcome, for whoever wants to wait for it.
pub struct Receipt<'a, T> {
    shared: &'a Shared<T>,
    claim: Arc<Claim>,
}

impl<T> Receipt<'_, T> {
    /// Waits until the task has run, or run out of time.
    pub fn wait(self) -> Result<()> {
        self.shared.wait_until(|_, _| self.claim.outcome.get().is_some());
        self.claim.outcome.get().cloned().expect("the wait was for this")
    }
}
