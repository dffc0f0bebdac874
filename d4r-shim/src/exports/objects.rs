//! The parameter objects that the shim hands out.

use std::sync::{LazyLock, Mutex};

use d4r_ngx::Object;

use super::Raw;
use crate::engine::dlss::Capabilities;
use crate::failure::{Failure, Result};
use crate::locked;

#[expect(clippy::vec_box, reason = "callers hold the objects' addresses")]
static OBJECTS: Mutex<Vec<Box<Object>>> = Mutex::new(Vec::new());

/// The one object of `GetParameters`, which nobody destroys.
static SHARED: LazyLock<Box<Object>> = LazyLock::new(Object::new);

pub fn shared(capabilities: Capabilities) -> Raw {
    capabilities.write(SHARED.parameters());
    SHARED.as_raw()
}

/// A new object, which lives until [`destroy`].
pub fn allocate(capabilities: Option<Capabilities>) -> Raw {
    let mut objects = locked(&OBJECTS);
    let object = objects.push_mut(Object::new());
    capabilities.inspect(|capabilities| capabilities.write(object.parameters()));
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
    locked(&OBJECTS).iter().chain([&*SHARED]).for_each(|object| object.parameters().reset());
}
