//! The forms that need no image.

use d4r_ptx::Options;

use crate::compare::Lane;
use crate::matrix::{Factor, Range, Step, Sum};
use crate::{Case, Inputs};

pub fn all() -> Vec<Case> {
    [conversions(), halves(), roundings(), logic(), comparisons(), reductions(), memory(), matrices()].concat()
}

fn conversions() -> Vec<Case> {
    let mut cases = Vec::new();
    for to in ["e4m3x2", "e5m2x2", "relu.e4m3x2", "relu.e5m2x2"] {
        for (from, sources, inputs) in [("f16x2", "%r0", Inputs::EveryHalf), ("f32", "%r0, %r1", Inputs::Floats)] {
            let form = format!("cvt.rn.satfinite.{to}.{from}");
            let body = format!("{form} %h0, {sources}; cvt.u32.u16 %o0, %h0;");
            cases.push(Case::new(form, body, inputs, Lane::Integer(1)));
        }
    }
    cases
}

fn halves() -> Vec<Case> {
    // Here and below, the destination is one of the sources.
    let pair = |form: &str| (form.to_owned(), format!("{form} %r1, %r0, %r1, %r2; mov.b32 %o0, %r1;"));
    let single = |form: &str| {
        let body = format!("mov.b32 {{%h0, %h1}}, %r0; mov.b32 {{%h2, %h3}}, %r1; {form} %h0, %h0, %h1, %h2;");
        (form.to_owned(), body + " cvt.u32.u16 %o0, %h0;")
    };
    let guarded = "setp.lt.u32 %p0, %r3, %r4; @%p0 fma.rn.relu.f16x2 %o0, %r0, %r1, %r2; L1: @!%p0
        fma.rn /* ; */ .sat.f16x2 %o1, // ;
        %r0, %r1, %r2; { .reg .b32 %r1; mov.b32 %r1, %r5; fma.rn.ftz.f16x2 %o2, %r1, %r1, %r1; }";
    let forms = ["relu", "sat", "ftz", "ftz.sat", "ftz.relu"].map(|modifier| pair(&format!("fma.rn.{modifier}.f16x2")));
    let others = [single("fma.rn.relu.f16"), single("fma.rn.ftz.relu.f16"), ("fma, guarded".into(), guarded.into())];
    let fma =
        forms.into_iter().chain(others).map(|(name, body)| Case::new(name, body, Inputs::Halves, Lane::Half(0.0)));
    let approximate = |form: &str| {
        Case::new(form, format!("{form} %r0, %r0; mov.b32 %o0, %r0;"), Inputs::EveryHalf, Lane::Half(0.0)).within(1.0)
    };
    fma.chain(["ex2.approx.f16x2", "tanh.approx.f16x2"].map(approximate)).collect()
}

fn roundings() -> Vec<Case> {
    const BY_SIGN: &str = "mov.b32 %r1, 0x3F000000; copysign.f32 %r1, %r0, %r1;";
    const BY_BITS: &str = "and.b32 %r1, %r0, -2147483648; or.b32 %r1, %r1, 1056964608;";
    let forms = [
        ("by copysign", BY_SIGN, "add.rz.f32 %o1, %r0, %r1; cvt.rzi.f32.f32 %r2, %o1;"),
        ("by bits, flushing", BY_BITS, "add.rz.ftz.f32 %r2, %r0, %r1; cvt.rzi.f32.f32 %r2, %r2;"),
        ("to an integer", BY_BITS, "add.rz.ftz.f32 %r2, %r1, %r0; cvt.rzi.ftz.s32.f32 %r2, %r2;"),
    ];
    let case = |(name, half, rest)| {
        Case::new(
            format!("rounding {name}"),
            format!("{half} {rest} mov.b32 %o0, %r2;"),
            Inputs::NearHalves,
            Lane::Float(0.0),
        )
    };
    let conversion = |(form, body, inputs, lane): (&str, &str, _, _)| {
        let rounding = "add.rz.ftz.f32 %r3, %r0, %r3; cvt.rzi.f32.f32 %r3, %r3; mul.ftz.f32 %r3, %r3, %r3;";
        let body = format!("{} {rounding} {body}", BY_BITS.replace("%r1", "%r3"));
        Case::new(format!("{form} beside a rounding"), body, inputs, lane)
    };
    let narrowing = "cvt.rn.f16x2.f32 %o0, %r0, %r1;
        cvt.rn.f16.f32 %h0, %r0; cvt.rn.ftz.f16.f32 %h1, %r1; mov.b32 %o1, {%h0, %h1};";
    let widening = "mov.b32 {%h0, %h1}, %r0; cvt.f32.f16 %o0, %h0; cvt.f32.f16 %o1, %h1;";
    let conversions = [
        ("cvt to halves", narrowing, Inputs::Floats, Lane::Half(0.0)),
        ("cvt of any bits to halves", narrowing, Inputs::Bits, Lane::Half(0.0)),
        ("cvt from halves", widening, Inputs::EveryHalf, Lane::Float(0.0)),
    ];
    forms.map(case).into_iter().chain(conversions.map(conversion)).collect()
}

