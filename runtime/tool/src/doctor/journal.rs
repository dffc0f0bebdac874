//! What a gate's process tells the runner: a file with one JSON array on each line.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::{Kind, Status, Verdict};
use crate::{Result, files};

pub enum Entry {
    Step(String),
    Fact(String, Value),
    /// A label and its text.
    Headline(String, String),
    /// A reason and its remedy.
    Warning(String, String),
    RanOn(String, Kind),
    Preview(String),
    /// The last one: the status, the reason and any remedy.
    Verdict(Status, String, Option<String>),
}

impl From<Verdict> for Entry {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Ok(reason) => Self::Verdict(Status::Pass, reason, None),
            Err(stop) => Self::Verdict(stop.status, stop.reason, stop.remedy),
        }
    }
}

impl Entry {
    fn to_json(&self) -> Value {
        match self {
            Self::Step(doing) => json!(["step", doing]),
            Self::Fact(key, value) => json!(["fact", key, value]),
            Self::Headline(label, text) => json!(["headline", label, text]),
            Self::Warning(reason, remedy) => json!(["warning", reason, remedy]),
            Self::RanOn(name, kind) => json!(["ran-on", name, kind.name()]),
            Self::Preview(file) => json!(["preview", file]),
            Self::Verdict(status, reason, remedy) => json!([status.name(), reason, remedy]),
        }
    }

    fn parse(line: &str) -> Option<Self> {
        let line: Value = serde_json::from_str(line).ok()?;
        let (first, second) = (line[1].as_str()?.to_owned(), line[2].as_str().map(str::to_owned));
        Some(match line[0].as_str()? {
            "step" => Self::Step(first),
            "fact" => Self::Fact(first, line[2].clone()),
            "headline" => Self::Headline(first, second?),
            "warning" => Self::Warning(first, second?),
            "ran-on" => Self::RanOn(first, Kind::ALL.into_iter().find(|kind| line[2] == kind.name())?),
            "preview" => Self::Preview(first),
            word => Self::Verdict(Status::ALL.into_iter().find(|status| status.name() == word)?, first, second),
        })
    }
}

/// The writing end.
pub struct Journal(File);

impl Journal {
    pub fn create(path: &Path) -> Result<Self> {
        File::create(path).map(Self).map_err(files::failed("create", path))
    }

    /// A lost warning would turn into a clean pass, so a failure to write ends the gate.
    pub fn write(&self, entry: Entry) {
        if let Err(error) = (&self.0).write_all(format!("{}\n", entry.to_json()).as_bytes()) {
            eprintln!("doctor: cannot report to the runner: {error}");
            std::process::exit(1);
        }
    }
}

/// All whole entries so far.
pub fn read(path: &Path) -> Vec<Entry> {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).lines().filter_map(Entry::parse).collect()
}
