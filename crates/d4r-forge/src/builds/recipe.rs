//! From a component to the commands that build it and the files that those leave.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::globs::Pattern;
use super::out::Out;
use super::results::Built;
use super::run::Job;
use super::{cargo, environment, hip};
use crate::manifest::{Component, Placeholder, Recipe, Template};
use crate::project::Project;
use crate::system::disk;
use crate::system::process::Environment;

/// The folder that the component runs in.
pub fn folder(project: &Project, component: &Component) -> PathBuf {
    component.source.as_ref().map_or_else(|| project.root.clone(), |source| project.tree(source))
}

/// The trees that the component can see, by source, and `None` if it runs beside the manifest.
pub fn places(component: &Component) -> impl Iterator<Item = Option<&String>> {
    component.sources.iter().map(Some).chain(component.source.is_none().then_some(None))
}

/// The other components that can see one of the same places.
pub fn neighbours<'a>(project: &'a Project, component: &'a Component) -> impl Iterator<Item = &'a Component> {
    let others = project.manifest.components.values().filter(|other| other.name != component.name);
    others.filter(|other| places(other).any(|place| places(component).any(|own| own == place)))
}

/// Whether the placeholder names something that exists before any work.
pub fn is_known_early(placeholder: Placeholder<'_>) -> bool {
    placeholder == Placeholder::Root
}

/// The PATH of the component's commands, as far as it is known before any work.
pub fn search_path(project: &Project, component: &Component) -> Option<OsString> {
    let fill = |part: Placeholder<'_>| if is_known_early(part) { project.root.clone().into() } else { OsString::new() };
    component.env.get("PATH").map(|path| path.fill(fill)).or_else(|| std::env::var_os("PATH"))
}

/// A component with the values of its placeholders.
pub struct Site<'a> {
    pub project: &'a Project,
    pub component: &'a Component,
    needs: &'a BTreeMap<String, Built>,
    pub jobs: usize,
    /// The output folder of one run. Without it, the site is only looked at.
    run: Option<Out>,
}

/// The value of `{exe}`.
pub fn exe(component: &Component) -> &'static str {
    let target = if let Recipe::Cargo(cargo) = &component.recipe { cargo.target.as_ref() } else { None };
    if target.map_or(cfg!(windows), |target| target.contains("windows")) { ".exe" } else { "" }
}

impl<'a> Site<'a> {
    pub fn new(
        project: &'a Project,
        component: &'a Component,
        needs: &'a BTreeMap<String, Built>,
        jobs: usize,
    ) -> Self {
        Self { project, component, needs, jobs, run: None }
    }

    /// Sets up one run: an empty output folder, and its own copy of each `{from:NAME}`.
    pub fn for_run(self) -> Result<Self> {
        let site = Self { run: Some(Out::new(&self)?), ..self };
        for placeholder in site.component.templates().flat_map(Template::placeholders) {
            if let Placeholder::From(name) = placeholder {
                site.needs[name].copy_to(&site.from(name))?;
            }
        }
        Ok(site)
    }

    /// Where the output folder of the last run is left, for a person to look at.
    pub fn last_out(&self) -> PathBuf {
        self.project.build("out").join(&self.component.name)
    }

    fn from(&self, need: &str) -> PathBuf {
        match self.run {
            Some(_) => self.project.build("from").join(&self.component.name).join(need),
            None => self.needs[need].folder(),
        }
    }

    pub fn folder(&self) -> PathBuf {
        folder(self.project, self.component)
    }

    pub fn out(&self) -> PathBuf {
        self.run.as_ref().map_or_else(|| self.last_out(), |out| out.path.clone())
    }

    pub fn work(&self) -> PathBuf {
        self.project.build("work").join(&self.component.name)
    }

    /// The text with its placeholders filled in; `target` is the value of `{target}`.
    pub fn fill(&self, template: &Template, target: &str) -> OsString {
        let cargo = if let Recipe::Cargo(cargo) = &self.component.recipe { Some(cargo) } else { None };
        template.fill(|placeholder| match placeholder {
            Placeholder::Out => self.out().into(),
            Placeholder::Work => self.work().into(),
            Placeholder::Root => self.project.root.clone().into(),
            Placeholder::Here => self.folder().into(),
            Placeholder::Source(name) => self.project.tree(name).into(),
            Placeholder::From(name) => self.from(name).into(),
            Placeholder::Jobs => self.jobs.to_string().into(),
            Placeholder::Target => target.into(),
            Placeholder::Artifacts => cargo.map(|cargo| cargo::artifacts(self, cargo)).unwrap_or_default().into(),
            Placeholder::Exe => exe(self.component).into(),
        })
    }

    /// All variables of the component's commands.
    pub fn environment(&self, epoch: i64) -> Environment {
        let mut variables = environment::base();
        let passed = self.component.pass_env.iter();
        variables.extend(passed.filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        let mut set = |name: &str, value: OsString| environment::set(&mut variables, name, value);
        set("SOURCE_DATE_EPOCH", epoch.to_string().into());
        // Where a folder below has no repository, git must not find the project's.
        let ceilings = ["src", "work", "out", "from", "cargo"].map(|name| self.project.build(name));
        set("GIT_CEILING_DIRECTORIES", std::env::join_paths(ceilings).unwrap_or_default());
        if self.project.offline {
            set("CARGO_NET_OFFLINE", "true".into());
        }
        self.component.env.iter().for_each(|(name, value)| set(name, self.fill(value, "")));
        variables
    }

    /// What to run.
    pub fn job(&self, epoch: i64) -> Result<Job> {
        let mut job = Job {
            folder: self.folder(),
            environment: self.environment(epoch),
            commands: Vec::new(),
            parallel: false,
            folders: vec![self.work()],
        };
        match &self.component.recipe {
            Recipe::Command(run) => {
                job.commands.extend(run.iter().map(|command| command.iter().map(|word| self.fill(word, "")).collect()));
            }
            Recipe::Cargo(recipe) => cargo::add_to(&mut job, self, recipe)?,
            Recipe::Hip(recipe) => hip::add_to(&mut job, self, recipe)?,
            Recipe::Files => {}
        }
        Ok(job)
    }

    /// Each path in the dist, and the file or folder that goes there. A glob that matches nothing stays as it is.
    pub fn outputs(&self) -> Result<Vec<(String, PathBuf)>> {
        let mut outputs = Vec::new();
        for (path, file) in &self.component.outputs {
            let path = self.fill(&Template(path.clone()), "").to_string_lossy().into_owned();
            let file = self.folder().join(self.fill(file, ""));
            let pattern = Pattern::new(self.project, &file);
            let below = |found: PathBuf| match String::from_utf8_lossy(&disk::relative(&pattern.base, &found)) {
                inside if inside.is_empty() => (path.clone(), found.clone()),
                inside => (format!("{path}/{inside}"), found.clone()),
            };
            match pattern.matches() {
                none if none.is_empty() => outputs.push((path.clone(), file)),
                matches => outputs.extend(matches.into_iter().map(below)),
            }
        }
        if let Recipe::Hip(recipe) = &self.component.recipe {
            outputs.extend(hip::outputs(self, recipe)?);
        }
        Ok(outputs)
    }
}
