//! The library's own shape: its parts use each other one way, only the CLI prints, and released paths still resolve.

use std::path::Path;
use std::sync::Mutex;

use d4r_forge::system::report::{self, Event, Sink};

const PARTS: [&str; 10] =
    ["system", "manifest", "project", "sources", "series", "trees", "builds", "releases", "updates", "cli"];

/// The path and text of each file of a part.
fn files(part: &str) -> Vec<(String, String)> {
    let files = d4r_forge::disk::files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(part)).unwrap();
    files.iter().map(|file| (file.display().to_string(), std::fs::read_to_string(file).unwrap())).collect()
}

#[test]
fn each_part_uses_only_those_before_it() {
    for (place, part) in PARTS.iter().enumerate() {
        for (path, text) in files(part) {
            for used in text.split("crate::").skip(1) {
                let used = used.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(PARTS[..=place].contains(&used), "{path} uses crate::{used}");
            }
        }
    }
}

#[test]
fn only_the_command_line_prints() {
    // A keeper is a process of its own, whose standard streams are a socket and the log.
    let library = PARTS.iter().filter(|part| **part != "cli").flat_map(|part| files(part));
    for (path, text) in library.filter(|(path, _)| !path.ends_with("keeper.rs")) {
        for printing in ["print!", "println!", "anstream::", "io::stdout", "io::stderr", "process::exit"] {
            assert!(!text.contains(printing), "{path} has {printing}");
        }
    }
}

#[test]
fn the_callers_sink_gets_escaped_reports() {
    struct Collected(Mutex<Vec<String>>);
    impl Sink for Collected {
        fn report(&self, event: Event<'_>) {
            self.0.lock().unwrap().push(format!("{event:?}"));
        }
    }
    static SINK: Collected = Collected(Mutex::new(Vec::new()));
    report::set_sink(&SINK);
    d4r_forge::report::warn("a\x1b[2J\u{202e}b");
    let expected = format!("{:?}", Event::Warning(r"a\u{1b}[2J\u{202e}b"));
    assert!(SINK.0.lock().unwrap().contains(&expected));
}

#[expect(unused_imports, reason = "that they resolve is the check")]
mod released_paths {
    use d4r_forge::{
        audit::Report,
        build::{Assessment, Assessor, Built, Output, Sources, build, cargo::metadata, link},
        bump::{abort, resume, start},
        cache::{Cache, Shelf},
        clean::clean,
        digest::{Fingerprint, Sha256},
        disk::{Lock, Stat},
        dist::{DistRecord, RECORD, check_path, complete, is_current, lay_out, read_record},
        error::Failure,
        export::export,
        fetch::dependencies,
        gitlink::difference,
        init::Init,
        patched::Patched,
        prepare::{OnWork, Survey, install, prepare, stop_for},
        process::{Git, capture, command},
        project::{BUILD_OUTPUT, MANIFEST, Project},
        proof::{Contents, reproduce::normalized},
        release::{Options, binary::Binary, release, sign, spdx::License},
        report::{byte_bar, count, data, plain, result, set_quiet, shows_bars, step},
        series::{Series, read_file, rewrite},
        source::{Snapshot, history::History},
        status::Status,
        store::Store,
        transaction::{Transaction, finish},
    };
}
