//! One kernel that ZLUDA cannot translate never costs the others.

use std::ffi::CString;

use crate::client::*;
use crate::programs::*;

const REGISTERS: &str = ".reg .b32 r; .reg .b64 s; .reg .f32 f;\n";
/// Nothing rewrites this.
const DROPPED: &str = "suld.b.1d.b32.zero {r}, [s, {r}];\n";
const REWRITTEN: [&str; 5] = [
    "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r, r}, {r, r, r, r}, {r, r}, {r, r};",
    "tld4.r.2d.v4.f32.f32 {f, f, f, f}, [s, {f, f}];",
    "tex.2d.v4.f32.s32 {f, f, f, f}, [s, {r, r}];",
    "sust.p.2d.b32.zero [s, {r, r}], {r};",
    "sust.b.2d.b32.zero [s, {r, r}], {r};",
];

/// Loads a module that has a healthy kernel before the `others`, and says whether `lost` is there too.
fn keeps_lost(others: &str) -> bool {
    let module = load(&module(&(entry("kept", "", "") + others))).unwrap_or_else(|_| panic!("{others}{}", log()));
    ok!(cuLaunchKernel(kernel(module, "kept").unwrap(), 1, 1, 1, 1, 1, 1, 0, 0, 0, 0));
    kernel(module, "lost").inspect_err(|&code| assert_eq!(code, 500)).is_ok()
}

#[test]
fn a_dropped_kernel_or_an_unused_function_may_hold_any_rewrite() {
    machine().env("D4R_ZLUDA_WMMA_F16_REFERENCE", "1").run(|| {
        start();
        for form in REWRITTEN {
            assert!(!keeps_lost(&entry("lost", "", &format!("{REGISTERS}{DROPPED}{form}"))));
            assert!(!keeps_lost(&format!(".visible .func unused() {{ {REGISTERS}{form} ret; }}")));
            let callee = format!(".func callee() {{ {REGISTERS}{form} ret; }}");
            assert!(!keeps_lost(&(callee + &entry("lost", "", &format!("{REGISTERS}{DROPPED}call callee;")))));
        }
        assert!(!keeps_lost(&entry("lost", "", &format!("{REGISTERS}mov.u64 s, %clock64;"))));
        assert_eq!(zluda_calls("cuModuleLoadData"), 16, "each loads at the first try");
        assert_logged("the backend dropped lost");
        assert_logged("ZLUDA will drop `lost`, as `%clock64` has no rewrite");
    });
}

#[test]
fn the_stand_in_fails_such_modules_as_they_are() {
    machine().run(|| {
        start();
        let chain = ".func inner() { ret; } .func outer() { call inner; ret; }";
        let vector = ".reg .v2 .s32 v; .reg .b32 r; mov.v2.b32 v, {r, r};";
        for others in [chain.into(), entry("lost", "", vector)] {
            let (text, mut handle) = (CString::new(module(&(entry("kept", "", "") + &others))).unwrap(), 0_u64);
            assert_eq!(
                call(zluda_export("cuModuleLoadData"), &[&raw mut handle as u64, text.as_ptr() as u64]) as i32,
                999
            );
            assert_eq!(keeps_lost(&others), others != chain);
        }
    });
}

#[test]
fn after_a_failure_that_no_rule_foresaw_the_load_is_tried_without_the_offender() {
    machine().env("STANDIN_ZLUDA_CHOKES", "trap;").run(|| {
        start();
        let (before, healthy) = (live_handles(), entry("other", "", ""));
        let helper = ".func helper() { trap; ret; }\n";
        assert!(!keeps_lost(&(healthy + helper + &entry("lost", "", "call helper;"))));
        assert_logged("does not load: error 999 (from the backend's cuModuleLoadData); no known rule says why");
        assert_logged("lost does not load by itself, and is left out");
        assert!(zluda_says("standin_zluda_last_text").contains(".entry other"));
        assert_eq!(live_handles(), before + 1, "the trials are unloaded");

        assert!(keeps_lost(&(entry("lost", "", "") + helper)));
        assert_logged("loads without the functions that are unused or have a finding");
        assert_eq!(load(&module(&(entry("a", "", "trap;") + &entry("b", "", "trap;")))), Err(999));
        assert_eq!(load(&module(&entry("a", "", "trap;"))), Err(999));
    });
}
