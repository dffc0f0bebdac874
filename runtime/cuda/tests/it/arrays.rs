//! Arrays, textures, surfaces and pitched copies. The structures are written out as words, apart from the layer's.

use crate::client::*;

/// A side of a 2D copy: x, y, kind, host, device, array, pitch.
pub type Side = [u64; 7];

pub fn array(width: u64, height: u64, format: u64, channels: u64) -> Result<u64, i32> {
    made!(cuArrayCreate([width, height, format | channels << 32].as_ptr()))
}

/// With a mark in the reserved bytes.
fn resource(array: u64) -> [u64; 18] {
    std::array::from_fn(|word| [0, array].get(word).copied().unwrap_or(word as u64 * 0x1_0000_0001))
}

pub fn texture(array: u64) -> Result<u64, i32> {
    made!(cuTexObjectCreate(resource(array).as_ptr(), [3_u32; 26].as_ptr(), 0))
}

pub fn surface(array: u64) -> Result<u64, i32> {
    made!(cuSurfObjectCreate(resource(array).as_ptr()))
}

pub fn in_host<T>(values: &mut [T], pitch: u64) -> Side {
    [0, 0, 1, values.as_mut_ptr() as u64, 0, 0, pitch]
}

fn in_device(address: u64, pitch: u64) -> Side {
    [0, 0, 2, 0, address, 0, pitch]
}

pub fn in_array(array: u64, x: u64, y: u64) -> Side {
    [x, y, 3, 0, 0, array, 0]
}

pub fn copy(from: Side, to: Side, width: u64, height: u64) -> i32 {
    cu!(cuMemcpy2D([&from[..], &to, &[width, height]].concat().as_ptr()))
}

/// From the stand-in's image descriptor: the width, the height, the depth and HIP's format. The download shows that a
/// handle points into device memory.
fn stored(object: u64) -> [u32; 4] {
    let descriptor = words(&download(object, 48));
    [4, 6, 8, 10].map(|word| descriptor[word])
}

/// On each family: the device, where a descriptor has its format, and how much later its codes from 36 on come.
const FAMILIES: [(u64, u32, u32); 3] = [(1, 17, 0), (2, 20, 0), (0, 20, 14)];

#[test]
fn formats_are_stored_as_hip_can_and_shown_to_the_card_as_asked() {
    machine().env("STANDIN_HIP_DEVICES", "gfx1036,gfx1201,gfx1100").run(|| {
        start();
        // CUDA's format and channels, HIP's format, and the card's for the pixels and for their raw words.
        #[rustfmt::skip]
        let formats = [
            (16, 2, 16, 29, 20), (16, 4, 16, 57, 48), (32, 4, 32, 63, 61), (3, 1, 3, 20, 20), (80, 4, 1, 36, 20),
            (192, 1, 1, 1, 5), (193, 2, 1, 14, 11), (194, 4, 1, 42, 20), (195, 1, 2, 7, 11), (196, 2, 2, 23, 20),
            (197, 4, 2, 51, 48), (198, 1, 8, 2, 5), (199, 2, 8, 15, 11), (200, 4, 8, 43, 20), (201, 1, 9, 8, 11),
            (202, 2, 9, 24, 20), (203, 4, 9, 52, 48),
        ];
        for (device, shift, later) in FAMILIES {
            made!(cuCtxCreate(0, device)).unwrap();
            for (format, channels, storage, shown, raw) in formats {
                let array = array(5, 3, format, channels).unwrap();
                let (mut flat, mut deep) = ([0_u64; 3], [0_u64; 5]);
                ok!(cuArrayGetDescriptor(&raw mut flat, array));
                ok!(cuArray3DGetDescriptor(&raw mut deep, array));
                assert_eq!(flat, [5, 3, format | channels << 32]);
                assert_eq!((&deep[..4], deep[4] as u32), (&[5, 3, 0, flat[2]][..], 0));

                let texture = made!(cuTexObjectCreate(resource(array).as_ptr(), [0_u32; 26].as_ptr(), 0)).unwrap();
                let surface = surface(array).unwrap();
                assert_eq!([stored(texture), stored(surface)], [[5, 3, 0, storage]; 2]);
                let field = |code: u32| (if code < 36 { code } else { code + later }) << shift | 3 << 30;
                let [texture, surface] = [texture, surface].map(|handle| words(&download(handle, 96)));
                assert_eq!([texture[1], surface[1], surface[17]], [shown, shown, raw].map(field), "{format} {device}");
                assert_eq!((&surface[12..16], &surface[18..]), (&[0; 4][..], &surface[2..8]));
            }
        }
        for (format, storage) in [(194, 1), (80, 1)] {
            let volume = made!(cuArray3DCreate([4, 4, 2, format | 4 << 32, 2_u64].as_ptr())).unwrap();
            assert_eq!(stored(texture(volume).unwrap()), [4, 4, 2, storage]);
            let mut flat = [0_u64; 3];
            assert_eq!((cu!(cuArrayGetDescriptor(&raw mut flat, volume)), flat), (0, [4, 4, format | 4 << 32]));
        }
        assert_eq!([array(4, 4, 204, 1), array(0, 4, 1, 1)], [Err(1); 2]);

        let mut pitched = [0_u64; 18];
        pitched[..6].copy_from_slice(&[3, upload(&[0; 512]), 196 | 2 << 32, 4, 2, 256]);
        let texture = made!(cuTexObjectCreate(pitched.as_ptr(), [0_u32; 26].as_ptr(), 0)).unwrap();
        assert_eq!((stored(texture), zluda_calls("stub")), ([4, 2, 0, 2], 0));
    });
}

