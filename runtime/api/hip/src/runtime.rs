//! The loaded runtime: its table of functions, and checked calls.

use std::env;
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use crate::external::{FenceValue, MappedRange, MemoryImport, SemaphoreImport};
use crate::library::Library;
use crate::location::{load_compiler_beside, runtime_in};
use crate::properties::{self, Properties};
use crate::{Abilities, Device, DevicePtr, Error, Luid, Version, device};

const HIP_ERROR_NO_DEVICE: i32 = 100;

/// Declares the functions that a runtime must export, and for each a method that turns its code into a `Result`.
macro_rules! functions {
    ($($method:ident = $symbol:literal ($($argument:ident: $type:ty),*);)*) => {
        #[derive(Debug)]
        struct Functions {
            $($method: unsafe extern "C" fn($($type),*) -> i32,)*
        }

        impl Functions {
            fn resolve(library: &Library) -> Result<Self, Error> {
                // SAFETY: the table gives each function its type from `hip_runtime_api.h`.
                unsafe { Ok(Self { $($method: library.function($symbol)?,)* }) }
            }
        }

        impl Runtime {
            $(#[allow(clippy::too_many_arguments, reason = "HIP's own signature")]
            pub(crate) unsafe fn $method(&self, $($argument: $type),*) -> Result<(), Error> {
                // SAFETY: the caller keeps the function's contract.
                self.check($symbol, unsafe { (self.functions.$method)($($argument),*) })
            })*
        }
    };
}

