//! `status`: each source, component and dist, its state, and why. Nothing is fetched and the project is not changed.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::layout::{self, DistRecord};
use super::results::Built;
use super::state::{Assessor, Sources};
use crate::manifest::{Component, Profile, Source};
use crate::project::Project;
use crate::series::Series;
use crate::sources::releases;
use crate::system::report;
use crate::trees::prepare::{Survey, Tree};
use crate::trees::{bump, gitlink};

/// What a component that is ready says if leftovers may have got into its result.
pub const INCREMENTAL: &str = "built on what earlier builds left, so `dist` builds it again";

/// Where something stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It was never prepared or built here.
    Missing,
    /// It matches the manifest.
    Ready,
    /// A prepared tree holds the user's work.
    Edited,
    /// Something that it was made from has changed.
    Stale,
}

/// One source, component or dist.
#[derive(Serialize)]
pub struct Row {
    /// Its name in the manifest.
    pub name: String,
    /// Where it stands.
    pub state: State,
    /// Why, unless it is ready; and what else there is to know.
    pub reasons: Vec<String>,
    /// A source's patch files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<PatchRow>,
}

/// One patch file.
#[derive(Serialize)]
pub struct PatchRow {
    /// Its path below the patch folder.
    pub file: String,
    /// What its `Upstream-Status:` says, or else its `Upstream:`, `Applied-Upstream:`, `Forwarded:` and `Origin:`.
    pub upstream_status: Option<String>,
}

fn row(name: &str, state: State, reasons: Vec<String>) -> Row {
    Row { name: name.to_owned(), state, reasons, patches: Vec::new() }
}

/// The state of a project.
#[derive(Serialize)]
pub struct Status {
    /// The version of this JSON: 1.
    pub format: u32,
    /// The sources.
    pub sources: Vec<Row>,
    /// The components, each after its needs.
    pub components: Vec<Row>,
    /// Each profile's folder in `dist/`.
    pub dists: Vec<Row>,
}

impl Status {
    /// Looks at one profile, or at everything in the manifest.
    pub fn of(project: &Project, profile: Option<&Profile>) -> Result<Self> {
        let manifest = &project.manifest;
        let mut status = Self { format: 1, sources: Vec::new(), components: Vec::new(), dists: Vec::new() };
        let (mut current, offline) = (Sources::new(), Project { offline: true, ..project.clone() });
        for source in
            manifest.sources.values().filter(|source| profile.is_none_or(|only| only.sources.contains(&source.name)))
        {
            let series = Series::load(project, source).inspect(Series::warn);
            let (mut row, survey) = source_row(project, source, &series)?;
            row.reasons.extend(gitlink::difference(project, source));
            row.reasons.extend(releases::moved_tag(&offline, source));
            for patch in series.iter().flat_map(|series| &series.patches) {
                let upstream_status =
                    patch.upstream_status().inspect_err(|error| row.reasons.push(format!("{error:#}")));
                row.patches
                    .push(PatchRow { file: patch.name.clone(), upstream_status: upstream_status.ok().flatten() });
            }
            current.extend(survey.map(|survey| (source.name.clone(), survey)));
            status.sources.push(row);
        }
        let (assessor, mut built) = (Assessor::new(project), BTreeMap::new());
        let order = match profile {
            Some(profile) => manifest.build_order(&profile.components),
            None => manifest.build_order(manifest.components.keys()),
        };
        for component in order {
            let (row, result) = status.component_row(&assessor, component, &current, &built);
            built.extend(result.map(|result| (component.name.clone(), result)));
            status.components.push(row);
        }
        for profile in manifest.profiles.values().filter(|each| profile.is_none_or(|only| only.name == each.name)) {
            status.dists.push(dist_row(project, profile, &current, &built)?);
        }
        Ok(status)
    }

