//! `d4r bench`: the time of each launch of a frame beside its estimate, and each network's sum.

use std::io::Write;
use std::num::{NonZeroU32, NonZeroUsize};
use std::process::ExitCode;

use clap::Args;
use d4r_model::Network;
use d4r_sim::Chip;
use serde_json::json;

use super::options::{Format, Kernels, Layers, card_name, milliseconds, optional_ms, picture_size, write_json};
use crate::bench::{self, Timing};
use crate::device::Gpu;
use crate::estimate::{Card, LayerTrace};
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
    /// How many batches of each launch are timed
    #[arg(long, value_name = "N", default_value = "50", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// The launches in a batch [default: enough for 2 ms, and 64 at most]
    #[arg(long, value_name = "N")]
    batch: Option<NonZeroU32>,
    /// The card that the estimate is for [default: the listed one that is nearest to yours]
    #[arg(long, value_name = "NAME", value_parser = card_name)]
    card: Option<Card>,
    /// How to print the results
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let gpu = Gpu::open()?;
    let folder = arguments.kernels.on(&gpu)?;
    let layers = arguments.layers.in_folder(&folder)?;
    let rounds = NonZeroUsize::new(arguments.rounds.into()).ok_or_else(|| Error::Usage("no rounds".into()))?;
    let chip = gpu.identity().target().and_then(|target| Chip::named(&target.to_string()));
    let card = arguments.card.unwrap_or_else(|| Card::nearest(chip.unwrap_or_default()));
    let (as_text, [width, height]) = (arguments.format == Format::Text, arguments.size);
    let mut line = |text: String| if as_text { writeln!(out, "{text}") } else { Ok(()) };
    let row = |[layer, tokens, median, least, most, preparation, batch, estimate]: [&str; 8]| {
        format!("{layer:12} {tokens:16} {median:>9} {least:>9} {most:>9} {preparation:>12} {batch:>5} {estimate:>9}")
    };
    line(format!("{}, {width}x{height}, {rounds} rounds; times in ms", gpu.identity()))?;
    line(row(["layer", "tokens", "median", "least", "most", "preparation", "batch", "estimate"]))?;

    let (mut launches, mut frames) = (Vec::new(), Vec::new());
    for network in [Network::K, Network::M] {
        let steps = network.frame(bench::network_size(network, arguments.size), 0);
        let (mut timed, mut sum, mut preparations, mut estimates) = (0, 0.0, 0.0, Some(0.0));
        for step in steps.iter().filter(|step| layers.contains(&step.layer)) {
            let (Timing { median, least, most, preparation }, batch) =
                bench::time_batches(&gpu, &folder, step, rounds, arguments.batch)?;
            let ([median, least, most], preparation) =
                ([median, least, most].map(milliseconds), preparation.map(milliseconds));
            // A measurement is worth having even of a kernel that the simulator refuses.
            let estimate = LayerTrace::measure(&folder, step.layer).and_then(|trace| trace.estimate(&card, step.shape));
            let estimate = estimate.inspect_err(|error| eprintln!("warning: {} has no estimate: {error}", step.layer));
            let estimate = estimate.ok().map(|estimate| milliseconds(estimate.time));
            (timed, sum, preparations) = (timed + 1, sum + median, preparations + preparation.unwrap_or(0.0));
            estimates = estimates.zip(estimate).map(|(sum, estimate)| sum + estimate);
            let [a, b, c, d, e] = [Some(median), Some(least), Some(most), preparation, estimate].map(optional_ms);
            line(row([&step.layer.to_string(), &step.shape.to_string(), &a, &b, &c, &d, &batch.to_string(), &e]))?;
            launches.push(json!({
                "name": step.layer.entry(), "tokens": [step.shape.width, step.shape.height],
                "median_ms": median, "least_ms": least, "most_ms": most, "preparation_ms": preparation,
                "batch": batch, "estimated_ms": estimate,
            }));
        }
        if timed == steps.len() {
            let beside =
                estimates.map(|estimate| format!("; {:.2} times the estimate of {estimate:.3}", sum / estimate));
            let beside = beside.unwrap_or_default();
            line(format!("{network}: {sum:.3} ms a frame, and {preparations:.3} ms of preparation{beside}"))?;
            frames.push(json!({"network": network.to_string(), "ms": sum, "preparation_ms": preparations, "estimated_ms": estimates}));
        }
    }
    line(format!("The estimate is a model's, for the {}. A report of this table helps to calibrate it.", card.name))?;
    if !as_text {
        let device = gpu.identity().to_string();
        let report = json!({
            "format": 1, "device": device, "size": arguments.size, "rounds": rounds, "estimated_card": card.name,
            "launches": launches, "frames": frames,
        });
        write_json(out, &report)?;
    }
    Ok(ExitCode::SUCCESS)
}
