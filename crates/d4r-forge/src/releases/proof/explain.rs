//! Where two versions of a file differ: which header field or section, at which byte, and what text stands there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;

use crate::releases::dist::binary::{Binary, Section};

/// How far the text around a difference is followed each way.
const CONTEXT: u64 = 48;

/// A range of a file.
#[derive(Clone, Copy)]
struct Span<'a> {
    path: &'a Path,
    offset: u64,
    size: u64,
}

impl<'a> Span<'a> {
    fn whole(path: &'a Path) -> Result<Self> {
        Ok(Self { path, offset: 0, size: path.metadata()?.len() })
    }

    fn open(self, from: u64) -> Result<impl BufRead> {
        let mut file = File::open(self.path)?;
        file.seek(SeekFrom::Start(self.offset.saturating_add(from)))?;
        Ok(BufReader::with_capacity(64 << 10, file.take(self.size.saturating_sub(from))))
    }

    /// The bytes around `at`, and where `at` is among them.
    fn around(self, at: u64) -> Result<(Vec<u8>, usize)> {
        let (from, mut bytes) = (at.saturating_sub(CONTEXT), Vec::new());
        self.open(from)?.take(2 * CONTEXT).read_to_end(&mut bytes)?;
        let at = bytes.len().min((at - from) as usize);
        Ok((bytes, at))
    }
}

/// The printable text that `at` lies in.
fn text_at(bytes: &[u8], at: usize) -> &[u8] {
    let is_edge = |byte: &u8| !(b' '..=b'~').contains(byte);
    let start = bytes[..at].iter().rposition(is_edge).map_or(0, |edge| edge + 1);
    &bytes[start..bytes[at..].iter().position(is_edge).map_or(bytes.len(), |length| at + length)]
}

/// The first difference, in words; `None` if there is none.
fn first_difference(a: Span<'_>, b: Span<'_>) -> Result<Option<String>> {
    let (mut ours, mut theirs, mut at) = (a.open(0)?, b.open(0)?, 0);
    loop {
        let (x, y) = (ours.fill_buf()?, theirs.fill_buf()?);
        if x.is_empty() && y.is_empty() {
            return Ok(None);
        }
        let same = if x == y { x.len() } else { x.iter().zip(y).take_while(|(x, y)| x == y).count() };
        if same == 0 {
            break;
        }
        ours.consume(same);
        theirs.consume(same);
        at += same as u64;
    }
    let sides = [a.around(at)?, b.around(at)?];
    let is_text = sides.iter().any(|(bytes, at)| text_at(bytes, *at).len() >= 4);
    let [x, y] = sides.map(|(bytes, at)| match is_text {
        true => format!("{:?}", String::from_utf8_lossy(text_at(&bytes, at))),
        false => format!("[{}]", hex::encode(&bytes[at..bytes.len().min(at + 8)])),
    });
    Ok(Some(format!("from byte {at}: {x} -> {y}")))
}

/// Sections by name and, for those that share one, by order.
fn by_name<'a>(path: &'a Path, sections: &'a [Section]) -> BTreeMap<(&'a str, usize), Span<'a>> {
    let (mut spans, mut counts) = (BTreeMap::new(), BTreeMap::new());
    for Section { name, offset, size } in sections {
        let index = counts.entry(name).and_modify(|count| *count += 1).or_insert(0);
        spans.insert((name.as_str(), *index), Span { path, offset: *offset, size: *size });
    }
    spans
}

fn of_binaries(a: &Path, b: &Path) -> Result<Vec<String>> {
    let Some((ours, theirs)) = Binary::open(a)?.zip(Binary::open(b)?) else { return Ok(Vec::new()) };
    let stamps = ours.stamps()?.into_iter().zip(theirs.stamps()?).filter(|(x, y)| x != y);
    let mut lines: Vec<String> = stamps.map(|((name, x), (_, y))| format!("PE header: {name} {x} -> {y}")).collect();
    let format = if ours.is_pe { "PE" } else { "ELF" };
    let (ours, theirs) = (ours.sections()?, theirs.sections()?);
    let (ours, theirs) = (by_name(a, &ours), by_name(b, &theirs));
    for key in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
        let difference = match (ours.get(key), theirs.get(key)) {
            (Some(x), Some(y)) if x.size == y.size => first_difference(*x, *y)?,
            (Some(x), Some(y)) => first_difference(*x, *y)?.map(|at| format!("{} -> {} bytes, {at}", x.size, y.size)),
            (Some(_), None) => Some("only in A".into()),
            (None, _) => Some("only in B".into()),
        };
        lines.extend(difference.map(|difference| format!("{format} section {}: {difference}", key.0)));
    }
    if lines.is_empty() {
        lines.extend(
            first_difference(Span::whole(a)?, Span::whole(b)?)?.map(|at| format!("outside the sections, {at}")),
        );
    }
    Ok(lines)
}

/// A line for each part of the files that differs.
pub fn explain(a: &Path, b: &Path) -> Result<Vec<String>> {
    // A damaged program is still a file that can be compared.
    match of_binaries(a, b) {
        Ok(lines) if !lines.is_empty() => Ok(lines),
        _ => Ok(Vec::from_iter(first_difference(Span::whole(a)?, Span::whole(b)?)?)),
    }
}
