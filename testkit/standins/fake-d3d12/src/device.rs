//! The device and the small objects that it creates.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use windows::Win32::Foundation::{E_OUTOFMEMORY, LUID, S_OK};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::{HRESULT, IUnknown, Interface, Ref};

use crate::list::{self, List};
use crate::object::{Body, Object, Raw, Vtable, plain_vtable, vtable};

/// A vtable that is built once.
macro_rules! shared {
    ($($rows:tt)*) => {{
        static TABLE: LazyLock<Vtable> = LazyLock::new(|| vtable!($($rows)*));
        *TABLE
    }};
}

pub fn device_vtable() -> Vtable {
    shared! {
        ID3D12Device_Vtbl::CreateCommandQueue => create_queue,
        ID3D12Device_Vtbl::CreateCommandAllocator => create_allocator,
        ID3D12Device_Vtbl::CreateCommandList => create_list,
        ID3D12Device4_Vtbl::CreateCommandList1 => create_closed_list,
        ID3D12Device_Vtbl::CreateCommandSignature => create_signature,
        ID3D12Device_Vtbl::CreateCommittedResource => create_resource,
        ID3D12Device10_Vtbl::CreateCommittedResource3 => create_resource_in_layout,
        ID3D12Device_Vtbl::OpenSharedHandle => open_shared,
        ID3D12Device_Vtbl::CreateFence => create_fence,
        ID3D12Device_Vtbl::CreateDescriptorHeap => create_heap,
        ID3D12Device_Vtbl::CopyDescriptorsSimple => copy_descriptors,
        ID3D12Device_Vtbl::CopyDescriptors => copy_descriptor_ranges,
        ID3D12Device_Vtbl::GetAdapterLuid => adapter_luid,
    }
}

pub fn resource_vtable() -> Vtable {
    shared!(ID3D12Resource_Vtbl::GetDesc => describe)
}

fn fence_vtable() -> Vtable {
    shared!(ID3D12Fence_Vtbl::GetCompletedValue => completed)
}

fn create(device: &Object, vtable: Vtable, name: &str, body: Body, out: &mut Raw) -> HRESULT {
    if device.world.until_failure.fetch_sub(1, SeqCst) == 1 {
        return E_OUTOFMEMORY;
    }
    *out = Object::create::<IUnknown>(&device.world, vtable, name, Some(device.raw()), body).into_raw();
    S_OK
}

extern "system" fn create_queue(
    this: &Object,
    description: &D3D12_COMMAND_QUEUE_DESC,
    _: Raw,
    out: &mut Raw,
) -> HRESULT {
    let vtable = match description.Type {
        D3D12_COMMAND_LIST_TYPE_DIRECT => shared! {
            ID3D12CommandQueue_Vtbl::ExecuteCommandLists => execute::<0>,
            ID3D12CommandQueue_Vtbl::Signal => signal,
            ID3D12CommandQueue_Vtbl::Wait => wait,
            ID3D12CommandQueue_Vtbl::GetDesc => describe_queue,
        },
        _ => shared! {
            ID3D12CommandQueue_Vtbl::ExecuteCommandLists => execute::<2>,
            ID3D12CommandQueue_Vtbl::Signal => signal,
            ID3D12CommandQueue_Vtbl::Wait => wait,
            ID3D12CommandQueue_Vtbl::GetDesc => describe_queue,
        },
    };
    create(this, vtable, "queue", Body::Queue(description.Type.0), out)
}

extern "system" fn create_allocator(this: &Object, _: i32, _: Raw, out: &mut Raw) -> HRESULT {
    let vtable = shared!(ID3D12CommandAllocator_Vtbl::Reset => reset_allocator);
    create(this, vtable, "allocator", Body::Allocator(Default::default()), out)
}

extern "system" fn create_list(
    this: &Object,
    _: u32,
    kind: i32,
    allocator: &Object,
    pipeline: Option<&Object>,
    _: Raw,
    out: &mut Raw,
) -> HRESULT {
    create(this, list::vtable_of(kind, true), "list", Body::List(List::open(kind, allocator, pipeline).into()), out)
}

extern "system" fn create_closed_list(this: &Object, _: u32, kind: i32, _: i32, _: Raw, out: &mut Raw) -> HRESULT {
    create(this, list::vtable_of(kind, false), "list", Body::List(List { kind, ..List::default() }.into()), out)
}

extern "system" fn create_signature(this: &Object, _: Raw, _: Raw, _: Raw, out: &mut Raw) -> HRESULT {
    create(this, plain_vtable(), "commands", Body::Plain, out)
}

/// The newer description starts as the older one does.
type Description<'a> = &'a D3D12_RESOURCE_DESC;

extern "system" fn create_resource(
    this: &Object,
    _: Raw,
    _: i32,
    of: Description,
    _: i32,
    _: Raw,
    _: Raw,
    out: &mut Raw,
) -> HRESULT {
    create(this, resource_vtable(), "created", Body::Resource(*of), out)
}

extern "system" fn create_resource_in_layout(
    this: &Object,
    _: Raw,
    _: i32,
    of: Description,
    _: i32,
    _: Raw,
    _: Raw,
    _: u32,
    _: Raw,
    _: Raw,
    out: &mut Raw,
) -> HRESULT {
    create(this, resource_vtable(), "laid-out", Body::Resource(*of), out)
}

