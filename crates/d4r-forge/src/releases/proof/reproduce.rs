//! `reproduce`: makes the release in fresh copies of the project, under settings that must not matter, and compares.
//!
//! Each build is a process of its own, as a umask and an environment belong to a process. It shares the user's
//! downloads, which are named by their content, and nothing that was built. Sources are cached first, so one that is
//! given by a relative path need not be where the copy's manifest says.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::Contents;
use crate::builds::copy::{copy, files_to_copy};
use crate::builds::layout;
use crate::builds::{self, Assessor};
use crate::manifest::Profile;
use crate::project::Project;
use crate::releases::dist::{self, Options};
use crate::sources::crates::cargo_home;
use crate::system::digest::Sha256;
pub use crate::system::disk::normalized;
use crate::system::disk::{self, At};
use crate::system::error::fail;
use crate::system::{process, report};
use crate::trees::fetch;

/// All that differs between the two builds.
struct Setting {
    /// Of different lengths and depths. The second has spaces and letters beyond ASCII, which many tools mishandle.
    folder: &'static str,
    umask: u16,
    more_jobs: usize,
    time_zone: &'static str,
    locale: &'static str,
    user: &'static str,
}

const SETTINGS: [Setting; 2] = [
    Setting { folder: "a", umask: 0o022, more_jobs: 0, time_zone: "UTC0", locale: "C", user: "first" },
    Setting {
        folder: "b/further döwn 路径",
        umask: 0o077,
        more_jobs: 1,
        time_zone: "FAR-14",
        locale: "tr_TR.UTF-8",
        user: "second",
    },
];

/// Variables through which a compiler cache would answer in the compiler's place.
const LAUNCHERS: [&str; 3] =
    ["CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER"];

/// Builds twice and compares, or builds once and compares with `published`.
pub fn reproduce(project: &Project, profile: &Profile, published: Option<&Contents>, keep: bool) -> Result<()> {
    let (assessor, components) = (Assessor::new(project), project.manifest.build_order(&profile.components));
    assessor.check_tools(&components)?;
    profile.sources.iter().try_for_each(|name| fetch::source(project, &project.manifest.sources[name]))?;
    let files = files_to_copy(&assessor, &components)?;
    let scratch = tempfile::Builder::new().prefix("d4r-forge-").disable_cleanup(keep).tempdir();
    let scratch = scratch.context("cannot create a temporary folder")?;
    if keep {
        report::step("keeping", scratch.path().display());
    }
    let build = |setting| build_copy(project, profile, &files, scratch.path(), setting);
    let first = match published {
        Some(_) => None,
        None => {
            let first = build(&SETTINGS[0])?;
            // So that a timestamp in whole seconds is sure to differ.
            std::thread::sleep(Duration::from_millis(1100));
            Some(first)
        }
    };
    let second = build(&SETTINGS[1])?;
    let rebuilt = Contents::read(&second.join(&profile.name))?;
    let stem = rebuilt.record()?.stem();
    let difference = match (published, &first) {
        (Some(published), _) => compare_with_published(published, &rebuilt, &second, &stem)?,
        (None, first) => compare_builds(first.as_ref().expect("it was built above"), &second, &rebuilt, profile)?,
    };
    if let Some(difference) = difference {
        report::result(difference);
        let hint = "look for a time, a path or an order in what differs; `--keep` leaves the build folders";
        bail!(fail(format!("{stem} does not reproduce")).hint(hint));
    }
    report::result(format_args!("{stem} reproduces: {} identical", report::count(rebuilt.files.len(), "file")));
    Ok(())
}

fn compare_builds(first: &Path, second: &Path, rebuilt: &Contents, profile: &Profile) -> Result<Option<String>> {
    if let Some(difference) = super::diff(&Contents::read(&first.join(&profile.name))?, rebuilt)? {
        return Ok(Some(difference));
    }
    // The list has the hashes of the archives, the source bundle and the provenance.
    let name = format!("{}{}", rebuilt.record()?.stem(), dist::HASHES);
    let [a, b] = [first, second].map(|folder| fs::read_to_string(folder.join(&name)).at("read", &folder.join(&name)));
    let (a, b) = (a?, b?);
    Ok((a != b).then(|| format!("the dists are the same, but the release's files are not:\nA:\n{a}B:\n{b}")))
}

