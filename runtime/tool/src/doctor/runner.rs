//! Runs a gate in a process of its own, so that a crash or a hang is a result.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use d4r_settings::variable;
use serde_json::{Map, Value};

use super::journal::{self, Entry, Journal};
use super::parts::PARTS;
use super::privacy::quotes_code;
use super::{Context, GATES, Gate, Kind, Options, Part, Parts, Status};
use crate::files::{self, failed};
use crate::{Error, Result};

pub const LOG: &str = "output.log";
pub const DUMP: &str = "crash.dmp";
const JOURNAL: &str = "journal.jsonl";
const POLL: Duration = Duration::from_millis(10);
/// A process that is stuck in a driver may outlast its killing.
const GRACE: Duration = Duration::from_secs(10);

/// These would write NVIDIA's code or weights to disk, or switch off what is tested.
const WITHHELD: [&str; 6] = [
    variable::CUDA_REPLAY_DUMP_DIR,
    variable::ZLUDA_DUMP_PTX_DIR,
    variable::ZLUDA_DUMP_DIR,
    "ZLUDA_LOG_DIR",
    variable::D3D12_COMMAND_BACKEND,
    variable::FORMAT_MODULE,
];

/// All that is known of a gate once it has ended.
pub struct Outcome {
    pub gate: &'static Gate,
    pub status: Status,
    pub reason: String,
    pub remedy: Option<String>,
    pub warnings: Vec<(String, String)>,
    pub ran_on: Vec<(String, Kind)>,
    pub headlines: Vec<(String, String)>,
    pub facts: Map<String, Value>,
    pub previews: Vec<String>,
    pub seconds: f64,
}

impl Outcome {
    fn new(gate: &'static Gate, status: Status, reason: String) -> Self {
        let (remedy, warnings, ran_on, headlines, facts, previews, seconds) = Default::default();
        Self { gate, status, reason, remedy, warnings, ran_on, headlines, facts, previews, seconds }
    }

    /// The least real thing that it ran on.
    pub fn kind(&self) -> Option<Kind> {
        self.ran_on.iter().map(|(_, kind)| *kind).max()
    }
}

pub struct Runner<'a> {
    pub options: &'a Options,
    pub parts: &'a Parts,
    pub folder: &'a Path,
    pub scratch: &'a Path,
    pub time_scale: f64,
}

