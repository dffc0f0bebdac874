//! Buffers and 2D textures, with upload and read-back.

use std::ptr;

use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;

use crate::{Gpu, Named, Result, created};

/// A committed buffer.
pub struct Buffer {
    /// The resource.
    pub raw: ID3D12Resource,
    /// Its size in bytes.
    pub size: usize,
}

/// A committed 2D texture with one level.
pub struct Texture {
    /// The resource.
    pub raw: ID3D12Resource,
    /// How subresource 0 lies in a buffer.
    pub footprint: D3D12_SUBRESOURCE_FOOTPRINT,
    /// The bytes of one row, without padding.
    pub row_bytes: usize,
}

impl Buffer {
    /// The address that root views take.
    pub fn address(&self) -> u64 {
        // SAFETY: the resource is a live buffer.
        unsafe { self.raw.GetGPUVirtualAddress() }
    }

    /// Gives `access` the bytes of an upload or read-back buffer that the GPU is not using.
    pub fn mapped<T>(&mut self, access: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        let mut start = ptr::null_mut();
        // SAFETY: a mapping covers the whole buffer, and the slice ends before it does.
        unsafe {
            self.raw.Map(0, None, Some(&mut start)).named("Map")?;
            let result = access(std::slice::from_raw_parts_mut(start.cast(), self.size));
            self.raw.Unmap(0, None);
            Ok(result)
        }
    }
}

impl Texture {
    /// The size of a buffer that holds subresource 0.
    pub fn footprint_size(&self) -> usize {
        self.footprint.RowPitch as usize * self.footprint.Height as usize
    }
}

impl Gpu {
    /// Any committed resource, in the state that its heap requires, or else the common one.
    pub fn resource(&self, heap: D3D12_HEAP_TYPE, description: &D3D12_RESOURCE_DESC) -> Result<ID3D12Resource> {
        let state = match heap {
            D3D12_HEAP_TYPE_UPLOAD => D3D12_RESOURCE_STATE_GENERIC_READ,
            D3D12_HEAP_TYPE_READBACK => D3D12_RESOURCE_STATE_COPY_DEST,
            _ => D3D12_RESOURCE_STATE_COMMON,
        };
        let heap = D3D12_HEAP_PROPERTIES { Type: heap, ..Default::default() };
        created("CreateCommittedResource", |out| {
            // SAFETY: the pointers are valid for the call.
            unsafe { self.raw.CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, description, state, None, out) }
        })
    }

    /// A buffer. One in the default heap allows unordered access.
    pub fn buffer(&self, heap: D3D12_HEAP_TYPE, size: usize) -> Result<Buffer> {
        let writable = heap == D3D12_HEAP_TYPE_DEFAULT;
        let description = D3D12_RESOURCE_DESC {
            Flags: if writable { D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS } else { D3D12_RESOURCE_FLAG_NONE },
            ..buffer_description(size as u64)
        };
        Ok(Buffer { raw: self.resource(heap, &description)?, size })
    }

    /// An upload buffer that holds `bytes`.
    pub fn staged(&self, bytes: &[u8]) -> Result<Buffer> {
        let mut buffer = self.buffer(D3D12_HEAP_TYPE_UPLOAD, bytes.len())?;
        buffer.mapped(|mapped| mapped.copy_from_slice(bytes))?;
        Ok(buffer)
    }

    /// Overwrites the start of a buffer in the default heap.
    pub fn write_buffer(&self, buffer: &Buffer, bytes: &[u8]) -> Result<()> {
        let staged = self.staged(bytes)?;
        self.run(|list| {
            list.in_state(&buffer.raw, D3D12_RESOURCE_STATE_COPY_DEST, || list.copy_buffer(buffer, &staged));
        })
    }

    /// The bytes of a buffer in the default heap.
    pub fn read_buffer(&self, buffer: &Buffer) -> Result<Vec<u8>> {
        let mut copy = self.buffer(D3D12_HEAP_TYPE_READBACK, buffer.size)?;
        self.run(|list| {
            list.in_state(&buffer.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, || list.copy_buffer(&copy, buffer));
        })?;
        copy.mapped(|bytes| bytes.to_vec())
    }

    /// A texture in the default heap.
    pub fn texture(
        &self,
        format: DXGI_FORMAT,
        width: u32,
        height: u32,
        flags: D3D12_RESOURCE_FLAGS,
    ) -> Result<Texture> {
        let description = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_TEXTURE2D,
            Format: format,
            Flags: flags,
            ..single_level(width.into(), height)
        };
        let (footprint, row_bytes) = footprint(&self.raw, format, width, height);
        Ok(Texture { raw: self.resource(D3D12_HEAP_TYPE_DEFAULT, &description)?, footprint, row_bytes })
    }

    /// An upload buffer that holds unpadded `rows`, laid out as the texture's footprint.
    pub fn staged_rows(&self, texture: &Texture, rows: &[u8]) -> Result<Buffer> {
        assert_eq!(rows.len(), texture.row_bytes * texture.footprint.Height as usize, "the size of the rows");
        let mut buffer = self.buffer(D3D12_HEAP_TYPE_UPLOAD, texture.footprint_size())?;
        buffer.mapped(|bytes| {
            for (to, row) in bytes.chunks_mut(texture.footprint.RowPitch as usize).zip(rows.chunks(texture.row_bytes)) {
                to[..row.len()].copy_from_slice(row);
            }
        })?;
        Ok(buffer)
    }

    /// Fills subresource 0 from unpadded rows.
    pub fn write_texture(&self, texture: &Texture, rows: &[u8]) -> Result<()> {
        let staged = self.staged_rows(texture, rows)?;
        self.run(|list| {
            list.in_state(&texture.raw, D3D12_RESOURCE_STATE_COPY_DEST, || list.copy_to_texture(texture, &staged));
        })
    }

    /// Subresource 0 as unpadded rows.
    pub fn read_texture(&self, texture: &Texture) -> Result<Vec<u8>> {
        let mut copy = self.buffer(D3D12_HEAP_TYPE_READBACK, texture.footprint_size())?;
        self.run(|list| {
            list.in_state(&texture.raw, D3D12_RESOURCE_STATE_COPY_SOURCE, || list.copy_from_texture(&copy, texture));
        })?;
        let pitch = texture.footprint.RowPitch as usize;
        copy.mapped(|bytes| bytes.chunks(pitch).flat_map(|row| &row[..texture.row_bytes]).copied().collect())
    }
}

