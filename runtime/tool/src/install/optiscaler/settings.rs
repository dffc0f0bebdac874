//! `OptiScaler.ini`: the keys that each route needs, and the folders that the file leads to.

use std::path::{Path, PathBuf};

use d4r_settings::ini::{Line, Text};
use d4r_settings::{Layout, Model};

use super::{INI, Route};
use crate::files::in_any_case;
use crate::{Error, Result, files};

const PROVIDER: &str = Layout::PROVIDER_NAME;
/// The default home, if that folder exists.
const HOME: &str = "OptiScaler";
/// The value of a key that is not set.
const UNSET: &str = "auto";

#[derive(Clone, Copy, PartialEq)]
enum Need {
    /// DLSS does not reach the shim without it.
    Stated,
    /// The same, but it is OptiScaler's default, which its menu saves as `auto`.
    Default,
    /// A player may change it.
    Free,
}

struct Key {
    section: &'static str,
    name: &'static str,
    value: String,
    need: Need,
}

/// A folder as the game will name it. Under Wine, Linux's `/` is drive Z.
fn windows_path(folder: &Path) -> Result<String> {
    let text = folder.to_str().filter(|text| !text.contains(char::is_control));
    let text = text.ok_or_else(|| Error::Usage(format!("{INI} cannot hold the path {folder:?}")))?;
    Ok(if cfg!(windows) { text.into() } else { format!("Z:{}", text.replace('/', "\\")) })
}

/// A route's keys. `folders` are the shim's and that of NVIDIA's files, which only the patched route names.
fn keys(route: Route, [shim, vendor]: &[String; 2], model: Model) -> Vec<Key> {
    let forces = model.preset().is_some().to_string();
    let preset = model.preset().map_or(UNSET, |_| "0");
    let own: &[_] = match route {
        Route::Patched => &[
            ("Upscalers", "Dx12Upscaler", "dlss", Need::Stated),
            ("DLSS", "Enabled", "true", Need::Stated),
            ("DLSS", "AllowExternalBackend", "true", Need::Stated),
            ("DLSS", "UseGenericAppIdWithDlss", "false", Need::Default),
            ("Libraries", "NvngxPath", shim, Need::Stated),
            ("Libraries", "NvngxFeaturePath", vendor, Need::Stated),
            ("Libraries", "NvngxDlssPath", vendor, Need::Stated),
        ],
        Route::Provider => &[
            ("Upscalers", "Dx12Upscaler", PROVIDER, Need::Stated),
            ("Upscalers", "Dx11Upscaler", PROVIDER, Need::Stated),
            // Each opens a way past the hook that answers a load of NVIDIA's core with OptiScaler itself.
            ("Hooks", "UseNtdllHooks", "false", Need::Stated),
            ("Hooks", "HookOriginalNvngxOnly", "true", Need::Stated),
            ("Plugins", "LoadAsiPlugins", "true", Need::Free),
        ],
    };
    let shared = [
        // These blank the game's presets, which the shim then fills from `d4r.ini`. One from OptiScaler's menu wins.
        ("DLSS", "RenderPresetOverride", &*forces, Need::Free),
        ("DLSS", "RenderPresetForAll", preset, Need::Free),
        // These call a list's methods past the shim's hooks, so their calls would miss the suffix.
        ("Hotfix", "RestoreComputeSignature", "false", Need::Default),
        ("Hotfix", "RestoreGraphicSignature", "false", Need::Default),
        ("Hotfix", "ExtendedStateRestore", "false", Need::Default),
        ("FrameGen", "Enabled", "false", Need::Default),
        ("FrameGen", "FGInput", "nofg", Need::Default),
        ("FrameGen", "FGOutput", "nofg", Need::Default),
        ("Log", "LogToFile", "true", Need::Free),
        ("Log", "LogLevel", "2", Need::Free),
    ];
    let key = |&(section, name, value, need): &(_, _, &str, _)| Key { section, name, value: value.into(), need };
    own.iter().chain(&shared).map(key).collect()
}

