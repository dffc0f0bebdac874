//! Reads the DLLs and OptiScaler's INI files in a file, which may be a ZIP or 7z archive, or one inside another.
//!
//! Members are only read into memory, so a name in an archive never becomes a path on disk.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{MAIN_SEPARATOR, MAIN_SEPARATOR_STR, Path, PathBuf};

use d4r_settings::Layout;
use sevenz_rust2::{Archive, ArchiveEntry, BlockDecoder, Password};
use zip::ZipArchive;

use crate::files::{folded_name, printable};
use crate::install::optiscaler;
use crate::{Error, Result};

const PROGRAM: &[u8] = b"MZ";
const ZIP: &[u8] = b"PK\x03\x04";
const SEVEN_ZIP: &[u8] = b"7z\xBC\xAF\x27\x1C";
/// The most that is held in memory of one file. No part comes near it.
const LARGEST: u64 = 512 << 20;
/// The part of a self-extracting archive that its program may take.
const LARGEST_EXTRACTOR: u64 = 4 << 20;
/// A CI service wraps a nightly's archive in another.
const NESTING: usize = 2;

/// Gets each file's path, which leads through its archives, and its bytes. An error is a file that cannot be read.
pub type Visitor<'a> = dyn FnMut(Result<(PathBuf, Vec<u8>)>) + 'a;

trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

fn first_bytes(reader: &mut dyn Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(count).read_to_end(&mut bytes).map(|_| bytes)
}

fn is_archive(start: &[u8]) -> bool {
    start.starts_with(ZIP) || start.starts_with(SEVEN_ZIP)
}

fn is_wanted(path: &Path, start: &[u8]) -> bool {
    let name = folded_name(path);
    // Whatever a DLL holds, so that a download that failed can be named.
    name.ends_with(".dll")
        || name.eq_ignore_ascii_case(optiscaler::INI)
        || start.starts_with(PROGRAM) && !name.ends_with(".exe")
}

fn unreadable(path: &Path, reason: impl ToString) -> Error {
    let reason = format!("it cannot be read ({}); if it is a download, get it again", printable(&reason.to_string()));
    Error::Module { path: path.into(), reason }
}

fn member_path(archive: &Path, name: &str) -> PathBuf {
    let name = printable(name).replace(['/', '\\'], MAIN_SEPARATOR_STR);
    format!("{}{MAIN_SEPARATOR}{name}", archive.display()).into()
}

/// Visits a file on disk.
pub fn visit(path: &Path, visitor: &mut Visitor) {
    let result = std::fs::File::open(path).map_err(|error| unreadable(path, error));
    if let Err(error) = result.and_then(|file| visit_source(path, &mut io::BufReader::new(file), NESTING, visitor)) {
        visitor(Err(error));
    }
}

fn visit_source(path: &Path, source: &mut dyn Source, nesting: usize, visitor: &mut Visitor) -> Result<()> {
    let start = first_bytes(source, 8).and_then(|start| source.rewind().map(|()| start));
    let result = match start.map_err(|error| unreadable(path, error))? {
        start if start.starts_with(ZIP) => zip(path, source, nesting, visitor).map_err(|error| error.to_string()),
        start if start.starts_with(SEVEN_ZIP) => seven_zip(path, source, nesting, visitor),
        _ if folded_name(path).ends_with(".exe") => self_extractor(path, source, visitor),
        _ => visit_member(path, source, 0, visitor).map_err(|error| error.to_string()),
    };
    result.map_err(|reason| unreadable(path, reason))
}

fn visit_member(path: &Path, member: &mut dyn Read, nesting: usize, visitor: &mut Visitor) -> io::Result<()> {
    let mut bytes = first_bytes(member, 8)?;
    let is_nested = nesting > 0 && is_archive(&bytes);
    if !is_nested && !is_wanted(path, &bytes) || member.take(LARGEST).read_to_end(&mut bytes)? as u64 == LARGEST {
        return Ok(());
    }
    if !is_nested {
        visitor(Ok((path.into(), bytes)));
    } else if let Err(error) = visit_source(path, &mut Cursor::new(bytes), nesting, visitor) {
        visitor(Err(error));
    }
    Ok(())
}

