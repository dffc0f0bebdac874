//! `bisect`: the first upstream revision at which the build or the user's command fails.
//!
//! Each verdict is written down as it is reached, with a key of all that it rests on, so that the same command goes on
//! where an interrupted one stopped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::moves::{self, Cause, Move, Obstacle, Verdict};
use super::workshop::{Start, Workshop};
use crate::builds::Assessor;
use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::series::audit::{self, Label, markdown};
use crate::sources::history::History;
use crate::sources::releases::{self, Release, Releases};
use crate::system::digest::Sha256;
use crate::system::error::{fail, usage};
use crate::system::{disk, report};
use crate::trees::bump;

/// The answer. As JSON, this is the output of `--format json`.
#[derive(Serialize)]
pub struct Report {
    /// The version of this JSON: 1.
    pub format: u32,
    /// The source's name.
    pub source: String,
    /// The last commit or version that passes, before `first_bad`.
    pub last_good: String,
    /// The first that fails, if one does.
    pub first_bad: Option<String>,
    /// Those between the two, or after `last_good`, that could not be tried. Any of them may be the real cause.
    pub skipped: Vec<String>,
    /// How `first_bad` fails.
    pub obstacle: Option<Obstacle>,
    #[serde(skip)]
    good: Label,
}

/// Which revisions to search, and how.
pub struct Options<'a> {
    /// As for `audit`. One revision means all from the pin to it.
    pub range: Option<&'a str>,
    /// Searches the releases after the pin, and not commits.
    pub releases: bool,
    /// What each build after the first starts from.
    pub start: Start,
    /// Forgets the verdicts of an interrupted run.
    pub restart: bool,
}

/// How to get to a revision.
enum Way {
    Pin,
    /// By its label: a commit, or a crate's version.
    Named,
    Release(Box<Release>),
}

struct Candidate {
    label: Label,
    way: Way,
    /// False if the audit has shown that it conflicts.
    may_take: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The version of this format: 1.
    format: u32,
    key: Option<Sha256>,
    verdicts: BTreeMap<String, Option<Obstacle>>,
}

/// One search.
pub(super) struct Search<'a> {
    workshop: &'a Workshop<'a>,
    source: &'a Source,
    /// The revision before the range, and then those in it.
    line: Vec<Candidate>,
    progress: Progress,
    /// Where `progress` is kept, if anywhere.
    file: Option<PathBuf>,
    /// What the next build starts from, and those after it.
    starts: [Start; 2],
}

/// The revision that a range starts after.
fn origin(project: &Project, source: &Source, after: &str) -> Result<Candidate> {
    let (label, way) = match (source.pin.repository(), &source.pin) {
        (None, _) if after.is_empty() => (Label::named(source.label()), Way::Pin),
        (None, _) => (Label::named(after.trim_start_matches('v').to_owned()), Way::Named),
        (Some(url), pin) => {
            let history = History::new(project, url);
            let (id, way) = match pin {
                Pin::Git(pin) if after.is_empty() => (pin.rev, Way::Pin),
                _ if after.is_empty() => (releases::commit_of(project, source)?, Way::Named),
                _ => (history.resolve_for(after, pin.track())?, Way::Named),
            };
            (Label::of(id, &history.snapshot(id)?.commit), way)
        }
    };
    Ok(Candidate { label, way, may_take: true })
}

/// Whether a range means anything for it. An archive has commits only in a repository that it tracks.
fn has_history(source: &Source) -> bool {
    !matches!(&source.pin, Pin::Archive(pin) if pin.tracked.is_none())
}

impl<'a> Search<'a> {
    /// Over the revisions of `A..B`.
    pub fn of_range(workshop: &'a Workshop<'a>, source: &'a Source, range: &str) -> Result<Self> {
        let (after, last) = range.split_once("..").unwrap_or(("", range));
        let hint = "leave the range out to search its releases, or set `track-git` for the source";
        ensure!(has_history(source), usage(format!("{} tracks no repository", source.name)).hint(hint));
        let first = origin(workshop.project, source, after)?;
        let is_requirement = matches!(source.pin, Pin::Crate(_)) && last.starts_with(['<', '>', '=', '^', '~', '*']);
        let range = match &source.pin {
            _ if is_requirement => range.to_owned(),
            Pin::Archive(_) => format!("{}..{last}", first.label.id),
            _ => format!("{after}..{last}"),
        };
        let audit = audit::Report::of_range(workshop.project, source, &range)?;
        let others = audit.takes().map(|(label, may_take)| Candidate { label, way: Way::Named, may_take });
        Ok(Self::new(workshop, source, [first].into_iter().chain(others).collect()))
    }

