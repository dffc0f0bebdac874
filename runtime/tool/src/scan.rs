//! Finds the PTX modules in a user's DLSS library, and lists those whose kernels may be replaced.
//!
//! A hash made from the user's own file proves nothing about that version's arithmetic. So a list is made only for the
//! versions known to share our kernels' interface, unless the user insists.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use d4r_model::Layer;
use d4r_ptx::image::{self, Extent, ImageError};
use d4r_ptx::{Entry, Finding, Identity, KernelList, Options, Outline, SyntaxError, rewrite};

use crate::{Error, Result, files};

/// The versions that `docs/contributors/k-network.md` and `docs/contributors/m-network.md` describe.
pub const KNOWN_VERSIONS: [[u16; 3]; 2] = [[310, 7, 0], [310, 9, 1]];

/// A Windows file version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Version(pub [u16; 4]);

/// What a library holds.
pub struct Scan {
    path: PathBuf,
    /// From its version resource.
    pub version: Option<Version>,
    /// In the file's order.
    pub modules: Vec<Module>,
    /// The offset of each fatbin that cannot be read, and why.
    pub damaged: Vec<(usize, String)>,
}

/// A fatbin that has PTX, or a file of PTX text.
pub struct Module {
    /// In the file.
    pub offset: usize,
    /// The length of its text.
    pub bytes: usize,
    /// As the CUDA layer will compute it.
    pub identity: Identity,
    /// Its kernels.
    pub entries: Vec<Entry>,
    /// What stock ZLUDA will reject even after rewriting.
    pub findings: Vec<Finding>,
}

impl Version {
    /// `VS_FIXEDFILEINFO` follows its key: a signature, its own version, then the file's as two words.
    pub(crate) fn of(library: &[u8]) -> Option<Self> {
        let key: Vec<u8> = "VS_VERSION_INFO\0\0".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let start = [key, 0xFEEF_04BD_u32.to_le_bytes().into()].concat();
        let at = memchr::memmem::rfind(library, &start)? + start.len() + 4;
        let halves = library.get(at..at + 8)?.as_chunks().0;
        Some(Self([1, 0, 3, 2].map(|index| u16::from_le_bytes(halves[index]))))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&dotted(&self.0))
    }
}

fn dotted(parts: &[u16]) -> String {
    parts.iter().map(u16::to_string).collect::<Vec<_>>().join(".")
}

impl Module {
    fn read(offset: usize, text: &str) -> Result<Self, SyntaxError> {
        let (entries, findings) = (Outline::parse(text)?.entries, rewrite(text, &Options::ZLUDA)?.findings);
        Ok(Self { offset, bytes: text.len(), identity: Identity::of(text), entries, findings })
    }
}

impl Scan {
    /// Reads a library, or one module as text. Nothing in it is run.
    pub fn of(path: &Path) -> Result<Self> {
        let bytes = files::read(path)?;
        let mut scan = Self::of_bytes(path, &bytes);
        if image::extent(&bytes) == Ok(Extent::Text)
            && let Ok(text) = image::unpack(&bytes)
            && [".version", ".entry"].iter().any(|directive| text.contains(directive))
        {
            let unreadable = |error: SyntaxError| Error::Module { path: path.into(), reason: error.to_string() };
            scan.modules.push(Module::read(0, &text).map_err(unreadable)?);
        }
        Ok(scan)
    }

    pub(crate) fn of_bytes(path: &Path, library: &[u8]) -> Self {
        let mut scan = Self { path: path.into(), version: Version::of(library), modules: vec![], damaged: vec![] };
        for (offset, fatbin) in image::fatbins(library) {
            let module = match image::unpack(fatbin) {
                Err(ImageError::NoPtx) => continue,
                Err(error) => Err(error.to_string()),
                Ok(text) => Module::read(offset, &text).map_err(|error| error.to_string()),
            };
            match module {
                Ok(module) => scan.modules.push(module),
                Err(reason) => scan.damaged.push((offset, reason)),
            }
        }
        scan
    }

    /// The kernels that are named as K or M layers.
    pub fn layers(&self) -> impl Iterator<Item = (Layer, &Entry, Identity)> {
        self.modules.iter().flat_map(|module| {
            module.entries.iter().filter_map(|entry| Some((Layer::from_entry(&entry.name)?, entry, module.identity)))
        })
    }

    /// Each reason to doubt that our kernels can stand in for this library's.
    pub fn doubts(&self) -> Vec<String> {
        let known = KNOWN_VERSIONS.map(|version| dotted(&version)).join(" and ");
        let version = match self.version {
            Some(Version(parts)) if KNOWN_VERSIONS.iter().any(|known| parts.starts_with(known)) => None,
            Some(version) => Some(format!("its version is {version}, and the known ones are {known}")),
            None => Some(format!("it states no version, and the known ones are {known}")),
        };
        let sizes = self.layers().filter_map(|(layer, entry, _)| {
            let (sizes, wanted) =
                (Vec::from_iter(entry.parameters.iter().map(|one| one.size)), layer.parameter_bytes());
            (sizes != [wanted]).then(|| format!("{} has parameters of {sizes:?} bytes, not [{wanted}]", entry.name))
        });
        version.into_iter().chain(sizes).collect()
    }

    /// The lines of `d4r-kernels.txt` for this library. Unless the user `insists`, any doubt is an error.
    pub fn kernel_list(&self, insists: bool) -> Result<KernelList> {
        let doubts = self.doubts();
        if !insists && !doubts.is_empty() {
            return Err(Error::UnknownDlss { path: self.path.clone(), reason: doubts.join("; ") });
        }
        let mut list = KernelList::default();
        self.layers().for_each(|(_, entry, identity)| list.insert(&entry.name, identity));
        Ok(list)
    }
}

/// Adds the lines that `folder`'s `d4r-kernels.txt` lacks, keeps all that it has, and gives its path.
pub fn add_to_list(folder: &Path, lines: &KernelList) -> Result<PathBuf> {
    let path = folder.join(KernelList::FILE_NAME);
    let mut text = if path.exists() { files::read(&path)? } else { KernelList::default().to_string().into() };
    let listed = KernelList::parse(&String::from_utf8_lossy(&text))
        .map_err(|error| Error::Module { path: path.clone(), reason: error.to_string() })?;
    if text.last().is_some_and(|&last| last != b'\n') {
        text.push(b'\n');
    }
    for (name, identity) in lines.iter().filter(|&(name, identity)| !listed.allows(name, identity)) {
        text.extend(format!("{name} {identity}\n").bytes());
    }
    files::create_folder(folder)?;
    let draft = path.with_extension("new");
    files::write(&draft, &text)?;
    fs::rename(&draft, &path).map_err(|reason| Error::File { action: "replace", path: path.clone(), reason })?;
    Ok(path)
}
