//! Translated modules: their images, their rewriting, and their launches.

use std::ffi::CString;
use std::fs;

use d4r_ptx::{Identity, Options, rewrite};

use crate::client::*;
use crate::programs::*;

#[test]
fn every_kind_of_image_reaches_zluda_as_rewritten_text() {
    let process = machine();
    let (dumps, file) = (process.folder().join("ptx"), process.folder().join("module"));
    process.env("D4R_ZLUDA_DUMP_PTX_DIR", &dumps).run(|| {
        start();
        let text = probe_module();
        let expected = rewrite(&text, &Options::ZLUDA).unwrap().text;
        assert!(expected.contains(".maxntid 256"));
        let (plain, packed) = (CString::new(text.clone()).unwrap(), fatbin(&text));
        let wrapper = [0x1_4662_43B1, packed.as_ptr() as u64, 0];
        let path = CString::new(file.to_str().unwrap()).unwrap();
        let from_file = |bytes: &[u8]| fs::write(&file, bytes).map(|()| made!(cuModuleLoad(path.as_ptr()))).unwrap();
        let loads: [&dyn Fn() -> Result<u64, i32>; 6] = [
            &|| made!(cuModuleLoadData(plain.as_ptr())),
            &|| made!(cuModuleLoadData(wrapper.as_ptr())),
            &|| made!(cuModuleLoadFatBinary(packed.as_ptr())),
            &|| made!(cuModuleLoadDataEx(packed.as_ptr(), 0, 0, 0)),
            &|| from_file(text.as_bytes()),
            &|| from_file(&packed),
        ];
        for load_one in loads {
            load(&module("")).unwrap();
            kernel(load_one().unwrap(), PROBE).unwrap();
            assert_eq!(zluda_says("standin_zluda_last_text"), expected);
        }
        let dumped = |suffix| fs::read_to_string(dumps.join(format!("{}.{suffix}", Identity::of(&text)))).unwrap();
        assert_eq!([dumped("ptx"), dumped("rewritten.ptx")], [text.clone(), expected]);

        let calls = zluda_calls("cuModuleLoadData");
        let mut damaged = packed.clone();
        damaged[24] += 8;
        let mut circle = [0x1_4662_43B1, 0, 0];
        circle[1] = circle.as_ptr() as u64;
        assert_eq!(
            [made!(cuModuleLoadData(damaged.as_ptr())), made!(cuModuleLoadData(circle.as_ptr()))],
            [Err(200); 2]
        );
        assert_eq!([from_file(&packed[..100]), from_file(wrapper.map(u64::to_le_bytes).as_flattened())], [Err(200); 2]);
        assert_eq!([made!(cuModuleLoadData(0)), made!(cuModuleLoad(c"nowhere".as_ptr()))], [Err(1), Err(301)]);
        assert_eq!(zluda_calls("cuModuleLoadData"), calls);

        assert_eq!([made!(cuModuleLoadData(c"\x7FELF".as_ptr())), load(&module("}"))], [Err(209); 2]);
        assert_eq!(log().matches("goes to the backend as it came").count(), 2);
    });
}

#[test]
fn extra_becomes_a_pointer_for_each_parameter() {
    machine().env("D4R_ZLUDA_VERBOSE", "1").run(|| {
        start();
        let parameters = ".param .u8 a, .param .u32 b, .param .align 16 .b8 c[3], .param .u16 d";
        let function = kernel(load(&module(&entry("k", parameters, ""))).unwrap(), "k").unwrap();
        let (block, size): (Vec<u8>, _) = ((1..=24).collect(), 24_u64);
        let (start, stream) = (block.as_ptr() as u64, made!(cuStreamCreate(0)).unwrap());
        let run =
            |parameters: u64, extra: u64| cu!(cuLaunchKernel(function, 2, 3, 4, 5, 6, 7, 8, stream, parameters, extra));
        let with_extra = |extra: &[u64]| run(0, extra.as_ptr() as u64);
        let seen = [1, 0, 0, 0, 5, 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 17, 18, 19, 0, 21, 22];
        let seen = format!("k [2, 3, 4] [5, 6, 7] 8 {stream} {seen:?}");
        let (extra, pointers) = ([2, &raw const size as u64, 1, start, 0], [0, 4, 16, 20].map(|offset| start + offset));
        assert_eq!((with_extra(&extra), zluda_says("standin_zluda_last_launch")), (0, seen.clone()));
        assert_eq!((run(pointers.as_ptr() as u64, 0), zluda_says("standin_zluda_last_launch")), (0, seen));

        let (short, empty) = (18_u64, 0_u64);
        assert_eq!(with_extra(&[1, start, 2, &raw const short as u64, 0]), 0);
        assert!(zluda_says("standin_zluda_last_launch").ends_with("17, 18, 0, 0, 0, 0]"));
        for wrong in [&[1, start, 0][..], &[0], &[3], &[1, start, 2, &raw const empty as u64, 0]] {
            assert_eq!(with_extra(wrong), 1);
        }
        assert_eq!([run(0, 0), run(pointers.as_ptr() as u64, extra.as_ptr() as u64)], [1; 2]);
        assert_eq!([run([start, 0, start, start].as_ptr() as u64, 0), launch_probe(0, 0, 0, 0)], [1, 400]);
        assert_eq!((counts(), log().matches("translated launch of k").count()), ([0, 3], 3));

        let many: Vec<_> = (0..300).map(|index| format!(".param .u8 p{index}")).collect();
        let function = kernel(load(&module(&entry("many", &many.join(","), ""))).unwrap(), "many").unwrap();
        let block: Vec<u8> = (0..300).map(|index| (index / 2) as u8).collect();
        assert_eq!(launch(function, [1; 3], [1; 3], &block), 0);
        assert!(zluda_says("standin_zluda_last_launch").ends_with(&format!("{block:?}")));
    });
}

