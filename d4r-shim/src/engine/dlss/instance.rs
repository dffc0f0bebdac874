//! One feature on the worker: the core's handle, the images that DLSS reads and writes, and a frame's steps.

use std::sync::Arc;

use d4r_cuda_api::{Access, Context, Element, Image, Memory, Shape};
use d4r_hip::{DevicePtr, Runtime};
use d4r_interop::{Converter, Rows, Share};
use d4r_ngx::{Pointer, Status, key};
use d4r_pixel::{Format, Plane, Surface};

use super::core::{Core, CoreFeature, CoreObject};
use super::imports::Imports;
use super::start::Layers;
use crate::engine::statistics::{Phase, Stopwatch};
use crate::failure::{Failure, Result};
use crate::request::{Creation, Frame, ROLES};

const SCRATCH_BYTES: usize = 64 << 20;

/// A value of a shared fence.
pub struct Mark(pub Arc<Share>, pub u64);

/// One frame, as the front hands it over.
pub struct Work {
    pub frame: Frame,
    /// Each image's layout and its buffer. The output is the last.
    pub images: Vec<(Rows, Arc<Share>)>,
    /// What the queue has set after it brought the inputs.
    pub inputs: Mark,
    /// What the queue waits for before it fetches the output.
    pub result: Mark,
    pub stopwatch: Stopwatch,
}

/// One image on its way between a shared buffer and DLSS.
struct Slot {
    rows: Rows,
    image: Image,
    /// Room for it in NGX's format, unless the shared buffer serves.
    own: Option<d4r_hip::Memory>,
}

impl Slot {
    fn new(runtime: &Runtime, context: &Context, rows: Rows, is_scanned: bool) -> Result<Self> {
        let (element, channels) = match rows.plane.ngx_format() {
            Format::Rgba16Float => (Element::Half, 4),
            Format::Rg16Float => (Element::Half, 2),
            Format::R32Float => (Element::Float, 1),
            other => unreachable!("NGX takes no {other:?}"),
        };
        let access = match rows.plane {
            Plane::Color => Access::Linear,
            Plane::Output => Access::Surface,
            _ => Access::Point,
        };
        let shape = Shape { width: rows.width, height: rows.height, element, channels };
        // An output that fails its scan must not reach the buffer, which the queue copies in any case.
        let needs_own = rows.format != rows.plane.ngx_format() || is_scanned;
        let own = needs_own.then(|| d4r_hip::Memory::new(runtime, shape.bytes())).transpose()?;
        Ok(Self { rows, image: Image::new(context, shape, access)?, own })
    }

    fn own_surface(&self) -> Option<Surface> {
        self.own.as_ref().map(|memory| self.rows.packed_for_ngx(memory.address()))
    }

    /// Queues the way from the shared buffer to DLSS's image.
    fn bring(&self, converter: &Converter, shared: DevicePtr) -> Result<()> {
        let (shared, own) = (self.rows.at(shared), self.own_surface());
        // SAFETY: each surface holds an image of that size, and HIP waits for the device before it frees one.
        unsafe {
            own.map_or(Ok(()), |own| converter.convert(shared, own, self.rows.width, self.rows.height))?;
            let from = own.unwrap_or(shared);
            Ok(self.image.copy_from_device(DevicePtr(from.address), from.pitch as usize)?)
        }
    }

    /// Queues the way back.
    fn deliver(&self, converter: &mut Converter, shared: DevicePtr, is_scanned: bool) -> Result<()> {
        let (shared, own, Rows { width, height, .. }) = (self.rows.at(shared), self.own_surface(), self.rows);
        let to = own.unwrap_or(shared);
        // SAFETY: as above.
        unsafe { self.image.copy_to_device(DevicePtr(to.address), to.pitch as usize) }?;
        // SAFETY: as above.
        let found = is_scanned.then(|| unsafe { converter.scan(to, width, height) }).transpose()?.unwrap_or_default();
        if let (nan, infinite) = (found.with_nan, found.with_infinity)
            && (nan, infinite) != (0, 0)
        {
            let text = format!("the output has {nan} pixels with a NaN and {infinite} with an infinity");
            return Err(Failure::new(Status::FAIL, text));
        }
        // SAFETY: as above.
        Ok(own.map_or(Ok(()), |own| unsafe { converter.convert(own, shared, width, height) })?)
    }
}

