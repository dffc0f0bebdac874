//! The forms that the benchmark measures. Each works on the registers of `frame.ptx`.

use crate::image::Format;

/// What a form does in a kernel that fetches a texel, works on it and stores it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It reads `%source`.
    Fetch,
    /// It needs no image.
    Work,
    /// The same, and it calls the bitcode.
    Bitcode,
    /// It writes `%target`.
    Store,
}

/// A form, and the format of its images.
#[derive(Clone, Copy)]
pub struct Row {
    /// Short, for a table.
    pub name: &'static str,
    /// Its place in a kernel.
    pub role: Role,
    pub(super) form: &'static str,
    pub(super) format: Format,
}

const RGBA16F: Format = Format { code: 16, channels: 4 };
const RG16F: Format = Format { code: 16, channels: 2 };
const R32F: Format = Format { code: 32, channels: 1 };
const RGBA8: Format = Format { code: 194, channels: 4 };
const PACKED: Format = Format { code: 80, channels: 4 };

pub(super) const FETCH: &str = "tex.2d.v4.f32.s32 {%r0, %r1, %r2, %r3}, [%source, {%x, %y}];";
const TWO_FETCHES: &str = "add.s32 %r8, %x, 1; tex.2d.v4.f32.s32 {%r0, %r1, %r2, %r3}, [%source, {%x, %y}]; \
    tex.2d.v4.f32.s32 {%r4, %r5, %r6, %r7}, [%source, {%r8, %y}]; add.ftz.f32 %r0, %r0, %r4; \
    add.ftz.f32 %r1, %r1, %r5; add.ftz.f32 %r2, %r2, %r6; add.ftz.f32 %r3, %r3, %r7;";
pub(super) const STORE: &str = "sust.p.2d.v4.b32.zero [%target, {%x, %y}], {%r0, %r1, %r2, %r3};";
const RAW: &str = "sust.b.2d.b32.zero [%target, {%bytes, %y}], {%r0};";
const RAW_HALVES: &str = "mov.b32 {%h0, %h1}, %r0; sust.b.2d.v2.b16.zero [%target, {%bytes, %y}], {%h0, %h1};";
const STEP: &str =
    "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r0, %r1}, {%r4, %r5, %r6, %r7}, {%r2, %r3}, {%r0, %r1};";
const BYTE_STEP: &str =
    "mma.sync.aligned.m16n8k32.row.col.f16.e4m3.e4m3.f16 {%r0, %r1}, {%r4, %r5, %r6, %r7}, {%r2, %r3}, {%r0, %r1};";
const TWO_STEPS: &str = "wmma.mma.sync.aligned.row.col.m16n16k16.f16.f16 {%r0, %r1, %r2, %r3}, \
    {%r4, %r5, %r6, %r7, %r4, %r5, %r6, %r7}, {%r8, %r9, %r10, %r11, %r8, %r9, %r10, %r11}, {%r0, %r1, %r2, %r3};";
const FROM_HALVES: &str = "cvt.rn.satfinite.e4m3x2.f16x2 %h0, %r0; cvt.u32.u16 %r0, %h0;";
const FROM_FLOATS: &str = "cvt.rn.satfinite.e4m3x2.f32 %h0, %r0, %r1; cvt.u32.u16 %r0, %h0;";
const ROUNDING: &str = "mov.f32 %half, 0f3F000000; copysign.f32 %half, %r0, %half; \
    add.rz.ftz.f32 %half, %r0, %half; cvt.rzi.ftz.f32.f32 %r0, %half;";

const fn row(name: &'static str, role: Role, form: &'static str, format: Format) -> Row {
    Row { name, role, form, format }
}

const fn work(name: &'static str, form: &'static str) -> Row {
    row(name, Role::Work, form, RGBA16F)
}

/// One of each rewrite, and the image operations in each class of format.
pub const ROWS: [Row; 35] = [
    row("integer tex, RGBA16F", Role::Fetch, FETCH, RGBA16F),
    row("integer tex, RGBA8", Role::Fetch, FETCH, RGBA8),
    row("integer tex, 10:10:10:2", Role::Fetch, FETCH, PACKED),
    row("two integer tex, summed", Role::Fetch, TWO_FETCHES, RGBA8),
    row("sust.p, RGBA16F", Role::Store, STORE, RGBA16F),
    row("sust.p, RGBA8", Role::Store, STORE, RGBA8),
    row("sust.p, 10:10:10:2", Role::Store, STORE, PACKED),
    row("sust.b, R32F", Role::Store, RAW, R32F),
    row("sust.b, 10:10:10:2", Role::Store, RAW, PACKED),
    row("sust.b of halves, RG16F", Role::Store, RAW_HALVES, RG16F),
    row("sust.b, half of RGBA16F", Role::Store, RAW, RGBA16F),
    row(
        "integer tex.level",
        Role::Fetch,
        "tex.level.2d.v4.f32.s32 {%r0, %r1, %r2, %r3}, [%source, {%x, %y}], 0;",
        RGBA16F,
    ),
    row("tex.base", Role::Fetch, "tex.base.2d.v4.f32.f32 {%r0, %r1, %r2, %r3}, [%source, {%u, %v}];", RGBA16F),
    row("tex to f16x2", Role::Fetch, "tex.2d.v2.f16x2.f32 {%r0, %r1}, [%source, {%u, %v}];", RGBA16F),
    row("tld4", Role::Fetch, "tld4.r.2d.v4.f32.f32 {%r0, %r1, %r2, %r3}, [%source, {%u, %v}];", RGBA16F),
    work("rounding", ROUNDING),
    work("mma on f16", STEP),
    work("mma on e4m3", BYTE_STEP),
    work("wmma", TWO_STEPS),
    work("movmatrix", "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r0;"),
    work("e4m3 from f16x2", FROM_HALVES),
    work("e4m3 from f32", FROM_FLOATS),
    work("fma.relu.f16x2", "fma.rn.relu.f16x2 %r0, %r0, %r1, %r2;"),
    work("ex2.f16x2", "ex2.approx.f16x2 %r0, %r0;"),
    work("tanh.f16x2", "tanh.approx.f16x2 %r0, %r0;"),
    work("set on f16x2", "set.lt.f16x2.f16x2 %r0, %r0, %r1;"),
    work("lop3", "lop3.b32 %r0, %r0, %r1, %r2, 0xE8;"),
    work("red", "red.global.add.u32 [%data], %r0;"),
    work(
        "cp.async with a size",
        "and.b32 %r4, %r4, 31; min.s32 %r4, %r4, 16; cp.async.cg.shared.global [%slot], [%data], 16, %r4;",
    ),
    work("ld with a hint", "ld.global.L2::128B.b32 %r0, [%data];"),
    row("bitcode: mma on f16", Role::Bitcode, STEP, RGBA16F),
    row("bitcode: mma on e4m3", Role::Bitcode, BYTE_STEP, RGBA16F),
    row("bitcode: e4m3 from f16x2", Role::Bitcode, FROM_HALVES, RGBA16F),
    row("bitcode: e4m3 from f32", Role::Bitcode, FROM_FLOATS, RGBA16F),
    row("bitcode: f16x2 from e4m3", Role::Bitcode, "cvt.u16.u32 %h0, %r0; cvt.rn.f16x2.e4m3x2 %r0, %h0;", RGBA16F),
];
