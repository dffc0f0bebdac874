//! Steam lists its libraries in `libraryfolders.vdf`, and each library has an `appmanifest_ID.acf` for each game.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use steam_vdf_parser::{Obj, Value};

use super::Catalogue;
use crate::files::{entries, folded_name, in_any_case, path_in};

#[cfg(windows)]
fn roots() -> Vec<PathBuf> {
    use windows_registry::{CURRENT_USER, LOCAL_MACHINE};

    let keys = [
        (CURRENT_USER, r"Software\Valve\Steam", "SteamPath"),
        (LOCAL_MACHINE, r"SOFTWARE\WOW6432Node\Valve\Steam", "InstallPath"),
    ];
    let named = keys.into_iter().filter_map(|(hive, key, name)| hive.open(key).ok()?.get_string(name).ok());
    named.map(PathBuf::from).chain(path_in("ProgramFiles(x86)").map(|folder| folder.join("Steam"))).collect()
}

#[cfg(not(windows))]
fn roots() -> Vec<PathBuf> {
    let usual =
        [".steam/steam", ".steam/root", ".local/share/Steam", ".var/app/com.valvesoftware.Steam/.local/share/Steam"];
    let in_home = usual.into_iter().filter_map(|folder| Some(path_in("HOME")?.join(folder)));
    in_home.chain(path_in("XDG_DATA_HOME").map(|folder| folder.join("Steam"))).collect()
}

/// Gives the top object of a file in Valve's KeyValues format to `read`.
fn with_object<T>(text: &str, read: impl FnOnce(&Obj) -> Option<T>) -> Result<T, String> {
    let file = steam_vdf_parser::parse_text(text).map_err(|_| "it is not in Steam's format")?;
    file.as_obj().and_then(read).ok_or_else(|| "it lacks a key that Steam writes".into())
}

/// Keys ignore case.
fn text<'a>(object: &'a Obj, key: &str) -> Option<&'a str> {
    object.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1.as_str()
}

/// Under a number, a library is its path in the old format, and an object in the new.
fn libraries(list: &Obj) -> Vec<PathBuf> {
    let numbered = list.iter().filter(|(key, _)| key.parse::<u32>().is_ok()).map(|(_, value)| value);
    let path = |value: &Value| value.as_str().or_else(|| text(value.as_obj()?, "path")).map(PathBuf::from);
    numbered.filter_map(path).collect()
}

fn list_library(apps: &Path, catalogue: &mut Catalogue) {
    let is_manifest = |name: String| name.starts_with("appmanifest_") && name.ends_with(".acf");
    for manifest in entries(apps).into_iter().filter(|file| is_manifest(folded_name(file))) {
        let names = |app: &Obj| {
            let folder = text(app, "installdir")?;
            Some([text(app, "name").unwrap_or(folder).to_owned(), folder.to_owned()])
        };
        if let Some([name, folder]) = catalogue.record(&manifest, |text| with_object(text, names))
            && let Some(folder) = in_any_case(apps, &format!("common/{}", folder.replace('\\', "/")))
        {
            catalogue.add("Steam", &name, folder);
        }
    }
}

pub fn list(catalogue: &mut Catalogue) {
    let mut seen = BTreeSet::new();
    let mut is_new = |path: &PathBuf| path.canonicalize().is_ok_and(|real| seen.insert(real));
    for root in roots() {
        let lists = ["steamapps", "config"].map(|folder| in_any_case(&root, &format!("{folder}/libraryfolders.vdf")));
        let mut folders = vec![root];
        for list in lists.into_iter().flatten().filter(&mut is_new) {
            let read = |text: &str| with_object(text, |list| Some(libraries(list)));
            folders.extend(catalogue.record(&list, read).unwrap_or_default());
        }
        for apps in folders.iter().filter_map(|folder| in_any_case(folder, "steamapps")).filter(&mut is_new) {
            list_library(&apps, catalogue);
        }
    }
}
