//! Rewrites of one thread's arithmetic, run on this machine through the matching IR.

use d4r_model::{E4m3, F16};
use d4r_ptx::{Options, check, rewrite};
use d4r_ptx_proof::Inputs;
use d4r_ptx_proof::ir::HostKernel;
use d4r_ptx_proof::translated::kernel;

/// `judge` gets the words before and after.
fn assert_computes(form: &str, inputs: Inputs, threads: usize, judge: impl Fn(&[u32], &[u32]) -> bool) {
    let rewritten = rewrite(&kernel(form), &Options::ZLUDA).unwrap();
    assert!(rewritten.changes > 0 && !check(&rewritten.text).unwrap().is_strict());
    let mut kernel = HostKernel::of(&rewritten.text);
    for before in inputs.generate(threads) {
        let mut after = before;
        kernel.run(&mut after, &[0; 96]);
        assert!(judge(&before, &after), "{form}: {:x?} gives {:x?}", &before[..3], &after[..4]);
    }
}

fn halves(word: u32) -> [F16; 2] {
    [word, word >> 16].map(|half| F16::from_bits(half as u16))
}

#[test]
fn rounding_goes_half_away_from_zero_and_keeps_its_sum() {
    let form = "and.b32 %r1, %r0, 0x80000000; or.b32 %r1, %r1, 0x3F000000;
        add.rz.ftz.f32 %r1, %r0, %r1; cvt.rzi.f32.f32 %r0, %r1;";
    assert_computes(form, Inputs::NearHalves, 20_000, |before, after| {
        let x = f32::from_bits(before[0]);
        let sum = (f64::from(x) + f64::from(0.5_f32.copysign(x))).to_bits() >> 29 << 29;
        let expected = [x.round(), f64::from_bits(sum) as f32].map(f32::to_bits);
        if x.is_nan() { f32::from_bits(after[0]).is_nan() } else { after[..2] == expected }
    });
}

#[test]
fn lop3_gives_each_table() {
    let step = |table| format!("lop3.b32 %r4, %r0, %r1, %r2, {table}; mad.lo.u32 %r3, %r3, 31, %r4;\n");
    assert_computes(&String::from_iter((0..256).map(step)), Inputs::Bits, 20, |before, after| {
        let entry = |bit: u32| before[..3].iter().fold(0, |entry, word| entry << 1 | word >> bit & 1);
        let result = |table: u32| (0..32).fold(0, |word, bit| word | (table >> entry(bit) & 1) << bit);
        after[3] == (0..256).fold(before[3], |sum, table| sum.wrapping_mul(31).wrapping_add(result(table)))
    });
}

#[test]
fn set_compares_halves() {
    let form = "set.lt.f16x2.f16x2 %r2, %r0, %r1; set.equ.ftz.u32.f16x2 %r3, %r0, %r1;";
    assert_computes(form, Inputs::Halves, 20_000, |before, after| {
        let [a, b] = [before[0], before[1]].map(|word| halves(word).map(F16::to_f32));
        let flushed = |x: f32| if x.abs() < 0.5_f32.powi(14) { 0.0 } else { x };
        let is_equal = |at: usize| flushed(a[at]) == flushed(b[at]) || a[at].is_nan() || b[at].is_nan();
        let both = |truth: u32, test: &dyn Fn(usize) -> bool| truth * (u32::from(test(0)) | u32::from(test(1)) << 16);
        after[2..4] == [both(0x3C00, &|at| a[at] < b[at]), both(0xFFFF, &is_equal)]
    });
}

#[test]
fn tanh_is_within_a_unit_and_fp8_exact_for_every_half() {
    let form = "cvt.rn.satfinite.e4m3x2.f16x2 %h0, %r0; cvt.u32.u16 %r1, %h0; tanh.approx.f16x2 %r0, %r0;";
    assert_computes(form, Inputs::EveryHalf, 1 << 16, |before, after| {
        let is_near = |(x, found): (F16, F16)| match F16::from_f64(x.to_f64().tanh()) {
            wanted if wanted.is_nan() => found.is_nan(),
            wanted => wanted.to_bits().abs_diff(found.to_bits()) <= 1,
        };
        let bytes = halves(before[0]).map(|half| E4m3::from_f16(half).to_bits());
        halves(before[0]).into_iter().zip(halves(after[0])).all(is_near)
            && after[1] == u32::from(u16::from_le_bytes(bytes))
    });
}

#[test]
fn red_adds() {
    let form = "red.global.add.u32 [%data+4], %r2; ld.global.b32 %r0, [%data+4];";
    assert_computes(form, Inputs::Bits, 5, |before, after| after[0] == before[1].wrapping_add(before[2]));
}

/// In the place of AMD's library: an image of sixteen bytes, which are the thread's first four words. A pixel of up to
/// four bytes has a word to itself. The raw view lies 112 bytes after them.
const TINY_IMAGE: &str = "
    .func (.reg .v4 .f32 texel) __ockl_image_load_2D(.reg .b64 image, .reg .v2 .b32 at)
    { ld.global.v4.f32 texel, [image+-112]; ret; }
    .func __ockl_image_store_2D(.reg .b64 image, .reg .v2 .b32 at, .reg .v4 .f32 texel) {
        .reg .b32 log; .reg .b64 word; .reg .pred is_large;
        ld.global.b32 log, [image+-20]; setp.gt.u32 is_large, log, 2; mad.wide.u32 word, at.x, 4, image;
        @is_large st.global.v4.f32 [image+-112], texel; @!is_large st.global.f32 [word+-112], texel.x; ret;
    }";

#[test]
fn a_raw_store_is_cut_into_small_pixels_or_merged_into_a_large_one() {
    let form = "setp.eq.b32 %p, %r6, 0; selp.b64 %target, 0, %target, %p;
        sust.b.2d.b32.zero [%target, {%r4, %y}], {%r5}; ld.volatile.global.v4.b32 {%r0, %r1, %r2, %r3}, [%data];";
    let text = rewrite(&kernel(&format!(".reg .pred %p; {form}")), &Options::ZLUDA).unwrap().text;
    let ours: String = text.split_inclusive('\n').filter(|line| !line.starts_with(".extern")).collect();
    let mut kernel = HostKernel::of(&ours.replace(".visible", &format!("{TINY_IMAGE} .visible")));
    const WORD: u32 = 0xA4B3_C2D1;
    for (pixel_log, byte, has_handle, expected) in [
        (0, 0, 1, [0xD1, 0xC2, 0xB3, 0xA4]),
        (1, 4, 1, [1, 2, 0xC2D1, 0xA4B3]),
        (2, 8, 1, [1, 2, WORD, 4]),
        (3, 12, 1, [1, WORD, 3, 4]),
        (4, 0, 1, [WORD, 2, 3, 4]),
        (4, 8, 1, [1, 2, WORD, 4]),
        (4, 28, 1, [1, 2, 3, WORD]),
        (2, 0, 0, [1, 2, 3, 4]),
    ] {
        let (mut words, mut block) = ([1, 2, 3, 4, byte, WORD, has_handle, 0, 0, 0, 0, 0], [0; 96]);
        block[44] = pixel_log;
        kernel.run(&mut words, &block);
        assert_eq!(words[..4], expected, "byte {byte} of pixels of {}", 1 << pixel_log);
    }
}
