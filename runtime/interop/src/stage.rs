//! One plane's way between a game's texture and the format that NGX takes.

use d4r_direct3d::{copy_locations, footprint};
use d4r_hip::Memory;
use d4r_pixel::{Format, Plane, Surface};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;

use crate::{Bridge, Error, Result, SharedBuffer};

/// What a stage is made for.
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
}

/// A shared buffer in the texture's format and, where NGX takes another, memory in that one.
#[derive(Debug)]
pub struct Stage {
    form: Form,
    footprint: D3D12_SUBRESOURCE_FOOTPRINT,
    converted: Option<Memory>,
    shared: SharedBuffer,
}

impl Stage {
    /// Allocates the stage. Its content is undefined.
    pub fn new(bridge: &Bridge, form: Form) -> Result<Self> {
        let Form { plane, width, height, dxgi, format } = form;
        let (footprint, row_bytes) = footprint(&bridge.fence().device, dxgi, width, height);
        if row_bytes != width as usize * format.bytes() as usize || (footprint.RowPitch as usize) < row_bytes {
            return Err(Error::Texture(format!(
                "D3D12 copies {row_bytes} bytes for {width} pixels of the {plane} texture"
            )));
        }
        let shared = SharedBuffer::new(bridge, u64::from(footprint.RowPitch) * u64::from(height))?;
        let bytes = width as usize * height as usize * plane.ngx_format().bytes() as usize;
        let converted = (format != plane.ngx_format()).then(|| Memory::new(bridge.runtime(), bytes)).transpose()?;
        Ok(Self { form, footprint, converted, shared })
    }

    /// What it was made for.
    pub fn form(&self) -> Form {
        self.form
    }

    /// D3D12's end of it.
    pub fn transfer(&self) -> Transfer {
        Transfer { buffer: self.shared.resource().clone(), footprint: self.footprint }
    }

    /// Where the image lies in NGX's format.
    pub fn for_ngx(&self) -> Surface {
        let Some(memory) = &self.converted else { return self.for_game() };
        let format = self.form.plane.ngx_format();
        Surface { address: memory.address().0, pitch: self.form.width * format.bytes(), format }
    }

    /// Converts what D3D12 brought, on the bridge's stream.
    pub fn decode(&self, bridge: &Bridge) -> Result<()> {
        self.convert(bridge, self.for_game(), self.for_ngx())
    }

    /// Converts what D3D12 will fetch, on the bridge's stream.
    pub fn encode(&self, bridge: &Bridge) -> Result<()> {
        self.convert(bridge, self.for_ngx(), self.for_game())
    }

    fn for_game(&self) -> Surface {
        Surface { address: self.shared.address().0, pitch: self.footprint.RowPitch, format: self.form.format }
    }

    fn convert(&self, bridge: &Bridge, from: Surface, to: Surface) -> Result<()> {
        if self.converted.is_none() {
            return Ok(());
        }
        // SAFETY: both surfaces are this stage's, and `hipFree` waits for the device before it frees either.
        unsafe { bridge.convert(from, to, self.form.width, self.form.height) }
    }
}

/// Records the copies between a texture and a [`Stage`]. The buffer needs no barrier, the texture does.
#[derive(Clone, Debug)]
pub struct Transfer {
    buffer: ID3D12Resource,
    footprint: D3D12_SUBRESOURCE_FOOTPRINT,
}

impl Transfer {
    /// Copies the whole first subresource of `texture`, which has the stage's form. Depth cannot be copied in part.
    pub fn copy_in(&self, list: &ID3D12GraphicsCommandList, texture: &ID3D12Resource) {
        let (texture, buffer) = copy_locations(texture, 0, &self.buffer, self.footprint);
        // SAFETY: each union holds what its type says.
        unsafe { list.CopyTextureRegion(&buffer, 0, 0, 0, &texture, None) }
    }

    /// Copies the stage into `texture`, with its top left corner at `[x, y]`.
    pub fn copy_out(&self, list: &ID3D12GraphicsCommandList, texture: &ID3D12Resource, [x, y]: [u32; 2]) {
        let (texture, buffer) = copy_locations(texture, 0, &self.buffer, self.footprint);
        // SAFETY: each union holds what its type says.
        unsafe { list.CopyTextureRegion(&texture, x, y, 0, &buffer, None) }
    }
}
