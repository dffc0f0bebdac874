//! The loader against AMD's real runtime for Linux, and our layouts against its header.
#![cfg(target_os = "linux")]

use std::fmt::Write;
use std::process::Command;

use d4r_harness::{Process, output_of, tool};
use d4r_hip::{Error, Memory, Runtime, Stream, properties};

#[test]
fn the_real_runtime_loads_and_finds_no_device() {
    let root = tool("hip");
    // It is built for a newer C library than Debian 12's, so the test runs under that library's loader.
    let lib = root.join("lib");
    let process = Process::new().launcher([lib.join("ld-linux-x86-64.so.2"), "--library-path".into(), lib]);
    // No card has this number, which hides any that the machine does have.
    process.env("HIP_VISIBLE_DEVICES", "-1").run(|| {
        let runtime = Runtime::load(&root).unwrap();
        assert_eq!(runtime.devices().unwrap(), []);
        assert!(matches!(runtime.dlss_device(), Err(Error::NoDevice)));
        assert!(matches!(Memory::new(&runtime, 16), Err(Error::Call { function: "hipMalloc", .. })));
        assert!(matches!(Stream::new(&runtime), Err(Error::Call { function: "hipStreamCreateWithFlags", .. })));
    });
}

#[test]
fn the_layouts_are_those_of_hips_header() {
    let mut source = format!(
        "#include <stddef.h>
         #include <hip/hip_runtime_api.h>
         typedef hipDeviceProp_tR0600 P;
         static_assert(sizeof(P) == {} && alignof(P) == 8);
         static_assert(sizeof(hipError_t) == 4 && hipSuccess == 0 && hipErrorNoDevice == 100);
         hipError_t (*init)(unsigned) = hipInit;
         hipError_t (*count)(int*) = hipGetDeviceCount;
         hipError_t (*properties)(P*, int) = hipGetDevicePropertiesR0600;
         const char* (*name)(hipError_t) = hipGetErrorName;
         static_assert(hipErrorNotFound == 500 && hipStreamDefault == 0 && hipStreamNonBlocking == 1);
         hipError_t (*set_device)(int) = hipSetDevice;
         hipError_t (*allocate)(void**, size_t) = hipMalloc;
         hipError_t (*release)(void*) = hipFree;
         hipError_t (*to_device)(void*, void*, size_t) = hipMemcpyHtoD;
         hipError_t (*to_host)(void*, void*, size_t) = hipMemcpyDtoH;
         hipError_t (*load)(hipModule_t*, const void*) = hipModuleLoadData;
         hipError_t (*unload)(hipModule_t) = hipModuleUnload;
         hipError_t (*function)(hipFunction_t*, hipModule_t, const char*) = hipModuleGetFunction;
         hipError_t (*global)(void**, size_t*, hipModule_t, const char*) = hipModuleGetGlobal;
         typedef unsigned U;
         hipError_t (*launch)(hipFunction_t, U, U, U, U, U, U, U, hipStream_t, void**, void**) = hipModuleLaunchKernel;
         hipError_t (*new_stream)(hipStream_t*, U) = hipStreamCreateWithFlags;
         hipError_t (*on_stream[])(hipStream_t) = {{hipStreamDestroy, hipStreamSynchronize}};
         hipError_t (*new_event)(hipEvent_t*) = hipEventCreate;
         hipError_t (*on_event[])(hipEvent_t) = {{hipEventDestroy, hipEventSynchronize}};
         hipError_t (*record)(hipEvent_t, hipStream_t) = hipEventRecord;
         hipError_t (*elapsed)(float*, hipEvent_t, hipEvent_t) = hipEventElapsedTime;
         hipError_t (*version)(int*) = hipRuntimeGetVersion;
         hipError_t (*memory_info)(size_t*, size_t*) = hipMemGetInfo;
         hipError_t (*import)(hipExternalMemory_t*, const hipExternalMemoryHandleDesc*) = hipImportExternalMemory;
         hipError_t (*map)(void**, void*, const hipExternalMemoryBufferDesc*) = hipExternalMemoryGetMappedBuffer;
         hipError_t (*fence)(void**, const hipExternalSemaphoreHandleDesc*) = hipImportExternalSemaphore;
         hipError_t (*destroy[])(void*) = {{hipDestroyExternalMemory, hipDestroyExternalSemaphore}};
         hipError_t (*wait)(void* const*, const hipExternalSemaphoreWaitParams*, U, hipStream_t) =
             hipWaitExternalSemaphoresAsync;
         hipError_t (*signal)(void* const*, const hipExternalSemaphoreSignalParams*, U, hipStream_t) =
             hipSignalExternalSemaphoresAsync;
         static_assert(HIP_VERSION == HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH);
         #define IS(marker, value) static_assert(__builtin_constant_p(1) ? (size_t)marker == value : false);
         IS(HIP_LAUNCH_PARAM_BUFFER_POINTER, 1) IS(HIP_LAUNCH_PARAM_BUFFER_SIZE, 2) IS(HIP_LAUNCH_PARAM_END, 3)\n",
        properties::SIZE
    );
    for properties::Field { name, offset, size } in properties::FIELDS.iter().chain(&d4r_hip::Abilities::FIELDS) {
        writeln!(source, "static_assert(offsetof(P, {name}) == {offset} && sizeof(P::{name}) == {size});").unwrap();
    }
    for (expression, value) in d4r_hip::external::LAYOUT {
        writeln!(source, "static_assert({expression} == {value});").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("layouts.cpp");
    std::fs::write(&file, source).unwrap();
    let flags = ["-fsyntax-only", "-std=c++17", "-D__HIP_PLATFORM_AMD__", "-I"];
    output_of(Command::new("clang-22").args(flags).arg(tool("hip").join("include")).arg(&file));
}
