//! The forms that read or write an image.

use d4r_ptx::Options;

use crate::compare::Lane;
use crate::image::{Access, Format, Image};
use crate::{Case, Inputs};

const OUT: &str = "{%o0, %o1, %o2, %o3}";
const RGBA32F: Format = Format { code: 32, channels: 4 };
const RGBA16F: Format = Format { code: 16, channels: 4 };
const RGBA8: Format = Format { code: 194, channels: 4 };

pub fn all() -> Vec<Case> {
    [samples(), loads(), stores(), vectors()].concat()
}

fn on(image: Image, case: Case) -> Case {
    Case { name: format!("{}, {image}", case.name), image: Some(image), ..case }
}

fn texture(format: Format, dimensions: usize, linear: bool, normalised: bool) -> Image {
    Image { format, dimensions, access: Access::Texture { linear, normalised } }
}

fn surface(format: Format, access: Access) -> Image {
    Image { format, dimensions: 2, access }
}

fn samples() -> Vec<Case> {
    let sample = |form: &str, at: &str, level: &str, size| {
        Case::new(form, format!("{form} {OUT}, [%image, {at}]{level};"), Inputs::Coordinates(size), Lane::Float(0.0))
    };
    let flat = |form: &str| sample(form, "{%r0, %r1}", "", 1.0);
    let smooth = texture(RGBA16F, 2, true, true);
    let mut cases = vec![
        on(texture(RGBA16F, 1, true, true), sample("tex.base.1d.v4.f32.f32", "{%r0}", "", 1.0)),
        on(smooth, flat("tex.base.2d.v4.f32.f32")),
        on(
            smooth,
            Case { options: Options::NVIDIA, name: "tex.base.2d for NVIDIA".into(), ..flat("tex.base.2d.v4.f32.f32") },
        ),
        on(texture(RGBA16F, 3, true, true), sample("tex.base.3d.v4.f32.f32", "{%r0, %r1, %r2, %r2}", "", 1.0)),
        on(texture(Format { code: 3, channels: 4 }, 2, false, true), flat("tex.2d.v4.u32.f32")),
        on(texture(Format { code: 80, channels: 4 }, 2, true, true), flat("tex.base.2d.v4.f32.f32")),
        on(smooth, sample("tex.level.2d.v4.f32.f32", "{%r0, %r1}", ", %r3", 1.0)),
    ];
    let halves = "{%h0, %h1, %h2, %h3}, [%image, {%r0, %r1}]; mov.b32 %o0, {%h0, %h1}; mov.b32 %o1, {%h2, %h3};";
    for (form, rest) in
        [("tex.2d.v4.f16.f32", halves), ("tex.base.2d.v2.f16x2.f32", "{%o0, %o1}, [%image, {%r0, %r1}];")]
    {
        for image in [smooth, texture(RGBA32F, 2, false, true), texture(RGBA8, 2, true, true)] {
            cases.push(on(image, Case::new(form, format!("{form} {rest}"), Inputs::Coordinates(1.0), Lane::Half(0.0))));
        }
    }
    for (channel, linear, normalised) in
        [("r", false, true), ("g", true, true), ("b", false, false), ("a", true, false)]
    {
        let case =
            sample(&format!("tld4.{channel}.2d.v4.f32.f32"), "{%r0, %r1}", "", if normalised { 1.0 } else { 500.0 });
        cases.push(on(texture(RGBA16F, 2, linear, normalised), case));
    }
    let null = surface(RGBA16F, Access::Null);
    cases.extend(["tex.2d.v4.f32.f32", "tld4.r.2d.v4.f32.f32"].map(|form| on(null, flat(form))));
    cases
}

