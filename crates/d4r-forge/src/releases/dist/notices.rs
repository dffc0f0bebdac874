//! The licence texts of a dist's sources, crates and compilers' libraries, in one file. A text that several share appears once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::inventory::{Inventory, license_files};
use crate::builds::layout::DistRecord;
use crate::manifest::license::License;
use crate::system::disk::{self, At};
use crate::system::report;

#[derive(Default)]
struct Notices {
    /// A line for each source and crate.
    index: Vec<String>,
    /// Each text, and the files that hold it.
    texts: BTreeMap<String, Vec<String>>,
    without_text: Vec<String>,
}

impl Notices {
    fn add_files(&mut self, owner: String, license: Option<&License>, root: &Path, files: &[PathBuf]) -> Result<()> {
        let read = |file: &PathBuf| {
            let name = if file.starts_with(root) { disk::relative(root, file) } else { super::file_name(file).into() };
            Ok((name.as_bstr().to_string(), std::fs::read(file).at("read", file)?))
        };
        let files = files.iter().map(read).collect::<Result<Vec<_>>>()?;
        self.add(owner, license.map(|license| license.expression.as_str()), &files);
        Ok(())
    }

    fn add(&mut self, owner: String, license: Option<&str>, files: &[(String, Vec<u8>)]) {
        let license = license.unwrap_or(if files.is_empty() { "unknown" } else { "see its text" });
        let remark = if files.is_empty() { " (it comes with no licence text)" } else { "" };
        self.index.push(format!("  {owner}: {license}{remark}\n"));
        for (name, bytes) in files {
            let text = bytes.to_str_lossy().replace("\r\n", "\n");
            let text = text.trim_end().trim_start_matches('\n');
            self.texts.entry(text.into()).or_default().push(format!("{owner}, {name}"));
        }
        self.without_text.extend(files.is_empty().then_some(owner));
    }
}

/// The file's bytes; `None` if the dist holds nothing from a third party.
pub fn write(record: &DistRecord, inventory: &Inventory) -> Result<Option<Vec<u8>>> {
    let mut notices = Notices::default();
    for (name, upstream) in &inventory.upstreams {
        notices.add_files(
            format!("source {name}"),
            upstream.license.as_ref(),
            &upstream.root,
            &upstream.license_files,
        )?;
    }
    for each in inventory.crates.values().filter(|each| each.origin.is_some()) {
        let mut files = license_files(&each.folder)?;
        files.extend(each.license_file.clone().filter(|file| file.is_file() && !files.contains(file)));
        notices.add_files(
            format!("crate {} {}", each.name, each.version),
            each.license.as_ref(),
            &each.folder,
            &files,
        )?;
    }
    for runtime in &inventory.runtimes {
        notices.add(runtime.name.into(), runtime.license, &runtime.texts);
    }
    if !notices.without_text.is_empty() {
        report::warn(format_args!("there is no licence text in {}", report::some_of(&notices.without_text, 6, ", ")));
    }
    if notices.index.is_empty() {
        return Ok(None);
    }
    let mut text =
        format!("{} {} is built with the following.\n\n{}", record.name, record.version, notices.index.concat());
    let mut texts = Vec::from_iter(notices.texts);
    texts.sort_by(|a, b| a.1.cmp(&b.1));
    let rule = "=".repeat(80);
    text.extend(texts.iter().map(|(body, owners)| format!("\n{rule}\n{}\n{rule}\n\n{body}\n", owners.join("\n"))));
    Ok(Some(text.into_bytes()))
}
