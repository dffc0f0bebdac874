//! Runs components' commands, no more at once than `-j` allows, each component into a log of its own.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{environment, tools};
use crate::system::disk::{self, At};
use crate::system::process::{self, Environment, Family, Launch};
use crate::system::runs::Run;

const TAIL_LINES: usize = 25;
const TAIL_BYTES: u64 = 16 << 10;

/// The commands of one component.
pub struct Job {
    /// Where they run.
    pub folder: PathBuf,
    pub environment: Environment,
    pub commands: Vec<Vec<OsString>>,
    /// Whether they may run side by side, and not only in order.
    pub parallel: bool,
    /// Folders to create first.
    pub folders: Vec<PathBuf>,
}

/// Hands out job slots, and stops doing so after a failure or Ctrl-C.
pub struct Runner {
    jobs: usize,
    free: Mutex<usize>,
    freed: Condvar,
    stopped: AtomicBool,
    has_run: AtomicBool,
}

/// The right to run one command.
pub struct Slot<'a>(&'a Runner);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}

impl Runner {
    pub fn new(jobs: usize) -> Self {
        let (stopped, has_run) = Default::default();
        Self { jobs, free: Mutex::new(jobs), freed: Condvar::new(), stopped, has_run }
    }

    pub fn jobs(&self) -> usize {
        self.jobs
    }

    /// Whether any command has started.
    pub fn has_run(&self) -> bool {
        self.has_run.load(SeqCst)
    }

    /// Lets what is running finish, and starts nothing more.
    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Waits for a free slot; `None` if the build was stopped first.
    pub fn slot(&self) -> Option<Slot<'_>> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Some(Slot(self)).filter(|_| !self.stopped.load(SeqCst))
    }

    /// Runs the job as part of `run`; false if the build was stopped first. The error holds the log's tail. None of
    /// the job's processes is left afterwards.
    pub fn run(&self, slot: Slot<'_>, job: &Job, run: &Run, log: &Path) -> Result<bool> {
        job.folders.iter().try_for_each(|folder| disk::make_folder(folder))?;
        disk::write(log, "")?;
        let file = File::options().append(true).open(log).at("write", log)?;
        let run_command = |command: &Vec<OsString>| self.run_command(job, command, run, &file);
        let result = match job.parallel {
            true => self.run_side_by_side(job, slot, &|command| run_command(command).map(drop)),
            // A command may leave a server running for the next.
            false => job.commands.iter().map(run_command).collect::<Result<Vec<Family>>>().map(|_| true),
        };
        result.map_err(|error| anyhow::anyhow!("{error:#}\n{}", tail(log).unwrap_or_default()))
    }

    fn run_side_by_side(
        &self,
        job: &Job,
        first: Slot<'_>,
        run_command: &(dyn Fn(&Vec<OsString>) -> Result<()> + Sync),
    ) -> Result<bool> {
        let mut slots = std::iter::once(first).chain(std::iter::from_fn(|| self.slot()));
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for (command, slot) in job.commands.iter().zip(&mut slots) {
                threads.push(scope.spawn(move || {
                    let _slot = slot;
                    run_command(command)
                }));
            }
            let all_started = threads.len() == job.commands.len();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a command does not panic"))?;
            Ok(all_started)
        })
    }

    fn run_command(&self, job: &Job, words: &[OsString], run: &Run, mut log: &File) -> Result<Family> {
        let mut attempt = || {
            log.write_all(
                format!("$ {}\n", words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")).as_bytes(),
            )?;
            let Job { folder, environment, .. } = job;
            let program = tools::locate(&words[0], environment::path(environment), folder);
            let program = &program.context("there is no such program")?;
            self.has_run.store(true, SeqCst);
            process::catch_interrupts();
            ensure!(!process::was_interrupted(), "interrupted");
            let mut family = Family::start(&Launch { program, arguments: &words[1..], folder, environment, log, run })?;
            loop {
                let status = family.wait(Duration::from_millis(100))?;
                // Even after a success: a command may take the signal for a request to finish early.
                ensure!(!process::was_interrupted(), "interrupted");
                match status {
                    Some(status) if status.success() => return Ok(family),
                    Some(status) => bail!("{status}"),
                    None => {}
                }
            }
        };
        attempt().inspect_err(|_| self.stop()).with_context(|| format!("`{}` failed", words[0].to_string_lossy()))
    }
}

fn quoted(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    if word.is_empty() || word.contains([' ', '\n', '"']) { format!("{word:?}") } else { word.into_owned() }
}

/// The last lines of a log, each after a bar.
pub(crate) fn tail(log: &Path) -> std::io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].iter().map(|line| format!("| {line}\n")).collect())
}
