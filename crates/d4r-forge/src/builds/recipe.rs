//! From a component to the commands that build it and the files that those leave.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::outputs::Built;
use super::run::Job;
use super::{cargo, environment, hip};
use crate::manifest::{Component, Placeholder, Recipe, Template};
use crate::project::Project;

/// The folder that the component runs in.
pub fn folder(project: &Project, component: &Component) -> PathBuf {
    component.source.as_ref().map_or_else(|| project.root.clone(), |source| project.tree(source))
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
}

impl<'a> Site<'a> {
    pub fn new(
        project: &'a Project,
        component: &'a Component,
        needs: &'a BTreeMap<String, Built>,
        jobs: usize,
    ) -> Self {
        Self { project, component, needs, jobs }
    }

    pub fn folder(&self) -> PathBuf {
        folder(self.project, self.component)
    }

    pub fn out(&self) -> PathBuf {
        self.project.build("out").join(&self.component.name)
    }

    fn work(&self) -> PathBuf {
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
            Placeholder::From(name) => self.needs[name].folder().into(),
            Placeholder::Jobs => self.jobs.to_string().into(),
            Placeholder::Target => target.into(),
            Placeholder::Artifacts => cargo.map(|cargo| cargo::artifacts(self, cargo)).unwrap_or_default().into(),
            Placeholder::Exe => {
                let target = cargo.and_then(|cargo| cargo.target.as_ref());
                if target.map_or(cfg!(windows), |target| target.contains("windows")) { ".exe" } else { "" }.into()
            }
        })
    }

    /// What to run.
    pub fn job(&self, epoch: i64) -> Result<Job> {
        let mut job = Job {
            folder: self.folder(),
            environment: environment::base(),
            commands: Vec::new(),
            parallel: false,
            empty_folder: self.out(),
            folders: vec![self.work()],
        };
        let passed = self.component.pass_env.iter();
        job.environment.extend(passed.filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        job.set("SOURCE_DATE_EPOCH", epoch.to_string());
        if self.project.offline {
            job.set("CARGO_NET_OFFLINE", "true");
        }
        self.component.env.iter().for_each(|(name, value)| job.set(name, self.fill(value, "")));
        match &self.component.recipe {
            Recipe::Command(run) => {
                job.commands.extend(run.iter().map(|command| command.iter().map(|word| self.fill(word, "")).collect()));
            }
            Recipe::Cargo(recipe) => cargo::add_to(&mut job, self, recipe)?,
            Recipe::Hip(recipe) => hip::add_to(&mut job, self, recipe),
            Recipe::Files => {}
        }
        Ok(job)
    }

    /// Each path in the dist, and the file or folder that goes there.
    pub fn outputs(&self) -> Vec<(String, PathBuf)> {
        let declared = self.component.outputs.iter().map(|(path, file)| {
            let path = self.fill(&Template(path.clone()), "").to_string_lossy().into_owned();
            (path, self.folder().join(self.fill(file, "")))
        });
        let compiled =
            if let Recipe::Hip(recipe) = &self.component.recipe { hip::outputs(self, recipe) } else { Vec::new() };
        declared.chain(compiled).collect()
    }
}
