//! One feature on the worker: the core's handle, and the images that DLSS reads and writes.

use d4r_cuda_api::{Access, Context, Element, Image, Memory, Shape};
use d4r_hip::DevicePtr;
use d4r_interop::{Bridge, Form, Stage, Transfer};
use d4r_ngx::{Parameters, Pointer, Status, key};
use d4r_pixel::{Format, Plane};

use super::core::{Core, CoreFeature};
use crate::failure::{Failure, Result};
use crate::request::{Creation, Frame, ROLES};
use crate::settings::Settings;

const SCRATCH_BYTES: usize = 64 << 20;

/// One image on its way between the game's texture and DLSS.
struct Slot {
    image: Image,
    stage: Stage,
}

impl Slot {
    fn new(bridge: &Bridge, context: &Context, form: Form) -> Result<Self> {
        let (element, channels) = match form.plane.ngx_format() {
            Format::Rgba16Float => (Element::Half, 4),
            Format::Rg16Float => (Element::Half, 2),
            Format::R32Float => (Element::Float, 1),
            other => unreachable!("NGX takes no {other:?}"),
        };
        let access = match form.plane {
            Plane::Color => Access::Linear,
            Plane::Output => Access::Surface,
            _ => Access::Point,
        };
        let shape = Shape { width: form.width, height: form.height, element, channels };
        Ok(Self { stage: Stage::new(bridge, form)?, image: Image::new(context, shape, access)? })
    }

    fn plane(&self) -> Plane {
        self.stage.form().plane
    }

    /// The address and the pitch of the stage's rows in NGX's format.
    fn rows(&self) -> (DevicePtr, usize) {
        let surface = self.stage.for_ngx();
        (DevicePtr(surface.address), surface.pitch as usize)
    }
}

/// Only [`Instance::release`] frees the core's part.
pub struct Instance {
    feature: CoreFeature,
    parameters: Parameters,
    slots: Vec<Slot>,
    _scratch: Memory,
}

impl Instance {
    pub fn new(core: &Core, context: &Context, creation: &Creation) -> Result<Self> {
        let scratch = Memory::new(context, SCRATCH_BYTES)?;
        let parameters = core.allocate()?;
        creation.write(parameters);
        parameters.set(key::SCRATCH, Pointer(scratch.address().0 as usize));
        parameters.set(key::SCRATCH_SIZE, SCRATCH_BYTES as u64);
        let feature = core.create(parameters).inspect_err(|_| drop(core.destroy(parameters)))?;
        Ok(Self { feature, parameters, slots: Vec::new(), _scratch: scratch })
    }

    /// Makes one slot for each form, and keeps those that fit. No queue may be using a slot.
    pub fn prepare(&mut self, bridge: &Bridge, context: &Context, forms: &[Form]) -> Result<Vec<Transfer>> {
        self.slots.retain(|slot| forms.contains(&slot.stage.form()));
        let transfer = |&form: &Form| {
            if let Some(slot) = self.slots.iter().find(|slot| slot.stage.form() == form) {
                return Ok(slot.stage.transfer());
            }
            Ok(self.slots.push_mut(Slot::new(bridge, context, form)?).stage.transfer())
        };
        forms.iter().map(transfer).collect()
    }

    /// Takes the inputs from the stages, runs DLSS, and leaves the output's conversion on the bridge's stream.
    pub fn evaluate(
        &self,
        core: &Core,
        bridge: &mut Bridge,
        context: &Context,
        frame: &Frame,
        settings: &Settings,
    ) -> Result<()> {
        let slot = |plane| self.slots.iter().find(|slot| slot.plane() == plane);
        let output = slot(Plane::Output).expect("a frame has an output");
        let inputs = || self.slots.iter().filter(|slot| slot.plane() != Plane::Output);
        inputs().try_for_each(|slot| slot.stage.decode(bridge))?;
        bridge.finish()?;
        for slot in inputs() {
            let (address, pitch) = slot.rows();
            // SAFETY: the stage has the image's size and format.
            unsafe { slot.image.copy_from_device(address, pitch) }?;
        }

        frame.write(self.parameters, settings);
        self.parameters.set(key::TRANSPARENCY_MASK, Pointer(0));
        for role in &ROLES {
            let handle = slot(role.plane).map(|slot| std::ptr::from_ref(slot.image.object()).expose_provenance());
            self.parameters.set(role.key, Pointer(handle.unwrap_or(0)));
        }
        // SAFETY: the images were just set.
        let evaluated = unsafe { core.evaluate(&self.feature, self.parameters) };
        // Also after a failure, since launches may be under way.
        evaluated.and(context.synchronize().map_err(Failure::from))?;

        let (address, pitch) = output.rows();
        // SAFETY: the stage has the image's size and format.
        unsafe { output.image.copy_to_device(address, pitch) }?;
        // A copy within the device may return before it is done, and the bridge's stream does not wait for others.
        context.synchronize()?;
        if settings.validate_output {
            let Form { width, height, .. } = output.stage.form();
            // SAFETY: the stage holds an image of its own size.
            let found = unsafe { bridge.scan(output.stage.for_ngx(), width, height) }?;
            if (found.with_nan, found.with_infinity) != (0, 0) {
                let text = format!(
                    "the output has {} pixels with a NaN and {} with an infinity",
                    found.with_nan, found.with_infinity
                );
                return Err(Failure::new(Status::FAIL, text));
            }
        }
        Ok(output.stage.encode(bridge)?)
    }

    /// Frees everything, whatever fails. No queue may be using a slot.
    pub fn release(self, core: &Core) -> Result<()> {
        core.release(self.feature).and(core.destroy(self.parameters))
    }
}
