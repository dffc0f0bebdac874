//! The files of an installation, and where each comes from. What no option names is taken from the game's folder, so
//! an upgrade needs only the new dist.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use d4r_hip::Target;
use d4r_ptx::KernelList;
use d4r_settings::{Layout, Model, fresh_ini};

use super::{Game, optiscaler};
use crate::dist::{Dist, Sha256, stays_inside};
use crate::files::{self, entries, folded_name};
use crate::library::{CUDA_MARKER, Library, SHIM_MARKER};
use crate::scan::Scan;
use crate::supplies::{Supplies, find_file, in_any_case, sdk_root};
use crate::{Error, Result};

const HIP_RUNTIME: &str = "amdhip64_7.dll";
/// The starts of the names of DLLs that HIP and ZLUDA load by name. The first is the compiler, which HIP needs.
const HIP_HELPERS: [&str; 2] = ["amd_comgr", "hiprtc"];

/// What the user chose to install.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Choices {
    /// The dist, HIP, ZLUDA and NVIDIA's files.
    #[command(flatten)]
    pub supplies: Supplies,
    /// OptiScaler with d4r's patches: its folder, or its DLL [default: a full dist's own]
    #[arg(long, value_name = "PATH")]
    pub optiscaler: Option<PathBuf>,
    /// The network: K, M, E, L, or game for the game's own choice [default: as d4r.ini has it, or K]
    #[arg(long, value_name = "NAME")]
    pub model: Option<Model>,
    /// Use native kernels even if the DLSS version is not a known one
    #[arg(long)]
    pub force: bool,
}

/// Where a file's bytes come from.
#[derive(Debug, Clone)]
pub enum Source {
    File(PathBuf),
    Bytes(Vec<u8>),
}

/// Files by their paths in the game's folder, with `/` between the names.
#[derive(Default)]
pub struct Contents {
    pub files: BTreeMap<String, (Source, Sha256)>,
    pub warnings: Vec<String>,
}

pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

impl Contents {
    /// `backup` gives the latest backup of a path.
    pub fn gather(game: &Game, choices: &Choices, backup: impl Fn(&str) -> Option<PathBuf>) -> Result<Self> {
        let dist = choices.supplies.dist()?;
        if let Some(fault) = dist.check().first() {
            return Err(Error::Module {
                path: dist.root().into(),
                reason: format!("{fault}; unpack the download again"),
            });
        }
        let (given, layout) = (choices.supplies.resolve(Some(&dist))?, Layout::of_game(Path::new("")));
        let present = |place: &Path| in_any_case(&game.folder, &slashed(place));
        let is_optiscaler = |dll: &PathBuf| optiscaler::is_one(dll);
        let dxgi = present(optiscaler::DLL.as_ref());
        let own_optiscaler = dist.hash("optiscaler/OptiScaler.dll").map(|_| dist.path("optiscaler/OptiScaler.dll"));
        let optiscaler =
            choices.optiscaler.as_deref().map(|path| find_file("--optiscaler", path, &["OptiScaler.dll", "dxgi.dll"]));
        let parts = [
            ("--optiscaler", optiscaler.transpose()?.or(own_optiscaler).or(dxgi.clone().filter(is_optiscaler))),
            ("--hip", given.hip.or_else(|| present(&layout.hip_root())).or_else(sdk_root)),
            ("--zluda", given.zluda.or_else(|| present(&layout.zluda()))),
            ("--ngx-core", given.ngx_core.or_else(|| present(&layout.core()))),
            ("--dlss", given.dlss.or_else(|| present(&layout.dlss()))),
        ];
        let [(_, Some(optiscaler)), (_, Some(hip)), (_, Some(zluda)), (_, Some(core)), (_, Some(dlss))] = &parts else {
            let missing: Vec<_> = parts.iter().filter(|(_, path)| path.is_none()).map(|(option, _)| *option).collect();
            return Err(Error::Usage(format!(
                "an installation also needs {}; `d4r install --help` says what each is",
                missing.join(", ")
            )));
        };

        let mut contents = Self::default();
        contents.add_dist(&dist, &layout)?;
        contents.add_hip(hip, &dist, &layout.hip_root().join("bin"))?;
        for (from, to, marker, what) in
            [(zluda, layout.zluda(), CUDA_MARKER, "ZLUDA"), (core, layout.core(), SHIM_MARKER, "NVIDIA's core")]
        {
            let library = contents.add_library(from, &to)?;
            if library.exports(marker) {
                return Err(library.wrong(&format!("this is one of d4r's own DLLs, not {what}")));
            }
        }
        let list =
            present(&layout.native().join(KernelList::FILE_NAME)).and_then(|file| std::fs::read_to_string(file).ok());
        contents.add_dlss(dlss, &layout, choices.force, list.and_then(|text| KernelList::parse(&text).ok()))?;
        if !contents.add_library(optiscaler, optiscaler::DLL.as_ref())?.mentions(SHIM_MARKER) {
            contents.warnings.push(format!("{}: {}", optiscaler.display(), optiscaler::UNPATCHED));
        }
        // A run that was cut off may have moved a file of settings away, and not yet put the new one there.
        let settings = |place: &Path| present(place).or_else(|| backup(&slashed(place)));
        let model = contents.add_ini(settings(&layout.ini()), &layout, choices.model)?;
        let base = settings(optiscaler::INI.as_ref()).or_else(|| in_any_case(optiscaler.parent()?, optiscaler::INI));
        let ini = optiscaler::configured(base.as_deref(), &Layout::of_game(&game.folder), model)?;
        contents.add_bytes(optiscaler::INI.as_ref(), ini);

        let other_mod = dxgi.filter(|dll| !is_optiscaler(dll));
        contents.warnings.extend(
            other_mod
                .map(|dll| format!("{} is another mod's, and will not load until d4r is uninstalled", dll.display())),
        );
        contents.warnings.extend(game.warnings());
        Ok(contents)
    }

