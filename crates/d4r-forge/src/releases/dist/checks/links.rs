//! Whether each program and library will load: its imports can be met, and its declared exports exist.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::builds::layout::DistRecord;
use crate::manifest::Profile;
use crate::manifest::release::Rules;
use crate::releases::dist::binary::{Binary, Links};

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The problems with the dist in `folder`.
pub fn check(rules: &Rules, profile: &Profile, folder: &Path, record: &DistRecord) -> Result<Vec<String>> {
    let declared: Vec<_> = profile.components.iter().flat_map(|component| &rules.exports[component]).collect();
    let mut problems = Vec::new();
    let mut binaries: BTreeMap<&str, (bool, Links)> = BTreeMap::new();
    let is_wanted = |path: &String| rules.system_libraries.is_some() || declared.iter().any(|(file, _)| *file == path);
    for path in record.files.iter().map(|file| &file.path).filter(|path| is_wanted(path)) {
        match Binary::open(&folder.join(path))?.map(|binary| (binary.is_pe, binary.links())) {
            Some((is_pe, Ok(links))) => drop(binaries.insert(path, (is_pe, links))),
            Some((_, Err(error))) => problems.push(format!("{path}: cannot be read: {error:#}")),
            None if [".dll", ".exe"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending)) => {
                problems.push(format!("{path}: is not a Windows program or library"));
            }
            None => {}
        }
    }
    for (path, symbols) in declared {
        match binaries.get(path.as_str()) {
            Some((_, links)) => {
                let missing = symbols.iter().filter(|symbol| !links.exports.contains(*symbol));
                problems.extend(missing.map(|symbol| format!("{path}: does not export {symbol}")));
            }
            None => problems.push(format!("{path}: has declared exports, but the dist has no such library")),
        }
    }
    let Some(system) = &rules.system_libraries else { return Ok(problems) };
    for (path, (is_pe, links)) in &binaries {
        for library in links.libraries.iter().filter(|library| !system.matches(library)) {
            let is_named = |other: &str| if *is_pe { other.eq_ignore_ascii_case(library) } else { other == library };
            let shipped: Vec<&Links> =
                binaries.iter().filter(|(other, _)| is_named(base_name(other))).map(|(_, (_, links))| links).collect();
            if shipped.is_empty() {
                problems.push(format!("{path}: imports {library}, which is neither in the dist nor a system library"));
                continue;
            }
            let taken = links.imports.iter().filter(|(from, _)| from == library).map(|(_, symbol)| symbol);
            let missing = taken.filter(|symbol| !shipped.iter().any(|links| links.exports.contains(*symbol)));
            problems
                .extend(missing.map(|symbol| format!("{path}: imports {symbol}, which the dist's {library} lacks")));
        }
    }
    Ok(problems)
}
