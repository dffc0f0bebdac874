//! Device memory: allocations and loaded modules, at addresses that never move and are never used twice.

use std::ptr::NonNull;

use crate::block::Block;
use crate::code_object::CodeObject;
use crate::cpu;
use crate::error::{Error, Result};

/// Every address has high bits set, so one that is cut to 32 bits faults.
const FIRST_ADDRESS: u64 = 0x1000_0000_0000;
/// Code sign-extends its own address from 48 bits.
const LAST_ADDRESS: u64 = 0x7fff_0000_0000;
/// At least this much is unmapped on each side of an allocation.
const GUARD: u64 = 16 << 20;

/// A range of device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// Its first byte.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Host,
    /// The module that is loaded at this address.
    Module(u64),
    Launch,
}

pub struct Region {
    pub address: u64,
    pub block: Block,
    pub writable: bool,
    pub owner: Owner,
}

/// A code object that is loaded on a device.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) object: CodeObject,
    pub(crate) base: u64,
}

impl Module {
    /// What was loaded.
    pub fn object(&self) -> &CodeObject {
        &self.object
    }

    /// Where a variable lies in device memory.
    pub fn global(&self, name: &str) -> Option<Allocation> {
        self.object.global(name).map(|global| Allocation { address: self.base + global.offset, size: global.size })
    }
}

/// A simulated GPU. The same calls give the same addresses in every run.
pub struct Device {
    /// In rising order of address.
    regions: Vec<Region>,
    next: u64,
}

impl Default for Device {
    fn default() -> Self {
        Self::new()
    }
}

impl Device {
    /// A device with nothing on it.
    pub fn new() -> Self {
        cpu::detect();
        Self { regions: Vec::new(), next: FIRST_ADDRESS }
    }

    fn reserve(&mut self, size: u64) -> Result<u64> {
        let end = self.next.checked_add(size).filter(|&end| end < LAST_ADDRESS).ok_or(Error::OutOfMemory(size))?;
        Ok(std::mem::replace(&mut self.next, end.next_multiple_of(GUARD) + GUARD))
    }

    fn add(&mut self, size: usize, block: Option<Block>) -> Result<u64> {
        let block = block.ok_or(Error::OutOfMemory(size as u64))?;
        let address = self.reserve(size as u64)?;
        self.regions.push(Region { address, block, writable: true, owner: Owner::Host });
        Ok(address)
    }

    /// Allocates uninitialised memory. It holds the byte 0x4D, which a kernel may load but not pass on.
    pub fn allocate(&mut self, size: usize) -> Result<u64> {
        self.add(size, Block::undefined(size))
    }

    /// Allocates memory that holds these bytes.
    pub fn upload(&mut self, bytes: &[u8]) -> Result<u64> {
        self.add(bytes.len(), Block::holding(bytes, bytes.len()))
    }

    /// Gives the host's own memory a device address, until [`free`](Self::free).
    ///
    /// # Safety
    /// The `size` bytes must be initialised and writable, and stay so while the device has them.
    /// Nothing else may use them during a call on this device.
    pub unsafe fn map_host(&mut self, start: NonNull<u8>, size: usize) -> Result<u64> {
        // SAFETY: the caller's promise.
        self.add(size, Some(unsafe { Block::lent(start, size) }))
    }

