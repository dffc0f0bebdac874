//! The one table of d4r's variables and of the keys of `d4r.ini`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use crate::file::Place;
use crate::values::{Value, Verbosity};
use crate::{InitForm, Layout, Model};

/// One setting.
#[derive(Debug)]
pub struct Row {
    /// Its environment variable.
    pub variable: &'static str,
    /// What it does, in one line.
    pub help: &'static str,
    /// Its place in `d4r.ini`, if it has one.
    pub key: Option<Key>,
    pub(crate) is_path: bool,
    pub(crate) set_from_variable: fn(&mut Settings, &OsStr) -> Result<(), &'static str>,
    pub(crate) set_from_file: fn(&mut Settings, &str, &Place) -> Result<(), &'static str>,
    pub(crate) to_variable: fn(&Settings) -> Option<OsString>,
}

/// A key of `d4r.ini`.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// Its section.
    pub section: &'static str,
    /// Its name.
    pub name: &'static str,
    /// What applies in an installation whose file does not have it.
    pub default: &'static str,
}

/// Takes rows of the form `field: Type = default, CONSTANT "VARIABLE", [Section] Key = "default", "help";`, where the
/// default and the key are optional. `as Type` reads the setting's text as that type does.
macro_rules! settings {
    ($(
        $field:ident: $type:ty $(as $read:ty)? $(= $default:expr)?, $constant:ident $variable:literal,
        $([$section:ident] $name:ident = $text:literal,)? $help:literal;
    )*) => {
        /// Every setting of the DLLs and the tool.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Settings {
            /// The installation that these were read for.
            pub installation: Option<Layout>,
            $(#[doc = $help] pub $field: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { installation: None, $($field: settings!(@first $($default,)? Default::default()),)* }
            }
        }

        /// The variables' names.
        pub mod variable {
            $(#[doc = $help] pub const $constant: &str = $variable;)*

            /// Followed by a part's name, tells the process of one of the doctor's gates where that part is.
            pub const DOCTOR_PREFIX: &str = "D4R_DOCTOR_";
        }

        /// Every setting, with the keys in the order of a fresh `d4r.ini`.
        pub static TABLE: &[Row] = &[$({
            type Read = settings!(@type $($read,)? $type);
            Row {
                variable: $variable,
                help: $help,
                key: settings!(@first
                    $(Some(Key { section: stringify!($section), name: stringify!($name), default: $text }),)? None
                ),
                is_path: Read::IS_PATH,
                set_from_variable: |to, text| Read::from_variable(text).map(|value| to.$field = value.into()),
                set_from_file: |to, text, place| Read::from_file(text, place).map(|value| to.$field = value.into()),
                to_variable: |from| Read::from(from.$field.clone()).to_variable(),
            }
        }),*];
    };
    (@first $first:expr $(, $other:expr)?) => { $first };
    (@type $first:ty $(, $other:ty)?) => { $first };
}

