//! The command line.

mod cache;
mod release;
mod series;
pub(crate) mod terminal;
mod tree;
mod updates;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use crate::builds::link;
use crate::manifest::Source;
use crate::project::cache::Cache;
use crate::project::{Project, transaction};
use crate::system::disk::Lock;
use crate::system::error::{exit_status, usage};
use crate::system::report;
use crate::trees::sequel;

/// Pins upstream sources, applies patch series and builds a reproducible dist.
#[derive(Parser)]
#[command(
    name = "d4r-forge",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  d4r-forge build                  fetch, patch and build the default profile
  d4r-forge status                 what is stale, and why
  d4r-forge -C ../other prepare    patch another project's sources

Exit status: 0 success, 1 the work or a check failed, 2 wrong usage or manifest."
)]
struct Arguments {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

/// The options of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    /// Use the cache and local paths only
    #[arg(long, global = true)]
    offline: bool,
    /// Show no progress
    #[arg(short, long, global = true)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Prepare(tree::Prepare),
    Build(tree::Build),
    Status(tree::Status),
    Dist(release::Dist),
    Verify(release::Verify),
    Reproduce(release::Reproduce),
    Diff(release::Diff),
    #[command(hide = true)]
    ReproduceOnce(release::ReproduceOnce),
    Audit(series::Audit),
    Export(series::Export),
    Bump(series::Bump),
    Repair(series::Repair),
    Undo(series::Undo),
    Outdated(updates::Outdated),
    Try(updates::Try),
    Bisect(updates::Bisect),
    Update(updates::Update),
    Init(crate::series::init::Init),
    Add(crate::series::init::Add),
    Fetch(tree::Fetch),
    Clean(tree::Clean),
    Cache(cache::Cache),
    /// Print the manifest's JSON Schema, for editors
    #[command(after_help = "Example:\n  d4r-forge schema > manifest.schema.json")]
    Schema,
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  d4r-forge completions bash > ~/.local/share/bash-completion/completions/d4r-forge"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::Prepare(command) => command.run(&global.turn()?.project),
            Self::Build(command) => command.run(&global.turn()?.project),
            Self::Status(command) => command.run(&global.project()?),
            Self::Dist(command) => command.run(&global.turn()?.project),
            Self::Verify(command) => command.run(),
            Self::Reproduce(command) => command.run(&global.project()?),
            Self::Diff(command) => command.run(),
            Self::ReproduceOnce(command) => command.run(global.project()?),
            Self::Schema => {
                terminal::data(crate::manifest::SCHEMA.as_bytes());
                Ok(())
            }
            Self::Audit(command) => command.run(&global.project()?),
            Self::Export(command) => command.run(&global.turn()?.project),
            Self::Bump(command) => command.run(global),
            Self::Repair(command) => command.run(global),
            Self::Undo(command) => command.run(global),
            Self::Outdated(command) => command.run(&global.project()?),
            Self::Try(command) => command.run(&global.project()?),
            Self::Bisect(command) => command.run(&global.project()?),
            Self::Update(command) => command.run(global),
            Self::Init(command) => {
                let lines = command.run(&here()?, Cache::from_environment()?, global.offline)?;
                lines.iter().for_each(report::result);
                Ok(())
            }
            Self::Add(command) => {
                command.run(&global.turn()?.project)?.iter().for_each(report::result);
                Ok(())
            }
            Self::Fetch(command) if command.history => command.run(&global.turn()?.project),
            Self::Fetch(command) => command.run(&global.project()?),
            Self::Clean(command) => command.run(&global.turn()?.project),
            Self::Cache(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "d4r-forge", &mut script);
                // clap_complete spells a name with a hyphen in two ways for bash, so no command's options would match.
                terminal::data(&bstr::ByteSlice::replace(&script[..], "d4r__subcmd__forge", "d4r__forge"));
                Ok(())
            }
        }
    }
}

fn here() -> Result<PathBuf> {
    Ok(dunce::simplified(&std::env::current_dir().context("cannot tell the current folder")?).to_owned())
}

/// A project that no other run can change meanwhile.
struct Turn {
    project: Project,
    /// The sources whose bumps an earlier run had all but completed.
    bumped: Vec<String>,
    /// Whether an earlier run had all but completed an `undo`.
    was_undoing: bool,
    _lock: Lock,
}

impl Global {
    fn find(&self) -> Result<Project> {
        Project::find(&here()?, Cache::from_environment()?, self.offline)
    }

    /// The project at or above the current folder, for a command that only reads it. It never sees half a change.
    fn project(&self) -> Result<Project> {
        let project = self.find()?;
        if transaction::is_pending(&project) { Ok(self.turn()?.project) } else { Ok(project) }
    }

    /// The same for a command that changes it, once all that earlier runs have left undone is done.
    fn turn(&self) -> Result<Turn> {
        let (project, _lock) = self.find()?.take()?;
        let was_undoing = sequel::is_undoing(&project);
        let bumped = sequel::catch_up(&project).into_iter().map(String::from).collect();
        Ok(Turn { project, bumped, was_undoing, _lock })
    }
}

/// Which sources a command works on.
#[derive(clap::Args)]
struct Selection {
    /// Sources by name [default: those of the profile]
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// The profile whose sources to take [default: the manifest's]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
}

impl Selection {
    fn sources<'a>(&self, project: &'a Project) -> Result<Vec<&'a Source>> {
        let mut names = std::collections::BTreeSet::from_iter(&self.sources);
        if names.is_empty() || self.profile.is_some() {
            names.extend(&project.manifest.profile(self.profile.as_deref())?.sources);
        }
        names.into_iter().map(|name| project.manifest.source(name)).collect()
    }
}

fn run() -> Result<u8> {
    #[cfg(target_os = "linux")]
    if let Some(served) = crate::system::process::keeper::serve_if_asked() {
        return served.map(|()| 0);
    }
    if let Some(linker) = std::env::var_os(link::VARIABLE)
        && link::is_call(std::env::args_os())
    {
        return link::run(&linker, std::env::args_os().skip(1));
    }
    let Arguments { global, command } = Arguments::parse();
    terminal::set_quiet(global.quiet);
    if let Some(folder) = &global.folder {
        std::env::set_current_dir(folder).with_context(|| usage(format!("cannot change to {}", folder.display())))?;
    }
    command.run(&global).map(|()| 0)
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    terminal::set_quiet(false);
    ExitCode::from(run().unwrap_or_else(|error| {
        report::error(&error);
        crate::trees::bump::Stopped::note_shown(&error);
        exit_status(&error)
    }))
}