    /// Frees the allocation that starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<()> {
        let index = self.regions.iter().position(|region| region.address == address && region.owner == Owner::Host);
        self.regions.remove(index.ok_or_else(|| Error::Address(format!("no allocation starts at {address:#x}")))?);
        Ok(())
    }

    /// Loads a code object, with variables of its own.
    pub fn load(&mut self, object: &CodeObject) -> Result<Module> {
        let image = &object.0;
        let size = image.segments.last().map_or(0, |last| last.offset + last.bytes.len() as u64);
        let blocks = image.segments.iter().map(|segment| Block::holding(&segment.bytes, segment.bytes.len()));
        let blocks: Vec<_> = blocks.collect::<Option<_>>().ok_or(Error::OutOfMemory(size))?;
        let base = self.reserve(size)?;
        for (segment, block) in image.segments.iter().zip(blocks) {
            let (address, writable) = (base + segment.offset, segment.writable);
            self.regions.push(Region { address, block, writable, owner: Owner::Module(base) });
        }
        for relocation in &image.relocations {
            let (block, offset) = self.range(base + relocation.place, 8, false)?;
            block.data.write(offset, &base.wrapping_add(relocation.target).to_le_bytes());
        }
        Ok(Module { object: object.clone(), base })
    }

    /// Frees a module's code and variables.
    pub fn unload(&mut self, module: &Module) {
        self.regions.retain(|region| region.owner != Owner::Module(module.base));
    }

    pub(crate) fn has_loaded(&self, module: &Module) -> bool {
        self.regions.iter().any(|region| region.owner == Owner::Module(module.base))
    }

    /// All live allocations, without the modules.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> {
        self.regions.iter().filter(|region| region.owner == Owner::Host).map(Region::extent)
    }

    /// The allocation, or the segment of a module, that contains `address`.
    pub fn allocation_at(&self, address: u64) -> Option<Allocation> {
        self.region(address, 1).map(Region::extent)
    }

    /// Copies from the host.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        let (block, offset) = self.range(address, bytes.len(), true)?;
        block.data.write(offset, bytes);
        block.define(offset, bytes.len());
        Ok(())
    }

    /// Sets `size` bytes to one value.
    pub fn fill(&self, address: u64, size: usize, value: u8) -> Result<()> {
        let (block, offset) = self.range(address, size, true)?;
        block.data.fill(offset, size, value);
        block.define(offset, size);
        Ok(())
    }

    /// Copies to the host, initialised or not.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let (block, offset) = self.range(address, bytes.len(), false)?;
        block.data.read(offset, bytes);
        Ok(())
    }

    /// [`read`](Self::read) into a new vector.
    pub fn download(&self, address: u64, size: usize) -> Result<Vec<u8>> {
        self.range(address, size, false)?;
        let mut bytes = vec![0; size];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    /// Copies within the device. Uninitialised bytes stay so, if the target came from [`allocate`](Self::allocate).
    pub fn copy(&self, to: u64, from: u64, size: usize) -> Result<()> {
        let (bytes, undefined) = (self.download(from, size)?, self.shadow(from, size)?);
        let (block, offset) = self.range(to, size, true)?;
        block.data.write(offset, &bytes);
        if let Some(shadow) = &block.shadow {
            shadow.write(offset, &undefined);
        }
        Ok(())
    }

    /// The offset of the first of these bytes that nothing has written.
    pub fn first_uninitialised(&self, address: u64, size: usize) -> Result<Option<usize>> {
        Ok(self.shadow(address, size)?.iter().position(|&byte| byte != 0))
    }

    fn shadow(&self, address: u64, size: usize) -> Result<Vec<u8>> {
        let (block, offset) = self.range(address, size, false)?;
        let mut bytes = vec![0; size];
        if let Some(shadow) = &block.shadow {
            shadow.read(offset, &mut bytes);
        }
        Ok(bytes)
    }

    fn range(&self, address: u64, size: usize, writing: bool) -> Result<(&Block, usize)> {
        let region = self.region(address, size).ok_or_else(|| Error::Address(self.describe_miss(address, size)))?;
        if writing && !region.writable {
            return Err(Error::Address(format!("{address:#x} is read-only")));
        }
        Ok((&region.block, (address - region.address) as usize))
    }

    pub(crate) fn region(&self, address: u64, size: usize) -> Option<&Region> {
        let index = self.regions.partition_point(|region| region.address <= address).checked_sub(1)?;
        Some(&self.regions[index]).filter(|region| region.holds(address, size))
    }

    pub(crate) fn describe_miss(&self, address: u64, size: usize) -> String {
        let distance = |near: &Allocation| address.abs_diff(address.clamp(near.address, near.address + near.size));
        match self.regions.iter().map(Region::extent).min_by_key(distance).filter(|near| distance(near) < GUARD / 2) {
            Some(near) => {
                let (offset, Allocation { address, size: total }) = (address.wrapping_sub(near.address) as i64, near);
                format!("{size} bytes at offset {offset} do not fit the {total} bytes allocated at {address:#x}")
            }
            None => format!("{size} bytes at {address:#x} are near no allocation"),
        }
    }
}

impl Region {
    fn extent(&self) -> Allocation {
        Allocation { address: self.address, size: self.block.len() as u64 }
    }

    #[inline(always)]
    pub fn holds(&self, address: u64, size: usize) -> bool {
        self.block.holds(address.wrapping_sub(self.address), size)
    }
}
