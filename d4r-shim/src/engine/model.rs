//! The worker's interleavings, explored by shuttle. It fails a run in which every thread is blocked, and no wait has a
//! limit here, so a lost wake-up or a queue that is never released is a deadlock.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::atomic::{AtomicBool, Ordering::SeqCst};
use shuttle::sync::{Arc, mpsc};
use shuttle::{Config, Runner, thread};

use super::worker::{Booking, Handover, SEATS, Worker};
use crate::failure::{Failure, Result};

const RUNS: usize = 1000;
const LIMIT: Duration = Duration::from_secs(30);

/// A frame's feature, and its number.
type Id = (u32, u32);

#[derive(Default)]
struct Record {
    began: Vec<Id>,
    finished: Vec<(Id, bool)>,
    in_flight: usize,
}

// All of shuttle's threads run on the test's own.
thread_local! {
    static CLOCK: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static RECORD: RefCell<Record> = RefCell::default();
}

pub fn now() -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + CLOCK.get()
}

struct Frame {
    id: Id,
    has_inputs: Arc<AtomicBool>,
    release: mpsc::Sender<()>,
}

impl Handover for Frame {
    fn has_inputs(&self) -> bool {
        self.has_inputs.load(SeqCst)
    }

    fn finish(&self, outcome: &Result<()>) {
        RECORD.with_borrow_mut(|record| {
            record.finished.push((self.id, outcome.is_ok()));
            record.in_flight -= 1;
        });
        let _ = self.release.send(());
    }
}

type Engine = Arc<Worker<()>>;

/// A D3D12 queue: it takes its steps in order, on a thread of its own.
struct Queue {
    engine: Engine,
    steps: mpsc::Sender<Box<dyn FnOnce() + Send>>,
    thread: thread::JoinHandle<()>,
}

impl Queue {
    fn new(engine: &Engine) -> Self {
        let (steps, received) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        let run = move || std::iter::from_fn(|| received.recv().ok()).for_each(|step| step());
        Self { engine: engine.clone(), steps, thread: thread::spawn(run) }
    }

    fn push(&self, step: impl FnOnce() + Send + 'static) {
        self.steps.send(Box::new(step)).unwrap();
    }

    /// Submits a frame as the front does.
    fn frame(&self, id: Id, job: impl FnOnce(&dyn Fn() -> bool) -> Result<()> + Send + 'static) {
        let (seat, has_inputs) = (self.engine.seat(), Arc::new(AtomicBool::new(false)));
        let ((release, released), engine, brought) = (mpsc::channel(), self.engine.clone(), has_inputs.clone());
        let in_flight = RECORD.with_borrow_mut(|record| {
            record.in_flight += 1;
            record.in_flight
        });
        assert!(in_flight <= SEATS);
        let (handover, checked) = (Box::new(Frame { id, has_inputs: has_inputs.clone(), release }), has_inputs);
        seat.submit(Booking { feature: id.0, handover, limit: LIMIT, input_limit: None }, move |(), is_wanted| {
            assert!(checked.load(SeqCst), "a frame ran without its inputs");
            RECORD.with_borrow_mut(|record| record.began.push(id));
            job(is_wanted)
        });
        self.push(move || {
            brought.store(true, SeqCst);
            engine.bell().set();
            released.recv().unwrap();
        });
    }

    fn finish(self) {
        drop(self.steps);
        self.thread.join().unwrap();
    }
}

fn good(_: &dyn Fn() -> bool) -> Result<()> {
    Ok(())
}

/// Explores a game, which must finish its queues. Each frame has then had one outcome, and none ran out of order.
fn explore(frames: usize, game: fn(&Engine), check: fn(&Record)) {
    let run = move || {
        CLOCK.set(Duration::ZERO);
        RECORD.take();
        game(&Arc::new(Worker::unwatched().unwrap()));
        RECORD.with_borrow(|record| {
            let ids = std::collections::BTreeSet::from_iter(record.finished.iter().map(|(id, _)| id));
            assert_eq!((record.finished.len(), ids.len(), record.in_flight), (frames, frames, 0));
            for feature in 0..2 {
                assert!(record.began.iter().filter(|id| id.0 == feature).is_sorted(), "{:?}", record.began);
            }
            check(record);
        });
    };
    let mut config = Config::new();
    config.stack_size = 256 << 10;
    Runner::new(RandomScheduler::new_from_seed(1, RUNS), config.clone()).run(run);
    Runner::new(PctScheduler::new_from_seed(2, 3, RUNS), config).run(run);
}

