//! A layer of either network: its names, its buffers, and its reference result.

use std::fmt;

use crate::window::Window;
use crate::{Buffers, Error, Field, Profile, Role, Shape, Trace, k, m};

/// A DLSS preset whose layers have native kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Network {
    /// Eleven f16 layers.
    K,
    /// Five e4m3 layers.
    M,
}

impl Network {
    /// Its layers in launch order.
    pub fn layers(self) -> impl Iterator<Item = Layer> {
        Layer::all().filter(move |layer| layer.network() == self)
    }

    /// The layer with this short name.
    pub fn layer(self, name: &str) -> Result<Layer, Error> {
        self.layers().find(|layer| layer.name() == name).ok_or_else(|| Error::Layer(self, name.into()))
    }

    /// Its ranges of generated values, the ordinary one first.
    pub fn profiles(self) -> [Profile; 3] {
        match self {
            Self::K => [Profile::Mild, Profile::Hot, Profile::Faint],
            Self::M => [Profile::Typical, Profile::Wide, Profile::Hot],
        }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::K { "K" } else { "M" })
    }
}

/// One kernel of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// A layer of K.
    K(&'static k::Layer),
    /// A layer of M.
    M(&'static m::Layer),
}

/// No dimension is larger. It is twice what the largest image needs, and keeps sizes far from overflow.
const MAX_SIZE: u32 = 8192;

impl Layer {
    /// All sixteen: K's, then M's.
    pub fn all() -> impl Iterator<Item = Self> {
        k::LAYERS.iter().map(Self::K).chain(m::LAYERS.iter().map(Self::M))
    }

    /// The layer whose kernel has this name.
    pub fn from_entry(entry: &str) -> Option<Self> {
        Self::all().find(|layer| layer.entry() == entry)
    }

    /// Its network.
    pub fn network(self) -> Network {
        match self {
            Self::K(_) => Network::K,
            Self::M(_) => Network::M,
        }
    }

    /// The short name, which is unique within the network.
    pub fn name(self) -> &'static str {
        match self {
            Self::K(layer) => layer.name,
            Self::M(layer) => layer.name,
        }
    }

    /// The kernel's name, and the stem of its code object's.
    pub fn entry(self) -> String {
        match self {
            Self::K(layer) => format!("dltss_pwin_{}_layer", layer.name),
            Self::M(layer) => format!("rrlite_{}_4x4", layer.name),
        }
    }

    /// The size of the weight image.
    pub fn weight_bytes(self) -> usize {
        match self {
            Self::K(layer) => layer.regions().iter().map(k::Region::bytes).sum(),
            Self::M(layer) => layer.regions().iter().map(m::Region::bytes).sum(),
        }
    }

    /// Whether the layer is defined for `shape`. Only K's deepest layer, which has no patches, takes odd numbers.
    pub fn accepts(self, shape: Shape) -> bool {
        let Shape { width, height, sx, sy } = shape;
        let takes_odd =
            matches!(self, Self::K(layer) if layer.entry != k::Entry::Expand && layer.exit != k::Exit::Merge);
        [width, height].iter().all(|size| (8..=MAX_SIZE).contains(size))
            && sx.max(sy) < 8
            && (takes_odd || (width | height | sx | sy) % 2 == 0)
    }

    pub(crate) fn check(self, shape: Shape) -> Result<(), Error> {
        if self.accepts(shape) { Ok(()) } else { Err(Error::Shape(self, shape)) }
    }

    /// The buffers of tokens that a launch reads or writes, in the order of [`Role`].
    pub fn fields(self, shape: Shape) -> Vec<(Role, Field)> {
        // Each row is a role, the divisor of its size, and its channels if the layer has it.
        let rows = match self {
            Self::K(layer) => {
                let (expands, merges) = (layer.entry == k::Entry::Expand, layer.exit == k::Exit::Merge);
                [
                    (Role::Input, if expands { 2 } else { 1 }, Some(layer.input_channels)),
                    (Role::Skip, 1, expands.then_some(layer.channels)),
                    (Role::Output, if merges { 2 } else { 1 }, Some(layer.output_channels)),
                    (Role::Full, 1, merges.then_some(layer.channels)),
                ]
            }
            Self::M(&m::Layer { channels, low_channels, merged_channels, .. }) => [
                (Role::Input, if low_channels.is_some() { 2 } else { 1 }, low_channels.or(Some(channels))),
                (Role::Skip, 1, low_channels.and(Some(channels))),
                (Role::Output, 1, Some(channels)),
                (Role::Merged, 2, merged_channels),
            ],
        };
        let fields = rows.into_iter().filter_map(|(role, divisor, channels)| {
            let (width, height) = (shape.width as usize / divisor, shape.height as usize / divisor);
            Some((role, Field { network: self.network(), width, height, channels: channels? }))
        });
        fields.collect()
    }

    /// The written ones among [`Layer::fields`].
    pub fn outputs(self, shape: Shape) -> impl Iterator<Item = (Role, Field)> {
        self.fields(shape).into_iter().filter(|(role, _)| role.is_written())
    }

    /// Fails unless the launch is defined and has all its read buffers. They may be longer than it needs.
    pub fn check_inputs(self, shape: Shape, inputs: &Buffers) -> Result<(), Error> {
        self.check(shape)?;
        let sizes = self.fields(shape).into_iter().map(|(role, field)| (role, field.bytes()));
        for (role, needed) in sizes.chain([(Role::Weights, self.weight_bytes())]) {
            let found = inputs.get(&role).map_or(0, Vec::len);
            if !role.is_written() && found < needed {
                return Err(Error::Size { role, found, needed });
            }
        }
        Ok(())
    }

    /// The strict result of a launch: its written buffers.
    pub fn reference(self, shape: Shape, inputs: &Buffers) -> Result<Buffers, Error> {
        let run = self.windows(shape, inputs)?;
        let mut outputs: Buffers = self.outputs(shape).map(|(role, field)| (role, vec![0; field.bytes()])).collect();
        let [columns, rows, _] = shape.grid();
        for window in (0..columns * rows).map(|index| Window::new(shape, index % columns, index / columns)) {
            for (role, values) in run(&window).stores {
                let buffer = outputs.get_mut(&role).expect("a layer stores only to its own outputs");
                window.store(&self.field(shape, role), buffer, &values);
            }
        }
        Ok(outputs)
    }

    /// The intermediate results of work-group `(bx, by)`, to find the stage at which a kernel goes wrong.
    pub fn trace(self, shape: Shape, inputs: &Buffers, bx: u32, by: u32) -> Result<Trace, Error> {
        let run = self.windows(shape, inputs)?;
        assert!(bx < shape.grid()[0] && by < shape.grid()[1], "({bx}, {by}) is outside the grid of {shape}");
        Ok(run(&Window::new(shape, bx, by)))
    }

    fn field(self, shape: Shape, role: Role) -> Field {
        self.fields(shape).into_iter().find(|field| field.0 == role).expect("a layer uses only its own buffers").1
    }

    /// Checks the launch and reads the weights, once for all windows.
    fn windows(self, shape: Shape, inputs: &Buffers) -> Result<impl Fn(&Window) -> Trace, Error> {
        enum Loaded {
            K(&'static k::Layer, k::Weights),
            M(&'static m::Layer, m::Weights),
        }
        self.check_inputs(shape, inputs)?;
        let loaded = match self {
            Self::K(layer) => Loaded::K(layer, k::Weights::read(layer, &inputs[&Role::Weights])),
            Self::M(layer) => Loaded::M(layer, m::Weights::read(layer, &inputs[&Role::Weights])),
        };
        Ok(move |window: &Window| {
            let load = |role| window.load(&self.field(shape, role), &inputs[&role]);
            match &loaded {
                Loaded::K(layer, weights) => k::window(layer, weights, load),
                Loaded::M(layer, weights) => m::window(layer, weights, load),
            }
        })
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} {}", self.network(), self.name()))
    }
}
