//! Times a layer on a card, between HIP events.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use d4r_model::{Case, Network, Step, TubeFlags};

use crate::device::Gpu;
use crate::{NativeKernel, Operands, Result};

/// Launches that are not timed, so that the code is loaded, the caches are filled and a keyed preparation is done.
const WARM_UP: usize = 3;

/// The times of one launch of a frame.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The main kernel's median.
    pub median: Duration,
    /// Its shortest.
    pub least: Duration,
    /// Its longest.
    pub most: Duration,
    /// The median of the preparation kernel, if that runs before every launch.
    pub preparation: Option<Duration>,
}

/// The size that a network works on for an output picture. M's is the render, taken to be half as wide and high.
pub fn network_size(network: Network, output: [u32; 2]) -> [u32; 2] {
    if network == Network::K { output } else { output.map(|pixels| pixels.div_ceil(2)) }
}

/// Runs `step` on generated values of the ordinary range, `rounds` times with no wait between them.
pub fn time(gpu: &Gpu, kernels: &Path, step: &Step, rounds: NonZeroUsize) -> Result<Timing> {
    let mut kernel = NativeKernel::load(gpu, kernels, &step.layer.entry())?;
    let inputs = Case::new(step.layer, step.shape, step.layer.network().profiles()[0], 1)?.inputs();
    let operands = Operands::new(gpu, step.layer, step.shape, &inputs)?;
    let launch = operands.launch(TubeFlags::default());

    let mut marks = Vec::new();
    for _ in 0..rounds.get().saturating_add(WARM_UP) {
        let (start, prepared, middle) = (gpu.mark()?, kernel.prepare(&launch.parameters)?, gpu.mark()?);
        kernel.launch_prepared(launch.geometry, &launch.parameters)?;
        marks.push((prepared.then_some(start), middle, gpu.mark()?));
    }
    let (mut preparations, mut times) = (Vec::new(), Vec::new());
    for (start, middle, end) in &marks[WARM_UP..] {
        preparations.extend(start.as_ref().map(|start| middle.since(start)).transpose()?);
        times.push(end.since(middle)?);
    }
    // The time of a kernel that writes out of bounds is worth nothing.
    operands.results(&inputs)?;
    preparations.sort();
    times.sort();
    Ok(Timing {
        median: times[times.len() / 2],
        least: times[0],
        most: times[times.len() - 1],
        preparation: preparations.get(preparations.len() / 2).copied(),
    })
}
