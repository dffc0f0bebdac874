//! HIP's devices, the one that DLSS would run on, and whether the other interfaces see that same card.

use d4r_hip::{Error, Luid, Runtime, native};
use d4r_model::Layer;
use serde_json::{Value, json};

use crate::doctor::{Context, Kind, Part, Stop, Verdict};

const PROBE_REMEDY: &str = "the gates that need no supported card still tell us about yours; please send the ZIP";

pub fn runtime(context: &Context) -> Verdict {
    // Without HIP d4r cannot work, so here that is a failure, and for later gates a reason to skip.
    let root = context.need(Part::Hip).map_err(Stop::into_failure)?;
    context.step("loading HIP");
    let runtime = Runtime::load(root).map_err(|error| Stop::from(error).remedy(Part::Hip.row().remedy))?;
    context.step("listing HIP's devices");
    let devices =
        runtime.devices().and_then(|devices| if devices.is_empty() { Err(Error::NoDevice) } else { Ok(devices) })?;
    let version = runtime.version()?;
    context.fact("version", version.to_string());
    let is_drivers = d4r_hip::driver_root().is_some_and(|driver| driver == root);
    let whose = if is_drivers { ", the driver's" } else { "" };
    context.fact("is_drivers", is_drivers);
    context.headline("HIP", format_args!("{version}{whose}"));
    let mut facts = Vec::new();
    for device in &devices {
        let can = runtime.abilities(device)?;
        context.ran_on(&device.name, Kind::Hardware);
        context.headline("HIP device", device);
        facts.push(json!({
            "device": device.name, "target": device.arch_name, "luid": device.luid.to_string(), "pci": device.pci.to_string(),
            // HIP on Windows has been seen to report nonsense, so the target decides.
            "wave_size": device.target().map(|target| target.wave_size()), "reported_wave_size": can.wave_size,
            "cooperative_launch": can.cooperative_launch, "memory": can.memory, "processors": can.processors,
        }));
    }
    context.fact("devices", Value::from(facts));
    if let Err(spoofed @ Error::Spoofed) = runtime.dlss_device() {
        return Err(
            Stop::from(spoofed).remedy("remove HSA_OVERRIDE_GFX_VERSION from the environment, and run this again")
        );
    }
    if version.leaks_mapped_buffers() {
        context.warn(
            format_args!("HIP {version}, as AMD ships it, leaks each shared buffer"),
            "none is needed, since d4r reuses its buffers; `maps` shows the leak",
        );
    }
    #[cfg(windows)]
    if let Some(stranger) = crate::doctor::gates::d3d12::foreign_compiler(context.parts.get(Part::Sdk).unwrap_or(root))
    {
        let reason = format!(
            "two HIP installations are mixed: the runtime in {} has loaded {}",
            root.display(),
            stranger.display()
        );
        context.warn(reason, "put the amd_comgr DLL of the same installation beside the runtime");
    }
    Ok(format!(
        "HIP {version}{whose}: {}",
        devices.iter().map(|device| &*device.arch_name).collect::<Vec<_>>().join(", ")
    ))
}

pub fn card(context: &Context) -> Verdict {
    let (runtime, device) = context.device()?;
    runtime.dlss_device().map_err(|error| Stop::from(error).remedy(PROBE_REMEDY))?;
    let remedy = match device.target().is_some_and(|target| target.family() == 11) {
        true => "RDNA3 needs the download named `all-cards`; unpack all of it, and install from it",
        false => "unpack the whole download again, or install again",
    };
    let lacking = |what: String| Stop::fail(what).remedy(remedy);
    let folder = context.kernels(&device).map_err(|stop| lacking(stop.reason))?;
    let names = Layer::all().map(|layer| layer.entry()).chain(["pixel".into()]).map(|name| native::file_name(&name));
    let (found, missing): (Vec<_>, Vec<_>) = names.partition(|name| folder.join(name).is_file());
    if !missing.is_empty() {
        return Err(lacking(format!("{} lacks {}", folder.display(), missing.join(", "))));
    }
    let cooperative = if runtime.abilities(&device)?.cooperative_launch { "with" } else { "without" };
    let wave = device.target().map_or(0, |target| target.wave_size());
    Ok(format!("{device}: wave size {wave}, {cooperative} cooperative launch; all {} kernels are there", found.len()))
}

pub fn adapters(context: &Context) -> Verdict {
    let (_, device) = context.device()?;
    let (mut seen, has_luid) = (Vec::new(), device.luid != Luid::default());
    #[cfg(windows)]
    {
        context.step("listing DXGI's adapters");
        let adapters = super::d3d12::adapters()?;
        let luid = super::d3d12::adapter_of(&device)?;
        let adapter = adapters.iter().find(|adapter| adapter.luid == luid);
        let adapter =
            adapter.ok_or_else(|| Stop::fail(format!("no DXGI adapter has the LUID {luid} of HIP's {device}")))?;
        context.ran_on(&adapter.name, adapter.kind);
        if adapter.luid != adapters[0].luid {
            let reason = format!("games start on {}, not on {}", adapters[0].name, adapter.name);
            context.warn(
                reason,
                "in Windows' Settings, System, Display, Graphics, give the game the high-performance GPU",
            );
        }
        seen.push(match has_luid {
            true => format!("DXGI by the LUID {luid}"),
            false => format!("DXGI as {}, though HIP gives no LUID", adapter.name),
        });
    }
    let driver = super::cuda::driver(context)?;
    context.step("listing CUDA's devices");
    let found = driver
        .device_at(device.pci)
        .map_err(|error| Stop::from(error).remedy("ZLUDA has loaded another HIP; see `files`"))?;
    if let Some(luid) = found.luid.filter(|&luid| cfg!(windows) && has_luid && luid != device.luid) {
        return Err(Stop::fail(format!(
            "the card at {} has the LUID {} in HIP, but {luid} in CUDA",
            device.pci, device.luid
        )));
    }
    seen.push(format!("CUDA device {} by the PCI address {}", found.id, device.pci));
    Ok(format!("HIP device {} is found in {}", device.ordinal, seen.join(", and as ")))
}
