//! Finds what is kept for an object by the object's address, with no lock and no write.
//!
//! Every hooked call looks its list up here. Entries are never freed, only vacated and used again, so a reader can
//! walk a chain while it changes. An object's own entry changes only at its creation and destruction, when no other
//! thread uses that object.

use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

const BITS: u32 = 11;
const VACANT: usize = 0;

struct Entry<T> {
    address: AtomicUsize,
    value: AtomicPtr<T>,
    next: OnceLock<Box<Self>>,
}

impl<T> Entry<T> {
    const fn vacant() -> Self {
        Self { address: AtomicUsize::new(VACANT), value: AtomicPtr::new(std::ptr::null_mut()), next: OnceLock::new() }
    }
}

/// A map from non-null addresses to pointers, which it does not own.
pub struct Registry<T> {
    chains: [Entry<T>; 1 << BITS],
    count: AtomicUsize,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Registry<T> {
    /// An empty one.
    pub const fn new() -> Self {
        Self { chains: [const { Entry::vacant() }; 1 << BITS], count: AtomicUsize::new(0) }
    }

    #[inline(always)]
    fn chain(&self, address: usize) -> &Entry<T> {
        &self.chains[((address as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BITS)) as usize]
    }

    #[inline(always)]
    fn find(&self, address: usize) -> Option<&Entry<T>> {
        let mut entry = self.chain(address);
        while entry.address.load(Ordering::Acquire) != address {
            entry = entry.next.get()?;
        }
        Some(entry)
    }

    /// The value of an address.
    #[inline(always)]
    pub fn get(&self, address: usize) -> Option<NonNull<T>> {
        let entry = self.find(address).filter(|_| address != VACANT)?;
        NonNull::new(entry.value.load(Ordering::Acquire))
    }

    /// Adds an address that is not there yet.
    pub fn insert(&self, address: usize, value: NonNull<T>) {
        let claim = |entry: &Entry<T>| {
            entry.address.compare_exchange(VACANT, address, Ordering::AcqRel, Ordering::Relaxed).is_ok()
        };
        let mut entry = self.chain(address);
        while !claim(entry) {
            entry = entry.next.get_or_init(|| Box::new(Entry::vacant()));
        }
        entry.value.store(value.as_ptr(), Ordering::Release);
        self.count.fetch_add(1, Ordering::Relaxed);
    }

    /// Takes an address out, and gives its value.
    pub fn remove(&self, address: usize) -> Option<NonNull<T>> {
        let entry = self.find(address).filter(|_| address != VACANT)?;
        let value = entry.value.swap(std::ptr::null_mut(), Ordering::AcqRel);
        entry.address.store(VACANT, Ordering::Release);
        self.count.fetch_sub(1, Ordering::Relaxed);
        NonNull::new(value)
    }

    /// How many addresses it holds.
    pub fn count(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }
}
