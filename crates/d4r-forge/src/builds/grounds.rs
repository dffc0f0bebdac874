//! The folders that components run in, while one `build` lasts: which have been entered, and by how many.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::recipe;
use super::results::Origin;
use super::state::Sources;
use super::surroundings::Surroundings;
use crate::manifest::{Component, Pin, Recipe};
use crate::project::{self, Project, hidden};
use crate::system::report;
use crate::system::runs::Run;

/// A source's name, or `None` for the project's own folder.
type Place = Option<String>;

struct Ground {
    run: Arc<Run>,
    /// Whether it held no leftovers when this build came to it.
    was_bare: bool,
    entered: usize,
    left: usize,
}

/// Dropping this ends the runs.
pub struct Grounds<'a> {
    project: &'a Project,
    sources: &'a Sources,
    grounds: Mutex<BTreeMap<Place, Ground>>,
    /// For each of cargo's folders, what it holds once a component has used it.
    cargo: BTreeMap<Place, Mutex<Option<Origin>>>,
}

/// One component's time in its folders.
pub struct Visit<'a> {
    grounds: &'a Grounds<'a>,
    /// Each place, with the counts of those who had entered and left it before.
    places: Vec<(Place, usize, usize)>,
    /// The run in the folder that it works in.
    pub run: Arc<Run>,
    /// Whether none of them held leftovers when this build began.
    pub were_bare: bool,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Grounds<'a> {
    pub fn new(project: &'a Project, sources: &'a Sources) -> Self {
        let cargo = sources.keys().cloned().map(Some).chain([None]).map(|place| (place, Mutex::default())).collect();
        Self { project, sources, grounds: Mutex::default(), cargo }
    }

    /// Waits until no other component uses the same folder of cargo's: it would overwrite this one's outputs.
    pub fn cargo_turn(&self, component: &Component) -> Option<MutexGuard<'_, Option<Origin>>> {
        matches!(component.recipe, Recipe::Cargo(_)).then(|| locked(&self.cargo[&component.source]))
    }

    /// Opens a run in each of the component's folders that has none yet.
    pub fn enter(&self, component: &Component) -> Result<Visit<'_>> {
        let (mut grounds, mut places, mut were_bare) = (locked(&self.grounds), Vec::new(), true);
        for place in recipe::places(component).map(Option::<&String>::cloned) {
            if !grounds.contains_key(&place) {
                grounds.insert(place.clone(), self.open(place.as_deref())?);
            }
            let ground = grounds.get_mut(&place).expect("it was just added");
            places.push((place, ground.entered, ground.left));
            were_bare &= ground.was_bare;
            ground.entered += 1;
        }
        Ok(Visit { grounds: self, places, run: grounds[&component.source].run.clone(), were_bare })
    }

    /// Does `look` while no repository is being hidden, for one who has not entered.
    pub fn quietly<T>(&self, look: impl FnOnce() -> T) -> T {
        let _grounds = locked(&self.grounds);
        look()
    }

    fn open(&self, source: Option<&str>) -> Result<Ground> {
        let (run, was_bare) = match source {
            None => {
                let surroundings = Surroundings::of(self.project);
                let was_bare = surroundings.strays(&|_| false).written.is_none();
                (Run::begin(&self.project.runs(), &surroundings.known()?)?, was_bare)
            }
            Some(name) => {
                let survey = &self.sources[name];
                if !matches!(self.project.manifest.sources[name].pin, Pin::Git(_))
                    && let Err(error) = hidden::hide(self.project, name)
                {
                    report::warn(format_args!("the build may take the repository of {name} for upstream's: {error:#}"));
                }
                (Run::begin(&project::runs_in_tree(&survey.root), &survey.known()?)?, !survey.has_leftovers)
            }
        };
        Ok(Ground { run: Arc::new(run), was_bare, entered: 0, left: 0 })
    }
}

impl Visit<'_> {
    /// Whether no other component has been in its folders since it entered.
    pub fn is_alone(&self) -> bool {
        let grounds = locked(&self.grounds.grounds);
        self.places.iter().all(|(place, entered, left)| entered == left && grounds[place].entered == entered + 1)
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        let mut grounds = locked(&self.grounds.grounds);
        self.places
            .iter()
            .for_each(|(place, ..)| grounds.get_mut(place).into_iter().for_each(|ground| ground.left += 1));
    }
}
