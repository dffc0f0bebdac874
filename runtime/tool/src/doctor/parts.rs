//! The files and folders under test, and how they reach a gate's process.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use d4r_hip::{driver_root, runtime_in};
use d4r_settings::variable;

use crate::Result;
use crate::install::Game;
use crate::supplies::{Supplies, sdk_root};

/// A file or folder that the doctor tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The dist's top folder.
    Dist,
    /// With `--game`, the folder of the game's real executable.
    Game,
    /// The folder with one folder of code objects for each target.
    Kernels,
    /// Our NGX shim.
    Shim,
    /// Our CUDA layer.
    Cuda,
    /// Our NVAPI layer.
    Nvapi,
    /// HIP's root folder.
    Hip,
    /// ZLUDA's driver.
    Zluda,
    /// NVIDIA's `_nvngx.dll`.
    NgxCore,
    /// NVIDIA's `nvngx_dlss.dll`.
    Dlss,
    /// AMD's SDK, if HIP is a `full` dist's own, which takes its compiler from there.
    Sdk,
}

pub struct Row {
    pub part: Part,
    /// Its name in the summary.
    pub key: &'static str,
    /// Its name in a sentence.
    pub what: &'static str,
    /// The variable through which our DLLs find it, and so may the user name it.
    pub variable: Option<&'static str>,
    /// How to supply it.
    pub remedy: &'static str,
}

const UNPACK: &str = "unpack the whole download and run its bin\\d4r.exe, or give `--dist DIR`";
const ON_WINDOWS: &str = "this part of d4r is for Windows; run the dist's bin\\d4r.exe there";
const OURS: &str = if cfg!(windows) { UNPACK } else { ON_WINDOWS };

const fn row(part: Part, [key, what]: [&'static str; 2], variable: Option<&'static str>, remedy: &'static str) -> Row {
    Row { part, key, what, variable, remedy }
}

pub const PARTS: [Row; 11] = [
    row(Part::Dist, ["dist", "d4r's dist"], None, UNPACK),
    row(Part::Game, ["game", "the game"], None, "give `--game GAME`"),
    row(Part::Kernels, ["kernels", "d4r's kernel folder"], Some(variable::ZLUDA_NATIVE_DIR), UNPACK),
    row(Part::Shim, ["shim", "d4r's NGX shim"], None, OURS),
    row(Part::Cuda, ["cuda", "d4r's CUDA layer"], Some(variable::NVCUDA_DLL), OURS),
    row(Part::Nvapi, ["nvapi", "d4r's NVAPI layer"], Some(variable::NVAPI_DLL), OURS),
    row(
        Part::Hip,
        ["hip", "AMD's HIP runtime"],
        Some(variable::HIP_ROOT),
        if cfg!(windows) {
            "install AMD's current driver, which brings HIP 7; or give `--hip DIR`, where DIR holds bin\\amdhip64_7.dll"
        } else {
            "install ROCm, and give `--hip DIR`, where DIR holds lib/libamdhip64.so.7"
        },
    ),
    row(
        Part::Zluda,
        ["zluda", "ZLUDA"],
        Some(variable::CUDA_BACKEND),
        "unpack ZLUDA's release, and give `--zluda PATH`",
    ),
    row(
        Part::NgxCore,
        ["ngx_core", "NVIDIA's _nvngx.dll"],
        Some(variable::NGX_CORE),
        "give your own _nvngx.dll with `--ngx-core FILE`, and nvngx_dlss.dll with `--dlss FILE`",
    ),
    row(
        Part::Dlss,
        ["dlss", "NVIDIA's nvngx_dlss.dll"],
        Some(variable::DLSS_DLL),
        "give your own nvngx_dlss.dll with `--dlss FILE`, and _nvngx.dll with `--ngx-core FILE`",
    ),
    row(Part::Sdk, ["sdk", "AMD's HIP SDK"], None, "install it"),
];

impl Part {
    pub fn row(self) -> &'static Row {
        &PARTS[self as usize]
    }
}

