//! `d4r cost`: a row for each kernel, and each network's sums over a 4K frame.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use d4r_model::Network;
use serde_json::{Map, Value, json};

use super::options::{Format, Kernels, Layers, write_json};
use crate::Result;
use crate::cost::{FrameCost, LayerCost, Measured, limit_cycles};

/// How many opcodes `--detail` lists.
const OPCODES: usize = 24;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    kernels: Kernels,
    #[command(flatten)]
    layers: Layers,
    /// Add each instruction class and the most frequent opcodes
    #[arg(long)]
    detail: bool,
    /// How to print the results
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let folder = arguments.kernels.folder(None)?;
    let layers = arguments.layers.in_folder(&folder)?.into_iter().map(|layer| LayerCost::measure(&folder, layer));
    let layers = layers.collect::<Result<Vec<_>>>()?;
    let frames = [Network::K, Network::M].into_iter().filter_map(|network| FrameCost::new(network, &layers));
    if arguments.format == Format::Json {
        let (kernels, frames): (Value, Value) =
            (layers.iter().map(layer_json).collect(), frames.map(frame_json).collect());
        write_json(out, &json!({"format": 1, "kernels": kernels, "frames": frames}))?;
        return Ok(ExitCode::SUCCESS);
    }

    let titles = "cycles limit ratio mean vector LDS global waves VGPRs SGPRs spills scratch LDS-size /SIMD".split(' ');
    write_row(out, "layer", titles.map(String::from))?;
    for cost in &layers {
        let judged =
            [limit_cycles(cost.layer).to_string(), format!("{:.2}", cost.ratio()), cost.mean_cycles.to_string()];
        write_kernel(out, &cost.layer.to_string(), &cost.window, judged, arguments.detail)?;
        if let Some(preparation) = &cost.preparation {
            let name = if cost.keyed { "  prep, keyed" } else { "  prep" };
            write_kernel(out, name, preparation, Default::default(), arguments.detail)?;
        }
    }
    for frame @ FrameCost { network, cycles, limit_cycles, preparation_cycles } in frames {
        let ratio = frame.ratio();
        write!(out, "{network}, a 4K frame: {cycles} cycles, {ratio:.3} times the limit of {limit_cycles}; ")?;
        writeln!(out, "preparation adds {preparation_cycles}")?;
    }
    writeln!(out, "These are modelled cycles of one SIMD, not times from a card.")?;
    Ok(ExitCode::SUCCESS)
}

fn write_row(out: &mut dyn Write, name: &str, cells: impl Iterator<Item = String>) -> io::Result<()> {
    const WIDTHS: [usize; 14] = [7, 7, 5, 7, 7, 7, 7, 5, 5, 5, 6, 7, 8, 5];
    write!(out, "{name:13}")?;
    cells.zip(WIDTHS).try_for_each(|(cell, width)| write!(out, " {cell:>width$}"))?;
    writeln!(out)
}

fn write_kernel(
    out: &mut dyn Write,
    name: &str,
    measured: &Measured,
    judged: [String; 3],
    detail: bool,
) -> io::Result<()> {
    let Measured { kernel, waves, counts } = measured;
    let (pipes, spills) = (counts.pipes(), kernel.vgpr_spills + kernel.sgpr_spills);
    let cells = [measured.cycles().to_string()].into_iter().chain(judged);
    let cells = cells.chain([pipes.vector_issue, pipes.lds, pipes.global_memory].map(|cycles| cycles.to_string()));
    let resources = [*waves, kernel.vgprs, kernel.sgprs, spills, kernel.scratch_bytes, kernel.lds_bytes];
    let cells = cells.chain(resources.map(|amount| amount.to_string())).chain([measured.waves_per_simd().to_string()]);
    write_row(out, name, cells)?;
    if !detail {
        return Ok(());
    }
    for (class, count) in &counts.by_class {
        writeln!(out, "    {:32} {count:8} instructions {:8} cycles", class.name(), count * class.cycles())?;
    }
    let mut opcodes: Vec<_> = counts.by_opcode.iter().collect();
    opcodes.sort_by_key(|&(_, count)| Reverse(count));
    opcodes.iter().take(OPCODES).try_for_each(|(opcode, count)| writeln!(out, "      {opcode:30} {count:8}"))
}

fn kernel_json(measured: &Measured) -> Value {
    let Measured { kernel, waves, counts } = measured;
    let classes = counts
        .by_class
        .iter()
        .map(|(class, count)| (class.name().into(), json!({"instructions": count, "cycles": count * class.cycles()})));
    let pipes = counts.pipes();
    json!({
        "name": kernel.name,
        "cycles": measured.cycles(),
        "pipes": {"vector_issue": pipes.vector_issue, "lds": pipes.lds, "global_memory": pipes.global_memory},
        "classes": classes.collect::<Map<_, _>>(),
        "opcodes": counts.by_opcode,
        "waves": waves,
        "waves_per_simd": measured.waves_per_simd(),
        "vgprs": kernel.vgprs,
        "sgprs": kernel.sgprs,
        "vgpr_spills": kernel.vgpr_spills,
        "sgpr_spills": kernel.sgpr_spills,
        "scratch_bytes": kernel.scratch_bytes,
        "lds_bytes": kernel.lds_bytes,
    })
}

fn layer_json(cost: &LayerCost) -> Value {
    let mut value = kernel_json(&cost.window);
    value["limit_cycles"] = limit_cycles(cost.layer).into();
    value["ratio"] = cost.ratio().into();
    value["mean_cycles"] = cost.mean_cycles.into();
    if let Some(preparation) = &cost.preparation {
        value["preparation"] = kernel_json(preparation);
        value["preparation"]["keyed"] = cost.keyed.into();
    }
    value
}

fn frame_json(frame: FrameCost) -> Value {
    json!({
        "network": frame.network.to_string(),
        "cycles": frame.cycles,
        "limit_cycles": frame.limit_cycles,
        "ratio": frame.ratio(),
        "preparation_cycles": frame.preparation_cycles,
    })
}
