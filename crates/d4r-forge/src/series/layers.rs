//! A source's patch folders. Each has an order of its own, and they apply one after another.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use d4r_patch::{Order, Unnamed};

use super::{PatchFile, REFERENCE, Series, names_in};
use crate::project::Project;
use crate::project::transaction::Transaction;
use crate::system::disk::{self, At};

/// The names of a file that lists a folder's patches: quilt's, then Electron's.
const LISTS: [&str; 2] = ["series", ".patches"];

/// One patch folder.
#[derive(Clone)]
pub(super) struct Layer {
    folder: PathBuf,
    /// Starts the names of its patches. Several folders may hold files of one name.
    prefix: String,
}

fn read(folder: &Path, name: &str) -> Result<Vec<u8>> {
    disk::read_within(&folder.join(name), d4r_patch::limits::PATCH_BYTES as u64)
}

/// Whether the folder's file `name` is a patch, where the name does not settle it.
pub(super) fn looks_like_patch(folder: &Path, name: &str) -> bool {
    // A file that is too large to look into may be a patch, and is then refused for its size.
    let is_patch = || read(folder, name).map_or(true, |bytes| d4r_patch::looks_like_patch(&bytes));
    name.ends_with(REFERENCE) || (folder.join(name).is_file() && is_patch())
}

impl Layer {
    /// A source's only folder.
    pub fn whole(folder: PathBuf) -> Self {
        Self { folder, prefix: String::new() }
    }

    /// One of several, as the manifest names it.
    pub fn among(project: &Project, folder: &str) -> Self {
        let prefix = format!("{}/", folder.trim_start_matches("./").trim_end_matches('/'));
        Self { folder: project.root.join(folder), prefix }
    }

    /// The file that lists its patches, if it has one.
    pub fn list(&self) -> Option<PathBuf> {
        LISTS.iter().map(|name| self.folder.join(name)).find(|list| list.exists())
    }

    pub fn order(&self) -> Result<Order> {
        let list = self.list().map(|list| disk::read_within(&list, d4r_patch::limits::PATCH_BYTES as u64));
        let is_patch = |name: &str| looks_like_patch(&self.folder, name);
        Ok(d4r_patch::order(&names_in(&self.folder)?, list.transpose()?.as_deref(), &is_patch)?)
    }

    /// Adds its patches, and what the user should know of its other files.
    pub fn read(&self, project: &Project, patches: &mut Vec<PatchFile>, warnings: &mut Vec<String>) -> Result<()> {
        let shown = project.show(&self.folder);
        let order = self.order().with_context(|| format!("cannot tell the order of the patches in {shown}"))?;
        for d4r_patch::SeriesEntry { file, strip } in order.entries {
            let (name, bytes) = (format!("{}{file}", self.prefix), read(&self.folder, &file)?);
            patches.push(PatchFile { shown: format!("{shown}/{file}"), name, strip, bytes });
        }
        let list = self.list().and_then(|list| Some(format!("`{}`", list.file_name()?.display()))).unwrap_or_default();
        warnings.extend(order.warnings.iter().map(|it| format!("{shown}: {}", it.replacen("`series`", &list, 1))));
        if LISTS.iter().all(|name| self.folder.join(name).exists()) {
            warnings.push(format!("{shown}: `series` gives the order, and `.patches` is not read"));
        }
        Ok(())
    }
}

