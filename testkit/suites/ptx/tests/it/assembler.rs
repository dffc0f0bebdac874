//! `ptxas` accepts each original and each rewrite, and the checker finds nothing in a rewrite that ZLUDA lacks.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use d4r_harness::{output_of, tool};
use d4r_ptx::{Options, check, rewrite};
use d4r_ptx_proof::{cases, module, with_standin_library};

const BITCODE: Options = Options { bitcode: Some(0xAB), ..Options::ZLUDA };
const FOR_AMD: [Options; 4] =
    [Options::ZLUDA, Options { exact_f16: true, ..Options::ZLUDA }, BITCODE, Options { native_fp8: true, ..BITCODE }];

fn bodies() -> BTreeSet<String> {
    let stock_step = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%o0, %o1, %o2, %o3}, {%r0, %r1, %r2, %r3},
        {%r4, %r5}, {%r8, %r9, %r10, 0f00000000};";
    let widening = "cvt.u16.u32 %h0, %r0; cvt.rn.f16x2.e4m3x2 %o0, %h0;";
    cases().into_iter().map(|case| case.body).chain([stock_step.into(), widening.into()]).collect()
}

fn every_form() -> String {
    module(bodies().iter().map(String::as_str))
}

/// With `-c`, functions may stay undefined.
fn assemble(text: &str, flags: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("module.ptx"), text).unwrap();
    let mut ptxas = Command::new(tool("cuda").join("bin/ptxas"));
    output_of(ptxas.current_dir(folder.path()).args(["-arch=sm_89", "-O0", "module.ptx"]).args(flags));
}

#[test]
fn ptxas_accepts_the_originals_and_their_rewrites_for_nvidia() {
    assemble(&every_form(), &[]);
    assemble(&rewrite(&every_form(), &Options::NVIDIA).unwrap().text, &[]);
    assemble(&with_standin_library(&rewrite(&every_form(), &Options::ZLUDA).unwrap().text), &[]);
}

#[test]
fn ptxas_accepts_the_rewrites_for_amd() {
    for options in FOR_AMD {
        assemble(&rewrite(&every_form(), &options).unwrap().text, &["-c"]);
    }
}

#[test]
fn each_case_is_rewritten_and_brings_the_functions_that_it_calls() {
    for case in cases() {
        let rewritten = rewrite(&module([case.body.as_str()]), &Options { max_threads: None, ..case.options }).unwrap();
        assert!(rewritten.changes > 0 && rewritten.findings.is_empty(), "{}: {:?}", case.name, rewritten.findings);
        let words = rewritten.text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        for name in words.filter(|word| word.starts_with("__")) {
            let first_use = rewritten.text.lines().find(|line| line.contains(name)).unwrap();
            assert!(first_use.starts_with('.'), "{}: {name} is not declared", case.name);
        }
    }
}

#[test]
fn rewrites_hold_only_what_zluda_translates() {
    for options in FOR_AMD {
        let text = rewrite(&every_form(), &options).unwrap().text;
        let report = check(&text).unwrap();
        assert_eq!((report.findings(), report.failure(), text.contains("left out")), (vec![], None, false));
    }
}

#[test]
fn no_rewrite_makes_a_module_strict() {
    let is_strict = |text: &str| check(text).unwrap().is_strict();
    let mut tried = 0;
    for body in bodies().iter().filter(|body| body.len() < 2000) {
        for arithmetic in ["add.rn.f32", "add.rn.ftz.f32", "add.rz.ftz.f32"] {
            let original = module([format!("{arithmetic} %r9, %r9, %r9; {body}").as_str()]);
            // Halves are rounded to nearest by definition, which is the instruction's own need.
            let rounds_halves = arithmetic.contains("rz") && (body.contains("f16") || body.contains("e4m3"));
            for options in FOR_AMD.iter().filter(|_| !is_strict(&original) && !rounds_halves) {
                assert!(!is_strict(&rewrite(&original, options).unwrap().text), "{options:?}\n{original}");
                tried += 1;
            }
        }
    }
    assert!(tried > 400, "{tried}");
}
