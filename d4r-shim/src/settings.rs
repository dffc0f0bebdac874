//! The shim's part of the settings. Reading them changes nothing, the game's environment included.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use d4r_hip::Target;
use d4r_loader::own_file;
use d4r_settings::{InitForm, Layout, Model, variable};

use crate::LOG;
use crate::failure::{Failure, Result};

/// What an `Init` starts with.
#[derive(Clone, Debug)]
pub struct Settings {
    /// HIP's root.
    pub hip_root: PathBuf,
    /// Our CUDA layer.
    pub cuda: PathBuf,
    /// Our NVAPI layer.
    pub nvapi: PathBuf,
    /// NVIDIA's core.
    pub core: PathBuf,
    /// NVIDIA's DLSS.
    pub dlss: PathBuf,
    /// Where NGX keeps its own files, in place of the folder that the game names.
    pub data: Option<PathBuf>,
    /// The preset where none is chosen.
    pub model: Model,
    /// The form of the core's `Init`.
    pub init_form: InitForm,
    /// The longest wait for the GPU.
    pub wait_limit: Duration,
    /// Whether the output is scanned for pixels that are not finite.
    pub validate_output: bool,
    /// Whether DLSS may draw its mark.
    pub watermark: bool,
    /// Whether the game's bias mask is passed on.
    pub bias_mask: bool,
    /// Whether a submission returns before its frame has run.
    pub is_asynchronous: bool,
    /// Whether the log gets timings.
    pub is_verbose: bool,
    /// The installation, which the layers are told.
    pub installation: Option<Layout>,
    /// The patched ZLUDA's cache.
    pub cache: Option<PathBuf>,
}

impl Settings {
    /// Reads the installation's `d4r.ini` and the environment. Fails if a file is not named. Any other bad value is
    /// logged and ignored.
    pub fn from_env() -> Result<Self> {
        let (all, problems) = load();
        problems.into_iter().for_each(|problem| LOG.line(problem));
        Ok(Self {
            hip_root: d4r_hip::root_of(&all)?,
            cuda: required(variable::NVCUDA_DLL, all.cuda)?,
            nvapi: required(variable::NVAPI_DLL, all.nvapi)?,
            core: required(variable::NGX_CORE, all.ngx_core)?,
            dlss: required(variable::DLSS_DLL, all.dlss)?,
            data: absolute(variable::NGX_DATA_DIR, all.ngx_data)?,
            model: all.model,
            init_form: all.init_form,
            wait_limit: all.wait_limit,
            validate_output: all.validate_output,
            watermark: all.watermark,
            bias_mask: all.bias_mask,
            is_asynchronous: all.is_asynchronous,
            is_verbose: all.is_verbose,
            installation: all.installation,
            cache: all.cache_dir,
        })
    }

    /// The limit for work that may translate kernels, which takes minutes the first time.
    pub fn long_limit(&self) -> Duration {
        self.wait_limit * 20
    }
}

/// Every setting, and what was ignored.
pub(crate) fn load() -> (d4r_settings::Settings, Vec<String>) {
    d4r_settings::Settings::load(installation().as_ref(), |name| env::var_os(name))
}

/// HIP's root.
pub fn hip_root() -> Result<PathBuf> {
    Ok(d4r_hip::root_of(&load().0)?)
}

/// The pixel kernels' code object for a target.
pub fn pixel_kernels(target: Target) -> Result<PathBuf> {
    let (all, _) = load();
    if let Some(file) = absolute(variable::FORMAT_MODULE, all.pixel_kernels)? {
        return Ok(file);
    }
    let folders = [absolute(variable::ZLUDA_NATIVE_DIR, all.native_dir)?, own_folder().map(|own| own.native())];
    let files: Vec<_> =
        folders.iter().flatten().map(|folder| folder.join(target.to_string()).join(d4r_pixel::CODE_OBJECT)).collect();
    let missing = || {
        let advice = "if this card is new to the game, run `d4r install` again";
        Failure::platform(format!("there are no pixel kernels for {target}; {advice}; looked for {files:?}"))
    };
    files.iter().find(|file| file.is_file()).cloned().ok_or_else(missing)
}

fn absolute(name: &str, path: Option<PathBuf>) -> Result<Option<PathBuf>> {
    match path {
        Some(path) if !path.is_absolute() => Err(Failure::platform(format!("{name} must be an absolute path"))),
        path => Ok(path),
    }
}

fn required(name: &str, path: Option<PathBuf>) -> Result<PathBuf> {
    let unset = || Failure::platform(format!("{name} is not set, and the shim is not in an installation"));
    absolute(name, path)?.ok_or_else(unset)
}

fn own_folder() -> Option<Layout> {
    Some(Layout { folder: own_file()?.parent()?.into() })
}

/// The installation that this shim is part of, unless a launcher has named the files.
fn installation() -> Option<Layout> {
    let (file, layout) = (own_file()?, own_folder().filter(|_| d4r_dll::setting(variable::HIP_ROOT).is_none())?);
    let is_named = |name| file.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
    (is_named(Layout::CORE) || is_named(Layout::PROVIDER) || layout.ini().exists()).then_some(layout)
}
