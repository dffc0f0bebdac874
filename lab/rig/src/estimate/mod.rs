//! The estimated time of a layer's launch on a card. `docs/contributors/time-model.md` has the model.

pub mod published;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use d4r_model::{Case, Layer, Role, Shape, Step, TubeFlags};
use d4r_sim::time::Trace;
pub use d4r_sim::time::{Card, Estimate};
use d4r_sim::{Allocation, Family, Options};

use crate::cost::{MIDDLE, SEED, SHAPE};
use crate::device::Simulator;
use crate::{Error, NativeKernel, Operands, Result};

/// The paths of the waves of one interior window, and of one work-group of the preparation.
#[derive(Clone)]
pub struct LayerTrace {
    layer: Layer,
    folder: PathBuf,
    family: Family,
    main: Trace,
    /// The work-groups of a kernel that shares the windows out itself.
    own_grid: Option<u64>,
    /// With its work-groups.
    preparation: Option<(Trace, u64)>,
    keyed: bool,
}

/// The estimate for one launch of a frame.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StepEstimate {
    /// The main kernel's.
    pub main: Estimate,
    /// The time of the preparation kernel, if that runs in every frame.
    pub preparation: Option<Duration>,
}

impl StepEstimate {
    /// Both kernels' time.
    pub fn time(&self) -> Duration {
        self.main.time + self.preparation.unwrap_or_default()
    }
}

impl LayerTrace {
    /// Runs the layer's kernel from `kernels` in the simulator.
    pub fn measure(kernels: &Path, layer: Layer) -> Result<Self> {
        Self::at(kernels, layer, SHAPE)
    }

    fn at(kernels: &Path, layer: Layer, shape: Shape) -> Result<Self> {
        let simulator = Simulator::with_options(Options::default());
        let mut native = NativeKernel::load(&simulator, kernels, &layer.entry())?;
        let inputs = Case::new(layer, shape, layer.network().profiles()[0], SEED)?.inputs();
        let operands = Operands::new(&simulator, layer, shape, &inputs)?;
        let launch = operands.launch(TubeFlags::default());
        let fields = operands.buffers.iter().filter(|(role, _)| **role != Role::Weights);
        let streamed: Vec<_> =
            fields.map(|(_, buffer)| Allocation { address: buffer.address().0, size: buffer.size() as u64 }).collect();

        let preparation = simulator.trace(&streamed, || native.prepare(&launch.parameters).map(drop))?;
        let has_own_grid = native.rules().has_own_grid();
        simulator.set_options(Options {
            only_group: Some(if has_own_grid { [0; 3] } else { MIDDLE }),
            ..Options::default()
        });
        let main = simulator.trace(&streamed, || native.launch_prepared(launch.geometry, &launch.parameters))?;
        let (main, groups) = main.expect("the main kernel was launched");
        Ok(Self {
            layer,
            folder: kernels.into(),
            family: simulator.family().expect("a code object was loaded"),
            main,
            own_grid: has_own_grid.then_some(groups),
            preparation,
            keyed: native.rules().has_key(),
        })
    }

    /// The layer.
    pub fn layer(&self) -> Layer {
        self.layer
    }

    /// The LDS cycles that bank conflicts add to one work-group, by the address of the instruction.
    pub fn conflicts(&self) -> BTreeMap<u64, u64> {
        self.main.conflicts()
    }

    /// Their sum.
    pub fn conflict_cycles(&self) -> u64 {
        self.conflicts().values().sum()
    }

    /// The main kernel's launch at that size.
    pub fn estimate(&self, card: &Card, shape: Shape) -> Result<Estimate> {
        match self.own_grid {
            // Its work-groups' work depends on the size.
            Some(groups) => self.on(card, &Self::at(&self.folder, self.layer, shape)?.main, groups),
            None => self.on(card, &self.main, shape.windows()),
        }
    }

    /// One launch of `frame`. A layer that runs more than once has other weights each time, so no key spares it.
    pub fn estimate_step(&self, card: &Card, step: &Step, frame: &[Step]) -> Result<StepEstimate> {
        let is_spared = self.keyed && frame.iter().filter(|other| other.layer == step.layer).count() == 1;
        let preparation = self.preparation.as_ref().filter(|_| !is_spared);
        let preparation = preparation.map(|(trace, groups)| self.on(card, trace, *groups)).transpose()?;
        Ok(StepEstimate {
            main: self.estimate(card, step.shape)?,
            preparation: preparation.map(|estimate| estimate.time),
        })
    }

    fn on(&self, card: &Card, trace: &Trace, groups: u64) -> Result<Estimate> {
        trace.estimate(card, groups).ok_or_else(|| {
            let (folder, name, chip) = (self.folder.display(), card.name, card.chip());
            Error::Usage(if self.family == card.family() {
                format!("a work-group of {} in {folder} does not fit the registers of the {name}", self.layer)
            } else {
                format!("the kernels in {folder} are not for the family of the {name}; give `--kernels` the folder for {chip}")
            })
        })
    }
}
