//! The runner, the report, and the gates that need no Direct3D. Each verdict has a stand-in that is broken in its way.

use std::fs;

use d4r_harness::{dist, hip_runtime_in, standin};

use crate::machine::{Machine, USER};

const FAST: &str = "--size 128x128 --rounds 1";

#[test]
fn with_no_hip_the_rest_is_skipped_and_vulkan_still_runs() {
    let machine = Machine::bare();
    let run = machine.doctor("");
    run.gives(
        1,
        &[
            "FAIL runtime AMD's HIP runtime was not found remedy:",
            "The first gate that failed is `runtime`",
            "For a bug report:",
        ],
    );
    run.gate("files", "pass", &["files are as released"]);
    run.gate(
        "vulkan",
        "pass",
        &["llvmpipe", "\"kind\":\"software\"", "subgroup_size", "cooperative_matrices", "pci_id"],
    );
    run.gives(1, &["PASS vulkan [software]", "vulkan[software]"]);
    for gate in [
        "card", "adapters", "hip", "wmma", "cuda", "arrays", "sampling", "formats", "matrix", "ftz", "interop", "maps",
        "pixels", "k", "m", "ngx", "frames",
    ] {
        assert!(!run.gate(gate, "skip", &[])["reason"].as_str().unwrap().is_empty());
    }
    run.gate("lists", if cfg!(windows) { "pass" } else { "skip" }, &[]);
    assert_eq!(run.zip()["summary.json"], fs::read(machine.path("out/summary.json")).unwrap());

    let again = machine.doctor("--only system");
    again.gives(0, &["DLSS itself has not run"]);
    assert_eq!([&run.summary["run"], &again.summary["run"]], ["d4r-report-1", "d4r-report-2"]);
    machine.doctor("--only nonsense").gives(2, &["possible values: system, files"]);
    machine.doctor("--hip nowhere").gives(2, &["`--hip`:", "does not exist"]);
}

#[test]
fn a_laptop_of_stand_ins_passes_and_is_named_as_such() {
    let machine = Machine::with_hip("gfx1036,gfx1201").with_zluda().env("STANDIN_HIP_MATRIX", "exact");
    let run = machine.doctor(&format!("--only wmma,sampling,k,m --layer k/dec5,m/enc1 --case hot {FAST}"));
    run.gate(
        "runtime",
        "pass",
        &["gfx1036, gfx1201", "\"wave_size\":32", "\"reported_wave_size\":65536", "cooperative_launch"],
    );
    for gate in ["card", "hip", "wmma", "cuda", "arrays", "k", "m"] {
        run.gate(gate, "pass", &["\"kind\":\"stand-in\""]);
    }
    run.gate("k", "pass", &["1 of 1 cases pass; 1 of a frame's 11 launches take", "dltss_pwin_dec5_layer"]);
    // The stand-in translates nothing, and so is a ZLUDA that drops this kernel's work.
    run.gate("sampling", "fail", &["1024 of 1024 pixels are wrong"]);
    run.gives(1, &["PASS hip [stand-in] 4 kernels match the CPU in 32 rounds"]);
}

#[test]
fn an_rdna3_card_needs_the_download_for_all_cards_and_then_passes_with_its_own_sums() {
    let machine = Machine::with_hip("gfx1036,gfx1100").env("STANDIN_HIP_MATRIX", "hardware");
    machine.dist_with("dist", &["gfx1100/probe", "gfx1100/pixel", "bin/"]);
    let run = machine.doctor("--dist dist --only wmma,card");
    run.gate("wmma", "pass", &["8 tiles of 16x16x16 are exact"]);
    run.gate("card", "fail", &["gfx1100 lacks dltss_pwin_enc0_layer.hsaco", "`all-cards`"]);

    for file in d4r_model::Layer::all().map(|layer| format!("kernels/gfx1100/{}.hsaco", layer.entry())) {
        machine.put(&dist(&file), &machine.path(&format!("dist/{file}")));
    }
    let run = machine.doctor(&format!("--dist dist --only k,m --layer k/enc2,m/enc1 --case hot {FAST}"));
    run.gate("k", "pass", &["1 of 1 cases pass;"]);
    run.gate("m", "pass", &["1 of 1 cases pass, with 9", "where RDNA3's inexact sums ask for 95%"]);
}

#[test]
fn a_crash_and_a_hang_are_results_and_later_gates_run() {
    let machine = Machine::with_hip("gfx1201").env("STANDIN_HIP_FAULT", "crash:hipModuleLaunchKernel");
    let run = machine.doctor("--only wmma,card");
    run.gate("hip", "fail", &["it crashed with", "while running the probe kernels", "try another HIP"]);
    run.gate("wmma", "skip", &["it needs `hip`"]);
    if cfg!(windows) {
        run.gives(1, &["0xC0000005"]);
        let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let holds = |dump: &[u8], text| memchr::memmem::find(dump, &wide(text)).is_some();
        let (kept, shared) = (fs::read(run.folder("hip").join("crash.dmp")).unwrap(), &run.zip()["hip/crash.dmp"]);
        assert!(shared.starts_with(b"MDMP") && shared.len() == kept.len() && holds(shared, "amdhip64_7.dll"));
        assert!(holds(&kept, USER) && !holds(shared, USER));
    }

    let run = machine.env("STANDIN_HIP_FAULT", "hang:hipInit").doctor("--only runtime --time-scale 0.04");
    run.gate("runtime", "fail", &["it gave no answer for 2.4 s while"]);
}

