//! Compute shaders: HLSL, root signatures, pipelines, descriptors and dispatches.

use std::ffi::CStr;

use windows::Win32::Foundation::E_POINTER;
use windows::Win32::Graphics::Direct3D::ID3DBlob;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;

use crate::{Error, Gpu, List, Named, Result, Texture, lent};

/// One root parameter. The first number is its shader register.
#[derive(Clone, Copy)]
pub enum Parameter {
    /// So many 32-bit constants, in a `b` register.
    Constants(u32, u32),
    /// A constant buffer by its address, in a `b` register.
    Cbv(u32),
    /// A read-only buffer by its address, in a `t` register.
    Srv(u32),
    /// A writable buffer by its address, in a `u` register.
    Uav(u32),
    /// A table of one read-only view, in a `t` register.
    SrvTable(u32),
    /// A table of one writable view, in a `u` register.
    UavTable(u32),
}

/// A shader-visible heap of views.
pub struct Descriptors {
    /// The heap.
    pub raw: ID3D12DescriptorHeap,
    device: ID3D12Device,
    count: u32,
}

/// The bytes that a compiler leaves in its first blob. A failure shows the messages in its second.
fn compiled(
    call: &'static str,
    run: impl FnOnce(&mut Option<ID3DBlob>, &mut Option<ID3DBlob>) -> windows::core::Result<()>,
) -> Result<Vec<u8>> {
    let bytes = |blob: ID3DBlob| {
        // SAFETY: a blob owns that many bytes at that address.
        unsafe { std::slice::from_raw_parts(blob.GetBufferPointer().cast::<u8>(), blob.GetBufferSize()) }.to_vec()
    };
    let (mut code, mut messages) = (None, None);
    run(&mut code, &mut messages).and_then(|()| code.map(bytes).ok_or(E_POINTER.into())).map_err(|reason| {
        let messages = String::from_utf8_lossy(&messages.map(bytes).unwrap_or_default()).into_owned();
        Error::Compile { call, reason, messages }
    })
}

/// Compiles the function `main` for a profile such as `cs_5_0`.
pub fn compile(hlsl: &str, profile: &CStr) -> Result<Vec<u8>> {
    let (compile, none) = (crate::system::compiler()?, std::ptr::null());
    let (text, main) = (hlsl.as_ptr(), c"main".as_ptr());
    compiled("D3DCompile", |code, messages| {
        // SAFETY: the text has the given length, and the names end in a zero.
        unsafe { compile(text, hlsl.len(), none, none, none, main, profile.as_ptr(), 0, 0, code, messages) }.ok()
    })
}

impl Parameter {
    /// A table's description points into `range`.
    fn describe(self, range: &mut D3D12_DESCRIPTOR_RANGE) -> D3D12_ROOT_PARAMETER {
        let view = |register| D3D12_ROOT_PARAMETER_0 {
            Descriptor: D3D12_ROOT_DESCRIPTOR { ShaderRegister: register, RegisterSpace: 0 },
        };
        let mut table = |kind, register| {
            (range.RangeType, range.BaseShaderRegister, range.NumDescriptors) = (kind, register, 1);
            let table = D3D12_ROOT_DESCRIPTOR_TABLE { NumDescriptorRanges: 1, pDescriptorRanges: range };
            (D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE, D3D12_ROOT_PARAMETER_0 { DescriptorTable: table })
        };
        let (kind, value) = match self {
            Self::Constants(register, count) => {
                let words = D3D12_ROOT_CONSTANTS { ShaderRegister: register, RegisterSpace: 0, Num32BitValues: count };
                (D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, D3D12_ROOT_PARAMETER_0 { Constants: words })
            }
            Self::Cbv(register) => (D3D12_ROOT_PARAMETER_TYPE_CBV, view(register)),
            Self::Srv(register) => (D3D12_ROOT_PARAMETER_TYPE_SRV, view(register)),
            Self::Uav(register) => (D3D12_ROOT_PARAMETER_TYPE_UAV, view(register)),
            Self::SrvTable(register) => table(D3D12_DESCRIPTOR_RANGE_TYPE_SRV, register),
            Self::UavTable(register) => table(D3D12_DESCRIPTOR_RANGE_TYPE_UAV, register),
        };
        D3D12_ROOT_PARAMETER { ParameterType: kind, Anonymous: value, ShaderVisibility: D3D12_SHADER_VISIBILITY_ALL }
    }
}

impl Gpu {
    /// A root signature with these parameters, in this order.
    pub fn root_signature(&self, parameters: &[Parameter]) -> Result<ID3D12RootSignature> {
        let mut ranges = vec![D3D12_DESCRIPTOR_RANGE::default(); parameters.len()];
        let parameters: Vec<_> = parameters.iter().zip(&mut ranges).map(|(one, range)| one.describe(range)).collect();
        let description = D3D12_ROOT_SIGNATURE_DESC {
            NumParameters: parameters.len() as u32,
            pParameters: parameters.as_ptr(),
            ..Default::default()
        };
        let serialise = crate::system::serialiser()?;
        let bytes = compiled("D3D12SerializeRootSignature", |code, messages| {
            // SAFETY: the parameters and their ranges outlive the call.
            unsafe { serialise(&description, D3D_ROOT_SIGNATURE_VERSION_1, code, messages) }.ok()
        })?;
        // SAFETY: the bytes are a serialised root signature.
        unsafe { self.raw.CreateRootSignature(0, &bytes) }.named("CreateRootSignature")
    }

