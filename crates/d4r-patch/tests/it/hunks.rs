//! Where hunks go, and when they are refused.

use d4r_patch::{ObjectId, Refusal};

use crate::fixture::*;

const C_TO_X: &str = "@@ -2,3 +2,3 @@\n b\n-c\n+X\n d\n";

fn f(letters: &str) -> Files {
    tree(&[("f", &lines(letters))])
}

fn with_ids(before: &str, after: &str, hunks: &str) -> String {
    let [old, new] = [before, after].map(|letters| ObjectId::of_blob(lines(letters).as_bytes()));
    format!("diff --git a/f b/f\nindex {old:.7}..{new:.7} 100644\n{}", diff(hunks))
}

#[test]
fn offsets_are_allowed_and_reported() {
    assert_eq!(notes(&f("abcde"), diff(C_TO_X)), [""; 0]);
    assert_eq!(patched(&f("123abcde"), diff(C_TO_X)), f("123abXde"));
    assert_eq!(notes(&f("123abcde"), diff(C_TO_X)), ["f, hunk 1: applied at line 5 (offset +3 lines)"]);
    assert_eq!(notes(&f("bcde"), diff(C_TO_X)), ["f, hunk 1: applied at line 1 (offset -1 line)"]);
}

#[test]
fn the_nearest_match_wins_and_the_offset_carries_over() {
    let hunk = "@@ -6,3 +6,3 @@\n b\n-c\n+X\n d\n";
    assert_eq!(patched(&f("bcd123bcd"), diff(hunk)), f("bcd123bXd"));
    assert_eq!(patched(&f("123bcd123bcd"), diff(hunk)), f("123bXd123bcd"));
    let two = format!("@@ -1,3 +1,3 @@\n p\n-q\n+Q\n r\n{hunk}");
    assert_eq!(patched(&f("1234pqrbcdbcd"), diff(&two)), f("1234pQrbcdbXd"));
}

