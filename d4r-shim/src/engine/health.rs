//! What a feature's past frames mean for its next ones.
//!
//! A submission has no result code, so a frame's failure is kept for the game's next `EvaluateFeature`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::SeqCst};

use d4r_ngx::Status;

use crate::failure::{Failure, Result};
use crate::locked;

/// After this many reports with no good frame between them, the last one stays. Otherwise every other frame would be
/// accepted, and show an old picture.
const STRIKES: u32 = 3;

/// One feature's record.
#[derive(Default)]
pub struct Health {
    is_warm: AtomicBool,
    gaps: AtomicU64,
    strikes: AtomicU32,
    trouble: Mutex<Trouble>,
}

#[derive(Default)]
struct Trouble {
    unreported: Option<Failure>,
    /// DLSS takes only some sizes, and the game may well go back to one of those.
    refused: BTreeMap<[u32; 2], Failure>,
}

impl Health {
    /// Whether a frame has come through, so that its kernels are translated.
    pub fn is_warm(&self) -> bool {
        self.is_warm.load(SeqCst)
    }

    /// Notes a good frame, and says whether it was the first.
    pub fn succeed(&self) -> bool {
        self.strikes.store(0, SeqCst);
        !self.is_warm.swap(true, SeqCst)
    }

    /// Notes that a frame of this size has failed after its `EvaluateFeature` returned.
    pub fn fail(&self, size: [u32; 2], failure: &Failure) {
        self.skip();
        let mut trouble = locked(&self.trouble);
        trouble.unreported.get_or_insert_with(|| failure.clone().after("an earlier frame failed"));
        if failure.status == Status::INVALID_PARAMETER {
            trouble.refused.insert(size, failure.clone().after("a frame of this size was refused"));
        }
    }

    /// Notes a frame that DLSS does not see.
    pub fn skip(&self) {
        self.gaps.fetch_add(1, SeqCst);
    }

    /// Counts the frames that DLSS has not seen. Where it differs between two frames, the history no longer fits.
    pub fn gaps(&self) -> u64 {
        self.gaps.load(SeqCst)
    }

    /// Fails if there is a failure to report, or if a frame of this size cannot run.
    pub fn check(&self, size: [u32; 2]) -> Result<()> {
        let mut trouble = locked(&self.trouble);
        let Some(failure) = trouble.unreported.take() else {
            return trouble.refused.get(&size).cloned().map_or(Ok(()), Err);
        };
        if failure.status != Status::INVALID_PARAMETER && self.strikes.fetch_add(1, SeqCst) >= STRIKES - 1 {
            trouble.unreported = Some(failure.clone());
        }
        Err(failure)
    }
}
