//! The client, and the D3D12 beneath it, do what other tests rely on.
#![cfg(windows)]

use d4r_d3d12::{Gpu, List, Parameter, Queue};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;

fn bytes(words: impl Iterator<Item = u32>) -> Vec<u8> {
    words.flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_reused_list_on_a_compute_queue_sees_its_initial_pipeline_and_root_arguments() {
    let gpu = Gpu::open();
    let signature = gpu.root_signature(&[Parameter::Constants(0, 1), Parameter::Srv(0), Parameter::Uav(0)]);
    let hlsl = "cbuffer C : register(b0) { uint factor; }
        ByteAddressBuffer from : register(t0);
        RWByteAddressBuffer to : register(u0);
        [numthreads(8, 1, 1)] void main(uint3 i : SV_DispatchThreadID) {
            to.Store(i.x * 4, from.Load(i.x * 4) * factor);
        }";
    let pipeline = gpu.pipeline(&signature, hlsl);
    let [from, to] = [(); 2].map(|()| gpu.buffer(D3D12_HEAP_TYPE_DEFAULT, 64));
    gpu.write_buffer(&from, &bytes(0..16));
    let queue = Queue::new(&gpu.raw, D3D12_COMMAND_LIST_TYPE_COMPUTE);
    let list = List::new(&gpu.raw, D3D12_COMMAND_LIST_TYPE_COMPUTE, Some(&pipeline));
    for factor in [3, 7] {
        list.set_signature(&signature, None);
        list.set_constants(0, &[factor]);
        list.set_srv(1, from.address());
        list.set_uav(2, to.address());
        list.dispatch(2, 1);
        list.close();
        queue.submit(&[&list]);
        queue.finish();
        assert_eq!(gpu.read_buffer(&to), bytes((0..16).map(|i| i * factor)));
        list.reset(Some(&pipeline));
    }
}

#[test]
fn a_shader_reads_one_texture_and_writes_another() {
    let gpu = Gpu::open();
    let signature = gpu.root_signature(&[Parameter::SrvTable(0), Parameter::UavTable(0)]);
    let hlsl = "Texture2D<uint> from : register(t0);
        RWTexture2D<uint> to : register(u0);
        [numthreads(1, 1, 1)] void main(uint3 i : SV_DispatchThreadID) { to[i.xy] = from[i.xy] + 100; }";
    let pipeline = gpu.pipeline(&signature, hlsl);
    let format = DXGI_FORMAT_R32_UINT;
    let [from, to] = [(); 2].map(|()| gpu.texture(format, 5, 3, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS));
    gpu.write_texture(&from, &bytes(0..15));
    let heap = gpu.descriptors(2);
    gpu.run(|list| {
        list.set_signature(&signature, Some(&heap));
        list.set_pipeline(&pipeline);
        list.set_table(0, heap.srv(0, &from, format));
        list.set_table(1, heap.uav(1, &to, format));
        list.in_state(&to.raw, D3D12_RESOURCE_STATE_UNORDERED_ACCESS, || list.dispatch(5, 3));
    });
    assert_eq!(gpu.read_texture(&to), bytes(100..115));
}

#[test]
fn the_depth_plane_of_d32s8_has_four_bytes_a_pixel() {
    let gpu = Gpu::open();
    let texture = gpu.texture(DXGI_FORMAT_R32G8X24_TYPELESS, 5, 3, D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL);
    let depths = bytes((0..15).map(|i| (i as f32 / 16.0).to_bits()));
    gpu.write_texture(&texture, &depths);
    assert_eq!(gpu.read_texture(&texture), depths);
}
