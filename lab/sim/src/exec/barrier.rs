//! The work-group's barrier: each wave signals, and then waits until all have. gfx11 does both in one instruction.

use crate::cpu::lanes_of;
use crate::error::{FaultKind, Step, trap};

pub const MOST_WAVES: usize = 32;

/// For each wave, the number of its latest finished LDS instruction.
pub type Finished = [u32; MOST_WAVES];

#[derive(Default)]
pub struct Barrier {
    /// Whether a wave that has ended is a fault. If not, it is left out, as on the card.
    strict: bool,
    /// Sets of waves: all, those that have ended, those that have signalled the open round, and those that may pass.
    all: u32,
    ended: u32,
    signalled: u32,
    released: u32,
    arriving: Finished,
    passed: Finished,
}

impl Barrier {
    pub fn new(waves: usize, strict: bool) -> Self {
        Self { strict, all: !0 >> (MOST_WAVES - waves), ..Self::default() }
    }

    /// Whether the wave has signalled, and not yet passed.
    pub fn holds(&self, wave: usize) -> bool {
        (self.signalled | self.released) >> wave & 1 != 0
    }

    pub fn signal(&mut self, wave: usize, finished: u32) -> Step {
        if self.holds(wave) {
            return trap(FaultKind::Barrier, None, "the wave signals again without a wait between");
        }
        self.signalled |= 1 << wave;
        self.arriving[wave] = finished;
        self.settle();
        Ok(())
    }

    pub fn leave(&mut self, wave: usize) {
        self.ended |= 1 << wave;
        if !self.strict {
            self.arriving[wave] = u32::MAX;
            self.settle();
        }
    }

    fn settle(&mut self) {
        if self.signalled != 0 && self.signalled | if self.strict { 0 } else { self.ended } == self.all {
            (self.released, self.signalled, self.passed) = (self.signalled, 0, self.arriving);
        }
    }

    /// What every wave had finished when it signalled, or nothing if this one has to try again.
    pub fn wait(&mut self, wave: usize) -> Step<Option<&Finished>> {
        if self.released >> wave & 1 != 0 {
            self.released &= !(1 << wave);
            return Ok(Some(&self.passed));
        }
        if self.signalled >> wave & 1 == 0 {
            return trap(FaultKind::Barrier, None, "the wave waits without having signalled");
        }
        match lanes_of(self.ended & !self.signalled).next().filter(|_| self.strict) {
            Some(missing) => trap(FaultKind::Barrier, None, format!("wave {missing} has ended without reaching it")),
            None => Ok(None),
        }
    }
}
