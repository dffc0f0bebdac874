//! `OptiScaler.ini`, the folders that follow from it, and the log.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::Write;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use windows::Win32::Foundation::HMODULE;
use windows::Win32::System::LibraryLoader::GetModuleFileNameW;

static CONFIG: OnceLock<Config> = OnceLock::new();

pub struct Config {
    /// By `section.key`, in lower case. A value of `auto` is left out.
    values: BTreeMap<String, String>,
    module: usize,
    log: File,
    /// The executable's folder.
    pub game: PathBuf,
    pub home: PathBuf,
}

pub fn config() -> &'static Config {
    CONFIG.get().expect("DllMain has run")
}

pub fn note(line: impl Display) {
    (&config().log).write_all(format!("{line}\n").as_bytes()).expect("the log is writable");
}

pub fn file_of(module: HMODULE) -> PathBuf {
    let mut name = vec![0; 1 << 15];
    // SAFETY: the buffer is writable.
    let length = unsafe { GetModuleFileNameW(Some(module), &mut name) };
    OsString::from_wide(&name[..length as usize]).into()
}

fn parse(text: &str) -> BTreeMap<String, String> {
    let (mut section, mut values) = ("", BTreeMap::new());
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with([';', '#'])) {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name;
        } else if let Some((key, value)) = line.split_once('=') {
            values.insert(format!("{section}.{}", key.trim()).to_lowercase(), value.trim().to_owned());
        }
    }
    values.retain(|_, value| !value.eq_ignore_ascii_case("auto"));
    values
}

impl Config {
    pub fn read(module: HMODULE) -> &'static Self {
        let (own, game) = (file_of(module), file_of(HMODULE::default()).parent().expect("a folder").to_owned());
        let values = parse(&fs::read_to_string(own.with_file_name("OptiScaler.ini")).unwrap_or_default());
        let home = game.join(values.get("libraries.optidllpath").map_or("OptiScaler", String::as_str));
        let home = if home.is_dir() { std::path::absolute(home).expect("it is not empty") } else { game.clone() };
        let log = File::create(own.with_file_name("OptiScaler.log")).expect("the game's folder is writable");
        CONFIG.get_or_init(|| Self { values, module: module.0.expose_provenance(), log, game, home })
    }

    /// The value of a key such as `Hooks.UseNtdllHooks`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(&key.to_lowercase()).map(String::as_str)
    }

    pub fn switch(&self, key: &str, default: bool) -> bool {
        self.text(key).map_or(default, |value| value.eq_ignore_ascii_case("true"))
    }

    pub fn module(&self) -> HMODULE {
        HMODULE(std::ptr::with_exposed_provenance_mut(self.module))
    }
}
