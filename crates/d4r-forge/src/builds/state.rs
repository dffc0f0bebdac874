//! Whether a component is stale, and why. `build`, `status` and `dist` all ask here, so they cannot disagree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::memo::Memo;
use super::recipe::{self, Site};
use super::results::{self, Built, Origin};
use super::surroundings::Surroundings;
use super::{environment, globs, inputs, mentions, team, tools};
use crate::manifest::{Component, Recipe};
use crate::project::Project;
use crate::sources::store::Repository;
use crate::system::digest::{Fingerprint, Sha256};
use crate::system::disk;
use crate::system::error::fail;
use crate::trees::prepare::Survey;

/// Prepared trees, by source.
pub type Sources = BTreeMap<String, Survey>;

/// Changes when what a key promises does, so that no result from before is served.
const KEY_RULES: u32 = 2;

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
    /// The project's files that it reads.
    pub(super) scanned: inputs::Scanned,
    /// One hash for all its tools.
    pub(super) toolchain: Sha256,
    /// One hash for the recipes of all components that share its folders.
    pub(super) neighbours: Sha256,
    component: String,
    /// Whether the tree that it runs in has leftovers; `None` beside the manifest.
    has_leftovers: Option<bool>,
}

impl Assessment {
    /// The component's result: the project's own, or else the cache's.
    pub fn cached(&self, assessor: &Assessor<'_>) -> Option<Built> {
        self.local(assessor).or_else(|| self.shared(assessor))
    }

    /// The same, but the cache's takes the place of the project's: another clone may have built it from clean. The team
    /// is asked only if the component would run otherwise.
    pub(super) fn best(&self, assessor: &Assessor<'_>, from_clean: bool) -> Result<Option<Built>> {
        let local = self.local(assessor);
        let serves = local.as_ref().is_some_and(|it| !it.making.is_doubtful && (it.is_from_clean() || !from_clean));
        let pull = || team::pull(assessor.project, &self.component, self.fingerprint.key(), &assessor.memo);
        let shared = self.shared(assessor).or_else(|| (!serves).then(pull)?);
        if local.is_some() && shared.is_some() {
            Built::remove_local(assessor.project, &self.component)?;
        }
        Ok(shared.or(local))
    }

    fn shared(&self, assessor: &Assessor<'_>) -> Option<Built> {
        Built::find_shared(assessor.project, self.fingerprint.key(), &assessor.memo)
    }

    fn local(&self, assessor: &Assessor<'_>) -> Option<Built> {
        let mut built = Built::find_local(assessor.project, &self.component, self.fingerprint.key(), &assessor.memo)?;
        if built.making.origin == Origin::SameBuild && built.making.neighbours != Some(self.neighbours) {
            built.making.origin = Origin::Leftovers;
        }
        let beside_manifest = || Surroundings::of(assessor.project).strays(&|_| false).written.is_some();
        (!built.making.feeds || self.has_leftovers.unwrap_or_else(beside_manifest)).then_some(built)
    }
}

/// Works out fingerprints for one project.
pub struct Assessor<'a> {
    /// The project.
    pub project: &'a Project,
    pub(super) memo: Memo,
}

