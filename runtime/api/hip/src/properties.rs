//! The parts of `hipDeviceProp_tR0600` that identify a device. The suffix freezes the layout across HIP releases.

/// The structure's bytes, as `hipGetDevicePropertiesR0600` fills them.
#[repr(C, align(8))]
pub(crate) struct Properties(pub [u8; SIZE]);

/// The structure's size.
pub const SIZE: usize = 1472;

/// One member of the structure.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its name in HIP's header.
    pub name: &'static str,
    /// Its offset in bytes.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

pub(crate) const NAME: Field = Field { name: "name", offset: 0, size: 256 };
pub(crate) const LUID: Field = Field { name: "luid", offset: 272, size: 8 };
pub(crate) const NODE_MASK: Field = Field { name: "luidDeviceNodeMask", offset: 280, size: 4 };
pub(crate) const PCI_BUS: Field = Field { name: "pciBusID", offset: 584, size: 4 };
pub(crate) const PCI_DEVICE: Field = Field { name: "pciDeviceID", offset: 588, size: 4 };
pub(crate) const PCI_DOMAIN: Field = Field { name: "pciDomainID", offset: 592, size: 4 };
pub(crate) const ARCH_NAME: Field = Field { name: "gcnArchName", offset: 1160, size: 256 };

/// Every member that this crate reads. A test checks them against HIP's own header.
pub const FIELDS: [Field; 7] = [NAME, LUID, NODE_MASK, PCI_BUS, PCI_DEVICE, PCI_DOMAIN, ARCH_NAME];

impl Properties {
    fn bytes(&self, field: Field) -> &[u8] {
        &self.0[field.offset..][..field.size]
    }

    pub fn array<const N: usize>(&self, field: Field) -> [u8; N] {
        self.bytes(field).try_into().expect("the field has the array's size")
    }

    pub fn word(&self, field: Field) -> u32 {
        u32::from_ne_bytes(self.array(field))
    }

    /// The text up to its terminator, or to the field's end if it has none.
    pub fn text(&self, field: Field) -> String {
        let text = self.bytes(field).split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(text).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_ends_at_the_terminator_or_the_field() {
        let mut properties = Properties([b'x'; SIZE]);
        assert_eq!(properties.text(NAME), "x".repeat(256));
        properties.0[1..3].copy_from_slice(b"\xff\0");
        assert_eq!(properties.text(NAME), "x\u{fffd}");
    }
}