/// A fake handle is the address of a texture's description.
extern "system" fn open_shared(this: &Object, of: Description, _: Raw, out: &mut Raw) -> HRESULT {
    create(this, resource_vtable(), "opened", Body::Resource(*of), out)
}

extern "system" fn create_fence(this: &Object, value: u64, _: i32, _: Raw, out: &mut Raw) -> HRESULT {
    create(this, fence_vtable(), "fence", Body::Fence(AtomicU64::new(value).into()), out)
}

extern "system" fn create_heap(
    this: &Object,
    description: &D3D12_DESCRIPTOR_HEAP_DESC,
    _: Raw,
    out: &mut Raw,
) -> HRESULT {
    let vtable = shared!(ID3D12DescriptorHeap_Vtbl::GetCPUDescriptorHandleForHeapStart => heap_start);
    create(this, vtable, "heap", Body::Heap((0..description.NumDescriptors).map(|_| 0.into()).collect()), out)
}

extern "system" fn adapter_luid(this: &Object, out: &mut LUID) {
    *out = this.world.adapter;
}

unsafe extern "system" fn copy_descriptors(_: &Object, count: u32, to: *mut u64, from: *const u64, _: i32) {
    // SAFETY: each handle points to that many descriptors.
    unsafe { to.copy_from(from, count as usize) }
}

/// Both sides hold the same number of descriptors. A side without sizes has ranges of one.
unsafe extern "system" fn copy_descriptor_ranges(
    this: &Object,
    to_count: u32,
    to: *const *mut u64,
    to_sizes: *const u32,
    from_count: u32,
    from: *const *mut u64,
    from_sizes: *const u32,
    _: i32,
) {
    // SAFETY: each array has that many items, and each handle points to that many descriptors.
    unsafe {
        let descriptors = |count: u32, starts: *const *mut u64, sizes: *const u32| {
            (0..count as usize).flat_map(move |range| {
                let size = if sizes.is_null() { 1 } else { *sizes.add(range) as usize };
                (0..size).map(move |at| (*starts.add(range)).add(at))
            })
        };
        let (mut to, from) = (descriptors(to_count, to, to_sizes), descriptors(from_count, from, from_sizes));
        let mut has_room = true;
        from.for_each(|from| to.next().map_or_else(|| has_room = false, |to| *to = *from));
        this.world.expect(has_room && to.next().is_none(), "the two sides of CopyDescriptors differ in size");
    }
}

extern "system" fn heap_start(this: &Object, out: &mut usize) {
    let Body::Heap(descriptors) = &this.body else { unreachable!() };
    *out = descriptors.as_ptr() as usize;
}

extern "system" fn describe(this: &Object, out: &mut D3D12_RESOURCE_DESC) {
    let Body::Resource(description) = &this.body else { unreachable!() };
    *out = *description;
}

extern "system" fn completed(this: &Object) -> u64 {
    let Body::Fence(value) = &this.body else { unreachable!() };
    value.load(SeqCst)
}

extern "system" fn reset_allocator(this: &Object) -> HRESULT {
    let Body::Allocator(users) = &this.body else { unreachable!() };
    this.world.expect(users.load(SeqCst) == 0, "an allocator was reset while in use");
    S_OK
}

extern "system" fn describe_queue(this: &Object, out: &mut D3D12_COMMAND_QUEUE_DESC) {
    let Body::Queue(kind) = this.body else { unreachable!() };
    *out = D3D12_COMMAND_QUEUE_DESC { Type: D3D12_COMMAND_LIST_TYPE(kind), ..Default::default() };
}

/// A fake queue runs its lists as they come, so its wait holds the caller.
extern "system" fn wait(this: &Object, fence: Ref<ID3D12Fence>, value: u64) -> HRESULT {
    // SAFETY: the fence is live.
    let is_reached = || unsafe { fence.unwrap().GetCompletedValue() } >= value;
    let start = Instant::now();
    while !is_reached() && start.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(1));
    }
    this.world.expect(is_reached(), "a queue waited for a value that never came");
    S_OK
}

extern "system" fn signal(this: &Object, fence: Ref<ID3D12Fence>, value: u64) -> HRESULT {
    let fence = fence.unwrap();
    if !std::ptr::addr_eq(fence.vtable(), fence_vtable()) {
        // SAFETY: the fence is live.
        return unsafe { fence.Signal(value) }.into();
    }
    // SAFETY: only our fences have that vtable.
    let Body::Fence(current) = &unsafe { &*fence.as_raw().cast::<Object>() }.body else { unreachable!() };
    let current = current.clone();
    this.world.when_run(move || current.store(value, SeqCst));
    S_OK
}

unsafe extern "system" fn execute<const KIND: i32>(this: &Object, count: u32, lists: *const &Object) {
    this.world.expect(matches!(this.body, Body::Queue(kind) if kind == KIND), "a queue got another type's function");
    let mut batch = Vec::new();
    // SAFETY: there are that many lists.
    for list in unsafe { std::slice::from_raw_parts(lists, count as usize) } {
        let list = list::lock(list);
        this.world.expect(!list.open && list.kind == KIND, "an open list, or one of another type, was submitted");
        batch.extend(list.calls.iter().cloned());
        let users = list.allocator_users.clone();
        users.fetch_add(1, SeqCst);
        this.world.when_run(move || _ = users.fetch_sub(1, SeqCst));
    }
    this.world.batches.lock().unwrap().push(batch);
}
