//! The units of work of [`super::write`], and their compression.

use std::io::{self, Read};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use flate2::{Compress, Compression, FlushCompress};

use super::{Body, Layout, Member};

/// About how many bytes a piece covers.
const PIECE: u64 = 1 << 20;
/// From this size on, a file loses next to nothing by being compressed without its neighbours.
const LARGE: u64 = 256 << 10;
/// How far back deflate can refer.
const WINDOW: u64 = 32 << 10;
const TAR_BLOCK: u64 = 512;
const LEVEL: u32 = 6;

/// A stretch of the tarball.
pub enum Piece<'a> {
    /// Small members, whole.
    Run(&'a [Member]),
    /// Part of a large member.
    Part(&'a Member, Range<u64>),
    /// The tarball's end mark.
    End,
}

/// Deflate blocks that end on a byte boundary, none of them marked as the last.
#[derive(Default)]
pub struct Deflated {
    pub bytes: Vec<u8>,
    /// Of the bytes before compression.
    pub crc: crc32fast::Hasher,
    pub length: u64,
}

/// A piece, compressed.
pub struct Packed<'a> {
    pub piece: &'a Piece<'a>,
    /// Its stretch of the tarball. For a part: the header, the content and the padding, of which some may be empty.
    pub tar: Vec<Deflated>,
    /// For a run: each member's content, for the zip file.
    pub alone: Vec<Deflated>,
}

/// Cuts the archive into pieces.
pub fn cut(members: &[Member]) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest) = (Vec::new(), members);
    while let [first, others @ ..] = rest {
        let size = first.size();
        if size >= LARGE {
            pieces.extend((0..size).step_by(PIECE as usize).map(|at| Piece::Part(first, at..size.min(at + PIECE))));
            rest = others;
        } else {
            let mut total = 0;
            let fits = |member: &&Member| {
                total += TAR_BLOCK + member.size();
                member.size() < LARGE && total <= PIECE
            };
            let (run, after) = rest.split_at(rest.iter().take_while(fits).count());
            pieces.push(Piece::Run(run));
            rest = after;
        }
    }
    pieces.push(Piece::End);
    pieces
}

impl<'a> Piece<'a> {
    /// How many bytes of the members it covers.
    pub fn size(&self) -> u64 {
        match self {
            Self::Run(members) => members.iter().map(Member::size).sum(),
            Self::Part(_, range) => range.end - range.start,
            Self::End => 0,
        }
    }

    pub fn pack(&'a self, layout: &Layout<'_>) -> Result<Packed<'a>> {
        let mut alone = Vec::new();
        let tar = match self {
            Self::Run(members) => {
                let mut tar = Vec::new();
                for member in *members {
                    let content = read(member, 0..member.size())?;
                    tar.extend([header(member, layout)?, padding(member)].join(&content[..]));
                    if layout.with_zip {
                        alone.push(deflate(&[], &content)?);
                    }
                }
                vec![deflate(&[], &tar)?]
            }
            Self::Part(member, range) => {
                let lead = range.start.min(WINDOW);
                let bytes = read(member, range.start - lead..range.end)?;
                let (before, content) = bytes.split_at(lead as usize);
                let header = if range.start == 0 { header(member, layout)? } else { Vec::new() };
                let padding = if range.end == member.size() { padding(member) } else { Vec::new() };
                vec![deflate(&[], &header)?, deflate(before, content)?, deflate(&[], &padding)?]
            }
            Self::End => vec![deflate(&[], &[0; 2 * TAR_BLOCK as usize])?],
        };
        Ok(Packed { piece: self, tar, alone })
    }
}

fn read(member: &Member, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    member.open(range.start)?.read_exact(&mut bytes).with_context(|| format!("cannot read {}", member.path))?;
    Ok(bytes)
}

/// The member's tar header, after the blocks that a long name takes.
fn header(member: &Member, layout: &Layout<'_>) -> Result<Vec<u8>> {
    let (mut builder, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(member.size());
    header.set_mode(member.mode());
    header.set_mtime(layout.time.unsigned_abs());
    header.set_uid(0);
    header.set_gid(0);
    header.set_entry_type(if let Body::Link(_) = member.body {
        tar::EntryType::Symlink
    } else {
        tar::EntryType::Regular
    });
    let added = match &member.body {
        Body::Link(target) => builder.append_link(&mut header, layout.name(member), target),
        _ => builder.append_data(&mut header, layout.name(member), io::empty()),
    };
    added.with_context(|| format!("cannot put {} into a tarball", member.path))?;
    Ok(std::mem::take(builder.get_mut()))
}

fn padding(member: &Member) -> Vec<u8> {
    vec![0; (member.size().next_multiple_of(TAR_BLOCK) - member.size()) as usize]
}

/// Compresses `input`, which follows `before` in its stream.
pub(super) fn deflate(before: &[u8], input: &[u8]) -> Result<Deflated> {
    if input.is_empty() {
        return Ok(Deflated::default());
    }
    // A fresh compressor each time: what one that is reused still holds can change its choices.
    let mut compressor = Compress::new(Compression::new(LEVEL), false);
    if !before.is_empty() {
        compressor.set_dictionary(before)?;
    }
    let mut bytes = Vec::with_capacity(input.len() + input.len() / 8 + 128);
    compressor.compress_vec(input, &mut bytes, FlushCompress::Sync)?;
    ensure!(compressor.total_in() == input.len() as u64 && bytes.len() < bytes.capacity(), "deflate ran out of room");
    bytes.shrink_to_fit();
    let mut crc = crc32fast::Hasher::new();
    crc.update(input);
    Ok(Deflated { bytes, crc, length: input.len() as u64 })
}