impl Series {
    /// The patch's layer, and its name in that.
    fn locate<'a>(&self, name: &'a str) -> Option<(usize, &'a str)> {
        self.layers.iter().enumerate().find_map(|(index, layer)| Some((index, name.strip_prefix(&layer.prefix)?)))
    }

    /// The file that lists the patch `name`, if its folder has one.
    pub fn list_of(&self, name: &str) -> Option<PathBuf> {
        self.layers[self.locate(name)?.0].list()
    }

    /// The entry for [`Self::write_lists`] that leaves the patch `name` in its list as a comment, if it has a list.
    pub fn commented_out(&self, name: &str) -> Option<String> {
        let (layer, inside) = self.locate(name)?;
        self.layers[layer].list().map(|_| format!("{}# {inside}", self.layers[layer].prefix))
    }

    /// Names for the files of a changed series. As many as possible stay in their folders. The others join the
    /// folder of the patch before them, or at the end of the series, the last folder.
    pub fn name_files(&self, patches: &[Unnamed<'_>]) -> Result<Vec<String>> {
        let found: Vec<_> = patches.iter().map(|patch| self.locate(patch.old?)).collect();
        let homes = homes(&Vec::from_iter(found.iter().map(|it| it.map(|(layer, _)| layer))), self.layers.len());
        let mut names = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            let taken = names_in(&layer.folder)?;
            let unnamed = |at: usize| {
                let is_free = |(from, name): &(usize, &str)| *from == index || !taken.iter().any(|it| it == name);
                Unnamed { old: found[at].filter(is_free).map(|(_, name)| name), subject: patches[at].subject }
            };
            let own: Vec<_> = (0..patches.len()).filter(|at| homes[*at] == index).map(unnamed).collect();
            let own = match layer.list() {
                Some(_) => d4r_patch::name_files(&own, &taken),
                None => d4r_patch::number_files(&own),
            };
            names.extend(own.iter().map(|name| format!("{}{name}", layer.prefix)));
        }
        Ok(names)
    }

    /// Has `transaction` make the folders' lists name these patches, each with whether it keeps its `-pN`. Gives the
    /// lists that change.
    pub fn write_lists(&self, entries: &[(&str, bool)], transaction: &mut Transaction) -> Result<Vec<PathBuf>> {
        let mut changed = Vec::new();
        for (layer, list) in self.layers.iter().filter_map(|layer| Some((layer, layer.list()?))) {
            let new = entries.iter().filter_map(|(name, kept)| Some((name.strip_prefix(&layer.prefix)?, *kept)));
            let old = self.patches.iter().filter_map(|it| Some((it.name.strip_prefix(&layer.prefix)?, it.strip)));
            let (new, old): (Vec<_>, Vec<_>) = (new.collect(), old.collect());
            let is_listed =
                |(new, old): (&(&str, bool), &(&str, Option<usize>))| new.0 == old.0 && (new.1 || old.1.is_none());
            if new.len() != old.len() || !new.iter().zip(&old).all(is_listed) {
                let text = d4r_patch::rewrite_series(&std::fs::read(&list).at("read", &list)?, &new);
                transaction.write(list.clone(), text);
                changed.push(list);
            }
        }
        Ok(changed)
    }
}

/// Each patch's layer, given the one that it was in. Layers never fall, so the longest such run keeps its own.
fn homes(before: &[Option<usize>], layers: usize) -> Vec<usize> {
    // For each place and layer: how many from there on can stay, if none goes below that layer.
    let mut staying = vec![vec![0; layers + 1]; before.len() + 1];
    for at in (0..before.len()).rev() {
        for layer in (0..layers).rev() {
            let here = staying[at + 1][layer] + usize::from(before[at] == Some(layer));
            staying[at][layer] = here.max(staying[at][layer + 1]);
        }
    }
    let mut layer = 0;
    let home = |at: usize| {
        let can_stay = |own: &usize| *own >= layer && staying[at + 1][*own] + 1 == staying[at][layer];
        layer = before[at].filter(can_stay).unwrap_or(if staying[at][layer] == 0 { layers - 1 } else { layer });
        layer
    };
    (0..before.len()).map(home).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_fewest_patches_change_their_folder() {
        let homes = |before: &str| {
            let before: Vec<_> = before.chars().map(|c| c.to_digit(10).map(|layer| layer as usize)).collect();
            String::from_iter(super::homes(&before, 3).iter().map(usize::to_string))
        };
        for (before, after) in [("0012", "0012"), ("2001", "0001"), ("1120", "1122"), ("-0-1-", "00012"), ("", "")] {
            assert_eq!(homes(before), after, "{before}");
        }
    }
}
