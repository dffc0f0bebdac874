//! Runs components' commands, no more at once than `-j` allows, each component into a log of its own.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::tools;
use crate::system::disk::{self, At};
use crate::system::process::{self, Environment};
use crate::system::report;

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
    /// A folder to empty first.
    pub empty_folder: PathBuf,
    /// Folders to create first.
    pub folders: Vec<PathBuf>,
}

impl Job {
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        // Windows has `Path`, and takes `PATH` for the same variable.
        self.environment.retain(|known, _| !(cfg!(windows) && known.eq_ignore_ascii_case(name)));
        self.environment.insert(name.into(), value.into());
    }
}

/// Hands out job slots, and stops doing so after a failure or Ctrl-C.
pub struct Runner {
    jobs: usize,
    free: Mutex<usize>,
    freed: Condvar,
    stopped: AtomicBool,
    /// Set up with the first command, so that until then Ctrl-C just ends the program.
    interrupted: OnceLock<Arc<AtomicBool>>,
}

struct Slot<'a>(&'a Runner);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}

impl Runner {
    pub fn new(jobs: usize) -> Self {
        let (stopped, interrupted) = Default::default();
        Self { jobs, free: Mutex::new(jobs), freed: Condvar::new(), stopped, interrupted }
    }

    pub fn jobs(&self) -> usize {
        self.jobs
    }

    /// Whether any command has started.
    pub fn has_run(&self) -> bool {
        self.interrupted.get().is_some()
    }

    /// Lets what is running finish, and starts nothing more.
    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
    }

    /// The first signal ends the children, so that the forge can still note what they made. A second ends the forge.
    fn is_interrupted(&self) -> bool {
        let flag = self.interrupted.get_or_init(|| {
            let flag = Arc::new(AtomicBool::new(false));
            for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
                // Without a handler the signal ends the forge at once, which it also survives.
                let _ = signal_hook::flag::register_conditional_default(signal, flag.clone());
                let _ = signal_hook::flag::register(signal, flag.clone());
            }
            flag
        });
        flag.load(SeqCst)
    }

    fn slot(&self) -> Option<Slot<'_>> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Some(Slot(self)).filter(|_| !self.stopped.load(SeqCst))
    }

    /// Runs the job when a slot is free; false if the build was stopped first. The error holds the log's tail.
    pub fn run(&self, name: &str, job: &Job, log: &Path, announce: impl FnOnce()) -> Result<bool> {
        let Some(slot) = self.slot() else { return Ok(false) };
        announce();
        let _spinner = report::spinner(name.to_owned());
        disk::remove(&job.empty_folder)?;
        job.folders.iter().chain([&job.empty_folder]).try_for_each(|folder| disk::make_folder(folder))?;
        disk::write(log, "")?;
        let file = File::options().append(true).open(log).at("write", log)?;
        let result = match job.parallel {
            true => self.run_side_by_side(job, &file, slot),
            false => job.commands.iter().try_for_each(|command| self.run_command(job, command, &file)).map(|()| true),
        };
        result.map_err(|error| anyhow::anyhow!("{error:#}\n{}", tail(log).unwrap_or_default()))
    }

    fn run_side_by_side(&self, job: &Job, log: &File, first: Slot<'_>) -> Result<bool> {
        let mut slots = std::iter::once(first).chain(std::iter::from_fn(|| self.slot()));
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for (command, slot) in job.commands.iter().zip(&mut slots) {
                threads.push(scope.spawn(move || {
                    let _slot = slot;
                    self.run_command(job, command, log)
                }));
            }
            let all_started = threads.len() == job.commands.len();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a command does not panic"))?;
            Ok(all_started)
        })
    }

    fn run_command(&self, job: &Job, words: &[OsString], mut log: &File) -> Result<()> {
        let (name, mut run) = (words[0].to_string_lossy(), || {
            log.write_all(
                format!("$ {}\n", words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")).as_bytes(),
            )?;
            let path = job.environment.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, path)| path);
            let program = tools::locate(&words[0], path, &job.folder).context("there is no such program")?;
            let command = process::command(&program, &words[1..]).dir(&job.folder).full_env(&job.environment);
            anyhow::ensure!(!self.is_interrupted(), "interrupted");
            let child = command.stderr_to_stdout().stdout_file(log.try_clone()?).start()?;
            loop {
                match child.wait_timeout(Duration::from_millis(100))? {
                    Some(output) if output.status.success() => return Ok(()),
                    Some(output) => bail!("{}", output.status),
                    None if self.is_interrupted() => child.kill()?,
                    None => {}
                }
            }
        });
        run().inspect_err(|_| self.stop()).with_context(|| format!("`{name}` failed"))
    }
}

fn quoted(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    if word.is_empty() || word.contains([' ', '\n', '"']) { format!("{word:?}") } else { word.into_owned() }
}

fn tail(log: &Path) -> std::io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].iter().map(|line| format!("| {line}\n")).collect())
}
