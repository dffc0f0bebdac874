//! What a bump tells: each patch's fate, or why it has stopped.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::series::Step;
use crate::series::audit::Label;
use crate::series::audit::markdown::{escape, fenced};
use crate::series::refresh::Fate;
use crate::sources::store::split_message;
use crate::system::report::some_of;

/// What a bump or a repair has done, or would do. As JSON, this is the output of `--format json`.
#[derive(Serialize)]
pub struct Report {
    /// The version of this JSON: 1.
    pub format: u32,
    /// The source's name.
    pub source: String,
    /// The old pin in full: a commit, an archive's hash or a version.
    pub from: String,
    /// The new pin.
    pub to: String,
    /// The source and both pins, for a person.
    #[serde(skip)]
    pub(super) title: String,
    /// The mark to remove once the user has been told of `stop`.
    #[serde(skip)]
    pub(super) unshown: Option<PathBuf>,
    /// Each patch; at a stop, those before it.
    pub patches: Vec<PatchReport>,
    /// What else changes in the project.
    pub notes: Vec<String>,
    /// Where a person is needed.
    pub stop: Option<Stop>,
}

/// What has become of one patch.
#[derive(Clone, Serialize, Deserialize)]
pub struct PatchReport {
    /// Its file, and its place in that if there are several mails.
    pub file: String,
    /// Its subject.
    pub subject: String,
    /// What has become of it.
    pub fate: Fate,
    /// The commit in which upstream took it.
    pub commit: Option<Label>,
    /// What else there is to know about its fate.
    pub note: Option<String>,
    /// For one that has changed, the diff of its old and its new diff.
    pub difference: Option<String>,
}

/// Why a person is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Question {
    /// The patch does not merge.
    Conflict,
    /// Upstream took the patch, and undid it.
    Reverted,
    /// The patch does not fit the pin, and a placement is proposed.
    Misfit,
}

/// A patch that waits for a person.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stop {
    /// Its file.
    pub file: String,
    /// Its subject.
    pub subject: String,
    /// Its place in the series, from 1.
    pub number: usize,
    /// How many patches there are.
    pub of: usize,
    /// Why.
    pub question: Question,
    /// The upstream commit that caused it, if one is known.
    pub commit: Option<Label>,
    /// What is wrong with each file.
    pub reasons: Vec<String>,
}

impl Stop {
    fn cause(&self) -> Option<String> {
        let verb = if self.question == Question::Reverted { "reverted by" } else { "caused by" };
        self.commit.as_ref().map(|commit| format!("{verb} {commit}"))
    }

    /// The patch, the commit and the reasons, a line each.
    pub(super) fn details(&self) -> String {
        let place = format!("patch {} of {}: {}", self.number, self.of, self.subject);
        Vec::from_iter([some_of(&self.reasons, 12, "\n"), place].into_iter().chain(self.cause())).join("\n")
    }

    /// What can be done, in the tree at `tree`, with `command`.
    pub(super) fn choices(&self, command: &str, tree: &str) -> String {
        let go_on = format!("`d4r-forge {command} --continue`");
        let first = match self.question {
            Question::Conflict => format!("resolve it in {tree}, then run {go_on}"),
            Question::Reverted => format!("to keep the patch, look it over in {tree}, then run {go_on}"),
            Question::Misfit => format!("check or mend the placement in {tree} (`git diff HEAD`), then run {go_on}"),
        };
        format!("{first}; `--skip` sets the patch aside, and `--abort` gives up")
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, subject, number, of, .. } = self;
        write!(f, "{file}, patch {number} of {of} ({subject}): {}", some_of(&self.reasons, 12, "; "))?;
        self.cause().iter().try_for_each(|cause| write!(f, "; {cause}"))
    }
}

impl PatchReport {
    pub(super) fn of(step: &Step, fate: Fate) -> Self {
        let (file, subject) = (step.shown.clone(), split_message(&step.message).0);
        Self { file, subject, fate, commit: None, note: None, difference: None }
    }

    /// What was done to its file, and why.
    pub fn account(&self) -> (&'static str, String) {
        let commit = self.commit.as_ref().map(|commit| format!(" in {commit}")).unwrap_or_default();
        let (verb, why) = match self.fate {
            Fate::Unchanged => ("kept", "it applies as it is".to_owned()),
            Fate::Moved => ("updated", "it has only moved".to_owned()),
            Fate::Changed => ("updated", "its change differs".to_owned()),
            Fate::Adopted => ("dropped", format!("upstream has adopted it{commit}")),
            Fate::Emptied => ("dropped", "nothing is left of it".to_owned()),
            Fate::Skipped => ("skipped", "it is set aside".to_owned()),
            Fate::LeftOut => ("left out", "it is optional".to_owned()),
        };
        (verb, self.note.iter().fold(why, |why, note| format!("{why}; {note}")))
    }

    fn is_news(&self) -> bool {
        self.fate != Fate::Unchanged || self.note.is_some()
    }
}

impl Report {
    /// A line for each change, which starts with its verb; a difference follows its patch's on further lines.
    pub fn lines(&self) -> Vec<String> {
        let line = |patch: &PatchReport| {
            let (verb, why) = patch.account();
            let difference = patch.difference.iter().flat_map(|text| text.lines()).map(|line| format!("\n    {line}"));
            format!("{verb} {}: {why}{}", patch.file, difference.collect::<String>())
        };
        self.patches.iter().filter(|patch| patch.is_news()).map(line).chain(self.notes.iter().cloned()).collect()
    }

    /// Plain text.
    pub fn to_text(&self) -> String {
        let stop = self.stop.iter().map(|stop| format!("stopped at {stop}"));
        Vec::from_iter(self.lines().into_iter().chain(stop)).join("\n")
    }

    /// GitHub-flavoured Markdown, in which upstream's words stay text.
    pub fn to_markdown(&self) -> String {
        let mut blocks = vec![format!("## {}", escape(&self.title))];
        blocks.extend(self.stop.iter().map(|stop| format!("**Stopped at** {}", escape(&stop.to_string()))));
        let rows = self.patches.iter().map(|patch| {
            let (verb, why) = patch.account();
            format!("\n| {} | {} | {verb}: {} |", escape(&patch.file), escape(&patch.subject), escape(&why))
        });
        let table = format!("| Patch | Subject | What became of it |\n|---|---|---|{}", rows.collect::<String>());
        blocks.extend((!self.patches.is_empty()).then_some(table));
        for (patch, difference) in self.patches.iter().filter_map(|patch| Some((patch, patch.difference.as_ref()?))) {
            blocks.push(format!(
                "### {}\n\n{}",
                escape(&patch.file),
                fenced(&crate::system::report::plain(difference))
            ));
        }
        let notes = Vec::from_iter(self.notes.iter().map(|note| format!("- {}", escape(note))));
        blocks.extend((!notes.is_empty()).then(|| notes.join("\n")));
        blocks.join("\n\n") + "\n"
    }
}

/// The root cause of a bump's failure when it needs a person. It shows as the stop's details.
pub struct Stopped(pub Box<Report>);

impl Stopped {
    /// Notes that the user has been told of `error`, if it is a stop. Until then an answer only brings the stop up
    /// again, since it may be a repeated one that was meant for the stop before.
    pub fn note_shown(error: &anyhow::Error) {
        if let Some(mark) = error.downcast_ref::<Self>().and_then(|stopped| stopped.0.unshown.as_ref()) {
            // If this fails, the stop is shown once more.
            let _ = std::fs::remove_file(mark);
        }
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.stop.iter().try_for_each(|stop| f.write_str(&stop.details()))
    }
}

impl fmt::Debug for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Stopped {}
