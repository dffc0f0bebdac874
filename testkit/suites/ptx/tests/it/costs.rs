//! The counts of `scripts/bench translated`, which do not depend on the machine.

use d4r_ptx_proof::translated::{Cost, ROWS, Route};

#[test]
fn a_fetch_and_each_kind_of_store_cost_a_third_of_the_first_releases() {
    let frame = Cost::of_frame();
    for name in ["integer tex, RGBA8", "sust.p, 10:10:10:2", "sust.b, R32F"] {
        let row = ROWS.iter().find(|row| row.name == name).unwrap();
        let [before, now] = [Route::Released, Route::Current].map(|route| row.cost(route, &frame).unwrap());
        assert!(3 * now.path <= before.path && 3 * now.patched <= before.patched, "{name}");
        assert!(now.code.scratch == 0 && !now.is_strict && !now.code.listing.contains("v_div_"), "{name}");
        assert!(now.code.listing.contains("image_"), "{name}");
    }
}
