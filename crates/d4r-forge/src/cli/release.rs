//! The commands that make a release, and those that prove one.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use crate::project::Project;
use crate::releases::dist::{self, Options, sign};
use crate::releases::proof::{self, Contents, reproduce};
use crate::system::error::fail;
use crate::system::report;

/// Check dist/PROFILE, and pack it into release archives
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge build && d4r-forge dist
  d4r-forge dist --profile full --sign ~/.minisign/minisign.key")]
pub struct Dist {
    /// The profile [default: the manifest's]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    /// Pack the last build even if it is stale, of an edited source or not from clean, and say so in dist.json
    #[arg(long, visible_alias = "force")]
    allow_dirty: bool,
    /// Sign with this minisign secret key; its password is asked for, or read from D4R_FORGE_KEY_PASSWORD
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
}

impl Dist {
    pub fn run(self, project: &Project) -> Result<()> {
        let profile = project.manifest.profile(self.profile.as_deref())?;
        let key = self.sign.as_deref().map(sign::read_secret_key).transpose()?;
        let files = dist::release(project, profile, &Options { allow_dirty: self.allow_dirty, checks: true, key })?;
        files.iter().for_each(|file| report::result(project.show(file)));
        Ok(())
    }
}

/// Name every changed, missing or extra file of a dist; needs no manifest or network
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge verify dist/all
  d4r-forge verify demo-1.0-all.zip --key minisign.pub")]
pub struct Verify {
    /// A dist's folder or archive
    path: PathBuf,
    /// Also require that PATH.minisig is a signature by this minisign public key: its file, or the key itself
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let shown = self.path.display();
        let signed = self.key.map(|key| sign::check(&self.path, &key)).transpose()?;
        let contents = Contents::read(&self.path)?;
        let findings = proof::verify(&contents)?;
        findings.iter().for_each(report::result);
        if !findings.is_empty() {
            let message = format!("{shown} is not as it was made: {}", report::count(findings.len(), "finding"));
            bail!(fail(message).hint("get a fresh copy, or build it again"));
        }
        let record = contents.record()?;
        for reason in record.dirty() {
            report::warn(format_args!("this dist is dirty, and cannot be rebuilt from its project: {reason}"));
        }
        let (name, version, files) = (&record.name, &record.version, report::count(contents.files.len(), "file"));
        let signed = if signed.is_some() { ", signed" } else { "" };
        report::result(format_args!("ok: {name} {version}, profile {}, {files}{signed}", record.profile));
        Ok(())
    }
}

/// Build twice from clean, in different folders and environments, and compare
#[derive(Args)]
#[command(after_help = "\
Examples:
  d4r-forge reproduce
  d4r-forge reproduce --against demo-1.0-all.zip")]
pub struct Reproduce {
    /// The profile [default: that of --against, or the manifest's]
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    /// Build once, and compare with this published archive or folder
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    /// Leave the build folders for inspection
    #[arg(long)]
    keep: bool,
}

impl Reproduce {
    pub fn run(self, project: &Project) -> Result<()> {
        let published = self.against.as_deref().map(Contents::read).transpose()?;
        let recorded = published.as_ref().map(Contents::record).transpose()?.map(|record| record.profile);
        let profile = project.manifest.profile(self.profile.or(recorded).as_deref())?;
        for name in &profile.sources {
            if !crate::trees::prepare::Tree::survey(&project.tree(name))?.work().is_empty() {
                report::warn(format_args!("{name} has work that its patches lack; this builds without it"));
            }
        }
        reproduce::reproduce(project, profile, published.as_ref(), self.keep)
    }
}

/// One build of `reproduce`, which starts it in a copy of the project
#[derive(Args)]
pub struct ReproduceOnce {
    profile: String,
    builds: PathBuf,
    umask: u16,
    jobs: usize,
}

impl ReproduceOnce {
    pub fn run(self, project: Project) -> Result<()> {
        let project = Project { cache: project.cache.with_builds_in(self.builds), ..project };
        reproduce::build_here(&project, project.manifest.profile(Some(&self.profile))?, self.umask, self.jobs)
    }
}

/// Say why two dists differ: the inputs, then the files, then their PE or ELF sections
#[derive(Args)]
#[command(after_help = "\
Example:
  d4r-forge diff demo-1.0-all.zip dist/all

Exit status: 0 if they are the same, 1 if they differ.")]
pub struct Diff {
    /// A dist's folder or archive
    a: PathBuf,
    /// Another
    b: PathBuf,
}

impl Diff {
    pub fn run(self) -> Result<()> {
        let (a, b) = rayon::join(|| Contents::read(&self.a), || Contents::read(&self.b));
        let (a, b) = (a?, b?);
        if let Some(difference) = proof::diff(&a, &b)? {
            report::result(difference);
            bail!("{} and {} differ", self.a.display(), self.b.display());
        }
        report::result(format_args!("identical: {}", report::count(a.files.len(), "file")));
        Ok(())
    }
}
