//! `outdated`: each source's newest release, and the newest that takes the series. Nothing is built.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::moves::{Move, Obstacle};
use crate::manifest::Source;
use crate::project::Project;
use crate::sources::releases::{self, Releases};
use crate::system::report;

/// The table. As JSON, this is the output of `--format json`.
#[derive(Serialize)]
pub struct Report {
    /// The version of this JSON: 1.
    pub format: u32,
    /// One for each source.
    pub sources: Vec<Row>,
}

/// Where one source stands. Releases go by their tags or versions.
#[derive(Clone, Default, Serialize)]
pub struct Row {
    /// Its name.
    pub name: String,
    /// Its pin, in short.
    pub pin: String,
    /// The glob of the releases that it follows.
    pub releases: Option<String>,
    /// The release that the pin is at.
    pub current: Option<String>,
    /// The newest release; `current` if none follows the pin.
    pub newest: Option<String>,
    /// The newest release that takes the series; `current` if no later one does.
    pub newest_good: Option<String>,
    /// What is in the way of `newest`.
    pub obstacle: Option<Obstacle>,
    /// What has become of the pin's tag, if it no longer means the pin.
    pub moved_tag: Option<String>,
    /// Why there is no answer.
    pub error: Option<String>,
}

impl Row {
    fn fill(&mut self, project: &Project, source: &Source) -> Result<()> {
        (self.releases, self.moved_tag) = (releases::pattern(source), releases::moved_tag(project, source));
        if self.releases.is_none() {
            return Ok(());
        }
        self.current = source.tag().map(str::to_owned);
        let Releases { current, newer } = Releases::of(project, source)?;
        self.newest = newer.last().map(|release| release.name.clone()).or(current.clone());
        self.current = current;
        for release in newer.iter().rev() {
            match Move::to_release(project, source, release)? {
                Ok(_) => self.newest_good = Some(release.name.clone()),
                Err(obstacle) => {
                    self.obstacle.get_or_insert(obstacle);
                    continue;
                }
            }
            return Ok(());
        }
        self.newest_good.clone_from(&self.current);
        Ok(())
    }

    fn verdict(&self) -> String {
        let verdict = match self {
            Self { error: Some(_), .. } => "unknown".into(),
            Self { releases: None, .. } => "follows no releases; set `releases`".into(),
            Self { obstacle: Some(Obstacle { summary, commit: Some(commit), .. }), .. } => {
                format!("{summary} since {}", commit.short())
            }
            Self { obstacle: Some(obstacle), .. } => obstacle.summary.clone(),
            _ if self.newest == self.current => "up to date".into(),
            _ => "takes the series".to_owned(),
        };
        self.moved_tag.iter().fold(verdict, |verdict, moved| format!("{verdict}; {moved}"))
    }
}

impl Report {
    /// Asks each upstream. One that fails is reported, and leaves an `error` in its row.
    pub fn of(project: &Project, sources: &[&Source]) -> Self {
        let (mut rows, mut known) = (Vec::new(), BTreeMap::new());
        for source in sources {
            let leader = releases::leader(project, source);
            let row: &Row = known.entry(&leader.name).or_insert_with(|| {
                let mut row = Row::default();
                if let Err(error) = row.fill(project, leader) {
                    row.error = Some(format!("{error:#}"));
                    report::error(&error.context(format!("cannot tell the releases of {}", leader.name)));
                }
                row
            });
            rows.push(Row { name: source.name.clone(), pin: source.pin.to_string(), ..row.clone() });
        }
        Self { format: 1, sources: rows }
    }

    fn cells(&self) -> Vec<[String; 5]> {
        let cells = |row: &Row| {
            let [newest, good] = [&row.newest, &row.newest_good].map(|it| it.clone().unwrap_or("-".into()));
            [row.name.clone(), row.current.clone().unwrap_or(row.pin.clone()), newest, good, row.verdict()]
        };
        let head = ["Source", "Current", "Newest", "Newest good", "Status"].map(String::from);
        [head].into_iter().chain(self.sources.iter().map(cells)).collect()
    }

    /// Plain text.
    pub fn to_text(&self) -> String {
        let rows = self.cells();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let line = |row: &[String; 5]| {
            String::from_iter((0..5).map(|at| format!("{:1$}  ", row[at], width(at)))).trim_end().to_owned()
        };
        Vec::from_iter(rows.iter().map(line)).join("\n")
    }

    /// GitHub-flavoured Markdown, in which upstream's words stay text.
    pub fn to_markdown(&self) -> String {
        let line = |row: [String; 5]| {
            format!("| {} |\n", row.map(|cell| crate::series::audit::markdown::escape(&cell)).join(" | "))
        };
        let mut lines = Vec::from_iter(self.cells().into_iter().map(line));
        lines.insert(1, "|---|---|---|---|---|\n".into());
        lines.concat()
    }
}
