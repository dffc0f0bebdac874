//! The games that Steam, Epic and GOG have installed, by their own records, which are only read.

mod epic;
mod gog;
mod steam;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::files::printable;
use crate::{Error, Result, files};

/// A game in a store's records.
#[derive(Clone, Debug)]
pub struct Title {
    pub name: String,
    pub store: &'static str,
    pub folder: PathBuf,
}

/// What the records hold.
#[derive(Default)]
pub struct Catalogue {
    /// By name. Each folder exists, and is listed once.
    pub titles: Vec<Title>,
    /// The records that cannot be read.
    pub problems: Vec<Error>,
}

impl Catalogue {
    pub fn read() -> Self {
        let mut catalogue = Self::default();
        steam::list(&mut catalogue);
        epic::list(&mut catalogue);
        gog::list(&mut catalogue);
        let mut seen = BTreeSet::new();
        catalogue
            .titles
            .retain(|title| title.folder.canonicalize().is_ok_and(|real| real.is_dir() && seen.insert(real)));
        catalogue.titles.sort_by_key(|title| title.name.to_lowercase());
        catalogue
    }

    fn add(&mut self, store: &'static str, name: &str, folder: PathBuf) {
        self.titles.push(Title { name: printable(name), store, folder: folder.components().collect() });
    }

    /// Gives a record's text to `parse`. One that cannot be read is noted, and hides no other.
    fn record<T>(&mut self, path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let parsed = files::read(path).and_then(|bytes| {
            parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}'))
                .map_err(|reason| Error::Module { path: path.into(), reason })
        });
        parsed.map_err(|error| self.problems.push(error)).ok()
    }
}

/// A name without what nobody types: letter case, punctuation and trade marks.
fn bare(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The folder of the game with this name. A part of a name is an error that lists the whole ones.
pub fn folder_of(name: &str) -> Result<Option<PathBuf>> {
    let (titles, wanted) = (Catalogue::read().titles, bare(name));
    let having = |test: &dyn Fn(&Title) -> bool| Vec::from_iter(titles.iter().filter(|title| test(title)));
    let listed = |what: &str, titles: &[&Title]| {
        let lines =
            titles.iter().map(|title| format!("\n  {} ({}): {}", title.name, title.store, title.folder.display()));
        Err(Error::Usage(format!(
            "{what}; give the whole name or the folder of one of these:{}",
            String::from_iter(lines)
        )))
    };
    let exact = Some(having(&|title| title.name == name)).filter(|titles| !titles.is_empty());
    match &exact.unwrap_or_else(|| having(&|title| bare(&title.name) == wanted))[..] {
        _ if wanted.is_empty() => Ok(None),
        [only] => Ok(Some(only.folder.clone())),
        [] => match &having(&|title| bare(&title.name).contains(&wanted))[..] {
            [] => Ok(None),
            like => listed(&format!("no game or folder is named {name:?}"), like),
        },
        several => listed(&format!("several games are named {name:?}"), several),
    }
}
