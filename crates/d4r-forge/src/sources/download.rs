//! Downloads into the cache: streamed, hashed before anything uses them, with mirrors, time-outs and retries.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reqwest::{StatusCode, Url, header};

use super::{not_cached, team, without_credentials};
use crate::project::Project;
use crate::project::cache::Shelf;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At};
use crate::system::error::fail;
use crate::system::http::{self, is_http};
use crate::system::report;

/// The longest pause between two rounds of attempts, whatever a server asks for.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The file with this hash, in the cache. If it is missing, the first mirror that has it supplies it.
pub fn fetch(project: &Project, mirrors: &[String], expected: Sha256) -> Result<PathBuf> {
    cached(project, expected, |file| download(project, mirrors, Some(expected), file).map(drop))
}

/// The file with this hash, in the cache. If that and the team lack it, `make` creates it, and must check it.
pub(super) fn cached(project: &Project, hash: Sha256, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let whole = |file: &Path| Sha256::of_file(file).is_ok_and(|found| found == hash);
    let make = |file: &Path| if team::get_file(project, hash, file) { Ok(()) } else { make(file) };
    let file = project.cache.entry(Shelf::Downloads, &hash.to_string(), whole, make)?;
    team::offer_file(project, hash, &file);
    check_size(project, file.metadata().at("read", &file)?.len()).map(|()| file)
}

fn check_size(project: &Project, size: u64) -> Result<()> {
    let limit = project.manifest.limits.total_bytes;
    anyhow::ensure!(size <= limit, "it is larger than the limit of {limit} bytes (`total-bytes` under [limits])");
    Ok(())
}

/// Puts a file whose hash is not known yet into the cache, and gives that hash.
pub fn adopt(project: &Project, mirrors: &[String]) -> Result<Sha256> {
    let scratch = project.cache.scratch()?;
    let file = scratch.path().join("download");
    let hash = download(project, mirrors, None, &file)?;
    cached(project, hash, |entry| disk::rename(&file, entry))?;
    Ok(hash)
}

/// The bytes of a small file that may change, such as an index page. The cache does not keep them.
pub fn read(project: &Project, url: &str) -> Result<Vec<u8>> {
    let scratch = project.cache.scratch()?;
    let file = scratch.path().join("download");
    download(project, &[url.to_owned()], None, &file)?;
    disk::read_within(&file, 64 << 20)
}

/// Says that a file is not the pinned one.
pub(super) fn mismatch(expected: Sha256, found: Sha256) -> String {
    format!("wrong SHA-256\n  expected {expected}\n  found    {found}")
}

/// What each mirror has answered. This is the root cause of a download's failure.
#[derive(Debug, thiserror::Error)]
#[error("{answers}")]
struct Refusals {
    answers: String,
    /// Whether each has said that it has no such file.
    is_absent: bool,
}

/// Whether a download has failed because the file does not exist, and not because a mirror is out of reach.
pub fn is_absent(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refusals>().is_some_and(|refusals| refusals.is_absent)
}

/// An answer other than the file.
#[derive(Debug, thiserror::Error)]
#[error("HTTP {}{}", .0, if .0.is_redirection() { ": the redirects lead to no file" } else { "" })]
struct Status(StatusCode);

/// Why one attempt failed.
struct Miss {
    error: anyhow::Error,
    /// How long to wait before trying this mirror again; `None` if that would not help.
    again: Option<Duration>,
}

impl Miss {
    fn passing(error: impl Into<anyhow::Error>) -> Self {
        Self { error: error.into(), again: Some(Duration::ZERO) }
    }

    fn is_absence(&self) -> bool {
        self.error.downcast_ref().is_some_and(|Status(status)| matches!(status.as_u16(), 404 | 410))
            || self.error.downcast_ref().is_some_and(|it: &std::io::Error| it.kind() == std::io::ErrorKind::NotFound)
    }
}

impl From<anyhow::Error> for Miss {
    fn from(error: anyhow::Error) -> Self {
        Self { error, again: None }
    }
}

