//! Git's merge attributes and merge drivers: upstream's `.gitattributes`, and the user's attributes and settings.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use bstr::ByteSlice;
use d4r_patch::{Driver, Stack, Tree, TreePath};

use super::markers;
use crate::manifest::Source;
use crate::project::cache::Cache;
use crate::project::{Project, hidden};
use crate::sources::store::{self, TreeView};
use crate::system::process::Git;
use crate::system::{disk, report};

/// How one source's files merge. Nothing is looked up until both sides have changed a file.
pub struct Drivers {
    cache: Cache,
    /// The prepared tree's repository, which need not exist.
    git: PathBuf,
    upstream: TreeView,
    series: Arc<Stack<TreeView>>,
    settings: OnceLock<Settings>,
    known: Mutex<Known>,
}

/// Git's settings, by key.
pub(crate) struct Settings(BTreeMap<String, String>);

impl Settings {
    /// Those of the repository `git`. A folder that is no repository gives the user's alone.
    pub(crate) fn of(git: &Path) -> Self {
        let folder = git.ancestors().find(|folder| folder.exists()).unwrap_or(git);
        let list = Git::new(folder).and_then(|git| git.run(&["config", "--null", "--list"])).unwrap_or_default();
        let pairs = list.split_str("\0").filter_map(|item| item.split_once_str("\n"));
        // The forge itself empties `core.attributesFile` for each `git` that it starts.
        let pairs = pairs.filter(|(_, value)| !value.is_empty());
        Self(pairs.map(|(key, value)| (key.to_str_lossy().into(), value.to_str_lossy().into())).collect())
    }
}

#[derive(Default)]
struct Known {
    /// For each folder, whether its attributes may concern merging.
    folders: HashMap<Vec<u8>, bool>,
    /// The same for the user's own.
    user: Option<bool>,
    /// A repository with nothing but the attributes files, for libgit2 to read and for drivers to run in.
    scratch: Option<(git2::Repository, tempfile::TempDir)>,
}

fn concerns_merging(attributes: &[u8]) -> bool {
    attributes.contains_str("merge") || attributes.contains_str("binary")
}

impl Drivers {
    /// With the attributes of the revision `upstream`, and those that the series writes.
    pub fn new(project: &Project, source: &Source, upstream: TreeView, series: Arc<Stack<TreeView>>) -> Self {
        let (cache, git) = (project.cache.clone(), hidden::git_folder(&project.tree(&source.name)));
        Self { cache, git, upstream, series, settings: OnceLock::new(), known: Mutex::default() }
    }

