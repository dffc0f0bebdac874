//! The commands that lead from the manifest to a dist.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{Selection, terminal};
use crate::builds;
use crate::builds::{clean, status};
use crate::project::Project;
use crate::system::report;
use crate::trees::prepare::{self, OnWork};
use crate::trees::{fetch, history};

/// Fetch, verify and patch sources into build/src/NAME
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge prepare                the default profile's sources
  d4r-forge prepare up --force     save the edits in build/src/up, and start over")]
pub struct Prepare {
    #[command(flatten)]
    selection: Selection,
    /// Save edits, new files and commits aside, then overwrite them
    #[arg(long)]
    force: bool,
}

impl Prepare {
    pub fn run(self, project: &Project) -> Result<()> {
        let sources = self.selection.sources(project)?;
        if sources.is_empty() {
            report::step("nothing to prepare:", "the profile uses no source");
        }
        let on_work = if self.force { OnWork::Save } else { OnWork::Stop };
        sources.into_iter().try_for_each(|source| prepare::prepare(project, source, on_work).map(drop))
    }
}

/// Build what is stale, and lay out dist/PROFILE
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge build
  d4r-forge build --profile full -j 4
  D4R_FORGE_REMOTE_CACHE=/mnt/team/cache d4r-forge build --push")]
pub struct Build {
    /// The profile [default: the manifest's]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    /// How many commands run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Also upload the sources and clean results to $D4R_FORGE_REMOTE_CACHE, which every build reads
    #[arg(long)]
    push: bool,
}

impl Build {
    pub fn run(self, project: &Project) -> Result<()> {
        let profile = project.manifest.profile(self.profile.as_deref())?;
        let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let cache = project.cache.clone();
        let cache = if self.push { cache.pushing(project.offline)? } else { cache };
        builds::build(&Project { cache, ..project.clone() }, profile, jobs)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Show each source and component: missing, ready, edited or stale, and why
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge status
  d4r-forge status --profile runtime --format json")]
pub struct Status {
    /// Only this profile [default: everything in the manifest]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Status {
    pub fn run(self, project: &Project) -> Result<()> {
        let profile = self.profile.as_deref().map(|name| project.manifest.profile(Some(name))).transpose()?;
        let status = status::Status::of(project, profile)?;
        match self.format {
            Format::Text => report::result(status.to_text()),
            Format::Json => terminal::json(&serde_json::to_string_pretty(&status)?),
        }
        Ok(())
    }
}

/// Fill the cache, so that --offline works later
#[derive(Args)]
#[command(after_help = "Example:\n  d4r-forge fetch --profile full && d4r-forge build --profile full --offline")]
pub struct Fetch {
    #[command(flatten)]
    selection: Selection,
    /// Also give the prepared trees upstream's history, for git log, blame and cherry-pick
    #[arg(long)]
    pub(super) history: bool,
}

impl Fetch {
    pub fn run(self, project: &Project) -> Result<()> {
        for source in self.selection.sources(project)? {
            fetch::source(project, source)?;
            crate::sources::releases::warn_of_moved_tag(project, source);
            if self.history && (source.pin.repository().is_some() || !self.selection.sources.is_empty()) {
                history::fetch(project, source)?;
            }
        }
        if self.selection.sources.is_empty() && !project.offline {
            let profile = project.manifest.profile(self.selection.profile.as_deref())?;
            let components = project.manifest.build_order(&profile.components);
            components.into_iter().try_for_each(|component| fetch::dependencies(project, component))?;
        }
        Ok(())
    }
}

/// Remove dist/, the build folders, and prepared trees that hold no work
#[derive(Args)]
#[command(after_help = "Example:\n  d4r-forge clean --cache")]
pub struct Clean {
    /// Also empty the cache, which all of this user's projects share
    #[arg(long)]
    cache: bool,
    /// Move trees that hold work to build/saved
    #[arg(long)]
    force: bool,
}

impl Clean {
    pub fn run(self, project: &Project) -> Result<()> {
        crate::updates::remove_workshop(project)?;
        if self.cache {
            super::cache::empty(&project.cache)?;
        }
        clean::clean(project, self.force)
    }
}