settings! {
    model: Model = Model::Game, MODEL "D4R_MODEL", [DLSS] Model = "K",
        "K (DLSS 4), M (DLSS 4.5), E, L, or game for DLSS's default. A preset chosen in OptiScaler's menu wins.";
    watermark: bool, SHIM_WATERMARK "D4R_SHIM_WATERMARK", [DLSS] ShowWatermark = "false",
        "Lets DLSS draw its watermark.";
    bias_mask: bool, BIAS_MASK "D4R_BIAS_MASK", [DLSS] BiasMask = "false",
        "Hands DLSS the game's bias mask. DLSS may refuse it.";
    init_form: InitForm, NGX_INIT "D4R_NGX_INIT", [DLSS] InitForm = "driver",
        "driver for the core from NVIDIA's display driver, or sdk, which no known core takes.";
    fast_math: bool, ZLUDA_FAST_MATH "D4R_ZLUDA_FAST_MATH", [Kernels] FastMath = "false",
        "Native kernels with less work and looser rounding.";
    native_fp8: Option<bool>, ZLUDA_WMMA_FP8_NATIVE "D4R_ZLUDA_WMMA_FP8_NATIVE", [Kernels] NativeFp8 = "false",
        "fp8 matrix instructions in patched ZLUDA.";
    wait_limit: Duration = Duration::from_secs(30), WAIT_SECONDS "D4R_WAIT_SECONDS", [Interop] WaitSeconds = "30",
        "How long a frame may take. A start, a creation and a first frame get 20 times this.";
    is_asynchronous: bool = true, ASYNC_INTEROP "D4R_ASYNC_INTEROP", [Interop] AsyncInterop = "true",
        "Runs DLSS beside the game. With false, the game's thread waits for each frame.";
    stream_order: bool, CUDA_STREAM_ORDER "D4R_CUDA_STREAM_ORDER", [Interop] StreamOrder = "false",
        "Turns DLSS's own waits for the card within a frame into stream order. Not yet tried on a card.";
    validate_output: bool, VALIDATE_OUTPUT "D4R_VALIDATE_OUTPUT", [Debug] ValidateOutput = "false",
        "Fails a frame that holds a NaN or an infinity.";
    is_verbose: bool as Verbosity, ZLUDA_VERBOSE "D4R_ZLUDA_VERBOSE", [Debug] Log = "normal",
        "normal, or verbose for a line of timings every five seconds and a line at each launch.";
    cache_dir: Option<PathBuf>, ZLUDA_CACHE_DIR "ZLUDA_CACHE_DIR", [Paths] CacheDir = r"%LOCALAPPDATA%\d4r\cache",
        "Patched ZLUDA's translations.";
    native_dir: Option<PathBuf>, ZLUDA_NATIVE_DIR "D4R_ZLUDA_NATIVE_DIR", [Paths] NativeDir = "native",
        "The kernels. A relative path starts at d4r.ini.";

    hip_root: Option<PathBuf>, HIP_ROOT "D4R_HIP_ROOT",
        "The folder with HIP's `bin`. Whoever sets it names the next four too, since the installation is then ignored.";
    cuda: Option<PathBuf>, NVCUDA_DLL "D4R_NVCUDA_DLL", "Our CUDA layer.";
    nvapi: Option<PathBuf>, NVAPI_DLL "D4R_NVAPI_DLL", "Our NVAPI layer.";
    ngx_core: Option<PathBuf>, NGX_CORE "D4R_NGX_CORE", "NVIDIA's core.";
    dlss: Option<PathBuf>, DLSS_DLL "D4R_DLSS_DLL", "NVIDIA's DLSS.";
    hip_path: Option<PathBuf>, HIP_PATH "HIP_PATH", "The HIP of AMD's SDK, for when no other is named.";
    log_dir: Option<PathBuf>, DIAG_DIR "D4R_DIAG_DIR", "The folder for the logs, in place of standard error.";
    is_quiet: bool, QUIET_API "D4R_QUIET_API", "Keeps successful calls out of the logs.";

    pixel_kernels: Option<PathBuf>, FORMAT_MODULE "D4R_FORMAT_MODULE",
        "The pixel kernels, in place of those in the kernels' folder.";
    ngx_data: Option<PathBuf>, NGX_DATA_DIR "D4R_NGX_DATA_DIR", "NGX's own folder, in place of the game's choice.";
    splits_lists: bool = true, D3D12_COMMAND_BACKEND "D4R_D3D12_COMMAND_BACKEND",
        "With 0, no command list is hooked or split.";

    nvapi_backend: Option<PathBuf>, NVAPI_BACKEND "D4R_NVAPI_BACKEND", "An NVAPI that gets the ids that ours lacks.";
    cuda_backend: Option<PathBuf>, CUDA_BACKEND "D4R_CUDA_BACKEND",
        "ZLUDA's driver, in place of the `zluda.dll` beside our layer or in the dist.";
    is_amd: bool = true, CUDA_AMD "D4R_CUDA_AMD", "With 0, the backend is NVIDIA's own driver.";
    wmma: bool = true, ZLUDA_WMMA "D4R_ZLUDA_WMMA", "With 0, matrix steps do not call our bitcode in patched ZLUDA.";
    wmma_fp8: Option<bool>, ZLUDA_WMMA_FP8 "D4R_ZLUDA_WMMA_FP8", "With 0, only the f16 steps call it.";
    exact_f16: Option<bool>, ZLUDA_WMMA_F16_REFERENCE "D4R_ZLUDA_WMMA_F16_REFERENCE",
        "With 1, f16 matrix steps add in f64 and round once, which is very slow.";
    max_threads: Option<u32>, CUDA_MAX_THREADS "D4R_CUDA_MAX_THREADS",
        "The largest block of a translated kernel that states none, in place of 256.";
    trace: bool, CUDA_TRACE "D4R_CUDA_TRACE", "Logs every CUDA call, with its arguments and its outcome.";
    ptx_dir: Option<PathBuf>, ZLUDA_DUMP_PTX_DIR "D4R_ZLUDA_DUMP_PTX_DIR",
        "Saves each module as `IDENTITY.ptx` and `IDENTITY.rewritten.ptx`.";
    capture_dir: Option<PathBuf>, CUDA_REPLAY_DUMP_DIR "D4R_CUDA_REPLAY_DUMP_DIR",
        "Saves launches for `d4r replay`, as `replay-NNNNNN-NAME`.";
    capture_filter: String, CUDA_REPLAY_DUMP_FILTER "D4R_CUDA_REPLAY_DUMP_FILTER",
        "Saves only those of kernels whose name has this text.";
    capture_limit: u32 = 1, CUDA_REPLAY_DUMP_LIMIT "D4R_CUDA_REPLAY_DUMP_LIMIT",
        "Saves this many of each kernel, in place of one.";

    ignore_denormal: bool, ZLUDA_IGNORE_DENORMAL "D4R_ZLUDA_IGNORE_DENORMAL", "No effect with stock ZLUDA's compiler.";
    wmma_f32: bool, ZLUDA_WMMA_F32ACC "D4R_ZLUDA_WMMA_F32ACC", "No effect with stock ZLUDA's compiler.";
    wave64: bool, ZLUDA_WAVE64 "D4R_ZLUDA_WAVE64", "No effect with stock ZLUDA's compiler.";
    dumps_compiler: bool, ZLUDA_DUMP_DIR "D4R_ZLUDA_DUMP_DIR", "No effect with stock ZLUDA's compiler.";

    is_sim_portable: bool, SIM_PORTABLE "D4R_SIM_PORTABLE", "With 1, the tool's simulator uses no AVX2.";
}
