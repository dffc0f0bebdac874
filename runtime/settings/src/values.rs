//! The values of settings, which read the same in `d4r.ini` and in the environment. An error says what is allowed.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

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

/// The arguments of the core's `NVSDK_NGX_CUDA_Init`. One symbol has two forms, and the wrong one is misread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InitForm {
    /// App id, data path, SDK version: the core from NVIDIA's display driver.
    #[default]
    Driver,
    /// App id, data path, common information, SDK version.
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
