//! Frames that succeed.

use d4r_model::pixel::decode;
use d4r_model::{Comparison, Network};
use d4r_ngx::Pointer;
use d4r_pixel::{Format, Plane};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::game::*;
use crate::scene::{Image, Scene};

const E: &str = "[DLSS]\nModel=E";

/// All four lists are recorded before any is submitted, and submitted before any has to have run.
fn four_frames(network: Network, preset: u32, launches: u64, matches: fn(&[Vec<u8>; 2], usize)) {
    installed(&format!("[DLSS]\nModel={network}\n[Debug]\nValidateOutput=yes"), |layout| {
        set_env("STANDIN_HIP_MATRIX", "exact");
        let game = Game::started(layout);
        let scene = Scene::usual(&game, preset);
        let feature = scene.feature(&game).unwrap();
        let mut frames = [0, 1, 2, 3].map(|number| scene.record(&game, feature, number));
        assert_eq!(game.launches(), [0, 0]);
        game.gpu.queue.submit(&[&frames[0].list, &frames[1].list]);
        frames[2..].iter().for_each(|frame| game.gpu.queue.submit(&[&frame.list]));
        game.gpu.queue.finish();

        assert_eq!(game.launches(), [launches, 0], "{}", game.log());
        let outputs = frames.each_mut().map(|frame| scene.outputs(&game, frame));
        outputs.iter().for_each(|pair| matches(pair, launches as usize / 4));
        assert!(outputs.windows(2).all(|pair| pair[0][1] != pair[1][1]));
        drop(frames);
        assert_eq!((game.release(feature), game.shutdown(), game.held()), (OK, OK, [0; 4]), "{}", game.log());
    });
}

fn assert_within_ks_limit(outputs: &[Vec<u8>; 2], layers: usize) {
    let [expected, found] = outputs.each_ref().map(|bytes| Vec::from_iter(decode(Format::Rgba32Float, bytes)));
    // Blue shows the layers in turn, and each has the error that a K kernel is allowed.
    for layer in 0..layers {
        let pairs = || expected.iter().zip(&found).skip(layer).step_by(layers);
        let peak = pairs().map(|(expected, _)| expected[2].abs()).fold(0.0, f32::max);
        for (expected, found) in pairs() {
            assert_eq!([0, 1, 3].map(|channel| expected[channel]), [0, 1, 3].map(|channel| found[channel]));
            let error = f64::from((expected[2] - found[2]).abs() / peak);
            assert!(error <= Comparison::MAX_RELATIVE_ERROR, "layer {layer}: {expected:?} and {found:?}");
        }
    }
}

fn assert_equal([expected, found]: &[Vec<u8>; 2], _layers: usize) {
    assert!(expected == found);
}

#[test]
fn four_frames_of_k_are_44_native_launches_and_each_is_its_own() {
    four_frames(Network::K, 11, 44, assert_within_ks_limit);
}

#[test]
fn four_frames_of_m_are_40_native_launches_and_equal_the_reference() {
    four_frames(Network::M, 13, 40, assert_equal);
}

/// The card is new to the game, so at first its kernels are not installed.
fn one_frame_on_gfx1100(network: Network, preset: u32, launches: u64, matrix: &str, matches: fn(&[Vec<u8>; 2], usize)) {
    installed(&format!("[DLSS]\nModel={network}"), |layout| {
        set_env("STANDIN_HIP_DEVICES", "gfx1036,gfx1100");
        set_env("STANDIN_HIP_MATRIX", matrix);
        let game = Game::new(layout);
        assert_eq!(game.init(), d4r_ngx::Status::PLATFORM_ERROR);
        game.assert_logged("no pixel kernels for gfx1100; if this card is new to the game, run `d4r install` again");
        install_kernels(&game.layout, "gfx1100");
        assert_eq!(game.init(), OK, "{}", game.log());

        let scene = Scene::usual(&game, preset);
        let mut frame = scene.record(&game, scene.feature(&game).unwrap(), 0);
        game.gpu.queue.submit(&[&frame.list]);
        game.gpu.queue.finish();
        assert_eq!(game.launches(), [launches, 0], "{}", game.log());
        matches(&scene.outputs(&game, &mut frame), launches as usize);
    });
}

