//! The floating-point modes that ZLUDA wants for an instruction.
//!
//! An AMD card keeps rounding and the handling of subnormals in a register, once for f32 and once for halves and f64.
//! A kernel starts in any mode for free. If it needs two values of one field, ZLUDA switches, and then compiles the
//! whole module with strict floating point, which is slow.

use std::ops::BitOr;

/// A set of demands on the four fields.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Needs(u16);

const FLUSH: u16 = 1;
const KEEP: u16 = 2;
const SUBNORMALS: u16 = FLUSH | KEEP;
const NEAREST: u16 = 4;
const ROUNDING: u16 = 15 * NEAREST;
/// The bits for halves and f64 are those for f32, shifted by this.
const OTHER: u16 = 8;

impl Needs {
    pub fn of(name: &str, modifiers: &[&str]) -> Self {
        let has = |word| modifiers.contains(&word);
        let subnormals = if has("ftz") { FLUSH } else { KEEP };
        let rounding = NEAREST << ["rn", "rz", "rm", "rp"].into_iter().position(has).unwrap_or(0);
        let [.., before, last] = [&["", ""], modifiers].concat()[..] else { unreachable!("there are two words") };
        if name == "cvt" {
            return Self::of_conversion(before, last, subnormals, rounding);
        }
        let mut needs = match name {
            _ if !is_float(last) => 0,
            "fma" if last == "f16x2" && modifiers.len() == 2 => rounding,
            "add" | "sub" | "mul" | "mad" | "fma" | "div" => subnormals | rounding,
            "min" | "max" | "sin" | "cos" | "tanh" => subnormals,
            "set" | "setp" if last == "f32" => subnormals,
            "rcp" | "sqrt" if !has("approx") => subnormals | rounding,
            // The instructions behind these flush in any mode.
            "rcp" | "sqrt" | "rsqrt" | "ex2" | "lg2" => subnormals & KEEP,
            _ => 0,
        };
        if matches!(last, "f64" | "bf16" | "bf16x2") {
            needs &= ROUNDING;
        }
        Self(needs << shift(last))
    }

    fn of_conversion(to: &str, from: &str, subnormals: u16, rounding: u16) -> Self {
        let single = |needs| if to == "f32" || from == "f32" { needs } else { 0 };
        Self(match (is_float(to), is_float(from)) {
            (false, false) => 0,
            (true, false) => rounding << shift(to),
            (_, true) if from == "f32" && (to == from || !is_float(to)) => subnormals,
            (false, true) => KEEP << OTHER,
            // Narrowing keeps f32's subnormals, whatever it says.
            _ if width(to) < width(from) => single(KEEP) | KEEP << OTHER | rounding | rounding << OTHER,
            _ => single(subnormals) | KEEP << OTHER,
        })
    }

    /// Only those for halves and f64.
    pub fn beyond_f32(self) -> Self {
        Self(self.0 >> OTHER << OTHER)
    }

    /// Whether no one mode meets them all.
    pub fn clash(self) -> bool {
        let fields = [SUBNORMALS, ROUNDING, SUBNORMALS << OTHER, ROUNDING << OTHER];
        fields.iter().any(|field| (self.0 & field).count_ones() > 1)
    }

    /// f32's rounding as a modifier, if there is exactly one.
    pub fn rounding(self) -> Option<&'static str> {
        (0..).zip([".rn", ".rz", ".rm", ".rp"]).find(|(index, _)| self.0 & ROUNDING == NEAREST << index).map(|it| it.1)
    }

    /// Whether f32's subnormals are flushed anywhere, or `None` if nothing cares.
    pub fn flushes(self) -> Option<bool> {
        (self.0 & SUBNORMALS != 0).then_some(self.0 & FLUSH != 0)
    }
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The bits of one value of a floating-point type, and otherwise 0.
fn width(kind: &str) -> u8 {
    match kind.trim_end_matches("x2") {
        "e4m3" | "e5m2" => 8,
        "f16" | "bf16" => 16,
        "f32" => 32,
        "f64" => 64,
        _ => 0,
    }
}

fn is_float(kind: &str) -> bool {
    width(kind) != 0
}

fn shift(kind: &str) -> u16 {
    if kind == "f32" { 0 } else { OTHER }
}
