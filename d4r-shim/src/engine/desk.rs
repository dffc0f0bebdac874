//! The worker's tasks: which runs next, and which have run out of time. Nothing here waits or locks.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::sync::atomic::{AtomicBool, Ordering::SeqCst};
use super::sync::mpsc::Receiver;
use crate::failure::{Failure, Result};

/// How long inputs may take before we conclude that the game itself holds their queue back.
pub const PATIENCE: Duration = Duration::from_secs(1);

/// The front's end of a frame that is on a queue.
pub trait Handover: Send + Sync {
    /// Whether the queue has brought the inputs. The front rings the worker's bell when it has.
    fn has_inputs(&self) -> bool;

    /// Takes note of the outcome, and then releases the queue. It is called once for each frame, with no lock held.
    fn finish(&self, outcome: &Result<()>);
}

/// A frame's place in the engine.
pub struct Booking {
    /// The frames of one feature keep their order.
    pub feature: u32,
    /// The front's end.
    pub handover: Box<dyn Handover>,
    /// How long it may take once it runs.
    pub limit: Duration,
    /// How long its inputs may take. Only a frame that holds up the game's thread needs a limit for that.
    pub input_limit: Option<Duration>,
}

/// What is owed for a task: one outcome, from whoever has one first.
pub struct Claim {
    pub what: &'static str,
    pub limit: Duration,
    pub booking: Option<Booking>,
    pub is_taken: AtomicBool,
    pub outcome: OnceLock<Result<()>>,
}

impl Claim {
    pub fn is_open(&self) -> bool {
        !self.is_taken.load(SeqCst)
    }

    fn fatal(&self, why: &str) -> Failure {
        Failure::platform(format!("{}: {why}", self.what)).fatal()
    }

    fn silence(&self) -> Failure {
        self.fatal(&format!("no answer after {} s", self.limit.as_secs_f32()))
    }
}

/// A job gets the worker's state, and a test of whether its outcome is still wanted.
pub type Job<T> = Box<dyn FnOnce(&mut T, &dyn Fn() -> bool) -> Result<()> + Send>;

pub struct Task<T> {
    pub claim: Arc<Claim>,
    pub job: Job<T>,
    submitted: Instant,
    /// When a frame was first seen to have its inputs.
    ready: Option<Instant>,
}

impl<T> Task<T> {
    pub fn new(claim: Arc<Claim>, job: Job<T>, now: Instant) -> Self {
        Self { claim, job, submitted: now, ready: None }
    }

    pub fn feature(&self) -> Option<u32> {
        self.claim.booking.as_ref().map(|booking| booking.feature)
    }

    fn lacks_inputs(&self) -> bool {
        self.claim.booking.as_ref().is_some_and(|booking| !booking.handover.has_inputs())
    }
}

/// A claim that is to be failed, and the job that will now never run. Both are handled once the desk is unlocked.
pub type Lapse<T> = (Arc<Claim>, Failure, Option<Job<T>>);

pub struct Desk<T> {
    inbox: Receiver<Task<T>>,
    waiting: VecDeque<Task<T>>,
    running: Option<Arc<Claim>>,
    /// When the worker last began or ended a task.
    since: Instant,
}

impl<T> Desk<T> {
    pub fn new(inbox: Receiver<Task<T>>, now: Instant) -> Self {
        Self { inbox, waiting: VecDeque::new(), running: None, since: now }
    }

    /// Takes in what has been sent.
    pub fn collect(&mut self) {
        self.waiting.extend(std::iter::from_fn(|| self.inbox.try_recv().ok()));
    }

    pub fn running(&self) -> Option<&Arc<Claim>> {
        self.running.as_ref()
    }

    /// Begins the oldest task that can run.
    ///
    /// A frame without inputs holds up only its own feature, since the game may be waiting for another queue's frame
    /// before it lets this one's queue go on. If that other frame is of the same feature, it overtakes in the end.
    pub fn begin(&mut self, now: Instant) -> Option<Task<T>> {
        let mut passed = Vec::new();
        let index = self.waiting.iter_mut().position(|task| {
            let Some(feature) = task.feature() else { return true };
            if !task.lacks_inputs() {
                let ready = *task.ready.get_or_insert(now);
                if !passed.contains(&feature) || now - ready > PATIENCE {
                    return true;
                }
            }
            passed.push(feature);
            false
        });
        let task = self.waiting.remove(index?)?;
        (self.running, self.since) = (Some(task.claim.clone()), now);
        Some(task)
    }

    pub fn restart_clock(&mut self, now: Instant) {
        self.since = now;
    }

    pub fn end(&mut self, now: Instant) {
        (self.running, self.since) = (None, now);
    }

    /// How many frames the game itself holds back. While a job runs, they may as well be waiting for that.
    pub fn held_by_game(&self, now: Instant) -> usize {
        let is_held = |task: &&Task<T>| now - task.submitted > PATIENCE && task.lacks_inputs();
        if self.running.is_some() { 0 } else { self.waiting.iter().filter(is_held).count() }
    }

    /// Takes out the waiting tasks for which `reason` has one.
    pub fn withdraw(&mut self, reason: impl Fn(&Task<T>) -> Option<Failure>) -> Vec<Lapse<T>> {
        let mut lapses = Vec::new();
        for _ in 0..self.waiting.len() {
            let task = self.waiting.pop_front().expect("there are that many");
            match reason(&task) {
                Some(failure) => lapses.push((task.claim, failure, Some(task.job))),
                None => self.waiting.push_back(task),
            }
        }
        lapses
    }

    /// What has run out of time. Behind a job that has, so has everything else.
    pub fn expire(&mut self, now: Instant) -> Vec<Lapse<T>> {
        let (is_idle, since) = (self.running.is_none(), self.since);
        if let Some(stuck) = self.running.clone().filter(|claim| now - since > claim.limit) {
            let own = stuck.is_open().then(|| (stuck.clone(), stuck.silence(), None));
            let why = "an earlier call to HIP, CUDA or NGX has still not returned";
            return own.into_iter().chain(self.withdraw(|task| Some(task.claim.fatal(why)))).collect();
        }
        self.withdraw(|task| match &task.claim.booking {
            Some(booking) => {
                let limit = booking.input_limit.filter(|&limit| now - task.submitted > limit && task.lacks_inputs())?;
                Some(Failure::platform(format!("the queue did not reach the frame within {} s", limit.as_secs_f32())))
            }
            // The thread cannot start while another holds the loader's lock.
            None => (is_idle && now - since.max(task.submitted) > task.claim.limit.max(PATIENCE))
                .then(|| task.claim.silence()),
        })
    }
}