fn logic() -> Vec<Case> {
    // Every table, each with a weight of its own in the sum.
    let table = |table| format!("lop3.b32 %r3, %r0, %r1, %r2, {table}; mad.lo.u32 %o0, %o0, 31, %r3;\n");
    let others = "lop3.b32 %r0, %r0, 0xFF00, %r0, (0xF0 & 0xCC) | 0x0A; mov.b32 %o0, %r0; setp.lt.u32 %p0, %r4, %r5;
        and.b32 %r1, %r1, 1; lop3.and.b32 %o1|%p1, %r1, %r2, %r3, 0x80, %p0; selp.b32 %o2, 1, 2, %p1;";
    let sums = "rem.u32 %o0, %r0, 16 + 1; xor.b32 %o1, %r1, ~(3 << 4) - 2 * 5; ld.global.b32 %o2, [%in + 2 * 8 - 4];
        mov.b32 {_, %h0}, %r2; cvt.u32.u16 %o3, %h0;";
    let forms =
        [("lop3 with each table", (0..256).map(table).collect()), ("lop3 with a predicate", String::from(others))];
    let forms = forms.into_iter().chain([("constant expressions and a sink", sums.into())]);
    forms.map(|(name, body)| Case::new(name, body, Inputs::Bits, Lane::Integer(4))).collect()
}

fn comparisons() -> Vec<Case> {
    let forms = [
        // ptxas 13.0 leaves bits above this result if it is widened.
        ("set.TEST.f16.f16 %h0, %h0, %h1;", "mov.b32 %r3, {%h0, %h1};"),
        ("set.TEST.and.ftz.f16.f16 %h0, %h0, %h1, %p0;", "cvt.u32.u16 %r3, %h0;"),
        ("set.TEST.f16.f32 %h0, %r0, %r1;", "cvt.u32.u16 %r3, %h0;"),
        ("set.TEST.u16.f16 %h0, %h0, %h1;", "cvt.u32.u16 %r3, %h0;"),
        ("set.TEST.s32.f16 %r3, %h0, %h1;", ""),
        ("set.TEST.f16x2.f16x2 %r3, %r0, %r1;", ""),
        ("set.TEST.xor.ftz.u32.f16x2 %r3, %r0, %r1, !%p0;", ""),
        ("setp.TEST.or.f16x2 %p0|%p1, %r0, %r1, %p0;", "selp.b32 %r3, 1, 0, %p0; selp.b32 %r3, %r3, 6, %p1;"),
        ("setp.TEST.ftz.f16 %p1, %h0, %h1;", "selp.b32 %r3, 1, 0, %p1;"),
    ];
    let case = |(form, result): (&str, &str)| {
        let once = |test| {
            let form = form.replace("TEST", test);
            format!(
                "mov.b32 {{%h0, %h1}}, %r0; setp.lt.u32 %p0, %r4, %r5; {form} {result} mad.lo.u32 %o0, %o0, 31, %r3;\n"
            )
        };
        let body: String = ["eq", "ne", "lt", "ge", "leu", "nan"].map(once).concat();
        Case::new(form.split(' ').next().unwrap_or(form), body, Inputs::Halves, Lane::Integer(4))
    };
    forms.map(case).into()
}

fn reductions() -> Vec<Case> {
    let forms = [
        ("red.global.add.f32", "%out", "global", Inputs::Floats),
        ("red.relaxed.gpu.global.max.s32", "%out", "global", Inputs::Bits),
        ("red.shared.xor.b32", "%slot", "shared", Inputs::Bits),
        ("red.global.add.noftz.f16x2", "%out", "global", Inputs::Halves),
    ];
    let case = |(form, at, space, inputs): (&str, &str, &str, Inputs)| {
        let body = format!("st.{space}.b32 [{at}], %r0; {form} [{at}], %r1; ld.volatile.{space}.b32 %o0, [{at}];");
        Case::new(form, body, inputs, Lane::Integer(4))
    };
    forms.map(case).into()
}

