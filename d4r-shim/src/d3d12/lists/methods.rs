//! The methods of `ID3D12GraphicsCommandList` 0 to 10. `Close` and `Reset` are in `list`, and `SetMarker` in `proxy`.
//!
//! Every row passes its call on, to the suffix once there is one. A row with a closure first notes what the call
//! leaves behind. The compiler checks each row's types, and that no method is missing.

use std::ffi::c_void;

use windows::Win32::Foundation::RECT;
use windows::Win32::Graphics::Direct3D::D3D_PRIMITIVE_TOPOLOGY;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;
use windows::core::{BOOL, GUID, Interface};

use super::arguments::{array, bytes, query, views};
use super::hook::{Hook, hook};
use super::tracked::{observe, recording_of, route};
use super::{Raw, signature};
use crate::d3d12::recording::Pipe::{Compute, Graphics};
use crate::d3d12::recording::{Call, RootKind, Setting};

type Cpu = D3D12_CPU_DESCRIPTOR_HANDLE;
type Gpu = D3D12_GPU_DESCRIPTOR_HANDLE;
type Postbuild = D3D12_RAYTRACING_ACCELERATION_STRUCTURE_POSTBUILD_INFO_DESC;

macro_rules! method {
    ($vtable:ident::$name:ident($($argument:ident: $type:ty),*)) => {
        hook!($vtable::$name($($argument: $type),*), |this, original| match route(this) {
            Some(suffix) => call(suffix $(, $argument)*),
            None => original(this $(, $argument)*),
        });
    };
    ($vtable:ident::$name:ident($($argument:ident: $type:ty),*) $note:expr) => {
        hook!($vtable::$name($($argument: $type),*), |this, original| {
            observe(this, stringify!($name), $note, |suffix| match suffix {
                Some(suffix) => call(suffix $(, $argument)*),
                None => original(this $(, $argument)*),
            })
        });
    };
}

macro_rules! methods {
    ($($interface:ident, $vtable:ident {
        $($name:ident($($argument:ident: $type:ty),*) $(=> $note:expr)?;)*
    })*) => {
        $($(method!($vtable::$name($($argument: $type),*) $($note)?);)*)*

        /// Each version of the interface, with the methods that it adds.
        pub static VERSIONS: &[(GUID, &[&Hook])] = &[$(($interface::IID, &[$(&$name::HOOK),*])),*];

        const _: () = {
            let added = size_of::<ID3D12GraphicsCommandList10_Vtbl>() - size_of::<ID3D12CommandList_Vtbl>();
            assert!([$($(stringify!($name),)*)* "Close", "Reset", "SetMarker"].len() == added / size_of::<Raw>());
        };
    };
}

