//! What a PE or ELF file says about itself. Only its headers and tables are read.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::read::{ImportFlags, ImportLibraryFlags, NameOrOrdinal};
use object::{FileKind, LittleEndian, Object, ObjectSection, ReadCache};

use crate::system::disk::At;

/// The low byte of an AMDGPU file's `e_flags`, as `llvm-readelf` names it.
#[rustfmt::skip]
const GPU_TARGETS: &[(u8, &str)] = &[
    (0x20, "gfx600"), (0x21, "gfx601"), (0x22, "gfx700"), (0x23, "gfx701"), (0x24, "gfx702"), (0x25, "gfx703"),
    (0x26, "gfx704"), (0x28, "gfx801"), (0x29, "gfx802"), (0x2A, "gfx803"), (0x2B, "gfx810"), (0x2C, "gfx900"),
    (0x2D, "gfx902"), (0x2E, "gfx904"), (0x2F, "gfx906"), (0x30, "gfx908"), (0x31, "gfx909"), (0x32, "gfx90c"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"),
    (0x39, "gfx1033"), (0x3A, "gfx602"), (0x3B, "gfx705"), (0x3C, "gfx805"), (0x3D, "gfx1035"), (0x3E, "gfx1034"),
    (0x3F, "gfx90a"), (0x41, "gfx1100"), (0x42, "gfx1013"), (0x43, "gfx1150"), (0x44, "gfx1103"), (0x45, "gfx1036"),
    (0x46, "gfx1101"), (0x47, "gfx1102"), (0x48, "gfx1200"), (0x49, "gfx1250"), (0x4A, "gfx1151"), (0x4C, "gfx942"),
    (0x4E, "gfx1201"), (0x4F, "gfx950"), (0x51, "gfx9-generic"), (0x52, "gfx10-1-generic"), (0x53, "gfx10-3-generic"),
    (0x54, "gfx11-generic"), (0x55, "gfx1152"), (0x58, "gfx1153"), (0x59, "gfx12-generic"), (0x5A, "gfx1251"),
    (0x5F, "gfx9-4-generic"),
];

/// Whether `name` is that of a GPU target.
pub fn is_gpu_target(name: &str) -> bool {
    GPU_TARGETS.iter().any(|(_, known)| *known == name)
}

fn start_of(file: &mut File, length: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

/// The target of an AMD GPU code object; `None` for any other file.
pub fn gpu_target(path: &Path) -> Result<Option<String>> {
    const EM_AMDGPU: [u8; 2] = [224, 0];
    let mut file = File::open(path).at("read", path)?;
    let header = start_of(&mut file, 64).at("read", path)?;
    if header.len() < 64 || !header.starts_with(b"\x7FELF\x02\x01") || header[18..20] != EM_AMDGPU {
        return Ok(None);
    }
    if let Some((_, name)) = GPU_TARGETS.iter().find(|(number, _)| *number == header[48]) {
        return Ok(Some((*name).into()));
    }
    // A target that is newer than the table. The metadata, a MessagePack map near the start, names it.
    let notes = start_of(&mut file, 4 << 20).at("read", path)?;
    let name = notes.split_once_str("amdgcn-amd-amdhsa--").map(|(_, rest)| {
        rest.iter()
            .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-')
            .map(|&byte| byte as char)
            .collect()
    });
    Ok(Some(name.unwrap_or_else(|| format!("the unknown target {:#x}", header[48]))))
}

/// A PE or ELF file.
pub struct Binary {
    file: ReadCache<File>,
    /// Whether it is for Windows.
    pub is_pe: bool,
}

/// What a program or library needs and offers when it is loaded. Delay-loaded imports are left out.
pub struct Links {
    /// The libraries that it needs.
    pub libraries: BTreeSet<String>,
    /// The symbols that it takes by name, each after its library.
    pub imports: Vec<(String, String)>,
    /// The symbols that it offers by name.
    pub exports: BTreeSet<String>,
}

/// A named range of a file.
pub struct Section {
    /// Its name, which need not be unique.
    pub name: String,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its size in the file.
    pub size: u64,
}

fn text(bytes: &[u8]) -> String {
    bytes.to_str_lossy().into_owned()
}

impl Binary {
    /// Opens the file; `None` if it is of another kind.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let mut file = File::open(path).at("read", path)?;
        let start = start_of(&mut file, 4).at("read", path)?;
        if !start.starts_with(b"MZ") && start != b"\x7FELF" {
            return Ok(None);
        }
        file.seek(SeekFrom::Start(0)).at("read", path)?;
        let file = ReadCache::new(file);
        let kind = FileKind::parse(&file).ok();
        Ok(kind.map(|kind| Self { is_pe: matches!(kind, FileKind::Pe32 | FileKind::Pe64), file }))
    }

    fn parse(&self) -> Result<object::File<'_, &ReadCache<File>>> {
        object::File::parse(&self.file).context("its headers are damaged")
    }

    /// Its imports and exports.
    pub fn links(&self) -> Result<Links> {
        let file = self.parse()?;
        let mut links = Links { libraries: BTreeSet::new(), imports: Vec::new(), exports: BTreeSet::new() };
        for library in file.import_libraries()? {
            let library = library?;
            if !matches!(library.flags(), ImportLibraryFlags::Pe { delay: true }) {
                links.libraries.insert(text(library.name()));
            }
        }
        for import in file.imports()? {
            let import = import?;
            if let (NameOrOrdinal::Name(name), ImportFlags::Pe { delay: false }) = (import.name(), import.flags()) {
                links.imports.push((text(import.library()), text(name)));
            }
        }
        for export in file.exports()? {
            if let NameOrOrdinal::Name(name) = export?.name() {
                links.exports.insert(text(name));
            }
        }
        Ok(links)
    }

    /// The sections that take room in the file.
    pub fn sections(&self) -> Result<Vec<Section>> {
        let file = self.parse()?;
        let sections = file.sections().filter_map(|section| {
            let (offset, size) = section.file_range()?;
            Some(Section { name: section.name_bytes().map_or_else(|_| "?".into(), text), offset, size })
        });
        Ok(sections.collect())
    }

    /// The header fields in which a linker leaves traces of its run.
    pub fn stamps(&self) -> Result<Vec<(&'static str, u32)>> {
        fn of<'a, H: ImageNtHeaders>(file: &PeFile<'a, H, &'a ReadCache<File>>) -> Vec<(&'static str, u32)> {
            let headers = file.nt_headers();
            let time = headers.file_header().time_date_stamp.get(LittleEndian);
            vec![("timestamp", time), ("checksum", headers.optional_header().check_sum())]
        }
        Ok(match self.parse()? {
            object::File::Pe32(file) => of(&file),
            object::File::Pe64(file) => of(&file),
            _ => Vec::new(),
        })
    }
}
