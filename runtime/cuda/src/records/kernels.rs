//! Modules and their kernels, translated or native.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use d4r_cuda_api::abi::Handle;
use d4r_hip::native::Rules;
use d4r_hip::{Geometry, Kernel};
use d4r_ptx::Entry;

use super::registry::lock;
use crate::error::Result;

/// The kernels that can be launched, by name.
pub struct Module(pub BTreeMap<String, (Handle, Arc<Function>)>);

pub struct Function {
    pub entry: Entry,
    pub native: Option<Native>,
    pub is_captured: bool,
}

pub struct Native {
    pub kernel: Kernel,
    pub preparation: Option<Kernel>,
    pub rules: Mutex<Rules>,
}

impl Native {
    pub fn launch(&self, asked: Geometry, stream: Handle, block: &[u8]) -> Result {
        // SAFETY: ZLUDA's streams are HIP's, and the caller vouches for the stream and for what the block points at.
        let queue = |kernel: &Kernel, geometry| unsafe { kernel.launch_on_foreign(geometry, stream.0, block) };
        // Held over both launches, so that another thread's preparation is not queued between them.
        let mut rules = lock(&self.rules);
        if let Some(preparation) = &self.preparation {
            rules.prepare(block, |geometry| queue(preparation, geometry))?;
        }
        Ok(queue(&self.kernel, rules.geometry(asked))?)
    }

    pub fn expire(&self, keys: &Range<u64>) {
        lock(&self.rules).expire(keys);
    }
}
