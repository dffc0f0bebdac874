//! The modelled cost of a layer's kernel, against the least that its mathematics allows. `docs/contributors/d4r.md` has the model.

use std::path::Path;

use d4r_hip::native;
use d4r_model::{Case, Layer, Network, Shape, TubeFlags};
use d4r_sim::{Class, CodeObject, Counts, Family, Kernel, Options, Pipes};

use crate::device::Simulator;
use crate::{NativeKernel, Operands, Result};

/// Three windows each way, so that the middle one touches no edge.
pub(crate) const SHAPE: Shape = Shape::new(24, 24, 0, 0);
pub(crate) const MIDDLE: [u32; 3] = [1, 1, 0];
pub(crate) const SEED: u64 = 1;

const MULTIPLY_ADDS_IN_A_WMMA: usize = 16 * 16 * 16;

/// [`limit_cycles_on`] gfx12.
pub fn limit_cycles(layer: Layer) -> u64 {
    limit_cycles_on(layer, Family::Gfx12)
}

/// The cycles of one window's matrix work alone.
pub fn limit_cycles_on(layer: Layer, family: Family) -> u64 {
    let cycles =
        |multiply_adds: usize, class: Class| (multiply_adds / MULTIPLY_ADDS_IN_A_WMMA) as u64 * class.cycles_on(family);
    match layer {
        Layer::K(layer) => cycles(layer.multiply_adds(), Class::Wmma),
        Layer::M(layer) => {
            cycles(layer.weight_multiply_adds(), Class::WmmaFp8) + cycles(layer.attention_multiply_adds(), Class::Wmma)
        }
    }
}

/// A kernel's resources, and what it executed.
#[derive(Clone, Debug)]
pub struct Measured {
    /// Its name, registers, LDS and scratch memory.
    pub kernel: Kernel,
    /// The waves of one work-group.
    pub waves: u32,
    /// The instructions and bytes.
    pub counts: Counts,
}

impl Measured {
    /// The family that the kernel is built for.
    pub fn family(&self) -> Family {
        self.kernel.chip().family()
    }

    /// The cycles of each pipe.
    pub fn pipes(&self) -> Pipes {
        self.counts.pipes_on(self.family())
    }

    /// The busiest pipe's cycles.
    pub fn cycles(&self) -> u64 {
        self.pipes().busiest()
    }

    /// How many of its waves fit each SIMD of the chip that it is built for.
    pub fn waves_per_simd(&self) -> f64 {
        let groups = self.kernel.chip().resident_groups(self.waves, self.kernel.vgprs, self.kernel.lds_bytes);
        f64::from(groups * self.waves) / 4.0
    }
}

/// The cost of one layer's code object.
#[derive(Clone, Debug)]
pub struct LayerCost {
    /// The layer.
    pub layer: Layer,
    /// One interior window of the main kernel.
    pub window: Measured,
    /// The mean over all nine windows of the launch.
    pub mean_cycles: u64,
    /// One whole launch of the preparation kernel.
    pub preparation: Option<Measured>,
    /// Whether a key spares the preparation once it has run.
    pub keyed: bool,
}

impl LayerCost {
    /// Runs the layer's kernel from `kernels` in the simulator, with every check on.
    pub fn measure(kernels: &Path, layer: Layer) -> Result<Self> {
        let simulator = Simulator::with_options(Options::default());
        let mut native = NativeKernel::load(&simulator, kernels, &layer.entry())?;
        let inputs = Case::new(layer, SHAPE, layer.network().profiles()[0], SEED)?.inputs();
        let operands = Operands::new(&simulator, layer, SHAPE, &inputs)?;
        let launch = operands.launch(TubeFlags::default());

        let preparation = native.prepare(&launch.parameters)?.then(|| simulator.take_counts());
        native.launch_prepared(launch.geometry, &launch.parameters)?;
        let mean = divided(simulator.take_counts(), SHAPE.windows());
        let mean_cycles = mean.pipes_on(simulator.family().expect("a code object was loaded")).busiest();
        let window = if native.rules().has_own_grid() {
            mean
        } else {
            simulator.set_options(Options { only_group: Some(MIDDLE), ..Options::default() });
            native.launch_prepared(launch.geometry, &launch.parameters)?;
            simulator.take_counts()
        };
        operands.results(&inputs)?;

        let object = CodeObject::read(kernels.join(native::file_name(&layer.entry())))?;
        let measured = |name: String, counts: Counts| {
            let kernel =
                object.kernels().iter().find(|kernel| kernel.name == name).ok_or(d4r_sim::Error::NoKernel(name))?;
            Ok::<_, d4r_sim::Error>(Measured {
                kernel: kernel.clone(),
                waves: (counts.waves / counts.groups) as u32,
                counts,
            })
        };
        Ok(Self {
            layer,
            window: measured(layer.entry(), window)?,
            mean_cycles,
            preparation: preparation
                .map(|counts| measured(native::preparation_name(&layer.entry()), counts))
                .transpose()?,
            keyed: native.rules().has_key(),
        })
    }

    /// [`limit_cycles_on`] the kernel's family.
    pub fn limit_cycles(&self) -> u64 {
        limit_cycles_on(self.layer, self.window.family())
    }

    /// The window's cycles over that.
    pub fn ratio(&self) -> f64 {
        self.window.cycles() as f64 / self.limit_cycles() as f64
    }
}

/// One window's share of a launch's work.
fn divided(mut counts: Counts, windows: u64) -> Counts {
    let instructions = counts.by_class.values_mut().chain(counts.by_opcode.values_mut());
    for count in instructions.chain([&mut counts.lds_bytes, &mut counts.global_bytes]) {
        *count = count.div_ceil(windows);
    }
    counts
}

/// A network's sums over a 4K frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameCost {
    /// The network.
    pub network: Network,
    /// Each launch's windows times the cycles of one.
    pub cycles: u64,
    /// The same for the matrix work alone.
    pub limit_cycles: u64,
    /// The preparations that run in every frame.
    pub preparation_cycles: u64,
}

impl FrameCost {
    /// The sums, if `layers` has all of the network's.
    pub fn new(network: Network, layers: &[LayerCost]) -> Option<Self> {
        let mut sums = Self { network, cycles: 0, limit_cycles: 0, preparation_cycles: 0 };
        let frame = network.frame(network.size_at_4k(), 0);
        for step in &frame {
            let cost = layers.iter().find(|cost| cost.layer == step.layer)?;
            sums.cycles += step.shape.windows() * cost.window.cycles();
            sums.limit_cycles += step.shape.windows() * cost.limit_cycles();
            // A layer that runs more than once has other weights each time, so a key is not counted on there.
            let is_spared = cost.keyed && frame.iter().filter(|other| other.layer == step.layer).count() == 1;
            sums.preparation_cycles += cost.preparation.as_ref().filter(|_| !is_spared).map_or(0, Measured::cycles);
        }
        Some(sums)
    }

    /// The layers' cycles over their limit, without the preparations.
    pub fn ratio(&self) -> f64 {
        self.cycles as f64 / self.limit_cycles as f64
    }
}
