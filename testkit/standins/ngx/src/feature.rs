//! One feature: reads its parameters and images, and writes the picture. Key names are written out here again.

use std::collections::BTreeMap;
use std::ffi::CString;

use d4r_ngx::{Parameters, Pointer, Value};
use d4r_ptx::image::{fatbins, unpack};

use crate::cuda::{Image, Kernel, Result, cu};
use crate::exports::{ORDERS, note};
use crate::picture::{Frame, Input, network, picture};

const QUALITIES: [&str; 6] = ["Performance", "Balanced", "Quality", "UltraPerformance", "UltraQuality", "DLAA"];

pub struct Feature {
    preset: u32,
    output_size: [u32; 2],
    scratch: u64,
    kernels: BTreeMap<String, Kernel>,
}

fn get<T: Value>(from: Parameters, key: &str) -> Result<T> {
    from.get(&CString::new(key).expect("a key")).ok_or_else(|| format!("{key} is not set"))
}

fn pair<T: Value>(from: Parameters, start: &str, ends: [&str; 2]) -> Result<[T; 2]> {
    Ok([get(from, &format!("{start}{}", ends[0]))?, get(from, &format!("{start}{}", ends[1]))?])
}

/// The values of these keys, for the log.
fn listed(from: Parameters, keys: &str) -> Result<String> {
    keys.split_whitespace().map(|key| Ok(format!(" {key}={}", get::<f32>(from, key)?))).collect()
}

fn image(from: Parameters, key: &str) -> Result<Option<Image>> {
    // SAFETY: an image is null, or the address of its object's handle.
    let object = unsafe { std::ptr::with_exposed_provenance::<u64>(get::<Pointer>(from, key)?.0).as_ref() };
    let image = object.map(|&object| Image::of(object)).transpose()?;
    Ok(image.inspect(|image| note(&format!("{key}: {}", image.kind))))
}

impl Feature {
    pub fn create(from: Parameters, dlss: &[u8]) -> Result<Self> {
        let quality = QUALITIES.get(get::<u32>(from, "PerfQualityValue")? as usize).ok_or("no such quality")?;
        let preset = get(from, &format!("DLSS.Hint.Render.Preset.{quality}")).unwrap_or(0);
        let keys = "Width Height OutWidth OutHeight CreationNodeMask VisibilityNodeMask DLSS.Feature.Create.Flags \
            DLSS.Enable.Output.Subrects Scratch.SizeInBytes";
        note(&format!("Create {quality} preset={preset}{}", listed(from, keys)?));
        let load = |name: String| {
            let mut modules = fatbins(dlss).map(|(_, fatbin)| fatbin);
            let fatbin = modules.find(|fatbin| unpack(fatbin).is_ok_and(|text| text.contains(&name)));
            Kernel::load(fatbin.ok_or_else(|| format!("DLSS has no {name}"))?, &name).map(|kernel| (name, kernel))
        };
        let layers = network(preset).into_iter().flat_map(|network| network.layers());
        Ok(Self {
            preset,
            output_size: pair(from, "Out", ["Width", "Height"])?,
            scratch: get::<Pointer>(from, "Scratch")?.0 as u64,
            kernels: layers.map(|layer| load(layer.entry())).collect::<Result<_>>()?,
        })
    }

    pub fn evaluate(&self, from: Parameters) -> Result<()> {
        let keys = "Reset Sharpness MV.Scale.X MV.Scale.Y DLSS.Pre.Exposure DLSS.Exposure.Scale FrameTimeDeltaInMsec \
            DLSS.Indicator.Invert.X.Axis DLSS.Indicator.Invert.Y.Axis Disable.Watermark";
        note(&format!("Evaluate{}", listed(from, keys)?));
        if image(from, "TransparencyMask")?.is_some()
            || pair::<u32>(from, "DLSS.Output.Subrect.Base.", ["X", "Y"])? != [0, 0]
        {
            return Err("there is a transparency mask, or the output has a base".into());
        }
        let size @ [width, height] = pair::<u32>(from, "DLSS.Render.Subrect.Dimensions.", ["Width", "Height"])?;
        let mut inputs = vec![Input::default(); (width * height) as usize];
        let mut fill = |key: &str, part: &str, set: fn(&mut Input, &[f32])| -> Result<bool> {
            let Some(image) = image(from, key)? else { return Ok(false) };
            let ([x, y], values) =
                (pair::<u32>(from, &format!("DLSS.Input.{part}.Subrect.Base."), ["X", "Y"])?, image.read()?);
            for (input, index) in inputs.iter_mut().zip(0..) {
                let at = ((y + index / width) * image.size[0] + x + index % width) as usize * image.channels;
                set(input, &values[at..][..image.channels]);
            }
            Ok(true)
        };
        fill("DLSS.Input.Bias.Current.Color.Mask", "Bias.Current.Color", |input, pixel| input.mask = pixel[0])?;
        let has_all = fill("Color", "Color", |input, pixel| input.color.copy_from_slice(pixel))?
            && fill("Depth", "Depth", |input, pixel| input.depth = pixel[0])?
            && fill("MotionVectors", "MV", |input, pixel| input.motion.copy_from_slice(pixel))?;
        let exposure = image(from, "ExposureTexture")?.map_or(Ok(1.0), |image| image.read().map(|values| values[0]))?;
        let output = image(from, "Output")?.filter(|_| has_all).ok_or("an image is missing")?;

        let (preset, output_size, jitter) = (self.preset, self.output_size, pair(from, "Jitter.Offset.", ["X", "Y"])?);
        note(&format!("Jitter {}", jitter[0]));
        let frame = Frame { preset, size, inputs, exposure, jitter, output_size };
        let mut pixels = picture(&frame, |case| self.kernels[&case.layer().entry()].run(case, self.scratch))?;
        if ORDERS.has("flat") {
            pixels.fill([0.5; 4]);
        } else if ORDERS.has("no-blue") {
            pixels.iter_mut().for_each(|pixel| pixel[2] = 0.0);
        } else if ORDERS.has("drift") {
            pixels[0][0] += ORDERS.calls_of("Init") as f32;
        } else if ORDERS.has("nan") {
            pixels[3][1] = f32::NAN;
        }
        if ORDERS.has("waits") {
            (0..5).try_for_each(|_| cu("cuCtxSynchronize", &[]))?;
        }
        output.write(pixels.as_flattened(), self.scratch)
    }
}
