//! Checks `[component.NAME]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use toml::Spanned;

use super::check::{components, each, inner_path, key, name, only, reference, required, string};
use super::diagnostic::{Checked, Problem};
use super::glob::is_pattern;
use super::raw::{self, Kind, Text};
use super::{CargoRecipe, Component, HipRecipe, Manifest, Placeholder, Recipe, Template};
use crate::system::error::suggestion;

const HOSTS: [&str; 3] = ["linux", "macos", "windows"];

pub(super) fn check(owner: &Text, raw: &raw::Component, manifest: &raw::Manifest) -> Checked<Component> {
    let template = |text: &Text| template(text, raw.kind, manifest);
    let env = raw.env.iter().map(|(name, value)| Ok((variable(name)?, template(value)?)));
    let outputs = raw.outputs.iter().map(|(path, file)| {
        check_leading_placeholder(file)?;
        Ok((dist_path(path)?, template(file)?))
    });
    let needs = components(raw.needs.as_ref().map_or(&[], |needs| needs.get_ref()), Some(owner), manifest)?;
    let mut component = Component {
        name: owner.get_ref().clone(),
        recipe: recipe(owner, raw, &template)?,
        source: raw.source.as_ref().map(|source| reference(source, "source", &manifest.source)).transpose()?,
        sources: BTreeSet::new(),
        needs: needs.into_iter().collect(),
        inputs: raw.inputs.is_some().then(|| each(&raw.inputs, text)).transpose()?,
        tools: each(&raw.tools, text)?,
        env: env.collect::<Checked<_>>()?,
        pass_env: each(&raw.pass_env, variable)?,
        hosts: each(&raw.hosts, host)?,
        outputs: outputs.collect::<Checked<_>>()?,
    };
    let (mut sources, mut needs) = (BTreeSet::from_iter(component.source.clone()), component.needs.clone());
    for placeholder in component.templates().flat_map(Template::placeholders) {
        match placeholder {
            Placeholder::Source(name) => sources.insert(name.to_owned()),
            Placeholder::From(name) => needs.insert(name.to_owned()),
            _ => continue,
        };
    }
    (component.sources, component.needs) = (sources, needs);
    Ok(component)
}

fn recipe(owner: &Text, raw: &raw::Component, template: &dyn Fn(&Text) -> Checked<Template>) -> Checked<Recipe> {
    let keys = [
        key("run", &raw.run),
        key("package", &raw.package),
        key("packages", &raw.packages),
        key("target", &raw.target),
        key("cargo-profile", &raw.cargo_profile),
        key("args", &raw.args),
        key("rustflags", &raw.rustflags),
        key("compiler", &raw.compiler),
        key("kernels", &raw.kernels),
        key("targets", &raw.targets),
        key("include", &raw.include),
        key("flags", &raw.flags),
        key("folder", &raw.folder),
    ];
    Ok(match raw.kind {
        Kind::Command => {
            only(&keys, &["run"], "a command component")?;
            let run = required(&raw.run, "run", owner, "add argument lists, such as `run = [[\"make\", \"all\"]]`")?;
            let commands = run.get_ref().iter().map(|command| match command.get_ref().as_slice() {
                [] => Err(Problem::at(command, "this command names no program")),
                words => words.iter().map(template).collect(),
            });
            Recipe::Command(commands.collect::<Checked<_>>()?)
        }
        Kind::Cargo => {
            only(&keys, &["package", "packages", "target", "cargo-profile", "args", "rustflags"], "a cargo component")?;
            // They are arguments like any other, and all that reads the recipe finds them there.
            let packages: Vec<String> = each(&raw.packages, name)?;
            let packages = packages.into_iter().flat_map(|package| ["--package".to_owned(), package]).map(Template);
            let name = |text: &Option<Text>| text.as_ref().map(name).transpose();
            Recipe::Cargo(CargoRecipe {
                package: name(&raw.package)?,
                target: name(&raw.target)?,
                profile: name(&raw.cargo_profile)?.unwrap_or_else(|| "release".into()),
                args: packages.chain(each::<_, Vec<_>>(&raw.args, template)?).collect(),
                rustflags: each(&raw.rustflags, template)?,
            })
        }
        Kind::Hip => {
            only(&keys, &["compiler", "kernels", "targets", "include", "flags", "folder"], "a hip component")?;
            required(&raw.targets, "targets", owner, "add GPU targets, such as `targets = [\"gfx1201\"]`")?;
            let mut kernels = BTreeMap::new();
            for file in required(&raw.kernels, "kernels", owner, "list the `.hip` files")?.get_ref() {
                let stem = Path::new(file.get_ref()).file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let name = if is_pattern(file.get_ref()) { file.get_ref().clone() } else { stem.clone() };
                if let Some(other) = kernels.insert(name, inner_path(file)?) {
                    return Err(Problem::at(file, format!("this and `{other}` both give {stem}.hsaco")));
                }
            }
            let folder = raw.folder.clone().unwrap_or_else(|| Spanned::new(owner.span(), "kernels/{target}".into()));
            if !folder.get_ref().contains("{target}") {
                return Err(Problem::at(&folder, "`folder` must hold `{target}`, to keep the targets apart"));
            }
            Recipe::Hip(HipRecipe {
                compiler: string(&raw.compiler).unwrap_or_else(|| "clang".into()),
                kernels,
                targets: each(&raw.targets, name)?,
                include: each(&raw.include, text)?,
                flags: each(&raw.flags, template)?,
                folder: Template(dist_path(&folder)?),
            })
        }
        Kind::Files => {
            only(&keys, &[], "a files component")?;
            Recipe::Files
        }
    })
}

