//! Native kernels: when they replace a module's own, and what they compute.

use std::collections::BTreeMap;
use std::{fs, thread};

use d4r_harness::dist;
use d4r_model::{Buffers, Comparison, SplitMix64, TubeFlags, Vector};
use d4r_rig::capture::Capture;
use d4r_rig::device::{MatrixMode, Simulator};

use crate::arrays::{array, surface, texture};
use crate::client::*;
use crate::programs::*;

/// Launches a vector's case from this module, and gives the buffers that the layer writes.
fn run(vector: &Vector, text: &str) -> Buffers {
    let (layer, shape) = (vector.case.layer(), vector.case.shape());
    let mut buffers = vector.inputs().unwrap();
    buffers.extend(layer.outputs(shape).map(|(role, field)| (role, vec![0; field.bytes()])));
    let addresses: BTreeMap<_, _> = buffers.iter().map(|(&role, bytes)| (role, upload(bytes))).collect();
    let block = layer.parameters(shape, &addresses, TubeFlags::default(), &mut SplitMix64::new(1));
    let function = kernel(load(text).unwrap(), &layer.entry()).unwrap();
    assert_eq!(launch(function, shape.grid(), layer.block(), &block), 0, "{}", log());
    layer.outputs(shape).map(|(role, field)| (role, download(addresses[&role], field.bytes()))).collect()
}

fn assert_runs_only_with_the_right_identity(card: &str, entry: &str, meets: fn(&Comparison) -> bool) {
    machine().env("STANDIN_HIP_DEVICES", format!("gfx1036,{card}")).env("STANDIN_HIP_MATRIX", "exact").run(|| {
        start();
        let vector = &Vector::built_in().into_iter().find(|vector| vector.case.layer().entry() == entry).unwrap();
        let (layer, shape) = (vector.case.layer(), vector.case.shape());
        let (text, file) = (layer_module(layer), format!("{card}/{entry}.hsaco"));
        shelve(&file, &file);
        shelve(&format!("gfx1200/{entry}.hsaco"), &format!("gfx1200/{entry}.hsaco"));
        allow(entry, &text);

        let untouched = run(vector, &(text.clone() + " "));
        assert!(untouched.values().flatten().all(|&byte| byte == 0));
        assert_eq!((counts(), hip_launches(), zluda_calls("cuModuleLoadData")), ([0, 1], 0, 1));
        assert_logged(&format!("{entry} is translated: d4r-kernels.txt does not list its module"));

        let comparison = Comparison::new(layer, shape, &vector.expected().unwrap(), &run(vector, &text)).unwrap();
        assert!(meets(&comparison), "{comparison:?}");
        assert_eq!((counts(), zluda_calls("cuModuleLoadData")), ([1, 1], 1));
    });
}

#[test]
fn a_shipped_k_layer_meets_its_vector_only_with_the_right_identity() {
    assert_runs_only_with_the_right_identity("gfx1201", "dltss_pwin_enc0_layer", Comparison::is_acceptable);
}

#[test]
fn so_does_a_shipped_m_layer() {
    assert_runs_only_with_the_right_identity("gfx1201", "rrlite_enc1_4x4", Comparison::is_equal);
}

#[cfg(target_os = "linux")]
#[test]
fn an_rdna3_card_gets_its_own_layer() {
    assert_runs_only_with_the_right_identity("gfx1100", "rrlite_enc1_4x4", Comparison::is_equal);
}

/// Loads the probe's module anew, launches it, and says whether the native kernel ran.
fn probe_is_native() -> bool {
    let (module, out, before) = (load(&probe_module()).unwrap(), upload(&[0; 8]), counts());
    assert_eq!(launch_probe(kernel(module, PROBE).unwrap(), out, 2, 5), 0);
    let ran = words(&download(out, 8)) == pattern(2, 5);
    assert_eq!(counts(), [before[0] + u64::from(ran), before[1] + u64::from(!ran)]);
    ran
}