    fn of_releases(workshop: &'a Workshop<'a>, source: &'a Source) -> Result<Self> {
        let Releases { current, newer } = Releases::of(workshop.project, source)?;
        let first = (current.unwrap_or_else(|| source.label()), Way::Pin);
        let all = [first].into_iter().chain(newer.into_iter().map(|it| (it.name.clone(), Way::Release(it.into()))));
        Ok(Self::new(
            workshop,
            source,
            all.map(|(id, way)| Candidate { label: Label::named(id), way, may_take: true }).collect(),
        ))
    }

    fn new(workshop: &'a Workshop<'a>, source: &'a Source, line: Vec<Candidate>) -> Self {
        Self { workshop, source, line, progress: Progress::default(), file: None, starts: [Start::Incremental; 2] }
    }

    /// Takes the revision before the range as good, and the last as failing so.
    pub fn assume(&mut self, last: &Obstacle) {
        for (at, verdict) in [(0, None), (self.line.len() - 1, Some(last.clone()))] {
            self.progress.verdicts.insert(self.line[at].label.id.clone(), verdict);
        }
    }

    /// All that the verdicts rest on, as far as the forge can see.
    fn key(&self) -> Result<Sha256> {
        let Workshop { project, check, .. } = self.workshop;
        let (mut grounds, assessor) = (self.workshop.grounds(project, self.source)?, Assessor::new(project));
        grounds.set("the search", format!("{} {:?} {:?}", self.source.name, check.command, check.profile));
        let is_script = |file: &&Path| {
            file.is_absolute() && std::fs::read(file).is_ok_and(|bytes| bytes.starts_with(b"#!"))
                || file.extension().is_some_and(|ending| ["sh", "py", "ps1"].iter().any(|it| ending == *it))
        };
        let mut files = Vec::from_iter(check.command.iter().map(Path::new).filter(is_script).map(Path::to_owned));
        for component in self.workshop.scope(self.source)?.components {
            files.extend(assessor.input_files(component)?);
        }
        files
            .iter()
            .for_each(|file| grounds.set(file.display().to_string(), format!("{:?}", Sha256::of_file(file).ok())));
        Ok(grounds.key())
    }

    /// `None` if it is not known yet, and else its obstacle, if it has one.
    fn verdict(&self, at: usize) -> Option<Option<&Obstacle>> {
        self.progress.verdicts.get(&self.line[at].label.id).map(Option::as_ref)
    }

    fn judge(&mut self, at: usize, settled: &[&Move]) -> Result<()> {
        let (Self { workshop, source, .. }, Candidate { label, way, .. }) = (&*self, &self.line[at]);
        let project = workshop.project;
        let subject = match way {
            Way::Pin => Ok(Move::nowhere(source)),
            Way::Release(release) => Move::to_release(project, source, release)?,
            Way::Named if label.subject.is_some() => {
                Move::of(project, moves::at_commit(project, source, label.id.parse()?)?)?
            }
            Way::Named => Move::of(project, bump::target::with_companions(project, source, Some(&label.id))?)?,
        };
        let verdict: Verdict = match subject {
            Ok(subject) => {
                let verdict = workshop.attempt(settled, &subject, self.starts[0])?.0;
                self.starts[0] = self.starts[1];
                verdict
            }
            Err(obstacle) => Err(obstacle),
        };
        match &verdict {
            Ok(()) => report::step("good:", label.short()),
            Err(it) => report::step(
                if it.is_failure() { "bad:" } else { "skipped:" },
                format_args!("{}: {}", label.short(), it.summary),
            ),
        }
        self.progress.verdicts.insert(label.id.clone(), verdict.err());
        self.file.iter().try_for_each(|file| disk::write_json(file, &self.progress))
    }

