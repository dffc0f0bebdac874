//! A seeded launch, whose inputs anyone can generate again.

use std::fmt;

use crate::{Buffers, Error, Layer, Role, Shape, SplitMix64, k, m};

/// A range of generated values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Profile {
    /// K: activations near 1.
    Mild,
    /// M: activations near 1.
    Typical,
    /// M: tokens from almost zero to large enough to overflow the norm.
    Wide,
    /// Both: reaches the clamps and saturations.
    Hot,
    /// K: the norm's squares are subnormal.
    Faint,
}

impl Profile {
    /// Its name in a vector set.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mild => "mild",
            Self::Typical => "typical",
            Self::Wide => "wide",
            Self::Hot => "hot",
            Self::Faint => "faint",
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One launch with generated weights and inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    layer: Layer,
    shape: Shape,
    profile: Profile,
    seed: u64,
}

impl Case {
    /// Fails unless the layer is defined for the shape, and its network has the profile.
    pub fn new(layer: Layer, shape: Shape, profile: Profile, seed: u64) -> Result<Self, Error> {
        layer.check(shape)?;
        if !layer.network().profiles().contains(&profile) {
            return Err(Error::Profile(layer.network(), profile.name().into()));
        }
        Ok(Self { layer, shape, profile, seed })
    }

    /// The layer.
    pub fn layer(&self) -> Layer {
        self.layer
    }

    /// The size and shift.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The range of values.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// The generator's seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Only the weight image of [`Case::inputs`].
    pub fn weights(&self) -> Vec<u8> {
        self.weight_image(&mut SplitMix64::new(self.seed))
    }

    /// The weight image, `input` and a decoder's `skip`, drawn in that order from one stream.
    pub fn inputs(&self) -> Buffers {
        let mut stream = SplitMix64::new(self.seed);
        let mut buffers = Buffers::from([(Role::Weights, self.weight_image(&mut stream))]);
        for (role, field) in self.layer.fields(self.shape).into_iter().filter(|(role, _)| !role.is_written()) {
            let generate = if matches!(self.layer, Layer::K(_)) { k::activations } else { m::activations };
            buffers.insert(role, generate(&field, self.profile, &mut stream));
        }
        buffers
    }

    /// The strict result.
    pub fn reference(&self) -> Buffers {
        self.layer.reference(self.shape, &self.inputs()).expect("a case has a valid shape and whole inputs")
    }

    fn weight_image(&self, stream: &mut SplitMix64) -> Vec<u8> {
        match self.layer {
            Layer::K(layer) => k::weight_image(layer, self.profile, stream),
            Layer::M(layer) => m::weight_image(layer, self.profile, stream),
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{}-{}", self.layer.name(), self.profile, self.shape))
    }
}
