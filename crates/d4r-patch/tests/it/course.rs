//! Following a series through upstream's commits, case by case.

use std::sync::Arc;

use d4r_patch::{Adoption, Applied, Change, Course, Passage, Stack, Verdict};

use crate::audit::{edits_between, files};
use crate::fixture::{Files, commit, tree};

/// What a bump does with a patch, with the number of the commit that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Taken(usize),
    Undone(usize),
    Clashes(usize),
}
use Fate::{Clashes, Kept, Taken, Undone};

/// Carries the patches between `states` over `commits`, the first of which is number 1. A patch that upstream has
/// undone is kept, and one that conflicts is skipped. Checks that the audit's verdicts agree.
pub fn carry(states: &[Files], commits: &[Files]) -> (Vec<Fate>, Files) {
    let mut stack = Stack::new(states[0].clone());
    for pair in states.windows(2) {
        let gone = pair[0].keys().filter(|path| !pair[1].contains_key(*path));
        let change = |path: &d4r_patch::TreePath| Change { path: path.clone(), file: pair[1].get(path).cloned() };
        stack.push(&Vec::from_iter(gone.chain(pair[1].keys()).map(change))).unwrap();
    }
    let mut course = Course::new(Arc::new(stack), None);
    for (mark, files) in (1..).zip(commits) {
        course.follow(Passage { mark, files: files.clone(), branch: Vec::new() }).unwrap();
    }
    let (mut fates, mut result) = (Vec::new(), commits.last().unwrap().clone());
    for patch in 0..states.len() - 1 {
        let (merged, verdict) = (course.merge(patch, &result).unwrap(), course.verdicts()[patch].clone());
        let fate = match course.adoption(patch) {
            Some(Adoption { undone: Some(mark), .. }) => Undone(mark),
            Some(Adoption { taken, .. }) => Taken(taken),
            None if merged.conflicts.is_empty() => Kept,
            None => Clashes(course.culprit(patch).unwrap_or(0)),
        };
        if !matches!(verdict, Verdict::Blocked(_)) {
            assert_eq!(verdict == Verdict::Upstreamed, merged.is_empty(), "patch {patch} is {fate:?} and {verdict:?}");
            assert_eq!(verdict.is_broken(), !merged.conflicts.is_empty(), "patch {patch} is {fate:?} and {verdict:?}");
            if merged.conflicts.is_empty() {
                result = commit(&result, Applied { changes: merged.changes, notes: Vec::new() });
            }
        }
        fates.push(fate);
    }
    (fates, result)
}

#[track_caller]
fn assert_course(states: &[&str], commits: &[&str], fates: &[Fate], result: &str) {
    let [states, commits] = [states, commits].map(|all| Vec::from_iter(all.iter().map(|it| files(it))));
    assert_eq!(carry(&states, &commits), (fates.to_vec(), files(result)));
}

#[test]
fn an_adopted_patch_stays_adopted_through_reworks_renames_and_the_files_end() {
    for last in ["f=abYde", "g=abXde", "f=vwxyz", ""] {
        assert_course(&["f=abcde", "f=abXde"], &["f=abcde h=1", "f=abXde", last], &[Taken(2)], last);
    }
}

#[test]
fn an_adoption_beside_changed_lines_is_seen() {
    assert_course(&["f=abcde", "f=abXde"], &["f=aBcDe", "f=aBXDe"], &[Taken(2)], "f=aBXDe");
}

#[test]
fn an_adoption_within_a_larger_change_is_seen() {
    for (patched, taken) in [("f=abXde", "f=abXDe"), ("f=abXde", "f=aBXde"), ("f=abXcde", "f=abVXWcde")] {
        assert_course(&["f=abcde", patched], &[taken, "f=aQRSe"], &[Taken(1)], "f=aQRSe");
    }
    // Our line stands elsewhere in the change; only some of our lines are there; it has no word.
    for (patched, other) in
        [("f=abXde", "f=abCXe"), ("f=abXde", "f=aXCDe"), ("f=abXYde", "f=abXDe"), ("f=ab}de", "f=ab}De")]
    {
        assert_course(&["f=abcde", patched], &[other], &[Clashes(1)], other);
    }
}

