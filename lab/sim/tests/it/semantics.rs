//! The same C++ functions on the simulated vector unit, on the scalar unit and on the host.

use d4r_sim::Arguments;

use crate::fixture::{Build, Gpu, compiled, object};

const COUNT: usize = 8192;

/// A code with that many exponent and fraction bits: often at an edge, and often near one, so that sums cancel.
fn float(random: &mut fastrand::Rng, exponent_bits: u32, fraction_bits: u32) -> u64 {
    let (top, full) = ((1u64 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
    let exponents = [0, 1, top - 1, top, random.u64(..=top), random.u64(..=top), top / 2 + random.u64(..14)];
    let exponent = if random.bool() { top / 2 + random.u64(..8) - 4 } else { random.choice(exponents).unwrap() };
    let coarse = random.u64(..=full) & !(full >> random.u32(..fraction_bits));
    let fractions = [0, 1, full, coarse, coarse, random.u64(..=full), random.u64(..=full), random.u64(..=full)];
    (random.u64(..2) << exponent_bits | exponent) << fraction_bits | random.choice(fractions).unwrap()
}

fn inputs() -> Vec<u64> {
    let random = &mut fastrand::Rng::with_seed(5);
    let mut inputs: Vec<u64> = Vec::new();
    for case in 0..COUNT {
        for _ in 0..3 {
            let value = match case % 5 {
                _ if random.u8(..12) == 0 => inputs.last().copied().unwrap_or(0),
                0 => float(random, 11, 52),
                1 => float(random, 8, 23) | random.u64(..) << 32,
                2 => float(random, 5, 10) | float(random, 5, 10) << 16 | random.u64(..) << 32,
                3 => (1u64 << random.u32(..64)).wrapping_add_signed(random.i64(-2..2)) ^ random.i64(-1..1) as u64,
                _ => random.u64(..),
            };
            inputs.push(value);
        }
    }
    inputs
}

fn compare(file: &'static str, build: Build, at_least: usize) {
    // SAFETY: the library is ours, and has no initialisers.
    let host = unsafe { libloading::Library::new(compiled(file, Build::Host)) }.unwrap();
    let (object, inputs) = (object(file, build), inputs());
    let mut gpu = Gpu::new(&object);
    let input = gpu.device.upload(&inputs.iter().flat_map(|input| input.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let mut misses = Vec::new();
    for kernel in object.kernels() {
        let name = kernel.name.trim_start_matches("uniform_");
        let symbol = format!("host_{name}");
        // SAFETY: `cases.h` gives every case this signature.
        let function = unsafe { host.get::<extern "C" fn(u64, u64, u64) -> u64>(symbol.as_bytes()) }.unwrap();
        let (groups, count) = if name == kernel.name { (COUNT / 32, COUNT) } else { (1, COUNT / 8) };
        let out = gpu.output(2 * count);
        let arguments = Arguments::new().pointer(out).pointer(input).u32(count as u32);
        if let Err(error) = gpu.launch(&kernel.name, groups as u32, 32, &arguments) {
            misses.push(error.to_string());
            continue;
        }
        let found = gpu.read(out, 2 * count);
        let is_wrong = |(input, found): &(&[u64], &[u32])| {
            function(input[0], input[1], input[2]) != u64::from(found[0]) | u64::from(found[1]) << 32
        };
        let wrong: Vec<_> = inputs.chunks(3).zip(found.chunks(2)).filter(is_wrong).collect();
        misses
            .extend(wrong.first().map(|first| format!("{}: {} wrong, from {:x?}", kernel.name, wrong.len(), first.0)));
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert!(object.kernels().len() >= 2 * at_least);
}

#[test]
fn integers() {
    compare("integers", Build::Plain, 40);
}

#[test]
fn integers_in_half_registers() {
    compare("integers", Build::True16, 40);
}

#[test]
fn floats() {
    compare("floats", Build::Plain, 30);
}

#[test]
fn floats_in_half_registers() {
    compare("floats", Build::True16, 30);
}

#[test]
fn rare_opcodes() {
    compare("opcodes", Build::Plain, 12);
}

#[test]
fn integers_on_gfx11() {
    compare("integers", Build::Rdna3, 40);
}

#[test]
fn floats_on_gfx11() {
    [Build::Rdna3, Build::Rdna35].into_iter().for_each(|build| compare("floats", build, 28));
}

#[test]
fn opcodes_of_gfx11_alone() {
    compare("gfx11", Build::Rdna3, 4);
}

/// The choice of host instructions is made once for a process.
#[test]
fn the_portable_code_gives_the_same_results() {
    let mut tests = std::process::Command::new(std::env::current_exe().unwrap());
    tests.env("D4R_SIM_PORTABLE", "1").args([
        "--exact",
        "semantics::floats",
        "probe::tiles_are_multiplied_in_both_modes",
    ]);
    assert!(d4r_harness::output_of(&mut tests).contains("2 passed"));
}
