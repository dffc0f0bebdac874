//! The little of NVIDIA's driver that the comparison needs. What a case makes lasts until the process ends.

use std::ffi::{CString, c_void};
use std::ptr;
use std::time::{Duration, Instant};

use libloading::Library;

pub type Outcome<T> = Result<T, String>;

/// The first NVIDIA GPU, with its context current on this thread.
pub struct Gpu(Library);

pub struct Array {
    handle: u64,
    /// Bytes in a row, rows, and slices.
    extent: [usize; 3],
}

/// Calls a driver function. The arguments' types are the function's signature.
macro_rules! call {
    ($gpu:expr, $name:literal $(, $argument:expr => $kind:ty)*) => {
        // SAFETY: each use states the signature in cuda.h, and points to live values of the sizes given there.
        match unsafe {
            let function = $gpu.0.get::<unsafe extern "system" fn($($kind),*) -> i32>($name.as_bytes());
            function.map(|function| function($($argument),*))
        } {
            Ok(0) => Ok(()),
            Ok(code) => Err(format!("{} failed with error {code}", $name)),
            Err(error) => Err(error.to_string()),
        }
    };
}

impl Gpu {
    /// Loads the driver.
    pub fn open() -> Outcome<Self> {
        // SAFETY: NVIDIA's driver is sound to load.
        let library = unsafe { Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) };
        let gpu = Self(library.map_err(|error| format!("cannot load NVIDIA's driver: {error}"))?);
        let mut context = 0;
        call!(gpu, "cuInit", 0 => u32)?;
        call!(gpu, "cuDevicePrimaryCtxRetain", &mut context => *mut u64, 0 => i32)?;
        call!(gpu, "cuCtxSetCurrent", context => u64)?;
        Ok(gpu)
    }

    pub(crate) fn upload(&self, bytes: &[u8]) -> Outcome<u64> {
        let mut address = 0;
        call!(self, "cuMemAlloc_v2", &mut address => *mut u64, bytes.len() => usize)?;
        call!(self, "cuMemcpyHtoD_v2", address => u64, bytes.as_ptr() => *const u8, bytes.len() => usize)?;
        Ok(address)
    }

    pub(crate) fn download(&self, address: u64, size: usize) -> Outcome<Vec<u8>> {
        let mut bytes = vec![0; size];
        call!(self, "cuMemcpyDtoH_v2", bytes.as_mut_ptr() => *mut u8, address => u64, size => usize)?;
        Ok(bytes)
    }

    /// Compiles a module, and gives what launches its kernel `k0` in blocks of 256 threads.
    fn launcher(
        &self,
        text: &str,
        [columns, rows]: [u32; 2],
        arguments: [u64; 3],
    ) -> Outcome<impl Fn() -> Outcome<()>> {
        let text = CString::new(text).map_err(|error| error.to_string())?;
        let (mut module, mut kernel) = (0, 0);
        call!(self, "cuModuleLoadData", &mut module => *mut u64, text.as_ptr().cast() => *const u8)?;
        call!(self, "cuModuleGetFunction", &mut kernel => *mut u64, module => u64, c"k0".as_ptr().cast() => *const u8)?;
        Ok(move || {
            let pointers = arguments.each_ref().map(ptr::from_ref);
            call!(
                self, "cuLaunchKernel", kernel => u64, columns => u32, rows => u32, 1 => u32, 256 => u32, 1 => u32,
                1 => u32, 0 => u32, 0 => u64, pointers.as_ptr() => *const *const u64, ptr::null() => *const c_void
            )
        })
    }

    pub(crate) fn run(&self, text: &str, blocks: u32, arguments: [u64; 3]) -> Outcome<()> {
        self.launcher(text, [blocks, 1], arguments)?()?;
        call!(self, "cuCtxSynchronize")
    }

    /// One launch's time, in the best of five batches of a hundred.
    pub(crate) fn time(&self, text: &str, blocks: [u32; 2], arguments: [u64; 3]) -> Outcome<Duration> {
        let launch = self.launcher(text, blocks, arguments)?;
        (0..5).try_fold(Duration::MAX, |best, _| {
            let start = Instant::now();
            (0..100).try_for_each(|_| launch())?;
            call!(self, "cuCtxSynchronize").map(|()| best.min(start.elapsed() / 100))
        })
    }

    /// An array that surfaces may use. Sides that it lacks are 0.
    pub(crate) fn array(&self, size: [usize; 3], format: u32, channels: u32, pixels: &[u8]) -> Outcome<Array> {
        let descriptor =
            [size[0] as u64, size[1] as u64, size[2] as u64, u64::from(format) | u64::from(channels) << 32, 2];
        let (rows, slices) = (size[1].max(1), size[2].max(1));
        let mut array = Array { handle: 0, extent: [pixels.len() / rows / slices, rows, slices] };
        call!(self, "cuArray3DCreate_v2", &mut array.handle => *mut u64, descriptor.as_ptr() => *const u64)?;
        self.copy(&array, pixels.as_ptr() as u64, true)?;
        Ok(array)
    }

    pub(crate) fn read_array(&self, array: &Array) -> Outcome<Vec<u8>> {
        let mut pixels = vec![0_u8; array.extent.iter().product()];
        self.copy(array, pixels.as_mut_ptr() as u64, false)?;
        Ok(pixels)
    }

    /// `CUDA_MEMCPY3D` is two sides of eleven words, then the extent.
    fn copy(&self, array: &Array, host: u64, to_array: bool) -> Outcome<()> {
        let extent = array.extent.map(|side| side as u64);
        let host = [0, 0, 0, 0, 1, host, 0, 0, 0, extent[0], extent[1]];
        let device = [0, 0, 0, 0, 3, 0, 0, array.handle, 0, 0, 0];
        let copy = [if to_array { [host, device] } else { [device, host] }.as_flattened(), &extent].concat();
        call!(self, "cuMemcpy3D_v2", copy.as_ptr() => *const u64)
    }

    /// A texture that clamps at its edges.
    pub(crate) fn texture(&self, array: &Array, linear: bool, normalised: bool, as_integer: bool) -> Outcome<u64> {
        let mut sampling = [0_u32; 26];
        sampling[..5].copy_from_slice(&[1, 1, 1, linear.into(), u32::from(as_integer) | u32::from(normalised) << 1]);
        let (mut handle, resource) = (0, resource(array));
        call!(
            self, "cuTexObjectCreate", &mut handle => *mut u64, resource.as_ptr() => *const u64,
            sampling.as_ptr() => *const u32, ptr::null() => *const c_void
        )?;
        Ok(handle)
    }

    pub(crate) fn surface(&self, array: &Array) -> Outcome<u64> {
        let (mut handle, resource) = (0, resource(array));
        call!(self, "cuSurfObjectCreate", &mut handle => *mut u64, resource.as_ptr() => *const u64)?;
        Ok(handle)
    }
}

fn resource(array: &Array) -> [u64; 18] {
    std::array::from_fn(|word| if word == 1 { array.handle } else { 0 })
}