fn zip(path: &Path, source: &mut dyn Source, nesting: usize, visitor: &mut Visitor) -> zip::result::ZipResult<()> {
    let (mut archive, mut first_error) = (ZipArchive::new(source)?, Ok(()));
    // Members are packed one by one, so a damaged one hides no other.
    for index in 0..archive.len() {
        let result = archive.by_index(index).and_then(|mut member| {
            let path = member_path(path, &member.name()?);
            Ok(visit_member(&path, &mut member, nesting - 1, visitor)?)
        });
        first_error = first_error.and(result);
    }
    first_error
}

/// The library displays its errors as Rust's debug text.
fn in_words(error: sevenz_rust2::Error) -> String {
    match error {
        sevenz_rust2::Error::Io(reason, _) => reason.to_string(),
        _ => "cut short, damaged, encrypted or packed in an unusual way".into(),
    }
}

fn seven_zip(path: &Path, mut source: &mut dyn Source, nesting: usize, visitor: &mut Visitor) -> Result<(), String> {
    let archive = Archive::read(&mut source, &Password::empty()).map_err(in_words)?;
    // To reach one member of a block, all before it must be unpacked. So in a large archive only names are heeded.
    let is_small = archive.files.iter().fold(0u64, |sum, member| sum.saturating_add(member.size)) <= LARGEST;
    let is_likely = |name: &str| is_small || name.ends_with(".dll") || name.ends_with("optiscaler.ini");
    seven_zip_members(path, &archive, source, &is_likely, nesting - 1, visitor)
}

/// Visits the members whose lower-case names are `wanted`, and unpacks no further than the last of them.
fn seven_zip_members(
    path: &Path,
    archive: &Archive,
    mut source: &mut dyn Source,
    wanted: &dyn Fn(&str) -> bool,
    nesting: usize,
    visitor: &mut Visitor,
) -> Result<(), String> {
    let (password, is_wanted) = (Password::empty(), |member: &ArchiveEntry| wanted(&member.name.to_lowercase()));
    for block in 0..archive.blocks.len() {
        let decoder = BlockDecoder::new(1, block, archive, &password, &mut source);
        let mut left = decoder.entries().iter().filter(|member| is_wanted(member)).count();
        if left == 0 {
            continue;
        }
        let mut each = |member: &ArchiveEntry, bytes: &mut dyn Read| {
            if is_wanted(member) {
                visit_member(&member_path(path, &member.name), bytes, nesting, visitor)?;
                left -= 1;
            }
            Ok(left > 0)
        };
        decoder.for_each_entries(&mut each).map_err(in_words)?;
    }
    Ok(())
}

/// NVIDIA's driver comes as a program with a 7z archive after it. Only the core is looked for in such a file.
fn self_extractor(path: &Path, source: &mut dyn Source, visitor: &mut Visitor) -> Result<(), String> {
    let program = first_bytes(source, LARGEST_EXTRACTOR).map_err(|error| error.to_string())?;
    // The program itself holds the signature too.
    for start in memchr::memmem::find_iter(&program, SEVEN_ZIP) {
        let mut rest = Shifted { source, start: start as u64 };
        if let Ok(archive) = Archive::read(&mut rest, &Password::empty()) {
            return seven_zip_members(path, &archive, &mut rest, &|name| name.ends_with(Layout::CORE), 0, visitor);
        }
    }
    Ok(())
}

/// A file without its first bytes.
struct Shifted<'a> {
    source: &'a mut dyn Source,
    start: u64,
}

impl Read for Shifted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.read(buffer)
    }
}

impl Seek for Shifted<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = if let SeekFrom::Start(offset) = to { SeekFrom::Start(offset.saturating_add(self.start)) } else { to };
        Ok(self.source.seek(to)?.saturating_sub(self.start))
    }
}