#[test]
fn a_descriptor_of_an_unknown_kind_is_refused_and_not_edited() {
    machine().env("STANDIN_HIP_DEVICES", "gfx1201,gfx906").run(|| {
        start();
        let (pixels, before) = (array(4, 4, 80, 4).unwrap(), live_handles());
        assert_eq!(([texture(pixels), surface(pixels)], live_handles()), ([Err(801); 2], before));
        assert_logged("is not that of an image on an RDNA card");
    });
}

#[test]
fn a_texture_may_ask_for_anisotropy_a_bias_and_a_mode_for_each_axis() {
    machine().run(|| {
        start();
        let mut sampling = [0_u32; 26];
        // Wrap, clamp and mirror; linear; normalised coordinates; anisotropy; a level's filter, bias and range.
        sampling[..10].copy_from_slice(&[0, 1, 2, 1, 2, 1, 1, 0.5_f32.to_bits(), 0, 8_f32.to_bits()]);
        let pixels = resource(array(4, 4, 16, 4).unwrap());
        let (texture, mut described) =
            (made!(cuTexObjectCreate(&raw const pixels, sampling.as_ptr(), 0)).unwrap(), [9; 26]);
        ok!(cuTexObjectGetTextureDesc(described.as_mut_ptr(), texture));
        assert_eq!((described, words(&download(texture, 52))[12]), (sampling, 0o120));

        let point = made!(cuTexObjectCreate(&raw const pixels, [0_u32; 26].as_ptr(), 0)).unwrap();
        let samplers = [0o222 | 1 << 15, 0, 0, 0, 0o222 | 1 << 15, 0, 0b0101 << 20, 0];
        assert_eq!(words(&download(point, 80))[12..], samplers, "gathers get a linear one");
    });
}

#[test]
fn creating_or_destroying_a_surface_never_waits_for_the_device() {
    machine().run(|| {
        start();
        let (pixels, memory) = (array(4, 4, 80, 4).unwrap(), upload(&[0]));
        ok!(cuMemsetD8Async(memory, 1, 1, 0));
        let before = device_waits();
        let pairs = [0; 3].map(|_| {
            let pair = [0; 2].map(|_| surface(pixels).unwrap());
            pair.iter().for_each(|&surface| ok!(cuSurfObjectDestroy(surface)));
            (pair[0] != pair[1], pair[0].min(pair[1]), live_handles())
        });
        assert_eq!((device_waits(), pairs), (before, [(true, pairs[0].1, pairs[0].2); 3]));
        assert_eq!(stored(pairs[0].1), [4, 4, 0, 1], "queued kernels still find the block");
    });
}

