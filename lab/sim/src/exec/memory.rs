//! Runs loads, stores and atomics. Each lane's address is checked on its own.

use std::sync::PoisonError;
use std::sync::atomic::{Ordering, fence};

use super::races::{Touch, Toucher};
use super::wave::Wave;
use super::{Shared, Tally, World};
use crate::block::Block;
use crate::cpu::{LANES, Lanes, each_lane, lanes_of, vectorised};
use crate::device::Region;
use crate::error::{FaultKind, Step, trap};
use crate::isa::operand::{Bank, Format, LDS_APERTURE, Operand, SCRATCH_APERTURE};
use crate::isa::operation::{Action, Counter, Memory, Part, ScalarLoad, Space, Update};

const UNWRITTEN: &str = "a load of memory that nothing wrote";

impl World<'_> {
    fn region(&self, address: u64, len: usize, lane: Option<usize>) -> Step<&Region> {
        let constant = || self.constants.iter().find(|region| region.holds(address, len));
        match self.device.region(address, len).or_else(constant) {
            Some(region) => Ok(region),
            None => trap(FaultKind::OutOfBounds, lane, self.device.describe_miss(address, len)),
        }
    }
}

pub fn scalar_load(op: &ScalarLoad, wave: &mut Wave, world: &World, tally: &mut Tally) -> Step {
    let read = |register: u8, format| wave.require_uniform(&Operand::scalar(register.into(), format), "is an address");
    let offset = op.offset_register.map_or(Ok(0), |register| read(register, Format::B32))?;
    let address = read(op.base, Format::U64)?.wrapping_add(offset).wrapping_add_signed(op.offset.into());
    let (len, unit) = (usize::from(op.bytes), usize::from(op.bytes.min(4)));
    if !address.is_multiple_of(unit as u64) {
        return trap(FaultKind::Misaligned, None, format!("the card would drop the low bits of {address:#x}"));
    }
    let region = world.region(address, len, None)?;
    let shadow = region.block.shadow.as_ref().filter(|_| wave.tracking);
    for word in 0..len / unit {
        let offset = (address - region.address) as usize + 4 * word;
        let [value] = region.block.data.load(offset, unit);
        let [undefined] = shadow.map_or([0], |shadow| shadow.load(offset, unit));
        if undefined != 0 {
            wave.blame(UNWRITTEN);
        }
        let extend = |bits| extend(bits, unit, op.signed);
        wave.set_scalar(usize::from(op.result) + word, extend(value), extend(undefined));
    }
    wave.waits.issue(Counter::Scalar, op.fills(), wave.address);
    tally.global_bytes += len as u64;
    if let Some(recorder) = &mut tally.recorder {
        recorder.global(wave.index, len, &[address]);
    }
    Ok(())
}

#[inline(always)]
fn extend(bits: u32, len: usize, signed: bool) -> u32 {
    let spare = 32 - 8 * len.min(4);
    if signed { ((bits << spare) as i32 >> spare) as u32 } else { bits }
}

/// Lanes whose accesses fall in one block, and the offset of each.
struct Batch<'a> {
    block: &'a Block,
    lanes: u32,
    offsets: &'a [u64; LANES],
}

impl Batch<'_> {
    #[inline(always)]
    fn accesses(&self) -> impl Iterator<Item = (usize, usize)> {
        lanes_of(self.lanes).map(|lane| (lane % LANES, self.offsets[lane % LANES] as usize))
    }
}

/// Up to four registers on their way to or from memory.
#[derive(Default)]
struct Transfer {
    values: [Lanes; 4],
    shadows: [Lanes; 4],
    is_dirty: bool,
}

vectorised! {
    pub fn run(op: &Memory, wave: &mut Wave, shared: &mut Shared, world: &World, tally: &mut Tally) -> Step {
        for &counter in op.counters() {
            wave.waits.issue(counter, op.fills(), wave.address);
        }
        if wave.exec() == 0 {
            return Ok(());
        }
        let bases = addresses(op, wave)?;
        let _alone = matches!(op.action, Action::Atomic { .. })
            .then(|| world.atomics.lock().unwrap_or_else(PoisonError::into_inner));
        for piece in 0..usize::from(op.pieces) {
            let (mut addresses, mut transfer) = (bases, Transfer::default());
            let width = if matches!(op.space, Space::Lds | Space::Scratch) { 0xffff_ffff } else { !0 };
            for address in &mut addresses {
                *address = address.wrapping_add_signed(op.offsets[piece].into()) & width;
            }
            read_data(op, piece, wave, &mut transfer)?;
            access(op, &addresses, wave, shared, world, tally, &mut transfer)?;
            write_result(op, piece, wave, &transfer);
        }
        Ok(())
    }
}