#[test]
fn each_miss_is_logged_and_the_translated_kernel_runs() {
    machine().env("D4R_ZLUDA_FAST_MATH", "1").run(|| {
        start();
        let root = path_in("D4R_ZLUDA_NATIVE_DIR");
        let assert_misses = |reason: &str| {
            assert!(!log().contains(reason) && !probe_is_native(), "{reason}");
            assert_logged(reason);
        };
        assert_misses("has no d4r-kernels.txt");
        allow(PROBE, &probe_module());
        shelve("gfx1200/probe.hsaco", "gfx1200/probe_pattern.hsaco");
        assert_misses("there is no probe_pattern.hsaco for this card");
        shelve("gfx1200/probe.hsaco", "probe_pattern.hsaco");
        assert_misses("hipErrorNoBinaryForGpu");
        shelve("gfx1201/probe.hsaco", "probe_pattern.hsaco");
        assert!(probe_is_native(), "the root may be a target's folder");

        shelve("gfx1201/pixel.hsaco", "gfx1201/probe_pattern.hsaco");
        assert_misses("has no kernel probe_pattern");
        fs::write(
            root.join("gfx1201/probe_pattern.hsaco"),
            &fs::read(dist("kernels/gfx1201/probe.hsaco")).unwrap()[..900],
        )
        .unwrap();
        assert_misses("cut short");
        shelve("gfx1201/probe.hsaco", "gfx1201/fast/probe_pattern.hsaco");
        assert!(probe_is_native(), "the fast kernel comes first");

        let other_card = made!(cuCtxCreate(0, 0)).unwrap();
        assert!(!probe_is_native());
        shelve("gfx1036/probe.hsaco", "gfx1036/probe_pattern.hsaco");
        fs::write(root.join("gfx1036/d4r-kernels.txt"), "\nprobe_pattern 12").unwrap();
        assert_misses("d4r-kernels.txt: line 2");
        ok!(cuCtxDestroy(other_card));
        set_env("HSA_OVERRIDE_GFX_VERSION", "12.0.1");
        assert_misses("HSA_OVERRIDE_GFX_VERSION is set");
    });
}

#[test]
fn native_handles_never_reach_zluda() {
    machine().run(|| {
        start();
        let mixed = probe_module() + &entry("other", "", "");
        make_probe_native();
        allow(PROBE, &mixed);
        shelve("gfx1201/pixel.hsaco", "gfx1201/fast/probe_pattern.hsaco");
        let (out, before) = (upload(&[0; 12]), live_handles());
        for (text, translations) in [(probe_module(), 0), (mixed, 1)] {
            let module = load(&text).unwrap();
            let function = kernel(module, PROBE).unwrap();
            assert_eq!(zluda_calls("cuModuleLoadData"), translations);
            assert_eq!(kernel(module, "other").is_ok(), translations == 1);

            let (count, seed) = (3_u32, 8 + translations as u32);
            let pointers = [&raw const out as u64, &raw const count as u64, &raw const seed as u64];
            let mut config = [1_u32, 1, 1, 256, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0];
            ok!(cuLaunchKernelEx(config.as_ptr(), function, pointers.as_ptr(), 0));
            assert_eq!(words(&download(out, 12)), pattern(count, seed));
            assert_eq!(
                cu!(cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, 4321, pointers.as_ptr(), 0)),
                400,
                "no such stream"
            );
            config[12] = 1;
            assert_eq!(cu!(cuLaunchKernelEx(config.as_ptr(), function, pointers.as_ptr(), 0)), 801);
            assert_eq!(cu!(cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, pointers.as_ptr())), 801);
            assert_eq!(made!(cuFuncGetAttribute(0, function)), Ok(1024));
            assert_eq!(made!(cuOccupancyMaxActiveBlocksPerMultiprocessor(function, 256, 0)), Ok(8));
            assert_eq!([cu!(cuFuncSetAttribute(function, 8, 65536)), cu!(cuFuncSetCacheConfig(function, 1))], [0; 2]);

            ok!(cuModuleUnload(module));
            assert_eq!([launch_probe(function, out, 1, 0), cu!(cuFuncSetAttribute(function, 8, 0))], [400; 2]);
            assert_eq!((cu!(cuModuleUnload(module)), kernel(module, PROBE), live_handles()), (400, Err(400), before));
        }
    });
}

