//! `ptxas` accepts each original and each rewrite, and a rewrite holds only forms that stock ZLUDA has.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use d4r_harness::{output_of, tool};
use d4r_ptx::{Options, rewrite};
use d4r_ptx_proof::{cases, module, with_standin_library};

const WIDENED: Options = Options { exact_f16: false, ..Options::ZLUDA };
const BITCODE: Options = Options { bitcode: Some(0xAB), ..WIDENED };
const FOR_AMD: [Options; 4] = [Options::ZLUDA, WIDENED, BITCODE, Options { native_fp8: true, ..BITCODE }];

fn bodies() -> BTreeSet<String> {
    let stock_step = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%o0, %o1, %o2, %o3}, {%r0, %r1, %r2, %r3},
        {%r4, %r5}, {%r8, %r9, %r10, 0f00000000};";
    let vectors =
        "{ .reg .v4 .f32 %v; .reg .v2 .s32 %c; mov.v2.s32 %c, {%x, %y}; tex.2d.v4.f32.s32 %v, [%image, %c]; }";
    cases().into_iter().map(|case| case.body).chain([stock_step.into(), vectors.into()]).collect()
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
fn rewrites_hold_only_what_stock_zluda_parses() {
    let known: BTreeSet<_> = include_str!("stock-forms.txt").lines().filter(|line| !line.starts_with('#')).collect();
    let known: BTreeSet<_> = known.iter().flat_map(|line| line.split(' ')).collect();
    let mut unknown = BTreeSet::new();
    for options in FOR_AMD {
        let text = rewrite(&every_form(), &options).unwrap().text;
        let code: Vec<_> = text.lines().map(|line| line.split("//").next().unwrap()).collect();
        for statement in code.join(" ").split([';', '{', '}']) {
            let mut words =
                statement.split_whitespace().skip_while(|word| word.starts_with('@') || word.ends_with(':'));
            let first = words.next().filter(|word| word.starts_with(char::is_lowercase));
            unknown.extend(first.filter(|form| !known.contains(form)).map(String::from));
            // ZLUDA reads a range of registers only where it is declared alone.
            assert!(!(statement.contains('<') && statement.contains(',')), "{statement}");
        }
    }
    assert!(unknown.is_empty(), "{}", Vec::from_iter(unknown).join(" "));
}
