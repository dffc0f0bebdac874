//! What a suffix receives from the shipped DLL, on the fake device.

use fake_d3d12::{FOLDED, Fake, List, execute, methods};
use windows::Win32::Foundation::RECT;
use windows::Win32::Graphics::Direct3D::D3D_PRIMITIVE_TOPOLOGY_LINESTRIP;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT_R16_UINT;
use windows::core::Interface;

use crate::client::*;

/// Splits, closes and submits a list, and gives the calls of its prefix and its suffix.
fn halves(shim: &Shim, fake: &Fake, list: &List) -> [Vec<String>; 2] {
    assert!(shim.split(&**list, &idle));
    list.close();
    execute(fake, &[list]);
    fake.batches().try_into().unwrap()
}

fn sorted(mut calls: Vec<String>) -> Vec<String> {
    calls.sort();
    calls
}

/// Calls every method through its slot, with arguments that all differ.
fn call_everything(fake: &Fake, list: &List) {
    type Method = unsafe extern "system" fn(Raw, u64, u64, u64, u64, u64, u64, u64, u64, u64);
    let object: ID3D12Object = fake.object("object");
    for &(_, slot, form) in methods().iter().filter(|row| !row.2.contains('f')) {
        let [a, b, c, d, e, f, g, h, i] = std::array::from_fn(|place| match form.as_bytes().get(place) {
            Some(b'o') => object.as_raw() as u64,
            Some(b'*') => 0,
            Some(b'q') => (1 << 40) + place as u64,
            _ => place as u64 + 1,
        });
        d3d!((*(*list.as_raw().cast::<*const Method>()).add(slot))(list.as_raw(), a, b, c, d, e, f, g, h, i));
    }
    d3d! {
        list.OMSetDepthBounds(0.25, 0.75);
        list.RSSetDepthBias(1.5, 2.5, 3.5);
        list.ClearDepthStencilView(D3D12_CPU_DESCRIPTOR_HANDLE { ptr: 9 }, D3D12_CLEAR_FLAG_STENCIL, 0.5, 200, None);
    }
}

#[test]
fn every_method_of_every_list_type_reaches_the_suffix_unchanged() {
    alone(|_| {
        let (shim, fake) = (Shim::load(), Fake::default());
        let record = |kind, split: bool| {
            let list = List::new(&fake, kind);
            assert!(!split || shim.split(&*list, &idle));
            call_everything(&fake, &list);
            list.close();
            execute(&fake, &[&list]);
            fake.batches()
        };
        let unhooked = [DIRECT, COMPUTE].map(|kind| record(kind, false).remove(0));
        shim.install(&fake.device);
        for (kind, calls) in [DIRECT, COMPUTE].into_iter().zip(unhooked) {
            assert_eq!(calls.len(), 75);
            assert_eq!(record(kind, false), std::slice::from_ref(&calls));
            assert_eq!(record(kind, true), [vec![], calls]);
        }
    });
}

