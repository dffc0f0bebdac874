//! The failures that a test can order from a stand-in, by variables that are read at each call.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `STANDIN_X_FAIL` | `NAME`: that export fails. `NAME:N`: its Nth call. `:N`: the Nth of all calls |
//! | `STANDIN_X_FAULT` | `hang:NAME` or `crash:NAME`: that export never returns. `stall:NAME`: not until the variable changes. Or a word of the stand-in's own |
//!
//! On Windows an export that fails by order leaves its name in `STANDIN_FAILED`.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{env, thread};

/// One stand-in's calls so far, and its orders.
pub struct Orders {
    standin: &'static str,
    calls: Mutex<BTreeMap<&'static str, u64>>,
}

impl Orders {
    /// For the stand-in whose variables start with `STANDIN_NAME_`.
    pub const fn new(standin: &'static str) -> Self {
        Self { standin, calls: Mutex::new(BTreeMap::new()) }
    }

    fn calls(&self) -> MutexGuard<'_, BTreeMap<&'static str, u64>> {
        self.calls.lock().expect("a panic in an export ends the process")
    }

    fn variable(&self, name: &str) -> Option<String> {
        env::var(format!("STANDIN_{}_{name}", self.standin)).ok()
    }

    /// The calls of one export, or of all for an empty name.
    pub fn calls_of(&self, name: &str) -> u64 {
        if name.is_empty() { self.calls().values().sum() } else { self.calls().get(name).copied().unwrap_or(0) }
    }

    /// Whether this fault is ordered.
    pub fn has(&self, fault: &str) -> bool {
        self.variable("FAULT").is_some_and(|ordered| ordered == fault)
    }

    /// Counts a call, hangs or crashes if that is ordered, and says whether the call is to fail.
    pub fn fails(&self, function: &'static str) -> bool {
        *self.calls().entry(function).or_default() += 1;
        while self.variable("FAULT").is_some_and(|fault| fault.strip_prefix("stall:") == Some(function)) {
            thread::sleep(Duration::from_millis(5));
        }
        match self.variable("FAULT").as_deref().and_then(|fault| fault.split_once(':')) {
            Some(("hang", name)) if name == function => loop {
                thread::park();
            },
            // SAFETY: none; this is the access violation that was ordered.
            Some(("crash", name)) if name == function => unsafe { std::ptr::dangling_mut::<u64>().write_volatile(0) },
            _ => {}
        }
        let fails = self.variable("FAIL").is_some_and(|order| match order.split_once(':') {
            None => order == function,
            Some((name, number)) => (name.is_empty() || name == function) && number.parse() == Ok(self.calls_of(name)),
        });
        if fails && cfg!(windows) {
            // SAFETY: on Windows the environment is locked.
            unsafe { env::set_var("STANDIN_FAILED", function) };
        }
        fails
    }
}
