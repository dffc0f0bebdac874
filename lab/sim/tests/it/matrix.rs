//! gfx12's matrix instructions, run from real code: against sums worked out by hand.

use d4r_sim::{Arguments, MatrixMode};

use crate::fixture::Gpu;

/// Runs one instruction on whole registers, and gives D's.
fn multiply(gpu: &mut Gpu, kernel: &str, [a, b, c]: [&[u32]; 3], saturate: bool) -> Vec<u32> {
    let (out, input) = (gpu.output(c.len()), gpu.words(&[a, b, c].concat()));
    gpu.run(kernel, 1, 32, &Arguments::new().pointer(out).pointer(input).u32(saturate.into()));
    gpu.read(out, c.len())
}

/// One element, D[13][6], with every other factor zero.
fn element(gpu: &mut Gpu, kernel: &str, a: &[u32], b: &[u32], c: u32, saturate: bool) -> u32 {
    let (i, j, is_fp8) = (13, 6, kernel == "f32_fp8_fp8");
    let line = |codes: &[u32], x: usize| {
        let mut registers = vec![0; if is_fp8 { 64 } else { 128 }];
        for (k, code) in codes.iter().enumerate() {
            let (half_wave, register, shift) =
                if is_fp8 { (k / 8, k / 4 % 2, k % 4 * 8) } else { (k / 4 % 2, 2 * (k / 8) + k / 2 % 2, k % 2 * 16) };
            registers[32 * register + 16 * half_wave + x] |= code << shift;
        }
        registers
    };
    let is_f16 = matches!(kernel, "f16_f16" | "plus_one");
    let (registers, register, shift) = if is_f16 { (4, i % 8 / 2, i % 2 * 16) } else { (8, i % 8, 0) };
    let (mut sums, at) = (vec![0; 32 * registers], 32 * register + 16 * (i / 8) + j);
    sums[at] = c << shift;
    multiply(gpu, kernel, [&line(a, i), &line(b, j), &sums], saturate)[at] >> shift
}

#[test]
fn the_modes_differ_where_the_documentation_says() {
    let (one, big, tiny, minus) = (0x3c00, 0x7800, 0x0001, 0x8000);
    let bits = f32::to_bits;
    // The kernel, A, B, C, and D in the exact and the hardware mode.
    type Case<'a> = (&'a str, &'a [u32], &'a [u32], u32, [u32; 2]);
    let cases: &[Case] = &[
        // 2^30 + 2^-48 - 2^30 needs more bits than an f64 has.
        ("f32_f16", &[big, tiny, big | minus], &[big, tiny, big], 0, [bits(2f32.powi(-48)), 0]),
        // A negative product below the unit counts as a whole unit, 2^6 here.
        ("f32_f16", &[big, tiny | minus, big | minus], &[big, tiny, big], 0, [bits(-(2f32.powi(-48))), bits(-64.0)]),
        // 2^24 + 1 + 1: each step's tie goes to even.
        ("f32_f16", &[one, 0, 0, 0, one], &[one; 5], bits(16777216.0), [bits(16777218.0), bits(16777216.0)]),
        // The smallest C decides a tie between products, which the hardware never sees.
        ("f32_f16", &[0x6c00, one], &[0x6c00, one], 1, [bits(16777218.0), bits(16777216.0)]),
        ("f16_f16", &[one, 0, 0, 0, one], &[one; 5], 0x6800, [0x6801, 0x6800]),
        ("f16_f16", &[big], &[big], 0, [0x7c00; 2]),
        ("f32_f16", &[0x7c00], &[0], 0, [0xffc0_0000; 2]),
        ("f32_fp8_fp8", &[0x38, 0x7f], &[0x38, 0], 0, [0xffc0_0a3d; 2]),
        ("f32_fp8_fp8", &[0x7e, 0x01], &[0xc0, 0x7e], bits(0.5), [bits(-894.625); 2]),
        ("f32_f16", &[minus], &[one], bits(-0.0), [0; 2]),
        ("negated", &[one, 0x4000], &[0x4200, 0x4400], bits(5.0), [bits(-16.0); 2]),
        ("plus_one", &[0x4000], &[0x4200], 0x5000, [0x4700; 2]),
    ];
    let mut gpu = Gpu::with("machine");
    for (index, matrix) in [MatrixMode::Exact, MatrixMode::Hardware].into_iter().enumerate() {
        gpu.options.matrix = matrix;
        for &(kernel, a, b, c, d) in cases {
            assert_eq!(element(&mut gpu, kernel, a, b, c, false), d[index], "{matrix} {kernel} {a:x?} {b:x?} {c:x}");
        }
        assert_eq!(element(&mut gpu, "f16_f16", &[big], &[big | minus], 0, true), 0xfbff);
    }
}
