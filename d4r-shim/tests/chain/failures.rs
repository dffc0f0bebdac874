//! Each layer below the shim fails, hangs or is misused. The game gets an error and its own commands run, with no crash or leak.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use d4r_harness::hip_runtime_in;
use d4r_ngx::{D3d12Resource, Status};
use d4r_pixel::Plane;
use d4r_settings::{Layout, Tally};
use windows::core::Interface;

use crate::game::*;
use crate::scene::{Image, Scene};

const E: &str = "[DLSS]\nModel=E\n[Debug]\nValidateOutput=true";

/// Init, one frame and shutdown. Returns whether the game was told of a failure; if not, the picture was right.
fn life(game: &Game, scene: &Scene) -> bool {
    let frame = || {
        let Ok(feature) = scene.feature(game) else { return true };
        let mut recorded = scene.play(game, feature, 0);
        let [expected, found] =
            [scene.expected_of(&recorded), scene.found(&mut recorded).expect("the game's list runs")];
        if found != expected {
            assert!(found == recorded.background, "a failed first frame leaves the output as it was");
            let is_told = recorded.status != OK || scene.record(game, feature, 1).status != OK;
            assert!(is_told, "the next call tells the game");
        }
        (game.release(feature) != OK) | (found != expected)
    };
    (game.init() != OK || frame()) | (game.shutdown() != OK)
}

/// Fails each call of a life in turn. `survived` are the calls whose failure need not reach the game.
fn sweep(standin: &str, library: fn(&Layout) -> PathBuf, at_least: usize, survived: &[&str]) {
    installed(E, |layout| {
        let (calls, library) = (format!("standin_{}_calls", standin.to_lowercase()), library(&layout));
        let (game, order) = (Game::new(layout), format!("STANDIN_{standin}_FAIL"));
        let scene = Scene::usual(&game, 5);
        assert!(!life(&game, &scene), "{}", game.log());
        let failed_frames = || Tally::last_in(&game.log()).unwrap().failed;
        let (mut failed, mut unseen) = (BTreeSet::new(), BTreeSet::new());
        for nth in 1.. {
            let (before, failed_before) = (game.held(), failed_frames());
            set_env("STANDIN_FAILED", "");
            set_env(&order, format!(":{}", count(&library, &calls) + nth));
            let was_told = life(&game, &scene);
            set_env(&order, "");
            let Some(name) = env::var("STANDIN_FAILED").ok().filter(|name| !name.is_empty()) else { break };
            // What a layer refuses to free cannot be freed.
            if !["Free", "Destroy", "Unload", "Release", "Shutdown"].iter().any(|word| name.contains(word)) {
                assert!(
                    game.held().iter().zip(before).all(|(&now, then)| now <= then),
                    "{name} leaks: {:?}",
                    game.held()
                );
                // A frame's last wait may fail after the game has its picture. With no next frame, only the log tells.
                let was_too_late = name == "hipStreamSynchronize" && failed_frames() > failed_before;
                unseen.extend((!was_told && !was_too_late).then(|| name.clone()));
            }
            failed.insert(name);
        }
        assert_eq!(Vec::from_iter(unseen), survived);
        assert!(failed.len() >= at_least, "{failed:?}");
        assert!(!life(&game, &scene), "{}", game.log());
    });
}

#[test]
fn each_hip_call_fails_in_turn() {
    sweep("HIP", |layout| hip_runtime_in(&layout.hip_root()), 25, &["hipGetDevicePropertiesR0600"]);
}

#[test]
fn each_cuda_call_fails_in_turn() {
    sweep("ZLUDA", Layout::zluda, 6, &["cuDeviceGetLuid", "cuDevicePrimaryCtxGetState"]);
}

#[test]
fn each_ngx_call_fails_in_turn() {
    sweep("NGX", Layout::core, 8, &[]);
}

#[test]
fn a_launch_that_fails_inside_the_network_fails_its_frame() {
    installed("[DLSS]\nModel=M", |layout| {
        let game = Game::new(layout);
        // Four launches convert the inputs.
        set_env("STANDIN_HIP_FAIL", "hipModuleLaunchKernel:7");
        assert!(life(&game, &Scene::usual(&game, 13)));
        assert_eq!((game.launches(), game.held()), ([2, 0], [0; 4]));
        game.assert_logged("the core's EvaluateFeature");
    });
}

#[test]
fn hip_or_cuda_may_fail_to_start() {
    installed(E, |layout| {
        let game = Game::new(layout);
        for (variable, call) in [("STANDIN_HIP_FAIL", "hipInit"), ("STANDIN_ZLUDA_FAIL", "cuInit")] {
            set_env(variable, call);
            assert_eq!((game.init(), game.held()), (Status::PLATFORM_ERROR, [0; 4]));
            game.assert_logged(call);
            set_env(variable, "");
        }
    });
}

const ORDERS: [&str; 2] = ["1", "0"];