/// The keys for an installation with an absolute folder.
fn keys_for(layout: &Layout, model: Model) -> Result<Vec<Key>> {
    let route = Route::of_layout(layout);
    let folders = match route {
        Route::Patched => [windows_path(&layout.folder)?, windows_path(&layout.vendor())?],
        Route::Provider => Default::default(),
    };
    Ok(keys(route, &folders, model))
}

fn decode(path: &Path, bytes: &[u8]) -> Result<Text> {
    let reason = "it is not text in UTF-8, UTF-16 or a code page; mend it or move it away".into();
    Text::decode(bytes).ok_or_else(|| Error::Module { path: path.into(), reason })
}

/// Reads an INI file that is to be changed.
pub fn read_ini(path: &Path) -> Result<Text> {
    decode(path, &files::read(path)?)
}

/// A folder of the file's, as a path in the game's folder with `/` between the names. `None` if it leads out of that.
fn inside(game: &Path, value: &str) -> Option<String> {
    let (value, top) = (value.replace('\\', "/"), windows_path(game).ok()?.replace('\\', "/"));
    let (names, top): (Vec<_>, Vec<_>) = (value.split('/').collect(), top.trim_end_matches('/').split('/').collect());
    let is_absolute = value.starts_with('/') || value.contains(':');
    let mut whole = if is_absolute { Vec::new() } else { top.clone() };
    for name in names {
        match name {
            ".." => drop(whole.pop()),
            "." | "" if !whole.is_empty() => {}
            name => whole.push(name),
        }
    }
    let (start, rest) = whole.split_at_checked(top.len())?;
    start.iter().zip(&top).all(|(one, other)| one.to_lowercase() == other.to_lowercase()).then(|| rest.join("/"))
}

fn is_folder(game: &Path, path: &str) -> bool {
    path.is_empty() || in_any_case(game, path).is_some_and(|folder| folder.is_dir())
}

/// The contents of an `OptiScaler.ini`.
#[derive(Clone, Debug)]
pub struct Settings(Text);

impl Default for Settings {
    fn default() -> Self {
        Self(Text::decode(b"").expect("nothing is text"))
    }
}

