//! Reads the members of a tarball or a zip file, one after another. The content decides the format, not the name.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use tar::EntryType;

use super::sparse::{Filled, Sparse};
use crate::system::disk::At;
use crate::system::report;

/// The most bytes of headers, long names and extended attributes between two members of a tarball.
const MOST_HEADER_BYTES: u64 = 16 << 20;
const LONGEST_LINK: u64 = 4096;

/// What a member is.
pub enum Body<'a> {
    /// A file. `content` may give more or fewer bytes than `size` if the archive lies.
    File {
        /// Its size as the archive states it.
        size: u64,
        /// Whether its owner may run it.
        executable: bool,
        /// Its bytes.
        content: &'a mut dyn Read,
    },
    /// A folder.
    Folder,
    /// A symbolic link, and its target.
    Symlink(Vec<u8>),
    /// A second name for an earlier member.
    Hardlink(Vec<u8>),
    /// A device, a pipe or the like.
    Special,
}

/// One member of an archive.
pub struct Member<'a> {
    /// Its name as stored, unchecked.
    pub name: &'a [u8],
    /// When it was changed, in seconds since 1970.
    pub modified: i64,
    /// What it is.
    pub body: Body<'a>,
}

/// Calls `visit` with each member of the archive at `path`.
pub fn read(path: &Path, visit: &mut dyn FnMut(Member<'_>) -> Result<()>) -> Result<()> {
    let file = File::open(path).at("read", path)?;
    let bar = report::byte_bar("unpacking".into(), Some(file.metadata()?.len()));
    let mut file = BufReader::with_capacity(128 << 10, bar.wrap_read(file));
    let stream: Box<dyn Read> = match file.fill_buf()? {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return read_zip(file, visit),
        [0x1F, 0x8B, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(file)),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(file)?)
        }
        start if is_tar_header(start) => Box::new(file),
        _ => bail!("this is not a .tar, .tar.gz, .tar.xz, .tar.bz2, .tar.zst or .zip archive"),
    };
    read_tar(stream, visit)
}

/// The oldest tarballs have no magic number, only each header's checksum.
fn is_tar_header(start: &[u8]) -> bool {
    let Some(block) = start.get(..512) else { return false };
    let mut header = tar::Header::from_byte_slice(block).clone();
    let stated = header.cksum().ok();
    header.set_cksum();
    &block[257..262] == b"ustar" || (stated.is_some() && stated == header.cksum().ok())
}

/// Whether these bytes start a tarball that says so: by its magic number, or by the label of `tar -V`, which has none.
pub fn is_marked_tarball(start: &[u8]) -> bool {
    start.get(257..262) == Some(b"ustar") || is_label(start)
}

fn is_label(start: &[u8]) -> bool {
    is_tar_header(start) && start[156] == b'V'
}

/// Fails once it has given more than its allowance: the tar reader holds headers in memory, whatever their size.
struct Rationed<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a header is larger than the limit"))?);
        Ok(count)
    }
}

fn read_tar(mut stream: impl Read, visit: &mut dyn FnMut(Member<'_>) -> Result<()>) -> Result<()> {
    let mut first = Vec::new();
    stream.by_ref().take(512).read_to_end(&mut first).context("the archive is damaged")?;
    // A label is no member, and its size is blank, which the tar reader refuses.
    let stream = if is_label(&first) { &[][..] } else { &first[..] }.chain(stream);
    let allowance = Cell::new(MOST_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed { inner: stream, allowance: &allowance });
    for entry in archive.entries()? {
        let mut entry = entry.context("the archive is damaged")?;
        let sparse = Sparse::of(&mut entry)?;
        let (name, stored) = (entry.path_bytes().into_owned(), entry.size());
        let (name, size) = sparse.as_ref().map_or((name, stored), |sparse| (sparse.name.clone(), sparse.size));
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        let header = entry.header();
        let modified = header.mtime().ok().and_then(|time| time.try_into().ok()).unwrap_or(0);
        let (kind, executable) = (header.entry_type(), header.mode().is_ok_and(|mode| mode & 0o100 != 0));
        let is_file = matches!(kind, EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse);
        allowance.set(MOST_HEADER_BYTES.saturating_add(if is_file { stored } else { 0 }));
        let mut filled;
        let body = match kind {
            EntryType::XGlobalHeader => continue,
            _ if kind.as_byte() == b'M' => bail!("this is a later volume of an archive that `tar -M` has split"),
            // GNU tar's `--incremental` writes `D`.
            _ if matches!(kind.as_byte(), b'5' | b'D') || (is_file && name.ends_with(b"/")) => Body::Folder,
            _ if is_file && sparse.is_some() => {
                filled = Filled::new(&mut entry, size).context("the archive is damaged")?;
                Body::File { size, executable, content: &mut filled }
            }
            _ if is_file => Body::File { size, executable, content: &mut entry },
            EntryType::Symlink => Body::Symlink(link),
            EntryType::Link => Body::Hardlink(link),
            _ => Body::Special,
        };
        visit(Member { name: &name, modified, body })?;
        io::copy(&mut entry, &mut io::sink()).context("the archive is damaged")?;
        allowance.set(MOST_HEADER_BYTES);
    }
    Ok(())
}

fn read_zip(file: impl Read + io::Seek, visit: &mut dyn FnMut(Member<'_>) -> Result<()>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).context("the archive is damaged")?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).context("cannot unpack the archive")?;
        // Some Windows tools write `\` between folders, and many tools write UTF-8 without saying so.
        let name = match entry.name_raw() {
            raw if raw.is_utf8() => raw.replace("\\", "/"),
            _ => entry.name()?.as_bytes().replace("\\", "/"),
        };
        let (size, executable) = (entry.size(), entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0));
        let modified = entry.last_modified().and_then(seconds).unwrap_or(0);
        let body = if name.ends_with(b"/") {
            Body::Folder
        } else if entry.is_symlink() {
            let mut target = Vec::new();
            entry.by_ref().take(LONGEST_LINK).read_to_end(&mut target)?;
            Body::Symlink(target)
        } else {
            Body::File { size, executable, content: &mut entry }
        };
        visit(Member { name: &name, modified, body })?;
    }
    Ok(())
}

/// A zip file's times have no zone; reading them as UTC gives the same answer everywhere.
fn seconds(time: zip::DateTime) -> Option<i64> {
    let date = jiff::civil::Date::new(time.year() as i16, time.month() as i8, time.day() as i8).ok()?;
    let midnight = jiff::tz::Offset::UTC.to_timestamp(date.into()).ok()?.as_second();
    Some(midnight + i64::from(time.hour()) * 3600 + i64::from(time.minute()) * 60 + i64::from(time.second()))
}
