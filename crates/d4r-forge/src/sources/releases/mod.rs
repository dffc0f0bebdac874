//! A source's releases: a repository's tags, the archives beside the pinned one, or a crate's versions.

pub mod address;
pub mod version;

use anyhow::{Context, Result};
use d4r_patch::ObjectId;
use globset::{Glob, GlobMatcher};

use self::version::Version;
use super::download;
use super::history::{Bearing, History, Tags};
use super::versions::Versions;
use crate::manifest::{ArchivePin, GitPin, Pin, Source};
use crate::project::Project;
use crate::system::error::{fail, usage};
use crate::system::report;

/// A release that a source could move to.
#[derive(Clone)]
pub struct Release {
    /// Its tag or its version.
    pub name: String,
    /// Its commit, if the source's repository is known.
    pub commit: Option<ObjectId>,
    /// An archive's still has the old hash.
    pin: Pin,
}

/// Where a source stands among its releases.
pub struct Releases {
    /// The pinned release, if the pin is at one.
    pub current: Option<String>,
    /// Those after the pin, oldest first.
    pub newer: Vec<Release>,
}

/// The glob of the releases that a source follows: its `releases`, or else all that start as its tag does.
pub fn pattern(source: &Source) -> Option<String> {
    source.releases.clone().or_else(|| Some(format!("{}[0-9]*", globset::escape(version::split(source.tag()?)?.0))))
}

/// The source that says which releases this one follows: itself, or one that shares its archive and says more.
pub fn leader<'a>(project: &'a Project, source: &'a Source) -> &'a Source {
    let group = project.manifest.sources.values().filter(|other| other.shares_archive(source));
    let says = |it: &&Source| (it.releases.is_some(), pattern(it).is_some(), it.pin.repository().is_some());
    group.rev().max_by_key(says).unwrap_or(source)
}

/// Which names count as releases.
struct Filter {
    glob: GlobMatcher,
    has_pre_releases: bool,
    /// The glob names a word such as `nightly` before the version, so that this does not make a pre-release.
    names_early_stem: bool,
}

impl Filter {
    fn of(source: &Source) -> Result<Self> {
        let pattern = pattern(source).with_context(|| {
            usage(format!("{} follows no releases", source.name)).hint("give it a glob of tags: `releases = \"v*\"`")
        })?;
        // A glob such as `v*-rc*` asks for them by itself.
        let sample = pattern.replace("[0-9]", "").replace(['*', '?'], "1");
        Ok(Self {
            glob: Glob::new(&pattern)?.compile_matcher(),
            has_pre_releases: source.pre_releases || Version::of(&sample).is_some_and(|it| it.is_pre_release()),
            names_early_stem: version::is_pre_release(&sample),
        })
    }

    /// For a version from a file's name or a registry, which has no `v` where its tag would.
    fn takes_version(&self, name: &str) -> bool {
        self.takes(name) || self.takes(&format!("v{name}"))
    }

    fn takes(&self, name: &str) -> bool {
        let is_early = match self.names_early_stem {
            true => Version::of(name).is_some_and(|it| it.is_pre_release()),
            false => version::is_pre_release(name),
        };
        self.matches(name) && (self.has_pre_releases || !is_early)
    }

    /// Whether it is one of the glob's family, be it a pre-release.
    fn matches(&self, name: &str) -> bool {
        // `v*` is not meant to match `vendor-2020`.
        let is_other_word =
            self.glob.glob().glob() == "v*" && version::split(name).is_some_and(|(stem, _)| stem.len() > 2);
        self.glob.is_match(name) && !is_other_word
    }

