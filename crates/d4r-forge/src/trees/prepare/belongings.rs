//! What removing a whole tree would destroy, beyond the work that stops `prepare`.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::repository::{self, BRANCH, DISPENSABLE, MADE_BY_A_BUILD, UPSTREAM_BRANCH};
use super::survey::Survey;
use crate::sources::store::Repository;
use crate::system::disk;

/// What a tree holds that `prepare` leaves alone, and that no build would make again.
#[derive(Default)]
pub struct Belongings {
    /// What needs the tree to stay, in words: branches, stashes, worktrees, and files that the user has excluded.
    pub anchors: Vec<String>,
    /// Leftovers that a person may have made.
    pub files: Vec<PathBuf>,
}

impl Survey {
    /// The files that are a person's now, and that the record does not vouch for.
    pub fn known(&self) -> Result<BTreeSet<Vec<u8>>> {
        let (runs, mut known) = (self.runs(), BTreeSet::from_iter(self.edited().map(Vec::from)));
        for top in &self.ignored {
            let place = disk::join(&self.root, top.strip_suffix(b"/").unwrap_or(top))?;
            if !place.join("CACHEDIR.TAG").exists() {
                let files = disk::files_below(&place).unwrap_or_default();
                let paths = files.iter().map(|file| disk::relative(&self.root, file));
                known.extend(paths.filter(|path| !self.is_made(&runs, path)));
            }
        }
        Ok(known)
    }

    /// `is_expected` says whether a recipe names a path, which shows that a build has made it.
    pub fn belongings(&self, is_expected: &dyn Fn(&[u8]) -> bool) -> Result<Belongings> {
        let mut found = Belongings::default();
        for git in self.repositories()? {
            let references = Repository::at(&git, &self.root).references()?.into_iter();
            let references = references.filter(|name| !DISPENSABLE.iter().any(|folder| name.starts_with(folder)));
            found.anchors.extend(references.filter(|name| name != BRANCH && name != UPSTREAM_BRANCH));
            for worktree in disk::children(&git.join("worktrees"))? {
                found.anchors.push(format!("the worktree {}", worktree.file_name().unwrap_or_default().display()));
            }
        }
        let runs = self.runs();
        for known in &self.record.repositories {
            let [persons, builds] = exclusions(&repository::folder(&self.root, &known.prefix)?)?;
            let is_own = |path: &&Vec<u8>| self.record.owner(path).prefix == known.prefix;
            let ignored = self.ignored.iter().map(|path| (path, false));
            for (top, is_product) in
                ignored.chain(self.products.iter().map(|path| (path, true))).filter(|it| is_own(&it.0))
            {
                let place = disk::join(&self.root, top.strip_suffix(b"/").unwrap_or(top))?;
                let is_cache = place.join("CACHEDIR.TAG").exists();
                for file in if top.ends_with(b"/") { disk::files_below(&place)? } else { vec![place] } {
                    let path = disk::relative(&self.root, &file);
                    let inside = path[known.prefix.len()..].to_path_lossy();
                    let lists = |rules: &Gitignore| rules.matched_path_or_any_parents(&inside, false).is_ignore();
                    if !self.is_made(&runs, &path) && lists(&persons) {
                        found.anchors.push(format!("excluded file: {}", path.as_bstr()));
                    } else if !self.is_made(&runs, &path)
                        // Only its time speaks for a build, and a person may have saved it just then.
                        || ((is_product || lists(&builds) || lists(&persons))
                            && !is_cache
                            && !is_expected(&path)
                            && (self.looks_like_source(&path) || is_text(&file)))
                    {
                        found.files.push(file);
                    }
                }
            }
        }
        Ok(found)
    }
}

/// The rules of a repository's `info/exclude`: the user's, and those that the forge has added for builds.
fn exclusions(git: &Path) -> Result<[Gitignore; 2]> {
    let (mut rules, mut is_ours) = ([GitignoreBuilder::new("."), GitignoreBuilder::new(".")], false);
    for line in std::fs::read(git.join("info/exclude")).unwrap_or_default().to_str_lossy().lines() {
        is_ours = line == MADE_BY_A_BUILD || (is_ours && line.starts_with('/'));
        // Git passes over a pattern that it cannot read, too.
        let _ = rules[usize::from(is_ours)].add_line(None, line);
    }
    Ok([rules[0].build()?, rules[1].build()?])
}

fn is_text(file: &Path) -> bool {
    let mut start = Vec::new();
    let read = || std::fs::File::open(file)?.take(8000).read_to_end(&mut start);
    file.is_file() && { read }().is_ok_and(|count| count > 0) && !start.contains(&0)
}