/// How the first plane of an image lies in a buffer, and the bytes of one row without padding.
pub fn footprint(
    device: &ID3D12Device,
    format: DXGI_FORMAT,
    width: u32,
    height: u32,
) -> (D3D12_SUBRESOURCE_FOOTPRINT, usize) {
    // The depth plane of a format with stencil is copied as 32-bit pixels, but Wine's footprint counts the stencil too.
    let plane = match format {
        DXGI_FORMAT_R24G8_TYPELESS
        | DXGI_FORMAT_D24_UNORM_S8_UINT
        | DXGI_FORMAT_R32G8X24_TYPELESS
        | DXGI_FORMAT_D32_FLOAT_S8X24_UINT
        | DXGI_FORMAT_R32_FLOAT_X8X24_TYPELESS => DXGI_FORMAT_R32_TYPELESS,
        _ => format,
    };
    let description = D3D12_RESOURCE_DESC {
        Dimension: D3D12_RESOURCE_DIMENSION_TEXTURE2D,
        Format: plane,
        ..single_level(width.into(), height)
    };
    let (mut placed, mut row_bytes) = (D3D12_PLACED_SUBRESOURCE_FOOTPRINT::default(), 0);
    // SAFETY: each output has room for the one subresource.
    unsafe { device.GetCopyableFootprints(&description, 0, 1, 0, Some(&mut placed), None, Some(&mut row_bytes), None) };
    (placed.Footprint, row_bytes as usize)
}

/// A buffer of `size` bytes, with no flags.
pub fn buffer_description(size: u64) -> D3D12_RESOURCE_DESC {
    D3D12_RESOURCE_DESC {
        Dimension: D3D12_RESOURCE_DIMENSION_BUFFER,
        Layout: D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
        ..single_level(size, 1)
    }
}

fn single_level(width: u64, height: u32) -> D3D12_RESOURCE_DESC {
    D3D12_RESOURCE_DESC {
        Width: width,
        Height: height,
        DepthOrArraySize: 1,
        MipLevels: 1,
        SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
        ..Default::default()
    }
}
