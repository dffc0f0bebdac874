//! Owned copies of what a game asks for. The game may change its parameter object as soon as a call returns.

use std::ffi::CStr;

use d4r_ngx::{AUTO_EXPOSURE, MOTION_AT_RENDER_SIZE, ParametersRef, key};
use d4r_pixel::Plane;

use crate::failure::{Failure, Result};
use crate::settings::Settings;

/// The longest side of a D3D12 texture.
const LONGEST_SIDE: u32 = 16384;

/// The longest side of the texture that stands in for the motion vectors while a game is paused.
const PLACEHOLDER_SIDE: u32 = 16;
/// The presets that DLSS has: E, F, and J to M.
const PRESETS: [u32; 6] = [5, 6, 10, 11, 12, 13];
/// The place in [`key::PRESETS`] of each `PerfQualityValue`.
const PRESET_OF_QUALITY: [usize; 6] = [3, 2, 1, 4, 5, 0];

/// The numbers that are passed on, with what stands for one that is missing or not finite. Where that is 1, the
/// number is a factor, and 0 counts as missing too, as in NVIDIA's own wrappers.
const REALS: [(&CStr, f32); 8] = [
    (key::JITTER[0], 0.0),
    (key::JITTER[1], 0.0),
    (key::SHARPNESS, 0.0),
    (key::MOTION_SCALE[0], 1.0),
    (key::MOTION_SCALE[1], 1.0),
    (key::PRE_EXPOSURE, 1.0),
    (key::EXPOSURE_SCALE, 1.0),
    (key::FRAME_TIME, 16.666_667),
];
const FLAGS: [&CStr; 3] = [key::RESET, key::INVERT_INDICATOR[0], key::INVERT_INDICATOR[1]];
const CHOICES: [&CStr; 3] = [key::QUALITY, key::CREATE_FLAGS, key::OUTPUT_SUBRECTS];

/// An image of an evaluation, and the keys that describe it.
#[derive(Debug)]
pub struct Role {
    /// What it holds.
    pub plane: Plane,
    /// The key of the image itself.
    pub key: &'static CStr,
    /// Whether an evaluation needs it.
    pub is_required: bool,
    base: Option<[&'static CStr; 2]>,
    /// Its part of the keys that state a resource's state.
    pub(crate) name: &'static str,
}

/// Every image. The output is the last.
pub const ROLES: [Role; 6] = [
    Role { plane: Plane::Color, key: key::COLOR, is_required: true, base: Some(key::COLOR_BASE), name: "Color" },
    Role { plane: Plane::Depth, key: key::DEPTH, is_required: true, base: Some(key::DEPTH_BASE), name: "Depth" },
    Role { plane: Plane::Motion, key: key::MOTION, is_required: true, base: Some(key::MOTION_BASE), name: "Motion" },
    Role { plane: Plane::Exposure, key: key::EXPOSURE, is_required: false, base: None, name: "Exposure" },
    Role { plane: Plane::Mask, key: key::BIAS_MASK, is_required: false, base: Some(key::BIAS_MASK_BASE), name: "Mask" },
    Role { plane: Plane::Output, key: key::OUTPUT, is_required: true, base: Some(key::OUTPUT_BASE), name: "Output" },
];

fn pair(from: ParametersRef, keys: [&CStr; 2]) -> [u32; 2] {
    keys.map(|key| from.get(key).unwrap_or(0))
}

fn set_pair(to: ParametersRef, keys: [&CStr; 2], values: [u32; 2]) {
    keys.into_iter().zip(values).for_each(|(key, value)| to.set(key, value));
}

/// What a feature is created with.
#[derive(Clone, Copy, Debug)]
pub struct Creation {
    /// Width and height of a frame that gives none.
    pub render_size: [u32; 2],
    /// Width and height of the output.
    pub output_size: [u32; 2],
    choices: [Option<i32>; CHOICES.len()],
    presets: [Option<u32>; key::PRESETS.len()],
}

impl Creation {
    /// Copies and checks the game's parameters. `preset` is for each quality that names no preset of DLSS's.
    pub fn read(from: ParametersRef, preset: Option<u32>) -> Result<Self> {
        let size = |what, keys| match pair(from, keys) {
            size @ [1..=LONGEST_SIDE, 1..=LONGEST_SIDE] => Ok(size),
            [width, height] => Err(Failure::invalid(format!(
                "the {what} size is {width} by {height}; each side must be from 1 to {LONGEST_SIDE}"
            ))),
        };
        Ok(Self {
            render_size: size("render", key::RENDER_SIZE)?,
            output_size: size("output", key::OUTPUT_SIZE)?,
            choices: CHOICES.map(|key| from.get(key)),
            presets: key::PRESETS.map(|key| from.get(key).filter(|asked| PRESETS.contains(asked)).or(preset)),
        })
    }

    /// Writes them into the core's object.
    pub fn write(&self, to: ParametersRef) {
        set_pair(to, key::RENDER_SIZE, self.render_size);
        set_pair(to, key::OUTPUT_SIZE, self.output_size);
        set_pair(to, key::NODE_MASKS, [1, 1]);
        CHOICES.into_iter().zip(self.choices).for_each(|(key, value)| to.set(key, value.unwrap_or(0)));
        for (key, preset) in key::PRESETS.into_iter().zip(self.presets) {
            preset.inspect(|&preset| to.set(key, preset));
        }
    }

