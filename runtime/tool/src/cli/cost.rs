//! `d4r cost`: a row for each kernel, each network's sums over a 4K frame, and with `--card` estimated times.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use d4r_model::Network;
use serde_json::{Map, Value, json};

use super::estimate::Report;
use super::options::{Format, Kernels, Layers, card_name, picture_size, write_json};
use crate::Result;
use crate::cost::{FrameCost, LayerCost, Measured};
use crate::estimate::{Card, LayerTrace};

/// How many opcodes `--detail` lists.
const OPCODES: usize = 24;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    kernels: Kernels,
    #[command(flatten)]
    layers: Layers,
    /// Also estimate each launch's time on this card, such as "RX 9070 XT" or 780M
    #[arg(long, value_name = "NAME", value_parser = card_name)]
    card: Option<Card>,
    /// The output picture of that estimate; M gets a render of half that size
    #[arg(long, value_name = "WxH", default_value = "3840x2160", value_parser = picture_size, requires = "card")]
    size: [u32; 2],
    /// Add each instruction class, the most frequent opcodes, where banks conflict, and a wave's path
    #[arg(long)]
    detail: bool,
    /// How to print the results
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let folder = arguments.kernels.folder(arguments.card.map(|card| card.chip()).unwrap_or_default())?;
    let chosen = arguments.layers.in_folder(&folder)?;
    let traces = chosen.iter().map(|&layer| LayerTrace::measure(&folder, layer)).collect::<Result<Vec<_>>>()?;
    let estimate = arguments.card.map(|card| Report::new(card, arguments.size, &traces)).transpose()?;
    let layers = chosen.iter().map(|&layer| LayerCost::measure(&folder, layer)).collect::<Result<Vec<_>>>()?;
    let frames = [Network::K, Network::M].into_iter().filter_map(|network| FrameCost::new(network, &layers));
    if arguments.format == Format::Json {
        let (kernels, frames): (Value, Value) =
            (layers.iter().zip(&traces).map(layer_json).collect(), frames.map(frame_json).collect());
        let mut report = json!({"format": 1, "kernels": kernels, "frames": frames});
        if let Some(estimate) = estimate {
            report["estimate"] = estimate.json();
        }
        write_json(out, &report)?;
        return Ok(ExitCode::SUCCESS);
    }

    let titles = "cycles limit ratio mean vector LDS global waves VGPRs SGPRs spills scratch LDS-size /SIMD conflicts"
        .split(' ');
    write_row(out, "layer", titles.map(String::from))?;
    for (cost, trace) in layers.iter().zip(&traces) {
        let judged = [cost.limit_cycles().to_string(), format!("{:.2}", cost.ratio()), cost.mean_cycles.to_string()];
        write_kernel(
            out,
            &cost.layer.to_string(),
            &cost.window,
            judged,
            Some(trace.conflict_cycles()),
            arguments.detail,
        )?;
        for (address, cycles) in trace.conflicts().into_iter().filter(|_| arguments.detail) {
            writeln!(out, "    bank conflicts at {address:<#14x} {cycles:8} cycles")?;
        }
        if let Some(preparation) = &cost.preparation {
            let name = if cost.keyed { "  prep, keyed" } else { "  prep" };
            write_kernel(out, name, preparation, Default::default(), None, arguments.detail)?;
        }
    }
    for frame @ FrameCost { network, cycles, limit_cycles, preparation_cycles } in frames {
        let ratio = frame.ratio();
        write!(out, "{network}, a 4K frame: {cycles} cycles, {ratio:.3} times the limit of {limit_cycles}; ")?;
        writeln!(out, "preparation adds {preparation_cycles}")?;
    }
    writeln!(out, "These are modelled cycles of one SIMD, not times from a card.")?;
    estimate.map(|estimate| estimate.write(out, arguments.detail)).transpose()?;
    Ok(ExitCode::SUCCESS)
}

fn write_row(out: &mut dyn Write, name: &str, cells: impl Iterator<Item = String>) -> io::Result<()> {
    const WIDTHS: [usize; 15] = [7, 7, 5, 7, 7, 7, 7, 5, 5, 5, 6, 7, 8, 5, 9];
    write!(out, "{name:13}")?;
    cells.zip(WIDTHS).try_for_each(|(cell, width)| write!(out, " {cell:>width$}"))?;
    writeln!(out)
}

fn write_kernel(
    out: &mut dyn Write,
    name: &str,
    measured: &Measured,
    judged: [String; 3],
    conflicts: Option<u64>,
    detail: bool,
) -> io::Result<()> {
    let Measured { kernel, waves, counts } = measured;
    let (pipes, spills) = (measured.pipes(), kernel.vgpr_spills + kernel.sgpr_spills);
    let cells = [measured.cycles().to_string()].into_iter().chain(judged);
    let cells = cells.chain([pipes.vector_issue, pipes.lds, pipes.global_memory].map(|cycles| cycles.to_string()));
    let resources = [*waves, kernel.vgprs, kernel.sgprs, spills, kernel.scratch_bytes, kernel.lds_bytes];
    let cells = cells.chain(resources.map(|amount| amount.to_string())).chain([measured.waves_per_simd().to_string()]);
    write_row(out, name, cells.chain(conflicts.map(|cycles| cycles.to_string())))?;
    if !detail {
        return Ok(());
    }
    for (class, count) in &counts.by_class {
        writeln!(
            out,
            "    {:32} {count:8} instructions {:8} cycles",
            class.name(),
            count * class.cycles_on(measured.family())
        )?;
    }
    let mut opcodes: Vec<_> = counts.by_opcode.iter().collect();
    opcodes.sort_by_key(|&(_, count)| Reverse(count));
    opcodes.iter().take(OPCODES).try_for_each(|(opcode, count)| writeln!(out, "      {opcode:30} {count:8}"))
}

fn kernel_json(measured: &Measured) -> Value {
    let Measured { kernel, waves, counts } = measured;
    let classes = counts.by_class.iter().map(|(class, count)| {
        (class.name().into(), json!({"instructions": count, "cycles": count * class.cycles_on(measured.family())}))
    });
    let pipes = measured.pipes();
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

fn layer_json((cost, trace): (&LayerCost, &LayerTrace)) -> Value {
    let mut value = kernel_json(&cost.window);
    value["limit_cycles"] = cost.limit_cycles().into();
    value["target"] = cost.window.kernel.chip().name().into();
    value["lds_conflict_cycles"] = trace.conflict_cycles().into();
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
