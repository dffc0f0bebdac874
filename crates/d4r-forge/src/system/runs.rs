//! When builds ran in a folder. That tells their files from a person's, also after a forge was killed.
//!
//! The list is a text file: `from TIME` opens a span, and `until TIME` moves its end. The last
//! span is still open while the lock beside the list is held. Times are the file system's, which may be a server's.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, Seek, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;

use super::disk::{self, At, Lock, Stat};

/// Ends the name of a list's lock.
const LOCK: &str = "#lock";
/// Ends the name of the file that lists what a person had made before the last run.
const KNOWN: &str = "#known";

/// The runs in one folder.
pub struct Runs {
    list: PathBuf,
    spans: Vec<RangeInclusive<u64>>,
    known: OnceLock<BTreeSet<Vec<u8>>>,
}

impl Runs {
    /// Reads a list. Without one, no file is a build's.
    pub fn load(list: &Path) -> Self {
        let mut spans: Vec<RangeInclusive<u64>> = Vec::new();
        // Asked first: once the lock is free, the list has the span's end.
        let is_open = File::open(disk::with_suffix(list, LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err());
        for line in std::fs::read_to_string(list).unwrap_or_default().lines() {
            match (line.split_once(' ').and_then(|(word, time)| Some((word, time.parse().ok()?))), spans.last_mut()) {
                (Some(("from", time)), _) => spans.push(time..=0),
                (Some(("until", time)), Some(last)) => *last = *last.start()..=time.max(*last.end()),
                _ => {}
            }
        }
        spans.last_mut().filter(|_| is_open).into_iter().for_each(|last| *last = *last.start()..=u64::MAX);
        Self { list: list.to_owned(), spans, known: OnceLock::new() }
    }

    /// When the last run began.
    pub fn last_start(&self) -> Option<u64> {
        self.spans.last().map(|span| *span.start())
    }

    /// Whether the file was created during a run, and whether it was last written during one.
    fn during(&self, metadata: &Metadata) -> [bool; 2] {
        let written = Stat::of(metadata).written();
        let created = Some(disk::nanoseconds(metadata.created())).filter(|time| *time != 0).unwrap_or(written);
        [created, written].map(|time| self.spans.iter().rev().any(|span| span.contains(&time)))
    }

    /// Whether the file at `path` appeared during a run, and nothing but runs has changed it last.
    pub fn made(&self, path: &[u8], metadata: &Metadata) -> bool {
        let known = || disk::read_json(&disk::with_suffix(&self.list, KNOWN)).unwrap_or_default();
        self.during(metadata) == [true; 2] && !self.known.get_or_init(known).contains(path)
    }

    /// Whether the file was last written during a run.
    pub fn wrote(&self, metadata: &Metadata) -> bool {
        self.during(metadata)[1]
    }

    /// Whether a run may have created or written the file.
    pub fn touched(&self, metadata: &Metadata) -> bool {
        self.during(metadata).contains(&true)
    }
}

/// A span that is open. It ends when this is dropped, or else with the last keeper.
pub struct Run {
    list: PathBuf,
    lock: File,
    started: u64,
}

impl Run {
    /// Opens a span. `known` is the files there that are a person's: an editor may save one as a new file meanwhile.
    pub fn begin(list: &Path, known: &BTreeSet<Vec<u8>>) -> Result<Self> {
        disk::write(&disk::with_suffix(list, KNOWN), serde_json::to_vec(known)?)?;
        let path = disk::with_suffix(list, LOCK);
        let lock = File::create(&path).at("write", &path)?;
        let started = next_tick(&lock).at("write", &path)?;
        let earlier =
            Runs::load(list).spans.into_iter().map(|span| format!("from {}\nuntil {}\n", span.start(), span.end()));
        disk::write(list, format!("{}from {started}", String::from_iter(earlier)))?;
        lock.lock().at("lock", &path)?;
        Ok(Self { list: list.to_owned(), lock, started })
    }

    /// When the span began.
    pub fn started(&self) -> u64 {
        self.started
    }

    /// The list's file.
    pub fn list(&self) -> &Path {
        &self.list
    }

    /// Another handle of the lock, which holds it too.
    pub fn lock(&self) -> io::Result<File> {
        self.lock.try_clone()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // If this fails, the build's files count as a person's, and so are kept.
        let _ = extend(&self.list, &self.lock).map(|()| next_tick(&self.lock));
        let _ = self.lock.unlock();
    }
}

/// Moves the end of the list's last span to now. `lock` is the list's lock, held.
pub fn extend(list: &Path, lock: &File) -> Result<()> {
    // The line end comes first, as a full disk may have cut the last line short.
    let line = format!("\nuntil {}", now(lock).at("write beside", list)?);
    File::options().append(true).open(list).and_then(|mut it| it.write_all(line.as_bytes())).at("write", list)
}

/// Waits until what a killed forge had started has ended, for each list in `folder`.
pub fn wait_for_all(folder: &Path) -> Result<()> {
    let locks = disk::children(folder)?.into_iter().filter(|path| path.to_string_lossy().ends_with(LOCK));
    locks.into_iter().try_for_each(|lock| Lock::acquire(&lock, "the commands of its last build").map(drop))
}

fn now(mut file: &File) -> io::Result<u64> {
    file.rewind()?;
    file.write_all(b"\n")?;
    Ok(Stat::of(&file.metadata()?).modified)
}

/// Waits for the file system's clock to move, so that no file before now has the time of one after.
fn next_tick(file: &File) -> io::Result<u64> {
    let first = now(file)?;
    // FAT's clock takes two seconds.
    for _ in 0..2500 {
        std::thread::sleep(Duration::from_millis(1));
        if now(file)? > first {
            break;
        }
    }
    now(file)
}
