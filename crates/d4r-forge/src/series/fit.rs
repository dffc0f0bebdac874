//! Whether each patch of a series fits the pin.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use d4r_patch::{Applied, ApplyError, Refusal, Stack, Tree};

use super::Step;
use crate::manifest::Source;
use crate::system::error::fail;

/// What becomes of a step on some files.
pub enum Fit {
    /// It applies.
    Applies(Applied),
    /// It is optional, and the lines that it mends are not there, for this reason.
    Absent(String),
    /// It needs repair.
    Fails(anyhow::Error),
}

impl Step {
    /// Tries it on `tree`. A file that cannot be read is an error, and no fault of the patch.
    pub fn fit(&self, tree: &dyn Tree) -> Result<Fit> {
        let error = match self.apply(tree) {
            Ok(applied) => return Ok(Fit::Applies(applied)),
            Err(error) => error,
        };
        let refusal = error.downcast_ref::<ApplyError>().map(ApplyError::refusal);
        if matches!(refusal, Some(Refusal::Io(_))) || error.is::<std::io::Error>() {
            return Err(error.context(format!("cannot apply {}", self.shown)));
        }
        let absence = match refusal {
            _ if !self.is_optional() => None,
            Some(Refusal::AlreadyApplied) => Some("its change is there already".to_owned()),
            _ => d4r_patch::absence(&self.patch, tree)?,
        };
        Ok(absence.map_or(Fit::Fails(error), Fit::Absent))
    }
}

/// Why patches do not fit their pin. This is the root cause of each such failure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misfit(String);

/// Fails, naming each of them, if there are steps that do not apply.
pub(super) fn refuse(source: &Source, misfits: &[(&Step, anyhow::Error)]) -> Result<()> {
    let (name, pin) = (&source.name, &source.pin);
    let repair = format!("`d4r-forge repair {name}` proposes a place for each hunk, and stops for you to confirm it");
    let (failure, cause) = match misfits {
        [] => return Ok(()),
        [(step, error)] => {
            let hint = match error.downcast_ref().is_some_and(ApplyError::is_already_applied) {
                true => "remove the patch if upstream or an earlier patch has this change".to_owned(),
                false => repair,
            };
            (fail(format!("{} does not apply to {name} at {pin}", step.shown)).hint(hint), format!("{error:#}"))
        }
        _ => {
            let each = misfits.iter().map(|(step, error)| format!("{}: {error:#}", step.shown));
            let failure = fail(format!("{} patches do not apply to {name} at {pin}", misfits.len()));
            (failure.hint(repair), Vec::from_iter(each).join("\n"))
        }
    };
    Err(anyhow!(Misfit(cause)).context(failure))
}

/// The steps on top of the pin, and those of them that are left out there. Fails unless all the others fit.
pub fn stack<T: Tree>(source: &Source, pin: T, steps: &[Step]) -> Result<(Stack<T>, BTreeSet<usize>)> {
    let (mut stack, mut left_out, mut misfits) = (Stack::new(pin), BTreeSet::new(), Vec::new());
    for (index, step) in steps.iter().enumerate() {
        let mut changes = Vec::new();
        match step.fit(&stack)? {
            Fit::Applies(applied) => changes = applied.changes,
            Fit::Absent(_) => drop(left_out.insert(index)),
            Fit::Fails(error) => misfits.push((step, error)),
        }
        stack.push(&changes)?;
    }
    refuse(source, &misfits).map(|()| (stack, left_out))
}
