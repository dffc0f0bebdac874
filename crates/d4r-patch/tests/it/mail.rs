//! Messages, mailboxes and transfer encodings.

use base64::Engine;
use d4r_patch::{Author, Time};

use crate::fixture::*;

const ENVELOPE: &str = "From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001\n";
const STAT: &str = "---\n f | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)\n\n";
const DIFF: &str = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n";

fn mail(subject: &str, headers: &str, body: &str) -> String {
    let date = "Tue, 3 Mar 2020 10:00:00 -0130";
    format!("{ENVELOPE}From: A U Thor <a@example.org>\nDate: {date}\nSubject: {subject}\n{headers}\n{body}")
}

fn author(name: &str, email: &str) -> Option<Author> {
    Some(Author { name: name.into(), email: email.into() })
}

#[test]
fn a_format_patch_mail_is_described() {
    let body = "From now on, why.\n>From here\n\nUpstream-Status: Pending\n";
    let patch =
        one(mail("[PATCH v2 1/3] [gpu] fix a\n long subject", "", &format!("{body}{STAT}{DIFF}-- \n2.47.3\n\n")));
    assert_eq!(patch.author, author("A U Thor", "a@example.org"));
    assert_eq!(patch.date, Some(Time { seconds: 1_583_235_000, offset_minutes: -90 }));
    assert_eq!(patch.subject, "[gpu] fix a long subject");
    assert_eq!(patch.body, "From now on, why.\nFrom here\n\nUpstream-Status: Pending");
    assert_eq!((patch.header("upstream-status"), patch.header("Origin")), (Some("Pending"), None));
    assert_eq!(one(mail("[RFC PATCH] x", "", DIFF)).subject, "x");
}

