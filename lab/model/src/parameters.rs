//! The launch interface: a layer's parameter block, and the work-group that DLSS asks for.

use std::collections::BTreeMap;

use crate::{Layer, Role, Shape, SplitMix64};

/// The flags by which M's tube launches order their work. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TubeFlags {
    /// The address of the flags to wait for, or 0.
    pub wait: u64,
    /// `FW` and `FH`: their columns and rows.
    pub size: [i32; 2],
    /// `fx` and `fy`: from a work-group to the first of the 2×2 flags that it waits for.
    pub offset: [i32; 2],
    /// The address of the flags to raise, or 0.
    pub done: u64,
}

impl TubeFlags {
    /// The bytes from one flag to the next.
    pub const STRIDE: usize = 32;
}

impl Layer {
    /// The size of the kernel's one argument.
    pub fn parameter_bytes(self) -> usize {
        match self {
            Self::K(_) => 176,
            Self::M(layer) if layer.is_tube() => 88,
            Self::M(_) => 56,
        }
    }

    /// The work-group before any override. DLSS's own z is unknown for K, so a K kernel must state the one it needs.
    pub fn block(self) -> [u32; 3] {
        match self {
            Self::K(_) => [32, 1, 1],
            Self::M(layer) => [32, 1, layer.heads as u32],
        }
    }

    /// Where the parameter block keeps a buffer's address.
    pub fn address_offset(self, role: Role) -> usize {
        let (k, m) = match role {
            Role::Weights => (64, 0),
            Role::Input => (8, 24),
            Role::Skip => (16, 32),
            Role::Output => (24, 40),
            Role::Full | Role::Merged => (32, 48),
        };
        if matches!(self, Self::K(_)) { k } else { m }
    }

    /// Where it keeps `W` and `H`, and where `sx` and `sy`.
    fn shape_offsets(self) -> [usize; 4] {
        if matches!(self, Self::K(_)) { [0, 4, 56, 60] } else { [16, 20, 8, 12] }
    }

    /// The parameter block. Ignored bytes, and addresses that are not given, hold draws from `junk`.
    pub fn parameters(
        self,
        shape: Shape,
        addresses: &BTreeMap<Role, u64>,
        flags: TubeFlags,
        junk: &mut SplitMix64,
    ) -> Vec<u8> {
        let mut block = junk.bytes(self.parameter_bytes());
        let mut put = |offset: usize, bytes: &[u8]| block[offset..][..bytes.len()].copy_from_slice(bytes);
        for (offset, value) in self.shape_offsets().into_iter().zip([shape.width, shape.height, shape.sx, shape.sy]) {
            put(offset, &value.to_le_bytes());
        }
        for (&role, address) in addresses {
            put(self.address_offset(role), &address.to_le_bytes());
        }
        if matches!(self, Self::M(layer) if layer.is_tube()) {
            put(56, [flags.size, flags.offset].map(|pair| pair.map(i32::to_le_bytes)).as_flattened().as_flattened());
            put(72, [flags.wait, flags.done].map(u64::to_le_bytes).as_flattened());
        }
        block
    }

    /// The size and shift in a parameter block, unless it is too short.
    pub fn shape_in(self, block: &[u8]) -> Option<Shape> {
        let word = |offset: usize| Some(u32::from_le_bytes(*block.get(offset..)?.first_chunk()?));
        let [width, height, sx, sy] = self.shape_offsets().map(word);
        Some(Shape::new(width?, height?, sx?, sy?))
    }
}
