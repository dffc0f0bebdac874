//! Every entry point, as rows of the form `name / alias (arguments) => handler, on ZLUDA => handler;`.
//!
//! All but the name and the arguments is optional. With no handler, a call goes to the backend's function of the same
//! name. The second handler takes the first one's place in front of ZLUDA, and `stub` there answers 801 without calling
//! ZLUDA's stub, which panics in a debug build. An unversioned alias has the meaning of its row.

/// One row of the table.
pub struct EntryPoint {
    /// The name in `cuda.h`, with its version suffix.
    pub name: &'static str,
    /// The name without the suffix, which is exported too and means the same.
    pub alias: Option<&'static str>,
    /// Each argument's size.
    pub argument_sizes: &'static [usize],
    /// Whether the layer does more than forward it.
    pub is_handled: bool,
    /// Gives the export's address.
    pub address: fn() -> usize,
}

/// Hands the rows to a macro.
macro_rules! with_rows { ($user:ident) => { $user! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: Opaque);
    cuGetErrorName(code: i32, text: Out<Text>) => errors::name;
    cuGetErrorString(code: i32, text: Out<Text>) => errors::text;
    cuGetProcAddress(name: Text, function: Out<usize>, version: i32, flags: u64) => lookup::find;
    cuGetProcAddress_v2(name: Text, function: Out<usize>, version: i32, flags: u64, status: Out<u32>)
        => lookup::find_with_status;
    cuGetExportTable(table: Opaque, id: In<[u8; 16]>) => lookup::export_table;

    cuDeviceGet(device: Opaque, ordinal: i32);
    cuDeviceGetCount(count: Out<i32>);
    cuDeviceGetName(name: Opaque, length: i32, device: i32);
    cuDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32);
    cuDeviceGetLuid(luid: Opaque, node_mask: Opaque, device: i32);
    cuDeviceGetUuid(uuid: Opaque, device: i32);
    cuDeviceGetUuid_v2(uuid: Opaque, device: i32);
    cuDeviceGetPCIBusId(text: Opaque, length: i32, device: i32);
    cuDeviceGetByPCIBusId(device: Out<i32>, text: Text), on ZLUDA => gaps::device_at;
    cuDeviceGetProperties(properties: Opaque, device: i32);
    cuDeviceComputeCapability(major: Opaque, minor: Opaque, device: i32);
    cuDeviceTotalMem_v2 / cuDeviceTotalMem(bytes: Opaque, device: i32);

    cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) => context::retain_primary;
    cuDevicePrimaryCtxRelease_v2 / cuDevicePrimaryCtxRelease(device: i32) => context::release_primary;
    cuDevicePrimaryCtxReset_v2 / cuDevicePrimaryCtxReset(device: i32) => context::reset_primary;
    cuDevicePrimaryCtxSetFlags_v2 / cuDevicePrimaryCtxSetFlags(device: i32, flags: u32);
    cuDevicePrimaryCtxGetState(device: i32, flags: Out<u32>, is_active: Out<i32>);
    cuCtxCreate_v2 / cuCtxCreate(context: Out<Handle>, flags: u32, device: i32), on ZLUDA => context::create;
    cuCtxCreate_v3(context: Out<Handle>, affinities: Opaque, count: i32, flags: u32, device: i32),
        on ZLUDA => context::create_v3;
    cuCtxCreate_v4(context: Out<Handle>, parameters: In<[u64; 3]>, flags: u32, device: i32),
        on ZLUDA => context::create_v4;
    cuCtxDestroy_v2 / cuCtxDestroy(context: Handle) => nvidia::destroy_context, on ZLUDA => context::destroy;
    cuCtxPushCurrent_v2 / cuCtxPushCurrent(context: Handle);
    cuCtxPopCurrent_v2 / cuCtxPopCurrent(context: Out<Handle>);
    cuCtxGetCurrent(context: Out<Handle>);
    cuCtxSetCurrent(context: Handle), on ZLUDA => context::set_current;
    cuCtxGetDevice(device: Out<i32>);
    cuCtxGetApiVersion(context: Handle, version: Opaque);
    cuCtxGetFlags(flags: Out<u32>), on ZLUDA => context::flags;
    cuCtxGetLimit(value: Opaque, limit: u32);
    cuCtxSetLimit(limit: u32, value: usize);
    cuCtxGetStreamPriorityRange(least: Opaque, greatest: Opaque);
    cuCtxSynchronize(), on ZLUDA => waits::synchronize;
    cuCtxSynchronize_v2(context: Handle), on ZLUDA => context::synchronize;

    cuStreamCreate(stream: Out<Handle>, flags: u32), on ZLUDA => waits::create_stream;
    cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32), on ZLUDA => waits::create_ranked_stream;
    cuStreamDestroy_v2 / cuStreamDestroy(stream: Handle), on ZLUDA => waits::destroy_stream;
    cuStreamGetFlags(stream: Handle, flags: Out<u32>), on ZLUDA => gaps::stream_flags;
    cuStreamGetPriority(stream: Handle, priority: Out<i32>), on ZLUDA => gaps::stream_priority;
    cuStreamQuery(stream: Handle), on ZLUDA => waits::query_stream;
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    cuEventCreate(event: Out<Handle>, flags: u32);
    cuEventDestroy_v2 / cuEventDestroy(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle), on ZLUDA => waits::query_event;
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: Opaque, start: Handle, end: Handle), on ZLUDA => waits::elapsed;

    cuMemGetInfo_v2 / cuMemGetInfo(free: Opaque, total: Opaque);
    cuMemAlloc_v2 / cuMemAlloc(address: Opaque, bytes: usize);
    cuMemAllocPitch_v2 / cuMemAllocPitch(address: Opaque, pitch: Opaque, width: usize, height: usize, element: u32);
    cuMemFree_v2 / cuMemFree(address: Handle), on ZLUDA => copies::free;
    cuMemGetAddressRange_v2 / cuMemGetAddressRange(base: Out<Handle>, bytes: Out<usize>, address: Handle);
    cuMemAllocHost_v2 / cuMemAllocHost(address: Opaque, bytes: usize) => gaps::allocate_host;
    cuMemHostAlloc(address: Opaque, bytes: usize, flags: u32);
    cuMemHostGetDevicePointer_v2 / cuMemHostGetDevicePointer(address: Opaque, host: Opaque, flags: u32),
        on ZLUDA => waits::map_host;
    cuMemFreeHost(address: Opaque);
    cuPointerGetAttribute(value: Opaque, attribute: u32, address: Handle);
    cuMemcpy(to: Handle, from: Handle, bytes: usize), on ZLUDA => copies::any;
    cuMemcpyAsync(to: Handle, from: Handle, bytes: usize, stream: Handle), on ZLUDA => copies::any_async;
    cuMemcpyHtoD_v2 / cuMemcpyHtoD(to: Handle, from: Opaque, bytes: usize), on ZLUDA => copies::upload;
    cuMemcpyHtoDAsync_v2 / cuMemcpyHtoDAsync(to: Handle, from: Opaque, bytes: usize, stream: Handle),
        on ZLUDA => copies::upload_async;
    cuMemcpyDtoD_v2 / cuMemcpyDtoD(to: Handle, from: Handle, bytes: usize), on ZLUDA => copies::within;
    cuMemcpyDtoDAsync_v2 / cuMemcpyDtoDAsync(to: Handle, from: Handle, bytes: usize, stream: Handle),
        on ZLUDA => copies::within_async;
    cuMemcpyDtoH_v2 / cuMemcpyDtoH(to: Opaque, from: Handle, bytes: usize);
    cuMemcpyDtoHAsync_v2 / cuMemcpyDtoHAsync(to: Opaque, from: Handle, bytes: usize, stream: Handle),
        on ZLUDA => copies::download_async;
    cuMemcpy2D_v2 / cuMemcpy2D(copy: In<Copy2d>);
    cuMemcpy2DUnaligned_v2 / cuMemcpy2DUnaligned(copy: In<Copy2d>), on ZLUDA => copies::pitched_unaligned;
    cuMemcpy2DAsync_v2 / cuMemcpy2DAsync(copy: In<Copy2d>, stream: Handle), on ZLUDA => copies::pitched_async;
    cuMemcpy3D_v2 / cuMemcpy3D(copy: In<Copy3d>);
    cuMemsetD8_v2 / cuMemsetD8(to: Handle, value: u8, count: usize);
    cuMemsetD16_v2 / cuMemsetD16(to: Handle, value: u16, count: usize);
    cuMemsetD32_v2 / cuMemsetD32(to: Handle, value: u32, count: usize);
    cuMemsetD8Async(to: Handle, value: u8, count: usize, stream: Handle);
    cuMemsetD16Async(to: Handle, value: u16, count: usize, stream: Handle);
    cuMemsetD32Async(to: Handle, value: u32, count: usize, stream: Handle);
    cuMemsetD2D8_v2 / cuMemsetD2D8(to: Handle, pitch: usize, value: u8, width: usize, height: usize),
        on ZLUDA => fills::rows_8;
    cuMemsetD2D16_v2 / cuMemsetD2D16(to: Handle, pitch: usize, value: u16, width: usize, height: usize),
        on ZLUDA => fills::rows_16;
    cuMemsetD2D32_v2 / cuMemsetD2D32(to: Handle, pitch: usize, value: u32, width: usize, height: usize),
        on ZLUDA => fills::rows_32;
    cuMemsetD2D8Async(to: Handle, pitch: usize, value: u8, width: usize, height: usize, stream: Handle),
        on ZLUDA => fills::rows_8_async;
    cuMemsetD2D16Async(to: Handle, pitch: usize, value: u16, width: usize, height: usize, stream: Handle),
        on ZLUDA => fills::rows_16_async;
    cuMemsetD2D32Async(to: Handle, pitch: usize, value: u32, width: usize, height: usize, stream: Handle),
        on ZLUDA => fills::rows_32_async;
    cuMipmappedArrayDestroy(array: Handle), on ZLUDA => gaps::never_created;
    cuDestroyExternalMemory(memory: Handle), on ZLUDA => gaps::never_created;

    cuArrayCreate_v2 / cuArrayCreate(array: Out<Handle>, descriptor: In<ArrayDescriptor>), on ZLUDA => arrays::create;
    cuArray3DCreate_v2 / cuArray3DCreate(array: Out<Handle>, descriptor: In<Array3dDescriptor>),
        on ZLUDA => arrays::create_3d;
    cuArrayGetDescriptor_v2 / cuArrayGetDescriptor(descriptor: Out<ArrayDescriptor>, array: Handle),
        on ZLUDA => arrays::describe;
    cuArray3DGetDescriptor_v2 / cuArray3DGetDescriptor(descriptor: Out<Array3dDescriptor>, array: Handle),
        on ZLUDA => arrays::describe_3d;
    cuArrayDestroy(array: Handle), on ZLUDA => arrays::destroy;
    cuTexObjectCreate(
        texture: Out<Handle>, resource: In<ResourceDescriptor>, sampling: In<TextureDescriptor>, view: Opaque
    ) => nvidia::create_texture, on ZLUDA => objects::create_texture;
    cuTexObjectGetResourceDesc(resource: Out<ResourceDescriptor>, texture: Handle),
        on ZLUDA => objects::texture_resource;
    cuTexObjectGetTextureDesc(sampling: Out<TextureDescriptor>, texture: Handle), on ZLUDA => objects::texture_sampling;
    cuTexObjectDestroy(texture: Handle) => nvidia::destroy_texture, on ZLUDA => objects::destroy_texture;
    cuSurfObjectCreate(surface: Out<Handle>, resource: In<ResourceDescriptor>) => nvidia::create_surface,
        on ZLUDA => objects::create_surface;
    cuSurfObjectGetResourceDesc(resource: Out<ResourceDescriptor>, surface: Handle),
        on ZLUDA => objects::surface_resource;
    cuSurfObjectDestroy(surface: Handle) => nvidia::destroy_surface, on ZLUDA => objects::destroy_surface;
    cuTensorMapEncodeTiled(
        map: Opaque, kind: u32, rank: u32, address: Opaque, sizes: Opaque, strides: Opaque, tile: Opaque,
        steps: Opaque, interleave: u32, swizzle: u32, promotion: u32, fill: u32
    ), on ZLUDA => stub;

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
    cuLinkCreate_v2 / cuLinkCreate(count: u32, options: Opaque, values: Opaque, state: Opaque), on ZLUDA => stub;
    cuLinkAddData_v2 / cuLinkAddData(
        state: Handle, kind: u32, data: Opaque, bytes: usize, name: Text, count: u32, options: Opaque, values: Opaque
    ), on ZLUDA => stub;
    cuLinkAddFile_v2 / cuLinkAddFile(state: Handle, kind: u32, path: Text, count: u32, options: Opaque, values: Opaque),
        on ZLUDA => stub;
    cuLinkComplete(state: Handle, image: Opaque, bytes: Opaque), on ZLUDA => stub;
    cuLinkDestroy(state: Handle), on ZLUDA => stub;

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
    cuOccupancyMaxActiveClusters(clusters: Opaque, function: Handle, config: Opaque), on ZLUDA => stub;

    cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared: u32, stream: Handle, parameters: Opaque, extra: Opaque
    ) => launch::kernel;
    cuLaunchKernelEx(config: In<LaunchConfig>, function: Handle, parameters: Opaque, extra: Opaque)
        => launch::configured;
    cuLaunchCooperativeKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared: u32, stream: Handle, parameters: Opaque
    ) => launch::cooperative, on ZLUDA => stub;
    cuLaunchHostFunc(stream: Handle, callback: Opaque, data: Opaque), on ZLUDA => gaps::call_host;
}}}
pub(crate) use with_rows;