/// Only [`Instance::release`] frees the core's part.
pub struct Instance {
    feature: CoreFeature,
    object: CoreObject,
    /// In the order of the last frame's images.
    slots: Vec<Slot>,
    _scratch: Memory,
}

impl Instance {
    pub fn new(Layers { core, context, .. }: &Layers, creation: &Creation) -> Result<Self> {
        let scratch = Memory::new(context, SCRATCH_BYTES)?;
        let object = core.allocate()?;
        creation.write(object.parameters());
        object.parameters().set(key::SCRATCH, Pointer(scratch.address().0 as usize));
        object.parameters().set(key::SCRATCH_SIZE, SCRATCH_BYTES as u64);
        match core.create(&object) {
            Ok(feature) => Ok(Self { feature, object, slots: Vec::new(), _scratch: scratch }),
            Err(failure) => core.destroy(object).and(Err(failure)),
        }
    }

    /// Has one slot for each image. Those that no longer fit are freed before the new ones are made.
    fn prepare(&mut self, layers: &Layers, images: &[(Rows, Arc<Share>)]) -> Result<()> {
        self.slots.retain(|slot| images.iter().any(|(rows, _)| *rows == slot.rows));
        for (index, &(rows, _)) in images.iter().enumerate() {
            if self.slots.get(index).is_none_or(|slot| slot.rows != rows) {
                let is_scanned = rows.plane == Plane::Output && layers.settings.validate_output;
                self.slots.insert(index, Slot::new(layers.converter.runtime(), &layers.context, rows, is_scanned)?);
            }
        }
        Ok(())
    }

    /// Runs a frame whose inputs the host has seen arrive. HIP's wait alone did not order the work of other streams on
    /// AMD's driver.
    pub fn evaluate(
        &mut self,
        layers: &mut Layers,
        imports: &mut Imports,
        Work { frame, images, inputs, result, mut stopwatch }: Work,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<()> {
        stopwatch.lap(Phase::Queued);
        self.prepare(layers, &images)?;
        let Layers { core, converter, context, settings, .. } = layers;
        let runtime = &converter.runtime().clone();
        let buffers = images.iter().map(|(_, share)| imports.buffer(runtime, share)).collect::<Result<Vec<_>>>()?;
        let mut pairs = self.slots.iter().zip(buffers);
        let (output, output_buffer) = pairs.next_back().expect("a frame has an output");
        imports.fence(runtime, &result.0)?;
        imports.fence(runtime, &inputs.0)?.wait(converter.stream(), inputs.1)?;
        pairs.try_for_each(|(slot, buffer)| slot.bring(converter, buffer))?;
        stopwatch.lap(Phase::Inputs);

        let parameters = self.object.parameters();
        frame.write(parameters, settings);
        parameters.set(key::TRANSPARENCY_MASK, Pointer(0));
        for role in &ROLES {
            let slot = self.slots.iter().find(|slot| slot.rows.plane == role.plane);
            let handle = slot.map(|slot| std::ptr::from_ref(slot.image.object()).expose_provenance());
            parameters.set(role.key, Pointer(handle.unwrap_or(0)));
        }
        // SAFETY: the images were just set.
        let evaluated = context.driver().evaluating(|| unsafe { core.evaluate(&self.feature, &self.object) });
        stopwatch.lap(Phase::Core);
        // DLSS may have streams of its own, and a kernel's fault shows only here.
        evaluated.and(context.synchronize().map_err(Failure::from))?;
        stopwatch.lap(Phase::Gpu);

        if !is_wanted() {
            return Err(Failure::platform("the frame came too late"));
        }
        output.deliver(converter, output_buffer, settings.validate_output)?;
        imports.fence(runtime, &result.0)?.signal(converter.stream(), result.1)?;
        // The signal has let the queue go on by now. This only learns how the frame ended.
        converter.finish()?;
        stopwatch.lap(Phase::Output);
        Ok(())
    }

    /// Frees everything, whatever fails.
    pub fn release(self, core: &Core) -> Result<()> {
        core.release(self.feature).and(core.destroy(self.object))
    }
}
