//! Writes a git pack and its version 2 index, as `gitformat-pack(5)` describes them. No object is a delta.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use d4r_patch::ObjectId;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rayon::prelude::*;
use sha1::{Digest, Sha1};

use crate::system::disk::{self, At, Stat};

/// An object's type, by its number in a pack.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A commit.
    Commit = 1,
    /// A folder.
    Tree = 2,
    /// A file's content.
    Blob = 3,
}

impl Kind {
    fn hasher(self, size: u64) -> Sha1 {
        let name = ["commit", "tree", "blob"][self as usize - 1];
        Sha1::new_with_prefix(format!("{name} {size}\0"))
    }

    /// The id of such an object.
    pub fn id(self, content: &[u8]) -> ObjectId {
        ObjectId(self.hasher(content.len() as u64).chain_update(content).finalize().into())
    }

    fn header(self, size: u64) -> Vec<u8> {
        let mut header = vec![(self as u8) << 4 | (size & 15) as u8];
        let mut rest = size >> 4;
        while rest != 0 {
            *header.last_mut().expect("it starts with one byte") |= 0x80;
            header.push((rest & 0x7F) as u8);
            rest >>= 7;
        }
        header
    }
}

/// Where new objects go.
pub trait Sink {
    /// Stores an object and gives its id.
    fn put(&mut self, kind: Kind, content: &[u8]) -> Result<ObjectId>;
}

/// Works out ids and keeps nothing.
pub struct Discard;

impl Sink for Discard {
    fn put(&mut self, kind: Kind, content: &[u8]) -> Result<ObjectId> {
        Ok(kind.id(content))
    }
}

/// Compresses objects one after another; setting up zlib costs more than a small object does.
struct Packer(ZlibEncoder<Vec<u8>>);

impl Packer {
    fn new(level: Compression) -> Self {
        Self(ZlibEncoder::new(Vec::new(), level))
    }

    fn pack(&mut self, kind: Kind, content: &[u8]) -> io::Result<Vec<u8>> {
        *self.0.get_mut() = kind.header(content.len() as u64);
        self.0.write_all(content)?;
        self.0.reset(Vec::new())
    }
}

/// A pack that is being written. Dropped unfinished, it leaves nothing behind.
pub struct PackWriter {
    file: BufWriter<File>,
    path: tempfile::TempPath,
    length: u64,
    /// Each object's offset and CRC-32.
    objects: BTreeMap<ObjectId, (u64, u32)>,
    blobs: Packer,
    /// Trees are mostly ids, which do not compress.
    others: Packer,
}

const HEADER_BYTES: u64 = 12;

impl PackWriter {
    /// Starts a pack in the folder `scratch`.
    pub fn new(scratch: &Path) -> Result<Self> {
        disk::make_folder(scratch)?;
        let open = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
        let (file, path) = tempfile::Builder::new().make_in(scratch, open).at("write to", scratch)?.into_parts();
        let mut file = BufWriter::with_capacity(256 << 10, file);
        file.write_all(&[0; HEADER_BYTES as usize])?;
        let (blobs, others) = (Packer::new(Compression::fast()), Packer::new(Compression::none()));
        Ok(Self { file, path, length: HEADER_BYTES, objects: BTreeMap::new(), blobs, others })
    }

    fn append(&mut self, id: ObjectId, packed: &[u8]) -> Result<ObjectId> {
        if !self.objects.contains_key(&id) {
            self.file.write_all(packed).at("write", &self.path)?;
            self.objects.insert(id, (self.length, crc32fast::hash(packed)));
            self.length += packed.len() as u64;
        }
        Ok(id)
    }

    /// Stores many blobs, on all cores.
    pub fn put_blobs(&mut self, contents: &[Vec<u8>]) -> Result<Vec<ObjectId>> {
        let pack =
            |packer: &mut Packer, content: &Vec<u8>| Ok((Kind::Blob.id(content), packer.pack(Kind::Blob, content)?));
        let packed: io::Result<Vec<_>> =
            contents.par_iter().map_init(|| Packer::new(Compression::new(2)), pack).collect();
        packed?.iter().map(|(id, packed)| self.append(*id, packed)).collect()
    }

