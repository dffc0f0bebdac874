//! Turns the forms that stock ZLUDA rejects or gets wrong into ones that it has.
//!
//! `pass` picks a rule by an instruction's name. A rule writes a scope of its own in the instruction's place, and writes
//! the destination only after it has read every source, as the two may be one register. It gives `None` to leave the
//! instruction as it is; the checker then says whether ZLUDA has it.

mod arithmetic;
mod fp8;
mod image;
mod library;
mod logic;
mod matrix;
mod memory;
mod mode;
mod operands;
mod pass;
mod roundings;
mod site;

use self::pass::Pass;
use crate::syntax::SyntaxError;
use crate::zluda::{Finding, check_around};

/// What a rewrite may assume and use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// The module goes to ZLUDA on an AMD card. Without this the output is plain PTX for NVIDIA's driver: no library
    /// calls, no bitcode, no launch bounds, and no findings.
    pub amd: bool,
    /// f16 matrix steps add in f64 and round once, which is slow (`D4R_ZLUDA_WMMA_F16_REFERENCE`).
    pub exact_f16: bool,
    /// Matrix steps call our bitcode, for which patched ZLUDA answered this hash (`D4R_ZLUDA_WMMA`).
    pub bitcode: Option<u64>,
    /// With `bitcode`, e4m3 steps and conversions call it too (`D4R_ZLUDA_WMMA_FP8`).
    pub wmma_fp8: bool,
    /// With `wmma_fp8`, the steps use the FP8 instruction instead of widening to f16 (`D4R_ZLUDA_WMMA_FP8_NATIVE`).
    pub native_fp8: bool,
    /// The `.maxntid` for kernels that state no bound.
    pub max_threads: Option<u32>,
}

impl Options {
    /// The bitcode's file, in a target's folder of code objects.
    pub const BITCODE_FILE: &str = "mma.bc";
    /// A module that calls the bitcode has this, and then the hash, which ZLUDA's cache thereby sees.
    pub const BITCODE_MARK: &str = "// d4r-bitcode ";
    /// The baseline for stock ZLUDA.
    pub const ZLUDA: Self =
        Self { amd: true, exact_f16: false, bitcode: None, wmma_fp8: true, native_fp8: false, max_threads: Some(256) };
    /// For a layer in front of NVIDIA's own driver.
    pub const NVIDIA: Self = Self { amd: false, max_threads: None, ..Self::ZLUDA };
}

/// A module as ZLUDA should get it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rewritten {
    /// Without a NUL at the end.
    pub text: String,
    /// How many places changed. With none, `text` is the input.
    pub changes: usize,
    /// In the order of the text.
    pub findings: Vec<Finding>,
}

/// Rewrites a module. All else stays byte for byte, and the same input always gives the same output.
///
/// If what remains would fail the whole module on ZLUDA, the functions at fault are left out.
pub fn rewrite(text: &str, options: &Options) -> Result<Rewritten, SyntaxError> {
    let output = Pass::run(text, options)?;
    let mut changes = output.changes();
    if !options.amd {
        return Ok(Rewritten { text: output.text, changes, findings: Vec::new() });
    }
    let report = check_around(&output.text, &output.stretches)?;
    let findings = report.findings_in(text, |offset| output.origin(offset));
    let pruned = report.failure().map(|_| report.without(&|_| false)).filter(|pruned| *pruned != output.text);
    changes += usize::from(pruned.is_some());
    Ok(Rewritten { text: pruned.unwrap_or(output.text), changes, findings })
}
