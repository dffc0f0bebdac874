//! The choice of a format, and the refusal of bad launches.

use d4r_pixel::{DXGI_FORMATS, Format, Launch, Plane, Surface};

#[test]
fn a_plane_reads_each_format_in_one_way_and_accepts_its_own() {
    for plane in Plane::ALL {
        assert!(plane.accepted().all(|row| plane.format_of(row.number) == Ok(row.format)), "{plane}");
        assert!(plane.accepted().any(|row| row.format == plane.ngx_format()), "{plane}");
    }
    assert!(Format::ALL.iter().all(|&format| DXGI_FORMATS.iter().any(|row| row.format == format)));
}

#[test]
fn typeless_r16_depends_on_the_plane() {
    assert_eq!(Plane::Depth.format_of(53), Ok(Format::R16Unorm));
    assert_eq!(Plane::Exposure.format_of(53), Ok(Format::R16Float));
}

#[test]
fn a_refusal_names_the_plane_and_what_it_accepts() {
    let message = Plane::Motion.format_of(29).unwrap_err().to_string();
    assert!(message.starts_with("the motion image has DXGI format 29, but must be one of "), "{message}");
    assert!(message.contains("R16G16_SNORM") && !message.contains("SRGB"), "{message}");
}

#[test]
fn a_surface_that_cannot_hold_the_image_is_refused() {
    let good = Surface { address: 0x1000, pitch: 80, format: Format::Rgba16Float };
    assert_eq!(Launch::convert(good, good, 10, 3).unwrap().grid, [1, 3, 1]);
    for (bad, width, height, reason) in [
        (good, 0, 3, "empty"),
        (good, 10, 0, "empty"),
        (Surface { pitch: 72, ..good }, 10, 3, "longer than the pitch"),
        (good, 1 << 29, 3, "longer than the pitch"),
        (Surface { pitch: 84, ..good }, 10, 3, "multiples"),
        (Surface { address: 0x1004, ..good }, 10, 3, "multiples"),
    ] {
        let convert = |from, to| Launch::convert(from, to, width, height);
        for launch in [convert(bad, good), convert(good, bad), Launch::scan(bad, 0x2000, width, height)] {
            assert!(launch.unwrap_err().to_string().contains(reason), "{bad:?}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_numbers_are_those_of_the_dxgi_header() {
    let header = std::fs::read_to_string("/usr/share/mingw-w64/include/dxgiformat.h").expect("run scripts/build");
    let words: Vec<_> = header.split([' ', '\t', '\n', '=', ',']).filter(|word| !word.is_empty()).collect();
    for row in DXGI_FORMATS {
        let pair = words.windows(2).find(|pair| pair[0].strip_prefix("DXGI_FORMAT_") == Some(row.name)).unwrap();
        assert_eq!(u32::from_str_radix(&pair[1][2..], 16), Ok(row.number), "{}", row.name);
    }
}
