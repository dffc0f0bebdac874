//! Making a release of a built dist ([`dist`]), and checking one afterwards ([`proof`]).

pub mod dist;
pub mod proof;
