//! Pins upstream sources, applies patch series, and builds a reproducible dist.
//!
//! Each part uses only those above it, which a test checks:
//!
//! | Part | Is for |
//! |---|---|
//! | [`system`] | files, hashes, child processes, errors and reports |
//! | [`manifest`] | `manifest.toml`, checked |
//! | [`project`] | a manifest in its folder, the cache, and changes that happen whole or not at all |
//! | [`sources`] | from a pin to a snapshot of its files; upstream's history |
//! | [`series`] | patches, applied and audited in memory |
//! | [`trees`] | the prepared trees: `prepare`, `export` and `bump` |
//! | [`builds`] | components, their results, and `dist/PROFILE` |
//! | [`releases`] | `dist`, `verify`, `diff` and `reproduce` |
//! | [`updates`] | `outdated`, `try`, `bisect` and `update` |
//! | [`cli`] | the command line and the terminal |
//!
//! The library prints nothing. It reports to the [`system::report::Sink`] that its caller supplies.

pub mod builds;
pub mod cli;
pub mod manifest;
pub mod project;
pub mod releases;
pub mod series;
pub mod sources;
pub mod system;
pub mod trees;
pub mod updates;

// The paths that release 0.1.0 gave these modules.
#[doc(hidden)]
pub use self::{
    builds as build,
    builds::{clean, layout as dist, status},
    project::{cache, transaction},
    releases::{dist as release, proof},
    series::{audit, init, patched},
    sources as source,
    sources::store,
    system::{digest, disk, error, process},
    trees::{bump, export, fetch, gitlink, prepare},
};

#[doc(hidden)]
pub mod report {
    pub use crate::cli::terminal::{data, set_quiet, shows_bars};
    pub use crate::system::report::*;
}
