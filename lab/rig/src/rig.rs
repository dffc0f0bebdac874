//! Runs K and M layers from a folder of code objects, as hostile a caller as DLSS is allowed to be: outputs hold stale
//! data, buffers have only the promised alignment, and ignored parameter bytes hold junk.

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{Path, PathBuf};

use d4r_hip::Geometry;
use d4r_model::{Buffers, Case, Comparison, Layer, Role, Shape, SplitMix64, TubeFlags};

use crate::device::Device;
use crate::{Buffer, NativeKernel, Result};

/// What DLSS would pass to a layer's kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The layer.
    pub layer: Layer,
    /// The grid and block, before the loader symbols apply.
    pub geometry: Geometry,
    /// The parameter block.
    pub parameters: Vec<u8>,
}

impl Launch {
    /// A launch on `buffers`, which must outlive it. Ignored bytes and unused addresses are junk.
    pub fn new<'a>(
        layer: Layer,
        shape: Shape,
        buffers: impl IntoIterator<Item = (Role, &'a Buffer)>,
        flags: TubeFlags,
    ) -> Self {
        let addresses: BTreeMap<_, _> = buffers.into_iter().map(|(role, buffer)| (role, buffer.address().0)).collect();
        let mut junk = SplitMix64::new(addresses.values().fold(shape.windows(), |seed, address| seed ^ address));
        let parameters = layer.parameters(shape, &addresses, flags, &mut junk);
        Self { layer, geometry: Geometry::new(shape.grid(), layer.block()), parameters }
    }
}

/// The buffers of one launch on a device.
pub struct Operands {
    layer: Layer,
    shape: Shape,
    /// One for each role that the layer has.
    pub buffers: BTreeMap<Role, Buffer>,
}

impl Operands {
    /// Uploads `inputs`, and makes stale outputs.
    pub fn new(device: &dyn Device, layer: Layer, shape: Shape, inputs: &Buffers) -> Result<Self> {
        layer.check_inputs(shape, inputs)?;
        let read = inputs.iter().map(|(&role, bytes)| Ok((role, Buffer::new(device, role, bytes)?)));
        let written = layer.outputs(shape).map(|(role, field)| Ok((role, Buffer::stale(device, role, field.bytes())?)));
        Ok(Self { layer, shape, buffers: read.chain(written).collect::<Result<_>>()? })
    }

    /// The launch on these buffers.
    pub fn launch(&self, flags: TubeFlags) -> Launch {
        Launch::new(self.layer, self.shape, self.buffers.iter().map(|(&role, buffer)| (role, buffer)), flags)
    }

    /// The written buffers. Fails if a guard has changed, or a read buffer no longer holds what `inputs` does.
    pub fn results(&self, inputs: &Buffers) -> Result<Buffers> {
        for (role, buffer) in self.buffers.iter().filter(|(role, _)| !role.is_written()) {
            buffer.check_unchanged(&inputs[role])?;
        }
        self.layer.outputs(self.shape).map(|(role, _)| Ok((role, self.buffers[&role].read()?))).collect()
    }
}

/// A device and a folder of code objects. Each is loaded at its first launch and then stays, as in a game.
pub struct Rig<'d> {
    device: &'d dyn Device,
    folder: PathBuf,
    kernels: BTreeMap<String, NativeKernel>,
}

impl<'d> Rig<'d> {
    /// A rig that takes the kernel `NAME` from `folder/NAME.hsaco`.
    pub fn new(device: &'d dyn Device, folder: &Path) -> Self {
        Self { device, folder: folder.into(), kernels: BTreeMap::new() }
    }

    /// The device, for making buffers.
    pub fn device(&self) -> &'d dyn Device {
        self.device
    }

    /// The layer's loaded kernel.
    pub fn kernel(&mut self, layer: Layer) -> Result<&mut NativeKernel> {
        Ok(match self.kernels.entry(layer.entry()) {
            Entry::Occupied(loaded) => loaded.into_mut(),
            Entry::Vacant(slot) => slot.insert(NativeKernel::load(self.device, &self.folder, &layer.entry())?),
        })
    }

    /// Queues a launch, with its preparation.
    pub fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.kernel(launch.layer)?.launch(launch.geometry, &launch.parameters)
    }

    /// Runs a layer on fresh buffers, and gives those that it wrote. Fails if it wrote anywhere else that shows.
    pub fn run(&mut self, layer: Layer, shape: Shape, inputs: &Buffers) -> Result<Buffers> {
        let operands = Operands::new(self.device, layer, shape, inputs)?;
        self.launch(&operands.launch(TubeFlags::default()))?;
        operands.results(inputs)
    }

    /// Runs a seeded case, and compares the result with the reference's.
    pub fn compare(&mut self, case: &Case) -> Result<Comparison> {
        let (layer, shape, inputs) = (case.layer(), case.shape(), case.inputs());
        let found = self.run(layer, shape, &inputs)?;
        Ok(Comparison::new(layer, shape, &layer.reference(shape, &inputs)?, &found)?)
    }
}
