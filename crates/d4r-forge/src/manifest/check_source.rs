//! Checks `[source.NAME]`.

use std::path::Path;

use super::check::{each, inner_path, key, name, only, required, string};
use super::diagnostic::{Checked, Problem};
use super::raw::{self, Text};
use super::{ArchivePin, CratePin, GitPin, Pin, Source, Tracked};
use crate::system::digest::Sha256;

pub(super) fn check(owner: &Text, raw: &raw::Source) -> Checked<Source> {
    let keys = [
        key("git", &raw.git),
        key("url", &raw.url),
        key("crate", &raw.crate_name),
        key("rev", &raw.rev),
        key("track", &raw.track),
        key("submodules", &raw.submodules),
        key("lfs", &raw.lfs),
        key("sha256", &raw.sha256),
        key("subdir", &raw.subdir),
        key("exclude", &raw.exclude),
        key("track-git", &raw.track_git),
        key("track-from", &raw.track_from),
        key("tag", &raw.tag),
        key("registry", &raw.registry),
    ];
    let optional = |text: &Option<Text>| text.as_ref().map(argument).transpose();
    let pin = if let Some(url) = &raw.git {
        only(&keys, &["git", "rev", "track", "submodules", "lfs", "tag"], "a git source")?;
        let rev = required(&raw.rev, "rev", owner, "pin a commit with `rev = \"<40 hex digits>\"`")?;
        Pin::Git(GitPin {
            url: argument(url)?,
            rev: commit(rev)?,
            track: optional(&raw.track)?,
            submodules: raw.submodules.as_ref().is_none_or(|on| *on.get_ref()),
            lfs: raw.lfs.as_ref().is_none_or(|on| *on.get_ref()),
        })
    } else if let Some(url) = &raw.url {
        let allowed = ["url", "sha256", "subdir", "exclude", "track-git", "track-from", "track", "tag"];
        only(&keys, &allowed, "an archive source")?;
        let urls = url.get_ref().list();
        let (branch, from) = (optional(&raw.track)?, optional(&raw.track_from)?);
        if branch.is_some() || from.is_some() {
            required(&raw.track_git, "track-git", owner, "name the repository that the archive is made from")?;
        }
        if urls.is_empty() || urls.iter().any(String::is_empty) {
            return Err(Problem::at(url, "`url` names no place"));
        }
        Pin::Archive(ArchivePin {
            urls,
            sha256: hash(required(&raw.sha256, "sha256", owner, "add the archive's hash, as `sha256sum` prints it")?)?,
            subdir: raw.subdir.as_ref().map(inner_path).transpose()?,
            exclude: each(&raw.exclude, inner_path)?,
            tracked: optional(&raw.track_git)?.map(|url| Tracked { url, branch, from }),
        })
    } else if let Some(crate_name) = &raw.crate_name {
        only(&keys, &["crate", "sha256", "registry"], "a crate source")?;
        let version = required(&raw.version, "version", owner, "pin one, such as `version = \"1.2.3\"`")?;
        if cargo_metadata::semver::Version::parse(version.get_ref()).is_err() {
            return Err(Problem::at(version, "`version` must be one exact version").hint("write it as in Cargo.lock"));
        }
        Pin::Crate(CratePin {
            name: name(crate_name)?,
            version: version.get_ref().clone(),
            sha256: hash(required(&raw.sha256, "sha256", owner, "add the crate's `checksum` from a Cargo.lock")?)?,
            registry: raw.registry.as_ref().map(name).transpose()?,
        })
    } else {
        return Err(Problem::at(owner, format!("`{}` does not say where it comes from", owner.get_ref()))
            .hint("give it one of `git`, `url` and `crate`"));
    };
    let mut layers = raw.patches.as_ref().map(folders).transpose()?.unwrap_or_default();
    Ok(Source {
        name: owner.get_ref().clone(),
        pin,
        tag: optional(&raw.tag)?,
        releases: raw.releases.as_ref().map(glob).transpose()?,
        pre_releases: raw.pre_releases.unwrap_or(false),
        patches: layers.pop(),
        layers,
        overlay: string(&raw.overlay),
        context: raw.context.map_or(3, u32::from),
    })
}

fn folders(list: &toml::Spanned<raw::Mirrors>) -> Checked<Vec<String>> {
    let folders = list.get_ref().list();
    let paths: Vec<&Path> = folders.iter().map(|folder| Path::new(folder.trim_start_matches("./"))).collect();
    let overlaps =
        |(at, path): (usize, &&Path)| paths[..at].iter().any(|it| it.starts_with(path) || path.starts_with(it));
    match paths.iter().enumerate().position(overlaps) {
        Some(at) => Err(Problem::at(list, format!("`{}` repeats, holds or lies in an earlier folder", folders[at]))),
        None if folders.is_empty() => Err(Problem::at(list, "`patches` names no folder")),
        None => Ok(folders),
    }
}

fn glob(text: &Text) -> Checked<String> {
    globset::Glob::new(text.get_ref()).map_err(|error| Problem::at(text, format!("`releases`: {}", error.kind())))?;
    argument(text)
}

fn commit(text: &Text) -> Checked<d4r_patch::ObjectId> {
    text.get_ref().to_ascii_lowercase().parse().map_err(|_| {
        Problem::at(text, "`rev` must be a full commit id of 40 hex digits")
            .hint("a branch, a tag or a short id can come to mean other files; `git rev-parse` gives the full id")
    })
}

fn hash(text: &Text) -> Checked<Sha256> {
    text.get_ref().parse().map_err(|_| Problem::at(text, "`sha256` must be 64 hex digits"))
}

/// Text that `git` cannot take for an option.
fn argument(text: &Text) -> Checked<String> {
    if text.get_ref().is_empty() || text.get_ref().starts_with('-') || text.get_ref().contains(char::is_control) {
        return Err(Problem::at(text, "this must not be empty, start with `-` or hold a control character"));
    }
    Ok(text.get_ref().clone())
}
