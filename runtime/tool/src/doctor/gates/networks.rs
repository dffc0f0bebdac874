//! K's and M's native kernels against the built-in cases, and their times.

use std::num::NonZeroUsize;

use d4r_model::{Network, Vector};
use serde_json::{Value, json};

use crate::bench;
use crate::check::{LEAST_EQUAL_ON_GFX11, Subject};
use crate::device::Device;
use crate::doctor::{Context, Stop, Verdict};

pub fn run(context: &Context, network: Network) -> Verdict {
    let options = &context.options;
    let is_chosen = |vector: &Vector| {
        let (layer, name) = (vector.case.layer(), vector.case.to_string());
        layer.network() == network
            && options.layers.includes(layer)
            && options.case.as_ref().is_none_or(|text| name.contains(text))
    };
    let vectors: Vec<_> = Vector::built_in().into_iter().filter(is_chosen).collect();
    if vectors.is_empty() {
        return Err(Stop::skip("`--layer` and `--case` leave it no case"));
    }
    let gpu = context.gpu()?;
    let folder = context.kernels(gpu.identity())?;
    let (mut cases, mut failed, mut least_equal) = (Vec::new(), Vec::new(), 1.0_f64);
    for vector in &vectors {
        context.step(format_args!("running {}", vector.case));
        let verdict = Subject::Kernels(&gpu, &folder).check(vector)?;
        cases.push(json!({"case": vector.case.to_string(), "passed": verdict.passed, "result": verdict.comparison.to_string()}));
        least_equal = least_equal.min(verdict.comparison.equal_share());
        failed.extend((!verdict.passed).then(|| format!("{}: {}", vector.case, verdict.comparison)));
    }
    context.fact("cases", cases);
    if let Some(first) = failed.first() {
        return Err(Stop::fail(format!("{} of {} cases are wrong; the first is {first}", failed.len(), vectors.len())));
    }

    let [width, height] = options.size;
    let steps = network.frame(bench::network_size(network, options.size), 0);
    let (mut times, mut sum) = (Vec::new(), 0.0);
    for step in steps.iter().filter(|step| options.layers.includes(step.layer)) {
        context.step(format_args!("timing {}", step.layer));
        let timing = bench::time(&gpu, &folder, step, NonZeroUsize::from(options.rounds))?;
        let milliseconds = (timing.median + timing.preparation.unwrap_or_default()).as_secs_f64() * 1000.0;
        times.push(json!({"layer": step.layer.entry(), "ms": milliseconds}));
        sum += milliseconds;
    }
    let line = format!("{} of a frame's {} launches take {sum:.3} ms at {width}x{height}", times.len(), steps.len());
    context.fact("times", Value::from(times));
    context.headline(&network.to_string(), &line);
    let how = if network == Network::M && gpu.has_inexact_sums() {
        let [found, needed] = [(least_equal * 1000.0).floor() / 10.0, LEAST_EQUAL_ON_GFX11 * 100.0];
        format!(", with {found}% of the bytes equal or more, where RDNA3's inexact sums ask for {needed}%")
    } else {
        String::new()
    };
    Ok(format!("{0} of {0} cases pass{how}; {line}", vectors.len()))
}
