//! Test images.

use d4r_model::pixel;
use d4r_pixel::Format;

/// Three work-groups a row, the last with three live lanes, and rows that no alignment divides.
pub const WIDTH: u32 = 259;

/// Fills the last row by repeating the image.
pub fn whole_rows(format: Format, image: Vec<u8>) -> Vec<u8> {
    let size = image.len().next_multiple_of((WIDTH * format.bytes()) as usize);
    image.into_iter().cycle().take(size).collect()
}

pub fn height(format: Format, image: &[u8]) -> u32 {
    image.len() as u32 / (WIDTH * format.bytes())
}

/// Every code of each channel, or an even spread of 65,536 for a wider one. The channels run out of step.
pub fn every_code(format: Format) -> Vec<u8> {
    let bits = pixel::channels(format).iter().map(|(_, coding)| coding.bits()).max().unwrap();
    // Each mantissa is to meet each exponent.
    let bits = if format == Format::Rgb9E5Float { 14 } else { bits };
    let pixel = |i: u32| {
        pixel::pack(format, move |index, coding| {
            // An odd factor permutes the codes.
            let code = i * (2 * index as u32 + 1) + 37 * index as u32;
            if coding == pixel::Coding::Field(5) {
                i >> 9
            } else if coding.bits() > 16 {
                (code & 0xFFFF) * (coding.ones() >> 16) + (code & 0xFFFF) * 0x9E37 % 251
            } else {
                code
            }
        })
    };
    whole_rows(format, (0..1 << bits.min(16)).flat_map(pixel).collect())
}

#[test]
fn every_code_is_there() {
    // A mantissa's value depends on the exponent beside it.
    for &format in Format::ALL.iter().filter(|&&format| format != Format::Rgb9E5Float) {
        let image = every_code(format);
        assert_eq!(image.len() as u32, height(format, &image) * WIDTH * format.bytes());
        for &(index, coding) in pixel::channels(format).iter().filter(|(_, coding)| coding.bits() <= 16) {
            let sorted = |mut values: Vec<u32>| {
                values.sort_unstable();
                values.dedup();
                values
            };
            let found = sorted(pixel::decode(format, &image).map(|pixel| pixel[index].to_bits()).collect());
            assert!(found == sorted((0..=coding.ones()).map(|code| coding.decode(code).to_bits()).collect()));
        }
    }
}
