//! Issues a recording's state to a suffix. This is the reverse of the rows in `methods` that note it.

use std::ptr;

use windows::Win32::Graphics::Direct3D::D3D_PRIMITIVE_TOPOLOGY;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use super::Raw;
use super::methods::*;
use super::targets::Targets;
use super::tracked::Object;
use crate::d3d12::recording::{Call, Pipe, RootKind, Setting, Value};

/// Null for an empty slice.
pub fn pointer<T>(items: &[T]) -> *const T {
    if items.is_empty() { ptr::null() } else { items.as_ptr() }
}

fn raw(object: Option<&Object>) -> Raw {
    object.map_or(ptr::null_mut(), |object| object.0.as_raw())
}

/// `list` must be open, and of the type of the list that the call was recorded on.
pub unsafe fn issue(list: Raw, call: Call<'_, Object>, targets: Option<&Targets>) {
    use {Pipe::*, RootKind::*};
    let table = |ptr| D3D12_GPU_DESCRIPTOR_HANDLE { ptr };
    // SAFETY: the game made each of these calls with these values, and the objects among them are held.
    unsafe {
        match call {
            Call::Set(setting, value) => set(list, setting, &value, targets),
            Call::Heaps(heaps) => SetDescriptorHeaps::call(list, heaps.len() as u32, heaps.as_ptr().cast()),
            Call::Signature(Graphics, signature) => SetGraphicsRootSignature::call(list, raw(signature)),
            Call::Signature(Compute, signature) => SetComputeRootSignature::call(list, raw(signature)),
            Call::Root(Graphics, index, Table, at) => SetGraphicsRootDescriptorTable::call(list, index, table(at)),
            Call::Root(Graphics, index, Cbv, at) => SetGraphicsRootConstantBufferView::call(list, index, at),
            Call::Root(Graphics, index, Srv, at) => SetGraphicsRootShaderResourceView::call(list, index, at),
            Call::Root(Graphics, index, Uav, at) => SetGraphicsRootUnorderedAccessView::call(list, index, at),
            Call::Root(Compute, index, Table, at) => SetComputeRootDescriptorTable::call(list, index, table(at)),
            Call::Root(Compute, index, Cbv, at) => SetComputeRootConstantBufferView::call(list, index, at),
            Call::Root(Compute, index, Srv, at) => SetComputeRootShaderResourceView::call(list, index, at),
            Call::Root(Compute, index, Uav, at) => SetComputeRootUnorderedAccessView::call(list, index, at),
            Call::Constants(Graphics, index, offset, words) => {
                SetGraphicsRoot32BitConstants::call(list, index, words.len() as u32, words.as_ptr().cast(), offset);
            }
            Call::Constants(Compute, index, offset, words) => {
                SetComputeRoot32BitConstants::call(list, index, words.len() as u32, words.as_ptr().cast(), offset);
            }
            Call::VertexBuffers(first, views) => {
                IASetVertexBuffers::call(list, first, views.len() as u32, views.as_ptr().cast());
            }
            Call::StreamOutputs(first, views) => {
                SOSetTargets::call(list, first, views.len() as u32, views.as_ptr().cast());
            }
        }
    }
}

unsafe fn set(list: Raw, setting: Setting, value: &Value<'_, Object>, targets: Option<&Targets>) {
    // The stored bytes have no alignment, and D3D12's structures need up to eight.
    let mut aligned = vec![0_u64; value.bytes.len().div_ceil(8)];
    let (object, [a, b, c], float) = (raw(value.object), value.numbers, f32::from_bits);
    // SAFETY: as for `issue`. Each setting's bytes were copied from the type that they are cast to here.
    unsafe {
        ptr::copy_nonoverlapping(value.bytes.as_ptr(), aligned.as_mut_ptr().cast(), value.bytes.len());
        let data = pointer(&aligned);
        match setting {
            Setting::Pipeline => SetPipelineState::call(list, object),
            Setting::StateObject => SetPipelineState1::call(list, object),
            Setting::Program => {
                let description =
                    D3D12_SET_PROGRAM_DESC { Type: D3D12_PROGRAM_TYPE(a as i32), Anonymous: *data.cast() };
                SetProgram::call(list, &description);
            }
            Setting::Topology => IASetPrimitiveTopology::call(list, D3D_PRIMITIVE_TOPOLOGY(a as i32)),
            Setting::IndexBuffer => IASetIndexBuffer::call(list, data.cast()),
            Setting::StripCut => {
                IASetIndexBufferStripCutValue::call(list, D3D12_INDEX_BUFFER_STRIP_CUT_VALUE(a as i32))
            }
            Setting::Viewports => RSSetViewports::call(list, a, data.cast()),
            Setting::Scissors => RSSetScissorRects::call(list, a, data.cast()),
            Setting::DepthBias => RSSetDepthBias::call(list, float(a), float(b), float(c)),
            Setting::ShadingRate => RSSetShadingRate::call(list, D3D12_SHADING_RATE(a as i32), data.cast()),
            Setting::ShadingRateImage => RSSetShadingRateImage::call(list, object),
            Setting::SamplePositions => SetSamplePositions::call(list, a, b, data.cast()),
            Setting::ViewInstanceMask => SetViewInstanceMask::call(list, a),
            Setting::RenderTargets => {
                let targets = targets.expect("render targets are noted only once they are copied");
                let depth = if b == 0 { ptr::null() } else { &raw const targets.depth };
                OMSetRenderTargets::call(list, a, &targets.colors, true.into(), depth);
            }
            Setting::BlendFactor => OMSetBlendFactor::call(list, data.cast()),
            Setting::StencilRef => OMSetStencilRef::call(list, a),
            Setting::FrontAndBackStencilRef => OMSetFrontAndBackStencilRef::call(list, a, b),
            Setting::DepthBounds => OMSetDepthBounds::call(list, float(a), float(b)),
        }
    }
}
