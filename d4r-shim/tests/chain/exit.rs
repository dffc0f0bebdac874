//! Calls from another mod's `DllMain`, as it is unloaded and as the process ends, and calls beside a start that hangs.

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, thread};

use d4r_ngx::{DiscoveryInfo, Requirement, Status};
use d4r_settings::Tally;
use libloading::Library;
use windows::core::Interface;

use crate::game::*;
use crate::pacer::Pacer;
use crate::scene::Scene;

/// A limit that a test which ran into it would not outlast.
const PATIENT: &str = "[DLSS]\nModel=E\n[Interop]\nWaitSeconds=3600";

/// Lets a test's objects go to another thread. The tests never use one from two at a time.
struct Sent<T>(T);
// SAFETY: see above.
unsafe impl<T> Send for Sent<T> {}

impl<T> Sent<T> {
    fn take(self) -> T {
        self.0
    }
}

/// A DLL whose `DllMain` calls `body` as it goes.
fn mod_that_calls(body: impl FnOnce() + 'static) -> Library {
    type Body = Sent<Box<dyn FnOnce()>>;
    static BODY: Mutex<Option<Body>> = Mutex::new(None);
    extern "C" fn run() {
        BODY.lock().unwrap().take().unwrap().take()();
    }
    *BODY.lock().unwrap() = Some(Sent(Box::new(body)));
    let library = call!(Library::new(d4r_harness::standin("standin_dllmain"))).unwrap();
    call!(library.get::<extern "C" fn(extern "C" fn())>(b"standin_on_detach")).unwrap()(run);
    library
}

fn verdict(game: &Game, adapter: &impl Interface) -> u32 {
    let (asked, mut answer) = (DiscoveryInfo { feature: 1, ..Default::default() }, Requirement::new(99));
    assert_eq!(call!((game.shim.requirements)(adapter.as_raw(), &asked, &mut answer)), OK);
    answer.verdict
}

