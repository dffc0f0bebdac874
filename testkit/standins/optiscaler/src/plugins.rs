//! ASI plugins.

use std::ffi::c_void;
use std::path::Path;

use crate::config::{config, note};
use crate::detour::export;
use crate::loads;

/// The start of the table of services, which is all of it here: its size and its version.
static API: [u32; 2] = [8, 3];

pub fn load() {
    let config = config();
    if !config.switch("Plugins.LoadAsiPlugins", false) {
        return;
    }
    let folder = config.text("Plugins.Path").map_or(config.home.join("plugins"), |path| config.game.join(path));
    for file in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        if file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("asi")) {
            start(&file);
        }
    }
}

fn start(file: &Path) {
    let Some(module) = loads::load(file) else { return note(format_args!("cannot load {}", file.display())) };
    // SAFETY: those are the exports' types.
    unsafe {
        export::<extern "C" fn()>(module, c"InitializeASI").inspect(|initialise| initialise());
        if export::<extern "C" fn() -> bool>(module, c"PatchResult").is_some_and(|patched| patched()) {
            note("a plugin has turned spoofing off");
        }
    }
    greet(module);
    note(format_args!("loaded the plugin {}", file.display()));
}

/// Providers are greeted too.
pub fn greet(module: windows::Win32::Foundation::HMODULE) {
    // SAFETY: that is the export's type.
    let init = unsafe { export::<extern "C" fn(&[u32; 2], *const c_void) -> bool>(module, c"OptiPluginInit") };
    init.inspect(|init| _ = init(&API, module.0));
}
