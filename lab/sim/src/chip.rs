//! The chips that the simulator runs, and how they differ.

use std::fmt;

/// A generation of chips, with one instruction set and one layout of matrix operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// RDNA3 and RDNA3.5.
    Gfx11,
    /// RDNA4.
    Gfx12,
}

/// One target, such as gfx1100. The default is gfx1201.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    name: &'static str,
    /// The vector registers of a SIMD.
    registers: u32,
}

const fn chip(name: &'static str, registers: u32) -> Chip {
    Chip { name, registers }
}

impl Default for Chip {
    fn default() -> Self {
        chip("gfx1201", 1536)
    }
}

impl Chip {
    /// Every chip that the simulator runs.
    pub const ALL: &[Self] = &[
        chip("gfx1100", 1536),
        chip("gfx1101", 1536),
        chip("gfx1102", 1024),
        chip("gfx1103", 1024),
        chip("gfx1150", 1024),
        chip("gfx1151", 1536),
        chip("gfx1152", 1024),
        chip("gfx1153", 1024),
        chip("gfx1200", 1536),
        chip("gfx1201", 1536),
    ];

    /// The chip with this target name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|chip| chip.name == name)
    }

    /// Its target name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its generation.
    pub fn family(self) -> Family {
        if self.name.starts_with("gfx11") { Family::Gfx11 } else { Family::Gfx12 }
    }

    /// How many work-groups fit a work-group processor at once. That has 128 KiB of LDS and four SIMDs, each with 16
    /// wave slots and a register file that is given out in 64 parts.
    pub fn resident_groups(self, waves: u32, vgprs: u32, lds_bytes: u32) -> u32 {
        let waves_per_simd = (self.registers / vgprs.max(1).next_multiple_of(self.registers / 64)).min(16);
        (4 * waves_per_simd / waves.max(1)).min((128 << 10) / lds_bytes.max(1).next_multiple_of(1024))
    }

    fn is_rdna3(self) -> bool {
        self.name.starts_with("gfx110")
    }

    pub(crate) fn has_scalar_floats(self) -> bool {
        !self.is_rdna3()
    }

    pub(crate) fn has_transcendental_hazard(self) -> bool {
        self.is_rdna3()
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn occupancy_is_what_the_compiler_reports() {
        let waves = |name| {
            [64, 96, 120, 128, 144, 168, 192, 240, 256]
                .map(|vgprs| Chip::named(name).unwrap().resident_groups(4, vgprs, 0))
        };
        assert_eq!(waves("gfx1100"), [16, 16, 12, 10, 10, 9, 8, 6, 5]);
        assert_eq!(waves("gfx1103"), [16, 10, 8, 8, 7, 5, 5, 4, 4]);
        assert_eq!(Chip::default().resident_groups(4, 64, 40 << 10), 3);
    }
}