#[test]
fn the_wrong_kind_of_handle_is_an_error() {
    machine().run(|| {
        start();
        let before = live_handles();
        let array = array(4, 4, 32, 1).unwrap();
        let (texture, surface) = (self::texture(array).unwrap(), self::surface(array).unwrap());
        let ask = |name, handle| {
            let mut answer = [0_u64; 18];
            let status = call(function(name), &[&raw mut answer as u64, handle]) as i32;
            if status == 0 { Ok(answer) } else { Err(status) }
        };
        for (name, right, wrong) in
            [("cuTexObjectGetResourceDesc", texture, surface), ("cuSurfObjectGetResourceDesc", surface, texture)]
        {
            assert_eq!(ask(name, right), Ok(resource(array)));
            assert_eq!([wrong, array, 0].map(|handle| ask(name, handle)), [Err(1); 3]);
        }
        assert_eq!(ask("cuTexObjectGetTextureDesc", texture).unwrap()[..13], [0x3_0000_0003; 13]);
        assert_eq!([ask("cuArrayGetDescriptor", texture), ask("cuArray3DGetDescriptor", 0)], [Err(400); 2]);
        assert_eq!([self::texture(surface), self::surface(texture)], [Err(400); 2]);
        assert_eq!([cu!(cuTexObjectDestroy(surface)), cu!(cuSurfObjectDestroy(texture))], [1; 2]);
        assert_eq!([cu!(cuTexObjectDestroy(0)), cu!(cuSurfObjectDestroy(0))], [0; 2]);
        assert_eq!([cu!(cuSurfObjectCreate(0, resource(array).as_ptr())), cu!(cuArrayCreate(0, 0))], [1; 2]);

        let destroy =
            || [cu!(cuTexObjectDestroy(texture)), cu!(cuSurfObjectDestroy(surface)), cu!(cuArrayDestroy(array))];
        assert_eq!([destroy(), destroy()], [[0; 3], [1, 1, 400]]);
        assert_eq!((ask("cuTexObjectGetResourceDesc", texture), live_handles()), (Err(1), before));
    });
}

#[test]
fn packed_arrays_are_copied_on_the_device_like_any_other() {
    machine().run(|| {
        start();
        // Every code of every channel, in rows with a gap behind them.
        let pixel = |i: u32| i | (1023 - i) << 10 | (i * 7 % 1024) << 20 | i << 30;
        let mut pixels: Vec<u32> =
            (0..16 * 70).map(|i| if i % 70 < 64 { pixel(i / 70 * 64 + i % 70) } else { 0 }).collect();
        for format in [80, 194] {
            let [first, second] = [0; 2].map(|_| array(67, 18, format, 4).unwrap());
            let (memory, mut back) = (upload(&[0; 16 * 512]), vec![0_u32; pixels.len()]);
            assert_eq!(copy(in_host(&mut pixels, 280), in_array(first, 12, 2), 256, 16), 0);
            let before = device_waits();
            assert_eq!(copy(in_array(first, 12, 2), in_device(memory, 512), 256, 16), 0);
            assert_eq!(copy(in_device(memory, 512), in_array(second, 4, 1), 256, 16), 0);
            assert_eq!(copy(in_array(second, 4, 1), in_array(first, 0, 0), 256, 16), 0);
            assert_eq!(device_waits(), before, "the host takes no part");
            let last = [&in_array(first, 0, 0)[..], &in_host(&mut back, 280), &[256, 16]].concat();
            ok!(cuMemcpy2DAsync(last.as_ptr(), 0));
            assert_eq!(back, pixels);
        }
    });
}

#[test]
fn in_front_of_nvidias_driver_nothing_is_mapped() {
    machine().env("D4R_CUDA_AMD", "0").run(|| {
        start();
        assert_eq!(array(4, 4, 194, 4), Err(1));
        assert_eq!((surface(array(4, 4, 1, 4).unwrap()), zluda_calls("stub")), (Err(801), 1));
        assert!(!log().contains("HIP"), "{}", log());
    });
}
