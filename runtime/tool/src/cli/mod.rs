//! The command line. Results go to standard output, and errors to standard error.

mod bench;
mod captures;
mod check;
mod cost;
mod estimate;
mod explorer;
mod games;
mod guide;
mod install;
pub(crate) mod options;
mod ptx;
mod replay;
mod scan;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::install::cards;
use crate::{Error, Result, doctor};

/// Tests this machine, installs d4r into a game, and works on d4r's native kernels
#[derive(Parser)]
#[command(name = "d4r", version, after_help = "Exit status: 0 success, 1 the work or a check failed, 2 wrong usage.")]
struct Arguments {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Test this machine gate by gate, and write a report
    Doctor(doctor::Arguments),
    /// Ask the way through an install, as a double click in Explorer does
    Guide(guide::Arguments),
    /// List the Steam, Epic and GOG games that have DLSS, and the state of d4r in each
    Games(games::Arguments),
    /// Put d4r into a game's folder, and keep what it replaces
    Install(install::Install),
    /// Restore a game's folder
    Uninstall(install::Uninstall),
    /// Run a K or M vector set on the CPU reference, the simulator or a card
    Check(check::Arguments),
    /// Show each layer's resources and modelled cycles, and estimate its time on a card
    Cost(cost::Arguments),
    /// Time the layers on a card
    Bench(bench::Arguments),
    /// Run a captured launch, and save its allocations
    Replay(replay::Arguments),
    /// Work on a PTX module
    #[command(subcommand)]
    Ptx(ptx::Command),
    /// List a library's PTX modules, and write d4r-kernels.txt for its K and M layers
    Scan(scan::Arguments),
    #[command(name = cards::SUBCOMMAND, hide = true)]
    ListCards { hip: PathBuf },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Some(start) = explorer::start() else { return finish(run(Arguments::parse(), &mut io::stdout().lock())) };
    // The window closes with the process, so it must outlast an error and a panic too.
    let _window = explorer::OpenWindow;
    let arguments = guide::Arguments { game: start.dropped, dist: None };
    finish(guide::run(arguments, &mut io::stdin().lock(), &mut io::stdout().lock()))
}

fn finish(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        // A reader that has gone away, such as `head`, needs no message.
        if !matches!(&error, Error::Output(reason) if reason.kind() == ErrorKind::BrokenPipe) {
            eprintln!("error: {error}");
        }
        if let Some(hint) = error.hint() {
            eprintln!("hint: {hint}");
        }
        ExitCode::from(if matches!(error, Error::Usage(_)) { 2 } else { 1 })
    })
}

fn run(arguments: Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    if let Some(folder) = arguments.folder {
        let wrong = |reason| Error::Usage(format!("cannot enter {}: {reason}", folder.display()));
        std::env::set_current_dir(&folder).map_err(wrong)?;
    }
    match arguments.command {
        Command::Doctor(arguments) => doctor::run(arguments, out),
        Command::Guide(arguments) => guide::run(arguments, &mut io::stdin().lock(), out),
        Command::Games(arguments) => games::run(&arguments, out),
        Command::Install(arguments) => install::install(arguments, out),
        Command::Uninstall(arguments) => install::uninstall(&arguments, out),
        Command::Check(arguments) => check::run(&arguments, out),
        Command::Cost(arguments) => cost::run(&arguments, out),
        Command::Bench(arguments) => bench::run(&arguments, out),
        Command::Replay(arguments) => replay::run(&arguments, out),
        Command::Ptx(command) => ptx::run(&command, out),
        Command::Scan(arguments) => scan::run(&arguments, out),
        Command::ListCards { hip } => cards::list(&hip, out).map(|()| ExitCode::SUCCESS),
    }
}
