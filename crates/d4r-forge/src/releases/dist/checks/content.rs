//! Reads a file once, for its hash, forbidden content and traces of this machine. Archives are looked into.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use regex::bytes::Regex;

use super::traces::Trace;
use crate::manifest::release::Forbid;
use crate::project::Project;
use crate::sources::archive::{self, Body};
use crate::system::digest::Sha256;

/// The longest match that is sure to be found.
const OVERLAP: usize = 4 << 10;
const WINDOW: usize = 256 << 10;
const DEEPEST_ARCHIVE: usize = 12;

/// What a file holds.
pub struct Scan {
    pub sha256: Sha256,
    pub forbidden: Vec<String>,
    pub leaks: Vec<String>,
}

/// What to look for.
pub struct Scanner<'a> {
    project: &'a Project,
    forbid: &'a [Forbid],
    traces: &'a [Trace],
}

/// The findings so far, and how many more bytes may be unpacked.
struct Progress {
    forbidden: Vec<String>,
    leaks: Vec<String>,
    allowance: u64,
}

/// A file that holds others.
#[derive(Clone, Copy)]
enum Container {
    /// A zip file or a plain tarball.
    Archive,
    Gzip,
    Xz,
    Bzip2,
    Zstd,
    Unsupported(&'static str),
}

impl Container {
    fn of(start: &[u8]) -> Option<Self> {
        Some(match start {
            [b'P', b'K', 3, 4, ..] => Self::Archive,
            [0x1F, 0x8B, 8, ..] => Self::Gzip,
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Self::Bzip2,
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            [b'7', b'z', 0xBC, 0xAF, 0x27, 0x1C, ..] => Self::Unsupported("7z"),
            [b'R', b'a', b'r', b'!', 0x1A, 7, ..] => Self::Unsupported("RAR"),
            [b'M', b'S', b'C', b'F', 0, 0, 0, 0, ..] => Self::Unsupported("cabinet"),
            [0x04, 0x22, 0x4D, 0x18, ..] => Self::Unsupported("LZ4"),
            _ if archive::is_marked_tarball(start) => Self::Archive,
            _ => return None,
        })
    }
}

impl<'a> Scanner<'a> {
    pub fn new(project: &'a Project, forbid: &'a [Forbid], traces: &'a [Trace]) -> Self {
        Self { project, forbid, traces }
    }

    /// Scans the file `name`. A member of an archive is named as if the archive were a folder.
    pub fn scan(&self, name: &str, mut content: impl Read) -> Result<Scan> {
        let allowance = self.project.manifest.limits.total_bytes;
        let mut progress = Progress { forbidden: Vec::new(), leaks: Vec::new(), allowance };
        let sha256 = self.file(name, &mut content, 0, &mut progress).with_context(|| format!("cannot check {name}"))?;
        // A plain tarball shows its members' content twice, and a compressed one has its name twice.
        for findings in [&mut progress.forbidden, &mut progress.leaks] {
            findings.sort();
            findings.dedup();
        }
        Ok(Scan { sha256, forbidden: progress.forbidden, leaks: progress.leaks })
    }

    fn file(&self, name: &str, content: &mut dyn Read, depth: usize, progress: &mut Progress) -> Result<Sha256> {
        let rules: Vec<&Forbid> = self.forbid.iter().filter(|rule| !rule.except.matches(name)).collect();
        let is_exempt = self.project.manifest.release.build_paths_except.matches(name);
        let traces = if is_exempt { &[] } else { self.traces };
        let mut start = Vec::new();
        content.take(512).read_to_end(&mut start)?;
        let container = Container::of(&start).filter(|_| !rules.is_empty() || !traces.is_empty());
        let content = start.chain(content.take(if depth == 0 { u64::MAX } else { progress.allowance }));

        let patterns = rules.iter().flat_map(|rule| rule.content.iter().chain(&rule.unless));
        let mut search = Search::new(patterns.chain(traces.iter().map(|trace| &trace.pattern)));
        // An archive's reader needs to seek.
        let mut copy = container.map(|_| tempfile::NamedTempFile::new()).transpose()?;
        let (sha256, size) = Sha256::copy(content, Both(&mut search, copy.as_mut()))?;
        if depth > 0 {
            progress.allowance = progress.allowance.saturating_sub(size);
            ensure!(progress.allowance > 0, "it unpacks to more than `total-bytes` under [limits]");
        }

        let mut found = search.finish().into_iter();
        for rule in &rules {
            let content: Vec<Option<u64>> = found.by_ref().take(rule.content.len()).collect();
            let is_cancelled = found.by_ref().take(rule.unless.len()).flatten().count() > 0;
            let by_content = content.into_iter().collect::<Option<Vec<u64>>>().and_then(|at| at.into_iter().max());
            let evidence = match by_content.filter(|_| !is_cancelled) {
                Some(offset) => format!("its content at byte {offset}"),
                None if rule.sha256.contains(&sha256) => "its hash".into(),
                None if rule.names.matches(name) => "its name".into(),
                None => continue,
            };
            progress.forbidden.push(format!("{name}: forbidden as {}, by {evidence}", rule.what));
        }
        if let Some((trace, offset)) = traces.iter().zip(found).find_map(|(trace, offset)| Some((trace, offset?))) {
            progress.leaks.push(format!("{name}: holds {} at byte {offset}", trace.what));
        }
        if let Some((container, copy)) = container.zip(copy)
            && let Err(error) = self.look_inside(name, container, copy.path(), depth + 1, progress)
        {
            // What cannot be read cannot be cleared.
            let findings = if rules.is_empty() { &mut progress.leaks } else { &mut progress.forbidden };
            findings.push(format!("{name}: cannot be looked into: {error:#}"));
        }
        Ok(sha256)
    }

