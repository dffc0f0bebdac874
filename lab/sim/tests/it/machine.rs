//! Exchanges, memory, launch state and counts, against what each test kernel says it computes.

use d4r_sim::{Arguments, Class, Pipes};

use crate::fixture::{Build, Gpu, object};

fn gpus() -> [Gpu; 3] {
    [Build::Plain, Build::True16, Build::Rdna3].map(|build| Gpu::new(&object("machine", build)))
}

fn seeded(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(6);
    (0..count).map(|_| random.u32(..)).collect()
}

#[test]
fn each_exchange_reads_its_lane() {
    const KEPT: u32 = 7;
    let expected: [fn(u32) -> u32; 20] = [
        |lane| 100 + (lane ^ 3),
        |lane| if lane % 16 < 13 { 103 + lane } else { KEPT },
        |lane| if lane % 16 >= 2 { 98 + lane } else { 0 },
        |lane| 100 + lane / 16 * 16 + (lane + 11) % 16,
        |lane| if lane >= 16 { 100 + (lane ^ 15) } else { KEPT },
        |lane| if lane % 8 < 4 { 100 + (lane ^ 7) } else { KEPT },
        |lane| 109 + lane / 16 * 16,
        |lane| 100 + (lane ^ 6) + lane,
        |lane| 100 + (lane ^ 1) + 3 * lane,
        |lane| 100 + (lane ^ 7),
        |lane| 100 + (lane ^ 15),
        |lane| 100 + (lane ^ 16),
        |lane| 100 + (!lane & 16) + lane * 3 % 16,
        |lane| 100 + (5 * lane + 2) % 32,
        |lane| 100 + (lane + 29) % 32,
        |lane| 100 + ((lane | 1) ^ 8),
        |lane| 100 + (lane ^ 2),
        |_| 119,
        |lane| if lane > 4 { 105 } else { KEPT },
        |_| 0x4924_9249,
    ];
    for mut gpu in gpus() {
        let out = gpu.output(32 * expected.len());
        gpu.run("exchanges", 1, 32, &Arguments::new().pointer(out));
        for (index, (found, expected)) in gpu.read(out, 32 * expected.len()).chunks(32).zip(expected).enumerate() {
            assert_eq!(found, (0..32).map(expected).collect::<Vec<_>>(), "exchange {index}");
        }
    }
}

#[test]
fn every_width_loads_alike_from_global_lds_and_flat_addresses() {
    let words = seeded(64);
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let load =
        |at: usize, len: usize| bytes[at..at + len].iter().rev().fold(0, |all, &byte| all << 8 | u32::from(byte));
    let lane = |lane: usize| {
        let (at, aligned) = (5 * lane, 2 * lane);
        let narrow = u32::from(bytes[at + 30] as i8 as u16) | load(at + 20, 1) << 16;
        let pair = load(aligned + 80, 2) | load(aligned + 6, 2) << 16;
        let signed = [bytes[at + 2] as i8 as u32, load(aligned + 18, 2) as i16 as u32];
        [load(at, 1), signed[0], signed[1], load(at + 4, 4), load(at + 12, 4), pair, narrow]
    };
    for mut gpu in gpus() {
        let (out, input) = (gpu.output(21 * 32), gpu.words(&words));
        gpu.run("widths", 1, 32, &Arguments::new().pointer(out).pointer(input));
        assert_eq!(gpu.read(out, 21 * 32), (0..21 * 32).map(|at| lane(at % 32)[at / 32 % 7]).collect::<Vec<_>>());
    }
}

#[test]
fn wide_and_paired_lds_accesses_keep_their_words_in_order() {
    for mut gpu in gpus() {
        let words = seeded(1024);
        let mut all = d4r_sim::Counts::default();
        for width in [1, 2, 4] {
            let (out, input) = (gpu.output(1024), gpu.words(&words));
            all += &gpu.run(&format!("reverse_{width}"), 1, 32, &Arguments::new().pointer(out).pointer(input));
            assert_eq!(gpu.read(out, 1024), words.chunks(width).rev().flatten().copied().collect::<Vec<_>>());
        }
        assert_eq!(all.lds_bytes, 3 * 2 * 4096);
        for opcode in ["ds_store_2addr_b32", "ds_load_2addr_b64", "ds_load_b128"] {
            assert!(all.by_opcode.contains_key(opcode), "{opcode} is not among {:?}", all.by_opcode.keys());
        }
    }
}

#[test]
fn strided_offsets_count_in_64_elements() {
    for mut gpu in gpus() {
        let out = gpu.output(32);
        gpu.run("strided", 1, 32, &Arguments::new().pointer(out));
        assert_eq!(gpu.read(out, 32), (0..32).map(|lane| (lane + 64) << 16 | (lane + 320)).collect::<Vec<_>>());
    }
}

#[test]
fn atomics_lose_nothing_between_waves_or_threads() {
    for mut gpu in gpus() {
        let combined = |values: &[u32]| {
            let fold = |step: fn(u32, u32) -> u32| values.iter().copied().fold(0, step);
            let (least, or) = (fold(|a, b| (a as i32).min(b as i32) as u32), fold(|a, b| a | b & 0x5555));
            [fold(u32::wrapping_add), fold(u32::max), least, or, fold(|a, b| a ^ b), 0, 3 * values.len() as u32]
        };
        let words = seeded(16 * 128);
        (gpu.options.threads, gpu.options.shuffle) = (4, Some(1));
        let (out, input) = (gpu.words(&[0; 14]), gpu.words(&words));
        gpu.run("atomics", 16, 128, &Arguments::new().pointer(out).pointer(input));
        assert_eq!(gpu.read(out, 14), [combined(&words), combined(&words[..128])].concat());
    }
}

