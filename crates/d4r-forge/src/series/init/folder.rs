//! Takes over plain folders of patches. One inside the project stays where it is, and any other is copied.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use d4r_patch::{File, Mode, SeriesError};

use super::entry::Entry;
use crate::project::Project;
use crate::series::layers::{Layer, looks_like_patch};
use crate::series::names_in;
use crate::system::disk::{self, At};
use crate::system::error::usage;
use crate::system::report;

/// Makes `folders` the patch folders of `entry`.
pub fn take_over(project: &Project, entry: &mut Entry, folders: &[PathBuf]) -> Result<()> {
    let (root, default) = (dunce::canonicalize(&project.root)?, format!("patches/{}", entry.name));
    let mut homes = Vec::new();
    for (number, given) in (1..).zip(folders) {
        ensure!(given.is_dir(), usage(format!("{} is not a folder", given.display())));
        let folder = dunce::canonicalize(given)?;
        let (patches, list) = order(&folder).with_context(|| format!("cannot take over {}", given.display()))?;
        ensure!(!patches.is_empty(), usage(format!("{} holds no patch", given.display())));
        let count = report::count(patches.len(), "patch");
        let stays = folder.starts_with(&root) && folder != root && !folder.starts_with(root.join("build"));
        let home = match folder.file_name().filter(|_| folders.len() > 1) {
            _ if stays => String::from_utf8_lossy(&disk::relative(&root, &folder)).into_owned(),
            Some(name) => format!("{default}/{number}-{}", name.display()),
            None => default.clone(),
        };
        let place = project.root.join(&home);
        if stays {
            entry.lines.push(format!("took {count} in {home}"));
        } else {
            entry.claim(place.clone());
            let own_list = Layer::whole(folder.clone()).list();
            for file in patches.iter().map(|name| folder.join(name)).chain(own_list) {
                let content = std::fs::read(&file).at("read", &file)?;
                entry.put(&place, &disk::relative(&folder, &file), File::new(Mode::File, content))?;
            }
            entry.lines.push(format!("copied {count} to {home}"));
        }
        if let Some(list) = list {
            entry.claim(place.join("series"));
            entry.put(&place, b"series", File::new(Mode::File, list.into_bytes()))?;
            entry.lines.push(format!("added {home}/series, in the order of their names"));
        }
        homes.push(home);
    }
    match &homes[..] {
        [] => {}
        [home] if *home == default => {}
        [home] => entry.set("patches", home.as_str()),
        _ => entry.set("patches", homes),
    }
    Ok(())
}

/// The folder's patches in order, and a new `series` file if their numbers do not give one. Buildroot, OpenWrt and a
/// shell loop all go by the names then.
fn order(folder: &Path) -> Result<(Vec<String>, Option<String>)> {
    let (order, list) = match Layer::whole(folder.to_owned()).order() {
        Err(error)
            if matches!(
                error.downcast_ref(),
                Some(SeriesError::SameNumber { .. } | SeriesError::Unnumbered { .. })
            ) =>
        {
            let (mut names, is_patch) = (names_in(folder)?, |name: &str| looks_like_patch(folder, name));
            names.sort();
            let applies = |name: &&String| match d4r_patch::order(std::slice::from_ref(name), None, &is_patch) {
                Ok(alone) => !alone.entries.is_empty(),
                Err(error) => matches!(error, SeriesError::Unnumbered { .. }),
            };
            let list = String::from_iter(names.iter().filter(applies).map(|name| format!("{name}\n")));
            (d4r_patch::order(&names, Some(list.as_bytes()), &is_patch)?, Some(list))
        }
        order => (order?, None),
    };
    order.warnings.iter().for_each(|warning| report::warn(format_args!("{}: {warning}", folder.display())));
    Ok((order.entries.into_iter().map(|entry| entry.file).collect(), list))
}
