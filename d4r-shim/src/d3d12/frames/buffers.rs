//! The shared buffers of a feature's images.
//!
//! The front makes them and the engine imports them later, so a change of size waits for nobody. A queue runs its
//! frames one after the other, so they can all use the same buffers. Another queue gets its own while those are in use.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use d4r_interop::{ExportedBuffer, Form, Rows, Share, Transfer};
use windows::Win32::Graphics::Direct3D12::{ID3D12CommandQueue, ID3D12Device};
use windows::core::Interface;

use crate::failure::Result;
use crate::locked;

/// On a HIP that leaks, the buffers that are not in use. They stay mapped, also from one `Init` to the next.
static SPARES: Mutex<Vec<(ID3D12Device, ExportedBuffer)>> = Mutex::new(Vec::new());

/// Where buffers come from.
pub struct Supply {
    pub device: ID3D12Device,
    pub is_reusing: bool,
}

impl Supply {
    fn take(&self, bytes: u64) -> Result<ExportedBuffer> {
        if !self.is_reusing {
            return Ok(ExportedBuffer::new(&self.device, bytes)?);
        }
        let mut spares = locked(&SPARES);
        let fitting = spares
            .iter()
            .enumerate()
            .filter(|(_, (device, spare))| device.as_raw() == self.device.as_raw() && spare.size() >= bytes);
        let spare = fitting.min_by_key(|(_, (_, spare))| spare.size()).map(|(index, _)| index);
        let spare = spare.map(|index| spares.swap_remove(index).1);
        drop(spares);
        // Rounding up bounds what a window that keeps growing leaves behind.
        Ok(spare.map_or_else(|| ExportedBuffer::new(&self.device, bytes.next_power_of_two().max(1 << 20)), Ok)?)
    }
}

/// Lets go of a removed device's spares, and says whether there were any.
pub fn drop_lost_spares() -> bool {
    // SAFETY: the device is live.
    let is_lost = |(device, _): &mut (ID3D12Device, _)| unsafe { device.GetDeviceRemovedReason() }.is_err();
    let lost: Vec<_> = locked(&SPARES).extract_if(.., is_lost).collect();
    !lost.is_empty()
}

/// One image's buffer.
pub struct Crossing {
    form: Form,
    pub transfer: Transfer,
    pub rows: Rows,
    /// Whether no frame has used it yet.
    pub is_blank: AtomicBool,
    buffer: ExportedBuffer,
    /// The device, if the buffer is to become a spare.
    keeper: Option<ID3D12Device>,
}

impl Crossing {
    fn new(supply: &Supply, form: Form) -> Result<Self> {
        let footprint = form.footprint(&supply.device)?;
        let rows = form.rows(footprint);
        let buffer = supply.take(rows.bytes())?;
        let keeper = supply.is_reusing.then(|| supply.device.clone());
        Ok(Self { form, transfer: Transfer::new(&buffer, footprint), rows, is_blank: true.into(), buffer, keeper })
    }

    pub fn share(&self) -> Arc<Share> {
        self.buffer.share().clone()
    }
}

impl Drop for Crossing {
    fn drop(&mut self) {
        if let Some(device) = self.keeper.take() {
            locked(&SPARES).push((device, self.buffer.clone()));
        }
    }
}

struct Entry {
    /// Each frame that a queue has not finished holds another reference.
    crossing: Arc<Crossing>,
    /// The address of the last queue to use it.
    queue: usize,
}

/// A feature's buffers.
#[derive(Default)]
pub struct Buffers(Vec<Entry>);

impl Buffers {
    /// A buffer for each form, which `queue` may write to now. Those of other forms go once their frames have run.
    pub fn choose(
        &mut self,
        supply: &Supply,
        forms: &[Form],
        queue: &ID3D12CommandQueue,
    ) -> Result<Vec<Arc<Crossing>>> {
        let queue = queue.as_raw().addr();
        self.0.retain(|entry| forms.contains(&entry.crossing.form));
        let mut choose = |form| {
            let is_free = |entry: &Entry| entry.queue == queue || Arc::strong_count(&entry.crossing) == 1;
            let entry = match self.0.iter().position(|entry| entry.crossing.form == form && is_free(entry)) {
                Some(index) => &mut self.0[index],
                None => self.0.push_mut(Entry { crossing: Crossing::new(supply, form)?.into(), queue }),
            };
            entry.queue = queue;
            Ok(entry.crossing.clone())
        };
        forms.iter().map(|&form| choose(form)).collect()
    }
}
