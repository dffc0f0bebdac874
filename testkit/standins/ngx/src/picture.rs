//! The stand-in's picture, as a function of a frame's inputs. A test gives it the reference in place of CUDA.
//!
//! An output pixel takes the nearest input pixel. Red shows its colour, green its depth, motion and mask, and alpha the
//! exposure and the jitter. Blue shows the layers' results in turn, whose inputs are generated from all of the above.

use std::hash::{DefaultHasher, Hash, Hasher};

use d4r_model::{Buffers, Case, Network, Role, Shape};

/// All that is known of one pixel of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Input {
    /// Red, green, blue and alpha.
    pub color: [f32; 4],
    /// The depth.
    pub depth: f32,
    /// The motion vector.
    pub motion: [f32; 2],
    /// The bias mask, or 0 if there is none.
    pub mask: f32,
}

/// One evaluation.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// NGX's number. Only K and M launch layers.
    pub preset: u32,
    /// The width and height of `inputs`.
    pub size: [u32; 2],
    /// The frame's part of the images, row by row.
    pub inputs: Vec<Input>,
    /// The exposure, or 1 if there is none.
    pub exposure: f32,
    /// The jitter.
    pub jitter: [f32; 2],
    /// The picture's width and height.
    pub output_size: [u32; 2],
}

/// The network of a preset.
pub fn network(preset: u32) -> Option<Network> {
    [(11, Network::K), (13, Network::M)].into_iter().find_map(|(number, network)| (number == preset).then_some(network))
}

/// The picture, row by row. `launch` runs a case, and gives its written buffers.
pub fn picture<E>(frame: &Frame, mut launch: impl FnMut(&Case) -> Result<Buffers, E>) -> Result<Vec<[f32; 4]>, E> {
    let mut hasher = DefaultHasher::new();
    format!("{frame:?}").hash(&mut hasher);
    let mut results = Vec::new();
    for step in network(frame.preset).map(|network| network.frame([64, 64], 0)).unwrap_or_default() {
        let (layer, shape) = (step.layer, Shape::new(8, 8, 0, 0));
        results.len().hash(&mut hasher);
        let case =
            Case::new(layer, shape, layer.network().profiles()[0], hasher.finish()).expect("a layer takes 8 by 8");
        let (_, field) = layer.outputs(shape).find(|(role, _)| *role == Role::Output).expect("a layer has an output");
        results.push((field, launch(&case)?.remove(&Role::Output).expect("a launch gives its outputs")));
    }

    let ([width, height], [columns, rows]) = (frame.size, frame.output_size);
    let pixel = |index: u32| {
        let (x, y) = (index % columns * width / columns, index / columns * height / rows);
        let Input { color: [r, g, b, a], depth, motion: [u, v], mask } = frame.inputs[(y * width + x) as usize];
        let blue = (index as usize).checked_rem(results.len()).map_or(0.0, |turn| {
            let ((field, bytes), nth) = (&results[turn], index as usize / results.len());
            field.read(bytes, nth % field.width, nth / field.width % field.height, nth * 7 % field.channels).to_f32()
        });
        [
            r / 2.0 + g / 4.0 + b / 8.0 + a / 16.0,
            depth / 2.0 + u / 4.0 + v / 8.0 + mask / 16.0,
            blue,
            frame.exposure / 2.0 + frame.jitter[0] / 4.0 + frame.jitter[1] / 8.0,
        ]
    };
    Ok((0..columns * rows).map(pixel).collect())
}
