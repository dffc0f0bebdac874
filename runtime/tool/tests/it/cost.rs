//! `d4r cost`, on kernels whose work is known.

use d4r_model::{Layer, Network};
use d4r_tool::cost::{FrameCost, LayerCost};

use crate::fixture::{Fixture, dec5, tube};

#[test]
fn one_window_is_counted_over_all_its_waves() {
    // A window of dec5 is 64 tokens of 320 bytes, read once and written once. Arguments add a little.
    let copy_cycles = 2 * 64 * 320 / 32;
    for macros in [&["PREP"][..], &["PREP", "GRID_X=3"]] {
        let fixture = Fixture::new();
        let report = fixture.kernel(dec5(), macros).run("cost --kernels kernels --format json").json();
        let (kernel, number) = (&report["kernels"][0], |value: &serde_json::Value| value.as_u64().unwrap());
        assert_eq!((number(&report["format"]), kernel["name"].as_str()), (1, Some("dltss_pwin_dec5_layer")));
        assert!((copy_cycles..copy_cycles + 16).contains(&number(&kernel["pipes"]["global_memory"])), "{kernel}");
        assert_eq!(number(&kernel["opcodes"]["global_store_b32"]), 2 * 80);

        let classes = kernel["classes"].as_object().unwrap().values().map(|class| number(&class["cycles"]));
        assert_eq!(classes.sum::<u64>(), number(&kernel["pipes"]["vector_issue"]));
        assert_eq!(kernel["pipes"].as_object().unwrap().values().map(number).max(), kernel["cycles"].as_u64());
        // 1920 WMMAs for Q, K and V, 512 for attention, 640 for the projection and 3200 for the MLP.
        assert_eq!(number(&kernel["limit_cycles"]), 16 * (1920 + 512 + 640 + 3200));
        assert_eq!(
            [&kernel["waves"], &kernel["preparation"]["waves"], &kernel["scratch_bytes"]].map(number),
            [2, 4, 0]
        );
        assert_eq!(report["frames"], serde_json::json!([]));
        fixture.run("cost --kernels kernels --detail").gives(0, &["K dec5", "  prep", "global_load_b32", "not times"]);
    }
}

#[test]
fn the_counted_window_touches_no_edge() {
    let fixture = Fixture::new();
    fixture.kernel(dec5(), &["SKIP=(bx==1&&by==1)"]);
    let cost = LayerCost::measure(&fixture.path("kernels"), dec5()).unwrap();
    assert!(!cost.window.counts.by_opcode.contains_key("global_store_b32") && cost.mean_cycles > cost.window.cycles());
    fixture.run("cost --kernels set").gives(1, &["holds no code object"]);
}

#[test]
fn a_frames_limit_is_the_published_time_of_an_rx_9070_xt() {
    let fixture = Fixture::new();
    let one = LayerCost::measure(&fixture.kernel(tube(), &["PREP"]).path("kernels"), tube()).unwrap();
    let layers: Vec<_> = Layer::all().map(|layer| LayerCost { layer, ..one.clone() }).collect();
    for (network, milliseconds, launches) in [(Network::K, 0.46, 11), (Network::M, 0.68, 10)] {
        let frame = FrameCost::new(network, &layers).unwrap();
        // It has 128 SIMDs at 2.97 GHz.
        assert!((frame.limit_cycles as f64 / 128.0 / 2.97e6 - milliseconds).abs() < 0.002, "{frame:?}");
        let windows: u64 = network.frame(network.size_at_4k(), 0).iter().map(|step| step.shape.windows()).sum();
        assert_eq!(frame.cycles, windows * one.window.cycles());
        assert_eq!(frame.preparation_cycles, launches * one.preparation.as_ref().unwrap().cycles());
    }
    assert_eq!(FrameCost::new(Network::K, &layers[1..]), None);
}

#[test]
fn a_card_adds_an_estimate_beside_the_published_time() {
    let fixture = Fixture::new();
    fixture.kernel(dec5(), &[]).kernel(tube(), &["PREP"]);
    let estimate = |size: &str| {
        fixture.run(&format!("cost --kernels kernels --card 9070xt --size {size} --format json")).json()["estimate"]
            .take()
    };
    let (usual, large) = (estimate("2560x1440"), estimate("7680x4320"));
    let ms = |estimate: &serde_json::Value, launch: usize, key: &str| estimate["launches"][launch][key].as_f64();
    assert_eq!((ms(&usual, 0, "published_ms"), ms(&large, 0, "published_ms")), (Some(0.083), None));
    assert!(
        ms(&usual, 0, "estimated_ms") > Some(0.0065) && ms(&large, 1, "estimated_ms") > ms(&usual, 1, "estimated_ms")
    );
    // A tube pays for a second launch, its preparation.
    let [whole, compute, memory, preparation] =
        ["estimated_ms", "compute_ms", "memory_ms", "preparation_ms"].map(|key| ms(&usual, 1, key).unwrap());
    assert!(preparation > 0.0065 && (whole - preparation - compute.max(memory) - 0.0065).abs() < 1e-6, "{usual}");

    fixture
        .run("cost --kernels kernels --card gfx1201 --size 2560x1440")
        .gives(0, &["0.0830", "estimates from a model"]);
    fixture.run("cost --kernels kernels --card 780M").gives(2, &["not for the family of the Radeon 780M", "gfx1103"]);
    fixture.run("cost --kernels kernels --card 4090").gives(2, &["the cards are RX 9070 XT, RX 7900 XTX"]);
    for size in ["2560X1440", "2560×1440"] {
        fixture.run(&format!("cost --kernels kernels --card gfx1201 --size {size}")).gives(0, &["2560x1440"]);
    }
    fixture.run("cost --kernels kernels --size 2560x1440").gives(2, &["--card"]);
}

#[test]
fn on_gfx11_a_product_costs_32_cycles_and_rdna2_is_estimated_but_not_supported() {
    let fixture = Fixture::new();
    let report = fixture.kernel_for("gfx1103", dec5(), &[]).run("cost --kernels kernels --format json").json();
    assert_eq!(report["kernels"][0]["limit_cycles"], 32 * (1920 + 512 + 640 + 3200));
    assert!(!fixture.run("cost --kernels kernels --card 890M").gives(0, &["32 SIMDs"]).out.contains("RDNA2"));
    fixture.run("cost --kernels kernels --card 6800xt").gives(0, &["does not support RDNA2"]);
}