#[test]
fn authors_and_subjects_are_decoded() {
    for (from, name, email) in [
        ("=?UTF-8?q?Ren=C3=A9_M?= <r@x>", "René M", "r@x"),
        ("=?ISO-8859-1?B?UmVu6Q==?= M <r@x>", "René M", "r@x"),
        ("=?UTF-8?q?Ren=C3?=\n =?UTF-8?q?=A9?= <r@x>", "René", "r@x"),
        (r#""M, \"R\"" <r@x>"#, r#"M, "R""#, "r@x"),
        ("r@x (R M)", "R M", "r@x"),
        ("R M", "R M", ""),
    ] {
        assert_eq!(one(format!("From: {from}\n\n{DIFF}")).author, author(name, email));
    }
    assert_eq!(one(mail("=?UTF-8?q?[PATCH]_a=0Ab?= =?c", "", DIFF)).subject, "a b =?c");
}

#[test]
fn headers_in_the_body_name_the_real_author() {
    let patch = one(mail("[PATCH] x", "", &format!("From: Other <o@x>\n\nWhy.\n{STAT}{DIFF}")));
    assert_eq!((patch.author, patch.body.as_str()), (author("Other", "o@x"), "Why."));
}

#[test]
fn dep3_logs_and_free_text_are_described() {
    let fields = "Description: Short\n Long.\n .\n More.\nAuthor: D <d@x>\nOrigin: vendor\n";
    let commented: String = fields.lines().map(|line| format!("# {line}\n")).collect();
    for header in [fields, &commented] {
        let patch = one(format!("{header}\nIndex: p/f\n=======\n{}", diff("@@ -1 +1 @@\n-a\n+b\n")));
        assert_eq!((patch.subject.as_str(), patch.body.as_str()), ("Short", "Long.\n\nMore.\n\nOrigin: vendor"));
        assert_eq!((patch.header("Origin"), &patch.author), (Some("vendor"), &author("D", "d@x")));
    }
    let head = "commit 0123456789abcdef\nAuthor: L <l@x>\nDate:   Tue Mar 3 10:00:00 2020 +0000\n";
    let log = one(format!("{head}\n    Short\n    \n    Long.\n\n{DIFF}"));
    assert_eq!((log.subject.as_str(), log.body.as_str(), log.date.unwrap().seconds), ("Short", "Long.", 1_583_229_600));
    let free = one(format!("net: fix a leak\n\n3d\nis a word.\n{DIFF}"));
    assert_eq!((free.subject.as_str(), free.body.as_str(), free.author), ("net: fix a leak", "3d\nis a word.", None));
    assert_eq!(one(DIFF).subject, "");
}

#[test]
fn a_diff_quoted_in_the_message_is_not_applied() {
    let whole = "diff --git a/g b/g\n--- a/g\n+++ b/g\n@@ -1 +1 @@\n-g\n+quoted\n";
    // Its counts would take in the separator and the diffstat.
    let cut_short = "--- a/g\n+++ b/g\n@@ -1,5 +1,4 @@\n g\n";
    let with_stat = format!("{STAT}{whole}-- \n2.47.3\n");
    let files = tree(&[("f", "a\n"), ("g", "g\n")]);
    let cases = [whole, cut_short, &with_stat, "@@ -1 +1 @@\n-g\n"].map(|quoted| (quoted, STAT));
    for (quoted, separator) in cases.into_iter().chain([(whole, "---\n"), (whole, "\n")]) {
        let text = mail("[PATCH] x", "", &format!("Not this:\n\n{quoted}{separator}{DIFF}-- \n2.47.3\n"));
        assert_eq!(patched(&files, &text), tree(&[("f", "b\n"), ("g", "g\n")]), "{text}");
        assert_eq!(one(&text).body, format!("Not this:\n\n{}", quoted.trim_end()));
    }
    let text = mail("x", "", &format!("{whole}{STAT}{DIFF}"));
    assert_eq!(notes(&files, text), ["the diff at line 6 is part of the message and was not applied"]);
    // Outside mail, nothing is quoted.
    assert_eq!(patched(&files, format!("{whole}---\n{DIFF}")), tree(&[("f", "b\n"), ("g", "quoted\n")]));
}

#[test]
fn a_file_may_hold_several_mails() {
    let cover = mail("[PATCH 0/2] cover", "", "Words.\n");
    let first = mail("[PATCH 1/2] one", "", &format!("{STAT}{DIFF}-- \n2.47.3\n\n"));
    let second = mail("[PATCH 2/2] two", "", &format!("{STAT}{}", DIFF.replace("-a\n+b", "-b\n+c")));
    let text = format!("{cover}{first}{second}");
    let own_bytes: Vec<_> = read(&text).unwrap().into_iter().map(|patch| &text[patch.span]).collect();
    assert_eq!(own_bytes, [&first, &second]);
    for text in [&text, &text.replace('\n', "\r\n"), &format!("{first}{second}").replace(ENVELOPE, "")] {
        assert_eq!(read(text).unwrap().iter().map(|patch| &patch.subject).collect::<Vec<_>>(), ["one", "two"]);
        assert_edits("a\n", text, "c\n");
    }
    assert_says(read(first + &mail("[PATCH 2/2] two", "", "Words.\n")).unwrap_err(), "line 19: the patch is empty");
}

#[test]
fn transfer_encodings_are_undone() {
    let encoded = |name: &str, body: &str| mail("x", &format!("Content-Transfer-Encoding: {name}\n"), body);
    let base64 = base64::engine::general_purpose::STANDARD.encode(DIFF);
    let base64 = encoded("base64", &format!("{}\n{}\n", &base64[..40], &base64[40..]));
    assert_edits("a\n", &base64, "b\n");
    assert!(d4r_patch::looks_like_patch(base64.as_bytes()));
    assert_says(read(encoded("base64", "?!\n")).unwrap_err(), "base64");
    assert_edits("a\n", encoded("quoted-printable", &DIFF.replace("+b", "+x =3D=\n =C3=A9=20")), "x = é \n");
    assert_edits("a\n", encoded("quoted-printable", &DIFF.replace("+b", "+x = y=10")), "x = y=10\n");
}

#[test]
fn nested_parts_have_a_limit() {
    let part = |depth| format!("Content-Type: multipart/mixed; boundary=b{depth}x\n\n--b{depth}x\n");
    let nested = |depth| format!("Subject: x\n{}\n{DIFF}", (0..depth).map(part).collect::<String>());
    assert_edits("a\n", nested(8), "b\n");
    assert_says(read(nested(9)).unwrap_err(), "limit of 8");
}

#[test]
fn charsets_of_headers_and_messages_are_honoured() {
    for (word, name) in [("=?KOI8-R?Q?=F7=C1=CE=D1?=", "Ваня"), ("=?Shift_JIS?B?k/qWew==?=", "日本")] {
        assert_eq!(one(format!("From: {word} <r@x>\n\n{DIFF}")).author, author(name, "r@x"));
    }
    let head = mail("x", "Content-Type: text/plain; charset=ISO-8859-2\n", "");
    let text = [head.as_bytes(), b"\xa3\xf3d\xbc\n", STAT.as_bytes(), DIFF.trim_end().as_bytes(), b"\xa3\n"].concat();
    assert_eq!(one(&text).body, "Łódź");
    assert_eq!(&*patched(&tree(&[("f", "a\n")]), &text)[&path("f")].content, b"b\xa3\n");
}

#[test]
fn dates_are_read_in_each_order_and_only_if_they_exist() {
    let date = |text: &str| one(format!("From: A <a@x>\nDate: {text}\n\n{DIFF}")).date;
    let time = |seconds, offset_minutes| Some(Time { seconds, offset_minutes });
    for text in [
        "Tue, 3 Mar 2020 11:00:00 +0100 (CET)",
        "Tue Mar  3 11:00:00 CET 2020",
        "Tue Mar 3 11:00:00 2020 +0100",
        "2020-03-03 11:00:00.123456789 +0100",
        "2020-03-03T11:00:00+01:00",
    ] {
        assert_eq!(date(text), time(1_583_229_600, 60), "{text}");
    }
    assert_eq!(date("2020/02/29 00:00:00"), time(1_582_934_400, 0));
    for text in ["31 Feb 2020 10:00:00 +0000", "2021-02-29", "Tue Apr 31 10:00:00 2020", "yesterday"] {
        assert_eq!(date(text), None, "{text}");
    }
}
