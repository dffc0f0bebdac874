//! What would give away the machine that a file was built on: its folders and its user's name.

use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};

use crate::project::Project;
use crate::sources::crates::cargo_home;

/// Names of accounts that are ordinary words as well, so that alone they prove nothing.
const COMMON_NAMES: &str = "admin administrator build builder debian developer docker github guest jenkins nobody \
                            owner release runner tester ubuntu worker";
/// What cargo components are given in place of real paths.
const REMAPPED: [&str; 4] = ["/project", "/source", "/target", "/cargo"];

/// One thing to look for.
pub struct Trace {
    /// What it is, for the message.
    pub what: String,
    pub pattern: Regex,
}

/// The traces, the most telling first.
pub fn of_this_machine(project: &Project) -> Result<Vec<Trace>> {
    let places = [Some(project.root.clone()), Some(project.cache.root().into()), cargo_home(), std::env::home_dir()];
    let mut folders: Vec<PathBuf> = Vec::new();
    for place in
        places.into_iter().flatten().flat_map(|place| [dunce::canonicalize(&place).ok(), Some(place)]).flatten()
    {
        if place.parent().is_some()
            && !REMAPPED.iter().any(|name| place == Path::new(name))
            && !folders.contains(&place)
        {
            folders.push(place);
        }
    }
    let mut traces = Vec::new();
    for folder in folders {
        let text = folder.to_string_lossy();
        // A short path such as `/root` also occurs in the middle of others, and at the start of other words.
        let (before, after) = if folder.iter().count() <= 2 { (r"(?:\A|[^\w./])", "/") } else { ("", "") };
        let spellings = [format!("{text}{after}"), text.replace('\\', "/") + after, text.replace('\\', r"\\") + after];
        let pattern = spellings.map(|text| format!("{before}{}|{}", narrow(&text), wide(&text))).join("|");
        traces.push(trace(format!("the build path {text}"), &pattern)?);
    }
    let user =
        ["USER", "LOGNAME", "USERNAME"].iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    if let Some(user) = user {
        let homes = [format!("/home/{user}/"), format!("/Users/{user}/"), format!(r"\Users\{user}\")];
        let mut patterns: Vec<String> = homes.iter().flat_map(|home| [narrow(home), wide(home)]).collect();
        let is_telling = user.len() >= 5 && !COMMON_NAMES.split(' ').any(|name| name.eq_ignore_ascii_case(&user));
        patterns.push(match is_telling {
            true => format!(r"(?:\A|\W){}(?:\W|\z)|{}", narrow(&user), wide(&user)),
            false => format!(r"\b{}@[A-Za-z0-9]", narrow(&user)),
        });
        traces.push(trace(format!("the user name {user}"), &patterns.join("|"))?);
    }
    Ok(traces)
}

fn trace(what: String, pattern: &str) -> Result<Trace> {
    Ok(Trace { what, pattern: RegexBuilder::new(pattern).unicode(false).case_insensitive(cfg!(windows)).build()? })
}

fn escaped(bytes: impl Iterator<Item = u8>) -> String {
    bytes.map(|byte| format!(r"\x{byte:02X}")).collect()
}

/// A pattern for `text` in UTF-8.
fn narrow(text: &str) -> String {
    escaped(text.bytes())
}

/// A pattern for `text` in UTF-16, as Windows programs hold it.
fn wide(text: &str) -> String {
    escaped(text.encode_utf16().flat_map(u16::to_le_bytes))
}
