//! The buffers of a launch: their roles, and where each keeps a token's channels.

use std::collections::BTreeMap;
use std::fmt;

use crate::{E4m3, F16, Network};

/// What a buffer is to a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// The layer's weight image.
    Weights,
    /// The tokens from the layer before.
    Input,
    /// A decoder's tokens from the encoder of its level.
    Skip,
    /// K: the tokens for the next layer. M: the tokens at the layer's own size.
    Output,
    /// A K encoder's tokens before the merge.
    Full,
    /// An M encoder's tokens after the merge.
    Merged,
}

impl Role {
    /// Its name in a vector set.
    pub fn name(self) -> &'static str {
        match self {
            Self::Weights => "weights",
            Self::Input => "input",
            Self::Skip => "skip",
            Self::Output => "output",
            Self::Full => "full",
            Self::Merged => "merged",
        }
    }

    /// Whether the launch writes this buffer. It only reads the others.
    pub fn is_written(self) -> bool {
        matches!(self, Self::Output | Self::Full | Self::Merged)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Buffers as they lie in device memory.
pub type Buffers = BTreeMap<Role, Vec<u8>>;

/// The layout of a buffer of tokens. K's is f16 with channels innermost; M's is e4m3 in planes of 32 channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The network, which decides the layout.
    pub network: Network,
    /// Tokens in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// Channels in a token.
    pub channels: usize,
}

impl Field {
    /// The buffer's size.
    pub fn bytes(&self) -> usize {
        self.width * self.height * self.channels * if self.network == Network::K { 2 } else { 1 }
    }

    /// The byte at which a value starts.
    pub fn offset(&self, x: usize, y: usize, channel: usize) -> usize {
        match self.network {
            Network::K => 2 * ((y * self.width + x) * self.channels + channel),
            Network::M => 32 * ((channel / 32 * self.height + y) * self.width + x) + channel % 32,
        }
    }

    /// One value of `buffer`.
    pub fn read(&self, buffer: &[u8], x: usize, y: usize, channel: usize) -> F16 {
        let offset = self.offset(x, y, channel);
        match self.network {
            Network::K => f16_at(buffer, offset),
            Network::M => E4m3::from_bits(buffer[offset]).to_f16(),
        }
    }

    /// Stores one value, which M rounds to e4m3.
    pub fn write(&self, buffer: &mut [u8], x: usize, y: usize, channel: usize, value: F16) {
        let offset = self.offset(x, y, channel);
        match self.network {
            Network::K => buffer[offset..][..2].copy_from_slice(&value.to_bits().to_le_bytes()),
            Network::M => buffer[offset] = E4m3::from_f16(value).to_bits(),
        }
    }
}

pub(crate) fn f16_at(bytes: &[u8], offset: usize) -> F16 {
    F16::from_bits(u16::from_le_bytes([bytes[offset], bytes[offset + 1]]))
}