fn all_ran(record: &Record) {
    assert!(record.finished.iter().all(|&(_, has_run)| has_run), "{:?}", record.finished);
}

#[test]
fn frames_of_two_threads_and_a_call_all_run() {
    let game = |engine: &Engine| {
        let threads = [0, 1].map(|feature| {
            let queue = Queue::new(engine);
            thread::spawn(move || {
                (0..3).for_each(|number| queue.frame((feature, number), good));
                queue.finish();
            })
        });
        assert_eq!(engine.run("a call", LIMIT, |()| Ok(7)), Ok(7));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    };
    explore(6, game, all_ran);
}

#[test]
fn one_feature_keeps_its_order_across_two_queues() {
    let game = |engine: &Engine| {
        let queues = [(); 2].map(|()| Queue::new(engine));
        (0..5).for_each(|number| queues[number as usize % 2].frame((0, number), good));
        queues.into_iter().for_each(Queue::finish);
    };
    explore(5, game, all_ran);
}

#[test]
fn a_queue_may_wait_for_a_later_frame_of_another() {
    let game = |engine: &Engine| {
        let ([first, second], (open, gate)) = ([(); 2].map(|()| Queue::new(engine)), mpsc::channel());
        first.push(move || gate.recv().unwrap());
        first.frame((0, 0), good);
        (0..3).for_each(|number| second.frame((1, number), good));
        second.push(move || open.send(()).unwrap());
        [first, second].into_iter().for_each(Queue::finish);
    };
    explore(4, game, all_ran);
}

#[test]
fn failures_and_a_cancellation_release_every_queue() {
    let game = |engine: &Engine| {
        let (queues, other) = ([(); 2].map(|()| Queue::new(engine)), engine.clone());
        let release = thread::spawn(move || other.cancel(0, &Failure::platform("released")));
        queues[0].frame((0, 0), |_| Err(Failure::platform("no")));
        queues[0].frame((0, 1), good);
        queues[1].frame((0, 2), good);
        queues[1].frame((1, 0), good);
        queues.into_iter().for_each(Queue::finish);
        release.join().unwrap();
    };
    explore(4, game, |record| assert!(record.finished.contains(&((1, 0), true))));
}

#[test]
fn a_hung_core_releases_every_queue_and_its_late_answer_is_ignored() {
    let game = |engine: &Engine| {
        let (queue, (hung, has_hung), (wake, woken)) = (Queue::new(engine), mpsc::channel(), mpsc::channel());
        queue.frame((0, 0), move |is_wanted| {
            hung.send(()).unwrap();
            woken.recv().unwrap();
            assert!(!is_wanted());
            Ok(())
        });
        let watched = engine.clone();
        let watchdog = thread::spawn(move || {
            has_hung.recv().unwrap();
            CLOCK.set(LIMIT * 2);
            watched.expire();
        });
        (1..4).for_each(|number| queue.frame((0, number), good));
        watchdog.join().unwrap();
        assert!(engine.run("a call", LIMIT, |()| Ok(())).unwrap_err().is_fatal);
        queue.finish();
        wake.send(()).unwrap();
    };
    explore(4, game, |record| assert!(record.finished.iter().all(|&(_, has_run)| !has_run)));
}

#[test]
fn a_time_out_may_race_with_the_frames_end() {
    let game = |engine: &Engine| {
        let (queue, watched) = (Queue::new(engine), engine.clone());
        let watchdog = thread::spawn(move || {
            CLOCK.set(LIMIT * 2);
            watched.expire();
        });
        (0..3).for_each(|number| queue.frame((0, number), good));
        watchdog.join().unwrap();
        queue.finish();
    };
    explore(3, game, |_| ());
}

#[test]
fn an_exit_at_any_moment_releases_every_queue() {
    let game = |engine: &Engine| {
        let (queue, closed) = (Queue::new(engine), engine.clone());
        let exit = thread::spawn(move || closed.close());
        (0..4).for_each(|number| queue.frame((0, number), good));
        queue.finish();
        exit.join().unwrap();
    };
    explore(4, game, |_| ());
}