    /// Tries the last revision, and if that fails, halves the rest. Whether the one before the range passes is asked
    /// only if the answer rests on it.
    pub fn run(&mut self, settled: &[&Move]) -> Result<Report> {
        let (good, bad) = loop {
            let bad = (1..self.line.len()).find(|at| self.verdict(*at).flatten().is_some_and(Obstacle::is_failure));
            let end = bad.unwrap_or(self.line.len());
            let good = (1..end).rfind(|at| matches!(self.verdict(*at), Some(None))).unwrap_or(0);
            let open =
                Vec::from_iter((good + 1..end).filter(|at| self.line[*at].may_take && self.verdict(*at).is_none()));
            let next = if bad.is_some() { open.get(open.len() / 2) } else { open.last() };
            let Some(next) = next.copied().or(self.verdict(good).is_none().then_some(good)) else { break (good, bad) };
            let left = report::count(open.len().max(1), "revision");
            report::step("trying", format_args!("{} ({left} left)", self.line[next].label));
            self.judge(next, settled)?;
        };
        self.file.iter().try_for_each(|file| disk::remove(file))?;
        let (name, label) = (&self.source.name, |at: usize| self.line[at].label.clone());
        // A start that cannot be tried is good on the user's word.
        if let Some(Obstacle { summary, details, .. }) =
            self.verdict(good).flatten().filter(|it| !matches!(it.cause, Cause::Conflict | Cause::Untestable))
        {
            let failure = fail(format!("{name} already fails at {}, where the range starts", label(good)))
                .hint("mend the build or the command, or start the range earlier");
            return Err(anyhow!("{summary}\n{details}").context(failure));
        }
        let obstacle = bad.and_then(|at| Some(Obstacle { commit: Some(label(at)), ..self.verdict(at)??.clone() }));
        Ok(Report {
            format: 1,
            source: name.clone(),
            last_good: label(good).id,
            first_bad: bad.map(|at| label(at).id),
            skipped: (good + 1..bad.unwrap_or(self.line.len())).map(|at| label(at).id).collect(),
            obstacle,
            good: label(good),
        })
    }
}

/// Searches, going on from where the same search was interrupted.
pub fn bisect(workshop: &Workshop<'_>, source: &Source, options: &Options<'_>) -> Result<Report> {
    let mut search = match options.range {
        None if options.releases || !has_history(source) => Search::of_releases(workshop, source),
        range => Search::of_range(workshop, source, range.unwrap_or("..")),
    }
    .with_context(|| format!("cannot bisect {}", source.name))?;
    let (file, key) = (workshop.file("bisect.json"), Some(search.key()?));
    let earlier = disk::read_json::<Progress>(&file).filter(|it| it.format == 1 && it.key == key && !options.restart);
    if let Some(Progress { verdicts, .. }) = &earlier {
        report::step(
            "resuming",
            format_args!("with {}; `--restart` forgets them", report::count(verdicts.len(), "verdict")),
        );
    }
    search.starts = [if earlier.is_some() { options.start } else { Start::Clean }, options.start];
    (search.progress, search.file) =
        (earlier.unwrap_or(Progress { format: 1, key, ..Progress::default() }), Some(file));
    search.run(&[])
}

impl Report {
    /// What the skipped revisions mean for the answer.
    pub(super) fn doubt(&self) -> Option<String> {
        let (count, ids) = (report::count(self.skipped.len(), "revision"), self.skipped.iter());
        let names = report::some_of(ids.map(|id| if self.good.subject.is_some() { &id[..8] } else { id }), 8, ", ");
        let why = "where the series conflicts or nothing could be tried";
        match self.first_bad {
            _ if self.skipped.is_empty() => None,
            Some(_) => Some(format!("the cause may also lie in the {count} before it, {why}: {names}")),
            None => Some(format!("skipped the {count} after it, {why}: {names}")),
        }
    }

    fn lines(&self) -> Vec<String> {
        let bad = self.obstacle.as_ref().and_then(|obstacle| obstacle.commit.as_ref());
        let bad = bad.map_or("none".to_owned(), ToString::to_string);
        let (good, bad) = (format!("last good: {}", self.good), format!("first bad: {bad}"));
        let mut lines = if self.first_bad.is_some() { vec![good, bad] } else { vec![bad, good] };
        lines.extend(self.doubt().into_iter().chain(self.obstacle.iter().map(|obstacle| obstacle.summary.clone())));
        lines
    }

    fn log(&self) -> Option<&str> {
        self.obstacle.as_ref().map(|obstacle| obstacle.details.as_str()).filter(|log| !log.is_empty())
    }

    /// Plain text.
    pub fn to_text(&self) -> String {
        Vec::from_iter(self.lines().into_iter().chain(self.log().map(str::to_owned))).join("\n")
    }

    /// GitHub-flavoured Markdown, in which upstream's words stay text.
    pub fn to_markdown(&self) -> String {
        let list = String::from_iter(self.lines().iter().map(|line| format!("- {}\n", markdown::escape(line))));
        let log = self.log().map(|log| format!("\n{}\n", markdown::fenced(&report::plain(log)))).unwrap_or_default();
        format!("## {}\n\n{list}{log}", markdown::escape(&self.source))
    }
}
