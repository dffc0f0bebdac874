//! What compilers link in by themselves: Rust's standard library and MinGW's runtime. Their licence texts come from
//! the toolchain that a component uses, so they are those of its version.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::bytes::{Captures, Regex};

use crate::builds;
use crate::builds::globs::Pattern;
use crate::builds::layout::DistRecord;
use crate::project::Project;
use crate::system::disk::{self, At};

/// A library that comes with a compiler.
struct Kind {
    name: &'static str,
    license: Option<&'static str>,
    /// The compiler to ask, if this tool of a component links the library in.
    compiler: fn(&str) -> Option<&str>,
    /// Makes it print a path inside its installation.
    question: &'static [&'static str],
    /// For each way to install it, the texts below the installation's prefix. The first text tells the way.
    layouts: &'static [&'static [&'static str]],
}

const KINDS: [Kind; 3] = [
    Kind {
        name: "Rust's standard library",
        license: Some("MIT OR Apache-2.0"),
        compiler: |tool| {
            ["cargo", "rustc"].contains(&program(tool)).then_some(if program(tool) == "rustc" { tool } else { "rustc" })
        },
        question: &["--print", "sysroot"],
        // rustup's, as it is and as it was; Debian's; Arch's and Fedora's.
        layouts: &[
            &["share/doc/rust*/COPYRIGHT-library.html"],
            &["share/doc/rust/LICENSE-*", "share/doc/rust/COPYRIGHT"],
            &["share/doc/libstd-rust*-dev/copyright", "share/common-licenses/Apache-2.0"],
            &["share/licenses/rust"],
        ],
    },
    Kind {
        name: "MinGW-w64's runtime",
        license: None,
        compiler: mingw,
        question: &["-print-libgcc-file-name"],
        // Debian's; MSYS2's; Arch's and Fedora's.
        layouts: &[&["share/doc/mingw-w64-common/copyright"], &["share/licenses/crt"], &["share/licenses/mingw*-crt"]],
    },
    Kind {
        name: "GCC's runtime for MinGW-w64",
        license: Some("GPL-3.0-or-later WITH GCC-exception-3.1"),
        compiler: |tool| mingw(tool).filter(|_| !tool.contains("clang")),
        question: &["-print-libgcc-file-name"],
        layouts: &[
            &["share/doc/gcc-mingw-w64-base/copyright"],
            &["share/licenses/gcc-libs"],
            &["share/licenses/mingw*-gcc"],
        ],
    },
];

/// A tool's name without its folder and its `.exe`.
fn program(tool: &str) -> &str {
    tool.rsplit(['/', '\\']).next().unwrap_or(tool).trim_end_matches(".exe")
}

fn mingw(tool: &str) -> Option<&str> {
    let (_, name) = program(tool).split_once("-w64-mingw32")?;
    name.split('-').any(|word| ["gcc", "g++", "cc", "c++", "clang", "clang++"].contains(&word)).then_some(tool)
}

/// A library that a compiler has linked into the dist.
pub struct Runtime {
    pub name: &'static str,
    pub license: Option<&'static str>,
    /// Each text, after the name of its file.
    pub texts: Vec<(String, Vec<u8>)>,
}

/// The libraries that the tools of the dist's components link in.
pub fn of(project: &Project, record: &DistRecord) -> Result<Vec<Runtime>> {
    let mut runtimes = Vec::new();
    for kind in &KINDS {
        let mut places = BTreeSet::new();
        for built in &record.components {
            let Some(component) = project.manifest.components.get(&built.name) else { continue };
            for compiler in BTreeSet::from_iter(built.tools.keys().filter_map(|tool| (kind.compiler)(tool))) {
                places.insert(builds::ask_tool(project, component, compiler, kind.question));
            }
        }
        let mut texts = BTreeSet::new();
        for file in places.iter().flatten().flat_map(|place| kind.files(project, Path::new(place))) {
            texts.extend(read(&file)?);
        }
        let texts = Vec::from_iter(texts);
        runtimes.extend((!places.is_empty()).then_some(Runtime { name: kind.name, license: kind.license, texts }));
    }
    Ok(runtimes)
}

impl Kind {
    /// The licence files of the installation that `place` lies in.
    fn files(&self, project: &Project, place: &Path) -> Vec<PathBuf> {
        let below = |prefix: &Path, glob: &str| {
            let found = Pattern::new(project, &prefix.join(glob)).matches().into_iter();
            Vec::from_iter(
                found.flat_map(|path| disk::files_below(&path).unwrap_or_default()).filter(|it| it.is_file()),
            )
        };
        let place = disk::normalized(place);
        // A prefix has a `bin`. Only the nearest counts, as one further up is another installation's.
        let Some(prefix) = place.ancestors().find(|folder| folder.is_absolute() && folder.join("bin").is_dir()) else {
            return Vec::new();
        };
        let layout = self.layouts.iter().find(|layout| !below(prefix, layout[0]).is_empty());
        layout.into_iter().flat_map(|layout| layout.iter()).flat_map(|glob| below(prefix, glob)).collect()
    }
}

fn read(file: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let (name, bytes) = (super::file_name(file), std::fs::read(file).at("read", file)?);
    if !name.ends_with(".html") {
        return Ok(vec![(name, bytes)]);
    }
    let mut texts = page_texts(&name, &bytes);
    // The page names the licences of the library's own files, whose texts lie beside it among the compiler's.
    for other in disk::children(&file.with_file_name("licenses"))? {
        let id = other.file_stem().unwrap_or_default().as_encoded_bytes();
        if texts[0].1.fields_with(|c| c.is_whitespace() || "()".contains(c)).any(|word| word == id) {
            texts.extend(read(&other)?);
        }
    }
    Ok(texts)
}

/// Rust's page of notices as plain text; then each text that it quotes for a crate, as most of those are alike.
fn page_texts(name: &str, page: &[u8]) -> Vec<(String, Vec<u8>)> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        expression(r"<h3>[\x80-\xFF ]*(.*?)</h3>|<details>.*?<code>(.*?)</code>.*?<pre>(.*?)</pre>.*?</details>")
    });
    let (mut quoted, mut owner) = (Vec::new(), Vec::new());
    let rest = PART.replace_all(page, |part: &Captures<'_>| match part.get(1) {
        Some(heading) => {
            owner = heading.as_bytes().to_vec();
            owner.clone()
        }
        None => {
            quoted.push((format!("{}/{}", owner.as_bstr(), part[2].as_bstr()), plain(&part[3])));
            part[2].to_vec()
        }
    });
    let rest = bstr::join("\n", plain(&rest).lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()));
    [(name.to_owned(), rest)].into_iter().chain(quoted).collect()
}

fn plain(html: &[u8]) -> Vec<u8> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| expression(r"<[^>]*>|&#(\d+);"));
    let character = |found: &Captures<'_>| char::from_u32(found.get(1)?.as_bytes().to_str().ok()?.parse().ok()?);
    MARKUP.replace_all(html, |found: &Captures<'_>| String::from_iter(character(found))).into_owned()
}

fn expression(text: &str) -> Regex {
    Regex::new(&format!("(?s-u){text}")).expect("it is an expression")
}
