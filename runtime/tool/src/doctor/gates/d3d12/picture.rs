//! An output of DLSS: whether it is a picture at all, how near it is to another, and its preview.

use std::fmt;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use d4r_model::pixel::{Rgba, encode};
use d4r_pixel::Format;

use crate::doctor::Stop;

#[derive(PartialEq)]
pub struct Picture {
    pub size: [u32; 2],
    pub pixels: Vec<Rgba>,
}

/// How far a picture is from a reference, over red, green and blue.
#[derive(Debug)]
pub struct Distance {
    pub psnr: f64,
    /// As a share of the reference's peak.
    pub largest: f64,
    /// The share of values that are off by more than 1% of the peak.
    pub outliers: f64,
}

impl Distance {
    /// The limits that the Windows port of d4r set for whole frames.
    pub fn is_acceptable(&self) -> bool {
        self.psnr >= 60.0 && self.largest <= 0.025 && self.outliers <= 0.0001
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (largest, outliers) = (self.largest * 100.0, self.outliers * 100.0);
        write!(f, "{:.1} dB, at most {largest:.2}% of the peak, {outliers:.3}% of values off by over 1%", self.psnr)
    }
}

impl Picture {
    fn colours(&self) -> impl Iterator<Item = f64> {
        self.pixels.iter().flat_map(|pixel| &pixel[..3]).map(|&value| value.into())
    }

    /// What makes it no picture, as the rest of a sentence.
    pub fn flaw(&self) -> Option<String> {
        match self.pixels.iter().filter(|pixel| pixel.iter().any(|value| !value.is_finite())).count() {
            0 => self.pixels.iter().all(|pixel| pixel[..3] == self.pixels[0][..3]).then(|| "is one flat colour".into()),
            count => Some(format!("has {count} pixels that are not finite")),
        }
    }

    pub fn distance(&self, reference: &Self) -> Distance {
        let (peak, count) = (reference.colours().map(f64::abs).fold(0.0, f64::max), self.colours().count() as f64);
        let errors =
            || self.colours().zip(reference.colours()).map(|(found, expected)| (found - expected).abs() / peak);
        Distance {
            psnr: -10.0 * (errors().map(|error| error * error).sum::<f64>() / count).log10(),
            largest: errors().fold(0.0, f64::max),
            outliers: errors().filter(|&error| error > 0.01).count() as f64 / count,
        }
    }

    /// The values are shown as they are, limited to 0 to 1.
    pub fn write_png(&self, path: &Path) -> Result<(), Stop> {
        let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&encode(Format::Rgba8Unorm, self.pixels.iter().map(|&[r, g, b, _]| [r, g, b, 1.0])))?;
        Ok(writer.finish()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_can_fail_alone() {
        let picture = |pixels: usize, error: f32| {
            let pixel = |index| [1.0, if index < pixels { error } else { 0.0 }, 0.0, 1.0];
            Picture { size: [200, 200], pixels: (0..40_000).map(pixel).collect() }
        };
        let passes = |pixels, error| picture(pixels, error).distance(&picture(0, 0.0)).is_acceptable();
        assert!(passes(0, 0.0) && passes(12, 0.024) && passes(40_000, 0.0017));
        assert!(!passes(13, 0.011) && !passes(1, 0.026) && !passes(40_000, 0.0018));
    }
}
