//! The f32 arithmetic that a probe has around its rewritten instructions, which decides how ZLUDA compiles it.

use d4r_cuda_api::{Context as Cuda, Memory};

use crate::doctor::Stop;

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    None,
    /// All of it is `.ftz`, as fast math gives.
    Flushing,
    /// Only that before is, so ZLUDA switches modes and compiles strictly.
    Mixed,
}

/// Half of this is subnormal.
const SMALLEST_NORMAL: u32 = f32::MIN_POSITIVE.to_bits();

impl Arithmetic {
    /// Fills the probe's two marks with halvings of the witness's first word, into its second and third.
    pub fn around(self, probe: &str) -> String {
        let halving = |flush: &str, to: u32| {
            format!(
                "{{ .reg .f32 %tiny; ld.global.f32 %tiny, [%witness]; mul.rn{flush}.f32 %tiny, %tiny, 0f3F000000; \
                 st.global.f32 [%witness+{to}], %tiny; }}"
            )
        };
        let after = match self {
            Self::None => return probe.into(),
            Self::Flushing => ".ftz",
            Self::Mixed => "",
        };
        probe.replace("// BEFORE", &halving(".ftz", 4)).replace("// AFTER", &halving(after, 8))
    }

    pub fn witness(cuda: &Cuda) -> Result<Memory, Stop> {
        Ok(Memory::with(cuda, [SMALLEST_NORMAL; 3].map(u32::to_le_bytes).as_flattened())?)
    }

    /// Whether the arithmetic kept its own modes.
    pub fn judge(self, witness: &Memory) -> Result<(), Stop> {
        let expected = match self {
            Self::None => [SMALLEST_NORMAL; 3],
            Self::Flushing => [SMALLEST_NORMAL, 0, 0],
            Self::Mixed => [SMALLEST_NORMAL, 0, SMALLEST_NORMAL / 2],
        };
        let found: Vec<_> = witness.read()?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        if found == expected {
            return Ok(());
        }
        Err(self.failure(format!("halving the smallest normal gives {:x?}, not {:x?}", &found[1..], &expected[1..])))
    }

    pub fn failure(self, what: String) -> Stop {
        Stop::fail(what + self.suffix())
    }

    /// For the end of a sentence about the probe.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Flushing => ", amid `.ftz` arithmetic",
            Self::Mixed => ", amid arithmetic with and without `.ftz`",
        }
    }
}
