//! What the layer does for each entry point that it does not just forward. The table says which handler serves which.

mod arguments;
pub mod arrays;
mod bitcode;
mod capture;
pub mod context;
pub mod copies;
pub mod errors;
pub mod fills;
pub mod functions;
pub mod gaps;
pub mod launch;
pub mod lookup;
pub mod modules;
pub mod nvidia;
pub mod objects;
mod shelf;
mod source;
mod translation;
pub mod waits;
