//! What rewritten PTX calls, linked as ZLUDA links it and compiled for a card. The IR is made from the PTX's own
//! declarations, with the types that ZLUDA gives them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use d4r_harness::{dist, output_of, rdna3_targets, tool};
use d4r_model::{E4m3, F16};
use d4r_ptx::{Options, rewrite};
use d4r_ptx_proof::compare::Lane;
use d4r_ptx_proof::matrix::{Factor, Range, Step, Sum};
use d4r_ptx_proof::{Inputs, cases, module};
use d4r_sim::{Arguments, CodeObject, Device, MatrixMode};

struct Declaration {
    name: String,
    result: String,
    arguments: Vec<String>,
}

fn ir_type(parameter: &str) -> String {
    let scalar = [(".f32", "float"), (".b32", "i32"), (".b64", "i64")].iter().find(|(ptx, _)| parameter.contains(ptx));
    let scalar = scalar.map_or("void", |(_, ir)| ir);
    [2, 4]
        .iter()
        .find(|size| parameter.contains(&format!(".v{size}")))
        .map_or(scalar.into(), |size| format!("<{size} x {scalar}>"))
}

fn declarations(prefix: &str) -> Vec<Declaration> {
    let text = module(cases().iter().map(|case| case.body.as_str()));
    let text = rewrite(&text, &Options { bitcode: Some(1), ..Options::ZLUDA }).unwrap().text;
    let declaration = |line: &str| {
        let (head, arguments) = line.strip_prefix(".extern .func")?.rsplit_once('(')?;
        let (result, name) = head.rsplit_once(' ')?;
        let arguments = arguments.split(',').map(ir_type).collect();
        name.starts_with(prefix).then(|| Declaration { name: name.into(), result: ir_type(result), arguments })
    };
    text.lines().filter_map(declaration).collect()
}

/// A kernel `call_NAME(inputs, outputs)`. A thread's vector arguments are 16 bytes apart, its pointers are the inputs',
/// and a scalar is its lane. Without vectors or pointers, scalars are 16 bytes apart.
fn caller(Declaration { name, result, arguments }: &Declaration, attribute: &str) -> String {
    let mut body = String::new();
    let mut passed = Vec::new();
    let has_only_scalars = arguments.iter().all(|kind| kind == "i32" || kind == "float");
    let is_loaded = |kind: &&String| has_only_scalars || kind.starts_with('<');
    for (slot, kind) in arguments.iter().filter(is_loaded).enumerate() {
        body += &format!("%p{slot} = getelementptr [3 x i128], ptr addrspace(1) %in, i32 %thread, i32 {slot}\n");
        body += &format!("%v{slot} = load {kind}, ptr addrspace(1) %p{slot}\n");
        passed.push(format!("{kind} %v{slot}"));
    }
    let scalars = arguments.iter().filter(|kind| !is_loaded(kind));
    passed.splice(..0, scalars.map(|kind| if kind == "i32" { "i32 %lane" } else { "i64 %address" }.into()));
    let call = format!("call {result} @{name}({}) {attribute}", passed.join(", "));
    body += &if result == "void" { call } else { format!("%d = {call}\nstore {result} %d, ptr addrspace(1) %to") };
    format!(
        "declare hidden {result} @{name}({})
        define amdgpu_kernel void @call_{name}(ptr addrspace(1) %in, ptr addrspace(1) %out) {attribute} #0 {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x() {attribute}
        %group = call i32 @llvm.amdgcn.workgroup.id.x() {attribute}
        %first = mul i32 %group, 32
        %thread = add i32 %first, %lane
        %address = ptrtoint ptr addrspace(1) %in to i64
        %to = getelementptr i128, ptr addrspace(1) %out, i32 %thread
        {body}
        ret void
        }}\n",
        arguments.join(", ")
    )
}

fn compile(folder: &Path, target: &str, prefix: &str, attribute: &str, library: PathBuf) -> PathBuf {
    let callers: String = declarations(prefix).iter().map(|declaration| caller(declaration, attribute)).collect();
    let version = format!("{}0{}", &target[3..6], &target[6..]);
    let frame = format!(
        r#"target triple = "amdgcn-amd-amdhsa"
        @__oclc_ISA_version = linkonce_odr hidden addrspace(4) constant i32 {version}
        attributes #0 = {{ "amdgpu-flat-work-group-size"="32,32" "denormal-fp-math"="ieee" "target-cpu"="{target}" }}"#
    );
    fs::write(folder.join("callers.ll"), format!("{frame}\n{callers}")).unwrap();
    let run = |program: &str, flags: &str, more: Option<PathBuf>| {
        output_of(Command::new(program).current_dir(folder).args(flags.split(' ')).args(more))
    };
    run("llvm-link-22", "--only-needed --internalize -o linked.bc callers.ll", Some(library));
    run(
        "clang-22",
        &format!("--target=amdgcn-amd-amdhsa -mcpu={target} -nogpulib -O3 -mcode-object-version=5 linked.bc -o out"),
        None,
    );
    folder.join("out")
}

