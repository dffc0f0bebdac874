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

/// A current dist that would hold `file`. The profile `kernels` has the very code objects of `runtime`, and no more.
fn current_profile(states: &str, file: &str) -> Option<&'static str> {
    let is_ready = |profile| states.lines().any(|row| row.split_whitespace().eq(["dist", profile, "ready"]));
    let has_file = |profile| profile == "runtime" || file.split('/').next() == Some("kernels");
    ["runtime", "kernels"].into_iter().find(|&profile| has_file(profile) && is_ready(profile))
}

/// A file of `dist/runtime`, as it ships. Fails the test if the dist is missing or stale.
pub fn dist(file: &str) -> PathBuf {
    let remedy = "run scripts/build; `--profile kernels` is enough for the code objects";
    let profile = current_profile(states(), file)
        .unwrap_or_else(|| panic!("no dist with `{file}` matches the sources:\n{}\nhint: {remedy}", states()));
    let path = repository().join("dist").join(profile).join(file);
    existing(std::path::absolute(path).expect("the path is not empty"), remedy)
}

#[cfg(test)]
mod tests {
    use super::current_profile;

    #[test]
    fn only_a_ready_dist_that_holds_the_file_is_used() {
        let (dll, object) = ("bin/nvcuda.dll", "kernels/gfx1201/probe.hsaco");
        for (states, for_dll, for_object) in [
            ("dist  kernels  ready\ndist  runtime  ready", Some("runtime"), Some("runtime")),
            ("dist  kernels  ready\ndist  runtime  stale  cuda is out of date", None, Some("kernels")),
            ("dist  kernels  stale  ready is out of date\ndist  runtime  missing  not built yet", None, None),
            ("dist  full  ready\ncomponent  runtime  ready", None, None),
            ("target/release/d4r-forge: No such file or directory", None, None),
        ] {
            assert_eq!([dll, object].map(|file| current_profile(states, file)), [for_dll, for_object], "{states}");
        }
    }
}
