//! A run's `{out}`. Its name stays the same, as linkers and configured `{work}` folders remember it.
//!
//! If a run's keeper is killed too, a process may live on that knows the name. So after a run that was cut short, the
//! next one that could give a clean result takes a new name.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::recipe::Site;
use crate::system::disk;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Naming {
    generation: u32,
    /// Whether a run with this name has not been seen to end.
    is_in_use: bool,
}

/// An empty folder for one run. Dropping this says that the run has ended.
pub struct Out {
    pub path: PathBuf,
    last: PathBuf,
    file: PathBuf,
    naming: Naming,
}

impl Out {
    pub fn new(site: &Site<'_>) -> Result<Self> {
        let (last, file) = (site.last_out(), site.project.build("runs").join(format!("{}#out", site.component.name)));
        let path = |naming: Naming| match naming.generation {
            0 => last.clone(),
            number => disk::with_suffix(&last, &format!("@{number}")),
        };
        let mut naming: Naming = disk::read_json(&file).unwrap_or_default();
        disk::remove(&path(naming)).and_then(|()| disk::remove(&last))?;
        if naming.is_in_use && disk::children(&site.work())?.is_empty() {
            naming = Naming { generation: naming.generation + 1, is_in_use: false };
        }
        disk::write_json(&file, &Naming { is_in_use: true, ..naming })?;
        disk::make_folder(&path(naming))?;
        Ok(Self { path: path(naming), last, file, naming })
    }
}

impl Drop for Out {
    fn drop(&mut self) {
        let _ = disk::rename(&self.path, &self.last);
        let _ = disk::write_json(&self.file, &self.naming);
    }
}