#[test]
fn work_groups_can_wait_for_later_ones() {
    for mut gpu in gpus() {
        for (threads, shuffle) in [(1, None), (1, Some(3)), (3, None)] {
            (gpu.options.threads, gpu.options.shuffle) = (threads, shuffle);
            let (values, flags) = (gpu.output(40), gpu.words(&[0; 10]));
            gpu.run("chain", 40, 64, &Arguments::new().pointer(values).pointer(flags).u32(40));
            assert_eq!(gpu.read(values, 40), (0..40).rev().collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_seed_decides_the_order_of_work_groups() {
    let mut gpu = Gpu::with("machine");
    let [plain, first, again, second] = [None, Some(1), Some(1), Some(2)].map(|shuffle| {
        (gpu.options.threads, gpu.options.shuffle) = (1, shuffle);
        let order = gpu.words(&[0; 38]);
        gpu.run("tickets", 37, 32, &Arguments::new().pointer(order));
        gpu.read(order + 4, 37)
    });
    assert_eq!(plain, (0..37).collect::<Vec<_>>());
    assert!(first == again && first != second && first != plain);
    assert!(plain.iter().all(|group| first.contains(group) && second.contains(group)));
}

#[test]
fn the_overflow_mode_saturates_finite_values_only() {
    let mut gpu = Gpu::with("machine");
    let (out, input) = (gpu.output(32), gpu.floats(&[464.0, 465.0, -1e6, f32::INFINITY].repeat(8)));
    let results = [0, 1].map(|saturate| {
        gpu.run("overflow", 1, 32, &Arguments::new().pointer(out).pointer(input).u32(saturate));
        gpu.read(out, 4)
    });
    assert_eq!(results, [[0x7e_5f40, 0x7f_5f44, 0xff_fc00, 0x7f_7c00], [0x7e_5f40, 0x7e_5f44, 0xfe_fbff, 0x7f_7c00]]);
}

#[test]
fn ids_and_hidden_sizes_cover_three_dimensions() {
    let (grid, block) = ([2, 3, 4], [7, 3, 5]);
    let digits = |at: u32| {
        let place = [at % 14, at / 14 % 9, at / 14 / 9];
        (0..3).rev().fold(0, |digits, axis| digits * 100 + place[axis] / block[axis] * 10 + place[axis] % block[axis])
    };
    for mut gpu in gpus() {
        gpu.options.shuffle = Some(2);
        let out = gpu.output(2520);
        let arguments = Arguments::new().pointer(out);
        let counts = gpu.device.launch(&gpu.module, "coordinates", grid, block, &arguments, &gpu.options).unwrap();
        assert_eq!(gpu.read(out, 2520), (0..2520).map(digits).collect::<Vec<_>>());
        assert_eq!((counts.groups, counts.waves), (24, 96));

        gpu.options.only_group = Some([1, 2, 3]);
        gpu.device.fill(out, 4 * 2520, 0).unwrap();
        let counts = gpu.device.launch(&gpu.module, "coordinates", grid, block, &arguments, &gpu.options).unwrap();
        let written: Vec<_> = gpu.read(out, 2520).into_iter().filter(|&digits| digits != 0).collect();
        assert_eq!((counts.groups, written.len(), written[0]), (1, 105, 302_010));
    }
}

#[test]
fn each_module_has_its_own_relocated_variables() {
    for mut gpu in gpus() {
        let object = gpu.module.object().clone();
        assert_eq!(["answer", "calls", "absent"].map(|name| object.global_u32(name)), [Some(42), Some(0), None]);
        gpu.options.dynamic_lds_bytes = 128;
        let out = gpu.output(1);
        let call = |gpu: &Gpu| {
            gpu.run("variables", 1, 32, &Arguments::new().pointer(out));
            gpu.read(out, 1)[0]
        };
        assert_eq!([call(&gpu), call(&gpu)], [43, 44]);
        gpu.module = gpu.device.load(&object).unwrap();
        gpu.device.write(gpu.module.global("answer").unwrap().address, &100u32.to_le_bytes()).unwrap();
        assert_eq!(call(&gpu), 101);
    }
}

#[test]
fn the_pipes_follow_the_cost_table() {
    let mut gpu = Gpu::with("machine");
    let input = gpu.words(&[0; 2]);
    let counts = gpu.run("priced", 2, 32, &Arguments::new().pointer(input));
    let one_wave = 1 + 1 + 4 + 4 + 32 + 8 + 16 + 1 + 1;
    assert_eq!(counts.pipes(), Pipes { vector_issue: 2 * one_wave, lds: 16, global_memory: 17, wmma: 48 });
    assert_eq!((counts.class(Class::Dual), counts.by_opcode["v_dual_mov_b32"]), (2, 4));
    assert_eq!((counts.pipes().busiest(), counts.pipes().wmma_share()), (136, 48.0 / 136.0));
}
