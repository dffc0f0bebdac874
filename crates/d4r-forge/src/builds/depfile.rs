//! What compilers report having read, in `make`'s syntax. Files that no other part of a key covers are added to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::inputs::{self, Inputs};
use super::recipe::Site;
use super::{cargo, mentions};
use crate::manifest::Recipe;
use crate::system::{disk, report};

/// No compiler writes a larger one.
const MOST_BYTES: u64 = 16 << 20;

/// The prerequisites of each rule. Cargo escapes only spaces, and Clang and GCC also `#` and `$`.
fn prerequisites(text: &str) -> Vec<String> {
    let joined = text.replace("\r\n", "\n").replace("\\\n", " ");
    let lists = joined.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
    let words = |(_, list): (&str, &str)| -> Vec<String> {
        let unescape = |word: &str| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$");
        list.replace("\\ ", "\0").split([' ', '\t']).filter(|word| !word.is_empty()).map(unescape).collect()
    };
    lists.flat_map(words).collect()
}

/// All beyond `inputs` and the component's own folders that a run has read: what its depfiles name, and `more`.
pub fn reads(site: &Site<'_>, inputs: &Inputs, more: Vec<PathBuf>) -> Result<BTreeSet<String>> {
    let is_cargo = matches!(site.component.recipe, Recipe::Cargo(_));
    let mut files = more;
    for path in reported(site, inputs)? {
        // A build script may name a folder, or a file that is not there yet.
        if path.is_dir() {
            let walk = ignore::WalkBuilder::new(&path).standard_filters(false).build();
            files.extend(walk.flatten().map(ignore::DirEntry::into_path));
        } else if is_cargo || path.is_file() {
            files.push(path);
        }
    }
    let mut reads = beyond_key(site, inputs, &files);
    // Cargo does not report the manifest of a package that it reaches by a path.
    let sources = reads.iter().filter(|path| is_cargo && path.ends_with(".rs"));
    let sources: Vec<PathBuf> = sources.map(|path| disk::normalized(&site.project.root.join(path))).collect();
    let manifests = sources.iter().flat_map(|file| file.ancestors()).map(|above| above.join("Cargo.toml"));
    reads.extend(beyond_key(site, inputs, &Vec::from_iter(manifests.filter(|file| file.is_file()))));
    Ok(reads)
}

/// The paths that the run's depfiles name: cargo's, and any `*.d` in `{out}` and `{work}`.
fn reported(site: &Site<'_>, inputs: &Inputs) -> Result<BTreeSet<PathBuf>> {
    let mut depfiles = [disk::files_below(&site.out())?, disk::files_below(&site.work())?].concat();
    depfiles.retain(|file| file.extension().is_some_and(|ending| ending == "d"));
    if let Recipe::Cargo(recipe) = &site.component.recipe {
        depfiles.extend(cargo::depfiles(site, recipe)?);
    }
    let (here, mut paths, mut lost) = (site.folder(), BTreeSet::new(), BTreeSet::new());
    let named = mentions::words(site.component).map(|word| here.join(word)).filter(|folder| folder.is_dir());
    let others: BTreeSet<PathBuf> =
        inputs.keys().filter_map(|file| file.parent()).map(Path::to_owned).chain(named).collect();
    for depfile in depfiles {
        let names =
            prerequisites(&String::from_utf8_lossy(&disk::read_within(&depfile, MOST_BYTES).unwrap_or_default()));
        // A depfile does not say where its compiler ran. That is a folder from which all its paths lead to files.
        let fits = |base: &&Path| names.iter().all(|name| Path::new(name).is_absolute() || base.join(name).exists());
        let guesses = depfile.ancestors().skip(1).chain(others.iter().map(PathBuf::as_path));
        let mut bases: Vec<&Path> = if fits(&here.as_path()) { vec![&here] } else { guesses.filter(fits).collect() };
        if bases.is_empty() {
            lost.extend(names.iter().filter(|name| name.starts_with("..") && !here.join(name).exists()).cloned());
            bases.push(&here);
        }
        paths.extend(bases.iter().flat_map(|base| names.iter().map(|name| base.join(name))));
    }
    if !lost.is_empty() {
        let (name, lost) = (&site.component.name, report::some_of(&lost, 3, ", "));
        report::warn(format_args!(
            "{name} has read {lost} from an unknown folder; if that is yours, add it to `inputs`"
        ));
    }
    Ok(paths)
}

/// Those of `files` that are neither `inputs` nor the component's own. One that was reached from the project is named
/// from there, and any other by its whole path.
fn beyond_key(site: &Site<'_>, inputs: &Inputs, files: &[PathBuf]) -> BTreeSet<String> {
    let project = site.project;
    let trees = site.component.sources.iter().map(|name| project.tree(name));
    let own = trees.chain(["cargo", "from", "out", "work"].map(|name| project.build(name)));
    let own: Vec<PathBuf> = own.flat_map(|folder| dunce::canonicalize(&folder).into_iter().chain([folder])).collect();
    let name = |file: &PathBuf| {
        // Behind a link, `..` leads elsewhere than the text says.
        let plain = disk::normalized(file);
        let real = dunce::canonicalize(file).unwrap_or_else(|_| plain.clone());
        let path = if dunce::canonicalize(&plain).is_ok_and(|same| same == real) { &plain } else { &real };
        let is_own = |path: &Path| own.iter().any(|folder| path.starts_with(folder));
        let path = if is_own(path) { &real } else { path };
        let is_covered = is_own(path) || inputs.contains_key(path) || project.root.starts_with(path);
        let is_near = file.starts_with(&project.root) && (real.starts_with(&project.root) || !is_own(&plain));
        (!is_covered).then(|| if is_near { inputs::from_root(project, path) } else { path.display().to_string() })
    };
    files.iter().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_continued_lines_are_read() {
        let text = "C:\\o\\ ut.o: a\\ b.c \\\r\n  C:\\inc\\x.h $$y\\#.h\nx.h:\n# env-dep:A=b: c\nother: z\n";
        assert_eq!(prerequisites(text), ["a b.c", "C:\\inc\\x.h", "$y#.h", "z"]);
    }
}
