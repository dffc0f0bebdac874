//! `d4r check`: a line for each case, and a summary for each network.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use d4r_model::{Comparison, Mismatch, Network, Profile, Vector};
use serde_json::{Value, json};

use super::options::{Format, Kernels, Layers, Simulation, write_json};
use crate::check::{LEAST_EQUAL_ON_GFX11, Subject, Verdict};
use crate::device::MatrixMode;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum On {
    /// The CPU reference
    Reference,
    /// The kernels in the simulator, with every check on
    Sim,
    /// The kernels on a card, through HIP
    Gpu,
}

#[derive(Args)]
pub struct Arguments {
    /// The folder with the set's index.json [default: the 74 built-in cases]
    #[arg(long, value_name = "DIR")]
    vectors: Option<PathBuf>,
    /// What runs the cases
    #[arg(long, required_unless_present = "captures")]
    on: Option<On>,
    /// Run AMD's captures of matrix instructions in DIR, from a card of `--target`, in the simulator
    #[arg(long, value_name = "DIR", requires = "target", conflicts_with_all = ["vectors", "kernels", "names", "case", "shuffle"])]
    captures: Option<PathBuf>,
    #[command(flatten)]
    kernels: Kernels,
    #[command(flatten)]
    simulation: Simulation,
    #[command(flatten)]
    layers: Layers,
    /// Only the cases whose name holds TEXT
    #[arg(long, value_name = "TEXT")]
    case: Option<String>,
    /// How to print the results
    #[arg(long, default_value = "text")]
    format: Format,
}

type Outcome = (Vector, Result<Verdict>);

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let on = arguments.on.unwrap_or(On::Sim);
    if let Some((folder, chip)) = arguments.captures.as_ref().zip(arguments.simulation.target) {
        if on != On::Sim {
            return Err(Error::Usage("`--captures` runs only in the simulator".into()));
        }
        let matrix = arguments.simulation.matrix.unwrap_or(MatrixMode::Hardware);
        return super::captures::run(folder, chip, matrix, arguments.format, out);
    }
    let mut vectors = arguments.vectors.as_deref().map_or_else(|| Ok(Vector::built_in()), Vector::read_set)?;
    let text = arguments.case.as_deref().unwrap_or_default();
    vectors.retain(|vector| arguments.layers.includes(vector.case.layer()) && vector.name.contains(text));
    if vectors.is_empty() {
        return Err(Error::Usage("no case of the set matches `--layer` and `--case`".into()));
    }
    let device = match on {
        On::Reference => arguments.simulation.refuse().map(|()| None)?,
        on => Some(arguments.simulation.open(on == On::Gpu, &arguments.kernels)?),
    };
    let subject = match &device {
        Some((device, folder)) => arguments.layers.in_folder(folder).map(|_| Subject::Kernels(&**device, folder))?,
        None => Subject::Reference,
    };

    let mut outcomes = Vec::new();
    for vector in vectors {
        let verdict = subject.check(&vector);
        outcomes.push((vector, verdict));
        if arguments.format == Format::Text {
            write_case(out, &outcomes[outcomes.len() - 1])?;
        }
    }
    let failed = outcomes.iter().filter(|outcome| !passed(outcome)).count();
    let least_equal =
        if device.is_some_and(|(device, _)| device.has_inexact_sums()) { LEAST_EQUAL_ON_GFX11 } else { 1.0 };
    match arguments.format {
        Format::Text => write_summary(out, &outcomes, least_equal)?,
        Format::Json => {
            let cases: Vec<_> = outcomes.iter().map(case_json).collect();
            let passed = cases.len() - failed;
            write_json(
                out,
                &json!({"format": 1, "passed": passed, "failed": failed, "m_least_equal": least_equal, "cases": cases}),
            )?;
        }
    }
    if failed == 0 {
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("error: {failed} of {} cases failed", outcomes.len());
    Ok(ExitCode::FAILURE)
}

fn passed((_, verdict): &Outcome) -> bool {
    verdict.as_ref().is_ok_and(|verdict| verdict.passed)
}

/// Rounded down, so that 100% means every value.
fn percent(share: f64) -> String {
    format!("{:.2}%", (share * 10_000.0).floor() / 100.0)
}

