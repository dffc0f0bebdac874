//! Replays a trace on one work-group processor: four SIMDs, and for each pair an LDS unit and a vector memory unit.
//!
//! A wave runs in order. It stands still for a register that is not ready, at a wait and at a barrier, and its SIMD
//! then issues for another, the oldest first. Scalar work costs only the wave's own time.

use std::collections::VecDeque;

use super::{Card, Trace};
use crate::counts::Class;
use crate::exec::{Event, Reach};
use crate::isa::Instruction;
use crate::isa::operand::VGPRS;
use crate::isa::operand::special::COUNT;
use crate::isa::operation::{Control, Counter, Operation};

const SIMDS: usize = 4;

/// Latencies, in cycles. The first two count from the end of the instruction's issue.
const VECTOR: u64 = 4;
const SCALAR: u64 = 1;
const BRANCH: u64 = 16;
const BARRIER: u64 = 20;
const LDS: u64 = 40;
const SCALAR_CACHE: u64 = 40;
const NEAR_CACHE: u64 = 100;
const SHARED_CACHE: u64 = 300;
const MEMORY: u64 = 700;

/// Where a wave's cycles go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Path {
    /// Issuing its own instructions.
    pub issue: u64,
    /// Ready, while its SIMD issues for other waves.
    pub contention: u64,
    /// Waiting for the result of its own arithmetic.
    pub dependencies: u64,
    /// Waiting for vector and scalar loads.
    pub loads: u64,
    /// Waiting for LDS.
    pub lds: u64,
    /// Waiting for other waves.
    pub barriers: u64,
}

impl Path {
    /// The parts with their names.
    pub fn parts(&self) -> [(&'static str, u64); 6] {
        let &Self { issue, contention, dependencies, loads, lds, barriers } = self;
        [
            ("issue", issue),
            ("contention", contention),
            ("dependencies", dependencies),
            ("loads", loads),
            ("lds", lds),
            ("barriers", barriers),
        ]
    }

    fn mean(paths: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> u64| paths.iter().map(part).sum::<u64>() / paths.len().max(1) as u64;
        Self {
            issue: mean(|path| path.issue),
            contention: mean(|path| path.contention),
            dependencies: mean(|path| path.dependencies),
            loads: mean(|path| path.loads),
            lds: mean(|path| path.lds),
            barriers: mean(|path| path.barriers),
        }
    }
}

/// An instruction, as far as time goes.
struct Cost {
    class: Class,
    /// Of the vector issue.
    cycles: u64,
    reads: Vec<usize>,
    writes: Vec<usize>,
    counters: &'static [Counter],
    control: Option<(Control, u16)>,
}

impl Cost {
    fn new(instruction: &Instruction, card: &Card) -> Self {
        let (class, operation) = (instruction.class, &instruction.operation);
        let [reads, writes] =
            operation.registers().map(|spans| spans.iter().flat_map(|span| span.registers()).collect());
        let counters: &[_] = match operation {
            Operation::Memory(op) => op.counters(),
            Operation::ScalarLoad(_) => &[Counter::Scalar],
            Operation::Control(Control::Invalidate { counted: true }, _) => &[Counter::Load],
            Operation::Exchange(_) if class == Class::Lds => &[Counter::Lds],
            _ => &[],
        };
        let control =
            if let Operation::Control(control, immediate) = *operation { Some((control, immediate)) } else { None };
        Self { class, cycles: card.cycles(class), reads, writes, counters, control }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Its next instruction needs the vector issue.
    Ready,
    AtBarrier,
    Ended,
}

struct Wave<'a> {
    events: &'a [Event],
    state: State,
    now: u64,
    ready: Vec<u64>,
    /// For each counter, when each instruction in flight ends.
    flight: [VecDeque<u64>; 3],
    signals: usize,
    path: Path,
}

impl<'a> Wave<'a> {
    fn new(events: &'a [Event], now: u64) -> Self {
        let (ready, flight, path) = (vec![0; VGPRS + COUNT], Default::default(), Path::default());
        Self { events, state: State::Ready, now, ready, flight, signals: 0, path }
    }

