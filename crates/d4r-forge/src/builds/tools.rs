//! The programs that a component runs: whether they exist, and which versions they are.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::memo::Memo;
use super::recipe::{self, Site};
use super::{cargo, environment};
use crate::manifest::{Component, Placeholder, Recipe};
use crate::project::{Project, hidden};
use crate::system::digest::Sha256;
use crate::system::process::{self, Environment};

/// Programs that stand in for others, so that the file stays the same while the version changes.
const LAUNCHERS: [&str; 6] = ["cargo", "rustc", "rustup", "ccache", "sccache", "mise"];
const VERSION_TIME_LIMIT: Duration = Duration::from_secs(10);

/// A program, as it is installed here.
pub struct Tool {
    /// The first line of its answer to `--version`.
    pub version: String,
    /// Changes when the program or its answer does.
    pub identity: Sha256,
    /// Whether the recipe names it or always runs it.
    pub is_certain: bool,
}

/// The programs that the component takes from the machine. One in its tree or among its outputs is no tool.
fn names(component: &Component) -> BTreeSet<String> {
    let mut names = BTreeSet::from_iter(component.tools.iter().cloned());
    match &component.recipe {
        Recipe::Command(run) => {
            let programs =
                run.iter().map(|command| &command[0]).filter(|program| program.placeholders().next().is_none());
            let is_installed = |name: &&String| !name.contains(['/', '\\']) || Path::new(name).is_absolute();
            names.extend(programs.map(|program| &program.0).filter(is_installed).cloned());
        }
        Recipe::Cargo(recipe) => {
            names.extend(["cargo", "rustc"].into_iter().chain(cargo::linker(recipe)).map(String::from))
        }
        Recipe::Hip(hip) => names.extend([hip.compiler.clone()]),
        Recipe::Files => {}
    }
    names
}

/// Finds a program as a child in `folder` with this PATH would.
pub fn locate(program: impl AsRef<std::ffi::OsStr>, path: Option<&OsString>, folder: &Path) -> Option<PathBuf> {
    which::which_in(program, path, folder).ok()
}

fn find(project: &Project, component: &Component, name: &str) -> Option<PathBuf> {
    locate(name, recipe::search_path(project, component).as_ref(), &project.root)
}

/// What the component needs and this machine lacks.
pub fn missing(project: &Project, component: &Component) -> Vec<String> {
    // A PATH that leads into a prepared tree or a need's outputs can be judged only once those exist.
    if component.env.get("PATH").is_some_and(|path| path.placeholders().any(|part| !recipe::is_known_early(part))) {
        return Vec::new();
    }
    let absent = names(component).into_iter().filter(|name| find(project, component, name).is_none());
    let mut missing: Vec<String> = absent.map(|name| format!("`{name}`, which is not on PATH")).collect();
    if let (Recipe::Cargo(recipe), Some(rustc)) = (&component.recipe, find(project, component, "rustc")) {
        missing.extend(cargo::missing_target(&rustc, &project.root, recipe));
    }
    missing
}

/// Each of the component's tools, as it answers in the component's own environment and folder.
pub fn identify(site: &Site<'_>, epoch: i64, memo: &Memo) -> Result<BTreeMap<String, Tool>> {
    let (project, component, environment) = (site.project, site.component, site.environment(epoch));
    let (certain, mut tools) = (names(component), BTreeMap::new());
    // Build scripts compile C with it, and rustc links with it.
    let likely = matches!(component.recipe, Recipe::Cargo(_)).then(|| "cc".to_owned());
    for name in certain.iter().cloned().chain(likely) {
        let is_own = |program: &PathBuf| ["src", "work", "out"].iter().any(|it| program.starts_with(project.build(it)));
        let program = locate(&name, environment::path(&environment), &site.folder());
        let Some(program) = program.filter(|program| !is_own(program)) else { continue };
        let real = dunce::canonicalize(&program).unwrap_or_else(|_| program.clone());
        let is_launcher =
            |path: &Path| LAUNCHERS.iter().any(|launcher| path.file_stem().is_some_and(|stem| stem == *launcher));
        let ask = || ask_version(&program, scratch(site)?.path(), &environment);
        let answer = if is_launcher(&program) || is_launcher(&real) {
            ask_version(&program, &site.folder(), &environment)?
        } else if is_script(&real) || !component.env.is_empty() || !component.pass_env.is_empty() {
            ask()?
        } else {
            memo.version(&program, ask)?
        };
        let (hash, answer) = (memo.hash(&real)?, answer.replace(&*project.root.to_string_lossy(), "."));
        let version = answer.lines().map(str::trim).find(|line| !line.is_empty());
        let version = version.map_or_else(|| format!("sha256:{hash}"), str::to_owned);
        let (identity, is_certain) = (Sha256::of(format!("{hash} {answer}")), certain.contains(&name));
        tools.insert(name, Tool { identity, version, is_certain });
    }
    Ok(tools)
}

/// What a tool prints for these arguments, in the component's folder and with its variables.
pub fn ask(project: &Project, component: &Component, name: &str, arguments: &[&str]) -> Option<String> {
    let (needs, mut component) = (BTreeMap::new(), component.clone());
    component.env.retain(|_, value| !value.placeholders().any(|part| matches!(part, Placeholder::From(_))));
    let site = Site::new(project, &component, &needs, 1);
    let environment = site.environment(0);
    let program = locate(name, environment::path(&environment), &site.folder())?;
    let answer =
        process::capture(&process::command(&program, arguments).dir(site.folder()).full_env(environment), name);
    Some(String::from_utf8_lossy(&answer.ok()?).trim().to_owned())
}

/// A folder to ask in, as a script may ignore `--version` and do its work. It lies below the component's own where it
/// can, since version managers look upward for their settings.
fn scratch(site: &Site<'_>) -> std::io::Result<tempfile::TempDir> {
    let below = match site.component.source {
        Some(_) => hidden::git_folder(&site.folder()).join("d4r-forge"),
        None => site.project.build(""),
    };
    tempfile::tempdir_in(below).or_else(|_| tempfile::tempdir())
}

fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && &start == b"#!"
}

/// The program's answer to `--version`; nothing if it does not know that option.
fn ask_version(program: &Path, folder: &Path, environment: &Environment) -> Result<String> {
    let command = process::command(program, ["--version"]).dir(folder).full_env(environment);
    let child = command.stderr_to_stdout().stdout_capture().start();
    let child = child.with_context(|| format!("cannot start {}", program.display()))?;
    match child.wait_timeout(VERSION_TIME_LIMIT)? {
        Some(output) if output.status.success() => {
            // rustup says what it is doing before the tool answers.
            let lines = String::from_utf8_lossy(&output.stdout);
            let lines = lines.replace(&*folder.to_string_lossy(), ".");
            Ok(lines.lines().filter(|line| !line.starts_with("info: ")).take(8).collect::<Vec<_>>().join("\n"))
        }
        _ => child.kill().map(|()| String::new()).map_err(Into::into),
    }
}
