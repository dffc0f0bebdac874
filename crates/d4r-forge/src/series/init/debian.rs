//! Takes over a Debian source package, as `dpkg-source(1)` describes them. The upstream tarball is the pin,
//! `debian/patches` the series, and the rest of `debian/` the overlay.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use d4r_patch::{File, Mode, Tree};

use super::entry::Entry;
use crate::manifest::{ArchivePin, Pin};
use crate::project::Project;
use crate::sources::releases::address;
use crate::sources::{Snapshot, download, without_credentials};
use crate::system::digest::Sha256;
use crate::system::error::{fail, usage};
use crate::system::report;

/// What a `.dsc` file says.
struct Package {
    name: String,
    /// The files that lie beside it.
    files: Vec<(String, Sha256)>,
}

impl Package {
    fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let field = |name: &'static str| {
            let mut lines =
                text.lines().skip_while(|line| !line.split_once(':').is_some_and(|it| it.0.eq_ignore_ascii_case(name)));
            let first = lines.next().with_context(|| format!("it has no `{name}:`"))?[name.len() + 1..].trim();
            Ok::<_, anyhow::Error>((first, lines.take_while(|line| line.starts_with([' ', '\t']))))
        };
        let format = field("Format")?.0;
        ensure!(["1.0", "3.0 (quilt)", "3.0 (native)"].contains(&format), "the format `{format}` is not supported");
        let file = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [hash, _, name] if !name.contains(['/', '\\']) => {
                Ok((name.to_owned(), hash.parse().ok().context("a hash is damaged")?))
            }
            _ => bail!("`{}` is not a hash, a size and a file's name", line.trim()),
        };
        let mut files: Vec<(String, Sha256)> = field("Checksums-Sha256")?.1.map(file).collect::<Result<_>>()?;
        files.retain(|(name, _)| !name.ends_with(".asc"));
        Ok(Self { name: field("Source")?.0.to_owned(), files })
    }
}

/// The source of the package whose `.dsc` file is at `url`.
pub fn take_over(project: &Project, name: Option<&str>, url: &str) -> Result<Entry> {
    let shown = without_credentials(url);
    let package = download::read(project, url).and_then(|text| Package::parse(&String::from_utf8_lossy(&text)));
    let package = package.with_context(|| {
        usage(format!("cannot read {shown} as a Debian source package"))
            .hint("name its .dsc file; `apt-get source --download-only PACKAGE` fetches that and its tarballs")
    })?;
    if let Some((part, _)) = package.files.iter().find(|(name, _)| name.contains(".orig-")) {
        bail!(
            fail(format!("{} has several upstream tarballs, such as {part}, and a source has one", package.name))
                .hint("`d4r-forge add` each tarball, with `--patches` for those that have some")
        );
    }
    let beside = |file: &str| format!("{}{file}", &url[..url.rfind(['/', '\\']).map_or(0, |slash| slash + 1)]);
    let is_debians = |name: &str| name.contains(".debian.tar.") || name.ends_with(".diff.gz");
    let (changes, upstream): (Vec<_>, Vec<_>) = package.files.iter().partition(|(name, _)| is_debians(name));
    let [(tarball, hash)] = upstream[..] else { bail!("{shown} does not name exactly one upstream tarball") };
    for (file, hash) in &package.files {
        download::fetch(project, &[beside(file)], *hash).with_context(|| {
            fail(format!("cannot get {file}"))
                .hint("it must lie beside the .dsc file; `apt-get source --download-only PACKAGE` fetches them all")
        })?;
    }

    let mut entry = Entry::new(name, &package.name);
    entry.set("url", beside(tarball));
    entry.set("sha256", hash.to_string());
    let version =
        tarball.split_once('_').map(|(_, rest)| rest.trim_end_matches(address::ending(rest).unwrap_or_default()));
    version.into_iter().for_each(|version| entry.set("tag", version.trim_end_matches(".orig")));
    for (file, hash) in changes {
        if file.ends_with(".diff.gz") {
            let packed = std::fs::File::open(download::fetch(project, &[beside(file)], *hash)?)?;
            take_diff(project, &mut entry, packed).with_context(|| format!("cannot read {file}"))?;
        } else {
            entry.set("exclude", vec!["debian", ".pc"]);
            let pin = ArchivePin {
                urls: vec![beside(file)],
                sha256: *hash,
                subdir: None,
                exclude: Vec::new(),
                tracked: None,
            };
            take_folder(project, &mut entry, &Snapshot::of(project, &Pin::Archive(pin))?)?;
        }
    }
    Ok(entry)
}

/// Format 1.0 has one diff, which also creates `debian/`.
fn take_diff(project: &Project, entry: &mut Entry, packed: std::fs::File) -> Result<()> {
    let (mut diff, limit) = (Vec::new(), d4r_patch::limits::PATCH_BYTES as u64);
    flate2::read::MultiGzDecoder::new(packed).take(limit + 1).read_to_end(&mut diff)?;
    ensure!(diff.len() as u64 <= limit, "it is larger than the limit of {limit} bytes");
    let folder = project.root.join("patches").join(&entry.name);
    entry.claim(folder.clone());
    entry.lines.push(format!("added {}/0001-debian.patch", project.show(&folder)));
    entry.put(&folder, b"0001-debian.patch", File::new(Mode::File, diff))
}

fn take_folder(project: &Project, entry: &mut Entry, tarball: &Snapshot) -> Result<()> {
    let (view, [patches, overlay]) =
        (tarball.view(), ["patches", "overlay"].map(|it| project.root.join(it).join(&entry.name)));
    // `debian/` is stripped as the single top folder, unless binary files lie beside it.
    let top: &[u8] = if view.mode(b"debian/changelog").is_some() { b"" } else { b"debian/" };
    let mut files = std::collections::BTreeMap::new();
    for (path, _) in tarball.tree(project)?.entries(b"") {
        files.extend(view.read(path.as_bytes())?.map(|file| ([top, path.as_bytes()].concat(), file)));
    }
    // The vendor's list outranks the plain one, which is often a link to it. Without a list, no patch applies.
    let plain = files.remove(b"debian/patches/series".as_slice());
    let list = files.remove(b"debian/patches/debian.series".as_slice()).filter(|it| it.mode != Mode::Symlink).or(plain);
    let list = list.unwrap_or_else(|| File::new(Mode::File, Vec::new()));
    let text = String::from_utf8_lossy(&list.content);
    let listed = text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')).count();
    entry.put(&patches, b"series", list)?;
    let mut others = 0;
    for (path, file) in files {
        match path.strip_prefix(b"debian/patches/") {
            Some(name) => entry.put(&patches, name, file)?,
            None => entry.put(&overlay, &path, file).map(|()| others += 1)?,
        }
    }
    entry.lines.push(format!("copied {} to {}", report::count(listed, "patch"), project.show(&patches)));
    entry.lines.push(format!("copied {} to {}", report::count(others, "other file"), project.show(&overlay)));
    [patches, overlay].into_iter().for_each(|folder| entry.claim(folder));
    Ok(())
}
