//! What LLVM's own tools read from the dist's code objects. Nothing here runs a kernel.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use d4r_harness::{dist, output_of, repository};

const TARGETS: [&str; 10] =
    ["gfx1030", "gfx1036", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1200", "gfx1201"];

fn probe(target: &str) -> PathBuf {
    dist(&format!("kernels/{target}/probe.hsaco"))
}

fn has_wmma(target: &str) -> bool {
    !target.starts_with("gfx10")
}

/// Each kernel's scalar metadata, by the kernel's name.
fn metadata(object: &Path) -> BTreeMap<String, BTreeMap<String, String>> {
    let notes = output_of(Command::new("llvm-readelf-22").arg("--notes").arg(object));
    let kernel = |text: &str| {
        let pairs = text.lines().filter_map(|line| line.strip_prefix("    .")?.split_once(':'));
        let keys: BTreeMap<_, _> = pairs.map(|(key, value)| (key.to_owned(), value.trim().to_owned())).collect();
        Some((keys.get("name")?.clone(), keys))
    };
    notes.split("\n  - ").filter_map(kernel).collect()
}

fn instructions(object: &Path, kernel: &str) -> Vec<String> {
    let text = output_of(Command::new("llvm-objdump-22").arg(format!("--disassemble-symbols={kernel}")).arg(object));
    text.lines().filter_map(|line| Some(line.strip_prefix('\t')?.split("//").next()?.trim().to_owned())).collect()
}

/// Compiles a test's own kernel against the shipped headers.
fn compile(folder: &Path, target: &str, source: &str) -> PathBuf {
    let (file, object) = (folder.join("test.hip"), folder.join("test.hsaco"));
    fs::write(&file, source).unwrap();
    let flags = "-x hip --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -std=c++17 -O3 -Wall -Wextra";
    let mut clang = Command::new("clang-22");
    clang.args(flags.split(' ')).arg("-Werror").arg(format!("--offload-arch={target}"));
    output_of(clang.arg("-I").arg(repository().join("kernels/common")).arg(file).arg("-o").arg(&object));
    object
}

#[test]
fn each_folder_holds_code_for_its_own_target() {
    let mut folders: Vec<_> = fs::read_dir(dist("kernels")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    folders.sort();
    assert_eq!(folders, TARGETS);
    for target in TARGETS {
        let header = output_of(Command::new("llvm-readelf-22").arg("--file-header").arg(probe(target)));
        let value = |key| header.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap().trim();
        // ABI version 3 is code object version 5.
        assert_eq!([value("Machine:"), value("OS/ABI:"), value("ABI Version:")], ["EM_AMDGPU", "AMDGPU - HSA", "3"]);
        assert_eq!(value("Flags:").split(", ").nth(1), Some(target));
    }
}

#[test]
fn the_kernels_have_their_documented_shapes_and_use_no_scratch() {
    // Name, then threads, bytes of arguments and bytes of LDS.
    let shapes = [
        ("probe_pattern", ["256", "16", "0"]),
        ("probe_row_sum", ["256", "24", "32"]),
        ("probe_scale_add_exp", ["256", "32", "0"]),
        ("probe_vector_add", ["256", "28", "0"]),
        ("probe_wmma", ["32", "32", "0"]),
    ];
    for target in TARGETS {
        let kernels = metadata(&probe(target));
        let shapes = &shapes[..if has_wmma(target) { 5 } else { 4 }];
        assert!(kernels.keys().eq(shapes.iter().map(|shape| shape.0)), "{target} has {:?}", kernels.keys());
        for (name, shape) in shapes {
            let values = |keys: [&str; 3]| keys.map(|key| kernels[*name][key].as_str());
            let found = values(["max_flat_workgroup_size", "kernarg_segment_size", "group_segment_fixed_size"]);
            assert_eq!(found, *shape, "{target} {name}");
            let scratch = values(["sgpr_spill_count", "vgpr_spill_count", "private_segment_fixed_size"]);
            assert_eq!(scratch, ["0"; 3], "{target} {name}");
            assert_eq!(kernels[*name]["uses_dynamic_stack"], "false", "{target} {name}");
            assert_eq!(kernels[*name]["wavefront_size"], "32", "{target} {name}");
        }
    }
}

#[test]
fn the_pixel_kernels_have_their_documented_shapes_and_round_in_two_steps() {
    let keys =
        ["kernarg_segment_size", "max_flat_workgroup_size", "group_segment_fixed_size", "private_segment_fixed_size"];
    for target in TARGETS {
        let object = dist(&format!("kernels/{target}/pixel.hsaco"));
        let kernels = metadata(&object);
        let found: Vec<_> = kernels.iter().map(|(name, all)| (name.as_str(), keys.map(|key| &*all[key]))).collect();
        assert_eq!(found, [("pixel_convert", ["40", "128", "0", "0"]), ("pixel_scan", ["32", "128", "0", "0"])]);
        // These would round to f16 without the f32 in between, also on targets that no test simulates.
        let fused = |line: &String| line.starts_with("v_fma_mixlo") || line.starts_with("v_fma_mixhi");
        assert!(!instructions(&object, "pixel_convert").iter().any(fused), "{target}");
    }
}

#[test]
fn each_kernel_uses_the_unit_that_it_probes() {
    for target in TARGETS {
        let object = probe(target);
        let count = |kernel, opcode| instructions(&object, kernel).iter().filter(|i| i.starts_with(opcode)).count();
        assert_eq!(count("probe_scale_add_exp", "v_exp_f32"), 1, "{target}");
        assert_eq!(count("probe_row_sum", "ds_bpermute_b32"), 5, "{target}");
        let all: Vec<_> = metadata(&object).keys().flat_map(|kernel| instructions(&object, kernel)).collect();
        let wmmas: Vec<_> = all.iter().filter(|instruction| instruction.starts_with("v_wmma")).collect();
        assert_eq!(wmmas.len(), usize::from(has_wmma(target)), "{target}");
        for wmma in wmmas {
            assert!(wmma.starts_with("v_wmma_f32_16x16x16_f16 "), "{target}: {wmma}");
            let accumulator = wmma.rsplit(", ").next().unwrap();
            assert!(accumulator.starts_with("v["), "{target}: the accumulator is a constant in {wmma}");
        }
    }
}

/// Whether the row sum waits for its LDS store before the barrier, and drops its cached lines before it next loads.
fn fences(object: &Path) -> (bool, bool) {
    let code = instructions(object, "probe_row_sum");
    let is = |prefixes: &'static [&str]| move |line: &String| prefixes.iter().any(|prefix| line.starts_with(prefix));
    let store = code.iter().rposition(is(&["ds_write", "ds_store"])).unwrap();
    let arrive = code.iter().position(is(&["s_barrier"])).unwrap();
    let leave = code.iter().rposition(is(&["s_barrier"])).unwrap();
    let load = code.iter().position(is(&["ds_read", "ds_load"])).unwrap();
    let waits = |line: &String| line.contains("lgkmcnt(0)") || line.ends_with("dscnt 0x0");
    (code[store..arrive].iter().any(waits), code[leave..load].iter().any(is(&["buffer_gl0_inv", "global_inv"])))
}

#[test]
fn the_barrier_releases_and_acquires() {
    for target in TARGETS {
        assert_eq!(fences(&probe(target)), (true, true), "{target}");
    }
}

#[test]
fn a_bare_barrier_would_be_noticed() {
    let kernels = fs::read_to_string(repository().join("kernels/probe/probe.hip")).unwrap();
    let bare = kernels.replace(" barrier();", " __builtin_amdgcn_s_barrier();");
    let folder = tempfile::tempdir().unwrap();
    for target in ["gfx1030", "gfx1100", "gfx1201"] {
        assert_eq!(fences(&compile(folder.path(), target, &bare)), (false, false), "{target}");
    }
}

/// The header maps a lane's element to its place in the tile. AMD's tables go the other way, and are used here.
#[test]
fn the_lane_layout_is_the_inverse_of_amds_tables() {
    let gfx11 = "line(x) == x && line(x + 16) == x && factor_k(x, y) == y && factor_k(x + 16, y) == y
        && sum_row(x + 16 * (y % 2), y / 2) == y";
    let gfx12 = "line(x) == x && line(x + 16) == x
        && factor_k(x + 16 * (y / 4 % 2), 2 * (2 * (y / 8) + y / 2 % 2) + y % 2) == y
        && sum_row(x + 16 * (y / 8), y % 8) == y";
    let folder = tempfile::tempdir().unwrap();
    for (target, condition) in [("gfx1100", gfx11), ("gfx1201", gfx12)] {
        let source = format!(
            "#include \"wmma.h\"
             using namespace d4r::wmma;
             constexpr unsigned agreeing() {{
                 unsigned count = 0;
                 for (unsigned x = 0; x < 16; ++x) for (unsigned y = 0; y < 16; ++y) count += {condition};
                 return count;
             }}
             static_assert(agreeing() == 256);"
        );
        compile(folder.path(), target, &source);
    }
}
