//! The exports, and the lookup that bypasses anything in front of them.

use std::sync::atomic::Ordering::Relaxed;

use crate::hip::hip;
use crate::probes::SKIP_LAUNCHES;
use crate::state::*;
use crate::{contexts, memory, modules};

macro_rules! exports {
    (
        own { $($own:ident($($argument:ident: $type:ty),*) = $body:expr;)* }
        hip { $($thin:ident($($word:ident),*) = $hip:ident;)* }
        stubs { $($stub:ident)* }
    ) => {
        $(#[unsafe(no_mangle)]
        extern "C" fn $own($($argument: $type),*) -> i32 {
            call(stringify!($own), $body)
        })*
        $(#[unsafe(no_mangle)]
        extern "C" fn $thin($($word: u64),*) -> i32 {
            call(stringify!($thin), |_| hip(stringify!($hip), &[$($word),*]))
        })*
        $(#[unsafe(no_mangle)]
        extern "C" fn $stub() -> i32 {
            call("stub", |_| Err(NOT_SUPPORTED))
        })*

        fn address_of(name: &str) -> Option<*const ()> {
            match name {
                $(stringify!($own) => Some($own as *const ()),)*
                $(stringify!($thin) => Some($thin as *const ()),)*
                $(stringify!($stub) => Some($stub as *const ()),)*
                "cuLaunchKernel" => Some(cuLaunchKernel as *const ()),
                _ => None,
            }
        }
    };
}

