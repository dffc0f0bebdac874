//! The C edge: the exports, and the table of functions behind it.
//!
//! Each function checks that NVAPI is initialised, then its pointers, its handle and its version word, and writes
//! only after all of them have passed.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use d4r_hip::{Device, Runtime};

use crate::LOG;
use crate::abi::*;
use crate::backend;
use crate::gpu::{DRIVER_BRANCH, DRIVER_VERSION, PHYSICAL, Topology};
use crate::session::Session;

pub const INITIALIZE: u32 = 0x0150_E828;

static SESSION: Session = Session::new();
/// HIP's number for the game's card, if the shim has said which that is.
static CARD: OnceLock<i32> = OnceLock::new();

/// A place of the caller's for a `T`. It is never made a reference: it may be misaligned or uninitialised, and is
/// known to hold a whole structure only once its version word has been accepted.
struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    fn new(pointer: *mut T) -> Answer<Self> {
        NonNull::new(pointer).map(Self).ok_or(Failure::InvalidArgument)
    }

    unsafe fn read<Member>(&self, offset: usize) -> Member {
        // SAFETY: the caller knows that the structure has such a member there.
        unsafe { self.0.byte_add(offset).cast().read_unaligned() }
    }

    unsafe fn version(&self) -> Version {
        // SAFETY: the caller knows that this is a versioned structure, and those all start with the word.
        unsafe { self.read(0) }
    }

    unsafe fn write(self, value: T) {
        // SAFETY: the caller knows that there is room for a `T`.
        unsafe { self.0.write_unaligned(value) }
    }
}

/// Turns an answer into a status, logs it, and keeps a panic from reaching the caller.
fn call(function: &str, body: impl FnOnce() -> Answer) -> i32 {
    // A dead thread may hold the session's lock, or one of HIP's.
    if d4r_loader::is_ending() {
        return Failure::NotInitialized as i32;
    }
    let logged = || {
        let answer = body();
        match answer {
            Ok(()) => LOG.success(function),
            Err(failure) => LOG.line(format!("{function}: {failure:?} ({})", failure as i32)),
        }
        answer
    };
    LOG.guard(function, logged).unwrap_or(Err(Failure::Error)).map_or_else(|failure| failure as i32, |()| 0)
}

fn find_device() -> Result<Device, d4r_hip::Error> {
    let runtime = Runtime::load(&d4r_hip::root_of(&d4r_dll::settings().0)?)?;
    let named = CARD.get().map(|&card| runtime.dlss_device_where(|device| device.ordinal == card));
    let device = named.transpose()?.flatten().map_or_else(|| runtime.dlss_device(), Ok)?;
    LOG.line(format!("using {device}, LUID {}, through {}", device.luid, runtime.path().display()));
    Ok(device)
}

