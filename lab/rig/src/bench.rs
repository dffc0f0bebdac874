//! Times a layer on a card, in batches of launches between HIP events.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;
use std::time::Duration;

use d4r_hip::Event;
use d4r_model::{Case, Network, Step, TubeFlags};

use crate::device::Gpu;
use crate::{Error, NativeKernel, Operands, Result};

/// Launches that are not timed, so that the code is loaded, the caches are filled and a keyed preparation is done.
const WARM_UP: usize = 3;

/// A pair of events adds about 7 µs, so a batch has enough launches to last this long, but no more than that many.
const BATCH_TIME: Duration = Duration::from_millis(2);
const LARGEST_BATCH: u32 = 64;

/// The times of one launch of a frame, each the mean of a batch.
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

/// The timing of [`time_batches`], with batches of the size that suits the launch.
pub fn time(gpu: &Gpu, kernels: &Path, step: &Step, rounds: NonZeroUsize) -> Result<Timing> {
    time_batches(gpu, kernels, step, rounds, None).map(|(timing, _)| timing)
}

/// Runs `step` on generated values of the ordinary range, in `rounds` batches with no wait between them.
/// Also gives the launches in a batch, which are `batch` if that is given.
pub fn time_batches(
    gpu: &Gpu,
    kernels: &Path,
    step: &Step,
    rounds: NonZeroUsize,
    batch: Option<NonZeroU32>,
) -> Result<(Timing, u32)> {
    let mut kernel = NativeKernel::load(gpu, kernels, &step.layer.entry())?;
    let inputs = Case::new(step.layer, step.shape, step.layer.network().profiles()[0], 1)?.inputs();
    let operands = Operands::new(gpu, step.layer, step.shape, &inputs)?;
    let launch = operands.launch(TubeFlags::default());
    // The marks before any preparations, between those and the main kernels, and at the end.
    let mut queue = |launches: u32| -> Result<(Option<Event>, Event, Event)> {
        let (start, mut prepared) = (gpu.mark()?, false);
        for _ in 0..launches {
            prepared |= kernel.prepare(&launch.parameters)?;
        }
        let middle = gpu.mark()?;
        (0..launches).try_for_each(|_| kernel.launch_prepared(launch.geometry, &launch.parameters))?;
        Ok((prepared.then_some(start), middle, gpu.mark()?))
    };

    (1..WARM_UP).try_for_each(|_| queue(1).map(drop))?;
    let (_, start, end) = queue(1)?;
    let enough = BATCH_TIME.div_duration_f64(end.since(&start)?).ceil() as u32;
    let batch = batch.map_or(enough.clamp(1, LARGEST_BATCH), NonZeroU32::get);
    let marks = (0..rounds.get()).map(|_| queue(batch)).collect::<Result<Vec<_>>>()?;
    let (mut preparations, mut times) = (Vec::new(), Vec::new());
    for (start, middle, end) in &marks {
        preparations.extend(start.as_ref().map(|start| middle.since(start)).transpose()?);
        times.push(end.since(middle)?);
    }
    // The time of a kernel that writes out of bounds is worth nothing.
    operands.results(&inputs)?;
    let (preparations, times) = (each(preparations, batch), each(times, batch));
    let (Some(&least), Some(&most)) = (times.first(), times.last()) else {
        let path = kernels.join(d4r_hip::native::file_name(&step.layer.entry()));
        return Err(Error::Module {
            path,
            reason: "HIP's events gave no time above zero for it; try more `--rounds`".into(),
        });
    };
    let preparation = preparations.get(preparations.len() / 2).copied();
    Ok((Timing { median: times[times.len() / 2], least, most, preparation }, batch))
}

/// The time of one launch in each batch, in rising order. On Windows HIP's events sometimes run backwards, which reads
/// as zero, and such a batch is left out.
fn each(mut batches: Vec<Duration>, launches: u32) -> Vec<Duration> {
    batches.retain(|time| !time.is_zero());
    batches.sort();
    batches.into_iter().map(|time| time / launches).collect()
}
