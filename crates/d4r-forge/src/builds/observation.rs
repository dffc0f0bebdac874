//! All that a component can see, looked at just before it runs and just after. The two say what its result is worth.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::results::Built;
use super::state::{Assessment, Assessor, Sources};
use super::surroundings::{Strays, Surroundings};
use super::{inputs, mentions};
use crate::manifest::{Component, Recipe};
use crate::project::Project;
use crate::trees::prepare::{Survey, Tree};

/// A component's inputs and its folders at one moment.
pub struct Observation {
    pub assessment: Assessment,
    trees: Sources,
    strays: Strays,
    /// An ignored file that the component has every reason to use.
    suspect: Option<PathBuf>,
}

impl Observation {
    pub fn take(assessor: &Assessor<'_>, component: &Component, needs: &BTreeMap<String, Built>) -> Result<Self> {
        let (project, mut trees) = (assessor.project, Sources::new());
        for name in &component.sources {
            let Tree::Ours(survey) = Tree::survey(&project.tree(name))? else { bail!("the tree of {name} is gone") };
            trees.insert(name.clone(), survey);
        }
        let assessment = assessor.assess(component, &trees, needs)?;
        let scanned = &assessment.scanned;
        // A compiler reports what it reads, and `files` reads only its outputs. A command can read anything.
        let strays = match component.recipe {
            Recipe::Command(_) if component.source.is_none() || scanned.is_whole => {
                Surroundings::of(project).strays(&|path| scanned.inputs.contains_key(path))
            }
            Recipe::Command(_) | Recipe::Files => Strays { written: scanned.products.first().cloned(), ignored: None },
            Recipe::Cargo(_) | Recipe::Hip(_) => Strays::default(),
        };
        // A build script need not report what it reads.
        let is_script = |file: &&PathBuf| matches!(component.recipe, Recipe::Cargo(_)) && file.ends_with("build.rs");
        let surroundings = Surroundings::of(project);
        let packages = scanned.inputs.keys().filter(is_script).filter_map(|script| script.parent());
        let mut unknown = packages.flat_map(|package| surroundings.ignored_below(package));
        let suspect = scanned.old_outputs.first().cloned();
        let suspect = suspect.or_else(|| unknown.find(|file| !scanned.inputs.contains_key(file)));
        Ok(Self { assessment, trees, strays, suspect })
    }

    pub fn trees(&self) -> &Sources {
        &self.trees
    }

    /// One of the files that builds have left where the component can see them.
    pub fn leftover(&self) -> Option<PathBuf> {
        self.trees.values().find_map(Survey::leftover).or_else(|| self.strays.written.clone())
    }

    /// A file beside the manifest that git ignores, if the component may have used it. With declared inputs, only one
    /// that has written there `afterwards` is taken to look there too.
    pub fn ignored(&self, afterwards: &Self) -> Option<&Path> {
        let looks_there = self.assessment.scanned.is_whole || afterwards.strays.written.is_some();
        self.suspect.as_deref().or(self.strays.ignored.as_deref().filter(|_| looks_there))
    }

    /// Inputs that were written since `before`, and files that may be a person's source and are new since the build
    /// found the trees as `sources`.
    pub fn stirred_since(&self, before: &Self, sources: &Sources, project: &Project) -> BTreeSet<String> {
        let then = &before.assessment.scanned.stats;
        let written =
            self.assessment.scanned.stats.iter().filter(|(path, now)| then.get(*path).is_some_and(|then| then != *now));
        let mut stirred: BTreeSet<String> = written.map(|(path, _)| inputs::from_root(project, path)).collect();
        for (name, now) in &self.trees {
            let new = now.products_since(&sources[name]).into_iter();
            let new = new.filter(|path| now.looks_like_source(path) && !mentions::is_expected(&project.manifest, path));
            let paths = new.map(|path| path.as_bstr().to_string()).chain(now.written_since(&before.trees[name]));
            stirred.extend(paths.map(|path| format!("{}/{path}", project.show(&now.root))));
        }
        stirred
    }

    /// Files among the inputs that have appeared since `before`, and are taken for the build's own.
    pub fn products_since(&self, before: &Self, project: &Project) -> Vec<String> {
        let earlier: BTreeSet<&PathBuf> = before.assessment.scanned.products.iter().collect();
        let new = self.assessment.scanned.products.iter().filter(|file| !earlier.contains(file));
        new.map(|file| project.show(file)).collect()
    }
}
