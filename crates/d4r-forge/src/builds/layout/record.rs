//! `dist.json`: what a dist holds and all that went into it. Nothing in it depends on the machine or the time.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::builds::globs;
use crate::builds::results::Built;
use crate::builds::state::Sources;
use crate::manifest::{Pin, Profile, Source};
use crate::project::Project;
use crate::series::patched::LeftOut;
use crate::sources::without_credentials;
use crate::system::digest::Sha256;
use crate::system::error::fail;
use crate::trees::prepare::Survey;

/// `dist.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DistRecord {
    /// The version of this format: 1.
    pub format: u32,
    /// The project's name.
    pub name: String,
    /// The project's version.
    pub version: String,
    /// The profile.
    pub profile: String,
    /// The version of the forge that made it.
    pub forge: String,
    /// The sources that it was built from.
    pub sources: Vec<SourceRecord>,
    /// The components that were built for it, each after its needs.
    pub components: Vec<ComponentRecord>,
    /// Its files, in the order of their paths.
    pub files: Vec<FileRecord>,
    /// What `dist` has added; absent after `build` alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<ReleaseRecord>,
}

/// What `dist` adds to a build.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReleaseRecord {
    /// What was stale or edited, if `--allow-dirty` let that pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dirty: Vec<String>,
    /// The SBOM and the licence texts.
    pub documents: Vec<InputRecord>,
}

/// A source, as it was built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceRecord {
    /// Its name in the manifest.
    pub name: String,
    /// Its pin.
    #[serde(flatten)]
    pub pin: PinRecord,
    /// The commit of the prepared tree.
    pub commit: String,
    /// The patch files, in order.
    pub patches: Vec<InputRecord>,
    /// Those of them that are optional, and were not applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// The overlay's files.
    pub overlay: Vec<InputRecord>,
    /// Work in the prepared tree that the patches lack. A dist with any cannot be rebuilt from the project.
    pub edits: Vec<String>,
}

/// A pin, with the manifest's keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[expect(missing_docs, reason = "these are the manifest's keys")]
pub enum PinRecord {
    Git {
        git: String,
        rev: String,
        submodules: bool,
        lfs: bool,
    },
    Archive {
        url: Vec<String>,
        sha256: Sha256,
        subdir: Option<String>,
        exclude: Vec<String>,
    },
    Crate {
        #[serde(rename = "crate")]
        name: String,
        version: String,
        sha256: Sha256,
    },
}

/// A file that went into a dist, or a document about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputRecord {
    /// Its path below the patch folder, the overlay folder, the project or the dist.
    pub file: String,
    /// Its hash.
    pub sha256: Sha256,
}

/// A component, as it was built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ComponentRecord {
    /// Its name in the manifest.
    pub name: String,
    /// The sources that it reads.
    pub sources: Vec<String>,
    /// The hash of its entry in the manifest.
    pub recipe: Sha256,
    /// The version of each of its tools.
    pub tools: BTreeMap<String, String>,
    /// Its `SOURCE_DATE_EPOCH`.
    pub source_date_epoch: i64,
    /// The project's own code that a cargo or hip component was compiled from.
    #[serde(default)]
    pub code: BTreeMap<String, Sha256>,
}

/// A file of the dist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileRecord {
    /// Its path, with `/` between folders.
    pub path: String,
    /// Its hash.
    pub sha256: Sha256,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it is a program on Unix.
    pub executable: bool,
    /// The component that made it.
    pub component: String,
}

impl DistRecord {
    /// The record of a profile whose sources and components are as given.
    pub fn new(
        project: &Project,
        profile: &Profile,
        sources: &Sources,
        built: &BTreeMap<String, Built>,
    ) -> Result<Self> {
        let manifest = &project.manifest;
        let mut files = Vec::new();
        for component in &profile.components {
            files.extend(built[component].files.iter().map(|(path, file)| FileRecord {
                path: path.clone(),
                sha256: file.sha256,
                size: file.size,
                executable: file.executable,
                component: component.clone(),
            }));
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let components = manifest.build_order(&profile.components).into_iter().map(|component| {
            Ok(ComponentRecord {
                name: component.name.clone(),
                sources: component.sources.iter().cloned().collect(),
                recipe: globs::recipe_hash(project, component)?,
                tools: built[&component.name].tools.clone(),
                source_date_epoch: built[&component.name].epoch,
                code: built[&component.name].code.clone(),
            })
        });
        Ok(Self {
            format: 1,
            name: manifest.name.clone(),
            version: manifest.version.clone(),
            profile: profile.name.clone(),
            forge: env!("CARGO_PKG_VERSION").into(),
            sources: profile
                .sources
                .iter()
                .map(|name| SourceRecord::new(&manifest.sources[name], &sources[name]))
                .collect(),
            components: components.collect::<Result<_>>()?,
            files,
            release: None,
        })
    }

    /// Reads `dist.json`.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let format = serde_json::from_slice::<serde_json::Value>(bytes)?["format"].as_u64();
        if let Some(format @ 2..) = format {
            bail!(fail(format!("this forge reads format 1, not format {format}")).hint("use a newer d4r-forge"));
        }
        Ok(serde_json::from_slice(bytes)?)
    }

