//! What a rewrite touches, leaves and reports. `testkit/suites/ptx` shows that the results compute the same.

use d4r_ptx::{Finding, Options, Outline, rewrite, surface};

const HEADER: &str = ".version 8.7\n.target sm_89\n.address_size 64";
const UNBOUNDED: Options = Options { max_threads: None, ..Options::ZLUDA };
const STEP: &str = "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {d, e}, {a, a, a, a}, {b, b}, {c, c};";
const BYTE_STEP: &str = "mma.sync.aligned.m16n8k32.row.col.f16.e4m3.e4m3.f16 {d, e}, {a, a, a, a}, {b, b}, {c, c};";

fn kernel(body: &str) -> String {
    format!("{HEADER}\n.entry k()\n{{\n{body}\n}}\n")
}

fn rewritten(body: &str, options: Options) -> String {
    rewrite(&kernel(body), &options).unwrap().text
}

#[test]
fn what_needs_no_rewrite_stays_byte_for_byte() {
    let text = kernel(
        "// tex.base.2d.v4.f32.f32 {a, b, c, d}, [t, {x, y}];\r\n/* ex2.approx.f16x2 a, b;\n é } */
        .pragma \"ex2.approx.f16x2 a, b;\"; .loc 1 2 3, function_name f+4, inlined_at 1 2 3 tex: sust :
        ld.shared::cta.b32 a, [b]; ex2.approx.f32 f16x2, a; fma.rn.ftz.f32 relu, a, b, c; cvt.rn.f16.f32 satfinite, a;
        cp.async.cg.shared.global [a], [b], 16; cp.async.wait_all;
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {d, d, d, d}, {a, a, a, a}, {b, b}, {c, c, c, c};",
    );
    let result = rewrite(&text, &UNBOUNDED).unwrap();
    assert_eq!((result.text, result.changes, result.findings), (text, 0, vec![]));
}

#[test]
fn only_the_statement_changes_wherever_it_stands() {
    let body = "L: mov.b32 a, 1; @ !p /* ; */ ld.global\n.L2::128B .b32 a, // ]\n[a + 4] ; mov.b32 b, a; // end";
    let scope = "{\n\t@p bra $d4r_skip;\n\tld.global.b32 a, [a + 4];\n$d4r_skip:\n\t}";
    let expected = kernel(&format!("L: mov.b32 a, 1; {scope} mov.b32 b, a; // end"));
    assert_eq!(rewritten(body, UNBOUNDED), expected.replace(HEADER, &format!("{HEADER}\n// Rewritten by d4r.\n")));
}

#[test]
fn a_second_rewrite_changes_nothing() {
    let once = rewritten("tex.2d.v4.f32.f32 {a, b, c, _}, [t, {x, y}];", Options::ZLUDA);
    assert_eq!(rewrite(&once, &Options::ZLUDA).unwrap().text, once);
}

#[test]
fn only_kernels_without_a_bound_get_one() {
    let text = format!(
        "{HEADER} .entry a(.param .b8 p) .minnctapersm 2 {{}} .entry b() .reqntid 32 {{}} .entry c .maxntid 9 {{}}
        .func d() {{}} .extern .entry e();"
    );
    let result = rewrite(&text, &Options::ZLUDA).unwrap();
    assert!(result.text.contains("p)\n.maxntid 256, 1, 1 .minnctapersm") && result.changes == 1);
    assert_eq!(Outline::parse(&result.text), Outline::parse(&text));
}

#[test]
fn a_copy_s_last_operand_is_read_by_its_innermost_declaration() {
    let ignores = |declarations: &str| {
        rewritten(&format!("{declarations} cp.async.ca.shared.global [a], [b], 8, %q1; }}"), UNBOUNDED).contains("selp")
    };
    assert!(ignores(".reg .pred %q<2>; {"));
    assert!(ignores(".reg .b32 %q1; { .reg .pred %p, %q1;"));
    assert!(!ignores(".reg .pred %q<2>; { .reg .b32 %q1;"));
    assert!(!ignores(".reg .b32 %q1; { .reg .pred %q1; } {"));
    assert!(!ignores(".reg .b32 %q1; { .reg .pred %q<1>;"));
}

