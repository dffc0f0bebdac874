//! A command together with every process that descends from it. None outlives its [`Family`].
//!
//! On Linux a keeper process ends them, even if the forge is killed, and on Windows a job object does. Elsewhere, and
//! in a program that cannot be its own keeper, a process group does so while the forge lives.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::Environment;
use crate::system::runs::Run;

/// What to start.
pub struct Launch<'a> {
    /// The program's file.
    pub program: &'a Path,
    /// Its arguments.
    pub arguments: &'a [OsString],
    /// Where it runs.
    pub folder: &'a Path,
    /// Its whole environment.
    pub environment: &'a Environment,
    /// Takes its standard output and error.
    pub log: &'a File,
    /// The run that it is part of. A keeper holds that open until the last process has ended.
    pub run: &'a Run,
}

impl Launch<'_> {
    pub(super) fn command(&self, program: &Path) -> io::Result<Command> {
        let mut command = Command::new(program);
        command.current_dir(self.folder).env_clear().envs(self.environment).stderr(self.log.try_clone()?);
        Ok(command)
    }
}

/// A running command. Dropping it ends all its processes, and waits for that.
pub struct Family(Kind);

enum Kind {
    #[cfg(target_os = "linux")]
    Kept(super::keeper::Kept),
    Direct(Direct),
}

impl Family {
    /// Starts the command, which reads nothing.
    pub fn start(launch: &Launch<'_>) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if super::keeper::is_available() {
            return super::keeper::Kept::start(launch).map(Kind::Kept).map(Self);
        }
        let mut command = launch.command(launch.program)?;
        command.args(launch.arguments).stdin(Stdio::null()).stdout(launch.log.try_clone()?);
        Direct::start(&mut command).map(Kind::Direct).map(Self)
    }

    /// The command's own exit status, if it ends within `time`.
    pub fn wait(&mut self, time: Duration) -> io::Result<Option<ExitStatus>> {
        match &mut self.0 {
            #[cfg(target_os = "linux")]
            Kind::Kept(kept) => kept.wait(time),
            Kind::Direct(direct) => direct.wait(time),
        }
    }
}

struct Direct {
    child: Child,
    #[cfg(windows)]
    job: super::job::Job,
}

impl Direct {
    #[cfg(unix)]
    fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self { child: std::os::unix::process::CommandExt::process_group(command, 0).spawn()? })
    }

    #[cfg(windows)]
    fn start(command: &mut Command) -> io::Result<Self> {
        let job = super::job::Job::new()?;
        Ok(Self { child: job.spawn(command)?, job })
    }

    fn wait(&mut self, time: Duration) -> io::Result<Option<ExitStatus>> {
        let deadline = Instant::now() + time;
        loop {
            match self.child.try_wait()? {
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
                status => return Ok(status),
            }
        }
    }
}

impl Drop for Direct {
    fn drop(&mut self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::KILL,
        );
        #[cfg(windows)]
        self.job.end();
        let _ = self.child.wait();
    }
}