impl Runner<'_> {
    pub fn run(&self, gate: &'static Gate, earlier: &[Outcome]) -> Result<Outcome> {
        let is_unmet = |one: &&Outcome| gate.needs.contains(&one.gate.name) && !one.status.has_passed();
        if let Some(unmet) = earlier.iter().find(is_unmet) {
            return Ok(Outcome::new(gate, Status::Skip, format!("it needs `{}`, which did not pass", unmet.gate.name)));
        }
        let (folder, start) = (self.folder.join(gate.name), Instant::now());
        let limit = Duration::from_secs(gate.seconds.into()).mul_f64(self.time_scale);
        let mut child = self.start(gate, &folder)?;
        let trouble = watch(&mut child, &folder, limit).map_err(failed("wait for the gate in", &folder))?;

        let mut outcome = Outcome::new(gate, Status::Fail, String::new());
        let (mut doing, mut has_verdict) = ("starting".to_owned(), false);
        for entry in journal::read(&folder.join(JOURNAL)) {
            match entry {
                Entry::Step(step) => doing = step,
                Entry::Fact(key, value) => drop(outcome.facts.insert(key, value)),
                Entry::Headline(label, text) => outcome.headlines.push((label, text)),
                Entry::Warning(reason, remedy) => outcome.warnings.push((reason, remedy)),
                Entry::RanOn(name, kind) => outcome.ran_on.push((name, kind)),
                Entry::Preview(file) => outcome.previews.push(file),
                Entry::Verdict(status, reason, remedy) => {
                    (outcome.status, outcome.reason, outcome.remedy, has_verdict) = (status, reason, remedy, true);
                }
            }
        }
        // A gate that has failed keeps its own reason, whatever became of its process.
        let trouble = trouble.or_else(|| (!has_verdict).then(|| "ended with no result".into()));
        if let Some(trouble) = trouble.filter(|_| !has_verdict || outcome.status != Status::Fail) {
            let doing = if has_verdict { "closing its libraries" } else { &doing };
            (outcome.status, outcome.reason, outcome.remedy) =
                (Status::Fail, format!("it {trouble} while {doing}"), None);
        }
        match outcome.status {
            Status::Fail => drop(outcome.remedy.get_or_insert_with(|| gate.remedy.into())),
            Status::Pass if !outcome.warnings.is_empty() => outcome.status = Status::Warn,
            _ => {}
        }
        if gate.loads_nvidia && outcome.status == Status::Fail && quotes_code(&outcome.reason) {
            outcome.reason = "the reason may quote NVIDIA's code, so it is only in the gate's own folder".into();
        }
        outcome.ran_on.dedup();
        outcome.seconds = start.elapsed().as_secs_f64();
        Ok(outcome)
    }

    fn start(&self, gate: &Gate, folder: &Path) -> Result<Child> {
        files::create_folder(folder)?;
        let (program, log) = (env::current_exe().map_err(failed("find", "d4r".as_ref()))?, folder.join(LOG));
        let log = File::create(&log).and_then(|file| Ok((file.try_clone()?, file))).map_err(failed("create", &log))?;
        let mut command = Command::new(&program);
        command.args(["doctor", "--child", gate.name]).args([folder, self.scratch]).args(self.options.arguments());
        command
            .current_dir(self.scratch)
            .stdin(Stdio::null())
            .stdout(log.0)
            .stderr(log.1)
            .env(variable::DIAG_DIR, folder);
        for name in WITHHELD {
            command.env_remove(name);
        }
        // These report the user's own settings, so they get them unchanged.
        let loads_parts = !["files", "game"].contains(&gate.name);
        for row in &PARTS {
            let Some(path) = self.parts.get(row.part) else { continue };
            command.env(row.carrier(), path).envs(row.variable.filter(|_| loads_parts).map(|name| (name, path)));
        }
        // As the installed shim does.
        if let Some(root) = self.parts.get(Part::Hip).filter(|_| loads_parts) {
            let own = [
                Some(root.join("bin")),
                self.parts.get(Part::Sdk).map(|sdk| sdk.join("bin")),
                self.parts.get(Part::Zluda).and_then(Path::parent).map(PathBuf::from),
            ];
            let old = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths(own.into_iter().flatten().chain(env::split_paths(&old)));
            command.env(variable::HIP_PATH, root).env("PATH", path.unwrap_or(old));
        }
        command.spawn().map_err(failed("start", &program))
    }
}

/// Waits for a gate's process, and ends it after a crash or at the limit. Returns what went wrong, as a verb.
fn watch(child: &mut Child, folder: &Path, limit: Duration) -> io::Result<Option<String>> {
    let start = Instant::now();
    let trouble = loop {
        if let Some(status) = child.try_wait()? {
            return Ok(described(status));
        }
        let is_late = start.elapsed() > limit;
        #[cfg(windows)]
        if let Some(code) = super::dump::take(child, folder, is_late) {
            break format!("crashed with {code:#010X}");
        }
        if is_late {
            break format!("gave no answer for {} s", limit.as_secs_f32());
        }
        thread::sleep(POLL);
    };
    let _ = (folder, child.kill());
    let killed = Instant::now();
    while child.try_wait()?.is_none() && killed.elapsed() < GRACE {
        thread::sleep(POLL);
    }
    Ok(Some(trouble))
}

fn described(status: ExitStatus) -> Option<String> {
    match status.code() {
        Some(0) => None,
        Some(101) => Some("stopped at an internal error".into()),
        Some(code @ ..0) => Some(format!("crashed with {code:#010X}")),
        Some(code) => Some(format!("exited with status {code}")),
        None => Some(format!("crashed with {status}")),
    }
}

/// The gate's side: does the work, and writes the verdict.
pub fn be_child(name: &Path, folder: &Path, scratch: &Path, options: Options) -> Result<ExitCode> {
    let gate = GATES.iter().find(|gate| name == gate.name).ok_or_else(|| Error::Usage("no such gate".into()))?;
    #[cfg(windows)]
    super::dump::arm(folder)?;
    let journal = Journal::create(&folder.join(JOURNAL))?;
    let context =
        Context { options, parts: Parts::inherited(), folder: folder.into(), scratch: scratch.into(), journal };
    context.journal.write((gate.run)(&context).into());
    Ok(ExitCode::SUCCESS)
}
