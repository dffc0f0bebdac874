//! What OptiScaler must be and be told, so that it hands DLSS to the shim.

use std::path::Path;

use d4r_settings::ini::{Line, Text};
use d4r_settings::{Layout, Model};

use super::Game;
use crate::library::{Library, SHIM_MARKER};
use crate::supplies::in_any_case;
use crate::{Error, Result, files};

/// The name under which the game loads OptiScaler.
pub const DLL: &str = "dxgi.dll";
pub const INI: &str = "OptiScaler.ini";
pub const LOG: &str = "OptiScaler.log";
pub const UNPATCHED: &str = "this OptiScaler lacks d4r's patches, so it will not offer DLSS on an AMD card";

/// The sections that a player may change without harm.
const FREE: [&str; 1] = ["Log"];

/// Whether a DLL is some version of OptiScaler.
pub fn is_one(dll: &Path) -> bool {
    Library::read(dll).is_ok_and(|dll| dll.mentions("OptiScaler"))
}

/// A folder as the game will name it. Under Wine, Linux's `/` is drive Z.
fn windows_path(folder: &Path) -> Result<String> {
    let text = folder.to_str().filter(|text| !text.contains(char::is_control));
    let text = text.ok_or_else(|| Error::Usage(format!("{INI} cannot hold the path {folder:?}")))?;
    Ok(if cfg!(windows) { text.into() } else { format!("Z:{}", text.replace('/', "\\")) })
}

/// Each section, key and value.
fn keys(layout: &Layout, model: Model) -> Result<Vec<(&'static str, &'static str, String)>> {
    let (shim, vendor) = (windows_path(&layout.folder)?, windows_path(&layout.vendor())?);
    let (forces, preset) =
        (model.preset().is_some().to_string(), model.preset().map_or("auto".into(), |preset| preset.to_string()));
    let keys = [
        ("Upscalers", "Dx12Upscaler", "dlss"),
        ("DLSS", "Enabled", "true"),
        ("DLSS", "AllowExternalBackend", "true"),
        ("DLSS", "RenderPresetOverride", &forces),
        ("DLSS", "RenderPresetForAll", &preset),
        ("DLSS", "UseGenericAppIdWithDlss", "false"),
        ("Libraries", "NvngxPath", &shim),
        ("Libraries", "NvngxFeaturePath", &vendor),
        ("Libraries", "NvngxDlssPath", &vendor),
        // These call a list's methods past the shim's hooks, so their calls would miss the suffix.
        ("Hotfix", "RestoreComputeSignature", "false"),
        ("Hotfix", "RestoreGraphicSignature", "false"),
        ("Hotfix", "ExtendedStateRestore", "false"),
        ("FrameGen", "Enabled", "false"),
        ("FrameGen", "FGInput", "nofg"),
        ("FrameGen", "FGOutput", "nofg"),
        ("Log", "LogToFile", "true"),
        ("Log", "LogLevel", "2"),
    ];
    Ok(keys.map(|(section, key, value)| (section, key, value.into())).into())
}

/// Reads an INI file that is to be changed.
pub fn read_ini(path: &Path) -> Result<Text> {
    let reason = "it is not text in UTF-8, UTF-16 or a code page; mend it or move it away".into();
    Text::decode(&files::read(path)?).ok_or_else(|| Error::Module { path: path.into(), reason })
}

/// The file `base`, or an empty one, with d4r's keys set.
pub fn configured(base: Option<&Path>, layout: &Layout, model: Model) -> Result<Vec<u8>> {
    let mut text = base.map_or_else(|| Ok(Text::decode(b"").expect("nothing is text")), read_ini)?;
    keys(layout, model)?.iter().for_each(|(section, key, value)| text.set(section, key, value));
    Ok(text.encode())
}

/// Why the OptiScaler in a game's folder would not reach the shim. The preset does not count: the shim sets its own.
pub fn problems(game: &Game, layout: &Layout) -> Result<Vec<String>> {
    let (Some(dll), Some(ini)) = (in_any_case(&game.folder, DLL), in_any_case(&game.folder, INI)) else {
        return Ok(vec![format!("the game has no {DLL} or no {INI}")]);
    };
    let (text, mut section, mut entries) = (read_ini(&ini)?, &[][..], Vec::new());
    for line in text.lines() {
        match Line::parse(line) {
            Line::Section(name) => section = name,
            Line::Entry(key, value) => {
                entries.push([section, key, value].map(|part| String::from_utf8_lossy(part).to_lowercase()))
            }
            _ => {}
        }
    }
    let mut keys = keys(layout, Model::K)?;
    keys.retain(|(section, key, value)| {
        let found = entries.iter().rfind(|[s, k, _]| s.eq_ignore_ascii_case(section) && k.eq_ignore_ascii_case(key));
        // OptiScaler saves a value that is its default, as each `false` and `nofg` here is, as `auto`.
        let found = found.map_or("auto", |[.., value]| value);
        let is_right = found == value.to_lowercase() || found == "auto" && ["false", "nofg"].contains(&value.as_str());
        !is_right && !FREE.contains(section) && !key.starts_with("RenderPreset")
    });
    let unpatched = (!Library::read(&dll)?.mentions(SHIM_MARKER)).then(|| format!("{DLL}: {UNPATCHED}"));
    Ok(unpatched
        .into_iter()
        .chain(keys.iter().map(|(section, key, value)| format!("{INI} lacks [{section}] {key}={value}")))
        .collect())
}
