//! Runs scalar instructions.

use super::wave::{TRIALS, Wave, trial_patterns};
use crate::error::{FaultKind, Step, trap};
use crate::float::{f16_to_f32, f32_to_f16, saturate_f16, single};
use crate::isa::operand::special::{M0, MODE, TTMP};
use crate::isa::operand::{Format, Operand};
use crate::isa::operation::{Machine, Scalar};
use crate::mode::{self, KEEP_SUBNORMALS, SATURATE_F16};

pub fn set_mode(mode: u32, wave: &mut Wave) -> Step {
    wave.sgpr[MODE] = mode;
    mode::refusal(mode, wave.family).map_or(Ok(()), |reason| trap(FaultKind::Unsupported, None, reason))
}

#[inline(always)]
fn evaluate(op: &Scalar, mut values: [u64; 3], mode: u32) -> [u64; 3] {
    if !op.sources[0].format.is_float() && !op.results[0].format.is_float() {
        return (op.kernel)(&values);
    }
    for (value, source) in values.iter_mut().zip(&op.sources) {
        *value = *value & !u64::from(source.clear) ^ u64::from(source.flip);
        if source.format == Format::F16 {
            *value = f16_to_f32(*value as u16).to_bits().into();
        }
    }
    let mut results = (op.kernel)(&values);
    if op.clamp {
        results[0] = single::clamp(f32::from_bits(results[0] as u32)).to_bits().into();
    }
    if op.results[0].format == Format::F16 {
        let value = f32::from_bits(results[0] as u32);
        results[0] = f32_to_f16(if mode & SATURATE_F16 != 0 { saturate_f16(value) } else { value }).into();
    }
    results
}

#[inline(always)]
fn write(wave: &mut Wave, result: &Operand, value: u64, undefined: u64) {
    wave.set_scalar(result.register.into(), value as u32, undefined as u32);
    if result.format.is_wide() {
        wave.set_scalar(usize::from(result.register) + 1, (value >> 32) as u32, (undefined >> 32) as u32);
    }
}

#[inline(always)]
pub fn arithmetic(op: &Scalar, wave: &mut Wave) -> Step {
    let (mut values, mut shadows) = ([0; 3], [0; 3]);
    for (index, source) in op.sources.iter().enumerate().take(op.source_count.into()) {
        (values[index], shadows[index]) = wave.uniform(source);
    }
    let results = evaluate(op, values, wave.sgpr[MODE]);
    let is_defined = shadows[0] | shadows[1] | shadows[2] == 0;
    if is_defined && wave.sgpr[MODE] & KEEP_SUBNORMALS != KEEP_SUBNORMALS {
        refuse_flushing(op, values, results[0], wave.sgpr[MODE])?;
    }
    let undefined = if is_defined { [0; 3] } else { undefined_bits(op, values, shadows, results, wave.sgpr[MODE]) };
    for (index, result) in op.results.iter().enumerate().take(op.result_count.into()) {
        write(wave, result, results[index], undefined[index]);
    }
    if is_defined { Ok(()) } else { wave.require_exec() }
}

#[cold]
fn refuse_flushing(op: &Scalar, values: [u64; 3], result: u64, mode: u32) -> Step {
    let mut all = op.sources.iter().zip(values).chain([(&op.results[0], result)]);
    if all.any(|(operand, bits)| mode::flushes(mode, operand.format, bits)) {
        return trap(FaultKind::Unsupported, None, mode::FLUSHED);
    }
    Ok(())
}

#[cold]
fn undefined_bits(op: &Scalar, values: [u64; 3], shadows: [u64; 3], results: [u64; 3], mode: u32) -> [u64; 3] {
    let mut undefined = [0; 3];
    for trial in 0..TRIALS {
        let pattern =
            |index: usize| u64::from(trial_patterns(op.sources[index].register.into())[trial]) * 0x1_0000_0001;
        let other = evaluate(op, [0, 1, 2].map(|at| values[at] & !shadows[at] | pattern(at) & shadows[at]), mode);
        undefined = [0, 1, 2].map(|at| undefined[at] | other[at] ^ results[at]);
    }
    // A few trials would hardly ever hit the one value that a test for equality looks for.
    if op.results[0].format == Format::Bit && shadows.iter().any(|&shadow| shadow as u32 == !0) {
        undefined[0] = 1;
    }
    undefined
}

/// Runs an instruction that is not arithmetic, and gives the address that it jumps to. `after` is the next one's.
pub fn machine(
    machine: Machine,
    operands: &[Operand; 2],
    immediate: u16,
    after: u64,
    wave: &mut Wave,
) -> Step<Option<u64>> {
    let [result, source] = operands;
    let (offset, width) = (immediate >> 6 & 31, (immediate >> 11) + 1);
    let field = !0u32 >> (32 - width) << offset;
    match machine {
        Machine::GetPc => write(wave, result, after, 0),
        Machine::Jump => {
            let target = wave.require_uniform(source, "is a jump's target")?;
            write(wave, result, after, 0);
            return Ok(Some(target));
        }
        Machine::GetMode => write(wave, result, ((wave.sgpr[MODE] & field) >> offset).into(), 0),
        Machine::SetMode => {
            let value = wave.require_uniform(source, "sets the mode")? as u32;
            set_mode(wave.sgpr[MODE] & !field | value << offset & field, wave)?;
        }
        Machine::Clock => write(wave, result, wave.steps, 0),
        Machine::ReadRelative => {
            let (value, undefined) = wave.uniform(&relative(source, TTMP, wave)?);
            write(wave, result, value, undefined);
        }
        Machine::WriteRelative => {
            let ((value, undefined), result) = (wave.uniform(source), relative(result, TTMP, wave)?);
            write(wave, &result, value, undefined);
        }
    }
    Ok(None)
}

/// The operand that lies M0 registers further on, in a file of `count`.
pub fn relative(operand: &Operand, count: usize, wave: &Wave) -> Step<Operand> {
    let index = wave.require_uniform(&Operand::scalar(M0, Format::B32), "is a register index")?;
    match usize::from(operand.register) + index as usize {
        register if register + operand.words() <= count => Ok(Operand { register: register as u8, ..*operand }),
        register => trap(FaultKind::OutOfBounds, None, format!("the index in M0 gives register {register}")),
    }
}