    /// The tags that are releases, oldest first.
    fn select<'a>(&self, tags: &'a Tags) -> Vec<(&'a String, ObjectId)> {
        let mut found: Vec<_> =
            tags.iter().filter(|(name, _)| self.takes(name)).map(|(name, id)| (name, *id)).collect();
        found.retain(|(name, _)| Version::of(name).is_some());
        found.sort_by_cached_key(|(name, _)| Version::of(name));
        found
    }

    /// A mistyped glob would otherwise look like a source that is up to date, for ever.
    fn warn_if_idle(&self, source: &Source, tags: &Tags) {
        let mut versions = Vec::from_iter(tags.keys().filter(|name| Version::of(name).is_some()));
        if !versions.iter().any(|name| self.matches(name)) {
            versions.sort_by_cached_key(|name| std::cmp::Reverse(Version::of(name)));
            let others = if versions.is_empty() { "none".into() } else { report::some_of(versions, 3, ", ") };
            let (name, glob) = (&source.name, self.glob.glob());
            report::warn(format_args!(
                "{name}: no tag matches `{glob}`; of tags with a version, upstream has {others}"
            ));
        }
    }
}

/// The repository's tag for an archive's release: `v1.2` where the file's name says `1.2`.
pub fn tag_of_archive<'a>(source: &Source, pin: &ArchivePin, tags: &'a Tags, release: &str) -> Option<&'a str> {
    let (version, glob) = (Version::of(release), source.releases.as_ref().and_then(|_| Filter::of(source).ok()));
    let is_same = |tag: &&String| version.is_some() && Version::of(tag) == version;
    let same = Vec::from_iter(tags.keys().filter(is_same).filter(|tag| glob.iter().all(|glob| glob.matches(tag))));
    let own = address::name_and_version(&pin.urls[0]).0;
    let with_stem = |wanted: &str| {
        let is_wanted = |(stem, _): (&str, &str)| version::family(stem).eq_ignore_ascii_case(version::family(wanted));
        same.iter().copied().find(|tag| version::split(tag).is_some_and(is_wanted))
    };
    let exact = tags.get_key_value(release).map(|(tag, _)| tag);
    let only = same.first().copied().filter(|_| same.len() == 1);
    exact.or_else(|| with_stem(own)).or_else(|| with_stem("")).or(only).map(String::as_str)
}

/// The commit that the source is at.
pub fn commit_of(project: &Project, source: &Source) -> Result<ObjectId> {
    let unknown = || {
        fail(format!("the manifest does not say which commit {} is at", source.name))
            .hint("set its `track-git` and `track-from`")
    };
    match &source.pin {
        Pin::Git(pin) => Ok(pin.rev),
        Pin::Archive(pin) => {
            let tracked = pin.tracked.as_ref().with_context(unknown)?;
            let history = History::new(project, &tracked.url);
            if let Some(from) = &tracked.from {
                return history.resolve(from);
            }
            let tags = history.tags()?;
            let tag = archive_tag(source, pin).and_then(|release| tag_of_archive(source, pin, &tags, release));
            tag.map(|tag| tags[tag]).with_context(unknown)
        }
        Pin::Crate(_) => Err(unknown().into()),
    }
}

/// The newest release at this commit, if the source follows releases.
pub fn at_commit(source: &Source, tags: &Tags, commit: ObjectId) -> Option<String> {
    let releases = Filter::of(source).ok()?.select(tags);
    releases.into_iter().rfind(|(_, id)| *id == commit).map(|(name, _)| name.clone())
}

impl Releases {
    /// Asks upstream. The source must follow releases.
    pub fn of(project: &Project, source: &Source) -> Result<Self> {
        let filter = Filter::of(source)?;
        match &source.pin {
            Pin::Git(pin) => Self::of_git(project, source, pin, &filter),
            Pin::Archive(pin) => Self::of_archive(project, source, pin, &filter),
            Pin::Crate(pin) => {
                let newer = Versions::fetch(project, pin)?.newer(filter.has_pre_releases)?.into_iter();
                let newer = newer.filter(|pin| filter.takes_version(&pin.version));
                let newer = newer.map(|pin| Release { name: pin.version.clone(), commit: None, pin: Pin::Crate(pin) });
                Ok(Self { current: Some(pin.version.clone()), newer: newer.collect() })
            }
        }
    }

