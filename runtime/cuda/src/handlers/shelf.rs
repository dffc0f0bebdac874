//! Native kernels: which may replace a module's own, and where they are found.

use std::path::{Path, PathBuf};
use std::{fs, io};

use d4r_dll::setting;
use d4r_hip::native::{Rules, file_name, preparation_name};
use d4r_hip::{Module, Runtime, Target};
use d4r_ptx::{Entry, Identity, KernelList};

use super::arguments::MAX_GATHERED;
use crate::layer::Layer;
use crate::log::LOG;
use crate::pointers::fetch;
use crate::records::Native;

/// Why a kernel is not replaced. It is never the caller's error.
pub type Miss = Box<dyn std::error::Error>;

fn load_native(hip: &Runtime, path: &Path, entry: &Entry) -> Result<Native, Miss> {
    if entry.argument_bytes() > MAX_GATHERED {
        return Err(format!("the arguments have more than {MAX_GATHERED} bytes").into());
    }
    let module = Module::load(hip, fs::read(path)?)?;
    let kernel = module.kernel(&entry.name)?.ok_or_else(|| d4r_hip::Error::NoKernel(entry.name.clone()))?;
    let preparation = module.kernel(&preparation_name(&entry.name))?;
    let rules = Rules::read(preparation.is_some(), |name| module.global(name))?;
    rules.key(&vec![0; entry.argument_bytes()])?;
    Ok(Native { kernel, preparation, rules: rules.into() })
}

/// The current context's card, and the folder of what was built for it.
pub struct Card<'a> {
    hip: &'a Runtime,
    root: &'a Path,
    pub target: Target,
    pub folder: PathBuf,
}

impl<'a> Card<'a> {
    /// `None` if native kernels are off, or the card is unknown.
    pub fn current(layer: &'a Layer) -> Option<Self> {
        Self::find(layer, layer.settings.native_folder.as_ref()?).map_err(log_general_miss).ok()
    }

    fn find(layer: &'a Layer, root: &'a Path) -> Result<Self, Miss> {
        if setting("HSA_OVERRIDE_GFX_VERSION").is_some() {
            return Err(d4r_hip::Error::Spoofed.into());
        }
        let hip = layer.hip().map_err(|error| error.to_string())?;
        let ordinal = fetch(|device| layer.backend.cuCtxGetDevice(device)).map_err(|error| error.to_string())?;
        let device = hip.device(ordinal)?;
        let target = device.target().ok_or_else(|| format!("{device} has an unknown target"))?;
        // A root with no folder for the target may itself be one. HIP refuses code for another target.
        let folder = Some(root.join(target.to_string())).filter(|folder| folder.is_dir()).unwrap_or(root.into());
        Ok(Self { hip, root, target, folder })
    }
}

/// The native kernels for one card.
struct Shelf<'a> {
    hip: &'a Runtime,
    list: KernelList,
    /// Best first.
    folders: Vec<PathBuf>,
}

impl<'a> Shelf<'a> {
    fn open(card: &Card<'a>, with_fast: bool) -> Result<Self, Miss> {
        let folders = with_fast.then(|| card.folder.join("fast")).into_iter().chain([card.folder.clone()]).collect();
        Ok(Self { hip: card.hip, list: read_list(&card.folder, card.root)?, folders })
    }

    /// `None` for a kernel that neither the list nor a folder knows, as most are.
    fn take(&self, entry: &Entry, identity: Identity) -> Result<Option<(Native, PathBuf)>, Miss> {
        let file = file_name(&entry.name);
        let path = self.folders.iter().map(|folder| folder.join(&file)).find(|path| path.exists());
        if path.is_none() && !self.list.names(&entry.name) {
            return Ok(None);
        }
        if !self.list.allows(&entry.name, identity) {
            return Err(format!("{} does not list its module, {identity}", KernelList::FILE_NAME).into());
        }
        let path = path.ok_or_else(|| format!("there is no {file} for this card"))?;
        let native = load_native(self.hip, &path, entry).map_err(|miss| format!("{}: {miss}", path.display()))?;
        Ok(Some((native, path)))
    }
}

/// The list beside the code objects, or else the one for all targets.
fn read_list(folder: &Path, root: &Path) -> Result<KernelList, Miss> {
    for path in [folder, root].map(|folder| folder.join(KernelList::FILE_NAME)) {
        let list = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => Err(error.to_string()),
            Ok(bytes) => KernelList::parse(&String::from_utf8_lossy(&bytes)).map_err(|error| error.to_string()),
        };
        return Ok(list.map_err(|reason| format!("{}: {reason}", path.display()))?);
    }
    Err(format!("{} has no {}; `d4r scan` writes it", folder.display(), KernelList::FILE_NAME).into())
}

fn log_general_miss(miss: Miss) {
    LOG.line(format!("every kernel is translated: {miss}"));
}

/// For each entry of the module with this identity, the kernel that replaces it.
pub fn replacements(layer: &Layer, card: Option<&Card>, entries: &[Entry], identity: Identity) -> Vec<Option<Native>> {
    let shelf = card.and_then(|card| Shelf::open(card, layer.settings.fast_kernels).map_err(log_general_miss).ok());
    let replacement = |entry: &Entry| {
        let found = shelf.as_ref()?.take(entry, identity);
        let (native, path) = found.map_err(|miss| LOG.line(format!("{} is translated: {miss}", entry.name))).ok()??;
        LOG.line(format!("{} is native: {}", entry.name, path.display()));
        Some(native)
    };
    entries.iter().map(replacement).collect()
}
