//! Runs the instructions that move values between lanes, or between registers by index.
//!
//! An inactive lane supplies nothing. The card then gives zero or leaves the result alone, and so does this, but it
//! also marks the result as undefined. That is harmless if a select drops it, and a fault if it reaches memory.

use super::Tally;
use super::scalar::relative;
use super::wave::Wave;
use crate::cpu::{LANES, each_lane, gather, lanes_of, spread, vectorised};
use crate::error::Step;
use crate::isa::operand::{Bank, VGPRS};
use crate::isa::operation::{Counter, Exchange, Route};

vectorised! {
    pub fn run(op: &Exchange, wave: &mut Wave, tally: &mut Tally) -> Step {
        let ([mut source, selector, high_selector], mut result, exec) = (op.sources, op.result, wave.exec());
        if let Route::Relative(from, to) = op.route {
            source = if from { relative(&source, VGPRS, wave)? } else { source };
            result = if to { relative(&result, VGPRS, wave)? } else { result };
        }
        let (register, values) = (usize::from(result.register), wave.word(&source, 0));
        let is_clean = source.bank == Bank::Vector && wave.dirty[usize::from(source.register)] == 0;
        let shadow = match source.bank {
            _ if is_clean => [0; LANES],
            Bank::Vector => wave.shadow(source.register.into()),
            _ => [wave.uniform(&source).1 as u32; LANES],
        };
        let picks = wave.word(&selector, 0);
        // The lanes whose choice of lane is itself undefined.
        let mut lost = 0;
        if selector.bank == Bank::Vector {
            lost = if op.route == Route::Swizzle { 0 } else { wave.dirty_lanes(selector.register.into(), 0xff) & exec };
        } else {
            wave.require_uniform(&selector, "selects a lane")?;
        }

        let (mut written, mut supplied) = (exec, if op.fetch_inactive { !0 } else { exec });
        let by_address = |lane: usize| picks[lane].wrapping_add(op.offset.into()) / 4 % 32;
        let from = match op.route {
            Route::ReadFirstLane | Route::ReadLane => {
                let lane = if op.route == Route::ReadLane { picks[0] } else { exec.trailing_zeros() } as usize % LANES;
                wave.set_scalar(register, values[lane], shadow[lane]);
                return wave.require_exec();
            }
            Route::WriteLane => {
                (written, supplied) = (1 << (picks[0] % 32), !0);
                [0; LANES]
            }
            Route::Relative(..) => each_lane(|lane| lane as u32),
            Route::Row { other, per_lane } => {
                let table = u64::from(picks[0]) | wave.require_uniform(&high_selector, "selects a lane")? << 32;
                let pick = |lane: usize| if per_lane { picks[lane] } else { (table >> (lane % 16 * 4)) as u32 };
                each_lane(|lane| (lane as u32 & 16 ^ u32::from(other) << 4) | pick(lane) & 15)
            }
            Route::Pull => each_lane(by_address),
            Route::Push => {
                // The highest sender wins, and a lane that nobody sends to gets zero.
                let mut from = [LANES as u32; LANES];
                lanes_of(exec).for_each(|lane| from[by_address(lane) as usize] = lane as u32);
                lost = if lost != 0 { exec } else { 0 };
                from
            }
            Route::Swizzle => each_lane(|lane| swizzle(op.offset.into(), lane as u32)),
        };
        let reached = gather(&each_lane(|lane| u32::from(from[lane] < 32) & supplied.wrapping_shr(from[lane])));
        let (present, stranded) = (spread(reached), if op.route == Route::Push { 0 } else { written & !reached });
        let moved = each_lane(|lane| values[from[lane] as usize % LANES] & present[lane]);
        wave.set_vector(register, if op.zero_inactive { written } else { written & reached }, !0, &moved);
        if !is_clean || stranded | lost != 0 {
            let bad = spread(stranded | lost);
            let undefined = each_lane(|lane| shadow[from[lane] as usize % LANES] & present[lane] | bad[lane]);
            wave.taint(register, written, !0, &undefined);
        }
        if stranded != 0 {
            wave.blame("an exchange with an inactive lane");
        }
        if let (Route::Pull | Route::Push | Route::Swizzle, Some(fills)) = (op.route, result.span()) {
            wave.waits.issue(Counter::Lds, fills, wave.address);
            tally.lds_bytes += 4 * u64::from(exec.count_ones());
        }
        Ok(())
    }
}

/// The lane that `ds_swizzle` reads: by rotation, within four lanes, or by three masks.
#[inline(always)]
fn swizzle(pattern: u32, lane: u32) -> u32 {
    let [first, second, third] = [pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31];
    match pattern {
        0xc000.. => lane & first | (if third & 1 != 0 { lane + 32 - second } else { lane + second }) & 31 & !first,
        0x8000.. => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        _ => (lane & first | second) ^ third,
    }
}
