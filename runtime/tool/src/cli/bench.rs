//! `d4r bench`: the time of each launch of a frame, and each network's sum.

use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use d4r_model::Network;
use serde_json::json;

use super::options::{Format, Kernels, Layers, picture_size, write_json};
use crate::bench::{self, Timing};
use crate::device::Gpu;
use crate::{Error, Result};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    kernels: Kernels,
    #[command(flatten)]
    layers: Layers,
    /// The output picture in pixels; M gets a render of half that size
    #[arg(long, value_name = "WxH", default_value = "3840x2160", value_parser = picture_size)]
    size: [u32; 2],
    /// How often each launch is timed
    #[arg(long, value_name = "N", default_value = "50", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How to print the results
    #[arg(long, default_value = "text")]
    format: Format,
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let gpu = Gpu::open()?;
    let folder = arguments.kernels.folder(Some(&gpu))?;
    let layers = arguments.layers.in_folder(&folder)?;
    let rounds = NonZeroUsize::new(arguments.rounds.into()).ok_or_else(|| Error::Usage("no rounds".into()))?;
    let (as_text, [width, height]) = (arguments.format == Format::Text, arguments.size);
    if as_text {
        writeln!(out, "{}, {width}x{height}, {rounds} rounds; times in ms", gpu.identity())?;
        writeln!(
            out,
            "{:12} {:16} {:>9} {:>9} {:>9} {:>12}",
            "layer", "tokens", "median", "least", "most", "preparation"
        )?;
    }

    let (mut launches, mut frames) = (Vec::new(), Vec::new());
    for network in [Network::K, Network::M] {
        let size = bench::network_size(network, arguments.size);
        let (steps, mut timed, mut sum, mut preparations) = (network.frame(size, 0), 0, 0.0, 0.0);
        for step in steps.iter().filter(|step| layers.contains(&step.layer)) {
            let Timing { median, least, most, preparation } = bench::time(&gpu, &folder, step, rounds)?;
            let ([median, least, most], preparation) =
                ([median, least, most].map(milliseconds), preparation.map(milliseconds));
            (timed, sum, preparations) = (timed + 1, sum + median, preparations + preparation.unwrap_or(0.0));
            if as_text {
                let (shape, preparation) =
                    (step.shape.to_string(), preparation.map_or("-".into(), |ms| format!("{ms:.4}")));
                writeln!(out, "{:12} {shape:16} {median:9.4} {least:9.4} {most:9.4} {preparation:>12}", step.layer)?;
            }
            launches.push(json!({
                "name": step.layer.entry(), "tokens": [step.shape.width, step.shape.height],
                "median_ms": median, "least_ms": least, "most_ms": most, "preparation_ms": preparation,
            }));
        }
        if timed == steps.len() {
            if as_text {
                writeln!(out, "{network}: {sum:.3} ms a frame, and {preparations:.3} ms of preparation")?;
            }
            frames.push(json!({"network": network.to_string(), "ms": sum, "preparation_ms": preparations}));
        }
    }
    if !as_text {
        let device = gpu.identity().to_string();
        let report = json!({
            "format": 1, "device": device, "size": arguments.size, "rounds": rounds,
            "launches": launches, "frames": frames,
        });
        write_json(out, &report)?;
    }
    Ok(ExitCode::SUCCESS)
}