    /// The pipeline of a compute shader's `main`.
    pub fn pipeline(&self, signature: &ID3D12RootSignature, hlsl: &str) -> Result<ID3D12PipelineState> {
        let code = compile(hlsl, c"cs_5_0")?;
        let description = D3D12_COMPUTE_PIPELINE_STATE_DESC {
            pRootSignature: lent(signature),
            CS: D3D12_SHADER_BYTECODE { pShaderBytecode: code.as_ptr().cast(), BytecodeLength: code.len() },
            ..Default::default()
        };
        // SAFETY: the code and the signature outlive the call.
        unsafe { self.raw.CreateComputePipelineState(&description) }.named("CreateComputePipelineState")
    }

    /// A heap with room for `count` views.
    pub fn descriptors(&self, count: u32) -> Result<Descriptors> {
        let description = D3D12_DESCRIPTOR_HEAP_DESC {
            Type: D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV,
            NumDescriptors: count,
            Flags: D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE,
            NodeMask: 0,
        };
        // SAFETY: the description outlives the call.
        let raw = unsafe { self.raw.CreateDescriptorHeap(&description) }.named("CreateDescriptorHeap")?;
        Ok(Descriptors { raw, device: self.raw.clone(), count })
    }
}

impl Descriptors {
    fn handles(&self, slot: u32) -> (D3D12_CPU_DESCRIPTOR_HANDLE, D3D12_GPU_DESCRIPTOR_HANDLE) {
        assert!(slot < self.count, "the heap has no slot {slot}");
        // SAFETY: the heap is live and shader-visible.
        unsafe {
            let offset = slot * self.device.GetDescriptorHandleIncrementSize(D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV);
            let mut cpu = self.raw.GetCPUDescriptorHandleForHeapStart();
            let mut gpu = self.raw.GetGPUDescriptorHandleForHeapStart();
            cpu.ptr += offset as usize;
            gpu.ptr += u64::from(offset);
            (cpu, gpu)
        }
    }

    /// Puts a read-only view into a slot, and gives the table that starts there.
    pub fn srv(&self, slot: u32, texture: &Texture, format: DXGI_FORMAT) -> D3D12_GPU_DESCRIPTOR_HANDLE {
        let levels = D3D12_TEX2D_SRV { MipLevels: 1, ..Default::default() };
        let view = D3D12_SHADER_RESOURCE_VIEW_DESC {
            Format: format,
            ViewDimension: D3D12_SRV_DIMENSION_TEXTURE2D,
            Shader4ComponentMapping: D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING,
            Anonymous: D3D12_SHADER_RESOURCE_VIEW_DESC_0 { Texture2D: levels },
        };
        let (cpu, gpu) = self.handles(slot);
        // SAFETY: the handle lies in the heap, and the union holds what the dimension says.
        unsafe { self.device.CreateShaderResourceView(&texture.raw, Some(&view), cpu) };
        gpu
    }

    /// The same for a writable view.
    pub fn uav(&self, slot: u32, texture: &Texture, format: DXGI_FORMAT) -> D3D12_GPU_DESCRIPTOR_HANDLE {
        let dimension = D3D12_UAV_DIMENSION_TEXTURE2D;
        let view = D3D12_UNORDERED_ACCESS_VIEW_DESC { Format: format, ViewDimension: dimension, ..Default::default() };
        let (cpu, gpu) = self.handles(slot);
        // SAFETY: the handle lies in the heap, and a zeroed union means level 0.
        unsafe { self.device.CreateUnorderedAccessView(&texture.raw, None, Some(&view), cpu) };
        gpu
    }
}

impl List {
    /// Sets the compute root signature, and the heap if there is one.
    pub fn set_signature(&self, signature: &ID3D12RootSignature, heap: Option<&Descriptors>) {
        // SAFETY: the arguments are live objects.
        unsafe {
            if let Some(heap) = heap {
                self.raw.SetDescriptorHeaps(&[Some(heap.raw.clone())]);
            }
            self.raw.SetComputeRootSignature(signature);
        }
    }

    /// Sets the pipeline state.
    pub fn set_pipeline(&self, pipeline: &ID3D12PipelineState) {
        // SAFETY: the argument is a live object.
        unsafe { self.raw.SetPipelineState(pipeline) }
    }

    /// Sets the compute root constants of parameter `index`.
    pub fn set_constants(&self, index: u32, words: &[u32]) {
        // SAFETY: the count is the slice's.
        unsafe { self.raw.SetComputeRoot32BitConstants(index, words.len() as u32, words.as_ptr().cast(), 0) }
    }

    /// Sets a compute root table.
    pub fn set_table(&self, index: u32, table: D3D12_GPU_DESCRIPTOR_HANDLE) {
        // SAFETY: the call only records its arguments.
        unsafe { self.raw.SetComputeRootDescriptorTable(index, table) }
    }

    /// Sets a read-only compute root view.
    pub fn set_srv(&self, index: u32, address: u64) {
        // SAFETY: the call only records its arguments.
        unsafe { self.raw.SetComputeRootShaderResourceView(index, address) }
    }

    /// Sets a writable compute root view.
    pub fn set_uav(&self, index: u32, address: u64) {
        // SAFETY: the call only records its arguments.
        unsafe { self.raw.SetComputeRootUnorderedAccessView(index, address) }
    }

    /// Dispatches `x` by `y` thread groups.
    pub fn dispatch(&self, x: u32, y: u32) {
        // SAFETY: the call only records its arguments.
        unsafe { self.raw.Dispatch(x, y, 1) }
    }
}
