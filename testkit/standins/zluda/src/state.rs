//! All that the stand-in holds, and the frame around each call.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{LazyLock, Mutex, MutexGuard};

use standin_faults::Orders;

use crate::modules::Function;

pub const INVALID_VALUE: i32 = 1;
pub const INVALID_CONTEXT: i32 = 201;
pub const NO_BINARY: i32 = 209;
pub const INVALID_HANDLE: i32 = 400;
pub const NOT_FOUND: i32 = 500;
pub const NOT_SUPPORTED: i32 = 801;
pub const UNKNOWN: i32 = 999;

pub static ORDERS: Orders = Orders::new("ZLUDA");

pub type Status = Result<(), i32>;

#[derive(Default)]
pub struct State {
    /// Each context's device.
    pub contexts: BTreeMap<u64, i32>,
    /// Each device's primary context, and how often it is retained.
    pub primaries: BTreeMap<i32, (u64, u32)>,
    /// Each module's context.
    pub modules: BTreeMap<u64, u64>,
    pub functions: BTreeMap<u64, Function>,
    pub host_memory: BTreeMap<u64, Vec<u8>>,
    pub last_text: Vec<u8>,
    pub last_launch: Vec<u8>,
    last_handle: u64,
}

impl State {
    /// Unlike any of HIP's, and never used twice.
    pub fn new_handle(&mut self) -> u64 {
        self.last_handle += 16;
        0x5A00_0000_0000 + self.last_handle
    }
}

pub fn state() -> MutexGuard<'static, State> {
    static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);
    STATE.lock().expect("a panic in an export ends the process")
}

/// Counts the call, and runs its body unless it is to fail.
pub fn call(function: &'static str, body: impl FnOnce(&mut State) -> Status) -> i32 {
    if ORDERS.fails(function) { UNKNOWN } else { body(&mut state()).err().unwrap_or(0) }
}

/// An address that a caller passed. The caller vouches for it, as it would to the real driver.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct At(u64);

impl At {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn word(self) -> u64 {
        self.0
    }

    pub fn pointer<T>(self) -> Result<*mut T, i32> {
        if self.is_null() { Err(INVALID_VALUE) } else { Ok(ptr::with_exposed_provenance_mut(self.0 as usize)) }
    }

    pub fn set<T>(self, value: T) -> Status {
        // SAFETY: the caller's promise.
        self.pointer::<T>().map(|place| unsafe { place.write_unaligned(value) })
    }

    /// The element at `index` of the array here.
    pub fn get<T: Copy>(self, index: usize) -> Result<T, i32> {
        // SAFETY: the caller's promise.
        self.pointer::<T>().map(|first| unsafe { first.add(index).read_unaligned() })
    }

    pub fn bytes(self, count: usize) -> Result<Vec<u8>, i32> {
        (0..count).map(|index| self.get(index)).collect()
    }

    pub fn text(self) -> Result<String, i32> {
        let bytes = (0..).map(|index| self.get(index)).take_while(|byte| *byte != Ok(0_u8));
        String::from_utf8(bytes.collect::<Result<_, _>>()?).map_err(|_| INVALID_VALUE)
    }
}
