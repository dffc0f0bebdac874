//! CUDA through our layer and ZLUDA.

mod arithmetic;
mod formats;
mod matrix;

use std::ffi::CString;

use d4r_cuda_api::{Access, Context as Cuda, Device, Driver, Element, Function, Image, Memory, Module, Shape};
use d4r_model::{F16, SplitMix64};

use self::arithmetic::Arithmetic;
use crate::doctor::probe::{Launch, Prober, ROUNDS, Round, THREADS};
use crate::doctor::{Context, Kind, Part, Stop, Verdict};

/// The images that the shim makes.
const IMAGES: [(Element, u32, Access); 4] = [
    (Element::Half, 4, Access::Linear),
    (Element::Half, 2, Access::Point),
    (Element::Float, 1, Access::Point),
    (Element::Half, 4, Access::Surface),
];

pub fn driver(context: &Context) -> Result<Driver, Stop> {
    let (layer, _) = (context.need(Part::Cuda)?, context.need(Part::Zluda)?);
    context.step("starting CUDA");
    Ok(Driver::load(layer)?)
}

/// The driver, and its device for HIP's card. With no HIP, the backend is some other CUDA driver, and has the say.
fn open(context: &Context) -> Result<(Driver, Device), Stop> {
    context.need(Part::Cuda).and(context.need(Part::Zluda))?;
    let card = context.parts.get(Part::Hip).map(|_| context.device()).transpose()?;
    let driver = driver(context)?;
    let device = match card {
        Some((_, card)) => driver.device_at(card.pci)?,
        None => driver.devices()?.into_iter().next().ok_or_else(|| Stop::fail("CUDA lists no device"))?,
    };
    context.ran_on(&device.name, Kind::Hardware);
    Ok((driver, device))
}

fn primary(context: &Context) -> Result<Cuda, Stop> {
    let (driver, device) = open(context)?;
    let cuda = Cuda::primary(&driver, &device)?;
    cuda.make_current()?;
    Ok(cuda)
}

fn module(context: &Context, cuda: &Cuda, ptx: &str) -> Result<Module, Stop> {
    context.step("translating PTX");
    Ok(Module::from_ptx(cuda, &CString::new(ptx)?)?)
}

struct Pattern<'a>(&'a Cuda, Function<'a>);

impl Prober for Pattern<'_> {
    type Memory = Memory;

    fn upload(&self, bytes: &[u8]) -> Result<(Memory, u64), Stop> {
        let memory = Memory::with(self.0, bytes)?;
        let address = memory.address().0;
        Ok((memory, address))
    }

    fn run(&self, (_, groups, arguments): Launch, memory: &mut Memory, bytes: &mut [u8]) -> Result<(), Stop> {
        let [out, numbers] = [0, 1].map(|index| u64::from_le_bytes(arguments.as_chunks().0[index]));
        // SAFETY: these are the kernel's arguments, and it writes `count` words.
        unsafe { self.1.launch([groups, 1], [THREADS, 1], &[out, numbers, numbers >> 32]) }?;
        self.0.synchronize()?;
        bytes.copy_from_slice(&memory.read()?);
        Ok(())
    }
}

pub fn pattern(context: &Context) -> Verdict {
    let (driver, device) = open(context)?;
    for (kind, make) in [("primary", Cuda::primary as fn(_, _) -> _), ("created", Cuda::created)] {
        context.step(format_args!("making a {kind} context"));
        let cuda = make(&driver, &device)?;
        cuda.make_current()?;
        let module = module(context, &cuda, include_str!("pattern.ptx"))?;
        let pattern = Pattern(&cuda, module.function(c"probe_pattern")?);
        context.step(format_args!("running PTX in a {kind} context"));
        (0..ROUNDS).try_for_each(|number| Round::new(number).run_pattern(&pattern))?;
    }
    Ok(format!("{}: integer PTX is right in {ROUNDS} rounds in each kind of context", device.name))
}

pub fn arrays(context: &Context) -> Verdict {
    let (cuda, mut random) = (primary(context)?, SplitMix64::new(1));
    context.step("copying through arrays");
    for (round, (element, channels, access)) in (0..ROUNDS).flat_map(|round| IMAGES.map(|image| (round, image))) {
        let shape = Shape { width: 67 - round, height: 3 + round % 7, element, channels };
        let (image, pitch) = (Image::new(&cuda, shape, access)?, shape.row_bytes().next_multiple_of(256));
        let [padded, background] = [(); 2].map(|()| random.bytes(pitch * shape.height as usize));
        let (from, to) = (Memory::with(&cuda, &padded)?, Memory::with(&cuda, &background)?);
        // SAFETY: both allocations hold the image at that pitch.
        unsafe {
            image.copy_from_device(from.address(), pitch).and_then(|()| image.copy_to_device(to.address(), pitch))
        }?;
        cuda.synchronize()?;
        let is_pixel = |at: &usize| at % pitch < shape.row_bytes();
        let rows: Vec<_> = (0..padded.len()).filter(is_pixel).map(|at| padded[at]).collect();
        let merged: Vec<_> =
            (0..padded.len()).map(|at| if is_pixel(&at) { padded[at] } else { background[at] }).collect();
        if image.read()? != rows || to.read()? != merged {
            return Err(Stop::fail(format!("round {}: an array of {shape:?} does not give back its bytes", round + 1)));
        }
    }
    Ok(format!("{} kinds of image keep their bytes in {ROUNDS} rounds", IMAGES.len()))
}