#[test]
fn changed_context_shows_expected_against_found() {
    let error = refusal(&tree(&[("f", "0\n1\na\nb\nc\n\u{1b}[2J\ne\n")]), diff(C_TO_X));
    let message = "f, hunk 1: the file differs from the patch at line 6
  expected:
        4 | b
        5 | c
  >     6 | d
  found:
        4 | b
        5 | c
  >     6 | \\u{1b}[2J";
    assert_eq!(error.to_string(), message);
    assert_eq!((error.path(), error.hunk(), error.is_already_applied()), (&path("f"), Some(1), false));
    assert_says(refusal(&tree(&[("f", "a\nb\nc \nd\n")]), diff(C_TO_X)), "at line 3");
    assert_says(refusal(&f("abc"), diff(C_TO_X)), "(end of file)");
}

#[test]
fn short_context_ties_a_hunk_to_its_edge() {
    let (prepend, append) = (diff("@@ -1,2 +1,3 @@\n+X\n a\n b\n"), diff("@@ -1,2 +1,3 @@\n a\n b\n+X\n"));
    assert_eq!(patched(&f("ab1"), &prepend), f("Xab1"));
    assert_eq!(patched(&f("ab1ab"), &append), f("ab1abX"));
    assert_says(refusal(&f("1ab"), &prepend), "belongs at the start");
    assert_says(refusal(&f("ab1"), &append), "belongs at the end");
    assert!(refusal(&f("Xab"), &prepend).is_already_applied());
    assert!(refusal(&f("abX"), &append).is_already_applied());
}

#[test]
fn hunks_may_share_context_but_not_changes() {
    let shared = format!("{C_TO_X}@@ -4,3 +4,3 @@\n d\n-e\n+Y\n f\n");
    assert_eq!(patched(&f("abcdefg"), diff(&shared)), f("abXdYfg"));
    assert!(matches!(refusal(&f("abcdefg"), diff(&C_TO_X.repeat(2))).refusal(), Refusal::OutOfOrder));
}

#[test]
fn an_applied_patch_is_refused_though_a_like_block_stands_elsewhere() {
    for letters in ["abXde", "abXde123bcd", "12abXde12345bcd"] {
        assert!(refusal(&f(letters), diff(C_TO_X)).is_already_applied(), "{letters}");
    }
    // The other way round, a block that looks like the result is no obstacle.
    assert_eq!(patched(&f("1abcde12345bXd"), diff(C_TO_X)), f("1abXde12345bXd"));
    // An insertion that repeats its own context.
    assert!(refusal(&f("abcbd"), diff("@@ -1,2 +1,4 @@\n a\n+b\n+c\n b\n")).is_already_applied());
    assert!(refusal(&f("aXbc"), diff("@@ -2 +2 @@\n-c\n+X\n")).is_already_applied());
}

#[test]
fn a_partly_applied_patch_is_not_called_applied() {
    let two_hunks = diff(&format!("{C_TO_X}@@ -6,3 +6,3 @@\n p\n-q\n+Q\n r\n"));
    let two_files = diff(C_TO_X) + "--- /dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+g\n";
    let and_mode = format!("diff --git a/f b/f\nold mode 100644\nnew mode 100755\n{}", diff(C_TO_X));
    let and_rename = format!("diff --git a/f b/g\nrename from f\nrename to g\n--- a/f\n+++ b/g\n{C_TO_X}");
    for text in [two_hunks, two_files, and_mode, and_rename] {
        assert!(matches!(refusal(&f("abXdepqrbcdpqr"), &text).refusal(), Refusal::PartlyApplied), "{text}");
    }
}

#[test]
fn a_hunk_without_context_needs_the_blob_or_unique_lines() {
    let (insert, replace) = ("@@ -2,0 +3 @@\n+X\n", "@@ -3 +3 @@\n-a\n+X\n");
    assert_eq!(patched(&f("abc"), with_ids("abc", "abXc", insert)), f("abXc"));
    assert_eq!(patched(&f("aba"), with_ids("aba", "abX", replace)), f("abX"));
    assert_eq!(patched(&f("bcdea"), diff(replace)), f("bcdeX"));
    assert_eq!(patched(&f(""), diff("@@ -0,0 +1 @@\n+X\n")), f("X"));
    assert_says(refusal(&f("abc"), diff(insert)), "records no blob id");
    assert_says(refusal(&f("abc"), diff("@@ -0,0 +1 @@\n+X\n")), "no context");
    assert_says(refusal(&f("aba"), diff(replace)), "more than once");
    assert_says(refusal(&f("abcd"), with_ids("abc", "abXc", insert)), "written for blob de98044, the file is d68dd403");
    assert!(refusal(&f("abXc"), with_ids("abc", "abXc", insert)).is_already_applied());
}

#[test]
fn the_blob_id_settles_what_lines_cannot() {
    let (grow, shrink) = ("@@ -2,2 +2,3 @@\n a\n+a\n a\n", "@@ -2,3 +2,2 @@\n a\n-a\n a\n");
    assert_eq!(patched(&f("aaaaa"), with_ids("aaaaa", "aaaaaa", grow)), f("aaaaaa"));
    assert!(refusal(&f("aaaa"), with_ids("aaaaa", "aaaa", shrink)).is_already_applied());
}

#[test]
fn a_missing_final_newline_is_a_difference() {
    let marker = "\\ No newline at end of file\n";
    assert_edits("a\nb", diff(&format!("@@ -1,2 +1,2 @@\n a\n-b\n{marker}+b\n")), "a\nb\n");
    assert_edits("a\nb\n", diff(&format!("@@ -1,2 +1,2 @@\n a\n-b\n+b\n{marker}")), "a\nb");
    assert_edits("a\nb", diff("@@ -1,2 +1,2 @@\n-a\n+X\n b\n\\ Kein Zeilenumbruch\n"), "X\nb");
    assert_says(refusal(&tree(&[("f", "a\nb\nc\nd")]), diff(C_TO_X)), "d (no newline at end of file)");
    assert_says(read(diff(&format!("@@ -1,2 +1 @@\n-a\n{marker} b\n"))).unwrap_err(), "goes on after");
}

#[test]
fn editors_damage_is_tolerated() {
    assert_edits("a\n\n\tb\nc\n\n", diff("@@ -1,5 +1,5 @@\n a\n\n\tb\n-c\n+X\n\n"), "a\n\n\tb\nX\n\n");
    assert_edits("a\nb\n", diff("@@ -1,2 +1,2 @@\n a\n-b\n+X"), "a\nX\n");
}

#[test]
fn lines_that_look_like_headers_are_content() {
    let hunk = "@@ -1,5 +1,3 @@\n a\n--- a/g\n+++ b/g\n---\n-- \n z\n";
    assert_edits("a\n-- a/g\n--\n- \nz\n", format!("Subject: x\n\n{}", diff(hunk)), "a\n++ b/g\nz\n");
}

#[test]
fn big_repetitive_files_are_searched_within_the_step_limit() {
    // Comparing line by line at each place would take over 10^9 steps.
    let run = 30_000;
    let decoy = "a\n".repeat(run - 1) + "b\n";
    let hunk = format!("@@ -2,{run} +2,{} @@\n a\n+X\n{}", run + 1, " a\n".repeat(run - 1));
    let before = decoy.repeat(4) + &"a\n".repeat(run);
    assert_edits(&before, diff(&hunk), &(decoy.repeat(4) + "a\nX\n" + &"a\n".repeat(run - 1)));
}

#[test]
fn hunks_that_each_fit_in_one_place_apply_in_any_order() {
    let hunks = diff("@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n@@ -7,3 +7,3 @@\n x\n-y\n+Y\n z\n");
    assert_edits(&lines("xyz12abc"), &hunks, &lines("xYz12aBc"));
    for unclear in ["xyzxyzabc", "xYz12aBc"] {
        refusal(&tree(&[("f", &lines(unclear))]), &hunks);
    }
}

#[test]
fn blank_context_that_an_editor_has_trimmed_must_be_blank_in_the_file() {
    let trimmed = diff("@@ -1,7 +1,7 @@\n a\n b\n c\n-d\n+D\n e\n");
    assert_edits("a\nb\nc\nd\ne\n\n\ng\n", &trimmed, "a\nb\nc\nD\ne\n\n\ng\n");
    assert_edits("a\r\nb\r\nc\r\nd\r\ne\r\n\r\n\r\n", trimmed.trim_end(), "a\r\nb\r\nc\r\nD\r\ne\r\n\r\n\r\n");
    refusal(&tree(&[("f", &lines("abcdefg"))]), &trimmed);
    assert_says(read(diff("@@ -1,9 +1,9 @@\n a\n b\n c\n-d\n+D\n e\n")).unwrap_err(), "wrong line counts");
}

#[test]
fn a_git_header_that_has_lost_its_first_line_is_refused() {
    for header in ["rename from g\nrename to h\n", "old mode 100644\nnew mode 100755\n", "new file mode 100644\n"] {
        let joined = format!("{}\u{feff}diff --git a/g b/h\n{header}", diff("@@ -1 +1 @@\n-a\n+b\n"));
        assert_says(read(joined).unwrap_err(), "`diff --git` line");
    }
}
