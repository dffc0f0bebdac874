//! Every entry point. A row without a handler goes to the backend's function of the same name.
//!
//! An unversioned alias has the meaning of its row. ZLUDA's own unversioned exports are stubs, and are never called.
#![allow(non_snake_case, clippy::too_many_arguments, reason = "CUDA's own names and signatures")]

use std::sync::atomic::AtomicBool;

use d4r_hip::library::Library;

use crate::abi::*;
use crate::error::{Error, NOT_INITIALIZED, NOT_SUPPORTED, Result};
use crate::exports::{EntryPoint, entry_points, row, serve};
use crate::layer::Layer;
use crate::pointers::{In, Opaque, Out, Text};
use crate::{arrays, context, copies, functions, gaps, launch, lookup, modules, objects};

entry_points! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: Opaque);
    cuGetErrorName(code: i32, text: Out<Text>) => gaps::error_name;
    cuGetErrorString(code: i32, text: Out<Text>) => gaps::error_string;
    cuGetProcAddress(name: Text, function: Out<usize>, version: i32, flags: u64) => lookup::find;
    cuGetProcAddress_v2(name: Text, function: Out<usize>, version: i32, flags: u64, status: Out<u32>)
        => lookup::find_with_status;
    cuGetExportTable(table: Opaque, id: In<[u8; 16]>) => lookup::export_table;

    cuDeviceGet(device: Opaque, ordinal: i32);
    cuDeviceGetCount(count: Opaque);
    cuDeviceGetName(name: Opaque, length: i32, device: i32);
    cuDeviceGetAttribute(value: Opaque, attribute: u32, device: i32);
    cuDeviceGetLuid(luid: Opaque, node_mask: Opaque, device: i32);
    cuDeviceGetUuid(uuid: Opaque, device: i32);
    cuDeviceGetUuid_v2(uuid: Opaque, device: i32);
    cuDeviceGetPCIBusId(text: Opaque, length: i32, device: i32);
    cuDeviceGetByPCIBusId(device: Opaque, text: Text);
    cuDeviceGetProperties(properties: Opaque, device: i32);
    cuDeviceComputeCapability(major: Opaque, minor: Opaque, device: i32);
    cuDeviceTotalMem_v2 / cuDeviceTotalMem(bytes: Opaque, device: i32);

    cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) => context::retain_primary;
    cuDevicePrimaryCtxRelease_v2 / cuDevicePrimaryCtxRelease(device: i32) => context::release_primary;
    cuDevicePrimaryCtxReset_v2 / cuDevicePrimaryCtxReset(device: i32) => context::reset_primary;
    cuDevicePrimaryCtxSetFlags_v2 / cuDevicePrimaryCtxSetFlags(device: i32, flags: u32);
    cuDevicePrimaryCtxGetState(device: i32, flags: Out<u32>, is_active: Out<i32>);
    cuCtxCreate_v2 / cuCtxCreate(context: Opaque, flags: u32, device: i32);
    cuCtxDestroy_v2 / cuCtxDestroy(context: Handle) => context::destroy;
    cuCtxPushCurrent_v2 / cuCtxPushCurrent(context: Handle);
    cuCtxPopCurrent_v2 / cuCtxPopCurrent(context: Out<Handle>);
    cuCtxGetCurrent(context: Out<Handle>);
    cuCtxSetCurrent(context: Handle) => context::set_current;
    cuCtxGetDevice(device: Out<i32>);
    cuCtxGetApiVersion(context: Handle, version: Opaque);
    cuCtxGetFlags(flags: Opaque);
    cuCtxGetLimit(value: Opaque, limit: u32);
    cuCtxSetLimit(limit: u32, value: usize);
    cuCtxGetStreamPriorityRange(least: Opaque, greatest: Opaque);
    cuCtxSynchronize();

    cuStreamCreate(stream: Opaque, flags: u32);
    cuStreamCreateWithPriority(stream: Opaque, flags: u32, priority: i32);
    cuStreamDestroy_v2 / cuStreamDestroy(stream: Handle);
    cuStreamGetFlags(stream: Handle, flags: Out<u32>) => gaps::stream_flags;
    cuStreamGetPriority(stream: Handle, priority: Out<i32>) => gaps::stream_priority;
    cuStreamQuery(stream: Handle);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    cuEventCreate(event: Opaque, flags: u32);
    cuEventDestroy_v2 / cuEventDestroy(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: Opaque, start: Handle, end: Handle);

    cuMemGetInfo_v2 / cuMemGetInfo(free: Opaque, total: Opaque);
    cuMemAlloc_v2 / cuMemAlloc(address: Opaque, bytes: usize);
    cuMemAllocPitch_v2 / cuMemAllocPitch(address: Opaque, pitch: Opaque, width: usize, height: usize, element: u32);
    cuMemFree_v2 / cuMemFree(address: Handle) => copies::free;
    cuMemGetAddressRange_v2 / cuMemGetAddressRange(base: Out<Handle>, bytes: Out<usize>, address: Handle);
    cuMemAllocHost_v2 / cuMemAllocHost(address: Opaque, bytes: usize) => gaps::allocate_host;
    cuMemHostAlloc(address: Opaque, bytes: usize, flags: u32);
    cuMemHostGetDevicePointer_v2 / cuMemHostGetDevicePointer(address: Opaque, host: Opaque, flags: u32);
    cuMemFreeHost(address: Opaque);
    cuPointerGetAttribute(value: Opaque, attribute: u32, address: Handle);
    cuMemcpy(to: Handle, from: Handle, bytes: usize) => copies::any;
    cuMemcpyAsync(to: Handle, from: Handle, bytes: usize, stream: Handle) => copies::any_async;
    cuMemcpyHtoD_v2 / cuMemcpyHtoD(to: Handle, from: Opaque, bytes: usize) => copies::upload;
    cuMemcpyHtoDAsync_v2 / cuMemcpyHtoDAsync(to: Handle, from: Opaque, bytes: usize, stream: Handle)
        => copies::upload_async;
    cuMemcpyDtoD_v2 / cuMemcpyDtoD(to: Handle, from: Handle, bytes: usize) => copies::within;
    cuMemcpyDtoDAsync_v2 / cuMemcpyDtoDAsync(to: Handle, from: Handle, bytes: usize, stream: Handle)
        => copies::within_async;
    cuMemcpyDtoH_v2 / cuMemcpyDtoH(to: Opaque, from: Handle, bytes: usize);
    cuMemcpyDtoHAsync_v2 / cuMemcpyDtoHAsync(to: Opaque, from: Handle, bytes: usize, stream: Handle);
    cuMemcpy2D_v2 / cuMemcpy2D(copy: In<Copy2d>) => copies::pitched;
    cuMemcpy2DUnaligned_v2 / cuMemcpy2DUnaligned(copy: In<Copy2d>) => copies::pitched_unaligned;
    cuMemcpy2DAsync_v2 / cuMemcpy2DAsync(copy: In<Copy2d>, stream: Handle) => copies::pitched_async;
    cuMemcpy3D_v2 / cuMemcpy3D(copy: In<Copy3d>) => copies::volume;
    cuMemsetD8_v2 / cuMemsetD8(to: Handle, value: u8, count: usize);
    cuMemsetD16_v2 / cuMemsetD16(to: Handle, value: u16, count: usize);
    cuMemsetD32_v2 / cuMemsetD32(to: Handle, value: u32, count: usize);
    cuMemsetD8Async(to: Handle, value: u8, count: usize, stream: Handle);
    cuMemsetD16Async(to: Handle, value: u16, count: usize, stream: Handle);
    cuMemsetD32Async(to: Handle, value: u32, count: usize, stream: Handle);
    cuMemsetD2D8_v2 / cuMemsetD2D8(to: Handle, pitch: usize, value: u8, width: usize, height: usize) => gaps::fill_rows;
    cuMemsetD2D32_v2 / cuMemsetD2D32(to: Handle, pitch: usize, value: u32, width: usize, height: usize);
    cuMipmappedArrayDestroy(array: Handle) => gaps::destroy_mipmapped;
    cuDestroyExternalMemory(memory: Handle) => gaps::destroy_external;

    cuArrayCreate_v2 / cuArrayCreate(array: Out<Handle>, descriptor: In<ArrayDescriptor>) => arrays::create;
    cuArray3DCreate_v2 / cuArray3DCreate(array: Out<Handle>, descriptor: In<Array3dDescriptor>) => arrays::create_3d;
    cuArrayGetDescriptor_v2 / cuArrayGetDescriptor(descriptor: Out<ArrayDescriptor>, array: Handle) => arrays::describe;
    cuArray3DGetDescriptor_v2 / cuArray3DGetDescriptor(descriptor: Out<Array3dDescriptor>, array: Handle)
        => arrays::describe_3d;
    cuArrayDestroy(array: Handle) => arrays::destroy;
    cuTexObjectCreate(
        texture: Out<Handle>, resource: In<ResourceDescriptor>, sampling: In<TextureDescriptor>, view: Opaque
    ) => objects::create_texture;
    cuTexObjectGetResourceDesc(resource: Out<ResourceDescriptor>, texture: Handle) => objects::texture_resource;
    cuTexObjectGetTextureDesc(sampling: Out<TextureDescriptor>, texture: Handle) => objects::texture_sampling;
    cuTexObjectDestroy(texture: Handle) => objects::destroy_texture;
    cuSurfObjectCreate(surface: Out<Handle>, resource: In<ResourceDescriptor>) => objects::create_surface;
    cuSurfObjectGetResourceDesc(resource: Out<ResourceDescriptor>, surface: Handle) => objects::surface_resource;
    cuSurfObjectDestroy(surface: Handle) => objects::destroy_surface;
    cuTensorMapEncodeTiled(
        map: Opaque, kind: u32, rank: u32, address: Opaque, sizes: Opaque, strides: Opaque, tile: Opaque,
        steps: Opaque, interleave: u32, swizzle: u32, promotion: u32, fill: u32
    );

    cuModuleLoad(module: Out<Handle>, path: Text) => modules::load_file;
    cuModuleLoadData(module: Out<Handle>, image: Opaque) => modules::load;
    cuModuleLoadFatBinary(module: Out<Handle>, image: Opaque) => modules::load;
    cuModuleLoadDataEx(module: Out<Handle>, image: Opaque, count: u32, options: Opaque, values: Opaque)
        => modules::load_with_options;
    cuModuleUnload(module: Handle) => modules::unload;
    cuModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) => modules::function;
    cuModuleGetGlobal_v2 / cuModuleGetGlobal(address: Opaque, bytes: Opaque, module: Handle, name: Text)
        => modules::global;
    cuModuleGetLoadingMode(mode: Opaque);
    cuLinkCreate_v2 / cuLinkCreate(count: u32, options: Opaque, values: Opaque, state: Opaque);
    cuLinkAddData_v2 / cuLinkAddData(
        state: Handle, kind: u32, data: Opaque, bytes: usize, name: Text, count: u32, options: Opaque, values: Opaque
    );
    cuLinkAddFile_v2 / cuLinkAddFile(state: Handle, kind: u32, path: Text, count: u32, options: Opaque, values: Opaque);
    cuLinkComplete(state: Handle, image: Opaque, bytes: Opaque);
    cuLinkDestroy(state: Handle);

    cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle) => functions::attribute;
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32) => functions::set_attribute;
    cuFuncSetCacheConfig(function: Handle, config: u32) => functions::set_cache_config;
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: Out<i32>, function: Handle, threads: i32, shared: usize)
        => functions::occupancy;
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<i32>, function: Handle, threads: i32, shared: usize, flags: u32
    ) => functions::occupancy_with_flags;
    cuOccupancyMaxPotentialBlockSize(
        grid: Opaque, threads: Opaque, function: Handle, shared_for: Opaque, shared: usize, limit: i32
    ) => functions::best_block;
    cuOccupancyMaxActiveClusters(clusters: Opaque, function: Handle, config: Opaque) => functions::clusters;

    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared: u32, stream: Handle, parameters: Opaque, extra: Opaque
    ) => launch::kernel;
    cuLaunchKernelEx(config: In<LaunchConfig>, function: Handle, parameters: Opaque, extra: Opaque)
        => launch::configured;
    cuLaunchCooperativeKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared: u32, stream: Handle, parameters: Opaque
    ) => launch::cooperative;
    cuLaunchHostFunc(stream: Handle, callback: Opaque, data: Opaque);
}
