//! The files and folders that a recipe's own words point to.

use std::path::{Path, PathBuf};

use super::globs::Pattern;
use super::recipe;
use crate::manifest::{Component, Manifest, Placeholder, Recipe, Template};
use crate::project::{Project, own_build_names};
use crate::system::disk;

/// Marks where a path from the manifest's folder starts. No argument can hold it.
const START: char = '\0';
/// Stands for what is not known before the run.
const UNKNOWN: &str = "$";

/// What a recipe points to outside its trees.
#[derive(Default)]
pub struct Mentions {
    /// Files and folders that exist.
    pub paths: Vec<PathBuf>,
    /// Whether it points to the project's folder as a whole.
    pub has_root: bool,
    /// Places that the forge itself writes to, and that so cannot be in a key.
    pub outside_key: Vec<PathBuf>,
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || "\"';:,()<>|&".contains(c)
}

/// Reads the component's arguments, variables and outputs.
pub fn of(project: &Project, component: &Component) -> Mentions {
    let (folder, mut found) = (recipe::folder(project, component), Mentions::default());
    let no_target = [String::new()];
    let targets = if let Recipe::Hip(hip) = &component.recipe { &hip.targets[..] } else { &no_target };
    let mut previous = String::new();
    for (template, target) in component.templates().flat_map(|it| targets.iter().map(move |target| (it, target))) {
        let text = fill(project, component, template, target);
        for rest in text.split(START).skip(1) {
            // The path may be the whole argument, or one word of a script: in quotes, or with a part in quotes.
            let unquoted = rest.replace(['"', '\''], "");
            let quoted = rest.split_once(['"', '\'']).filter(|(_, after)| after.chars().next().is_none_or(ends_word));
            let word = quoted.map_or_else(|| unquoted.split(ends_word).next().unwrap_or_default(), |(word, _)| word);
            for written in [rest, word, word.split(ends_word).next().unwrap_or(word)] {
                let pattern =
                    written.find(['*', '?', '[', '{', '$', '`']).filter(|_| !project.root.join(written).exists());
                let fixed = pattern.map_or(written, |at| &written[..written[..at].rfind('/').unwrap_or(at)]);
                found.add(project, component, &project.root.join(fixed));
            }
        }
        // Any other word that names a file from where the component runs, alone or after an option.
        let is_output = component.outputs.values().any(|output| std::ptr::eq(output, template));
        let after = |option: &&str| if previous == *option { Some(&text[..]) } else { text.strip_prefix(option) };
        let after_option = ["@", "-I", "-L", "-isystem", "-iquote", "-idirafter"].iter().filter_map(after);
        for word in [&text[..]].into_iter().chain(text.split_once('=').map(|(_, value)| value)) {
            if is_output && matches!(component.recipe, Recipe::Files) {
                let copied = Pattern::new(project, &folder.join(word)).matches();
                copied.iter().for_each(|path| found.add(project, component, path));
            } else if Path::new(word).is_relative() && folder.join(word).is_file() {
                found.add(project, component, &folder.join(word));
            }
        }
        for word in after_option.filter(|word| !word.is_empty() && Path::new(word).is_relative()) {
            found.add(project, component, &folder.join(word));
        }
        previous = text;
    }
    found
}

/// The files and folders among the project's own that a command says it makes.
pub fn outputs(project: &Project, component: &Component) -> Vec<PathBuf> {
    let outputs = component.outputs.values().filter(|_| matches!(component.recipe, Recipe::Command(_)));
    let place = |text: String| match text.strip_prefix(START) {
        Some(rest) => project.root.join(rest),
        None => recipe::folder(project, component).join(text),
    };
    let paths =
        outputs.flat_map(|output| Pattern::new(project, &place(fill(project, component, output, ""))).matches());
    paths.map(|path| disk::normalized(&path)).collect()
}

/// The component's arguments, and the words of those that are scripts.
pub fn words(component: &Component) -> impl Iterator<Item = &str> {
    let texts = component.templates().map(|template| template.0.as_str());
    texts.flat_map(|text| text.split(|c| ends_word(c) || c == '=').chain([text]))
}

fn fill(project: &Project, component: &Component, template: &Template, target: &str) -> String {
    let from_root = |folder: PathBuf| format!("{START}./{}", project.show(&folder)).trim_end_matches('/').to_owned();
    let value = |placeholder: Placeholder<'_>| match placeholder {
        Placeholder::Root => from_root(project.root.clone()),
        Placeholder::Here => from_root(recipe::folder(project, component)),
        Placeholder::Source(name) => from_root(project.tree(name)),
        Placeholder::Exe => recipe::exe(component).to_owned(),
        Placeholder::Target => target.to_owned(),
        _ => UNKNOWN.to_owned(),
    };
    template.fill(|placeholder| value(placeholder).into()).to_string_lossy().into_owned()
}

impl Mentions {
    fn add(&mut self, project: &Project, component: &Component, path: &Path) {
        let path = disk::normalized(path);
        let is_in_its_trees = component.sources.iter().any(|name| path.starts_with(project.tree(name)));
        let dists = project.manifest.profiles.keys().map(|name| project.dist(name));
        if path == project.root {
            self.has_root = true;
        } else if is_in_its_trees || !path.exists() {
        } else if own_build_names().map(|name| project.build(name)).chain(dists).any(|ours| path.starts_with(ours))
            || project.root.starts_with(&path)
        {
            self.outside_key.push(path);
        } else {
            self.paths.push(path);
        }
    }
}

/// Whether one of the component's words, or the last part of a path among them, is `name`.
pub fn has_word(component: &Component, name: &[u8]) -> bool {
    let texts = component.templates().map(|template| &template.0).chain(&component.tools);
    texts.flat_map(|text| text.split(|c| ends_word(c) || "/\\=`".contains(c))).any(|word| word.as_bytes() == name)
}

/// Whether a recipe names the file at this `/`-separated path. If it appears in a run, that run has then made it.
pub fn is_expected(manifest: &Manifest, path: &[u8]) -> bool {
    let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or(path);
    name == b"Cargo.lock" || manifest.components.values().any(|component| has_word(component, name))
}
