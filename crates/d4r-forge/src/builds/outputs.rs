//! Takes the files that a run has left for the dist.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::recipe::Site;
use crate::manifest::reserved::check_path;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At};
use crate::system::error::fail;

/// One file that a component made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// Its hash.
    pub sha256: Sha256,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it is a program on Unix.
    pub executable: bool,
}

impl Output {
    /// Copies a file to a new place, and describes what was copied.
    pub fn copy(from: &Path, to: &Path, executable: bool) -> Result<Self> {
        disk::make_parent(to)?;
        let (source, target) = (File::open(from).at("read", from)?, disk::create(to, executable).at("create", to)?);
        let (sha256, size) = Sha256::copy(source, target).at("copy", from)?;
        Ok(Self { sha256, size, executable })
    }
}

/// What a run has left.
#[derive(Default)]
pub struct Found {
    /// The file for each path in the dist.
    pub files: BTreeMap<String, PathBuf>,
    /// The folders that those were found in.
    pub folders: Vec<PathBuf>,
    /// The paths in the dist at which the run left a symbolic link. A dist holds what a link leads to.
    pub links: Vec<String>,
}

/// Finds each output, and each file below one that is a folder.
pub fn find(site: &Site<'_>) -> Result<Found> {
    let mut found = Found::default();
    // The folder has its usual name again by the time that anyone reads a message.
    let shown = |path: &Path| {
        site.project.show(&path.strip_prefix(site.out()).map_or(path.into(), |it| site.last_out().join(it)))
    };
    let broken = |link: &Path| {
        fail(format!("{} is a symbolic link that leads nowhere, or in a circle", shown(link)))
            .hint("a dist holds a copy of what a link leads to; remove the link, or leave it out of `outputs`")
    };
    for (path, made) in site.outputs()? {
        ensure!(made.exists() || made.is_symlink(), "there is no {} for the output {path}", shown(&made));
        let mut waiting = vec![(made.clone(), Vec::new())];
        while let Some((file, mut above)) = waiting.pop() {
            let inside = String::from_utf8(disk::relative(&made, &file)).context("an output's name is not UTF-8")?;
            let path = if inside.is_empty() { path.clone() } else { format!("{path}/{inside}") };
            found.links.extend(file.is_symlink().then(|| path.clone()));
            if file.is_dir() {
                let real = dunce::canonicalize(&file).at("read", &file)?;
                ensure!(!above.contains(&real), broken(&file));
                above.push(real);
                found.folders.push(file.clone());
                let children = disk::children(&file)?.into_iter().filter(|child| !child.ends_with(".git"));
                waiting.extend(children.map(|child| (child, above.clone())));
            } else if file.is_file() {
                check_path(&path).map_err(|reason| anyhow!(reason))?;
                ensure!(found.files.insert(path.clone(), file).is_none(), "two outputs are named {path}");
            } else {
                ensure!(file.exists(), broken(&file));
                bail!("{} is not a file", shown(&file));
            }
        }
    }
    found.links.sort();
    Ok(found)
}

/// Copies the files to their paths below `folder`.
pub fn copy(files: &BTreeMap<String, PathBuf>, folder: &Path) -> Result<BTreeMap<String, Output>> {
    disk::make_folder(folder)?;
    let copy = |(path, file): (&String, &PathBuf)| {
        let executable = disk::is_executable(&file.metadata().at("read", file)?) == Some(true);
        Ok((path.clone(), Output::copy(file, &folder.join(path), executable)?))
    };
    files.iter().map(copy).collect()
}
