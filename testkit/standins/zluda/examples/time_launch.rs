//! What the CUDA layer adds to a launch. `scripts/benches/launch` lays out the folder that this needs.
//!
//! The stand-ins return from a launch at once. Each figure is the best of many short rounds, taken in turns.

use std::error::Error;
use std::ffi::CString;
use std::time::Instant;
use std::{fs, mem};

use d4r_hip::library::Library;
use d4r_ptx::Identity;

const ROUNDS: u32 = 200;
const LAUNCHES: u32 = 10_000;

type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> i32;

fn call(function: Function, words: &[u64]) -> i32 {
    let [a, b, c, d, e, f, g, h, i, j, k] = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    // SAFETY: on x64 the caller cleans up, so one type fits every function; `main` passes what each one needs.
    unsafe { function(a, b, c, d, e, f, g, h, i, j, k) }
}

fn nanoseconds(launch: Function, words: &[u64; 11]) -> f64 {
    let start = Instant::now();
    (0..LAUNCHES).for_each(|_| assert_eq!(call(launch, words), 0));
    start.elapsed().as_secs_f64() * 1e9 / f64::from(LAUNCHES)
}

fn main() -> Result<(), Box<dyn Error>> {
    let root = d4r_hip::root_from_env()?;
    // SAFETY: see `call`.
    let export = |file: &str, name| unsafe { Library::load(&root.join("bin").join(file))?.function::<Function>(name) };
    let cuda = |name, words: &[u64]| export("nvcuda.dll", name).map(|function| assert_eq!(call(function, words), 0));

    // K's one argument of 176 bytes, among as many kernels as a real DLSS might load.
    let text = |number| format!(".version 8.4 .target sm_89 .entry probe_pattern(.param .b8 p[176]) {{}} // {number}");
    fs::write(root.join("d4r-kernels.txt"), format!("probe_pattern {}", Identity::of(&text(0))))?;
    let (mut made, mut kernels) = (0_u64, Vec::new());
    cuda("cuCtxCreate", &[&raw mut made as u64])?;
    for number in 0..500 {
        let (text, mut module) = (CString::new(text(number))?, 0_u64);
        cuda("cuModuleLoadData", &[&raw mut module as u64, text.as_ptr() as u64])?;
        cuda("cuModuleGetFunction", &[&raw mut made as u64, module, c"probe_pattern".as_ptr() as u64])?;
        kernels.push(made);
    }
    call(export("zluda.dll", "standin_zluda_skip_launches")?, &[1]);
    call(export("amdhip64_7.dll", "standin_skip_launches")?, &[1]);

    let block = [1_u64; 22];
    let (pointers, size) = ([block.as_ptr() as u64], mem::size_of_val(&block));
    let extra = [1, pointers[0], 2, &raw const size as u64, 0];
    let forms = [("extra", 0, extra.as_ptr() as u64), ("pointers", pointers.as_ptr() as u64, 0)];
    let routes = [
        ("native", kernels[0], export("amdhip64_7.dll", "hipModuleLaunchKernel")?),
        ("translated", kernels[250], export("zluda.dll", "cuLaunchKernel")?),
    ];
    let layer = export("nvcuda.dll", "cuLaunchKernel")?;
    println!("{:<11} {:<9} {:>9} {:>9} {:>9}", "kernel", "arguments", "direct ns", "layer ns", "added ns");
    for (route, kernel, backend) in routes {
        for (form, parameters, extra) in forms {
            let words = |parameters, extra| [kernel, 81, 49, 1, 32, 1, 1, 0, 0, parameters, extra];
            let (mut direct, mut through) = (f64::MAX, f64::MAX);
            for _ in 0..ROUNDS {
                direct = direct.min(nanoseconds(backend, &words(forms[1].1, 0)));
                through = through.min(nanoseconds(layer, &words(parameters, extra)));
            }
            println!("{route:<11} {form:<9} {direct:>9.1} {through:>9.1} {:>9.1}", through - direct);
        }
    }
    let mut counts = [0_u64; 2];
    cuda("d4r_cuda_launch_counts", &[&raw mut counts as u64])?;
    assert_eq!(counts, [u64::from(2 * ROUNDS * LAUNCHES); 2], "each route was the one that its row names");
    Ok(())
}
