//! A team's cache, `$D4R_FORGE_REMOTE_CACHE`. Nothing here can fail a command: trouble is a warning and a miss.
//!
//! An object is `v1-KIND-ID`. It starts with a line that seals its name and the rest of its bytes, so damage shows
//! before anyone reads it. The seal is no signature; whoever takes a source out of it also checks that against its pin.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::StatusCode;

use super::place::{Place, Refusal};
use crate::system::digest::Sha256;
use crate::system::disk::At;
use crate::system::{http, report};

/// The variable that names the team's cache.
pub const VARIABLE: &str = "D4R_FORGE_REMOTE_CACHE";

/// In bytes a second. A transfer that is further behind this rate than the time-out allows is given up.
const SLOWEST: f64 = (32 << 10) as f64;
/// A hash in hex, and a line feed.
const SEAL_BYTES: usize = 65;

/// A team's cache, as one process has come to know it.
pub struct Remote {
    place: Arc<Place>,
    /// Set after a failure, so that a cache in trouble costs one wait, and not one for each object.
    stops_reading: AtomicBool,
    stops_writing: AtomicBool,
    /// Whether each object that was asked for or stored is there and sound.
    known: Mutex<BTreeMap<String, bool>>,
}

/// How far one transfer has got, and whether anyone still waits for it.
#[derive(Default)]
struct Progress {
    bytes: AtomicU64,
    is_abandoned: AtomicBool,
}

