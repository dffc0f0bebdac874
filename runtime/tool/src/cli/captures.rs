//! `d4r check --captures`: the simulator's matrix arithmetic against AMD's captures from a card.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use d4r_sim::captures::{self, Miss, Outcome};
use d4r_sim::{Chip, MatrixMode};
use serde_json::{Value, json};

use super::options::{Format, write_json};
use crate::Result;

/// How many misses of a file the text shows.
const SHOWN: usize = 5;

pub fn run(folder: &Path, chip: Chip, matrix: MatrixMode, format: Format, out: &mut dyn Write) -> Result<ExitCode> {
    let outcomes = captures::run(folder, chip, matrix)?;
    let cases: usize = outcomes.iter().map(|outcome| outcome.cases).sum();
    let failed: usize = outcomes.iter().map(|outcome| outcome.misses.len()).sum();
    if format == Format::Json {
        let miss = |miss: &Miss| json!({"place": miss.place, "expected": miss.expected, "found": miss.found});
        let file = |Outcome { file, cases, misses, .. }: &Outcome| json!({"name": file, "cases": cases, "misses": misses.iter().map(miss).collect::<Value>()});
        let files: Value = outcomes.iter().map(file).collect();
        let report =
            json!({"format": 1, "target": chip.name(), "passed": cases - failed, "failed": failed, "files": files});
        write_json(out, &report)?;
    } else {
        for Outcome { file, cases, misses, .. } in &outcomes {
            let status = if misses.is_empty() { "ok" } else { "FAIL" };
            writeln!(out, "{status:4} {file:20} {} of {cases} equal", cases - misses.len())?;
            for Miss { place, expected, found, .. } in misses.iter().take(SHOWN) {
                writeln!(out, "       {place}: expected {expected:08x}, found {found:08x}")?;
            }
        }
        writeln!(out, "{chip}, {matrix} sums: {} of {cases} captures are equal", cases - failed)?;
    }
    if failed == 0 {
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("error: {failed} of {cases} captures differ");
    Ok(ExitCode::FAILURE)
}
