//! Fetches, gathers and both kinds of store in each class of format. They rest on the descriptors that the CUDA layer
//! edits, which only a card reads.

use d4r_cuda_api::{Access, Context as Cuda, Element, Function, Image, Memory, Shape};
use d4r_model::{F16, SplitMix64};

use super::arithmetic::Arithmetic;
use crate::doctor::{Context, Stop};

pub const PROBE: &str = include_str!("formats.ptx");
const ROW_BYTES: usize = 512;
const HEIGHT: usize = 8;
/// What a thread has of `data`.
const WORDS: usize = 12;

struct Format {
    name: &'static str,
    /// The `CUarray_format`.
    code: u32,
    /// Each channel's.
    bits: &'static [u32],
    /// From a channel's code and its bits.
    value: fn(u32, u32) -> f32,
}

fn unorm(code: u32, bits: u32) -> f32 {
    code as f32 / ((1 << bits) - 1) as f32
}

fn half(code: u32, _: u32) -> f32 {
    F16::from_bits(code as u16).to_f32()
}

const FORMATS: [Format; 7] = [
    Format { name: "RGBA16F", code: 16, bits: &[16; 4], value: half },
    Format { name: "RG16F", code: 16, bits: &[16; 2], value: half },
    Format { name: "R32F", code: 32, bits: &[32], value: |code, _| f32::from_bits(code) },
    Format { name: "RGBA8", code: 194, bits: &[8; 4], value: unorm },
    Format { name: "signed RGBA8", code: 200, bits: &[8; 4], value: |code, _| f32::from(code as i8) / 127.0 },
    Format { name: "R16", code: 195, bits: &[16], value: unorm },
    Format { name: "10:10:10:2", code: 80, bits: &[10, 10, 10, 2], value: unorm },
];

pub fn run(context: &Context, cuda: &Cuda, arithmetic: Arithmetic) -> Result<usize, Stop> {
    let module = super::module(context, cuda, &arithmetic.around(PROBE))?;
    let kernel = module.function(c"probe_formats")?;
    for format in &FORMATS {
        context.step(format_args!("fetching and storing {}{}", format.name, arithmetic.suffix()));
        format.run(cuda, &kernel, arithmetic)?;
    }
    Ok(FORMATS.len())
}

impl Format {
    fn pixel_bytes(&self) -> usize {
        self.bits.iter().sum::<u32>() as usize / 8
    }

    fn channels(&self, pixel: &[u8]) -> Vec<f32> {
        let mut rest = pixel.iter().rfold(0_u64, |sum, &byte| sum << 8 | u64::from(byte));
        let channel = |&bits: &u32| {
            let code = rest & ((1 << bits) - 1);
            rest >>= bits;
            (self.value)(code as u32, bits)
        };
        self.bits.iter().map(channel).collect()
    }

    fn image(&self, cuda: &Cuda, access: Access, bytes: &[u8]) -> Result<Image, Stop> {
        let (width, channels) = ((ROW_BYTES / self.pixel_bytes()) as u32, self.pixel_bytes() as u32 / 2);
        let shape = Shape { width, height: HEIGHT as u32, element: Element::Half, channels };
        let image = Image::with_format(cuda, shape, access, (self.code, self.bits.len() as u32))?;
        image.write(bytes)?;
        Ok(image)
    }

    fn run(&self, cuda: &Cuda, kernel: &Function, arithmetic: Arithmetic) -> Result<(), Stop> {
        let (width, mut random) = (ROW_BYTES / self.pixel_bytes(), SplitMix64::new(self.code.into()));
        // No float is then a NaN or subnormal, and no signed byte -128, so each survives a fetch and a store.
        let pixels: Vec<_> = random.bytes(ROW_BYTES * HEIGHT).iter().map(|byte| byte & !4 | 9).collect();
        let mut raw = random.bytes(pixels.len());
        let images = [
            self.image(cuda, Access::Point, &pixels)?,
            self.image(cuda, Access::Surface, &pixels)?,
            self.image(cuda, Access::Surface, &raw)?,
            self.image(cuda, Access::Surface, &raw)?,
        ];
        let places: Vec<_> = (0..HEIGHT).flat_map(|y| (0..width).map(move |x| (x, y))).collect();
        let mut data = vec![[0_u32; WORDS]; places.len()];
        for (words, &(x, y)) in data.iter_mut().zip(&places) {
            let [u, v] = [(x, width), (y, HEIGHT)].map(|(at, size)| ((at + 1) as f32 / size as f32).to_bits());
            words[..3].copy_from_slice(&[u, v, random.draw() as u32]);
            if 8 * x < ROW_BYTES {
                raw[y * ROW_BYTES + 8 * x + (y & 4)..][..4].copy_from_slice(&words[2].to_le_bytes());
            }
        }
        let data = Memory::with(cuda, &Vec::from_iter(data.as_flattened().iter().flat_map(|word| word.to_le_bytes())))?;
        let witness = Arithmetic::witness(cuda)?;
        let handles = images.iter().map(|image| image.object().0);
        let arguments: Vec<_> = [witness.address().0, data.address().0].into_iter().chain(handles).collect();
        // SAFETY: these are the kernel's arguments, and the launch has the images' size.
        unsafe { kernel.launch([1, HEIGHT as u32], [width as u32, 1], &arguments) }?;
        cuda.synchronize()?;

        let found: Vec<_> = data.read()?.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect();
        let texel = |x: usize, y: usize| {
            let at = y.min(HEIGHT - 1) * ROW_BYTES + x.min(width - 1) * self.pixel_bytes();
            self.channels(&pixels[at..][..self.pixel_bytes()])
        };
        let gathered = |x, y| [(x, y + 1), (x + 1, y + 1), (x + 1, y), (x, y)].map(|(x, y)| texel(x, y)[0]).to_vec();
        let all_fit = |first: usize, expected: &dyn Fn(usize, usize) -> Vec<f32>| {
            // NVIDIA gathers signed bytes with less than f32's precision.
            let is_near = |(wanted, found): (f32, &f32)| (wanted - found).abs() <= wanted.abs().max(1.0) * 1e-4;
            let mut threads = places.iter().zip(found.chunks(WORDS));
            threads.all(|(&(x, y), words)| expected(x, y).into_iter().zip(&words[first..]).all(is_near))
        };
        let outcomes = [
            ("fetch", all_fit(4, &texel)),
            ("gather", all_fit(8, &gathered)),
            ("formatted store", images[2].read()? == pixels),
            ("raw store", images[3].read()? == raw),
        ];
        let wrong: Vec<_> = outcomes.iter().filter(|(_, is_right)| !is_right).map(|&(name, _)| name).collect();
        if !wrong.is_empty() {
            return Err(arithmetic.failure(format!("{} has a wrong {}", self.name, wrong.join(", "))));
        }
        arithmetic.judge(&witness)
    }
}
