//! Pins of one repository share their objects: a new snapshot starts with hard links to the packs of an earlier one.
//!
//! So only what differs is fetched and stored, and yet each snapshot stands alone and can be removed alone.

use std::path::Path;

use anyhow::Result;

use super::{Contents, store};
use crate::project::Project;
use crate::project::cache::Shelf;
use crate::system::digest::Sha256;
use crate::system::disk;

/// Every pack of a snapshot is checked at each use, and lent to its tree. So a line of snapshots ends once it has this
/// many packs, or they take this many times the largest.
const MOST_PACKS: usize = 32;
const MOST_GROWTH: u64 = 3;

/// Gives the empty repository `folder` the objects and commits of the last used snapshot from `origin`, if there is one.
pub(super) fn inherit(project: &Project, origin: Sha256, folder: &Path) -> Result<()> {
    let is_kin = |path: &Path| Contents::read(path).is_ok_and(|it| it.origin == Some(origin)) && has_room(path);
    let kin = project.cache.list(Shelf::Snapshots).into_iter().filter(|(_, path)| is_kin(path));
    let Some((name, _)) = kin.max_by_key(|(_, path)| path.metadata().and_then(|found| found.modified()).ok()) else {
        return Ok(());
    };
    let Some(kin) = project.cache.places(Shelf::Snapshots, &name).find(|path| Contents::is_whole(path)) else {
        return Ok(());
    };
    store::link_packs(&kin, folder)?;
    // A server leaves out the files of the commits that it is told of, and must be told where their history ends.
    let mut commits = Vec::from_iter(
        disk::if_present(std::fs::read_to_string(kin.join("shallow")))?
            .iter()
            .flat_map(|it| it.lines())
            .map(String::from),
    );
    commits.push(Contents::read(&kin)?.commit);
    commits.sort();
    commits.dedup();
    commits.iter().try_for_each(|id| disk::write(&folder.join("refs/kin").join(id), format!("{id}\n")))?;
    disk::write(&folder.join("shallow"), commits.join("\n") + "\n")
}

fn has_room(snapshot: &Path) -> bool {
    let size = |name: &String| snapshot.join("objects/pack").join(name).metadata().map_or(0, |found| found.len());
    let sizes = Vec::from_iter(packs(snapshot).iter().map(size));
    sizes.len() < MOST_PACKS && sizes.iter().sum::<u64>() <= MOST_GROWTH * sizes.iter().max().unwrap_or(&0)
}

/// The names of a repository's packs that have an index.
pub(super) fn packs(repository: &Path) -> Vec<String> {
    let files = disk::children(&repository.join("objects/pack")).unwrap_or_default().into_iter();
    let indices = files.filter(|file| file.extension().is_some_and(|extension| extension == "idx"));
    indices.filter_map(|index| Some(index.with_extension("pack").file_name()?.to_str()?.to_owned())).collect()
}