#[test]
fn the_options_choose_each_matrix_step_s_way() {
    let bitcode = Options { bitcode: Some(0xAB), ..UNBOUNDED };
    for (body, options, way) in [
        (STEP, Options { exact_f16: true, ..bitcode }, ", __d4r_exact_step,"),
        (STEP, bitcode, ", d4r_mma_f16,"),
        (STEP, UNBOUNDED, ".f32.f16.f16.f32"),
        (STEP, Options { bitcode: Some(0xAB), ..Options::NVIDIA }, ".f32.f16.f16.f32"),
        (BYTE_STEP, bitcode, ", d4r_mma_e4m3,"),
        (BYTE_STEP, Options { native_fp8: true, ..bitcode }, ", d4r_mma_e4m3_native,"),
        (BYTE_STEP, Options { wmma_fp8: false, ..bitcode }, ".f32.f16.f16.f32"),
    ] {
        let text = rewritten(body, options);
        assert!(text.contains(way), "{options:?}");
        assert_eq!(text.contains("\n// d4r-bitcode 00000000000000ab\n"), way.starts_with(", d4r_"), "{options:?}");
    }
}

#[test]
fn nvidia_gets_nothing_that_is_only_for_amd() {
    let text = kernel(
        "tex.2d.v4.f32.s32 {a, b, c, d}, [t, {x, y}]; tex.level.2d.v4.f32.f32 {a, b, c, d}, [t, {x, y}], l;
        tld4.r.2d.v4.f32.f32 {a, b, c, d}, [t, {x, y}]; sust.b.2d.b32.zero [t, {x, y}], {a}; txq.width.b32 a, [t];",
    );
    let old = kernel(STEP).replace("sm_89", "sm_75");
    for text in [text, old] {
        let result = rewrite(&text, &Options::NVIDIA).unwrap();
        assert_eq!((result.text, result.findings), (text, vec![]));
    }
}

#[test]
fn a_form_without_a_rewrite_is_reported_and_kept() {
    let forms = [
        ("tex.grad.2d.v4.f32.f32", "{a, b, c, d}, [t, {x, y}], {u, v}, {u, v}"),
        ("tex.2d.v4.f32.f32", "{a, b, c, d}|p, [t, {x, y}]"),
        ("tex.2d.v4.f32.f32", "{a, b, c, d}, [t, {x, y}], {u, v}"),
        ("tld4.r.2d.v4.f32.f32", "{a, b, c, d}, [reference, {x, y}]"),
        ("sust.b.2d.v4.b32.zero", "[t, {x, y}], {a, b, c, d}"),
        ("sust.p.2d.b32.clamp", "[t, {x, y}], {a}"),
        ("suld.b.2d.b32.zero", "{a}, [t, {x, y}]"),
        ("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", "{d, d, d, d}, {a, a, a, a}, {b, b}, {c, c, c, c}"),
        ("wmma.load.a.sync.aligned.row.m16n16k16.f16", "{a, a, a, a, a, a, a, a}, [p]"),
        ("fma.rn.relu.bf16x2", "d, a, b, c"),
        ("cvt.rn.satfinite.f16x2.f32", "d, a, b"),
    ];
    let body: String = forms.iter().map(|(form, operands)| format!("@p {form} {operands};\n")).collect();
    let text = format!("{HEADER} .global .texref reference;\n.entry k() {{}} .func (.reg .b32 r) f() {{\n{body}}}");
    let result = rewrite(&text, &UNBOUNDED).unwrap();
    let finding = |(line, (form, _)): (usize, (&str, &str))| Finding { function: "f".into(), line, form: form.into() };
    assert_eq!(result.findings, (5..).zip(forms).map(finding).collect::<Vec<_>>());
    assert!(result.text.ends_with(&format!("{body}}}")));
}

