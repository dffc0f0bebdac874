//! The wait counters. A load takes effect at once here, but its registers count as in flight until a wait covers it.

use std::collections::VecDeque;

use crate::chip::Family;
use crate::error::{FaultKind, Step, trap};
use crate::isa::operand::special::COUNT;
use crate::isa::operand::{Span, VGPRS};
use crate::isa::operation::Counter;

/// A counter has six bits, and a wave stalls before it would overflow.
const MOST_IN_FLIGHT: usize = 63;

pub struct Waits {
    /// For each counter, what is in flight and the address of its instruction, oldest first.
    queues: [VecDeque<(Span, u32)>; 3],
    /// The same by register, in the bits of [`Span::parts`], and padded so that eight can be read anywhere.
    pending: [u8; VGPRS + COUNT + 8],
    /// How many entries of the queues fill registers.
    filling: usize,
    lds_issued: u32,
}

impl Default for Waits {
    fn default() -> Self {
        Self { queues: Default::default(), pending: [0; _], filling: 0, lds_issued: 0 }
    }
}

impl Waits {
    pub fn clear(&mut self) {
        self.queues.iter_mut().for_each(VecDeque::clear);
        (self.pending, self.filling, self.lds_issued) = ([0; _], 0, 0);
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.filling != 0
    }

    /// LDS instructions are numbered from 1. This is the latest one's number.
    pub fn lds_issued(&self) -> u32 {
        self.lds_issued
    }

    /// The number of the latest LDS instruction that is known to be over.
    pub fn lds_finished(&self) -> u32 {
        self.lds_issued - self.queues[Counter::Lds as usize].len() as u32
    }

    pub fn issue(&mut self, counter: Counter, fills: Span, address: u32) {
        if counter != Counter::Scalar {
            self.wait(counter, MOST_IN_FLIGHT as u16 - 1);
        }
        let fills = Span { parts: fills.parts & counter.parts(), ..fills };
        self.pending[fills.registers()].iter_mut().for_each(|pending| *pending |= fills.parts);
        self.queues[counter as usize].push_back((fills, address));
        self.filling += usize::from(fills.count != 0);
        self.lds_issued += u32::from(counter == Counter::Lds);
    }

    pub fn issue_empty(&mut self, counter: Counter) {
        self.issue(counter, Span::vector(0, 0), 0);
    }

    /// Waits until at most `left` instructions are in flight.
    #[inline]
    pub fn wait(&mut self, counter: Counter, left: u16) {
        let queue = &mut self.queues[counter as usize];
        if queue.len() <= left.into() {
            return;
        }
        for (fills, _) in queue.drain(..queue.len() - usize::from(left)) {
            self.pending[fills.registers()].iter_mut().for_each(|pending| *pending &= !fills.parts);
            self.filling -= usize::from(fills.count != 0);
        }
        // A later load may fill the same registers.
        for (fills, _) in queue {
            self.pending[fills.registers()].iter_mut().for_each(|pending| *pending |= fills.parts);
        }
    }

    #[inline(always)]
    pub fn check(&self, touches: &[Span], family: Family) -> Step {
        for span in touches {
            let pending = self.pending[span.first.into()..].first_chunk().expect("the array is padded");
            let parts = u64::from_le_bytes([span.parts; 8]) >> (64 - 8 * span.count);
            if u64::from_le_bytes(*pending) & parts != 0 {
                return self.report(*span, family);
            }
        }
        Ok(())
    }

    #[cold]
    fn report(&self, span: Span, family: Family) -> Step {
        let names = match family {
            Family::Gfx11 => ["s_waitcnt vmcnt", "s_waitcnt lgkmcnt", "s_waitcnt lgkmcnt(0)"],
            Family::Gfx12 => ["s_wait_loadcnt", "s_wait_dscnt", "s_wait_kmcnt"],
        };
        let in_flight =
            self.queues.iter().zip(names).flat_map(|(queue, name)| queue.iter().map(move |load| (load, name)));
        for (&(fills, address), wait) in in_flight.filter(|((fills, _), _)| fills.parts & span.parts != 0) {
            if let Some(number) = span.registers().find(|number| fills.registers().contains(number)) {
                let register = if number < VGPRS { format!("v{number}") } else { format!("s{}", number - VGPRS) };
                let detail = format!("{register} is still being loaded by {address:#x}, which no {wait} has covered");
                return trap(FaultKind::MissingWait, None, detail);
            }
        }
        unreachable!("a pending register has a load in flight")
    }
}
