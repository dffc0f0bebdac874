//! Proof about a dist: that it is whole (`verify`), how it differs from another (`diff`), and that it can be made again
//! ([`reproduce`]). The first two need only the dist, which they treat as untrusted: no name in it becomes a path.

mod contents;
mod diff;
mod explain;
mod inputs;
pub mod reproduce;
mod verify;

pub use self::contents::Contents;
pub use self::diff::diff;
pub use self::verify::verify;
