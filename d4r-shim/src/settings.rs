//! The shim's settings. It reads only the environment, which an installed shim first fills in from its own place.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, io};

use d4r_dll::{Log, setting, switch};
use d4r_hip::Target;
use d4r_hip::library::own_file;
use d4r_settings::{InitForm, Layout, Model, wait_limit};

use crate::LOG;
use crate::failure::{Failure, Result};

const WAIT_LIMIT: Duration = Duration::from_secs(30);

/// What `Init` finds in the environment.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder that holds HIP's `bin`.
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
    /// The preset that is forced.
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
}

impl Settings {
    /// Fails if a file is not named. Any other bad value is logged, and its default applies.
    pub fn from_env() -> Result<Self> {
        let hip_root = hip_root()?;
        if switch("D4R_ASYNC_INTEROP") == Some(true) {
            LOG.line("AsyncInterop has no effect: every evaluation ends before its list's submission does".into());
        }
        Ok(Self {
            hip_root,
            cuda: required("D4R_NVCUDA_DLL")?,
            nvapi: required("D4R_NVAPI_DLL")?,
            core: required("D4R_NGX_CORE")?,
            dlss: required("D4R_DLSS_DLL")?,
            data: path("D4R_NGX_DATA_DIR")?,
            model: parsed("D4R_MODEL", str::parse).unwrap_or(Model::Game),
            init_form: parsed("D4R_NGX_INIT", str::parse).unwrap_or_default(),
            wait_limit: parsed("D4R_WAIT_SECONDS", wait_limit).unwrap_or(WAIT_LIMIT),
            validate_output: switch("D4R_VALIDATE_OUTPUT").unwrap_or(false),
            watermark: switch("D4R_SHIM_WATERMARK").unwrap_or(false),
            bias_mask: switch("D4R_BIAS_MASK").unwrap_or(false),
        })
    }

    /// The limit for work that may translate kernels, which takes minutes the first time.
    pub fn long_limit(&self) -> Duration {
        self.wait_limit * 20
    }
}

/// The folder that holds HIP's `bin`.
pub fn hip_root() -> Result<PathBuf> {
    LazyLock::force(&LOG);
    Ok(d4r_hip::root_from_env()?)
}

/// The pixel kernels' code object for a target.
pub fn pixel_kernels(target: Target) -> Result<PathBuf> {
    if let Some(file) = path("D4R_FORMAT_MODULE")? {
        return Ok(file);
    }
    let beside_shim = || Some(Layout { folder: own_file()?.parent()?.into() }.native());
    let folders = [path("D4R_ZLUDA_NATIVE_DIR")?, beside_shim()];
    let files: Vec<_> =
        folders.iter().flatten().map(|folder| folder.join(target.to_string()).join(d4r_pixel::CODE_OBJECT)).collect();
    let missing = || Failure::platform(format!("there are no pixel kernels for {target}; looked for {files:?}"));
    files.iter().find(|file| file.is_file()).cloned().ok_or_else(missing)
}

fn path(name: &str) -> Result<Option<PathBuf>> {
    match setting(name).map(PathBuf::from) {
        Some(path) if !path.is_absolute() => Err(Failure::platform(format!("{name} must be an absolute path"))),
        path => Ok(path),
    }
}

fn required(name: &str) -> Result<PathBuf> {
    path(name)?.ok_or_else(|| Failure::platform(format!("{name} is not set, and the shim is not in an installation")))
}

fn parsed<T>(name: &str, parse: impl Fn(&str) -> std::result::Result<T, &'static str>) -> Option<T> {
    let text = setting(name)?.to_string_lossy().into_owned();
    parse(&text).inspect_err(|why| LOG.line(format!("{name}={text:?} is ignored: {why}"))).ok()
}

/// Fills in the environment if this is an installed shim, then opens the log.
pub(crate) fn open_log() -> Log {
    let problems = installation().map(|layout| adopt(&layout));
    let log = Log::from_env("nvngx");
    problems.into_iter().flatten().for_each(|problem| log.line(problem));
    log
}

/// The installation that this shim is part of, unless a launcher has named the files.
fn installation() -> Option<Layout> {
    let file = own_file().filter(|_| cfg!(windows) && setting("D4R_HIP_ROOT").is_none())?;
    let layout = Layout { folder: file.parent()?.into() };
    (file.file_name()?.eq_ignore_ascii_case(Layout::CORE) || layout.ini().exists()).then_some(layout)
}

/// Sets the variables of an installation, and returns what is wrong with its `d4r.ini`.
fn adopt(layout: &Layout) -> Vec<String> {
    let file = fs::read(layout.ini());
    let mut reading = d4r_settings::read(file.as_deref().unwrap_or_default(), layout, setting);
    if let Some(error) = file.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
        reading.problems.push(format!("d4r.ini cannot be read, so the defaults apply: {error}"));
    }
    let files = layout.environment().map(|(name, path)| (name, path.into_os_string()));
    let unset = files.into_iter().chain(reading.variables).filter(|(name, _)| setting(name).is_none());
    // `HIP_PATH` is replaced, since an installed SDK sets it, and two HIPs in one process do not share memory.
    let own = [("HIP_PATH", layout.hip_root().into()), ("PATH", search_path(layout))];
    for (name, value) in unset.chain(own).collect::<Vec<_>>() {
        // SAFETY: this runs only on Windows, where the environment is locked.
        unsafe { env::set_var(name, value) };
    }
    reading.problems
}

/// `PATH` with HIP's and ZLUDA's folders in front, for the libraries that they load by name.
fn search_path(layout: &Layout) -> OsString {
    let old = env::var_os("PATH").unwrap_or_default();
    let own = [Some(layout.hip_root().join("bin")), layout.cuda().parent().map(Path::to_path_buf)];
    env::join_paths(own.into_iter().flatten().chain(env::split_paths(&old))).unwrap_or(old)
}
