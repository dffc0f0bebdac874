//! The limits and the worker's patience, which `src/engine/model.rs` cannot show since its clock stands still.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use d4r_nvngx::failure::Result;
use d4r_nvngx::worker::{Booking, Handover, Worker};

const LONG: Duration = Duration::from_secs(60);

struct Frame(Arc<AtomicBool>, mpsc::Sender<Result<()>>);

impl Handover for Frame {
    fn has_inputs(&self) -> bool {
        self.0.load(SeqCst)
    }

    fn finish(&self, outcome: &Result<()>) {
        self.1.send(outcome.clone()).unwrap();
    }
}

/// A frame of feature 0, and where its outcome arrives.
fn booking(has_inputs: &Arc<AtomicBool>, limit: Duration) -> (Booking, mpsc::Receiver<Result<()>>) {
    let (sender, outcome) = mpsc::channel();
    (Booking { feature: 0, handover: Box::new(Frame(has_inputs.clone(), sender)), limit, input_limit: None }, outcome)
}

#[test]
fn jobs_share_one_state_and_a_panic_is_a_fatal_failure() {
    let worker = Worker::<Vec<u32>>::start().unwrap();
    worker.run("a", LONG, |state| Ok(*state.push_mut(7))).unwrap();
    let failure = worker.run("b", LONG, |_| -> Result<()> { panic!("a bug") }).unwrap_err();
    assert_eq!((failure.text.as_str(), failure.is_fatal), ("b: an internal error", true));
    assert_eq!(worker.run("c", LONG, |state| Ok(state.clone())), Ok(vec![7]));
}

#[test]
fn a_frame_that_hangs_is_released_with_nobody_waiting_and_blocks_others_until_it_returns() {
    let (worker, (release, held)) = (Worker::<()>::start().unwrap(), mpsc::channel::<()>());
    let (booking, outcome) = booking(&Arc::new(true.into()), Duration::from_millis(1));
    worker.seat().submit(booking, move |(), _| {
        let _ = held.recv();
        Ok(())
    });
    let failure = outcome.recv_timeout(LONG).unwrap().unwrap_err();
    assert_eq!((failure.text.as_str(), failure.is_fatal), ("evaluating: no answer after 0.001 s", true));
    assert!(worker.run("b", LONG, |()| Ok(())).unwrap_err().text.contains("has still not returned"));
    drop(release);
    let later = std::iter::repeat_with(|| std::thread::sleep(Duration::from_millis(10))).take(6000);
    assert_eq!(later.into_iter().find_map(|()| worker.run("c", LONG, |()| Ok(3)).ok()), Some(3));
    assert!(outcome.try_recv().is_err(), "a frame has one outcome");
}

#[test]
fn frames_that_the_game_holds_back_have_no_limit_and_do_not_block_its_thread_for_good() {
    let (worker, gate) = (Worker::<Vec<u32>>::start().unwrap(), Arc::new(AtomicBool::new(false)));
    let outcomes = [0, 1, 2, 3, 4].map(|number| {
        let (booking, outcome) = booking(&gate, Duration::from_millis(500));
        worker.seat().submit(booking, move |ran, _| {
            ran.push(number);
            Ok(())
        });
        outcome
    });
    gate.store(true, SeqCst);
    outcomes.iter().for_each(|outcome| outcome.recv_timeout(LONG).unwrap().unwrap());
    assert_eq!(worker.run("order", LONG, |ran| Ok(ran.clone())), Ok(vec![0, 1, 2, 3, 4]));
}

#[test]
fn a_frame_overtakes_one_of_its_feature_that_the_game_holds_back_behind_it() {
    let (worker, gate) = (Worker::<()>::start().unwrap(), Arc::new(AtomicBool::new(false)));
    let [first, second] = [gate.clone(), Arc::new(true.into())].map(|has_inputs| {
        let (booking, outcome) = booking(&has_inputs, LONG);
        worker.seat().submit(booking, |(), _| Ok(()));
        outcome
    });
    assert_eq!(second.recv_timeout(LONG), Ok(Ok(())));
    gate.store(true, SeqCst);
    assert_eq!(first.recv_timeout(LONG), Ok(Ok(())));
}

#[test]
fn a_synchronous_frame_gives_up_on_its_inputs_and_nothing_else_is_harmed() {
    let (worker, (booking, _outcome)) = (Worker::<()>::start().unwrap(), booking(&Arc::default(), LONG));
    let booking = Booking { input_limit: Some(Duration::from_millis(1)), ..booking };
    let failure = worker.seat().submit(booking, |(), _| Ok(())).wait().unwrap_err();
    assert_eq!((failure.text.as_str(), failure.is_fatal), ("the queue did not reach the frame within 0.001 s", false));
    assert_eq!(worker.run("a", LONG, |()| Ok(3)), Ok(3));
}

#[test]
fn at_the_end_of_the_process_the_worker_frees_nothing() {
    let holding = || {
        let (worker, (sender, receiver)) = (Worker::<Vec<mpsc::Sender<()>>>::start().unwrap(), mpsc::channel());
        let keep = move |state: &mut Vec<_>| {
            state.push(sender);
            Ok(())
        };
        worker.run("keeping", LONG, keep).unwrap();
        (worker, receiver)
    };
    let (worker, receiver) = holding();
    drop(worker);
    assert_eq!(receiver.recv_timeout(LONG), Err(mpsc::RecvTimeoutError::Disconnected));
    let (worker, receiver) = holding();
    worker.close();
    assert_eq!(receiver.recv_timeout(Duration::from_millis(300)), Err(mpsc::RecvTimeoutError::Timeout));
}
