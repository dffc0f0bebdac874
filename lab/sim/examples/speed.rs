//! The simulator's speed on `testkit/suites/sim-kernels/bench.hip`. `scripts/benches/sim` builds that and runs this.

use std::time::Instant;

use d4r_sim::{Arguments, Checks, Class, CodeObject, Device, MatrixMode, Options};

/// The best of many short runs, so that other work on the machine hardly counts.
const RUNS: usize = 300;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let object = CodeObject::read(std::env::args_os().nth(1).ok_or("usage: speed BENCH.hsaco")?)?;
    let mut device = Device::new();
    let module = device.load(&object)?;
    let mut random = fastrand::Rng::with_seed(1);
    let halves = (0..8192).flat_map(|_| (random.u16(..) & 0x8f7e | 0x3000).to_le_bytes());
    let (input, out) = (device.upload(&halves.collect::<Vec<_>>())?, device.allocate(4096)?);

    // Millions of instructions a second, where a matrix loop counts only its products.
    let rate = |kernel: &str, rounds: u32, groups: u32, options: &Options| -> d4r_sim::Result<f64> {
        let arguments = Arguments::new().pointer(out).pointer(input).u32(rounds);
        (0..RUNS).try_fold(0f64, |best, _| {
            let start = Instant::now();
            let counts = device.launch(&module, kernel, [groups, 1, 1], [128, 1, 1], &arguments, options)?;
            let seconds = start.elapsed().as_secs_f64();
            let products = counts.class(Class::Wmma) + counts.class(Class::WmmaFp8);
            let work = if products > 0 { products } else { counts.instructions() - counts.class(Class::Control) };
            Ok(best.max(work as f64 / seconds / 1e6))
        })
    };

    println!(
        "{}: million wave instructions a second on one core, not counting waits, hints and branches",
        object.chip()
    );
    println!("{:<24}{:>12}{:>12}{:>16}", "loop", "all checks", "no checks", "cost of checks");
    let (exact, hardware) = (MatrixMode::Exact, MatrixMode::Hardware);
    let loops = [("ordinary", 100), ("packed_f16", 100), ("memory", 50)].map(|(name, rounds)| (name, rounds, exact));
    let products = ["wmma_f16", "wmma_fp8"].into_iter().flat_map(|name| [(name, 128, exact), (name, 128, hardware)]);
    for (kernel, rounds, matrix) in loops.into_iter().chain(products).filter(|(name, ..)| object.kernel(name).is_ok()) {
        let with = |checks| rate(kernel, rounds, 1, &Options { matrix, checks, threads: 1, ..Options::default() });
        let (checked, unchecked) = (with(Checks::ALL)?, with(Checks::NONE)?);
        let name = if kernel.starts_with("wmma") { format!("{kernel}, {matrix}") } else { kernel.into() };
        println!("{name:<24}{checked:>12.2}{unchecked:>12.2}{:>15.2}x", unchecked / checked);
    }
    let cores = std::thread::available_parallelism()?.get();
    let on = |threads| rate("ordinary", 100, 4 * cores as u32, &Options { threads, ..Options::default() });
    println!("{cores} threads run the ordinary loop {:.2} times as fast as one", on(cores)? / on(1)?);
    Ok(())
}
