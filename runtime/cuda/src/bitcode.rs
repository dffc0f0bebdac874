//! Hands our matrix steps to a patched ZLUDA, under the contract in `docs/contributors/upstreams.md`.

use std::fs;

use d4r_hip::library::Library;

use crate::LOG;
use crate::layer::Layer;
use crate::native::{Card, Miss};

const FILE_NAME: &str = "mma.bc";
/// The bitcode uses RDNA4's matrix instructions.
const FAMILY: u8 = 12;

/// The export that only a patched ZLUDA has.
#[derive(Clone, Copy)]
pub struct Linker(unsafe extern "C" fn(*const u8, usize) -> u64);

impl Linker {
    pub fn of(backend: &Library) -> Option<Self> {
        // SAFETY: that is the export's type.
        unsafe { backend.function("d4r_zluda_set_bitcode") }.ok().map(Self)
    }

    fn pass(self, card: &Card) -> Result<u64, Miss> {
        if card.target.family() != FAMILY {
            return Err(format!("there is none for {}", card.target).into());
        }
        let path = card.folder.join(FILE_NAME);
        let bytes = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        // SAFETY: ZLUDA copies that many bytes.
        match unsafe { self.0(bytes.as_ptr(), bytes.len()) } {
            0 => Err(format!("ZLUDA refuses {}", path.display()).into()),
            hash => Ok(hash),
        }
    }
}

/// The hash of the bitcode that the next module may call, if any.
pub fn offer(layer: &Layer, card: Option<&Card>) -> Option<u64> {
    let outcome = layer.linker.filter(|_| layer.settings.wmma)?.pass(card?);
    LOG.line(match &outcome {
        Ok(hash) => format!("translated kernels may call the bitcode {hash:016x}"),
        Err(miss) => format!("translated kernels do without bitcode: {miss}"),
    });
    outcome.ok()
}