#[test]
fn a_failed_frame_lets_its_batch_run_and_the_feature_goes_on_with_a_reset() {
    installed(E, |layout| {
        let game = Game::new(layout);
        for order in ORDERS {
            set_env("D4R_ASYNC_INTEROP", order);
            assert_eq!(game.init(), OK);
            let [scene, other] = [(); 2].map(|()| Scene::usual(&game, 5));
            let [feature, later] = [&scene, &other].map(|scene| scene.feature(&game).unwrap());
            let [last, _] = scene.outputs(&game, &mut scene.play(&game, feature, 0));
            let (mut failed, mut after) = (scene.record(&game, feature, 1), other.record(&game, later, 2));
            set_env("STANDIN_NGX_FAIL", format!(":{}", count(&game.layout.core(), "standin_ngx_calls") + 1));
            game.gpu.queue.submit(&[&failed.list, &after.list]);
            game.gpu.queue.finish();

            let held = if order == "1" { last } else { failed.background.clone() };
            assert!(scene.found(&mut failed) == Some(held), "the last picture, or else the output as it was");
            assert!(other.found(&mut after) == Some(other.expected_of(&after)));
            assert_eq!(scene.record(&game, feature, 3).status, Status::FAIL);
            game.assert_logged("EvaluateFeature: an earlier frame failed: the core's EvaluateFeature");
            scene.assert_plays(&game, feature, 4);
            assert!(game.journal().rsplit_once("Evaluate ").unwrap().1.starts_with("Reset=1"));
            assert_eq!(game.shutdown(), OK);
        }
        assert_eq!(Tally::last_in(&game.log()), Some(Tally { ran: 6, failed: 4 }));
    });
}

#[test]
fn a_signal_that_hip_loses_is_made_by_the_host() {
    installed(E, |layout| {
        set_env("STANDIN_HIP_FAULT", "lost-signal");
        let game = Game::new(layout);
        assert!(!life(&game, &Scene::usual(&game, 5)));
    });
}

#[test]
fn hung_core_times_out_and_releases_every_queue() {
    installed("[DLSS]\nModel=E\n[Interop]\nWaitSeconds=2", |layout| {
        let game = Game::new(layout);
        for order in ORDERS {
            set_env("D4R_ASYNC_INTEROP", order);
            assert_eq!(game.init(), OK, "{}", game.log());
            let scene = Scene::usual(&game, 5);
            let feature = scene.feature(&game).unwrap();
            scene.assert_plays(&game, feature, 0);
            // Until the worker has heard of that frame, the next ones get the long limit of a first.
            game.await_logged(&format!("feature {}: the first frame is done", call!((*feature.handle).id)));
            let mut frames = [1, 2, 3, 4].map(|number| scene.record(&game, feature, number));
            set_env("STANDIN_NGX_FAULT", "stall:EvaluateFeature");
            frames.iter().for_each(|frame| game.gpu.queue.submit(&[&frame.list]));
            game.gpu.queue.finish();
            assert!(frames.iter_mut().all(|frame| scene.found(frame).is_some()));
            game.assert_logged("evaluating: no answer after 2 s");
            assert_eq!(scene.record(&game, feature, 5).status, Status::PLATFORM_ERROR);
            assert_eq!(
                [scene.feature(&game).err().unwrap(), game.init(), game.shutdown()],
                [Status::PLATFORM_ERROR; 3]
            );
            game.assert_logged("CreateFeature: DLSS has stopped");

            // Once the core has returned, a new start clears up after it.
            set_env("STANDIN_NGX_FAULT", "");
            let pauses = (0..3000).map(|_| std::thread::sleep(std::time::Duration::from_millis(20)));
            assert!(pauses.into_iter().any(|()| game.init() == OK), "{}", game.log());
            drop(frames);
            assert_eq!((game.shutdown(), game.held()), (OK, [0; 4]));
        }
    });
}

#[test]
fn a_queue_that_waits_for_the_game_costs_a_synchronous_frame() {
    installed("[DLSS]\nModel=E\n[Interop]\nWaitSeconds=2\nAsyncInterop=false", |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let (feature, gate) = (scene.feature(&game).unwrap(), Gate::on(&game, &game.gpu.queue));
        let mut recorded = scene.record(&game, feature, 0);
        game.gpu.queue.submit(&[&recorded.list]);
        game.assert_logged("the queue did not reach the frame within 2 s");
        gate.open();
        game.gpu.queue.finish();
        scene.assert_untouched(&mut recorded);
        assert_eq!(scene.record(&game, feature, 1).status, Status::PLATFORM_ERROR);
        scene.assert_plays(&game, feature, 2);
    });
}

#[test]
fn a_removed_device_is_an_error_and_a_new_init_starts_afresh() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        scene.assert_plays(&game, feature, 0);
        let mut recorded = scene.record(&game, feature, 1);
        game.set_removed(true);
        game.gpu.queue.submit(&[&recorded.list]);
        assert_eq!(scene.record(&game, feature, 2).status, Status::PLATFORM_ERROR);
        game.await_logged("all is freed");
        assert_eq!(game.held()[..3], [0; 3], "the shim lets go of the device with no Shutdown");

        let again = Game::started(game.layout.clone());
        let fresh = Scene::usual(&again, 5);
        fresh.assert_plays(&again, fresh.feature(&again).unwrap(), 3);
        game.set_removed(false);
        game.gpu.queue.finish();
        scene.assert_untouched(&mut recorded);
        drop(recorded);
        assert_eq!((again.shutdown(), again.held()), (OK, [0; 4]));
    });
}

