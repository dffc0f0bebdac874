//! A caller that knows only names and words, and finds its functions through `cuGetProcAddress` as DLSS does.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, fs, mem, ptr, slice};

use d4r_harness::{Process, dist, hip_runtime_in, standin};
use d4r_hip::library::Library;

/// Calls a function of the layer, and gives its status.
macro_rules! cu {
    ($name:ident($($argument:expr),*)) => {
        $crate::client::call($crate::client::function(stringify!($name)), &[$($argument as u64),*]) as i32
    };
}

/// Calls a function that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(cu!($($call)*), 0, "{}", $crate::client::log()) };
}

/// Calls a function whose first argument is the place for a word, and gives that word or the status.
macro_rules! made {
    ($name:ident($($argument:expr),*)) => {{
        let mut word = 0_u64;
        match cu!($name(&raw mut word $(, $argument)*)) {
            0 => Ok(word),
            status => Err(status),
        }
    }};
}

/// Set by a test that needs the layer inside its own binary.
pub static USE_LINKED_LAYER: AtomicBool = AtomicBool::new(false);

static LAYER: LazyLock<Library> = LazyLock::new(|| Library::load(&path_in("LAYER")).unwrap());
static ZLUDA: LazyLock<Library> = LazyLock::new(|| Library::load(&standin("standin_zluda")).unwrap());
static HIP: LazyLock<Library> = LazyLock::new(|| Library::load(&hip_runtime_in(&path_in("D4R_HIP_ROOT"))).unwrap());

pub fn layer_file() -> PathBuf {
    if cfg!(windows) { dist("bin/nvcuda.dll") } else { standin("nvcuda") }
}

/// Built-in graphics first and the card second, with a log folder and a folder for native kernels.
pub fn machine() -> Process {
    let process = Process::with_hip("gfx1036,gfx1201");
    let folder = process.folder().to_owned();
    let process = process.env("LAYER", layer_file()).env("D4R_CUDA_BACKEND", standin("standin_zluda"));
    process.env("D4R_DIAG_DIR", folder.join("logs")).env("D4R_ZLUDA_NATIVE_DIR", folder.join("kernels"))
}

pub fn path_in(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap().into()
}

pub fn set_env(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: the body of a test has its process to itself, and calls this only while it has one thread.
    unsafe { env::set_var(name, value) }
}

/// On x64 the caller cleans up, so one type fits every function.
pub fn call(address: usize, words: &[u64]) -> u64 {
    type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
    let [a, b, c, d, e, f, g, h, i, j, k] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    assert_ne!(address, 0);
    // SAFETY: the tests pass null, handles, or buffers that are as large as the function expects.
    unsafe { mem::transmute::<usize, Function>(address)(a, b, c, d, e, f, g, h, i, j, k) }
}

fn symbol(library: &Library, name: &'static str) -> usize {
    // SAFETY: only the address is taken.
    unsafe { library.function(name) }.unwrap()
}

pub fn export(name: &'static str) -> usize {
    match USE_LINKED_LAYER.load(Relaxed) {
        true => (nvcuda::ENTRY_POINTS.iter().find(|entry| entry.name == name).unwrap().address)(),
        false => symbol(&LAYER, name),
    }
}

pub fn zluda_export(name: &'static str) -> usize {
    symbol(&ZLUDA, name)
}

/// The status, the address and the lookup's own status.
pub fn look_up(name: &str, version: u64, flags: u64) -> (i32, usize, u32) {
    let (name, mut address, mut found) = (CString::new(name).unwrap(), 1_usize, 9_u32);
    let words = [name.as_ptr() as u64, &raw mut address as u64, version, flags, &raw mut found as u64];
    (call(export("cuGetProcAddress_v2"), &words) as i32, address, found)
}

pub fn function(name: &str) -> usize {
    look_up(name, 11030, 0).1
}

/// Makes a context on the card current, and gives it.
pub fn start() -> u64 {
    ok!(cuInit(0));
    made!(cuCtxCreate(0, 1)).unwrap()
}

pub fn upload(bytes: &[u8]) -> u64 {
    let address = made!(cuMemAlloc(bytes.len())).unwrap();
    ok!(cuMemcpyHtoD(address, bytes.as_ptr(), bytes.len()));
    address
}

pub fn download(address: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    ok!(cuMemcpyDtoH(bytes.as_mut_ptr(), address, size));
    bytes
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Native, then translated.
pub fn counts() -> [u64; 2] {
    let mut counts = [9; 2];
    assert_eq!(call(export("d4r_cuda_launch_counts"), &[&raw mut counts as u64]) as i32, 0);
    counts
}

pub fn zluda_calls(name: &str) -> u64 {
    let name = CString::new(name).unwrap();
    call(zluda_export("standin_zluda_calls"), &[name.as_ptr() as u64])
}

pub fn zluda_says(probe: &'static str) -> String {
    let mut address = ptr::null::<u8>();
    let length = call(zluda_export(probe), &[&raw mut address as u64]);
    // SAFETY: the stand-in lends that many bytes.
    String::from_utf8(unsafe { slice::from_raw_parts(address, length as usize) }.into()).unwrap()
}

pub fn hip_launches() -> u64 {
    call(symbol(&HIP, "standin_launches"), &[])
}

/// How often the host has waited for the null stream or for all streams.
pub fn device_waits() -> u64 {
    call(symbol(&HIP, "standin_device_waits"), &[])
}

/// What the two stand-ins hold.
pub fn live_handles() -> u64 {
    call(symbol(&HIP, "standin_live_handles"), &[]) + call(zluda_export("standin_zluda_live_handles"), &[])
}

pub fn log() -> String {
    fs::read_to_string(path_in("D4R_DIAG_DIR").join("d4r_cuda.log")).unwrap_or_default()
}

#[track_caller]
pub fn assert_logged(text: &str) {
    assert!(log().contains(text), "{text:?} is not in:\n{}", log());
}
