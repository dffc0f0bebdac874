//! Options that several commands share.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use d4r_hip::native;
use d4r_model::Layer;
use d4r_sim::{Chip, CodeObject};

use crate::device::{Device, Gpu, MatrixMode, Simulator};
use crate::estimate::Card;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn write_json(out: &mut dyn Write, value: &serde_json::Value) -> io::Result<()> {
    writeln!(out, "{value:#}")
}

pub fn picture_size(text: &str) -> Result<[u32; 2], String> {
    let pixels = |text: &str| text.parse().ok().filter(|pixels| (128..=8192).contains(pixels));
    let size = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([pixels(width)?, pixels(height)?]));
    size.ok_or_else(|| "expected a size such as 2560x1440, from 128 to 8192 each way".into())
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// A cell of a table of times.
pub fn optional_ms(milliseconds: Option<f64>) -> String {
    milliseconds.map_or("-".into(), |ms| format!("{ms:.4}"))
}

pub fn card_name(name: &str) -> Result<Card, String> {
    Card::named(name)
        .ok_or_else(|| format!("the cards are {}", Vec::from_iter(Card::ALL.iter().map(|card| card.name)).join(", ")))
}

pub fn chip_name(name: &str) -> Result<Chip, String> {
    Chip::named(&name.to_lowercase()).ok_or_else(|| {
        format!("the simulator runs {}", Vec::from_iter(Chip::ALL.iter().map(|chip| chip.name())).join(", "))
    })
}

#[derive(Args)]
pub struct Kernels {
    /// The folder with NAME.hsaco [default: this dist's folder for the target]
    #[arg(long, value_name = "DIR")]
    pub kernels: Option<PathBuf>,
}

impl Kernels {
    /// The folder for a card.
    pub fn on(&self, gpu: &Gpu) -> Result<PathBuf> {
        self.folder(gpu.identity().target().expect("DLSS's card has a target"))
    }

    /// The folder for a target.
    pub fn folder(&self, target: impl Display) -> Result<PathBuf> {
        if let Some(folder) = &self.kernels {
            return Ok(folder.clone());
        }
        let program = std::env::current_exe().unwrap_or_default();
        let folder = program.ancestors().nth(2).map(|dist| dist.join("kernels").join(target.to_string()));
        let missing =
            || Error::Usage(format!("this d4r is in no dist with kernels for {target}; give `--kernels DIR`"));
        folder.filter(|folder| folder.is_dir()).ok_or_else(missing)
    }
}

#[derive(Args)]
pub struct Simulation {
    /// How the simulator sums a matrix instruction: exact, or as the hardware does [default: exact]
    #[arg(long, value_name = "exact|hardware")]
    pub matrix: Option<MatrixMode>,
    /// The chip of `--captures`, or the one whose kernels of this dist the simulator runs [default: gfx1201]
    #[arg(long, value_name = "CHIP", value_parser = chip_name)]
    pub target: Option<Chip>,
    /// The seed of the simulator's order of waves and work-groups [default: 1]
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
}

impl Simulation {
    /// Fails if any of these options is given, where they could have no effect.
    pub fn refuse(&self) -> Result<()> {
        if self.matrix.is_some() || self.shuffle.is_some() || self.target.is_some() {
            return Err(Error::Usage("`--target`, `--matrix` and `--shuffle` apply only to `--on sim`".into()));
        }
        Ok(())
    }

    /// The card or the simulator, and the folder of kernels for it.
    pub fn open(&self, on_gpu: bool, kernels: &Kernels) -> Result<(Box<dyn Device>, PathBuf)> {
        if on_gpu {
            self.refuse()?;
            let gpu = Gpu::open()?;
            eprintln!("running on {}", gpu.identity());
            let folder = kernels.on(&gpu)?;
            return Ok((Box::new(gpu), folder));
        }
        let folder = kernels.folder(self.target.unwrap_or_default())?;
        self.target.map_or(Ok(()), |target| refuse_another_chip(&folder, target))?;
        Ok((Box::new(Simulator::new(self.matrix.unwrap_or_default(), self.shuffle.unwrap_or(1))), folder))
    }
}

/// The simulator takes its chip from the code object, so a pass would otherwise be credited to `target`.
fn refuse_another_chip(folder: &Path, target: Chip) -> Result<()> {
    // A layer that cannot be read is reported when it is loaded.
    let object = Layer::all().find_map(|layer| CodeObject::read(folder.join(native::file_name(&layer.entry()))).ok());
    match object.map(|object| object.chip()) {
        Some(chip) if chip != target => Err(Error::Usage(format!(
            "the kernels in {} are for {chip}; give `--kernels` the folder for {target}, or leave `--target` out",
            folder.display()
        ))),
        _ => Ok(()),
    }
}

#[derive(Args)]
pub struct Layers {
    /// Only these: a network (k), a short name (enc1), both (m/enc1), or a kernel's name
    #[arg(long = "layer", value_name = "NAME", value_delimiter = ',', value_parser = layer_name)]
    names: Vec<String>,
}

fn is_named(layer: Layer, name: &str) -> bool {
    let network = layer.network();
    let names = [network.to_string(), layer.name().into(), format!("{network}/{}", layer.name()), layer.entry()];
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn layer_name(name: &str) -> Result<String, String> {
    if Layer::all().any(|layer| is_named(layer, name)) {
        return Ok(name.into());
    }
    let names: Vec<_> = Layer::all().map(|layer| format!("{}/{}", layer.network(), layer.name())).collect();
    Err(format!("the layers are {}", names.join(", ").to_lowercase()))
}

impl Layers {
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn includes(&self, layer: Layer) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| is_named(layer, name))
    }

    /// The chosen layers that have a code object in `folder`. A partial set is legal, but not an empty one.
    pub fn in_folder(&self, folder: &Path) -> Result<Vec<Layer>> {
        let path = |layer: &Layer| folder.join(native::file_name(&layer.entry()));
        let (found, missing): (Vec<_>, _) = Layer::all().filter(|&l| self.includes(l)).partition(|l| path(l).exists());
        match missing.first() {
            Some(layer) if found.is_empty() && !self.names.is_empty() => Err(Error::NoKernel(path(layer))),
            _ if found.is_empty() => Err(Error::NoLayers(folder.into())),
            _ => Ok(found),
        }
    }
}