fn bitcode(target: &str) -> PathBuf {
    dist(&format!("kernels/{target}/{}", Options::BITCODE_FILE))
}

#[test]
fn the_image_calls_become_image_instructions() {
    for attribute in ["", "strictfp"] {
        let folder = tempfile::tempdir().unwrap();
        let object = compile(folder.path(), "gfx1201", "__ockl_", attribute, tool("ockl").join("bitcode/ockl.bc"));
        let listing = output_of(Command::new("llvm-objdump-22").arg("-d").arg(&object));
        let has =
            |opcode: &str, detail: &str| listing.lines().any(|line| line.contains(opcode) && line.contains(detail));
        assert!(has("image_load ", "IMG_2D") && has("image_load ", "IMG_3D") && has("image_store ", "IMG_2D"));
        assert!(
            ["0x1 ", "0x2 ", "0x4 ", "0x8 "].iter().all(|channel| has("image_gather4_lz", &format!("dmask:{channel}")))
        );
        assert_eq!(output_of(Command::new("llvm-nm-22").arg("--undefined-only").arg(&object)), "");
    }
}

#[test]
fn the_bitcode_gives_nvidia_s_steps_in_nvidia_s_layout() {
    let step = |factor, sum, tiles| Step { factor, sum, depth: 2, tiles };
    let steps = [
        ("d4r_mma_f16", step(Factor::F16, Sum::F16, 1)),
        ("d4r_mma_f32", step(Factor::F16, Sum::F32, 1)),
        ("d4r_mma_e4m3", step(Factor::E4m3, Sum::F16, 1)),
        ("d4r_mma_e4m3_native", step(Factor::E4m3, Sum::F16, 1)),
        ("d4r_wmma_f16", step(Factor::F16, Sum::F16, 2)),
    ];
    assert!(declarations("d4r_").iter().map(|declaration| &declaration.name).take(5).eq(steps.map(|(name, _)| name)));
    let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();

    let exact = ["gfx1201"].iter().chain(rdna3_targets()).map(|&target| (target, "", MatrixMode::Exact));
    let hardware = ["gfx1201", "gfx1100"].map(|target| (target, "strictfp", MatrixMode::Hardware));
    for (target, attribute, matrix) in exact.chain(hardware) {
        let folder = tempfile::tempdir().unwrap();
        let object = compile(folder.path(), target, "d4r_", attribute, bitcode(target));
        assert!(!output_of(Command::new("llvm-objdump-22").arg("-d").arg(&object)).contains("s_swappc"));
        let mut device = Device::new();
        let module = device.load(&CodeObject::read(object).unwrap()).unwrap();
        let options = d4r_sim::Options { matrix, threads: 1, ..Default::default() };
        for ((name, step), range) in steps.iter().flat_map(|step| [(step, Range::Ordinary), (step, Range::Subnormal)]) {
            let (mut expected, mut actual) = (Vec::new(), Vec::new());
            for warp in Inputs::Matrix(step.factor, step.sum, range).generate(32 * 64).chunks(32) {
                let [inputs, outputs] =
                    [bytes(warp.as_flattened()), vec![0; 512]].map(|data| device.upload(&data).unwrap());
                let arguments = Arguments::new().pointer(inputs).pointer(outputs);
                device.launch(&module, &format!("call_{name}"), [1; 3], [32, 1, 1], &arguments, &options).unwrap();
                actual.extend(device.download(outputs, 512).unwrap());
                expected.extend(bytes(step.exact(warp).as_flattened()));
            }
            // The sum passes through f32, so an f16 result is rounded twice. AMD's own steps also truncate in f32.
            let floor = if range == Range::Ordinary { 1.0 } else { 0.5_f64.powi(10) };
            let (lane, limit) = match (step.sum, matrix) {
                (Sum::F16, _) => (Lane::Half(floor), 1.0),
                (Sum::F32, MatrixMode::Exact) => (Lane::Float(floor), 0.0),
                (Sum::F32, MatrixMode::Hardware) => (Lane::Float(floor * 8.0), 4.0),
            };
            let distance = lane.compare(&expected, &actual);
            println!("{target} {name} {range:?} {matrix}: {distance}");
            assert!(distance.largest <= limit, "{target} {name} {range:?} {matrix}: {distance}");
            assert!(
                step.sum == Sum::F32 || distance.different * 200 < distance.values,
                "{target} {name} {range:?}: {distance}"
            );
        }
    }
}