fn memory() -> Vec<Case> {
    let hints = "createpolicy.fractional.L2::evict_last.L2::evict_first.b64 %policy, 0.5;
        ld.relaxed.gpu.global.L1::evict_last.L2::cache_hint.L2::128B.b32 %o0, [%in+4], %policy;
        ld.global.nc.L1::no_allocate.L2::256B.v2.b32 {%o1, %o2}, [%in+8];
        st.release.gpu.global.L1::evict_first.L2::cache_hint.b32 [%out], %r5, %policy;
        atom.global.add.L2::cache_hint.u32 %o3, [%out], 1, %policy;";
    let mut cases = vec![Case::new("ld, st and atom with hints", hints, Inputs::Bits, Lane::Integer(4))];
    let forms = [
        ("a size in a register", "cg.shared.global", 16, "%r0"),
        ("a size in a register", "ca.shared.global", 8, "%r0"),
        ("a size in a register", "ca.shared::cta.global.L2::128B", 4, "%r0"),
        ("a constant size", "cg.shared.global", 16, "5"),
        ("a predicate", "cg.shared.global.L2::cache_hint", 16, "%p0, %policy"),
    ];
    for (what, form, size, rest) in forms {
        let body = format!(
            "rem.u32 %r0, %r0, {size} + 1; setp.lt.u32 %p0, %r1, %r2;
            st.shared.v4.b32 [%slot], {{%r8, %r9, %r10, %r11}};
            createpolicy.fractional.L2::evict_last.b64 %policy;
            cp.async.{form} [%slot], [%in+16], {size}, {rest};
            cp.async.wait_all; ld.shared.v4.b32 {{%o0, %o1, %o2, %o3}}, [%slot];"
        );
        cases.push(Case::new(format!("cp.async of {size} bytes with {what}"), body, Inputs::Bits, Lane::Integer(1)));
    }
    cases
}

fn matrices() -> Vec<Case> {
    let transpose = |form: &str| {
        Case::new(form, format!("{form} %r0, %r0; mov.b32 %o0, %r0;"), Inputs::EveryHalf, Lane::Integer(2))
    };
    let mut cases: Vec<_> =
        ["movmatrix.sync.aligned.m8n8.trans.b16", "movmatrix.sync.trans.aligned.m8n8.b16"].map(transpose).into();

    let step = |factor, sum, depth, tiles| Step { factor, sum, depth, tiles };
    // The limits are the bounds measured on an H200. It has no FP8 `mma`: it takes two f16 steps from zero and adds C
    // last, so with f16 sums it rounds three times, where the rewrite rounds once.
    let steps = [
        ("m16n8k16.row.col.f16.f16.f16.f16", step(Factor::F16, Sum::F16, 2, 1), 1.0),
        ("m16n8k8.row.col.f16.f16.f16.f16", step(Factor::F16, Sum::F16, 1, 1), 1.0),
        ("m16n8k8.row.col.f32.f16.f16.f32", step(Factor::F16, Sum::F32, 1, 1), 0.0),
        ("m16n8k32.row.col.f16.e4m3.e4m3.f16", step(Factor::E4m3, Sum::F16, 2, 1), 16.0),
        ("m16n8k32.row.col.f32.e4m3.e4m3.f32", step(Factor::E4m3, Sum::F32, 2, 1), 2.0),
        ("m16n8k32.row.col.f32.e5m2.e5m2.f32", step(Factor::E5m2, Sum::F32, 2, 1), 5.0),
        ("row.col.m16n16k16.f16.f16", step(Factor::F16, Sum::F16, 2, 2), 1.0),
    ];
    for (form, step, limit) in steps {
        let form = format!("{}mma.sync.aligned.{form}", if step.tiles == 2 { "wmma." } else { "" });
        let body = matrix_body(&form, step);
        for (range, floor) in [(Range::Ordinary, 1.0), (Range::Subnormal, 0.5_f64.powi(10))] {
            let lane = if step.sum == Sum::F16 { Lane::Half(floor) } else { Lane::Float(floor) };
            let inputs = Inputs::Matrix(step.factor, step.sum, range);
            let case = Case::new(format!("{form}, {range:?}"), &body, inputs, lane).within(limit);
            let case = Case { step: Some(step).filter(|step| step.sum == Sum::F16), ..case };
            cases.push(case.clone());
            if (step.factor, step.sum) == (Factor::F16, Sum::F16) {
                cases.push(Case {
                    name: case.name + ", exact",
                    options: Options { exact_f16: true, ..case.options },
                    ..case
                });
            }
        }
    }
    cases
}

/// D overwrites A, which a rewrite in two steps still needs. ptxas 13.0 itself gets that wrong for `wmma`, so there D
/// overwrites C.
fn matrix_body(form: &str, step: Step) -> String {
    let list = |first: usize, count: usize, times: usize| {
        let names: Vec<_> = (0..count * times).map(|index| format!("%r{}", first + index % count)).collect();
        format!("{{{}}}", names.join(", "))
    };
    let sums = if step.sum == Sum::F32 { 4 } else { 2 * step.tiles };
    let (a, b) = (list(0, 2 * step.depth, step.tiles), list(4, step.depth * step.tiles, step.tiles));
    let d = if step.tiles == 2 { 8 } else { 0 };
    let results: String = (0..sums).map(|index| format!(" mov.b32 %o{index}, %r{};", d + index)).collect();
    format!("{form} {}, {a}, {b}, {};{results}", list(d, sums, 1), list(8, sums, 1))
}
