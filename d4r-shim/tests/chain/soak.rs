//! Many frames over a core that does nothing.

use d4r_settings::Tally;
use windows::Win32::Foundation::{GetHandleInformation, HANDLE};
use windows::Win32::System::ProcessStatus::{GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows::Win32::System::Threading::GetCurrentProcess;

use crate::game::*;
use crate::pacer::Pacer;

/// Wine does not count handles. They are small multiples of 4.
fn handles() -> usize {
    let is_open = |number: &usize| call!(GetHandleInformation(HANDLE((4 * number) as _), &mut 0)).is_ok();
    (1..4096).filter(is_open).count()
}

fn memory() -> usize {
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    call!(GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size_of_val(&counters) as u32)).unwrap();
    counters.WorkingSetSize
}

#[test]
fn ten_thousand_frames_leave_memory_and_handles_flat() {
    installed("[DLSS]\nModel=E", |layout| {
        set_env("STANDIN_NGX_MILLISECONDS", "0");
        set_env("STANDIN_HIP_WEIGHTLESS", "1");
        let game = Game::started(layout);
        let mut pacer = Pacer::new(&game, [32, 24], 3);
        let mut after = |frames| {
            (0..frames).for_each(|_| _ = pacer.frame());
            game.gpu.queue.finish();
            (memory(), handles(), game.held()[0])
        };
        let (early, late) = (after(1000), after(9000));
        // A leak of 128 bytes a frame would pass this limit. A late burst may add a ticket, with two fences.
        assert!(early.0 > 0 && late.0 < early.0 + 9000 * 128, "{early:?} and then {late:?}");
        assert!(late.1 <= early.1 + 2 && late.2 <= early.2 + 4, "{early:?} and then {late:?}");
        drop(pacer);
        assert_eq!((game.shutdown(), game.held()), (OK, [0; 4]));
        assert_eq!(Tally::last_in(&game.log()), Some(Tally { ran: 10_000, failed: 0 }));
        assert!(!game.log().contains("timings"), "they are for a verbose log");
    });
}

#[test]
fn a_verbose_log_says_where_the_time_goes() {
    installed("[DLSS]\nModel=E\n[Debug]\nLog=verbose", |layout| {
        set_env("STANDIN_NGX_MILLISECONDS", "20");
        set_env("STANDIN_HIP_WEIGHTLESS", "1");
        let game = Game::started(layout);
        let mut pacer = Pacer::new(&game, [32, 24], 1);
        (0..3).for_each(|_| _ = pacer.frame());
        game.await_logged("mean (longest) ms: game held ");
        let log = game.log();
        let core: f32 = log.split_once(", core ").unwrap().1.split_once(' ').unwrap().0.parse().unwrap();
        assert!(core >= 19.0, "{log}");
    });
}