#[test]
fn an_adoption_in_another_layout_is_seen_unless_the_layout_is_the_point() {
    let fates = |patched: &str, commits: &[&str]| {
        let commits = Vec::from_iter(commits.iter().map(|text| tree(&[("f", text)])));
        carry(&["a\nb\nc\nd\n", patched].map(|text| tree(&[("f", text)])), &commits).0
    };
    assert_eq!(fates("a\nx=1\nc\nd\n", &["a\nx = 1\nc\nd\n"]), [Taken(1)]);
    assert_eq!(fates("a\nX\nc\nd\n", &[" A\n b\n c\n d\n", " A\n X\n c\n d\n"]), [Taken(2)]);
    assert_eq!(fates("a\nx=1\nc\n d\n", &["a\nx = 1\nc\nd\n"]), [Clashes(1)]);
}

#[test]
fn a_file_is_followed_when_one_commit_renames_and_indents_it() {
    let states = ["a\nb\nc\n", "a\nX\nc\n"].map(|text| tree(&[("f", text)]));
    let carried = carry(&states, &[tree(&[("g", "  a\n  b\n  c\n")])]);
    assert_eq!(carried, (vec![Kept], tree(&[("g", "  a\n  X\n  c\n")])));
}

#[test]
fn a_squashed_run_is_taken_by_one_commit() {
    let states = ["f=abcdefg", "f=aXcdefg", "f=aYcdefg n=1", "f=aYcdeZg n=2", "f=aYcdeZg n=2 o=3"];
    let fates = [Taken(1), Taken(1), Taken(1), Kept];
    assert_course(&states, &["f=aYcdeZg n=2", "f=aQcdeRg n=4"], &fates, "f=aQcdeRg n=4 o=3");
}

#[test]
fn patches_that_cancel_out_go_with_the_run_around_them() {
    let states = ["f=abcdefg", "f=aXcdefg", "f=aXcdeDg", "f=aXcdefg"];
    assert_course(&states, &["f=aXcdefg", "f=aXcdeQg"], &[Taken(1); 3], "f=aXcdeQg");
    let states = ["f=abc g=xyz", "f=abc g=xDz", "f=aXc g=xyz"];
    assert_course(&states, &["f=aXc g=xyz", "f=aQc g=xRz"], &[Taken(1); 2], "f=aQc g=xRz");
}

#[test]
fn a_revert_is_named_for_each_kind_of_change() {
    for patched in ["f=abXde g=z", "f=abcXde g=z", "f=abde g=z", "f=abcde g=z n=1", "f=abcde", "h=abcde g=z"] {
        let pin = "f=abcde g=z";
        assert_course(&[pin, patched], &[patched, pin], &[Undone(2)], patched);
        assert_course(&[pin, patched], &[patched, pin, patched], &[Taken(3)], patched);
    }
}

#[test]
fn a_revert_of_a_part_or_after_a_rework_is_named() {
    let states = ["f=abcdefg", "f=aXcdeYg"];
    assert_course(&states, &["f=aXcdeYg", "f=aXcdefg"], &[Undone(2)], "f=aXcdeYg");
    assert_course(&states, &["f=aXcdeYg", "f=aQcdeRg", "f=abcdefg"], &[Undone(3)], "f=aXcdeYg");
}

#[test]
fn a_file_that_comes_back_without_the_change_has_undone_it() {
    let states = ["f=abcde", "f=abXde"];
    assert_course(&states, &["f=abXde", "", "f=abcde"], &[Undone(3)], "f=abXde");
    assert_course(&states, &["f=abXde", "", "f=abXde"], &[Taken(1)], "f=abXde");
    assert_course(&states, &["f=abXde", "f=abYde", "", "f=abYde"], &[Taken(1)], "f=abYde");
}

#[test]
fn a_part_that_upstream_took_and_took_out_again_is_not_lost() {
    let states = ["f=abcde g=z", "f=abXde g=Z"];
    assert_course(&states, &["f=abXde g=z", "h=abXde g=z", "h=abcde g=z"], &[Kept], "h=abXde g=Z");
    // Beside a line that has changed meanwhile, whether or not upstream then takes the rest.
    let (states, commits) =
        (["f=abcde g=z", "f=abXcde g=Z"], ["f=abXcde g=z", "f=aBXcde g=z", "f=aBcde g=z", "f=aBcde g=Z"]);
    assert_course(&states, &commits[..3], &[Clashes(3)], commits[2]);
    assert_course(&states, &commits, &[Clashes(3)], commits[3]);
    let commits = ["f=abXcdefg", "f=aBXcdefg", "f=aBcdefg"];
    assert_course(&["f=abcdefg", "f=abXcdefG"], &commits, &[Clashes(3)], commits[2]);
}

