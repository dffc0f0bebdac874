//! The IR through LLVM: compiled for a card and counted, or run on this machine.

use std::fs;
use std::path::Path;
use std::process::Command;

use d4r_harness::{output_of, tool};
use libloading::Library;

use super::{Target, translate};

fn run(folder: &Path, line: &str) -> String {
    let mut words = line.split_whitespace();
    output_of(Command::new(words.next().expect("a program")).current_dir(folder).args(words))
}

/// Which ZLUDA compiles a module.
#[derive(Clone, Copy, PartialEq)]
pub enum Zluda {
    /// In a flushing kernel, each of AMD's image instructions stays in a function of its own.
    Stock,
    /// Our patches inline those.
    Patched,
}

/// A module's code for gfx1201.
pub struct Code {
    /// On all paths, without those of `shared`.
    pub instructions: usize,
    /// The instructions of AMD's functions that stay calls, which a module has once.
    pub shared: usize,
    /// In bytes for each thread.
    pub scratch: usize,
    /// How often it calls one of ZLUDA's own routines, which are not counted.
    pub routines: usize,
    /// The assembly.
    pub listing: String,
}

impl Code {
    /// Links AMD's device library and perhaps our bitcode, and compiles with ZLUDA's settings.
    pub fn of(ptx: &str, zluda: Zluda, bitcode: Option<&Path>) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        fs::write(folder.path().join("module.ll"), translate(ptx, Target::Gfx1201)).expect("it can be written");
        let mut link = Command::new("llvm-link-22");
        link.current_dir(&folder).args(["--only-needed", "--internalize", "-o", "linked.bc", "module.ll"]);
        output_of(link.arg(tool("ockl").join("bitcode/ockl.bc")).args(bitcode));
        let names = if zluda == Zluda::Patched { run(folder.path(), "llvm-nm-22 -j linked.bc") } else { String::new() };
        let wrappers = names.lines().filter(|name| name.starts_with("__llvm_amdgcn_image_"));
        let inlined: String = wrappers.map(|name| format!(" -mllvm -force-attribute={name}:alwaysinline")).collect();
        let compile = "clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx1201 -mcumode -nogpulib -O3 -mcode-object-version=5
            -mllvm -ignore-tti-inline-compatible -S linked.bc -o -";
        let listing = run(folder.path(), &(compile.to_owned() + &inlined));
        let is_instruction =
            |line: &&str| line.strip_prefix('\t').is_some_and(|rest| rest.starts_with(char::is_lowercase));
        let scratch = listing.lines().find_map(|line| line.trim().strip_prefix(".private_segment_fixed_size:"));
        let count = |text: &str| text.lines().filter(is_instruction).count();
        let functions = listing.split("; -- Begin function ");
        let shared = functions.filter(|function| function.starts_with("__llvm_amdgcn_image_")).map(count).sum();
        Self {
            instructions: count(&listing) - shared,
            shared,
            scratch: scratch.and_then(|bytes| bytes.trim().parse().ok()).expect("the metadata has it"),
            routines: listing.matches("; routine").count(),
            listing,
        }
    }
}

/// A module whose kernel `k0` takes three addresses, compiled for this machine.
pub struct HostKernel(Library);

impl HostKernel {
    /// Compiles and loads it.
    pub fn of(ptx: &str) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        fs::write(folder.path().join("module.ll"), translate(ptx, Target::Host)).expect("it can be written");
        run(folder.path(), "clang-22 -w -shared -fPIC -fuse-ld=lld module.ll -lm -o module.so");
        // SAFETY: the library has no constructors.
        Self(unsafe { Library::new(folder.path().join("module.so")) }.expect("it loads"))
    }

    /// Runs one thread, whose ids are 0, on its words and with an image's block. Gives the PTX instructions executed.
    pub fn run(&mut self, words: &mut [u32; 12], block: &[u8; 96]) -> usize {
        #[repr(C, align(16))]
        struct Aligned([u32; 12], [u8; 96]);
        let mut memory = Aligned(*words, *block);
        // SAFETY: that is the kernel's type, and the frame keeps it within these.
        unsafe {
            let executed = *self.0.get::<*mut usize>(b"executed").expect("the counter is there");
            let kernel = self.0.get::<unsafe extern "C" fn(*mut u32, *const u8, *const u8)>(b"k0").expect("so is k0");
            kernel(memory.0.as_mut_ptr(), memory.1.as_ptr(), memory.1.as_ptr());
            *words = memory.0;
            executed.replace(0)
        }
    }
}
