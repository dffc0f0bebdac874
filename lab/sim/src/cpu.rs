//! The host's vector unit. Hot loops are plain Rust over 32 lanes, compiled once for any CPU and once for AVX2.

use std::sync::atomic::{AtomicBool, Ordering};

pub const LANES: usize = 32;

/// One register of every lane.
pub type Lanes = [u32; LANES];

static WIDE: AtomicBool = AtomicBool::new(false);

/// Turns the AVX2 code on, unless the CPU lacks it or `D4R_SIM_PORTABLE=1` is set.
pub fn detect() {
    #[cfg(target_arch = "x86_64")]
    let able = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
    #[cfg(not(target_arch = "x86_64"))]
    let able = false;
    WIDE.store(able && std::env::var_os("D4R_SIM_PORTABLE").is_none_or(|value| value != "1"), Ordering::Relaxed);
}

#[inline(always)]
pub fn wide() -> bool {
    WIDE.load(Ordering::Relaxed)
}

/// Defines a function in both builds. Whatever it calls in a loop must be inlined to get the wide instructions.
macro_rules! vectorised {
    ($(#[$meta:meta])* $vis:vis fn $name:ident($($arg:ident: $ty:ty),*) $(-> $ret:ty)? $body:block) => {
        $(#[$meta])*
        #[inline]
        $vis fn $name($($arg: $ty),*) $(-> $ret)? {
            #[inline(always)]
            fn body($($arg: $ty),*) $(-> $ret)? $body

            #[inline(never)]
            fn portable($($arg: $ty),*) $(-> $ret)? {
                body($($arg),*)
            }

            #[cfg(target_arch = "x86_64")]
            if $crate::cpu::wide() {
                #[inline(never)]
                #[target_feature(enable = "avx2,fma,f16c")]
                fn wide($($arg: $ty),*) $(-> $ret)? {
                    body($($arg),*)
                }
                // SAFETY: `detect` found these features.
                return unsafe { wide($($arg),*) };
            }
            portable($($arg),*)
        }
    };
}
pub(crate) use vectorised;

/// Builds a register lane by lane. Unlike `array::from_fn`, this is always inlined.
#[inline(always)]
pub fn each_lane(value: impl Fn(usize) -> u32) -> Lanes {
    let mut lanes = [0; LANES];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = value(lane);
    }
    lanes
}

/// The lanes of a mask, in rising order.
#[inline(always)]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// All ones in the lanes of a mask, and zero in the others.
#[inline(always)]
pub fn spread(mask: u32) -> Lanes {
    each_lane(|lane| if mask & 1 << lane != 0 { !0 } else { 0 })
}

/// The mask of the lanes that are not zero.
#[inline(always)]
pub fn gather(lanes: &Lanes) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if wide() {
        // SAFETY: `detect` found AVX2.
        return unsafe { avx2::gather(lanes) };
    }
    portable::gather(*lanes)
}

/// The f32 bits of each lane's low f16.
#[inline(always)]
pub fn widen(halves: &Lanes) -> Lanes {
    #[cfg(target_arch = "x86_64")]
    if wide() {
        // SAFETY: `detect` found AVX2 and F16C.
        return unsafe { avx2::widen(halves) };
    }
    portable::widen(*halves)
}

/// Each lane's f32, rounded to the nearest f16.
#[inline(always)]
pub fn narrow(singles: &Lanes) -> Lanes {
    #[cfg(target_arch = "x86_64")]
    if wide() {
        // SAFETY: `detect` found AVX2 and F16C.
        return unsafe { avx2::narrow(singles) };
    }
    portable::narrow(*singles)
}

/// These are never inlined, since the wide code would otherwise carry a copy at each use.
mod portable {
    use super::{Lanes, each_lane};
    use crate::float::{f16_to_f32, f32_to_f16};

    #[cold]
    #[inline(never)]
    pub fn gather(lanes: Lanes) -> u32 {
        lanes.iter().rev().fold(0, |mask, &value| mask << 1 | u32::from(value != 0))
    }

    #[cold]
    #[inline(never)]
    pub fn widen(halves: Lanes) -> Lanes {
        each_lane(|lane| f16_to_f32(halves[lane] as u16).to_bits())
    }

    #[cold]
    #[inline(never)]
    pub fn narrow(singles: Lanes) -> Lanes {
        each_lane(|lane| f32_to_f16(f32::from_bits(singles[lane])).into())
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::Lanes;

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn gather(lanes: &Lanes) -> u32 {
        // SAFETY: both types are 128 plain bytes.
        let input = unsafe { transmute::<Lanes, [__m256i; 4]>(*lanes) };
        let mut zeros = 0;
        for (part, input) in input.into_iter().enumerate() {
            let is_zero = _mm256_castsi256_ps(_mm256_cmpeq_epi32(input, _mm256_setzero_si256()));
            zeros |= (_mm256_movemask_ps(is_zero) as u32) << (8 * part);
        }
        !zeros
    }

    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    pub fn widen(halves: &Lanes) -> Lanes {
        // SAFETY: both types are 128 plain bytes.
        let input = unsafe { transmute::<Lanes, [__m256i; 4]>(*halves) };
        let mut output = [_mm256_setzero_ps(); 4];
        for (output, input) in output.iter_mut().zip(input) {
            let low = _mm256_and_si256(input, _mm256_set1_epi32(0xffff));
            *output = _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
        }
        // SAFETY: as above.
        unsafe { transmute::<[__m256; 4], Lanes>(output) }
    }

    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    pub fn narrow(singles: &Lanes) -> Lanes {
        // SAFETY: both types are 128 plain bytes.
        let input = unsafe { transmute::<Lanes, [__m256; 4]>(*singles) };
        let mut output = [_mm256_setzero_si256(); 4];
        for (output, input) in output.iter_mut().zip(input) {
            *output = _mm256_cvtepu16_epi32(_mm256_cvtps_ph(input, _MM_FROUND_TO_NEAREST_INT));
        }
        // SAFETY: as above.
        unsafe { transmute::<[__m256i; 4], Lanes>(output) }
    }
}
