//! Textures and surfaces. What stock has no instruction for calls AMD's device library.

use super::library::Part;
use super::site::{Outcome, Site, emit, ptx};
use crate::syntax::{Instruction, Operand};

const HANDLE: &str = "%d4r_image";
const TEXEL: [&str; 4] = ["%d4r_t0", "%d4r_t1", "%d4r_t2", "%d4r_t3"];

/// `[handle, coordinates]`
fn place<'a, 'b>(operand: &'a Operand<'b>) -> Option<(&'b str, &'a Operand<'b>)> {
    let Operand::Address(parts) = operand else { return None };
    let [Operand::Plain(handle), coordinates] = &parts[..] else { return None };
    Some((handle, coordinates))
}

/// Puts the handle in [`HANDLE`]. Through handle 0 NVIDIA reads zeros, as AMD does through a descriptor of zeros.
/// A module's own image reference has no address, and gives `None`.
fn select_image(site: &mut Site<'_>, handle: &str) -> Option<()> {
    if matches!(site.scopes.type_of(handle), Some("texref" | "surfref")) {
        return None;
    }
    site.library.add(Part::NullImage);
    ptx!(
        site,
        ".reg .b64 %_image;
        .reg .pred %_null;
        mov.u64 %_image, __d4r_null_image;
        setp.eq.b64 %_null, #0, 0;
        selp.b64 %_image, %_image, #0, %_null;",
        handle
    );
    Some(())
}

/// Moves [`TEXEL`] to the instruction's destination.
fn deliver(site: &mut Site<'_>, destination: &Operand<'_>, kind: &str) -> Option<()> {
    if kind == "f16x2" {
        for (register, pair) in destination.elements::<2>()?.into_iter().zip(TEXEL.chunks(2)) {
            ptx!(site, "cvt.rn.f16x2.f32 #0, #2, #1;", register, pair[0], pair[1]);
        }
        return Some(());
    }
    if let Operand::Plain(vector) = destination {
        return (kind != "f16").then(|| ptx!(site, "mov.v4.b32 #0, {%_t0, %_t1, %_t2, %_t3};", vector));
    }
    let operation = if kind == "f16" { "cvt.rn.f16.f32" } else { "mov.b32" };
    for (register, ours) in destination.elements::<4>()?.into_iter().zip(TEXEL).filter(|(name, _)| *name != "_") {
        ptx!(site, "#0 #1, #2;", operation, register, ours);
    }
    Some(())
}

