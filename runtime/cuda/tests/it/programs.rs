//! Modules, native kernels and launches for the tests to use.

use std::ffi::CString;
use std::fs;
use std::io::Write;

use d4r_harness::dist;
use d4r_ptx::Identity;
pub use standin_ngx::library::{fatbin, layer_module};

use crate::client::path_in;

/// A kernel of the dist's `probe.hsaco`, which takes `out`, `count` and `seed`.
pub const PROBE: &str = "probe_pattern";
pub const PROBE_PARAMETERS: &str = ".param .u64 out, .param .u32 count, .param .u32 seed";

pub fn entry(name: &str, parameters: &str, body: &str) -> String {
    format!(".visible .entry {name}({parameters})\n{{\n{body}\nret;\n}}\n")
}

pub fn module(entries: &str) -> String {
    format!(".version 8.4\n.target sm_89\n.address_size 64\n{entries}")
}

pub fn probe_module() -> String {
    module(&entry(PROBE, PROBE_PARAMETERS, ""))
}

pub fn probe_arguments(out: u64, count: u32, seed: u32) -> Vec<u8> {
    [&out.to_le_bytes()[..], &count.to_le_bytes(), &seed.to_le_bytes()].concat()
}

pub fn pattern(count: u32, seed: u32) -> Vec<u32> {
    (0..count).map(|i| i.wrapping_mul(0x9E37_79B1).wrapping_add(seed)).map(|mixed| mixed ^ mixed >> 15).collect()
}

/// Copies a code object of the dist to `to`, under the folder of native kernels.
pub fn shelve(from: &str, to: &str) {
    let to = path_in("D4R_ZLUDA_NATIVE_DIR").join(to);
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::copy(dist(&format!("kernels/{from}")), to).unwrap();
}

pub fn allow(kernel: &str, text: &str) {
    let root = path_in("D4R_ZLUDA_NATIVE_DIR");
    fs::create_dir_all(&root).unwrap();
    let mut list = fs::File::options().create(true).append(true).open(root.join("d4r-kernels.txt")).unwrap();
    writeln!(list, "{kernel} {}", Identity::of(text)).unwrap();
}

pub fn make_probe_native() {
    shelve("gfx1201/probe.hsaco", "gfx1201/probe_pattern.hsaco");
    allow(PROBE, &probe_module());
}

pub fn load(text: &str) -> Result<u64, i32> {
    let image = fatbin(text);
    made!(cuModuleLoadData(image.as_ptr()))
}

pub fn kernel(module: u64, name: &str) -> Result<u64, i32> {
    let name = CString::new(name).unwrap();
    made!(cuModuleGetFunction(module, name.as_ptr()))
}

/// Launches with `extra`, as DLSS does.
pub fn launch(function: u64, [gx, gy, gz]: [u32; 3], [bx, by, bz]: [u32; 3], arguments: &[u8]) -> i32 {
    let size = arguments.len();
    let extra = [1, arguments.as_ptr() as u64, 2, &raw const size as u64, 0];
    cu!(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, 0, 0, 0, extra.as_ptr()))
}

pub fn launch_probe(function: u64, out: u64, count: u32, seed: u32) -> i32 {
    launch(function, [1; 3], [256, 1, 1], &probe_arguments(out, count, seed))
}
