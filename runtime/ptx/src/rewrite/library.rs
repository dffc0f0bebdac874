//! The declarations and functions that rewritten code calls. A module gets those that it uses, after its header.
//!
//! None of them calls another that has a body: ZLUDA fails a module in which such a chain loses its kernel.

use super::Options;

/// Follows the header of a module that has been rewritten, which is then left alone.
pub(super) const MARK: &str = "\n// Rewritten by d4r.\n";

#[derive(Clone, Copy)]
pub(super) enum Part {
    NullImage,
    Ockl,
    ExactStep,
    Bitcode,
}

const SOURCES: [(Part, &str); 4] = [
    (Part::NullImage, ".global .align 32 .b8 __d4r_null_image[128];\n"),
    (Part::Ockl, include_str!("library/ockl.ptx")),
    (Part::ExactStep, include_str!("library/exact_step.ptx")),
    (Part::Bitcode, include_str!("library/bitcode.ptx")),
];

/// The parts that a module uses.
#[derive(Default)]
pub(super) struct Library([bool; SOURCES.len()]);

impl Library {
    pub fn add(&mut self, part: Part) {
        self.0[part as usize] = true;
    }

    pub fn prelude(&self, bitcode: Option<u64>) -> String {
        let mut text = String::from(MARK);
        if let Some(hash) = bitcode.filter(|_| self.0[Part::Bitcode as usize]) {
            text += &format!("{}{hash:016x}\n", Options::BITCODE_MARK);
        }
        text.extend(SOURCES.iter().filter(|(part, _)| self.0[*part as usize]).map(|(_, source)| *source));
        text
    }
}
