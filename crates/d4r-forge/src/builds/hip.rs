//! `kind = "hip"`: one code object for each kernel file and GPU target, with plain Clang and no ROCm SDK.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::globs;
use super::recipe::Site;
use super::run::Job;
use crate::manifest::HipRecipe;
use crate::system::disk;

/// Device code alone, as a bare ELF file. `-fuse-cuid=none` keeps the source's path out of symbol names.
const FLAGS: &str = "-x hip --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -fuse-cuid=none \
                     -mcode-object-version=5 -std=c++17 -O3";

/// Each target, source file and path in the dist.
fn objects<'a>(site: &Site<'_>, recipe: &'a HipRecipe) -> Result<Vec<(&'a String, String, String)>> {
    let kernels = globs::kernels(site.project, site.component, recipe)?;
    let objects = recipe.targets.iter().flat_map(|target| {
        let folder = site.fill(&recipe.folder, target).to_string_lossy().into_owned();
        kernels.iter().map(move |(name, file)| (target, file.clone(), format!("{folder}/{name}.hsaco")))
    });
    Ok(objects.collect())
}

pub fn add_to(job: &mut Job, site: &Site<'_>, recipe: &HipRecipe) -> Result<()> {
    job.parallel = true;
    for (target, file, path) in objects(site, recipe)? {
        let mut command: Vec<OsString> =
            vec![recipe.compiler.clone().into(), format!("--offload-arch={target}").into()];
        command.extend(FLAGS.split(' ').map(OsString::from));
        command.extend(recipe.include.iter().map(|folder| format!("-I{folder}").into()));
        command.extend(recipe.flags.iter().map(|flag| site.fill(flag, target)));
        let object = site.out().join(path);
        job.folders.extend(object.parent().map(PathBuf::from));
        // Clang's driver ignores `-MD` for device code, so these go past it.
        let depfile = ["-MT", "object", "-sys-header-deps", "-dependency-file"].map(OsString::from).into_iter();
        command
            .extend(depfile.chain([disk::with_suffix(&object, ".d").into()]).flat_map(|word| ["-Xclang".into(), word]));
        command.extend([format!("./{file}").into(), "-o".into(), object.into()]);
        job.commands.push(command);
    }
    Ok(())
}

pub fn outputs(site: &Site<'_>, recipe: &HipRecipe) -> Result<Vec<(String, PathBuf)>> {
    Ok(objects(site, recipe)?.into_iter().map(|(_, _, path)| (path.clone(), site.out().join(path))).collect())
}
