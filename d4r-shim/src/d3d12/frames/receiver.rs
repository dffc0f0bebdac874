//! The front's end of a frame in the engine: where its outcome goes.

use std::sync::{Arc, OnceLock};

use super::ticket::Point;
use crate::LOG;
use crate::engine::health::Health;
use crate::engine::statistics;
use crate::engine::worker::Handover;
use crate::failure::{Failure, Result};

/// Why a session tries no further frame.
#[derive(Clone, Default)]
pub struct Stop(Arc<OnceLock<Failure>>);

impl Stop {
    pub fn set(&self, failure: Failure) {
        self.0.get_or_init(|| failure);
    }

    /// Keeps a fatal failure.
    pub fn noted<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|failure| {
            if failure.is_fatal {
                self.set(failure.clone().after("DLSS has stopped"));
            }
        })
    }

    pub fn check(&self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }
}

/// Takes one frame's outcome.
#[derive(Clone)]
pub struct Reporter {
    pub feature: u32,
    pub size: [u32; 2],
    pub health: Arc<Health>,
    pub stop: Stop,
}

impl Reporter {
    pub fn report(&self, outcome: &Result<()>) {
        statistics::count(outcome.is_ok());
        match self.stop.noted(outcome.clone()) {
            Ok(()) if self.health.succeed() => {
                LOG.line(format!("feature {}: the first frame is done", self.feature));
                statistics::log_tally();
            }
            Ok(()) => {}
            Err(failure) => {
                self.health.fail(self.size, &failure);
                LOG.line(format!("a frame failed: {failure}"));
            }
        }
    }
}

pub struct Receiver {
    pub reporter: Reporter,
    pub inputs: Point,
    pub result: Point,
}

impl Handover for Receiver {
    fn has_inputs(&self) -> bool {
        self.inputs.is_reached()
    }

    /// The report comes first, so a game that has waited for the frame finds its failure at the next call. HIP has set
    /// the fence after a good frame, but on Windows it does not say when that fails.
    fn finish(&self, outcome: &Result<()>) {
        // The game gets its picture before the worker hears of it, and may exit in between. A removed device's fences
        // are past that value.
        let was_shown = statistics::is_exiting() && self.result.0.reached() == self.result.1;
        self.reporter.report(if was_shown { &Ok(()) } else { outcome });
        if !self.result.is_reached()
            && let Err(error) = self.result.0.set(self.result.1)
        {
            LOG.line(format!("cannot release the game's queue: {error}"));
        }
    }
}
