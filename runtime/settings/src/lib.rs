//! d4r's settings, and where its files lie in a game's folder. The DLLs and the `d4r` command share this.
//!
//! One table names and types every variable and every key of `d4r.ini`, and [`Settings::load`] reads them.
//! `docs/contributors/settings.md` is the manual.

#![forbid(unsafe_code)]

mod file;
pub mod ini;
mod layout;
mod load;
mod table;
mod tally;
mod values;

pub use file::{Reading, fresh_ini, read};
pub use layout::Layout;
pub use table::{Key, Row, Settings, TABLE, variable};
pub use tally::Tally;
pub use values::{InitForm, Model, boolean, wait_limit};
