//! Merging, and following a series through revisions.

use d4r_patch::{Audit, Cause, Change, Edit, Mode, Verdict};

use crate::fixture::{Files, lines, tree, with};

/// Each word is `PATH=LETTERS`, a file with one line for each letter.
pub fn files(text: &str) -> Files {
    let named = text.split_whitespace().map(|word| word.split_once('=').unwrap());
    named.fold(tree(&[]), |files, (path, letters)| with(files, path, Mode::File, lines(letters)))
}

pub fn edits_between(before: &Files, after: &Files) -> Vec<Edit> {
    let gone = before.keys().filter(|path| !after.contains_key(*path));
    let changes: Vec<_> =
        gone.chain(after.keys()).map(|path| Change { path: path.clone(), file: after.get(path).cloned() }).collect();
    d4r_patch::edits(before, &changes).unwrap()
}

fn series(states: &[Files]) -> Vec<Vec<Edit>> {
    states.windows(2).map(|pair| edits_between(&pair[0], &pair[1])).collect()
}

fn letters(verdicts: &[Verdict]) -> String {
    let letter = |verdict: &Verdict| match verdict {
        Verdict::Clean => '.',
        Verdict::Merges => 'm',
        Verdict::Upstreamed => 'U',
        Verdict::Conflict(_) => 'X',
        Verdict::Blocked(_) => 'B',
    };
    verdicts.iter().map(letter).collect()
}

/// `states` is the pin and the files after each patch. Each revision is reached from the last, and also from the pin.
#[track_caller]
fn assert_verdicts(states: &[&str], revisions: &[(&str, &str)]) {
    let states: Vec<Files> = states.iter().map(|state| files(state)).collect();
    let series = series(&states);
    let mut audit = Audit::new(&series, states[0].clone()).unwrap();
    for (revision, expected) in revisions {
        let mut direct = Audit::new(&series, states[0].clone()).unwrap();
        for audit in [&mut audit, &mut direct] {
            audit.advance(files(revision)).unwrap();
            assert_eq!(letters(audit.verdicts()), *expected, "at {revision}");
        }
    }
}

#[test]
fn a_patch_is_clean_merges_is_adopted_or_conflicts() {
    let revisions = [
        ("f=abcdefg g=z", "."),
        ("f=Abcdefg", "m"),
        ("f=abcYefg", "X"),
        ("f=AbcXefg", "U"),
        ("", "X"),
        ("f=abcdefg", "."),
    ];
    assert_verdicts(&["f=abcdefg", "f=abcXefg"], &revisions);
}

#[test]
fn a_stale_deletion_is_a_conflict_and_no_adoption() {
    assert_verdicts(&["f=abcdefg", "f=abcefg"], &[("f=abcDefg", "X"), ("f=abcefg", "U")]);
    assert_verdicts(&["f=abc g=z", "g=z"], &[("f=abC", "X"), ("h=abc", "X"), ("g=z", "U")]);
}

#[test]
fn a_dependant_is_blocked_and_the_audit_goes_on() {
    let states =
        ["f=abcdefghi", "f=aXcdefghi n=1", "f=aYcdefghi n=1", "f=aYcdefgZi n=1", "f=aYcdefgZi n=2", "f=abcdefgZi n=2"];
    assert_verdicts(&states, &[("f=aBcdefghi", "XBmBB"), ("f=aBcdefgHi", "XBXBB"), ("f=abcdEfghi", "mmm.m")]);
}

#[test]
fn renames_are_followed() {
    let revisions = [
        ("f=abcdefgh d/g=abcdefgh", "."),
        ("d/g=abcdefgH", "m"),
        ("h=abcdefgH", "m"),
        ("h=aBcdefgH", "X"),
        ("h=stuvwxyz", "X"),
    ];
    assert_verdicts(&["f=abcdefgh", "f=aXcdefgh"], &revisions);
    // The series renames a file and then edits it.
    assert_verdicts(
        &["f=abcdefgh", "g=abcdefgh", "g=aXcdefgh"],
        &[("f=abcdefgH", "mm"), ("g=abcdefgh", "Um"), ("h=abcdefgh", "XB")],
    );
    // The new file is like ours, but is another's rename.
    assert_verdicts(&["f=abcdefgh t=abcdefYZ", "f=aXcdefgh t=abcdefYZ"], &[("u=abcdefYZ", "X")]);
}

#[test]
fn a_new_file_meets_upstreams() {
    assert_verdicts(
        &["f=a", "f=a d/n=xy"],
        &[("d/n=xy", "U"), ("d/n=xz", "X"), ("d=q", "X"), ("d/n/m=q", "X"), ("d/o=q", ".")],
    );
}

#[test]
fn a_conflict_shows_all_three_sides() {
    let merged =
        d4r_patch::merge(&edits_between(&files("f=abc"), &files("f=aXc")), &files("f=aYc"), &Default::default())
            .unwrap();
    let [conflict] = &merged.conflicts[..] else { panic!("{merged:?}") };
    let expected = ["<<<<<<< upstream", "Y", "||||||| pin", "b", "=======", "X", ">>>>>>> patch"].map(str::as_bytes);
    assert_eq!((&conflict.cause, conflict.clashes()), (&Cause::Lines, vec![(2, expected.to_vec())]));
}

#[test]
fn modes_merge_and_binary_files_do_not() {
    let file = |mode, content: &str| with(tree(&[]), "f", mode, content);
    let merge =
        |base, theirs, ours| d4r_patch::merge(&edits_between(&base, &theirs), &ours, &Default::default()).unwrap();
    let merged = merge(file(Mode::File, "a"), file(Mode::Executable, "a"), file(Mode::File, "b"));
    assert_eq!(merged.changes[0].file.as_ref(), file(Mode::Executable, "b").values().next());
    let merged = merge(file(Mode::File, "\0a"), file(Mode::File, "\0b"), file(Mode::File, "\0c"));
    assert_eq!(merged.conflicts[0].cause, Cause::NotText);
}

#[test]
fn only_patches_whose_files_changed_are_merged_again() {
    let state = |patched: usize, extra: &str| {
        let words = (0..50).map(|n| format!("f{n}=abcd{}", if n < patched { "X" } else { "e" }));
        files(&format!("{} {extra}", words.collect::<Vec<_>>().join(" ")))
    };
    let states: Vec<Files> = (0..=50).map(|patched| state(patched, "")).collect();
    let series = series(&states);
    let mut audit = Audit::new(&series, states[0].clone()).unwrap();
    assert_eq!(audit.advance(state(0, "other=z")).unwrap(), []);
    assert_eq!(audit.advance(state(0, "f7=Abcde")).unwrap(), [7]);
}

#[test]
fn patches_that_rework_each_other_are_adopted_together() {
    let revisions = [("f=aXcde", "Um"), ("f=aYcde", "UU"), ("f=aYcdE", "UU"), ("f=aZcde", "XB")];
    assert_verdicts(&["f=abcde", "f=aXcde", "f=aYcde"], &revisions);
}
