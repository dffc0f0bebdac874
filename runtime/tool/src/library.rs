//! What can be learnt about a Windows DLL or program without loading it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile, PeFile64};
use object::{LittleEndian, ReadRef, pe};

use crate::dist::Sha256;
use crate::files::in_any_case;
use crate::scan::Version;
use crate::{Error, Result, files};

/// The export by which the patched OptiScaler knows our shim, so both hold this name.
pub const SHIM_MARKER: &str = "d4r_WindowsBackendVersion";
/// An export of our CUDA layer.
pub const CUDA_MARKER: &str = "d4r_cuda_launch_counts";

/// A file's bytes, which clones share.
#[derive(Clone, Debug)]
pub struct Library {
    path: PathBuf,
    bytes: Arc<Vec<u8>>,
}

fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The header that 32-bit and 64-bit files share.
pub fn file_header<'data>(data: impl ReadRef<'data>) -> Option<&'data pe::ImageFileHeader> {
    let start = u64::from(pe::ImageDosHeader::parse(data).ok()?.nt_headers_offset());
    (data.read_bytes_at(start, 4).ok()? == b"PE\0\0").then(|| data.read_at(start + 4).ok())?
}

/// The names, in lower case, of the DLLs that a file imports at once or on first use.
pub fn imports<'data>(data: impl ReadRef<'data>) -> Vec<String> {
    fn of<'data, Pe: ImageNtHeaders>(data: impl ReadRef<'data>) -> Option<Vec<&'data [u8]>> {
        let (file, mut names) = (PeFile::<Pe, _>::parse(data).ok()?, Vec::new());
        if let Ok(Some(table)) = file.import_table() {
            let descriptors = table.descriptors().into_iter().flatten().map_while(Result::ok);
            names.extend(descriptors.filter_map(|one| table.name(one.name.get(LittleEndian)).ok()));
        }
        if let Ok(Some(table)) = file.data_directories().delay_load_import_table(data, &file.section_table()) {
            let descriptors = table.descriptors().into_iter().flatten().map_while(Result::ok);
            names.extend(descriptors.filter_map(|one| table.name(one.dll_name_rva.get(LittleEndian)).ok()));
        }
        Some(names)
    }
    let names = of::<pe::ImageNtHeaders64>(data).or_else(|| of::<pe::ImageNtHeaders32>(data)).unwrap_or_default();
    names.into_iter().map(|name| String::from_utf8_lossy(name).to_lowercase()).collect()
}

/// How long a file is by its own headers: they, its sections, its symbols and its signature must all be there.
fn stated_length(file: &PeFile64) -> u64 {
    let headers = file.nt_headers();
    let sections = file.section_table().iter().filter(|section| section.size_of_raw_data.get(LittleEndian) != 0);
    let sections =
        sections.map(|one| [one.pointer_to_raw_data, one.size_of_raw_data].map(|word| word.get(LittleEndian)));
    // Unlike the other directories, the signature's has an offset in the file.
    let signature = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY).map(|one| one.address_range().into());
    let symbols = [
        headers.file_header.pointer_to_symbol_table.get(LittleEndian),
        headers.file_header.number_of_symbols.get(LittleEndian).saturating_mul(pe::IMAGE_SIZEOF_SYMBOL as u32),
    ];
    let ranges = sections.chain(signature).chain([symbols, [0, headers.optional_header.size_of_headers()]]);
    ranges.map(|[start, size]| u64::from(start) + u64::from(size)).max().unwrap_or(0)
}

impl Library {
    /// `path` only names the bytes, and may lead into an archive.
    pub fn new(path: PathBuf, bytes: Vec<u8>) -> Self {
        Self { path, bytes: bytes.into() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(path.into(), files::read(path)?))
    }

    /// Reads a file that must be a whole DLL for x64.
    pub fn checked(path: &Path) -> Result<Self> {
        let library = Self::read(path)?;
        library.check().map(|()| library)
    }

    /// Fails unless it is a whole DLL for x64.
    pub fn check(&self) -> Result<()> {
        let is_x64 =
            |file: &PeFile64| file.nt_headers().file_header.machine.get(LittleEndian) == pe::IMAGE_FILE_MACHINE_AMD64;
        let file = PeFile64::parse(self.bytes()).ok().filter(is_x64);
        let file = file.ok_or_else(|| self.wrong("it is not a DLL for 64-bit Windows, or it is cut short"))?;
        match (self.bytes.len() as u64, stated_length(&file)) {
            (length, stated) if length < stated => {
                Err(self.wrong(&format!("it is cut short, at {length} of {stated} bytes; get it again")))
            }
            _ => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn shared(&self) -> Arc<Vec<u8>> {
        self.bytes.clone()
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

    /// When it was linked, in seconds. Some linkers write 0 or a hash.
    pub fn timestamp(&self) -> u32 {
        file_header(self.bytes()).map_or(0, |header| header.time_date_stamp.get(LittleEndian))
    }

    /// The file name in its version resource, in lower case.
    pub fn original_name(&self) -> Option<String> {
        let key = wide("OriginalFilename\0");
        let resource = &self.bytes[memmem::rfind(&self.bytes, &wide("VS_VERSION_INFO"))?..];
        let units = resource[memmem::find(resource, &key)? + key.len()..].as_chunks().0.iter();
        let units = units.map(|&unit| u16::from_le_bytes(unit)).skip_while(|&unit| unit == 0);
        Some(String::from_utf16_lossy(&Vec::from_iter(units.take_while(|&unit| unit != 0))).to_lowercase())
    }

    /// Whether it holds this text, in ASCII or UTF-16.
    pub fn mentions(&self, text: &str) -> bool {
        [text.as_bytes(), &wide(text)].iter().any(|needle| memmem::find(&self.bytes, needle).is_some())
    }

    /// The names of its exports, if it has a table of them that can be read.
    fn export_names(&self) -> Option<impl Iterator<Item = &[u8]>> {
        let table = PeFile64::parse(self.bytes()).ok()?.export_table().ok()??;
        let names: Vec<_> =
            table.name_iter().filter_map(|(pointer, _)| table.name_from_pointer(pointer).ok()).collect();
        Some(names.into_iter())
    }

    pub fn has_exports(&self) -> bool {
        self.export_names().is_some()
    }

    /// Whether it has an export of this name.
    pub fn exports(&self, name: &str) -> bool {
        self.export_names().is_some_and(|mut names| names.any(|found| found == name.as_bytes()))
    }

    /// Whether it is one of d4r's own DLLs that bear another's name.
    pub fn is_ours(&self) -> bool {
        self.exports(SHIM_MARKER) || self.exports(CUDA_MARKER)
    }

    /// The DLLs that it imports, at once or on first use, and that lie in its own folder.
    pub fn neighbours(&self) -> Vec<PathBuf> {
        let names = imports(self.bytes()).into_iter().filter(|name| !name.contains('/'));
        names.filter_map(|name| in_any_case(self.path.parent()?, &name)).collect()
    }
}