exports! {
    own {
        cuDriverGetVersion(version: At) = |_| version.set(13000_i32);
        cuGetErrorString(_code: i32, text: At) = |_| text.set(c"an error of the stand-in ZLUDA".as_ptr());
        cuGetProcAddress(name: At, out: At, version: i32, _flags: u64) = |_| look_up(name, out, version);
        cuGetProcAddress_v2(name: At, out: At, version: i32, _flags: u64, status: At) = |_| {
            let outcome = look_up(name, out, version);
            _ = status.set(u32::from(outcome.is_err()));
            outcome
        };
        cuGetExportTable(table: At, _id: At) = |_| table.set(&[0_u64; 4]);

        cuDeviceGet(out: At, ordinal: i32) = |_| contexts::device(ordinal).and_then(|_| out.set(ordinal));
        cuDeviceGetName(name: At, length: i32, device: i32) = |_| contexts::name(name, length, device);
        cuDeviceGetLuid(luid: At, mask: At, device: i32) = |_| contexts::luid(luid, mask, device);
        cuDeviceGetUuid(uuid: At, device: i32) = |_| contexts::uuid(uuid, device);
        cuDeviceGetUuid_v2(uuid: At, device: i32) = |_| contexts::uuid(uuid, device);
        cuDeviceGetAttribute(value: At, which: u32, device: i32) = |_| contexts::attribute(value, which, device);
        cuDevicePrimaryCtxRetain(out: At, device: i32) = |state| contexts::retain(state, out, device);
        cuDevicePrimaryCtxRelease_v2(device: i32) = |state| contexts::release(state, device);
        cuDevicePrimaryCtxReset(device: i32) = |state| contexts::reset(state, device);
        cuDevicePrimaryCtxGetState(device: i32, flags: At, is_active: At) = |state| {
            flags.set(0_u32)?;
            is_active.set(i32::from(state.primaries.get(&device).is_some_and(|&(_, count)| count > 0)))
        };
        cuCtxCreate_v2(out: At, _flags: u32, device: i32) = |state| contexts::create(state, out, device);
        cuCtxCreate_v4(out: At, _parameters: At, _flags: u32, device: i32) = |state| contexts::create(state, out, device);
        cuCtxSynchronize_v2(context: u64) = |state| {
            state.contexts.get(&context).ok_or(INVALID_VALUE)?;
            hip("hipDeviceSynchronize", &[])
        };
        cuCtxDestroy_v2(context: u64) = |state| contexts::destroy(state, context);
        cuCtxPushCurrent_v2(context: u64) = |state| contexts::push(state, context);
        cuCtxPopCurrent_v2(out: At) = |state| contexts::pop(state).map(|context| _ = out.set(context));
        cuCtxSetCurrent(context: u64) = |state| match context {
            0 => contexts::pop(state).map(drop).or(Ok(())),
            _ => contexts::push(state, context),
        };
        cuCtxGetCurrent(out: At) = |_| out.set(contexts::top());
        cuCtxGetDevice(out: At) = |state| out.set(state.contexts[&contexts::current(state)?]);

        cuMemAlloc_v2(out: At, bytes: u64) = |state| memory::allocate(state, out, bytes);
        cuMemAllocPitch_v2(out: At, pitch: At, width: u64, height: u64, _element: u32) = |state| {
            pitch.set(width.next_multiple_of(256))?;
            memory::allocate(state, out, width.next_multiple_of(256) * height)
        };
        cuMemHostAlloc(out: At, bytes: usize, _flags: u32) = |state| memory::allocate_host(state, out, bytes);
        cuMemFreeHost(address: u64) = |state| state.host_memory.remove(&address).map(drop).ok_or(INVALID_VALUE);
        cuMemcpyAsync(to: u64, from: u64, bytes: u64, stream: u64) =
            |_| hip("hipMemcpyAsync", &[to, from, bytes, 4, stream]);
        cuMemsetD2D32_v2(to: u64, pitch: u64, value: u32, width: u64, height: u64) =
            |_| (0..height).try_for_each(|row| hip("hipMemsetD8", &[to + row * pitch, (value & 0xFF).into(), width]));
        cuMemcpy2D_v2(copy: At) = |_| memory::copy_2d(copy);

        cuModuleLoadData(out: At, image: At) = |state| modules::load(state, out, image);
        cuModuleLoadDataEx(out: At, image: At) = |state| modules::load(state, out, image);
        cuModuleUnload(module: u64) = |state| modules::unload(state, module);
        cuModuleGetFunction(out: At, module: u64, name: At) = |state| modules::find(state, out, module, name);
        cuFuncGetAttribute(value: At, _which: u32, function: u64) = |state| {
            modules::function(state, function);
            value.set(256_i32)
        };
        cuFuncSetAttribute(function: u64) = |state| {
            modules::function(state, function);
            Ok(())
        };
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks: At, function: u64) = |state| {
            modules::function(state, function);
            blocks.set(1_i32)
        };
    }
    hip {
        cuInit(flags) = hipInit;
        cuDeviceGetCount(count) = hipGetDeviceCount;
        cuCtxSynchronize() = hipDeviceSynchronize;
        cuStreamCreate(out, flags) = hipStreamCreateWithFlags;
        cuStreamDestroy_v2(stream) = hipStreamDestroy;
        cuStreamSynchronize(stream) = hipStreamSynchronize;
        cuStreamWaitEvent(stream, event, flags) = hipStreamWaitEvent;
        cuEventCreate(out) = hipEventCreate;
        cuEventDestroy_v2(event) = hipEventDestroy;
        cuEventRecord(event, stream) = hipEventRecord;
        cuEventSynchronize(event) = hipEventSynchronize;
        cuEventElapsedTime(out, start, end) = hipEventElapsedTime;
        cuMemFree_v2(address) = hipFree;
        cuMemGetAddressRange_v2(base, size, address) = hipMemGetAddressRange;
        cuMemcpyHtoD_v2(to, from, bytes) = hipMemcpyHtoD;
        cuMemcpyHtoDAsync_v2(to, from, bytes, stream) = hipMemcpyHtoDAsync;
        cuMemcpyDtoH_v2(to, from, bytes) = hipMemcpyDtoH;
        cuMemcpyDtoHAsync_v2(to, from, bytes, stream) = hipMemcpyDtoHAsync;
        cuMemcpyDtoD_v2(to, from, bytes) = hipMemcpyDtoD;
        cuMemcpyDtoDAsync_v2(to, from, bytes, stream) = hipMemcpyDtoDAsync;
        cuMemsetD8_v2(to, value, count) = hipMemsetD8;
        cuMemsetD8Async(to, value, count, stream) = hipMemsetD8Async;
        cuMemsetD16_v2(to, value, count) = hipMemsetD16;
        cuMemsetD16Async(to, value, count, stream) = hipMemsetD16Async;
        cuMemsetD32_v2(to, value, count) = hipMemsetD32;
        cuMemsetD32Async(to, value, count, stream) = hipMemsetD32Async;
        cuArrayCreate_v2(out, descriptor) = hipArrayCreate;
        cuArray3DCreate_v2(out, descriptor) = hipArray3DCreate;
        cuArrayDestroy(array) = hipArrayDestroy;
        cuTexObjectCreate(out, resource, sampling, view) = hipTexObjectCreate;
        cuTexObjectDestroy(texture) = hipTexObjectDestroy;
    }
    stubs {
        cuCtxCreate cuCtxCreate_v3 cuCtxDestroy cuCtxPushCurrent cuCtxPopCurrent cuMemAlloc cuMemFree cuMemcpyHtoD
        cuMemcpyDtoH cuMemcpyHtoDAsync cuMemcpy2D cuArrayCreate cuArray3DCreate cuArrayGetDescriptor cuMemAllocHost
        cuMemAllocHost_v2 cuArrayGetDescriptor_v2 cuArray3DGetDescriptor_v2 cuTexObjectGetResourceDesc
        cuSurfObjectCreate cuSurfObjectDestroy cuSurfObjectGetResourceDesc cuMipmappedArrayDestroy
        cuDestroyExternalMemory cuImportExternalMemory cuStreamGetFlags cuStreamGetPriority cuMemsetD2D8_v2
        cuOccupancyMaxActiveBlocksPerMultiprocessor cuMemcpy2DAsync_v2 cuFuncGetName cuGetErrorName
        cuDevicePrimaryCtxReset_v2 cuMemcpy cuCtxGetFlags cuDeviceGetByPCIBusId cuLaunchHostFunc
        cuLaunchCooperativeKernel cuOccupancyMaxActiveClusters cuTensorMapEncodeTiled cuLinkCreate_v2 cuLinkAddData_v2
        cuLinkAddFile_v2 cuLinkComplete cuLinkDestroy
    }
}