/// Makes a C function of each row, and `lookup`, which finds it by id.
macro_rules! functions {
    ($($id:pat => $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {
        $(
            #[allow(non_snake_case, unused_unsafe)]
            unsafe extern "C" fn $name($($argument: $type),*) -> i32 {
                call(stringify!($name), || {
                    // SAFETY: by NVAPI's contract each pointer is null or has room for its type, and a structure is as
                    // large as its version word says. The rows check that word before they touch the rest.
                    unsafe { $body };
                    Ok(())
                })
            }
        )*

        fn lookup(id: u32) -> Option<*const c_void> {
            match id {
                $($id => Some($name as *const c_void),)*
                _ => None,
            }
        }
    };
}

functions! {
    INITIALIZE => NvAPI_Initialize() {
        SESSION.initialize(find_device).map_err(|error| {
            LOG.line(error.to_string());
            Failure::Error
        })?;
    }
    // A game and NGX each initialise and unload on their own, so one's unloading must not stop the other.
    0xD22B_DD7E => NvAPI_Unload() {}
    0xE5AC_921F => NvAPI_EnumPhysicalGPUs(handles: *mut Handle, count: *mut u32) {
        SESSION.gpu()?;
        let (handles, count) = (Out::new(handles)?, Out::new(count)?);
        handles.write(PHYSICAL);
        count.write(1);
    }
    0xD826_5D24 => NvAPI_GPU_GetArchInfo(physical: Handle, info: *mut ArchInfo) {
        let (gpu, info) = (SESSION.gpu()?, Out::new(info)?);
        let answer = gpu.arch_info(physical, info.version())?;
        info.write(answer);
    }
    0x0FF0_7FDE => NvAPI_GPU_GetAdapterIdFromPhysicalGpu(physical: Handle, luid: *mut [u8; 8]) {
        let gpu = SESSION.gpu()?;
        Out::new(luid)?.write(gpu.luid(physical)?);
    }
    0xADD6_04D1 => NvAPI_GetLogicalGPUFromPhysicalGPU(physical: Handle, logical: *mut Handle) {
        let gpu = SESSION.gpu()?;
        Out::new(logical)?.write(gpu.logical_handle(physical)?);
    }
    0x842B_066E => NvAPI_GPU_GetLogicalGpuInfo(logical: Handle, data: *mut LogicalGpuData) {
        let (gpu, data) = (SESSION.gpu()?, Out::new(data)?);
        let answer = gpu.logical_data(logical, data.version())?;
        let luid = data.read(offset_of!(LogicalGpuData, luid));
        Out::new(luid)?.write(gpu.luid(PHYSICAL)?);
        data.write(LogicalGpuData { luid, ..answer });
    }
    // This one needs no device, so it answers before `Initialize` too.
    0x2926_AAAD => NvAPI_SYS_GetDriverAndBranchVersion(version: *mut u32, branch: *mut ShortString) {
        let (version, branch) = (Out::new(version)?, Out::new(branch)?);
        version.write(DRIVER_VERSION);
        branch.write(ShortString::new(DRIVER_BRANCH));
    }
    0xF951_A4D1 => NvAPI_GetDisplayDriverVersion(_display: Handle, driver: *mut DisplayDriverVersion) {
        let (gpu, driver) = (SESSION.gpu()?, Out::new(driver)?);
        let answer = gpu.display_driver(driver.version())?;
        driver.write(answer);
    }
    0x6533_EA3E => NvAPI_GetGPUIDfromPhysicalGPU(physical: Handle, id: *mut u32) {
        let gpu = SESSION.gpu()?;
        Out::new(id)?.write(gpu.id(physical)?);
    }
    0x5380_AD1A => NvAPI_GetPhysicalGPUFromGPUID(id: u32, physical: *mut Handle) {
        let gpu = SESSION.gpu()?;
        Out::new(physical)?.write(gpu.handle_of(id)?);
    }
    0x5786_CC6E => NvAPI_GPU_CudaEnumComputeCapableGpus(topology: *mut IndirectTopology) {
        let (gpu, out) = (SESSION.gpu()?, Out::new(topology)?);
        let version = out.version();
        match gpu.topology(version)? {
            Topology::Inline(answer) => Out::new(topology.cast())?.write(answer),
            Topology::Indirect(entry) => {
                let entries = out.read(offset_of!(IndirectTopology, entries));
                Out::new(entries)?.write(entry);
                out.write(ComputeTopology { version, count: 1, entries });
            }
        }
    }
}

/// The function that has this id, or null.
#[unsafe(no_mangle)]
pub extern "C" fn nvapi_QueryInterface(id: u32) -> *const c_void {
    lookup(id).unwrap_or_else(|| LOG.guard("nvapi_QueryInterface", || backend::forward(id)).unwrap_or(ptr::null()))
}

/// See [`d4r_dll::Start`].
#[cfg(windows)]
#[unsafe(no_mangle)]
unsafe extern "C" fn d4r_start(installation: *const u16, card: i32) {
    // SAFETY: the export's contract.
    d4r_dll::start(unsafe { d4r_loader::path_at(installation) });
    CARD.get_or_init(|| card);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_error_status() {
        assert_eq!(super::call("NvAPI_Buggy", || panic!("a bug")), -1);
    }
}
