//! Command signatures. One cannot be asked for its description later, so it is noted at creation.

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{GUID, HRESULT, Interface};

use super::arguments::array;
use super::hook::{contained, hook};
use super::{Raw, watch};
use crate::d3d12::recording::{Overwritten, Pipe, Registry, RootKind};

static SIGNATURES: Registry<Vec<Overwritten>> = Registry::new();

/// What a live signature overwrites; `None` if its creation was not seen or not understood.
#[inline]
pub unsafe fn overwritten<'a>(signature: Raw) -> Option<&'a [Overwritten]> {
    // SAFETY: the value lives as long as the signature, and never changes.
    SIGNATURES.get(signature.addr()).map(|value| unsafe { value.as_ref() }.as_slice())
}

hook!(
    ID3D12Device_Vtbl::CreateCommandSignature(
        description: *const D3D12_COMMAND_SIGNATURE_DESC, root: Raw, id: *const GUID, out: *mut Raw
    ) -> HRESULT,
    |this, original| {
        let result = original(this, description, root, id, out);
        contained("CreateCommandSignature", || {
            let signature: ID3D12CommandSignature = watch::created(result, out)?;
            let known = overwritten(signature.as_raw()).is_some();
            let description = description.as_ref().filter(|_| !known)?;
            let effects = effects(array(description.pArgumentDescs, description.NumArgumentDescs))?;
            watch::attach(&SIGNATURES, &signature, effects).ok()
        });
        result
    }
);

fn effects(arguments: &[D3D12_INDIRECT_ARGUMENT_DESC]) -> Option<Vec<Overwritten>> {
    let computes = [D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH, D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH_RAYS];
    let pipe = if arguments.iter().any(|one| computes.contains(&one.Type)) { Pipe::Compute } else { Pipe::Graphics };
    let mut effects = Vec::new();
    for D3D12_INDIRECT_ARGUMENT_DESC { Type: kind, Anonymous: detail } in arguments {
        // SAFETY: each arm reads the member that the type selects.
        effects.push(unsafe {
            match *kind {
                D3D12_INDIRECT_ARGUMENT_TYPE_DRAW
                | D3D12_INDIRECT_ARGUMENT_TYPE_DRAW_INDEXED
                | D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH
                | D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH_MESH
                | D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH_RAYS => continue,
                D3D12_INDIRECT_ARGUMENT_TYPE_VERTEX_BUFFER_VIEW => Overwritten::VertexBuffer(detail.VertexBuffer.Slot),
                D3D12_INDIRECT_ARGUMENT_TYPE_INDEX_BUFFER_VIEW => Overwritten::IndexBuffer,
                D3D12_INDIRECT_ARGUMENT_TYPE_CONSTANT => {
                    let range = detail.Constant;
                    let (offset, count) = (range.DestOffsetIn32BitValues, range.Num32BitValuesToSet);
                    Overwritten::Constants(pipe, range.RootParameterIndex, offset, count)
                }
                D3D12_INDIRECT_ARGUMENT_TYPE_INCREMENTING_CONSTANT => {
                    let place = detail.IncrementingConstant;
                    Overwritten::Constants(pipe, place.RootParameterIndex, place.DestOffsetIn32BitValues, 1)
                }
                D3D12_INDIRECT_ARGUMENT_TYPE_CONSTANT_BUFFER_VIEW => {
                    Overwritten::Root(pipe, detail.ConstantBufferView.RootParameterIndex, RootKind::Cbv)
                }
                D3D12_INDIRECT_ARGUMENT_TYPE_SHADER_RESOURCE_VIEW => {
                    Overwritten::Root(pipe, detail.ShaderResourceView.RootParameterIndex, RootKind::Srv)
                }
                D3D12_INDIRECT_ARGUMENT_TYPE_UNORDERED_ACCESS_VIEW => {
                    Overwritten::Root(pipe, detail.UnorderedAccessView.RootParameterIndex, RootKind::Uav)
                }
                _ => return None,
            }
        });
    }
    Some(effects)
}
