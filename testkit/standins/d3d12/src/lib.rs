//! The D3D12 client for tests: [`d4r_direct3d`], where a failed call panics with its name. That crate describes each
//! type and function. Like it, this one is empty on other systems than Windows.
#![cfg(windows)]
#![expect(missing_docs, reason = "each item is described where it is defined")]

pub mod vtable;

use std::ffi::CStr;

use d4r_direct3d as checked;
pub use d4r_direct3d::{Descriptors, Parameter, Texture, windows};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;

pub struct Gpu {
    pub raw: ID3D12Device,
    pub queue: Queue,
}

pub struct Queue {
    pub raw: ID3D12CommandQueue,
}

pub struct List {
    pub raw: ID3D12GraphicsCommandList,
    pub allocator: ID3D12CommandAllocator,
}

pub struct Buffer {
    pub raw: ID3D12Resource,
    pub size: usize,
}

/// Converts between a type and its namesake, which has the same fields.
macro_rules! twins {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl From<checked::$name> for $name {
            fn from(twin: checked::$name) -> Self {
                Self { $($field: twin.$field.into()),* }
            }
        }
    )*};
}

twins! { Gpu { raw, queue } Queue { raw } List { raw, allocator } Buffer { raw, size } }

#[track_caller]
fn sure<T, U: From<T>>(result: checked::Result<T>) -> U {
    match result {
        Ok(value) => value.into(),
        Err(error) => panic!("{error}"),
    }
}

/// Methods that call their namesakes, and pass the result through `$outcome`.
macro_rules! forward {
    ($outcome:path: $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[track_caller]
        pub fn $name(&self, $($argument: $type),*) $(-> $result)? {
            $outcome(self.twin().$name($($argument),*))
        }
    )*};
}

pub fn compile(hlsl: &str, profile: &CStr) -> Vec<u8> {
    sure(checked::compile(hlsl, profile))
}

impl Gpu {
    fn twin(&self) -> checked::Gpu {
        checked::Gpu { raw: self.raw.clone(), queue: self.queue.twin() }
    }

    pub fn open() -> Self {
        checked::Gpu::open().expect("Wine must be started through scripts/wine").into()
    }

    pub fn run(&self, record: impl FnOnce(&List)) {
        sure(self.twin().run(|list| record(&List { raw: list.raw.clone(), allocator: list.allocator.clone() })))
    }

    pub fn write_buffer(&self, buffer: &Buffer, bytes: &[u8]) {
        sure(self.twin().write_buffer(&buffer.twin(), bytes))
    }

    pub fn read_buffer(&self, buffer: &Buffer) -> Vec<u8> {
        sure(self.twin().read_buffer(&buffer.twin()))
    }

    forward! { sure:
        fn resource(heap: D3D12_HEAP_TYPE, description: &D3D12_RESOURCE_DESC) -> ID3D12Resource;
        fn buffer(heap: D3D12_HEAP_TYPE, size: usize) -> Buffer;
        fn staged(bytes: &[u8]) -> Buffer;
        fn texture(format: DXGI_FORMAT, width: u32, height: u32, flags: D3D12_RESOURCE_FLAGS) -> Texture;
        fn staged_rows(texture: &Texture, rows: &[u8]) -> Buffer;
        fn write_texture(texture: &Texture, rows: &[u8]);
        fn read_texture(texture: &Texture) -> Vec<u8>;
        fn root_signature(parameters: &[Parameter]) -> ID3D12RootSignature;
        fn pipeline(signature: &ID3D12RootSignature, hlsl: &str) -> ID3D12PipelineState;
        fn descriptors(count: u32) -> Descriptors;
    }
}

impl Queue {
    fn twin(&self) -> checked::Queue {
        checked::Queue { raw: self.raw.clone() }
    }

    pub fn new(device: &ID3D12Device, kind: D3D12_COMMAND_LIST_TYPE) -> Self {
        sure(checked::Queue::new(device, kind))
    }

    pub fn submit(&self, lists: &[&List]) {
        let twins: Vec<_> = lists.iter().map(|list| list.twin()).collect();
        self.twin().submit(&Vec::from_iter(&twins));
    }

    forward! { sure: fn finish(); }
}

impl List {
    fn twin(&self) -> checked::List {
        checked::List { raw: self.raw.clone(), allocator: self.allocator.clone() }
    }

    pub fn new(device: &ID3D12Device, kind: D3D12_COMMAND_LIST_TYPE, initial: Option<&ID3D12PipelineState>) -> Self {
        sure(checked::List::new(device, kind, initial))
    }

    pub fn copy_buffer(&self, to: &Buffer, from: &Buffer) {
        self.twin().copy_buffer(&to.twin(), &from.twin());
    }

    pub fn copy_to_texture(&self, to: &Texture, from: &Buffer) {
        self.twin().copy_to_texture(to, &from.twin());
    }

    pub fn copy_from_texture(&self, to: &Buffer, from: &Texture) {
        self.twin().copy_from_texture(&to.twin(), from);
    }

    forward! { sure:
        fn close();
        fn reset(initial: Option<&ID3D12PipelineState>);
    }

    forward! { std::convert::identity:
        fn transition(resource: &ID3D12Resource, before: D3D12_RESOURCE_STATES, after: D3D12_RESOURCE_STATES);
        fn in_state(resource: &ID3D12Resource, state: D3D12_RESOURCE_STATES, record: impl FnOnce());
        fn set_signature(signature: &ID3D12RootSignature, heap: Option<&Descriptors>);
        fn set_pipeline(pipeline: &ID3D12PipelineState);
        fn set_constants(index: u32, words: &[u32]);
        fn set_table(index: u32, table: D3D12_GPU_DESCRIPTOR_HANDLE);
        fn set_srv(index: u32, address: u64);
        fn set_uav(index: u32, address: u64);
        fn dispatch(x: u32, y: u32);
    }
}

impl Buffer {
    fn twin(&self) -> checked::Buffer {
        checked::Buffer { raw: self.raw.clone(), size: self.size }
    }

    pub fn mapped<T>(&mut self, access: impl FnOnce(&mut [u8]) -> T) -> T {
        sure(self.twin().mapped(access))
    }

    forward! { std::convert::identity: fn address() -> u64; }
}
