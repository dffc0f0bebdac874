//! The options that a gate's process gets too.

use std::num::NonZeroU16;

use clap::Args;

use crate::cli::options::{Layers, picture_size};

/// What the user chose, apart from files and gates.
#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub layers: Layers,
    /// Only the K and M cases whose name holds TEXT
    #[arg(long, value_name = "TEXT")]
    pub case: Option<String>,
    /// The output picture for which K and M are timed
    #[arg(long, value_name = "WxH", default_value = "3840x2160", value_parser = picture_size)]
    pub size: [u32; 2],
    /// How often each launch of K and M is timed
    #[arg(long, value_name = "N", default_value = "20")]
    pub rounds: NonZeroU16,
}

impl Options {
    /// The same options as a command line.
    pub fn arguments(&self) -> Vec<String> {
        let Self { layers, case, size: [width, height], rounds } = self;
        let mut line = vec![format!("--size={width}x{height}"), format!("--rounds={rounds}")];
        line.extend(layers.names().iter().map(|name| format!("--layer={name}")));
        line.extend(case.iter().map(|text| format!("--case={text}")));
        line
    }
}