fn loads() -> Vec<Case> {
    let load = |form: &str, rest: &str| {
        let body = format!("rem.u32 %r2, %r2, 10; {form} {OUT}, [%image, {rest};");
        Case::new(form, body, Inputs::Bits, Lane::Float(0.0))
    };
    let flat = |kind: &str| load(&format!("tex.2d.v4.{kind}.s32"), "{%x, %y}]");
    let mut cases = vec![
        on(texture(RGBA16F, 2, true, true), flat("f32")),
        on(texture(RGBA8, 2, false, true), flat("f32")),
        on(texture(Format { code: 9, channels: 2 }, 2, false, false), flat("s32")),
        on(texture(RGBA16F, 2, true, true), load("tex.level.2d.v4.f32.s32", "{%x, %y}], 0")),
        on(texture(RGBA16F, 3, false, true), load("tex.base.3d.v4.f32.s32", "{%x, %y, %r2, %r2}]")),
        on(surface(RGBA16F, Access::Null), flat("f32")),
    ];
    let formats = [(16, 4), (192, 1), (194, 4), (196, 2), (200, 4), (203, 4), (80, 4)];
    cases.extend(formats.map(|(code, channels)| on(surface(Format { code, channels }, Access::Fetch), flat("f32"))));
    // A kernel's only fetch has a rewrite of its own. After a label it could be one of several.
    let among_others = |case: &Case| Case {
        name: format!("{}, among others", case.name),
        body: format!("$again: {}", case.body),
        ..case.clone()
    };
    cases.iter().map(among_others).chain(cases.iter().cloned()).collect()
}

fn stores() -> Vec<Case> {
    let mut cases = Vec::new();
    let mut store = |form: &str, operands: &str, inputs, formats: &[(u32, u32)]| {
        // Each raw store goes to a pixel of its own.
        let place = "and.b32 %r4, %index, 12; mad.lo.s32 %r4, %x, 16, %r4; mov.b32 {%h0, %h1}, %r0;";
        for &(code, channels) in formats {
            let format = Format { code, channels };
            let case = Case::new(form, format!("{place} {form} [%image, {operands};"), inputs, format.lane());
            cases.push(on(surface(format, Access::Store), case));
        }
    };
    store(
        "sust.p.2d.b32.zero",
        "{%x, %y}], {%r0}",
        Inputs::Fractions,
        &[(32, 1), (16, 1), (192, 1), (195, 1), (198, 1)],
    );
    store("sust.p.2d.v2.b32.zero", "{%x, %y}], {%r0, %r1}", Inputs::Fractions, &[(16, 2), (202, 2)]);
    let wide = [(32, 4), (16, 4), (1, 4), (194, 4), (197, 4), (200, 4), (203, 4), (80, 4)];
    store("sust.p.2d.v4.b32.zero", "{%x, %y}], {%r0, %r1, %r2, %r3}", Inputs::Fractions, &wide);
    let narrow = [(1, 1), (8, 2), (9, 1), (16, 1), (16, 2), (3, 1), (32, 2), (202, 2)];
    store("sust.b.2d.b32.zero", "{%r4, %y}], {%r0}", Inputs::Bits, &[narrow, wide].concat());
    store("sust.b.2d.v2.b16.zero", "{%r4, %y}], {%h0, %h1}", Inputs::Halves, &[(16, 2), (16, 4), (194, 4)]);
    for form in ["sust.p.2d.b32.zero", "sust.b.2d.b32.zero"] {
        let case = Case::new(form, format!("{form} [%image, {{%o0, %y}}], {{%r0}};"), Inputs::Bits, Lane::Integer(4));
        cases.push(on(surface(RGBA16F, Access::Null), case));
    }
    cases
}

/// Whole vector registers of other types than ours, as operands.
fn vectors() -> Vec<Case> {
    let case = |name: &str, inputs, instruction: &str| {
        let body = format!(
            "{{ .reg .v2 .s32 %at; .reg .v2 .b32 %uv; .reg .v4 .b32 %texel; mov.v2.s32 %at, {{%x, %y}};
            mov.v2.b32 %uv, {{%r0, %r1}}; mov.v4.b32 %texel, {{%r0, %r1, %r2, %r3}};
            {instruction} mov.v4.b32 {OUT}, %texel; }}"
        );
        Case::new(format!("{name} on vector registers"), body, inputs, Lane::Integer(4))
    };
    let (in_texels, store) = (texture(RGBA32F, 2, false, false), surface(RGBA16F, Access::Store));
    vec![
        on(in_texels, case("integer tex", Inputs::Bits, "tex.2d.v4.f32.s32 %texel, [%image, %at];")),
        on(in_texels, case("tex", Inputs::Coordinates(500.0), "tex.base.2d.v4.f32.f32 %texel, [%image, %uv];")),
        on(in_texels, case("tld4", Inputs::Coordinates(500.0), "tld4.g.2d.v4.f32.f32 %texel, [%image, %uv];")),
        on(store, case("sust.p", Inputs::Fractions, "sust.p.2d.v4.b32.zero [%image, %at], %texel;")),
    ]
}