#[test]
fn damaged_text_gives_an_error_or_a_module_that_still_parses() {
    let text = kernel(&format!(
        "@!p {STEP} .reg .pred q<2>; cp.async.ca.shared.global.L2::cache_hint [a], [b+4], 8, q1, c; /* é */
        tex.level.2d.v4.f16.s32 {{a, b, c, d}}, [t, {{x, y}}], 0; sust.p.2d.b32.zero [t, {{x, y}}], a;"
    ));
    let mut random = fastrand::Rng::with_seed(3);
    let marks: Vec<char> = "{}[](),;:.@!<|/*\"#é 0a".chars().collect();
    let mut refused = 0;
    for _ in 0..5000 {
        let mut letters: Vec<char> = text.chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..letters.len());
            letters.splice(at..at + 1, random.choice(&marks).copied().filter(|_| random.bool()));
        }
        let damaged = String::from_iter(letters);
        match rewrite(&damaged, &Options::ZLUDA) {
            Ok(result) => {
                assert!(Outline::parse(&result.text).is_ok() || Outline::parse(&damaged).is_err(), "{damaged}")
            }
            Err(_) => refused += 1,
        }
    }
    assert!((500..4500).contains(&refused), "{refused}");
}

#[test]
fn an_instruction_that_names_one_of_our_registers_is_reported() {
    assert_eq!(rewrite(&kernel("ex2.approx.f16x2 d, %d4r_h0;"), &UNBOUNDED).unwrap().findings.len(), 1);
}

#[test]
fn a_block_edits_only_a_descriptor_that_it_understands() {
    assert_eq!(surface::block(&[7; 48], 202, 2).unwrap()[..], [[7; 48], [0; 48]].concat());
    assert!(!surface::is_understood(&[7; 48], 202, 2));
    assert_eq!((surface::block(&[0; 48], 16, 3), surface::block(&[0; 48], 204, 4)), (None, None));
}

#[test]
fn only_a_kernels_single_fetch_branches_on_handle_0() {
    const FETCH: &str = "tex.2d.v4.f32.s32 {a, b, c, d}, [t, {x, y}];";
    let branches = |text: &str| rewrite(text, &UNBOUNDED).unwrap().text.matches("@%d4r_null bra").count();
    assert_eq!(branches(&format!("{HEADER} .entry a() {{ {{ {FETCH} }} L: ret; }} .entry b() {{ {FETCH} }}")), 2);
    assert_eq!(branches(&format!("{HEADER} .func f() {{ {FETCH} }} .entry k() {{ call f; call f; }}")), 0);
    for other in [FETCH, "tld4.r.2d.v4.f32.f32 {a, b, c, d}, [t, {x, y}];"] {
        assert_eq!(
            [format!("{FETCH} {other}"), format!("{other} {FETCH}")].map(|both| branches(&kernel(&both))),
            [0; 2]
        );
    }
    assert_eq!(branches(&kernel(&format!("L: {FETCH} @p bra L;"))), 0);
}

#[test]
fn instructions_that_are_read_once_still_count_around_any_change() {
    const PLAIN: &str = "add.ftz.f32 %f1, %f2, %f3;\n mov.u32 %r1, %tid.x;\n";
    let body = format!("{PLAIN} ex2.approx.f16x2 %r1, %r1;\n{PLAIN} bfind.u32 %r1, %r2;\n{PLAIN} mov.u32 %r1, %smid;");
    let text = format!("{HEADER} .entry k() {{ {body} }}\n.entry other() {{ {PLAIN} mov.u64 %rd1, k;\n{PLAIN} }}");
    let rewritten = rewrite(&text, &Options::ZLUDA).unwrap();
    let line = |word: &str| 1 + text.lines().position(|line| line.contains(word)).unwrap();
    let found = Vec::from_iter(rewritten.findings.iter().map(|finding| (finding.form.as_str(), finding.line)));
    assert_eq!(found, [("bfind.u32", line("bfind")), ("%smid", line("%smid")), ("k", line("%rd1"))]);
}

fn is_rounded(body: &str) -> bool {
    let text = rewritten(&format!(".reg .f32 x, h, s, y; .reg .b32 b;\n{body}"), UNBOUNDED);
    !text.contains("add.rz")
}

