//! Keeps a stack current: which releases are newer, whether the series takes them, and whether they build.
//!
//! A `Move` is worked out in memory, and a [`Workshop`] builds it in a copy of the project. Only `update` changes the
//! project, in one transaction after its last build.

pub mod bisect;
mod changes;
mod copy;
mod moves;
pub mod outdated;
mod request;
pub mod update;
mod work;
mod workshop;

pub use self::changes::Changes;
pub use self::moves::{Cause, Obstacle};
pub use self::workshop::{Check, Start, Workshop, remove_workshop, tree_with_work, try_revision};