#[test]
fn a_capture_holds_the_launch_and_all_that_it_reaches() {
    let process = machine().env("D4R_CUDA_REPLAY_DUMP_FILTER", "pattern").env("D4R_CUDA_REPLAY_DUMP_LIMIT", "2");
    let root = process.folder().join("captures");
    process.env("D4R_CUDA_REPLAY_DUMP_DIR", &root).run(|| {
        start();
        make_probe_native();
        fs::create_dir_all(root.join("replay-000000-probe_pattern")).unwrap();
        let (function, out) = (kernel(load(&probe_module()).unwrap(), PROBE).unwrap(), upload(&[7; 24]));
        for seed in 0..3 {
            assert_eq!(launch_probe(function, out + 16, 2, seed), 0);
        }
        let entries = ["other", "image_pattern"].map(|name| entry(name, ".param .align 8 .b8 p[32]", ""));
        let (module, pixels) = (load(&module(&entries.concat())).unwrap(), array(2, 2, 1, 1).unwrap());
        let block = [texture(pixels).unwrap(), out, surface(pixels).unwrap(), out + 1].map(u64::to_le_bytes);
        for name in ["other", "image_pattern"] {
            assert_eq!(launch(kernel(module, name).unwrap(), [1; 3], [1; 3], block.as_flattened()), 0);
        }

        assert_eq!(root.read_dir().unwrap().count(), 4);
        let read = |file: &str| fs::read(root.join("replay-000001-probe_pattern").join(file)).unwrap();
        let manifest =
            format!("kernel {PROBE}\nlaunch 1 1 1 256 1 1 0\nargs 16\nalloc 0 {out:#x} 24\npointer 0 0 16\n");
        assert_eq!(String::from_utf8(read("manifest.txt")).unwrap(), manifest);
        assert_eq!((read("args.bin"), read("alloc-0.bin")), (probe_arguments(out + 16, 2, 0), vec![7; 24]));
        assert_eq!(words(&read("gpu-output/alloc-0.bin"))[4..], pattern(2, 0));
        let capture = Capture::read(&root.join("replay-000001-probe_pattern")).unwrap();
        let kernels = path_in("D4R_ZLUDA_NATIVE_DIR").join("gfx1201");
        let replayed = capture.replay(&Simulator::new(MatrixMode::Exact, 1), &kernels).unwrap();
        assert_eq!(replayed[&0], read("gpu-output/alloc-0.bin"));
        let images = fs::read_to_string(root.join("replay-000003-image_pattern/manifest.txt")).unwrap();
        assert!(
            images.ends_with(&format!("texture 0\nalloc 0 {out:#x} 24\npointer 8 0 0\nsurface 16\npointer 24 0 1\n"))
        );
    });
}

#[test]
fn threads_share_the_layer() {
    machine().run(|| {
        make_probe_native();
        let context = made!(cuDevicePrimaryCtxRetain(1)).unwrap();
        let before = live_handles();
        let work = |seed| {
            ok!(cuCtxSetCurrent(context));
            for _ in 0..10 {
                let (out, pixels) = (upload(&[0; 8]), array(2, 2, 194, 4).unwrap());
                let surface = surface(pixels).unwrap();
                for text in [probe_module(), probe_module() + " "] {
                    let module = load(&text).unwrap();
                    assert_eq!(launch_probe(kernel(module, PROBE).unwrap(), out, 2, seed), 0);
                    ok!(cuModuleUnload(module));
                }
                assert_eq!(words(&download(out, 8)), pattern(2, seed));
                assert_eq!(
                    [cu!(cuSurfObjectDestroy(surface)), cu!(cuArrayDestroy(pixels)), cu!(cuMemFree(out))],
                    [0; 3]
                );
            }
        };
        thread::scope(|scope| (0..8).for_each(|seed| _ = scope.spawn(move || work(seed))));
        assert_eq!((counts(), live_handles()), ([80, 80], before));
    });
}
