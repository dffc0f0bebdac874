//! The checker against what real ZLUDA was seen to do.

use d4r_ptx::{Options, check, rewrite};

#[derive(Debug, PartialEq, Clone, Copy)]
enum Fate {
    Translated,
    Dropped,
    FailsTheModule,
}
use Fate::*;

fn module(functions: &str, body: &str) -> String {
    format!(
        ".version 8.7\n.target sm_89\n.address_size 64\n{functions}\n.entry good() {{ ret; }}\n.entry k() {{\n{body}\n}}"
    )
}

fn fate(text: &str) -> Fate {
    let report = check(text).unwrap();
    match (report.failure(), report.drops("k") || !text.contains(".entry k")) {
        (Some(_), _) => FailsTheModule,
        (None, true) => Dropped,
        (None, false) => Translated,
    }
}

#[test]
fn each_form_has_its_fate_before_and_after_rewriting() {
    for (body, before, after) in [
        (".reg .f32 u, c<4>;", Dropped, Translated),
        (".reg .f32 u; .reg .f32 c<4>;", Translated, Translated),
        ("lop3.b32 r, r, r, r, 0xEA;", Dropped, Translated),
        ("red.global.add.f32 [a], f;", Dropped, Translated),
        ("red.relaxed.gpu.global.add.noftz.f16x2 [a], r;", Dropped, Translated),
        ("tanh.approx.f16x2 r, r;", Dropped, Translated),
        ("set.eq.f16.f16 h, h, h;", Dropped, Translated),
        ("rem.u32 r, r, 16 + 1;", Dropped, Translated),
        ("ex2.approx.f16x2 r, r;", FailsTheModule, Translated),
        (".reg .v2 .s32 v; mov.v2.b32 v, {r, r};", FailsTheModule, Translated),
        (".reg .v2 .s32 v; mov.v2.s32 v, {r, r}; mov.b32 r, v.x;", Translated, Translated),
        (".reg .v2 .b32 v; st.global.v2.b32 [a], {v.y, v.x};", Dropped, Translated),
        ("tex.2d.v4.u32.f32 {r, r, r, r}, [t, {f, f}];", Translated, Translated),
        ("mov.u32 r, %warpid;", FailsTheModule, Dropped),
        ("mov.u64 t, %clock64;", FailsTheModule, Dropped),
        (".reg .b32 %warpid; mov.u32 r, %warpid;", Translated, Translated),
        ("suld.b.2d.b32.zero {r}, [t, {r, r}];", Dropped, Dropped),
        ("suld.b.2d.b32.zero {r}, [t, {r, r}]; mov.u32 r, %warpid;", Dropped, Dropped),
        ("invented.b32 r, r;", Dropped, Dropped),
        ("add.invented.s32 r, r, r;", Dropped, Dropped),
    ] {
        let text = module("", body);
        let ours = rewrite(&text, &Options::ZLUDA).unwrap();
        assert_eq!([fate(&text), fate(&ours.text)], [before, after], "{body}");
        assert!(ours.text.contains(".entry good"));
        assert_eq!(ours.findings.iter().any(|one| (&*one.function, one.line) == ("k", 7)), after == Dropped, "{body}");
    }
}

#[test]
fn uncalled_functions_are_removed_in_one_round_only() {
    let (inner, outer) = (".func inner() { ret; }", ".func outer() { call.uni inner, ( ); ret; }");
    let (external, dropped) = (".extern .func inner();", "txq.width.b32 r, [t]; call outer;");
    for (functions, body, expected) in [
        (inner.into(), "", Translated),
        (format!("{inner} {outer}"), "call outer;", Translated),
        (format!("{inner} {outer}"), "", FailsTheModule),
        (format!("{inner} {outer}"), dropped, FailsTheModule),
        (format!("{external} {outer}"), dropped, Dropped),
    ] {
        let text = module(&functions, body);
        assert_eq!(fate(&text), expected, "{text}");
        let after = if body == dropped { Dropped } else { Translated };
        assert_eq!(fate(&rewrite(&text, &Options::ZLUDA).unwrap().text), after, "{text}");
    }
}

