//! The order in which settings count: the defaults, the installation's files, `d4r.ini`, and then the environment.

use std::ffi::OsString;
use std::{env, fs, io};

use crate::{Layout, Settings, TABLE, file};

impl Settings {
    /// The settings, and lines for a log about what was ignored. `variable` gives the environment, where an empty value
    /// counts as unset. Nothing is written.
    pub fn load(installation: Option<&Layout>, variable: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<String>) {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let (mut settings, mut problems) =
            installation.map(|layout| Self::installed(layout, &variable)).unwrap_or_default();
        for (row, text) in TABLE.iter().filter_map(|row| Some((row, variable(row.variable)?))) {
            if let Err(why) = (row.set_from_variable)(&mut settings, &text) {
                let text = text.display();
                let why = why
                    .strip_prefix("it is ")
                    .map_or(format!("it is {text}, and {why}"), |rest| format!("{text} is {rest}"));
                problems.push(format!("{} is ignored: {why}", row.variable));
            }
        }
        (settings, problems)
    }

    /// What the environment alone says.
    pub fn from_env() -> Self {
        Self::load(None, |name| env::var_os(name)).0
    }

    fn installed(layout: &Layout, variable: &dyn Fn(&str) -> Option<OsString>) -> (Self, Vec<String>) {
        let bytes = fs::read(layout.ini());
        let (settings, mut problems) = file::parse(bytes.as_deref().unwrap_or_default(), layout, variable);
        if let Some(error) = bytes.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            problems.push(format!("d4r.ini cannot be read, so the defaults apply: {error}"));
        }
        let settings = Self {
            installation: Some(layout.clone()),
            hip_root: Some(layout.hip_root()).filter(|root| root.join("bin").is_dir()),
            cuda: Some(layout.cuda()),
            nvapi: Some(layout.nvapi()),
            ngx_core: Some(layout.core()),
            dlss: Some(layout.dlss()),
            log_dir: Some(layout.folder.clone()),
            ..settings
        };
        (settings, problems)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;

    fn load(layout: Option<&Layout>, variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        Settings::load(layout, |name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn the_environment_wins_over_the_file_unless_it_is_empty_or_wrong() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout { folder: folder.path().into() };
        fs::write(layout.ini(), "[DLSS]\nModel=M\nBiasMask=on\nShowWatermark=on\n[Interop]\nAsyncInterop=no").unwrap();
        let variables =
            [("D4R_MODEL", "Z"), ("D4R_BIAS_MASK", "0"), ("D4R_SHIM_WATERMARK", ""), ("D4R_DLSS_DLL", "/d")];
        let (read, problems) = load(Some(&layout), &variables);
        assert_eq!((read.model, read.bias_mask, read.watermark, read.is_asynchronous), (Model::M, false, true, false));
        assert_eq!((read.dlss, read.cuda, read.hip_root), (Some("/d".into()), Some(layout.cuda()), None));
        assert_eq!(problems, ["D4R_MODEL is ignored: it is Z, and it must be K, M, E, L or game"]);

        fs::create_dir_all(layout.hip_root().join("bin")).unwrap();
        assert_eq!(load(Some(&layout), &[]).0.hip_root, Some(layout.hip_root()));
    }

    #[test]
    fn with_no_installation_the_game_chooses_the_model_and_zero_turns_a_path_off() {
        let (read, _) = load(None, &[("D4R_ZLUDA_NATIVE_DIR", "0"), ("D4R_CUDA_REPLAY_DUMP_FILTER", "0")]);
        assert_eq!(read, Settings::default());
        assert_eq!((read.model, read.is_asynchronous), (Model::Game, true));
    }

    #[test]
    fn a_variable_takes_the_files_words_for_off() {
        for (text, is_on) in [("0", false), ("false", false), ("Off", false), ("1", true), ("anything", true)] {
            assert_eq!(load(None, &[("D4R_ASYNC_INTEROP", text)]).0.is_asynchronous, is_on, "{text}");
        }
    }
}
