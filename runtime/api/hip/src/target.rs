//! GPU targets such as `gfx1201`, and what follows from their family.

use std::fmt;

/// The instruction set of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    family: u8,
    minor: u8,
    stepping: u8,
}

impl Target {
    /// The RX 9060 series.
    pub const GFX1200: Self = Self { family: 12, minor: 0, stepping: 0 };
    /// The RX 9070 series.
    pub const GFX1201: Self = Self { family: 12, minor: 0, stepping: 1 };

    /// The targets that DLSS runs on, in the order of choice: RDNA4, RDNA3's cards, and then built-in graphics.
    pub const SUPPORTED: &[Self] = &[
        Self::GFX1201,
        Self::GFX1200,
        Self::gfx11(0, 0),
        Self::gfx11(0, 1),
        Self::gfx11(0, 2),
        Self::gfx11(5, 1),
        Self::gfx11(5, 0),
        Self::gfx11(0, 3),
    ];

    const fn gfx11(minor: u8, stepping: u8) -> Self {
        Self { family: 11, minor, stepping }
    }

    /// Reads a `gcnArchName`, such as `gfx1201` or `gfx90a:sramecc+:xnack-`: a decimal family, two hexadecimal
    /// digits, and features that do not matter here.
    pub fn parse(arch_name: &str) -> Option<Self> {
        let digits = arch_name.split(':').next()?.strip_prefix("gfx")?;
        if !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        let (family, rest) = digits.split_at(digits.len().checked_sub(2)?);
        let rest = u8::from_str_radix(rest, 16).ok()?;
        Some(Self { family: family.parse().ok()?, minor: rest >> 4, stepping: rest & 15 })
    }

    /// The generation: 9 is Vega and CDNA, 10 is RDNA1 and 2, 11 is RDNA3, 12 is RDNA4.
    pub fn family(self) -> u8 {
        self.family
    }

    /// Why DLSS does not run on it, or `None` if it does.
    pub fn refusal(self) -> Option<&'static str> {
        match (self.family, self.minor) {
            _ if Self::SUPPORTED.contains(&self) => None,
            (10, 3) => Some("RDNA2 is not supported, as it lacks the matrix instructions that d4r's networks need"),
            (..=10, _) => Some("cards before RDNA3 are not supported, as they lack its matrix instructions"),
            _ => Some("this chip is not supported, as d4r has no kernels for it"),
        }
    }

    /// Lanes in a compute wave. HIP is not asked: its attribute numbers move between releases, and one for the wave
    /// size has been seen to answer 65536.
    pub fn wave_size(self) -> u32 {
        if self.family >= 10 { 32 } else { 64 }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gfx{}{:x}{:x}", self.family, self.minor, self.stepping)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_family_gives_the_wave_size() {
        for (arch_name, name, family, wave_size) in [
            ("gfx803", "gfx803", 8, 64),
            ("gfx90a:sramecc+:xnack-", "gfx90a", 9, 64),
            ("gfx942", "gfx942", 9, 64),
            ("gfx1010:xnack-", "gfx1010", 10, 32),
            ("gfx1036", "gfx1036", 10, 32),
            ("gfx1151", "gfx1151", 11, 32),
            ("gfx1201", "gfx1201", 12, 32),
        ] {
            let target = Target::parse(arch_name).unwrap();
            assert_eq!((&*target.to_string(), target.family(), target.wave_size()), (name, family, wave_size));
        }
    }

    #[test]
    fn other_names_are_not_targets() {
        for name in ["", "gfx", "gfx12", "gfx12-generic", "gfx+1201", "gfxa00", "gfx120é", "gfx99999", "RX 9070 XT"] {
            assert_eq!(Target::parse(name), None, "{name}");
        }
    }
}
