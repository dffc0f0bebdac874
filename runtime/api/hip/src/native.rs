//! The rules by which a native kernel takes the place of one of DLSS's: its loader symbols, and what they ask for.
//!
//! Nothing here calls HIP, so the simulator follows the very same rules. `docs/contributors/k-network.md` lists the symbols.

use std::ops::Range;

use crate::{Error, Geometry};

const PREPARATION_BLOCK: [u32; 3] = [128, 1, 1];

/// Room for this many keys is set aside at load, so that a launch allocates nothing.
const RESERVED_KEYS: u32 = 1024;

/// The file that holds the replacement for the kernel `entry`.
pub fn file_name(entry: &str) -> String {
    format!("{entry}.hsaco")
}

/// The name of the kernel that may run ahead of `entry`.
pub fn preparation_name(entry: &str) -> String {
    format!("{entry}_prep")
}

/// What a code object asks of its loader, and which keys it has been prepared for.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    block_z: Option<u32>,
    grid_x: Option<u32>,
    preparation_blocks: Option<u32>,
    key_offset: Option<usize>,
    key_slots: Option<u32>,
    /// Each remembered key, and whether its preparation still holds.
    prepared: Vec<(u64, bool)>,
}

impl Rules {
    /// Reads the loader symbols through `global`, which gives a device variable's bytes if it exists.
    /// `has_preparation` says whether the code object has the kernel of [`preparation_name`].
    pub fn read<E: From<Error>>(
        has_preparation: bool,
        mut global: impl FnMut(&str) -> Result<Option<Vec<u8>>, E>,
    ) -> Result<Self, E> {
        // A value of 0 is the same as no symbol.
        let mut symbol = |name: &str| -> Result<Option<u32>, E> {
            let Some(bytes) = global(name)? else { return Ok(None) };
            let word = bytes.try_into().map_err(|_| wrong(name, "is not a 4-byte number"))?;
            Ok(Some(u32::from_le_bytes(word)).filter(|&value| value != 0))
        };
        let rules = Self { block_z: symbol("d4r_block_z")?, grid_x: symbol("d4r_grid_x")?, ..Self::default() };
        if !has_preparation {
            return Ok(rules);
        }
        let blocks = symbol("d4r_prep_blocks")?;
        let blocks =
            blocks.ok_or_else(|| wrong("d4r_prep_blocks", "is missing or 0, but a `_prep` kernel needs it"))?;
        let key_offset = match symbol("d4r_prep_key_at")? {
            Some(at) => Some(at - 1),
            None => symbol("d4r_prep_key_offset")?,
        };
        let key_slots = symbol("d4r_prep_key_slots")?;
        Ok(Self {
            preparation_blocks: Some(blocks),
            key_offset: key_offset.map(|offset| offset as usize),
            key_slots,
            prepared: Vec::with_capacity(key_slots.unwrap_or(1).min(RESERVED_KEYS) as usize),
            ..rules
        })
    }

    /// The main kernel's launch, when the caller asked for `asked`.
    pub fn geometry(&self, asked: Geometry) -> Geometry {
        let [x, y, z] = asked.block;
        let grid = self.grid_x.map_or(asked.grid, |blocks| [blocks, 1, 1]);
        Geometry { grid, block: [x, y, self.block_z.unwrap_or(z)], ..asked }
    }

    /// Whether the kernel has a grid of its own, and so shares the windows out itself.
    pub fn has_own_grid(&self) -> bool {
        self.grid_x.is_some()
    }

    /// Whether a preparation is ever left out.
    pub fn has_key(&self) -> bool {
        self.key_offset.is_some()
    }

    /// The key in an argument block. It is 0, which never counts as prepared, if the code object names none.
    pub fn key(&self, arguments: &[u8]) -> Result<u64, Error> {
        let Some(offset) = self.key_offset else { return Ok(0) };
        let bytes = arguments.get(offset..).and_then(<[u8]>::first_chunk);
        bytes
            .map(|bytes| u64::from_le_bytes(*bytes))
            .ok_or_else(|| wrong("preparation key", "lies outside the arguments"))
    }

    /// Calls `launch` with the preparation kernel's geometry if that kernel is due, on the main kernel's stream and
    /// with its arguments. Only a preparation that was launched is remembered.
    pub fn prepare<E: From<Error>>(
        &mut self,
        arguments: &[u8],
        launch: impl FnOnce(Geometry) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(blocks) = self.preparation_blocks else { return Ok(()) };
        let key = self.key(arguments)?;
        if self.prepared.contains(&(key, true)) {
            return Ok(());
        }
        // With one slot for the last key, even a preparation that fails may have overwritten it.
        if self.key_slots.is_none() {
            self.prepared.clear();
        }
        launch(Geometry::new([blocks, 1, 1], PREPARATION_BLOCK))?;
        if let Some((_, holds)) = self.prepared.iter_mut().find(|(known, _)| *known == key) {
            *holds = true;
        } else if key != 0 && self.prepared.len() < self.key_slots.unwrap_or(1) as usize {
            self.prepared.push((key, true));
        }
        Ok(())
    }