fn download(project: &Project, mirrors: &[String], expected: Option<Sha256>, to: &Path) -> Result<Sha256> {
    let mut waiting: Vec<&String> = mirrors.iter().filter(|url| !project.offline || !is_http(url)).collect();
    if waiting.is_empty() {
        return Err(not_cached(without_credentials(&mirrors[0])).into());
    }
    let retries = http::retries()?;
    let mut transfer = Transfer { project, to, timeout: http::timeout()?, partial: None };
    let (mut failures, mut is_absent) = (Vec::new(), true);
    for round in 0..=retries {
        let (mut pause, mut again) = (Duration::from_millis(250 << round.min(7)), Vec::new());
        for url in waiting {
            let miss = match transfer.attempt(url, expected) {
                Ok(hash) => {
                    failures.iter().for_each(report::warn);
                    return Ok(hash);
                }
                Err(miss) => miss,
            };
            let said = format!("{}: {:#}", without_credentials(url), miss.error);
            match miss.again.filter(|_| round < retries) {
                Some(asked) => {
                    report::warn(format_args!("{said}; will try again"));
                    pause = pause.max(asked);
                    again.push(url);
                }
                None => {
                    is_absent &= miss.is_absence();
                    failures.push(said);
                }
            }
        }
        if again.is_empty() {
            break;
        }
        std::thread::sleep(pause.min(LONGEST_PAUSE));
        waiting = again;
    }
    let hint = "check the address and the hash in the manifest; `url` also takes a list of mirrors";
    Err(anyhow!(Refusals { answers: failures.join("\n"), is_absent })
        .context(fail("no mirror has the file").hint(hint)))
}

/// The file that `url` names, if it is a path or a `file:` URL.
pub fn local_path(project: &Project, url: &str) -> Option<PathBuf> {
    match url.contains("://") {
        true => Url::parse(url).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok(),
        false => Some(project.root.join(url)),
    }
}

/// The attempts at one file.
struct Transfer<'a> {
    project: &'a Project,
    to: &'a Path,
    timeout: Duration,
    /// The mirror whose first bytes are in the file.
    partial: Option<&'a str>,
}

impl<'a> Transfer<'a> {
    fn attempt(&mut self, url: &'a str, expected: Option<Sha256>) -> Result<Sha256, Miss> {
        // Only a known hash can show that two parts belong together.
        let resume = self.partial.take() == Some(url) && expected.is_some();
        let mut file = File::options().create(true).write(true).truncate(!resume).open(self.to).at("write", self.to)?;
        if is_http(url) {
            self.partial = Some(url);
            self.get(url, &mut file)?;
        } else {
            let path = local_path(self.project, url).context("only http, https and file URLs are supported")?;
            let found = path.metadata().at("read", &path)?;
            if !found.is_file() {
                return Err(anyhow!("{} is not a plain file", path.display()).into());
            }
            check_size(self.project, found.len())?;
            self.copy(File::open(&path).at("read", &path)?, &mut file)?;
        }
        self.partial = None;
        let found = Sha256::of_file(self.to)?;
        match expected.filter(|expected| *expected != found) {
            Some(expected) if resume => Err(Miss::passing(anyhow!(mismatch(expected, found)))),
            Some(expected) => Err(anyhow!(mismatch(expected, found)).into()),
            None => Ok(found),
        }
    }

    /// Fetches what `file` still lacks.
    fn get(&self, url: &str, file: &mut File) -> Result<(), Miss> {
        let shown = without_credentials(url);
        report::step("downloading", &shown);
        let held = file.seek(std::io::SeekFrom::End(0)).at("write", self.to)?;
        let mut request = http::client(Some(self.timeout))?.get(url);
        if held > 0 {
            request = request.header(header::RANGE, format!("bytes={held}-"));
        }
        let response = http::send(request).map_err(|error| match error.is_builder() {
            true => anyhow!(error.without_url()).into(),
            false => Miss::passing(error.without_url()),
        })?;
        let field = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let status = response.status();
        let continues = status == StatusCode::PARTIAL_CONTENT
            && field(header::CONTENT_RANGE).starts_with(&format!("bytes {held}-"));
        if !continues {
            file.set_len(0).and_then(|()| file.rewind()).at("write", self.to)?;
        }
        if !continues && status != StatusCode::OK {
            let passing = status.is_server_error() || matches!(status.as_u16(), 206 | 408 | 416 | 429);
            let asked = Duration::from_secs(field(header::RETRY_AFTER).parse().unwrap_or(0));
            return Err(Miss { error: Status(status).into(), again: passing.then_some(asked) });
        }
        check_size(self.project, response.content_length().unwrap_or(0))?;
        let name = shown.rsplit('/').next().unwrap_or_default().to_owned();
        self.copy(report::byte_bar(name, response.content_length()).wrap_read(response), file)
    }

    fn copy(&self, mut from: impl Read, to: &mut File) -> Result<(), Miss> {
        let (mut buffer, mut size) = (vec![0; 256 << 10], 0u64);
        loop {
            let broke = |error: std::io::Error| {
                Miss::passing(anyhow!(error).context(format!("it broke off after {size} bytes")))
            };
            let count = from.read(&mut buffer).map_err(broke)?;
            if count == 0 {
                return Ok(());
            }
            size += count as u64;
            check_size(self.project, size)?;
            to.write_all(&buffer[..count]).at("write", self.to)?;
        }
    }
}