/// Apart from the table, so that a benchmark can skip the frame around a call.
#[unsafe(no_mangle)]
extern "C" fn cuLaunchKernel(
    function: u64,
    gx: u32,
    gy: u32,
    gz: u32,
    bx: u32,
    by: u32,
    bz: u32,
    shared_bytes: u32,
    stream: u64,
    parameters: At,
    extra: At,
) -> i32 {
    if !extra.is_null() {
        return NOT_SUPPORTED;
    }
    if SKIP_LAUNCHES.load(Relaxed) {
        return 0;
    }
    let geometry = d4r_hip::Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes };
    call("cuLaunchKernel", |state| modules::launch(state, function, geometry, stream, parameters))
}

/// Stock ZLUDA lacks this export, and an answer of 0 means the same. The hash is FNV-1a 64.
#[unsafe(no_mangle)]
extern "C" fn d4r_zluda_set_bitcode(data: At, size: usize) -> u64 {
    let is_patched = std::env::var_os("STANDIN_ZLUDA_PATCHED").is_some();
    let Some(bytes) = data.bytes(size).ok().filter(|bytes| is_patched && bytes.starts_with(b"BC\xC0\xDE")) else {
        return 0;
    };
    bytes.iter().fold(0xCBF2_9CE4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

fn look_up(name: At, out: At, version: i32) -> Status {
    let name = name.text()?;
    let second = if name == "cuCtxSynchronize" { 13000 } else { 3020 };
    let versions = [(12050, "_v4"), (11040, "_v3"), (second, "_v2"), (i32::MIN, "")];
    let versions = versions.into_iter().filter(|&(since, _)| version >= since);
    let address = versions.filter_map(|(_, suffix)| address_of(&format!("{name}{suffix}"))).next();
    out.set(address.unwrap_or_default())?;
    address.map(drop).ok_or(NOT_FOUND)
}
