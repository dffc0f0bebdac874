//! Files with holes in a pax tarball, as macOS's tar writes them unasked: format 1.0 of GNU tar's manual.
//!
//! The member has a made-up name, and its data starts with a map of the pieces that are not holes.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use crate::system::error::fail;

/// The most pieces of one file. The map is held in memory.
const MOST_PIECES: u64 = 1 << 20;

/// What such a member really is.
pub struct Sparse {
    pub name: Vec<u8>,
    pub size: u64,
}

impl Sparse {
    /// `None` for an ordinary member.
    pub fn of(entry: &mut tar::Entry<'_, impl Read>) -> Result<Option<Self>> {
        if !entry.header().entry_type().is_file() {
            return Ok(None);
        }
        let name = entry.path_bytes().into_owned();
        let fields = entry.pax_extensions()?.into_iter().flatten().flatten();
        let fields = fields.filter_map(|it| Some((it.key_bytes().strip_prefix(b"GNU.sparse.")?, it.value_bytes())));
        let fields: BTreeMap<&[u8], &[u8]> = fields.collect();
        let field = |key: &str| fields.get(key.as_bytes()).copied();
        let read = || {
            let size = field("realsize").filter(|_| field("major") == Some(b"1"))?.to_str().ok()?.parse().ok()?;
            Some(Self { name: field("name")?.to_vec(), size })
        };
        let old = || fail(format!("{:?} is a sparse file in a format before 1.0", name.as_bstr())).hint("pack it anew");
        (!fields.is_empty()).then(|| read().with_context(old)).transpose()
    }
}

/// The file's bytes, with zeros in its holes.
pub struct Filled<R> {
    data: BufReader<R>,
    /// The offset and the end of each piece still to come. An empty one ends the file.
    pieces: VecDeque<(u64, u64)>,
    at: u64,
}

impl<R: Read> Filled<R> {
    pub fn new(data: R, size: u64) -> Result<Self> {
        let (mut data, mut used) = (BufReader::new(data), 0);
        let mut number = || -> Result<u64> {
            let mut line = String::new();
            used += data.by_ref().take(32).read_line(&mut line)? as u64;
            Ok(line.trim_end().parse()?)
        };
        let (count, mut pieces, mut end) = (number()?, VecDeque::new(), 0);
        ensure!(count <= MOST_PIECES, "a sparse file has more pieces than the limit of {MOST_PIECES}");
        for _ in 0..count {
            let (offset, length) = (number()?, number()?);
            ensure!(offset >= end && offset.saturating_add(length) <= size, "a sparse file's map is out of order");
            end = offset + length;
            pieces.push_back((offset, end));
        }
        pieces.push_back((size, size));
        io::copy(&mut data.by_ref().take(used.next_multiple_of(512) - used), &mut io::sink())?;
        Ok(Self { data, pieces, at: 0 })
    }
}

impl<R: Read> Read for Filled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.pieces.front().is_some_and(|(_, end)| *end <= self.at) {
            self.pieces.pop_front();
        }
        let count = match self.pieces.front() {
            None => 0,
            Some((offset, _)) if self.at < *offset => io::repeat(0).take(offset - self.at).read(buffer)?,
            Some((_, end)) => self.data.by_ref().take(end - self.at).read(buffer)?,
        };
        self.at += count as u64;
        Ok(count)
    }
}
