//! A dist on the user's disk: where it is, what it is, and whether its files are those that were released.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::{env, fmt};

use sha2::Digest;

use crate::{Error, Result, files};

const SUMS: &str = "SHA256SUMS";
const RECORD: &str = "dist.json";

/// A hash of some bytes. It displays as 64 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sha256([u8; 32]);

impl serde::Serialize for Sha256 {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Sha256 {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("expected a SHA-256"))
    }
}

impl Sha256 {
    /// Of bytes in memory.
    pub fn of(bytes: &[u8]) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }

    /// Of all that `reader` gives.
    pub fn of_reader(mut reader: impl Read) -> io::Result<Self> {
        let mut hasher = sha2::Sha256::new();
        io::copy(&mut reader, &mut hasher)?;
        Ok(Self(hasher.finalize().into()))
    }

    /// Of a file of any size.
    pub fn of_file(path: &Path) -> Result<Self> {
        let hash = File::open(path).and_then(Self::of_reader);
        hash.map_err(|reason| Error::File { action: "read", path: path.into(), reason })
    }

    /// Reads the displayed form.
    pub fn parse(digits: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(digits, &mut bytes).ok().map(|()| Self(bytes))
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

/// Whether `path`, with `/` between its names, leads to something below a folder on Linux and on Windows alike.
pub(crate) fn stays_inside(path: &str) -> bool {
    // Windows drops a name's last dots and spaces, so this covers `..` in all its spellings.
    let is_name = |name: &str| !name.is_empty() && !name.ends_with(['.', ' ']);
    path.split('/').all(is_name) && !path.contains(|c: char| c.is_control() || c == '\\' || c == ':')
}

/// A file that is not as the dist lists it. It displays as `bin/nvcuda.dll is missing`.
#[derive(Debug)]
pub struct Fault {
    /// Its path in the dist.
    pub file: String,
    /// What is wrong, as the rest of that sentence.
    pub what: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.file, self.what)
    }
}

/// An unpacked dist, and its list of files. Those are named as in the list, with `/` between the names.
#[derive(Debug, Clone)]
pub struct Dist {
    root: PathBuf,
    sums: BTreeMap<String, Sha256>,
}

impl Dist {
    /// The dist in `given`, or else the one in whose `bin` this program lies.
    pub fn find(given: Option<&Path>) -> Result<Self> {
        let program = env::current_exe().unwrap_or_default();
        let own = program.ancestors().nth(2).filter(|root| root.join(SUMS).exists() || root.join(RECORD).exists());
        let missing =
            || Error::Usage("this d4r lies in no dist; unpack the whole download, or give `--dist DIR`".into());
        Self::open(given.or(own).ok_or_else(missing)?)
    }

    /// Reads the list of the dist in `root`, and checks no file yet.
    pub fn open(root: &Path) -> Result<Self> {
        let root = files::absolute(root)?;
        let path = root.join(SUMS);
        if !path.exists() {
            return Err(Error::Module { path: root, reason: format!("it has no {SUMS}, so it is not a whole dist") });
        }
        let text = String::from_utf8_lossy(&files::read(&path)?).into_owned();
        let sums = parse_sums(&text).map_err(|reason| Error::Module { path, reason })?;
        Ok(Self { root, sums })
    }

    /// Its folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where `file` lies, whether it is listed or not.
    pub fn path(&self, file: &str) -> PathBuf {
        file.split('/').fold(self.root.clone(), |path, name| path.join(name))
    }

    /// The listed files in order, with their listed hashes.
    pub fn files(&self) -> impl Iterator<Item = (&str, Sha256)> {
        self.sums.iter().map(|(file, &hash)| (file.as_str(), hash))
    }

    /// The hash that is listed for `file`.
    pub fn hash(&self, file: &str) -> Option<Sha256> {
        self.sums.get(file).copied()
    }

    /// Whether `root` is this dist's own HIP, which was built against AMD's SDK and uses the SDK's compiler.
    pub fn has_hip(&self, root: &Path) -> bool {
        self.hash("hip/bin/amdhip64_7.dll").is_some() && root == self.path("hip")
    }

    /// Its name, version and profile, such as `d4r 0.1.0 runtime`, if `dist.json` can be read.
    pub fn title(&self) -> Option<String> {
        let record = self.record()?;
        let words: Option<Vec<_>> = ["name", "version", "profile"].iter().map(|key| record[key].as_str()).collect();
        Some(words?.join(" "))
    }

    /// Hashes every listed file. A list that has lost lines shows against `dist.json`. Extra files are no fault.
    pub fn check(&self) -> Vec<Fault> {
        let fault = |file: &str, what: String| Fault { file: file.into(), what };
        let wrong =
            self.files().filter_map(|(file, listed)| match File::open(self.path(file)).and_then(Sha256::of_reader) {
                Ok(hash) => (hash != listed).then(|| fault(file, "has changed".into())),
                Err(error) if error.kind() == ErrorKind::NotFound => Some(fault(file, "is missing".into())),
                Err(error) => Some(fault(file, format!("cannot be read: {error}"))),
            });
        let record = self.record().unwrap_or_default();
        let recorded = record["files"].as_array().into_iter().flatten().filter_map(|file| file["path"].as_str());
        let unlisted = recorded.filter(|file| self.hash(file).is_none());
        wrong.chain(unlisted.map(|file| fault(file, format!("is not in {SUMS}")))).collect()
    }

    fn record(&self) -> Option<serde_json::Value> {
        serde_json::from_slice(&files::read(&self.path(RECORD)).ok()?).ok()
    }
}

/// Lines as `sha256sum` writes them, in text or binary mode.
fn parse_sums(text: &str) -> Result<BTreeMap<String, Sha256>, String> {
    let mut sums = BTreeMap::new();
    for (index, line) in text.trim_start_matches('\u{FEFF}').lines().enumerate().filter(|(_, line)| !line.is_empty()) {
        let entry = line.split_once(' ').and_then(|(digits, rest)| {
            let file = rest.strip_prefix([' ', '*'])?.trim_start_matches("./");
            stays_inside(file).then_some((file.to_owned(), Sha256::parse(digits)?))
        });
        sums.extend([entry.ok_or_else(|| format!("line {}: expected a hash and a path in the dist", index + 1))?]);
    }
    if sums.is_empty() { Err("it lists no file".into()) } else { Ok(sums) }
}