    /// Has these keys prepared once more, because the memory there has changed. They keep their slots.
    pub fn expire(&mut self, keys: &Range<u64>) {
        self.prepared.iter_mut().for_each(|(key, holds)| *holds &= !keys.contains(key));
    }
}

fn wrong(name: &str, problem: &'static str) -> Error {
    Error::LoaderSymbol { name: name.into(), problem }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(has_preparation: bool, symbols: &[(&str, u32)]) -> Result<Rules, Error> {
        let value = |name: &str| symbols.iter().find(|symbol| name.strip_prefix("d4r_") == Some(symbol.0));
        Rules::read(has_preparation, |name| Ok(value(name).map(|symbol| symbol.1.to_le_bytes().into())))
    }

    /// For each of `keys`, put at offset 8 behind a word that never changes, a `P` if it was prepared.
    fn preparations(symbols: &[(&str, u32)], keys: &[u64]) -> String {
        let mut rules = read(true, &[symbols, &[("prep_blocks", 3)]].concat()).unwrap();
        let mark = |key: &u64| {
            let mut mark = '-';
            let launch = |geometry| {
                assert_eq!(geometry, Geometry::new([3, 1, 1], [128, 1, 1]));
                mark = 'P';
                Ok::<(), Error>(())
            };
            rules.prepare([77, *key].map(u64::to_le_bytes).as_flattened(), launch).unwrap();
            mark
        };
        keys.iter().map(mark).collect()
    }

    #[test]
    fn keys_decide_when_to_prepare() {
        let keys = [5, 5, 6, 5, 0, 0, 5, 7, 7, 6];
        assert_eq!(preparations(&[], &keys), "PPPPPPPPPP");
        assert_eq!(preparations(&[("prep_key_offset", 8)], &keys), "P-PPPPPP-P");
        assert_eq!(preparations(&[("prep_key_at", 9)], &keys), "P-PPPPPP-P");
        assert_eq!(preparations(&[("prep_key_at", 0), ("prep_key_offset", 8)], &keys), "P-PPPPPP-P");
        assert_eq!(preparations(&[("prep_key_at", 1), ("prep_key_offset", 8)], &keys), "P---------");
        assert_eq!(preparations(&[("prep_key_at", 9), ("prep_key_slots", 2)], &keys), "P-P-PP-PP-");
    }

    #[test]
    fn an_expired_key_is_prepared_again_and_keeps_its_slot() {
        let mut rules = read(true, &[("prep_blocks", 1), ("prep_key_at", 1), ("prep_key_slots", 2)]).unwrap();
        let mut prepared = Vec::new();
        for key in [5_u64, 6, 0, 7, 5, 6, 5, 7] {
            let launch = |_| {
                prepared.push(key);
                Ok::<(), Error>(())
            };
            if key == 0 { rules.expire(&(4..6)) } else { rules.prepare(&key.to_le_bytes(), launch).unwrap() }
        }
        assert_eq!(prepared, [5, 6, 7, 5, 7]);
    }

    #[test]
    fn a_failed_preparation_is_tried_again() {
        let mut rules = read(true, &[("prep_blocks", 1), ("prep_key_at", 1)]).unwrap();
        for _ in 0..2 {
            assert!(rules.prepare(&[1; 8], |_| Err(Error::NoDevice)).is_err());
        }
    }

    #[test]
    fn block_and_grid_are_replaced_only_by_values_above_zero() {
        let asked = Geometry { grid: [9, 8, 1], block: [32, 1, 2], shared_bytes: 64 };
        assert_eq!(read(false, &[("block_z", 0), ("grid_x", 0)]).unwrap().geometry(asked), asked);
        let replaced = read(false, &[("block_z", 4), ("grid_x", 5)]).unwrap().geometry(asked);
        assert_eq!(replaced, Geometry { grid: [5, 1, 1], block: [32, 1, 4], shared_bytes: 64 });
    }

    #[test]
    fn symbols_that_cannot_work_are_refused() {
        assert!(read(true, &[]).unwrap_err().to_string().contains("d4r_prep_blocks is missing"));
        assert!(Rules::read::<Error>(false, |_| Ok(Some(vec![1; 8]))).unwrap_err().to_string().contains("4-byte"));
        assert!(read(true, &[("prep_blocks", 1), ("prep_key_at", 2)]).unwrap().key(&[0; 8]).is_err());
    }
}
