//! From the revision that the user names to the new pin and its tag.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::manifest::{ArchivePin, GitPin, Pin, Source};
use crate::project::Project;
use crate::sources::history::History;
use crate::sources::releases::{self, Releases, address};
use crate::sources::versions::Versions;
use crate::system::error::{fail, usage};
use crate::system::report;

/// The source at `revision`, and then those that share its archive and so move with it.
pub fn with_companions(project: &Project, source: &Source, revision: Option<&str>) -> Result<Vec<Source>> {
    let mut moved = releases::with_companions(project, resolve(project, releases::leader(project, source), revision)?);
    moved.sort_by_key(|other| other.name != source.name);
    Ok(moved)
}

/// The source at `revision`, or at the newest that it follows.
fn resolve(project: &Project, source: &Source, revision: Option<&str>) -> Result<Source> {
    releases::warn_of_moved_tag(project, source);
    let is_archive = matches!(source.pin, Pin::Archive(_));
    let follows = source.releases.is_some() || source.pre_releases || is_archive;
    if revision.is_none() && follows && releases::pattern(source).is_some() {
        let newest = Releases::of(project, source)?.newer.pop();
        return newest.map_or_else(|| Ok(source.clone()), |release| release.source(project, source));
    }
    match &source.pin {
        Pin::Git(pin) => {
            let (history, name) = (History::new(project, &pin.url), revision.unwrap_or(source.pin.track()));
            let rev = history.resolve_for(name, source.pin.track())?;
            let tags = history.tags().unwrap_or_default();
            let named = name.trim_start_matches("refs/").trim_start_matches("tags/");
            let tag = (tags.get(named) == Some(&rev) && name != source.pin.track()).then(|| named.to_owned());
            let tag = tag.or(source.tag.clone().filter(|_| rev == pin.rev)).or(releases::at_commit(source, &tags, rev));
            // `init --rev TAG` and `bump` write `tag` unasked, so by itself it does not turn a source from its branch.
            if let Some(left) = source.tag.as_ref().filter(|_| revision.is_none() && tag.is_none()) {
                let glob = releases::pattern(source).unwrap_or_else(|| "v*".to_owned());
                report::warn(format_args!(
                    "{} has no `releases`, so it goes from {left} to the tip of {name}, which is no release; \
                     to stay on releases, name a tag, or set `releases = {}`",
                    source.name,
                    toml::Value::from(glob)
                ));
            }
            Ok(Source { pin: Pin::Git(GitPin { rev, ..pin.clone() }), tag, ..source.clone() })
        }
        Pin::Crate(pin) => {
            let newest = Versions::fetch(project, pin)?.select(revision.unwrap_or(".."))?.pop();
            let none = || fail(format!("crate {} has no such version", pin.name));
            let pin = newest.or_else(|| revision.is_none().then(|| pin.clone())).with_context(none)?;
            Ok(Source { pin: Pin::Crate(pin), ..source.clone() })
        }
        Pin::Archive(pin) => archive(project, source, pin, revision),
    }
}

fn archive(project: &Project, source: &Source, old: &ArchivePin, revision: Option<&str>) -> Result<Source> {
    let from = old.tracked.as_ref().and_then(|tracked| tracked.from.as_deref());
    let is_held = |tag: &&str| old.urls.iter().all(|url| address::holds(url, tag));
    let current = releases::archive_tag(source, old).or(from).filter(is_held);
    let url = match (revision, current) {
        (Some(url), _) if url.contains("://") => url.to_owned(),
        (Some(path), _) if Path::new(path).is_file() => address::from_manifest(project, Path::new(path))?,
        (Some(tag), Some(current)) => {
            let tags =
                old.tracked.as_ref().and_then(|it| History::new(project, &it.url).tags().ok()).unwrap_or_default();
            let tag = releases::tag_of_archive(source, old, &tags, tag).unwrap_or(tag);
            let pin = Pin::Archive(releases::respelled(old, current, tag)?);
            return releases::source_at(project, source, pin, Some(tag));
        }
        _ => bail!(
            usage("an archive source moves to another archive")
                .hint("give its URL or path; or a tag, if the source's `url` holds its `tag` or `track-from`")
        ),
    };
    if from.is_some() && old.urls != [url.clone()] {
        report::warn("`track-from` still names the old archive's revision; change it by hand");
    }
    let stem = source.tag.as_deref().and_then(releases::version::split).map(|(stem, _)| stem);
    let version = address::name_and_version(&url).1.and_then(releases::version::split).map(|(_, version)| version);
    let tag = stem.zip(version).map(|(stem, version)| format!("{stem}{version}"));
    releases::source_at(project, source, Pin::Archive(ArchivePin { urls: vec![url], ..old.clone() }), tag.as_deref())
}
