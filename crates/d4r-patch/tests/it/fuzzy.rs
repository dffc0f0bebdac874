//! Placing a patch that does not apply, and finding that its lines are absent.

use crate::fixture::{diff, lines, one, tree};

/// The proposed text, whether it has a conflict, and the remarks.
fn placed(file: &str, hunks: &str) -> (String, bool, String) {
    let proposal = d4r_patch::propose(&one(diff(hunks)), &tree(&[("f", file)])).unwrap();
    let (merged, has_conflict) = (&proposal.merged, !proposal.merged.conflicts.is_empty());
    let result = merged.changes.iter().map(|it| &it.file).chain(merged.conflicts.iter().map(|it| &it.draft)).next();
    let text = result.map_or(file.to_owned(), |it| String::from_utf8_lossy(&it.as_ref().unwrap().content).into());
    (text, has_conflict, proposal.remarks.join("; "))
}

const HUNK: &str = "@@ -1,5 +1,5 @@\n a\n b\n-c\n+X\n d\n e\n";

#[test]
fn context_is_given_up_line_by_line() {
    assert_eq!(
        placed(&lines("zAbcde"), HUNK),
        (lines("zAbXde"), false, "f, hunk 1: placed at line 4 with fuzz 1".into())
    );
    assert_eq!(
        placed(&lines("ABcDE"), HUNK),
        (lines("ABXDE"), false, "f, hunk 1: placed at line 3 with fuzz 2".into())
    );
}

#[test]
fn white_space_and_line_ends_make_no_difference() {
    let (text, has_conflict, remarks) = placed("a\r\n  b\r\n c\r\nd\r\ne\r\n", HUNK);
    assert_eq!((text.as_str(), has_conflict), ("a\r\n  b\r\nX\r\nd\r\ne\r\n", false));
    assert!(remarks.contains("white space"), "{remarks}");
}

#[test]
fn a_hunk_with_no_sure_place_goes_between_markers() {
    for file in ["abCde", "1c2c3"] {
        let (text, has_conflict, _) = placed(&lines(file), HUNK);
        assert!(has_conflict && text.contains("||||||| expected\nc\n=======\nX\n>>>>>>> patch\n"), "{text}");
    }
}

#[test]
fn a_hunk_that_is_there_already_is_not_placed_twice() {
    let (text, has_conflict, remarks) =
        placed(&lines("abXdefghi"), &format!("{HUNK}@@ -7,3 +7,3 @@\n g\n-h\n+Y\n i\n"));
    assert_eq!((text, has_conflict, remarks.as_str()), (lines("abXdefgYi"), false, "f, hunk 1: is there already"));
}

#[test]
fn lines_are_absent_only_if_no_hunk_finds_its_own() {
    let absence = |files: &[(&str, &str)], hunks: &str| d4r_patch::absence(&one(diff(hunks)), &tree(files)).unwrap();
    assert_eq!(absence(&[("f", &lines("abde"))], HUNK).unwrap(), "f lacks the lines that it changes");
    assert_eq!(absence(&[], HUNK).unwrap(), "there is no f");
    assert_eq!(absence(&[("f", &lines("ABcDE"))], HUNK), None);
    assert_eq!(absence(&[("f", &lines("abdefghi"))], &format!("{HUNK}@@ -7,3 +7,3 @@\n g\n-h\n+Y\n i\n")), None);
}
