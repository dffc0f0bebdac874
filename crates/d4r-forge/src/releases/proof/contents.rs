//! What a dist's folder or archive really holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use rayon::prelude::*;

use crate::builds::layout::{self, DistRecord};
use crate::sources::archive::{self, Body};
use crate::system::digest::Sha256;
use crate::system::disk::{self, At};
use crate::system::error::{fail, usage};

/// The files that describe the dist, and are kept in memory.
const DOCUMENTS: [&str; 3] = [layout::RECORD, layout::SUMS, layout::SBOM];
const LARGEST_DOCUMENT: u64 = 256 << 20;

/// What has a name in a dist.
#[derive(Clone, PartialEq)]
pub enum Found {
    /// A file.
    File {
        /// Its hash.
        sha256: Sha256,
        /// Its size in bytes.
        size: u64,
        /// Whether it is a program; `None` where the system cannot tell.
        executable: Option<bool>,
    },
    /// Something that no dist holds, in words.
    Other(&'static str),
}

/// A dist as it is.
pub struct Contents {
    /// Its folder or archive.
    pub path: PathBuf,
    /// By their paths in the dist. A member that lies outside an archive's top folder starts with `../`.
    pub files: BTreeMap<String, Found>,
    documents: BTreeMap<String, Vec<u8>>,
    /// An archive's top folder with its `/`, or nothing.
    top: String,
}

fn member_name(raw: &[u8]) -> String {
    raw.to_str_lossy().trim_start_matches("./").to_owned()
}

/// Hashes a file. A document's bytes come back as well.
fn take_in(name: &str, mut content: impl Read, executable: Option<bool>) -> io::Result<(Found, Option<Vec<u8>>)> {
    let is_document = DOCUMENTS.contains(&name.split_once('/').map_or(name, |(_, below)| below));
    let mut bytes = Vec::new();
    content.by_ref().take(if is_document { LARGEST_DOCUMENT } else { 0 }).read_to_end(&mut bytes)?;
    let (sha256, size) = Sha256::copy(bytes.chain(content), io::sink())?;
    Ok((Found::File { sha256, size, executable }, is_document.then_some(bytes)))
}

impl Contents {
    /// Reads and hashes every file.
    pub fn read(path: &Path) -> Result<Self> {
        let found = path.metadata().with_context(|| usage(format!("cannot open {}", path.display())))?;
        let mut contents =
            Self { path: path.into(), files: BTreeMap::new(), documents: BTreeMap::new(), top: String::new() };
        let read = if found.is_dir() { contents.read_folder() } else { contents.read_archive() };
        read.with_context(|| format!("cannot read {}", path.display()))?;
        contents.enter_top_folder();
        Ok(contents)
    }

    fn add(&mut self, name: String, (found, document): (Found, Option<Vec<u8>>)) {
        self.documents.extend(document.map(|bytes| (name.clone(), bytes)));
        self.files.entry(name).and_modify(|first| *first = Found::Other("in the archive twice")).or_insert(found);
    }

    fn read_folder(&mut self) -> Result<()> {
        let read = |file: &PathBuf| {
            let name = disk::relative(&self.path, file).to_str_lossy().into_owned();
            let metadata = file.symlink_metadata().at("inspect", file)?;
            let found = match metadata.is_file() {
                true => File::open(file).and_then(|content| take_in(&name, content, disk::is_executable(&metadata))),
                false => Ok((Found::Other("not a plain file"), None)),
            };
            Ok((name, found.at("read", file)?))
        };
        let files = disk::files_below(&self.path)?.par_iter().map(read).collect::<Result<Vec<_>>>()?;
        files.into_iter().for_each(|(name, found)| self.add(name, found));
        Ok(())
    }

    fn read_archive(&mut self) -> Result<()> {
        archive::read(&self.path.clone(), &mut |member| {
            let name = member_name(member.name);
            let found = match member.body {
                Body::Folder => return Ok(()),
                // A zip file's other members can still be read.
                Body::File { content, executable, .. } => {
                    take_in(&name, content, Some(executable)).unwrap_or((Found::Other("damaged"), None))
                }
                _ => (Found::Other("not a plain file"), None),
            };
            self.add(name, found);
            Ok(())
        })
    }

    /// Where the documents lie one folder down, as in an archive or where one was unpacked, that folder is the dist.
    fn enter_top_folder(&mut self) {
        let tops = self.documents.keys().map(|name| name.rfind('/').map_or("", |end| &name[..=end]));
        let tops: BTreeSet<&str> = tops.collect();
        let Some(top) = tops.first().filter(|_| tops.len() == 1).map(|top| (*top).to_owned()) else { return };
        let rename = |name: String| name.strip_prefix(&top).map_or_else(|| format!("../{name}"), str::to_owned);
        self.files = std::mem::take(&mut self.files).into_iter().map(|(name, found)| (rename(name), found)).collect();
        self.documents = std::mem::take(&mut self.documents).into_iter().map(|(name, it)| (rename(name), it)).collect();
        self.top = top;
    }

    /// The bytes of `dist.json`, `SHA256SUMS` or the SBOM.
    pub fn document(&self, name: &str) -> Option<&[u8]> {
        self.documents.get(name).map(Vec::as_slice)
    }

    /// Its `dist.json`.
    pub fn record(&self) -> Result<DistRecord> {
        let shown = self.path.display();
        let Some(bytes) = self.document(layout::RECORD) else {
            let hint = "name a folder such as dist/PROFILE, or an archive that `d4r-forge dist` wrote";
            bail!(fail(format!("{shown} is not a dist: it has no {}", layout::RECORD)).hint(hint));
        };
        DistRecord::parse(bytes).with_context(|| format!("cannot read the {} of {shown}", layout::RECORD))
    }

    /// Gives each of the named files a path on disk. An archive's are unpacked into `scratch`, under numbers.
    pub fn on_disk(&self, names: &BTreeSet<&str>, scratch: &Path) -> Result<BTreeMap<String, PathBuf>> {
        let stored = |name: &str| name.strip_prefix("../").map_or_else(|| format!("{}{name}", self.top), str::to_owned);
        if self.path.is_dir() {
            return Ok(names.iter().map(|name| ((*name).to_owned(), self.path.join(stored(name)))).collect());
        }
        let wanted: BTreeMap<String, &str> = names.iter().map(|name| (stored(name), *name)).collect();
        let mut paths = BTreeMap::new();
        disk::make_folder(scratch)?;
        archive::read(&self.path, &mut |member| {
            if let (Some(name), Body::File { content, .. }) = (wanted.get(&member_name(member.name)), member.body) {
                let path = scratch.join(paths.len().to_string());
                File::create(&path).and_then(|mut file| io::copy(content, &mut file)).at("write", &path)?;
                paths.insert((*name).to_owned(), path);
            }
            Ok(())
        })?;
        Ok(paths)
    }
}
