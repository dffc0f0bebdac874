//! The environment, read once at the first call. `0` turns any setting off, a path included.

use std::path::PathBuf;

use d4r_dll::{setting, switch};
use d4r_ptx::Options;

use crate::LOG;

/// The port's switches for a compiler that stock ZLUDA does not let us steer.
const WITHOUT_EFFECT: [&str; 4] =
    ["D4R_ZLUDA_IGNORE_DENORMAL", "D4R_ZLUDA_WMMA_F32ACC", "D4R_ZLUDA_WAVE64", "D4R_ZLUDA_DUMP_DIR"];

pub struct Settings {
    /// The backend is ZLUDA over HIP. Otherwise it is NVIDIA's own driver.
    pub amd: bool,
    pub backend: Option<PathBuf>,
    pub native_folder: Option<PathBuf>,
    pub fast_kernels: bool,
    pub wmma: bool,
    pub rewrite: Options,
    pub ptx_folder: Option<PathBuf>,
    pub capture_folder: Option<PathBuf>,
    pub capture_filter: String,
    pub capture_limit: u32,
    pub verbose: bool,
    pub trace: bool,
}

impl Settings {
    pub fn from_env() -> Self {
        for name in WITHOUT_EFFECT.into_iter().filter(|name| switch(name) == Some(true)) {
            LOG.line(format!("{name} has no effect"));
        }
        let amd = switch("D4R_CUDA_AMD").unwrap_or(true);
        let base = if amd { Options::ZLUDA } else { Options::NVIDIA };
        Self {
            amd,
            backend: setting("D4R_CUDA_BACKEND").filter(|path| path != "0").map(PathBuf::from),
            native_folder: folder("D4R_ZLUDA_NATIVE_DIR").filter(|_| amd),
            fast_kernels: switch("D4R_ZLUDA_FAST_MATH").unwrap_or(false),
            wmma: switch("D4R_ZLUDA_WMMA").unwrap_or(true),
            rewrite: Options {
                exact_f16: switch("D4R_ZLUDA_WMMA_F16_REFERENCE").unwrap_or(base.exact_f16),
                wmma_fp8: switch("D4R_ZLUDA_WMMA_FP8").unwrap_or(base.wmma_fp8),
                native_fp8: switch("D4R_ZLUDA_WMMA_FP8_NATIVE").unwrap_or(base.native_fp8),
                max_threads: number("D4R_CUDA_MAX_THREADS").or(base.max_threads).filter(|&threads| threads != 0),
                ..base
            },
            ptx_folder: folder("D4R_ZLUDA_DUMP_PTX_DIR"),
            capture_folder: folder("D4R_CUDA_REPLAY_DUMP_DIR"),
            capture_filter: setting("D4R_CUDA_REPLAY_DUMP_FILTER")
                .filter(|filter| filter != "0")
                .map_or_else(String::new, |filter| filter.to_string_lossy().into()),
            capture_limit: number("D4R_CUDA_REPLAY_DUMP_LIMIT").unwrap_or(1),
            verbose: switch("D4R_ZLUDA_VERBOSE").unwrap_or(false),
            trace: switch("D4R_CUDA_TRACE").unwrap_or(false),
        }
    }
}

fn folder(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(setting(name).filter(|path| path != "0")?);
    if !path.is_absolute() {
        LOG.line(format!("{name} is ignored: {} is not an absolute path", path.display()));
        return None;
    }
    Some(path)
}

fn number(name: &str) -> Option<u32> {
    let text = setting(name)?;
    let number = text.to_str().and_then(|text| text.parse().ok());
    if number.is_none() {
        LOG.line(format!("{name} is ignored: {} is not a whole number", text.display()));
    }
    number
}
