//! What the user chose to install, and where else to look for it.

use std::path::PathBuf;

use d4r_hip::Target;
use d4r_settings::Model;

use super::optiscaler::NAMES;
use super::parts::Memory;
use crate::supplies::Supplies;

/// What the user chose to install.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Choices {
    /// The dist, HIP, ZLUDA and NVIDIA's files.
    #[command(flatten)]
    pub supplies: Supplies,
    /// OptiScaler, stock or with d4r's patches: its folder, or its DLL [default: the game's, or a full dist's own]
    #[arg(long, value_name = "PATH")]
    pub optiscaler: Option<PathBuf>,
    /// The network: K, M, E, L, or game for the game's own choice [default: as d4r.ini has it, or K]
    #[arg(long, value_name = "NAME")]
    pub model: Option<Model>,
    /// Use native kernels even if the DLSS version is not a known one
    #[arg(long)]
    pub force: bool,
}

/// Where to look for the parts that [`Choices`] does not name, what to call OptiScaler, and which cards to serve.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Search {
    /// A folder or archive with the downloads as they came. Each part is found by its content, and remembered
    #[arg(long, value_name = "FOLDER")]
    pub from: Vec<PathBuf>,
    /// The name under which the game loads OptiScaler [default: the one that it has, or dxgi.dll]
    #[arg(long = "as", value_name = "NAME", value_parser = NAMES, ignore_case = true)]
    pub name: Option<String>,
    /// Install the kernels for these chips, such as gfx1100 [default: for this PC's cards]
    #[arg(long = "target", value_name = "CHIP", value_delimiter = ',', value_parser = super::cards::target_name)]
    pub targets: Vec<Target>,
    #[arg(skip)]
    pub(super) memory: Option<Memory>,
    /// The `d4r` that asks HIP for the cards. With none, they are not known.
    #[arg(skip)]
    pub(super) program: Option<PathBuf>,
}

impl Search {
    /// Also takes the parts that are remembered for this user, and lets [`super::Plan::remember`] add to them.
    pub fn with_memory(self) -> Self {
        Self { memory: Memory::of_this_user(), ..self }
    }

    /// Also asks HIP for this machine's cards. The running program must be `d4r`.
    pub(crate) fn with_cards(self) -> Self {
        Self { program: std::env::current_exe().ok(), ..self }
    }
}
