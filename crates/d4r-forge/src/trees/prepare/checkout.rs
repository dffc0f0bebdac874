//! Writes a plan to disk: a whole new tree, or only what differs in an existing one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use d4r_patch::Mode;
use rayon::prelude::*;

use super::record::{self, Item, Record};
use super::survey::Survey;
use super::{Plan, repository};
use crate::series::Inputs;
use crate::sources::store::PackWriter;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At, Stat};

/// The folders that `path` lies in, outermost first.
pub(super) fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.find_iter("/").map(|slash| &path[..slash])
}

/// Writes a new tree at `root`, where nobody looks until it is complete.
pub(super) fn create(root: &Path, plan: &Plan, pack: PackWriter, inputs: Inputs) -> Result<Record> {
    let mut record = Record::planned(plan, inputs);
    let scratch = root.parent().unwrap_or(root);
    repository::create(&root.join(".git"))?;
    let (sealed, written) = rayon::join(
        || pack.finish(&root.join(".git")),
        || write_items(root, plan, record.items.iter_mut().collect(), None),
    );
    sealed.and(written)?;
    complete(root, plan, &mut record, scratch)?;
    Ok(record)
}

/// Brings a tree that holds no work to the plan. Files that are right already are not touched, and one that has
/// changed since the survey stops it.
pub(super) fn update(survey: Survey, plan: &Plan, pack: PackWriter, inputs: Inputs, scratch: &Path) -> Result<Record> {
    let Survey { root, record: old, interrupted, .. } = survey;
    let mut record = Record::planned(plan, inputs);
    pack.finish(&root.join(".git"))?;
    if interrupted {
        // What the old journal explained must be on record before a new one replaces it.
        old.save(&Record::path(&root))?;
    }
    record.save(&Record::journal_path(&root))?;

    for dropped in
        old.repositories.iter().filter(|known| !plan.repositories.iter().any(|kept| kept.prefix == known.prefix))
    {
        let git = repository::folder(&root, &dropped.prefix)?;
        if git.exists() {
            let retired = repository::retired(&root);
            disk::rename(&git, &retired.join(disk::children(&retired)?.len().to_string()))?;
        }
    }
    for item in old.items.iter().rev().filter(|item| record::find(&plan.items, item.path.as_bytes()).is_none()) {
        remove_item(&root, item.path.as_bytes(), &old)?;
    }

    let mut arriving = Vec::new();
    for item in &mut record.items {
        let path = item.path.as_bytes();
        match record::find(&old.items, path).filter(|before| before.same_content(item)) {
            Some(before) if before.stat != Stat::default() => item.stat = before.stat,
            _ => arriving.push(item),
        }
    }
    write_items(&root, plan, arriving, Some((scratch, &old)))?;
    complete(&root, plan, &mut record, scratch)?;
    disk::remove(&Record::journal_path(&root))?;
    repository::tidy(&root.join(".git"));
    Ok(record)
}

/// Files that git ignores and the record lacks, where the plan needs their place.
pub(super) fn obstacles(survey: &Survey, plan: &Plan) -> Result<BTreeSet<Vec<u8>>> {
    let old = &survey.record.items;
    let is_known = |path: &[u8]| record::find(old, path).is_some() || survey.edits.contains_key(path);
    // Where names ignore case, a file whose name changes only in case is found under its new name too.
    let is_twin = |path: &[u8]| {
        !cfg!(target_os = "linux") && old.iter().any(|item| item.path.as_bytes().eq_ignore_ascii_case(path))
    };
    let mut obstacles = BTreeSet::new();
    let is_placed = |item: &Item| {
        let before = record::find(old, item.path.as_bytes());
        before.is_some_and(|before| (before.entry.mode == Mode::Gitlink) == (item.entry.mode == Mode::Gitlink))
            && !survey.edits.contains_key(item.path.as_bytes())
    };
    for item in plan.items.iter().filter(|item| !is_placed(item)) {
        let path = item.path.as_bytes();
        for step in folders_above(path).chain([path]) {
            let place = disk::join(&survey.root, step)?;
            let Some(found) = disk::look(&place)? else { break };
            if !found.is_dir() {
                obstacles.extend((!is_known(step) && !is_twin(step)).then(|| step.to_vec()));
                break;
            }
            if step == path && item.entry.mode != Mode::Gitlink {
                let inside = disk::files_below(&place)?.into_iter().map(|file| disk::relative(&survey.root, &file));
                let is_retiring = |file: &[u8]| file[survey.record.owner(file).prefix.len()..].starts_with(b".git/");
                obstacles.extend(inside.filter(|file| !is_known(file) && !is_retiring(file)));
            }
        }
    }
    Ok(obstacles)
}

/// Fails unless what is `found` at `file` is what the forge wrote there. This is the last look before it goes.
fn ensure_ours(file: &Path, found: &fs::Metadata, path: &[u8], old: &Record) -> Result<()> {
    let is_ours =
        |item: &Item| item.stat == Stat::of(found) || super::scan::matches(file, found, item).unwrap_or(false);
    ensure!(record::find(&old.items, path).is_some_and(is_ours), "{} has just been edited", path.as_bstr());
    Ok(())
}

