//! `d4r doctor`: runs the gates in order, each in a process of its own, and reports. `docs/players/doctor.md` is the manual.
//!
//! | Module | Job |
//! |---|---|
//! | `gates` | the table of gates, and their work |
//! | `gate`, `context`, `probe` | what a gate is, what it is given, and the probe kernels' CPU results |
//! | `options`, `parts` | what the user chose, and the files under test |
//! | `runner`, `journal`, `dump`, `system` | a gate's process, what it tells the runner, and its minidump |
//! | `report`, `archive`, `privacy` | the table and the summary; the ZIP; what must not be in either |

mod archive;
mod context;
#[cfg(windows)]
mod dump;
mod gate;
mod gates;
mod journal;
mod options;
mod parts;
mod privacy;
mod probe;
mod report;
mod runner;
#[cfg(windows)]
mod system;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::Args;
use clap::builder::PossibleValuesParser;

use self::context::Context;
use self::gate::{Gate, Kind, Status, Stop, Verdict};
use self::gates::GATES;
use self::options::Options;
use self::parts::{Part, Parts};
use self::privacy::Privacy;
use self::runner::Runner;
#[cfg(windows)]
use self::system::system_function;
use crate::supplies::Supplies;
use crate::{Result, files};

#[derive(Args)]
pub struct Arguments {
    /// The folder for summary.json, the logs and the ZIP
    #[arg(long, value_name = "DIR", default_value = "d4r-doctor")]
    out: PathBuf,
    /// Test what is installed in this game, and say whether DLSS ran in it
    #[arg(long, value_name = "GAME")]
    game: Option<PathBuf>,
    #[command(flatten)]
    supplies: Supplies,
    /// Only these gates, and those that they need
    #[arg(long, value_name = "GATE", value_delimiter = ',', value_parser = gate_names())]
    only: Vec<String>,
    /// Multiplies every time limit
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = factor)]
    time_scale: f64,
    #[command(flatten)]
    options: Options,
    /// For the runner: be this gate's process. The values are its name, its folder and the scratch folder.
    #[arg(long, hide = true, num_args = 3)]
    child: Vec<PathBuf>,
}

impl Arguments {
    /// What `d4r doctor --game GAME` does, with the results in the dist's folder, where a player finds them.
    pub fn for_game(game: &Path, dist: &Path) -> Self {
        #[derive(clap::Parser)]
        struct Line {
            #[command(flatten)]
            arguments: Arguments,
        }
        let Line { arguments } = clap::Parser::parse_from(["doctor"]);
        let supplies = Supplies { dist: Some(dist.into()), ..Supplies::default() };
        Self { out: dist.join(&arguments.out), game: Some(game.into()), supplies, ..arguments }
    }
}

fn gate_names() -> PossibleValuesParser {
    PossibleValuesParser::new(GATES.iter().map(|gate| gate.name))
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor| (0.001..=1000.0).contains(factor)).ok_or("expected a number from 0.001 to 1000")
}

/// The gates of this run, in order.
fn chosen(only: &[String], options: &Options, parts: &Parts) -> Vec<&'static Gate> {
    let mut chosen: Vec<&Gate> = Vec::new();
    for gate in GATES.iter().rev() {
        let is_asked =
            if only.is_empty() { (gate.is_wanted)(options, parts) } else { only.iter().any(|name| name == gate.name) };
        if is_asked || chosen.iter().any(|later| later.needs.contains(&gate.name)) {
            chosen.insert(0, gate);
        }
    }
    chosen
}

/// A folder that no earlier run has, so that none is overwritten.
fn new_run(out: &Path) -> Result<PathBuf> {
    files::create_folder(out)?;
    let folders = (1..).map(|number| out.join(format!("d4r-report-{number}")));
    for folder in folders.filter(|folder| !folder.with_extension("zip").exists()) {
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map_err(files::failed("create", &folder)).map(|()| folder.clone()),
        }
    }
    unreachable!("numbers do not end")
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let Arguments { out: top, game, supplies, only, time_scale, options, child } = arguments;
    if let [name, folder, scratch] = &child[..] {
        return runner::be_child(name, folder, scratch, options);
    }
    let (parts, privacy, top) =
        (Parts::find(&supplies, game.as_deref())?, Privacy::of_this_user(), files::absolute(&top)?);
    let scratch = tempfile::Builder::new()
        .prefix("d4r-doctor")
        .tempdir()
        .map_err(files::failed("create a folder in", &std::env::temp_dir()))?;
    let folder = new_run(&top)?;
    let runner = Runner { options: &options, parts: &parts, folder: &folder, scratch: scratch.path(), time_scale };

    let mut outcomes = Vec::new();
    for gate in chosen(&only, &options, &parts) {
        let outcome = runner.run(gate, &outcomes)?;
        // The files are the result, so a reader that has gone away does not stop the run.
        let _ = write!(out, "{}", report::row(&outcome, &privacy)).and_then(|()| out.flush());
        outcomes.push(outcome);
    }

    let summary = format!("{:#}\n", privacy.json(report::summary(&folder, &outcomes)));
    let ending = privacy.text(&report::ending(&outcomes));
    let table = outcomes.iter().map(|outcome| report::row(outcome, &privacy)).collect::<String>();
    files::write(&top.join("summary.json"), summary.as_bytes())?;
    let texts = [("summary.json", summary), ("report.txt", table + &ending)];
    let zip = archive::write(&folder, &texts, &outcomes, parts.get(Part::Game), &privacy)?;
    writeln!(out, "{ending}\nAttach this file: {}", zip.display())?;
    Ok(if outcomes.iter().any(|outcome| outcome.status == Status::Fail) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
