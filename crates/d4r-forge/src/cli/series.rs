//! The commands that look after a patch series.

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::{Global, terminal};
use crate::project::Project;
use crate::series::audit;
use crate::system::error::fail;
use crate::system::report;
use crate::trees::{bump, export};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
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
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Audit {
    pub fn run(self, project: &Project) -> Result<()> {
        let sources: Vec<_> = match self.sources.as_slice() {
            [] => project.manifest.sources.values().collect(),
            names => names.iter().map(|name| project.manifest.source(name)).collect::<Result<_>>()?,
        };
        let audit = audit::Report::new(project, &sources, &self.against)?;
        match self.format {
            Format::Text => report::result(audit.to_text()),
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
    /// The source
    source: String,
}

impl Export {
    pub fn run(self, project: &Project) -> Result<()> {
        let source = project.manifest.source(&self.source)?;
        let lines = export::export(project, source)?;
        if lines.is_empty() {
            report::step("up to date:", format_args!("the series of {}", source.name));
        }
        lines.iter().for_each(report::result);
        Ok(())
    }
}

/// Move a pin, and rebase its series
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge bump up v2.0 --dry-run    what would happen
  d4r-forge bump up v2.0
  d4r-forge bump --continue           after resolving a conflict in build/src/up")]
pub struct Bump {
    /// The source
    #[arg(required_unless_present_any = ["resume", "abort"])]
    source: Option<String>,
    /// A git revision, a crate version, or an archive's URL or path [default: the newest that it tracks]
    #[arg(value_name = "REV", conflicts_with_all = ["resume", "abort"])]
    revision: Option<String>,
    /// Say what would happen, and change nothing
    #[arg(long, conflicts_with_all = ["resume", "abort"])]
    dry_run: bool,
    /// Go on, once the conflict is resolved
    #[arg(long = "continue", conflicts_with = "abort")]
    resume: bool,
    /// Give up, and go back to the old pin
    #[arg(long)]
    abort: bool,
}

impl Bump {
    pub(super) fn run(self, global: &Global) -> Result<()> {
        let turn = (!self.dry_run).then(|| global.turn()).transpose()?;
        let project = &turn.as_ref().map_or_else(|| global.project(), |turn| Ok(turn.project.clone()))?;
        let source = self.source.as_deref().map(|name| project.manifest.source(name)).transpose()?;
        let is_meant = |name: &String| source.is_none_or(|source| source.name == *name);
        let lines = match source {
            _ if self.resume && turn.iter().flat_map(|turn| &turn.bumped).any(is_meant) => Vec::new(),
            _ if self.abort => return bump::abort(project, source),
            Some(source) if !self.resume => bump::start(project, source, self.revision.as_deref(), self.dry_run)?,
            _ => bump::resume(project, source)?,
        };
        lines.iter().for_each(report::result);
        Ok(())
    }
}
