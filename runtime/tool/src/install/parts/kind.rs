//! The four parts that a player supplies: how each is told by its content, and which files of it are known.

use d4r_model::Layer;
use d4r_ptx::image;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::dist::Sha256;
use crate::files::folded_name;
use crate::install::optiscaler::{self, Route};
use crate::library::Library;
use crate::scan::{KNOWN_VERSIONS, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    OptiScaler,
    Zluda,
    Core,
    Dlss,
}

pub struct About {
    /// Its name in a sentence.
    pub what: &'static str,
    /// The name that its makers give the file.
    pub file: &'static str,
    pub option: &'static str,
    pub where_to_get: &'static str,
}

const ABOUT: [About; 4] = [
    About {
        what: "OptiScaler",
        file: optiscaler::DOWNLOADED,
        option: "--optiscaler",
        where_to_get: "a nightly build of 2026-11-21 or later, from https://github.com/optiscaler/OptiScaler/releases",
    },
    About {
        what: "ZLUDA",
        file: "nvcuda.dll",
        option: "--zluda",
        where_to_get: "the Windows ZIP of v7-preview.11, from https://github.com/vosen/ZLUDA/releases",
    },
    About {
        what: "NVIDIA's core",
        file: "_nvngx.dll",
        option: "--ngx-core",
        where_to_get: "_nvngx.dll 32.0.16.1714 or 32.0.15.9636, in NVIDIA's display driver from \
                       https://www.nvidia.com/drivers (do not run it)",
    },
    About {
        what: "NVIDIA's DLSS",
        file: "nvngx_dlss.dll",
        option: "--dlss",
        where_to_get: "nvngx_dlss.dll 310.7.0 or 310.9.1, from a game that you own",
    },
];

/// The files that the d4r project pins, in its `dll-pins.txt`. No hash of a stock OptiScaler or ZLUDA is known here.
const PINS: [(Kind, &[u16], &str); 4] = [
    (Kind::Dlss, &[310, 9, 1], "3975567b8943c53acce397f2b72380092f84f162d00b0d2c7d08a1025c563983"),
    (Kind::Dlss, &[310, 7, 0], "1cdfdc957cb7fc9805500ca6793f607ef2d4dbd7c967feac70aca9caf382d0c0"),
    (Kind::Core, &[32, 0, 16, 1714], "66767018c36b3bab46398dade3adf173daa3730fda75965689ea848c9bc4e79b"),
    (Kind::Core, &[32, 0, 15, 9636], "0765fb7fb2b8be28ee1f0226679d7b2636a69cacce5a23891984978f690d81a4"),
];

/// The core and DLSS both export this, and OptiScaler does not.
const NGX_EXPORT: &str = "NVSDK_NGX_CUDA_Init";

/// How far a file is known to work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// NVIDIA's file is of another version, or OptiScaler is too old.
    Doubtful,
    /// It has a known version or the features that are needed, but no known hash.
    Expected,
    /// It has a known hash.
    Pinned,
}

fn pinned(hash: Sha256) -> Option<Kind> {
    PINS.iter().find(|pin| Sha256::parse(pin.2) == Some(hash)).map(|pin| pin.0)
}

fn has_ptx(dll: &Library, wanted: impl Fn(&str) -> bool) -> bool {
    image::fatbins(dll.bytes()).any(|(_, fatbin)| image::unpack(fatbin).is_ok_and(|text| wanted(&text)))
}

fn has_layers(dll: &Library) -> bool {
    let entries: Vec<_> = Layer::all().map(|layer| layer.entry()).collect();
    has_ptx(dll, |text| entries.iter().any(|entry| text.contains(entry)))
}

fn names_zluda(dll: &Library) -> bool {
    dll.mentions("zluda") || dll.mentions("ZLUDA")
}

/// NVIDIA's own driver has ZLUDA's exports.
fn is_nvidias(dll: &Library) -> bool {
    dll.mentions("NVIDIA") && !names_zluda(dll) && !dll.mentions("amdhip64")
}

/// The last resort, for a DLL whose table of exports cannot be read.
fn by_text(dll: &Library) -> Option<Kind> {
    match names_zluda(dll) || dll.mentions("cuInit") && !is_nvidias(dll) {
        true => Some(Kind::Zluda),
        false => (dll.mentions(NGX_EXPORT) || dll.mentions(Kind::Core.about().file)).then_some(Kind::Core),
    }
}

