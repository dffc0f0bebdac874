//! What the core offers, as the shim passes it on to the game.

use d4r_ngx::{ParametersRef, Pointer, Status, key};

use crate::failure::{Failure, Result};

/// What the core said about DLSS, once it has said that DLSS is available.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    driver_version: [Option<u32>; 2],
    callbacks: [Option<Pointer>; 2],
}

impl Capabilities {
    const WHEN_AVAILABLE: [(&std::ffi::CStr, i32); 3] =
        [(key::AVAILABLE, 1), (key::FEATURE_INIT_RESULT, 1), (key::NEEDS_UPDATED_DRIVER, 0)];

    /// Fails if the core's object says that DLSS cannot run.
    pub fn read(from: ParametersRef) -> Result<Self> {
        let said = Self::WHEN_AVAILABLE.map(|(key, _)| from.get::<i32>(key));
        if said != Self::WHEN_AVAILABLE.map(|(_, value)| Some(value)) {
            let [available, result, outdated] = said.map(|value| value.unwrap_or(0));
            let result = Status(result as u32);
            return Err(Failure::new(
                if outdated == 0 { Status::FEATURE_NOT_SUPPORTED } else { Status::OUT_OF_DATE },
                format!(
                    "the core has no DLSS: Available={available}, FeatureInitResult={result}, NeedsUpdatedDriver={outdated}"
                ),
            ));
        }
        Ok(Self {
            driver_version: key::MIN_DRIVER_VERSION.map(|key| from.get(key)),
            callbacks: key::CALLBACKS.map(|key| from.get(key)),
        })
    }

    pub fn write(&self, to: ParametersRef) {
        Self::WHEN_AVAILABLE.into_iter().for_each(|(key, value)| to.set(key, value));
        for index in 0..2 {
            self.driver_version[index].inspect(|&part| to.set(key::MIN_DRIVER_VERSION[index], part));
            self.callbacks[index].inspect(|&callback| to.set(key::CALLBACKS[index], callback));
        }
    }
}
