//! An image's form in a texture and in a buffer, and D3D12's copies between the two.

use d4r_direct3d::{copy_locations, footprint};
use d4r_hip::DevicePtr;
use d4r_pixel::{Format, Plane, Surface};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;

use crate::{Error, ExportedBuffer, Result};

/// An image in a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    /// The image's part in an evaluation.
    pub plane: Plane,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    dxgi: DXGI_FORMAT,
    format: Format,
}

impl Form {
    /// The form of a texture's first subresource. Fails for what cannot be copied or converted.
    pub fn of(plane: Plane, texture: &ID3D12Resource) -> Result<Self> {
        // SAFETY: the resource is live.
        let description = unsafe { texture.GetDesc() };
        if description.Dimension != D3D12_RESOURCE_DIMENSION_TEXTURE2D {
            return Err(Error::Texture(format!("the {plane} resource is not a 2D texture")));
        }
        if description.SampleDesc.Count != 1 {
            return Err(Error::Texture(format!("the {plane} texture has several samples a pixel")));
        }
        let (width, height, dxgi) = (description.Width as u32, description.Height, description.Format);
        Ok(Self { plane, width, height, dxgi, format: plane.format_of(dxgi.0 as u32)? })
    }

    /// How D3D12 lays it out in a buffer.
    pub fn footprint(self, device: &ID3D12Device) -> Result<D3D12_SUBRESOURCE_FOOTPRINT> {
        let Self { plane, width, height, dxgi, format } = self;
        let (footprint, row_bytes) = footprint(device, dxgi, width, height);
        if row_bytes != width as usize * format.bytes() as usize || (footprint.RowPitch as usize) < row_bytes {
            return Err(Error::Texture(format!(
                "D3D12 copies {row_bytes} bytes for {width} pixels of the {plane} texture"
            )));
        }
        Ok(footprint)
    }

    /// The same in HIP's terms.
    pub fn rows(self, footprint: D3D12_SUBRESOURCE_FOOTPRINT) -> Rows {
        Rows {
            plane: self.plane,
            width: self.width,
            height: self.height,
            format: self.format,
            pitch: footprint.RowPitch,
        }
    }
}

/// An image in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// The image's part in an evaluation.
    pub plane: Plane,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The texture's format.
    pub format: Format,
    /// The bytes from one row to the next.
    pub pitch: u32,
}

impl Rows {
    /// The size of the buffer that it needs.
    pub fn bytes(self) -> u64 {
        u64::from(self.pitch) * u64::from(self.height)
    }

    /// The image in a buffer at this address.
    pub fn at(self, address: DevicePtr) -> Surface {
        Surface { address: address.0, pitch: self.pitch, format: self.format }
    }

    /// The image at this address in NGX's format, with no padding.
    pub fn packed_for_ngx(self, address: DevicePtr) -> Surface {
        let format = self.plane.ngx_format();
        Surface { address: address.0, pitch: self.width * format.bytes(), format }
    }
}

/// Records the copies between a texture and a buffer. The buffer needs no barrier, the texture does.
#[derive(Clone, Debug)]
pub struct Transfer {
    buffer: ID3D12Resource,
    footprint: D3D12_SUBRESOURCE_FOOTPRINT,
}

impl Transfer {
    /// For an image that lies at the start of `buffer` as `footprint` says.
    pub fn new(buffer: &ExportedBuffer, footprint: D3D12_SUBRESOURCE_FOOTPRINT) -> Self {
        Self { buffer: buffer.resource().clone(), footprint }
    }

    /// Copies the whole first subresource of `texture`, which has the buffer's form. Depth cannot be copied in part.
    pub fn copy_in(&self, list: &ID3D12GraphicsCommandList, texture: &ID3D12Resource) {
        let (texture, buffer) = copy_locations(texture, 0, &self.buffer, self.footprint);
        // SAFETY: each union holds what its type says.
        unsafe { list.CopyTextureRegion(&buffer, 0, 0, 0, &texture, None) }
    }

    /// Copies the buffer into `texture`, with its top left corner at `[x, y]`.
    pub fn copy_out(&self, list: &ID3D12GraphicsCommandList, texture: &ID3D12Resource, [x, y]: [u32; 2]) {
        let (texture, buffer) = copy_locations(texture, 0, &self.buffer, self.footprint);
        // SAFETY: each union holds what its type says.
        unsafe { list.CopyTextureRegion(&texture, x, y, 0, &buffer, None) }
    }

    /// The reverse of [`Self::copy_out`].
    pub fn copy_part_in(&self, list: &ID3D12GraphicsCommandList, texture: &ID3D12Resource, [left, top]: [u32; 2]) {
        let (texture, buffer) = copy_locations(texture, 0, &self.buffer, self.footprint);
        let (right, bottom) = (left + self.footprint.Width, top + self.footprint.Height);
        let part = D3D12_BOX { left, top, front: 0, right, bottom, back: 1 };
        // SAFETY: each union holds what its type says.
        unsafe { list.CopyTextureRegion(&buffer, 0, 0, 0, &texture, Some(&part)) }
    }
}
