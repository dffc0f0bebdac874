//! One plane's way between a game's texture and the format that NGX takes.

use d4r_hip::Memory;
use d4r_pixel::Surface;

use crate::{Bridge, Form, Result, Rows, SharedBuffer, Transfer};

/// A shared buffer in the texture's format and, where NGX takes another, memory in that one.
#[derive(Debug)]
pub struct Stage {
    form: Form,
    rows: Rows,
    transfer: Transfer,
    converted: Option<Memory>,
    shared: SharedBuffer,
}

impl Stage {
    /// Allocates the stage. Its content is undefined.
    pub fn new(bridge: &Bridge, form: Form) -> Result<Self> {
        let footprint = form.footprint(&bridge.fence().timeline.device)?;
        let (rows, ngx) = (form.rows(footprint), form.plane.ngx_format());
        let shared = SharedBuffer::new(bridge, rows.bytes())?;
        let bytes = form.width as usize * form.height as usize * ngx.bytes() as usize;
        let converted = (rows.format != ngx).then(|| Memory::new(bridge.runtime(), bytes)).transpose()?;
        Ok(Self { form, rows, transfer: Transfer::new(&shared.exported, footprint), converted, shared })
    }

    /// What it was made for.
    pub fn form(&self) -> Form {
        self.form
    }

    /// D3D12's end of it.
    pub fn transfer(&self) -> Transfer {
        self.transfer.clone()
    }

    /// Where the image lies in NGX's format.
    pub fn for_ngx(&self) -> Surface {
        self.converted.as_ref().map_or_else(|| self.for_game(), |memory| self.rows.packed_for_ngx(memory.address()))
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
        self.rows.at(self.shared.address())
    }

    fn convert(&self, bridge: &Bridge, from: Surface, to: Surface) -> Result<()> {
        if self.converted.is_none() {
            return Ok(());
        }
        // SAFETY: both surfaces are this stage's, and `hipFree` waits for the device before it frees either.
        unsafe { bridge.convert(from, to, self.form.width, self.form.height) }
    }
}