/// Removes a file, and the folders that this leaves empty.
fn remove_item(root: &Path, path: &[u8], old: &Record) -> Result<()> {
    // The user may have put a link where one of its folders was.
    for folder in folders_above(path) {
        if !disk::look(&disk::join(root, folder)?)?.is_some_and(|found| found.is_dir()) {
            return Ok(());
        }
    }
    let file = disk::join(root, path)?;
    if let Some(found) = disk::look(&file)?.filter(|found| !found.is_dir()) {
        ensure_ours(&file, &found, path, old)?;
        disk::remove(&file)?;
    }
    for folder in file.ancestors().take_while(|folder| *folder != root) {
        if disk::if_present(fs::remove_dir(folder)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Makes each of `folders` a real folder, outermost first, so that nothing is ever written through a link.
fn make_folders<'a>(root: &Path, folders: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    for folder in folders.collect::<BTreeSet<_>>() {
        let path = disk::join(root, folder)?;
        if let Err(error) = fs::create_dir(&path) {
            disk::look(&path)?.filter(fs::Metadata::is_dir).ok_or(error).at("create", &path)?;
        }
    }
    Ok(())
}

/// Writes the items and notes their figures. With a scratch folder and the old record, each appears in one
/// step, over what is there.
fn write_items(root: &Path, plan: &Plan, items: Vec<&mut Item>, update: Option<(&Path, &Record)>) -> Result<()> {
    let (submodules, mut files): (Vec<_>, Vec<_>) =
        items.into_iter().partition(|item| item.entry.mode == Mode::Gitlink);
    if let Some((_, old)) = update {
        submodules.iter().try_for_each(|item| remove_item(root, item.path.as_bytes(), old))?;
    }
    let paths = submodules.iter().chain(&files).map(|item| item.path.as_bytes());
    make_folders(root, paths.flat_map(folders_above).chain(submodules.iter().map(|item| item.path.as_bytes())))?;

    // With one time for all, `make` finds no generated file of upstream's older than its source.
    let now = SystemTime::now();
    files.par_iter_mut().enumerate().with_min_len(16).try_for_each(|(index, item)| {
        let target = disk::join(root, item.path.as_bytes())?;
        let Some((scratch, old)) = update else {
            item.stat = write_item(&target, plan, item, now)?;
            return Ok(());
        };
        match disk::look(&target)? {
            Some(found) if super::scan::matches(&target, &found, item)? => {}
            _ => {
                let staged = scratch.join(format!("file-{index}"));
                write_item(&staged, plan, item, now)?;
                match disk::look(&target)? {
                    Some(found) if found.is_dir() => {
                        ensure!(disk::files_below(&target)?.is_empty(), "the folder {} is in the way", item.path);
                        disk::remove(&target)?;
                    }
                    Some(found) => ensure_ours(&target, &found, item.path.as_bytes(), old)?,
                    None => {}
                }
                fs::rename(&staged, &target).at("write", &target)?;
            }
        }
        item.stat = Stat::of(&fs::symlink_metadata(&target).at("inspect", &target)?);
        Ok(())
    })
}

fn write_item(path: &Path, plan: &Plan, item: &Item, now: SystemTime) -> Result<Stat> {
    let owner = plan.owner(item.path.as_bytes());
    let inside = &item.path.as_bytes()[owner.prefix.len()..];
    if item.entry.mode == Mode::Symlink {
        owner.patched.with_content(inside, item.entry, |target| disk::create_link(path, target))?.at("create", path)?;
        return Ok(Stat::of(&fs::symlink_metadata(path).at("inspect", path)?));
    }
    let mut file = disk::create(path, item.entry.mode == Mode::Executable).at("create", path)?;
    match item.large.and(owner.large_files.get(&item.entry.id)) {
        Some((pointer, cached)) => {
            let (hash, _) = File::open(cached).and_then(|large| Sha256::copy(large, &file)).at("copy", cached)?;
            ensure!(hash == pointer.sha256, "the cached Git LFS file for {} has just changed", item.path);
        }
        None => owner.patched.with_content(inside, item.entry, |bytes| file.write_all(bytes))?.at("write", path)?,
    }
    Ok(Stat::of(&file.set_modified(now).and_then(|()| file.metadata()).at("write", path)?))
}

/// With the files in place, writes the repositories and last of all the record.
fn complete(root: &Path, plan: &Plan, record: &mut Record, scratch: &Path) -> Result<()> {
    let empty = plan.repositories[0].patched.snapshot.empty_folders.iter().map(Vec::as_slice);
    let is_file = |path: &[u8]| record::find(&plan.items, path).is_some();
    let empty = empty.filter(|folder| !is_file(folder) && !folders_above(folder).any(is_file));
    let submodules = plan.items.iter().filter(|item| item.entry.mode == Mode::Gitlink).map(|item| item.path.as_bytes());
    make_folders(root, empty.chain(submodules).flat_map(|folder| folders_above(folder).chain([folder])))?;

    for (planned, known) in plan.repositories.iter().zip(&mut record.repositories) {
        let is_own = |item: &&Item| plan.owner(item.path.as_bytes()).prefix.len() == planned.prefix.len();
        let items = record.items.iter().filter(|item| item.path.as_bytes().starts_with(&planned.prefix));
        let items: Vec<&Item> = items.filter(is_own).collect();
        let git = repository::folder(root, &planned.prefix)?;
        if git.exists() {
            known.index = repository::write(&git, planned, &items, scratch)?;
        } else {
            let staged = scratch.join("git");
            repository::create(&staged)?;
            known.index = repository::write(&staged, planned, &items, scratch)?;
            disk::rename(&staged, &git)?;
        }
    }
    record.save(&Record::path(root))
}
