//! Whether a component is stale, and why. `build`, `status` and `dist` all ask here, so they cannot disagree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::memo::Memo;
use super::outputs::Built;
use super::{environment, inputs, recipe, tools};
use crate::manifest::{Component, Recipe};
use crate::project::Project;
use crate::system::digest::{Fingerprint, Sha256};
use crate::system::disk;
use crate::system::error::fail;
use crate::trees::prepare::{Survey, Tree};

/// Prepared trees, by source.
pub type Sources = BTreeMap<String, Survey>;

/// 1980-01-01, the earliest time that a zip file can hold.
const DEFAULT_EPOCH: i64 = 315_532_800;

/// All that a component's result depends on, as it is now.
pub struct Assessment {
    /// The key of its result in the cache.
    pub fingerprint: Fingerprint,
    /// Each tool's version.
    pub tools: BTreeMap<String, String>,
    /// Its `SOURCE_DATE_EPOCH`.
    pub epoch: i64,
    /// The project's own code that it compiles, for `dist.json`.
    pub code: BTreeMap<String, Sha256>,
    /// The hashes of the project's files that it reads.
    inputs: inputs::Inputs,
    /// The state of each of its sources' trees.
    trees: BTreeMap<String, Fingerprint>,
    has_leftovers: bool,
}

impl Assessment {
    /// The component's result, if the cache has it.
    pub fn cached(&self, assessor: &Assessor<'_>) -> Option<Built> {
        let find = |key: &Fingerprint| Built::find(assessor.project, key, &assessor.memo);
        find(&self.fingerprint).or_else(|| self.has_leftovers.then(|| find(&self.key(assessor.project)))?)
    }

    /// What to store a result under. One that leftovers may have got into never serves a clean tree.
    pub(super) fn key(&self, project: &Project) -> Fingerprint {
        let mut key = self.fingerprint.clone();
        if self.has_leftovers {
            key.set("leftovers", project.root.display());
        }
        key
    }
}

/// Works out fingerprints for one project.
pub struct Assessor<'a> {
    /// The project.
    pub project: &'a Project,
    memo: Memo,
    /// Components' inputs as they were before anything ran.
    early: BTreeMap<String, inputs::Inputs>,
}

impl<'a> Assessor<'a> {
    /// Starts from what earlier builds have learnt.
    pub fn new(project: &'a Project) -> Self {
        Self { project, memo: Memo::load(project.build("state/memo.json")), early: BTreeMap::new() }
    }

    /// Reads the inputs of all now, so that what one component leaves lying about is never an input of another.
    pub(super) fn read_inputs(&mut self, components: &[&Component]) {
        let scan = |component: &&Component| {
            Some((component.name.clone(), inputs::scan(self.project, component, &self.memo).ok()?))
        };
        self.early = components.iter().filter_map(scan).collect();
    }

    /// Keeps what was learnt. The caller holds the project's lock.
    pub fn save(&self) -> Result<()> {
        self.memo.save()
    }

    /// Why this machine cannot build the component: another host, or missing tools.
    pub fn obstacles(&self, component: &Component) -> Vec<String> {
        if !component.hosts.is_empty() && !component.hosts.iter().any(|host| host == std::env::consts::OS) {
            return vec![format!("builds only on {}", component.hosts.join(" or "))];
        }
        let missing = tools::missing(self.project, component);
        missing.into_iter().map(|tool| format!("needs {tool}")).collect()
    }

    /// Fails, naming all that is missing, unless this machine can build every one of `components`.
    pub fn check_tools(&self, components: &[&Component]) -> Result<()> {
        let named = |component: &&Component| {
            self.obstacles(component)
                .iter()
                .map(|obstacle| format!("{} {obstacle}", component.name))
                .collect::<Vec<_>>()
        };
        let obstacles: Vec<String> = components.iter().flat_map(named).collect();
        if obstacles.is_empty() {
            return Ok(());
        }
        let failure =
            fail("this machine cannot build the profile").hint("install what is missing, or choose another profile");
        Err(anyhow!(obstacles.join("\n")).context(failure))
    }

