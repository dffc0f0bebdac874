//! The commands that keep a stack current.

use std::ffi::OsString;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::series::chosen;
use super::{Global, terminal};
use crate::manifest::Source;
use crate::project::Project;
use crate::system::disk::At;
use crate::system::error::{fail, usage};
use crate::system::report;
use crate::updates::{self, Check, Start, Workshop, bisect, outdated, update};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
}

impl Format {
    fn show<R: Serialize>(self, report: &R, text: fn(&R) -> String, markdown: fn(&R) -> String) -> Result<()> {
        match self {
            Self::Text => report::result(text(report)),
            Self::Json => terminal::json(&serde_json::to_string(report)?),
            Self::Markdown => terminal::data(markdown(report).as_bytes()),
        }
        Ok(())
    }
}

/// The options of the commands that build at other revisions.
#[derive(Args)]
struct Checking {
    /// The profile to build [default: the manifest's if that uses the source, or else the components that do]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    /// How many commands run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// A test to run in the source's tree after the build
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Checking {
    fn into_check(self) -> Check {
        let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        Check { profile: self.profile, jobs, command: self.command, output: None }
    }
}

/// The sources of these names, or else all.
fn named<'a>(project: &'a Project, names: &[String]) -> Result<Vec<&'a Source>> {
    match names {
        [] => Ok(project.manifest.sources.values().collect()),
        names => names.iter().map(|name| project.manifest.source(name)).collect(),
    }
}

/// A source and a revision from up to two words. If there is only one source, it need not be named.
fn source_and_revision<'a>(
    project: &'a Project,
    [first, second]: [Option<&'a str>; 2],
) -> Result<(&'a Source, Option<&'a str>)> {
    let sources = &project.manifest.sources;
    match first.filter(|word| second.is_none() && sources.len() == 1 && !sources.contains_key(*word)) {
        Some(revision) => Ok((chosen(project, None)?, Some(revision))),
        None => Ok((chosen(project, first)?, second)),
    }
}

/// Fails if there are sources without an answer.
fn ensure_answered<'a>(failed: impl Iterator<Item = &'a String>) -> Result<()> {
    let failed = report::some_of(failed, 12, ", ");
    ensure!(failed.is_empty(), fail(format!("there is no answer for {failed}")));
    Ok(())
}

/// Show each source's newest release, and whether the series takes it
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge outdated
  d4r-forge outdated up --format json")]
pub struct Outdated {
    /// Sources by name [default: all]
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Outdated {
    pub fn run(self, project: &Project) -> Result<()> {
        let table = outdated::Report::of(project, &named(project, &self.sources)?);
        self.format.show(&table, outdated::Report::to_text, outdated::Report::to_markdown)?;
        ensure_answered(table.sources.iter().filter(|row| row.error.is_some()).map(|row| &row.name))
    }
}

/// Build at another revision and run a test there, in a folder of its own
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge try up v2.0
  d4r-forge try up main -- make check

The project does not change. The exit status is 1 if the series conflicts, or the build or the command fails.")]
pub struct Try {
    /// The source; may be left out if it is the only one
    source: String,
    /// As for bump: a git revision, a version, or an archive's URL or path
    #[arg(value_name = "REV")]
    revision: Option<String>,
    /// Build on what the last try has left, and not from clean
    #[arg(long)]
    incremental: bool,
    #[command(flatten)]
    checking: Checking,
}

impl Try {
    pub fn run(self, project: &Project) -> Result<()> {
        let (source, revision) = source_and_revision(project, [Some(&self.source), self.revision.as_deref()])?;
        let revision =
            revision.context(usage("name a revision").hint(format!("`d4r-forge try {} REV`", source.name)))?;
        let check = Check { output: Some(terminal::output()?), ..self.checking.into_check() };
        let start = if self.incremental { Start::Incremental } else { Start::Clean };
        let verdict = updates::try_revision(&Workshop::open(project, &check)?, source, revision, start)?;
        // Standard output is the command's.
        if check.command.is_empty() {
            report::result(verdict)
        } else {
            report::step("passed:", verdict)
        }
        Ok(())
    }
}

/// Find the first upstream commit at which the build or a test fails
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge bisect up                             from the pin to the tip of its `track`
  d4r-forge bisect up v1.9..v1.10 -- make check

Commits at which the series conflicts, or the command exits with 125, are skipped. After an interruption, the same
command goes on. The exit status is 0 when there is an answer, even if that is a bad commit.")]
pub struct Bisect {
    /// The source [default: the only one]
    source: Option<String>,
    /// A..B as for audit, or one revision for all from the pin to it
    range: Option<String>,
    /// Search the releases after the pin, and not commits
    #[arg(long, conflicts_with = "range")]
    releases: bool,
    /// Build each revision from clean, for a build system that misses changes
    #[arg(long)]
    clean: bool,
    /// Forget the verdicts of an interrupted search
    #[arg(long)]
    restart: bool,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    checking: Checking,
}

impl Bisect {
    pub fn run(self, project: &Project) -> Result<()> {
        let (source, range) = source_and_revision(project, [self.source.as_deref(), self.range.as_deref()])?;
        ensure!(range.is_none() || !self.releases, usage("`--releases` takes no range"));
        let start = if self.clean { Start::Clean } else { Start::Incremental };
        let options = bisect::Options { range, releases: self.releases, start, restart: self.restart };
        let found = bisect::bisect(&Workshop::open(project, &self.checking.into_check())?, source, &options)?;
        self.format.show(&found, bisect::Report::to_text, bisect::Report::to_markdown)
    }
}

/// Bump each source to its newest release that takes the series and builds
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge update
  d4r-forge update up --format markdown -- make check > request.md

It prints the text of a pull request. A release that is blocked is no error. `d4r-forge undo` takes it all back.")]
pub struct Update {
    /// Sources by name [default: all]
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// Build and report, but change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not search for the commit that breaks the next release's build
    #[arg(long)]
    no_bisect: bool,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also write it to this file, as Markdown
    #[arg(long, value_name = "FILE")]
    request: Option<std::path::PathBuf>,
    #[command(flatten)]
    checking: Checking,
}

impl Update {
    pub(super) fn run(self, global: &Global) -> Result<()> {
        let project = &if self.dry_run { global.project()? } else { global.turn()?.project };
        let (sources, check) = (named(project, &self.sources)?, self.checking.into_check());
        // The builds may take hours.
        if let Some(file) = &self.request {
            let has_place = std::path::absolute(file)?.parent().is_some_and(|it| it.is_dir()) && !file.is_dir();
            let nowhere = usage(format!("cannot write {}", file.display())).hint("name a file in a folder that exists");
            ensure!(has_place, nowhere);
        }
        let workshop = Workshop::open(project, &check)?;
        let update = update::Update::find(&workshop, &sources, !self.no_bisect)?;
        if self.dry_run {
            report::step("note:", "this is a dry run, and nothing was changed");
        } else {
            update.write(&workshop, &global.turn()?.project)?;
        }
        self.format.show(&update.report, update::Report::to_text, update::Report::to_markdown)?;
        if let Some(file) = &self.request {
            std::fs::write(file, update.report.to_markdown()).at("write", file)?;
        }
        ensure_answered(update.report.sources.iter().filter(|row| row.error.is_some()).map(|row| &row.name))
    }
}
