//! Command lists, and the table of their methods.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, MutexGuard};

use windows::Win32::Foundation::{E_FAIL, S_OK};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::HRESULT;

use crate::object::{Body, Object, Vtable, build};
use crate::text;

/// The methods that share one function in a compute list. A call to either reads `Folded()`.
pub const FOLDED: [&str; 2] = ["OMSetStencilRef", "DispatchMesh"];

#[derive(Default)]
pub struct List {
    pub kind: i32,
    pub open: bool,
    pub calls: Vec<String>,
    pub allocator_users: Arc<AtomicU32>,
}

impl List {
    pub fn open(kind: i32, allocator: &Object, pipeline: Option<&Object>) -> Self {
        let Body::Allocator(users) = &allocator.body else { panic!("{} is no allocator", allocator.name) };
        let calls = pipeline.map(|pipeline| format!("Initial({})", pipeline.name)).into_iter().collect();
        Self { kind, open: true, calls, allocator_users: users.clone() }
    }
}

pub fn lock(object: &Object) -> MutexGuard<'_, List> {
    let Body::List(list) = &object.body else { panic!("{} is no list", object.name) };
    list.lock().unwrap()
}

/// Each vtable's functions have their own mode: twice the list's type, plus 1 if it is open.
fn enter(this: &Object, mode: i32) -> MutexGuard<'_, List> {
    let list = lock(this);
    this.world.expect(mode == list.kind * 2 + i32::from(list.open), "a list got another vtable's function");
    list
}

#[inline(never)]
fn record(this: &Object, mode: i32, line: &dyn Fn() -> String) {
    let mut list = enter(this, mode);
    this.world.expect(list.open, "a closed list was recorded into");
    list.calls.push(line());
}

/// Takes more arguments than most callers pass. The surplus is whatever lies in their frames, and is not looked at.
unsafe extern "system" fn integers<const MODE: i32, const SLOT: usize>(
    this: &Object,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
    f: u64,
    g: u64,
    h: u64,
    i: u64,
) {
    if !this.world.silent.load(Ordering::Relaxed) {
        // SAFETY: the arguments are valid for the method in this slot.
        unsafe { record_integers(this, MODE, SLOT, &[a, b, c, d, e, f, g, h, i]) }
    }
}

#[inline(never)]
unsafe fn record_integers(this: &Object, mode: i32, slot: usize, arguments: &[u64]) {
    let (name, _, form) = methods().iter().find(|row| row.1 == slot).expect("the slot came from the table");
    // SAFETY: the caller's promise.
    record(this, mode, &|| unsafe { text::call(name, form, arguments) });
}

extern "system" fn depth_bounds<const MODE: i32>(this: &Object, near: f32, far: f32) {
    record(this, MODE, &|| format!("OMSetDepthBounds({near}, {far})"));
}

extern "system" fn depth_bias<const MODE: i32>(this: &Object, bias: f32, clamp: f32, slope: f32) {
    record(this, MODE, &|| format!("RSSetDepthBias({bias}, {clamp}, {slope})"));
}

extern "system" fn clear_depth<const MODE: i32>(this: &Object, view: u64, flags: u32, depth: f32, stencil: u8) {
    record(this, MODE, &|| format!("ClearDepthStencilView({view}, {flags}, {depth}, {stencil})"));
}

extern "system" fn folded<const MODE: i32>(this: &Object) {
    record(this, MODE, &|| "Folded()".into());
}

extern "system" fn get_type(this: &Object) -> i32 {
    lock(this).kind
}

extern "system" fn close<const MODE: i32>(this: &Object) -> HRESULT {
    let mut list = enter(this, MODE);
    this.vtable.store(vtable_of(list.kind, false).as_ptr().cast_mut(), Ordering::SeqCst);
    if std::mem::take(&mut list.open) { S_OK } else { E_FAIL }
}

extern "system" fn reset<const MODE: i32>(this: &Object, allocator: &Object, pipeline: Option<&Object>) -> HRESULT {
    let mut list = enter(this, MODE);
    if list.open {
        return E_FAIL;
    }
    *list = List::open(list.kind, allocator, pipeline);
    this.vtable.store(vtable_of(list.kind, true).as_ptr().cast_mut(), Ordering::SeqCst);
    S_OK
}

pub fn vtable_of(kind: i32, open: bool) -> Vtable {
    static TABLES: LazyLock<[Vtable; 6]> =
        LazyLock::new(|| [table::<0>(), table::<1>(), table::<2>(), table::<3>(), table::<4>(), table::<5>()]);
    TABLES[kind as usize * 2 + usize::from(open)]
}

