//! The commands that look after a patch series.

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};

use super::{Global, terminal};
use crate::manifest::Source;
use crate::project::Project;
use crate::series::audit;
use crate::system::error::{fail, usage};
use crate::system::report;
use crate::trees::bump::{self, Answer, Stopped};
use crate::trees::{export, undo};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// Text with the summary first, and without the clashing lines
    Brief,
    Json,
    Markdown,
    Html,
}

/// Show which patches survive which upstream revisions
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge audit                                from each pin to the tip of its `track`
  d4r-forge audit up --against v2.0              one revision
  d4r-forge audit up --against v1.0..main        the first-parent commits of a range
  d4r-forge audit --releases                     the releases after each pin
  d4r-forge audit lib --against lib-2.0.tar.gz   an archive, or a folder
  d4r-forge audit --format html > audit.html

The exit status is 1 if a patch conflicts at the last revision.")]
pub struct Audit {
    /// Sources by name [default: all]
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// A revision, a range A..B, a crate version or range, an archive or a folder; may be repeated
    #[arg(long, value_name = "WHAT")]
    against: Vec<String>,
    /// Look at the releases after the pin, and at no other revision
    #[arg(long, conflicts_with = "against")]
    releases: bool,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Short for --format brief
    #[arg(long, conflicts_with = "format")]
    brief: bool,
}

impl Audit {
    pub fn run(self, project: &Project) -> Result<()> {
        let sources: Vec<_> = match self.sources.as_slice() {
            [] => project.manifest.sources.values().collect(),
            names => names.iter().map(|name| project.manifest.source(name)).collect::<Result<_>>()?,
        };
        sources.iter().for_each(|source| crate::sources::releases::warn_of_moved_tag(project, source));
        let audit = match self.releases {
            true => audit::Report::of_releases(project, &sources)?,
            false => audit::Report::new(project, &sources, &self.against)?,
        };
        match if self.brief { Format::Brief } else { self.format } {
            Format::Text => report::result(audit.to_text()),
            Format::Brief => report::result(audit.to_brief()),
            Format::Json => terminal::json(&serde_json::to_string(&audit)?),
            Format::Markdown => terminal::data(audit.to_markdown().as_bytes()),
            Format::Html => terminal::data(audit.to_html().as_bytes()),
        }
        match audit.conflicts() {
            0 => Ok(()),
            count => bail!(
                fail(format!("conflicts at the last revision: {}", report::count(count, "patch")))
                    .hint("`d4r-forge bump SOURCE REV` stops at each conflict for you to resolve")
            ),
        }
    }
}

/// Turn the commits in build/src/SOURCE into the patch files
#[derive(Args)]
#[command(after_help = "\
Example:
  git -C build/src/up commit -am 'Fix the leak'
  d4r-forge export up")]
pub struct Export {
    /// The source [default: the only one]
    source: Option<String>,
}

impl Export {
    pub fn run(self, project: &Project) -> Result<()> {
        let source = chosen(project, self.source.as_deref())?;
        let lines = export::export(project, source)?;
        if lines.is_empty() {
            report::step("up to date:", format_args!("the series of {}", source.name));
        }
        lines.iter().for_each(report::result);
        Ok(())
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Markdown,
}

/// The options that `bump` and `repair` share.
#[derive(Args)]
struct Stops {
    /// Go on, once the conflict is resolved
    #[arg(long = "continue", group = "answer")]
    resume: bool,
    /// Set the current patch aside, keeping its file, and go on
    #[arg(long, group = "answer")]
    skip: bool,
    /// Give up; the resolutions so far go on a branch
    #[arg(long, group = "answer")]
    abort: bool,
    /// Ask again for the conflicts that you have resolved before
    #[arg(long, conflicts_with = "answer")]
    no_rerere: bool,
    /// How to print what became of each patch
    #[arg(long, value_enum, default_value = "text")]
    format: ReportFormat,
}

/// The source of this name, or without one the only source.
pub(super) fn chosen<'a>(project: &'a Project, name: Option<&str>) -> Result<&'a Source> {
    let sources = &project.manifest.sources;
    let only = sources.values().next().filter(|_| sources.len() == 1);
    let unclear = || usage("name a source").suggest("", sources.keys().map(String::as_str));
    name.map_or_else(|| only.with_context(unclear), |name| project.manifest.source(name))
}