fn write_case(out: &mut dyn Write, outcome @ (vector, verdict): &Outcome) -> io::Result<()> {
    let (layer, status) = (vector.case.layer(), if passed(outcome) { "ok" } else { "FAIL" });
    write!(out, "{status:4} {} {:30}", layer.network(), vector.name)?;
    let comparison = match verdict {
        Ok(verdict) => &verdict.comparison,
        Err(error) => return writeln!(out, " {error}"),
    };
    write!(out, " {:>7} equal", percent(comparison.equal_share()))?;
    if layer.network() == Network::K {
        let (error, limit) = (comparison.largest_error, Comparison::MAX_RELATIVE_ERROR * comparison.peak);
        write!(out, ", PSNR {:.1} dB, largest error {error:.6} (limit {limit:.6})", comparison.psnr())?;
    }
    writeln!(out)?;
    if let (false, Some(first), Some(worst)) = (passed(outcome), comparison.first_mismatch, comparison.worst_mismatch) {
        writeln!(
            out,
            "       first of {} wrong values: layer {}, {first}",
            comparison.values - comparison.equal,
            layer.name()
        )?;
        if (worst.role, worst.token, worst.channel) != (first.role, first.token, first.channel) {
            writeln!(out, "       worst: {worst}")?;
        }
        if vector.needs_exact_pv {
            writeln!(out, "       this case needs P/V summed exactly")?;
        }
    }
    Ok(())
}

fn write_summary(out: &mut dyn Write, outcomes: &[Outcome], least_equal: f64) -> io::Result<()> {
    for network in [Network::K, Network::M] {
        let cases: Vec<_> = outcomes.iter().filter(|(vector, _)| vector.case.layer().network() == network).collect();
        if cases.is_empty() {
            continue;
        }
        writeln!(out, "{network}: {} of {} cases pass", cases.iter().filter(|case| passed(case)).count(), cases.len())?;
        let (mut shares, mut psnr, mut error) = (BTreeMap::<Profile, Vec<f64>>::new(), f64::INFINITY, 0.0);
        for (vector, verdict) in cases {
            let Ok(Verdict { comparison, .. }) = verdict else { continue };
            shares.entry(vector.case.profile()).or_default().push(comparison.equal_share());
            (psnr, error) = (psnr.min(comparison.psnr()), f64::max(error, comparison.largest_error / comparison.peak));
        }
        if let Some(lowest) =
            shares.values().flatten().copied().reduce(f64::min).filter(|_| network == Network::M && least_equal < 1.0)
        {
            let (lowest, needed) = (percent(lowest), least_equal * 100.0);
            writeln!(
                out,
                "  lowest share of equal bytes {lowest}; gfx11's matrix sums are inexact, so {needed}% are enough"
            )?;
        }
        if network == Network::K && !shares.is_empty() {
            writeln!(out, "  lowest PSNR {psnr:.1} dB, largest error {error:.6} of the peak")?;
            let medians = shares.into_iter().map(|(profile, shares)| format!("{profile} {}", percent(median(shares))));
            writeln!(out, "  median share of equal values: {}", medians.collect::<Vec<_>>().join(", "))?;
        }
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// JSON has no infinity or NaN, so those become null.
fn case_json(outcome @ (vector, verdict): &Outcome) -> Value {
    let mismatch = |Mismatch { role, token, channel, expected, found }| {
        let (expected, found) = (expected.to_f64(), found.to_f64());
        json!({"buffer": role.name(), "token": token, "channel": channel, "expected": expected, "found": found})
    };
    let comparison = verdict.as_ref().ok().map(|verdict| &verdict.comparison);
    json!({
        "name": vector.name,
        "kernel": vector.case.layer().entry(),
        "profile": vector.case.profile().name(),
        "passed": passed(outcome),
        "error": verdict.as_ref().err().map(Error::to_string),
        "values": comparison.map(|comparison| comparison.values),
        "equal": comparison.map(|comparison| comparison.equal),
        "psnr": comparison.map(Comparison::psnr),
        "largest_error": comparison.map(|comparison| comparison.largest_error),
        "peak": comparison.map(|comparison| comparison.peak),
        "first_mismatch": comparison.and_then(|comparison| comparison.first_mismatch).map(mismatch),
    })
}
