//! Each layer below the shim fails, hangs or is misused. The game gets an error, and no crash, leak or old frame.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use d4r_harness::hip_runtime_in;
use d4r_ngx::{D3d12Resource, Status};
use d4r_pixel::Plane;
use d4r_settings::Layout;
use windows::core::Interface;

use crate::game::*;
use crate::scene::{Image, Scene};

const E: &str = "[DLSS]\nModel=E\n[Debug]\nValidateOutput=true";

/// Init, one frame and shutdown. Returns whether the game was told of a failure; if not, the picture was right.
fn life(game: &Game, scene: &Scene) -> bool {
    let frame = || {
        let Ok(feature) = scene.feature(game) else { return true };
        let mut recorded = scene.play(game, feature, 0);
        let has_failed = recorded.status != OK || scene.found(&mut recorded).is_none();
        if has_failed {
            assert!(
                recorded.status != OK || scene.record(game, feature, 1).status != OK,
                "the next call tells the game"
            );
            assert!(game.gpu.read_texture(&scene.images.last().unwrap().texture) == recorded.background);
        } else {
            let [expected, found] = scene.outputs(game, &mut recorded);
            assert!(expected == found, "a failure went unseen");
        }
        (game.release(feature) != OK) | has_failed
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
        let (mut failed, mut unseen) = (BTreeSet::new(), BTreeSet::new());
        for nth in 1.. {
            let before = game.held();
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
                unseen.extend((!was_told).then(|| name.clone()));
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

/// After one good frame, `spoil` makes the next one wait for what never comes.
fn assert_times_out(spoil: impl FnOnce(&Game) -> Box<dyn FnOnce()>, words: &str, shutdown: Status) {
    installed("[DLSS]\nModel=E\n[Interop]\nWaitSeconds=2", |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        scene.assert_plays(&game, feature, 0);
        let mut recorded = scene.record(&game, feature, 1);
        let mend = spoil(&game);
        game.gpu.queue.submit(&[&recorded.list]);
        game.assert_logged(words);
        assert_eq!(scene.record(&game, feature, 2).status, Status::PLATFORM_ERROR);
        assert_eq!((scene.feature(&game).err(), game.init()), (Some(Status::PLATFORM_ERROR), Status::PLATFORM_ERROR));
        game.assert_logged("CreateFeature: DLSS has stopped");
        mend();
        game.gpu.queue.finish();
        assert_eq!((scene.found(&mut recorded), game.shutdown()), (None, shutdown));
    });
}

fn ordered(variable: &str, fault: &str) -> Box<dyn FnOnce()> {
    set_env(variable, fault);
    Box::new(|| ())
}

#[test]
fn a_signal_that_never_comes_is_an_error_and_the_queue_goes_on() {
    let spoil = |_: &Game| ordered("STANDIN_HIP_FAULT", "lost-signal");
    assert_times_out(spoil, "the shared fence was still at 4 and not at 5 after 2 s", Status::PLATFORM_ERROR);
}

#[test]
fn so_is_a_core_that_hangs() {
    let spoil = |_: &Game| ordered("STANDIN_NGX_FAULT", "hang:EvaluateFeature");
    assert_times_out(spoil, "evaluating: no answer after 2 s", Status::PLATFORM_ERROR);
}

#[test]
fn so_is_a_queue_that_waits_for_the_game() {
    use windows::Win32::Graphics::Direct3D12::{D3D12_FENCE_FLAG_NONE, ID3D12Fence};
    let spoil = |game: &Game| -> Box<dyn FnOnce()> {
        let fence: ID3D12Fence = call!(game.gpu.raw.CreateFence(0, D3D12_FENCE_FLAG_NONE)).unwrap();
        call!(game.gpu.queue.raw.Wait(&fence, 1)).unwrap();
        Box::new(move || call!(fence.Signal(1)).unwrap())
    };
    assert_times_out(spoil, "the shared fence was still at 3 and not at 4", OK);
}

#[test]
fn a_removed_device_is_an_error_and_a_new_one_starts_afresh() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    static REMOVED: AtomicUsize = AtomicUsize::new(0);
    extern "system" fn reason(device: usize) -> u32 {
        if device == REMOVED.load(Relaxed) { 0x887A_0006 } else { 0 }
    }
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        scene.assert_plays(&game, feature, 0);
        let mut recorded = scene.record(&game, feature, 1);
        // Wine cannot remove a device, so its answer is replaced.
        call!(d4r_d3d12::vtable::replace(&raw const game.gpu.raw.vtable().GetDeviceRemovedReason, reason as *const ()));
        REMOVED.store(game.gpu.raw.as_raw().addr(), Relaxed);
        game.gpu.queue.submit(&[&recorded.list]);
        game.assert_logged("the D3D12 device was removed");
        assert_eq!(scene.record(&game, feature, 2).status, Status::PLATFORM_ERROR);
        assert_eq!(game.held()[..3], [0; 3], "the shim lets go of the device with no Shutdown");

        let again = Game::started(game.layout.clone());
        let fresh = Scene::usual(&again, 5);
        fresh.assert_plays(&again, fresh.feature(&again).unwrap(), 3);
        REMOVED.store(0, Relaxed);
        game.gpu.queue.finish();
        assert_eq!(scene.found(&mut recorded), None);
        drop(recorded);
        assert_eq!((again.shutdown(), again.held()), (OK, [0; 4]));
    });
}

