//! The shipped DLL on Wine's D3D12, where shaders really run.

use std::cell::Cell;

use d4r_d3d12::{Buffer, Gpu, List, Parameter, Queue};
use windows::Win32::Foundation::RECT;
use windows::Win32::Graphics::Direct3D::D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT_R32_UINT;
use windows::core::Interface;

use crate::client::{COMPUTE, DIRECT, Raw, Shim, alone, argument, command_signature, d3d, idle};

const SHADER: &str = "cbuffer C : register(b0) { uint factor; uint addend; }
    ByteAddressBuffer from : register(t0);
    RWByteAddressBuffer to : register(u0);
    Texture2D<uint> bias : register(t1);
    [numthreads(8, 1, 1)] void main(uint3 i : SV_DispatchThreadID) {
        to.Store(i.x * 4, from.Load(i.x * 4) * factor + addend + bias[uint2(0, 0)]);
    }";
const BIAS: u32 = 1_000_000;

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn copy(list: &List, to: &Buffer, from: &Buffer) {
    list.in_state(&from.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, || list.copy_buffer(to, from));
}

fn fill(list: &List, to: &Buffer, staged: &Buffer) {
    list.in_state(&to.raw, D3D12_RESOURCE_STATE_COPY_DEST, || list.copy_buffer(to, staged));
}

/// A makes the input. B dispatches, is split, and dispatches again with nothing bound anew. The callback between the
/// two reads the first result and replaces the input. C reads the second result.
#[test]
fn the_suffix_sees_the_callbacks_input_and_the_prefixs_bindings_for_32_rounds() {
    alone(|_| {
        let (gpu, shim) = (Gpu::open(), Shim::load());
        shim.install(&gpu.raw);
        shim.install(&gpu.raw);
        let parameters = [Parameter::Constants(0, 2), Parameter::Srv(0), Parameter::Uav(0), Parameter::SrvTable(1)];
        let signature = gpu.root_signature(&parameters);
        let pipeline = gpu.pipeline(&signature, SHADER);
        let commands = command_signature(&gpu.raw, &[argument(D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH, [0; 3])]);
        let groups = gpu.staged(&bytes([2, 1, 1]));
        let bias = gpu.texture(DXGI_FORMAT_R32_UINT, 1, 1, D3D12_RESOURCE_FLAG_NONE);
        gpu.write_texture(&bias, &bytes([BIAS]));
        let heap = gpu.descriptors(1);
        let [input, output] = [(); 2].map(|()| gpu.buffer(D3D12_HEAP_TYPE_DEFAULT, 64));
        let [mut early, mut late] = [(); 2].map(|()| gpu.buffer(D3D12_HEAP_TYPE_READBACK, 64));

        for round in 0..32 {
            let (indirect, initial) = (round & 1 != 0, round & 2 != 0);
            let kind = if round & 4 != 0 { COMPUTE } else { DIRECT };
            let (first, second) = (round * 100..round * 100 + 16, round * 7..round * 7 + 16);
            let staged = [first.clone(), second.clone()].map(|words| gpu.staged(&bytes(words)));
            let queue = Queue::new(&gpu.raw, kind);
            let [a, between, c] = [(); 3].map(|()| List::new(&gpu.raw, kind, None));
            let b = List::new(&gpu.raw, kind, initial.then_some(&pipeline));
            let dispatch = || {
                b.in_state(&output.raw, D3D12_RESOURCE_STATE_UNORDERED_ACCESS, || match indirect {
                    true => d3d!(b.raw.ExecuteIndirect(&commands, 1, &groups.raw, 0, None, 0)),
                    false => b.dispatch(2, 1),
                });
            };
            let calls = Cell::new(0);
            let callback = |given: &ID3D12CommandQueue| {
                assert_eq!(*given, queue.raw);
                calls.set(calls.get() + 1);
                queue.submit(&[&between]);
            };

            fill(&a, &input, &staged[0]);
            copy(&between, &early, &output);
            fill(&between, &input, &staged[1]);
            copy(&c, &late, &output);
            if !initial {
                b.set_pipeline(&pipeline);
            }
            b.set_signature(&signature, Some(&heap));
            let mut constants = [3, round];
            b.set_constants(0, &constants);
            std::hint::black_box(&mut constants).fill(0xDEAD);
            b.set_srv(1, input.address());
            b.set_uav(2, output.address());
            b.set_table(3, heap.srv(0, &bias, DXGI_FORMAT_R32_UINT));
            dispatch();
            assert!(shim.split(&b.raw, &callback));
            if round & 8 != 0 {
                assert!(shim.split(&b.raw, &idle));
            }
            dispatch();
            [&a, &b, &between, &c].into_iter().for_each(List::close);
            assert_eq!((calls.get(), (shim.live)()), (0, 4));

            for submission in 1..=1 + round / 16 {
                queue.submit(&[&a, &b, &c]);
                queue.finish();
                assert_eq!(calls.get(), submission);
            }
            let expected = |words: std::ops::Range<u32>| bytes(words.map(|word| word * 3 + round + BIAS));
            assert_eq!(early.mapped(|bytes| bytes.to_vec()), expected(first), "the prefix of round {round}");
            assert_eq!(late.mapped(|bytes| bytes.to_vec()), expected(second), "the suffix of round {round}");
            drop([a, b, between, c]);
            assert_eq!((shim.live)(), 0, "round {round}");
        }

        // One list is reset and split again and again.
        let list = List::new(&gpu.raw, DIRECT, None);
        list.close();
        for round in 0..3 {
            list.reset(Some(&pipeline));
            list.set_signature(&signature, Some(&heap));
            list.set_constants(0, &[0, round]);
            list.set_srv(1, input.address());
            list.set_uav(2, output.address());
            list.set_table(3, heap.srv(0, &bias, DXGI_FORMAT_R32_UINT));
            assert!(shim.split(&list.raw, &idle));
            list.dispatch(2, 1);
            list.close();
            gpu.queue.submit(&[&list]);
            gpu.queue.finish();
            assert_eq!(gpu.read_buffer(&output), bytes([round + BIAS; 16]));
        }

        // The hooks outlast `FreeLibrary`.
        shim.free();
        gpu.write_buffer(&output, &bytes(0..16));
        assert_eq!(gpu.read_buffer(&output), bytes(0..16));
    });
}