#[test]
fn the_bitcode_converts_every_e4m3_and_every_half() {
    ["gfx1201"].iter().chain(rdna3_targets()).for_each(|target| check_conversions(target));
}

fn check_conversions(target: &str) {
    let folder = tempfile::tempdir().unwrap();
    let object = compile(folder.path(), target, "d4r_", "", bitcode(target));
    let listing = output_of(Command::new("llvm-objdump-22").arg("-d").arg(&object));
    // RDNA4 has instructions for this.
    assert_eq!(["v_cvt_pk_fp8_f32", "v_cvt_pk_f32_fp8"].map(|name| listing.contains(name)), [target == "gfx1201"; 2]);
    let mut device = Device::new();
    let module = device.load(&CodeObject::read(object).unwrap()).unwrap();
    let mut run = |name: &str, arguments: &dyn Fn(u16, u16) -> [u32; 2], expected: &dyn Fn(u16, u16, u32) -> bool| {
        let pairs: Vec<_> = (0..=u16::MAX).map(|code| (code, code.wrapping_mul(40503))).collect();
        let thread =
            |&(low, high)| arguments(low, high).into_iter().chain([0]).flat_map(|word| u128::from(word).to_le_bytes());
        let [inputs, outputs] =
            [pairs.iter().flat_map(thread).collect(), vec![0; 16 << 16]].map(|data| device.upload(&data).unwrap());
        let arguments = Arguments::new().pointer(inputs).pointer(outputs);
        device
            .launch(&module, &format!("call_{name}"), [2048, 1, 1], [32, 1, 1], &arguments, &Default::default())
            .unwrap();
        for (&(low, high), bytes) in pairs.iter().zip(device.download(outputs, 16 << 16).unwrap().as_chunks().0) {
            assert!(
                expected(low, high, u128::from_le_bytes(*bytes) as u32),
                "{target} {name} {low:#x} {high:#x}: {bytes:x?}"
            );
        }
    };
    let narrow = |code| u32::from(E4m3::from_f16(F16::from_bits(code)).to_bits());
    let is_narrowed = |low, high, found| found == narrow(low) | narrow(high) << 8;
    run("d4r_e4m3_of_halves", &|low, high| [u32::from(low) | u32::from(high) << 16, 0], &is_narrowed);
    run(
        "d4r_e4m3_of_floats",
        &|low, high| [high, low].map(|code| F16::from_bits(code).to_f32().to_bits()),
        &is_narrowed,
    );
    run("d4r_halves_of_e4m3", &|pair, _| [pair.into(), 0], &|pair, _, found| {
        pair.to_le_bytes().into_iter().zip([found as u16, (found >> 16) as u16]).all(|(code, found)| {
            let wanted = E4m3::from_bits(code).to_f16();
            if wanted.is_nan() { F16::from_bits(found).is_nan() } else { wanted.to_bits() == found }
        })
    });
}

/// ZLUDA's LLVM is older than ours, and refuses bitcode with an attribute that it does not know.
#[test]
fn the_bitcode_has_no_attribute_newer_than_llvm_17() {
    const LAST_KNOWN: u64 = 87;
    for target in ["gfx1200", "gfx1201"].iter().chain(rdna3_targets()) {
        let dump = output_of(Command::new("llvm-bcanalyzer-22").arg("--dump").arg(bitcode(target)));
        let groups = dump.split("PARAMATTR_GROUP_BLOCK_ID").nth(1).unwrap();
        let mut keys = Vec::new();
        for record in groups.lines().filter(|line| line.contains("<ENTRY")) {
            let fields = record.split('=').skip(3).map(|field| field.split([' ', '/']).next().unwrap().parse::<u64>());
            let mut fields = fields.map(Result::unwrap);
            // Forms 0 and 1 are a key without and with a value. 3 and 4 are strings, which come last.
            while let Some(form) = fields.next().filter(|form| !matches!(form, 3 | 4)) {
                assert!(form <= 1, "an attribute of form {form}");
                keys.extend(fields.next());
                fields.by_ref().take(form as usize).for_each(drop);
            }
        }
        assert!(!keys.is_empty() && keys.iter().all(|&key| key <= LAST_KNOWN), "{keys:?}");
    }
}