struct Counted<R>(R, Arc<Progress>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_abandoned.load(Relaxed) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.0.read(buffer).inspect(|count| _ = self.1.bytes.fetch_add(*count as u64, Relaxed))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it is too slow")]
struct Slow;

fn full_name(name: &str) -> String {
    format!("v1-{name}")
}

fn seal(name: &str, content: Sha256) -> String {
    format!("{}\n", Sha256::of(format!("{name} {content}")))
}

impl Remote {
    pub(super) fn from_environment() -> Option<Self> {
        let place = Arc::new(Place::named(&std::env::var_os(VARIABLE).filter(|value| !value.is_empty())?));
        Some(Self { place, stops_reading: false.into(), stops_writing: false.into(), known: Mutex::default() })
    }

    /// Whether using it takes no network.
    pub fn is_local(&self) -> bool {
        !matches!(*self.place, Place::Server { .. })
    }

    /// Its folder, if it is one.
    pub fn folder(&self) -> Option<&Path> {
        if let Place::Folder(folder) = &*self.place { Some(folder) } else { None }
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<String, bool>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts the object `name` into the file `to`, and gives what `accept` makes of that. It has at most `limit` bytes.
    pub fn get<T>(&self, name: &str, to: &Path, limit: u64, accept: impl FnOnce() -> Result<T>) -> Option<T> {
        let checked = match self.read(name, Some(to), limit) {
            Some(true) => Some(accept()),
            Some(false) => Some(Err(anyhow!("it does not match its hash"))),
            None => None,
        };
        let warn =
            |error: &anyhow::Error| report::warn(format_args!("cannot use {} of {self}: {error:#}", full_name(name)));
        let taken = checked.and_then(|checked| checked.inspect_err(warn).ok());
        if taken.is_none() {
            let _ = std::fs::remove_file(to);
        }
        self.known().insert(name.to_owned(), taken.is_some());
        taken
    }

    /// Whether the object is there and sound. Only reading it shows that, and only then can a push mend it.
    pub fn has(&self, name: &str, limit: u64) -> bool {
        let known = self.known().get(name).copied();
        known.unwrap_or_else(|| self.read(name, None, limit) == Some(true))
    }

    /// Whether the object's seal is right; `None` if there is no object, or no answer.
    fn read(&self, name: &str, to: Option<&Path>, limit: u64) -> Option<bool> {
        if self.stops_reading.load(Relaxed) {
            return None;
        }
        let (full, to) = (full_name(name), to.map(Path::to_owned));
        let read = self.transfer(name, move |place, progress| {
            let Some(bytes) = place.open(&full)? else { return Ok(None) };
            let (mut bytes, mut stated) = (Counted(bytes, progress.clone()), Vec::new());
            bytes.by_ref().take(SEAL_BYTES as u64).read_to_end(&mut stated)?;
            // A read that hung may return long after the caller has gone on, and has put its own file there.
            ensure!(!progress.is_abandoned.load(Relaxed), Slow);
            let (content, _) = match &to {
                Some(to) => Sha256::copy(bytes.take(limit), File::create(to).at("write", to)?)?,
                None => Sha256::copy(bytes.take(limit), io::sink())?,
            };
            Ok(Some(stated == seal(&full, content).as_bytes()))
        });
        read.unwrap_or_else(|error| {
            if !self.stops_reading.swap(true, Relaxed) {
                report::warn(format_args!("going on without the cache {self}: {error:#}"));
            }
            None
        })
    }

    /// Gets ready for uploads.
    pub(super) fn make(&self) {
        if let Err(error) = self.transfer("the cache", |place, _| place.make()) {
            self.stop_writing(&error);
        }
    }

    /// Whether an upload is worth trying.
    pub fn takes_uploads(&self) -> bool {
        !self.stops_reading.load(Relaxed) && !self.stops_writing.load(Relaxed)
    }

    /// Stores the file `from` as the object `name`, and says whether that worked.
    pub fn put(&self, name: &str, from: &Path) -> bool {
        if !self.takes_uploads() {
            return false;
        }
        let (full, from) = (full_name(name), from.to_owned());
        let stored = Sha256::of_file(&from).and_then(|content| {
            self.transfer(name, move |place, progress| {
                let file = File::open(&from).at("read", &from)?;
                let size = SEAL_BYTES as u64 + file.metadata()?.len();
                place.store(&full, Counted(io::Cursor::new(seal(&full, content)).chain(file), progress), size)
            })
        });
        match &stored {
            Ok(()) => drop(self.known().insert(name.to_owned(), true)),
            Err(error) if matches!(error.downcast_ref(), Some(Refusal(StatusCode::PAYLOAD_TOO_LARGE))) => {
                report::warn(format_args!("cannot push {} to {self}: {error:#}", full_name(name)));
            }
            Err(error) => self.stop_writing(error),
        }
        stored.is_ok()
    }

    fn stop_writing(&self, error: &anyhow::Error) {
        if !self.stops_writing.swap(true, Relaxed) {
            report::warn(format_args!("cannot push to {self}: {error:#}"));
        }
    }

    /// Does `work`, and once more after a failure that may pass.
    fn transfer<T: Send + 'static>(
        &self,
        name: &str,
        work: impl Fn(&Place, Arc<Progress>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.watch(name, work.clone()).or_else(|error| {
            let may_pass = !self.is_local() && !error.is::<Slow>() && !error.is::<Refusal>() && http::retries()? > 0;
            if may_pass { self.watch(name, work) } else { Err(error) }
        })
    }

    /// Does `work` on a thread that is left behind if it stalls or crawls: a read of a network folder has no time-out.
    fn watch<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(&Place, Arc<Progress>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (patience, progress, (sender, outcome)) = (http::timeout()?, Arc::<Progress>::default(), mpsc::channel());
        let (place, theirs) = (self.place.clone(), progress.clone());
        std::thread::Builder::new()
            .spawn(move || sender.send(work(&place, theirs)))
            .context("cannot start a thread")?;
        let (started, mut moved, mut bar) = (Instant::now(), (0, Instant::now()), None);
        loop {
            match outcome.recv_timeout(Duration::from_millis(100)) {
                Err(RecvTimeoutError::Timeout) => {}
                outcome => return outcome?,
            }
            let bytes = progress.bytes.load(Relaxed);
            bar.get_or_insert_with(|| report::byte_bar(format!("{name:.20}"), None)).set_position(bytes);
            moved = if bytes == moved.0 { moved } else { (bytes, Instant::now()) };
            let behind = started.elapsed().saturating_sub(Duration::from_secs_f64(bytes as f64 / SLOWEST));
            if behind.max(moved.1.elapsed()) > patience {
                progress.is_abandoned.store(true, Relaxed);
                bail!(Slow);
            }
        }
    }
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.place.fmt(f)
    }
}