/// Lets the process end in the state that `play` leaves. A `DllMain` then makes every call, and writes down the log.
fn log_after_exit(name: &str, play: impl FnOnce(&'static Game) -> Option<Feature>) -> Option<String> {
    let (file, is_child) = (env::temp_dir().join(format!("d4r-exit-{name}.txt")), Cell::new(false));
    let _ = fs::remove_file(&file);
    installed(PATIENT, |layout| {
        is_child.set(true);
        let game: &Game = Box::leak(Box::new(Game::new(layout)));
        let (object, file, feature) = (game.parameters(), file.clone(), play(game));
        std::mem::forget(mod_that_calls(move || {
            object.set(c"key", 1);
            let freed = [
                feature.map_or(OK, |it| game.release(it)),
                call!((game.shim.destroy)(object.as_raw())),
                game.shutdown(),
            ];
            let refused = [game.init(), call!((game.shim.allocate)(&mut null_mut()))];
            assert_eq!((freed, refused), ([OK; 3], [Status::PLATFORM_ERROR; 2]));
            fs::write(file, game.log()).unwrap();
        }));
    });
    (!is_child.get()).then(|| fs::read_to_string(&file).unwrap())
}

#[test]
fn the_process_ends_while_the_core_hangs_and_its_frames_are_cut_off() {
    let log = log_after_exit("hung", |game| {
        assert_eq!(game.init(), OK);
        let pacer = Box::leak(Box::new(Pacer::new(game, [16, 12], 3)));
        set_env("STANDIN_NGX_FAULT", "hang:EvaluateFeature");
        (0..3).for_each(|_| _ = pacer.frame());
        thread::sleep(Duration::from_millis(200));
        Some(pacer.feature)
    });
    log.inspect(|log| {
        assert!(log.contains("a frame failed: the process is ending"), "{log}");
        assert_eq!(Tally::last_in(log), Some(Tally { ran: 0, failed: 0 }), "{log}");
    });
}

#[test]
fn the_process_ends_while_a_thread_waits_for_its_frame() {
    let log = log_after_exit("waiting", |game| {
        set_env("D4R_ASYNC_INTEROP", "0");
        assert_eq!(game.init(), OK);
        let mut pacer = Pacer::new(game, [16, 12], 1);
        pacer.frame();
        set_env("STANDIN_NGX_FAULT", "hang:EvaluateFeature");
        let (feature, pacer) = (pacer.feature, Sent(Box::leak(Box::new(pacer))));
        thread::spawn(move || pacer.take().frame());
        thread::sleep(Duration::from_millis(200));
        Some(feature)
    });
    log.inspect(|log| assert_eq!(Tally::last_in(log).unwrap().ran, 1, "{log}"));
}

/// The game has its second picture and exits, while the worker is still in its last wait for that frame.
fn log_after_exit_behind(name: &str, meanwhile: fn()) -> Option<String> {
    log_after_exit(name, |game| {
        assert_eq!(game.init(), OK);
        let pacer = Box::leak(Box::new(Pacer::new(game, [16, 12], 1)));
        pacer.frame();
        game.await_logged("DLSS ran 1 frames");
        set_env("STANDIN_HIP_FAULT", "late-return");
        pacer.frame();
        game.gpu.queue.finish();
        thread::spawn(meanwhile);
        Some(pacer.feature)
    })
}

#[test]
fn a_frame_that_the_game_has_seen_counts_though_the_worker_hears_of_it_during_the_exit() {
    let log = log_after_exit_behind("late", || {
        thread::sleep(Duration::from_millis(300));
        set_env("STANDIN_HIP_FAULT", "");
    });
    log.inspect(|log| assert_eq!(Tally::last_in(log), Some(Tally { ran: 2, failed: 0 }), "{log}"));
}

#[test]
fn a_frame_that_the_game_has_seen_counts_though_the_worker_never_hears_of_it() {
    let log = log_after_exit_behind("unheard", || ());
    log.inspect(|log| assert_eq!(Tally::last_in(log), Some(Tally { ran: 2, failed: 0 }), "{log}"));
}

#[test]
fn a_start_that_hangs_holds_up_no_other_call_and_not_the_end() {
    let log = log_after_exit("starting", |game| {
        set_env("STANDIN_NGX_FAULT", "hang:Init");
        let sent = Sent(game);
        thread::spawn(move || sent.take().init());
        game.await_logged("HIP 7.");
        let adapter = d4r_direct3d::Gpu::open().unwrap().adapter().unwrap();
        assert_eq!(game.create([4, 4], [8, 8], |_| ()).err(), Some(Status::NOT_INITIALIZED));
        assert_eq!((verdict(game, &adapter), game.shutdown()), (0, OK));
        while !read(&game.layout.folder.join("d4r_cuda.log")).contains("cuCtxSetCurrent") {
            thread::sleep(Duration::from_millis(20));
        }
        None
    });
    log.inspect(|log| assert_eq!(Tally::last_in(log), Some(Tally::default())));
}

#[test]
fn under_the_loader_lock_nothing_starts_and_nothing_hangs() {
    installed(PATIENT, |layout| {
        let game: &Game = Box::leak(Box::new(Game::new(layout)));
        let adapter = d4r_direct3d::Gpu::open().unwrap().adapter().unwrap();
        drop(mod_that_calls(move || assert_eq!((verdict(game, &adapter), game.init()), (0, Status::PLATFORM_ERROR))));
        game.assert_logged("NGX cannot start inside a DllMain");
        assert!(libloading::os::windows::Library::open_already_loaded("amdhip64_7.dll").is_err());

        assert_eq!(game.init(), OK);
        let scene = Scene::usual(game, 5);
        let feature = scene.feature(game).unwrap();
        scene.assert_plays(game, feature, 0);
        // The stand-in core asks the loader for CUDA in each call, as the real one may.
        drop(mod_that_calls(move || assert_eq!([game.release(feature), game.shutdown()], [OK; 2])));
        assert_eq!((game.init(), game.shutdown(), game.held()), (OK, OK, [0; 4]));
    });
}

#[test]
fn a_hip_that_hangs_fails_the_requirements_at_the_limit() {
    installed("[Interop]\nWaitSeconds=1", |layout| {
        let (game, adapter) = (Game::new(layout), d4r_direct3d::Gpu::open().unwrap().adapter().unwrap());
        set_env("STANDIN_HIP_FAULT", "hang:hipInit");
        assert_eq!(verdict(&game, &adapter), 4);
        game.assert_logged("starting HIP: no answer after 1 s");
    });
}
