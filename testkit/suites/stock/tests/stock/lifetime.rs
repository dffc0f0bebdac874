//! Features that come and go, shutdowns, and a removed device.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use windows::core::Interface;

use crate::game::{as_the_game, call, set_env};
use crate::pc::Pc;
use crate::scene::{Renderer, Shown};

const RELEASED: &str = "ReleaseFeature gave 0x1\n";

fn assert_changes_over(renderer: &mut Renderer, to: Shown) {
    assert_eq!([(); 3].map(|()| renderer.play()), [Shown::Untouched, Shown::Untouched, to]);
}

#[test]
fn old_features_are_released_on_another_thread_while_frames_run() {
    as_the_game(|ngx| {
        let mut renderer = Renderer::new(ngx.init());
        assert_eq!(renderer.play(), Shown::Halved);
        renderer.output_size = [24, 18];
        assert_changes_over(&mut renderer, Shown::Halved);
        ngx.change_settings();
        assert_changes_over(&mut renderer, Shown::Halved);
        let (log, start) = (std::env::current_exe().unwrap().with_file_name("OptiScaler.log"), Instant::now());
        while std::fs::read_to_string(&log).unwrap().matches(RELEASED).count() < 2 {
            assert!(renderer.play() == Shown::Halved && start.elapsed() < Duration::from_secs(60));
        }
        assert_eq!(renderer.play(), Shown::Halved);
    });
    let pc = Pc::installed("E", "[CAS]\nEnabled=true\n");
    assert_eq!(pc.play().count("the provider's Init"), 1);
    pc.doctor("played", 0).has(&["PASS played"]);
}

#[test]
fn a_shutdown_with_a_live_feature_is_followed_by_a_new_start() {
    as_the_game(|ngx| {
        for _ in 0..2 {
            assert_eq!(Renderer::new(ngx.init()).play(), Shown::Dlss);
            ngx.shut_down();
        }
    });
    let pc = Pc::installed("E", "");
    let log = pc.play();
    assert_eq!(["Init gave 0x1\n", "Shutdown gave 0x1\n", RELEASED].map(|line| log.count(line)), [2, 2, 0]);
    pc.doctor("played", 0).has(&["DLSS ran 2 frames"]);
}

#[test]
fn after_a_removed_device_the_shim_restarts_with_no_new_init() {
    static REMOVED: AtomicUsize = AtomicUsize::new(0);
    extern "system" fn reason(device: usize) -> u32 {
        if device == REMOVED.load(Relaxed) { 0x887A_0006 } else { 0 }
    }
    as_the_game(|ngx| {
        let mut old = Renderer::new(ngx.init_project());
        assert_eq!(old.play(), Shown::Dlss);
        // Wine cannot remove a device, so its answer is replaced.
        call!(d4r_d3d12::vtable::replace(&raw const old.gpu.raw.vtable().GetDeviceRemovedReason, reason as *const ()));
        REMOVED.store(old.gpu.raw.as_raw().addr(), Relaxed);
        old.release();
        let mut new = Renderer::new(ngx);
        assert_eq!([new.play(), new.play()], [Shown::Dlss, Shown::Dlss]);
    });
    let pc = Pc::installed("E", "");
    assert_eq!(pc.play().count("the provider's Init"), 1);
    let core = pc.core();
    assert_eq!(core.count("0F71CA1E"), 2, "{}", core.0);
    // The search paths were on OptiScaler's stack, which has been overwritten since.
    core.lacks("search ?");
    pc.doctor("played", 0).has(&["DLSS ran 3 frames"]);
}

#[test]
fn a_re_creation_that_fails_shows_in_the_doctor() {
    as_the_game(|ngx| {
        let mut renderer = Renderer::new(ngx.init());
        assert_eq!(renderer.play(), Shown::Dlss);
        set_env("STANDIN_NGX_FAULT", "refuse:CreateFeature");
        ngx.change_settings();
        assert_changes_over(&mut renderer, Shown::Untouched);
    });
    let pc = Pc::installed("E", "");
    pc.start_game().has(&["chose the substitute XeSS"]);
    pc.doctor("played", 1).has(&["FAIL played DLSS ran 1 frames", "OptiScaler took another upscaler"]);
}
