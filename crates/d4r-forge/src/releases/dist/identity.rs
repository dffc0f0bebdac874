//! What scanners know a source as: what the manifest states, or else what its pin and its tag imply.

use crate::builds::layout::{PinRecord, SourceRecord};
use crate::manifest::package::{Cpe, Package, Purl};
use crate::manifest::{Pin, Source};
use crate::project::Project;
use crate::sources::releases::version;

/// A source's names in the SBOM.
pub struct Identity {
    pub version: String,
    pub purl: Purl,
    pub cpe: Option<Cpe>,
}

impl Identity {
    pub fn of(project: &Project, built: &SourceRecord) -> Self {
        // A dirty dist may be of an earlier pin than the one that the manifest describes.
        let source = project.manifest.sources.get(&built.name).filter(|it| PinRecord::of(&it.pin) == built.pin);
        let stated = source.and_then(|source| project.manifest.release.packages.get(&source.name));
        let Package { version, purl, cpe } = stated.cloned().unwrap_or_default();
        // The folders of one archive are of one release, which only one of them need name.
        let kin = project.manifest.sources.values().filter(|other| source.is_some_and(|it| it.shares_archive(other)));
        let source = source.into_iter().chain(kin).find(|it| it.tag().is_some()).or(source);
        let (tag, commit, product, platform) = match &built.pin {
            PinRecord::Git { rev, .. } => (source.and_then(Source::tag), Some(rev.as_str()), &built.name, None),
            PinRecord::Archive { .. } => (source.and_then(Source::tag), None, &built.name, None),
            PinRecord::Crate { name, version, .. } => (Some(version.as_str()), None, name, Some("rust")),
        };
        let version = version.or_else(|| tag.and_then(version_in));
        let (version, revision) = (version.as_deref(), tag.or(commit));
        let purl = purl.unwrap_or_else(|| implied_purl(built, source.filter(|_| revision.is_some())));
        let purl_version = if purl.names_repository() { revision.or(version) } else { version.or(commit) };
        Self {
            version: version.map_or_else(|| built.pin.version(), String::from),
            purl: purl.or_at(purl_version),
            // Any vendor's product of this name, as in Yocto. With no version either, it would match too much.
            cpe: cpe.or(version.map(|_| Cpe::of_product(product, platform))).map(|cpe| cpe.or_at(version)),
        }
    }
}

/// `1.2` for `v1.2`, and `8.5.0` for `curl-8_5_0`.
fn version_in(tag: &str) -> Option<String> {
    let (_, version) = version::split(tag)?;
    Some(if version.contains('.') { version.into() } else { version.replace('_', ".") })
}

/// `source` is given if a tag or a commit says where the pin is in its repository.
fn implied_purl(built: &SourceRecord, source: Option<&Source>) -> Purl {
    let addresses = source.into_iter().flat_map(|source| {
        let urls = if let Pin::Archive(pin) = &source.pin { &pin.urls[..] } else { &[] };
        source.pin.repository().into_iter().chain(urls.iter().map(String::as_str).filter(|it| it.contains("/archive/")))
    });
    let (origin, mut qualifiers, mut subpath) = (super::sbom::uri(&built.pin.origin()), Vec::new(), None);
    // A path means nothing on another machine.
    let is_public = origin.contains("://") && !origin.starts_with("file:");
    match &built.pin {
        PinRecord::Crate { name, .. } => return Purl::new(&["cargo", name], &[], None),
        PinRecord::Git { rev, .. } => qualifiers.extend(is_public.then(|| ("vcs_url", format!("git+{origin}@{rev}")))),
        PinRecord::Archive { sha256, subdir, .. } => {
            qualifiers.push(("checksum", format!("sha256:{sha256}")));
            qualifiers.extend(is_public.then_some(("download_url", origin)));
            subpath = subdir.as_deref();
        }
    }
    let mut hosted = addresses.filter_map(|address| hosted(address, subpath));
    hosted.next().unwrap_or_else(|| Purl::new(&["generic", &built.name], &qualifiers, subpath))
}

/// The purl of a repository on a host that has a type of its own.
fn hosted(address: &str, subpath: Option<&str>) -> Option<Purl> {
    let url = reqwest::Url::parse(&super::sbom::uri(address).to_lowercase()).ok()?;
    let (_, kind) = [("github.com", "github"), ("bitbucket.org", "bitbucket")]
        .into_iter()
        .find(|(host, _)| url.host_str().is_some_and(|own| own.trim_start_matches("www.") == *host))?;
    let mut path = url.path_segments()?.filter(|part| !part.is_empty());
    Some(Purl::new(&[kind, path.next()?, path.next()?.trim_end_matches(".git")], &[], subpath))
}
