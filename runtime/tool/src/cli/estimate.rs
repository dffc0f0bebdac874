//! The part of `d4r cost` that `--card` adds: an estimated time for each launch of a frame, beside any published one.

use std::io::{self, Write};

use d4r_model::{Network, Step};
use serde_json::{Map, Value, json};

use super::options::{milliseconds, optional_ms};
use crate::Result;
use crate::bench::network_size;
use crate::estimate::published::Published;
use crate::estimate::{Card, LayerTrace, StepEstimate};

struct Frame {
    network: Network,
    launches: Vec<(Step, StepEstimate)>,
    /// The sum, if the folder has all the network's layers.
    milliseconds: Option<f64>,
    published: Option<&'static Published>,
}

pub struct Report {
    card: Card,
    size: [u32; 2],
    frames: Vec<Frame>,
}

impl Frame {
    fn published(&self, step: &Step) -> Option<f64> {
        self.published?.layer(step.layer)
    }
}

impl Report {
    pub fn new(card: Card, size: [u32; 2], traces: &[LayerTrace]) -> Result<Self> {
        let frame = |network: Network| {
            let size = network_size(network, size);
            let (steps, mut launches) = (network.frame(size, 0), Vec::<(Step, StepEstimate)>::new());
            for step in &steps {
                let Some(trace) = traces.iter().find(|trace| trace.layer() == step.layer) else { continue };
                let twin = launches.iter().find(|(other, _)| (other.layer, other.shape) == (step.layer, step.shape));
                launches
                    .push((*step, twin.map_or_else(|| trace.estimate_step(&card, step, &steps), |twin| Ok(twin.1))?));
            }
            let sum = milliseconds(launches.iter().map(|(_, estimate)| estimate.time()).sum());
            let milliseconds = (launches.len() == steps.len()).then_some(sum);
            Ok(Frame { network, launches, milliseconds, published: Published::find(&card, network, size) })
        };
        Ok(Self { card, size, frames: [Network::K, Network::M].into_iter().map(frame).collect::<Result<_>>()? })
    }

    pub fn write(&self, out: &mut dyn Write, detail: bool) -> io::Result<()> {
        let (Card { name, simds, gigahertz, gigabytes_a_second, .. }, [width, height]) = (self.card, self.size);
        writeln!(
            out,
            "\n{name} ({simds} SIMDs, {gigahertz} GHz, {gigabytes_a_second} GB/s), {width}x{height}; times in ms"
        )?;
        let titles = ["layer", "tokens", "estimate", "published", "bound", "windows/WGP", "at once"];
        let mut row = |[layer, tokens, estimate, published, bound, groups, resident]: [&str; 7], path: &str| {
            writeln!(
                out,
                "{layer:12} {tokens:16} {estimate:>9} {published:>9} {bound:>8} {groups:>11} {resident:>7}{path}"
            )
        };
        row(titles, if detail { "  a first wave's cycles" } else { "" })?;
        for frame in &self.frames {
            for (step, estimate @ StepEstimate { main, .. }) in &frame.launches {
                let cells = [
                    step.layer.to_string(),
                    step.shape.to_string(),
                    optional_ms(Some(milliseconds(estimate.time()))),
                    optional_ms(frame.published(step)),
                    (if main.memory > main.compute { "memory" } else { "compute" }).into(),
                    main.groups_each.to_string(),
                    main.resident.to_string(),
                ];
                let path = main.path.parts().map(|(name, cycles)| format!("  {name} {cycles}")).concat();
                row(cells.each_ref().map(String::as_str), if detail { &path } else { "" })?;
            }
        }
        for frame in self.frames.iter().filter(|frame| !frame.launches.is_empty()) {
            if let Some(sum) = frame.milliseconds {
                writeln!(out, "{}: an estimated {sum:.3} ms a frame", frame.network)?;
            }
            if let Some(Published { frame: sum, source, .. }) = frame.published {
                writeln!(
                    out,
                    "{}: the times that countervolts/d4r published come to {sum} ms, for {source}",
                    frame.network
                )?;
            }
        }
        if !self.card.has_wmma() {
            writeln!(
                out,
                "d4r does not support RDNA2. This is RDNA3's code, with dot products in place of each WMMA."
            )?;
        }
        writeln!(out, "These are estimates from a model, not times from a card.")
    }

    pub fn json(&self) -> Value {
        let launches = self.frames.iter().flat_map(|frame| {
            frame.launches.iter().map(move |(step, estimate @ StepEstimate { main, .. })| {
                let path: Map<_, _> =
                    main.path.parts().into_iter().map(|(name, cycles)| (name.into(), cycles.into())).collect();
                json!({
                    "name": step.layer.entry(), "tokens": [step.shape.width, step.shape.height],
                    "estimated_ms": milliseconds(estimate.time()), "published_ms": frame.published(step),
                    "compute_ms": milliseconds(main.compute), "memory_ms": milliseconds(main.memory),
                    "preparation_ms": estimate.preparation.map(milliseconds),
                    "groups_each": main.groups_each, "resident_groups": main.resident, "path": path,
                })
            })
        });
        let frames = self.frames.iter().filter(|frame| frame.milliseconds.is_some()).map(|frame| {
            let published = frame.published.map(|published| published.frame);
            json!({"network": frame.network.to_string(), "estimated_ms": frame.milliseconds, "published_ms": published})
        });
        let Card { name, target, .. } = self.card;
        json!({
            "card": name, "target": target, "supported": self.card.has_wmma(), "size": self.size,
            "launches": launches.collect::<Value>(), "frames": frames.collect::<Value>(),
        })
    }
}
