//! How long a frame holds the game's thread, in both orders. `scripts/benches/frame` runs this under Wine.
//!
//! The shipped DLLs run over a stand-in core that takes 5 ms, and a stand-in HIP whose copies and launches take no
//! time. The queue's copies are real, on the CPU. One frame is in flight, so that no time is a wait for a seat.

#[cfg(windows)]
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/chain/game.rs"]
mod game;
#[cfg(windows)]
#[path = "../tests/chain/pacer.rs"]
mod pacer;

#[cfg(not(windows))]
fn main() {
    eprintln!("this benchmark is for Windows; run scripts/bench frame");
}

#[cfg(windows)]
fn main() {
    use game::*;

    const ROUNDS: usize = 3;
    const FRAMES: usize = 60;

    let folder = tempfile::tempdir().unwrap();
    let layout = d4r_settings::Layout::of_game(folder.path());
    install(&layout, "[DLSS]\nModel=E");
    let standins = [("STANDIN_HIP_WEIGHTLESS", "1"), ("STANDIN_NGX_MILLISECONDS", "5")];
    MACHINE.into_iter().chain(standins).for_each(|(name, value)| set_env(name, value));
    let game = Game::new(layout);

    // The mean milliseconds in `EvaluateFeature` and in `ExecuteCommandLists`.
    let measure = |size, order| {
        set_env("D4R_ASYNC_INTEROP", order);
        assert_eq!(game.init(), OK, "{}", game.log());
        let mut pacer = pacer::Pacer::new(&game, size, 1);
        // The first frames make the buffers.
        let times = Vec::from_iter((0..FRAMES + 5).map(|_| pacer.frame())).split_off(5);
        assert_eq!(game.release(pacer.feature), OK, "{}", game.log());
        assert_eq!(game.shutdown(), OK);
        [0, 1].map(|call| times.iter().map(|time| time[call].as_secs_f64() * 1e3).sum::<f64>() / FRAMES as f64)
    };
    println!("| Output | Order | Splitting, ms | Submission, ms | Held, ms | Share |\n|---|---|--:|--:|--:|--:|");
    let shares = [[1280, 720], [3840, 2160]].map(|size @ [width, height]| {
        let rounds = [(); ROUNDS].map(|()| ["0", "1"].map(|order| measure(size, order)));
        // The best round leaves out the time that other programs take.
        let best = |order: usize| {
            let times = rounds.iter().map(|round| round[order]).min_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])));
            times.expect("there are rounds")
        };
        let whole: f64 = best(0).iter().sum();
        let row = |(name, [split, submit]): (&str, [f64; 2])| {
            let (held, share) = (split + submit, 100.0 * (split + submit) / whole);
            println!("| {width}×{height} | {name} | {split:.3} | {submit:.3} | {held:.3} | {share:.1}% |");
            share
        };
        [("synchronous", best(0)), ("asynchronous", best(1))].map(row)[1]
    });
    println!("\nheld {:.1}%", shares[1]);
}
