//! Writes a `.tar.gz` and a `.zip` together, on all cores and in flat memory.
//!
//! Both formats hold deflate streams, and a stream can be made of pieces that each end on a byte boundary. So a large
//! file is cut into pieces, each is compressed once, and both archives get the same bytes. Small files are compressed
//! twice: alone for the zip file, and in runs for the tarball, where they gain from their neighbours.
//!
//! Where the cuts fall depends on the files' sizes alone, so the number of cores does not show in the result.

mod piece;
mod zip;

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use self::piece::{Packed, Piece};
use self::zip::Zip;
use crate::system::disk::At;
use crate::system::report;

/// 1980-01-01, the earliest time that a zip file can hold.
const EARLIEST: i64 = 315_532_800;
/// An empty deflate block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];
/// Deflate, no name, no time, an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];

/// One file of an archive.
pub struct Member {
    /// Its path below the archive's top folder.
    pub path: String,
    pub executable: bool,
    pub body: Body,
}

/// Where a member's content is.
pub enum Body {
    /// In a file of this size.
    File(PathBuf, u64),
    Bytes(Vec<u8>),
    /// It is a link to this. Only a tarball can hold one.
    Link(PathBuf),
}

impl Member {
    pub fn of_bytes(path: &str, bytes: Vec<u8>) -> Self {
        Self { path: path.into(), executable: false, body: Body::Bytes(bytes) }
    }

    pub fn size(&self) -> u64 {
        match &self.body {
            Body::File(_, size) => *size,
            Body::Bytes(bytes) => bytes.len() as u64,
            Body::Link(_) => 0,
        }
    }

    /// Its content, from `offset` on.
    pub fn open(&self, offset: u64) -> Result<Box<dyn Read + '_>> {
        Ok(match &self.body {
            Body::File(path, _) => {
                let mut file = File::open(path).at("read", path)?;
                io::Seek::seek(&mut file, io::SeekFrom::Start(offset)).at("read", path)?;
                Box::new(file)
            }
            Body::Bytes(bytes) => Box::new(&bytes[offset as usize..]),
            Body::Link(_) => Box::new(io::empty()),
        })
    }

    fn mode(&self) -> u32 {
        if self.executable { 0o755 } else { 0o644 }
    }
}

/// What all members of an archive share.
struct Layout<'a> {
    top: &'a str,
    time: i64,
    with_zip: bool,
}

impl Layout<'_> {
    fn name(&self, member: &Member) -> String {
        format!("{}/{}", self.top, member.path)
    }
}

struct Archives<'a> {
    layout: &'a Layout<'a>,
    tarball: BufWriter<File>,
    /// Of the tarball before compression.
    crc: crc32fast::Hasher,
    length: u64,
    zip: Option<Zip>,
}

/// Packs `members` below the folder `top`, all with the same `time`.
pub fn write(members: &[Member], top: &str, time: i64, tarball: &Path, zip: Option<&Path>) -> Result<()> {
    let layout = Layout { top, time: time.max(EARLIEST), with_zip: zip.is_some() };
    let create =
        |path: &Path| File::create(path).map(|file| BufWriter::with_capacity(64 << 10, file)).at("create", path);
    let zip = zip.map(create).transpose()?.map(|file| Zip::new(file, layout.time));
    let mut archives = Archives { layout: &layout, tarball: create(tarball)?, crc: Default::default(), length: 0, zip };
    let cannot_write = || format!("cannot write the archives of {top}");
    archives.tarball.write_all(&GZIP_HEADER).with_context(cannot_write)?;

    let (size, files) = (members.iter().map(Member::size).sum(), report::count(members.len(), "file"));
    report::step("packing", format_args!("{top}: {files}, {}", indicatif::HumanBytes(size)));
    let bar = report::byte_bar("packing".into(), Some(size));
    // While one batch is written, the next is compressed.
    let mut ready: Vec<Packed<'_>> = Vec::new();
    let pieces = piece::cut(members);
    for batch in pieces.chunks(8 * rayon::current_num_threads()).chain([&[][..]]) {
        let compress = || batch.par_iter().with_max_len(1).map(|piece| piece.pack(&layout)).collect::<Result<Vec<_>>>();
        let (written, next) = rayon::join(|| ready.iter().try_for_each(|packed| archives.add(packed)), compress);
        written.with_context(cannot_write)?;
        ready = next?;
        bar.inc(batch.iter().map(Piece::size).sum());
    }
    archives.finish().with_context(cannot_write)
}

impl Archives<'_> {
    fn add(&mut self, packed: &Packed<'_>) -> io::Result<()> {
        for part in &packed.tar {
            self.tarball.write_all(&part.bytes)?;
            self.crc.combine(&part.crc);
            self.length += part.length;
        }
        let Some(zip) = &mut self.zip else { return Ok(()) };
        match packed.piece {
            Piece::Run(members) => members
                .iter()
                .zip(&packed.alone)
                .try_for_each(|(member, content)| zip.add_whole(self.layout.name(member), member.mode(), content)),
            Piece::Part(member, range) => {
                if range.start == 0 {
                    zip.start(self.layout.name(member), member.mode(), member.size())?;
                }
                zip.append(&packed.tar[1])?;
                if range.end == member.size() { zip.end() } else { Ok(()) }
            }
            Piece::End => Ok(()),
        }
    }

    fn finish(mut self) -> io::Result<()> {
        // gzip keeps the length modulo 2^32.
        let (crc, length) = (self.crc.finalize().to_le_bytes(), (self.length as u32).to_le_bytes());
        self.tarball.write_all(&[&LAST_BLOCK[..], &crc, &length].concat())?;
        self.tarball.flush()?;
        self.zip.map_or(Ok(()), Zip::finish)
    }
}