fn template(text: &Text, kind: Kind, manifest: &raw::Manifest) -> Checked<Template> {
    let template = Template(text.get_ref().clone());
    let named = |name: &str| Spanned::new(text.span(), name.to_owned());
    for placeholder in template.placeholders() {
        match placeholder {
            Placeholder::Source(name) => drop(reference(&named(name), "source", &manifest.source)?),
            Placeholder::From(name) => drop(reference(&named(name), "component", &manifest.component)?),
            Placeholder::Artifacts if kind != Kind::Cargo => {
                return Err(Problem::at(text, "only a cargo component has `{artifacts}`"));
            }
            Placeholder::Target if kind != Kind::Hip => {
                return Err(Problem::at(text, "only a hip component has `{target}`"));
            }
            _ => {}
        }
    }
    Ok(template)
}

/// Arguments may hold any braces, but an output that starts with some meant a placeholder.
fn check_leading_placeholder(file: &Text) -> Checked<()> {
    let leading = file.get_ref().strip_prefix('{').and_then(|rest| rest.split_once('}'));
    match leading {
        Some((name, _)) if Template(format!("{{{name}}}")).placeholders().next().is_none() => {
            Err(Problem::at(file, format!("unknown placeholder `{{{name}}}`"))
                .hint(suggestion(name, Placeholder::NAMES)))
        }
        _ => Ok(()),
    }
}

fn dist_path(text: &Text) -> Checked<String> {
    let path = inner_path(text)?;
    let is_place = |part| !matches!(part, Placeholder::Exe | Placeholder::Target);
    if Template(path.clone()).placeholders().any(is_place) {
        return Err(Problem::at(text, "a path in the dist is relative to the dist, and may hold only `{exe}`"));
    }
    super::reserved::check_path(&path).map_err(|reason| Problem::at(text, reason))?;
    Ok(path)
}

fn text(text: &Text) -> Checked<String> {
    match text.get_ref().as_str() {
        "" => Err(Problem::at(text, "this must not be empty")),
        value => Ok(value.to_owned()),
    }
}

fn variable(name: &Text) -> Checked<String> {
    if name.get_ref().contains(['=', '\0']) {
        return Err(Problem::at(name, "this is not the name of a variable"));
    }
    text(name)
}

fn host(name: &Text) -> Checked<String> {
    if !HOSTS.contains(&name.get_ref().as_str()) {
        return Err(Problem::at(name, "unknown host").hint(suggestion(name.get_ref(), HOSTS)));
    }
    text(name)
}

/// Refuses a component that needs itself, by any route.
pub(super) fn check_cycle(start: &Text, manifest: &Manifest) -> Checked<()> {
    let mut seen = BTreeSet::new();
    let mut routes = vec![vec![start.get_ref().as_str()]];
    while let Some(route) = routes.pop() {
        for need in &manifest.components[route[route.len() - 1]].needs {
            let longer = [route.as_slice(), &[need.as_str()]].concat();
            if need == start.get_ref() {
                return Err(Problem::at(start, format!("these components need each other: {}", longer.join(" -> "))));
            }
            if seen.insert(need) {
                routes.push(longer);
            }
        }
    }
    Ok(())
}