#[test]
fn only_a_rounding_half_away_from_zero_loses_its_mode() {
    const BY_SIGN: &str = "mov.f32 h, 0f3F000000; copysign.f32 h, x, h;";
    const BY_BITS: &str = "mov.b32 b, x; and.b32 b, b, -2147483648; or.b32 b, b, 1056964608; mov.b32 h, b;";
    const ROUND: &str = "add.rz.ftz.f32 s, x, h; cvt.rzi.f32.f32 y, s;";
    for body in [
        format!("{BY_SIGN} {ROUND}"),
        format!("{BY_BITS} {ROUND} st.global.f32 [a], s;"),
        format!("{BY_BITS} add.rz.f32 x, h, x; .loc 1 2 3 cvt.rzi.ftz.f32.f32 x, x; st.global.f32 [a], x;"),
        format!("{BY_SIGN} add.rz.f32 s, x, h; cvt.rzi.s32.f32 b, s;"),
        "mov.f32 y, 0.5; L: copysign.f32 h, x, y; add.rz.f32 s, x, h; cvt.rzi.f32.f32 x, s;".into(),
    ] {
        assert!(is_rounded(&body), "{body}");
    }
    for body in [
        format!("mov.f32 h, 0f3F000000; {ROUND}"),
        format!("{} {ROUND}", BY_SIGN.replace("3F0", "3E8")),
        format!("{} {ROUND}", BY_SIGN.replace("h, x, h", "h, y, h")),
        format!("{BY_SIGN} neg.f32 x, x; {ROUND}"),
        format!("{BY_SIGN} L: {ROUND}"),
        format!("{BY_SIGN} @p {ROUND}"),
        format!("{} {ROUND}", BY_SIGN.replace("copysign", "@p copysign")),
        format!("{BY_SIGN} {}", ROUND.replace("rzi", "rni")),
        format!("{BY_SIGN} {}", ROUND.replace(".ftz", ".sat")),
    ] {
        assert!(!is_rounded(&body), "{body}");
    }
}

#[test]
fn a_function_follows_its_own_mode_then_its_callers() {
    const HALVES: &str = "ex2.approx.f16x2 a, a;";
    let text = format!(
        "{HEADER} .func callee() {{ {HALVES} }}
        .entry flushing() {{ add.ftz.f32 x, x, x; call callee; }} .entry keeping() {{ add.f32 x, x, x; {HALVES} }}"
    );
    let text = rewrite(&text, &UNBOUNDED).unwrap().text;
    let (callee, keeping) = text.split_once(".entry flushing").unwrap();
    assert!(callee.contains("ex2.approx.ftz.f32") && keeping.contains("ex2.approx.f32"));
    assert!(!d4r_ptx::check(&text).unwrap().is_strict());
}

#[test]
fn operands_that_zluda_cannot_read_become_ones_that_it_can() {
    for (body, expected) in [
        ("rem.u32 r, r, 16 + 1;", "rem.u32 r, r, 17;"),
        ("and.b32 r, r, (1 << 4) - 1 | 0b100000;", "and.b32 r, r, 47;"),
        ("ld.global.b32 r, [a + 4 * 2 - 1];", "[a+7];"),
        ("ld.global.b32 r, [a - 4];", "[a+-4];"),
        ("ld.global.b32 r, [a + (1 << 4) /* | */ + 4];", "[a+20];"),
        ("add.s32 r, r, -8 / 2 + (-8 >> 1);", "r, -8;"),
        ("add.s64 r, r, ~7 >> 62;", "r, 3;"),
        ("add.s64 r, r, (.s64) ~7 >> 62;", "r, -1;"),
        ("add.s32 r, r, (-1 < 0) + 2 * (-1 < 0U) + 4 * (1 && 2 || 0) + 8 * (3 != 3);", "r, 5;"),
        ("lop3.b32 r, a, b, c, 2 >= 3 ? 0 : 0xF0;", "mov.b32 r, a;"),
        ("add.f32 f, f, -(1.0 + 0.5 * 2e0);", "f, 0dC000000000000000;"),
        ("call (r), k, (a, 16 + 1, /* , */ (2) * (3));", "call (r), k, (a,17,6);"),
        ("mov.b32 {h, _}, r;", "mov.b32 {h, %d4r_operand0}, r;"),
        (".reg .f32 u, c<4>;", ".reg .f32 u; .reg .f32  c<4>;"),
        (".reg .v2 .s32 v; .reg .v4 .f32 t; tex.2d.v4.f32.s32 t, [i, v];", "mov.b32 t.w, %d4r_operand3;"),
        (".reg .v2 .s32 v; .reg .v4 .u32 t; sust.p.2d.v4.b32.zero [i, v], t;", ", t.w;"),
        (".reg .v2 .s32 v; sust.b.2d.b32.zero [i, v], r;", ", v.y;"),
        (".reg .v2 .b32 v; .reg .v4 .b32 t; tld4.r.2d.v4.f32.f32 t, [i, v];", ", v.y;"),
    ] {
        let result = rewrite(&kernel(body), &UNBOUNDED).unwrap();
        assert!(result.text.contains(expected) && result.findings.is_empty(), "{result:?}");
    }
    let text = format!("{HEADER} .entry k() .pragma \"nounroll\"; {{ ret; }}");
    let result = rewrite(&text, &Options::ZLUDA).unwrap();
    assert!(!result.text.contains("pragma") && result.findings.is_empty());
}