#[test]
fn a_frame_of_k_on_gfx1100_is_within_its_limit_with_the_cards_own_sums() {
    one_frame_on_gfx1100(Network::K, 11, 11, "hardware", assert_within_ks_limit);
}

#[test]
fn a_frame_of_m_on_gfx1100_equals_the_reference_with_exact_sums() {
    one_frame_on_gfx1100(Network::M, 13, 10, "exact", assert_equal);
}

#[test]
fn every_format_crosses_and_a_feature_follows_its_textures() {
    installed("[DLSS]\nModel=E\nBiasMask=true", |layout| {
        let game = Game::started(layout);
        let feature = game.create([9, 5], [67, 7], |_| ()).unwrap();
        let planes = [Plane::Color, Plane::Depth, Plane::Motion, Plane::Output, Plane::Exposure, Plane::Mask];
        let mut names = planes.map(|plane| Vec::from_iter(plane.accepted().map(|row| row.name)));
        // Only views have these two.
        names[1].retain(|name| !["R32_FLOAT_X8X24_TYPELESS", "R24_UNORM_X8_TYPELESS"].contains(name));
        let mut held = Vec::new();
        for turn in 0..names.iter().map(Vec::len).max().unwrap() {
            let scene = Scene::new(&game, 5, [9, 5], [67, 7], &names.each_ref().map(|names| names[turn % names.len()]));
            scene.assert_plays(&game, feature, turn as u64);
            held.push(game.held()[0]);
        }
        assert!(held.iter().all(|&count| count.abs_diff(held[0]) <= 6), "only conversions come and go: {held:?}");
        for image in [
            "Color: half4 linear 9x5",
            "Depth: float1 point",
            "MotionVectors: half2 point",
            "Output: half4 surface 67x7",
            "ExposureTexture: float1 point 1x1",
            "Mask: float1 point",
        ] {
            game.assert_core_heard(image);
        }
        assert_eq!((game.shutdown(), game.held()), (OK, [0; 4]));
    });
}

#[test]
fn subrects_and_a_changing_resolution_leave_the_rest_of_the_output_alone() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let formats = ["R16G16B16A16_FLOAT", "D32_FLOAT_S8X24_UINT", "R16G16_FLOAT", "R8G8B8A8_UNORM_SRGB"];
        let mut scene = Scene::new(&game, 5, [20, 16], [40, 30], &formats);
        scene.output_size = [24, 18];
        let feature =
            game.create(scene.size, scene.output_size, |to| to.set(c"DLSS.Enable.Output.Subrects", 1)).unwrap();
        let mut held = Vec::new();
        for turn in 0..4 {
            scene.size = [12 - turn, 9 + turn];
            scene.images.iter_mut().zip(0..).for_each(|(image, index)| image.base = [turn + index, index]);
            scene.assert_plays(&game, feature, turn.into());
            held.push(game.held());
        }
        assert_eq!(held, [held[0]; 4]);

        scene.images[1].base = [12, 0];
        assert_eq!(scene.play(&game, feature, 0).status, d4r_ngx::Status::INVALID_PARAMETER);
        game.assert_logged("the depth texture is 20 by 16, too small for 9 by 12 pixels at 12, 0");
        scene.images[1].base = [11, 4];
        scene.assert_plays(&game, feature, 9);
    });
}

#[test]
fn two_features_share_a_compute_queue_and_a_list_may_be_submitted_again() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let formats = ["R16G16B16A16_FLOAT", "R32_FLOAT", "R16G16_FLOAT", "R16G16B16A16_FLOAT"];
        let (mut small, large) = (Scene::new(&game, 5, [4, 4], [8, 8], &formats), Scene::usual(&game, 5));
        small.kind = D3D12_COMMAND_LIST_TYPE_COMPUTE;
        let features = [&small, &large].map(|scene| scene.feature(&game).unwrap());
        let mut kept = large.play(&game, features[1], 0);
        for number in 1..3 {
            small.assert_plays(&game, features[0], number);
            large.assert_plays(&game, features[1], number);
        }
        assert_eq!(game.release(features[0]), OK);
        game.gpu.queue.submit(&[&kept.list]);
        game.gpu.queue.finish();
        let [expected, found] = large.outputs(&game, &mut kept);
        assert!(expected == found);
    });
}

