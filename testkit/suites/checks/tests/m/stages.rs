//! The two stages whose strict form is not the definition's own: the activation on every f16, and P/V on sums that
//! are built to lie at a rounding boundary.

use std::process::Command;
use std::sync::LazyLock;

use d4r_harness::{output_of, repository};
use d4r_model::{E4m3, F16, SplitMix64, gelu};
use d4r_sim::{Arguments, CodeObject, Device, MatrixMode, Options};

/// For each family.
static OBJECTS: LazyLock<[CodeObject; 2]> = LazyLock::new(|| ["gfx1100", "gfx1201"].map(compile));

fn compile(target: &str) -> CodeObject {
    let flags = "-x hip --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib \
                 -mcode-object-version=5 -std=c++17 -O3 -Wall -Wextra -Werror -fno-honor-nans \
                 -Ikernels/common -Ikernels/m testkit/suites/checks/tests/m/stages.hip -o";
    let folder = tempfile::tempdir().unwrap();
    let (object, mut clang) = (folder.path().join("stages.hsaco"), Command::new("clang-22"));
    clang.current_dir(repository()).arg(format!("--offload-arch={target}"));
    output_of(clang.args(flags.split(' ')).arg(&object));
    CodeObject::read(object).unwrap()
}

/// The values of `planes` results, and how many channels took the exact path.
fn run(object: &CodeObject, kernel: &str, matrix: MatrixMode, planes: usize, input: &[F16]) -> (Vec<f64>, u64) {
    let mut device = Device::new();
    let module = device.load(object).unwrap();
    let bytes: Vec<u8> = input.iter().flat_map(|value| value.to_bits().to_le_bytes()).collect();
    let [out, source] = [512 * planes, bytes.len()].map(|size| device.allocate(size).unwrap());
    device.write(source, &bytes).unwrap();
    let (arguments, options) =
        (Arguments::new().pointer(out).pointer(source), Options { matrix, ..Options::default() });
    let counts = device.launch(&module, kernel, [planes as u32, 1, 1], [32, 1, 1], &arguments, &options).unwrap();
    let values = device.download(out, 512 * planes).unwrap().into_iter().map(|code| E4m3::from_bits(code).to_f16());
    // An exact sum converts three digits of each of a lane's eight terms.
    (values.map(F16::to_f64).collect(), counts.by_opcode.get("v_cvt_i32_f32").map_or(0, |count| count / 24))
}

fn q(value: F16) -> f64 {
    E4m3::from_f16(value).to_f16().to_f64()
}

#[test]
fn the_activation_is_the_definitions_for_every_finite_input() {
    let inputs: Vec<_> = (0..=u16::MAX).map(F16::from_bits).filter(|z| z.to_f64().is_finite()).collect();
    for object in &*OBJECTS {
        let (found, _) = run(object, "activate_planes", MatrixMode::Exact, inputs.len() / 512, &inputs);
        assert_eq!(found.len(), 63488);
        for (&z, found) in inputs.iter().zip(found) {
            assert_eq!(found, q(gelu(z)), "{} {z:?}", object.target());
        }
    }
}

/// The sum in units of 2^-48.
fn exact_dot(a: &[F16], b: &[F16]) -> i128 {
    let units = |value: &F16| (value.to_f64() * 2f64.powi(24)) as i128;
    a.iter().zip(b).map(|(a, b)| units(a) * units(b)).sum()
}

/// Rounding to odd at 2^-32 fits f64, and keeps the side of every f16 boundary.
fn rounded(units: i128) -> F16 {
    F16::from_f64((units >> 16 | i128::from(units & 0xFFFF != 0)) as f64 * 2f64.powi(-32))
}

/// 32 rows of V and 16 of P. Each channel's sum for one token is steered onto a boundary of the final code.
fn hard_plane(random: &mut SplitMix64) -> Vec<F16> {
    let mut below = |limit: u64| (random.draw() % limit) as u16;
    // Shares are at most 1/16, and in some planes mostly subnormal.
    let (top_share, top_value) = ([11, 11, 6, 2][below(4) as usize], [12, 16, 18, 24, 31][below(5) as usize]);
    let shares: Vec<_> = (0..256).map(|_| F16::from_bits(below(top_share << 10))).collect();
    let mut plane = Vec::new();
    for channel in 0..32 {
        let shares = &shares[channel % 16 * 16..][..16];
        let mut values: Vec<_> = (0..16).map(|_| F16::from_bits(below(top_value << 10) | below(2) << 15)).collect();
        // Half an f16 step from the middle between two codes, on the side of the odd one.
        let code = below(0x7E) as u8;
        let [low, high] = [code, code + 1].map(|code| E4m3::from_bits(code).to_f16().to_f64());
        let middle = F16::from_f64((low + high) / 2.0);
        let beside = F16::from_bits(if code.is_multiple_of(2) { middle.to_bits() + 1 } else { middle.to_bits() - 1 });
        let boundary = (middle.to_f64() + beside.to_f64()) / if below(2) == 0 { 2.0 } else { -2.0 };
        let first = below(16) as usize;
        let steering = [0, 5, 10, 15].map(|step| (first + step) % 16);
        steering.iter().for_each(|&j| values[j] = F16::from_bits(0));
        for j in steering {
            let missing = boundary - exact_dot(&values, shares) as f64 * 2f64.powi(-48);
            values[j] = F16::from_f64((missing / shares[j].to_f64().max(1e-9)).clamp(-65504.0, 65504.0));
        }
        plane.extend(values);
    }
    [plane, shares].concat()
}

#[test]
fn pv_is_exact_at_rounding_boundaries() {
    const PLANES: usize = 400;
    let mut random = SplitMix64::new(1);
    let input: Vec<_> = (0..PLANES).flat_map(|_| hard_plane(&mut random)).collect();
    let sums = input.chunks(768).flat_map(|plane| {
        let (values, shares) = plane.split_at(512);
        shares.chunks(16).flat_map(move |shares| values.chunks(16).map(move |values| exact_dot(values, shares)))
    });
    let sums: Vec<_> = sums.collect();
    let through_f32 = |sum: i128| q(F16::from_f64(f64::from(sum as f32) * 2f64.powi(-48)));
    assert!(sums.iter().filter(|&&sum| through_f32(sum) != q(rounded(sum))).count() > PLANES, "the sums are too easy");

    for (object, matrix) in
        OBJECTS.iter().flat_map(|object| [(object, MatrixMode::Exact), (object, MatrixMode::Hardware)])
    {
        let (found, repaired) = run(object, "attend_planes", matrix, PLANES, &input);
        for (index, (&sum, found)) in sums.iter().zip(found).enumerate() {
            assert_eq!(found, q(rounded(sum)), "{} {matrix}: value {index}", object.target());
        }
        assert!(repaired > 8 * PLANES as u64, "{} {matrix}: {repaired}", object.target());
    }
}
