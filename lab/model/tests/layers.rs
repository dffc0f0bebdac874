//! The K and M references against the built-in vectors and the published figures.

use std::collections::BTreeMap;

use d4r_model::{Case, Comparison, F16, Layer, Network, Profile, Role, Shape, SplitMix64, TubeFlags, Vector, gelu, k};

fn case(network: Network, layer: &str, shape: Shape) -> Case {
    Case::new(network.layer(layer).unwrap(), shape, network.profiles()[0], 5).unwrap()
}

fn check_built_in(network: Network, count: usize) {
    let vectors: Vec<_> = Vector::built_in().into_iter().filter(|v| v.case.layer().network() == network).collect();
    assert_eq!(vectors.len(), count);
    for vector in vectors {
        if let Err(error) = vector.inputs().and(vector.expected()) {
            panic!("{}: {error}", vector.name);
        }
    }
}

#[test]
fn k_gives_the_recorded_hashes() {
    check_built_in(Network::K, 44);
}

#[test]
fn m_gives_the_recorded_hashes() {
    check_built_in(Network::M, 30);
}

#[test]
fn exp_and_gelu_give_their_check_values() {
    let rows = [[0xCF80, 0x0017, 0x8000], [0xBC00, 0x23B9, 0xB168], [0x3554, 0x28DC, 0x32B1], [0x4F80, 0x6130, 0x4F80]];
    for [x, exp, activation] in rows {
        assert_eq!([k::exp, gelu].map(|function| function(F16::from_bits(x)).to_bits()), [exp, activation]);
    }
}

#[test]
fn undefined_launches_are_refused() {
    let [enc4, dec5] = ["enc4", "dec5"].map(|name| Network::K.layer(name).unwrap());
    assert!(dec5.accepts(Shape::new(9, 11, 7, 1)));
    for (width, height, sx, sy) in [(9, 8, 0, 0), (8, 8, 0, 1), (6, 8, 0, 0), (8, 8, 8, 0), (8, u32::MAX - 1, 2, 2)] {
        assert!(Case::new(enc4, Shape::new(width, height, sx, sy), Profile::Mild, 0).is_err());
    }
    let shape = Shape::new(8, 8, 0, 0);
    assert!(Case::new(enc4, shape, Profile::Wide, 0).unwrap_err().to_string().contains("mild, hot, faint"));
    let mut inputs = case(Network::K, "enc4", shape).inputs();
    inputs.get_mut(&Role::Input).unwrap().pop();
    let error = enc4.reference(shape, &inputs).unwrap_err();
    assert_eq!(error.to_string(), "`input` has 16383 bytes, but the layer needs 16384");
}

#[test]
fn every_launch_of_a_frame_reads_what_an_earlier_one_wrote() {
    for (network, size, first) in [(Network::K, [2560, 1440], [81, 49, 1]), (Network::M, [960, 540], [61, 35, 1])] {
        for number in 0..8 {
            let frame = network.frame(size, number);
            assert_eq!(frame[0].shape.grid(), first);
            let field = |step: usize, role| {
                frame[step].layer.fields(frame[step].shape).into_iter().find(|field| field.0 == role).map(|f| f.1)
            };
            for (index, step) in frame.iter().enumerate().skip(1) {
                assert!(step.layer.accepts(step.shape));
                for (role, source) in [(Role::Input, step.input), (Role::Skip, step.skip)] {
                    assert_eq!(field(index, role), source.and_then(|source| field(source.step, source.role)));
                }
            }
        }
    }
}

