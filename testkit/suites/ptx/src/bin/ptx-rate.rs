//! How fast modules are rewritten, beside a plain pass over the same bytes: the hash that is their identity.

use std::hint::black_box;
use std::time::Instant;

use d4r_ptx::{Identity, Options, Outline, rewrite};
use d4r_ptx_proof::{cases, module};

const SIZE: usize = 1 << 20;

/// Megabytes of input a second, in the best of twenty runs.
fn rate<T>(text: &str, work: impl Fn(&str) -> T) -> f64 {
    let once = |_| {
        let start = Instant::now();
        black_box(work(black_box(text)));
        text.len() as f64 / 1e6 / start.elapsed().as_secs_f64()
    };
    (0..20).map(once).fold(0.0, f64::max)
}

fn repeated(bodies: &[&str]) -> String {
    let count = SIZE / module(bodies.iter().copied()).len() * bodies.len();
    module(bodies.iter().copied().cycle().take(count))
}

fn main() {
    let cases = cases();
    let every: Vec<_> = cases.iter().map(|case| case.body.as_str()).collect();
    let layer = include_str!("../layer.ptx").repeat(100);
    let modules =
        [("no rewrites", repeated(&[""])), ("every form", repeated(&every)), ("a dense layer", repeated(&[&layer]))];
    let options =
        [Options::ZLUDA, Options { exact_f16: true, ..Options::ZLUDA }, Options { bitcode: Some(1), ..Options::ZLUDA }];

    println!("{:<14} {:>9} {:>9} {:>9} {:>9} {:>7}", "MB/s", "identity", "outline", "rewrite", "/identity", "growth");
    for (name, text) in modules {
        let rewritten = |text: &str, options| rewrite(text, options).expect("the module is sound");
        let slowest =
            options.iter().map(|options| rate(&text, |text| rewritten(text, options))).fold(f64::MAX, f64::min);
        let (identity, outline) = (rate(&text, Identity::of), rate(&text, Outline::parse));
        let growth = rewritten(&text, &options[0]).text.len() as f64 / text.len() as f64;
        println!("{name:<14} {identity:>9.0} {outline:>9.0} {slowest:>9.0} {:>9.2} {growth:>7.2}", slowest / identity);
    }
}
