//! The loaded driver: its table of functions, checked calls, and its devices.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::sync::Arc;

use d4r_hip::library::Library;
use d4r_hip::{DevicePtr, Luid, PciAddress};

use crate::abi::{Array3dDescriptor, Copy2d, Handle, LaunchCounts, ResourceDescriptor, TextureDescriptor};

/// `CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID`, `_BUS_ID` and `_DEVICE_ID`.
const PCI_ATTRIBUTES: [u32; 3] = [50, 33, 34];

/// Why the driver could not be loaded, or a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is missing or is no driver.
    #[error(transparent)]
    Library(#[from] d4r_hip::Error),
    /// A function returned an error.
    #[error("{function} failed with CUDA error {code}")]
    Call {
        /// The function.
        function: &'static str,
        /// Its `CUresult`.
        code: i32,
    },
    /// The driver does not know HIP's device.
    #[error("no CUDA device has the PCI address {0}")]
    NoDevice(PciAddress),
    /// A buffer on the host has the wrong size for a copy.
    #[error("a copy needs {needed} bytes, and the buffer has {found}")]
    Size {
        /// What the copy takes or gives.
        needed: usize,
        /// What the caller brought.
        found: usize,
    },
}

/// Declares the functions that a driver must export, and for each a method that turns its code into a `Result`.
macro_rules! functions {
    ($($method:ident = $symbol:literal ($($argument:ident: $type:ty),*);)*) => {
        #[derive(Debug)]
        struct Functions {
            $($method: unsafe extern "system" fn($($type),*) -> i32,)*
        }

        impl Functions {
            fn resolve(library: &Library) -> Result<Self, Error> {
                // SAFETY: the table gives each function its type from `cuda.h`.
                unsafe { Ok(Self { $($method: library.function($symbol)?,)* }) }
            }
        }

        impl Driver {
            $(#[allow(clippy::too_many_arguments, reason = "CUDA's own signature")]
            pub(crate) unsafe fn $method(&self, $($argument: $type),*) -> Result<(), Error> {
                // SAFETY: the caller keeps the function's contract.
                check($symbol, unsafe { (self.functions.$method)($($argument),*) })
            })*
        }
    };
}

functions! {
    init = "cuInit"(flags: u32);
    device_count = "cuDeviceGetCount"(count: *mut i32);
    device_get = "cuDeviceGet"(device: *mut i32, ordinal: i32);
    device_name = "cuDeviceGetName"(name: *mut u8, capacity: i32, device: i32);
    device_attribute = "cuDeviceGetAttribute"(value: *mut u32, attribute: u32, device: i32);
    device_luid = "cuDeviceGetLuid"(luid: *mut [u8; 8], node_mask: *mut u32, device: i32);
    primary_retain = "cuDevicePrimaryCtxRetain"(context: *mut Handle, device: i32);
    primary_release = "cuDevicePrimaryCtxRelease_v2"(device: i32);
    context_create = "cuCtxCreate_v2"(context: *mut Handle, flags: u32, device: i32);
    context_destroy = "cuCtxDestroy_v2"(context: Handle);
    context_set = "cuCtxSetCurrent"(context: Handle);
    context_synchronize = "cuCtxSynchronize"();
    allocate = "cuMemAlloc_v2"(address: *mut DevicePtr, bytes: usize);
    free = "cuMemFree_v2"(address: DevicePtr);
    copy_to_device = "cuMemcpyHtoD_v2"(to: DevicePtr, from: *const u8, bytes: usize);
    copy_to_host = "cuMemcpyDtoH_v2"(to: *mut u8, from: DevicePtr, bytes: usize);
    copy_2d = "cuMemcpy2D_v2"(copy: *const Copy2d);
    array_create = "cuArray3DCreate_v2"(array: *mut Handle, descriptor: *const Array3dDescriptor);
    array_destroy = "cuArrayDestroy"(array: Handle);
    texture_create = "cuTexObjectCreate"(
        texture: *mut Handle, resource: *const ResourceDescriptor, sampling: *const TextureDescriptor,
        view: *const c_void
    );
    texture_destroy = "cuTexObjectDestroy"(texture: Handle);
    surface_create = "cuSurfObjectCreate"(surface: *mut Handle, resource: *const ResourceDescriptor);
    surface_destroy = "cuSurfObjectDestroy"(surface: Handle);
    module_load = "cuModuleLoadData"(module: *mut Handle, image: *const c_char);
    module_unload = "cuModuleUnload"(module: Handle);
    module_function = "cuModuleGetFunction"(function: *mut Handle, module: Handle, name: *const c_char);
    launch = "cuLaunchKernel"(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, parameters: *const *const u64, extra: *const *const c_void
    );
}

