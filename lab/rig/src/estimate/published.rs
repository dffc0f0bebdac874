//! Times that countervolts/d4r measured on real cards. They are of its own kernels, which do the same layers as ours.

use d4r_model::{Layer, Network};

use super::Card;

/// The times of one network on one card.
#[derive(Debug)]
#[non_exhaustive]
pub struct Published {
    card: &'static str,
    network: Network,
    /// As [`Network::frame`] takes it.
    size: [u32; 2],
    /// What was timed.
    pub source: &'static str,
    /// Milliseconds for one launch of each of these layers.
    layers: &'static [(&'static str, f64)],
    /// Milliseconds for all launches of a frame.
    pub frame: f64,
}

const ALL: &[Published] = &[
    Published {
        card: "RX 9070 XT",
        network: Network::K,
        size: [2560, 1440],
        source: "its Direct3D 12 shaders",
        layers: &[
            ("enc0", 0.140),
            ("enc1", 0.096),
            ("enc2", 0.049),
            ("enc3", 0.045),
            ("enc4", 0.059),
            ("dec5", 0.083),
            ("dec4", 0.056),
            ("dec3", 0.044),
            ("dec2", 0.044),
            ("dec1", 0.118),
            ("dec0", 0.150),
        ],
        frame: 0.884,
    },
    Published {
        card: "RX 9070 XT",
        network: Network::K,
        size: [3840, 2160],
        source: "its engine, and for enc0 its port's strict kernel",
        layers: &[("enc0", 0.283)],
        frame: 1.20,
    },
    Published {
        card: "RX 9070 XT",
        network: Network::M,
        size: [1920, 1080],
        source: "its engine",
        layers: &[],
        frame: 1.66,
    },
    Published {
        card: "RX 7700 XT",
        network: Network::K,
        size: [2560, 1440],
        source: "its HIP kernels; the deep layers took 0.07 to 0.09",
        layers: &[
            ("enc0", 0.31),
            ("enc1", 0.22),
            ("enc2", 0.12),
            ("enc3", 0.08),
            ("enc4", 0.08),
            ("dec5", 0.08),
            ("dec4", 0.08),
            ("dec3", 0.08),
            ("dec2", 0.10),
            ("dec1", 0.26),
            ("dec0", 0.32),
        ],
        frame: 1.73,
    },
    Published {
        card: "RX 7700 XT",
        network: Network::M,
        size: [1706, 960],
        source: "its HIP kernels",
        layers: &[("enc1", 1.27), ("enc2", 0.77), ("enc3_tube", 1.57 / 6.0), ("dec2", 0.82), ("dec1", 1.43)],
        frame: 5.86,
    },
];

impl Published {
    /// The times for this card, network and size, if there are any.
    pub fn find(card: &Card, network: Network, size: [u32; 2]) -> Option<&'static Self> {
        ALL.iter().find(|times| (times.card, times.network, times.size) == (card.name, network, size))
    }

    /// Milliseconds for one launch of the layer.
    pub fn layer(&self, layer: Layer) -> Option<f64> {
        self.layers.iter().find(|(name, _)| *name == layer.name()).map(|&(_, milliseconds)| milliseconds)
    }
}
