//! A player's PC, with d4r installed in a game.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, thread};

use d4r_harness::{dist, standin};
use tempfile::TempDir;

use crate::game::{FINISHED, OPTISCALER, SYSTEM};

pub const PROVIDER: &str = "A Gäme/OptiScaler/custom/d4r/dlss";

pub struct Pc {
    folder: TempDir,
    variables: Vec<(&'static str, &'static str)>,
}

/// What a program printed, with its lines joined.
pub struct Said(pub String);

impl Said {
    #[track_caller]
    pub fn has(&self, texts: &[&str]) -> &Self {
        texts.iter().for_each(|text| assert!(self.0.contains(text), "there is no {text:?} in:\n{}", self.0));
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(!self.0.contains(text), "there is {text:?} in:\n{}", self.0);
        self
    }

    pub fn count(&self, text: &str) -> usize {
        self.0.matches(text).count()
    }
}

impl Pc {
    /// `settings` is the `OptiScaler.ini` of the download. With model E the stand-in core launches no layer.
    pub fn installed(model: &str, settings: &str) -> Self {
        let pc = Self::with_downloads(settings);
        pc.install(&["--model", model], 0);
        assert!(!pc.path(PROVIDER).join("hip").exists());
        pc
    }

    pub fn with_downloads(settings: &str) -> Self {
        let pc = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        let read = |file| fs::read(file).unwrap();
        let dlss = standin_ngx::library::dlss(&read(dist("bin/nvapi64.dll")), [310, 7, 0, 0]);
        for (file, bytes) in [
            ("A Gäme/Game.exe", read(env::current_exe().unwrap())),
            ("A Gäme/Plugins/DLSS/nvngx_dlss.dll", dlss),
            ("Downloads/nightly/a.dll", read(standin("standin_optiscaler"))),
            ("Downloads/nightly/OptiScaler.ini", settings.into()),
            ("Downloads/b.dll", read(standin("standin_zluda"))),
            ("Downloads/c.dll", read(standin("standin_ngx"))),
            ("translated/probe_pattern.hsaco", read(dist("kernels/gfx1201/probe.hsaco"))),
            ("Windows/System32/amdhip64_7.dll", read(standin("standin_hip"))),
        ] {
            pc.write(file, &bytes);
        }
        pc
    }

    #[track_caller]
    pub fn install(&self, options: &[&str], status: i32) -> Said {
        // Wine would take its own `dxgi.dll`, so the game plays an ASI loader.
        self.d4r(&[&["install", "A Gäme", "--from", "Downloads", "--as", OPTISCALER], options].concat(), status)
    }

    pub fn write(&self, file: &str, bytes: &[u8]) {
        fs::create_dir_all(self.path(file).parent().unwrap()).and_then(|()| fs::write(self.path(file), bytes)).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn with(mut self, variable: &'static str, value: &'static str) -> Self {
        self.variables.push((variable, value));
        self
    }

    pub fn edit_settings(&self, from: &str, to: &str) {
        let text = fs::read_to_string(self.path("A Gäme/OptiScaler.ini")).unwrap();
        assert!(text.contains(from), "{text}");
        fs::write(self.path("A Gäme/OptiScaler.ini"), text.replace(from, to)).unwrap();
    }

    #[track_caller]
    fn run(&self, command: &mut Command, status: i32) -> Said {
        let is_setting =
            |name: &String| ["D4R_", "HIP_", "HSA_", "STANDIN_"].iter().any(|start| name.starts_with(start));
        env::vars().map(|(name, _)| name).filter(is_setting).for_each(|name| _ = command.env_remove(name));
        command
            .env("STANDIN_HIP_DEVICES", "gfx1036,gfx1201")
            .env("STANDIN_HIP_D3D12", "1")
            .envs(self.variables.clone());
        command.env("LOCALAPPDATA", self.path("AppData")).env("STANDIN_ZLUDA_KERNELS", self.path("translated"));
        let output = command.env(SYSTEM, self.path("Windows")).current_dir(self.path("")).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(
            output.status.code() == Some(status),
            "{}:\n{text}\n{}\n{}",
            output.status,
            self.optiscaler().0,
            self.shim().0
        );
        Said(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[track_caller]
    pub fn d4r(&self, arguments: &[&str], status: i32) -> Said {
        self.run(Command::new(dist("bin/d4r.exe")).args(arguments), status)
    }

    #[track_caller]
    pub fn doctor(&self, gates: &str, status: i32) -> Said {
        // Wine resets `SystemRoot` in each new process, so only the game can be told where the driver's HIP is.
        self.d4r(
            &["doctor", "--game", "A Gäme", "--hip", "Windows/System32", "--only", gates, "--size", "128x128"],
            status,
        )
    }

    /// Starts the game, which must play to its end. Gives OptiScaler's log.
    #[track_caller]
    pub fn start_game(&self) -> Said {
        let test = thread::current();
        let line = ["--exact", "--nocapture", test.name().unwrap()];
        self.run(Command::new(self.path("A Gäme/Game.exe")).args(line), 0).has(&[FINISHED]);
        self.optiscaler()
    }

    /// The same, for a game in which nothing may take DLSS's place.
    #[track_caller]
    pub fn play(&self) -> Said {
        let log = self.start_game();
        log.lacks("substitute").lacks("loaded the NGX library").lacks("spoofing off");
        log
    }

    pub fn log(&self, file: &str) -> Said {
        Said(String::from_utf8_lossy(&fs::read(self.path(file)).unwrap_or_default()).into())
    }

    fn optiscaler(&self) -> Said {
        self.log("A Gäme/OptiScaler.log")
    }

    pub fn shim(&self) -> Said {
        self.log(&format!("{PROVIDER}/d4r_nvngx.log"))
    }

    /// What the stand-in core was told.
    pub fn core(&self) -> Said {
        self.log("standin_ngx.log")
    }
}
