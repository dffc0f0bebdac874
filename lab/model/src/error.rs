//! What the references refuse.

use std::io;
use std::path::PathBuf;

use crate::{Layer, Network, Role, Shape};

/// A launch that is not defined, or a vector set that is not sound.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The network has no such layer.
    #[error("{0} has no layer {1:?}; it has {names}", names = layer_names(*.0))]
    Layer(Network, String),
    /// The network has no such profile.
    #[error("{0} has no profile {1:?}; it has {names}", names = .0.profiles().map(|profile| profile.name()).join(", "))]
    Profile(Network, String),
    /// The layer is not defined for the shape.
    #[error(
        "{0} is not defined for {w}x{h} tokens with the shift ({sx}, {sy}): sizes go from 8 to 8192, \
         shifts from 0 to 7, and all are even except in K dec5",
        w = .1.width, h = .1.height, sx = .1.sx, sy = .1.sy
    )]
    Shape(Layer, Shape),
    /// A buffer is missing or has the wrong size.
    #[error("`{role}` has {found} bytes, but the layer needs {needed}")]
    Size {
        /// The buffer.
        role: Role,
        /// Its size.
        found: usize,
        /// The size that it should have.
        needed: usize,
    },
    /// A file cannot be read.
    #[error("cannot read {}: {reason}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's own words.
        reason: io::Error,
    },
    /// An index is not in either format, or contradicts itself.
    #[error("{}: {reason}", path.display())]
    Index {
        /// The index.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// Bytes are not the recorded ones.
    #[error("{what} has the hash {found}, but the set records {recorded}")]
    Hash {
        /// The buffer or file.
        what: String,
        /// Its hash.
        found: String,
        /// The hash that it should have.
        recorded: String,
    },
}

fn layer_names(network: Network) -> String {
    network.layers().map(Layer::name).collect::<Vec<_>>().join(", ")
}
