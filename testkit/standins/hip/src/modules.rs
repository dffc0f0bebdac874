//! Code objects and launches.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::{env, slice};

use d4r_sim::{CodeObject, Error, Kernel, MatrixMode, Options};

use crate::devices::selected_target;
use crate::machine::{Handle, Machine, call, is_weightless};
use crate::status::*;

static SKIP_LAUNCHES: AtomicBool = AtomicBool::new(false);
static LAUNCHES: AtomicU64 = AtomicU64::new(0);

/// Makes launches succeed at once and do nothing, so that their callers can be timed. HIP has no such export.
#[unsafe(no_mangle)]
pub extern "C" fn standin_skip_launches(skip: bool) {
    SKIP_LAUNCHES.store(skip, Relaxed);
}

/// How many launches have been asked for. HIP has no such export.
#[unsafe(no_mangle)]
pub extern "C" fn standin_launches() -> u64 {
    LAUNCHES.load(Relaxed)
}

/// The ELF file at `image`, whose length HIP is not told. It ends with its section headers.
unsafe fn elf_at<'a>(image: *const u8) -> Result<&'a [u8], i32> {
    // SAFETY: the caller passes a whole ELF file, or at least four bytes of something else.
    unsafe {
        if image.is_null() || slice::from_raw_parts(image, 4) != b"\x7fELF" {
            return Err(INVALID_IMAGE);
        }
        let (table, sections) =
            (image.add(40).cast::<u64>().read_unaligned(), image.add(60).cast::<u16>().read_unaligned());
        Ok(slice::from_raw_parts(image, table as usize + 64 * usize::from(sections)))
    }
}

unsafe fn text<'a>(name: *const c_char) -> Result<&'a str, i32> {
    // SAFETY: the caller passes a C string or null.
    (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_str().ok()).flatten().ok_or(INVALID_VALUE)
}

/// Loads a code object, which must be for the selected device's target.
///
/// # Safety
/// `image` must be a whole ELF file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLoadData(module: Option<&mut Handle>, image: *const u8) -> i32 {
    call("hipModuleLoadData", |machine| {
        let module = module.ok_or(INVALID_VALUE)?;
        // SAFETY: the caller's promise.
        let object = CodeObject::parse(unsafe { elf_at(image) }?).map_err(|error| {
            explained(if matches!(error, Error::Target(_)) { NO_BINARY_FOR_GPU } else { INVALID_IMAGE })(error)
        })?;
        if object.target() != selected_target()? {
            return Err(NO_BINARY_FOR_GPU);
        }
        let loaded = machine.device.load(&object).map_err(explained(OUT_OF_MEMORY))?;
        *module = machine.new_handle();
        machine.modules.insert(*module, loaded);
        Ok(())
    })
}

/// Unloads a module, and with it its functions.
#[unsafe(no_mangle)]
pub extern "C" fn hipModuleUnload(module: Handle) -> i32 {
    call("hipModuleUnload", |machine| {
        _ = machine.wait();
        machine.device.unload(&machine.modules.remove(&module).ok_or(INVALID_HANDLE)?);
        machine.functions.retain(|_, (owner, _)| *owner != module);
        Ok(())
    })
}

/// Finds a kernel.
///
/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleGetFunction(
    function: Option<&mut Handle>,
    module: Handle,
    name: *const c_char,
) -> i32 {
    call("hipModuleGetFunction", |machine| {
        // SAFETY: the caller's promise.
        let (function, name) = (function.ok_or(INVALID_VALUE)?, unsafe { text(name) }?);
        let kernels = machine.modules.get(&module).ok_or(INVALID_HANDLE)?.object().kernels();
        let place = (module, kernels.iter().position(|kernel| kernel.name == name).ok_or(NOT_FOUND)?);
        let known = machine.functions.iter().find_map(|(&handle, &known)| (known == place).then_some(handle));
        *function = known.unwrap_or_else(|| machine.new_handle());
        machine.functions.insert(*function, place);
        Ok(())
    })
}

