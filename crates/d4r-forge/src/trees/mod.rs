//! The prepared trees in `build/src`, and the commands that carry work between them and the series.

pub mod bump;
pub mod export;
pub mod fetch;
pub mod gitlink;
pub mod history;
pub mod prepare;
pub mod sequel;
pub mod undo;
