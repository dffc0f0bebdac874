//! From the revision that the user names to the new pin.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::manifest::{ArchivePin, GitPin, Pin, Source};
use crate::project::Project;
use crate::sources::download;
use crate::sources::history::History;
use crate::sources::versions::Versions;
use crate::system::error::{fail, usage};

/// The pin at `revision`, or at the newest that the source tracks.
pub fn resolve(project: &Project, source: &Source, revision: Option<&str>) -> Result<Pin> {
    Ok(match &source.pin {
        Pin::Git(pin) => {
            let rev = History::new(project, &pin.url)
                .resolve_for(revision.unwrap_or(source.pin.track()), source.pin.track())?;
            Pin::Git(GitPin { rev, ..pin.clone() })
        }
        Pin::Crate(pin) => {
            let newest = Versions::fetch(project, pin)?.select(revision.unwrap_or(".."))?.pop();
            let none = || fail(format!("crate {} has no such version", pin.name));
            Pin::Crate(newest.or_else(|| revision.is_none().then(|| pin.clone())).with_context(none)?)
        }
        Pin::Archive(pin) => Pin::Archive(archive(project, pin, revision)?),
    })
}

fn archive(project: &Project, old: &ArchivePin, revision: Option<&str>) -> Result<ArchivePin> {
    let mut pin = old.clone();
    let from = old.tracked.as_ref().and_then(|tracked| tracked.from.as_deref());
    match (revision, from) {
        (Some(url), _) if url.contains("://") => pin.urls = vec![url.to_owned()],
        (Some(path), _) if Path::new(path).is_file() => pin.urls = vec![from_manifest(project, Path::new(path))?],
        (Some(tag), Some(from)) if old.urls.iter().all(|url| url.contains(from)) => {
            pin.urls = old.urls.iter().map(|url| url.replace(from, tag)).collect();
            pin.tracked.iter_mut().for_each(|tracked| tracked.from = Some(tag.to_owned()));
        }
        _ => bail!(
            usage("an archive source moves to another archive")
                .hint("give its URL or path; or a tag, if `track-from` is part of the source's `url`")
        ),
    }
    if pin.tracked == old.tracked && pin.urls != old.urls && from.is_some() {
        crate::system::report::warn("`track-from` still names the old archive's revision; change it by hand");
    }
    pin.sha256 = download::adopt(project, &pin.urls)?;
    Ok(pin)
}

/// A path as the manifest must give it, where relative ones count from its own folder.
fn from_manifest(project: &Project, path: &Path) -> Result<String> {
    let real = dunce::canonicalize(path)?;
    let common = project.root.ancestors().enumerate().find(|(_, above)| real.starts_with(above));
    Ok(match common.filter(|_| path.is_relative()) {
        Some((steps, above)) => {
            "../".repeat(steps) + &String::from_utf8_lossy(&crate::system::disk::relative(above, &real))
        }
        None => path.display().to_string(),
    })
}