    /// Stores a blob of `size` bytes without holding it in memory.
    pub fn put_stream(&mut self, size: u64, content: impl Read) -> Result<ObjectId> {
        let (mut hasher, mut crc) = (Kind::Blob.hasher(size), crc32fast::Hasher::new());
        let mut encoder = ZlibEncoder::new(Kind::Blob.header(size), Compression::fast());
        let (mut content, mut chunk) = (content.take(size), Vec::new());
        loop {
            chunk.clear();
            content.by_ref().take(1 << 20).read_to_end(&mut chunk)?;
            hasher.update(&chunk);
            if chunk.is_empty() {
                encoder.try_finish()?
            } else {
                encoder.write_all(&chunk)?
            }
            crc.update(encoder.get_ref());
            self.file.write_all(&std::mem::take(encoder.get_mut())).at("write", &self.path)?;
            if chunk.is_empty() {
                break;
            }
        }
        ensure!(content.limit() == 0, "it ends {} bytes early", content.limit());
        let id = ObjectId(hasher.finalize().into());
        if self.objects.contains_key(&id) {
            self.file.seek(SeekFrom::Start(self.length))?;
        } else {
            self.objects.insert(id, (self.length, crc.finalize()));
            self.length = self.file.stream_position()?;
        }
        Ok(id)
    }

    /// Completes the pack and adds it to a repository on the same file system. An empty one is dropped.
    pub fn finish(self, repository: &Path) -> Result<()> {
        let Self { file, path, length, objects, .. } = self;
        if objects.is_empty() {
            return Ok(());
        }
        let checksum = seal(file, length, objects.len() as u32).at("write", &path)?;
        let name = |extension: &str| -> PathBuf {
            repository.join(format!("objects/pack/pack-{}.{extension}", hex::encode(checksum)))
        };
        // Git takes a pack for present once it has an index, so that comes last.
        if !name("idx").exists() {
            disk::rename(&path, &name("pack"))?;
            disk::write(&name("idx"), index(&objects, checksum))?;
        }
        Ok(())
    }
}

impl Sink for PackWriter {
    fn put(&mut self, kind: Kind, content: &[u8]) -> Result<ObjectId> {
        let packer = if matches!(kind, Kind::Blob) { &mut self.blobs } else { &mut self.others };
        let packed = packer.pack(kind, content)?;
        self.append(kind.id(content), &packed)
    }
}

/// Writes the header, now that the count is known, and the checksum of it all.
fn seal(file: BufWriter<File>, length: u64, count: u32) -> io::Result<[u8; 20]> {
    let mut file = file.into_inner()?;
    file.set_len(length)?;
    file.rewind()?;
    file.write_all(&[*b"PACK", 2u32.to_be_bytes(), count.to_be_bytes()].concat())?;
    file.rewind()?;
    let mut hasher = Sha1::new();
    io::copy(&mut io::BufReader::with_capacity(256 << 10, &file), &mut hasher)?;
    let checksum: [u8; 20] = hasher.finalize().into();
    file.write_all(&checksum)?;
    Ok(checksum)
}

/// Whether a pack or an index ends in the SHA-1 of all before. A process reads a file for that only once.
pub(super) fn is_whole(path: &Path) -> bool {
    static CHECKED: Mutex<Vec<(OsString, [u64; 3])>> = Mutex::new(Vec::new());
    let checked = || CHECKED.lock().unwrap_or_else(PoisonError::into_inner);
    let check = || -> io::Result<bool> {
        let mut file = File::open(path)?;
        // The time of change is left out, as each new link moves it.
        let Stat { size, modified, inode, .. } = Stat::of(&file.metadata()?);
        let identity = (path.file_name().unwrap_or_default().to_owned(), [size, modified, inode]);
        if cfg!(unix) && checked().contains(&identity) {
            return Ok(true);
        }
        let (mut hasher, mut stated) = (Sha1::new(), [0; 20]);
        io::copy(&mut io::BufReader::with_capacity(256 << 10, (&file).take(size.saturating_sub(20))), &mut hasher)?;
        file.read_exact(&mut stated)?;
        let is_whole = stated == <[u8; 20]>::from(hasher.finalize());
        checked().extend(is_whole.then_some(identity));
        Ok(is_whole)
    };
    check().unwrap_or(false)
}

fn index(objects: &BTreeMap<ObjectId, (u64, u32)>, pack_checksum: [u8; 20]) -> Vec<u8> {
    const LARGE: u32 = 1 << 31;
    let mut index = [*b"\xFFtOc", 2u32.to_be_bytes()].concat();
    let ids: Vec<&ObjectId> = objects.keys().collect();
    for first_byte in 0..=u8::MAX {
        index.extend((ids.partition_point(|id| id.0[0] <= first_byte) as u32).to_be_bytes());
    }
    index.extend(ids.iter().flat_map(|id| id.0));
    index.extend(objects.values().flat_map(|(_, crc)| crc.to_be_bytes()));
    let mut large_offsets = Vec::new();
    for &(offset, _) in objects.values() {
        if offset < u64::from(LARGE) {
            index.extend((offset as u32).to_be_bytes());
        } else {
            index.extend((LARGE | (large_offsets.len() / 8) as u32).to_be_bytes());
            large_offsets.extend(offset.to_be_bytes());
        }
    }
    index.extend(large_offsets);
    index.extend(pack_checksum);
    index.extend(Sha1::digest(&index));
    index
}
