//! A game's folder with all that an install needs, and ways to look at it.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

use d4r_tool::dist::Sha256;
use d4r_tool::install::{Choices, Game, Plan};
use d4r_tool::supplies::Supplies;

use crate::machine::{Machine, Run, dll, dlss};

pub const TOP: &str = "Gämes/A game™ (2)";
pub const GAME: &str = "Gämes/A game™ (2)/Proto/binaries/WIN64";
pub const SUPPLIES: &str = "--dist dist --hip sdk --zluda zluda --ngx-core nvidia --dlss nvidia --optiscaler opti";
pub const INI: &str = "; mine, ü\r\n[dlss]\r\nenabled = auto\r\nOther=1\r\n\r\n[Menu]\r\nScale=2";

/// Each file's hash and whether it is read-only, and each folder.
pub type Tree = BTreeMap<String, Option<(String, bool)>>;

pub fn tree(folder: &Path) -> Tree {
    let mut found = Tree::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, about) = (entry.file_name().into_string().unwrap(), entry.metadata().unwrap());
        if about.is_dir() {
            found.extend(tree(&entry.path()).into_iter().map(|(path, file)| (format!("{name}/{path}"), file)));
        }
        found.insert(
            name,
            about
                .is_file()
                .then(|| (Sha256::of_file(&entry.path()).unwrap().to_string(), about.permissions().readonly())),
        );
    }
    found
}

pub fn utf16(text: &str) -> Vec<u8> {
    [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// Only the headers of an x64 DLL with no sections, and this text.
pub fn tiny_dll(text: &str) -> Vec<u8> {
    let mut file = vec![0; 200];
    for (at, bytes) in [(0, &b"MZ"[..]), (60, &[64]), (64, b"PE\0\0\x64\x86"), (84, &[112]), (88, &[0x0B, 0x02])] {
        file[at..][..bytes.len()].copy_from_slice(bytes);
    }
    [file, text.into()].concat()
}

/// An Unreal game that has another mod, and all that an install needs.
pub struct Player(pub Machine);

impl Player {
    pub fn new() -> Self {
        let machine = Machine::bare();
        machine.dist_with("dist", &[".dll", "gfx1201/pixel", "gfx1201/fast/rrlite_enc1", "gfx1036/"]);
        // Each of these DLLs imports msvcrt.dll, and none imports rocblas.dll.
        for file in [
            "sdk/bin/amdhip64_7.dll",
            "sdk/bin/AMD_comgr_3.dll",
            "sdk/bin/msvcrt.dll",
            "sdk/bin/rocblas.dll",
            "zluda/nvcuda.dll",
            "nvidia/_nvngx.dll",
        ] {
            machine.write(file, dll(file));
        }
        machine.write("nvidia/nvngx_dlss.dll", dlss([310, 7, 0, 0]));
        machine.write("opti/OptiScaler.dll", dll("OptiScaler d4r_WindowsBackendVersion"));
        for file in ["Proto.exe", "Engine/Binaries/Win64/Crash-Win64-Shipping.exe"] {
            machine.write(&format!("{TOP}/{file}"), "");
        }
        let player = Self(machine);
        for (file, bytes) in [
            ("Proto-Win64-Shipping.exe", vec![]),
            ("DXGI.dll", b"a shader mod".into()),
            ("optiscaler.INI", utf16(INI)),
            ("D4R/notes.txt", vec![1]),
        ] {
            player.write(file, bytes);
            player.protect(file);
        }
        player
    }

    /// Makes every file to install tiny, for a test that installs some hundred times.
    pub fn shrink(&self) {
        let own = ["bin/d4r_nvngx.dll", "bin/nvcuda.dll", "bin/nvapi64.dll", "kernels/gfx1201/fast/one.hsaco"];
        own.iter().for_each(|file| self.0.write(&format!("dist/{file}"), file));
        self.0.write("dist/SHA256SUMS", own.map(|file| format!("{}  {file}\n", Sha256::of(file.as_bytes()))).concat());
        for file in [
            "sdk/bin/amdhip64_7.dll",
            "sdk/bin/AMD_comgr_3.dll",
            "zluda/nvcuda.dll",
            "nvidia/_nvngx.dll",
            "opti/OptiScaler.dll",
        ] {
            self.0.write(file, tiny_dll(file));
        }
        let module =
            standin_ngx::library::fatbin(&standin_ngx::library::layer_module(d4r_model::Layer::all().next().unwrap()));
        self.0.write("nvidia/nvngx_dlss.dll", [tiny_dll(""), module].concat());
    }

    pub fn file(&self, name: &str) -> std::path::PathBuf {
        self.0.path(GAME).join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.0.write(&format!("{GAME}/{name}"), bytes);
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.file(name)).unwrap()
    }

    pub fn protect(&self, name: &str) {
        let mut permissions = fs::metadata(self.file(name)).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(self.file(name), permissions).unwrap();
    }

    pub fn tree(&self) -> Tree {
        tree(&self.0.path(TOP))
    }

    pub fn run(&self, command: &str, line: &str) -> Run {
        self.0.finish(self.0.command().args([command, TOP]).args(line.split_whitespace()))
    }

    /// The same install or uninstall through the library, which is cut off before its `nth` change, as a kill would.
    pub fn cut_off(&self, install: Option<&str>, nth: usize) -> bool {
        let (game, path) = (Game::find(&self.0.path(TOP)).unwrap(), |name| Some(self.0.path(name)));
        let supplies = Supplies {
            dist: path("dist"),
            hip: path("sdk"),
            zluda: path("zluda"),
            ngx_core: path("nvidia"),
            dlss: path("nvidia"),
        };
        let plan = match install {
            Some(model) => Plan::install(
                &game,
                &Choices { supplies, optiscaler: path("opti"), model: model.parse().ok(), force: false },
            ),
            None if !self.file("d4r-backup").exists() => return false,
            None => Plan::uninstall(&game),
        };
        let mut changes = 0..;
        let mut count = || {
            if changes.next() == Some(nth) {
                resume_unwind(Box::new(()));
            }
        };
        catch_unwind(AssertUnwindSafe(|| plan.unwrap().apply(&mut count))).map(Result::unwrap).is_err()
    }
}
