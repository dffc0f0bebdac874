//! Frames beside the game: no host wait between them, on any queue, with changes among them.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use d4r_d3d12::Queue;
use d4r_harness::hip_runtime_in;
use d4r_ngx::Status;
use windows::Win32::Graphics::Direct3D12::*;

use crate::game::*;
use crate::scene::{Recorded, Scene};

const E: &str = "[DLSS]\nModel=E";
const PLAIN: [&str; 4] = ["R16G16B16A16_FLOAT", "R32_FLOAT", "R16G16_FLOAT", "R16G16B16A16_FLOAT"];
/// Long enough for a call that wrongly does not wait to have returned.
const A_WHILE: Duration = Duration::from_millis(300);

#[track_caller]
fn assert_right(game: &Game, scene: &Scene, recorded: &mut Recorded) -> Vec<u8> {
    let [expected, found] = scene.outputs(game, recorded);
    assert!(expected == found, "{}", game.log());
    found
}

/// Sixty seeded steps on two queues, with no wait but a release's own. Gives each frame's picture.
fn burst(game: &Game, seed: u64) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let kinds = [D3D12_COMMAND_LIST_TYPE_DIRECT, D3D12_COMMAND_LIST_TYPE_COMPUTE];
    let queues = kinds.map(|kind| Queue::new(&game.gpu.raw, kind));
    let converted = ["R11G11B10_FLOAT", "R16_UNORM", "R32G32_FLOAT", "R8G8B8A8_UNORM", "R16_FLOAT"];
    // Each queue has textures of two sizes, and any feature may be given any of them.
    let scenes = kinds.map(|kind| {
        [([8, 6], &PLAIN[..]), ([12, 9], &converted)]
            .map(|(size, formats)| Scene { kind, ..Scene::new(game, 5, size, [16, 12], formats) })
    });
    let create = || scenes[0][1].feature(game).unwrap();
    let (mut features, mut frames, mut unsubmitted) = ([create(), create()], Vec::new(), Vec::new());
    for number in 0..60 {
        let (feature, queue) = (&mut features[random.usize(..2)], random.usize(..2));
        let scene = &scenes[queue][random.usize(..2)];
        feature.parameters.set(c"ExposureTexture", d4r_ngx::Pointer(0));
        match random.u8(..10) {
            0 => assert_eq!(game.release(std::mem::replace(feature, create())), OK, "{}", game.log()),
            1 => unsubmitted.push(scene.record(game, *feature, number)),
            _ => queues[queue].submit(&[&frames.push_mut((scene, scene.record(game, *feature, number))).1.list]),
        }
    }
    assert_eq!(game.shutdown(), OK, "{}", game.log());
    queues.iter().for_each(Queue::finish);
    frames.into_iter().map(|(scene, mut frame)| assert_right(game, scene, &mut frame)).collect()
}

#[test]
fn bursts_with_releases_and_changes_of_size_equal_the_synchronous_pictures() {
    installed(E, |layout| {
        let game = Game::new(layout);
        for seed in 0..2 {
            let [asynchronous, synchronous] = ["1", "0"].map(|order| {
                set_env("D4R_ASYNC_INTEROP", order);
                assert_eq!(game.init(), OK);
                burst(&game, seed)
            });
            assert!(asynchronous.len() > 40 && asynchronous == synchronous);
            assert_eq!(game.held(), [0; 4]);
        }
    });
}

#[test]
fn three_submissions_return_while_the_core_is_busy_and_the_fourth_waits() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        let mut frames = [0, 1, 2, 3].map(|number| scene.record(&game, feature, number));
        set_env("STANDIN_NGX_FAULT", "stall:EvaluateFeature");
        frames[..3].iter().for_each(|frame| game.gpu.queue.submit(&[&frame.list]));
        thread::scope(|scope| {
            let (queue, list) = (&game.gpu.queue, &frames[3].list);
            let fourth = scope.spawn(move || queue.submit(&[list]));
            thread::sleep(5 * A_WHILE);
            assert!(!fourth.is_finished());
            set_env("STANDIN_NGX_FAULT", "");
        });
        game.gpu.queue.finish();
        frames.iter_mut().for_each(|frame| _ = assert_right(&game, &scene, frame));
    });
}

