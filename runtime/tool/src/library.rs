//! What can be learnt about a Windows DLL without loading it.

use std::path::{Path, PathBuf};

use object::read::pe::PeFile64;
use object::{LittleEndian, pe};

use crate::dist::Sha256;
use crate::scan::Version;
use crate::supplies::in_any_case;
use crate::{Error, Result, files};

/// The export by which the patched OptiScaler knows our shim, so both hold this name.
pub const SHIM_MARKER: &str = "d4r_WindowsBackendVersion";
/// An export of our CUDA layer.
pub const CUDA_MARKER: &str = "d4r_cuda_launch_counts";

/// A file's bytes.
pub struct Library {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Library {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), bytes: files::read(path)? })
    }

    /// Reads a file that must be a DLL for x64.
    pub fn checked(path: &Path) -> Result<Self> {
        let library = Self::read(path)?;
        let machine =
            PeFile64::parse(&*library.bytes).map(|file| file.nt_headers().file_header.machine.get(LittleEndian));
        match machine {
            Ok(pe::IMAGE_FILE_MACHINE_AMD64) => Ok(library),
            _ => Err(library.wrong("it is not a DLL for 64-bit Windows, or it is cut short")),
        }
    }

    pub fn wrong(&self, reason: &str) -> Error {
        Error::Module { path: self.path.clone(), reason: reason.into() }
    }

    pub fn hash(&self) -> Sha256 {
        Sha256::of(&self.bytes)
    }

    pub fn version(&self) -> Option<Version> {
        Version::of(&self.bytes)
    }

    /// Whether it holds this text, in ASCII or UTF-16.
    pub fn mentions(&self, text: &str) -> bool {
        let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        [text.as_bytes(), &wide].iter().any(|needle| memchr::memmem::find(&self.bytes, needle).is_some())
    }

    /// Whether it has an export of this name.
    pub fn exports(&self, name: &str) -> bool {
        let table = PeFile64::parse(&*self.bytes).ok().and_then(|file| file.export_table().ok()?);
        table.is_some_and(|table| {
            table.name_iter().any(|(pointer, _)| table.name_from_pointer(pointer) == Ok(name.as_bytes()))
        })
    }

    /// The DLLs that it imports, at once or on first use, and that lie in its own folder.
    pub fn neighbours(&self) -> Vec<PathBuf> {
        let (Ok(file), Some(folder)) = (PeFile64::parse(&*self.bytes), self.path.parent()) else { return Vec::new() };
        let mut names = Vec::new();
        if let Ok(Some(table)) = file.import_table() {
            let descriptors = table.descriptors().into_iter().flatten().flatten();
            names.extend(descriptors.filter_map(|one| table.name(one.name.get(LittleEndian)).ok()));
        }
        if let Ok(Some(table)) = file.data_directories().delay_load_import_table(&*self.bytes, &file.section_table()) {
            let descriptors = table.descriptors().into_iter().flatten().flatten();
            names.extend(descriptors.filter_map(|one| table.name(one.dll_name_rva.get(LittleEndian)).ok()));
        }
        let names = names.into_iter().filter_map(|name| str::from_utf8(name).ok()).filter(|name| !name.contains('/'));
        names.filter_map(|name| in_any_case(folder, name)).collect()
    }
}
