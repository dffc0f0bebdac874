//! The table and the structures against NVIDIA's `cuda.h` and AMD's `hip_runtime_api.h`.

use std::fs;
use std::mem::offset_of;
use std::process::Command;

use d4r_harness::{Process, output_of, tool};
use nvcuda::abi::*;
use nvcuda::{ENTRY_POINTS, SUPERSEDED, is_withheld};

/// Assertions that each C type has our type's size, and each C member our member's offset.
macro_rules! layout {
    ($ours:ty = $theirs:expr => $($($member:ident).+: $name:literal),*) => {
        $theirs.map(|theirs: &str| {
            format!("static_assert(sizeof({theirs}) == {});\n", size_of::<$ours>())
                $(+ &format!("static_assert(offsetof({theirs}, {}) == {});\n", $name, offset_of!($ours, $($member).+)))*
        }).concat()
    };
}

fn compile(source: &str) {
    let scratch = Process::new();
    let file = scratch.folder().join("check.cpp");
    fs::write(&file, source).unwrap();
    let mut clang = Command::new("clang-22");
    clang.args(["-fsyntax-only", "-std=c++17", "-D__HIP_PLATFORM_AMD__", "-Wno-deprecated-declarations"]);
    output_of(clang.arg("-I").arg(tool("hip").join("include")).arg("-I").arg(tool("cuda").join("include")).arg(file));
}

#[test]
fn the_structures_are_those_of_both_headers() {
    let layouts = [
        layout!(ArrayDescriptor = ["CUDA_ARRAY_DESCRIPTOR", "HIP_ARRAY_DESCRIPTOR"] =>
            width: "Width", height: "Height", format: "Format", channels: "NumChannels"),
        layout!(Array3dDescriptor = ["CUDA_ARRAY3D_DESCRIPTOR", "HIP_ARRAY3D_DESCRIPTOR"] =>
            width: "Width", height: "Height", depth: "Depth", format: "Format", channels: "NumChannels",
            flags: "Flags"),
        layout!(ResourceDescriptor = ["CUDA_RESOURCE_DESC", "HIP_RESOURCE_DESC"] =>
            kind: "resType", handle: "res.array.hArray", format: "res.linear.format", format: "res.pitch2D.format",
            channels: "res.linear.numChannels", channels: "res.pitch2D.numChannels", flags: "flags"),
        layout!(TextureDescriptor = ["CUDA_TEXTURE_DESC", "HIP_TEXTURE_DESC"] =>),
        layout!(Copy2d = ["CUDA_MEMCPY2D", "hip_Memcpy2D"] =>
            from.x: "srcXInBytes", from.y: "srcY", from.kind: "srcMemoryType", from.host: "srcHost",
            from.device: "srcDevice", from.array: "srcArray", from.pitch: "srcPitch", to.x: "dstXInBytes",
            to.kind: "dstMemoryType", to.array: "dstArray", to.pitch: "dstPitch", width: "WidthInBytes",
            height: "Height"),
        layout!(Copy3d = ["CUDA_MEMCPY3D"] =>
            from.kind: "srcMemoryType", from.array: "srcArray", to.kind: "dstMemoryType", to.array: "dstArray"),
        layout!(LaunchConfig = ["CUlaunchConfig"] =>
            grid: "gridDimX", block: "blockDimX", shared_bytes: "sharedMemBytes", stream: "hStream",
            attribute_count: "numAttrs"),
    ];
    let numbers = "
        static_assert(CU_RESOURCE_TYPE_ARRAY == 0 && CU_RESOURCE_TYPE_LINEAR == 2 && CU_RESOURCE_TYPE_PITCH2D == 3);
        static_assert(CU_MEMORYTYPE_HOST == 1 && CU_MEMORYTYPE_DEVICE == 2 && CU_MEMORYTYPE_ARRAY == 3);
        static_assert(CU_AD_FORMAT_UNORM_INT_101010_2 == 80 && CU_AD_FORMAT_UNORM_INT8X1 == 192);
        static_assert(CU_AD_FORMAT_UNORM_INT16X2 == 196 && CU_AD_FORMAT_SNORM_INT8X4 == 200);
        static_assert(CU_AD_FORMAT_SNORM_INT16X4 == 203 && HIP_AD_FORMAT_FLOAT == 32);
        static_assert(HIP_AD_FORMAT_UNSIGNED_INT8 == 1 && HIP_AD_FORMAT_UNSIGNED_INT16 == 2);
        static_assert(HIP_AD_FORMAT_SIGNED_INT8 == 8 && HIP_AD_FORMAT_SIGNED_INT16 == 9);
        static_assert(CU_LAUNCH_PARAM_END_AS_INT == 0 && CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT == 1);
        static_assert(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT == 2 && CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM == 2);
        static_assert(sizeof(hipResourceDesc) == 64 && offsetof(hipResourceDesc, res.array.array) == 8);
        static_assert(hipResourceTypeArray == 0 && (int)HIP_FUNC_ATTRIBUTE_NUM_REGS == CU_FUNC_ATTRIBUTE_NUM_REGS);";
    compile(&format!(
        "#include <stddef.h>\n#include <cuda.h>\n#include <hip/hip_runtime_api.h>\n{}{numbers}",
        layouts.concat()
    ));
}