/// Finds a device variable.
///
/// # Safety
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleGetGlobal(
    address: Option<&mut u64>,
    size: Option<&mut usize>,
    module: Handle,
    name: *const c_char,
) -> i32 {
    call("hipModuleGetGlobal", |machine| {
        // SAFETY: the caller's promise.
        let name = unsafe { text(name) }?;
        let global = machine.modules.get(&module).ok_or(INVALID_HANDLE)?.global(name).ok_or(NOT_FOUND)?;
        address.into_iter().for_each(|address| *address = global.address);
        size.into_iter().for_each(|size| *size = global.size as usize);
        Ok(())
    })
}

/// The argument block, from a pointer to each argument or from the list `[1, block, 2, &size, 3]`, but not both.
unsafe fn arguments(kernel: &Kernel, parameters: *const *const u8, extra: *const *const u8) -> Result<Vec<u8>, i32> {
    // SAFETY: the caller passes what the kernel's arguments need, and the list is read only up to a wrong marker.
    unsafe {
        if extra.is_null() {
            let mut block = vec![0; kernel.explicit_bytes() as usize];
            for (index, argument) in kernel.explicit_arguments().enumerate() {
                let value = (!parameters.is_null()).then(|| *parameters.add(index)).ok_or(INVALID_VALUE)?;
                let value = slice::from_raw_parts(value, argument.size as usize);
                block[argument.offset as usize..][..value.len()].copy_from_slice(value);
            }
            return Ok(block);
        }
        if !parameters.is_null() || (0..3).any(|marker| (*extra.add(2 * marker)).addr() != marker + 1) {
            return Err(INVALID_VALUE);
        }
        Ok(slice::from_raw_parts(*extra.add(1), (*extra.add(3)).cast::<usize>().read()).into())
    }
}

/// What HIP refuses at once. Whatever else the simulator refuses is a fault.
fn check_shape(kernel: &Kernel, grid: [u32; 3], block: [u32; 3], lds_bytes: u32, arguments: &[u8]) -> Result<(), i32> {
    let threads = block.iter().fold(1_u32, |threads, &side| threads.saturating_mul(side));
    let fits = (1..=kernel.max_threads).contains(&threads)
        && kernel.required_block.is_none_or(|required| required == block)
        && !grid.contains(&0)
        && kernel.lds_bytes.saturating_add(lds_bytes) <= 64 << 10
        && arguments.len() >= kernel.explicit_bytes() as usize;
    fits.then_some(()).ok_or(INVALID_VALUE)
}

/// Queues a kernel.
///
/// # Safety
/// `parameters` or `extra` must give the kernel's arguments, as for the real function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_lds_bytes: u32,
    stream: Handle,
    parameters: *const *const u8,
    extra: *const *const u8,
) -> i32 {
    LAUNCHES.fetch_add(1, Relaxed);
    if SKIP_LAUNCHES.load(Relaxed) || ORDERS.has("idle") || is_weightless() {
        return SUCCESS;
    }
    call("hipModuleLaunchKernel", |machine| {
        machine.check_stream(stream).and(machine.check_card())?;
        let &(module, index) = machine.functions.get(&function).ok_or(INVALID_HANDLE)?;
        let kernel = &machine.modules[&module].object().kernels()[index];
        if ORDERS.has(&format!("idle:{}", kernel.name)) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let arguments = unsafe { arguments(kernel, parameters, extra) }?;
        let matrix = env::var("STANDIN_HIP_MATRIX").map_or(Ok(MatrixMode::Hardware), |mode| mode.parse());
        let (matrix, name) = (matrix.map_err(|_| INVALID_VALUE)?, kernel.name.clone());
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        check_shape(kernel, grid, block, dynamic_lds_bytes, &arguments)?;
        let run = move |machine: &mut Machine| {
            let options =
                Options { matrix, shuffle: Some(machine.nanoseconds), dynamic_lds_bytes, ..Options::default() };
            let counts = machine.device.launch(&machine.modules[&module], &name, grid, block, &arguments, &options);
            machine.nanoseconds += counts.map_err(explained(LAUNCH_FAILURE))?.instructions();
            Ok(())
        };
        machine.enqueue(stream, run).map(drop)
    })
}
