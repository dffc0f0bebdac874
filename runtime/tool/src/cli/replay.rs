//! `d4r replay`: saves a captured launch's allocations, and says how each has changed.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::options::{Kernels, Simulation};
use crate::capture::{Capture, allocation_file};
use crate::{Error, Result, files};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum On {
    /// The simulator, with every check on
    Sim,
    /// A card, through HIP
    Gpu,
}

#[derive(Args)]
pub struct Arguments {
    /// The capture's folder
    capture: PathBuf,
    /// What runs the launch
    #[arg(long)]
    on: On,
    #[command(flatten)]
    kernels: Kernels,
    /// The folder that gets each allocation as alloc-N.bin
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    simulation: Simulation,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    if Capture::is_part_of_one(&arguments.out) {
        let folder = arguments.out.display();
        return Err(Error::Usage(format!(
            "the results would overwrite the capture's files in {folder}; give another `--out`"
        )));
    }
    let capture = Capture::read(&arguments.capture)?;
    let (device, kernels) = arguments.simulation.open(arguments.on == On::Gpu, &arguments.kernels)?;
    let results = capture.replay(&*device, &kernels)?;
    files::create_folder(&arguments.out)?;
    for (&number, bytes) in &results {
        files::write(&arguments.out.join(allocation_file(number)), bytes)?;
    }
    for (&number, bytes) in &results {
        let changed = differences(bytes, &capture.allocations[&number]);
        write!(out, "{}: {} bytes, {changed} changed", allocation_file(number), bytes.len())?;
        match capture.recorded_result(number)? {
            Some(recorded) => writeln!(out, ", {} unlike the recorded result", differences(bytes, &recorded))?,
            None => writeln!(out)?,
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn differences(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).filter(|(left, right)| left != right).count() + left.len().abs_diff(right.len())
}
