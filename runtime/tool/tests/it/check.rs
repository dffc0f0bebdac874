//! `d4r check` on the simulator and over the stand-in HIP, with sound kernels and broken ones.

use std::fs;

use d4r_model::{Layer, Role, Shape};
use serde_json::json;

use crate::fixture::{DEVICES, Fixture, Run, case, copied, dec5, tube};

fn copying(layer: Layer, macros: &[&str]) -> Fixture {
    let fixture = Fixture::new();
    fixture.kernel(layer, macros).set(&[case(layer, Shape::new(10, 18, 6, 2))], copied);
    fixture
}

fn check(fixture: &Fixture, on: &str) -> Run {
    fixture.run(&format!("check --vectors set --kernels kernels --on {on}"))
}

#[test]
fn both_devices_honour_the_loader_symbols() {
    for (layer, macros) in [(dec5(), &[][..]), (dec5(), &["GRID_X=2", "PREP"]), (tube(), &["PREP", "KEY_AT=1"])] {
        let fixture = copying(layer, macros);
        let (sim, gpu) = (check(&fixture, "sim --matrix hardware --shuffle 9"), check(&fixture, "gpu"));
        assert_eq!(sim.gives(0, &["100.00% equal", "1 of 1"]).out, gpu.gives(0, &["stand-in 1"]).out);
    }
}

#[test]
fn a_kernel_that_is_not_the_layer_fails_the_built_in_cases() {
    let fixture = copying(dec5(), &[]);
    fixture.run("check --kernels kernels --on sim --layer dec5 --case 8x8").gives(1, &["token (0, 0), channel 0"]);
    fixture
        .run("check --kernels kernels --on sim --layer dec5,dec0 --case 8x8")
        .gives(1, &["dec0_layer.hsaco does not"]);
    fixture.run("check --kernels set --on sim").gives(1, &["holds no code object", "hint:"]);
}

#[test]
fn k_may_be_a_step_off_but_m_may_not() {
    for (layer, status) in [(dec5(), 0), (tube(), 1)] {
        let fixture = Fixture::new();
        fixture.kernel(layer, &[]).set(&[case(layer, Shape::new(8, 8, 0, 0))], |case| {
            let mut result = copied(case);
            result.get_mut(&Role::Output).unwrap()[6] ^= 1;
            result
        });
        check(&fixture, "sim").gives(status, &["99.9"]);
    }
}

#[test]
fn each_fault_of_a_kernel_is_caught_on_both_devices() {
    let faults = [
        ("SKIP=(x==9&&y==17&&index==79)", "token (9, 17), channel 158"),
        ("FAULT=p.input[3]=0", "changed `input` at byte 12"),
        ("FAULT=p.weights[1]=0", "changed `weights` at byte 4"),
    ];
    for (fault, report) in faults {
        let fixture = copying(dec5(), &[fault]);
        for on in DEVICES {
            check(&fixture, on).gives(1, &[report]);
        }
    }
}

#[test]
fn a_stray_access_is_caught_by_a_guard_or_by_the_simulator() {
    for (fault, report) in [
        ("FAULT=p.output[-5]=0", "wrote outside `output`, at byte -20"),
        ("FAULT=p.output[10*18*80]=0", "wrote outside `output`, at byte 57600"),
        ("FAULT=p.full[0]=0", "hipErrorLaunchFailure"),
    ] {
        let fixture = copying(dec5(), &[fault]);
        check(&fixture, "gpu").gives(1, &[report]);
        check(&fixture, "sim").gives(1, &["bounds", "dltss_pwin_dec5_layer"]);
    }
}

#[test]
fn a_wrong_code_object_is_named() {
    let fixture = copying(dec5(), &[]);
    let path = fixture.kernel(tube(), &[]).code_object(dec5());
    let (whole, other) = (fs::read(&path).unwrap(), fs::read(fixture.code_object(tube())).unwrap());
    for image in [&b"text"[..], &whole[..whole.len() / 2], &other] {
        fs::write(&path, image).unwrap();
        for on in DEVICES {
            check(&fixture, on).gives(1, &["cannot load kernels/dltss_pwin_dec5_layer.hsaco"]);
        }
    }
}

