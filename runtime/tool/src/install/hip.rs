//! The HIP of an installation: a copy of the one that is named, or else the one that AMD's driver brings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use d4r_settings::Layout;

use crate::dist::{Dist, stays_inside};
use crate::files::{entries, folded_name, in_any_case};
use crate::library::Library;
use crate::supplies::{Supplies, sdk_root};
use crate::{Error, Result};

const RUNTIME: &str = "amdhip64_7.dll";
/// The starts of the names of DLLs that HIP and ZLUDA load by name. The first is the compiler, which HIP needs.
const HELPERS: [&str; 2] = ["amd_comgr", "hiprtc"];

#[derive(Default)]
pub struct Hip {
    /// The root that is copied from. With none, the game takes the driver's, and so follows its updates.
    root: Option<PathBuf>,
    /// By their names in lower case.
    pub files: BTreeMap<String, Library>,
    pub warning: Option<String>,
}

fn runtime_in(root: &Path) -> Option<PathBuf> {
    in_any_case(root, &format!("bin/{RUNTIME}"))
}

/// What to do about a machine with no HIP. Elsewhere than on Windows, the machine that will play is not known.
fn lack_of_driver() -> Option<String> {
    let advice = "has no HIP 7; install AMD's current driver from https://www.amd.com/en/support, or give `--hip DIR`";
    (cfg!(windows) && d4r_hip::driver_root().is_none()).then(|| format!("this PC {advice}"))
}

impl Hip {
    /// `installed` is the game's present installation, if it has one.
    pub fn choose(supplies: &Supplies, dist: &Dist, installed: Option<&Layout>) -> Result<Self> {
        let earlier = || match installed {
            Some(layout) => in_any_case(&layout.folder, &folded_name(&layout.hip_root())),
            None => sdk_root(),
        };
        let named = supplies.resolve(Some(dist))?.hip;
        match named.or_else(|| earlier().filter(|root| runtime_in(root).is_some())) {
            Some(root) => Self::copy_of(root, dist),
            None => Ok(Self { warning: lack_of_driver(), ..Self::default() }),
        }
    }

    /// The runtime, its helpers and what they import: a small part of an SDK's `bin`, and never two SDKs' mixed.
    fn copy_of(root: PathBuf, dist: &Dist) -> Result<Self> {
        let lacks = || Error::Usage(format!("`--hip`: {} has no bin\\{RUNTIME}", root.display()));
        let runtime = runtime_in(&root).ok_or_else(lacks)?;
        let is_helper = |name: String| name.ends_with(".dll") && HELPERS.iter().any(|start| name.starts_with(start));
        let helpers_root = sdk_root().filter(|_| dist.has_hip(&root)).unwrap_or(root.clone());
        let mut wanted = in_any_case(&helpers_root, "bin").map(|bin| entries(&bin)).unwrap_or_default();
        wanted.retain(|file| is_helper(folded_name(file)));
        let warning = (!wanted.iter().any(|file| folded_name(file).starts_with(HELPERS[0]))).then(|| {
            format!(
                "no {}*.dll was found for the HIP in {}, which may not start without it",
                HELPERS[0],
                root.display()
            )
        });
        wanted.push(runtime);
        let mut files = BTreeMap::new();
        while let Some(file) = wanted.pop() {
            let name = folded_name(&file);
            if !files.contains_key(&name) && stays_inside(&name) {
                let library = Library::checked(&file)?;
                wanted.extend(library.neighbours());
                files.insert(name, library);
            }
        }
        Ok(Self { root: Some(root), files, warning })
    }

    /// The root of the HIP that the game will use.
    pub fn root(&self) -> Option<PathBuf> {
        self.root.clone().or_else(d4r_hip::driver_root)
    }

    pub fn describe(&self) -> String {
        self.root.as_ref().map_or("the one that AMD's driver brings".into(), |root| root.display().to_string())
    }
}