#[test]
fn a_parameter_that_is_only_sometimes_a_half_is_no_rounding() {
    let body = "@p bra L; mov.f32 size, 0.5; L: copysign.f32 h, x, size; add.rz.f32 s, x, h; cvt.rzi.f32.f32 x, s;";
    let text = format!("{HEADER} .func f(.reg .f32 x, .reg .f32 size) {{ {body} }}");
    assert_eq!(rewrite(&text, &UNBOUNDED).unwrap().changes, 0);
}

#[test]
fn spare_coordinates_and_the_order_of_modifiers_change_nothing() {
    for (odd, usual, rest) in [
        ("tex.v4.2d.f32.s32", "tex.2d.v4.f32.s32", "{a, b, c, d}, [t, {x, y, z, w}]"),
        ("tex.2d.level.v4.f32.s32", "tex.level.2d.v4.f32.s32", "{a, b, c, d}, [t, {x, y, z, w}], l"),
        ("tex.2d.f32.f32.v4", "tex.2d.v4.f32.f32", "{a, b, c, d}, [t, {x, y, z, w}]"),
        ("tld4.2d.b.v4.f32.f32", "tld4.b.2d.v4.f32.f32", "{a, b, c, d}, [t, {x, y, z, w}]"),
        ("sust.p.2d.zero.b32", "sust.p.2d.b32.zero", "[t, {x, y, z, w}], {a}"),
        ("tanh.f16x2.approx", "tanh.approx.f16x2", "a, a"),
    ] {
        let expected = rewritten(&format!("{usual} {};", rest.replace(", z, w", "")), UNBOUNDED);
        assert_eq!(rewritten(&format!("{odd} {rest};"), UNBOUNDED), expected);
    }
    assert!(rewritten("tex.1d.v4.f32.f32 {a, b, c, d}, [t, {x, y, z, w}];", UNBOUNDED).contains(" {x}];"));
    let reduction = rewrite(&kernel("red.global.v2.f32.add [a], {x, y};"), &UNBOUNDED).unwrap();
    assert!(reduction.findings.is_empty() && reduction.text.contains(".reg .b32 %d4r_old<2>;"));
}

#[test]
fn a_byte_order_mark_is_no_part_of_a_module() {
    assert_eq!(d4r_ptx::image::unpack(format!("\u{FEFF}{HEADER}").as_bytes()).unwrap(), HEADER);
}

#[test]
fn conversions_of_halves_leave_the_strict_mode_with_the_roundings() {
    const ROUND: &str = "copysign.f32 h, x, 0f3F000000; add.rz.ftz.f32 s, x, h; cvt.rzi.f32.f32 x, s;";
    const CONVERT: &str = "cvt.f32.f16 a, b; @p cvt.rn.f16.f32 b, a; cvt.rn.f16x2.f32 c, a, c;";
    for (rest, is_changed, is_strict) in [
        (format!("mul.ftz.f32 x, x, x; {ROUND}"), true, false),
        (format!("mul.f32 x, x, x; {ROUND}"), false, false),
        (format!("mul.ftz.f32 x, x, x; add.f32 x, x, x; {ROUND}"), false, true),
        (format!("mul.ftz.f32 x, x, x; add.ftz.f16 b, b, b; {ROUND}"), false, true),
        ("mul.ftz.f32 x, x, x;".into(), false, true),
    ] {
        let text = rewritten(&format!("{CONVERT} {rest}"), UNBOUNDED);
        let found = (!text.contains(CONVERT), d4r_ptx::check(&text).unwrap().is_strict());
        assert_eq!(found, (is_changed, is_strict), "{rest}");
    }
}