/// `tex`. The layer has no mipmapped arrays, so on AMD every level is the base.
pub(super) fn fetch(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Outcome {
    let amd = site.options.amd;
    let (form, destination, source) = match (&instruction.modifiers[..], &instruction.operands[..]) {
        (["level", form @ ..], [destination, source, _]) if amd => (form, destination, source),
        (["base", form @ ..] | form, [destination, source]) => (form, destination, source),
        _ => return Outcome::Rejected,
    };
    let &[shape @ ("1d" | "2d" | "3d"), "v4" | "v2", kind, coordinate_kind] = form else { return Outcome::Rejected };
    if !amd && form.len() == instruction.modifiers.len() && matches!(kind, "f32" | "s32" | "u32") {
        return Outcome::Kept;
    }
    let Some((handle, coordinates)) = place(source) else { return Outcome::Rejected };
    let is_selected = amd && select_image(site, handle).is_some();
    let fetched_kind = if kind.starts_with('f') { "f32" } else { "s32" };

    ptx!(site, ".reg .b32 %_t<4>;");
    if amd && coordinate_kind == "s32" && shape != "1d" {
        let clamps = instruction.has("level");
        if !is_selected || clamps && shape != "2d" {
            return Outcome::Rejected;
        }
        load(site, shape, coordinates, clamps, fetched_kind == "f32");
    } else {
        let handle = if is_selected { HANDLE } else { handle };
        ptx!(site, "tex.#0.v4.#1.#2 {%_t0, %_t1, %_t2, %_t3}, [#3,", shape, fetched_kind, coordinate_kind, handle);
        emit!(site, " {coordinates}];");
    }
    deliver(site, destination, kind).into()
}

/// One texel as it is stored. Stock would send integer coordinates through the sampler.
/// Outside the image NVIDIA reads zeros, as AMD does, except that it clamps a fetch with a level.
fn load(site: &mut Site<'_>, shape: &str, coordinates: &Operand<'_>, clamps: bool, wants_floats: bool) {
    site.library.add(Part::Ockl);
    let (width, function) = if shape == "2d" { ("v2", "2D") } else { ("v4", "3D") };
    ptx!(site, ".reg .v4 .f32 %_texel;\n .reg .#0 .b32 %_at;\n mov.#0.b32 %_at,", width);
    emit!(site, " {coordinates};");
    if clamps {
        site.library.add(Part::Clamp);
        ptx!(site, "call (%_at), __d4r_clamp, (%_image, %_at);");
    }
    ptx!(site, "call (%_texel), __ockl_image_load_#0, (%_image, %_at);", function);
    if wants_floats {
        site.library.add(Part::Normalise);
        ptx!(site, "call (%_texel), __d4r_normalise, (%_image, %_texel);");
    }
    ptx!(site, "mov.v4.f32 {%_t0, %_t1, %_t2, %_t3}, %_texel;");
}

/// `tld4`
pub(super) fn gather(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Outcome {
    let (true, &[channel, "2d", "v4", kind, "f32"], [destination, source]) =
        (site.options.amd, &instruction.modifiers[..], &instruction.operands[..])
    else {
        return Outcome::Rejected;
    };
    let written = place(source).and_then(|(handle, coordinates)| {
        select_image(site, handle)?;
        site.library.add(Part::Ockl);
        site.library.add(Part::Gather);
        ptx!(
            site,
            ".reg .b32 %_t<4>;
            .reg .b64 %_sampler;
            .reg .v4 .f32 %_texel;
            .reg .v2 .f32 %_at;
            mov.v2.f32 %_at,"
        );
        emit!(site, " {coordinates};");
        ptx!(
            site,
            "call (%_at), __d4r_gather_point, (%_image, %_at);
            add.u64 %_sampler, %_image, 48;
            call (%_texel), __ockl_image_gather4#0_2D, (%_image, %_sampler, %_at);
            mov.v4.f32 {%_t0, %_t1, %_t2, %_t3}, %_texel;",
            channel
        );
        deliver(site, destination, kind)
    });
    written.into()
}

/// `sust`. A store out of range is dropped, also where NVIDIA would trap.
pub(super) fn store(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Outcome {
    let mut form = instruction.modifiers.clone();
    form.retain(|word| !matches!(*word, "wb" | "cg" | "cs" | "wt"));
    let (true, [mode, "2d", data @ .., "zero" | "trap"], [target, value]) =
        (site.options.amd, &form[..], &instruction.operands[..])
    else {
        return Outcome::Rejected;
    };
    let written = place(target).and_then(|(handle, coordinates)| {
        select_image(site, handle)?;
        let (part, function) = if *mode == "p" {
            channels(site, data, value)?;
            (Part::StoreFormatted, "__d4r_store_formatted")
        } else {
            word(site, data, value)?;
            (Part::StoreRaw, "__d4r_store_raw")
        };
        site.library.add(Part::Ockl);
        site.library.add(part);
        ptx!(site, ".reg .v2 .b32 %_at;\n mov.v2.b32 %_at,");
        emit!(site, " {coordinates};");
        ptx!(site, "call #0, (%_image, %_at, %_value);", function);
        Some(())
    });
    written.into()
}

/// A formatted store's four channels. PTX leaves open what the missing ones become.
fn channels(site: &mut Site<'_>, data: &[&str], value: &Operand<'_>) -> Option<()> {
    let [r, g, b, a] = match data {
        ["b32"] => value.elements().map(|[r]| [r, "0", "0", "0"])?,
        ["v2", "b32"] => value.elements().map(|[r, g]| [r, g, "0", "0"])?,
        ["v4", "b32"] => value.elements()?,
        _ => return None,
    };
    ptx!(site, ".reg .v4 .b32 %_value;\n .reg .b32 %_t<4>;");
    TEXEL.into_iter().zip([r, g, b, a]).for_each(|(ours, theirs)| ptx!(site, "mov.b32 #0, #1;", ours, theirs));
    ptx!(site, "mov.v4.b32 %_value, {%_t0, %_t1, %_t2, %_t3};");
    Some(())
}

/// A raw store's four bytes.
fn word(site: &mut Site<'_>, data: &[&str], value: &Operand<'_>) -> Option<()> {
    ptx!(site, ".reg .b32 %_value;");
    match data {
        ["b32"] => value.elements().map(|[word]| ptx!(site, "mov.b32 %_value, #0;", word)),
        ["v2", "b16"] => value.elements().map(|[low, high]| ptx!(site, "mov.b32 %_value, {#0, #1};", low, high)),
        _ => None,
    }
}