fn check(function: &'static str, code: i32) -> Result<(), Error> {
    if code == 0 { Ok(()) } else { Err(Error::Call { function, code }) }
}

/// One of the driver's devices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// Its `CUdevice`.
    pub id: i32,
    /// Its name.
    pub name: String,
    /// Its place on the bus.
    pub pci: PciAddress,
    /// Its adapter, if the driver can tell.
    pub luid: Option<Luid>,
}

/// A CUDA driver in this process. A clone is the same driver, and dropping it leaves the library loaded.
#[derive(Clone, Debug)]
pub struct Driver {
    library: Arc<Library>,
    functions: Arc<Functions>,
}

impl Driver {
    /// Loads the driver at the absolute `path`, and calls nothing in it yet.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let library = Library::load(path)?;
        Ok(Self { functions: Functions::resolve(&library)?.into(), library: library.into() })
    }

    /// Starts the driver and lists its devices.
    pub fn devices(&self) -> Result<Vec<Device>, Error> {
        let mut count = 0;
        // SAFETY: the flags must be 0, and `count` is writable.
        unsafe { self.init(0).and_then(|()| self.device_count(&mut count)) }?;
        (0..count).map(|ordinal| self.device(ordinal)).collect()
    }

    /// Starts the driver and finds the device at `pci`. The driver's numbers need not be HIP's.
    pub fn device_at(&self, pci: PciAddress) -> Result<Device, Error> {
        self.devices()?.into_iter().find(|device| device.pci == pci).ok_or(Error::NoDevice(pci))
    }

    /// The launches so far. Only d4r's own layer counts them.
    pub fn launch_counts(&self) -> Result<LaunchCounts, Error> {
        const NAME: &str = "d4r_cuda_launch_counts";
        let mut counts = LaunchCounts::default();
        // SAFETY: that is the function's type, and `counts` is writable.
        let code =
            unsafe { self.library.function::<unsafe extern "C" fn(*mut LaunchCounts) -> i32>(NAME)?(&mut counts) };
        check(NAME, code).map(|()| counts)
    }

    /// Runs NGX's evaluation. Within it d4r's own layer may turn a wait for the context into stream order, so the
    /// caller must wait for the context afterwards.
    pub fn evaluating<T>(&self, evaluate: impl FnOnce() -> T) -> T {
        // SAFETY: that is the function's type.
        let tell = unsafe { self.library.function::<extern "C" fn(i32)>("d4r_cuda_set_evaluating") };
        tell.iter().for_each(|tell| tell(1));
        let outcome = evaluate();
        tell.iter().for_each(|tell| tell(0));
        outcome
    }

    fn device(&self, ordinal: i32) -> Result<Device, Error> {
        let (mut id, mut name, mut pci, mut luid) = (0, [0; 256], [0; 3], [0; 8]);
        // SAFETY: each pointer is to writable memory of the size that the function writes.
        let has_luid = unsafe {
            self.device_get(&mut id, ordinal)?;
            self.device_name(name.as_mut_ptr(), name.len() as i32, id)?;
            for (part, attribute) in pci.iter_mut().zip(PCI_ATTRIBUTES) {
                self.device_attribute(part, attribute, id)?;
            }
            self.device_luid(&mut luid, &mut 0, id).is_ok()
        };
        let name = CStr::from_bytes_until_nul(&name).map_or(&name[..], CStr::to_bytes);
        let [domain, bus, device] = pci;
        Ok(Device {
            id,
            name: String::from_utf8_lossy(name).into_owned(),
            pci: PciAddress { domain, bus, device },
            luid: has_luid.then_some(Luid(luid)),
        })
    }
}
