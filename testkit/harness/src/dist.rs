//! The dist's files, which a test gets only while the forge finds that they match the sources.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::{existing, repository};

/// Holds the forge's answer for a process that cannot ask: one under Wine, or the child of a [`crate::Process`].
pub(crate) const STATES: &str = "HARNESS_DISTS";

/// The rows of `d4r-forge status` for the dists, or why there are none.
pub(crate) fn states() -> &'static str {
    static ANSWER: OnceLock<String> = OnceLock::new();
    let ask = || match Command::new(repository().join("scripts/lib/dist-states")).output() {
        Ok(output) => String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        Err(error) => format!("cannot run scripts/lib/dist-states: {error}"),
    };
    ANSWER.get_or_init(|| env::var(STATES).unwrap_or_else(|_| ask()))
}

/// A current dist that would hold `file`. The profiles share their code objects, and differ in how many targets have
/// layers, so for those the one with the most is taken.
fn current_profile(states: &str, file: &str) -> Option<&'static str> {
    let is_ready = |profile| states.lines().any(|row| row.split_whitespace().eq(["dist", profile, "ready"]));
    let is_code = file.split('/').next() == Some("kernels");
    let profiles: &[_] = if is_code { &["all-cards", "kernels", "runtime"] } else { &["runtime", "all-cards"] };
    profiles.iter().copied().find(|&profile| is_ready(profile))
}

/// A file of a dist, as it ships. Fails the test if the dist is missing or stale.
pub fn dist(file: &str) -> PathBuf {
    let remedy = "run scripts/build; the code objects need only `--profile kernels`, which also has RDNA3's layers";
    let profile = current_profile(states(), file)
        .unwrap_or_else(|| panic!("no dist with `{file}` matches the sources:\n{}\nhint: {remedy}", states()));
    let path = repository().join("dist").join(profile).join(file);
    existing(std::path::absolute(path).expect("the path is not empty"), remedy)
}

/// The gfx11 targets whose layers are tested: the two of the profile `kernels`, or all six if `all-cards` is built.
pub fn rdna3_targets() -> &'static [&'static str] {
    match current_profile(states(), "kernels") {
        Some("all-cards") => &["gfx1100", "gfx1150", "gfx1101", "gfx1102", "gfx1103", "gfx1151"],
        Some("kernels") => &["gfx1100", "gfx1150"],
        _ => panic!("no dist with RDNA3's layers is current:\n{}\nhint: run scripts/build --profile kernels", states()),
    }
}

#[cfg(test)]
mod tests {
    use super::current_profile;

    #[test]
    fn only_a_ready_dist_that_holds_the_file_is_used() {
        let (dll, object) = ("bin/nvcuda.dll", "kernels/gfx1201/probe.hsaco");
        for (states, for_dll, for_object) in [
            ("dist  kernels  ready\ndist  runtime  ready", Some("runtime"), Some("kernels")),
            ("dist  kernels  stale\ndist  runtime  ready", Some("runtime"), Some("runtime")),
            ("dist  all-cards  ready\ndist  kernels  ready", Some("all-cards"), Some("all-cards")),
            ("dist  kernels  ready\ndist  runtime  stale  cuda is out of date", None, Some("kernels")),
            ("dist  kernels  stale  ready is out of date\ndist  runtime  missing  not built yet", None, None),
            ("dist  full  ready\ncomponent  runtime  ready", None, None),
            ("target/release/d4r-forge: No such file or directory", None, None),
        ] {
            assert_eq!([dll, object].map(|file| current_profile(states, file)), [for_dll, for_object], "{states}");
        }
    }
}
