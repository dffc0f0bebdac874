//! The probe kernels through HIP.

use d4r_hip::Geometry;
use d4r_model::{F16, SplitMix64};

use crate::device::{Allocation, Device, Gpu, Program};
use crate::doctor::probe::{Launch, Prober, ROUNDS, Round, THREADS, bytes_of, floats};
use crate::doctor::{Context, Stop, Verdict};
use crate::files;

/// `probe.hsaco` on the card.
pub struct Probe {
    pub program: Box<dyn Program>,
    pub gpu: Gpu,
    threads: u32,
}

impl Probe {
    pub fn load(context: &Context) -> Result<Self, Stop> {
        let gpu = context.gpu()?;
        context.step("loading the probe kernels");
        let program = gpu.load(files::read(&context.kernels(gpu.identity())?.join("probe.hsaco"))?)?;
        Ok(Self { program, gpu, threads: THREADS })
    }
}

impl Prober for Probe {
    type Memory = Box<dyn Allocation>;

    fn upload(&self, bytes: &[u8]) -> Result<(Self::Memory, u64), Stop> {
        let memory = self.gpu.allocate(bytes.len())?;
        memory.write(0, bytes)?;
        let address = memory.address().0;
        Ok((memory, address))
    }

    fn run(
        &self,
        (kernel, groups, arguments): Launch,
        memory: &mut Self::Memory,
        bytes: &mut [u8],
    ) -> Result<(), Stop> {
        self.program.launch(kernel, Geometry::new([groups, 1, 1], [self.threads, 1, 1]), arguments)?;
        Ok(memory.read(0, bytes)?)
    }
}

pub fn probes(context: &Context) -> Verdict {
    let probe = Probe::load(context)?;
    context.step("running the probe kernels");
    (0..ROUNDS)
        .map(Round::new)
        .try_for_each(|round| round.run_pattern(&probe).and_then(|()| round.run_floats(&probe)))?;
    Ok(format!("4 kernels match the CPU in {ROUNDS} rounds, and the guards are whole"))
}

pub fn wmma(context: &Context) -> Verdict {
    const TILES: usize = 8;
    let probe = Probe { threads: 32, ..Probe::load(context)? };
    if !probe.program.has_kernel("probe_wmma")? {
        return Err(Stop::skip(format!("{} has no matrix unit", probe.gpu.identity().arch_name)));
    }
    context.step("multiplying tiles");
    // gfx11 loses a unit far below the sum's last bit for each product against the sum's sign. These small integers
    // keep every sum between 2048 and 4096, where that rounds away, so both families are exact.
    const OFFSET: f32 = 3072.0;
    let mut random = SplitMix64::new(1);
    let [a, b, c] = [0.0, 0.0, OFFSET]
        .map(|offset| Vec::from_iter((0..TILES * 256).map(|_| offset + (random.draw() % 15) as f32 - 7.0)));
    let halves =
        |values: &[f32]| Vec::from_iter(values.iter().flat_map(|&value| F16::from_f32(value).to_bits().to_le_bytes()));
    let found = probe.words(
        ("probe_wmma", TILES as u32),
        &[&halves(&a), &halves(&b), &bytes_of(&c)],
        &[],
        TILES as u32 * 256,
    )?;
    for (index, found) in floats(found).into_iter().enumerate() {
        let (tile, row, column) = (index / 256 * 256, index / 16 % 16, index % 16);
        let expected = c[index] + (0..16).map(|k| a[tile + row * 16 + k] * b[tile + k * 16 + column]).sum::<f32>();
        if found != expected {
            return Err(Stop::fail(format!(
                "row {row}, column {column} of tile {} is {found}, not {expected}",
                index / 256
            )));
        }
    }
    Ok(format!("{TILES} tiles of 16x16x16 are exact"))
}