    fn component_row(
        &self,
        assessor: &Assessor<'_>,
        component: &Component,
        current: &Sources,
        built: &BTreeMap<String, Built>,
    ) -> (Row, Option<Built>) {
        let mut reasons = assessor.obstacles(component);
        for source in
            self.sources.iter().filter(|row| component.sources.contains(&row.name) && !current.contains_key(&row.name))
        {
            reasons.push(format!("source {}: {}", source.name, report::some_of(&source.reasons, 3, ", ")));
        }
        let waiting = component.needs.iter().filter(|need| !built.contains_key(*need));
        reasons.extend(waiting.map(|need| format!("it needs {need}, which must be built first")));
        if reasons.is_empty() {
            let needs = component.needs.iter().map(|need| (need.clone(), built[need].clone())).collect();
            match assessor.assess(component, current, &needs) {
                Err(error) => reasons.push(format!("{error:#}")),
                Ok(assessment) => match assessment.cached(assessor) {
                    Some(result) => {
                        reasons.extend((!result.is_from_clean()).then(|| INCREMENTAL.to_owned()));
                        return (row(&component.name, State::Ready, reasons), Some(result));
                    }
                    None => reasons = assessor.reasons(component, &assessment),
                },
            }
        }
        let state = if assessor.last(component).is_some() { State::Stale } else { State::Missing };
        (row(&component.name, state, reasons), None)
    }

    /// A table for people.
    pub fn to_text(&self) -> String {
        let groups = [("source", &self.sources), ("component", &self.components), ("dist", &self.dists)];
        let width = groups.iter().flat_map(|(_, rows)| *rows).map(|row| row.name.chars().count()).max().unwrap_or(0);
        let mut lines = Vec::new();
        for (kind, row) in groups.iter().flat_map(|(kind, rows)| rows.iter().map(move |row| (kind, row))) {
            let (state, reasons) = (format!("{:?}", row.state).to_lowercase(), report::some_of(&row.reasons, 6, "; "));
            lines.push(format!("{kind:9}  {:width$}  {state:7}  {reasons}", row.name).trim_end().to_owned());
            let longest = row.patches.iter().map(|patch| patch.file.chars().count()).max().unwrap_or(0);
            for PatchRow { file, upstream_status } in &row.patches {
                lines.push(format!("  {file:longest$}  {}", upstream_status.as_deref().unwrap_or("-")));
            }
        }
        lines.join("\n")
    }
}

/// The source's row, and its survey if it is prepared from the current inputs.
fn source_row(project: &Project, source: &Source, series: &Result<Series>) -> Result<(Row, Option<Survey>)> {
    let name = &source.name;
    let mut reasons: Vec<String> = series.as_ref().err().map(|error| format!("{error:#}")).into_iter().collect();
    let survey = match Tree::survey(&project.tree(name))? {
        Tree::Ours(survey) => survey,
        Tree::Missing => return Ok((row(name, State::Missing, [vec!["not prepared".into()], reasons].concat()), None)),
        foreign => return Ok((row(name, State::Edited, foreign.work()), None)),
    };
    if let Some((stop, choices)) = bump::waiting(project, source) {
        reasons.extend(["an unfinished bump".to_owned(), format!("stopped at {stop}"), choices]);
        return Ok((row(name, State::Edited, reasons), None));
    }
    if let Ok(series) = series {
        reasons.extend(series.inputs(source).fingerprint().changes_since(&survey.record.inputs.fingerprint()));
    }
    reasons.extend(survey.interrupted.then(|| "the last `prepare` was cut short".to_owned()));
    let is_current = reasons.is_empty();
    let state = match (survey.has_work(), is_current) {
        (true, _) => State::Edited,
        (false, true) => State::Ready,
        (false, false) => State::Stale,
    };
    reasons.extend(survey.work());
    reasons.extend(survey.record.left_out.iter().map(|it| format!("{} is left out: {}", it.file, it.reason)));
    Ok((row(name, state, reasons), is_current.then_some(survey)))
}

fn dist_row(project: &Project, profile: &Profile, current: &Sources, built: &BTreeMap<String, Built>) -> Result<Row> {
    if !project.dist(&profile.name).is_dir() {
        return Ok(row(&profile.name, State::Missing, vec!["not built yet".into()]));
    }
    let sources = profile.sources.iter().filter(|name| !current.contains_key(*name));
    let waiting = sources.chain(profile.components.iter().filter(|name| !built.contains_key(*name)));
    let mut reasons: Vec<String> = waiting.map(|name| format!("{name} is out of date")).collect();
    if reasons.is_empty() && !layout::is_current(project, profile, &DistRecord::new(project, profile, current, built)?)
    {
        reasons.push("its files are not those of the current build".into());
    }
    Ok(row(&profile.name, if reasons.is_empty() { State::Ready } else { State::Stale }, reasons))
}
