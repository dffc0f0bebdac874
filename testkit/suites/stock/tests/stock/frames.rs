//! Frames as OptiScaler passes them on.

use std::ptr::null_mut;

use standin_optiscaler::Texture11;
use standin_optiscaler::ngx::*;

use crate::game::{Ngx, as_the_game, call};
use crate::pc::Pc;
use crate::scene::{Renderer, Shown, describe, frame, images, judge};

const WITH_A_PASS: &str = "[CAS]\nEnabled=true\n";

#[test]
fn optiscalers_own_pass_runs_after_dlss() {
    as_the_game(|ngx| {
        let mut renderer = Renderer::new(ngx.init());
        assert_eq!([renderer.play(), renderer.play()], [Shown::Halved, Shown::Halved]);
        renderer.release();
    });
    Pc::installed("E", WITH_A_PASS).play().has(&["ReleaseFeature gave 0x1\n"]);
}

#[test]
fn a_game_that_calls_fsr_has_untyped_images_and_other_numbers() {
    as_the_game(|ngx| {
        let mut renderer = Renderer::new(ngx.init_project());
        renderer.is_untyped = true;
        renderer.parameters.set(c"DLSS.Exposure.Scale", 0.75_f64);
        renderer.parameters.set(c"DLSS.Pre.Exposure", 0_f32);
        assert_eq!(renderer.play(), Shown::Dlss);
    });
    let pc = Pc::installed("E", "");
    pc.play();
    pc.core().has(&["DLSS.Pre.Exposure=1 DLSS.Exposure.Scale=0.75"]);
}

/// Plays two frames with a feature of these flags.
fn play_direct3d_11(ngx: Ngx, flags: u32) -> [Shown; 2] {
    let (parameters, mut handle) = (ngx.parameters(), null_mut());
    describe(parameters, &frame(0, [16, 12]), flags);
    call!(ngx.function::<Create>(c"NVSDK_NGX_D3D11_CreateFeature")(
        null_mut(),
        SUPER_SAMPLING,
        parameters,
        &mut handle
    ));
    [1, 2].map(|number| {
        let mut frame = frame(number, [16, 12]);
        let mut textures =
            images(&frame).map(|image| (image.key, Texture11::new(image.format, image.size, image.bytes)));
        for (key, texture) in &mut textures {
            parameters.set(key, Resource11(std::ptr::from_mut(texture).expose_provenance()));
        }
        let result = call!(ngx.function::<Evaluate>(c"NVSDK_NGX_D3D11_EvaluateFeature")(
            null_mut(),
            handle,
            parameters,
            null_mut()
        ));
        if flags & AUTO_EXPOSURE != 0 {
            frame.exposure = 1.0;
        }
        judge(&frame, result, &textures[4].1.bytes)
    })
}

#[test]
fn a_direct3d_11_game_plays_through_the_bridge() {
    as_the_game(|ngx| {
        for flags in [0, AUTO_EXPOSURE] {
            assert_eq!(play_direct3d_11(ngx.init(), flags), [Shown::Dlss, Shown::Dlss]);
        }
    });
    let pc = Pc::installed("E", "");
    pc.edit_settings("Dx12Upscaler=d4r", "Dx12Upscaler=auto");
    pc.play();
    pc.doctor("played", 0).has(&["PASS played DLSS ran 4 frames"]);
    std::fs::remove_file(pc.path("A Gäme/OptiScaler/plugins/d4r.asi")).unwrap();
    pc.play();
}

#[test]
fn the_stand_ins_parameters_hide_a_wrong_kind_as_the_real_ones_do() {
    as_the_game(|ngx| {
        let parameters = ngx.parameters();
        parameters.set(c"typed", Resource12(8));
        parameters.set(c"untyped", Untyped(16));
        parameters.set(c"number", 2.5_f64);
        let pointers = |key| {
            let (untyped, as_12, as_11) =
                (parameters.get::<Untyped>(key), parameters.get::<Resource12>(key), parameters.get::<Resource11>(key));
            Some((untyped?.0, as_12?.0, as_11?.0, parameters.get::<u64>(key)?))
        };
        let found = [c"typed", c"untyped", c"number", c"missing"].map(pointers);
        assert_eq!(found, [Some((0, 8, 0, 0)), Some((16, 16, 16, 16)), Some((0, 0, 0, 2)), None]);
    });
    Pc::installed("E", "").play();
}
