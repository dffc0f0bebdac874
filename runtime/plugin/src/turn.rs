//! One creation of a device at a time.
//!
//! OptiScaler hooks a new device's methods with no lock, also on a thread of its own. Two threads that patch the same
//! functions at once leave a jump to null, so a turn covers both its hooks and the shim's.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

pub struct Turns {
    /// The threads that are inside a turn.
    inside: Mutex<u32>,
    left: Condvar,
    /// The thread that has the turn may be waiting for this very one, so a wait must end.
    patience: Duration,
}

pub struct Turn<'a>(&'a Turns);

impl Turns {
    pub const fn new(patience: Duration) -> Self {
        Self { inside: Mutex::new(0), left: Condvar::new(), patience }
    }

    /// `None` if this thread has the turn already, as when one way of creating a device uses the other.
    pub fn take(&self) -> Option<Turn<'_>> {
        if IS_INSIDE.replace(true) {
            return None;
        }
        let inside = self.inside.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.left.wait_timeout_while(inside, self.patience, |inside| *inside > 0);
        *waited.unwrap_or_else(PoisonError::into_inner).0 += 1;
        Some(Turn(self))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.inside.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        self.0.left.notify_one();
        IS_INSIDE.set(false);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn threads_take_turns_and_a_nested_call_takes_none() {
        let (turns, inside) = (Turns::new(Duration::from_secs(60)), AtomicU32::new(0));
        let take_some = || {
            for _ in 0..20 {
                let _turn = turns.take().unwrap();
                assert_eq!(inside.fetch_add(1, SeqCst), 0);
                assert!(turns.take().is_none());
                thread::sleep(Duration::from_millis(1));
                inside.fetch_sub(1, SeqCst);
            }
        };
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(take_some))));
    }

    #[test]
    fn a_turn_that_waits_for_another_thread_does_not_deadlock() {
        let turns = Turns::new(Duration::from_millis(10));
        let _turn = turns.take();
        assert!(thread::scope(|scope| scope.spawn(|| turns.take().is_some()).join().unwrap()));
    }
}