    fn look_inside(
        &self,
        name: &str,
        kind: Container,
        path: &Path,
        depth: usize,
        progress: &mut Progress,
    ) -> Result<()> {
        ensure!(depth <= DEEPEST_ARCHIVE, "archives are nested more than {DEEPEST_ARCHIVE} deep");
        let file = BufReader::new(File::open(path)?);
        let mut stream: Box<dyn Read> = match kind {
            Container::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            Container::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(file)),
            Container::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
            Container::Zstd => Box::new(zstd::Decoder::with_buffer(file)?),
            Container::Unsupported(format) => bail!("the forge does not read {format} archives"),
            Container::Archive => {
                return archive::read(path, &mut |member| {
                    let name = format!("{name}/{}", member.name.to_str_lossy().trim_start_matches("./"));
                    match member.body {
                        Body::File { content, .. } => self.file(&name, content, depth, progress).map(drop),
                        Body::Hardlink(_) => self.file(&name, &mut io::empty(), depth, progress).map(drop),
                        _ => Ok(()),
                    }
                });
            }
        };
        // `a.dll.gz` holds `a.dll`.
        let inner = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
        let mut start = Vec::new();
        stream.by_ref().take(512).read_to_end(&mut start)?;
        let name = if archive::is_marked_tarball(&start) { name.to_owned() } else { format!("{name}/{inner}") };
        self.file(&name, &mut start.chain(stream), depth, progress).map(drop)
    }
}

struct Both<A, B>(A, Option<B>);

impl<A: Write, B: Write> Write for Both<A, B> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        self.1.as_mut().map_or(Ok(()), |second| second.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Finds where each pattern first occurs in the bytes that are written to it, a window at a time.
struct Search<'a> {
    patterns: Vec<(&'a Regex, Option<u64>)>,
    window: Vec<u8>,
    /// Where the window starts in the file.
    offset: u64,
}

impl<'a> Search<'a> {
    fn new(patterns: impl Iterator<Item = &'a Regex>) -> Self {
        Self { patterns: patterns.map(|pattern| (pattern, None)).collect(), window: Vec::new(), offset: 0 }
    }

    fn search(&mut self, is_last: bool) {
        // A window's edges are not the file's. A later one's first byte is only context, so `\A` cannot match there,
        // and a match that starts in the overlap is left to the next.
        let (from, window) = (usize::from(self.offset > 0), &self.window);
        for (pattern, found) in self.patterns.iter_mut().filter(|(_, found)| found.is_none()) {
            let start = pattern.find_at(window, from).map(|found| found.start());
            *found = start.filter(|start| is_last || start + OVERLAP < window.len()).map(|at| self.offset + at as u64);
        }
    }

    fn finish(mut self) -> Vec<Option<u64>> {
        self.search(true);
        self.patterns.into_iter().map(|(_, found)| found).collect()
    }
}

impl Write for Search<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.window.extend_from_slice(bytes);
        if self.window.len() >= WINDOW {
            self.search(false);
            let done = self.window.len() - OVERLAP - 1;
            self.window.drain(..done);
            self.offset += done as u64;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_s_edges_neither_hide_nor_make_a_match() {
        let patterns = ["needle", r"\Ax", r"x\z", r"\Ay", r"y\z"].map(|pattern| Regex::new(pattern).unwrap());
        for at in (WINDOW - OVERLAP - 8..WINDOW - OVERLAP + 2).chain(WINDOW - 8..WINDOW + 2) {
            let bytes = [b"y", &vec![b'x'; at - 1][..], b"needle", &vec![b'x'; WINDOW], b"y"].concat();
            let mut search = Search::new(patterns.iter());
            bytes.chunks(1024).for_each(|chunk| search.write_all(chunk).unwrap());
            assert_eq!(search.finish(), [Some(at as u64), None, None, Some(0), Some(bytes.len() as u64 - 1)]);
        }
    }
}