/// Loads a module with an f16 matrix step, and says whether ZLUDA's text calls the bitcode.
fn calls_bitcode() -> bool {
    let step = "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r0, r1}, {r2, r3, r4, r5}, {r6, r7}, {r0, r1};";
    load(&module(&entry("k", "", &format!(".reg .b32 r<8>;\n{step}")))).unwrap();
    zluda_says("standin_zluda_last_text").contains("// d4r-bitcode ")
}

#[test]
fn matrix_steps_call_the_bitcode_only_once_zluda_has_taken_it() {
    machine().run(|| {
        start();
        assert!(!calls_bitcode());
        shelve("gfx1201/mma.bc", "gfx1201/mma.bc");
        assert!(!calls_bitcode());
        assert_logged("ZLUDA refuses");
        set_env("STANDIN_ZLUDA_PATCHED", "1");
        assert!(calls_bitcode());
        made!(cuCtxCreate(0, 0)).unwrap();
        assert!(!calls_bitcode());
        assert_logged("there is none for gfx1036");
    });
}

#[test]
fn the_bitcode_can_be_turned_off() {
    let process = machine().env("STANDIN_ZLUDA_PATCHED", "1");
    process.env("D4R_ZLUDA_WMMA", "0").run(|| {
        start();
        shelve("gfx1201/mma.bc", "gfx1201/mma.bc");
        assert!(!calls_bitcode());
    });
}

#[test]
fn a_module_that_fails_with_the_bitcode_is_loaded_without() {
    machine().env("STANDIN_ZLUDA_PATCHED", "1").env("STANDIN_ZLUDA_CHOKES", "d4r_mma_f16").run(|| {
        start();
        shelve("gfx1201/mma.bc", "gfx1201/mma.bc");
        assert!(!calls_bitcode());
        assert_logged("does not load with the bitcode, and is tried without");
    });
}

#[test]
fn each_rdna3_card_gets_its_own_bitcode_and_no_fp8_step() {
    const CARDS: &str = "gfx1100,gfx1101,gfx1102,gfx1103,gfx1150,gfx1151";
    let process = machine().env("STANDIN_HIP_DEVICES", CARDS).env("STANDIN_ZLUDA_PATCHED", "1");
    process.env("D4R_ZLUDA_WMMA_FP8_NATIVE", "1").run(|| {
        start();
        shelve("gfx1201/mma.bc", "gfx1201/mma.bc");
        let step = ".reg .b32 r; mma.sync.aligned.m16n8k32.row.col.f16.e4m3.e4m3.f16 {r,r}, {r,r,r,r}, {r,r}, {r,r};";
        for (device, card) in CARDS.split(',').enumerate() {
            made!(cuCtxCreate(0, device)).unwrap();
            assert!(!calls_bitcode());
            let (folder, bitcode) =
                (path_in("D4R_ZLUDA_NATIVE_DIR").join(card), [&b"BC\xC0\xDE"[..], card.as_bytes()].concat());
            fs::create_dir(&folder).and_then(|()| fs::write(folder.join("mma.bc"), &bitcode)).unwrap();
            load(&module(&entry("k", "", step))).unwrap();
            let text = zluda_says("standin_zluda_last_text");
            assert!(text.contains(&Identity::of_bytes(&bitcode).to_string()) && text.contains(", d4r_mma_e4m3,"));
            assert_logged(&format!("{card} has no FP8 instructions"));
        }
    });
}

#[test]
fn another_cards_folder_gives_no_bitcode() {
    let process = machine().env("STANDIN_HIP_DEVICES", "gfx1036,gfx1100").env("STANDIN_ZLUDA_PATCHED", "1");
    process.env("D4R_ZLUDA_NATIVE_DIR", d4r_harness::dist("kernels/gfx1201")).run(|| {
        start();
        assert!(!calls_bitcode());
        assert_logged("gfx1201 is not for gfx1100");
    });
}
