//! A launch: checks its shape, lays out the arguments, and spreads the work-groups over host threads.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;

use crate::block::Block;
use crate::counts::Counts;
use crate::device::{Allocation, Device, Module, Owner, Region};
use crate::error::{Error, Result};
use crate::exec::{Recorder, Tally, World};
use crate::group::{Group, Template};
use crate::isa::operand::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::kernel::Kernel;
use crate::mode;
use crate::options::{Checks, Options};
use crate::time::Trace;

const PACKET_ADDRESS: u64 = 0x0800_0000_0000;
const ARGUMENT_ADDRESS: u64 = 0x0800_1000_0000;
const MOST_THREADS: u32 = 1024;
const MOST_LDS_BYTES: u64 = 64 << 10;
const MOST_SCRATCH_BYTES: u32 = 256 << 10;
const MOST_ARGUMENT_BYTES: u32 = 1 << 20;
/// What a kernel with a stack of unknown depth gets on top of its fixed scratch.
const STACK_BYTES: u32 = 16 << 10;
/// How many unfinished work-groups a host thread keeps, as a card keeps only so many resident.
const MOST_RESIDENT: usize = 256;

impl Device {
    /// Runs a kernel to its end, and says what it executed. `grid` counts work-groups and `block` threads.
    ///
    /// `arguments` are the explicit ones, laid out as [`Kernel::arguments`] says. Bytes beyond them are ignored, and
    /// the hidden ones are filled in.
    pub fn launch(
        &self,
        module: &Module,
        kernel: &str,
        grid: [u32; 3],
        block: [u32; 3],
        arguments: &[u8],
        options: &Options,
    ) -> Result<Counts> {
        self.run(module, kernel, [grid, block], arguments, options, None).map(|(counts, _)| counts)
    }

    /// Runs the middle work-group of a launch, whose shape is its grid and its block, and records each wave's path.
    ///
    /// `streamed` are the buffers of which each work-group has a part of its own. All else is taken to be the same for
    /// every work-group, as weights are, and so to be in a cache once the first ones have read it.
    pub fn trace(
        &self,
        module: &Module,
        kernel: &str,
        shape: [[u32; 3]; 2],
        arguments: &[u8],
        streamed: &[Allocation],
        options: &Options,
    ) -> Result<Trace> {
        // A replay needs every wave at every barrier.
        let checks = Checks { barriers: true, ..options.checks };
        let options = Options { only_group: Some(shape[0].map(|groups| groups / 2)), checks, ..options.clone() };
        let (_, recorder) = self.run(module, kernel, shape, arguments, &options, Some(streamed))?;
        let (kernel, recorder) = (module.object.kernel(kernel)?, recorder.expect("a traced launch is recorded"));
        Ok(Trace::new(&module.object, kernel, kernel.lds_bytes + options.dynamic_lds_bytes, recorder))
    }