#[test]
fn kernels_of_another_chip_do_not_pass_for_the_target() {
    let fixture = copying(dec5(), &[]);
    check(&fixture, "sim --target gfx1100").gives(2, &["are for gfx1201", "the folder for gfx1100"]);
    check(&fixture, "sim --target GFX1201").gives(0, &["1 of 1 cases pass"]);
}

#[test]
fn every_failure_of_hip_is_reported() {
    let fixture = copying(dec5(), &[]);
    let line = "check --vectors set --kernels kernels --on gpu";
    let functions = "hipSetDevice hipStreamCreateWithFlags hipMalloc hipMemcpyHtoD hipModuleLoadData \
                     hipModuleGetFunction hipModuleGetGlobal hipModuleLaunchKernel hipStreamSynchronize hipMemcpyDtoH";
    for function in functions.split_whitespace() {
        fixture.run_with(line, &[("STANDIN_HIP_FAIL", function)]).gives(1, &[&format!("{function} failed")]);
    }
    fixture.run_with(line, &[("STANDIN_HIP_DEVICES", "gfx1200")]).gives(1, &["hipErrorNoBinaryForGpu"]);
    fixture.run_with(line, &[("D4R_HIP_ROOT", "")]).gives(1, &["set D4R_HIP_ROOT"]);
}

#[test]
fn on_gfx11_the_cards_own_sums_may_leave_a_twentieth_of_ms_bytes_off() {
    let fixture = Fixture::new();
    fixture.kernel_for("gfx1100", tube(), &[]);
    let on = |line: &str| {
        let line = format!("check --vectors set --kernels kernels --on {line}");
        fixture.run_with(&line, &[("STANDIN_HIP_DEVICES", "gfx1036,gfx1100")])
    };
    for (one_in, status) in [(21, 0), (19, 1)] {
        fixture.set(&[case(tube(), Shape::new(8, 8, 0, 0))], |case| {
            let mut result = copied(case);
            result.get_mut(&Role::Output).unwrap().iter_mut().step_by(one_in).for_each(|byte| *byte ^= 0x80);
            result
        });
        on("sim --matrix hardware").gives(status, &["95% are enough"]);
        on("gpu").gives(status, &["95% are enough"]);
        assert!(!on("sim --matrix exact").gives(1, &["FAIL"]).out.contains("enough"));
    }

    // Few bytes are wrong here, but no rounding leaves one unwritten.
    fixture.kernel_for("gfx1100", tube(), &["SKIP=(x==1&&y==1&&index==1)"]);
    fixture.set(&[case(tube(), Shape::new(8, 8, 0, 0))], copied);
    on("gpu").gives(1, &["99.9"]);
}

#[test]
fn captures_pass_only_if_every_one_is_equal() {
    let fixture = Fixture::new();
    let (zeros, wave) = (["0"; 16].join(" "), |registers| vec![["0"; 32].join(" "); registers]);
    let line = |d: &str| json!({"a": zeros, "b": zeros, "c": "3c00", "d": d}).to_string() + "\n";
    let waves =
        json!([{"instruction": "v_wmma_f16_16x16x16_f16", "a": wave(4), "b": wave(4), "c": wave(4), "d": wave(4)}]);
    fs::write(fixture.path("set/waves.json"), waves.to_string()).unwrap();
    for file in ["f32_f16", "f16_f16", "f32_fp8_fp8"] {
        fs::write(fixture.path(&format!("set/{file}.jsonl")), line("3c00")).unwrap();
    }
    fixture.run("check --captures set --target gfx1201").gives(0, &["259 of 259 captures are equal"]);

    fixture.edit("set/f16_f16.jsonl", |bytes| bytes.extend(line("3c01").bytes()));
    fixture.run("check --captures set --target gfx1201").gives(1, &["line 2: expected 00003c01, found 00003c00"]);
    let report = fixture.run("check --captures set --target gfx1201 --format json").gives(1, &[]).json();
    assert_eq!([&report["passed"], &report["failed"]], [259, 1]);
    fixture.run("check --captures set --target gfx1100").gives(1, &["dot2_f32_f16.jsonl"]);
    fixture.run("check --captures set --target gfx1030").gives(2, &["the simulator runs gfx1100"]);
    fixture.run("check --captures set").gives(2, &["--target"]);
}
