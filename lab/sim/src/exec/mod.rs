//! Runs decoded instructions on one wave.

mod barrier;
mod exchange;
mod hazards;
mod matrix;
mod memory;
mod quick;
mod races;
mod recorder;
mod scalar;
mod vector;
mod waits;
mod wave;

use std::sync::Mutex;
use std::sync::atomic::{Ordering, fence};

pub use barrier::Barrier;
pub use races::Races;
pub use recorder::{Event, Reach, Recorder};
pub use wave::Wave;

use crate::block::Block;
use crate::chip::{Chip, Family};
use crate::cpu::vectorised;
use crate::device::{Allocation, Device, Region};
use crate::error::{FaultKind, Step, trap};
use crate::isa::operand::special::MODE;
use crate::isa::operation::{Control, Counter, Operation};
use crate::isa::row::Output;
use crate::isa::{Instruction, Program};
use crate::options::Options;

/// What all waves of a launch share.
pub struct World<'a> {
    pub device: &'a Device,
    pub chip: Chip,
    pub program: &'a Program,
    /// Where the module is loaded.
    pub base: u64,
    /// The dispatch packet and the arguments.
    pub constants: [Region; 2],
    pub options: &'a Options,
    /// For a launch that is traced, the buffers of which each work-group has its own part.
    pub streamed: Option<&'a [Allocation]>,
    /// Held during each atomic instruction.
    pub atomics: Mutex<()>,
}

/// What the waves of a work-group share.
pub struct Shared {
    pub lds: Block,
    pub races: Races,
    pub barrier: Barrier,
}

/// What one host thread has counted.
pub struct Tally {
    /// By instruction.
    pub executed: Vec<u64>,
    pub lds_bytes: u64,
    pub global_bytes: u64,
    pub recorder: Option<Recorder>,
}

/// Why a wave stopped running.
#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    /// Its turn is over.
    Turn,
    /// It waits at a barrier, and will try that instruction again.
    Barrier,
    Sleep,
    End,
}

vectorised! {
    /// Runs up to `turn` instructions. After a fault the wave stands at the faulting one.
    pub fn run(wave: &mut Wave, shared: &mut Shared, world: &World, tally: &mut Tally, turn: u64) -> Step<Pause> {
        take_turn(wave, shared, world, tally, turn)
    }
}

#[inline(always)]
fn take_turn(wave: &mut Wave, shared: &mut Shared, world: &World, tally: &mut Tally, turn: u64) -> Step<Pause> {
    let mut outputs = [Output::default(); 2];
    let last = (wave.steps + turn).min(world.options.step_limit);
    let has_hazards = wave.family == Family::Gfx11 && world.options.checks.waits;
    let transcendental = has_hazards && world.chip.has_transcendental_hazard();
    while wave.steps < last {
        let Some(instruction) = world.program.instructions.get(wave.next) else {
            return trap(FaultKind::OutOfBounds, None, "the wave ran off the end of the code");
        };
        wave.address = instruction.address;
        if wave.waits.any() && world.options.checks.waits {
            wave.waits.check(&instruction.touches, wave.family)?;
        }
        if has_hazards {
            wave.hazards.step(instruction, transcendental)?;
        }
        let mut flow = Flow::Next;
        match &instruction.operation {
            Operation::Control(Control::Nothing, _) => {}
            Operation::Control(control, immediate) => flow = steer(*control, *immediate, instruction, wave, shared)?,
            Operation::Scalar(op) => scalar::arithmetic(op, wave)?,
            Operation::Machine(machine, operands, immediate) => {
                let after = world.base + instruction.end();
                if let Some(target) = scalar::machine(*machine, operands, *immediate, after, wave)? {
                    flow = Flow::Jump(target.wrapping_sub(world.base));
                }
            }
            Operation::ScalarLoad(op) => memory::scalar_load(op, wave, world, tally)?,
            Operation::Vector(op) => vector::run(std::slice::from_ref(op), wave, &mut outputs)?,
            Operation::Quick(forms) => {
                if !quick::one(&forms.0, wave, &mut outputs) {
                    vector::run(std::slice::from_ref(&forms.1), wave, &mut outputs)?;
                }
            }
            Operation::QuickPair(forms) => {
                if !quick::two(&forms.0, wave, &mut outputs) {
                    vector::run(&forms.1, wave, &mut outputs)?;
                }
            }
            Operation::Pair(ops, _) => vector::run(&**ops, wave, &mut outputs)?,
            Operation::Matrix(op) => matrix::run(op, wave)?,
            Operation::Exchange(op) => exchange::run(op, wave, tally)?,
            Operation::Memory(op) => memory::run(op, wave, shared, world, tally)?,
        }
        let next = match flow {
            Flow::Pause(Pause::Barrier) => return Ok(Pause::Barrier),
            Flow::Jump(target) => match world.program.index_of(target) {
                Some(index) => index,
                None => return trap(FaultKind::OutOfBounds, None, format!("no instruction starts at {target:#x}")),
            },
            _ => wave.next + 1,
        };
        tally.executed[wave.next] += 1;
        (wave.next, wave.steps) = (next, wave.steps + 1);
        if let Flow::Pause(pause) = flow {
            return Ok(pause);
        }
    }
    if wave.steps == world.options.step_limit {
        return trap(FaultKind::StepLimit, None, format!("the wave has run {} instructions", wave.steps));
    }
    Ok(Pause::Turn)
}

