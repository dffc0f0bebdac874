//! The places of an installation's files.

use std::path::{Path, PathBuf};

use crate::variable;

/// An installation, by the folder that holds the shim. With a relative folder, all its paths are relative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The shim's folder. The logs go here too.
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
    /// The provider's name in OptiScaler's settings.
    pub const PROVIDER_NAME: &str = "d4r";
    /// The name of the shim as a provider, which a stock OptiScaler prefers to any other DLL in its folder.
    pub const PROVIDER: &str = "nvngx.dll";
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

    /// The installation as a provider for the stock OptiScaler whose home is this folder.
    pub fn of_provider(home: &Path) -> Self {
        Self { folder: home.join("custom").join(Self::PROVIDER_NAME).join("dlss") }
    }

    places! {
        shim = CORE "Our shim, for the patched OptiScaler.";
        provider_shim = PROVIDER "Our shim, for a stock OptiScaler.";
        ini = INI "The player's settings.";
        nvapi = NVAPI "Our NVAPI layer.";
        cuda = ZLUDA / CUDA "Our CUDA layer.";
        zluda = ZLUDA / BACKEND "ZLUDA's driver, renamed so that only ours is `nvcuda.dll`.";
        hip_root = HIP "The folder that holds HIP's `bin`, unless the driver's HIP is used.";
        vendor = VENDOR "The folder of the user's NVIDIA files.";
        core = VENDOR / CORE "NVIDIA's core.";
        dlss = VENDOR / DLSS "NVIDIA's DLSS.";
        dlss_beside_shim = DLSS "A copy of DLSS, for the form of the core's `Init` that takes no search path.";
        native = NATIVE "The kernels, in a folder for each target, and their list of identities.";
    }

    /// The variables that name this installation's files. `D4R_ZLUDA_NATIVE_DIR` is a key of `d4r.ini` instead.
    pub fn environment(&self) -> [(&'static str, PathBuf); 6] {
        [
            (variable::HIP_ROOT, self.hip_root()),
            (variable::NVCUDA_DLL, self.cuda()),
            (variable::NVAPI_DLL, self.nvapi()),
            (variable::NGX_CORE, self.core()),
            (variable::DLSS_DLL, self.dlss()),
            (variable::DIAG_DIR, self.folder.clone()),
        ]
    }
}
