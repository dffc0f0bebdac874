//! The short way through a vector operation. It gives up, having changed nothing, if anything is undefined or MODE
//! asks for saturation or flushing, and `vector` then takes the long way.

use super::wave::Wave;
use crate::cpu::{LANES, each_lane, gather, narrow, spread, widen};
use crate::isa::operand::VGPRS;
use crate::isa::operand::special::MODE;
use crate::isa::quick::{Fetch, Quick, Store};
use crate::isa::row::Output;
use crate::mode::{KEEP_SUBNORMALS, SATURATE_F16};

#[inline(always)]
pub fn one(op: &Quick, wave: &mut Wave, [output, _]: &mut [Output; 2]) -> bool {
    let done = evaluate(op, wave, output);
    if done {
        commit(op, wave, output);
    }
    done
}

#[inline(always)]
pub fn two([first, second]: &[Quick; 2], wave: &mut Wave, [low, high]: &mut [Output; 2]) -> bool {
    if !(evaluate(first, wave, low) && evaluate(second, wave, high)) {
        return false;
    }
    if first.store == Store::Half(true) && (first.register, first.shift, second.shift) == (second.register, 0, 16) {
        let (low, high) = (narrow(&low.0[0]), narrow(&high.0[0]));
        wave.set_vector(first.register.into(), wave.exec(), !0, &each_lane(|lane| low[lane] | high[lane] << 16));
    } else {
        commit(first, wave, low);
        commit(second, wave, high);
    }
    true
}

#[inline(always)]
fn evaluate(op: &Quick, wave: &mut Wave, output: &mut Output) -> bool {
    let (mut places, mut dirty) = ([0; 4], 0);
    let mut unusual = (wave.sgpr[MODE] ^ KEEP_SUBNORMALS) & (KEEP_SUBNORMALS | SATURATE_F16);
    for (index, feed) in op.feeds.iter().enumerate() {
        if index == usize::from(op.count) {
            break;
        }
        let (register, shift) = (usize::from(feed.register), feed.shift % 32);
        dirty |= wave.dirty[register] & feed.covers;
        places[index] = register;
        if feed.fetch == Fetch::Register {
            continue;
        }
        places[index] = VGPRS + 2 * index;
        let bits = |value: u32| value >> shift & feed.keep ^ feed.flip;
        let file = &mut wave.file.0;
        match feed.fetch {
            Fetch::Register | Fetch::Constant => file[places[index]] = [feed.flip; LANES],
            Fetch::Half => file[places[index]] = widen(&each_lane(|lane| bits(file[register][lane]))),
            Fetch::Bits => file[places[index]] = each_lane(|lane| bits(file[register][lane])),
            Fetch::Scalar | Fetch::ScalarHalf | Fetch::Mask => {
                let value = wave.sgpr[register];
                unusual |= wave.sgpr_shadow[register];
                file[places[index]] = match feed.fetch {
                    Fetch::Mask => spread(value),
                    Fetch::ScalarHalf => widen(&[bits(value); LANES]),
                    _ => [bits(value); LANES],
                };
            }
        }
    }
    if (dirty | dirty >> 32) as u32 & wave.exec() | unusual != 0 {
        return false;
    }
    (op.kernel)(&wave.file, &places, output);
    true
}

#[inline(always)]
fn commit(op: &Quick, wave: &mut Wave, output: &Output) {
    let (register, exec, values) = (usize::from(op.register), wave.exec(), &output.0[0]);
    match op.store {
        Store::Word => wave.set_vector(register, exec, !0, values),
        Store::Mask => wave.set_scalar(register, gather(values) & exec, 0),
        Store::Half(rounded) => {
            let (values, shift) = (if rounded { narrow(values) } else { *values }, op.shift % 32);
            wave.set_vector(register, exec, 0xffff << shift, &each_lane(|lane| values[lane] << shift));
        }
    }
}
