//! The user's own DLSS, through the shipped shim.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use d4r_hip::native::file_name;
use d4r_model::Network;
use d4r_model::pixel::{decode, encode};
use d4r_ngx::key;
use d4r_pixel::Format;
use d4r_settings::{Layout, Model, Reading, variable};

use super::game::{FRAMES, Game};
use super::picture::Picture;
use crate::doctor::gates::cuda;
use crate::doctor::{Context, Part, Stop, Verdict};
use crate::files;
use crate::scan::{Scan, add_to_list};

/// The largest output. A translated network is slow, and a larger picture proves no more.
const LARGEST: [u32; 2] = [1280, 720];

fn set(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: on Windows the environment is locked.
    unsafe { env::set_var(name, value) }
}

fn copy(from: &Path, to: &Path) -> Result<(), Stop> {
    files::create_folder(to.parent().unwrap_or(to))?;
    Ok(files::write(to, &files::read(from)?)?)
}

/// The folder of native kernels: the game's as it is, or else a copy of the dist's with a list for this DLSS.
fn native_folder(context: &Context, kernels: &Path) -> Result<PathBuf, Stop> {
    if context.parts.get(Part::Game).is_some() {
        return Ok(context.need(Part::Kernels)?.into());
    }
    context.step("scanning DLSS");
    let (folder, scan) = (context.scratch.join("native"), Scan::of(context.need(Part::Dlss)?)?);
    let list = scan
        .kernel_list(context.options.force)
        .map_err(|error| Stop::from(error).remedy("use a known version, or give `--force`"))?;
    for (layer, ..) in scan.layers() {
        copy(&kernels.join(file_name(&layer.entry())), &folder.join(file_name(&layer.entry())))?;
    }
    add_to_list(&folder, &list)?;
    Ok(folder)
}

/// The game's `d4r.ini`, or the defaults.
fn ini(context: &Context) -> Reading {
    let shim = context.parts.get(Part::Game).and(context.parts.get(Part::Shim));
    let layout = Layout { folder: shim.and_then(Path::parent).unwrap_or(&context.scratch).into() };
    d4r_settings::read(&fs::read(layout.ini()).unwrap_or_default(), &layout, |name| env::var_os(name))
}

/// There is no game here to choose, so `game` stands for K.
fn model(context: &Context) -> Model {
    let in_ini =
        || ini(context).variables.into_iter().find(|(name, _)| *name == variable::MODEL)?.1.to_str()?.parse().ok();
    context.options.model.or_else(in_ini).filter(|&model| model != Model::Game).unwrap_or_default()
}

/// Sets what an installed shim would, and starts it. With no `native` kernels, all are translated.
fn start_game(context: &Context, native: bool) -> Result<Game<'_>, Stop> {
    let (dlss, _, _) = (context.need(Part::Dlss)?, context.need(Part::NgxCore)?, context.need(Part::Nvapi)?);
    ini(context)
        .variables
        .into_iter()
        .filter(|(name, _)| env::var_os(name).is_none())
        .for_each(|(name, value)| set(name, value));
    // The core looks for this very name.
    if files::folded_name(dlss) != Layout::DLSS {
        copy(dlss, &context.scratch.join(Layout::DLSS))?;
        set(variable::DLSS_DLL, context.scratch.join(Layout::DLSS));
    }
    let kernels = context.kernels(&context.device()?.1)?;
    set(variable::FORMAT_MODULE, kernels.join(d4r_pixel::CODE_OBJECT));
    set(
        variable::ZLUDA_NATIVE_DIR,
        if native { native_folder(context, &kernels)? } else { context.scratch.join("none") },
    );
    set(variable::MODEL, model(context).to_string());
    set(variable::NGX_DATA_DIR, &context.scratch);
    // The gate looks at the output itself, and has a time limit of its own.
    set(variable::VALIDATE_OUTPUT, "0");
    set(variable::WAIT_SECONDS, "3600");
    Game::start(context)
}

pub fn start(context: &Context) -> Verdict {
    let game = start_game(context, false)?;
    let capabilities = game.capabilities()?;
    let [major, minor] = key::MIN_DRIVER_VERSION.map(|key| capabilities.get::<u32>(key).unwrap_or(0));
    game.stop()?;
    Ok(format!("the core offers DLSS, and asks for the driver {major}.{minor}"))
}

fn size(context: &Context) -> [u32; 2] {
    [0, 1].map(|axis| context.options.size[axis].min(LARGEST[axis]))
}

