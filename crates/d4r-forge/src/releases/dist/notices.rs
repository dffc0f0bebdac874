//! The licence texts of a dist's sources and crates, in one file. A text that several share appears once.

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
    fn add(&mut self, owner: String, license: Option<&License>, root: &Path, files: &[PathBuf]) -> Result<()> {
        let license = license.map_or(if files.is_empty() { "unknown" } else { "see its text" }, |it| &it.expression);
        let remark = if files.is_empty() { " (it comes with no licence text)" } else { "" };
        self.index.push(format!("  {owner}: {license}{remark}\n"));
        for file in files {
            let text = std::fs::read(file).at("read", file)?.to_str_lossy().replace("\r\n", "\n");
            let name = if file.starts_with(root) { disk::relative(root, file) } else { super::file_name(file).into() };
            self.texts.entry(text.trim_end().into()).or_default().push(format!("{owner}, {}", name.as_bstr()));
        }
        self.without_text.extend(files.is_empty().then_some(owner));
        Ok(())
    }
}

/// The file's bytes; `None` if the dist holds nothing from a third party.
pub fn write(record: &DistRecord, inventory: &Inventory) -> Result<Option<Vec<u8>>> {
    let mut notices = Notices::default();
    for (name, upstream) in &inventory.upstreams {
        notices.add(format!("source {name}"), upstream.license.as_ref(), &upstream.root, &upstream.license_files)?;
    }
    for each in inventory.crates.values().filter(|each| each.origin.is_some()) {
        let mut files = license_files(&each.folder)?;
        files.extend(each.license_file.clone().filter(|file| file.is_file() && !files.contains(file)));
        notices.add(format!("crate {} {}", each.name, each.version), each.license.as_ref(), &each.folder, &files)?;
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