pub fn sampling(context: &Context) -> Verdict {
    const WIDTH: u32 = 64;
    const HEIGHT: u32 = 16;
    let cuda = primary(context)?;
    let module = module(context, &cuda, include_str!("sampling.ptx"))?;
    let kernel = module.function(c"probe_sampling")?;
    context.step("sampling a texture");
    let shape = Shape { width: WIDTH, height: HEIGHT, element: Element::Half, channels: 4 };
    let value =
        |x: u32, y: u32, channel: u32| F16::from_f32(((y * WIDTH + x) * 4 + channel) as f32 % 2039.0 / 8.0).to_bits();
    let picture = |column: &dyn Fn(u32) -> u32| {
        Vec::from_iter(
            (0..WIDTH * HEIGHT * 4).flat_map(|at| value(column(at / 4 % WIDTH), at / 4 / WIDTH, at % 4).to_le_bytes()),
        )
    };
    for access in [Access::Point, Access::Linear] {
        let (texture, surface) = (Image::new(&cuda, shape, access)?, Image::new(&cuda, shape, Access::Surface)?);
        texture.write(&picture(&|x| x))?;
        surface.write(&vec![0xFF; shape.bytes()])?;
        let [step_x, step_y] = [WIDTH, HEIGHT].map(|pixels| (1.0 / pixels as f32).to_bits().into());
        // SAFETY: these are the kernel's arguments, and the launch has the images' size.
        unsafe { kernel.launch([1, HEIGHT], [WIDTH, 1], &[texture.object().0, surface.object().0, step_x, step_y]) }?;
        cuda.synchronize()?;
        let (expected, found) = (picture(&|x| WIDTH - 1 - x), surface.read()?);
        let wrong = expected.chunks(8).zip(found.chunks(8)).filter(|(expected, found)| expected != found).count();
        if wrong > 0 {
            return Err(Stop::fail(format!(
                "{wrong} of {} pixels are wrong with the filter {access:?}",
                WIDTH * HEIGHT
            )));
        }
    }
    Ok("point and linear samples reach a surface unchanged".into())
}

pub fn formats(context: &Context) -> Verdict {
    let count = formats::run(context, &primary(context)?, Arithmetic::None)?;
    Ok(format!("fetches, gathers and both kinds of store are right in {count} formats"))
}

pub fn matrix(context: &Context) -> Verdict {
    matrix::run(context, &primary(context)?, Arithmetic::None)?;
    Ok("each route gives the right sums, so nothing clamps them".into())
}

pub fn ftz(context: &Context) -> Verdict {
    let cuda = primary(context)?;
    for arithmetic in [Arithmetic::Flushing, Arithmetic::Mixed] {
        matrix::run(context, &cuda, arithmetic)?;
        formats::run(context, &cuda, arithmetic)?;
    }
    Ok("matrix steps and images are right in flushing and in strict kernels, which keep their modes".into())
}

#[cfg(test)]
mod tests {
    use d4r_ptx::{Options, check, rewrite};

    use super::*;

    #[test]
    fn zluda_takes_every_probe_in_the_mode_that_it_is_meant_for() {
        let exact = Options { exact_f16: true, ..Options::ZLUDA };
        let (plain, marked) =
            ([include_str!("pattern.ptx"), include_str!("sampling.ptx")], [formats::PROBE, matrix::PROBE]);
        let kinds = [Arithmetic::None, Arithmetic::Flushing, Arithmetic::Mixed];
        let marked = marked.into_iter().flat_map(|probe| kinds.map(|kind| (kind.around(probe), kind)));
        for (text, kind) in marked.chain(plain.map(|probe| (probe.into(), Arithmetic::None))) {
            assert!(!check(&text).unwrap().findings().iter().any(|finding| finding.form.starts_with(".reg")));
            for options in [Options::ZLUDA, exact, Options { bitcode: Some(1), ..Options::ZLUDA }] {
                let ours = rewrite(&text, &options).unwrap();
                let report = check(&ours.text).unwrap();
                assert_eq!((&ours.findings[..], report.failure()), (&[][..], None), "{text}");
                assert_eq!(report.is_strict(), kind == Arithmetic::Mixed, "{text}");
            }
        }
    }
}
