//! What a device can do, beyond who it is.

use crate::properties::{Field, Properties};

const MEMORY: Field = Field { name: "totalGlobalMem", offset: 288, size: 8 };
const WAVE_SIZE: Field = Field { name: "warpSize", offset: 308, size: 4 };
const PROCESSORS: Field = Field { name: "multiProcessorCount", offset: 388, size: 4 };
const COOPERATIVE_LAUNCH: Field = Field { name: "cooperativeLaunch", offset: 688, size: 4 };

/// What HIP says that a device can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// The bytes of its memory.
    pub memory: u64,
    /// The lanes in a wave.
    pub wave_size: u32,
    /// Its workgroup processors.
    pub processors: u32,
    /// Whether the workgroups of one launch can wait for each other.
    pub cooperative_launch: bool,
}

impl Abilities {
    /// The members of `hipDeviceProp_tR0600` that these come from. A test checks them against HIP's own header.
    pub const FIELDS: [Field; 4] = [MEMORY, WAVE_SIZE, PROCESSORS, COOPERATIVE_LAUNCH];

    pub(crate) fn new(properties: &Properties) -> Self {
        Self {
            memory: u64::from_ne_bytes(properties.array(MEMORY)),
            wave_size: properties.word(WAVE_SIZE),
            processors: properties.word(PROCESSORS),
            cooperative_launch: properties.word(COOPERATIVE_LAUNCH) != 0,
        }
    }
}
