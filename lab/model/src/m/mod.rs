//! Preset M: five e4m3 layers with attention over 4×4 tokens. `docs/contributors/m-network.md` has the mathematics.

mod generate;
mod stages;
mod weights;

pub(crate) use generate::{activations, weight_image};
pub(crate) use stages::window;
pub(crate) use weights::Weights;
pub use weights::{Part, Region};

use crate::rows::rows;

/// One row of the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The short name.
    pub name: &'static str,
    /// `C`, the channels of `output`.
    pub channels: usize,
    /// The number of heads, each 32 wide. DLSS launches a wave for each.
    pub heads: usize,
    /// The channels of a decoder's half-size `input`.
    pub low_channels: Option<usize>,
    /// The channels of an encoder's `merged`.
    pub merged_channels: Option<usize>,
}

const fn layer(name: &'static str, channels: usize, heads: usize, low: usize, merged: usize) -> Layer {
    const fn unless_zero(channels: usize) -> Option<usize> {
        if channels == 0 { None } else { Some(channels) }
    }
    Layer { name, channels, heads, low_channels: unless_zero(low), merged_channels: unless_zero(merged) }
}

/// The layers in launch order. The third runs six times.
pub static LAYERS: [Layer; 5] = include!("../../../../kernels/m/layers.def").to_array();

impl Layer {
    /// Whether this is the layer with flags in its parameter block.
    pub fn is_tube(&self) -> bool {
        self.low_channels.is_none() && self.merged_channels.is_none()
    }

    /// The multiply-adds of one work-group's products with weights, whose operands are all e4m3.
    pub fn weight_multiply_adds(&self) -> usize {
        let (c, width) = (self.channels, 32 * self.heads);
        let (expand, merge) = (self.low_channels.unwrap_or(0) * c, self.merged_channels.unwrap_or(0) * c);
        let (queries_and_values, projection, mlp) = (2 * c * width, width * c, 8 * c * c);
        64 * (expand + queries_and_values + projection + mlp + merge)
    }

    /// Those of its two products between tokens: the scores, and P/V.
    pub fn attention_multiply_adds(&self) -> usize {
        2 * 64 * 16 * 32 * self.heads
    }
}
