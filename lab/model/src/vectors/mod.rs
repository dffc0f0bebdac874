//! Vectors: cases whose results another model computed. They come from a folder, or from the hashes kept here.

mod index;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Buffers, Case, Error, Layer, Network, Profile, Role, Shape};

/// One line for each built-in case.
const BUILT_IN: &str = include_str!("built-in.txt");

/// A case with a known result.
#[derive(Clone, Debug)]
pub struct Vector {
    /// Its name in the set.
    pub name: String,
    /// The launch.
    pub case: Case,
    /// Whether summing M's P/V in f32 is known to change the result.
    pub needs_exact_pv: bool,
    record: Record,
}

#[derive(Clone, Debug)]
enum Record {
    /// Each buffer's hash, and each written buffer's file.
    Stored { hashes: BTreeMap<Role, String>, files: BTreeMap<Role, PathBuf> },
    /// A [`digest`] of the read buffers, and one of the written.
    BuiltIn { inputs: &'static str, outputs: &'static str },
}

impl Vector {
    /// Reads the K or M set in `folder`.
    pub fn read_set(folder: &Path) -> Result<Vec<Self>, Error> {
        index::read(folder)
    }

    /// The 44 K and 30 M cases that need no files.
    pub fn built_in() -> Vec<Self> {
        let rows = BUILT_IN.lines().filter(|line| !line.starts_with('#'));
        rows.map(|row| Self::from_row(row).expect("the tests read every built-in row")).collect()
    }

    fn from_row(row: &'static str) -> Option<Self> {
        let words: Vec<&str> = row.split_whitespace().collect();
        let [network, name, profile, width, height, sx, sy, seed, exact_pv, inputs, outputs] = words[..] else {
            return None;
        };
        let layer = Layer::all().find(|layer| layer.network().to_string() == network && layer.name() == name)?;
        let [width, height, sx, sy] = [width, height, sx, sy].map(|number| number.parse().ok());
        let (shape, seed) = (Shape::new(width?, height?, sx?, sy?), u64::from_str_radix(seed, 16).ok()?);
        let case = Case::new(layer, shape, profile_named(layer.network(), profile).ok()?, seed).ok()?;
        let record = Record::BuiltIn { inputs, outputs };
        Some(Self { name: case.to_string(), case, needs_exact_pv: exact_pv == "pv", record })
    }

    /// Generates the inputs, and checks them against their hashes.
    pub fn inputs(&self) -> Result<Buffers, Error> {
        let buffers = self.case.inputs();
        match &self.record {
            Record::BuiltIn { inputs, .. } => verify("the generated data", digest(&buffers), inputs)?,
            Record::Stored { hashes, .. } => {
                for (role, buffer) in &buffers {
                    verify(&format!("the generated `{role}`"), sha256(buffer), &hashes[role])?;
                }
            }
        }
        Ok(buffers)
    }

    /// The expected result, checked against its hashes. A built-in case computes it with the reference.
    pub fn expected(&self) -> Result<Buffers, Error> {
        let (hashes, files) = match &self.record {
            Record::BuiltIn { outputs, .. } => {
                let buffers = self.case.reference();
                verify("the reference's result", digest(&buffers), outputs)?;
                return Ok(buffers);
            }
            Record::Stored { hashes, files } => (hashes, files),
        };
        let buffers = self.stored()?.expect("this record has files");
        for (role, buffer) in &buffers {
            verify(&files[role].display().to_string(), sha256(buffer), &hashes[role])?;
        }
        Ok(buffers)
    }

    /// The result files as they are, whatever their hashes. A built-in case has none.
    pub fn stored(&self) -> Result<Option<Buffers>, Error> {
        let Record::Stored { files, .. } = &self.record else { return Ok(None) };
        files.iter().map(|(&role, path)| Ok((role, read(path)?))).collect::<Result<_, _>>().map(Some)
    }
}

fn profile_named(network: Network, name: &str) -> Result<Profile, Error> {
    network.profiles().into_iter().find(|profile| profile.name() == name).ok_or(Error::Profile(network, name.into()))
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(|reason| Error::Read { path: path.into(), reason })
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// One short hash for several buffers, which can be formed from their own hashes alone.
fn digest(buffers: &Buffers) -> String {
    sha256(buffers.values().map(|buffer| sha256(buffer)).collect::<String>().as_bytes())[..32].into()
}

fn verify(what: &str, found: String, recorded: &str) -> Result<(), Error> {
    if found.eq_ignore_ascii_case(recorded) {
        return Ok(());
    }
    Err(Error::Hash { what: what.into(), found, recorded: recorded.into() })
}