/// Plays the frames in the synchronous order. They must be pictures and must differ. Also gives the native and the
/// translated launches.
fn play(context: &Context, native: bool) -> Result<(Vec<Picture>, [u64; 2]), Stop> {
    set(variable::ASYNC_INTEROP, "0");
    let game = start_game(context, native)?;
    let pictures = game.play(size(context), false)?;
    let counts = cuda::driver(context)?.launch_counts()?;
    context.fact("native_launches", counts.native);
    context.fact("translated_launches", counts.translated);
    for (number, picture) in (1..).zip(&pictures) {
        picture.write_png(&context.preview(&format!("frame-{number}")))?;
    }
    if let Some((number, flaw)) = (1..).zip(&pictures).find_map(|(number, picture)| Some((number, picture.flaw()?))) {
        return Err(Stop::fail(format!("frame {number} {flaw}")));
    }
    if let Some(index) = pictures.windows(2).position(|pair| pair[0] == pair[1]) {
        return Err(Stop::fail(format!("frame {} repeats the one before, though the scene has moved", index + 2)));
    }
    game.stop().map(|()| (pictures, [counts.native, counts.translated]))
}

/// Plays the same frames in the asynchronous order, with no wait between them. They must be the same pictures.
fn compare_orders(context: &Context, synchronous: &[Picture]) -> Result<(), Stop> {
    set(variable::ASYNC_INTEROP, "1");
    let game = Game::start(context)?;
    let pictures = game.play(size(context), true)?;
    let Some(index) = pictures.iter().zip(synchronous).position(|(one, other)| one != other) else {
        return game.stop();
    };
    pictures[index].write_png(&context.preview(&format!("asynchronous-frame-{}", index + 1)))?;
    let distance = pictures[index].distance(&synchronous[index]);
    Err(Stop::fail(format!("frame {} differs between the two orders: {distance}", index + 1))
        .remedy("set AsyncInterop=false under [Interop] in d4r.ini, and report this"))
}

fn stored(context: &Context, index: usize) -> PathBuf {
    context.scratch.join(format!("native-{index}.rgba16f"))
}

fn network(context: &Context) -> Option<Network> {
    [(Model::K, Network::K), (Model::M, Network::M)]
        .into_iter()
        .find(|pair| pair.0 == model(context))
        .map(|pair| pair.1)
}

pub fn native(context: &Context) -> Verdict {
    let (model, network) = (model(context), network(context));
    let (pictures, [native, translated]) = play(context, network.is_some())?;
    for (index, picture) in pictures.iter().enumerate() {
        files::write(&stored(context, index), &encode(Format::Rgba16Float, picture.pixels.iter().copied()))?;
    }
    let expected = network.map_or(0, |network| FRAMES * network.frame(LARGEST, 0).len()) as u64;
    if native != expected {
        let reason = format!("{native} launches of model {model} were native, not {expected}");
        return Err(Stop::fail(reason).remedy("d4r_cuda.log in the ZIP says why each kernel was translated"));
    }
    compare_orders(context, &pictures)?;
    Ok(format!(
        "model {model}: {FRAMES} finite, varying frames, the same in both orders; {native} native launches and {translated} translated"
    ))
}

pub fn translated(context: &Context) -> Verdict {
    network(context).ok_or_else(|| Stop::skip("this model has no native kernels to compare"))?;
    // The limits are for exact sums, which players do without.
    set(variable::ZLUDA_WMMA_F16_REFERENCE, "1");
    let (references, [native, _]) = play(context, false)?;
    if native != 0 {
        return Err(Stop::fail(format!("{native} launches were native, so there is nothing to compare with")));
    }
    let distance = |(index, reference): (usize, &Picture)| {
        let pixels = decode(Format::Rgba16Float, &files::read(&stored(context, index))?).collect();
        Ok(Picture { size: reference.size, pixels }.distance(reference))
    };
    let distances = references.iter().enumerate().map(distance).collect::<Result<Vec<_>, Stop>>()?;
    context.fact("frames", Vec::from_iter(distances.iter().map(ToString::to_string)));
    let worst =
        distances.iter().min_by(|a, b| a.is_acceptable().cmp(&b.is_acceptable()).then(a.psnr.total_cmp(&b.psnr)));
    match worst.expect("there are frames") {
        worst if worst.is_acceptable() => Ok(format!("native and translated frames agree: {worst}")),
        worst => Err(Stop::fail(format!("native and translated frames differ: {worst}"))),
    }
}
