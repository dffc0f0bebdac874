//! The installed plugin and provider, loaded as a stock OptiScaler loads them.

use std::path::Path;

use d4r_hip::library::Library;

use crate::doctor::{Context, Part, Stop, Verdict};
use crate::install::optiscaler::Route;
use crate::install::{Game, Installation};

/// What OptiScaler asks of a provider.
const EXPORTS: [&str; 6] = [
    "NVSDK_NGX_D3D12_Init_Ext",
    "NVSDK_NGX_D3D12_Init_ProjectID",
    "NVSDK_NGX_D3D12_CreateFeature",
    "NVSDK_NGX_D3D12_EvaluateFeature",
    "NVSDK_NGX_D3D12_ReleaseFeature",
    "NVSDK_NGX_D3D12_Shutdown",
];

/// Starts the plugin, and makes a device, which it must hand to the shim.
fn try_plugin(context: &Context, plugin: &Path, shim: &Path) -> Result<bool, Stop> {
    context.step("starting the plugin");
    // SAFETY: that is the export's type.
    unsafe { Library::load(plugin)?.function::<extern "C" fn()>("InitializeASI")?() };
    super::open(context, None)?;
    let shim = shim.canonicalize()?;
    Ok(super::modules().any(|file| file.canonicalize().is_ok_and(|file| file == shim)))
}

pub fn run(context: &Context) -> Verdict {
    let game = Game::find(context.need(Part::Game)?)?;
    let installation = Installation::of(&game)?;
    if installation.route != Route::Provider {
        return Err(Stop::skip("the patched OptiScaler uses no provider"));
    }
    let is_handed = installation.plugin().map(|plugin| try_plugin(context, &plugin, &game.shim())).transpose()?;
    if is_handed == Some(false) {
        let remedy = "set [Plugins] Path to auto in OptiScaler.ini, and install again";
        context.warn(
            "the plugin did not hand a new device to the shim, so the first frames with DLSS may be faulty",
            remedy,
        );
    }
    context.step("loading the provider");
    let shim = Library::load(&game.shim())?;
    // SAFETY: the functions are only looked for.
    EXPORTS.into_iter().try_for_each(|name| unsafe { shim.function::<extern "C" fn()>(name) }.map(drop))?;
    let plugin = if is_handed == Some(true) { "; the plugin hands it a new device" } else { "" };
    Ok(format!("the provider loads, with the {} functions that OptiScaler calls{plugin}", EXPORTS.len()))
}