    /// Stands still until `time`, and says for how long.
    fn stall(&mut self, time: u64) -> u64 {
        let cycles = time.saturating_sub(self.now);
        self.now += cycles;
        cycles
    }

    fn spend(&mut self, cycles: u64) {
        self.now += cycles;
        self.path.issue += cycles;
    }

    /// Instructions on one counter end in order.
    fn send(&mut self, counters: &[Counter], end: u64) {
        for &counter in counters {
            let queue = &mut self.flight[counter as usize];
            queue.push_back(queue.back().map_or(end, |&last| last.max(end)));
        }
    }

    fn wait(&mut self, counter: Counter, left: u16) {
        let queue = &mut self.flight[counter as usize];
        let end = queue.drain(..queue.len().saturating_sub(left.into())).next_back();
        let cycles = self.stall(end.unwrap_or(0));
        *if counter == Counter::Lds { &mut self.path.lds } else { &mut self.path.loads } += cycles;
    }
}

struct Group<'a> {
    /// Its place in the order of starts.
    number: u64,
    /// Whether it is among the first, which find nothing in the caches.
    is_cold: bool,
    waves: Vec<Wave<'a>>,
    /// For each barrier, how many waves have signalled it, and when the last did.
    barriers: Vec<(usize, u64)>,
}

fn latency(reach: Reach, is_cold: bool, known: u64, common: u64) -> u64 {
    match reach {
        Reach::Known => known,
        Reach::Common if !is_cold => common,
        _ => MEMORY,
    }
}

impl Group<'_> {
    /// Runs a wave up to its next vector instruction, barrier or end. Says whether it completed a barrier.
    fn advance(&mut self, index: usize, costs: &[Cost]) -> bool {
        let (count, wave, mut completed) = (self.waves.len(), &mut self.waves[index], false);
        wave.state = loop {
            let Some((event, rest)) = wave.events.split_first() else { break State::Ended };
            let cost = &costs[event.instruction as usize];
            wave.path.dependencies += wave.stall(cost.reads.iter().fold(0, |time, &read| time.max(wave.ready[read])));
            match cost.control {
                _ if cost.cycles != 0 => break State::Ready,
                Some((Control::Wait(wait), immediate)) => {
                    wait.limits(immediate).into_iter().for_each(|(counter, left)| wave.wait(counter, left));
                }
                Some((control @ (Control::BarrierSignal | Control::BarrierWait | Control::Barrier), _)) => {
                    if control != Control::BarrierWait && wave.state != State::AtBarrier {
                        self.barriers.resize(self.barriers.len().max(wave.signals + 1), (0, 0));
                        let (arrived, last) = &mut self.barriers[wave.signals];
                        (*arrived, *last, wave.signals) = (*arrived + 1, wave.now.max(*last), wave.signals + 1);
                        completed |= *arrived == count;
                    }
                    if control != Control::BarrierSignal {
                        let (arrived, last) = self.barriers[wave.signals - 1];
                        if arrived < count {
                            break State::AtBarrier;
                        }
                        wave.path.barriers += wave.stall(last + BARRIER);
                    }
                }
                Some((Control::Nothing | Control::WaitAlu, _)) => {}
                _ => {
                    let is_taken = rest.first().is_some_and(|next| next.instruction != event.instruction + 1);
                    wave.spend(if is_taken { BRANCH } else { 1 });
                    wave.send(cost.counters, wave.now + latency(event.reach, self.is_cold, SCALAR_CACHE, SCALAR_CACHE));
                    cost.writes.iter().for_each(|&written| wave.ready[written] = wave.now + SCALAR);
                }
            }
            (wave.events, wave.state) = (rest, State::Ready);
        };
        completed
    }

    /// Advances a wave, and those that it lets through a barrier. Says whether there may be such.
    fn settle(&mut self, index: usize, costs: &[Cost]) -> bool {
        let completed = self.advance(index, costs);
        for other in 0..if completed { self.waves.len() } else { 0 } {
            if self.waves[other].state == State::AtBarrier {
                self.settle(other, costs);
            }
        }
        completed
    }
}

pub struct Processor<'a> {
    trace: &'a Trace,
    costs: Vec<Cost>,
    resident: u64,
}

