//! GOG's installers and its Galaxy client write a registry key for each game and each add-on.

use super::Catalogue;

#[cfg(windows)]
pub fn list(catalogue: &mut Catalogue) {
    let lists = [r"SOFTWARE\WOW6432Node\GOG.com\Games", r"SOFTWARE\GOG.com\Games"];
    for games in lists.into_iter().filter_map(|key| windows_registry::LOCAL_MACHINE.open(key).ok()) {
        for game in games.keys().into_iter().flatten().filter_map(|id| games.open(id).ok()) {
            let is_add_on = game.get_string("dependsOn").is_ok_and(|id| !id.is_empty());
            if let (Ok(name), Ok(folder), false) = (game.get_string("gameName"), game.get_string("path"), is_add_on) {
                catalogue.add("GOG", &name, folder.into());
            }
        }
    }
}

#[cfg(not(windows))]
pub fn list(_: &mut Catalogue) {}
