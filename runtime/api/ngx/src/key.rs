//! The names of parameters. `docs/contributors/shim.md` gives their types and defaults.
#![expect(missing_docs, reason = "each is named after its text")]

use std::ffi::CStr;

/// The render size at creation, as width and height.
pub const RENDER_SIZE: [&CStr; 2] = [c"Width", c"Height"];
pub const OUTPUT_SIZE: [&CStr; 2] = [c"OutWidth", c"OutHeight"];
pub const NODE_MASKS: [&CStr; 2] = [c"CreationNodeMask", c"VisibilityNodeMask"];
pub const QUALITY: &CStr = c"PerfQualityValue";
pub const CREATE_FLAGS: &CStr = c"DLSS.Feature.Create.Flags";
pub const OUTPUT_SUBRECTS: &CStr = c"DLSS.Enable.Output.Subrects";
pub const SCRATCH: &CStr = c"Scratch";
pub const SCRATCH_SIZE: &CStr = c"Scratch.SizeInBytes";
/// One for each quality, though not in the order of [`QUALITY`]'s numbers.
pub const PRESETS: [&CStr; 6] = [
    c"DLSS.Hint.Render.Preset.DLAA",
    c"DLSS.Hint.Render.Preset.Quality",
    c"DLSS.Hint.Render.Preset.Balanced",
    c"DLSS.Hint.Render.Preset.Performance",
    c"DLSS.Hint.Render.Preset.UltraPerformance",
    c"DLSS.Hint.Render.Preset.UltraQuality",
];

pub const COLOR: &CStr = c"Color";
pub const DEPTH: &CStr = c"Depth";
pub const MOTION: &CStr = c"MotionVectors";
pub const EXPOSURE: &CStr = c"ExposureTexture";
pub const BIAS_MASK: &CStr = c"DLSS.Input.Bias.Current.Color.Mask";
pub const TRANSPARENCY_MASK: &CStr = c"TransparencyMask";
pub const OUTPUT: &CStr = c"Output";

/// Where a frame's part of an image starts, as x and y.
pub const COLOR_BASE: [&CStr; 2] = [c"DLSS.Input.Color.Subrect.Base.X", c"DLSS.Input.Color.Subrect.Base.Y"];
pub const DEPTH_BASE: [&CStr; 2] = [c"DLSS.Input.Depth.Subrect.Base.X", c"DLSS.Input.Depth.Subrect.Base.Y"];
pub const MOTION_BASE: [&CStr; 2] = [c"DLSS.Input.MV.Subrect.Base.X", c"DLSS.Input.MV.Subrect.Base.Y"];
pub const BIAS_MASK_BASE: [&CStr; 2] =
    [c"DLSS.Input.Bias.Current.Color.Subrect.Base.X", c"DLSS.Input.Bias.Current.Color.Subrect.Base.Y"];
pub const OUTPUT_BASE: [&CStr; 2] = [c"DLSS.Output.Subrect.Base.X", c"DLSS.Output.Subrect.Base.Y"];
/// This frame's render size.
pub const FRAME_SIZE: [&CStr; 2] = [c"DLSS.Render.Subrect.Dimensions.Width", c"DLSS.Render.Subrect.Dimensions.Height"];

pub const JITTER: [&CStr; 2] = [c"Jitter.Offset.X", c"Jitter.Offset.Y"];
pub const MOTION_SCALE: [&CStr; 2] = [c"MV.Scale.X", c"MV.Scale.Y"];
pub const SHARPNESS: &CStr = c"Sharpness";
pub const PRE_EXPOSURE: &CStr = c"DLSS.Pre.Exposure";
pub const EXPOSURE_SCALE: &CStr = c"DLSS.Exposure.Scale";
pub const FRAME_TIME: &CStr = c"FrameTimeDeltaInMsec";
/// The only frame time of a game that calls FSR, as OptiScaler passes it on.
pub const FSR_FRAME_TIME: &CStr = c"FSR.frameTimeDelta";
pub const RESET: &CStr = c"Reset";
pub const INVERT_INDICATOR: [&CStr; 2] = [c"DLSS.Indicator.Invert.X.Axis", c"DLSS.Indicator.Invert.Y.Axis"];
/// In no public header; the port found that DLSS reads it.
pub const DISABLE_WATERMARK: &CStr = c"Disable.Watermark";

pub const AVAILABLE: &CStr = c"SuperSampling.Available";
pub const NEEDS_UPDATED_DRIVER: &CStr = c"SuperSampling.NeedsUpdatedDriver";
pub const FEATURE_INIT_RESULT: &CStr = c"SuperSampling.FeatureInitResult";
pub const MIN_DRIVER_VERSION: [&CStr; 2] =
    [c"SuperSampling.MinDriverVersionMajor", c"SuperSampling.MinDriverVersionMinor"];
/// Each holds a `fn(parameters) -> status`.
pub const CALLBACKS: [&CStr; 2] = [c"DLSSOptimalSettingsCallback", c"DLSSGetStatsCallback"];
