//! A wave's MODE register, and which of its settings are modelled.

use crate::chip::Family;
use crate::isa::operand::Format;

const ROUNDING: u32 = 0xf;
const KEEP_F32: u32 = 0x30;
const KEEP_F16_AND_F64: u32 = 0xc0;
/// The settings under which subnormals are kept in every precision.
pub const KEEP_SUBNORMALS: u32 = KEEP_F32 | KEEP_F16_AND_F64;
/// gfx11 only: a clamped NaN gives 0, as it always does on gfx12.
const DX10_CLAMP: u32 = 1 << 8;
/// gfx11 only: minima and maxima pass a signalling NaN on.
pub const IEEE: u32 = 1 << 9;
/// FP16_OVFL.
pub const SATURATE_F16: u32 = 1 << 23;

/// The MODE that a descriptor's first resource word asks for.
pub fn initial(resources: u32, family: Family) -> u32 {
    let flag = |bit: u32, value| (resources >> bit & 1) * value;
    let own = if family == Family::Gfx11 { flag(21, DX10_CLAMP) | flag(23, IEEE) } else { 0 };
    resources >> 12 & 0xff | flag(26, SATURATE_F16) | own
}

/// Why a wave cannot run in this mode, if it cannot.
pub fn refusal(mode: u32, family: Family) -> Option<String> {
    let own = if family == Family::Gfx11 { DX10_CLAMP | IEEE } else { 0 };
    let reason = match () {
        _ if mode & ROUNDING != 0 => "only rounding to nearest is modelled",
        _ if mode & !(KEEP_SUBNORMALS | SATURATE_F16 | own) != 0 => "it has bits that are not modelled",
        _ if !mode & own & DX10_CLAMP != 0 => "only a clamp that turns a NaN into 0 is modelled",
        _ => return None,
    };
    Some(format!("MODE is {mode:#x}, but {reason}"))
}

/// Whether this mode would flush the value. `bits` are its words, with a half moved to the bottom.
pub fn flushes(mode: u32, format: Format, bits: u64) -> bool {
    let (keep, is_subnormal) = match format {
        Format::F32 => (KEEP_F32, f32::from_bits(bits as u32).is_subnormal()),
        Format::F64 => (KEEP_F16_AND_F64, f64::from_bits(bits).is_subnormal()),
        Format::F16 | Format::Code16 => (KEEP_F16_AND_F64, (1..0x400).contains(&(bits & 0x7fff))),
        _ => return false,
    };
    is_subnormal && mode & keep != keep
}

/// The fault's words where [`flushes`] holds.
pub const FLUSHED: &str = "it meets a subnormal while MODE flushes them, and flushing is not modelled";
