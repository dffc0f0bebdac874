//! Searches the folders that `--from` names for the best file of each part.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Kind, Origin, Part, unpack};
use crate::files::folded_name;
use crate::install::optiscaler;
use crate::library::Library;
use crate::{Error, Result, files};

/// How many folders down the search goes.
const DEPTH: usize = 12;

#[derive(Default)]
pub struct Downloads {
    pub parts: BTreeMap<Kind, Part>,
    /// Each archive that cannot be read, and each file that seems to be a part but cannot serve.
    pub notes: Vec<String>,
    /// The contents of each `OptiScaler.ini`, by its folder.
    settings: BTreeMap<PathBuf, Vec<u8>>,
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).into()
}

impl Downloads {
    pub fn search(folders: &[PathBuf]) -> Result<Self> {
        let mut downloads = Self::default();
        for folder in folders {
            let folder = files::absolute(folder)?;
            if !folder.exists() {
                return Err(Error::Usage(format!("`--from`: {} does not exist", folder.display())));
            }
            for entry in WalkDir::new(folder).max_depth(DEPTH).follow_links(true).sort_by_file_name() {
                match entry {
                    Ok(entry) if entry.file_type().is_file() => {
                        unpack::visit(entry.path(), &mut |file| downloads.take(file))
                    }
                    Err(error) if error.loop_ancestor().is_none() => downloads.notes.push(error.to_string()),
                    _ => {}
                }
            }
        }
        if let Some(part) = downloads.parts.get_mut(&Kind::OptiScaler) {
            part.settings = downloads.settings.remove(&folder_of(part.library.path()));
        }
        Ok(downloads)
    }

    fn take(&mut self, file: Result<(PathBuf, Vec<u8>)>) {
        let result = file.and_then(|(path, bytes)| {
            if folded_name(&path).eq_ignore_ascii_case(optiscaler::INI) {
                self.settings.insert(folder_of(&path), bytes);
                return Ok(());
            }
            self.consider(Library::new(path, bytes))
        });
        self.notes.extend(result.err().map(|error| error.to_string()));
    }

    fn consider(&mut self, dll: Library) -> Result<()> {
        let Some(kind) = Kind::of(&dll) else {
            // A dist may lie in the same folder.
            let Some(kind) = Kind::named_as(&dll).filter(|_| !dll.is_ours()) else { return Ok(()) };
            return kind.check(&dll).and(Err(dll.wrong(&format!("by its content, it is not {}", kind.about().what))));
        };
        kind.check(&dll)?;
        if self.parts.get(&kind).is_none_or(|best| kind.rank(&dll) > kind.rank(&best.library)) {
            self.parts.insert(kind, Part::new(kind, dll, Origin::Downloads));
        }
        Ok(())
    }
}
