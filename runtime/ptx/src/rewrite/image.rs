//! Textures and surfaces. What stock has no instruction for calls AMD's device library.
//!
//! The image unit converts every format, as `crate::surface` explains. So a fetch or a formatted store is one call.
//! Among several there is no branch: LLVM can start them all before it waits for the first, and they share a descriptor.

use super::library::Part;
use super::site::{Site, emit, ptx};
use crate::surface::{GATHER_SAMPLER_AT, PIXEL_LOG_AT, RAW_VIEW_AT};
use crate::syntax::{Instruction, Kind, Operand, Statements, type_size};

const HANDLE: &str = "%d4r_image";
const TEXEL: [&str; 4] = ["%d4r_t0", "%d4r_t1", "%d4r_t2", "%d4r_t3"];

/// The modifiers in the manual's order. ptxas takes them in any.
fn form<'a>(instruction: &Instruction<'a>) -> Vec<&'a str> {
    let mut form = instruction.modifiers.clone();
    form.sort_by_key(|&word| match word {
        "1d" | "2d" | "3d" => 1,
        "v2" | "v4" => 2,
        "zero" | "trap" => 4,
        _ => type_size(word).map_or(0, |_| 3),
    });
    form
}

/// `[handle, coordinates]`. Any shape may have four coordinates, and ignores those beyond its own.
fn place<'a>(operand: &Operand<'a>, shape: &str) -> Option<(&'a str, Operand<'a>)> {
    let Operand::Address(parts) = operand else { return None };
    let [Operand::Plain(handle), coordinates] = &parts[..] else { return None };
    let Operand::Vector(all) = coordinates else { return Some((handle, Operand::Plain(coordinates.plain()?))) };
    let count = match shape {
        "1d" => 1,
        "2d" => 2,
        _ => 4,
    };
    let used = all.iter().take(count).map(|coordinate| coordinate.plain().map(Operand::Plain));
    Some((handle, Operand::Vector(used.collect::<Option<_>>()?)))
}

/// Whether a kernel reads one texel at most: it has one read, and no label before that, to which a loop could go back.
/// `body` starts at the kernel's `{`.
pub(super) fn reads_once(body: &str) -> bool {
    let (mut statements, mut has_read) = (Statements::new(body), false);
    while let Ok(Some(statement)) = statements.read() {
        match (statement.kind, &body[statement.span]) {
            (Kind::Instruction("tex" | "tld4"), _) if has_read => return false,
            (Kind::Instruction("tex" | "tld4"), _) => has_read = true,
            (Kind::Structure, "}") if statement.depth == 1 => break,
            (Kind::Structure, label) if !has_read && label.ends_with(':') => return false,
            _ => {}
        }
    }
    has_read
}

/// A module's own image reference has no address.
fn is_reference(site: &mut Site<'_>, handle: &str) -> bool {
    matches!(site.scopes.type_of(handle), Some("texref" | "surfref"))
}

/// Puts the handle in [`HANDLE`]. Through handle 0 NVIDIA reads zeros, as AMD does through a descriptor of zeros.
fn select_image(site: &mut Site<'_>, handle: &str) {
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
}

