//! Copies of the bound render-target and depth descriptors.
//!
//! `OMSetRenderTargets` reads its descriptors at once, and a game may overwrite them right after. So the handles are
//! not enough for a replay.

use windows::Win32::Graphics::Direct3D12::*;

use super::{Error, device_of, failed};

type Handle = D3D12_CPU_DESCRIPTOR_HANDLE;

pub const MOST: u32 = D3D12_SIMULTANEOUS_RENDER_TARGET_COUNT;

pub struct Targets {
    device: ID3D12Device,
    _heaps: [ID3D12DescriptorHeap; 2],
    /// The first of `MOST` adjacent descriptors.
    pub colors: Handle,
    pub depth: Handle,
}

impl Targets {
    #[cold]
    pub fn new(list: &ID3D12GraphicsCommandList) -> Result<Self, Error> {
        let device = device_of(list)?;
        // SAFETY: the device and the heaps are live.
        unsafe {
            let heap = |kind, count| {
                let description =
                    D3D12_DESCRIPTOR_HEAP_DESC { Type: kind, NumDescriptors: count, ..Default::default() };
                device
                    .CreateDescriptorHeap::<ID3D12DescriptorHeap>(&description)
                    .map_err(failed("CreateDescriptorHeap"))
            };
            let heaps = [heap(D3D12_DESCRIPTOR_HEAP_TYPE_RTV, MOST)?, heap(D3D12_DESCRIPTOR_HEAP_TYPE_DSV, 1)?];
            let [colors, depth] = heaps.each_ref().map(|heap| heap.GetCPUDescriptorHandleForHeapStart());
            Ok(Self { device, _heaps: heaps, colors, depth })
        }
    }

    /// Copies `count` render targets, at most `MOST`. `ranges` has a handle for each, or one for all if they are
    /// adjacent.
    #[inline(always)]
    pub unsafe fn copy(&self, ranges: &[Handle], count: u32, depth: Option<&Handle>) {
        // SAFETY: the sources are the game's valid descriptors, and the heaps have room for them.
        unsafe {
            let kind = D3D12_DESCRIPTOR_HEAP_TYPE_RTV;
            match *ranges {
                [] => {}
                [first] => self.device.CopyDescriptorsSimple(count, self.colors, first, kind),
                // Without sizes, each source range is one descriptor.
                _ => self.device.CopyDescriptors(1, &self.colors, Some(&count), count, ranges.as_ptr(), None, kind),
            }
            if let Some(&from) = depth {
                self.device.CopyDescriptorsSimple(1, self.depth, from, D3D12_DESCRIPTOR_HEAP_TYPE_DSV);
            }
        }
    }
}