impl Row {
    /// The variable that tells a gate's process where the part is.
    pub fn carrier(&self) -> String {
        format!("{}{}", variable::DOCTOR_PREFIX, self.key.to_uppercase())
    }
}

/// Where each part is expected, as an absolute path. It may not be there.
#[derive(Default)]
pub struct Parts(pub BTreeMap<Part, PathBuf>);

impl Parts {
    /// Each part from the first that names it: an option, the game's folder, its variable, the dist, AMD's SDK, or its driver.
    pub fn find(supplies: &Supplies, game: Option<&Path>) -> Result<Self> {
        let dist = if supplies.dist.is_some() { Some(supplies.dist()?) } else { supplies.dist().ok() };
        let (given, mut parts) = (supplies.resolve(dist.as_ref())?, BTreeMap::new());
        let supplied = [
            (Part::Hip, given.hip, supplies.hip.is_some()),
            (Part::Zluda, given.zluda, supplies.zluda.is_some()),
            (Part::NgxCore, given.ngx_core, true),
            (Part::Dlss, given.dlss, true),
        ];
        let by_option =
            |wanted| supplied.iter().filter(move |row| row.2 == wanted).filter_map(|row| Some((row.0, row.1.clone()?)));

        let sdk = sdk_root().filter(|root| runtime_in(root).exists());
        parts.extend(sdk.or_else(driver_root).or_else(sdk_root).map(|root| (Part::Hip, root)));
        parts.extend(by_option(false));
        if let Some(dist) = &dist {
            parts.extend([(Part::Dist, dist.root().into()), (Part::Kernels, dist.path("kernels"))]);
            let dlls =
                [(Part::Shim, "bin/d4r_nvngx.dll"), (Part::Cuda, "bin/nvcuda.dll"), (Part::Nvapi, "bin/nvapi64.dll")];
            parts.extend(dlls.into_iter().filter(|_| cfg!(windows)).map(|(part, file)| (part, dist.path(file))));
        }
        parts.extend(
            PARTS.iter().filter_map(|row| Some((row.part, std::path::absolute(env::var_os(row.variable?)?).ok()?))),
        );
        if let Some(game) = game {
            let game = Game::find(game)?;
            let layout = game.layout();
            let ini =
                d4r_settings::read(&std::fs::read(layout.ini()).unwrap_or_default(), &layout, |name| env::var_os(name));
            let native = ini.variables.into_iter().find(|(name, _)| *name == variable::ZLUDA_NATIVE_DIR);
            parts.extend([
                (Part::Game, game.folder.clone()),
                (Part::Kernels, native.map_or(layout.native(), |(_, path)| path.into())),
            ]);
            let dlls = [
                (Part::Shim, game.shim()),
                (Part::Cuda, layout.cuda()),
                (Part::Nvapi, layout.nvapi()),
                (Part::Zluda, layout.zluda()),
                (Part::NgxCore, layout.core()),
                (Part::Dlss, layout.dlss()),
            ];
            // As the installed shim chooses.
            let hip = Some(layout.hip_root()).filter(|root| runtime_in(root).exists()).or_else(driver_root);
            parts.extend(dlls.into_iter().chain(hip.map(|root| (Part::Hip, root))).filter(|_| cfg!(windows)));
        }
        parts.extend(by_option(true));
        let is_dists_own = dist.zip(parts.get(&Part::Hip)).is_some_and(|(dist, root)| dist.has_hip(root));
        parts.extend(sdk_root().filter(|_| is_dists_own).map(|root| (Part::Sdk, root)));
        Ok(Self(parts))
    }

    /// What the runner passed to this process.
    pub fn inherited() -> Self {
        Self(PARTS.iter().filter_map(|row| Some((row.part, env::var_os(row.carrier())?.into()))).collect())
    }

    pub fn get(&self, part: Part) -> Option<&Path> {
        self.0.get(&part).map(PathBuf::as_path)
    }
}
