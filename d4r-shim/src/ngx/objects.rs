//! The parameter objects that the shim hands out, and what the capability object holds.

use std::sync::{LazyLock, Mutex};

use d4r_ngx::{Object, Parameters, ParametersRef, Pointer, Status, key};

use super::{Raw, locked};
use crate::failure::{Failure, Result};

#[expect(clippy::vec_box, reason = "callers hold the objects' addresses")]
static OBJECTS: Mutex<Vec<Box<Object>>> = Mutex::new(Vec::new());

/// The one object of `GetParameters`, which nobody destroys.
static SHARED: LazyLock<Box<Object>> = LazyLock::new(Object::new);

pub fn shared(capabilities: Capabilities) -> Raw {
    SHARED.with(|&parameters| capabilities.write(parameters));
    SHARED.as_raw()
}

/// A new object, which lives until [`destroy`].
pub fn allocate(capabilities: Option<Capabilities>) -> Raw {
    let mut objects = locked(&OBJECTS);
    let object = objects.push_mut(Object::new());
    capabilities.inspect(|capabilities| object.with(|&parameters| capabilities.write(parameters)));
    object.as_raw()
}

pub fn destroy(raw: Raw) -> Result<()> {
    let mut objects = locked(&OBJECTS);
    let index = objects.iter().position(|object| object.as_raw() == raw);
    objects.swap_remove(index.ok_or_else(|| Failure::invalid("the object is not one of the shim's"))?);
    Ok(())
}

/// Frees what the objects hold. They stay, because OptiScaler reads one as it destroys it, also after a shutdown.
pub fn empty_all() {
    locked(&OBJECTS).iter().chain([&*SHARED]).for_each(|object| object.with(|parameters| parameters.reset()));
}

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
    pub fn read(from: Parameters) -> Result<Self> {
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

    fn write(&self, to: ParametersRef) {
        Self::WHEN_AVAILABLE.into_iter().for_each(|(key, value)| to.set(key, value));
        for index in 0..2 {
            self.driver_version[index].inspect(|&part| to.set(key::MIN_DRIVER_VERSION[index], part));
            self.callbacks[index].inspect(|&callback| to.set(key::CALLBACKS[index], callback));
        }
    }
}