    fn add_bytes(&mut self, to: &Path, bytes: Vec<u8>) {
        let hash = Sha256::of(&bytes);
        self.files.insert(slashed(to), (Source::Bytes(bytes), hash));
    }

    fn add_library(&mut self, from: &Path, to: &Path) -> Result<Library> {
        let library = Library::checked(from)?;
        self.files.insert(slashed(to), (Source::File(from.into()), library.hash()));
        Ok(library)
    }

    fn add_dist(&mut self, dist: &Dist, layout: &Layout) -> Result<()> {
        let dlls = [
            ("bin/d4r_nvngx.dll", layout.shim()),
            ("bin/nvcuda.dll", layout.cuda()),
            ("bin/nvapi64.dll", layout.nvapi()),
        ];
        let kernels = dist.files().filter_map(|(file, _)| {
            let inside = file.strip_prefix("kernels/")?;
            (Target::parse(inside.split_once('/')?.0)?.family() == 12).then(|| (file, layout.native().join(inside)))
        });
        for (file, to) in dlls.into_iter().chain(kernels) {
            let lacks = || Error::Module { path: dist.root().into(), reason: format!("this dist has no {file}") };
            self.files.insert(slashed(&to), (Source::File(dist.path(file)), dist.hash(file).ok_or_else(lacks)?));
        }
        Ok(())
    }

    /// The runtime, its helpers and what they import: a small part of an SDK's `bin`, and never two SDKs' mixed.
    fn add_hip(&mut self, root: &Path, dist: &Dist, to: &Path) -> Result<()> {
        let lacks = || Error::Usage(format!("`--hip`: {} has no bin\\{HIP_RUNTIME}", root.display()));
        let runtime = in_any_case(root, &format!("bin/{HIP_RUNTIME}")).ok_or_else(lacks)?;
        let helpers = |root: &Path| {
            let is_helper =
                |name: String| name.ends_with(".dll") && HIP_HELPERS.iter().any(|start| name.starts_with(start));
            let bin = in_any_case(root, "bin").map(|bin| entries(&bin)).unwrap_or_default();
            bin.into_iter().filter(|file| is_helper(folded_name(file))).collect::<Vec<_>>()
        };
        let mut wanted = helpers(&sdk_root().filter(|_| dist.has_hip(root)).unwrap_or(root.into()));
        if !wanted.iter().any(|file| folded_name(file).starts_with(HIP_HELPERS[0])) {
            self.warnings.push(format!(
                "no {}*.dll was found for the HIP in {}, which may not start without it",
                HIP_HELPERS[0],
                root.display()
            ));
        }
        wanted.push(runtime);
        while let Some(file) = wanted.pop() {
            let place = to.join(folded_name(&file));
            if !self.files.contains_key(&slashed(&place)) && stays_inside(&slashed(&place)) {
                wanted.extend(self.add_library(&file, &place)?.neighbours());
            }
        }
        Ok(())
    }

    /// A library whose layers are all in the `installed` list was forced before, and stays so.
    fn add_dlss(&mut self, dlss: &Path, layout: &Layout, force: bool, installed: Option<KernelList>) -> Result<()> {
        let (library, scan) = (self.add_library(dlss, &layout.dlss())?, Scan::of(dlss)?);
        if scan.modules.is_empty() {
            return Err(library.wrong("it holds no PTX module, so it is not a DLSS library that d4r can run"));
        }
        self.add_library(dlss, &layout.dlss_beside_shim())?;
        let is_listed = |list: KernelList| scan.layers().all(|(_, entry, identity)| list.allows(&entry.name, identity));
        let force = force || installed.is_some_and(is_listed);
        let outcome = if force {
            "native kernels may give a wrong picture"
        } else {
            "all its kernels will be translated, which is slow (see `--force`)"
        };
        self.warnings.extend(scan.doubts().iter().map(|doubt| format!("{}: {doubt}; {outcome}", dlss.display())));
        let list = scan.kernel_list(force).unwrap_or_default();
        self.add_bytes(&layout.native().join(KernelList::FILE_NAME), list.to_string().into());
        Ok(())
    }

    /// Keeps the player's own file. Returns the model that it names.
    fn add_ini(&mut self, present: Option<PathBuf>, layout: &Layout, model: Option<Model>) -> Result<Model> {
        let bytes = match (present, model) {
            (None, _) => fresh_ini(model.unwrap_or_default()).into(),
            (Some(file), None) => files::read(&file)?,
            (Some(file), Some(model)) => {
                let mut text = optiscaler::read_ini(&file)?;
                text.set("DLSS", "Model", &model.to_string());
                text.encode()
            }
        };
        let reading = d4r_settings::read(&bytes, layout, |name| Some(name.into()));
        let named = reading.variables.iter().find(|(name, _)| *name == "D4R_MODEL");
        self.warnings.extend(reading.problems.iter().cloned());
        self.add_bytes(&layout.ini(), bytes);
        Ok(named.and_then(|(_, value)| value.to_str()?.parse().ok()).unwrap_or_default())
    }
}
