//! Turns the arguments of list methods into calls on a recording. `replay` is the way back.
//!
//! Every unsafe function here takes arguments as the game passed them, and relies on the method's contract for them.

use std::ffi::c_void;
use std::slice;

use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use super::Raw;
use super::targets::{self, Targets};
use super::tracked::{List, Object};
use crate::LOG;
use crate::d3d12::recording::*;

impl Object {
    #[inline(always)]
    unsafe fn borrow(raw: &Raw) -> Option<&Self> {
        // SAFETY: an optional object is laid out as its pointer, which is null or live.
        unsafe { &*std::ptr::from_ref(raw).cast::<Option<Self>>() }.as_ref()
    }
}

/// A null pointer gives an empty slice.
#[inline(always)]
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

/// The bytes of an array whose elements have no padding.
#[inline(always)]
pub unsafe fn bytes<'a, T>(first: *const T, count: u32) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { array(first.cast(), count.saturating_mul(size_of::<T>() as u32)) }
}

/// A null pointer unbinds the slots, as views of zeros do.
#[inline(always)]
pub unsafe fn views<'a, T, const WORDS: usize>(first: *const T, count: u32) -> &'a [[u64; WORDS]] {
    const { assert!(size_of::<T>() == WORDS * 8 && align_of::<T>() == 8) };
    if first.is_null() {
        let zeros = const { &[[0; WORDS]; D3D12_IA_VERTEX_INPUT_RESOURCE_SLOT_COUNT as usize] };
        return &zeros[..zeros.len().min(count as usize)];
    }
    // SAFETY: the caller's promise, and the layouts agree.
    unsafe { array(first.cast(), count) }
}

pub fn query(heap: Raw, kind: D3D12_QUERY_TYPE, index: u32) -> Query {
    Query { heap: heap.addr(), kind: kind.0, index }
}

impl List {
    #[inline(always)]
    pub fn set(&mut self, setting: Setting, numbers: [u32; 3], bytes: &[u8]) {
        self.recording.apply(Call::Set(setting, Value { object: None, numbers, bytes }));
    }

    #[inline(always)]
    pub unsafe fn bind(&mut self, setting: Setting, object: Raw) {
        // SAFETY: the object is null or live.
        let object = unsafe { Object::borrow(&object) };
        self.recording.apply(Call::Set(setting, Value { object, numbers: [0; 3], bytes: &[] }));
    }

    /// The initial pipeline state of `CreateCommandList`, `Reset` or `ClearState`.
    pub unsafe fn start_with(&mut self, pipeline: Raw) {
        self.recording.clear_state();
        if !pipeline.is_null() {
            // SAFETY: the pipeline is live.
            unsafe { self.bind(Setting::Pipeline, pipeline) };
        }
    }

    #[inline(always)]
    pub unsafe fn signature(&mut self, pipe: Pipe, signature: Raw) {
        // SAFETY: the signature is null or live.
        self.recording.apply(Call::Signature(pipe, unsafe { Object::borrow(&signature) }));
    }

    #[inline(always)]
    pub fn root(&mut self, pipe: Pipe, index: u32, kind: RootKind, value: u64) {
        self.recording.apply(Call::Root(pipe, index, kind, value));
    }

    #[inline(always)]
    pub unsafe fn constants(&mut self, pipe: Pipe, index: u32, offset: u32, words: *const c_void, count: u32) {
        // SAFETY: there are that many words.
        self.recording.apply(Call::Constants(pipe, index, offset, unsafe { array(words.cast(), count) }));
    }

    /// A replay must not initialise a work graph's backing memory again: that would wipe what the prefix left there.
    pub unsafe fn program(&mut self, description: *const D3D12_SET_PROGRAM_DESC) {
        // SAFETY: only the member that the type selects is read, and the copy's other bytes are zeros.
        unsafe {
            let Some(D3D12_SET_PROGRAM_DESC { Type: kind, Anonymous: given }) = description.as_ref() else { return };
            let mut kept: D3D12_SET_PROGRAM_DESC_0 = std::mem::zeroed();
            // Every member starts with the identifier.
            kept.GenericPipeline = given.GenericPipeline;
            if *kind == D3D12_PROGRAM_TYPE_WORK_GRAPH {
                kept.WorkGraph.Flags = given.WorkGraph.Flags & !D3D12_SET_WORK_GRAPH_FLAG_INITIALIZE;
                kept.WorkGraph.BackingMemory = given.WorkGraph.BackingMemory;
                kept.WorkGraph.NodeLocalRootArgumentsTable = given.WorkGraph.NodeLocalRootArgumentsTable;
            }
            self.set(Setting::Program, [kind.0 as u32, 0, 0], bytes(&raw const kept, 1));
        }
    }

