//! Whether each GPU gets all of its kernels, and no other GPU's.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::builds::layout::DistRecord;
use crate::manifest::Profile;
use crate::manifest::release::{CodeObjects, Rules};
use crate::releases::dist::binary::{gpu_target, is_gpu_target};

/// The problems with the dist in `folder`.
pub fn check(rules: &Rules, profile: &Profile, folder: &Path, record: &DistRecord) -> Result<Vec<String>> {
    let applies = |set: &&CodeObjects| set.profiles.is_empty() || set.profiles.contains(&profile.name);
    let sets: Vec<&CodeObjects> = rules.code_objects.iter().filter(applies).collect();
    let paths: BTreeSet<&str> = record.files.iter().map(|file| file.path.as_str()).collect();
    let mut problems = BTreeSet::new();
    for path in &paths {
        let declared = sets.iter().find_map(|set| {
            set.targets.iter().find_map(|(target, folder)| Some((target.as_str(), set, path.strip_prefix(folder)?)))
        });
        let named = path.rsplit('/').skip(1).find(|folder| is_gpu_target(folder));
        let Some(expected) = declared.map(|(target, ..)| target).or(named) else { continue };
        let is_kernel = path.ends_with(".hsaco") || declared.is_some_and(|(_, set, name)| set.kernels.matches(name));
        match gpu_target(&folder.join(path))? {
            Some(found) if found != expected => {
                problems.insert(format!("{path}: is built for {found}, but lies in the folder of {expected}"))
            }
            None if is_kernel => problems.insert(format!("{path}: is not an AMD GPU code object")),
            _ => continue,
        };
    }
    for set in sets {
        let below =
            set.targets.values().flat_map(|folder| paths.iter().filter_map(move |path| path.strip_prefix(folder)));
        let kernels: BTreeSet<&str> = below.filter(|name| set.kernels.matches(name)).collect();
        let matched: BTreeSet<usize> = kernels.iter().flat_map(|name| set.kernels.matching(name)).collect();
        let unmatched = set.kernels.patterns.iter().enumerate().filter(|(index, _)| !matched.contains(index));
        for name in kernels.iter().copied().chain(unmatched.map(|(_, pattern)| pattern.as_str())) {
            let lacking = set.targets.iter().filter(|(_, folder)| !paths.contains(&*format!("{folder}{name}")));
            problems
                .extend(lacking.map(|(target, folder)| format!("{folder}{name}: is missing, and {target} needs it")));
        }
    }
    Ok(problems.into_iter().collect())
}
