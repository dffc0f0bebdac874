//! Runs one vector on the reference or on a device, and judges the result.

use std::path::Path;

use d4r_model::{Comparison, Network, Vector};

use crate::device::Device;
use crate::{Result, Rig};

/// The share of M's bytes that must be equal under gfx11's own matrix sums, which break some ties the other way.
pub const LEAST_EQUAL_ON_GFX11: f64 = 0.95;

/// Whether a kernel may give this result on the device that has just run it.
pub fn accepts(comparison: &Comparison, device: &dyn Device) -> bool {
    if comparison.layer.network() == Network::M && device.has_inexact_sums() {
        // A byte that was never written is a NaN, and no rounding explains that.
        return comparison.equal_share() >= LEAST_EQUAL_ON_GFX11 && comparison.largest_error.is_finite();
    }
    comparison.is_acceptable()
}

/// What a vector runs on.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The CPU reference, which must be equal.
    Reference,
    /// The code objects in a folder, whose result [`accepts`] judges.
    Kernels(&'a dyn Device, &'a Path),
}

/// How a vector did.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Whether the result is near enough for its subject.
    pub passed: bool,
    /// The result against the expected one.
    pub comparison: Comparison,
}

impl Subject<'_> {
    /// Runs `vector`. Its kernel is loaded afresh, so that no case depends on the one before.
    pub fn check(self, vector: &Vector) -> Result<Verdict> {
        let (layer, shape, inputs) = (vector.case.layer(), vector.case.shape(), vector.inputs()?);
        let found = match self {
            Self::Reference => layer.reference(shape, &inputs)?,
            Self::Kernels(device, folder) => Rig::new(device, folder).run(layer, shape, &inputs)?,
        };
        // A file is compared before its hash is, because a wrong value says more than a wrong hash.
        let stored = vector.stored()?;
        let has_files = stored.is_some();
        let comparison = Comparison::new(layer, shape, &stored.map_or_else(|| vector.expected(), Ok)?, &found)?;
        let passed = match self {
            Self::Reference => comparison.is_equal(),
            Self::Kernels(device, _) => accepts(&comparison, device),
        };
        if passed && has_files {
            vector.expected()?;
        }
        Ok(Verdict { passed, comparison })
    }
}
