//! A list call as a line of text.

use std::fmt::Debug;

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::object::Object;

unsafe fn items<'a, T>(address: u64, count: u32) -> &'a [T] {
    // SAFETY: the caller knows that there are so many.
    unsafe { std::slice::from_raw_parts(address as *const T, count as usize) }
}

unsafe fn shown<T: Debug>(address: u64, count: u32) -> String {
    // SAFETY: as for `items`.
    format!("{:?}", unsafe { items::<T>(address, count) })
}

unsafe fn name_of(object: u64) -> String {
    // SAFETY: the caller passes null or a fake object.
    unsafe { (object as *const Object).as_ref() }.map_or("null".into(), |object| object.name.clone())
}

/// The arguments must be valid for the method.
pub unsafe fn call(name: &str, form: &str, arguments: &[u64]) -> String {
    let texts = form.chars().zip(arguments).enumerate().map(|(place, (letter, &argument))| match letter {
        'u' => (argument as u32).to_string(),
        'q' => argument.to_string(),
        '*' if argument == 0 => "null".into(),
        // SAFETY: the caller's promise.
        '*' => unsafe { pointee(name, place, arguments) },
        // SAFETY: the caller's promise.
        _ => unsafe { name_of(argument) },
    });
    format!("{name}({})", texts.collect::<Vec<_>>().join(", "))
}

unsafe fn pointee(name: &str, place: usize, arguments: &[u64]) -> String {
    let (at, [a, b, c]) = (arguments[place], [0, 1, 2].map(|index| arguments[index] as u32));
    let list = |texts: Vec<String>| format!("[{}]", texts.join(", "));
    let resource = |resource: &Option<ID3D12Resource>| resource.as_ref().map_or(0, |one| one.as_raw() as u64);
    // SAFETY: each arm reads what its method's contract provides.
    unsafe {
        match name {
            "RSSetViewports" => shown::<[f32; 6]>(at, a),
            "RSSetScissorRects" => shown::<[i32; 4]>(at, a),
            "OMSetBlendFactor" => shown::<f32>(at, 4),
            "SetComputeRoot32BitConstants" | "SetGraphicsRoot32BitConstants" => shown::<u32>(at, b),
            "IASetIndexBuffer" => shown::<u32>(at, 4),
            "IASetVertexBuffers" => shown::<[u32; 4]>(at, b),
            "SOSetTargets" => shown::<[u64; 3]>(at, b),
            "SetSamplePositions" => shown::<[i8; 2]>(at, a * b),
            "RSSetShadingRate" => shown::<i32>(at, 2),
            "SetMarker" | "BeginEvent" => String::from_utf8_lossy(items(at, c)).into(),
            "SetDescriptorHeaps" => list(items(at, a).iter().map(|&heap| name_of(heap)).collect()),
            "OMSetRenderTargets" if place == 3 => shown::<u64>(items(at, 1)[0], 1),
            "OMSetRenderTargets" if c != 0 => shown::<u64>(items(at, 1)[0], a),
            "OMSetRenderTargets" => list(items(at, a).iter().map(|&one| items::<u64>(one, 1)[0].to_string()).collect()),
            "SetProgram" => {
                let D3D12_SET_PROGRAM_DESC { Type: kind, Anonymous: program } = &items(at, 1)[0];
                let graph = program.WorkGraph;
                let (memory, table) =
                    (graph.BackingMemory.StartAddress, graph.NodeLocalRootArgumentsTable.StartAddress);
                let id = graph.ProgramIdentifier.OpaqueData;
                format!("type {} {id:?} flags {} memory {memory} table {table}", kind.0, graph.Flags.0)
            }
            "ResourceBarrier" => {
                let text = |barrier: &D3D12_RESOURCE_BARRIER| {
                    let one = &barrier.Anonymous.Transition;
                    let name = name_of(resource(&one.pResource));
                    format!("{name}/{} {:#x} to {:#x}", one.Subresource as i32, one.StateBefore.0, one.StateAfter.0)
                };
                list(items(at, a).iter().map(text).collect())
            }
            "Barrier" => {
                let text = |one: &D3D12_TEXTURE_BARRIER| {
                    let (name, first) = (name_of(resource(&one.pResource)), one.Subresources.IndexOrFirstMipLevel);
                    let before = format!("{}/{:#x}/{:#x}", one.LayoutBefore.0, one.AccessBefore.0, one.SyncBefore.0);
                    let after = format!("{}/{:#x}/{:#x}", one.LayoutAfter.0, one.AccessAfter.0, one.SyncAfter.0);
                    format!("{name}/{}+{} {before} to {after}", first as i32, one.Subresources.NumMipLevels)
                };
                let groups = items::<D3D12_BARRIER_GROUP>(at, a).iter();
                let barriers =
                    groups.flat_map(|group| items(group.Anonymous.pTextureBarriers as u64, group.NumBarriers));
                list(barriers.map(text).collect())
            }
            _ => unreachable!("{name} has no pointer to show"),
        }
    }
}