    /// The letter of the preset for the feature's own quality, unless DLSS is left to choose.
    pub fn preset(&self) -> Option<char> {
        let [quality, _, _] = self.choices;
        let place = PRESET_OF_QUALITY.get(usize::try_from(quality.unwrap_or(0)).ok()?)?;
        ('A'..='Z').nth(self.presets[*place]?.checked_sub(1)? as usize)
    }

    /// Whether DLSS measures the exposure itself.
    pub fn has_auto_exposure(&self) -> bool {
        let [_, flags, _] = self.choices;
        flags.is_some_and(|flags| flags & AUTO_EXPOSURE != 0)
    }

    /// A caller that gives no flags has said nothing about its motion vectors.
    fn has_motion_at_output_size(&self) -> bool {
        let [_, flags, _] = self.choices;
        flags.is_some_and(|flags| flags & MOTION_AT_RENDER_SIZE == 0)
    }

    fn has_output_subrects(&self) -> bool {
        let [_, _, subrects] = self.choices;
        subrects.is_some_and(|subrects| subrects != 0)
    }
}

/// The numbers of one evaluation.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    size: [u32; 2],
    output_size: [u32; 2],
    has_motion_at_output_size: bool,
    bases: [[u32; 2]; ROLES.len()],
    reals: [f32; REALS.len()],
    flags: [i32; FLAGS.len()],
}

impl Frame {
    /// Copies the game's parameters.
    pub fn read(from: ParametersRef, creation: &Creation) -> Self {
        let given = pair(from, key::FRAME_SIZE);
        let base = |role: &Role| {
            let keys = role.base.filter(|_| role.plane != Plane::Output || creation.has_output_subrects());
            keys.map_or([0, 0], |keys| pair(from, keys))
        };
        let real = |(key, default): (&CStr, f32)| {
            let given =
                from.get::<f32>(key).or_else(|| from.get(key::FSR_FRAME_TIME).filter(|_| key == key::FRAME_TIME));
            given.filter(|value| value.is_finite() && (*value != 0.0 || default != 1.0)).unwrap_or(default)
        };
        Self {
            size: [0, 1].map(|axis| if given[axis] == 0 { creation.render_size[axis] } else { given[axis] }),
            output_size: creation.output_size,
            has_motion_at_output_size: creation.has_motion_at_output_size(),
            bases: ROLES.each_ref().map(base),
            reals: REALS.map(real),
            flags: FLAGS.map(|key| from.get(key).unwrap_or(0)),
        }
    }

    /// The width and height that are rendered.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The same frame, for which DLSS forgets the ones before.
    pub fn with_reset(self) -> Self {
        let [_, x, y] = self.flags;
        Self { flags: [1, x, y], ..self }
    }

    /// Whether motion vectors of this size are the placeholder that some games pass while they are paused.
    pub fn is_paused(&self, motion: [u32; 2]) -> bool {
        motion.into_iter().zip(self.size).all(|(side, needed)| side <= PLACEHOLDER_SIDE && side < needed)
    }

    /// Where the output goes in the game's texture.
    pub fn output_base(&self) -> [u32; 2] {
        self.bases[ROLES.len() - 1]
    }

    /// Checks that a texture of this size holds the frame's part of an image, and returns the size that is copied.
    ///
    /// An input is copied whole, since depth cannot be copied in part. Of the output only the frame's part is copied,
    /// so that the rest of the game's texture is kept.
    pub fn copied_size(&self, plane: Plane, texture: [u32; 2]) -> Result<[u32; 2]> {
        let mut bases = ROLES.iter().zip(self.bases);
        let [x, y] = bases.find_map(|(role, base)| (role.plane == plane).then_some(base)).unwrap_or_default();
        let [width, height] = match plane {
            Plane::Output => self.output_size,
            Plane::Exposure => [1, 1],
            Plane::Motion if self.has_motion_at_output_size => self.output_size,
            _ => self.size,
        };
        if x.saturating_add(width) > texture[0] || y.saturating_add(height) > texture[1] {
            return Err(Failure::invalid(format!(
                "the {plane} texture is {} by {}, too small for {width} by {height} pixels at {x}, {y}",
                texture[0], texture[1]
            )));
        }
        Ok(if plane == Plane::Output { self.output_size } else { texture })
    }

    /// Writes the numbers into the core's object. DLSS gets an output of the exact size, so that one's base is 0.
    pub fn write(&self, to: ParametersRef, settings: &Settings) {
        set_pair(to, key::FRAME_SIZE, self.size);
        for (role, base) in ROLES.iter().zip(self.bases) {
            let base = if role.plane == Plane::Output { [0, 0] } else { base };
            role.base.inspect(|&keys| set_pair(to, keys, base));
        }
        REALS.into_iter().zip(self.reals).for_each(|((key, _), value)| to.set(key, value));
        FLAGS.into_iter().zip(self.flags).for_each(|(key, value)| to.set(key, value));
        to.set(key::DISABLE_WATERMARK, i32::from(!settings.watermark));
    }
}