#[test]
fn all_state_is_replayed_from_copies_with_references_held() {
    on_fake(|shim, fake, _| {
        let list = List::new(fake, DIRECT);
        let table = |ptr| D3D12_GPU_DESCRIPTOR_HANDLE { ptr };
        // Every argument is a temporary, and the game holds none of the objects.
        d3d! {
            list.SetDescriptorHeaps(&[Some(fake.object("views")), Some(fake.object("samplers"))]);
            list.SetGraphicsRootSignature(&fake.object::<ID3D12RootSignature>("graphics"));
            list.SetGraphicsRootDescriptorTable(0, table(10));
            list.SetGraphicsRootConstantBufferView(1, 11);
            list.SetGraphicsRootShaderResourceView(2, 12);
            list.SetGraphicsRootUnorderedAccessView(3, 13);
            list.SetGraphicsRoot32BitConstants(4, 2, vec![14, 15].as_ptr().cast(), 1);
            list.SetComputeRootSignature(&fake.object::<ID3D12RootSignature>("compute"));
            list.SetComputeRootDescriptorTable(0, table(20));
            list.SetComputeRootConstantBufferView(1, 21);
            list.SetComputeRootShaderResourceView(2, 22);
            list.SetComputeRootUnorderedAccessView(3, 23);
            list.SetComputeRoot32BitConstants(4, 3, vec![24, 25, 26].as_ptr().cast(), 2);
            let vertices = D3D12_VERTEX_BUFFER_VIEW { BufferLocation: 1, SizeInBytes: 2, StrideInBytes: 3 };
            list.IASetVertexBuffers(30, Some(&[vertices; 2]));
            let output =
                D3D12_STREAM_OUTPUT_BUFFER_VIEW { BufferLocation: 4, SizeInBytes: 5, BufferFilledSizeLocation: 6 };
            list.SOSetTargets(1, Some(&[output]));
            list.SetPipelineState1(&fake.object::<ID3D12StateObject>("rays"));
            list.OMSetFrontAndBackStencilRef(3, 4);
            list.OMSetStencilRef(5);
            list.SetPipelineState(&fake.object::<ID3D12PipelineState>("pipeline"));
            list.RSSetDepthBias(1.5, 2.5, 3.5);
            list.IASetIndexBufferStripCutValue(D3D12_INDEX_BUFFER_STRIP_CUT_VALUE_0xFFFF);
            list.IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_LINESTRIP);
            let indices = D3D12_INDEX_BUFFER_VIEW { BufferLocation: 7, SizeInBytes: 8, Format: DXGI_FORMAT_R16_UINT };
            list.IASetIndexBuffer(Some(&indices));
            list.RSSetViewports(&[D3D12_VIEWPORT { Width: 640.0, MaxDepth: 1.0, ..Default::default() }; 2]);
            list.RSSetScissorRects(&[RECT { left: 1, top: 2, right: 3, bottom: 4 }; 3]);
            list.OMSetBlendFactor(Some(&[0.1, 0.2, 0.3, 0.4]));
            list.OMSetDepthBounds(0.25, 0.75);
            list.SetSamplePositions(2, 4, [D3D12_SAMPLE_POSITION { X: -3, Y: 4 }; 8].as_ptr());
            list.SetViewInstanceMask(6);
            let combiners = [D3D12_SHADING_RATE_COMBINER_MIN, D3D12_SHADING_RATE_COMBINER_SUM];
            list.RSSetShadingRate(D3D12_SHADING_RATE_2X2, Some(combiners.as_ptr()));
            list.RSSetShadingRateImage(&fake.object::<ID3D12Resource>("rates"));
        }
        assert_eq!(fake.live(), 2 + 7);
        let [prefix, suffix] = halves(shim, fake, &list);
        assert_eq!((prefix.len(), &suffix), (31, &prefix));
        assert_eq!(fake.live(), 2 + 3, "a closed list holds only its suffix, with an allocator and a fence");
    });
}

#[test]
fn render_targets_events_and_work_graphs_are_replayed_with_care() {
    on_fake(|shim, fake, _| {
        for adjacent in [false, true] {
            let list = List::new(fake, DIRECT);
            let mut descriptors = [11_u64, 12, 13, 14];
            let handles =
                [0, 2, 3].map(|index| D3D12_CPU_DESCRIPTOR_HANDLE { ptr: &raw mut descriptors[index] as usize });
            d3d!(list.OMSetRenderTargets(2, Some(handles.as_ptr()), adjacent, Some(&handles[2])));
            std::hint::black_box(&mut descriptors).fill(0);
            let second = if adjacent { 12 } else { 13 };
            assert_eq!(halves(shim, fake, &list)[1], [format!("OMSetRenderTargets(2, [11, {second}], 1, [14])")]);
        }

        let list = List::new(fake, DIRECT);
        let begin = |name: &str| d3d!(list.BeginEvent(1, Some(String::from(name).as_ptr().cast()), name.len() as u32));
        begin("frame");
        begin("shadows");
        d3d!(list.EndEvent());
        begin("post");
        let [prefix, suffix] = halves(shim, fake, &list);
        assert_eq!(prefix[3..], ["BeginEvent(1, post, 4)", "EndEvent()", "EndEvent()"]);
        assert_eq!(suffix, ["BeginEvent(1, frame, 5)", "BeginEvent(1, post, 4)"]);

        list.reset();
        let mut graph = D3D12_SET_WORK_GRAPH_DESC { Flags: D3D12_SET_WORK_GRAPH_FLAG_INITIALIZE, ..Default::default() };
        graph.ProgramIdentifier.OpaqueData = [1, 2, 3, 4];
        (graph.BackingMemory.StartAddress, graph.NodeLocalRootArgumentsTable.StartAddress) = (5, 6);
        let program = D3D12_SET_PROGRAM_DESC_0 { WorkGraph: graph };
        d3d!(list.SetProgram(&D3D12_SET_PROGRAM_DESC { Type: D3D12_PROGRAM_TYPE_WORK_GRAPH, Anonymous: program }));
        let expected = [1, 0].map(|flags| [format!("SetProgram(type 5 [1, 2, 3, 4] flags {flags} memory 5 table 6)")]);
        assert_eq!(halves(shim, fake, &list), expected);

        // A render pass leaves no targets bound, and `ClearState` only its pipeline.
        list.reset();
        d3d! {
            list.OMSetRenderTargets(0, None, false, None);
            list.BeginRenderPass(None, None, D3D12_RENDER_PASS_FLAG_NONE);
            list.EndRenderPass();
        }
        assert_eq!(halves(shim, fake, &list)[1], [""; 0]);
        list.reset();
        d3d! {
            list.OMSetStencilRef(1);
            list.ClearState(&fake.object::<ID3D12PipelineState>("cleared"));
        }
        assert_eq!(halves(shim, fake, &list)[1], ["SetPipelineState(cleared)"]);

        // One function serves two methods here, and a call of one must not be replayed as the other.
        assert_eq!(FOLDED, ["OMSetStencilRef", "DispatchMesh"]);
        let list = List::new(fake, COMPUTE);
        d3d!(list.DispatchMesh(1, 1, 1));
        assert_eq!(halves(shim, fake, &list), [vec!["Folded()"], vec![]]);
        list.reset();
        d3d!(list.OMSetStencilRef(1));
        assert_eq!(halves(shim, fake, &list), [["Folded()"]; 2]);
    });
}

