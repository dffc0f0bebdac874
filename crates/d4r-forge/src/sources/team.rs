//! Sources in a team's cache. Each is checked against its pin, so no trust is needed for them.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use d4r_patch::ObjectId;

use super::{download, store};
use crate::project::Project;
use crate::system::digest::Sha256;
use crate::system::disk::{self, At};
use crate::system::process::{self, Git};
use crate::system::report;

/// Creates `to` as the file with this hash, and says whether it could.
pub(super) fn get_file(project: &Project, hash: Sha256, to: &Path) -> bool {
    let check = || {
        let found = Sha256::of_file(to)?;
        ensure!(found == hash, download::mismatch(hash, found));
        Ok(())
    };
    let Some(remote) = project.team_cache() else { return false };
    let got = remote.get(&format!("file-{hash}"), to, project.manifest.limits.total_bytes, check);
    got.inspect(|()| report::step("downloaded", format_args!("sha256 {hash:.8} from {remote}"))).is_some()
}

/// In a run that pushes, uploads the file with this hash.
pub(super) fn offer_file(project: &Project, hash: Sha256, file: &Path) {
    let name = format!("file-{hash}");
    if let Some(remote) = project.push_target().filter(|it| !it.has(&name, project.manifest.limits.total_bytes))
        && remote.put(&name, file)
    {
        report::step("pushed", format_args!("sha256 {hash:.8}"));
    }
}

/// Adds to the repository `folder` what it lacks of a commit and its files, and says whether it could.
pub(super) fn get_commit(project: &Project, rev: ObjectId, folder: &Path) -> bool {
    let (pack, received) = (folder.with_file_name("received.pack"), folder.with_file_name("received"));
    let unpack = || {
        store::init_repository(&received, "\tbare = true\n")?;
        let git = Git::new(&received)?;
        // This works out each object's id from its bytes, and the walk below then misses any that is not the pin's.
        let index = git.command(&["index-pack", "--stdin"]).stdin_file(File::open(&pack).at("read", &pack)?);
        process::capture(&index, "git")?;
        let objects = format!("{}/objects", folder.file_name().unwrap_or_default().display());
        disk::write(&received.join("objects/info/alternates"), format!("../../{objects}\n"))?;
        disk::write(&received.join("shallow"), format!("{rev}\n"))?;
        // `--local` leaves out what `folder` has from another pin.
        let options = ["pack-objects", "--quiet", "--revs", "--local", "--non-empty", "--delta-base-offset"];
        git.feed(&[&options[..], &[&format!("../{objects}/pack/pack")]].concat(), format!("{rev}^{{commit}}\n"))?;
        let listed = disk::if_present(std::fs::read_to_string(folder.join("shallow")))?.unwrap_or_default();
        disk::write(&folder.join("shallow"), format!("{listed}{rev}\n"))
    };
    let Some(remote) = project.team_cache() else { return false };
    let got = remote.get(&format!("commit-{rev}"), &pack, project.manifest.limits.total_bytes, unpack);
    got.inspect(|()| report::step("downloaded", format_args!("commit {rev:.8} from {remote}"))).is_some()
}

/// In a run that pushes, uploads a commit of the snapshot `folder` with its files, and nothing of any other pin.
pub(super) fn offer_commit(project: &Project, rev: ObjectId, folder: &Path) {
    let name = format!("commit-{rev}");
    let Some(remote) = project.push_target().filter(|it| !it.has(&name, project.manifest.limits.total_bytes)) else {
        return;
    };
    let push = || -> Result<bool> {
        let scratch = project.cache.scratch()?;
        let pack = scratch.path().join("pack");
        let command =
            Git::new(folder)?.command(&["pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout"]);
        process::capture(&command.stdin_bytes(format!("--shallow {rev}\n{rev}\n")).stdout_path(&pack), "git")?;
        Ok(remote.put(&name, &pack))
    };
    match push() {
        Ok(true) => report::step("pushed", format_args!("commit {rev:.8}")),
        Ok(false) => {}
        Err(error) => report::warn(format_args!("cannot push commit {rev}: {error:#}")),
    }
}