/// NVIDIA's other features, such as `nvngx_dlssg.dll`, have DLSS's exports and version numbers.
fn is_another_feature(dll: &Library) -> bool {
    let is_other = |name: &str| {
        let feature = name.strip_prefix("nvngx_").and_then(|rest| rest.split(|c: char| !c.is_alphabetic()).next());
        feature.is_some_and(|feature| feature != "dlss")
    };
    is_other(&folded_name(dll.path())) || dll.original_name().is_some_and(|name| is_other(&name))
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::OptiScaler, Self::Zluda, Self::Core, Self::Dlss];

    pub fn about(self) -> &'static About {
        &ABOUT[self as usize]
    }

    /// The part that a DLL is, whatever its name.
    pub fn of(dll: &Library) -> Option<Self> {
        let (is_ngx, has_exports) = (dll.exports(NGX_EXPORT), dll.has_exports());
        match pinned(dll.hash()) {
            Some(kind) => Some(kind),
            None if dll.is_ours() || is_another_feature(dll) => None,
            None if dll.exports("cuInit") => (!is_nvidias(dll)).then_some(Self::Zluda),
            None if has_ptx(dll, |_| true) => (is_ngx || !has_exports || has_layers(dll)).then_some(Self::Dlss),
            None if is_ngx => Some(Self::Core),
            // Only now, since the others may speak of it.
            None if optiscaler::is_one(dll) => Some(Self::OptiScaler),
            None if has_exports => None,
            None => by_text(dll),
        }
    }

    /// The part that a file is named as.
    pub fn named_as(dll: &Library) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| folded_name(dll.path()).eq_ignore_ascii_case(kind.about().file))
    }

    /// Fails if a file cannot serve as this part at all.
    pub fn check(self, dll: &Library) -> Result<()> {
        dll.check()?;
        match self {
            _ if dll.is_ours() => Err(dll.wrong(&format!("this is one of d4r's own DLLs, not {}", self.about().what))),
            Self::Dlss if !has_ptx(dll, |_| true) => {
                Err(dll.wrong("it holds no PTX module, so it is not a DLSS library that d4r can run"))
            }
            _ => Ok(()),
        }
    }

    pub fn standing(self, dll: &Library) -> Standing {
        let has = |known: &[u16]| dll.version().is_some_and(|Version(parts)| parts.starts_with(known));
        let is_expected = match self {
            Self::Core | Self::Dlss if pinned(dll.hash()) == Some(self) => return Standing::Pinned,
            Self::Core => PINS.iter().any(|&(kind, version, _)| kind == self && has(version)),
            Self::Dlss => KNOWN_VERSIONS.iter().any(|version| has(version)),
            Self::OptiScaler => Route::of(dll).is_some(),
            Self::Zluda => true,
        };
        if is_expected { Standing::Expected } else { Standing::Doubtful }
    }

    /// The order in which files of this part are preferred.
    pub fn rank(self, dll: &Library) -> impl Ord + use<> {
        let is_the_real_one = match self {
            Self::OptiScaler => Route::of(dll) == Some(Route::Provider),
            // ZLUDA's download also has a tracer, with the same name and exports, which needs no HIP.
            Self::Zluda => dll.mentions("amdhip64") && !dll.mentions("ZLUDA_LOG_DIR"),
            // The driver also has `nvngx.dll`, which only loads the core.
            Self::Core => folded_name(dll.path()) != "nvngx.dll",
            Self::Dlss => has_layers(dll),
        };
        let is_named = Self::named_as(dll) == Some(self);
        let depth = std::cmp::Reverse(dll.path().components().count());
        (
            self.standing(dll),
            dll.has_exports(),
            is_the_real_one,
            dll.version().map(|version| version.0),
            is_named,
            dll.timestamp(),
            depth,
        )
    }

    /// What is known about a file, in a few words.
    pub fn verdict(self, dll: &Library) -> String {
        let version = dll.version().map_or("no version".into(), |version| format!("version {version}"));
        match (self, self.standing(dll), Route::of(dll)) {
            (Self::OptiScaler, _, Some(Route::Provider)) => "takes providers".into(),
            (Self::OptiScaler, _, Some(Route::Patched)) => "has d4r's patches".into(),
            (Self::OptiScaler, _, None) => "too old for providers".into(),
            (Self::Zluda, ..) => "no hash is known to check it against".into(),
            (_, Standing::Pinned, _) => format!("{version}, with the known hash"),
            (_, Standing::Expected, _) => format!("{version}, but not the known hash of that version"),
            (_, Standing::Doubtful, _) => format!("{version}, and not a known hash"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pin_is_recognised_and_each_known_dlss_has_one() {
        for (kind, _, digits) in PINS {
            assert_eq!(pinned(Sha256::parse(&digits.to_uppercase()).unwrap()), Some(kind));
        }
        assert_eq!(pinned(Sha256::of(b"")), None);
        assert!(KNOWN_VERSIONS.iter().all(|version| PINS.iter().any(|pin| pin.0 == Kind::Dlss && pin.1 == version)));
    }
}
