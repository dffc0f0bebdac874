//! `ptx-proof [TEXT]` runs each rewrite whose name has TEXT beside its original, on an NVIDIA GPU of sm_89 or later.

use std::env;
use std::process::{Command, ExitCode};

use d4r_ptx_proof::{Gpu, cases};

/// A fault spoils a process's use of the GPU, so the cases after it run in a new one.
const RESUME: &str = "D4R_PROOF_FROM";

fn main() -> ExitCode {
    let filter = env::args().nth(1).unwrap_or_default();
    let first = env::var(RESUME).ok().and_then(|index| index.parse().ok()).unwrap_or(0);
    let chosen: Vec<_> = cases().into_iter().filter(|case| case.name.contains(&filter)).collect();
    let gpu = if chosen.is_empty() { Err(format!("no case has `{filter}` in its name")) } else { Gpu::open() };
    let Ok(gpu) = gpu.inspect_err(|error| eprintln!("error: {error}")) else { return ExitCode::FAILURE };

    let mut status = ExitCode::SUCCESS;
    for (index, case) in chosen.iter().enumerate().skip(first) {
        let outcome = case.run(&gpu);
        let (passed, words) = outcome.clone().unwrap_or_else(|error| (false, error));
        println!("{} {}: {words}", if passed { "ok  " } else { "FAIL" }, case.name);
        if !passed {
            status = ExitCode::FAILURE;
        }
        if outcome.is_err() {
            let resume = |program| Command::new(program).arg(&filter).env(RESUME, (index + 1).to_string()).status();
            if let Err(error) = env::current_exe().and_then(resume) {
                eprintln!("error: cannot run the remaining cases: {error}");
            }
            break;
        }
    }
    status
}