impl Stops {
    /// Answers a stop, or else does what `start` does.
    fn run(
        &self,
        global: &Global,
        name: Option<&str>,
        start: impl FnOnce(&Project, &Source) -> Result<bump::Report>,
    ) -> Result<()> {
        let turn = global.turn()?;
        let (project, source) = (&turn.project, name.map(|name| turn.project.manifest.source(name)).transpose()?);
        let outcome = match self {
            Self { abort: true, .. } => return bump::abort(project, source),
            Self { resume: false, skip: false, .. } => start(project, chosen(project, name)?),
            _ if turn.bumped.iter().any(|bumped| name.is_none_or(|name| name == bumped)) => return Ok(()),
            Self { skip, .. } => bump::go_on(project, source, if *skip { Answer::Skip } else { Answer::Resolved }),
        };
        self.show(outcome, "")
    }

    /// Prints the report, which a stop has too. `mood` starts each line of text.
    fn show(&self, outcome: Result<bump::Report>, mood: &str) -> Result<()> {
        let stopped = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Stopped>()).map(|it| &*it.0);
        match (outcome.as_ref().ok().or(stopped), self.format) {
            (None, _) => {}
            (Some(done), ReportFormat::Json) => terminal::json(&serde_json::to_string(done)?),
            (Some(done), ReportFormat::Markdown) => terminal::data(done.to_markdown().as_bytes()),
            (Some(done), ReportFormat::Text) if stopped.is_some() => done.notes.iter().for_each(report::result),
            (Some(done), ReportFormat::Text) => match &done.lines()[..] {
                [] => report::step("up to date:", format_args!("the series of {} at {}", done.source, done.to)),
                lines => lines.iter().for_each(|line| report::result(format_args!("{mood}{line}"))),
            },
        }
        outcome.map(drop)
    }
}

/// Move a pin, and rebase its series
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge bump up v2.0 --dry-run    what would happen
  d4r-forge bump up v2.0
  d4r-forge bump --continue           after resolving a conflict in build/src/up
  d4r-forge bump --skip               go on without that patch
  d4r-forge fetch up --history        upstream's commits in the tree, for git log, blame and cherry-pick")]
pub struct Bump {
    /// The source [default: the only one]
    source: Option<String>,
    /// A git revision, a crate version, or an archive's URL or path [default: the newest that it tracks]
    #[arg(value_name = "REV", conflicts_with = "answer")]
    revision: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long, conflicts_with = "answer")]
    dry_run: bool,
    #[command(flatten)]
    stops: Stops,
}

impl Bump {
    pub(super) fn run(self, global: &Global) -> Result<()> {
        let (name, revision, remembers) = (self.source.as_deref(), self.revision.as_deref(), !self.stops.no_rerere);
        if !self.dry_run {
            return self.stops.run(global, name, |project, source| bump::begin(project, source, revision, remembers));
        }
        let project = global.project()?;
        self.stops.show(bump::preview(&project, chosen(&project, name)?, revision, remembers), "would have ")
    }
}

/// Place the patches that do not fit their pin, stopping at each for you to confirm it
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge repair up
  d4r-forge repair --continue    after checking the placement in build/src/up")]
pub struct Repair {
    /// The source [default: the only one]
    source: Option<String>,
    #[command(flatten)]
    stops: Stops,
}

impl Repair {
    pub(super) fn run(self, global: &Global) -> Result<()> {
        let remembers = !self.stops.no_rerere;
        self.stops.run(global, self.source.as_deref(), |project, source| bump::repair(project, source, remembers))
    }
}

/// Put the manifest, patches and tree back as before the last bump, repair, export or update
#[derive(Args)]
#[command(after_help = "Example:\n  d4r-forge bump up v2.0 && d4r-forge undo")]
pub struct Undo {
    /// Save aside what you have changed since, and go on
    #[arg(long)]
    force: bool,
}

impl Undo {
    pub(super) fn run(self, global: &Global) -> Result<()> {
        let turn = global.turn()?;
        // Running an `undo` again that was cut short must not take back the command before, too.
        let lines = if turn.was_undoing { Vec::new() } else { undo::undo(&turn.project, self.force)? };
        lines.iter().for_each(report::result);
        Ok(())
    }
}
