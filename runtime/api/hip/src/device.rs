//! A device's identity, and the choice of the one that runs DLSS.

use std::fmt;

use crate::properties::{self, Properties};
use crate::{Error, Target};

/// Windows' id for an adapter, which HIP, DXGI and CUDA share. It lasts until a restart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Luid(pub [u8; 8]);

impl Luid {
    /// From the two members of Windows' `LUID`.
    pub fn from_parts(low: u32, high: i32) -> Self {
        Self((i64::from(high) << 32 | i64::from(low)).to_le_bytes())
    }
}

impl fmt::Display for Luid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_le_bytes(self.0))
    }
}

/// Where a card sits on the PCI bus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PciAddress {
    /// The domain, also called the segment.
    pub domain: u32,
    /// The bus.
    pub bus: u32,
    /// The device on that bus.
    pub device: u32,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}", self.domain, self.bus, self.device)
    }
}

/// One GPU as HIP describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    /// HIP's number for it in this process.
    pub ordinal: i32,
    /// The marketing name. It is for people, and says nothing reliable about the target.
    pub name: String,
    /// HIP's `gcnArchName`.
    pub arch_name: String,
    /// The adapter's LUID; only Windows has one, and there some versions of HIP leave it 0.
    pub luid: Luid,
    /// The device's node in that adapter.
    pub node_mask: u32,
    /// Its place on the bus.
    pub pci: PciAddress,
}

impl Device {
    pub(crate) fn new(ordinal: i32, properties: &Properties) -> Self {
        Self {
            ordinal,
            name: properties.text(properties::NAME),
            arch_name: properties.text(properties::ARCH_NAME),
            luid: Luid(properties.array(properties::LUID)),
            node_mask: properties.word(properties::NODE_MASK),
            pci: PciAddress {
                domain: properties.word(properties::PCI_DOMAIN),
                bus: properties.word(properties::PCI_BUS),
                device: properties.word(properties::PCI_DEVICE),
            },
        }
    }

    /// The instruction set, unless `arch_name` has a form that this crate does not know.
    pub fn target(&self) -> Option<Target> {
        Target::parse(&self.arch_name)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}, PCI {})", self.name, self.arch_name, self.pci)
    }
}

/// The first device of the best supported target. Device 0 is often a processor's built-in graphics.
pub(crate) fn choose(devices: Vec<Device>) -> Result<Device, Error> {
    let first = |&target| devices.iter().find(|device| device.target() == Some(target));
    match Target::SUPPORTED.iter().find_map(first) {
        Some(device) => Ok(device.clone()),
        None if devices.is_empty() => Err(Error::NoDevice),
        None => Err(Error::Unsupported(devices)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(arch_names: &[&str]) -> Result<i32, Error> {
        let device = |(ordinal, arch_name): (i32, &&str)| Device {
            ordinal,
            name: "AMD Radeon RX 9070 XT".into(),
            arch_name: arch_name.to_string(),
            ..Device::default()
        };
        choose((0..).zip(arch_names).map(device).collect()).map(|device| device.ordinal)
    }

    #[test]
    fn the_first_of_the_best_target_is_chosen() {
        assert_eq!(chosen(&["gfx1036", "unheard-of", "gfx1200", "gfx1201:xnack-", "gfx1201"]).unwrap(), 3);
        assert_eq!(chosen(&["gfx1036", "gfx1200"]).unwrap(), 1);
        assert_eq!(chosen(&["gfx1100", "gfx1200"]).unwrap(), 1);
        assert_eq!(chosen(&["gfx1103", "gfx1150", "gfx1102"]).unwrap(), 2);
        for laptop in ["gfx1103", "gfx1150", "gfx1151"] {
            assert_eq!(chosen(&["gfx1030", laptop]).unwrap(), 1);
        }
    }

    #[test]
    fn each_card_is_refused_for_its_target_whatever_its_name() {
        let error = chosen(&["gfx1031", "gfx1010", "gfx1250", "unheard-of"]).unwrap_err().to_string();
        for words in [
            "(gfx1031, PCI 0000:00:00): RDNA2 is not supported, as it lacks the matrix instructions",
            "(gfx1010, PCI 0000:00:00): cards before RDNA3 are not",
            "(gfx1250, PCI 0000:00:00): this chip is not",
            "(unheard-of, PCI 0000:00:00)",
        ] {
            assert!(error.contains(words), "{error}");
        }
        assert!(matches!(chosen(&[]), Err(Error::NoDevice)));
    }
}
