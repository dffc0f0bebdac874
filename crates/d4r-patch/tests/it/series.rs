//! The order of a patch folder.

use d4r_patch::{Order, SeriesError};

use crate::fixture::assert_says;

/// Files hold a diff if their name says `holds-diff`.
fn order(files: &[&str], series: Option<&[u8]>) -> Result<Order, SeriesError> {
    let files: Vec<String> = files.iter().map(ToString::to_string).collect();
    d4r_patch::order(&files, series, &|name| name.contains("holds-diff"))
}

fn entries(order: &Order) -> Vec<(&str, Option<usize>)> {
    order.entries.iter().map(|entry| (entry.file.as_str(), entry.strip)).collect()
}

#[test]
fn numbers_order_by_value() {
    let sorted = ["0-z.patch", "2-b.DIFF", "v2-0007-x.patch", "10-holds-diff", "99999999999999999999999-a.patch"];
    let shuffled = [sorted[3], "README.holds-diff", sorted[4], sorted[1], "LICENSE", sorted[2], "notes", sorted[0]];
    let order = order(&shuffled, None).unwrap();
    assert_eq!(entries(&order), sorted.map(|file| (file, None)));
    assert_eq!(order.warnings, [""; 0]);
}

#[test]
fn no_patch_is_left_out_in_silence() {
    for (file, words) in [
        ("01-b.patch", "same number"),
        ("fix.PATCH", "without a number"),
        ("holds-diff.txt", "without a number"),
        ("fix.patch.gz", "without a number"),
        ("old/2-b.patch", "subfolder"),
    ] {
        assert_says(order(&["1-a.patch", file], None).unwrap_err(), words);
    }
    for file in ["1-a.patch~", "1-a.patch.orig", "1-a.rej", "1-a.patch.bak", "0000-cover-letter.patch", "2-notes.txt"] {
        let order = order(&["1-a.patch", file], None).unwrap();
        assert_eq!(entries(&order), [("1-a.patch", None)]);
        assert_says(&order.warnings[0], file);
    }
}

#[test]
fn a_series_file_rules() {
    let files = ["series", "1-a.patch", "sub/z", "my fix#2.diff", "off.patch", "README"];
    let text = "# comment\n\n./sub/z -p0 # why\n  my fix#2.diff\t-p 2\n#off.patch\n1-a.patch";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for series in [text.as_bytes(), windows.as_bytes(), &utf16] {
        let order = order(&files, Some(series)).unwrap();
        assert_eq!(entries(&order), [("sub/z", Some(0)), ("my fix#2.diff", Some(2)), ("1-a.patch", None)]);
        assert_eq!(order.warnings, ["`off.patch` is not listed in `series` and is not applied"]);
    }
}

#[test]
fn a_bad_series_line_is_named() {
    for (line, words) in [
        ("c", "`c` is listed but does not exist"),
        ("./a", "`a` is listed twice"),
        ("../b", "the path `../b`"),
        ("/b", "the path `/b` is absolute"),
        ("b -R", "unknown option `-R`"),
        ("b -p1 -p2", "unknown option"),
    ] {
        let error = order(&["a", "b"], Some(format!("a\n{line}\n").as_bytes())).unwrap_err();
        assert_says(error, &format!("series, line 2: {words}"));
    }
}

#[test]
fn a_hundred_unlisted_patches_are_one_warning() {
    let names: Vec<String> = (100..=200).map(|number| format!("{number}.patch")).collect();
    let order = order(&names.iter().map(String::as_str).collect::<Vec<_>>(), Some(b"100.patch\n")).unwrap();
    let [warning] = &order.warnings[..] else { panic!("{:?}", order.warnings) };
    assert_says(warning, "100 files are not listed in `series` and are not applied: `101.patch`, ");
    assert_says(warning, "`105.patch` and 95 more");
}
