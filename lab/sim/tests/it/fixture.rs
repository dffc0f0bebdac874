//! The test kernels' code objects, and a device with one module on it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use d4r_harness::{output_of, repository};
use d4r_sim::{CodeObject, Counts, Device, Module, Options, Result};

pub const TARGETS: [&str; 4] = ["gfx1100", "gfx1150", "gfx1200", "gfx1201"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Build {
    /// For gfx1201, as the dist is built.
    Plain,
    /// For gfx1200, with instructions that address half registers.
    True16,
    /// For gfx1100, where half registers are the default.
    Rdna3,
    /// For gfx1151, which has scalar floats, and with whole registers.
    Rdna35,
    /// A shared library for this machine.
    Host,
}

/// Compiles a file of `testkit/suites/sim-kernels`, once in each run.
pub fn compiled(name: &'static str, build: Build) -> PathBuf {
    type Files = HashMap<(&'static str, Build), Arc<OnceLock<PathBuf>>>;
    static FILES: LazyLock<Mutex<Files>> = LazyLock::new(Mutex::default);
    const DEVICE: &str = "-x hip --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -O3";
    let flags = match build {
        Build::Plain => format!("{DEVICE} --offload-arch=gfx1201 -mcode-object-version=5"),
        Build::True16 => format!("{DEVICE} --offload-arch=gfx1200 -Xclang -target-feature -Xclang +real-true16"),
        Build::Rdna3 => format!("{DEVICE} --offload-arch=gfx1100 -mcode-object-version=5"),
        Build::Rdna35 => format!("{DEVICE} --offload-arch=gfx1151 -Xclang -target-feature -Xclang -real-true16"),
        Build::Host => "-x c++ -O1 -shared -fPIC -fexcess-precision=16 -lm".into(),
    };
    let compile = || {
        let file = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("sim-{name}-{build:?}"));
        // Another test process may be reading the file, so it is replaced in one step.
        let fresh = file.with_extension(std::process::id().to_string());
        let mut clang = Command::new("clang-22");
        clang.current_dir(repository()).arg("-std=c++17").args(flags.split(' '));
        clang.args(["-ffp-contract=off", "-Ikernels/common", &format!("testkit/suites/sim-kernels/{name}.hip"), "-o"]);
        output_of(clang.arg(&fresh));
        std::fs::rename(fresh, &file).unwrap();
        file
    };
    let file = FILES.lock().unwrap().entry((name, build)).or_default().clone();
    file.get_or_init(compile).clone()
}

pub fn object(name: &'static str, build: Build) -> CodeObject {
    CodeObject::read(compiled(name, build)).unwrap_or_else(|error| panic!("{name}, {build:?}: {error}"))
}

pub struct Gpu {
    pub device: Device,
    pub module: Module,
    pub options: Options,
}

impl Gpu {
    pub fn new(object: &CodeObject) -> Self {
        let mut device = Device::new();
        let module = device.load(object).unwrap();
        Self { device, module, options: Options::default() }
    }

    pub fn with(name: &'static str) -> Self {
        Self::new(&object(name, Build::Plain))
    }

    pub fn words(&mut self, words: &[u32]) -> u64 {
        self.device.upload(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap()
    }

    pub fn floats(&mut self, floats: &[f32]) -> u64 {
        self.words(&floats.iter().map(|float| float.to_bits()).collect::<Vec<_>>())
    }

    pub fn output(&mut self, words: usize) -> u64 {
        self.device.allocate(4 * words).unwrap()
    }

    pub fn read(&self, address: u64, words: usize) -> Vec<u32> {
        let bytes = self.device.download(address, 4 * words).unwrap();
        bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    pub fn read_floats(&self, address: u64, count: usize) -> Vec<f32> {
        self.read(address, count).into_iter().map(f32::from_bits).collect()
    }

    pub fn launch(&self, kernel: &str, groups: u32, threads: u32, arguments: &[u8]) -> Result<Counts> {
        self.device.launch(&self.module, kernel, [groups, 1, 1], [threads, 1, 1], arguments, &self.options)
    }

    #[track_caller]
    pub fn run(&self, kernel: &str, groups: u32, threads: u32, arguments: &[u8]) -> Counts {
        self.launch(kernel, groups, threads, arguments).unwrap_or_else(|error| panic!("{error}"))
    }
}
