//! `d4r scan`: a line for each module, then the list of kernels that may be replaced.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};

use super::options::{Format, write_json};
use crate::scan::{Module, Scan, add_to_list};
use crate::{Error, Result};

#[derive(Args)]
pub struct Arguments {
    /// The library, such as nvngx_dlss.dll, or a file of PTX
    #[arg(value_name = "DLL")]
    library: PathBuf,
    /// The folder whose d4r-kernels.txt gets the library's K and M layers
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// List the layers even if the library's version or their parameters are not the known ones
    #[arg(long)]
    force: bool,
    /// How to print the results
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let scan = Scan::of(&arguments.library)?;
    for (offset, reason) in &scan.damaged {
        eprintln!("warning: cannot read the fatbin at {offset:#x}: {reason}");
    }
    if scan.modules.is_empty() {
        let reason = "it holds no PTX module, neither in a fatbin nor as UTF-8 text".into();
        return Err(Error::Module { path: arguments.library.clone(), reason });
    }
    match arguments.format {
        Format::Text => write_text(out, &scan)?,
        Format::Json => {
            let (version, modules) = (scan.version.map(|version| version.to_string()), scan.modules.iter());
            let modules: Value = modules.map(module_json).collect();
            write_json(out, &json!({"format": 1, "version": version, "modules": modules, "doubts": scan.doubts()}))?;
        }
    }
    if scan.layers().next().is_none() {
        eprintln!("no kernel is a K or M layer, so there is no list to write");
        return Ok(ExitCode::SUCCESS);
    }
    let list = scan.kernel_list(arguments.force)?;
    scan.doubts().iter().for_each(|doubt| eprintln!("warning: {doubt}"));
    eprintln!("{} lists its layers: {}", add_to_list(&arguments.out, &list)?.display(), list.iter().count());
    Ok(ExitCode::SUCCESS)
}

fn write_text(out: &mut dyn Write, scan: &Scan) -> io::Result<()> {
    if let Some(version) = scan.version {
        writeln!(out, "version {version}")?;
    }
    for Module { offset, bytes, identity, entries, findings } in &scan.modules {
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        writeln!(out, "{identity} at {offset:#010x} {bytes:>9} bytes  {}", names.join(" "))?;
        findings.iter().try_for_each(|finding| writeln!(out, "  {finding}"))?;
    }
    Ok(())
}

fn module_json(Module { offset, bytes, identity, entries, findings }: &Module) -> Value {
    let kernels = entries.iter().map(|entry| json!({"name": entry.name, "argument_bytes": entry.argument_bytes()}));
    let findings = findings.iter().map(|one| json!({"function": one.function, "line": one.line, "form": one.form}));
    json!({
        "identity": identity.to_string(),
        "offset": offset,
        "bytes": bytes,
        "kernels": kernels.collect::<Value>(),
        "findings": findings.collect::<Value>(),
    })
}