methods! {
    ID3D12GraphicsCommandList, ID3D12GraphicsCommandList_Vtbl {
        ClearState(pipeline: Raw) => |list| list.start_with(pipeline);
        DrawInstanced(vertices: u32, instances: u32, first: u32, first_instance: u32);
        DrawIndexedInstanced(indices: u32, instances: u32, first: u32, base: i32, first_instance: u32);
        Dispatch(x: u32, y: u32, z: u32);
        CopyBufferRegion(to: Raw, to_offset: u64, from: Raw, from_offset: u64, size: u64);
        CopyTextureRegion(
            to: *const D3D12_TEXTURE_COPY_LOCATION, x: u32, y: u32, z: u32,
            from: *const D3D12_TEXTURE_COPY_LOCATION, region: *const D3D12_BOX
        );
        CopyResource(to: Raw, from: Raw);
        CopyTiles(
            tiled: Raw, start: *const D3D12_TILED_RESOURCE_COORDINATE, size: *const D3D12_TILE_REGION_SIZE,
            buffer: Raw, offset: u64, flags: D3D12_TILE_COPY_FLAGS
        );
        ResolveSubresource(to: Raw, to_index: u32, from: Raw, from_index: u32, format: DXGI_FORMAT);
        IASetPrimitiveTopology(topology: D3D_PRIMITIVE_TOPOLOGY)
            => |list| list.set(Setting::Topology, [topology.0 as u32, 0, 0], &[]);
        RSSetViewports(count: u32, viewports: *const D3D12_VIEWPORT)
            => |list| list.set(Setting::Viewports, [count, 0, 0], bytes(viewports, count));
        RSSetScissorRects(count: u32, rects: *const RECT)
            => |list| list.set(Setting::Scissors, [count, 0, 0], bytes(rects, count));
        OMSetBlendFactor(factor: *const f32) => |list| list.set(Setting::BlendFactor, [0; 3], bytes(factor, 4));
        OMSetStencilRef(reference: u32) => |list| list.set(Setting::StencilRef, [reference, 0, 0], &[]);
        SetPipelineState(pipeline: Raw) => |list| list.bind(Setting::Pipeline, pipeline);
        ResourceBarrier(count: u32, barriers: *const D3D12_RESOURCE_BARRIER)
            => |list| list.legacy_barriers(array(barriers, count));
        ExecuteBundle(bundle: Raw) => |list| list.recording.execute_bundle(recording_of(bundle));
        SetDescriptorHeaps(count: u32, heaps: *const Raw)
            => |list| list.recording.apply(Call::Heaps(array(heaps.cast(), count)));
        SetComputeRootSignature(signature: Raw) => |list| list.signature(Compute, signature);
        SetGraphicsRootSignature(signature: Raw) => |list| list.signature(Graphics, signature);
        SetComputeRootDescriptorTable(index: u32, table: Gpu)
            => |list| list.root(Compute, index, RootKind::Table, table.ptr);
        SetGraphicsRootDescriptorTable(index: u32, table: Gpu)
            => |list| list.root(Graphics, index, RootKind::Table, table.ptr);
        SetComputeRoot32BitConstant(index: u32, word: u32, offset: u32)
            => |list| list.recording.apply(Call::Constants(Compute, index, offset, &[word.to_ne_bytes()]));
        SetGraphicsRoot32BitConstant(index: u32, word: u32, offset: u32)
            => |list| list.recording.apply(Call::Constants(Graphics, index, offset, &[word.to_ne_bytes()]));
        SetComputeRoot32BitConstants(index: u32, count: u32, words: *const c_void, offset: u32)
            => |list| list.constants(Compute, index, offset, words, count);
        SetGraphicsRoot32BitConstants(index: u32, count: u32, words: *const c_void, offset: u32)
            => |list| list.constants(Graphics, index, offset, words, count);
        SetComputeRootConstantBufferView(index: u32, at: u64) => |list| list.root(Compute, index, RootKind::Cbv, at);
        SetGraphicsRootConstantBufferView(index: u32, at: u64) => |list| list.root(Graphics, index, RootKind::Cbv, at);
        SetComputeRootShaderResourceView(index: u32, at: u64) => |list| list.root(Compute, index, RootKind::Srv, at);
        SetGraphicsRootShaderResourceView(index: u32, at: u64) => |list| list.root(Graphics, index, RootKind::Srv, at);
        SetComputeRootUnorderedAccessView(index: u32, at: u64) => |list| list.root(Compute, index, RootKind::Uav, at);
        SetGraphicsRootUnorderedAccessView(index: u32, at: u64) => |list| list.root(Graphics, index, RootKind::Uav, at);
        IASetIndexBuffer(view: *const D3D12_INDEX_BUFFER_VIEW)
            => |list| list.set(Setting::IndexBuffer, [0; 3], bytes(view, 1));
        IASetVertexBuffers(first: u32, count: u32, buffers: *const D3D12_VERTEX_BUFFER_VIEW)
            => |list| list.recording.apply(Call::VertexBuffers(first, views(buffers, count)));
        SOSetTargets(first: u32, count: u32, buffers: *const D3D12_STREAM_OUTPUT_BUFFER_VIEW)
            => |list| list.recording.apply(Call::StreamOutputs(first, views(buffers, count)));
        OMSetRenderTargets(count: u32, colors: *const Cpu, adjacent: BOOL, depth: *const Cpu)
            => |list| list.render_targets(count, colors, adjacent.as_bool(), depth);
        ClearDepthStencilView(
            view: Cpu, flags: D3D12_CLEAR_FLAGS, depth: f32, stencil: u8, count: u32, rects: *const RECT
        );
        ClearRenderTargetView(view: Cpu, color: *const f32, count: u32, rects: *const RECT);
        ClearUnorderedAccessViewUint(gpu: Gpu, cpu: Cpu, of: Raw, values: *const u32, count: u32, rects: *const RECT);
        ClearUnorderedAccessViewFloat(gpu: Gpu, cpu: Cpu, of: Raw, values: *const f32, count: u32, rects: *const RECT);
        DiscardResource(resource: Raw, region: *const D3D12_DISCARD_REGION);
        BeginQuery(heap: Raw, kind: D3D12_QUERY_TYPE, index: u32)
            => |list| list.recording.begin_query(query(heap, kind, index));
        EndQuery(heap: Raw, kind: D3D12_QUERY_TYPE, index: u32)
            => |list| list.recording.end_query(query(heap, kind, index));
        ResolveQueryData(heap: Raw, kind: D3D12_QUERY_TYPE, first: u32, count: u32, to: Raw, offset: u64);
        SetPredication(buffer: Raw, offset: u64, operation: D3D12_PREDICATION_OP)
            => |list| list.recording.set_predicated(!buffer.is_null());
        BeginEvent(metadata: u32, data: *const c_void, size: u32)
            => |list| list.recording.events().begin(metadata, array(data.cast(), size));
        EndEvent() => |list| list.recording.events().end();
        ExecuteIndirect(commands: Raw, most: u32, arguments: Raw, offset: u64, count: Raw, count_offset: u64)
            => |list| list.recording.execute_indirect(signature::overwritten(commands));
    }
    ID3D12GraphicsCommandList1, ID3D12GraphicsCommandList1_Vtbl {
        AtomicCopyBufferUINT(
            to: Raw, to_offset: u64, from: Raw, from_offset: u64,
            count: u32, dependents: *const Raw, ranges: *const D3D12_SUBRESOURCE_RANGE_UINT64
        );
        AtomicCopyBufferUINT64(
            to: Raw, to_offset: u64, from: Raw, from_offset: u64,
            count: u32, dependents: *const Raw, ranges: *const D3D12_SUBRESOURCE_RANGE_UINT64
        );
        OMSetDepthBounds(near: f32, far: f32)
            => |list| list.set(Setting::DepthBounds, [near.to_bits(), far.to_bits(), 0], &[]);
        SetSamplePositions(samples: u32, pixels: u32, at: *const D3D12_SAMPLE_POSITION)
            => |list| list.set(Setting::SamplePositions, [samples, pixels, 0], bytes(at, samples.wrapping_mul(pixels)));
        ResolveSubresourceRegion(
            to: Raw, to_index: u32, x: u32, y: u32,
            from: Raw, from_index: u32, region: *const RECT, format: DXGI_FORMAT, mode: D3D12_RESOLVE_MODE
        );
        SetViewInstanceMask(mask: u32) => |list| list.set(Setting::ViewInstanceMask, [mask, 0, 0], &[]);
    }
    ID3D12GraphicsCommandList2, ID3D12GraphicsCommandList2_Vtbl {
        WriteBufferImmediate(
            count: u32, writes: *const D3D12_WRITEBUFFERIMMEDIATE_PARAMETER,
            modes: *const D3D12_WRITEBUFFERIMMEDIATE_MODE
        );
    }
    ID3D12GraphicsCommandList3, ID3D12GraphicsCommandList3_Vtbl {
        SetProtectedResourceSession(session: Raw) => |list| list.recording.set_protected(!session.is_null());
    }
    ID3D12GraphicsCommandList4, ID3D12GraphicsCommandList4_Vtbl {
        BeginRenderPass(
            count: u32, colors: *const D3D12_RENDER_PASS_RENDER_TARGET_DESC,
            depth: *const D3D12_RENDER_PASS_DEPTH_STENCIL_DESC, flags: D3D12_RENDER_PASS_FLAGS
        ) => |list| list.recording.begin_render_pass(flags.contains(D3D12_RENDER_PASS_FLAG_SUSPENDING_PASS));
        EndRenderPass() => |list| list.recording.end_render_pass();
        InitializeMetaCommand(command: Raw, data: *const c_void, size: usize);
        ExecuteMetaCommand(command: Raw, data: *const c_void, size: usize);
        BuildRaytracingAccelerationStructure(
            build: *const D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_DESC, count: u32, reports: *const Postbuild
        );
        EmitRaytracingAccelerationStructurePostbuildInfo(report: *const Postbuild, count: u32, structures: *const u64);
        CopyRaytracingAccelerationStructure(
            to: u64, from: u64, mode: D3D12_RAYTRACING_ACCELERATION_STRUCTURE_COPY_MODE
        );
        SetPipelineState1(object: Raw) => |list| list.bind(Setting::StateObject, object);
        DispatchRays(description: *const D3D12_DISPATCH_RAYS_DESC);
    }
    ID3D12GraphicsCommandList5, ID3D12GraphicsCommandList5_Vtbl {
        RSSetShadingRate(rate: D3D12_SHADING_RATE, combiners: *const D3D12_SHADING_RATE_COMBINER)
            => |list| list.set(Setting::ShadingRate, [rate.0 as u32, 0, 0], bytes(combiners, 2));
        RSSetShadingRateImage(image: Raw) => |list| list.bind(Setting::ShadingRateImage, image);
    }
    ID3D12GraphicsCommandList6, ID3D12GraphicsCommandList6_Vtbl {
        DispatchMesh(x: u32, y: u32, z: u32);
    }
    ID3D12GraphicsCommandList7, ID3D12GraphicsCommandList7_Vtbl {
        Barrier(count: u32, groups: *const D3D12_BARRIER_GROUP) => |list| list.enhanced_barriers(array(groups, count));
    }
    ID3D12GraphicsCommandList8, ID3D12GraphicsCommandList8_Vtbl {
        OMSetFrontAndBackStencilRef(front: u32, back: u32)
            => |list| list.set(Setting::FrontAndBackStencilRef, [front, back, 0], &[]);
    }
    ID3D12GraphicsCommandList9, ID3D12GraphicsCommandList9_Vtbl {
        RSSetDepthBias(bias: f32, clamp: f32, slope: f32)
            => |list| list.set(Setting::DepthBias, [bias, clamp, slope].map(f32::to_bits), &[]);
        IASetIndexBufferStripCutValue(cut: D3D12_INDEX_BUFFER_STRIP_CUT_VALUE)
            => |list| list.set(Setting::StripCut, [cut.0 as u32, 0, 0], &[]);
    }
    ID3D12GraphicsCommandList10, ID3D12GraphicsCommandList10_Vtbl {
        SetProgram(description: *const D3D12_SET_PROGRAM_DESC) => |list| list.program(description);
        DispatchGraph(description: *const D3D12_DISPATCH_GRAPH_DESC);
    }
}