#[derive(Clone, Copy)]
enum Flow {
    Next,
    /// To this address within the code object.
    Jump(u64),
    Pause(Pause),
}

#[inline(always)]
fn steer(
    control: Control,
    immediate: u16,
    instruction: &Instruction,
    wave: &mut Wave,
    shared: &mut Shared,
) -> Step<Flow> {
    const FREE_REGISTERS: u16 = 3;
    let branch = || Flow::Jump(instruction.end().wrapping_add_signed(i64::from(immediate as i16) * 4));
    match control {
        Control::Nothing | Control::WaitAlu => {}
        Control::Wait(wait) => {
            for (counter, left) in wait.limits(immediate) {
                wave.waits.wait(counter, left);
            }
        }
        Control::Branch => return Ok(branch()),
        Control::BranchIf(register, wanted) => {
            let (value, undefined) = (wave.sgpr[usize::from(register)], wave.sgpr_shadow[usize::from(register)]);
            if undefined != 0 && value & !undefined == 0 {
                return wave.undefined(None, "a branch depends on it");
            }
            if (value != 0) == wanted {
                return Ok(branch());
            }
        }
        Control::BarrierSignal => shared.barrier.signal(wave.index, wave.waits.lds_finished())?,
        Control::BarrierWait | Control::Barrier => {
            if control == Control::Barrier && !shared.barrier.holds(wave.index) {
                shared.barrier.signal(wave.index, wave.waits.lds_finished())?;
            }
            match shared.barrier.wait(wave.index)? {
                Some(finished) => shared.races.synchronise(wave.index, finished),
                None => return Ok(Flow::Pause(Pause::Barrier)),
            }
        }
        Control::Message if immediate == FREE_REGISTERS => {}
        Control::Message => {
            return trap(FaultKind::Trap, None, format!("the kernel sends the host message {immediate}"));
        }
        Control::Sleep => return Ok(Flow::Pause(Pause::Sleep)),
        Control::SetMode(at) => {
            scalar::set_mode(wave.sgpr[MODE] & !(0xf << at) | u32::from(immediate & 0xf) << at, wave)?;
        }
        Control::Invalidate { counted } => {
            fence(Ordering::Acquire);
            if counted {
                wave.waits.issue_empty(Counter::Load);
            }
        }
        Control::WriteBack => fence(Ordering::SeqCst),
        Control::Trap => return trap(FaultKind::Trap, None, "the kernel stopped itself, or ran into padding"),
        Control::End => {
            shared.barrier.leave(wave.index);
            return Ok(Flow::Pause(Pause::End));
        }
    }
    Ok(Flow::Next)
}

/// Runs one matrix or vector instruction by itself.
pub fn alone(operation: &Operation, wave: &mut Wave) -> Step {
    match operation {
        Operation::Matrix(op) => matrix::run(op, wave),
        Operation::Vector(op) => vector::run(std::slice::from_ref(op), wave, &mut Default::default()),
        _ => trap(FaultKind::Unsupported, None, "it is neither a matrix product nor a dot product"),
    }
}
