//! A kernel's description, from the code object's metadata and its descriptor, and the bytes of its arguments.

use std::ops::Deref;

use serde::Deserialize;

use crate::chip::{Chip, Family};
use crate::isa::operand::special::TTMP;
use crate::mode;

/// One kernel argument.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Argument {
    /// Its place among the argument bytes.
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// Its size in bytes.
    #[serde(rename = ".size")]
    pub size: u32,
    /// The metadata's word for it: `global_buffer`, `by_value`, `hidden_block_count_x` and so on.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl Argument {
    /// Whether the runtime supplies it, and not the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

/// A kernel and its resources.
#[derive(Clone, Debug, Deserialize)]
pub struct Kernel {
    /// The entry's name.
    #[serde(rename = ".name")]
    pub name: String,
    /// Vector registers in use.
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    /// Scalar registers in use.
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    /// Vector registers spilled.
    #[serde(rename = ".vgpr_spill_count", default)]
    pub vgpr_spills: u32,
    /// Scalar registers spilled.
    #[serde(rename = ".sgpr_spill_count", default)]
    pub sgpr_spills: u32,
    /// Static LDS of a work-group.
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    /// Scratch memory of a lane.
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    /// Whether it needs a stack of unknown depth on top of that.
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub dynamic_stack: bool,
    /// The most threads that a work-group may have.
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_threads: u32,
    /// The only work-group shape that it accepts, if it names one.
    #[serde(rename = ".reqd_workgroup_size", default)]
    pub required_block: Option<[u32; 3]>,
    /// The size of all arguments, hidden ones included.
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    /// All arguments, hidden ones included.
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".symbol")]
    pub(crate) symbol: String,
    #[serde(skip)]
    pub(crate) descriptor: Descriptor,
}

impl Kernel {
    /// The chip that it is built for.
    pub fn chip(&self) -> Chip {
        self.descriptor.chip
    }

    /// The arguments that the caller passes.
    pub fn explicit_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| !argument.is_hidden())
    }

    /// How many bytes the caller passes.
    pub fn explicit_bytes(&self) -> u32 {
        self.explicit_arguments().map(|argument| argument.offset + argument.size).max().unwrap_or(0)
    }
}

/// What the hardware reads to start a wave.
#[derive(Clone, Debug, Default)]
pub struct Descriptor {
    pub chip: Chip,
    pub entry: u64,
    pub mode: u32,
    /// How many of x, y and z are packed into v0.
    pub id_dimensions: usize,
    /// The second resource word, which asks for the scalar registers after the user ones.
    system: u32,
    properties: u32,
}

impl Descriptor {
    pub const SIZE: u64 = 64;

    pub fn parse(chip: Chip, address: u64, bytes: &[u8]) -> Self {
        let word = |at: usize| u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]);
        Self {
            chip,
            entry: address.wrapping_add(u64::from(word(16)) | u64::from(word(20)) << 32),
            mode: mode::initial(word(48), chip.family()),
            id_dimensions: (word(52) >> 11 & 3) as usize + 1,
            system: word(52),
            properties: word(56),
        }
    }

    /// The scalar registers that tell a wave where it is, with their values.
    pub fn id_registers(&self, [x, y, z]: [u32; 3], wave: usize) -> impl Iterator<Item = (usize, u32)> {
        let wants = |bit: u32| self.system >> bit & 1 != 0;
        // On gfx11 they follow the user registers, which may be padded beyond those that the descriptor names.
        let place = |axis: u32| (self.system >> 1 & 31) as usize + (7..7 + axis).filter(|&bit| wants(bit)).count();
        let registers = match self.chip.family() {
            Family::Gfx11 => [(0, x), (1, y), (2, z)].map(|(axis, id)| wants(7 + axis).then(|| (place(axis), id))),
            Family::Gfx12 => [(TTMP + 7, y | z << 16), (TTMP + 8, (wave as u32) << 25), (TTMP + 9, x)].map(Some),
        };
        registers.into_iter().flatten()
    }

    /// The first scalar registers of a wave, or what keeps the kernel from running.
    pub fn user_registers(&self, packet: u64, arguments: u64, scratch_bytes: u32) -> Result<Vec<u32>, &'static str> {
        let wants = |bit: u32| self.properties >> bit & 1 != 0;
        if !wants(10) {
            return Err("it is built for wave64");
        }
        if wants(0) || wants(5) || self.properties >> 16 != 0 {
            return Err("its descriptor asks for registers that are not preloaded here");
        }
        // The queue is a null pointer, and the dispatch is the first.
        let pairs = [(1, packet), (2, 0), (3, arguments), (4, 0)].into_iter().filter(|pair| wants(pair.0));
        let words = pairs.flat_map(|(_, value)| [value as u32, (value >> 32) as u32]);
        Ok(words.chain(wants(6).then_some(scratch_bytes)).collect())
    }
}

/// Lays arguments out as C does, each at a multiple of its size.
#[derive(Clone, Debug, Default)]
pub struct Arguments(Vec<u8>);

impl Arguments {
    /// No arguments yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds any bytes, such as a structure, at a multiple of `alignment`.
    pub fn bytes(mut self, bytes: &[u8], alignment: usize) -> Self {
        self.0.resize(self.0.len().next_multiple_of(alignment.max(1)), 0);
        self.0.extend_from_slice(bytes);
        self
    }

    /// Adds a device address, or any other 64-bit value.
    pub fn pointer(self, address: u64) -> Self {
        self.bytes(&address.to_le_bytes(), 8)
    }

    /// Adds an unsigned integer.
    pub fn u32(self, value: u32) -> Self {
        self.bytes(&value.to_le_bytes(), 4)
    }

    /// Adds a signed integer.
    pub fn i32(self, value: i32) -> Self {
        self.u32(value as u32)
    }

    /// Adds a float.
    pub fn f32(self, value: f32) -> Self {
        self.u32(value.to_bits())
    }
}

impl Deref for Arguments {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
