//! A wave's registers, with a shadow that marks each bit that nothing has written.

use super::hazards::Hazards;
use super::waits::Waits;
use crate::block::{Block, JUNK};
use crate::chip::Family;
use crate::cpu::{LANES, Lanes, each_lane, gather, spread};
use crate::error::{FaultKind, Step, trap};
use crate::isa::operand::special::{COUNT, EXEC};
use crate::isa::operand::{Bank, Operand, VGPRS, halves_of};
use crate::isa::row::File;

const JUNK_WORD: u32 = u32::from_ne_bytes([JUNK; 4]);

pub struct Wave {
    pub file: Box<File>,
    /// For each vector register, the lanes with undefined bits in the low half, and above them those for the high half.
    /// This is all that an ordinary instruction has to look at.
    pub dirty: [u64; VGPRS],
    /// Which bits those are. It only counts where `dirty` says so.
    shadow: Vec<Lanes>,
    pub sgpr: [u32; COUNT],
    pub sgpr_shadow: [u32; COUNT],
    /// Whether undefined bits are tracked at all.
    pub tracking: bool,
    /// The latest instruction that brought undefined bits in, and how.
    origin: Option<(u32, &'static str)>,
    pub waits: Waits,
    pub hazards: Hazards,
    pub family: Family,
    /// Each lane's scratch memory, if the kernel has any.
    pub scratch: Vec<Block>,
    /// Within the work-group.
    pub index: usize,
    /// The instruction to run, and the address of the running one.
    pub next: usize,
    pub address: u32,
    pub steps: u64,
}

impl Wave {
    pub fn new(family: Family, index: usize, tracking: bool, scratch: Vec<Block>) -> Self {
        Self {
            file: Box::new(File([[JUNK_WORD; LANES]; _])),
            dirty: [0; VGPRS],
            shadow: vec![[!0; LANES]; VGPRS],
            sgpr: [0; COUNT],
            sgpr_shadow: [0; COUNT],
            tracking,
            origin: None,
            waits: Waits::default(),
            hazards: Hazards::default(),
            family,
            scratch,
            index,
            next: 0,
            address: 0,
            steps: 0,
        }
    }

    /// Makes every register undefined. The kernel has `vgprs` vector registers.
    pub fn restart(&mut self, entry: usize, vgprs: usize) {
        self.file.0[..vgprs].fill([JUNK_WORD; LANES]);
        self.shadow[..vgprs].fill([!0; LANES]);
        self.dirty.fill(if self.tracking { !0 } else { 0 });
        self.sgpr.fill(JUNK_WORD);
        self.sgpr_shadow.fill(if self.tracking { !0 } else { 0 });
        self.scratch.iter_mut().for_each(Block::forget);
        self.waits.clear();
        self.hazards = Hazards::default();
        (self.next, self.steps, self.origin) = (entry, 0, None);
    }

    #[inline(always)]
    pub fn exec(&self) -> u32 {
        self.sgpr[EXEC]
    }

    #[inline(always)]
    pub fn set_scalar(&mut self, register: usize, value: u32, undefined: u32) {
        (self.sgpr[register], self.sgpr_shadow[register]) = (value, undefined);
    }

    /// A constant or scalar operand, and its undefined bits.
    #[inline(always)]
    pub fn uniform(&self, operand: &Operand) -> (u64, u64) {
        let at = usize::from(operand.register);
        let read = |bank: &[u32; COUNT]| {
            u64::from(bank[at]) | if operand.format.is_wide() { u64::from(bank[at + 1]) << 32 } else { 0 }
        };
        if operand.bank == Bank::Scalar { (read(&self.sgpr), read(&self.sgpr_shadow)) } else { (operand.constant, 0) }
    }

    /// One word of any operand, in every lane and without modifiers.
    #[inline(always)]
    pub fn word(&self, operand: &Operand, word: usize) -> Lanes {
        match operand.bank {
            Bank::Vector => self.file.0[usize::from(operand.register) + word],
            Bank::Scalar => [self.sgpr[usize::from(operand.register) + word]; LANES],
            Bank::Constant => [(operand.constant >> (32 * word)) as u32; LANES],
        }
    }

