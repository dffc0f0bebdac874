//! The states that a harness can state for its textures, in the keys `D4R.NAME.State`.

use std::ffi::CString;

use d4r_ngx::ParametersRef;

use super::recording::ResourceState;
use crate::request::Role;

impl Role {
    /// The resource's state, if the caller has stated it.
    pub fn stated(&self, from: ParametersRef) -> Option<ResourceState> {
        let get = |end| from.get::<u32>(&CString::new(format!("D4R.{}.State{end}", self.name)).ok()?);
        if get(".Enhanced").is_some_and(|enhanced| enhanced != 0) {
            return Some(ResourceState::Enhanced {
                layout: get(".Layout").unwrap_or(0),
                access: get(".Access").unwrap_or(0),
            });
        }
        get("").map(ResourceState::Legacy)
    }
}