/// Wine's `CopyDescriptorsSimple` silently ignores render-target views. Their handles are addresses.
extern "system" fn copy_views(device: Raw, count: u32, to: *mut u8, from: *const u8, kind: D3D12_DESCRIPTOR_HEAP_TYPE) {
    let size = d3d!(ID3D12Device::from_raw_borrowed(&device).unwrap().GetDescriptorHandleIncrementSize(kind));
    d3d!(to.copy_from(from, (count * size) as usize));
}

/// The prefix binds everything and draws one pixel. The suffix only moves the scissor, and draws two more.
#[test]
fn a_draw_after_a_split_has_the_prefixs_pipeline_target_and_constants() {
    const VERTICES: &str = "float4 main(uint i : SV_VertexID) : SV_Position {
        return float4(i == 1 ? 3.0 : -1.0, i == 2 ? -3.0 : 1.0, 0, 1);
    }";
    const PIXELS: &str = "cbuffer C : register(b0) { uint value; } uint main() : SV_Target { return value; }";
    alone(|_| {
        let (gpu, shim) = (Gpu::open(), Shim::load());
        d3d!(d4r_d3d12::vtable::replace(&raw const gpu.raw.vtable().CopyDescriptorsSimple, copy_views as *const ()));
        shim.install(&gpu.raw);
        let signature = gpu.root_signature(&[Parameter::Constants(0, 1)]);
        let code =
            [(VERTICES, c"vs_5_0"), (PIXELS, c"ps_5_0")].map(|(text, profile)| d4r_d3d12::compile(text, profile));
        let [vertices, pixels] = code
            .each_ref()
            .map(|code| D3D12_SHADER_BYTECODE { pShaderBytecode: code.as_ptr().cast(), BytecodeLength: code.len() });
        let mut description = D3D12_GRAPHICS_PIPELINE_STATE_DESC {
            pRootSignature: d4r_direct3d::lent(&signature),
            VS: vertices,
            PS: pixels,
            SampleMask: u32::MAX,
            PrimitiveTopologyType: D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
            NumRenderTargets: 1,
            ..Default::default()
        };
        description.RasterizerState.FillMode = D3D12_FILL_MODE_SOLID;
        description.RasterizerState.CullMode = D3D12_CULL_MODE_NONE;
        description.BlendState.RenderTarget[0].RenderTargetWriteMask = 0xF;
        (description.RTVFormats[0], description.SampleDesc.Count) = (DXGI_FORMAT_R32_UINT, 1);
        let pipeline: ID3D12PipelineState = d3d!(gpu.raw.CreateGraphicsPipelineState(&description)).unwrap();
        let [target, decoy] =
            [(); 2].map(|()| gpu.texture(DXGI_FORMAT_R32_UINT, 4, 1, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET));
        let heap = D3D12_DESCRIPTOR_HEAP_DESC {
            Type: D3D12_DESCRIPTOR_HEAP_TYPE_RTV,
            NumDescriptors: 1,
            ..Default::default()
        };
        let heap: ID3D12DescriptorHeap = d3d!(gpu.raw.CreateDescriptorHeap(&heap)).unwrap();
        let view = d3d!(heap.GetCPUDescriptorHandleForHeapStart());
        gpu.write_texture(&target, &bytes([0; 4]));

        gpu.run(|list| {
            let draw = |left, right| {
                d3d!(list.raw.RSSetScissorRects(&[RECT { left, top: 0, right, bottom: 1 }]));
                d3d!(list.raw.DrawInstanced(3, 1, 0, 0));
            };
            list.in_state(&target.raw, D3D12_RESOURCE_STATE_RENDER_TARGET, || {
                list.set_pipeline(&pipeline);
                d3d!(list.raw.SetGraphicsRootSignature(&signature));
                d3d!(list.raw.SetGraphicsRoot32BitConstant(0, 77, 0));
                d3d!(list.raw.IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST));
                d3d!(list.raw.RSSetViewports(&[D3D12_VIEWPORT {
                    Width: 4.0,
                    Height: 1.0,
                    MaxDepth: 1.0,
                    ..Default::default()
                }]));
                d3d!(gpu.raw.CreateRenderTargetView(&target.raw, None, view));
                d3d!(list.raw.OMSetRenderTargets(1, Some(&view), false, None));
                // A game may use a descriptor again as soon as it has bound it.
                d3d!(gpu.raw.CreateRenderTargetView(&decoy.raw, None, view));
                draw(0, 1);
                assert!(shim.split(&list.raw, &idle));
                draw(2, 4);
            });
        });
        assert_eq!(gpu.read_texture(&target), bytes([77, 0, 77, 77]));
    });
}