    fn of_git(project: &Project, source: &Source, pin: &GitPin, filter: &Filter) -> Result<Self> {
        let history = History::new(project, &pin.url);
        let tags = history.tags()?;
        filter.warn_if_idle(source, &tags);
        let mut later = filter.select(&tags);
        // The number of a tag such as `build-512` says nothing about `v1.1`.
        let family = |tag| version::split(tag).map(|(stem, _)| version::family(stem));
        let is_akin =
            |tag| family(tag).is_some() && (filter.matches(tag) || later.iter().any(|it| family(it.0) == family(tag)));
        let noted = source.tag.as_deref().filter(|tag| is_akin(tag)).map(str::to_owned);
        let certain = noted.clone().filter(|tag| tags.get(tag) == Some(&pin.rev)).or(at_commit(source, &tags, pin.rev));
        let (is_certain, current) = (certain.is_some(), certain.or(noted));
        let pinned = current.as_deref().and_then(Version::of);
        later.retain(|(name, _)| Version::of(name) > pinned);

        let bearings = history.bearings(pin.rev, &Vec::from_iter(later.iter().map(|(_, rev)| *rev)))?;
        let first = match &pinned {
            // A pin between releases goes on from the first that holds it.
            None => bearings.iter().position(|it| *it == Bearing::Ahead).unwrap_or(later.len()),
            Some(_) if is_certain => 0,
            // The tag may have moved, or a person may have moved the pin past it.
            Some(_) => bearings.iter().rposition(|it| *it == Bearing::Behind).unwrap_or(0),
        };
        let newer = later.into_iter().zip(bearings).skip(first).filter(|(_, bearing)| *bearing != Bearing::Behind);
        let newer = newer.map(|((name, rev), _)| Release {
            name: name.clone(),
            commit: Some(rev),
            pin: Pin::Git(GitPin { rev, ..pin.clone() }),
        });
        Ok(Self { current: current.or(source.tag.clone()), newer: newer.collect() })
    }

    fn of_archive(project: &Project, source: &Source, pin: &ArchivePin, filter: &Filter) -> Result<Self> {
        let mut current = archive_tag(source, pin).context(
            usage("the archive's name holds no version").hint("set the source's `tag` to the version in its `url`"),
        )?;
        let (mut found, held) = (Vec::new(), current);
        let tags = pin.tracked.as_ref().map(|tracked| History::new(project, &tracked.url).tags()).transpose()?;
        if let Some(tags) = &tags {
            // Without `releases`, it is the repository's name for this release that shows how the others start.
            current = tag_of_archive(source, pin, tags, held).unwrap_or(held);
            let filter = Filter::of(&Source { tag: Some(current.to_owned()), ..source.clone() })?;
            filter.warn_if_idle(source, tags);
            found.extend(filter.select(tags).into_iter().map(|(name, id)| (name.clone(), Some(id), None)));
        } else {
            let listings = pin.urls.iter().map(|url| address::siblings(project, url, current));
            let listing = first_success(listings)?.into_iter().filter(|(name, _)| filter.takes_version(name));
            found.extend(listing.map(|(name, ending)| (name, None, ending)));
            found.sort_by_cached_key(|(name, ..)| Version::of(name));
        }
        let mut newer = Vec::new();
        for (name, commit, ending) in found.into_iter().filter(|it| Version::of(&it.0) > Version::of(current)) {
            let mut pin = respelled(pin, held, &name)?;
            for url in &mut pin.urls {
                if let (Some(stem), Some(ending)) = (address::ending(url).and_then(|it| url.strip_suffix(it)), ending) {
                    *url = format!("{stem}{ending}");
                }
            }
            newer.push(Release { name, commit, pin: Pin::Archive(pin) });
        }
        Ok(Self { current: Some(current.to_owned()), newer })
    }
}