fn table<const MODE: i32>() -> Vtable {
    let slot = |name: &str| methods().iter().find(|row| row.0 == name).expect("a method's name").1;
    let mut rows = integer_rows::<MODE>();
    rows.extend([
        (offset_of!(ID3D12CommandList_Vtbl, GetType) / 8, get_type as *const ()),
        (offset_of!(ID3D12GraphicsCommandList_Vtbl, Close) / 8, close::<MODE> as _),
        (offset_of!(ID3D12GraphicsCommandList_Vtbl, Reset) / 8, reset::<MODE> as _),
        (slot("OMSetDepthBounds"), depth_bounds::<MODE> as _),
        (slot("RSSetDepthBias"), depth_bias::<MODE> as _),
        (slot("ClearDepthStencilView"), clear_depth::<MODE> as _),
    ]);
    if MODE / 2 == D3D12_COMMAND_LIST_TYPE_COMPUTE.0 {
        rows.extend(FOLDED.map(|name| (slot(name), folded::<MODE> as *const ())));
    }
    build(&rows.into_iter().map(|(slot, function)| (slot, function as usize)).collect::<Vec<_>>())
}

macro_rules! table {
    ($($vtable:ident { $($name:ident $form:literal)* })*) => {
        /// Each recording method's name, slot, and a letter for each argument: `u` has 32 bits, `q` 64, `o` is an
        /// object, `f` a float, and `*` points to something that the call's line shows.
        pub fn methods() -> &'static [(&'static str, usize, &'static str)] {
            &[$($((stringify!($name), offset_of!($vtable, $name) / 8, $form),)*)*]
        }

        fn integer_rows<const MODE: i32>() -> Vec<(usize, *const ())> {
            vec![$($(
                (offset_of!($vtable, $name) / 8, integers::<MODE, { offset_of!($vtable, $name) / 8 }> as *const ()),
            )*)*]
        }
    };
}

table! {
    ID3D12GraphicsCommandList_Vtbl {
        ClearState "o" DrawInstanced "uuuu" DrawIndexedInstanced "uuuuu" Dispatch "uuu" CopyBufferRegion "qqqqq"
        CopyTextureRegion "quuuqq" CopyResource "oo" CopyTiles "qqqqqu" ResolveSubresource "ququu"
        IASetPrimitiveTopology "u" RSSetViewports "u*" RSSetScissorRects "u*" OMSetBlendFactor "*" OMSetStencilRef "u"
        SetPipelineState "o" ResourceBarrier "u*" ExecuteBundle "o" SetDescriptorHeaps "u*"
        SetComputeRootSignature "o" SetGraphicsRootSignature "o"
        SetComputeRootDescriptorTable "uq" SetGraphicsRootDescriptorTable "uq"
        SetComputeRoot32BitConstant "uuu" SetGraphicsRoot32BitConstant "uuu"
        SetComputeRoot32BitConstants "uu*u" SetGraphicsRoot32BitConstants "uu*u"
        SetComputeRootConstantBufferView "uq" SetGraphicsRootConstantBufferView "uq"
        SetComputeRootShaderResourceView "uq" SetGraphicsRootShaderResourceView "uq"
        SetComputeRootUnorderedAccessView "uq" SetGraphicsRootUnorderedAccessView "uq"
        IASetIndexBuffer "*" IASetVertexBuffers "uu*" SOSetTargets "uu*" OMSetRenderTargets "u*u*"
        ClearDepthStencilView "qufu" ClearRenderTargetView "qquq"
        ClearUnorderedAccessViewUint "qqqquq" ClearUnorderedAccessViewFloat "qqqquq" DiscardResource "qq"
        BeginQuery "ouu" EndQuery "ouu" ResolveQueryData "quuuqq" SetPredication "oqu"
        SetMarker "u*u" BeginEvent "u*u" EndEvent "" ExecuteIndirect "ouqqqq"
    }
    ID3D12GraphicsCommandList1_Vtbl {
        AtomicCopyBufferUINT "qqqquqq" AtomicCopyBufferUINT64 "qqqquqq" OMSetDepthBounds "ff" SetSamplePositions "uu*"
        ResolveSubresourceRegion "quuuququu" SetViewInstanceMask "u"
    }
    ID3D12GraphicsCommandList2_Vtbl { WriteBufferImmediate "uqq" }
    ID3D12GraphicsCommandList3_Vtbl { SetProtectedResourceSession "o" }
    ID3D12GraphicsCommandList4_Vtbl {
        BeginRenderPass "uqqu" EndRenderPass "" InitializeMetaCommand "qqq" ExecuteMetaCommand "qqq"
        BuildRaytracingAccelerationStructure "quq" EmitRaytracingAccelerationStructurePostbuildInfo "quq"
        CopyRaytracingAccelerationStructure "qqu" SetPipelineState1 "o" DispatchRays "q"
    }
    ID3D12GraphicsCommandList5_Vtbl { RSSetShadingRate "u*" RSSetShadingRateImage "o" }
    ID3D12GraphicsCommandList6_Vtbl { DispatchMesh "uuu" }
    ID3D12GraphicsCommandList7_Vtbl { Barrier "u*" }
    ID3D12GraphicsCommandList8_Vtbl { OMSetFrontAndBackStencilRef "uu" }
    ID3D12GraphicsCommandList9_Vtbl { RSSetDepthBias "fff" IASetIndexBufferStripCutValue "u" }
    ID3D12GraphicsCommandList10_Vtbl { SetProgram "*" DispatchGraph "q" }
}
