//! One work-group: its waves' first state, and the turns that they take.

use crate::block::Block;
use crate::cpu::{LANES, each_lane};
use crate::error::{Error, Fault, Result, Trap};
use crate::exec::{self, Barrier, Pause, Races, Shared, Tally, Wave, World};
use crate::isa::operand::VGPRS;
use crate::isa::operand::special::{EXEC, MODE, SUMMATION};
use crate::kernel::Kernel;
use crate::matrix::Summation;

/// A wave's turn, in instructions. It has an end so that a wave can spin on what another will write.
const TURN: u64 = 20_000;
/// After this many instructions a work-group makes room for others, for the same reason.
const SLICE: u64 = 2_000_000;

/// What every work-group of a launch starts from.
pub struct Template<'a> {
    pub kernel: &'a Kernel,
    pub block: [u32; 3],
    pub entry: usize,
    pub lds_bytes: usize,
    pub scratch_bytes: usize,
    pub user_registers: Vec<u32>,
}

impl Template<'_> {
    fn threads(&self) -> usize {
        self.block.iter().product::<u32>() as usize
    }

    pub fn waves(&self) -> usize {
        self.threads().div_ceil(LANES)
    }
}

pub struct Group {
    id: [u32; 3],
    waves: Vec<Wave>,
    /// The waves that have not ended.
    running: Vec<usize>,
    shared: Shared,
    shuffle: Option<fastrand::Rng>,
}

impl Group {
    /// The memory of a work-group, which `start` can use again and again.
    pub fn new(template: &Template, world: &World) -> Result<Self> {
        let block = |len: usize| Block::undefined(len).ok_or(Error::OutOfMemory(len as u64));
        let checks = world.options.checks;
        let wave = |index| {
            let lanes = if template.scratch_bytes == 0 { 0 } else { LANES };
            let scratch = (0..lanes).map(|_| block(template.scratch_bytes)).collect::<Result<_>>()?;
            Ok(Wave::new(template.kernel.chip().family(), index, checks.uninitialised, scratch))
        };
        let races = Races::new(if checks.races { template.lds_bytes } else { 0 }, template.waves());
        let shared = Shared { lds: block(template.lds_bytes)?, races, barrier: Barrier::default() };
        let waves = (0..template.waves()).map(wave).collect::<Result<_>>()?;
        Ok(Self { id: [0; 3], waves, running: Vec::new(), shared, shuffle: None })
    }

    pub fn start(&mut self, id: [u32; 3], template: &Template, world: &World) {
        let (options, descriptor) = (world.options, &template.kernel.descriptor);
        let mix = |seed: u64, part: &u32| fastrand::Rng::with_seed(seed ^ u64::from(*part)).u64(..);
        self.id = id;
        self.shuffle = options.shuffle.map(|seed| fastrand::Rng::with_seed(id.iter().fold(seed, mix)));
        self.running = (0..self.waves.len()).collect();
        self.shared.lds.forget();
        self.shared.races.restart();
        self.shared.barrier = Barrier::new(self.waves.len(), options.checks.barriers);
        for wave in &mut self.waves {
            wave.restart(template.entry, VGPRS.min(template.kernel.vgprs as usize));
            let first = wave.index * LANES;
            let exec = !0 >> (first + LANES).saturating_sub(template.threads());
            let state = [
                (EXEC, exec),
                (EXEC + 1, 0),
                (MODE, descriptor.mode),
                (SUMMATION, Summation::new(options.matrix, wave.family) as u32),
            ];
            let state = state.into_iter().chain(descriptor.id_registers(id, wave.index));
            for (register, value) in template.user_registers.iter().copied().enumerate().chain(state) {
                wave.set_scalar(register, value, 0);
            }
            let ([width, height, _], mut ids) = (template.block, [0; LANES]);
            let [mut x, mut y, mut z] =
                [first as u32 % width, first as u32 / width % height, first as u32 / width / height];
            for id in &mut ids {
                *id = x | y << 10 | z << 20;
                (x, y) = if x + 1 == width { (0, y + 1) } else { (x + 1, y) };
                (y, z) = if y == height { (0, z + 1) } else { (y, z) };
            }
            let asked = !(!0 << (10 * descriptor.id_dimensions.min(3)));
            wave.set_vector(0, exec, !0, &each_lane(|lane| ids[lane] & asked));
        }
    }

    /// Runs until all waves have ended, which gives true, or until it is time to let other work-groups run.
    pub fn run(&mut self, template: &Template, world: &World, tally: &mut Tally) -> Result<bool> {
        let mut steps = 0;
        while !self.running.is_empty() {
            if let Some(random) = &mut self.shuffle {
                random.shuffle(&mut self.running);
            }
            let (mut slept, mut at) = (false, 0);
            while let Some(&index) = self.running.get(at) {
                let turn = self.shuffle.as_mut().map_or(TURN, |random| 1 << random.u32(3..14));
                let (wave, shared) = (&mut self.waves[index], &mut self.shared);
                let (before, instruction) = (wave.steps, wave.next);
                let pause = exec::run(wave, shared, world, tally, if tally.recorder.is_some() { 1 } else { turn });
                if let Some(recorder) = tally.recorder.as_mut().filter(|_| wave.steps != before) {
                    recorder.finish(index, instruction);
                }
                steps += wave.steps - before;
                match pause.map_err(|trap| self.fault(*trap, index, template, world))? {
                    Pause::End => _ = self.running.remove(at),
                    pause => (slept, at) = (slept || pause == Pause::Sleep, at + 1),
                }
            }
            if slept || steps > SLICE {
                break;
            }
        }
        Ok(self.running.is_empty())
    }

    fn fault(&self, Trap { kind, lane, detail }: Trap, wave: usize, template: &Template, world: &World) -> Error {
        let instructions = &world.program.instructions;
        let instruction = &instructions[self.waves[wave].next.min(instructions.len() - 1)];
        Error::Fault(Box::new(Fault {
            kind,
            kernel: template.kernel.name.clone(),
            address: instruction.address.into(),
            instruction: instruction.name,
            group: self.id,
            wave: wave as u32,
            lane: lane.map(|lane| lane as u32),
            detail,
        }))
    }
}
