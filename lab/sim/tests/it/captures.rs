//! The matrix arithmetic against AMD's captures, and the reading of such a set.

use std::fs;
use std::path::{Path, PathBuf};

use d4r_sim::MatrixMode::{self, Exact, Hardware};
use d4r_sim::{Chip, captures};
use serde_json::json;

/// For each file, its misses and its cases.
fn tally(folder: &Path, target: &str, matrix: MatrixMode) -> Vec<(usize, usize)> {
    let outcomes =
        captures::run(folder, Chip::named(target).unwrap(), matrix).unwrap_or_else(|error| panic!("{error}"));
    outcomes.iter().map(|outcome| (outcome.misses.len(), outcome.cases)).collect()
}

/// AMD's captures are not part of this repository. `scripts/test` runs these tests, by name, where it finds them.
fn amds() -> PathBuf {
    std::env::var_os("D4R_WMMA_CAPTURES").expect("D4R_WMMA_CAPTURES names their folder").into()
}

#[test]
#[ignore = "needs AMD's captures"]
fn the_hardware_mode_equals_a_gfx1201() {
    assert_eq!(tally(&amds(), "gfx1201", Hardware), [(0, 71), (0, 86), (0, 60), (0, 768)]);
    // An independent implementation of the exact sum misses just as many.
    assert_eq!(tally(&amds(), "gfx1201", Exact), [(36, 71), (22, 86), (19, 60), (157 + 68 + 110, 768)]);
}

#[test]
#[ignore = "needs AMD's captures"]
fn the_hardware_mode_equals_a_gfx1100() {
    assert_eq!(tally(&amds(), "gfx1100", Hardware), [(0, 258), (0, 337), (0, 33), (0, 73), (0, 512)]);
    assert!(tally(&amds(), "gfx1100", Exact).iter().all(|&(misses, _)| misses > 0));
}

/// A set for gfx11 whose results are worked out by hand from the documented steps.
fn set() -> tempfile::TempDir {
    let line = |a: &str, b: &str, c: &str, d: &str| {
        let padded = |codes: &str| format!("{codes}{}", " 0".repeat(16 - codes.split(' ').count()));
        json!({"a": padded(a), "b": padded(b), "c": c, "d": d}).to_string() + "\r\n"
    };
    let filled = |word: &str| vec![[word; 32].join(" "); 8];
    let files = [
        // 1 - 1*1 + 1*1 is a unit short, and a subnormal C is flushed.
        ("f32_f16.jsonl", line("bc00 3c00", "3c00 3c00", "3f800000", "3f7fffff") + &line("0", "0", "1", "0")),
        // 2048 + 1 + 1 in two steps, each a tie.
        ("f16_f16.jsonl", line("3c00 0 3c00", "3c00 0 3c00", "6800", "6800")),
        // -2 + 1*1 + 1*1 is 2^-23.
        ("dot2_f32_f16.jsonl", json!({"a": "3c00 3c00", "b": "3c00 3c00", "c": "c0000000", "d": "34000000"}).to_string()),
        // OPSEL puts 16 + 1 in the high half.
        (
            "operands.jsonl",
            json!({"code": "cc426018 1c421100", "a": "3c003c00", "b": "3c003c00", "c": "3c004000", "d_before": "1234", "d": "4c401234"})
                .to_string(),
        ),
        (
            "waves.json",
            json!([{"instruction": "v_wmma_f32_16x16x16_f16", "a": filled("3c003c00"), "b": filled("40004000"), "c": filled("0"), "d": filled("42000000")}])
                .to_string(),
        ),
    ];
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn gfx11_gets_sums_wrong_that_f32_could_hold() {
    assert_eq!(tally(set().path(), "gfx1103", Hardware), [(0, 2), (0, 1), (0, 1), (0, 1), (0, 256)]);
    assert_eq!(tally(set().path(), "gfx1103", Exact), [(2, 2), (1, 1), (1, 1), (0, 1), (0, 256)]);
}

#[test]
fn a_set_that_is_not_whole_is_refused() {
    let refusal = |file: &str, text: &str, target: &str| {
        let folder = set();
        fs::write(folder.path().join(file), text).unwrap();
        captures::run(folder.path(), Chip::named(target).unwrap(), Hardware).unwrap_err().to_string()
    };
    for (file, text, target, words) in [
        ("f16_f16.jsonl", "\n", "gfx1100", "f16_f16.jsonl: it holds no case"),
        ("f16_f16.jsonl", "\n{\"a\": \"0\"}", "gfx1100", "line 2: `a` is not 16 hexadecimal words"),
        ("operands.jsonl", "{", "gfx1100", "line 1: EOF"),
        ("waves.json", "[{}]", "gfx1100", "wave 1: its `instruction`"),
        ("notes.txt", "", "gfx1201", "f32_fp8_fp8.jsonl"),
    ] {
        let refusal = refusal(file, text, target);
        assert!(refusal.contains(words), "{refusal}");
    }
}
