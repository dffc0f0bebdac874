//! The keeper: a second forge process that stands between the forge and one command.
//!
//! As a subreaper it inherits every orphan below it, so a process that leaves its group or session is still found. It
//! ends them all when its socket to the forge closes, which the kernel also does for a forge that is killed. The
//! command stays in the forge's process group, where Ctrl-C, Ctrl-Z and password prompts work; the keeper leaves it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::Launch;
use crate::system::runs;

/// The first argument of a keeper. The list of runs, the program and its arguments follow.
const ARGUMENT: &str = "--keep-family";
/// How long a process may take to tidy up after SIGTERM, as `make` does.
const GRACE: Duration = Duration::from_secs(2);
/// How often to note that the run goes on, in case the keeper is killed with the forge.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// When to give up on a process that may not be killed, such as another user's.
const PATIENCE: Duration = Duration::from_secs(20);

static CAN_SERVE: AtomicBool = AtomicBool::new(false);

/// Acts as a keeper if this process was started as one. A program that calls this first of all gets keepers.
pub fn serve_if_asked() -> Option<Result<()>> {
    let mut arguments = std::env::args_os().skip(1);
    CAN_SERVE.store(true, Relaxed);
    (arguments.next()? == ARGUMENT).then(|| serve(&Vec::from_iter(arguments)))
}

pub(super) fn is_available() -> bool {
    // In a PID namespace that has not mounted its own, `/proc` numbers processes otherwise.
    let is_ours = |link: std::path::PathBuf| link.as_os_str() == std::process::id().to_string().as_str();
    CAN_SERVE.load(Relaxed) && std::fs::read_link("/proc/self").is_ok_and(is_ours)
}

/// The forge's side.
pub(super) struct Kept {
    keeper: Child,
    socket: UnixStream,
}

impl Kept {
    pub fn start(launch: &Launch<'_>) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = launch.command(Path::new("/proc/self/exe"))?;
        command.arg(ARGUMENT).arg(launch.run.list()).arg(launch.program).args(launch.arguments);
        Ok(Self { keeper: command.stdin(launch.run.lock()?).stdout(OwnedFd::from(theirs)).spawn()?, socket })
    }

    pub fn wait(&mut self, time: Duration) -> io::Result<Option<ExitStatus>> {
        let mut status = [0; 4];
        self.socket.set_read_timeout(Some(time))?;
        match self.socket.read_exact(&mut status) {
            Ok(()) => Ok(Some(ExitStatus::from_raw(i32::from_le_bytes(status)))),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(_) => Err(io::Error::other("it could not be started, or its keeper was killed")),
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        let _ = self.keeper.wait();
    }
}

fn serve(arguments: &[OsString]) -> Result<()> {
    let [list, program, arguments @ ..] = arguments else { anyhow::bail!("a keeper needs a command") };
    process::set_child_subreaper(Some(process::getpid()))?;
    // A signal to every process of this name must not end the keeper first. Unlike an ignored signal, a handler does
    // not pass to the command.
    for signal in [signal_hook::consts::SIGHUP, signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    let socket = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    let child = Command::new(program).args(arguments).stdin(Stdio::null()).stdout(io::stderr()).spawn();
    let command = Pid::from_child(&child.with_context(|| format!("cannot start {}", program.display()))?);
    let _ = process::setpgid(None, None);

    let ((reaping, all_reaped), mut to_forge) = (mpsc::channel::<()>(), socket.try_clone()?);
    std::thread::spawn(move || {
        while let Ok(Some((id, status))) = rustix::io::retry_on_intr(|| process::wait(WaitOptions::empty())) {
            if id == command {
                let _ = to_forge.write_all(&status.as_raw().to_le_bytes());
            }
        }
        drop(reaping);
    });
    let (list, lock) = (Path::new(list), File::from(io::stdin().as_fd().try_clone_to_owned()?));
    socket.set_read_timeout(Some(HEARTBEAT))?;
    let is_quiet = |error: io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
    while (&socket).read(&mut [0]).is_err_and(is_quiet) {
        let _ = runs::extend(list, &lock);
    }

    let (started, mut signal) = (Instant::now(), Some(Signal::TERM));
    while all_reaped.recv_timeout(Duration::from_millis(5)) == Err(RecvTimeoutError::Timeout)
        && started.elapsed() < PATIENCE
    {
        if let Some(signal) = signal.take().or((started.elapsed() > GRACE).then_some(Signal::KILL)) {
            descendants().into_iter().for_each(|id| _ = process::kill_process(id, signal));
        }
    }
    runs::extend(list, &lock)
}

/// Every process below this one, by the parents that `proc_pid_stat(5)` gives.
fn descendants() -> Vec<Pid> {
    let family = |entry: std::fs::DirEntry| {
        let id: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name comes before, in brackets, and may hold anything.
        let parent: i32 = String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((parent, id))
    };
    let mut children: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
    for (parent, id) in std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(family) {
        children.entry(parent).or_default().push(id);
    }
    let (mut found, mut waiting) = (Vec::new(), vec![process::getpid().as_raw_pid()]);
    while let Some(parent) = waiting.pop() {
        let below = children.remove(&parent).unwrap_or_default();
        found.extend(below.iter().copied().filter_map(Pid::from_raw));
        waiting.extend(below);
    }
    found
}
