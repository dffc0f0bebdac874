//! The dist's kernels, in the simulator, equal the reference bit for bit.

use d4r_model::pixel::{self, Coding};
use d4r_pixel::{DXGI_FORMATS, Findings, Format, Launch, Plane, Surface};

use crate::images::{self, WIDTH};
use crate::simulator::Simulator;

/// Every target that d4r supports, and one of each family, whose conversions are other instructions.
const TARGETS: [&str; 8] = ["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1200", "gfx1201"];
const FAMILIES: [&str; 2] = ["gfx1100", "gfx1201"];

const HEIGHT: u32 = 17;
const NGX_FORMATS: [Format; 3] = [Format::Rgba16Float, Format::Rg16Float, Format::R32Float];

/// A NaN in every float format, so that a scan would count a guard that it read.
const GUARD: u8 = 0xFF;

/// An image inside a larger surface, with guard pixels on all four sides.
struct Frame {
    format: Format,
    left: u32,
    right: u32,
}

impl Frame {
    fn pitch(&self) -> u32 {
        (self.left + WIDTH + self.right) * self.format.bytes()
    }

    fn around(&self, image: &[u8], guard: u8) -> Vec<u8> {
        let (pixel, pitch) = (self.format.bytes() as usize, self.pitch() as usize);
        let mut bytes = vec![guard; (images::height(self.format, image) as usize + 2) * pitch];
        for (to, row) in bytes.chunks_mut(pitch).skip(1).zip(image.chunks(WIDTH as usize * pixel)) {
            to[self.left as usize * pixel..][..row.len()].copy_from_slice(row);
        }
        bytes
    }

    fn inside(&self, address: u64) -> Surface {
        Surface { address, pitch: self.pitch(), format: self.format }.at(self.left, 1)
    }
}

fn check_conversion(simulator: &Simulator, from: Format, to: Format, image: &[u8]) {
    let (source, target) = (Frame { format: from, left: 2, right: 5 }, Frame { format: to, left: 3, right: 8 });
    let converted = pixel::convert(from, to, image);
    // Every byte starts wrong, so one that is not written shows.
    let opposite: Vec<_> = converted.iter().map(|byte| !byte).collect();
    let before = [source.around(image, GUARD), target.around(&opposite, 0xA5)];
    let [input, found] = simulator.run(&before, |[input, output]| {
        Launch::convert(source.inside(input), target.inside(output), WIDTH, images::height(from, image)).unwrap()
    });
    assert!(input == before[0], "{from:?} to {to:?} changed its input");
    let (expected, size) = (target.around(&converted, 0xA5), to.bytes() as usize);
    for (index, (found, expected)) in (0..).zip(found.chunks(size).zip(expected.chunks(size))) {
        let columns = target.pitch() / to.bytes();
        let (x, y) = (i64::from(index % columns) - i64::from(target.left), i64::from(index / columns) - 1);
        assert!(
            found == expected,
            "{from:?} to {to:?} at {x},{y}: {found:02x?}, but the reference has {expected:02x?}"
        );
    }
}

fn scan(simulator: &Simulator, format: Format, image: &[u8], start: [u8; Findings::BYTES]) -> Findings {
    let frame = Frame { format, left: 2, right: 5 };
    let [_, counts] = simulator.run(&[frame.around(image, GUARD), start.to_vec()], |[input, counts]| {
        Launch::scan(frame.inside(input), counts, WIDTH, images::height(format, image)).unwrap()
    });
    Findings::from_bytes(counts.try_into().unwrap())
}

/// Half random bits, which reach NaNs and stencil bytes, and half values near the range of the normalised formats.
fn random(format: Format, height: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(format as u64);
    let pixel = |_| match random.bool() {
        true => (0..format.bytes()).map(|_| random.u8(..)).collect(),
        false => pixel::encode(format, [[(); 4].map(|()| random.f32() * 2.5 - 1.25)]),
    };
    (0..WIDTH * height).flat_map(pixel).collect()
}

