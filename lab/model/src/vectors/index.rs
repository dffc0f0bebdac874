//! Reads a vector set's `index.json`, in K's format or in M's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path};

use serde::Deserialize;
use serde_json::Value;

use super::{Record, Vector, profile_named};
use crate::{Case, Error, Network, Role, Shape};

#[derive(Deserialize)]
struct Index {
    format: Option<Value>,
    cases: Vec<Value>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    layer: String,
    #[serde(alias = "kernel")]
    entry: Option<String>,
    profile: String,
    seed: Value,
    grid: Option<[u32; 3]>,
    inputs: BTreeMap<String, Buffer>,
    outputs: BTreeMap<String, Buffer>,
    #[serde(default)]
    needs_exact_pv: bool,
}

#[derive(Deserialize)]
struct Parameters {
    #[serde(rename = "W")]
    width: u32,
    #[serde(rename = "H")]
    height: u32,
    sx: u32,
    sy: u32,
}

#[derive(Deserialize)]
struct Buffer {
    file: Option<String>,
    bytes: usize,
    sha256: String,
}

type Reason = Box<dyn std::error::Error>;

pub(super) fn read(folder: &Path) -> Result<Vec<Vector>, Error> {
    let path = folder.join("index.json");
    vectors(folder, &super::read(&path)?).map_err(|reason| Error::Index { path, reason: reason.to_string() })
}

fn vectors(folder: &Path, text: &[u8]) -> Result<Vec<Vector>, Reason> {
    let index: Index = serde_json::from_slice(text)?;
    let network = match index.format {
        Some(format) if format == "k-vectors-1" => Network::K,
        Some(format) if format != 1 => {
            return Err(format!("the format {format} is neither \"k-vectors-1\" nor 1").into());
        }
        _ => Network::M,
    };
    if index.cases.is_empty() {
        return Err("it lists no cases".into());
    }
    let vectors = index.cases.iter().zip(1..).map(|(case, number)| {
        let name = case.get("name").map_or(number.to_string(), Value::to_string);
        vector(folder, network, case).map_err(|reason| format!("case {name}: {reason}").into())
    });
    vectors.collect()
}

fn vector(folder: &Path, network: Network, value: &Value) -> Result<Vector, Reason> {
    let entry = Entry::deserialize(value)?;
    let Parameters { width, height, sx, sy } = Parameters::deserialize(value.get("params").unwrap_or(value))?;
    let (layer, shape) = (network.layer(&entry.layer)?, Shape::new(width, height, sx, sy));
    let case = Case::new(layer, shape, profile_named(network, &entry.profile)?, seed(&entry.seed)?)?;
    if let Some(name) = entry.entry.filter(|name| *name != layer.entry()) {
        return Err(format!("the kernel of {layer} is {}, not {name:?}", layer.entry()).into());
    }
    if let Some(grid) = entry.grid.filter(|grid| *grid != shape.grid()) {
        return Err(format!("its size and shift give the grid {:?}, not {grid:?}", shape.grid()).into());
    }

    let (mut hashes, mut files) = (BTreeMap::new(), BTreeMap::new());
    let sizes = layer.fields(shape).into_iter().map(|(role, field)| (role, field.bytes()));
    for (role, needed) in sizes.chain([(Role::Weights, layer.weight_bytes())]) {
        let listed = if role.is_written() { &entry.outputs } else { &entry.inputs };
        let buffer = listed.get(role.name()).ok_or_else(|| format!("it lacks the buffer `{role}`"))?;
        if buffer.bytes != needed {
            return Err(Error::Size { role, found: buffer.bytes, needed }.into());
        }
        hashes.insert(role, buffer.sha256.clone());
        if role.is_written() {
            let file = Path::new(buffer.file.as_deref().ok_or_else(|| format!("`{role}` names no file"))?);
            if !file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return Err(format!("{} lies outside the set's folder", file.display()).into());
            }
            // Checked now, so that a mistyped size is refused before its inputs are generated.
            let path = folder.join(file);
            let found = fs::metadata(&path).map_err(|reason| Error::Read { path: path.clone(), reason })?.len();
            if found != needed as u64 {
                return Err(format!("{} has {found} bytes, not {needed}", path.display()).into());
            }
            files.insert(role, path);
        }
    }
    if entry.inputs.len() + entry.outputs.len() != hashes.len() {
        return Err(format!("it lists a buffer that {layer} does not have").into());
    }
    Ok(Vector {
        name: entry.name,
        case,
        needs_exact_pv: entry.needs_exact_pv,
        record: Record::Stored { hashes, files },
    })
}

/// K's seeds are numbers, and M's hexadecimal strings.
fn seed(value: &Value) -> Result<u64, Reason> {
    let hexadecimal = |text: &str| u64::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16).ok();
    let seed = value.as_u64().or_else(|| hexadecimal(value.as_str()?));
    seed.ok_or_else(|| format!("the seed {value} is neither a 64-bit number nor one in a hexadecimal string").into())
}
