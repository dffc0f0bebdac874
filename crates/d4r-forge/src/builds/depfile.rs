//! What compilers report having read, in `make`'s syntax. Files that no other part of a key covers are added to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::recipe::Site;
use super::{cargo, inputs};
use crate::manifest::Recipe;
use crate::system::disk;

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

/// The files that the run's depfiles name: cargo's, and any `*.d` in `{out}` and `{work}`.
pub fn reported(site: &Site<'_>) -> Result<Vec<PathBuf>> {
    let mut depfiles = [disk::files_below(&site.out())?, disk::files_below(&site.work())?].concat();
    depfiles.retain(|file| file.extension().is_some_and(|ending| ending == "d"));
    if let Recipe::Cargo(recipe) = &site.component.recipe {
        depfiles.extend(cargo::depfiles(site, recipe)?);
    }
    let texts = depfiles.iter().filter_map(|file| disk::read_within(file, MOST_BYTES).ok());
    let paths: BTreeSet<String> = texts.flat_map(|text| prerequisites(&String::from_utf8_lossy(&text))).collect();
    let mut files = Vec::new();
    for path in paths.iter().map(|path| site.folder().join(path)) {
        // A build script may name a folder.
        files.extend(if path.is_dir() { disk::files_below(&path)? } else { vec![path] });
    }
    Ok(files)
}

/// Those of `files` that are neither `inputs` nor the component's own. One that was reached from the project is named
/// from there, and any other by its whole path.
pub fn beyond_key(site: &Site<'_>, inputs: &inputs::Inputs, files: &[PathBuf]) -> BTreeSet<String> {
    let project = site.project;
    let trees = site.component.sources.iter().map(|name| project.tree(name));
    let own: Vec<PathBuf> = trees.chain(["cargo", "from", "out", "work"].map(|name| project.build(name))).collect();
    let name = |file: &PathBuf| {
        // Behind a link, `..` leads elsewhere than the text says.
        let (plain, real) = (disk::normalized(file), dunce::canonicalize(file).ok().filter(|real| real.is_file())?);
        let path = if dunce::canonicalize(&plain).is_ok_and(|same| same == real) { &plain } else { &real };
        let is_own = |path: &Path| own.iter().any(|folder| path.starts_with(folder));
        let path = if is_own(path) { &real } else { path };
        let is_covered = is_own(path) || inputs.contains_key(path);
        let is_near = file.starts_with(&project.root) && !(is_own(&plain) && !real.starts_with(&project.root));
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
