//! The options that a gate's process gets too.

use std::num::NonZeroU16;

use clap::Args;
use d4r_settings::Model;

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
    /// The preset of the four frames: K, M, E or L [default: as d4r.ini has it with --game, or K]
    #[arg(long, value_name = "NAME")]
    pub model: Option<Model>,
    /// Also run the frames with translated kernels, and compare the pictures
    #[arg(long)]
    pub compare: bool,
    /// Use native kernels even if the DLSS version is not a known one
    #[arg(long)]
    pub force: bool,
}

impl Options {
    /// The same options as a command line.
    pub fn arguments(&self) -> Vec<String> {
        let Self { layers, case, size: [width, height], rounds, model, compare: _, force } = self;
        let mut line = vec![format!("--size={width}x{height}"), format!("--rounds={rounds}")];
        line.extend(model.map(|model| format!("--model={model}")));
        line.extend(force.then(|| "--force".into()));
        line.extend(layers.names().iter().map(|name| format!("--layer={name}")));
        line.extend(case.iter().map(|text| format!("--case={text}")));
        line
    }
}
