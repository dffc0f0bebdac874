//! Finds LDS races between waves, whatever order the waves happen to run in.
//!
//! An access comes before another wave's only if its wave waited for it to finish, then signalled a barrier that the
//! other wave has passed. So a barrier without its fence orders nothing that is still in flight.

use super::barrier::{Finished, MOST_WAVES};
use crate::error::{FaultKind, Step, trap};

/// An access: the number of the instruction within its wave, then a bit for an atomic, then the wave. Zero is none.
type Stamp = u32;
const WAVE: Stamp = 0x1f;
const ATOMIC: Stamp = 0x20;
const NUMBER_SHIFT: u32 = 6;
const LAST_NUMBER: u32 = Stamp::MAX >> NUMBER_SHIFT;

/// For each wave, the highest stamp that is in the past.
type Clock = [Stamp; MOST_WAVES];

#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct History {
    write: Stamp,
    /// The latest read, and the latest by another wave that is not known to come before it.
    reads: [Stamp; 2],
}

impl History {
    /// Records an access, or gives the one that it races with.
    #[inline(always)]
    fn record(&mut self, touch: Touch, stamp: Stamp, clock: &Clock) -> Result<(), (Stamp, Touch)> {
        let unordered = |earlier: Stamp| earlier > clock[(earlier & WAVE) as usize];
        if unordered(self.write) && !(touch == Touch::Atomic && self.write & ATOMIC != 0) {
            return Err((self.write, Touch::Write));
        }
        if touch != Touch::Read {
            let conflicts = |&read: &Stamp| unordered(read) && !(touch == Touch::Atomic && read & ATOMIC != 0);
            if let Some(read) = self.reads.into_iter().find(conflicts) {
                return Err((read, Touch::Read));
            }
            self.write = stamp;
        }
        if touch != Touch::Write {
            self.reads = [stamp, if unordered(self.reads[0]) { self.reads[0] } else { self.reads[1] }];
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Word {
    history: History,
    /// 1 if its bytes have histories of their own, since an access covered only some of them.
    split: u32,
}

/// Makes a change again to `N` words, if they all stand where it began.
#[inline(always)]
fn repeat<const N: usize>(words: &mut [Word], (before, after): (Word, Word)) -> bool {
    let bits = |Word { history: History { write, reads }, split }: Word| {
        [write, reads[0], reads[1], split].iter().rev().fold(0, |bits, &part| bits << 32 | u128::from(part))
    };
    let same = words[..N].iter().fold(0, |differences, &word| differences | bits(word) ^ bits(before)) == 0;
    if same {
        words[..N].fill(after);
    }
    same
}

pub struct Races {
    words: Vec<Word>,
    bytes: Vec<[History; 4]>,
    clocks: Vec<Clock>,
    /// For each wave, the address of each numbered instruction that touched memory.
    addresses: Vec<Vec<u32>>,
}

impl Races {
    pub fn new(lds_bytes: usize, waves: usize) -> Self {
        let words = lds_bytes.div_ceil(4);
        Self {
            words: vec![Word::default(); words],
            bytes: vec![Default::default(); words],
            clocks: vec![[0; MOST_WAVES]; waves],
            addresses: vec![Vec::new(); waves],
        }
    }

    pub fn restart(&mut self) {
        self.words.fill(Word::default());
        self.addresses.iter_mut().for_each(Vec::clear);
        (0..self.clocks.len()).for_each(|wave| self.synchronise(wave, &[0; MOST_WAVES]));
    }

    /// A wave has passed a barrier.
    pub fn synchronise(&mut self, wave: usize, finished: &Finished) {
        self.clocks[wave] = finished.map(|number| number.min(LAST_NUMBER) << NUMBER_SHIFT | ATOMIC | WAVE);
        self.clocks[wave][wave] = Stamp::MAX;
    }

    /// Records one instruction's accesses, as lanes with their offsets. All lie within the LDS.
    #[inline(always)]
    pub fn record(&mut self, by: Toucher, len: usize, accesses: impl Iterator<Item = (usize, usize)>) -> Step {
        let Toucher { touch, wave, number, address } = by;
        if number > LAST_NUMBER {
            return trap(FaultKind::Unsupported, None, "the race check cannot follow so many LDS instructions");
        }
        self.addresses[wave].resize(number as usize + 1, address);
        let stamp = number << NUMBER_SHIFT | if touch == Touch::Atomic { ATOMIC } else { 0 } | wave as u32;
        // Neighbouring words mostly have one history, so the last change is remembered.
        let mut last: Option<(Word, Word)> = None;
        for (lane, offset) in accesses {
            let repeated = last.filter(|_| offset.is_multiple_of(4)).is_some_and(|change| match len {
                16 => repeat::<4>(&mut self.words[offset / 4..], change),
                8 => repeat::<2>(&mut self.words[offset / 4..], change),
                4 => repeat::<1>(&mut self.words[offset / 4..], change),
                _ => false,
            });
            if repeated {
                continue;
            }
            let (clock, end) = (&self.clocks[wave], offset + len);
            for (index, word) in (offset / 4..).zip(&mut self.words[offset / 4..end.div_ceil(4)]) {
                let is_whole = offset <= 4 * index && 4 * index + 4 <= end;
                let outcome = if is_whole && word.split == 0 {
                    let before = *word;
                    word.history.record(touch, stamp, clock).map(|()| last = Some((before, *word)))
                } else {
                    let bytes = &mut self.bytes[index];
                    if std::mem::replace(&mut word.split, 1) == 0 {
                        *bytes = [word.history; 4];
                    }
                    let touched = &mut bytes[offset.saturating_sub(4 * index)..(end - 4 * index).min(4)];
                    let outcome = touched.iter_mut().try_for_each(|byte| byte.record(touch, stamp, clock));
                    if bytes.iter().all(|byte| *byte == bytes[0]) {
                        *word = Word { history: bytes[0], split: 0 };
                    }
                    outcome
                };
                if let Err(earlier) = outcome {
                    return self.report(earlier, lane, offset, len);
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn report(&self, (stamp, touch): (Stamp, Touch), lane: usize, offset: usize, len: usize) -> Step {
        let (wave, verb) = (stamp & WAVE, if touch == Touch::Read { "read" } else { "wrote" });
        let address = self.addresses[wave as usize][(stamp >> NUMBER_SHIFT) as usize];
        let bytes = format!("LDS bytes {offset}..{}", offset + len);
        let detail = format!("wave {wave} {verb} within {bytes} at {address:#x}, and no fenced barrier lies between");
        trap(FaultKind::LdsRace, Some(lane), detail)
    }
}

/// An LDS instruction.
#[derive(Clone, Copy)]
pub struct Toucher {
    pub touch: Touch,
    pub wave: usize,
    pub number: u32,
    pub address: u32,
}