/// The first answer, or else the first error.
fn first_success<T>(mut results: impl Iterator<Item = Result<T>>) -> Result<T> {
    let first = results.next().expect("a source has a URL");
    first.or_else(|error| results.find_map(Result::ok).ok_or(error))
}

/// The release that an archive's URL holds.
pub fn archive_tag<'a>(source: &'a Source, pin: &'a ArchivePin) -> Option<&'a str> {
    source.tag().or_else(|| source.releases.as_ref().and(address::name_and_version(&pin.urls[0]).1))
}

/// The pin with the release `new` in each URL in place of `old`. Its hash is still the old one.
pub fn respelled(pin: &ArchivePin, old: &str, new: &str) -> Result<ArchivePin> {
    let respell = |url: &String| address::respell(url, old, new).with_context(|| address::not_held(url, old));
    let mut pin = ArchivePin { urls: pin.urls.iter().map(respell).collect::<Result<_>>()?, ..pin.clone() };
    pin.tracked.iter_mut().flat_map(|tracked| &mut tracked.from).for_each(|from| *from = new.to_owned());
    Ok(pin)
}

/// The source at `pin`, which is the release `name`. An archive is downloaded, for its hash.
pub fn source_at(project: &Project, source: &Source, mut pin: Pin, name: Option<&str>) -> Result<Source> {
    let mut has_key = !matches!(pin, Pin::Crate(_));
    if let Pin::Archive(pin) = &mut pin {
        pin.sha256 = download::adopt(project, &pin.urls)?;
        has_key = source.tag.is_some() || pin.tracked.as_ref().and_then(|tracked| tracked.from.as_deref()) != name;
    }
    Ok(Source { pin, tag: name.filter(|_| has_key).map(str::to_owned), ..source.clone() })
}

impl Release {
    /// The source at this release.
    pub fn source(&self, project: &Project, source: &Source) -> Result<Source> {
        source_at(project, source, self.pin.clone(), Some(&self.name))
    }
}

/// `new`, and then the sources that shared its archive, at the new one.
pub fn with_companions(project: &Project, new: Source) -> Vec<Source> {
    let (old, mut moved) = (&project.manifest.sources[&new.name], Vec::new());
    for other in project.manifest.sources.values().filter(|it| it.name != new.name && it.shares_archive(old)) {
        let (Pin::Archive(pin), Pin::Archive(target)) = (&other.pin, &new.pin) else { continue };
        let respelled = old.tag().zip(new.tag()).and_then(|(old, new)| respelled(pin, old, new).ok());
        let mut pin = ArchivePin { sha256: target.sha256, ..respelled.unwrap_or(pin.clone()) };
        // Mirrors of its own stay, as long as they still mirror the same file.
        if !pin.urls.iter().any(|url| target.urls.contains(url)) {
            pin.urls.clone_from(&target.urls);
        }
        let tag = other.tag.as_ref().and(new.tag()).map(str::to_owned);
        moved.push(Source { pin: Pin::Archive(pin), tag, ..other.clone() });
    }
    moved.insert(0, new);
    moved
}

/// Says so if the pin's tag means another commit now, or is gone. Offline, it goes by what upstream last said.
pub fn moved_tag(project: &Project, source: &Source) -> Option<String> {
    let (Pin::Git(pin), Some(tag)) = (&source.pin, &source.tag) else { return None };
    match History::new(project, &pin.url).tags().ok()?.get(tag) {
        Some(now) if *now == pin.rev => None,
        Some(now) => Some(format!("the tag {tag} has moved from the pin {:.8} to {now:.8}", pin.rev)),
        // An old list may just be older than the tag.
        None => (!project.offline).then(|| format!("the tag {tag} is gone from upstream")),
    }
}

/// Tells the user if the pin's tag has moved.
pub fn warn_of_moved_tag(project: &Project, source: &Source) {
    if let Some(moved) = moved_tag(project, source) {
        report::warn(format_args!("{}: {moved}", source.name));
    }
}
