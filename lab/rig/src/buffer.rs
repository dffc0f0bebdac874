//! Device buffers between guards, and the poison that shows a stray read or a missing write.

use d4r_hip::DevicePtr;
use d4r_model::{Role, SplitMix64};

use crate::device::{Allocation, Device};
use crate::{Error, Result};

/// The bytes on each side of a buffer, on a device that does not check bounds itself.
const GUARD: usize = 4096;

/// Kernels may count on this alignment, so a buffer gets that and no more. The bytes that it skips are a guard too.
const ALIGNMENT: usize = 16;

/// Bytes that are NaN both as f16 and as e4m3, with arbitrary signs. No valid result holds one.
pub fn poison(size: usize, seed: u64) -> Vec<u8> {
    SplitMix64::new(seed).bytes(size).into_iter().map(|byte| byte | 0x7F).collect()
}

/// Device memory with poison before and after it.
pub struct Buffer {
    role: Role,
    size: usize,
    /// The sizes of the guards before and after it.
    margins: [usize; 2],
    allocation: Box<dyn Allocation>,
}

impl Buffer {
    /// A buffer that holds `bytes`. Errors name it by `role`.
    pub fn new(device: &dyn Device, role: Role, bytes: &[u8]) -> Result<Self> {
        let (size, guard) = (bytes.len(), if device.checks_bounds() { 0 } else { GUARD });
        let allocation = device.allocate(ALIGNMENT + size + 2 * guard)?;
        let buffer = Self { role, size, margins: [ALIGNMENT + guard, guard], allocation };
        for (offset, guard) in buffer.guards() {
            buffer.allocation.write(offset, &guard)?;
        }
        buffer.write(bytes)?;
        Ok(buffer)
    }

    /// A buffer of `size` bytes of stale data, for a kernel to overwrite.
    pub fn stale(device: &dyn Device, role: Role, size: usize) -> Result<Self> {
        Self::new(device, role, &poison(size, role as u64))
    }

    /// The first byte's address.
    pub fn address(&self) -> DevicePtr {
        DevicePtr(self.allocation.address().0 + self.margins[0] as u64)
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Puts new contents of the same size at the same address.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        if bytes.len() != self.size {
            return Err(d4r_model::Error::Size { role: self.role, found: bytes.len(), needed: self.size }.into());
        }
        self.allocation.write(self.margins[0], bytes)
    }

    /// The contents after all launches so far. Fails if a guard has changed.
    pub fn read(&self) -> Result<Vec<u8>> {
        let [before, after] = self.margins;
        let mut bytes = vec![0; before + self.size + after];
        self.allocation.read(0, &mut bytes)?;
        for (start, guard) in self.guards() {
            if let Some(index) = first_difference(&guard, &bytes[start..]) {
                let offset = (start + index) as isize - before as isize;
                return Err(Error::Guard { role: self.role, offset, size: self.size });
            }
        }
        Ok(bytes[before..][..self.size].into())
    }

    /// Fails unless the buffer still holds `bytes`, and its guards are whole.
    pub fn check_unchanged(&self, bytes: &[u8]) -> Result<()> {
        first_difference(bytes, &self.read()?)
            .map_or(Ok(()), |offset| Err(Error::InputChanged { role: self.role, offset }))
    }

    /// Each guard's place and bytes. They differ from buffer to buffer, so that copying one to another shows.
    fn guards(&self) -> [(usize, Vec<u8>); 2] {
        let (base, [before, after]) = (self.allocation.address().0, self.margins);
        [(0, before), (before + self.size, after)].map(|(offset, size)| (offset, poison(size, base + offset as u64)))
    }
}

fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    left.iter().zip(right).position(|(left, right)| left != right)
}
