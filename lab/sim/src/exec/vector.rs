//! Runs vector arithmetic: fetch the sources, call the row's kernel on all lanes, and write the active ones back.

use super::wave::{TRIALS, Wave, trial_patterns};
use crate::cpu::{LANES, Lanes, each_lane, gather, lanes_of, narrow, spread, vectorised, widen};
use crate::error::{FaultKind, Step, trap};
use crate::float::{double, saturate_f16, single};
use crate::isa::Dpp;
use crate::isa::operand::special::MODE;
use crate::isa::operand::{Bank, Format, Operand, VGPRS, halves_of};
use crate::isa::operation::Vector;
use crate::isa::row::Output;
use crate::mode::{self, KEEP_SUBNORMALS, SATURATE_F16};

vectorised! {
    /// Runs one operation, or two that both read before either writes.
    pub fn run(ops: &[Vector], wave: &mut Wave, outputs: &mut [Output; 2]) -> Step {
        let exec = wave.exec();
        let mut suspect = false;
        for (op, output) in ops.iter().zip(&mut *outputs) {
            suspect |= is_suspect(op, wave);
            evaluate(op, wave, output);
            if wave.sgpr[MODE] & KEEP_SUBNORMALS != KEEP_SUBNORMALS {
                refuse_flushing(op, wave, output)?;
            }
        }
        if suspect {
            return run_suspect(ops, wave, outputs);
        }
        for (op, output) in ops.iter().zip(outputs) {
            commit(op, exec, wave, output);
        }
        Ok(())
    }
}

/// A mode that flushes subnormals is modelled for as long as that makes no difference.
#[cold]
#[inline(never)]
fn refuse_flushing(op: &Vector, wave: &Wave, output: &Output) -> Step {
    let words = |source: &Operand| [wave.word(source, 0), wave.word(source, source.words() - 1)];
    let sources = op.sources().iter().map(|source| (source, words(source)));
    for (operand, [low, high]) in sources.chain([(&op.result, [output.0[0], output.0[1]])]) {
        let bits = |lane: usize| (u64::from(low[lane]) | u64::from(high[lane]) << 32) >> operand.shift;
        if let Some(lane) =
            lanes_of(wave.exec()).find(|&lane| mode::flushes(wave.sgpr[MODE], operand.format, bits(lane)))
        {
            return trap(FaultKind::Unsupported, Some(lane), mode::FLUSHED);
        }
    }
    Ok(())
}

/// Whether an active lane may read undefined bits.
#[inline(always)]
fn is_suspect(op: &Vector, wave: &Wave) -> bool {
    let (mut lanes, mut found) = (wave.exec(), 0);
    if let Some(dpp) = &op.dpp {
        (lanes, found) = (!0, from_inactive(dpp, lanes).into());
    }
    for source in op.sources() {
        let (first, last) = (usize::from(source.register), usize::from(source.register) + source.words() - 1);
        found |= match source.bank {
            Bank::Vector => (wave.dirty[first] | wave.dirty[last]) & halves_of(lanes, source.bits()),
            Bank::Scalar => (wave.sgpr_shadow[first] | wave.sgpr_shadow[last]).into(),
            Bank::Constant => 0,
        };
    }
    found != 0 && wave.tracking
}

/// The active lanes that would read an inactive one.
#[inline(always)]
fn from_inactive(dpp: &Dpp, exec: u32) -> u32 {
    if dpp.fetch_inactive || exec == !0 {
        return 0;
    }
    gather(&each_lane(|lane| !exec >> dpp.from[lane] & 1)) & dpp.in_range & dpp.enabled & exec
}

/// Brings a source into the form that kernels take, at `spare` if need be, and gives its place in the file.
#[inline(always)]
fn fetch(source: &Operand, dpp: Option<&Dpp>, spare: usize, wave: &mut Wave) -> usize {
    let is_word = matches!(source.format, Format::B32 | Format::F32) || source.format.is_wide();
    if is_word && source.bank == Bank::Vector && source.clear | source.flip == 0 && dpp.is_none() {
        return source.register.into();
    }
    let signed = |value: u32| value & !source.clear ^ source.flip;
    let mut raw = wave.word(source, 0);
    if let Some(dpp) = dpp {
        let present = spread(dpp.in_range & !from_inactive(dpp, wave.exec()));
        raw = each_lane(|lane| raw[dpp.from[lane] as usize % LANES] & present[lane]);
    }
    let shift = source.shift & 31;
    wave.file.0[spare] = match source.format {
        Format::U64 | Format::I64 | Format::F64 => {
            let high = wave.word(source, 1);
            wave.file.0[spare + 1] = each_lane(|lane| signed(high[lane]));
            raw
        }
        Format::F16 => widen(&each_lane(|lane| signed(raw[lane] >> shift))),
        Format::Pair => each_lane(|lane| signed(raw[lane] >> shift & 0xffff | raw[lane] >> source.high_shift << 16)),
        Format::Bit => spread(raw[0]),
        Format::Lane => each_lane(|lane| lane as u32),
        _ => each_lane(|lane| signed(raw[lane] >> shift)),
    };
    spare
}

