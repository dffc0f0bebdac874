//! The gates, in the order in which each rests on those before it.

mod card;
mod cuda;
#[cfg(windows)]
mod d3d12;
mod game;
mod hip;
mod inventory;
mod networks;
mod system;
mod vulkan;

use d4r_model::Network;

use super::{Context, Gate, Part, Verdict};

const REPORT: &str = "report it, with the ZIP";
const INSTALL: &str = "run `d4r install` on the game again";
const DRIVER: &str = "install AMD's latest driver, and restart; if it persists, report it with the ZIP";
const HIP_OR_DRIVER: &str =
    "if `vulkan` passed, the driver works, so try another HIP with `--hip`; if not, install AMD's driver anew";
const ZLUDA: &str = "use the ZLUDA that the player's guide names, with HIP 7; if it persists, report it with the ZIP";
const SHARING: &str = "try TheRock's HIP with `--hip`; if it persists, report it with the ZIP";
const NVIDIA: &str =
    "use the versions of NVIDIA's files that the player's guide names; if it persists, report it with the ZIP";

/// The work of a gate that exists only on Windows.
macro_rules! on_windows {
    ($function:path) => {{
        #[cfg(windows)]
        let run = $function;
        #[cfg(not(windows))]
        let run = |_: &Context| Err(super::Stop::skip("it needs Windows and Direct3D 12"));
        run
    }};
}

const fn gate(
    [name, title]: [&'static str; 2],
    needs: &'static [&'static str],
    seconds: u32,
    remedy: &'static str,
    run: fn(&Context) -> Verdict,
) -> Gate {
    Gate { name, title, needs, seconds, is_wanted: |_, _| true, loads_nvidia: false, remedy, run }
}

pub static GATES: [Gate; 26] = [
    gate(["system", "the OS and its display adapters"], &[], 60, DRIVER, system::run),
    Gate {
        loads_nvidia: true,
        ..gate(["files", "the dist's hashes, and each DLL"], &[], 120, "unpack the download again", inventory::files)
    },
    Gate {
        is_wanted: |_, parts| parts.get(Part::Game).is_some(),
        loads_nvidia: true,
        ..gate(["game", "the installation in a game"], &[], 120, INSTALL, game::installed)
    },
    Gate {
        is_wanted: |_, parts| parts.get(Part::Game).is_some(),
        ..gate(
            ["provider", "the plugin and the provider load"],
            &["game"],
            120,
            INSTALL,
            on_windows!(d3d12::provider::run),
        )
    },
    Gate {
        is_wanted: |_, parts| parts.get(Part::Game).is_some(),
        loads_nvidia: true,
        ..gate(["played", "whether DLSS ran in the game"], &[], 120, REPORT, game::played)
    },
    gate(["runtime", "HIP starts, and its devices"], &[], 60, HIP_OR_DRIVER, card::runtime),
    gate(["card", "an RDNA3 or RDNA4 card, and kernels for it"], &["runtime"], 60, HIP_OR_DRIVER, card::card),
    gate(["adapters", "DXGI, HIP and CUDA agree on the card"], &["runtime"], 60, DRIVER, card::adapters),
    gate(["hip", "the probe kernels through HIP"], &["runtime"], 120, HIP_OR_DRIVER, hip::probes),
    gate(["wmma", "the matrix unit's layout"], &["hip"], 60, REPORT, hip::wmma),
    gate(["vulkan", "the probe kernels through Vulkan"], &[], 120, DRIVER, vulkan::run),
    gate(["cuda", "integer PTX, in primary and created contexts"], &[], 300, ZLUDA, cuda::pattern),
    gate(["arrays", "CUDA arrays, textures and surfaces"], &["cuda"], 120, ZLUDA, cuda::arrays),
    gate(["sampling", "a kernel reads a texture and writes a surface"], &["arrays"], 300, ZLUDA, cuda::sampling),
    gate(["formats", "image instructions in each class of format"], &["arrays"], 300, REPORT, cuda::formats),
    gate(["matrix", "a translated matrix step is not clamped"], &["cuda"], 300, REPORT, cuda::matrix),
    gate(["ftz", "the same amid `.ftz` arithmetic"], &["arrays", "matrix"], 600, REPORT, cuda::ftz),
    gate(
        ["interop", "a round trip between D3D12 and HIP"],
        &["hip"],
        120,
        SHARING,
        on_windows!(d3d12::interop::round_trip),
    ),
    gate(["maps", "64 map cycles leak nothing"], &["interop"], 120, SHARING, on_windows!(d3d12::interop::map_cycles)),
    gate(["pixels", "the pixel formats cross"], &["interop"], 300, REPORT, on_windows!(d3d12::pixels::run)),
    gate(["lists", "an open command list is split"], &[], 120, REPORT, on_windows!(d3d12::lists::run)),
    gate(["k", "K's kernels against the reference"], &["card", "hip"], 600, REPORT, |context| {
        networks::run(context, Network::K)
    }),
    gate(["m", "M's kernels against the reference"], &["card", "hip"], 600, REPORT, |context| {
        networks::run(context, Network::M)
    }),
    Gate {
        loads_nvidia: true,
        ..gate(
            ["ngx", "NVIDIA's core starts, and offers DLSS"],
            &["card", "cuda", "interop"],
            900,
            NVIDIA,
            on_windows!(d3d12::dlss::start),
        )
    },
    Gate {
        loads_nvidia: true,
        ..gate(["frames", "four frames of DLSS"], &["ngx", "lists"], 1800, NVIDIA, on_windows!(d3d12::dlss::native))
    },
    Gate {
        is_wanted: |options, _| options.compare,
        loads_nvidia: true,
        ..gate(
            ["translated", "the same frames with translated kernels"],
            &["frames"],
            3600,
            REPORT,
            on_windows!(d3d12::dlss::translated),
        )
    },
];
