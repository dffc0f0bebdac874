//! A bump in memory, for those who only want to know how it would go, or to build its result.

use anyhow::{Result, anyhow};
use d4r_patch::Tree as _;

use super::outcome::{Report, Stopped};
use super::rebase::{Options, Rebase};
use crate::manifest::Source;
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::series::patched::Patched;
use crate::sources::store::Sink;
use crate::system::error::fail;

/// A series that has been carried onto another pin in memory, as far as it goes without a person.
pub struct Trial<'a> {
    /// The fates so far, and the stop if there is one. Until it is staged, each patch that applies counts as moved.
    pub report: Report,
    rebase: Rebase<'a>,
}

/// Carries the series of `old` onto the pin of `new`. The project does not change, and needs no lock.
pub fn trial<'a>(project: &'a Project, old: &'a Source, new: &Source) -> Result<Trial<'a>> {
    let mut rebase = Rebase::new(project, old, new.clone(), Options::default())?;
    let stop = rebase.run()?.map(|halt| halt.stop);
    Ok(Trial { report: rebase.report(stop), rebase })
}

impl Trial<'_> {
    fn ensure_through(&self) -> Result<()> {
        let Source { name, pin, .. } = &self.rebase.new;
        let Some(stop) = &self.report.stop else { return Ok(()) };
        let hint = format!("`d4r-forge bump {name}` stops there for you to resolve it");
        let failure = fail(format!("{} conflicts with {name} at {pin}", stop.file)).hint(hint);
        Err(anyhow!(Stopped(self.rebase.report(Some(stop.clone())).into())).context(failure))
    }

    /// The new pin with a commit for each patch and one for the overlay. Fails at a stop.
    pub fn tree(&self, sink: &mut dyn Sink) -> Result<Patched> {
        self.ensure_through()?;
        let (Rebase { project, new, series, .. }, mut tree) = (&self.rebase, self.rebase.tree(sink)?);
        let mut series = series.clone();
        series.overlay.retain(|(path, file)| tree.read(path.as_bytes()).ok().flatten().as_ref() != Some(file));
        tree.add_overlay(project, new, &series, sink).map(|()| tree)
    }

    /// Adds to `transaction` the changes to the patch and overlay files, but none to the manifest. Fails at a stop.
    pub fn stage(&self, transaction: &mut Transaction) -> Result<Report> {
        self.ensure_through().and_then(|()| self.rebase.stage(transaction))
    }
}

/// Each of these sources' series on its new pin. Fails if one needs a person.
pub(super) fn through<'a>(project: &'a Project, moved: &[Source]) -> Result<Vec<Rebase<'a>>> {
    let carry = |new: &Source| {
        let trial = trial(project, project.manifest.source(&new.name)?, new)?;
        trial.ensure_through().map(|()| trial.rebase)
    };
    moved.iter().map(carry).collect()
}
