//! Writes down what each wave of one work-group runs, and what each access asks of its unit. `time` replays that.

use std::collections::HashSet;

use crate::cpu::LANES;
use crate::device::Allocation;

const BANKS: usize = 32;
/// What an LDS unit serves in a cycle: one word from each bank.
const LDS_BYTES: usize = 4 * BANKS;
/// What a vector memory unit moves in a cycle, from one line at most.
const MEMORY_BYTES: usize = 64;
const LINE_BYTES: u64 = 128;
/// Streamed memory is counted in pieces of this size, which is the alignment that buffers promise.
const PIECE_BYTES: u64 = 16;

/// The farthest place that an access reaches.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Lines that this wave has touched before.
    #[default]
    Known,
    /// A new line of what all work-groups read.
    Common,
    /// A new line of what each work-group has a part of.
    Streamed,
}

#[derive(Clone, Copy, Default)]
pub struct Event {
    pub instruction: u32,
    /// Cycles of the LDS or memory unit.
    pub cycles: u16,
    /// The part of those that bank conflicts add.
    pub conflicts: u8,
    pub reach: Reach,
}

pub struct Recorder {
    streamed: Vec<Allocation>,
    pub waves: Vec<Vec<Event>>,
    lines: Vec<HashSet<u64>>,
    pieces: HashSet<u64>,
    running: Event,
}

impl Recorder {
    pub fn new(waves: usize, streamed: &[Allocation]) -> Self {
        let (waves, lines) = (vec![Vec::new(); waves], vec![HashSet::new(); waves]);
        Self { streamed: streamed.into(), waves, lines, pieces: HashSet::new(), running: Event::default() }
    }

    /// The wave has run this instruction, with the accesses that were recorded since the last.
    pub fn finish(&mut self, wave: usize, instruction: usize) {
        self.waves[wave].push(Event { instruction: instruction as u32, ..std::mem::take(&mut self.running) });
    }

    /// How much of the streamed buffers the work-group touched.
    pub fn streamed_bytes(&self) -> u64 {
        PIECE_BYTES * self.pieces.len() as u64
    }

    /// Neighbouring lanes are served together, as many as fill the banks. Lanes that want one word share it.
    #[inline(never)]
    pub fn lds(&mut self, len: usize, lanes: u32, offsets: &[u64; LANES]) {
        let together = LDS_BYTES / len.max(4).next_power_of_two();
        for first in (0..LANES).step_by(together) {
            let served = (first..first + together).filter(|lane| lanes >> lane & 1 != 0);
            let mut words: Vec<_> =
                served.flat_map(|lane| offsets[lane] / 4..(offsets[lane] + len as u64).div_ceil(4)).collect();
            words.sort_unstable();
            words.dedup();
            let mut wanted = [0u8; BANKS];
            words.iter().for_each(|word| wanted[*word as usize % BANKS] += 1);
            let cycles = wanted.into_iter().max().unwrap_or(0);
            self.running.cycles += u16::from(cycles);
            self.running.conflicts = self.running.conflicts.saturating_add(cycles.saturating_sub(1));
        }
    }

    #[inline(never)]
    pub fn global(&mut self, wave: usize, len: usize, addresses: &[u64]) {
        let mut lines = Vec::new();
        for &address in addresses {
            let is_streamed = self.streamed.iter().any(|buffer| address.wrapping_sub(buffer.address) < buffer.size);
            let units = |bytes: u64| address / bytes..(address + len as u64).div_ceil(bytes);
            if is_streamed {
                self.pieces.extend(units(PIECE_BYTES));
            }
            for line in units(LINE_BYTES) {
                if lines.contains(&line) {
                    continue;
                }
                lines.push(line);
                if self.lines[wave].insert(line) {
                    self.running.reach =
                        self.running.reach.max(if is_streamed { Reach::Streamed } else { Reach::Common });
                }
            }
        }
        self.running.cycles += (len * addresses.len()).div_ceil(MEMORY_BYTES).max(lines.len()) as u16;
    }
}
