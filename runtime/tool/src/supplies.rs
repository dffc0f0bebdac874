//! The options by which `doctor` and `install` learn of the dist and of the files that the user supplies.

use std::path::{Path, PathBuf};

use d4r_settings::variable;

use crate::dist::Dist;
use crate::files::{in_any_case, path_in};
use crate::{Error, Result, files};

/// The options as they were given.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Supplies {
    /// The unpacked dist [default: the one that this program lies in]
    #[arg(long, value_name = "DIR")]
    pub dist: Option<PathBuf>,
    /// HIP's root, which has bin\amdhip64_7.dll [default: D4R_HIP_ROOT, a full dist's own, HIP_PATH, or the driver's]
    #[arg(long, value_name = "DIR")]
    pub hip: Option<PathBuf>,
    /// ZLUDA's folder, or its nvcuda.dll [default: a full dist's own]
    #[arg(long, value_name = "PATH")]
    pub zluda: Option<PathBuf>,
    /// NVIDIA's _nvngx.dll, from a driver
    #[arg(long, value_name = "FILE")]
    pub ngx_core: Option<PathBuf>,
    /// NVIDIA's nvngx_dlss.dll
    #[arg(long, value_name = "FILE")]
    pub dlss: Option<PathBuf>,
}

/// What the options lead to, as absolute paths. Nothing has been looked into.
#[derive(Debug, Clone)]
pub struct Supplied {
    /// HIP's root: the option, `D4R_HIP_ROOT`, or the dist's. The last resort, [`sdk_root`], is the caller's to take.
    pub hip: Option<PathBuf>,
    /// ZLUDA's driver.
    pub zluda: Option<PathBuf>,
    /// NVIDIA's core.
    pub ngx_core: Option<PathBuf>,
    /// NVIDIA's DLSS library.
    pub dlss: Option<PathBuf>,
}

impl Supplies {
    /// The dist that `--dist` names, or this program's.
    pub fn dist(&self) -> Result<Dist> {
        Dist::find(self.dist.as_deref())
    }

    /// Fills in the dist's own ZLUDA and HIP. An option that leads to nothing is wrong usage.
    pub fn resolve(&self, dist: Option<&Dist>) -> Result<Supplied> {
        let own = |file: &str, path: &str| dist.filter(|dist| dist.hash(file).is_some()).map(|dist| dist.path(path));
        let library = |option, given: &Option<PathBuf>, names: &[&str]| {
            given.as_deref().map(|given| find_file(option, given, names)).transpose()
        };
        let hip = self.hip.as_deref().map(hip_root).transpose()?;
        Ok(Supplied {
            hip: hip.or_else(|| path_in(variable::HIP_ROOT)).or_else(|| own("hip/bin/amdhip64_7.dll", "hip")),
            // In an installed game's folder `nvcuda.dll` is ours. Stock ZLUDA's archive has one folder, `zluda`.
            zluda: library(
                "--zluda",
                &self.zluda,
                &["zluda.dll", "nvcuda.dll", "zluda/zluda.dll", "zluda/nvcuda.dll"],
            )?
            .or_else(|| own("zluda/zluda.dll", "zluda/zluda.dll")),
            ngx_core: library("--ngx-core", &self.ngx_core, &["_nvngx.dll"])?,
            dlss: library("--dlss", &self.dlss, &["nvngx_dlss.dll"])?,
        })
    }
}

/// The root of AMD's HIP SDK, which its installer puts in `HIP_PATH`.
pub fn sdk_root() -> Option<PathBuf> {
    path_in(variable::HIP_PATH)
}

/// Takes the root's `bin`, or the DLL in it, for the root.
fn hip_root(given: &Path) -> Result<PathBuf> {
    let path = files::absolute(given)?;
    if !path.exists() {
        return Err(Error::Usage(format!("`--hip`: {} does not exist", path.display())));
    }
    let is_bin = |folder: &&Path| folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case("bin"));
    let bin = if path.is_dir() { Some(&*path) } else { path.parent() }.filter(is_bin);
    Ok(bin.and_then(Path::parent).unwrap_or(&path).into())
}

/// The file `given`, or the first of `names` if it is a folder.
pub(crate) fn find_file(option: &str, given: &Path, names: &[&str]) -> Result<PathBuf> {
    let path = files::absolute(given)?;
    let wrong = |what: &str| Error::Usage(format!("`{option}`: {} {what}", path.display()));
    if path.is_dir() {
        let found = names.iter().find_map(|name| in_any_case(&path, name).filter(|file| file.is_file()));
        let plain: Vec<_> = names.iter().copied().filter(|name| !name.contains('/')).collect();
        return found.ok_or_else(|| wrong(&format!("has no {}", plain.join(" or "))));
    }
    if path.is_file() { Ok(path) } else { Err(wrong("does not exist")) }
}
