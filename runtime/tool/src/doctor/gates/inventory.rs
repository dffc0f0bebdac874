//! The files under test. Nothing is loaded.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use d4r_hip::runtime_in;
use serde_json::json;

use crate::dist::Dist;
use crate::doctor::{Context, Part, Stop, Verdict};
use crate::library::Library;

pub fn files(context: &Context) -> Verdict {
    let mut count = 0;
    for part in [Part::Shim, Part::Cuda, Part::Nvapi, Part::Hip, Part::Zluda, Part::NgxCore, Part::Dlss] {
        let Some(path) = context.parts.get(part) else { continue };
        let (path, row) = (if part == Part::Hip { runtime_in(path) } else { path.into() }, part.row());
        context.step(format_args!("reading {}", row.what));
        let Ok(library) = Library::read(&path) else {
            context.warn(format_args!("{} cannot be read at {}", row.what, path.display()), row.remedy);
            continue;
        };
        let (version, hash) = (library.version().map(|version| version.to_string()), library.hash().to_string());
        context.headline(row.key, format_args!("{} {}", version.as_deref().unwrap_or("(no version)"), &hash[..12]));
        context.fact(row.key, json!({"path": path.to_string_lossy(), "version": version, "sha256": hash}));
        count += 1;
    }
    other_hips(context);

    context.step("checking the dist");
    let dist = Dist::open(context.need(Part::Dist)?)?;
    let title = dist.title().unwrap_or("the dist".into());
    context.headline("Dist", &title);
    let faults: Vec<_> = dist.check().iter().map(ToString::to_string).collect();
    context.fact("faults", faults.clone());
    match &faults[..] {
        [] => Ok(format!("{title}: {} files are as released; {count} libraries are listed", dist.files().count())),
        [only] => Err(Stop::fail(only)),
        [first, rest @ ..] => Err(Stop::fail(format!("{first}, and {} more files are wrong", rest.len()))),
    }
}

/// HIP installations that the environment names beside the one under test. The display driver's own does not count.
fn other_hips(context: &Context) {
    let Some(own) = context.parts.get(Part::Hip) else { return };
    let sdk = context.parts.get(Part::Sdk).map(runtime_in).and_then(|file| file.canonicalize().ok());
    let search = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&search).filter_map(|folder| Some(folder.parent()?.to_owned()));
    let roots = [d4r_settings::variable::HIP_PATH, "ROCM_PATH"]
        .into_iter()
        .filter_map(|name| env::var_os(name).map(PathBuf::from))
        .chain(on_path);
    let real = |root: &Path| runtime_in(root).canonicalize().ok();
    let harmless = [real(own), sdk, d4r_hip::driver_root().and_then(|root| real(&root))];
    let others: BTreeSet<_> =
        roots.filter(|root| real(root).is_some_and(|file| !harmless.contains(&Some(file)))).collect();
    context.fact("other_hips", Vec::from_iter(others.iter().map(|root| root.to_string_lossy())));
    for other in others {
        let reason = format!("the environment also names the HIP in {}", other.display());
        context.warn(reason, "d4r puts its own first; if a gate below fails, take that one out of PATH and HIP_PATH");
    }
}
