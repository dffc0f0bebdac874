//! What every other part stands on: files, hashes, child processes, errors and reports.

pub mod digest;
pub mod disk;
pub mod error;
pub(crate) mod http;
pub mod process;
pub mod report;
pub mod runs;
