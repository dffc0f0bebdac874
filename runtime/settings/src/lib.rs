//! Where d4r's files lie in a game's folder, and what `d4r.ini` says. The shim and the `d4r` command share this.
//!
//! The DLLs read only the environment. Each key of `d4r.ini` stands for a variable, and the shim sets those that the
//! user has not. `docs/contributors/shim.md` lists them.

#![forbid(unsafe_code)]

pub mod ini;
mod keys;
mod layout;
mod values;

pub use keys::{Reading, fresh_ini, read};
pub use layout::Layout;
pub use values::{InitForm, Model, boolean, wait_limit};