impl<'a> Assessor<'a> {
    /// Starts from what earlier builds have learnt.
    pub fn new(project: &'a Project) -> Self {
        Self { project, memo: Memo::load(project.build("state/memo.json")) }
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
        fingerprint.set("the forge's version", format!("{} {KEY_RULES}", env!("CARGO_PKG_VERSION")));
        fingerprint.set("the host", [std::env::consts::OS, std::env::consts::ARCH].join(" "));
        fingerprint.set("the recipe", globs::recipe_hash(self.project, component)?);
        for name in &component.sources {
            fingerprint.include(name, &sources[name].fingerprint()?);
        }
        for (name, built) in needs {
            fingerprint.set(format!("the output of {name}"), Sha256::of(serde_json::to_vec(&built.files)?));
            if built.making.feeds {
                let Built { making, .. } = built;
                fingerprint.set(
                    format!("what {name} leaves behind"),
                    Sha256::of(format!("{:?} {:?}", making.key, making.reads)),
                );
            }
        }
        for name in &component.pass_env {
            // Only a hash, as the value may be a secret.
            fingerprint.set(format!("variable {name}"), Sha256::of(format!("{:?}", std::env::var_os(name))));
        }
        let own_epoch = component.source.as_ref().map_or(DEFAULT_EPOCH, |name| sources[name].record.epoch);
        let epoch = environment::epoch_override()?.unwrap_or(own_epoch.max(DEFAULT_EPOCH));
        fingerprint.set("SOURCE_DATE_EPOCH", epoch);
        let (site, mut versions, mut identities) =
            (Site::new(self.project, component, needs, 1), BTreeMap::new(), Vec::new());
        for (name, tool) in tools::identify(&site, epoch, &self.memo)? {
            fingerprint.set(format!("tool {name}"), tool.identity);
            identities.push(tool.identity);
            versions.extend(tool.is_certain.then_some((name, tool.version)));
        }
        if matches!(component.recipe, Recipe::Cargo(_)) {
            fingerprint.set("cargo's configuration", Sha256::of(super::cargo::configured_flags(&site.folder())));
        }
        if let Some(repository) = self.asked_repository(component) {
            let described = repository.run(&["describe", "--always", "--tags", "--long", "--abbrev=40"]);
            fingerprint.set("the project's commit", Sha256::of(described.unwrap_or_default()));
        }
        let scanned = inputs::scan(self.project, component, &self.memo)?;
        for (path, state) in &scanned.inputs {
            fingerprint.set(format!("input {}", inputs::from_root(self.project, path)), state);
        }
        Ok(Assessment {
            fingerprint,
            tools: versions,
            epoch,
            code: inputs::code(self.project, component, &scanned.inputs),
            scanned,
            toolchain: Sha256::of(format!("{identities:?}")),
            neighbours: Sha256::of(serde_json::to_vec(&Vec::from_iter(recipe::neighbours(self.project, component)))?),
            component: component.name.clone(),
            has_leftovers: component.source.as_ref().map(|name| sources[name].has_leftovers),
        })
    }

    /// The project's repository, if the component names `git` and runs where that finds it.
    fn asked_repository(&self, component: &Component) -> Option<Repository> {
        let is_near = || component.source.is_none() || mentions::of(self.project, component).has_root;
        (mentions::has_word(component, b"git") && is_near()).then(|| Repository::around(&self.project.root))?
    }

    /// The project's files that the component reads, as far as that is known.
    pub fn input_files(&self, component: &Component) -> Result<Vec<PathBuf>> {
        let (root, surroundings) = (&self.project.root, Surroundings::of(self.project));
        let reads = self.last_reads(component).into_keys().filter(|path| Path::new(path).is_relative());
        let reads = reads.map(|path| disk::normalized(&root.join(path)));
        let reads = reads.filter(|file| file.is_file() && !surroundings.is_product(file, false));
        let inputs::Scanned { inputs, old_outputs, .. } = inputs::scan(self.project, component, &self.memo)?;
        Ok(inputs.into_keys().chain(reads).filter(|file| !old_outputs.contains(file)).collect())
    }

    /// Whether a build made this file beside the manifest.
    pub fn is_product(&self, path: &Path) -> bool {
        Surroundings::of(self.project).is_product(path, false)
    }

    fn last_path(&self, component: &Component) -> PathBuf {
        self.project.build("state/components").join(format!("{}.json", component.name))
    }

    /// The fingerprint of the component's last build in this project.
    pub fn last(&self, component: &Component) -> Option<Fingerprint> {
        disk::read_json(&self.last_path(component))
    }

    fn reads_path(&self, component: &Component) -> PathBuf {
        self.project.build("state/reads").join(format!("{}.json", component.name))
    }

    fn last_reads(&self, component: &Component) -> BTreeMap<String, String> {
        disk::read_json(&self.reads_path(component)).unwrap_or_default()
    }

    /// Notes what the component's result is now of, and says whether that is news.
    pub(super) fn remember(&self, component: &Component, fingerprint: &Fingerprint, built: &Built) -> Result<bool> {
        if self.last(component).as_ref() == Some(fingerprint) && self.last_reads(component) == built.making.reads {
            return Ok(false);
        }
        disk::write_json(&self.reads_path(component), &built.making.reads)?;
        disk::write_json(&self.last_path(component), fingerprint).map(|()| true)
    }

    /// Why there is no result for this assessment.
    pub fn reasons(&self, component: &Component, assessment: &Assessment) -> Vec<String> {
        let Some(last) = self.last(component) else { return vec!["not built yet".into()] };
        let (mut changes, then) = (assessment.fingerprint.changes_since(&last), self.last_reads(component));
        let moved =
            results::states(self.project, &self.memo, then.keys()).into_iter().filter(|(path, now)| then[path] != *now);
        changes.extend(moved.map(|(path, _)| format!("{path}, which it read, changed")));
        if changes.is_empty() { vec!["the cache has no result for it".into()] } else { changes }
    }
}
