//! What the layer remembers about handles, and the handles that it makes up itself.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use d4r_cuda_api::abi::Handle;

/// No pointer has these upper bits, so a handle of ours is known as such even after its object is gone.
const OWN_TAG: u64 = 0xD4D4 << 48;

/// The handles that the layer makes itself.
pub trait Own {
    /// A handle that no backend has, and that is never used again.
    fn mint() -> Self;

    fn is_own(&self) -> bool;
}

impl Own for Handle {
    fn mint() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(OWN_TAG);
        Self(LAST.fetch_add(16, Relaxed) + 16)
    }

    fn is_own(&self) -> bool {
        self.0 >> 48 == OWN_TAG >> 48
    }
}

/// A caught panic must not make every later call fail.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

type Records<T> = BTreeMap<Handle, (Handle, T)>;

/// Records by handle, each with the context that it lives in. A record is dropped outside the lock.
pub struct Registry<T>(RwLock<Records<T>>);

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T> Registry<T> {
    fn read(&self) -> RwLockReadGuard<'_, Records<T>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Records<T>> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn insert(&self, handle: Handle, context: Handle, record: T) {
        let _replaced = self.write().insert(handle, (context, record));
    }

    pub fn get<R>(&self, handle: Handle, view: impl FnOnce(&T) -> R) -> Option<R> {
        self.read().get(&handle).map(|(_, record)| view(record))
    }

    pub fn contains(&self, handle: Handle) -> bool {
        self.read().contains_key(&handle)
    }

    /// The handles that live in a context that `is_wanted`.
    pub fn handles(&self, is_wanted: impl Fn(Handle) -> bool) -> Vec<Handle> {
        self.read().iter().filter(|(_, (context, _))| is_wanted(*context)).map(|(&handle, _)| handle).collect()
    }

    /// Visits the records whose handles we minted.
    pub fn for_each_own(&self, mut visit: impl FnMut(&T)) {
        self.read().range(Handle(OWN_TAG)..).for_each(|(_, (_, record))| visit(record));
    }

    /// Takes a record out, then destroys its object, and puts the record back if that fails. In the other order
    /// another thread could be given the same handle in between, and lose its record.
    pub fn remove<E>(&self, handle: Handle, destroy: impl FnOnce(Option<&T>) -> Result<(), E>) -> Result<Option<T>, E> {
        let taken = self.write().remove(&handle);
        let outcome = destroy(taken.as_ref().map(|(_, record)| record));
        match (outcome, taken) {
            (Ok(()), taken) => Ok(taken.map(|(_, record)| record)),
            (Err(error), taken) => {
                self.write().extend(taken.map(|taken| (handle, taken)));
                Err(error)
            }
        }
    }

    /// Drops a record unless it was replaced by one that `is_stale` does not accept.
    pub fn remove_if(&self, handle: Handle, is_stale: impl Fn(&T) -> bool) {
        let _stale = self.write().extract_if(handle..=handle, |_, (_, record)| is_stale(record)).next();
    }

    pub fn forget_context(&self, context: Handle) {
        let _gone: Vec<_> = self.write().extract_if(.., |_, (owner, _)| *owner == context).collect();
    }
}
