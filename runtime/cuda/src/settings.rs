//! The layer's part of the settings, read once at the first call.

use std::path::PathBuf;

use d4r_ptx::Options;
use d4r_settings::variable;

use crate::log::LOG;

pub struct Settings {
    /// The backend is ZLUDA over HIP. Otherwise it is NVIDIA's own driver.
    pub amd: bool,
    pub hip_root: Option<PathBuf>,
    pub backend: Option<PathBuf>,
    pub native_folder: Option<PathBuf>,
    pub fast_kernels: bool,
    pub wmma: bool,
    pub rewrite: Options,
    pub stream_order: bool,
    pub ptx_folder: Option<PathBuf>,
    pub capture_folder: Option<PathBuf>,
    pub capture_filter: String,
    pub capture_limit: u32,
    pub verbose: bool,
    pub trace: bool,
}

impl Settings {
    pub fn load() -> Self {
        let (all, problems) = d4r_dll::settings();
        problems.into_iter().for_each(|problem| LOG.line(problem));
        // The port's switches for a compiler that stock ZLUDA does not let us steer.
        let without_effect = [
            (variable::ZLUDA_IGNORE_DENORMAL, all.ignore_denormal),
            (variable::ZLUDA_WMMA_F32ACC, all.wmma_f32),
            (variable::ZLUDA_WAVE64, all.wave64),
            (variable::ZLUDA_DUMP_DIR, all.dumps_compiler),
        ];
        for (name, _) in without_effect.into_iter().filter(|&(_, is_on)| is_on) {
            LOG.line(format!("{name} has no effect"));
        }
        let base = if all.is_amd { Options::ZLUDA } else { Options::NVIDIA };
        Self {
            amd: all.is_amd,
            hip_root: d4r_hip::root_of(&all).ok(),
            backend: all.cuda_backend,
            native_folder: absolute(variable::ZLUDA_NATIVE_DIR, all.native_dir).filter(|_| all.is_amd),
            fast_kernels: all.fast_math,
            wmma: all.wmma,
            rewrite: Options {
                exact_f16: all.exact_f16.unwrap_or(base.exact_f16),
                wmma_fp8: all.wmma_fp8.unwrap_or(base.wmma_fp8),
                native_fp8: all.native_fp8.unwrap_or(base.native_fp8),
                max_threads: all.max_threads.or(base.max_threads).filter(|&threads| threads != 0),
                ..base
            },
            stream_order: all.stream_order && all.is_amd,
            ptx_folder: absolute(variable::ZLUDA_DUMP_PTX_DIR, all.ptx_dir),
            capture_folder: absolute(variable::CUDA_REPLAY_DUMP_DIR, all.capture_dir),
            capture_filter: all.capture_filter,
            capture_limit: all.capture_limit,
            verbose: all.is_verbose,
            trace: all.trace,
        }
    }
}

fn absolute(name: &str, folder: Option<PathBuf>) -> Option<PathBuf> {
    let folder = folder?;
    if !folder.is_absolute() {
        LOG.line(format!("{name} is ignored: {} is not an absolute path", folder.display()));
        return None;
    }
    Some(folder)
}
