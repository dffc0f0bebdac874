//! An estimate of a launch's time on a card. `docs/contributors/time-model.md` has the assumptions and the evidence.
//!
//! [`Device::trace`](crate::Device::trace) records the path of each wave of one work-group. `processor` replays that
//! for as many work-groups as a work-group processor gets, side by side as far as they fit.

mod card;
mod processor;

use std::collections::BTreeMap;
use std::time::Duration;

pub use card::Card;
pub use processor::Path;
use processor::Processor;

use crate::code_object::CodeObject;
use crate::exec::{Event, Recorder};
use crate::kernel::Kernel;

/// From the end of one kernel to the start of the next on its stream.
const LAUNCH: Duration = Duration::from_nanos(6500);
/// The share of the boost clock at which the modelled cycles pass. It stands for all that the model leaves out.
const SUSTAINED_CLOCK: f64 = 0.85;
/// The share of the memory's peak that a copy reaches.
const SUSTAINED_BANDWIDTH: f64 = 0.7;
/// A launch that fills a processor more often than this is extrapolated from its last two fillings.
const MOST_ROUNDS: u64 = 4;

/// What the waves of one work-group ran, in order.
#[derive(Clone)]
pub struct Trace {
    object: CodeObject,
    vgprs: u32,
    lds_bytes: u32,
    waves: Vec<Vec<Event>>,
    streamed_bytes: u64,
}

/// The estimate for one launch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The launch's own cost, plus the longer of `compute` and `memory`.
    pub time: Duration,
    /// The time of the busiest work-group processor.
    pub compute: Duration,
    /// The time that the streamed buffers take at the memory's bandwidth.
    pub memory: Duration,
    /// The work-groups that the busiest processor runs.
    pub groups_each: u64,
    /// How many fit a processor at once.
    pub resident: u32,
    /// The mean wave of the first work-groups on that processor, which find the caches cold.
    pub path: Path,
}

impl Trace {
    pub(crate) fn new(object: &CodeObject, kernel: &Kernel, lds_bytes: u32, recorder: Recorder) -> Self {
        let streamed_bytes = recorder.streamed_bytes();
        Self { object: object.clone(), vgprs: kernel.vgprs, lds_bytes, waves: recorder.waves, streamed_bytes }
    }

    /// The LDS cycles that bank conflicts add, by the address of the instruction. Those without any are left out.
    pub fn conflicts(&self) -> BTreeMap<u64, u64> {
        let mut conflicts = BTreeMap::new();
        for event in self.waves.iter().flatten().filter(|event| event.conflicts != 0) {
            let address = self.object.0.program.instructions[event.instruction as usize].address;
            *conflicts.entry(address.into()).or_default() += u64::from(event.conflicts);
        }
        conflicts
    }

    /// A launch of `groups` such work-groups. There is none if the card runs another family, or cannot hold one.
    pub fn estimate(&self, card: &Card, groups: u64) -> Option<Estimate> {
        let resident = card.chip().resident_groups(self.waves.len() as u32, self.vgprs, self.lds_bytes);
        if resident == 0 || self.object.chip().family() != card.family() {
            return None;
        }
        let (groups_each, round) = (groups.div_ceil((card.simds / 4).into()), u64::from(resident));
        let processor = Processor::new(self, card, resident);
        let skipped_rounds = groups_each.div_ceil(round).saturating_sub(MOST_ROUNDS);
        let replayed = groups_each - skipped_rounds * round;
        let (mut cycles, path) = processor.run(replayed);
        if skipped_rounds != 0 {
            cycles += skipped_rounds * cycles.saturating_sub(processor.run(replayed - 2 * round).0) / 2;
        }
        let nanoseconds = |amount: u64, rate: f64| Duration::from_secs_f64(amount as f64 / rate / 1e9);
        let compute = nanoseconds(cycles, SUSTAINED_CLOCK * card.gigahertz);
        let memory = nanoseconds(groups * self.streamed_bytes, SUSTAINED_BANDWIDTH * card.gigabytes_a_second);
        Some(Estimate { time: LAUNCH + compute.max(memory), compute, memory, groups_each, resident, path })
    }
}
