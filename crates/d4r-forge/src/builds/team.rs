//! Clean results in a team's cache, and `build --push`.
//!
//! `results-KEY` lists the results that a key has had: more than one where what the compiler read has differed.
//! `outputs-HASH` holds one result's files, end to end and compressed. So any result takes two requests.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use d4r_patch::TreePath;

use super::memo::Memo;
use super::results::{self, Built, Origin};
use crate::manifest::reserved::check_path;
use crate::project::Project;
use crate::project::cache::Remote;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At};
use crate::system::report;

/// The most results that one key keeps. The oldest gives way.
const MOST_RESULTS: usize = 16;
const MOST_LIST_BYTES: u64 = 256 << 20;

fn outputs_name(built: &Built) -> Result<String> {
    Ok(format!("outputs-{}", Sha256::of(serde_json::to_vec(&built.files)?)))
}

/// The most that the files can take once compressed.
fn outputs_limit(built: &Built) -> u64 {
    let bytes = built.files.values().fold(0u64, |sum, file| sum.saturating_add(file.size));
    bytes.saturating_add(bytes / 64 + 1024)
}

fn is_shareable(built: &Built) -> bool {
    built.making.key.is_some() && built.making.origin == Origin::Clean && !built.making.feeds
}

/// The results that the team has for `key`, newest first.
fn listed(remote: &Remote, key: Sha256, scratch: &Path) -> Vec<Built> {
    let file = scratch.join("listed");
    let read = || {
        let list: Vec<Built> = serde_json::from_slice(&std::fs::read(&file).at("read", &file)?)?;
        ensure!(list.iter().all(|it| it.making.key == Some(key) && is_shareable(it)), "it lists another result");
        Ok(list)
    };
    remote.get(&format!("results-{key}"), &file, MOST_LIST_BYTES, read).unwrap_or_default()
}

/// Brings the team's result for `key` into the user's cache, if there is one that read what is here now.
pub fn pull(project: &Project, component: &str, key: Sha256, memo: &Memo) -> Option<Built> {
    let remote = project.team_cache().filter(|_| project.cache.shares_results())?;
    let scratch = project.cache.scratch().ok()?;
    let is_of_now = |built: &Built| built.making.reads == results::states(project, memo, built.making.reads.keys());
    let built =
        listed(remote, key, scratch.path()).into_iter().find(is_of_now)?.in_folder(scratch.path().join("entry"));
    let (name, limit, packed) = (outputs_name(&built).ok()?, outputs_limit(&built), scratch.path().join("outputs"));
    let shared =
        remote.get(&name, &packed, limit, || unpack(&packed, &built).and_then(|()| built.adopt(project, key)))?;
    report::step("downloaded", format_args!("{component} from {remote}"));
    Some(shared)
}

fn unpack(packed: &Path, built: &Built) -> Result<()> {
    let mut bytes = zstd::Decoder::new(File::open(packed).at("read", packed)?)?;
    disk::make_folder(&built.folder())?;
    for (path, output) in &built.files {
        ensure!(TreePath::new(path.as_bytes().to_vec()).is_ok() && check_path(path).is_ok(), "no dist can hold {path}");
        let file = disk::join(&built.folder(), path.as_bytes())?;
        disk::make_parent(&file)?;
        let to = disk::create(&file, output.executable).at("create", &file)?;
        let found = Sha256::copy(bytes.by_ref().take(output.size), to).at("write", &file)?;
        ensure!(found == (output.sha256, output.size), "{path} does not match its hash");
    }
    Ok(())
}

/// In a run that pushes, uploads the result if it is clean and the team lacks it.
pub fn offer(project: &Project, component: &str, built: &Built) {
    let Some(remote) = project.push_target() else { return };
    let Some(key) = built.making.key.filter(|_| is_shareable(built)) else {
        let why = match built.making.origin {
            Origin::Leftovers => "its result is not from a clean build; `d4r-forge clean` starts one",
            _ => "it shares a folder with another component, and files are left there; build in `{work}`",
        };
        return report::warn(format_args!("{component} is not pushed, as {why}"));
    };
    match push(project, remote, key, built) {
        Ok(true) => report::step("pushed", component),
        Ok(false) => {}
        Err(error) => report::warn(format_args!("cannot push {component}: {error:#}")),
    }
}

/// The list comes last, so that it never names what is not there. Of two pushes at once, one's result may be unlisted.
fn push(project: &Project, remote: &Remote, key: Sha256, built: &Built) -> Result<bool> {
    let scratch = project.cache.scratch()?;
    let (twins, others): (Vec<_>, Vec<_>) =
        listed(remote, key, scratch.path()).into_iter().partition(|it| it.making.reads == built.making.reads);
    let is_whole = |it: &Built| outputs_name(it).is_ok_and(|name| remote.has(&name, outputs_limit(it)));
    if twins.iter().any(is_whole) || !remote.takes_uploads() {
        return Ok(false);
    }
    let (packed, list) = (scratch.path().join("outputs"), scratch.path().join("list"));
    let mut encoder = zstd::Encoder::new(File::create(&packed).at("write", &packed)?, 3)?;
    for (path, output) in &built.files {
        let file = built.folder().join(path);
        let (found, _) = File::open(&file).and_then(|from| Sha256::copy(from, &mut encoder)).at("pack", &file)?;
        ensure!(found == output.sha256, "{} has just changed", file.display());
    }
    encoder.finish().and_then(|mut file| io::Write::flush(&mut file)).at("write", &packed)?;
    disk::write(&list, serde_json::to_vec(&Vec::from_iter([built].into_iter().chain(&others).take(MOST_RESULTS)))?)?;
    Ok(remote.put(&outputs_name(built)?, &packed) && remote.put(&format!("results-{key}"), &list))
}