functions! {
    init = "hipInit"(flags: u32);
    get_device_count = "hipGetDeviceCount"(count: *mut i32);
    get_device_properties = "hipGetDevicePropertiesR0600"(properties: *mut Properties, ordinal: i32);
    set_device = "hipSetDevice"(ordinal: i32);
    malloc = "hipMalloc"(address: *mut DevicePtr, bytes: usize);
    free = "hipFree"(address: DevicePtr);
    copy_to_device = "hipMemcpyHtoD"(to: DevicePtr, from: *const u8, bytes: usize);
    copy_to_host = "hipMemcpyDtoH"(to: *mut u8, from: DevicePtr, bytes: usize);
    module_load = "hipModuleLoadData"(module: *mut Handle, image: *const u8);
    module_unload = "hipModuleUnload"(module: Handle);
    module_function = "hipModuleGetFunction"(function: *mut Handle, module: Handle, name: *const c_char);
    module_global = "hipModuleGetGlobal"(
        address: *mut DevicePtr, bytes: *mut usize, module: Handle, name: *const c_char
    );
    launch = "hipModuleLaunchKernel"(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
    function_attribute = "hipFuncGetAttribute"(value: *mut i32, attribute: u32, function: Handle);
    occupancy = "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"(
        blocks: *mut i32, function: Handle, threads: i32, shared_bytes: usize
    );
    surface_create = "hipCreateSurfaceObject"(surface: *mut DevicePtr, resource: *const [u64; 8]);
    surface_destroy = "hipDestroySurfaceObject"(surface: DevicePtr);
    stream_flags = "hipStreamGetFlags"(stream: u64, flags: *mut u32);
    stream_priority = "hipStreamGetPriority"(stream: u64, priority: *mut i32);
    stream_create = "hipStreamCreateWithFlags"(stream: *mut Handle, flags: u32);
    stream_destroy = "hipStreamDestroy"(stream: Handle);
    stream_synchronize = "hipStreamSynchronize"(stream: Handle);
    event_create = "hipEventCreate"(event: *mut Handle);
    event_destroy = "hipEventDestroy"(event: Handle);
    event_record = "hipEventRecord"(event: Handle, stream: Handle);
    event_synchronize = "hipEventSynchronize"(event: Handle);
    event_elapsed = "hipEventElapsedTime"(milliseconds: *mut f32, start: Handle, end: Handle);
}

/// Declares functions that few callers need. Each is looked up when it is called, so a runtime without it still loads.
macro_rules! optional_functions {
    ($($method:ident = $symbol:literal ($($argument:ident: $type:ty),*);)*) => {
        impl Runtime {
            $(pub(crate) unsafe fn $method(&self, $($argument: $type),*) -> Result<(), Error> {
                // SAFETY: the table gives the function its type from `hip_runtime_api.h`, and the caller keeps its
                // contract.
                unsafe {
                    let function = self.library.function::<unsafe extern "C" fn($($type),*) -> i32>($symbol)?;
                    self.check($symbol, function($($argument),*))
                }
            })*
        }
    };
}

optional_functions! {
    runtime_version = "hipRuntimeGetVersion"(version: *mut i32);
    queue_copy_to_device = "hipMemcpyHtoDAsync"(to: DevicePtr, from: *const u8, bytes: usize, stream: *mut c_void);
    launch_on_host = "hipLaunchHostFunc"(stream: u64, function: *const c_void, data: *const c_void);
    memory_info = "hipMemGetInfo"(free: *mut usize, total: *mut usize);
    import_memory = "hipImportExternalMemory"(memory: *mut Handle, description: *const MemoryImport);
    map_memory = "hipExternalMemoryGetMappedBuffer"(address: *mut DevicePtr, memory: Handle, range: *const MappedRange);
    destroy_import = "hipDestroyExternalMemory"(memory: Handle);
    import_semaphore = "hipImportExternalSemaphore"(semaphore: *mut Handle, description: *const SemaphoreImport);
    destroy_semaphore = "hipDestroyExternalSemaphore"(semaphore: Handle);
    wait_semaphores = "hipWaitExternalSemaphoresAsync"(
        semaphores: *const Handle, values: *const FenceValue, count: u32, stream: *mut c_void
    );
    signal_semaphores = "hipSignalExternalSemaphoresAsync"(
        semaphores: *const Handle, values: *const FenceValue, count: u32, stream: *mut c_void
    );
}

/// One of HIP's opaque pointers.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub(crate) struct Handle(pub Option<NonNull<c_void>>);

// SAFETY: only HIP looks behind the pointer, and its calls may come from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

/// A HIP runtime in this process. A clone is the same runtime, and dropping it leaves the library loaded.
#[derive(Clone, Debug)]
pub struct Runtime {
    library: Arc<Library>,
    functions: Arc<Functions>,
}

impl Runtime {
    /// Loads the runtime under the absolute folder `root`, and calls nothing in it yet.
    pub fn load(root: &Path) -> Result<Self, Error> {
        let file = runtime_in(root);
        load_compiler_beside(&file);
        let library = Library::load(&file)?;
        Ok(Self { functions: Functions::resolve(&library)?.into(), library: library.into() })
    }

    /// The file that was loaded.
    pub fn path(&self) -> &Path {
        self.library.path()
    }

    /// Starts HIP and lists its devices. A machine with none gives an empty list.
    pub fn devices(&self) -> Result<Vec<Device>, Error> {
        let mut count = 0;
        // SAFETY: the flags must be 0, and `count` is writable.
        match unsafe { self.init(0).and_then(|()| self.get_device_count(&mut count)) } {
            Ok(()) => (0..count).map(|ordinal| self.device(ordinal)).collect(),
            Err(Error::Call { code: HIP_ERROR_NO_DEVICE, .. }) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// The device that DLSS runs on: the first of the earliest target in [`crate::Target::SUPPORTED`].
    pub fn dlss_device(&self) -> Result<Device, Error> {
        device::choose(self.true_devices()?)
    }

    /// The device that is the adapter with this LUID, or `None` if HIP does not know the adapter.
    ///
    /// Fails if DLSS cannot run on it.
    pub fn dlss_device_at(&self, luid: Luid) -> Result<Option<Device>, Error> {
        self.dlss_device_where(|device| device.luid == luid)
    }

    /// The first device that `is_wanted`, if any. Fails if DLSS cannot run on it.
    pub fn dlss_device_where(&self, is_wanted: impl Fn(&Device) -> bool) -> Result<Option<Device>, Error> {
        let device = self.true_devices()?.into_iter().find(is_wanted);
        device.map(|device| device::choose(vec![device])).transpose()
    }

    /// The devices, unless HIP has been told to lie about their target.
    fn true_devices(&self) -> Result<Vec<Device>, Error> {
        if env::var_os("HSA_OVERRIDE_GFX_VERSION").is_some_and(|version| !version.is_empty()) {
            return Err(Error::Spoofed);
        }
        self.devices()
    }

    /// The runtime's own version.
    pub fn version(&self) -> Result<Version, Error> {
        let mut number = 0;
        // SAFETY: `number` is writable.
        unsafe { self.runtime_version(&mut number) }?;
        Ok(Version::from_number(number.unsigned_abs()))
    }

    /// The bytes that are free on the selected device.
    pub fn free_memory(&self) -> Result<usize, Error> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both are writable.
        unsafe { self.memory_info(&mut free, &mut total) }?;
        Ok(free)
    }

    /// What `device` can do.
    pub fn abilities(&self, device: &Device) -> Result<Abilities, Error> {
        Ok(Abilities::new(&self.properties(device.ordinal)?))
    }

    /// Makes `device` the one on which this thread creates memory, modules, streams and events.
    pub fn select(&self, device: &Device) -> Result<(), Error> {
        // SAFETY: HIP checks the ordinal.
        unsafe { self.set_device(device.ordinal) }
    }

    /// The device with this number. HIP must have been started.
    pub fn device(&self, ordinal: i32) -> Result<Device, Error> {
        Ok(Device::new(ordinal, &self.properties(ordinal)?))
    }

    fn properties(&self, ordinal: i32) -> Result<Properties, Error> {
        let mut properties = Properties([0; properties::SIZE]);
        // SAFETY: `properties` has the structure's size and alignment.
        unsafe { self.get_device_properties(&mut properties, ordinal) }?;
        Ok(properties)
    }

    fn check(&self, function: &'static str, code: i32) -> Result<(), Error> {
        if code == 0 {
            return Ok(());
        }
        Err(Error::Call { function, code, name: self.error_name(code).unwrap_or_else(|| "unnamed".into()) })
    }

    fn error_name(&self, code: i32) -> Option<String> {
        type GetErrorName = unsafe extern "C" fn(i32) -> *const c_char;
        // SAFETY: that is the function's type, and it answers any code with static text.
        unsafe {
            let name = self.library.function::<GetErrorName>("hipGetErrorName").ok()?(code);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }
}
