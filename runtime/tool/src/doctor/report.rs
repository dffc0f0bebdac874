//! The table, the block for a bug report, and `summary.json`.

use std::fmt::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::runner::Outcome;
use super::{Kind, Privacy, Status};

const WIDTH: usize = 110;
const INDENT: usize = 18;

/// Words from drivers and files stay on their line, and cannot steer a terminal or end the block.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ").replace("```", "'''")
}

/// Breaks text between words, beside a head of [`INDENT`] columns.
fn wrapped(head: &str, text: &str) -> String {
    let (mut lines, mut line) = (String::new(), format!("{head:width$}", width = INDENT - 1));
    for word in plain(text).split_whitespace() {
        if line.len() >= INDENT && line.chars().count() + 1 + word.chars().count() > WIDTH {
            lines += &(std::mem::replace(&mut line, " ".repeat(INDENT - 1)) + "\n");
        }
        _ = write!(line, " {word}");
    }
    lines + &line + "\n"
}

fn reason(outcome: &Outcome) -> String {
    match outcome.kind().filter(|&kind| kind != Kind::Hardware) {
        Some(kind) => format!("[{}] {}", kind.name(), outcome.reason),
        None => outcome.reason.clone(),
    }
}

/// A gate's lines of the table.
pub fn row(outcome: &Outcome, privacy: &Privacy) -> String {
    let wrapped = |head: &str, text: &str| wrapped(head, &privacy.text(text));
    let mut text =
        wrapped(&format!("{:4}  {}", outcome.status.name().to_uppercase(), outcome.gate.name), &reason(outcome));
    text.extend(outcome.remedy.iter().map(|remedy| wrapped("", &format!("remedy: {remedy}"))));
    for (reason, remedy) in &outcome.warnings {
        text += &(wrapped("", &format!("warning: {reason}")) + &wrapped("", &format!("remedy: {remedy}")));
    }
    text
}

fn conclusion(outcomes: &[Outcome]) -> String {
    let passed = |name| outcomes.iter().find(|outcome| outcome.gate.name == name && outcome.status.has_passed());
    match (outcomes.iter().find(|outcome| outcome.status == Status::Fail), passed("frames").map(Outcome::kind)) {
        (Some(failed), _) => format!("The first gate that failed is `{}`; start with its remedy.", failed.gate.name),
        (None, Some(Some(Kind::Hardware))) => "DLSS ran on this card.".into(),
        (None, Some(_)) => "The frames ran, but not on a real card, so they prove nothing about one.".into(),
        (None, None) => match passed("played") {
            Some(played) => format!("No gate failed. In the game, {}.", played.reason),
            None => "No gate failed, but DLSS itself has not run.".into(),
        },
    }
}

fn named(outcomes: &[Outcome], status: Status) -> Vec<&'static str> {
    outcomes.iter().filter(|outcome| outcome.status == status).map(|outcome| outcome.gate.name).collect()
}

/// What follows the table.
pub fn ending(outcomes: &[Outcome]) -> String {
    let [pass, warn, fail, skip] = Status::ALL.map(|status| named(outcomes, status).len());
    let mut text =
        format!("\n{pass} passed, {warn} with warnings, {fail} failed, {skip} skipped. {}\n", conclusion(outcomes));
    _ = writeln!(text, "\nFor a bug report:\n```\nd4r doctor {}", env!("CARGO_PKG_VERSION"));
    for (label, line) in outcomes.iter().flat_map(|outcome| &outcome.headlines) {
        _ = writeln!(text, "{label}: {}", plain(line));
    }
    for outcome in outcomes {
        let failure = (outcome.status == Status::Fail).then(|| ("FAIL", reason(outcome)));
        for (word, why) in failure.into_iter().chain(outcome.warnings.iter().map(|(why, _)| ("WARN", why.clone()))) {
            _ = writeln!(text, "{word} {}: {}", outcome.gate.name, plain(&why));
        }
    }
    let passed = outcomes.iter().filter(|outcome| outcome.status.has_passed()).map(|outcome| match outcome.kind() {
        None | Some(Kind::Hardware) => outcome.gate.name.into(),
        Some(kind) => format!("{}[{}]", outcome.gate.name, kind.name()),
    });
    _ = writeln!(
        text,
        "Passed: {}\nSkipped: {}\n```",
        Vec::from_iter(passed).join(" "),
        named(outcomes, Status::Skip).join(" ")
    );
    text
}

/// `summary.json`, whose format `docs/players/doctor.md` gives.
pub fn summary(folder: &Path, outcomes: &[Outcome]) -> Value {
    let gate = |outcome: &Outcome| {
        let warnings = outcome.warnings.iter().map(|(reason, remedy)| json!({"reason": reason, "remedy": remedy}));
        let ran_on = outcome.ran_on.iter().map(|(name, kind)| json!({"device": name, "kind": kind.name()}));
        json!({
            "name": outcome.gate.name, "title": outcome.gate.title, "status": outcome.status.name(),
            "reason": outcome.reason, "remedy": outcome.remedy, "warnings": Value::from_iter(warnings),
            "ran_on": Value::from_iter(ran_on), "seconds": (outcome.seconds * 1000.0).round() / 1000.0, "facts": outcome.facts,
        })
    };
    json!({
        "format": 1, "version": env!("CARGO_PKG_VERSION"), "run": folder.file_name().unwrap_or_default().to_string_lossy(),
        "conclusion": conclusion(outcomes), "gates": Value::from_iter(outcomes.iter().map(gate)),
    })
}