#[test]
fn bundles_and_indirect_commands_leave_their_mark() {
    on_fake(|shim, fake, _| {
        let (list, bundle) = (List::new(fake, DIRECT), List::new(fake, BUNDLE));
        let signature: ID3D12RootSignature = fake.object("signature");
        bundle.close();
        d3d! {
            bundle.Reset(&bundle.allocator, &fake.object::<ID3D12PipelineState>("bundled")).unwrap();
            bundle.SetGraphicsRootSignature(&signature);
            bundle.SetGraphicsRoot32BitConstant(0, 9, 1);
            bundle.close();
            list.SetGraphicsRootSignature(&signature);
            list.SetGraphicsRoot32BitConstants(0, 3, [1, 2, 3].as_ptr().cast(), 0);
            list.ExecuteBundle(&bundle.cast::<ID3D12GraphicsCommandList>().unwrap());
        }
        let expected = [
            "SetGraphicsRootSignature(signature)",
            "SetGraphicsRoot32BitConstants(0, 3, [1, 9, 3], 0)",
            "SetPipelineState(bundled)",
        ];
        assert_eq!(halves(shim, fake, &list)[1], expected);

        let dispatching = [
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_CONSTANT, [0, 1, 2]),
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_INCREMENTING_CONSTANT, [0, 4, 0]),
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_UNORDERED_ACCESS_VIEW, [1, 0, 0]),
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH, [0; 3]),
        ];
        let drawing = [
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_CONSTANT_BUFFER_VIEW, [2, 0, 0]),
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_SHADER_RESOURCE_VIEW, [3, 0, 0]),
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_VERTEX_BUFFER_VIEW, [1, 0, 0]),
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_INDEX_BUFFER_VIEW, [0; 3]),
            argument(D3D12_INDIRECT_ARGUMENT_TYPE_DRAW_INDEXED, [0; 3]),
        ];
        list.reset();
        d3d! {
            list.SetComputeRoot32BitConstants(0, 6, [1, 2, 3, 4, 5, 6].as_ptr().cast(), 0);
            list.SetComputeRoot32BitConstant(0, 7, 5);
            list.SetComputeRootUnorderedAccessView(1, 100);
            list.SetComputeRootConstantBufferView(2, 200);
            let vertices = D3D12_VERTEX_BUFFER_VIEW { BufferLocation: 8, ..Default::default() };
            list.IASetVertexBuffers(0, Some(&[vertices; 2]));
            for arguments in [&dispatching[..], &drawing] {
                list.ExecuteIndirect(&command_signature(&fake.device, arguments), 1, None, 0, None, 0);
            }
        }
        let expected = [
            "IASetIndexBuffer(null)",
            "IASetVertexBuffers(0, 2, [[8, 0, 0, 0], [0, 0, 0, 0]])",
            "SetComputeRoot32BitConstants(0, 6, [1, 0, 0, 4, 0, 7], 0)",
            "SetComputeRootConstantBufferView(2, 200)",
            "SetComputeRootUnorderedAccessView(1, 0)",
            "SetGraphicsRootConstantBufferView(2, 0)",
            "SetGraphicsRootShaderResourceView(3, 0)",
        ];
        assert_eq!(sorted(halves(shim, fake, &list)[1].clone()), expected);
    });
}