#[test]
fn a_size_that_dlss_refuses_costs_one_batch_and_other_sizes_go_on() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let mut scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        set_env("STANDIN_NGX_FAULT", "refuse:EvaluateFeature");
        assert_eq!(scene.found(&mut scene.play(&game, feature, 0)), None);
        set_env("STANDIN_NGX_FAULT", "");
        let mut whole = scene.play(&game, feature, 1);
        assert!(whole.status == Status::INVALID_PARAMETER && scene.found(&mut whole) == Some(whole.background));
        scene.size = [8, 8];
        scene.assert_plays(&game, feature, 2);
    });
}

#[test]
fn a_release_waits_for_the_suffix_and_a_compute_queue_names_a_state_that_it_cannot_leave() {
    use windows::Win32::Graphics::Direct3D12::*;
    installed("[DLSS]\nModel=E\n[Interop]\nWaitSeconds=2", |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let [feature, other] = [(); 2].map(|()| scene.feature(&game).unwrap());
        scene.describe(other, 0);
        other.parameters.set(c"D4R.Color.State", 0xC0_u32);
        let compute = d4r_d3d12::Queue::new(&game.gpu.raw, D3D12_COMMAND_LIST_TYPE_COMPUTE);
        assert_ne!(call!((game.shim.evaluate_now)(compute.raw.as_raw(), other.handle, other.parameters.as_raw())), OK);
        game.assert_logged("the state 0xc0, which a compute queue cannot leave");

        scene.assert_plays(&game, feature, 0);
        let fence: ID3D12Fence = call!(game.gpu.raw.CreateFence(0, D3D12_FENCE_FLAG_NONE)).unwrap();
        let recorded = scene.record(&game, feature, 1);
        game.gpu.queue.submit(&[&recorded.list]);
        // Work that follows the shim's last signal, and does not end.
        call!(game.gpu.queue.raw.Wait(&fence, 1)).unwrap();
        assert_eq!(game.release(feature), Status::PLATFORM_ERROR);
        game.assert_logged("ReleaseFeature: nothing is freed");
        call!(fence.Signal(1)).unwrap();
        game.gpu.queue.finish();
    });
}

#[test]
fn an_output_that_is_not_finite_is_not_shown() {
    installed(E, |layout| {
        set_env("STANDIN_NGX_FAULT", "nan");
        let game = Game::new(layout);
        assert!(life(&game, &Scene::usual(&game, 5)));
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
        assert_eq!(scene.found(&mut late), None);
        game.assert_logged("the feature was released");
    });
}
