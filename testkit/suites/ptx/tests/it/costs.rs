//! The counts of `scripts/bench translated`, which do not depend on the machine.

use d4r_ptx_proof::translated::{Cost, ROWS, Route};

#[test]
fn a_fetch_and_each_kind_of_store_cost_a_third_of_the_first_releases() {
    let frame = Cost::of_frame();
    let names =
        ["integer tex, RGBA8", "two integer tex, summed", "sust.p, 10:10:10:2", "sust.b, R32F", "sust.b, 10:10:10:2"];
    for name in names {
        let row = ROWS.iter().find(|row| row.name == name).unwrap();
        let [before, now] = [Route::Released, Route::Current].map(|route| row.cost(route, &frame).unwrap());
        let is_a_third = |count: fn(&Cost) -> usize| 3 * count(&now) <= count(&before);
        assert!(is_a_third(|cost| cost.path) && is_a_third(|cost| cost.patched), "{name}");
        assert!(is_a_third(|cost| cost.code.instructions), "{name}");
        // A raw store needs two of AMD's functions, which alone are more than a sixth.
        assert!(is_a_third(|cost| cost.code.instructions + cost.code.shared) || name.starts_with("sust.b"), "{name}");
        assert!(now.code.scratch == 0 && !now.is_strict && !now.code.listing.contains("v_div_"), "{name}");
        assert!(now.code.listing.contains("image_"), "{name}");
    }
}
