//! The shipped probe kernels against the results that `docs/contributors/kernels.md` promises.

use d4r_harness::dist;
use d4r_sim::{Arguments, Class, CodeObject, Family, MatrixMode};

use crate::fixture::{Gpu, TARGETS};

/// Each target, each in rising and in shuffled order.
fn gpus() -> impl Iterator<Item = Gpu> {
    TARGETS.into_iter().flat_map(|target| {
        let object = CodeObject::read(dist(&format!("kernels/{target}/probe.hsaco"))).unwrap();
        assert_eq!(object.target(), target);
        [None, Some(7)].map(|shuffle| {
            let mut gpu = Gpu::new(&object);
            gpu.options.shuffle = shuffle;
            gpu
        })
    })
}

fn seeded(seed: u64, count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.f32() * 8.0 - 4.0).collect()
}

#[test]
fn the_pattern_stops_at_its_count() {
    for mut gpu in gpus() {
        let out = gpu.output(1280);
        let counts = gpu.run("probe_pattern", 5, 256, &Arguments::new().pointer(out).u32(1001).u32(77));
        let mixed = (0..1001u32).map(|i| i.wrapping_mul(0x9e37_79b1).wrapping_add(77));
        assert_eq!(gpu.read(out, 1001), mixed.map(|m| m ^ m >> 15).collect::<Vec<_>>());
        assert_eq!(gpu.device.first_uninitialised(out, 4 * 1280).unwrap(), Some(4 * 1001));
        assert_eq!((counts.groups, counts.waves, counts.by_opcode["global_store_b32"]), (5, 40, 32));
    }
}

#[test]
fn sums_are_exact_and_exponentials_close() {
    let (a, b) = (seeded(1, 700), seeded(2, 700));
    for mut gpu in gpus() {
        let (out, left, right) = (gpu.output(700), gpu.floats(&a), gpu.floats(&b));
        let arguments = Arguments::new().pointer(out).pointer(left).pointer(right).u32(700);
        gpu.run("probe_vector_add", 3, 256, &arguments);
        assert_eq!(gpu.read_floats(out, 700), a.iter().zip(&b).map(|(a, b)| a + b).collect::<Vec<_>>());
        gpu.run("probe_scale_add_exp", 3, 256, &arguments.f32(1.75));
        for ((found, a), b) in gpu.read_floats(out, 700).into_iter().zip(&a).zip(&b) {
            let expected = f64::from(a.mul_add(1.75, *b)).exp();
            assert!((f64::from(found) / expected - 1.0).abs() < 2e-7, "{found} is not {expected}");
        }
    }
}

#[test]
fn rows_are_summed_in_the_documented_order() {
    let (columns, pitch, rows) = (777, 800, seeded(3, 5 * 800));
    let sum = |row: &[f32]| {
        let mut sums: Vec<f32> = (0..256).map(|thread| row[thread..columns].iter().step_by(256).sum()).collect();
        for apart in [16, 8, 4, 2, 1] {
            sums = (0..256).map(|thread| sums[thread] + sums[thread ^ apart]).collect();
        }
        sums.iter().step_by(32).sum::<f32>()
    };
    for mut gpu in gpus() {
        let (out, input) = (gpu.output(5), gpu.floats(&rows));
        gpu.run("probe_row_sum", 5, 256, &Arguments::new().pointer(out).pointer(input).u32(columns as u32).u32(pitch));
        assert_eq!(gpu.read_floats(out, 5), rows.chunks(pitch as usize).map(sum).collect::<Vec<_>>());
    }
}

#[test]
fn tiles_are_multiplied_in_both_modes() {
    const CODES: [u32; 7] = [0xc200, 0xc000, 0xbc00, 0, 0x3c00, 0x4000, 0x4200];
    let mut random = fastrand::Rng::with_seed(4);
    let [a, b, c] = [(); 3].map(|()| (0..3 * 256).map(|_| random.i32(-3..=3)).collect::<Vec<_>>());
    let element = |at: usize| {
        let (tile, i, j) = (at / 256 * 256, at / 16 % 16, at % 16);
        (c[at] + (0..16).map(|k| a[tile + 16 * i + k] * b[tile + 16 * k + j]).sum::<i32>()) as f32
    };
    let halves = |values: &[i32]| -> Vec<u32> {
        values.chunks(2).map(|pair| CODES[(pair[0] + 3) as usize] | CODES[(pair[1] + 3) as usize] << 16).collect()
    };
    for mut gpu in gpus() {
        for matrix in [MatrixMode::Exact, MatrixMode::Hardware] {
            gpu.options.matrix = matrix;
            let sums = gpu.floats(&c.iter().map(|&c| c as f32).collect::<Vec<_>>());
            let (d, a, b) = (gpu.output(768), gpu.words(&halves(&a)), gpu.words(&halves(&b)));
            let counts = gpu.run("probe_wmma", 3, 32, &Arguments::new().pointer(d).pointer(a).pointer(b).pointer(sums));
            let (found, family) = (gpu.read_floats(d, 768), gpu.module.object().chip().family());
            let (is_gfx11, errors) = (family == Family::Gfx11, (0..768).map(|at| (found[at] - element(at)).abs()));
            // gfx11 gets even these sums slightly wrong.
            let largest = errors.fold(0.0, f32::max);
            assert!(largest < 2e-5 && (largest != 0.0) == (is_gfx11 && matrix == MatrixMode::Hardware), "{largest}");
            assert_eq!((counts.class(Class::Wmma), counts.pipes_on(family).wmma), (3, if is_gfx11 { 96 } else { 48 }));
            assert_eq!(counts.global_bytes, 3 * (if is_gfx11 { 4 } else { 2 } * 512 + 2 * 1024 + 32));
        }
    }
}