#[test]
fn each_row_has_the_arguments_that_cuda_h_gives_it() {
    // NVIDIA's own switch declares the older versions too.
    let mut source = "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>
        template <unsigned long...> struct Sizes {};
        template <class... A> Sizes<sizeof(A)...> sizes(CUresult (*)(A...));\n"
        .to_owned();
    for entry in ENTRY_POINTS {
        let sizes = format!("{:?}", entry.argument_sizes).replace('[', "<").replace(']', ">");
        source += &format!("static_assert(__is_same(decltype(sizes({})), Sizes{sizes}));\n", entry.name);
    }
    compile(&source);
}

#[test]
fn no_function_of_cuda_h_gets_past_the_table() {
    let header = fs::read_to_string(tool("cuda").join("include/cuda.h")).unwrap();
    let declarations =
        header.split("CUresult CUDAAPI ").skip(1).filter_map(|rest| rest.split(';').next()?.split_once('('));
    let mut guarded = 0;
    for (name, arguments) in declarations.map(|(name, arguments)| (name.trim(), arguments)) {
        let row = |name: &str| ENTRY_POINTS.iter().find(|entry| entry.name == name || entry.alias == Some(name));
        let takes = ["CUfunction ", "CUmodule ", "KERNEL_NODE_PARAMS", "CUgraphNodeParams", "CUDA_LAUNCH_PARAMS"];
        if takes.iter().any(|kind| arguments.replace("CUfunction *", "").replace("CUmodule *", "").contains(kind)) {
            assert!(row(name).map_or(is_withheld(name), |entry| entry.is_handled), "{name} could get our handles");
            guarded += 1;
        }
        // A later version of a name in the table must be noticed, unless its signature is the same.
        if let Some((base, _)) = name.split_once("_v").filter(|(base, _)| row(base).is_some() && row(name).is_none()) {
            assert!(SUPERSEDED.iter().any(|(old, _)| *old == base) || base == "cuEventElapsedTime", "{name}");
        }
    }
    assert!(guarded > 40, "{guarded}");
}

#[test]
fn each_error_of_cuda_h_has_its_name() {
    crate::client::machine().run(|| {
        let header = fs::read_to_string(tool("cuda").join("include/cuda.h")).unwrap();
        let rows = header.lines().filter_map(|line| line.trim().trim_end_matches(',').split_once('='));
        let errors: Vec<_> = rows.filter(|(name, _)| name.starts_with("CUDA_ERROR_")).collect();
        assert!(errors.len() > 90);
        for (name, code) in errors {
            assert_eq!(crate::gaps::error_name(code.trim().parse().unwrap()).as_deref(), Some(name.trim()));
        }
    });
}
