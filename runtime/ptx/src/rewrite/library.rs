//! The declarations and functions that rewritten code calls. A module gets those that it uses, after its header.

use crate::surface::{FACTS_AT, FLOAT, PACKED, SIGNED, TAG};

/// Follows the header of a module that has been rewritten, which is then left alone.
pub(super) const MARK: &str = "\n// Rewritten by d4r.\n";

/// In an order in which each comes after those that it calls.
#[derive(Clone, Copy)]
pub(super) enum Part {
    NullImage,
    Ockl,
    Clamp,
    Normalise,
    Gather,
    StoreFormatted,
    StoreRaw,
    ExactStep,
    Bitcode,
}

const SOURCES: [(Part, &str); 9] = [
    (Part::NullImage, ".global .align 32 .b8 __d4r_null_image[128];\n"),
    (Part::Ockl, include_str!("library/ockl.ptx")),
    (Part::Clamp, include_str!("library/clamp.ptx")),
    (Part::Normalise, include_str!("library/normalise.ptx")),
    (Part::Gather, include_str!("library/gather.ptx")),
    (Part::StoreFormatted, include_str!("library/store_formatted.ptx")),
    (Part::StoreRaw, include_str!("library/store_raw.ptx")),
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
            text += &format!("// d4r-bitcode {hash:016x}\n");
        }
        text.extend(SOURCES.iter().filter(|(part, _)| self.0[*part as usize]).map(|(_, source)| *source));
        let constants = [
            ("#FACTS", FACTS_AT as u32),
            ("#LAYOUT", FACTS_AT as u32 + 12),
            ("#TAG", TAG),
            ("#SIGNED", SIGNED),
            ("#FLOAT", FLOAT),
            ("#PACKED", PACKED),
        ];
        constants.iter().fold(text, |text, (name, value)| text.replace(name, &format!("{value:#x}")))
    }
}
