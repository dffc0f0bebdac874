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

/// The stand-in's image descriptor: the pixels' address, width, height, depth, format and channels.
fn stored(object: u64) -> [u64; 6] {
    let bytes = download(object, 48);
    std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]))
}

#[test]
fn formats_are_mapped_for_hip_and_described_as_asked() {
    machine().run(|| {
        start();
        #[rustfmt::skip]
        let formats = [
            (16, 2, 16), (3, 1, 3), (80, 4, 32), (192, 1, 1), (193, 2, 1), (194, 4, 1), (195, 1, 2), (196, 2, 2),
            (197, 4, 2), (198, 1, 8), (199, 2, 8), (200, 4, 8), (201, 1, 9), (202, 2, 9), (203, 4, 9),
        ];
        for (format, channels, storage) in formats {
            let array = array(5, 3, format, channels).unwrap();
            let (mut flat, mut deep) = ([0_u64; 3], [0_u64; 5]);
            ok!(cuArrayGetDescriptor(&raw mut flat, array));
            ok!(cuArray3DGetDescriptor(&raw mut deep, array));
            assert_eq!(flat, [5, 3, format | channels << 32]);
            assert_eq!((&deep[..4], deep[4] as u32), (&[5, 3, 0, flat[2]][..], 0));

            let (texture, surface) = (texture(array).unwrap(), surface(array).unwrap());
            assert_eq!(stored(texture)[1..], [5, 3, 0, storage, channels]);
            assert_eq!(stored(surface), stored(texture));
            let block = words(&download(surface, 96));
            assert_eq!(block[12..20], [0; 8], "zeros where a sampler would be");
            assert_eq!(u64::from(block[20]), if format < 80 { 0 } else { format });
        }
        let volume = made!(cuArray3DCreate([4, 4, 2, 194 | 4 << 32, 2_u64].as_ptr())).unwrap();
        assert_eq!(stored(texture(volume).unwrap())[1..], [4, 4, 2, 1, 4]);
        let mut flat = [0_u64; 3];
        assert_eq!((cu!(cuArrayGetDescriptor(&raw mut flat, volume)), flat), (0, [4, 4, 194 | 4 << 32]));
        assert_eq!(made!(cuArray3DCreate([4, 4, 2, 80 | 4 << 32, 0_u64].as_ptr())), Err(801));
        assert_eq!([array(4, 4, 204, 1), array(0, 4, 1, 1)], [Err(1); 2]);

        let mut pitched = [0_u64; 18];
        pitched[..6].copy_from_slice(&[3, upload(&[0; 512]), 196 | 2 << 32, 4, 2, 256]);
        let texture = made!(cuTexObjectCreate(pitched.as_ptr(), [0_u32; 26].as_ptr(), 0)).unwrap();
        assert_eq!((&stored(texture)[4..], zluda_calls("stub")), (&[2, 2][..], 0));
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
fn pitched_copies_repack_only_packed_arrays() {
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
            assert_eq!(copy(in_array(first, 12, 2), in_device(memory, 512), 256, 16), 0);
            assert_eq!(copy(in_device(memory, 512), in_array(second, 4, 1), 256, 16), 0);
            assert_eq!(copy(in_array(second, 4, 1), in_array(first, 0, 0), 256, 16), 0);
            let last = [&in_array(first, 0, 0)[..], &in_host(&mut back, 280), &[256, 16]].concat();
            ok!(cuMemcpy2DAsync(last.as_ptr(), 0));
            assert_eq!(back, pixels);
        }

        let array = array(2, 1, 80, 4).unwrap();
        let storage = stored(surface(array).unwrap())[0];
        assert_eq!(copy(in_host(&mut [1023_u32 | 341 << 20 | 2 << 30], 4), in_array(array, 4, 0), 4, 1), 0);
        assert_eq!(words(&download(storage + 16, 16)), [1.0, 0.0, 1.0 / 3.0, 2.0 / 3.0].map(f32::to_bits));
        ok!(cuMemcpyHtoD(storage, [f32::NAN, -1.0, f32::INFINITY, 0.5].as_ptr(), 16));
        let mut back = [0_u32];
        assert_eq!((copy(in_array(array, 0, 0), in_host(&mut back, 4), 4, 1), back), (0, [1023 << 20 | 2 << 30]));
        for (x, width, height) in [(2, 4, 1), (0, 3, 1), (4, 8, 1), (0, 4, 2), (0, 1 << 62, 1), (0, 4, u64::MAX)] {
            assert_eq!(copy(in_array(array, x, 0), in_host(&mut back, 4), width, height), 1);
        }
        let mut volume = [0_u64; 25];
        (volume[4], volume[7]) = (3, array);
        assert_eq!(cu!(cuMemcpy3D(volume.as_ptr())), 801);
        assert_logged("only 2D copies repack");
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