fn compare_with_published(
    published: &Contents,
    rebuilt: &Contents,
    folder: &Path,
    stem: &str,
) -> Result<Option<String>> {
    // A folder that only `build` has written lacks the release's documents.
    let difference = match published.record()?.release {
        Some(_) => super::diff(published, rebuilt)?,
        None => {
            let record = layout::DistRecord { release: None, ..rebuilt.record()? };
            [layout::SBOM, layout::LICENSES].iter().try_for_each(|name| disk::remove(&rebuilt.path.join(name)))?;
            disk::write(&rebuilt.path.join(layout::RECORD), record.to_bytes())?;
            disk::write(&rebuilt.path.join(layout::SUMS), record.sums())?;
            super::diff(published, &Contents::read(&rebuilt.path)?)?
        }
    };
    if difference.is_none() && published.path.is_file() {
        let ours = [dist::ZIP, dist::TARBALL].map(|ending| Sha256::of_file(&folder.join(format!("{stem}{ending}"))));
        if !ours.into_iter().collect::<Result<Vec<_>>>()?.contains(&Sha256::of_file(&published.path)?) {
            report::warn(format_args!("{} holds the same files, but was packed otherwise", published.path.display()));
        }
    }
    Ok(difference)
}

/// Fills `folder` with links to all that is in cargo's home, so that it has the same crates under another path.
fn mirror_cargo_home(folder: &Path) -> Result<()> {
    disk::make_folder(folder)?;
    for entry in cargo_home().map(|home| disk::children(&home)).transpose()?.into_iter().flatten() {
        let link = folder.join(entry.file_name().unwrap_or_default());
        #[cfg(unix)]
        std::os::unix::fs::symlink(&entry, &link).at("create", &link)?;
        #[cfg(windows)]
        match entry.is_dir() {
            true => std::os::windows::fs::symlink_dir(&entry, &link).at("create", &link)?,
            false => std::os::windows::fs::symlink_file(&entry, &link).at("create", &link)?,
        }
    }
    Ok(())
}

/// Makes the release in a copy of the project, and gives that copy's `dist/`.
fn build_copy(
    project: &Project,
    profile: &Profile,
    files: &BTreeSet<PathBuf>,
    scratch: &Path,
    setting: &Setting,
) -> Result<PathBuf> {
    let Setting { umask, time_zone, locale, user, .. } = *setting;
    let base = scratch.join(setting.folder);
    let root = copy(project, files, &base.join(format!("{user}-copy")), umask)?;
    let jobs = std::thread::available_parallelism().map_or(1, usize::from) + setting.more_jobs;
    let shown = root.display();
    report::step(
        "rebuilding",
        format_args!("in {shown}: umask {umask:03o}, TZ {time_zone}, locale {locale}, -j {jobs}"),
    );

    let mut arguments =
        vec!["reproduce-once".into(), profile.name.clone().into(), base.join("builds").into_os_string()];
    arguments.extend([umask.to_string().into(), jobs.to_string().into()]);
    arguments.extend(project.offline.then(|| "--offline".into()));
    arguments.extend(report::is_quiet().then(|| "--quiet".into()));
    let forge = std::env::current_exe().context("cannot find this program")?;
    let mut command = process::command(&forge, arguments).dir(&root).env("D4R_FORGE_CACHE", project.cache.root());
    match mirror_cargo_home(&base.join("cargo")) {
        Ok(()) => command = command.env("CARGO_HOME", base.join("cargo")),
        Err(error) => report::warn(format_args!("CARGO_HOME is not varied: {error:#}")),
    }
    disk::make_folder(&base.join("tmp"))?;
    command = ["TMPDIR", "TMP", "TEMP"].iter().fold(command, |command, name| command.env(name, base.join("tmp")));
    let variables = [("TZ", time_zone), ("LC_ALL", locale), ("LANG", locale), ("USER", user), ("LOGNAME", user)];
    // An empty wrapper also outranks one in cargo's configuration.
    let uncached = [("RUSTC_WRAPPER", ""), ("CCACHE_DISABLE", "1"), ("SCCACHE_RECACHE", "1")];
    command = variables.iter().chain(&uncached).fold(command, |command, (name, value)| command.env(name, value));
    command = LAUNCHERS.iter().fold(command, |command, name| command.env_remove(name));
    if !command.env("RAYON_NUM_THREADS", jobs.to_string()).run().context("cannot start the build")?.status.success() {
        let hint =
            "the copy lacks .git and what git ignores, unless `inputs` names it; `--keep` leaves it with its logs";
        bail!(fail(format!("cannot build {} from clean", profile.name)).hint(hint));
    }
    Ok(root.join("dist"))
}

/// The child's side of one build. The checks are left to `dist`: a leaked path should end in a comparison.
#[cfg_attr(not(unix), expect(unused_variables, reason = "Windows has no umask"))]
pub fn build_here(project: &Project, profile: &Profile, umask: u16, jobs: usize) -> Result<()> {
    #[cfg(unix)]
    rustix::process::umask(rustix::fs::Mode::from_bits_truncate(umask as rustix::fs::RawMode));
    let _lock = project.lock()?;
    builds::build_for(project, profile, jobs, builds::Aim::Copy)?;
    dist::release(project, profile, &Options { allow_dirty: true, checks: false, key: None }).map(drop)
}
