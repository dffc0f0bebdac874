//! `d4r ptx rewrite`: a module as the CUDA layer hands it on.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use d4r_ptx::{Identity, Options, image, rewrite};

use crate::{Error, Result, files};

#[derive(Subcommand)]
pub enum Command {
    /// Print a module as the CUDA layer hands it to ZLUDA; exit 1 if ZLUDA will still drop a function
    Rewrite(Arguments),
}

#[derive(Args)]
pub struct Arguments {
    /// PTX text or a fatbin
    file: PathBuf,
    /// Sum f16 matrix steps in f64 and round once, as with D4R_ZLUDA_WMMA_F16_REFERENCE=1
    #[arg(long)]
    f16_reference: bool,
    /// Sum them in f32, which is the default
    #[arg(long, overrides_with = "f16_reference")]
    no_f16_reference: bool,
    /// Call this bitcode for matrix steps, as on patched ZLUDA
    #[arg(long, value_name = "FILE")]
    bitcode: Option<PathBuf>,
    /// Use the FP8 matrix instruction, as with D4R_ZLUDA_WMMA_FP8_NATIVE=1
    #[arg(long, requires = "bitcode")]
    native_fp8: bool,
    /// Leave out all that is only for AMD, as in front of NVIDIA's driver
    #[arg(long, conflicts_with_all = ["bitcode", "f16_reference", "no_f16_reference"])]
    nvidia: bool,
}

pub fn run(Command::Rewrite(arguments): &Command, out: &mut dyn Write) -> Result<ExitCode> {
    let Arguments { file, f16_reference, bitcode, native_fp8, nvidia, .. } = arguments;
    let bitcode = bitcode.as_deref().map(files::read).transpose()?.map(|bytes| Identity::of_bytes(&bytes).0);
    let for_amd = Options { exact_f16: *f16_reference, bitcode, native_fp8: *native_fp8, ..Options::ZLUDA };

    let unreadable = |reason: String| Error::Module { path: file.clone(), reason };
    let bytes = files::read(file)?;
    let text = image::unpack(&bytes).map_err(|error| unreadable(error.to_string()))?;
    let rewritten = rewrite(&text, if *nvidia { &Options::NVIDIA } else { &for_amd })
        .map_err(|error| unreadable(error.to_string()))?;

    out.write_all(rewritten.text.as_bytes())?;
    for finding in &rewritten.findings {
        eprintln!("error: {}: {finding}", file.display());
    }
    Ok(if rewritten.findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
