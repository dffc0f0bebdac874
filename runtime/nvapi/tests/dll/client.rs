//! A caller that knows only ids and bytes.

use std::cell::UnsafeCell;
use std::path::PathBuf;

use d4r_harness::{Process, dist};
use d4r_hip::library::Library;

pub const INITIALIZE: u32 = 0x0150E828;
pub const UNLOAD: u32 = 0xD22BDD7E;
pub const ENUM_PHYSICAL: u32 = 0xE5AC921F;
pub const ARCH_INFO: u32 = 0xD8265D24;
pub const ADAPTER_ID: u32 = 0x0FF07FDE;
pub const LOGICAL_FROM_PHYSICAL: u32 = 0xADD604D1;
pub const LOGICAL_INFO: u32 = 0x842B066E;
pub const DRIVER_AND_BRANCH: u32 = 0x2926AAAD;
pub const DISPLAY_DRIVER: u32 = 0xF951A4D1;
pub const ID_FROM_PHYSICAL: u32 = 0x6533EA3E;
pub const PHYSICAL_FROM_ID: u32 = 0x5380AD1A;
pub const COMPUTE_GPUS: u32 = 0x5786CC6E;

/// On x64 the caller cleans up and arguments are in registers, so one type fits every function.
type Function = unsafe extern "C" fn(u64, u64) -> i32;

pub fn query(id: u32) -> Option<Function> {
    let dll = Library::load(&dist("bin/nvapi64.dll")).unwrap();
    // SAFETY: that is the export's type.
    unsafe { dll.function::<extern "C" fn(u32) -> Option<Function>>("nvapi_QueryInterface") }.unwrap()(id)
}

pub fn call(id: u32, first: u64, second: u64) -> i32 {
    // SAFETY: the tests pass null, handles, or buffers that are as large as the function expects.
    unsafe { query(id).unwrap_or_else(|| panic!("no function for {id:#x}"))(first, second) }
}

/// Initialises, and gives the physical and the logical handle.
pub fn start() -> (u64, u64) {
    assert_eq!(call(INITIALIZE, 0, 0), 0);
    let (handles, count, logical) = (Buffer::new(512), Buffer::new(4), Buffer::new(8));
    assert_eq!(call(ENUM_PHYSICAL, handles.address(), count.address()), 0);
    assert_eq!(count.bytes(), 1u32.to_le_bytes());
    assert_eq!(call(LOGICAL_FROM_PHYSICAL, handles.handle(), logical.address()), 0);
    (handles.handle(), logical.handle())
}

/// A machine with built-in graphics first and the card second, and a log folder.
pub fn machine() -> Process {
    let process = Process::with_hip("gfx1036,gfx1201");
    let logs = process.folder().join("logs");
    process.env("D4R_DIAG_DIR", logs)
}

/// The LUID of that card.
pub const LUID: [u8; 8] = [0x11, 2, 3, 4, 5, 6, 7, 8];

pub fn path_in(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap().into()
}

pub fn log() -> String {
    std::fs::read_to_string(path_in("D4R_DIAG_DIR").join("d4r_nvapi.log")).unwrap_or_default()
}

#[track_caller]
pub fn assert_logged_once(text: &str) {
    assert_eq!(log().matches(text).count(), 1, "{text:?} in:\n{}", log());
}

const FILL: u8 = 0xCD;
const LEAD: usize = 17;

/// Dirty memory at an odd address, with guards on both sides.
pub struct Buffer {
    memory: Box<UnsafeCell<[u8; 1024]>>,
    size: usize,
}

impl Buffer {
    pub fn new(size: usize) -> Self {
        Self { memory: Box::new(UnsafeCell::new([FILL; 1024])), size }
    }

    /// A structure that is as large as its version word says.
    pub fn versioned(version: u32) -> Self {
        Self::new(version as usize & 0xFFFF).with(0, &version.to_le_bytes())
    }

    /// Sets the pointer that two structures have at offset 8.
    pub fn pointing_at(self, address: u64) -> Self {
        self.with(8, &address.to_le_bytes())
    }

    fn with(mut self, offset: usize, bytes: &[u8]) -> Self {
        self.memory.get_mut()[LEAD + offset..][..bytes.len()].copy_from_slice(bytes);
        self
    }

    pub fn address(&self) -> u64 {
        (self.memory.get().expose_provenance() + LEAD) as u64
    }

    /// The contents, once the guards have been checked.
    pub fn bytes(&self) -> Vec<u8> {
        // SAFETY: no call that writes here is under way.
        let memory = unsafe { *self.memory.get() };
        let (inside, behind) = memory[LEAD..].split_at(self.size);
        assert!(memory[..LEAD].iter().chain(behind).all(|&byte| byte == FILL), "a guard was overwritten");
        inside.into()
    }

    pub fn handle(&self) -> u64 {
        let handle = u64::from_le_bytes(self.bytes()[..8].try_into().unwrap());
        assert!(handle != 0 && handle != u64::from_le_bytes([FILL; 8]));
        handle
    }
}

/// `size` zero bytes with these members laid in.
pub fn structure(size: usize, members: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for (offset, member) in members {
        bytes[*offset..][..member.len()].copy_from_slice(member);
    }
    bytes
}
