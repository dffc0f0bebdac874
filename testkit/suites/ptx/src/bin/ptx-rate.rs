//! How fast modules are rewritten, beside a plain pass over the same bytes: the hash that is their identity.

use std::hint::black_box;
use std::time::Instant;

use d4r_ptx::{Identity, Options, Outline, rewrite};
use d4r_ptx_proof::{cases, module};

const SIZE: usize = 1 << 20;
const ROUNDING: &str = "mov.f32 %r1, 0f3F000000; copysign.f32 %r1, %r0, %r1;
    add.rz.ftz.f32 %r1, %r0, %r1; cvt.rzi.f32.f32 %o0, %r1;";

/// Megabytes of input a second, in the best of ten runs.
fn rate<T>(text: &str, work: impl Fn(&str) -> T) -> f64 {
    let once = |_| {
        let start = Instant::now();
        black_box(work(black_box(text)));
        text.len() as f64 / 1e6 / start.elapsed().as_secs_f64()
    };
    (0..10).map(once).fold(0.0, f64::max)
}

fn repeated(bodies: &[&str], size: usize) -> String {
    let count = size / module(bodies.iter().copied()).len() * bodies.len();
    module(bodies.iter().copied().cycle().take(count))
}

fn main() {
    let cases = cases();
    let every: Vec<_> = cases.iter().map(|case| case.body.as_str()).collect();
    let layer = include_str!("../layer.ptx").repeat(100);
    let filter = include_str!("../filter.ptx").repeat(200);
    let rounded = filter.clone() + ROUNDING;
    let modules: [(_, &[&str]); 5] = [
        ("no rewrites", &[""]),
        ("long kernels", &[&filter]),
        ("with a rounding", &[&rounded]),
        ("every form", &every),
        ("a dense layer", &[&layer]),
    ];
    let options =
        [Options::ZLUDA, Options { exact_f16: true, ..Options::ZLUDA }, Options { bitcode: Some(1), ..Options::ZLUDA }];
    let rewritten = |text: &str, options| rewrite(text, options).expect("the module is sound");
    let slowest =
        |text: &str| options.iter().map(|options| rate(text, |text| rewritten(text, options))).fold(f64::MAX, f64::min);

    println!("MB/s             identity   outline   rewrite /identity  10x size  growth");
    for (name, bodies) in modules {
        let text = repeated(bodies, SIZE);
        let (identity, outline) = (rate(&text, Identity::of), rate(&text, Outline::parse));
        let (usual, large) = (slowest(&text), slowest(&repeated(bodies, 10 * SIZE)));
        let (ratio, growth) = (usual / identity, rewritten(&text, &options[0]).text.len() as f64 / text.len() as f64);
        println!("{name:<15} {identity:>9.0} {outline:>9.0} {usual:>9.0} {ratio:>9.2} {large:>9.0} {growth:>7.2}");
    }
}
