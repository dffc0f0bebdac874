//! Data-parallel primitives: the first source of a vector instruction, read from other lanes.

use super::{Decoded, bits};
use crate::cpu::{LANES, Lanes, each_lane};

#[derive(Clone)]
pub struct Dpp {
    /// The lane that each lane reads.
    pub from: Lanes,
    /// Lanes whose source lies within their row.
    pub in_range: u32,
    /// Lanes that the row and bank masks let write.
    pub enabled: u32,
    pub fetch_inactive: bool,
    /// Whether a lane without a source reads zero. If not, it writes nothing.
    pub zero_missing: bool,
}

impl Dpp {
    /// The first source's field for DPP16, and for DPP8 without and with inactive lanes.
    pub const FIELDS: [u32; 3] = [250, 233, 234];

    pub(super) fn decode(field: u32, word: u32) -> Decoded<Self> {
        if field != Self::FIELDS[0] {
            let from = each_lane(|lane| lane as u32 & !7 | bits(word, 8 + lane as u32 % 8 * 3, 3));
            let fetch_inactive = field == Self::FIELDS[2];
            return Ok(Self { from, in_range: !0, enabled: !0, fetch_inactive, zero_missing: true });
        }
        let (fetch_inactive, zero_missing) = (bits(word, 18, 1) != 0, bits(word, 19, 1) != 0);
        let mut dpp = Self { from: [0; LANES], in_range: 0, enabled: 0, fetch_inactive, zero_missing };
        let (control, amount) = (bits(word, 8, 9), bits(word, 8, 4));
        for lane in 0..LANES as u32 {
            let place = lane % 16;
            let source = match control {
                0x000..=0x0ff => place & !3 | bits(control, place % 4 * 2, 2),
                0x101..=0x10f => place + amount,
                0x111..=0x11f => place.wrapping_sub(amount),
                0x121..=0x12f => place.wrapping_sub(amount) % 16,
                0x140 => place ^ 15,
                0x141 => place ^ 7,
                0x150..=0x15f => amount,
                0x160..=0x16f => place ^ amount,
                _ => return Err(format!("DPP control {control:#x} is unknown")),
            };
            dpp.from[lane as usize] = lane & 16 | source & 15;
            dpp.in_range |= u32::from(source < 16) << lane;
            dpp.enabled |= (bits(word, 28 + lane / 16, 1) & bits(word, 24 + place / 4, 1)) << lane;
        }
        Ok(dpp)
    }
}