#[test]
fn numbers_are_relayed_with_their_defaults_and_masks_are_not() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let create = |to: d4r_ngx::Parameters| {
            to.set(c"PerfQualityValue", 2);
            to.set(c"DLSS.Feature.Create.Flags", 11);
            to.set(c"DLSS.Hint.Render.Preset.Quality", 0_u32);
        };
        let feature = game.create(scene.size, scene.output_size, create).unwrap();
        game.assert_core_heard(
            "Create Quality preset=5 Width=16 Height=12 OutWidth=32 OutHeight=24 CreationNodeMask=1 \
             VisibilityNodeMask=1 DLSS.Feature.Create.Flags=11 DLSS.Enable.Output.Subrects=0 Scratch.SizeInBytes=67108864",
        );
        let mask = Image::new(&game, Plane::Mask, "R8_UNORM", scene.size);
        for key in [c"TransparencyMask", c"DLSS.Input.Bias.Current.Color.Mask"] {
            feature.parameters.set(key, Pointer(mask.texture.raw.as_raw().expose_provenance()));
        }
        game.gpu.write_texture(&mask.texture, &[255; 16 * 12]);
        scene.assert_plays(&game, feature, 0);
        game.assert_core_heard(
            "Evaluate Reset=0 Sharpness=0 MV.Scale.X=1 MV.Scale.Y=1 DLSS.Pre.Exposure=1 DLSS.Exposure.Scale=1 \
             FrameTimeDeltaInMsec=16.666668 DLSS.Indicator.Invert.X.Axis=0 DLSS.Indicator.Invert.Y.Axis=0 Disable.Watermark=1",
        );

        let keys = [
            c"Sharpness",
            c"MV.Scale.X",
            c"MV.Scale.Y",
            c"DLSS.Pre.Exposure",
            c"DLSS.Exposure.Scale",
            c"FrameTimeDeltaInMsec",
        ];
        keys.into_iter().zip(2..).for_each(|(key, value)| feature.parameters.set(key, value as f32 / 2.0));
        [c"Reset", c"DLSS.Indicator.Invert.Y.Axis"].into_iter().for_each(|key| feature.parameters.set(key, 1));
        scene.assert_plays(&game, feature, 1);
        game.assert_core_heard(
            "Evaluate Reset=1 Sharpness=1 MV.Scale.X=1.5 MV.Scale.Y=2 DLSS.Pre.Exposure=2.5 DLSS.Exposure.Scale=3 \
             FrameTimeDeltaInMsec=3.5 DLSS.Indicator.Invert.X.Axis=0 DLSS.Indicator.Invert.Y.Axis=1",
        );
    });
}

#[test]
fn a_harness_can_evaluate_at_once_with_no_hooks() {
    installed(E, |layout| {
        set_env("D4R_D3D12_COMMAND_BACKEND", "0");
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        assert_eq!(scene.play(&game, feature, 0).status, d4r_ngx::Status::PLATFORM_ERROR);
        game.assert_logged("EvaluateFeature: the command backend is off");

        let (contents, frame) = scene.describe(feature, 1);
        scene.images.iter().zip(&contents).for_each(|(image, bytes)| game.gpu.write_texture(&image.texture, bytes));
        for key in
            [c"D4R.Color.State", c"D4R.Depth.State", c"D4R.Motion.State", c"D4R.Exposure.State", c"D4R.Output.State"]
        {
            feature.parameters.set(key, 0_u32);
        }
        assert_eq!(
            call!((game.shim.evaluate_now)(game.gpu.queue.raw.as_raw(), feature.handle, feature.parameters.as_raw())),
            OK
        );
        let found = game.gpu.read_texture(&scene.images[4].texture);
        assert!(found == scene.expected(&frame, &contents[4]));
    });
}
