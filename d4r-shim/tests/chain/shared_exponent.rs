//! `R9G9B9E5` textures, which Wine lacks. An `R32_SINT` one, which has the same size, poses as one.

use std::ffi::c_void;
use std::sync::OnceLock;

use d4r_d3d12::vtable::replace;
use d4r_d3d12::{Gpu, Texture};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::{DXGI_FORMAT_R9G9B9E5_SHAREDEXP as POSED, DXGI_FORMAT_R32_SINT as TRUE};
use windows::core::Interface;

use crate::game::call;

type Raw = *mut c_void;
type Describe = unsafe extern "system" fn(Raw, *mut D3D12_RESOURCE_DESC);
type Placed = *mut D3D12_PLACED_SUBRESOURCE_FOOTPRINT;
type Measure =
    unsafe extern "system" fn(Raw, *const D3D12_RESOURCE_DESC, u32, u32, u64, Placed, *mut u32, *mut u64, *mut u64);

static WINES: OnceLock<(Describe, Measure)> = OnceLock::new();

extern "system" fn describe(resource: Raw, out: &mut D3D12_RESOURCE_DESC) -> &mut D3D12_RESOURCE_DESC {
    call!(WINES.wait().0(resource, out));
    out.Format = if out.Format == TRUE { POSED } else { out.Format };
    out
}

extern "system" fn measure(
    device: Raw,
    of: &D3D12_RESOURCE_DESC,
    first: u32,
    count: u32,
    offset: u64,
    placed: Placed,
    rows: *mut u32,
    row: *mut u64,
    all: *mut u64,
) {
    let of = D3D12_RESOURCE_DESC { Format: if of.Format == POSED { TRUE } else { of.Format }, ..*of };
    call!(WINES.wait().1(device, &of, first, count, offset, placed, rows, row, all));
}

pub fn texture(gpu: &Gpu, [width, height]: [u32; 2]) -> Texture {
    let texture = gpu.texture(TRUE, width, height, D3D12_RESOURCE_FLAG_NONE);
    WINES.get_or_init(|| {
        let slots = (&texture.raw.vtable().GetDesc, &gpu.raw.vtable().GetCopyableFootprints);
        let originals = (*slots.0, *slots.1);
        call!(replace(slots.0, describe as *const ()));
        call!(replace(slots.1, measure as *const ()));
        originals
    });
    texture
}