    /// `NAME-VERSION-PROFILE`: how the names of the release's files start, and the folder inside its archives.
    pub fn stem(&self) -> String {
        format!("{}-{}-{}", self.name, self.version, self.profile)
    }

    /// The hash of every file that the record names.
    pub fn hashes(&self) -> BTreeMap<String, Sha256> {
        let documents = self.release.iter().flat_map(|release| &release.documents);
        let files = self.files.iter().map(|file| (file.path.clone(), file.sha256));
        files.chain(documents.map(|document| (document.file.clone(), document.sha256))).collect()
    }

    /// The `SHA256SUMS` that goes with it.
    pub fn sums(&self) -> String {
        let mut hashes = self.hashes();
        hashes.insert(super::RECORD.into(), Sha256::of(self.to_bytes()));
        super::sums_text(&hashes)
    }

    /// Why the dist cannot be rebuilt from the project; empty if it can.
    pub fn dirty(&self) -> Vec<String> {
        let edited = self.sources.iter().filter(|source| !source.edits.is_empty());
        match &self.release {
            Some(release) => release.dirty.clone(),
            None => edited.map(|source| format!("source {} is edited", source.name)).collect(),
        }
    }

    /// The file's bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        (serde_json::to_string_pretty(self).expect("the record is plain data") + "\n").into_bytes()
    }
}

impl PinRecord {
    /// The record of a pin.
    pub fn of(pin: &Pin) -> Self {
        match pin.clone() {
            Pin::Git(pin) => Self::Git {
                git: without_credentials(&pin.url),
                rev: pin.rev.to_string(),
                submodules: pin.submodules,
                lfs: pin.lfs,
            },
            Pin::Archive(pin) => Self::Archive {
                url: pin.urls.iter().map(|url| without_credentials(url)).collect(),
                sha256: pin.sha256,
                subdir: pin.subdir,
                exclude: pin.exclude,
            },
            Pin::Crate(pin) => Self::Crate { name: pin.name, version: pin.version, sha256: pin.sha256 },
        }
    }

    /// The commit, the crate's version, or the archive's hash.
    pub fn version(&self) -> String {
        match self {
            Self::Git { rev, .. } => rev.clone(),
            Self::Archive { sha256, .. } => format!("sha256:{sha256}"),
            Self::Crate { version, .. } => version.clone(),
        }
    }

    /// Where it comes from: a URL, a path or a package URL.
    pub fn origin(&self) -> String {
        match self {
            Self::Git { git, .. } => git.clone(),
            Self::Archive { url, .. } => url.first().cloned().unwrap_or_default(),
            Self::Crate { name, version, .. } => crate_url(name, version),
        }
    }
}

/// The package URL of a crate.
pub fn crate_url(name: &str, version: &str) -> String {
    format!("pkg:cargo/{name}@{}", version.replace('+', "%2B"))
}

impl SourceRecord {
    fn new(source: &Source, survey: &Survey) -> Self {
        let inputs = |files: &[(String, Sha256)]| {
            files.iter().map(|(file, sha256)| InputRecord { file: file.clone(), sha256: *sha256 }).collect()
        };
        let record = &survey.record;
        let (patches, overlay) = (inputs(&record.inputs.patches), inputs(&record.inputs.overlay));
        Self {
            name: source.name.clone(),
            pin: PinRecord::of(&source.pin),
            commit: record.head().to_owned(),
            patches,
            left_out: record.left_out.clone(),
            overlay,
            edits: survey.work(),
        }
    }
}