#[inline(always)]
fn addresses(op: &Memory, wave: &Wave) -> Step<[u64; LANES]> {
    let vector = &op.vector_address;
    let mut addresses = [wave.require_uniform(&op.scalar_address, "is an address")?; LANES];
    for word in 0..if vector.bank == Bank::Vector { vector.words() } else { 0 } {
        let register = usize::from(vector.register) + word;
        wave.require(register, !0, "is an address")?;
        for (address, &part) in addresses.iter_mut().zip(&wave.file.0[register]) {
            *address = address.wrapping_add(u64::from(part) << (32 * word));
        }
    }
    Ok(addresses)
}

/// For an atomic the data takes the first two words, and the comparand the others.
#[inline(always)]
fn read_data(op: &Memory, piece: usize, wave: &Wave, transfer: &mut Transfer) -> Step {
    let (sources, is_atomic) = match op.action {
        Action::Load { .. } => return Ok(()),
        Action::Store => (&op.data[piece..=piece], false),
        Action::Atomic { .. } => (&op.data[..op.data_count()], true),
    };
    let shift = if op.part == Part::High { 16 } else { 0 };
    let bits = !0u32 >> (32 - 8 * op.bytes.min(4)) << shift;
    for (index, &first) in sources.iter().enumerate() {
        for word in 0..op.words() {
            let register = usize::from(first) + word;
            transfer.values[2 * index + word] = each_lane(|lane| wave.file.0[register][lane] >> shift);
            if is_atomic {
                wave.require(register, bits, "is an atomic's operand")?;
            } else if wave.dirty_lanes(register, bits) & wave.exec() != 0 {
                let shadow = wave.shadow(register);
                (transfer.shadows[word], transfer.is_dirty) = (each_lane(|lane| (shadow[lane] & bits) >> shift), true);
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn write_result(op: &Memory, piece: usize, wave: &mut Wave, transfer: &Transfer) {
    if op.fills().count == 0 {
        return;
    }
    let (bits, shift) = match op.part {
        Part::Whole => (!0, 0),
        Part::Low => (0xffff, 0),
        Part::High => (0xffff << 16, 16),
    };
    let signed = matches!(op.action, Action::Load { signed: true });
    for word in 0..op.words() {
        let register = usize::from(op.result) + piece * op.words() + word;
        let place = |bits: u32| extend(bits, op.bytes.into(), signed) << shift;
        wave.set_vector(register, wave.exec(), bits, &each_lane(|lane| place(transfer.values[word][lane])));
        if transfer.is_dirty {
            wave.taint(register, wave.exec(), bits, &each_lane(|lane| place(transfer.shadows[word][lane])));
            wave.blame(UNWRITTEN);
        }
    }
}

/// Sorts the lanes into batches, checks each batch, and moves its data.
#[inline(always)]
fn access(
    op: &Memory,
    addresses: &[u64; LANES],
    wave: &Wave,
    shared: &mut Shared,
    world: &World,
    tally: &mut Tally,
    transfer: &mut Transfer,
) -> Step {
    let (len, mut left) = (usize::from(op.bytes), wave.exec());
    let touch = match op.action {
        Action::Load { .. } => Touch::Read,
        Action::Store => Touch::Write,
        Action::Atomic { .. } => Touch::Atomic,
    };
    while let Some(lane) = lanes_of(left).next() {
        let address = addresses[lane];
        let (space, start) = match (op.space, address >> 32) {
            (Space::Flat, LDS_APERTURE) => (Space::Lds, LDS_APERTURE << 32),
            (Space::Flat, SCRATCH_APERTURE) => (Space::Scratch, SCRATCH_APERTURE << 32),
            (space, _) => (space, 0),
        };
        let (block, start, candidates) = match space {
            Space::Lds => (Some(&shared.lds), start, left),
            Space::Scratch => (wave.scratch.get(lane), start, 1 << lane),
            _ => {
                let region = world.region(address, len, Some(lane))?;
                if touch != Touch::Read && !region.writable {
                    return trap(FaultKind::OutOfBounds, Some(lane), format!("{address:#x} is read-only"));
                }
                (Some(&region.block), region.address, left)
            }
        };
        let Some(block) = block.filter(|block| block.holds(address - start, len)) else {
            let (name, size) = (if space == Space::Lds { "LDS" } else { "scratch" }, block.map_or(0, Block::len));
            let detail =
                format!("{len} bytes at offset {} do not fit the {size} bytes of {name}", (address - start) as i32);
            return trap(FaultKind::OutOfBounds, Some(lane), detail);
        };
        let (mut offsets, mut inside, last) = ([0; LANES], 0, (block.len() - len) as u64);
        for (lane, offset) in offsets.iter_mut().enumerate() {
            *offset = addresses[lane].wrapping_sub(start);
            inside |= u32::from(*offset <= last) << lane;
        }
        let batch = Batch { block, lanes: inside & candidates, offsets: &offsets };
        left &= !batch.lanes;

        let bytes = len as u64 * u64::from(batch.lanes.count_ones());
        *if space == Space::Lds { &mut tally.lds_bytes } else { &mut tally.global_bytes } += bytes;
        if let Some(recorder) = &mut tally.recorder {
            match space {
                Space::Lds => recorder.lds(len, batch.lanes, &offsets),
                _ => recorder.global(
                    wave.index,
                    len,
                    &lanes_of(batch.lanes).map(|lane| addresses[lane]).collect::<Vec<_>>(),
                ),
            }
        }
        if space == Space::Lds && world.options.checks.races {
            let by = Toucher { touch, wave: wave.index, number: wave.waits.lds_issued(), address: wave.address };
            shared.races.record(by, len, batch.accesses())?;
        }
        if touch == Touch::Write && matches!(space, Space::Global | Space::Flat) {
            require_defined(op, &batch, wave, transfer)?;
            // The kernel's own waits order its stores, and other host threads must see them in that order.
            fence(Ordering::Release);
        }
        match (op.action, len) {
            (Action::Atomic { update, .. }, _) => atomic(update, len, &batch, wave, transfer)?,
            (_, 1) => copy::<1, 1>(touch, &batch, wave.tracking, transfer),
            (_, 2) => copy::<2, 1>(touch, &batch, wave.tracking, transfer),
            (_, 4) => copy::<4, 1>(touch, &batch, wave.tracking, transfer),
            (_, 8) => copy::<8, 2>(touch, &batch, wave.tracking, transfer),
            (_, 12) => copy::<12, 3>(touch, &batch, wave.tracking, transfer),
            _ => copy::<16, 4>(touch, &batch, wave.tracking, transfer),
        }
    }
    Ok(())
}

#[inline(always)]
fn require_defined(op: &Memory, batch: &Batch, wave: &Wave, transfer: &Transfer) -> Step {
    for (lane, _) in batch.accesses().take(if transfer.is_dirty { LANES } else { 0 }) {
        if let Some(word) = transfer.shadows.iter().position(|shadow| shadow[lane] != 0) {
            return wave
                .undefined(Some(lane), &format!("v{} is stored to global memory", usize::from(op.data[0]) + word));
        }
    }
    Ok(())
}

#[inline(always)]
fn copy<const LEN: usize, const WORDS: usize>(touch: Touch, batch: &Batch, tracking: bool, transfer: &mut Transfer) {
    let Block { data, shadow } = batch.block;
    if touch == Touch::Write {
        for (bytes, from) in [(Some(data), &transfer.values), (shadow.as_ref(), &transfer.shadows)] {
            let Some(bytes) = bytes else { continue };
            for (lane, offset) in batch.accesses() {
                bytes.store::<WORDS>(offset, LEN, std::array::from_fn(|word| from[word][lane]));
            }
        }
        return;
    }
    for (lane, offset) in batch.accesses() {
        let values = data.load::<WORDS>(offset, LEN);
        (0..WORDS).for_each(|word| transfer.values[word][lane] = values[word]);
    }
    if let Some(shadow) = shadow.as_ref().filter(|_| tracking) {
        for (lane, offset) in batch.accesses() {
            let undefined = shadow.load::<WORDS>(offset, LEN);
            if undefined.iter().fold(0, |any, word| any | word) != 0 {
                (0..WORDS).for_each(|word| transfer.shadows[word][lane] = undefined[word]);
                transfer.is_dirty = true;
            }
        }
    }
}

/// Lanes take their turns in rising order, and each gets the old value back.
fn atomic(update: Update, len: usize, batch: &Batch, wave: &Wave, transfer: &mut Transfer) -> Step {
    let join = |[low, high]: [u32; 2]| u64::from(low) | u64::from(high) << 32;
    for (lane, offset) in batch.accesses() {
        if !offset.is_multiple_of(len) {
            return trap(FaultKind::Misaligned, Some(lane), format!("an atomic needs a multiple of {len} bytes"));
        }
        let [data, comparand] = [0, 2].map(|at| join([transfer.values[at][lane], transfer.values[at + 1][lane]]));
        let old = batch.block.data.load::<2>(offset, len);
        let new = update(join(old), data, comparand);
        if let Some(shadow) = &batch.block.shadow {
            if wave.tracking && shadow.load::<2>(offset, len) != [0; 2] {
                return wave.undefined(Some(lane), "an atomic updates memory that nothing wrote");
            }
            shadow.store(offset, len, [0; 2]);
        }
        batch.block.data.store(offset, len, [new as u32, (new >> 32) as u32]);
        [transfer.values[0][lane], transfer.values[1][lane]] = old;
    }
    Ok(())
}