#[test]
fn a_size_that_dlss_refuses_stays_refused_and_other_sizes_go_on() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let mut scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        set_env("STANDIN_NGX_FAULT", "refuse:EvaluateFeature");
        scene.assert_untouched(&mut scene.play(&game, feature, 0));
        set_env("STANDIN_NGX_FAULT", "");
        for number in 1..3 {
            let mut whole = scene.play(&game, feature, number);
            assert_eq!(whole.status, Status::INVALID_PARAMETER);
            scene.assert_untouched(&mut whole);
        }
        scene.size = [8, 8];
        scene.assert_plays(&game, feature, 3);
    });
}

#[test]
fn an_evaluation_at_once_reports_its_own_failure() {
    use windows::Win32::Graphics::Direct3D12::*;
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        scene.describe(feature, 0);
        feature.parameters.set(c"D4R.Color.State", 0xC0_u32);
        let compute = d4r_d3d12::Queue::new(&game.gpu.raw, D3D12_COMMAND_LIST_TYPE_COMPUTE);
        assert_ne!(
            call!((game.shim.evaluate_now)(compute.raw.as_raw(), feature.handle, feature.parameters.as_raw())),
            OK
        );
        game.assert_logged("the state 0xc0, which a compute queue cannot leave");
        scene.assert_plays(&game, feature, 0);
    });
}

#[test]
fn an_output_that_is_not_finite_is_not_shown() {
    installed(E, |layout| {
        set_env("STANDIN_NGX_FAULT", "nan");
        let game = Game::new(layout);
        // This output needs no conversion, so only the scan stands between DLSS and the shared buffer.
        let formats = ["R16G16B16A16_FLOAT", "R32_FLOAT", "R16G16_FLOAT", "R16G16B16A16_FLOAT"];
        assert!(life(&game, &Scene::new(&game, 5, [4, 4], [8, 8], &formats)));
        game.assert_logged("the output has 1 pixels with a NaN and 0 with an infinity");
    });
}

#[test]
fn wrong_calls_are_refused_and_the_feature_lives_on() {
    installed(E, |layout| {
        let game = Game::new(layout);
        let scene = Scene::usual(&game, 5);
        assert_eq!(scene.feature(&game).err(), Some(Status::NOT_INITIALIZED));
        assert_eq!(call!((game.shim.init_ext)(0, null(), null_mut(), 0x15, null())), Status::INVALID_PARAMETER);
        assert_eq!(game.init(), OK);
        assert_eq!(game.create([0, 4], [8, 8], |_| ()).err(), Some(Status::INVALID_PARAMETER));
        assert_eq!(game.create([4, 4], [8, 16385], |_| ()).err(), Some(Status::INVALID_PARAMETER));
        assert_eq!(
            call!((game.shim.create)(null_mut(), 11, game.parameters().as_raw(), &mut null_mut())),
            Status::FEATURE_NOT_SUPPORTED
        );

        let (feature, list) = (scene.feature(&game).unwrap(), d4r_d3d12::List::new(&game.gpu.raw, scene.kind, None));
        let evaluate =
            |list, handle| call!((game.shim.evaluate_c)(list, handle, feature.parameters.as_raw(), null_mut()));
        let with = |key, object: *mut std::ffi::c_void| {
            scene.describe(feature, 0);
            feature.parameters.set(key, D3d12Resource(object.expose_provenance()));
            evaluate(list.raw.as_raw(), feature.handle)
        };
        let (narrow, buffer) = (Image::new(&game, Plane::Mask, "R8_UNORM", scene.size), game.gpu.staged(&[0; 64]));
        assert_eq!(with(c"Depth", null_mut()), Status::MISSING_INPUT);
        assert_eq!(with(c"Color", narrow.texture.raw.as_raw()), Status::UNSUPPORTED_INPUT_FORMAT);
        assert_eq!(with(c"Output", buffer.raw.as_raw()), Status::INVALID_PARAMETER);
        assert_eq!(with(c"MotionVectors", list.raw.as_raw()), Status::INVALID_PARAMETER);
        scene.describe(feature, 0);
        assert_eq!(
            [evaluate(null_mut(), feature.handle), evaluate(list.raw.as_raw(), null())],
            [Status::INVALID_PARAMETER; 2]
        );
        list.close();
        assert_eq!(evaluate(list.raw.as_raw(), feature.handle), Status::PLATFORM_ERROR);
        scene.assert_plays(&game, feature, 0);

        let mut late = scene.record(&game, feature, 1);
        assert_eq!([game.release(feature), game.release(feature)], [OK, Status::FEATURE_NOT_FOUND]);
        assert_eq!(scene.record(&game, feature, 2).status, Status::FEATURE_NOT_FOUND);
        game.gpu.queue.submit(&[&late.list]);
        game.gpu.queue.finish();
        scene.assert_untouched(&mut late);
        game.assert_logged("the feature was released");
    });
}