#[test]
fn parameter_blocks_have_the_documented_layout() {
    let shape = Shape::new(10, 12, 2, 4);
    let words = |layer: Layer, roles: &[Role], seed| {
        let addresses: BTreeMap<_, _> = roles.iter().copied().zip(101..).collect();
        let flags = TubeFlags { wait: 7, size: [3, 5], offset: [-1, 0], done: 9 };
        let block = layer.parameters(shape, &addresses, flags, &mut SplitMix64::new(seed));
        assert_eq!(layer.shape_in(&block), Some(shape));
        block.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word)).collect::<Vec<_>>()
    };
    let (enc0, roles) =
        (Network::K.layer("enc0").unwrap(), [Role::Input, Role::Skip, Role::Output, Role::Full, Role::Weights]);
    let k = words(enc0, &roles, 0);
    assert_eq!((&k[..10], &k[14..18]), (&[10, 12, 101, 0, 102, 0, 103, 0, 104, 0][..], &[2, 4, 105, 0][..]));
    assert_eq!(k.iter().zip(words(enc0, &roles, 1)).filter(|(a, b)| *a != b).count(), 44 - 14);
    let roles = [Role::Weights, Role::Input, Role::Skip, Role::Output, Role::Merged];
    let m = words(Network::M.layer("enc3_tube").unwrap(), &roles, 0);
    assert_eq!(m, [101, 0, 2, 4, 10, 12, 102, 0, 103, 0, 104, 0, 105, 0, 3, 5, -1, 0, 7, 0, 9, 0]);
}

#[test]
fn a_trace_ends_in_the_stored_values() {
    let case = case(Network::K, "dec1", Shape::new(16, 8, 0, 0));
    let trace = case.layer().trace(case.shape(), &case.inputs(), 1, 0).unwrap();
    let ((name, y), (role, field)) = (trace.stages.last().unwrap(), case.layer().outputs(case.shape()).next().unwrap());
    assert_eq!((*name, y[(8 * 2 + 3, 40)]), ("Y", field.read(&case.reference()[&role], 8 + 3, 2, 40)));
}

/// Compares all zeros with a copy in which the last `count` channels of some tokens hold `value`.
fn compare_with_zeros(network: Network, tokens: &[[usize; 2]], count: usize, value: f64) -> Comparison {
    let (layer, shape) = (network.layer("dec1").unwrap(), Shape::new(8, 8, 0, 0));
    let (role, field) = layer.outputs(shape).next().unwrap();
    let (expected, mut found) = (vec![0; field.bytes()], vec![0; field.bytes()]);
    for &[x, y] in tokens {
        (64 - count..64).for_each(|channel| field.write(&mut found, x, y, channel, F16::from_f64(value)));
    }
    Comparison::new(layer, shape, &[(role, expected)].into(), &[(role, found)].into()).unwrap()
}

#[test]
fn each_of_ks_limits_binds_on_its_own() {
    let near = compare_with_zeros(Network::K, &[[5, 2]], 1, 1.0 / 256.0);
    assert!(near.is_acceptable() && !near.is_equal());
    assert!((near.psnr() - 84.288).abs() < 0.001, "{near}");
    assert!(near.to_string().contains("K dec1 output, token (5, 2), channel 63: expected 0, found 0.0039"), "{near}");
    let spike = compare_with_zeros(Network::K, &[[5, 2]], 1, 0.0051);
    assert!(!spike.is_acceptable() && spike.psnr() > 60.0);
    let noise = compare_with_zeros(Network::K, &[[0, 0], [1, 0], [2, 0], [3, 0], [4, 0]], 64, 1.0 / 256.0);
    assert!(!noise.is_acceptable() && noise.largest_error < 0.005);
    assert!(!compare_with_zeros(Network::K, &[[7, 7]], 1, f64::NAN).is_acceptable());
}

#[test]
fn the_sign_of_zero_counts_only_in_m() {
    assert!(compare_with_zeros(Network::K, &[[1, 3]], 1, -0.0).is_equal());
    let m = compare_with_zeros(Network::M, &[[1, 3]], 2, -0.0);
    assert!(!m.is_acceptable());
    assert_eq!(m.first_mismatch.map(|first| (first.token, first.channel)), Some(([1, 3], 62)));
}
