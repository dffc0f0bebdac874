//! The launches of one frame as DLSS has been seen to make them: their sizes, their shifts, and what feeds what.

use crate::{Layer, Network, Role, Shape, k, m};

/// A written buffer of an earlier launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// That launch's place in the frame.
    pub step: usize,
    /// The buffer's role there.
    pub role: Role,
}

/// One launch of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The layer.
    pub layer: Layer,
    /// Its size and shift.
    pub shape: Shape,
    /// Where `input` comes from. The first launch's comes from outside the network.
    pub input: Option<Source>,
    /// Where a decoder's `skip` comes from.
    pub skip: Option<Source>,
}

/// K's shifts at levels 3, 4 and 5, which repeat every eight frames. The levels above always have (4, 4).
const K_SHIFTS: [[(u32, u32); 8]; 3] = [
    [(4, 4), (0, 4), (4, 4), (0, 4), (0, 0), (4, 0), (0, 0), (4, 0)],
    [(4, 0), (6, 0), (4, 4), (6, 4), (2, 6), (0, 6), (2, 2), (0, 2)],
    [(0, 2), (5, 6), (4, 0), (1, 4), (7, 5), (2, 1), (3, 7), (6, 3)],
];

/// M's ten launches: the row of [`m::LAYERS`], how often the size is halved, the shift, and the skip's launch.
const M_STEPS: [(usize, u32, u32, Option<usize>); 10] = [
    (0, 0, 2, None),
    (1, 1, 2, None),
    (2, 2, 2, None),
    (2, 2, 0, None),
    (2, 2, 2, None),
    (2, 2, 0, None),
    (2, 2, 2, None),
    (2, 2, 0, None),
    (3, 1, 0, Some(1)),
    (4, 0, 0, Some(0)),
];

impl Network {
    /// The launches of frame `number`. The size in pixels is the output's for K, and the render's for M.
    ///
    /// K's smallest frame has 256×256 tokens. M's smallest that its layers accept is a render of 64×64.
    pub fn frame(self, [width, height]: [u32; 2], number: usize) -> Vec<Step> {
        match self {
            Self::K => k_frame([width, height].map(|pixels| (32 * pixels.div_ceil(128)).max(256)), number),
            Self::M => m_frame([width, height].map(|pixels| 16 * pixels.div_ceil(32))),
        }
    }

    /// The size to give [`Network::frame`] for a 4K picture, which M makes from a 1080p render.
    pub fn size_at_4k(self) -> [u32; 2] {
        if self == Self::K { [3840, 2160] } else { [1920, 1080] }
    }
}

fn k_frame([width, height]: [u32; 2], number: usize) -> Vec<Step> {
    let step = |(index, layer): (usize, &'static k::Layer)| {
        let level = layer.level as usize;
        let (sx, sy) = level.checked_sub(3).map_or((4, 4), |row| K_SHIFTS[row][number % 8]);
        Step {
            layer: Layer::K(layer),
            shape: Shape::new(width >> level, height >> level, sx, sy),
            input: index.checked_sub(1).map(|step| Source { step, role: Role::Output }),
            skip: (layer.entry == k::Entry::Expand).then_some(Source { step: level, role: Role::Full }),
        }
    };
    k::LAYERS.iter().enumerate().map(step).collect()
}

fn m_frame([width, height]: [u32; 2]) -> Vec<Step> {
    let result = |step: usize| {
        let merges = m::LAYERS[M_STEPS[step].0].merged_channels.is_some();
        Source { step, role: if merges { Role::Merged } else { Role::Output } }
    };
    let steps = M_STEPS.into_iter().enumerate().map(|(index, (row, level, shift, skip))| Step {
        layer: Layer::M(&m::LAYERS[row]),
        shape: Shape::new(width >> level, height >> level, shift, shift),
        input: index.checked_sub(1).map(result),
        skip: skip.map(|step| Source { step, role: Role::Output }),
    });
    steps.collect()
}