#[test]
fn a_queue_may_wait_for_the_game_for_longer_than_the_limit() {
    installed("[DLSS]\nModel=E\n[Interop]\nWaitSeconds=2", |layout| {
        let game = Game::started(layout);
        let [small, large] = [[4, 4], [8, 6]].map(|size| Scene::new(&game, 5, size, [16, 12], &PLAIN));
        let feature = large.feature(&game).unwrap();
        small.assert_plays(&game, feature, 9);
        let gate = Gate::on(&game, &game.gpu.queue);
        let mut frames = [&small, &large, &small, &large, &large].into_iter().zip(0..).map(|(scene, number)| {
            let recorded = scene.record(&game, feature, number);
            game.gpu.queue.submit(&[&recorded.list]);
            (scene, recorded)
        });
        let frames = Vec::from_iter(&mut frames);
        thread::sleep(Duration::from_millis(1500));
        gate.open();
        game.gpu.queue.finish();
        frames.into_iter().for_each(|(scene, mut frame)| _ = assert_right(&game, scene, &mut frame));
    });
}

#[test]
fn a_release_waits_for_its_own_queue_and_stalls_no_other_feature() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let [held, free] = [(); 2].map(|()| Scene::usual(&game, 5));
        let (old, gate) = (held.feature(&game).unwrap(), Gate::on(&game, &game.gpu.queue));
        let mut last = held.record(&game, old, 0);
        game.gpu.queue.submit(&[&last.list]);
        let ((released, has_released), shim, handle) = (mpsc::channel(), game.shim, old.handle.expose_provenance());
        thread::spawn(move || released.send(call!((shim.release)(std::ptr::with_exposed_provenance(handle)))));

        let new = free.feature(&game).unwrap();
        (1..6).for_each(|number| free.assert_plays(&game, new, number));
        assert_eq!(game.release(new), OK);
        assert!(has_released.recv_timeout(A_WHILE).is_err());
        gate.open();
        assert_eq!(has_released.recv(), Ok(OK));
        assert_right(&game, &held, &mut last);
    });
}

#[test]
fn a_release_succeeds_on_a_thread_that_holds_back_the_queues_later_work() {
    installed("[DLSS]\nModel=E\n[Interop]\nWaitSeconds=3600", |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        let mut recorded = scene.record(&game, feature, 0);
        game.gpu.queue.submit(&[&recorded.list]);
        let gate = Gate::on(&game, &game.gpu.queue);
        assert_eq!(game.release(feature), OK);
        gate.open();
        game.gpu.queue.finish();
        assert_right(&game, &scene, &mut recorded);
    });
}

#[test]
fn a_release_that_its_queue_never_lets_finish_times_out_and_harms_nothing() {
    installed("[DLSS]\nModel=E\n[Interop]\nWaitSeconds=2", |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let (feature, gate) = (scene.feature(&game).unwrap(), Gate::on(&game, &game.gpu.queue));
        let mut recorded = scene.record(&game, feature, 0);
        game.gpu.queue.submit(&[&recorded.list]);
        assert_eq!(game.release(feature), Status::PLATFORM_ERROR);
        game.assert_logged("ReleaseFeature: the game's queue has not finished the feature's frames");
        gate.open();
        game.gpu.queue.finish();
        scene.assert_untouched(&mut recorded);
        drop(recorded);
        scene.assert_plays(&game, scene.feature(&game).unwrap(), 1);
        assert_eq!((game.shutdown(), game.held()), (OK, [0; 4]));
    });
}

#[test]
fn a_frame_has_one_wait_for_its_inputs_and_none_between_our_own_steps() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        (0..4).for_each(|number| scene.assert_plays(&game, feature, number));
        assert_eq!(game.release(feature), OK);
        let hip = hip_runtime_in(&game.layout.hip_root());
        let waits = [c"hipWaitExternalSemaphoresAsync", c"hipDeviceSynchronize", c"hipStreamSynchronize"];
        // The second follows the core, and the third the signal that has let the queue go. The CUDA layer adds one
        // for each of the five images' blocks, on a stream of its own.
        assert_eq!(waits.map(|name| count_of(&hip, "standin_hip_calls_of", name)), [4, 4, 4 + 5]);
    });
}

#[test]
fn with_stream_order_only_the_shims_own_wait_for_the_context_is_left() {
    installed("[DLSS]\nModel=E\n[Interop]\nStreamOrder=true", |layout| {
        set_env("STANDIN_NGX_FAULT", "waits");
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        (0..4).for_each(|number| scene.assert_plays(&game, feature, number));
        assert_eq!(game.release(feature), OK);
        assert_eq!(
            count_of(&hip_runtime_in(&game.layout.hip_root()), "standin_hip_calls_of", c"hipDeviceSynchronize"),
            4
        );
    });
}