/// Computes the bits of the results, each where it will lie in its register.
#[inline(always)]
fn evaluate(op: &Vector, wave: &mut Wave, output: &mut Output) {
    let mut places = [0; 4];
    for (index, (place, source)) in places.iter_mut().zip(op.sources()).enumerate() {
        *place = fetch(source, op.dpp.as_deref().filter(|_| index == 0), VGPRS + 2 * index, wave);
    }
    (op.kernel)(&wave.file, &places, output);

    let [low, high, _] = &mut output.0;
    if op.clamp && op.result.format == Format::F64 {
        for (low, high) in low.iter_mut().zip(high) {
            let bits = double::clamp(f64::from_bits(u64::from(*high) << 32 | u64::from(*low))).to_bits();
            (*low, *high) = (bits as u32, (bits >> 32) as u32);
        }
    } else if op.clamp {
        *low = each_lane(|lane| single::clamp(f32::from_bits(low[lane])).to_bits());
    }
    if op.result.format == Format::F16 {
        if wave.sgpr[MODE] & SATURATE_F16 != 0 {
            *low = each_lane(|lane| saturate_f16(f32::from_bits(low[lane])).to_bits());
        }
        *low = narrow(low);
    }
    if op.result.shift != 0 {
        *low = each_lane(|lane| low[lane] << 16);
    }
}

#[inline(always)]
fn commit(op: &Vector, exec: u32, wave: &mut Wave, output: &Output) {
    let lanes = written_lanes(op, exec);
    let register = usize::from(op.result.register);
    if op.result.bank == Bank::Scalar {
        wave.set_scalar(register, gather(&output.0[0]) & lanes, 0);
    } else {
        wave.set_vector(register, lanes, op.result.bits(), &output.0[0]);
        if op.result.format.is_wide() {
            wave.set_vector(register + 1, lanes, !0, &output.0[1]);
        }
    }
    if let Some(carry) = op.carry {
        wave.set_scalar(carry.into(), gather(&output.0[2]) & lanes, 0);
    }
}

#[inline(always)]
fn written_lanes(op: &Vector, exec: u32) -> u32 {
    match &op.dpp {
        Some(dpp) if dpp.zero_missing => exec & dpp.enabled,
        Some(dpp) => exec & dpp.enabled & dpp.in_range & !from_inactive(dpp, exec),
        None => exec,
    }
}

vectorised! {
    /// The rest of `run` where undefined bits take part.
    fn run_suspect(ops: &[Vector], wave: &mut Wave, outputs: &[Output; 2]) -> Step {
        let (exec, mut shadows) = (wave.exec(), [Output::default(); 2]);
        for ((op, output), shadow) in ops.iter().zip(outputs).zip(&mut shadows) {
            find_undefined(op, wave, output, shadow);
        }
        for ((op, output), shadow) in ops.iter().zip(outputs).zip(&mut shadows) {
            commit(op, exec, wave, output);
            let stranded = op.dpp.as_ref().map_or(0, |dpp| from_inactive(dpp, exec));
            if stranded != 0 {
                wave.blame("an exchange with an inactive lane");
            }
            let (lanes, stranded) = (written_lanes(op, exec) | stranded, spread(stranded));
            let [low, high, carry] = shadow.0.map(|word| each_lane(|lane| word[lane] | stranded[lane]));
            let register = usize::from(op.result.register);
            if op.result.bank == Bank::Scalar {
                wave.sgpr_shadow[register] = gather(&low) & lanes;
            } else {
                wave.taint(register, lanes, op.result.bits(), &low);
                if op.result.format.is_wide() {
                    wave.taint(register + 1, lanes, !0, &high);
                }
            }
            if let Some(register) = op.carry {
                wave.sgpr_shadow[usize::from(register)] = gather(&carry) & lanes;
            }
        }
        wave.require_exec()
    }
}

/// Finds the result bits that depend on undefined ones, by trying other values in their place.
#[inline(always)]
fn find_undefined(op: &Vector, wave: &mut Wave, actual: &Output, undefined: &mut Output) {
    let mut saved = [(Bank::Constant, 0, [0; LANES], [0; LANES]); 8];
    let mut count = 0;
    for source in op.sources().iter().filter(|source| source.bank != Bank::Constant) {
        for word in 0..source.words() {
            let register = usize::from(source.register) + word;
            let shadow: Lanes =
                if source.bank == Bank::Vector { wave.shadow(register) } else { [wave.sgpr_shadow[register]; LANES] };
            saved[count] = (source.bank, register, wave.word(source, word), shadow);
            count += 1;
            // A few trials would hardly ever hit the one value that a test for equality looks for.
            if op.result.format == Format::Bit && op.dpp.is_none() {
                undefined.0[0] = each_lane(|lane| undefined.0[0][lane] | u32::from(!shadow[lane] & source.bits() == 0));
            }
        }
    }
    // The last round puts the registers back.
    let mut other = *actual;
    for trial in 0..=TRIALS {
        for (bank, register, value, shadow) in &saved[..count] {
            let pattern = trial_patterns(*register).get(trial).map_or(*value, |&pattern| [pattern; LANES]);
            let value = each_lane(|lane| value[lane] & !shadow[lane] | pattern[lane] & shadow[lane]);
            match bank {
                Bank::Vector => wave.file.0[*register] = value,
                _ => wave.sgpr[*register] = value[0],
            }
        }
        if trial < TRIALS {
            evaluate(op, wave, &mut other);
            for ((undefined, other), actual) in undefined.0.iter_mut().zip(&other.0).zip(&actual.0) {
                *undefined = each_lane(|lane| undefined[lane] | other[lane] ^ actual[lane]);
            }
        }
    }
}