#[test]
fn lines_that_move_to_another_file_are_not_undone() {
    assert_course(&["f=abcde", "f=abcXde"], &["f=abcXde", "f=abcde g=vX"], &[Taken(1)], "f=abcde g=vX");
}

#[test]
fn the_commit_that_began_a_conflict_is_named() {
    let commits = ["f=abYde", "f=abcde", "f=abcdE", "f=abZdE", "f=AbZdE"];
    assert_course(&["f=abcde", "f=abXde"], &commits, &[Clashes(4)], "f=AbZdE");
}

#[test]
fn a_block_is_followed_as_it_moves_and_its_surroundings_change() {
    let commits = ["f=hijklmnopqabcdefg", "f=hijklmnopqABcdeFG"];
    assert_course(&["f=abcdefghijklmnopq", "f=abcXefghijklmnopq"], &commits, &[Kept], "f=hijklmnopqABcXeFG");
}

#[test]
fn a_large_addition_merges_clashes_and_is_adopted_as_a_small_one_is() {
    let added = String::from_iter((0..9000).map(|line| format!("added {line}\n")));
    let file = |letters: &str, rest: &str| tree(&[("f", &(crate::fixture::lines(letters) + rest))]);
    let (states, first) = ([file("abcdefgh", ""), file("abcdefgh", &added)], file("Abcdefgh", ""));
    let then = |second| carry(&states, &[first.clone(), second]);
    assert!(then(file("ABcdefgh", "")) == (vec![Kept], file("ABcdefgh", &added)));
    assert_eq!(then(file("Abcdefgh", "theirs\n")).0, [Clashes(2)]);
    assert_eq!(then(file("Abcdefgh", &added)).0, [Taken(2)]);
}

#[test]
fn our_lines_take_on_a_new_layout() {
    let merged = |base: &str, patched: &str, upstream: &str| {
        let [base, patched, upstream] = [base, patched, upstream].map(|text| tree(&[("f", text)]));
        let (fates, result) = carry(&[base, patched], &[upstream]);
        (fates == [Kept]).then(|| String::from_utf8(result.into_values().next().unwrap().content.to_vec()).unwrap())
    };
    let (base, patched) = ("if a:\n\tb=1\n\tc\nd\n", "if a:\n\tb=2\n\tmore\n\tc\nd\n");
    assert_eq!(merged(base, patched, "if a:\n  b = 1\n  c\nd\n").unwrap(), "if a:\n  b=2\n  more\n  c\nd\n");
    assert_eq!(merged(base, patched, &base.replace('\n', "\r\n")).unwrap(), patched.replace('\n', "\r\n"));
    // More than the layout has changed; a quoted space; no line shows the new depth; the neighbours disagree.
    assert_eq!(merged(base, patched, "if a:\n  b=3\n  c\nd\n"), None);
    assert_eq!(merged("x='a b'\n", "y='a b'\n", "x='ab'\n"), None);
    assert_eq!(merged(base, "if a:\n\tb=1\n\t\tdeep\n\tc\nd\n", "if a:\n  b=1\n  c\nd\n"), None);
    assert_eq!(merged("a\nb\n", "a\nours\nb\n", "  a\nb\n"), None);
    assert_eq!(merged("a\n", " a\n", "  a\n"), None);
}

#[test]
fn another_order_of_the_same_lines_is_a_difference_and_another_place_is_none() {
    let difference = |[a, b, c, d]: [&str; 4]| {
        let [old, new] = [[a, b], [c, d]].map(|[before, after]| edits_between(&files(before), &files(after)));
        d4r_patch::difference(&old, &new).unwrap()
    };
    assert!(difference(["f=ab", "f=aXYb", "f=ab", "f=aYXb"]).is_some());
    assert_eq!(difference(["f=abcd", "f=aXbcYd", "f=cdab", "f=cYdaXb"]), None);
    assert_eq!(difference(["f=ab", "f=aXYcb", "f=cb", "f=cXYcb"]), None);
    assert!(difference(["f=\0a", "f=\0X", "f=\0b", "f=\0X"]).unwrap().contains("Binary file"));
}
