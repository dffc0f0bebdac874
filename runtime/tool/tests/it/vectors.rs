//! `d4r check --on reference`, and what it makes of a vector set that is wrong.

use std::fs;

use d4r_model::{Case, Network, Shape};
use serde_json::{Value, json};

use crate::fixture::{Fixture, case};

const CHECK: &str = "check --vectors set --on reference";

fn enc1(network: Network) -> Fixture {
    let fixture = Fixture::new();
    fixture.set(&[case(network.layer("enc1").unwrap(), Shape::new(10, 8, 2, 0))], Case::reference);
    fixture
}

#[test]
fn built_in_cases_are_chosen_by_layer_and_name() {
    let fixture = Fixture::new();
    fixture.run("check --on reference --layer enc1 --case 8x8").gives(0, &["K: 1 of 1", "M: 1 of 1", "100.00% equal"]);
    let run = fixture.run("check --on reference --layer k/enc0,dltss_pwin_dec0_layer --case faint --format json");
    assert_eq!((&run.json()["passed"], &run.json()["cases"][1]["name"]), (&json!(2), &json!("dec0-faint-10x8-s62")));
    fixture.run("check --on reference --layer enc9").gives(2, &["m/enc3_tube"]);
    fixture.run("check --on reference --case none").gives(2, &["no case"]);
    fixture.run("check --on reference --matrix hardware").gives(2, &["only to `--on sim`"]);
}

#[test]
fn one_wrong_bit_is_named_by_layer_token_and_channel() {
    let k = enc1(Network::K);
    k.run(CHECK).gives(0, &["K: 1 of 1"]);
    k.edit("set/enc1-mild-10x8-s20.full", |bytes| bytes[2 * ((3 * 10 + 7) * 64 + 33)] ^= 1);
    k.run(CHECK)
        .gives(1, &["first of 1 wrong values: layer enc1, full, token (7, 3), channel 33", "PSNR", "largest error"]);

    let m = enc1(Network::M);
    m.run(CHECK).gives(0, &["M: 1 of 1"]);
    m.edit("set/enc1-typical-10x8-s20.merged", |bytes| bytes[32 * ((2 * 4 + 1) * 5 + 4) + 9] ^= 1);
    m.run(CHECK).gives(1, &["layer enc1, merged, token (4, 1), channel 73", "1 of 1 cases failed"]);
}

#[test]
fn an_unsound_index_is_refused_with_the_reason() {
    let fixture = enc1(Network::K);
    let index = fixture.path("set/index.json");
    let sound: Value = serde_json::from_slice(&fs::read(&index).unwrap()).unwrap();
    let faults = [
        ("/format", json!("k-vectors-2"), "neither"),
        ("/cases", json!([]), "no cases"),
        ("/cases/0/layer", json!("enc7"), "K has no layer \"enc7\""),
        ("/cases/0/kernel", json!("other"), "is dltss_pwin_enc1_layer"),
        ("/cases/0/profile", json!("wide"), "no profile"),
        ("/cases/0/seed", json!(-1), "the seed -1"),
        ("/cases/0/seed", json!(43), "the generated `weights` has the hash"),
        ("/cases/0/params/sx", json!(3), "is not defined"),
        ("/cases/0/params/W", json!(8000), "`input` has 10240 bytes"),
        ("/cases/0/outputs", json!({}), "lacks the buffer `output`"),
        ("/cases/0/outputs/full/sha256", json!(""), "s20.full has the hash"),
        ("/cases/0/outputs/full/file", json!("../full"), "outside the set's folder"),
        ("/cases/0/outputs/full/file", json!("gone"), "cannot read set/gone"),
        ("/cases/0/outputs/full/file", json!("enc1-mild-10x8-s20.output"), "has 2560 bytes, not 10240"),
    ];
    for (pointer, value, reason) in faults {
        let mut broken = sound.clone();
        *broken.pointer_mut(pointer).unwrap() = value;
        fs::write(&index, broken.to_string()).unwrap();
        fixture.run(CHECK).gives(1, &[reason]);
    }
    fs::write(&index, "{").unwrap();
    fixture.run(CHECK).gives(1, &["set/index.json", "line 1"]);
    fixture.run("check --vectors nowhere --on reference").gives(1, &["nowhere/index.json", "hint:"]);
}