    /// The component's fingerprint, given its sources' trees and the results of its needs.
    pub fn assess(
        &self,
        component: &Component,
        sources: &Sources,
        needs: &BTreeMap<String, Built>,
    ) -> Result<Assessment> {
        let mut fingerprint = Fingerprint::default();
        fingerprint.set("the forge's version", env!("CARGO_PKG_VERSION"));
        fingerprint.set("the host", [std::env::consts::OS, std::env::consts::ARCH].join(" "));
        fingerprint.set("the recipe", Sha256::of(serde_json::to_vec(component)?));
        let trees = component.sources.iter().map(|name| Ok((name.clone(), sources[name].fingerprint()?)));
        let trees: BTreeMap<String, Fingerprint> = trees.collect::<Result<_>>()?;
        trees.iter().for_each(|(name, tree)| fingerprint.include(name, tree));
        let has_leftovers = component.sources.iter().any(|name| sources[name].has_leftovers);
        for (name, built) in needs {
            fingerprint.set(format!("the output of {name}"), Sha256::of(serde_json::to_vec(&built.files)?));
        }
        for name in &component.pass_env {
            // Only a hash, as the value may be a secret.
            fingerprint.set(format!("variable {name}"), Sha256::of(format!("{:?}", std::env::var_os(name))));
        }
        let own_epoch = component.source.as_ref().map_or(DEFAULT_EPOCH, |name| sources[name].record.epoch);
        let epoch = environment::epoch_override()?.unwrap_or(own_epoch.max(DEFAULT_EPOCH));
        fingerprint.set("SOURCE_DATE_EPOCH", epoch);
        let mut versions = BTreeMap::new();
        for (name, tool) in tools::identify(self.project, component, &self.memo)? {
            fingerprint.set(format!("tool {name}"), tool.identity);
            versions.insert(name, tool.version);
        }
        if matches!(component.recipe, Recipe::Cargo(_)) {
            let flags = super::cargo::configured_flags(&recipe::folder(self.project, component));
            fingerprint.set("cargo's configuration", Sha256::of(flags));
        }
        let early = self.early.get(&component.name).cloned();
        let inputs = early.map_or_else(|| inputs::scan(self.project, component, &self.memo), Ok)?;
        for (path, state) in &inputs {
            fingerprint.set(format!("input {}", self.project.show(path)), state);
        }
        let code = inputs::code(self.project, component, &inputs);
        Ok(Assessment { fingerprint, tools: versions, epoch, code, inputs, trees, has_leftovers })
    }

    /// The project's files that the component reads.
    pub fn input_files(&self, component: &Component) -> Result<Vec<PathBuf>> {
        Ok(inputs::scan(self.project, component, &self.memo)?.into_keys().collect())
    }

    /// Whether a build made this file beside the manifest.
    pub fn is_product(&self, path: &std::path::Path) -> bool {
        self.memo.is_product(path)
    }

    /// After the component has run: sets aside the files that it made among its inputs, and names the rest that have
    /// not stood still. With any, its result may be of neither the old inputs nor the new.
    pub(super) fn settle(&self, component: &Component, before: &Assessment, sources: &Sources) -> Result<Vec<String>> {
        self.memo.renew_products();
        let after = inputs::scan(self.project, component, &self.memo)?;
        self.memo.add_products(after.keys().filter(|path| !before.inputs.contains_key(*path)));
        let moved = before.inputs.iter().filter(|(path, state)| after.get(*path) != Some(state));
        let moved = moved.map(|(path, _)| path).filter(|path| !self.memo.is_product(path));
        let mut moved: Vec<String> = moved.map(|path| format!("{} changed", self.project.show(path))).collect();
        for (name, earlier) in &before.trees {
            if let Tree::Ours(mut now) = Tree::survey(&sources[name].root)? {
                now.take_products(&sources[name]);
                moved.extend(now.fingerprint()?.changes_since(earlier));
            }
        }
        Ok(moved)
    }

    fn last_path(&self, component: &Component) -> PathBuf {
        self.project.build("state/components").join(format!("{}.json", component.name))
    }

    /// The fingerprint of the component's last build in this project.
    pub fn last(&self, component: &Component) -> Option<Fingerprint> {
        disk::read_json(&self.last_path(component))
    }

    pub(super) fn remember(&self, component: &Component, fingerprint: &Fingerprint) -> Result<()> {
        disk::write_json(&self.last_path(component), fingerprint)
    }

    /// Why the cache has no result for this assessment.
    pub fn reasons(&self, component: &Component, assessment: &Assessment) -> Vec<String> {
        match self.last(component).map(|last| assessment.fingerprint.changes_since(&last)) {
            None => vec!["not built yet".into()],
            Some(changes) if changes.is_empty() => vec!["the cache has no result for it".into()],
            Some(changes) => changes,
        }
    }
}
