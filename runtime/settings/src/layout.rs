//! The places of an installation's files.

use std::path::{Path, PathBuf};

/// An installation, by the folder that holds the shim. With a relative folder, all its paths are relative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The shim's folder, which OptiScaler calls `NvngxPath`. The logs go here too.
    pub folder: PathBuf,
}

macro_rules! places {
    ($($name:ident = $($part:ident)/+ $doc:literal;)*) => {
        $(#[doc = $doc]
        pub fn $name(&self) -> PathBuf {
            self.folder$(.join(Self::$part))+
        })*
    };
}

impl Layout {
    /// The name of the shim's folder, beside the game's executable.
    pub const FOLDER: &str = "d4r";
    /// The name of NVIDIA's core, and of the installed shim, which OptiScaler takes for it.
    pub const CORE: &str = "_nvngx.dll";
    /// The name that the core looks for.
    pub const DLSS: &str = "nvngx_dlss.dll";
    /// The name of our CUDA layer.
    pub const CUDA: &str = "nvcuda.dll";
    /// The name of our NVAPI layer.
    pub const NVAPI: &str = "nvapi64.dll";
    /// The logs that the DLLs write into the shim's folder.
    pub const LOGS: [&str; 3] = ["d4r_nvngx.log", "d4r_cuda.log", "d4r_nvapi.log"];
    const INI: &str = "d4r.ini";
    const ZLUDA: &str = "zluda";
    const BACKEND: &str = "zluda.dll";
    const HIP: &str = "hip";
    const VENDOR: &str = "vendor";
    const NATIVE: &str = "native";

    /// The installation for the game whose executable is in this folder.
    pub fn of_game(game: &Path) -> Self {
        Self { folder: game.join(Self::FOLDER) }
    }

    places! {
        shim = CORE "Our shim.";
        ini = INI "The player's settings.";
        nvapi = NVAPI "Our NVAPI layer.";
        cuda = ZLUDA / CUDA "Our CUDA layer.";
        zluda = ZLUDA / BACKEND "ZLUDA's driver, renamed so that only ours is `nvcuda.dll`.";
        hip_root = HIP "The folder that holds HIP's `bin`.";
        vendor = VENDOR "The folder of the user's NVIDIA files.";
        core = VENDOR / CORE "NVIDIA's core.";
        dlss = VENDOR / DLSS "NVIDIA's DLSS.";
        dlss_beside_shim = DLSS "A copy of DLSS, for the form of the core's `Init` that takes no search path.";
        native = NATIVE "The kernels, in a folder for each target, and their list of identities.";
    }

    /// The variables that name this installation's files. `D4R_ZLUDA_NATIVE_DIR` is a key of `d4r.ini` instead.
    pub fn environment(&self) -> [(&'static str, PathBuf); 6] {
        [
            ("D4R_HIP_ROOT", self.hip_root()),
            ("D4R_NVCUDA_DLL", self.cuda()),
            ("D4R_NVAPI_DLL", self.nvapi()),
            ("D4R_NGX_CORE", self.core()),
            ("D4R_DLSS_DLL", self.dlss()),
            ("D4R_DIAG_DIR", self.folder.clone()),
        ]
    }
}