#[test]
fn a_kernel_is_lost_with_the_function_that_it_calls() {
    let ours = rewrite(&module(".func f() { txq.width.b32 r, [t]; }", "call f;"), &Options::ZLUDA).unwrap();
    let findings: Vec<_> = ours.findings.iter().map(|one| (&*one.function, one.line, &*one.form)).collect();
    assert_eq!((findings, fate(&ours.text)), (vec![("f", 4, "txq.width.b32"), ("k", 7, "f")], Dropped));
}

#[test]
fn one_switch_of_a_mode_makes_the_module_strict() {
    for (body, is_strict) in [
        ("fma.rn.ftz.f32 f, f, f, f; add.ftz.f32 f, f, f; add.f16 h, h, h;", false),
        ("fma.rn.ftz.f32 f, f, f, f; max.f32 f, f, f;", true),
        ("fma.rn.ftz.f32 f, f, f, f; cvt.rn.f16.f32 h, f;", true),
        ("fma.rn.ftz.f32 f, f, f, f; add.rz.ftz.f32 f, f, f;", true),
        ("fma.rn.f32 f, f, f, f; cvt.rzi.f32.f32 f, f; rcp.approx.ftz.f32 f, f;", false),
        ("add.ftz.f32 f, f, f; call keeping;", true),
        ("add.ftz.f32 f, f, f;", false),
    ] {
        let text = module(".func keeping() { add.f32 f, f, f; }", body);
        assert_eq!(check(&text).unwrap().is_strict(), is_strict, "{body}");
    }
}

/// The names that have a finding, and the rewritten text, which must load.
fn lost(functions: &str, body: &str) -> (Vec<String>, String) {
    let ours = rewrite(&module(functions, body), &Options::ZLUDA).unwrap();
    assert_eq!(check(&ours.text).unwrap().failure(), None, "{}", ours.text);
    (ours.findings.into_iter().map(|one| one.function).collect(), ours.text)
}

#[test]
fn a_local_name_is_not_the_dropped_kernel_of_that_name() {
    for body in [
        "bad: bra bad;",
        ".shared .b32 bad; ld.shared.b32 r, [bad];",
        ".local .b32 other, bad[2]; mov.u64 a, bad;",
        "{ .param .b32 bad; st.param.b32 [bad], r; }",
    ] {
        let (names, text) = lost(".entry bad() { txq.width.b32 r, [t]; }", body);
        assert_eq!((names, fate(&text)), (vec!["bad".into()], Translated), "{body}");
    }
}

#[test]
fn nothing_that_stays_names_what_was_left_out() {
    for flaw in ["mov.u32 r, %warpid;", "txq.width.b32 r, [t];"] {
        let functions = format!(
            ".visible .func bad(); .global .u64 refs[1] = {{bad}}; .global .u64 second = refs;
            .visible .func bad() {{ {flaw} }} .func fine() {{ ret; }} .global .u64 kept[1] = {{fine}};"
        );
        let (names, text) = lost(&functions, "ld.global.u64 a, [refs];");
        assert_eq!(names, ["refs", "second", "bad", "k"]);
        assert!(["bad(", "{bad}", "= refs", "[refs]"].iter().all(|gone| !text.contains(gone)), "{text}");
        assert!([".entry good", ".func fine", "{fine}"].iter().all(|kept| text.contains(kept)), "{text}");
    }
    assert_eq!(lost(".global .surfref s;", "mov.u64 a, s;").0, ["s", "k"]);
}

#[test]
fn a_healthy_function_stays_whatever_its_name_or_alias() {
    assert_eq!(lost(".func f() { ret; } .func other(); .alias other, f;", "call f;").0, ["other"]);
    assert!(lost(".func %f() { ret; }", "call %f;").0.is_empty());
    assert!(lost(".global .u32 x, y[2];", "ld.global.u32 r, [y];").0.is_empty());
    let (names, text) =
        lost(".global .v4 .f32 prefs;", ".shared .v2 .f32 s; red.add.f32 [prefs], f; red.add.f32 [s], f;");
    assert!(names.is_empty() && text.contains(", [prefs], f;") && text.contains(", [s], f;"), "{text}");
}
