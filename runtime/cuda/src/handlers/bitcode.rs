//! Hands our matrix steps to a patched ZLUDA, under the contract in `docs/contributors/upstreams.md`.

use std::fs;

use d4r_hip::Target;
use d4r_ptx::Options;

use super::shelf::{Card, Miss};
use crate::backend::SetBitcode;
use crate::layer::Layer;
use crate::log::LOG;

/// The families with matrix instructions. Only the later has them for FP8.
const RDNA3: u8 = 11;
const RDNA4: u8 = 12;

fn pass(set_bitcode: SetBitcode, card: &Card) -> Result<u64, Miss> {
    if !matches!(card.target.family(), RDNA3 | RDNA4) {
        return Err(format!("there is none for {}", card.target).into());
    }
    // HIP refuses another target's code object, but ZLUDA would take its bitcode and then fail on it.
    let built_for = card.folder.file_name().and_then(|name| Target::parse(name.to_str()?));
    if built_for.is_some_and(|target| target != card.target) {
        return Err(format!("{} is not for {}", card.folder.display(), card.target).into());
    }
    let path = card.folder.join(Options::BITCODE_FILE);
    let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    // SAFETY: ZLUDA copies that many bytes.
    match unsafe { set_bitcode(bytes.as_ptr(), bytes.len()) } {
        0 => Err(format!("ZLUDA refuses {}", path.display()).into()),
        hash => Ok(hash),
    }
}

/// How to rewrite the next module: with the bitcode, if ZLUDA takes this card's.
pub fn options(layer: &Layer, card: Option<&Card>) -> Options {
    let options = layer.settings.rewrite;
    let (Some(set_bitcode), Some(card), true) = (layer.backend.set_bitcode, card, layer.settings.wmma) else {
        return options;
    };
    let outcome = pass(set_bitcode, card);
    LOG.line(match &outcome {
        Ok(hash) => format!("translated kernels may call the bitcode {hash:016x}"),
        Err(miss) => format!("translated kernels do without bitcode: {miss}"),
    });
    let has_fp8 = card.target.family() == RDNA4;
    if options.native_fp8 && !has_fp8 {
        LOG.line(format!("{} has no FP8 instructions, so e4m3 steps are widened to f16", card.target));
    }
    Options { bitcode: outcome.ok(), native_fp8: options.native_fp8 && has_fp8, ..options }
}