/// The f32 values on both sides of each step of a coding's encoder, found by bisection. Long runs are thinned.
fn edges(coding: Coding) -> Vec<u8> {
    let top = coding.encode(f32::INFINITY);
    let codes = (1..=top).step_by((top as usize >> 12) | 1).chain([top / 2, top / 2 + 1, top]);
    let around = |code| {
        let (mut low, mut high) = (0, f32::INFINITY.to_bits());
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if coding.encode(f32::from_bits(middle)) >= code { &mut high } else { &mut low }) = middle;
        }
        [low, high, low | 1 << 31, high | 1 << 31]
    };
    let specials = [0, 1, 0x7F7F_FFFF, 0x7F80_0001, 0x7FC0_0000, 0xFF80_0001, 0xFFFF_FFFF, 1 << 31];
    let values = codes.flat_map(around).chain(specials);
    images::whole_rows(Format::Rgba32Float, values.flat_map(|bits| bits.to_le_bytes().repeat(4)).collect())
}

#[test]
fn each_planes_formats_decode_and_encode_on_each_target() {
    for simulator in TARGETS.map(Simulator::new) {
        for plane in Plane::ALL {
            let accepts =
                |format: &Format| DXGI_FORMATS.iter().any(|row| row.format == *format && row.planes.contains(&plane));
            for format in Format::ALL.iter().copied().filter(accepts) {
                let ngx = plane.ngx_format();
                check_conversion(&simulator, format, ngx, &random(format, HEIGHT));
                check_conversion(&simulator, ngx, format, &random(ngx, HEIGHT));
            }
        }
    }
}

#[test]
fn any_format_converts_to_any_other() {
    for simulator in FAMILIES.map(Simulator::new) {
        for &from in Format::ALL {
            for &to in Format::ALL {
                check_conversion(&simulator, from, to, &random(from, 2));
            }
        }
    }
}

#[test]
fn every_code_decodes() {
    for simulator in FAMILIES.map(Simulator::new) {
        for &from in Format::ALL {
            let image = images::every_code(from);
            // Four f32 show the decoded values before any further rounding.
            for to in NGX_FORMATS.into_iter().chain([Format::Rgba32Float]) {
                check_conversion(&simulator, from, to, &image);
            }
        }
    }
}

#[test]
fn every_f16_encodes() {
    for simulator in FAMILIES.map(Simulator::new) {
        let image = images::every_code(Format::Rgba16Float);
        for &to in Format::ALL {
            check_conversion(&simulator, Format::Rgba16Float, to, &image);
        }
    }
}

#[test]
fn f32_encodes_on_both_sides_of_the_steps() {
    for simulator in FAMILIES.map(Simulator::new) {
        for &to in Format::ALL {
            let mut codings: Vec<_> = pixel::channels(to).iter().map(|channel| channel.1).collect();
            codings.dedup();
            for coding in codings {
                check_conversion(&simulator, Format::Rgba32Float, to, &edges(coding));
            }
        }
    }
}

#[test]
fn a_scan_counts_what_the_reference_counts() {
    for simulator in FAMILIES.map(Simulator::new) {
        for &format in Format::ALL {
            for image in [random(format, HEIGHT), images::every_code(format)] {
                assert_eq!(scan(&simulator, format, &image, [0; 8]), pixel::scan(format, &image), "{format:?}");
            }
        }
    }
}

#[test]
fn a_scan_finds_single_pixels_in_the_corners_and_adds_to_its_counts() {
    let simulator = Simulator::new("gfx1201");
    let mut pixels = vec![[1.0; 4]; (WIDTH * HEIGHT) as usize];
    let formats = [Format::Rgba32Float, Format::Rgba16Float, Format::Rg11B10Float];
    for format in formats {
        assert_eq!(scan(&simulator, format, &pixel::encode(format, pixels.clone()), [0; 8]), Findings::default());
    }
    pixels[0][0] = f32::NAN;
    pixels[WIDTH as usize - 1][2] = f32::INFINITY;
    pixels[(WIDTH * (HEIGHT - 1)) as usize][1] = f32::NAN;
    *pixels.last_mut().unwrap() = [f32::NAN, f32::NAN, f32::INFINITY, 1.0];
    for format in formats {
        let found = scan(&simulator, format, &pixel::encode(format, pixels.clone()), [10, 0, 0, 0, 20, 0, 0, 0]);
        assert_eq!(found, Findings { with_nan: 13, with_infinity: 22 }, "{format:?}");
    }
}