    /// The lanes in which any of these bits of a vector register may be undefined.
    #[inline(always)]
    pub fn dirty_lanes(&self, register: usize, bits: u32) -> u32 {
        let dirty = self.dirty[register] & halves_of(!0, bits);
        (dirty | dirty >> 32) as u32
    }

    /// The undefined bits of a vector register.
    #[inline(always)]
    pub fn shadow(&self, register: usize) -> Lanes {
        let (low, high) = (spread(self.dirty[register] as u32), spread((self.dirty[register] >> 32) as u32));
        each_lane(|lane| self.shadow[register][lane] & (low[lane] & 0xffff | high[lane] << 16))
    }

    /// Writes some bits of some lanes, as defined.
    #[inline(always)]
    pub fn set_vector(&mut self, register: usize, lanes: u32, bits: u32, value: &Lanes) {
        let old = &mut self.file.0[register];
        if lanes & bits == !0 {
            *old = *value;
        } else {
            let written = spread(lanes);
            *old = each_lane(|lane| old[lane] ^ (old[lane] ^ value[lane]) & written[lane] & bits);
        }
        self.dirty[register] &= !halves_of(lanes, bits);
    }

    /// Marks bits of what `set_vector` has just written as undefined.
    #[inline(always)]
    pub fn taint(&mut self, register: usize, lanes: u32, bits: u32, undefined: &Lanes) {
        if self.tracking {
            let (old, written) = (self.shadow(register), spread(lanes));
            let new = each_lane(|lane| old[lane] | undefined[lane] & written[lane] & bits);
            let (low, high) =
                (gather(&each_lane(|lane| new[lane] & 0xffff)), gather(&each_lane(|lane| new[lane] >> 16)));
            (self.shadow[register], self.dirty[register]) = (new, u64::from(low) | u64::from(high) << 32);
        }
    }

    /// Notes that the running instruction brings undefined bits in.
    pub fn blame(&mut self, how: &'static str) {
        self.origin = Some((self.address, how));
    }

    #[cold]
    pub fn undefined<T>(&self, lane: Option<usize>, consequence: &str) -> Step<T> {
        let origin = match self.origin {
            Some((address, how)) => format!("the wave's latest source of such values is {how} at {address:#x}"),
            None => "it comes from a register that nothing wrote".into(),
        };
        trap(FaultKind::Uninitialised, lane, format!("{consequence}; {origin}"))
    }

    /// Faults if an active lane has any of these bits undefined.
    #[inline(always)]
    pub fn require(&self, register: usize, bits: u32, consequence: &str) -> Step {
        if self.dirty_lanes(register, bits) & self.exec() == 0 {
            return Ok(());
        }
        let shadow = self.shadow(register);
        match gather(&each_lane(|lane| shadow[lane] & bits)) & self.exec() {
            0 => Ok(()),
            lanes => self.undefined(Some(lanes.trailing_zeros() as usize), &format!("v{register} {consequence}")),
        }
    }

    /// A constant or scalar operand that must be defined.
    #[inline(always)]
    pub fn require_uniform(&self, operand: &Operand, consequence: &str) -> Step<u64> {
        match self.uniform(operand) {
            (value, 0) => Ok(value),
            _ => self.undefined(None, &format!("s{} {consequence}", operand.register)),
        }
    }

    pub fn require_exec(&self) -> Step {
        match self.sgpr_shadow[EXEC] {
            0 => Ok(()),
            lanes => self.undefined(Some(lanes.trailing_zeros() as usize), "it decides whether the lane runs"),
        }
    }
}

pub const TRIALS: usize = 7;

/// Stand-ins for undefined bits. An instruction that meets such bits is run again with each, and whatever then changes
/// in its result is undefined too. That is precise for masks, shifts and selects, and needs no rule for each opcode.
pub fn trial_patterns(register: usize) -> [u32; TRIALS] {
    let mixed = (register as u32 + 1).wrapping_mul(0x9e37_79b1);
    // The last three are a middling, a huge and a hugely negative number, as f32 and in both halves as f16.
    [0, !0, mixed, !mixed, 0x42c5_57a3, 0x7b7f_7bff, 0xfb7f_fbff]
}