impl Settings {
    /// `path` only names the bytes.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        decode(path, bytes).map(Self)
    }

    pub fn read(path: &Path) -> Result<Self> {
        read_ini(path).map(Self)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.encode()
    }

    /// A key's last value, if it is set.
    fn get(&self, section: &str, name: &str) -> Option<String> {
        let (mut is_inside, mut found) = (false, None);
        for line in self.0.lines() {
            match Line::parse(line) {
                Line::Section(other) => is_inside = other.eq_ignore_ascii_case(section.as_bytes()),
                Line::Entry(key, value) if is_inside && key.eq_ignore_ascii_case(name.as_bytes()) => {
                    found = Some(value)
                }
                _ => {}
            }
        }
        let found = found.filter(|value| !value.is_empty() && !value.eq_ignore_ascii_case(UNSET.as_bytes()));
        found.map(|value| String::from_utf8_lossy(value).into())
    }

    fn is(&self, section: &str, name: &str, value: &str) -> bool {
        self.get(section, name).is_some_and(|found| found.to_lowercase() == value.to_lowercase())
    }

    pub fn loads_plugins(&self) -> bool {
        self.is("Plugins", "LoadAsiPlugins", "true")
    }

    /// The route that an install has set the file up for.
    pub fn route(&self) -> Option<Route> {
        let is_provider = ["Dx12Upscaler", "Dx11Upscaler"].iter().any(|name| self.is("Upscalers", name, PROVIDER));
        let is_patched = self.is("DLSS", "AllowExternalBackend", "true");
        is_provider.then_some(Route::Provider).or(is_patched.then_some(Route::Patched))
    }

    /// Sets the keys for an installation with an absolute folder, and unsets those of the other route. Returns a warning
    /// for each of the player's own choices that this undoes.
    pub fn configure(&mut self, layout: &Layout, model: Model) -> Result<Vec<String>> {
        let wanted = keys_for(layout, model)?;
        let undone = |Key { section, name, value, .. }: &Key| {
            let is_choice = *section == "FrameGen" || *name == "RenderPresetForAll";
            let old = self.get(section, name).filter(|_| is_choice && !self.is(section, name, value))?;
            let why = if *section == "FrameGen" {
                "d4r does not work with frame generation"
            } else {
                "d4r.ini chooses the model"
            };
            Some(format!("[{section}] {name} in {INI} changes from {} to {value}, since {why}", files::printable(&old)))
        };
        let warnings = wanted.iter().filter_map(undone).collect();
        let earlier = self.route().filter(|&route| route != Route::of_layout(layout));
        for key in earlier.iter().flat_map(|&route| keys(route, &Default::default(), model)) {
            self.0.set(key.section, key.name, UNSET);
        }
        wanted.iter().for_each(|key| self.0.set(key.section, key.name, &key.value));
        Ok(warnings)
    }

    /// Gives each key that still has the provider route's value the one that it had `before`.
    pub fn withdraw_provider(&mut self, before: &Self) {
        for key in keys(Route::Provider, &Default::default(), Model::Game) {
            if self.is(key.section, key.name, &key.value) {
                self.0.set(key.section, key.name, before.get(key.section, key.name).as_deref().unwrap_or(UNSET));
            }
        }
    }

    /// Each key that keeps DLSS from this installation's shim.
    pub fn problems(&self, layout: &Layout) -> Result<Vec<String>> {
        let problem = |Key { section, name, value, need }: Key| {
            let found = self.get(section, name);
            let is_right =
                need == Need::Free || self.is(section, name, &value) || need == Need::Default && found.is_none();
            let instead = found.map(|found| format!(", and has {}", files::printable(&found))).unwrap_or_default();
            (!is_right).then(|| format!("{INI} lacks [{section}] {name}={value}{instead}"))
        };
        Ok(keys_for(layout, Model::Game)?.into_iter().filter_map(problem).collect())
    }

    /// OptiScaler's home, as a path in the game's folder. With `may_make`, the default one need not exist yet.
    ///
    /// An OptiScaler that is there already may keep its libraries beside the executable, and a new folder would hide those.
    pub fn home(&self, game: &Path, may_make: bool) -> Result<PathBuf> {
        let exists = |home: &String| is_folder(game, home);
        let Some(value) = self.get("Libraries", "OptiDllPath") else {
            return Ok(Some(HOME.into()).filter(|home| may_make || exists(home)).unwrap_or_default().into());
        };
        let outside = || Error::Module {
            path: game.join(INI),
            reason: format!(
                "[Libraries] OptiDllPath={} leads out of the executable's folder, where d4r changes nothing; set it to \
                 auto",
                files::printable(&value)
            ),
        };
        Ok(Some(inside(game, &value).ok_or_else(outside)?).filter(exists).unwrap_or_default().into())
    }

    /// A warning if the file names a home that does not exist. Quotes count as part of the name.
    pub fn missing_home(&self, game: &Path) -> Option<String> {
        let value = self.get("Libraries", "OptiDllPath")?;
        inside(game, &value).filter(|home| !is_folder(game, home)).map(|_| {
            let value = files::printable(&value);
            format!("[Libraries] OptiDllPath={value} in {INI} is no folder, so the executable's is OptiScaler's home")
        })
    }

    /// The folder of OptiScaler's plugins, if it is in the game's folder and our plugin would find `home` from there.
    pub fn plugins(&self, game: &Path, home: &Path) -> Option<PathBuf> {
        let Some(value) = self.get("Plugins", "Path") else { return Some(home.join("plugins")) };
        let is = |one: &Path, other: &Path| one.as_os_str().eq_ignore_ascii_case(other);
        let finds_home = |folder: &PathBuf| {
            [folder.parent().unwrap_or(folder), HOME.as_ref(), "".as_ref()].iter().any(|tried| is(tried, home))
        };
        inside(game, &value).map(PathBuf::from).filter(finds_home)
    }
}