    fn run(
        &self,
        module: &Module,
        kernel: &str,
        [grid, block]: [[u32; 3]; 2],
        arguments: &[u8],
        options: &Options,
        streamed: Option<&[Allocation]>,
    ) -> Result<(Counts, Option<Recorder>)> {
        let (kernel, program) = (module.object.kernel(kernel)?, &module.object.0.program);
        let refuse = |reason: String| Error::Launch { kernel: kernel.name.clone(), reason };
        if !self.has_loaded(module) {
            return Err(refuse("its module is not loaded on this device".into()));
        }
        check(kernel, grid, block, arguments, options).map_err(refuse)?;

        let lds_bytes = kernel.lds_bytes + options.dynamic_lds_bytes;
        let scratch_bytes = kernel.scratch_bytes + if kernel.dynamic_stack { STACK_BYTES } else { 0 };
        let user_registers = kernel.descriptor.user_registers(PACKET_ADDRESS, ARGUMENT_ADDRESS, scratch_bytes);
        let template = Template {
            kernel,
            block,
            entry: program.index_of(kernel.descriptor.entry).expect("parsing checked the entry"),
            lds_bytes: lds_bytes as usize,
            scratch_bytes: scratch_bytes as usize,
            user_registers: user_registers.map_err(|reason| refuse(reason.into()))?,
        };
        let constants = [
            constant(PACKET_ADDRESS, &packet(grid, block, scratch_bytes, lds_bytes))?,
            constant(ARGUMENT_ADDRESS, &all_arguments(kernel, grid, block, arguments, options))?,
        ];
        let world = World {
            device: self,
            chip: kernel.chip(),
            program,
            base: module.base,
            constants,
            options,
            streamed,
            atomics: Mutex::new(()),
        };

        let queue = Queue::new(grid, options);
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        let threads = queue.count.min(if options.threads == 0 { cores() } else { options.threads } as u64);
        let work = || work(&queue, &template, &world).inspect_err(|_| queue.stop.store(true, Ordering::Relaxed));
        let tallies = thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let own = work();
            let others = others.into_iter().map(|other| other.join().unwrap_or_else(|e| std::panic::resume_unwind(e)));
            [own].into_iter().chain(others).collect::<Result<Vec<_>>>()
        })?;

        let mut counts =
            Counts { groups: queue.count, waves: queue.count * template.waves() as u64, ..Counts::default() };
        for tally in &tallies {
            counts.lds_bytes += tally.lds_bytes;
            counts.global_bytes += tally.global_bytes;
            for (instruction, &times) in program.instructions.iter().zip(&tally.executed).filter(|entry| *entry.1 != 0)
            {
                *counts.by_class.entry(instruction.class).or_default() += times;
                for name in [instruction.name].into_iter().chain(instruction.partner) {
                    *counts.by_opcode.entry(name).or_default() += times;
                }
            }
        }
        Ok((counts, tallies.into_iter().find_map(|tally| tally.recorder)))
    }
}

fn check(kernel: &Kernel, grid: [u32; 3], block: [u32; 3], arguments: &[u8], options: &Options) -> Result<(), String> {
    let threads = block.iter().fold(1u32, |threads, &side| threads.saturating_mul(side));
    let most_threads = kernel.max_threads.min(MOST_THREADS);
    let lds_bytes = u64::from(kernel.lds_bytes) + u64::from(options.dynamic_lds_bytes);
    let too_long = grid.iter().zip(block).any(|(groups, side)| groups.checked_mul(side).is_none());
    let outside = |id: [u32; 3]| id.iter().zip(grid).any(|(&id, groups)| id >= groups);
    Err(match () {
        _ if threads == 0 || grid.contains(&0) => format!("a grid of {grid:?} with blocks of {block:?} is empty"),
        _ if threads > most_threads => format!("a block of {block:?} has more than its {most_threads} threads"),
        _ if let Some(required) = kernel.required_block.filter(|&required| required != block) => {
            format!("it needs a block of {required:?}, not {block:?}")
        }
        _ if too_long || grid[1].max(grid[2]) > 0xffff => format!("a grid of {grid:?} is too large"),
        _ if options.only_group.is_some_and(outside) => format!("the chosen work-group is outside the grid {grid:?}"),
        _ if arguments.len() < kernel.explicit_bytes() as usize => {
            format!("it takes {} bytes of arguments, but got {}", kernel.explicit_bytes(), arguments.len())
        }
        _ if lds_bytes > MOST_LDS_BYTES => format!("it needs {lds_bytes} bytes of LDS, and there are {MOST_LDS_BYTES}"),
        _ if kernel.scratch_bytes > MOST_SCRATCH_BYTES || kernel.kernarg_bytes > MOST_ARGUMENT_BYTES => {
            "its scratch memory or its arguments are too large".into()
        }
        _ => return mode::refusal(kernel.descriptor.mode, kernel.chip().family()).map_or(Ok(()), Err),
    })
}

/// The compiler may widen a load past the last argument, so the bytes are padded as a runtime pads them.
fn constant(address: u64, bytes: &[u8]) -> Result<Region> {
    let len = bytes.len().next_multiple_of(64);
    let block = Block::holding(bytes, len).ok_or(Error::OutOfMemory(len as u64))?;
    Ok(Region { address, block, writable: false, owner: Owner::Launch })
}

fn dimensions(grid: [u32; 3], block: [u32; 3]) -> u32 {
    (0..3).rposition(|axis| grid[axis] * block[axis] > 1).unwrap_or(0) as u32 + 1
}