/// Gives the instruction's destination the four values that `fetch` writes to the registers that it gets.
fn deliver(
    site: &mut Site<'_>,
    destination: &Operand<'_>,
    kind: &str,
    fetch: impl FnOnce(&mut Site<'_>, [&str; 4]),
) -> Option<()> {
    if kind == "f32" {
        return destination.elements().map(|registers| fetch(site, registers));
    }
    ptx!(site, ".reg .b32 %_t<4>;");
    fetch(site, TEXEL);
    if kind == "f16x2" {
        ptx!(site, ".reg .b16 %_low, %_high;");
        for (register, pair) in destination.elements::<2>()?.into_iter().zip(TEXEL.chunks(2)) {
            site.narrow("%d4r_low", pair[0]);
            site.narrow("%d4r_high", pair[1]);
            ptx!(site, "mov.b32 #0, {%_low, %_high};", register);
        }
        return Some(());
    }
    for (register, ours) in destination.elements::<4>()?.into_iter().zip(TEXEL) {
        if kind == "f16" { site.narrow(register, ours) } else { ptx!(site, "mov.b32 #0, #1;", register, ours) }
    }
    Some(())
}

fn unpack_texel(site: &mut Site<'_>, [r, g, b, a]: [&str; 4]) {
    ptx!(site, "mov.v4.f32 {#0, #1, #2, #3}, %_texel;", r, g, b, a);
}

/// `tex`. The layer has no mipmapped arrays, so on AMD every level is the base.
pub(super) fn fetch(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let (amd, modifiers) = (site.options.amd, form(instruction));
    let (form, destination, source) = match (&modifiers[..], &instruction.operands[..]) {
        (["level", form @ ..], [destination, source, _]) if amd => (form, destination, source),
        (["base", form @ ..] | form, [destination, source]) => (form, destination, source),
        _ => return None,
    };
    let &[shape @ ("1d" | "2d" | "3d"), "v4" | "v2", kind, coordinate_kind] = form else { return None };
    if !amd && form.len() == modifiers.len() && matches!(kind, "f32" | "s32" | "u32") {
        return None;
    }
    let (handle, coordinates) = place(source, shape)?;
    let is_ours = amd && !is_reference(site, handle);
    if amd && coordinate_kind == "s32" && shape != "1d" {
        is_ours.then_some(())?;
        load(site, handle, shape, &coordinates, instruction.has("level"))?;
        return deliver(site, destination, kind, unpack_texel);
    }
    if is_ours {
        select_image(site, handle);
    }
    let handle = if is_ours { HANDLE } else { handle };
    let fetched = if kind.starts_with('f') { "f32" } else { "s32" };
    deliver(site, destination, kind, |site, [r, g, b, a]| {
        ptx!(site, "tex.#0.v4.#1.#2 {#3, #4, #5, #6}, [#7,", shape, fetched, coordinate_kind, r, g, b, a, handle);
        emit!(site, " {coordinates}];");
    })
}

/// One texel, with no sampler. Stock would send integer coordinates through one.
/// Outside the image NVIDIA reads zeros, as AMD does, except that it clamps a fetch with a level.
///
/// A kernel's only read has nothing to share, and skipping it for handle 0 costs less than finding the zero descriptor.
fn load(site: &mut Site<'_>, handle: &str, shape: &str, coordinates: &Operand<'_>, clamps: bool) -> Option<()> {
    let (width, function) = if shape == "2d" { ("v2", "2D") } else { ("v4", "3D") };
    ptx!(site, ".reg .v4 .f32 %_texel;\n .reg .#0 .b32 %_at;", width);
    let is_alone = site.reads_once();
    if is_alone {
        ptx!(
            site,
            ".reg .b64 %_image;
            .reg .b32 %_zero;
            .reg .pred %_null;
            mov.b32 %_zero, 0;
            mov.v4.f32 %_texel, {%_zero, %_zero, %_zero, %_zero};
            mov.b64 %_image, #0;
            setp.eq.b64 %_null, %_image, 0;
            @%_null bra $d4r_done;",
            handle
        );
    } else {
        select_image(site, handle);
    }
    if clamps {
        let [x, y] = coordinates.elements()?;
        for (ours, theirs, size) in [("x", x, "width"), ("y", y, "height")] {
            ptx!(
                site,
                ".reg .b32 %_#0;
                call (%_#0), __ockl_image_#2_2D, (%_image);
                sub.s32 %_#0, %_#0, 1;
                min.s32 %_#0, %_#0, #1;
                max.s32 %_#0, %_#0, 0;",
                ours,
                theirs,
                size
            );
        }
        ptx!(site, "mov.v2.b32 %_at, {%_x, %_y};");
    } else {
        emit!(site, "\n\tmov.{width}.b32 %d4r_at, {coordinates};");
    }
    site.library.add(Part::Ockl);
    ptx!(site, "call (%_texel), __ockl_image_load_#0, (%_image, %_at);", function);
    if is_alone {
        ptx!(site, "$d4r_done:");
    }
    Some(())
}

/// `tld4`, with the block's sampler for gathers.
pub(super) fn gather(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let (&[channel, "2d", "v4", kind, "f32"], [destination, source]) =
        (&form(instruction)[..], &instruction.operands[..])
    else {
        return None;
    };
    let (handle, coordinates) = place(source, "2d").filter(|(handle, _)| !is_reference(site, handle))?;
    let [u, v] = coordinates.elements()?;
    select_image(site, handle);
    site.library.add(Part::Ockl);
    ptx!(
        site,
        ".reg .b64 %_sampler;
        .reg .v4 .f32 %_texel;
        .reg .v2 .f32 %_at;
        add.u64 %_sampler, %_image, #3;
        mov.v2.f32 %_at, {#1, #2};
        call (%_texel), __ockl_image_gather4#0_2D, (%_image, %_sampler, %_at);",
        channel,
        u,
        v,
        &GATHER_SAMPLER_AT.to_string()
    );
    deliver(site, destination, kind, unpack_texel)
}

/// `sust`. A store out of range is dropped, also where NVIDIA would trap.
pub(super) fn store(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let mut form = form(instruction);
    form.retain(|word| !matches!(*word, "wb" | "cg" | "cs" | "wt"));
    let ([mode, "2d", data @ .., "zero" | "trap"], [target, value]) = (&form[..], &instruction.operands[..]) else {
        return None;
    };
    let (handle, coordinates) = place(target, "2d").filter(|(handle, _)| !is_reference(site, handle))?;
    let at = coordinates.elements()?;
    ptx!(site, ".reg .v2 .b32 %_at;\n .reg .v4 .f32 %_texel;\n .reg .b32 %_t<4>;");
    if *mode == "p" { channels(site, handle, at, data, value) } else { word(site, handle, at, data, value) }?;
    site.library.add(Part::Ockl);
    Some(())
}

/// A formatted store's four channels. PTX leaves open what the missing ones become.
fn channels(site: &mut Site<'_>, handle: &str, [x, y]: [&str; 2], data: &[&str], value: &Operand<'_>) -> Option<()> {
    let mut channels = match data {
        ["b32"] => value.elements().map(|[r]| [r, "0", "0", "0"])?,
        ["v2", "b32"] => value.elements().map(|[r, g]| [r, g, "0", "0"])?,
        ["v4", "b32"] => value.elements()?,
        _ => return None,
    };
    for (channel, ours) in channels.iter_mut().zip(TEXEL) {
        if !matches!(site.scopes.type_of(channel), Some("f32" | "b32")) {
            ptx!(site, "mov.b32 #0, #1;", ours, channel);
            *channel = ours;
        }
    }
    let [r, g, b, a] = channels;
    select_image(site, handle);
    ptx!(site, "mov.v2.b32 %_at, {#0, #1};\n mov.v4.f32 %_texel, {#2, #3, #4, #5};", x, y, r, g, b, a);
    ptx!(site, "call __ockl_image_store_2D, (%_image, %_at, %_texel);");
    Some(())
}

/// A raw store's four bytes, with x in bytes. They go through the block's view of unsigned words. Mostly they are one
/// pixel. A larger one is first loaded for its other words, and smaller ones take a turn of the loop each, so that one
/// call stores them all.
///
/// PTX's shifts stop at the width and AMD's wrap. The `and` before each shows LLVM that it needs no test for that.
fn word(site: &mut Site<'_>, handle: &str, [x, y]: [&str; 2], data: &[&str], value: &Operand<'_>) -> Option<()> {
    ptx!(site, ".reg .b64 %_image;\n .reg .b32 %_word, %_log, %_x, %_n, %_step, %_mask;\n .reg .pred %_p;");
    match data {
        ["b32"] => value.elements().map(|[word]| ptx!(site, "mov.b32 %_t0, #0;", word)),
        ["v2", "b16"] => value.elements().map(|[low, high]| ptx!(site, "mov.b32 %_t0, {#0, #1};", low, high)),
        _ => None,
    }?;
    ptx!(
        site,
        "setp.eq.b64 %_p, #0, 0;
        @%_p bra $d4r_done;
        add.u64 %_image, #0, #3;
        ld.global.nc.b32 %_log, [%_image+-#4];
        and.b32 %_log, %_log, 31;
        shr.s32 %_x, #1, %_log;
        mov.b32 %_t1, 0;
        mov.b32 %_t2, 0;
        mov.b32 %_t3, 0;
        setp.le.u32 %_p, %_log, 2;
        @%_p bra $d4r_store;
        mov.b32 %_word, %_t0;
        mov.v2.b32 %_at, {%_x, #2};
        call (%_texel), __ockl_image_load_2D, (%_image, %_at);
        mov.v4.f32 {%_t0, %_t1, %_t2, %_t3}, %_texel;
        shl.b32 %_n, %_x, %_log;
        sub.s32 %_n, #1, %_n;",
        handle,
        x,
        y,
        &RAW_VIEW_AT.to_string(),
        &(RAW_VIEW_AT - PIXEL_LOG_AT).to_string()
    );
    for (ours, byte) in TEXEL.into_iter().zip(["0", "4", "8", "12"]) {
        ptx!(site, "setp.eq.b32 %_p, %_n, #1;\n selp.b32 #0, %_word, #0, %_p;", ours, byte);
    }
    // The step is minus a pixel's bits, and `%_n` counts those that are stored.
    ptx!(
        site,
        "$d4r_store:
        shl.b32 %_step, -8, %_log;
        and.b32 %_n, %_step, 31;
        shr.u32 %_mask, 0xFFFFFFFF, %_n;
        mov.b32 %_n, 0;
        $d4r_pixel:
        shr.u32 %_word, %_t0, %_n;
        and.b32 %_word, %_word, %_mask;
        mov.v2.b32 %_at, {%_x, #0};
        mov.v4.f32 %_texel, {%_word, %_t1, %_t2, %_t3};
        call __ockl_image_store_2D, (%_image, %_at, %_texel);
        add.s32 %_x, %_x, 1;
        sub.s32 %_n, %_n, %_step;
        setp.lt.u32 %_p, %_n, 32;
        @%_p bra $d4r_pixel;
        $d4r_done:",
        y
    );
    Some(())
}