#[test]
fn each_fault_of_hip_has_its_verdict() {
    let on = |devices, variable, value, gate| {
        Machine::with_hip(devices).env(variable, value).doctor(&format!("--only {gate}"))
    };
    on("", "A", "", "runtime").gate("runtime", "fail", &["no device"]);
    on("gfx1201", "STANDIN_HIP_FAIL", "hipInit", "runtime").gate("runtime", "fail", &["hipInit"]);
    on("gfx1201", "HSA_OVERRIDE_GFX_VERSION", "12.0.1", "runtime").gate(
        "runtime",
        "fail",
        &["remove HSA_OVERRIDE_GFX_VERSION"],
    );
    on("gfx1201", "STANDIN_HIP_VERSION", "70260201", "runtime")
        .gives(0, &["WARN runtime", "HIP 7.2.60201, as AMD ships it, leaks"]);
    on("gfx1036,gfx1030", "A", "", "card").gate("card", "fail", &["gfx1030", "RDNA2 is not supported"]);
    on("gfx1201", "STANDIN_HIP_FAULT", "idle", "hip").gate("hip", "fail", &["the integer pattern is wrong in round 1"]);
    on("gfx1201", "STANDIN_HIP_FAULT", "flip:18444", "hip").gate(
        "hip",
        "fail",
        &["wrote outside its result, at byte -1024"],
    );
    on("gfx1201", "STANDIN_HIP_FAULT", "idle:probe_wmma", "wmma").gate("wmma", "fail", &["row 0, column 0 of tile 0"]);
    on("gfx1201", "STANDIN_HIP_FAULT", "idle:rrlite_enc1_4x4", "m --layer m/enc1 --case hot").gate(
        "m",
        "fail",
        &["1 of 1 cases are wrong"],
    );
}

#[test]
fn each_fault_of_zluda_has_its_verdict() {
    let machine = || Machine::with_hip("gfx1201").with_zluda();
    machine().env("STANDIN_ZLUDA_FAIL", "cuCtxCreate_v2").doctor("--only cuda").gate("cuda", "fail", &["cuCtxCreate"]);
    machine().env("STANDIN_ZLUDA_KERNELS", "none").doctor("--only cuda").gate(
        "cuda",
        "fail",
        &["the integer pattern is wrong"],
    );
    machine().env("STANDIN_HIP_FAULT", "flip:2304").doctor("--only arrays").gate(
        "arrays",
        "fail",
        &["does not give back its bytes"],
    );
    let run = machine().doctor("--only adapters");
    match cfg!(windows) {
        true => run.gate("adapters", "fail", &["no DXGI adapter has the LUID"]),
        false => run.gate("adapters", "pass", &["CUDA device 0 by the PCI address 0001:03:1f"]),
    };
}

#[test]
fn a_damaged_dist_a_wrong_shader_and_a_second_hip_are_found() {
    let machine = Machine::with_hip("gfx1201");
    machine.dist_with("dist", &["shaders/", "gfx1201/probe", "bin/"]);
    machine.write("dist/shaders/probe_vector_add.spv", fs::read(dist("shaders/probe_scale_add_exp.spv")).unwrap());
    let other = machine.path("sdk");
    machine.write(hip_runtime_in("sdk".as_ref()).to_str().unwrap(), fs::read(standin("standin_hip")).unwrap());
    let machine = machine.env("HIP_PATH", other);
    let run = machine.doctor("--dist dist --only files,card,vulkan");
    run.gate("files", "fail", &["shaders/probe_vector_add.spv has changed", "also names the HIP in", "sha256"]);
    run.gate("card", "fail", &["lacks dltss_pwin_enc0_layer.hsaco"]);
    run.gate("vulkan", "fail", &["vector add is wrong in round 1"]);

    let files = run.zip();
    assert!(String::from_utf8_lossy(&files["summary.json"]).contains("USER"), "paths are listed");
    assert!(!files.values().any(|bytes| String::from_utf8_lossy(bytes).contains("Quill")));
    if cfg!(unix) {
        machine.env("VK_ICD_FILENAMES", "/none").doctor("--only vulkan").gate("vulkan", "skip", &["finds no driver"]);
    }
}

/// The stand-in translates nothing, so a kernel of the same meaning takes the translation's place.
#[cfg(unix)]
#[test]
fn a_card_that_clamps_matrix_steps_or_ignores_a_kernel_is_found() {
    use d4r_harness::{output_of, repository};

    let machine = Machine::with_hip("gfx1201").with_zluda();
    let translate = |clamps: &str| {
        let flags = "-x hip --offload-arch=gfx1201 --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib \
            -std=c++17 -O3 -Ikernels/common testkit/standins/zluda/kernels/probe_matrix.hip -o";
        let mut clang = std::process::Command::new("clang-22");
        clang.current_dir(repository()).arg(clamps).args(flags.split_whitespace());
        output_of(clang.arg(machine.path("translated/probe_matrix.hsaco")));
    };
    let run = machine.doctor("--only formats,matrix");
    run.gate("formats", "fail", &["RGBA16F has a wrong fetch, gather, formatted store, raw store"]);
    run.gate("matrix", "fail", &["ZLUDA's own step has 128 of 128 sums wrong"]);
    translate("-DCLAMPS=1");
    machine.doctor("--only matrix").gate("matrix", "fail", &["own step clamps its sums", "patched ZLUDA"]);
    translate("-DCLAMPS=0");
    let run = machine.doctor("--only ftz");
    run.gate("matrix", "pass", &["nothing clamps them"]);
    run.gate("ftz", "fail", &["halving the smallest normal gives [800000, 800000], not [0, 0], amid `.ftz`"]);
}
