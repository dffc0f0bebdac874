//! Preset K: eleven f16 layers with attention over 8×8 tokens. `docs/contributors/k-network.md` has the mathematics.

mod generate;
mod stages;
mod weights;

pub(crate) use generate::{activations, weight_image};
pub use stages::exp;
pub(crate) use stages::window;
pub(crate) use weights::Weights;
pub use weights::{Part, Region};

use crate::rows::rows;

/// How a layer gets its tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// As they are.
    Copy,
    /// Through a linear map and a ReLU.
    Embed,
    /// Four from each token of a half-size input, plus the skip.
    Expand,
}

/// Where a layer's attention weights come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attention {
    /// A stored table.
    Positional,
    /// A softmax over queries and keys, with the table as bias.
    Learned,
}

/// What a layer does with its tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Stores them.
    Store,
    /// Stores a linear map of them.
    Head,
    /// Stores them, and a linear map of each 2×2 patch.
    Merge,
}

/// One row of the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The short name.
    pub name: &'static str,
    /// How often the token grid has been halved.
    pub level: u32,
    /// `C`, the core's channels.
    pub channels: usize,
    /// The number of heads, each 32 wide.
    pub heads: usize,
    /// The kind of attention.
    pub attention: Attention,
    /// The entry stage.
    pub entry: Entry,
    /// The channels of `input`.
    pub input_channels: usize,
    /// The exit stage.
    pub exit: Exit,
    /// The channels of `output`.
    pub output_channels: usize,
}

#[expect(clippy::too_many_arguments, reason = "they are the table's columns")]
const fn layer(
    name: &'static str,
    level: u32,
    channels: usize,
    heads: usize,
    attention: Attention,
    entry: Entry,
    input_channels: usize,
    exit: Exit,
    output_channels: usize,
) -> Layer {
    Layer { name, level, channels, heads, attention, entry, input_channels, exit, output_channels }
}

/// The layers in launch order.
pub static LAYERS: [Layer; 11] = {
    use {Attention::*, Entry::*, Exit::*};
    include!("../../../../kernels/k/layers.def").to_array()
};

impl Layer {
    /// Whether the first residual is part of the projection's starting value. Otherwise it is added to the result.
    pub fn projects_onto_residual(&self) -> bool {
        self.level == 0
    }

    /// The columns of the exit's matrix. Where the output comes in groups of 40 channels, each is padded to 48.
    pub fn exit_columns(&self) -> usize {
        if self.output_channels.is_multiple_of(40) { self.output_channels / 40 * 48 } else { self.output_channels }
    }

    /// The multiply-adds of one window's products, without the queries and keys that a positional layer leaves unused.
    pub fn multiply_adds(&self) -> usize {
        let (c, width) = (self.channels, 32 * self.heads);
        let entry = if self.entry == Entry::Copy { 0 } else { self.input_channels * c };
        let scores = if self.attention == Attention::Learned { 2 * c * width + 64 * width } else { 0 };
        let (values, mix, projection, mlp) = (c * width, 64 * width, width * c, 8 * c * c);
        let exit = if self.exit == Exit::Store { 0 } else { c * self.exit_columns() };
        64 * (entry + scores + values + mix + projection + mlp + exit)
    }
}
