//! The form of d4r's three series. No upstream file is here, so nothing is applied at a pin.

use std::collections::BTreeMap;
use std::fs;

use d4r_harness::repository;
use d4r_patch::{Content, File, FileDiff, Hunk, LineKind, Mode, Patch};

/// The series' patches in order, with their file names.
fn series(source: &str) -> Vec<(String, Patch)> {
    let folder = repository().join("patches").join(source);
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name.ends_with(".patch"));
    names.sort();
    assert!(!names.is_empty());
    let read = |name: String| {
        let patches = d4r_patch::read(&name, &fs::read(folder.join(&name)).unwrap(), None).unwrap();
        patches.into_iter().map(move |patch| (name.clone(), patch))
    };
    names.into_iter().flat_map(read).collect()
}

fn hunks(diff: &FileDiff) -> &[Hunk] {
    let Content::Hunks(hunks) = &diff.content else { panic!("{:?} has no hunks", diff.path) };
    hunks
}

#[test]
fn each_patch_gives_its_reason_and_has_no_context() {
    for (name, patch) in ["zluda", "rocm", "optiscaler"].into_iter().flat_map(series) {
        assert!(patch.header("Upstream-Status").is_some(), "{name} has no status");
        assert!(patch.body.lines().any(|line| !line.is_empty() && !line.starts_with("Upstream-")), "{name}: no reason");
        let mut lines = patch.files.iter().flat_map(hunks).flat_map(|hunk| &hunk.lines);
        assert!(lines.all(|line| line.kind != LineKind::Context), "{name} quotes upstream's lines");
    }
}

#[test]
fn each_insertion_is_guarded_by_the_blob_that_it_meets() {
    for source in ["zluda", "optiscaler"] {
        let mut left_behind = BTreeMap::new();
        for (name, patch) in series(source) {
            for diff in &patch.files {
                assert!(diff.old_id.is_some(), "{name} records no blob id");
                if let Some(earlier) = left_behind.insert(diff.path.clone(), diff.new_id.clone()) {
                    assert_eq!(diff.old_id, earlier, "{name} does not start from the earlier patch's result");
                }
            }
            // Long enough for every line number, so that only the guard can refuse it.
            let other = File::new(Mode::File, "another revision\n".repeat(5000).into_bytes());
            let tree = BTreeMap::from_iter(patch.files.iter().map(|diff| (diff.path.clone(), other.clone())));
            let error = d4r_patch::apply(&patch, &tree).unwrap_err().to_string();
            assert!(error.contains("written for blob"), "{name}: {error}");
        }
    }
}
