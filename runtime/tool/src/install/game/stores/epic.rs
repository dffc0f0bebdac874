//! Epic's launcher keeps a JSON file for each game and each add-on.

use std::path::PathBuf;

use serde::Deserialize;

use super::Catalogue;
use crate::files::{entries, folded_name, in_any_case, path_in};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Item {
    display_name: String,
    install_location: PathBuf,
    #[serde(default)]
    app_name: String,
    /// For an add-on, its game's `AppName`.
    #[serde(default)]
    main_game_app_name: String,
    #[serde(default, rename = "bIsIncompleteInstall")]
    is_incomplete: bool,
}

pub fn list(catalogue: &mut Catalogue) {
    let folder = path_in("ProgramData").and_then(|data| in_any_case(&data, "Epic/EpicGamesLauncher/Data/Manifests"));
    for file in folder.iter().flat_map(|folder| entries(folder)).filter(|file| folded_name(file).ends_with(".item")) {
        let item =
            catalogue.record(&file, |text| serde_json::from_str::<Item>(text).map_err(|error| error.to_string()));
        let is_game = |item: &Item| item.main_game_app_name.is_empty() || item.main_game_app_name == item.app_name;
        if let Some(item) = item.filter(|item| is_game(item) && !item.is_incomplete) {
            catalogue.add("Epic", &item.display_name, item.install_location);
        }
    }
}
