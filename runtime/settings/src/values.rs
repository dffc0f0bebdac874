//! The values of settings, in `d4r.ini` and in the environment. An error says what is allowed.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use crate::file::Place;

/// The network that DLSS is made to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Model {
    /// Whichever the game, or OptiScaler, asks for.
    Game,
    /// The convolutional network, which has no native kernels.
    E,
    /// DLSS 4's transformer.
    #[default]
    K,
    /// A second transformer of DLSS 4.5, which has no native kernels of its own.
    L,
    /// DLSS 4.5's transformer.
    M,
}

impl Model {
    /// NGX's number for the preset, which counts letters from A = 1.
    pub fn preset(self) -> Option<u32> {
        match self {
            Self::Game => None,
            Self::E => Some(5),
            Self::K => Some(11),
            Self::L => Some(12),
            Self::M => Some(13),
        }
    }
}

impl FromStr for Model {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "game" => Ok(Self::Game),
            "e" | "5" => Ok(Self::E),
            "k" | "11" | "dlss4" => Ok(Self::K),
            "l" | "12" => Ok(Self::L),
            "m" | "13" | "dlss4.5" => Ok(Self::M),
            _ => Err("it must be K, M, E, L or game"),
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Game { f.write_str("game") } else { fmt::Debug::fmt(self, f) }
    }
}

/// The arguments of the core's `NVSDK_NGX_CUDA_Init`. The wrong form is misread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InitForm {
    /// App id, data path, SDK version: the core from NVIDIA's display driver.
    #[default]
    Driver,
    /// App id, data path, common information, SDK version: the SDK's static library. No core is known to export it.
    Sdk,
}

impl FromStr for InitForm {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "driver" => Ok(Self::Driver),
            "sdk" => Ok(Self::Sdk),
            _ => Err("it must be driver or sdk"),
        }
    }
}

/// Reads a yes or a no.
pub fn boolean(text: &str) -> Result<bool, &'static str> {
    match &*text.to_ascii_lowercase() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("it must be true or false"),
    }
}

/// Reads the limit of a wait, in seconds.
pub fn wait_limit(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a number of seconds from 0.001 to 3600")
}

type Parsed<T> = Result<T, &'static str>;

/// The type of a setting.
pub(crate) trait Value: Sized {
    const IS_PATH: bool = false;

    fn from_variable(text: &OsStr) -> Parsed<Self>;

    fn from_file(text: &str, _: &Place) -> Parsed<Self> {
        Self::from_variable(text.as_ref())
    }

    /// What [`Self::from_variable`] reads as this value; `None` if the variable is to be unset.
    fn to_variable(&self) -> Option<OsString>;
}

macro_rules! plain_values {
    ($($type:ty: $parse:expr, $show:expr;)*) => {$(
        impl Value for $type {
            fn from_variable(text: &OsStr) -> Parsed<Self> {
                let parse: fn(&str) -> Parsed<Self> = $parse;
                parse(&text.to_string_lossy())
            }

            fn to_variable(&self) -> Option<OsString> {
                let show: fn(&Self) -> String = $show;
                Some(show(self).into())
            }
        }
    )*};
}

plain_values! {
    Model: str::parse, ToString::to_string;
    InitForm: str::parse, |form| format!("{form:?}").to_lowercase();
    Duration: wait_limit, |limit| limit.as_secs_f64().to_string();
    u32: |text| text.parse().map_err(|_| "it is not a whole number"), ToString::to_string;
    String: |text| Ok(if text == "0" { "" } else { text }.into()), Clone::clone;
}

/// A variable is on at any word that does not mean off.
impl Value for bool {
    fn from_variable(text: &OsStr) -> Parsed<Self> {
        Ok(boolean(&text.to_string_lossy()).unwrap_or(true))
    }

    fn from_file(text: &str, _: &Place) -> Parsed<Self> {
        boolean(text)
    }

    fn to_variable(&self) -> Option<OsString> {
        Some(u8::from(*self).to_string().into())
    }
}

/// A switch that the file spells `normal` or `verbose`.
pub(crate) struct Verbosity(bool);

impl Value for Verbosity {
    fn from_variable(text: &OsStr) -> Parsed<Self> {
        bool::from_variable(text).map(Self)
    }

    fn from_file(text: &str, _: &Place) -> Parsed<Self> {
        match &*text.to_ascii_lowercase() {
            "normal" => Ok(Self(false)),
            "verbose" => Ok(Self(true)),
            _ => Err("it must be normal or verbose"),
        }
    }

    fn to_variable(&self) -> Option<OsString> {
        self.0.to_variable()
    }
}

impl From<bool> for Verbosity {
    fn from(is_verbose: bool) -> Self {
        Self(is_verbose)
    }
}

impl From<Verbosity> for bool {
    fn from(verbosity: Verbosity) -> Self {
        verbosity.0
    }
}

/// A setting whose user has the default.
impl<T: Value> Value for Option<T> {
    fn from_variable(text: &OsStr) -> Parsed<Self> {
        T::from_variable(text).map(Some)
    }

    fn from_file(text: &str, place: &Place) -> Parsed<Self> {
        T::from_file(text, place).map(Some)
    }

    fn to_variable(&self) -> Option<OsString> {
        self.as_ref()?.to_variable()
    }
}

/// A variable of `0` names no path.
impl Value for Option<PathBuf> {
    const IS_PATH: bool = true;

    fn from_variable(text: &OsStr) -> Parsed<Self> {
        Ok((text != "0").then(|| text.into()))
    }

    fn from_file(text: &str, place: &Place) -> Parsed<Self> {
        place.resolve(text).map(Some)
    }

    fn to_variable(&self) -> Option<OsString> {
        self.clone().map(Into::into)
    }
}