    #[inline(always)]
    pub unsafe fn render_targets(
        &mut self,
        count: u32,
        colors: *const D3D12_CPU_DESCRIPTOR_HANDLE,
        adjacent: bool,
        depth: *const D3D12_CPU_DESCRIPTOR_HANDLE,
    ) {
        let count = if colors.is_null() { 0 } else { count.min(targets::MOST) };
        // SAFETY: `this` is the live list, and there is one handle for adjacent descriptors, or else one for each.
        unsafe {
            if self.targets.is_none() {
                self.make_targets();
            }
            let ranges = array(colors, if adjacent { count.min(1) } else { count });
            let depth = depth.as_ref().filter(|depth| depth.ptr != 0);
            match &self.targets {
                Some(targets) if ranges.iter().all(|range| range.ptr != 0) => targets.copy(ranges, count, depth),
                _ => return self.recording.forget(Setting::RenderTargets),
            }
            self.set(Setting::RenderTargets, [count, depth.is_some().into(), 0], &[]);
        }
    }

    #[cold]
    unsafe fn make_targets(&mut self) {
        // SAFETY: `this` is the live list.
        let list = unsafe { ID3D12GraphicsCommandList::from_raw_borrowed(&self.this) }.expect("a list is not null");
        let report = |error| LOG.line(format!("cannot keep a list's render targets: {error}"));
        self.targets = Targets::new(list).map_err(report).ok();
    }

    #[inline(always)]
    fn barrier(&mut self, resource: &Option<ID3D12Resource>, range: Subresources, after: ResourceState, midway: bool) {
        if let Some(resource) = resource {
            let after = if midway { Condition::Midway } else { Condition::In(after) };
            self.recording.barrier(ResourceId(resource.as_raw().expose_provenance()), range, after);
        }
    }

    pub unsafe fn legacy_barriers(&mut self, barriers: &[D3D12_RESOURCE_BARRIER]) {
        for barrier in barriers.iter().filter(|barrier| barrier.Type == D3D12_RESOURCE_BARRIER_TYPE_TRANSITION) {
            // SAFETY: the type selects this member.
            let transition = unsafe { &barrier.Anonymous.Transition };
            let after = ResourceState::Legacy(transition.StateAfter.0 as u32);
            let midway = barrier.Flags.contains(D3D12_RESOURCE_BARRIER_FLAG_BEGIN_ONLY);
            self.barrier(&transition.pResource, Subresources::Index(transition.Subresource), after, midway);
        }
    }

    /// Only textures have a layout; other barriers leave nothing that outlasts a batch.
    pub unsafe fn enhanced_barriers(&mut self, groups: &[D3D12_BARRIER_GROUP]) {
        for group in groups.iter().filter(|group| group.Type == D3D12_BARRIER_TYPE_TEXTURE) {
            // SAFETY: the type selects this member.
            for barrier in unsafe { array(group.Anonymous.pTextureBarriers, group.NumBarriers) } {
                let range = match barrier.Subresources {
                    given if given.NumMipLevels == 0 => Subresources::Index(given.IndexOrFirstMipLevel),
                    given => Subresources::Range(
                        Span(given.IndexOrFirstMipLevel, given.NumMipLevels),
                        Span(given.FirstArraySlice, given.NumArraySlices),
                        Span(given.FirstPlane, given.NumPlanes),
                    ),
                };
                let (layout, access) = (barrier.LayoutAfter.0 as u32, barrier.AccessAfter.0 as u32);
                let midway = barrier.SyncAfter == D3D12_BARRIER_SYNC_SPLIT;
                self.barrier(&barrier.pResource, range, ResourceState::Enhanced { layout, access }, midway);
            }
        }
    }
}
