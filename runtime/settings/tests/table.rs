//! The table is the one place for the settings: the manual agrees with it, and no code has a variable that it lacks.
#![cfg(not(windows))]

use std::fs;
use std::path::{Path, PathBuf};

use d4r_settings::{TABLE, variable};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Each `D4R_` name in the Rust files below a folder, tests aside.
fn names_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut names = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("tests") {
            names.extend(names_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            names.extend(words.filter(|word| word.starts_with("D4R_")).map(|word| (word.into(), path.clone())));
        }
    }
    names
}

#[test]
fn the_manual_has_every_row_and_no_other() {
    let page = fs::read_to_string(in_repository("docs/contributors/settings.md")).unwrap();
    let tables = page.split("## How an installation").next().unwrap();
    let rows = TABLE.iter().map(|row| match row.key {
        Some(key) => {
            format!("| `[{}] {}` | `{}` | `{}` | {} |", key.section, key.name, key.default, row.variable, row.help)
        }
        None => format!("| `{}` | {} |", row.variable, row.help),
    });
    assert_eq!(Vec::from_iter(tables.lines().filter(|line| line.starts_with("| `"))), Vec::from_iter(rows));
}

#[test]
fn the_code_names_no_variable_that_the_table_lacks() {
    let mut names = ["d4r-shim", "runtime"].map(|folder| names_in(&in_repository(folder))).concat();
    assert!(names.len() > TABLE.len());
    names
        .retain(|(name, _)| TABLE.iter().all(|row| row.variable != name) && !name.starts_with(variable::DOCTOR_PREFIX));
    assert_eq!(names, []);
}