/// When each unit is free again.
#[derive(Default)]
struct Units {
    issue: [u64; SIMDS],
    lds: [u64; SIMDS / 2],
    memory: [u64; SIMDS / 2],
}

impl<'a> Processor<'a> {
    pub fn new(trace: &'a Trace, card: &Card, resident: u32) -> Self {
        let costs = trace.object.0.program.instructions.iter().map(|instruction| Cost::new(instruction, card));
        Self { trace, costs: costs.collect(), resident: resident.into() }
    }

    fn start(&self, number: u64, now: u64) -> Group<'a> {
        let waves = self.trace.waves.iter().map(|events| Wave::new(events, now)).collect();
        let mut group = Group { number, is_cold: number < self.resident, waves, barriers: Vec::new() };
        for index in 0..group.waves.len() {
            group.settle(index, &self.costs);
        }
        group
    }

    /// The cycles until `count` work-groups have ended, and the mean path of the first ones' waves.
    pub fn run(&self, count: u64) -> (u64, Path) {
        let mut groups: Vec<_> = (0..count.min(self.resident)).map(|number| self.start(number, 0)).collect();
        let (mut started, mut units, mut end, mut paths) = (groups.len() as u64, Units::default(), 0, Vec::new());
        // Waves are dealt to the SIMDs in turn.
        let waves = self.trace.waves.len();
        let places: [Vec<_>; SIMDS] = std::array::from_fn(|simd| {
            (simd..groups.len() * waves).step_by(SIMDS).map(|place| (place / waves, place % waves)).collect()
        });
        let choose = |groups: &[Group], units: &Units, simd: usize| {
            let ready = places[simd].iter().filter(|&&(slot, index)| groups[slot].waves[index].state == State::Ready);
            let turn = |slot: usize, index: usize| groups[slot].waves[index].now.max(units.issue[simd]);
            ready.map(|&(slot, index)| (turn(slot, index), groups[slot].number, index, slot, simd)).min()
        };
        let mut changed: Vec<_> = (0..groups.len()).collect();
        let mut next = [None; SIMDS];
        loop {
            for slot in changed.drain(..) {
                while !groups[slot].waves.is_empty() && groups[slot].waves.iter().all(|wave| wave.state == State::Ended)
                {
                    let group = &mut groups[slot];
                    let now = group.waves.iter().fold(0, |now, wave| wave.now.max(now));
                    if std::mem::take(&mut group.is_cold) {
                        paths.extend(group.waves.iter().map(|wave| wave.path));
                    }
                    end = now.max(end);
                    if started == count {
                        break;
                    }
                    (*group, started) = (self.start(started, now), started + 1);
                }
                next = std::array::from_fn(|simd| choose(&groups, &units, simd));
            }
            let Some(&(time, _, index, slot, simd)) = next.iter().flatten().min() else {
                return (end, Path::mean(&paths));
            };
            let group = &mut groups[slot];
            self.issue(&mut group.waves[index], group.is_cold, time, simd, &mut units);
            if group.settle(index, &self.costs) || group.waves[index].state == State::Ended {
                changed.push(slot);
            }
            next[simd] = choose(&groups, &units, simd);
        }
    }

    fn issue(&self, wave: &mut Wave, is_cold: bool, time: u64, simd: usize, units: &mut Units) {
        let (event, rest) = wave.events.split_first().expect("a ready wave has an instruction");
        let cost = &self.costs[event.instruction as usize];
        wave.path.contention += wave.stall(time);
        wave.spend(cost.cycles);
        (units.issue[simd], wave.events) = (wave.now, rest);
        let (unit, latency) = match cost.class {
            Class::Lds => (&mut units.lds[simd / 2], LDS),
            Class::Memory => (&mut units.memory[simd / 2], latency(event.reach, is_cold, NEAR_CACHE, SHARED_CACHE)),
            _ => return cost.writes.iter().for_each(|&written| wave.ready[written] = wave.now + VECTOR),
        };
        *unit = wave.now.max(*unit) + u64::from(event.cycles.max(1));
        wave.send(cost.counters, *unit + latency);
    }
}
