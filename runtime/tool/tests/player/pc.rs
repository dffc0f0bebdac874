//! A player's PC on the stock route: a tiny dist, the downloads as they come, and a game in `game`.

use std::fs;
use std::io::{Cursor, Write};

use d4r_tool::dist::Sha256;
use sevenz_rust2::{ArchiveEntry, ArchiveWriter, SourceReader};

use crate::game::{Tree, tree};
use crate::machine::{Machine, Run};
use crate::pe;

/// The installation's folder, when d4r brings OptiScaler.
pub const PROVIDER: &str = "game/OptiScaler/custom/d4r/dlss";
pub const KNOWN: [u16; 4] = [310, 7, 0, 0];

pub fn zip(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// With all members in one solid block.
pub fn seven_zip(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = ArchiveWriter::new(Cursor::new(Vec::new())).unwrap();
    let (entries, sources) =
        members.iter().map(|(name, bytes)| (ArchiveEntry::new_file(name), SourceReader::new(&bytes[..]))).unzip();
    archive.push_archive_entries(entries, sources).unwrap();
    archive.finish().unwrap().into_inner()
}

pub struct Pc(pub Machine);

impl Pc {
    pub fn new() -> Self {
        let pc = Self(Machine::bare());
        pc.write_dist("");
        pc.write("game/Game.exe", pe::program(&["d3d12.dll", "VERSION.dll"]));
        let settings = b"; as it comes\r\n[Upscalers]\r\nDx12Upscaler=auto\r\n".to_vec();
        pc.write(
            "dl/OptiScaler_nightly.7z",
            seven_zip(&[("OptiScaler.ini", settings), ("OptiScaler.dll", pe::stock(""))]),
        );
        pc.write("dl/zluda-windows.zip", zip(&[("zluda/nvcuda.dll", pe::zluda(""))]));
        pc.write("dl/nvidia/_nvngx.dll", pe::core());
        pc.write("dl/nvidia/nvngx_dlss.dll", pe::dlss(KNOWN));
        pc
    }

    /// Each file holds its path, and then `release`.
    pub fn write_dist(&self, release: &str) {
        let files =
            ["bin/d4r_nvngx.dll", "bin/nvcuda.dll", "bin/nvapi64.dll", "bin/d4r.asi", "kernels/gfx1201/one.hsaco"];
        let line = |file| {
            self.write(&format!("dist/{file}"), format!("{file}{release}"));
            format!("{}  {file}\n", Sha256::of(format!("{file}{release}").as_bytes()))
        };
        self.write("dist/SHA256SUMS", files.map(line).concat());
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.0.write(name, bytes);
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.path(name).exists()
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.0.path(name)).or_else(|_| fs::remove_dir_all(self.0.path(name))).unwrap();
    }

    pub fn tree(&self, folder: &str) -> Tree {
        tree(&self.0.path(folder))
    }

    pub fn run(&self, line: &str) -> Run {
        self.0.finish(self.0.command().args(line.split_whitespace()))
    }

    pub fn install(&self, line: &str) -> Run {
        self.run(&format!("install --dist dist {line}"))
    }

    /// With d4r installed from the downloads, and the game's tree from before.
    pub fn installed(self) -> (Self, Tree) {
        let before = self.tree("game");
        self.install("game --from dl").gives(0, &[]);
        (self, before)
    }

    /// The gates that load nothing.
    pub fn doctor(&self) -> Run {
        self.0.doctor("--dist dist --game game --only game,played")
    }

    #[track_caller]
    pub fn assert_uninstalls_to(&self, before: &Tree) {
        self.run("uninstall game").gives(0, &[]);
        assert_eq!(&self.tree("game"), before);
    }
}
