//! A run of memory that knows which of its bits nothing has written. Global memory, LDS and scratch are all blocks.
//!
//! Work-groups on several threads share global memory, and a kernel may race on purpose, as with a flag. So every
//! access is a relaxed atomic, which costs no more than a plain one.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

/// What unwritten bytes hold: not zero, so that a use shows, and finite in every float format.
pub const JUNK: u8 = 0x4d;

pub struct Bytes {
    start: NonNull<u8>,
    len: usize,
    owned: Option<Layout>,
}

// SAFETY: the memory is owned or lent for the value's life, and is only reached through atomics.
unsafe impl Send for Bytes {}
// SAFETY: as above.
unsafe impl Sync for Bytes {}

impl Bytes {
    fn new(len: usize, value: u8) -> Option<Self> {
        let layout = Layout::from_size_align(len.max(1), 64).ok()?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?;
        let mut bytes = Self { start, len, owned: Some(layout) };
        bytes.reset(value);
        Some(bytes)
    }

    fn reset(&mut self, value: u8) {
        // SAFETY: these are the value's own bytes, and it is borrowed exclusively.
        unsafe { self.start.write_bytes(value, self.len) }
    }

    #[inline(always)]
    fn cells(&self, offset: usize, len: usize) -> &[AtomicU8] {
        // SAFETY: the bytes are initialised and live as long as `self`, and an `AtomicU8` is laid out as a byte.
        let all = unsafe { std::slice::from_raw_parts(self.start.as_ptr().cast(), self.len) };
        &all[offset..offset + len]
    }

    #[inline(always)]
    fn words(cells: &[AtomicU8]) -> Option<&[AtomicU32]> {
        let start = cells.as_ptr().cast::<AtomicU32>();
        // SAFETY: the same memory, aligned and a whole number of words long.
        (start.is_aligned() && cells.len().is_multiple_of(4))
            .then(|| unsafe { std::slice::from_raw_parts(start, cells.len() / 4) })
    }

    /// Reads `len` bytes into `N` little-endian words, zero-extended.
    #[inline(always)]
    pub fn load<const N: usize>(&self, offset: usize, len: usize) -> [u32; N] {
        let (cells, mut value) = (self.cells(offset, len), [0; N]);
        match Self::words(cells) {
            Some(words) => value.iter_mut().zip(words).for_each(|(value, word)| *value = word.load(Relaxed)),
            None => (0..len).for_each(|at| value[at / 4] |= u32::from(cells[at].load(Relaxed)) << (at % 4 * 8)),
        }
        value
    }

    #[inline(always)]
    pub fn store<const N: usize>(&self, offset: usize, len: usize, value: [u32; N]) {
        let cells = self.cells(offset, len);
        match Self::words(cells) {
            Some(words) => words.iter().zip(value).for_each(|(word, value)| word.store(value, Relaxed)),
            None => (0..len).for_each(|at| cells[at].store((value[at / 4] >> (at % 4 * 8)) as u8, Relaxed)),
        }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let cells = self.cells(offset, bytes.len());
        bytes.iter_mut().zip(cells).for_each(|(byte, cell)| *byte = cell.load(Relaxed));
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        self.cells(offset, bytes.len()).iter().zip(bytes).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
    }

    pub fn fill(&self, offset: usize, len: usize, value: u8) {
        self.cells(offset, len).iter().for_each(|cell| cell.store(value, Relaxed));
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Some(layout) = self.owned {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}

pub struct Block {
    pub data: Bytes,
    /// A set bit is undefined. A block that is defined from the start has no shadow.
    pub shadow: Option<Bytes>,
}

impl Block {
    pub fn undefined(len: usize) -> Option<Self> {
        Some(Self { data: Bytes::new(len, JUNK)?, shadow: Some(Bytes::new(len, 0xff)?) })
    }

    /// `len` bytes: the given ones, then zeros.
    pub fn holding(bytes: &[u8], len: usize) -> Option<Self> {
        let data = Bytes::new(len, 0)?;
        data.write(0, bytes);
        Some(Self { data, shadow: None })
    }

    /// # Safety
    /// The bytes must be initialised and writable, and outlive the block.
    pub unsafe fn lent(start: NonNull<u8>, len: usize) -> Self {
        Self { data: Bytes { start, len, owned: None }, shadow: None }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.data.len
    }

    /// Whether the block has `len` bytes at `offset`.
    #[inline(always)]
    pub fn holds(&self, offset: u64, len: usize) -> bool {
        self.len().checked_sub(len).is_some_and(|last| offset <= last as u64)
    }

    pub fn define(&self, offset: usize, len: usize) {
        if let Some(shadow) = &self.shadow {
            shadow.fill(offset, len, 0);
        }
    }

    /// Makes it all undefined again, for the next work-group.
    pub fn forget(&mut self) {
        self.data.reset(JUNK);
        if let Some(shadow) = &mut self.shadow {
            shadow.reset(0xff);
        }
    }
}