/// HSA's kernel dispatch packet, up to the address of the arguments.
fn packet(grid: [u32; 3], block: [u32; 3], scratch_bytes: u32, lds_bytes: u32) -> Vec<u8> {
    const DISPATCH: u32 = 2;
    let [x, y, z] = [0, 1, 2].map(|axis| grid[axis] * block[axis]);
    let header = DISPATCH | dimensions(grid, block) << 16;
    let words = [header, block[0] | block[1] << 16, block[2], x, y, z, scratch_bytes, lds_bytes, 0, 0];
    words.into_iter().flat_map(u32::to_le_bytes).chain(ARGUMENT_ADDRESS.to_le_bytes()).collect()
}

fn all_arguments(kernel: &Kernel, grid: [u32; 3], block: [u32; 3], explicit: &[u8], options: &Options) -> Vec<u8> {
    let mut bytes = explicit[..kernel.explicit_bytes() as usize].to_vec();
    bytes.resize(kernel.kernarg_bytes as usize, 0);
    for argument in &kernel.arguments {
        let value = match argument.kind.strip_prefix("hidden_") {
            Some("block_count_x") => grid[0],
            Some("block_count_y") => grid[1],
            Some("block_count_z") => grid[2],
            Some("group_size_x") => block[0],
            Some("group_size_y") => block[1],
            Some("group_size_z") => block[2],
            Some("grid_dims") => dimensions(grid, block),
            Some("dynamic_lds_size") => options.dynamic_lds_bytes,
            Some("shared_base") => LDS_APERTURE as u32,
            Some("private_base") => SCRATCH_APERTURE as u32,
            // Remainders and offsets are zero, and services such as printf are null pointers.
            _ => continue,
        };
        let place = bytes[argument.offset as usize..].iter_mut().take(argument.size as usize);
        place.zip(value.to_le_bytes()).for_each(|(place, byte)| *place = byte);
    }
    bytes
}

/// Hands the work-groups out.
struct Queue {
    grid: [u64; 3],
    count: u64,
    only: Option<[u32; 3]>,
    shuffle: Option<u64>,
    next: AtomicU64,
    stop: AtomicBool,
}

impl Queue {
    fn new(grid: [u32; 3], options: &Options) -> Self {
        let (grid, only) = (grid.map(u64::from), options.only_group);
        let count = if only.is_some() { 1 } else { grid.iter().product() };
        let shuffle = options.shuffle.map(|seed| fastrand::Rng::with_seed(seed).u64(..));
        Self { grid, count, only, shuffle, next: AtomicU64::new(0), stop: AtomicBool::new(false) }
    }

    fn take(&self) -> Option<[u32; 3]> {
        let turn = Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&turn| turn < self.count)?;
        let (index, [width, height, _]) = (self.shuffle.map_or(turn, |key| self.permute(turn, key)), self.grid);
        self.only.or(Some([index % width, index / width % height, index / width / height].map(|part| part as u32)))
    }

    /// Mixes the bits one-to-one, again and again until the index is in the grid. That needs no list of work-groups.
    fn permute(&self, mut index: u64, key: u64) -> u64 {
        let bits = self.count.ilog2() + 1;
        loop {
            for round in 0..4 {
                index = index.wrapping_mul(key >> 8 | 1).wrapping_add(key.rotate_left(16 * round)) & !0 >> (64 - bits);
                index ^= index >> bits.div_ceil(2);
            }
            if index < self.count {
                return index;
            }
        }
    }
}

/// One host thread. A work-group that sleeps or runs long is set aside while later ones start, so work-groups can wait
/// for each other.
fn work(queue: &Queue, template: &Template, world: &World) -> Result<Tally> {
    let recorder = world.streamed.map(|streamed| Recorder::new(template.waves(), streamed));
    let mut tally =
        Tally { executed: vec![0; world.program.instructions.len()], lds_bytes: 0, global_bytes: 0, recorder };
    let (mut resident, mut spare) = (VecDeque::new(), None);
    while !queue.stop.load(Ordering::Relaxed) {
        if let Some(id) = (resident.len() < MOST_RESIDENT).then(|| queue.take()).flatten() {
            let mut group = spare.take().map_or_else(|| Group::new(template, world), Ok)?;
            group.start(id, template, world);
            resident.push_back(group);
        }
        let Some(mut group) = resident.pop_front() else { break };
        if group.run(template, world, &mut tally)? {
            spare = Some(group);
        } else {
            resident.push_back(group);
        }
    }
    Ok(tally)
}
