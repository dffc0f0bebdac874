//! OptiScaler's own pass after an evaluation. The real one sharpens; this one halves, so that a test can see that it ran.

use d4r_direct3d::{Descriptors, Gpu, List, Parameter, Queue, Result, Texture, created};
use windows::Win32::Graphics::Direct3D12::*;

const HALVE: &str = "Texture2D<float4> from : register(t0); RWTexture2D<float4> to : register(u0);
    [numthreads(1, 1, 1)] void main(uint3 at : SV_DispatchThreadID) { to[at.xy] = from.Load(int3(at.xy, 0)) / 2; }";

pub struct Pass {
    /// What the provider writes in place of the game's output. It rests in `UNORDERED_ACCESS`.
    pub input: Texture,
    output: Texture,
    signature: ID3D12RootSignature,
    pipeline: ID3D12PipelineState,
    heap: Descriptors,
    tables: [D3D12_GPU_DESCRIPTOR_HANDLE; 2],
    size: [u32; 2],
}

impl Pass {
    /// A pass for outputs like this one.
    pub fn new(output: &ID3D12Resource) -> Result<Self> {
        // SAFETY: the resource is live.
        let (raw, about) = unsafe { (created("GetDevice", |out| output.GetDevice(out))?, output.GetDesc()) };
        let gpu = Gpu { queue: Queue::new(&raw, D3D12_COMMAND_LIST_TYPE_DIRECT)?, raw };
        let size @ [width, height] = [about.Width as u32, about.Height];
        let texture = || gpu.texture(about.Format, width, height, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
        let (input, output, heap) = (texture()?, texture()?, gpu.descriptors(2)?);
        gpu.run(|list| {
            list.transition(&input.raw, D3D12_RESOURCE_STATE_COMMON, D3D12_RESOURCE_STATE_UNORDERED_ACCESS)
        })?;
        let signature = gpu.root_signature(&[Parameter::SrvTable(0), Parameter::UavTable(0)])?;
        let tables = [heap.srv(0, &input, about.Format), heap.uav(1, &output, about.Format)];
        Ok(Self { pipeline: gpu.pipeline(&signature, HALVE)?, input, output, signature, heap, tables, size })
    }

    /// Fills the game's output, which is in `state` before and after.
    pub fn record(&self, list: &List, to: &ID3D12Resource, state: D3D12_RESOURCE_STATES) {
        let (read, written) = (D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
        list.transition(&self.input.raw, written, read);
        list.in_state(&self.output.raw, written, || {
            list.set_signature(&self.signature, Some(&self.heap));
            list.set_pipeline(&self.pipeline);
            (0..).zip(self.tables).for_each(|(index, table)| list.set_table(index, table));
            list.dispatch(self.size[0], self.size[1]);
        });
        list.transition(&self.input.raw, read, written);
        list.transition(to, state, D3D12_RESOURCE_STATE_COPY_DEST);
        // SAFETY: both are live, and alike.
        let copy = || unsafe { list.raw.CopyResource(to, &self.output.raw) };
        list.in_state(&self.output.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, copy);
        list.transition(to, D3D12_RESOURCE_STATE_COPY_DEST, state);
    }
}
