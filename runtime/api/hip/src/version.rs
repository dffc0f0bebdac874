//! The version of a HIP runtime, and what is known of some versions.

use std::fmt;

/// What `hipRuntimeGetVersion` reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// `HIP_VERSION_MAJOR`.
    pub major: u32,
    /// `HIP_VERSION_MINOR`.
    pub minor: u32,
    /// `HIP_VERSION_PATCH`.
    pub patch: u32,
}

impl Version {
    /// Takes apart `HIP_VERSION`.
    pub fn from_number(number: u32) -> Self {
        Self { major: number / 10_000_000, minor: number / 100_000 % 100, patch: number % 100_000 }
    }

    /// Whether this version, as AMD ships it, keeps a handle and the memory of each Direct3D buffer that it has mapped.
    pub fn leaks_mapped_buffers(self) -> bool {
        (self.major, self.minor) == (7, 2)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_7_2_is_known_to_leak() {
        let leaks = |number| Version::from_number(number).leaks_mapped_buffers();
        assert_eq!(Version::from_number(70_260_201).to_string(), "7.2.60201");
        assert_eq!(
            [70_151_803, 70_260_201, 70_300_000, 72_000_000, 60_241_134].map(leaks),
            [false, true, false, false, false]
        );
    }
}