    /// One of git's settings, as the prepared tree has it. Without git there are none.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.get_or_init(|| Settings::of(&self.git)).0.get(key).map(String::as_str)
    }

    /// Takes settings that have been read ahead of their use.
    pub(crate) fn learn(&self, settings: Settings) {
        self.settings.get_or_init(|| settings);
    }

    /// The user's attributes: those for all repositories, and the tree's.
    fn user_attributes(&self) -> [Vec<u8>; 2] {
        let home = std::env::home_dir().unwrap_or_default();
        let config = std::env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty());
        let global = match self.setting("core.attributesfile") {
            Some(path) => path.strip_prefix("~/").map_or_else(|| path.into(), |inside| home.join(inside)),
            None => config.map_or_else(|| home.join(".config"), PathBuf::from).join("git/attributes"),
        };
        [global, self.git.join("info/attributes")].map(|file| std::fs::read(file).unwrap_or_default())
    }

    fn scratch<'a>(&self, known: &'a mut Known) -> Result<(&'a git2::Repository, &'a Path)> {
        if known.scratch.is_none() {
            let (folder, [global, own]) = (self.cache.scratch()?, self.user_attributes());
            let git = folder.path().join(".git");
            store::init_repository(&git, "\tbare = false\n")?;
            disk::write(&git.join("global"), global)?;
            disk::write(&git.join("info/attributes"), own)?;
            git2::Config::open(&git.join("config"))?
                .set_str("core.attributesFile", &git.join("global").to_string_lossy())?;
            known.scratch = Some((store::open_repository(folder.path())?, folder));
        }
        Ok(known.scratch.as_ref().map(|(repository, folder)| (repository, folder.path())).expect("it was just made"))
    }

    fn driver(&self, path: &TreePath) -> Result<Driver> {
        let known = &mut *self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let mut is_set = *known.user.get_or_insert_with(|| concerns_merging(&self.user_attributes().concat()));
        for folder in [&b""[..]].into_iter().chain(path.folders()) {
            if !known.folders.contains_key(folder) {
                let file = [folder, if folder.is_empty() { b"" } else { b"/" }, b".gitattributes"].concat();
                let sides = [self.upstream.read(&file)?, self.series.written(&file)];
                let text = bstr::join("\n", sides.iter().flatten().map(|file| &file.content));
                if concerns_merging(&text) {
                    disk::write(&disk::join(self.scratch(known)?.1, &file)?, &text)?;
                }
                known.folders.insert(folder.to_vec(), concerns_merging(&text));
            }
            is_set |= known.folders[folder];
        }
        let flags = git2::AttrCheckFlags::FILE_THEN_INDEX | git2::AttrCheckFlags::NO_SYSTEM;
        let value = match is_set {
            true => self.scratch(known)?.0.get_attr(&path.as_bytes().to_path_lossy(), "merge", flags)?,
            false => None,
        };
        let name = match git2::AttrValue::from_string(value) {
            git2::AttrValue::False => "binary",
            git2::AttrValue::String(name) => name,
            git2::AttrValue::Unspecified => self.setting("merge.default").unwrap_or("text"),
            _ => "text",
        };
        Ok(match name {
            _ if self.setting(&format!("merge.{name}.driver")).is_some() => Driver::Program(name.to_owned()),
            "union" => Driver::Union,
            "binary" => Driver::Binary,
            _ => Driver::Text,
        })
    }

    /// Runs a driver as `gitattributes(5)` describes it.
    fn drive(&self, name: &str, path: &TreePath, texts: [&[u8]; 3]) -> Result<(bool, Vec<u8>)> {
        const FILES: [&str; 3] = [".merge_base", ".merge_upstream", ".merge_patch"];
        let known = &mut *self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = self.scratch(known)?.1;
        FILES.iter().zip(texts).try_for_each(|(file, text)| disk::write(&folder.join(file), text))?;
        let quoted = format!("'{}'", path.as_bytes().to_str_lossy().replace('\'', r"'\''"));
        let (mut line, mut template) =
            (String::new(), self.setting(&format!("merge.{name}.driver")).unwrap_or_default().chars());
        while let Some(c) = template.next() {
            match (c == '%').then(|| template.next()).flatten() {
                Some('O') => line += FILES[0],
                Some('A') => line += FILES[1],
                Some('B') => line += FILES[2],
                Some('L') => line += "7",
                Some('P') => line += &quoted,
                Some('S') => line += "pin",
                Some('X') => line += "upstream",
                Some('Y') => line += "patch",
                other => line.extend([c].into_iter().chain(other.filter(|other| *other != '%'))),
            }
        }
        // An alias has git find the shell that it would run the driver with.
        let git = Git::new(&folder.join(".git"))?.in_work_tree(folder);
        let command = git.command(&["-c", &format!("alias.d4r-forge-merge=!{line}"), "d4r-forge-merge"]);
        let output = command.stdin_null().stdout_capture().stderr_capture().run()?;
        if output.status.code().is_none_or(|code| code >= 126) {
            let said = output.stderr.to_str_lossy();
            report::warn(format_args!("the merge driver `{name}` failed on {path}: {}", said.trim()));
        }
        let text = disk::if_present(std::fs::read(folder.join(FILES[1])))?.unwrap_or_else(|| texts[1].to_vec());
        Ok((output.status.success() && markers::first_new(path.as_bytes(), &text, &texts).is_none(), text))
    }
}

impl d4r_patch::Drivers for Drivers {
    fn of(&self, path: &TreePath) -> io::Result<Driver> {
        self.driver(path).map_err(io::Error::other)
    }

    fn run(&self, name: &str, path: &TreePath, texts: [&[u8]; 3]) -> io::Result<(bool, Vec<u8>)> {
        self.drive(name, path, texts).map_err(io::Error::other)
    }
}
