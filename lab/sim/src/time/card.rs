//! The cards that a time can be estimated for.

use crate::chip::{Chip, Family};
use crate::counts::Class;

/// A card, by its published figures.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Card {
    /// Its name, without the maker's.
    pub name: &'static str,
    /// Its own target.
    pub target: &'static str,
    /// Its SIMDs, four to a work-group processor.
    pub simds: u32,
    /// Its boost clock.
    pub gigahertz: f64,
    /// Its memory's peak. For a laptop that is the usual memory's.
    pub gigabytes_a_second: f64,
}

const fn card(name: &'static str, target: &'static str, simds: u32, gigahertz: f64, gigabytes_a_second: f64) -> Card {
    Card { name, target, simds, gigahertz, gigabytes_a_second }
}

/// Without matrix instructions a product takes 64 dot products and 8 rotations.
const PRODUCT_WITHOUT_WMMA: u64 = 72;

/// The letters and digits of a name, without the words that all cards share.
fn essence(name: &str) -> String {
    let letters: String = name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    ["amd", "radeon", "graphics", "tm", "rx"].iter().fold(letters, |letters, word| letters.replace(word, ""))
}

impl Card {
    /// Every card.
    pub const ALL: &[Self] = &[
        card("RX 9070 XT", "gfx1201", 128, 2.97, 645.0),
        card("RX 7900 XTX", "gfx1100", 192, 2.50, 960.0),
        card("RX 7700 XT", "gfx1101", 108, 2.54, 432.0),
        card("Radeon 8060S", "gfx1151", 80, 2.9, 256.0),
        card("RX 6800 XT", "gfx1030", 144, 2.25, 512.0),
        card("Radeon 890M", "gfx1150", 32, 2.9, 120.0),
        card("Radeon 780M", "gfx1103", 24, 2.7, 90.0),
        card("Steam Deck", "gfx1033", 16, 1.6, 88.0),
    ];

    /// The card with this name or target, however it is spelled: `RX 9070 XT`, `9070xt` or `gfx1201`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|card| [card.name, card.target].map(essence).contains(&essence(name)))
    }

    /// The card with this chip, or else one of its family with the nearest number.
    pub fn nearest(chip: Chip) -> Self {
        let number = |chip: Chip| chip.name()[3..].parse::<u32>().expect("a chip is `gfx` and a number");
        let cards = Self::ALL.iter().filter(|card| card.has_wmma() && card.family() == chip.family());
        *cards.min_by_key(|card| number(card.chip()).abs_diff(number(chip))).expect("each family has a card")
    }

    /// Whether it has matrix instructions, and so kernels of its own. RDNA2 has neither.
    pub fn has_wmma(&self) -> bool {
        Chip::named(self.target).is_some()
    }

    /// The chip whose code it is judged by. For RDNA2 that is gfx1103, which has the same register file.
    pub fn chip(&self) -> Chip {
        Chip::named(self.target).or(Chip::named("gfx1103")).expect("gfx1103 is a chip")
    }

    /// The family of that chip.
    pub fn family(&self) -> Family {
        self.chip().family()
    }

    /// The cycles for which an instruction keeps a SIMD's vector issue. RDNA2 has no dual issue either.
    pub(super) fn cycles(&self, class: Class) -> u64 {
        match class {
            Class::Wmma if !self.has_wmma() => PRODUCT_WITHOUT_WMMA,
            Class::Dual if !self.has_wmma() => 2,
            _ => class.cycles_on(self.family()),
        }
    }
}
