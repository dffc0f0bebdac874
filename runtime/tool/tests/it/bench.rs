//! `d4r bench` over the stand-in HIP, whose clock counts executed instructions.

use crate::fixture::{Fixture, dec5, tube};

const BENCH: &str = "bench --kernels kernels --rounds 2";

#[test]
fn each_launch_is_timed_apart_from_its_preparation() {
    let fixture = Fixture::new();
    fixture.kernel(dec5(), &["PREP", "KEY_AT=65"]).kernel(tube(), &["PREP"]);
    let [small, large] =
        ["128x128", "256x256"].map(|size| fixture.run(&format!("{BENCH} --size {size} --format json")).json());
    let launches = small["launches"].as_array().unwrap();
    assert_eq!((launches.len(), small["frames"].as_array().unwrap().len()), (1 + 6, 0));
    assert!(launches[0]["preparation_ms"].is_null(), "a keyed preparation is no cost of a frame");

    // The unshifted tube has four times the windows at twice the size, and the same preparation.
    let ratio = |key: &str| large["launches"][2][key].as_f64().unwrap() / launches[2][key].as_f64().unwrap();
    assert!(
        (ratio("median_ms") - 4.0).abs() < 0.01 && (ratio("preparation_ms") - 1.0).abs() < 0.01,
        "{small}\n{large}"
    );
    fixture.run(&format!("{BENCH} --size 128x128 --layer k")).gives(0, &["stand-in 1", "K dec5", "8x8-s02"]);
}

#[test]
fn a_failure_gives_no_time() {
    let fixture = Fixture::new();
    fixture.kernel(dec5(), &["FAULT=p.output[-1]=0"]);
    let line = format!("{BENCH} --size 128x128");
    assert!(!fixture.run(&line).gives(1, &["wrote outside"]).out.contains("dec5"));
    for function in ["hipEventCreate", "hipEventRecord", "hipEventSynchronize", "hipEventElapsedTime"] {
        fixture.run_with(&line, &[("STANDIN_HIP_FAIL", function)]).gives(1, &[function]);
    }
    fixture.run(&format!("{BENCH} --size 4K")).gives(2, &["such as 2560x1440"]);
}

#[test]
fn a_batch_gives_one_launchs_time_beside_the_estimate_of_cost() {
    let fixture = Fixture::new();
    fixture.kernel_for("gfx1101", dec5(), &[]);
    let run = |line: &str| fixture.run_with(line, &[("STANDIN_HIP_DEVICES", "gfx1101")]);
    let [one, five] = [1, 5].map(|batch| run(&format!("{BENCH} --size 128x128 --batch {batch} --format json")).json());
    let median = |report: &serde_json::Value| report["launches"][0]["median_ms"].as_f64().unwrap();
    assert!((median(&five) / median(&one) - 1.0).abs() < 0.01 && five["launches"][0]["batch"] == 5, "{one}\n{five}");

    let cost = run("cost --kernels kernels --card 7700xt --size 128x128 --format json").json();
    assert_eq!(one["estimated_card"], "RX 7700 XT");
    assert!(one["launches"][0]["estimated_ms"].is_f64());
    assert_eq!(one["launches"][0]["estimated_ms"], cost["estimate"]["launches"][0]["estimated_ms"]);
    run(&format!("{BENCH} --size 128x128 --batch 1 --card 9070xt")).gives(0, &["K dec5 has no estimate", "8x8-s02"]);
}
