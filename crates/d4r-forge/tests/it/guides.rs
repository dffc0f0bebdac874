//! Runs the commands that the README and the guides show. `docs/contributors/development.md` has the rules for their code blocks.

use std::path::{Path, PathBuf};

use crate::fixture::{FORGE, Run, Sandbox};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let (top, docs) = (repository(), repository().join("docs"));
    let files = [d4r_forge::disk::children(&top).unwrap(), d4r_forge::disk::files_below(&docs).unwrap()];
    let pages = files.concat().into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    pages.map(|page| (page.clone(), std::fs::read_to_string(page).unwrap())).collect()
}

/// Each code block's info string and text. An indented block has no info string.
fn blocks(page: &str) -> Vec<(String, String)> {
    let (mut blocks, mut lines) = (Vec::new(), page.lines());
    while let Some(line) = lines.next() {
        if let Some(info) = line.strip_prefix("```") {
            let body = lines.by_ref().take_while(|line| *line != "```");
            blocks.push((info.to_owned(), body.map(|line| format!("{line}\n")).collect()));
        } else if let Some(code) = line.strip_prefix("    ") {
            blocks.push((String::new(), code.to_owned()));
        }
    }
    blocks
}

/// The page as a script: its `file=` blocks are written, and its `sh` blocks run. `None` if those never run the forge.
fn script(page: &str) -> Option<String> {
    let (mut script, mut runs_forge) = (String::new(), false);
    for (info, body) in blocks(page) {
        if let Some((_, file)) = info.split_once(" file=") {
            script +=
                &format!("mkdir -p \"$(dirname '{file}')\"; cat > '{file}' <<'END OF BLOCK'\n{body}END OF BLOCK\n");
        } else if info == "sh" {
            // These are what runs this test, or have a script of their own.
            let is_covered = |line: &str| line.starts_with("scripts/") || line.starts_with("cargo install");
            for line in body.lines().filter(|line| !is_covered(line)) {
                runs_forge |= line.contains("d4r-forge ");
                script += &format!("{line}\n");
            }
        }
    }
    runs_forge.then_some(script)
}

fn follow(script: &str) -> Run {
    let sandbox = Sandbox::new();
    let list = "git ls-files -z --cached --others --exclude-standard examples";
    sandbox.sh("p", &format!("(cd '{}'; {list} | tar -c --null -T -) | tar -x", repository().display()));
    sandbox.write("home/.gitconfig", "[user]\nname = Reader\nemail = reader@example.org\n");
    let path = format!("{}:{}", Path::new(FORGE).parent().unwrap().display(), std::env::var("PATH").unwrap());
    Run::of(
        sandbox
            .command("bash", "p")
            .env("PATH", path)
            .env("CARGO_NET_OFFLINE", "true")
            .args(["-euxo", "pipefail", "-c", script]),
    )
}

#[test]
fn each_page_can_be_followed_from_top_to_bottom() {
    let scripts: Vec<_> = pages().into_iter().filter_map(|(path, page)| Some((path, script(&page)?))).collect();
    assert!(scripts.iter().any(|(path, _)| path.ends_with("docs/maintainers/releases.md")));
    for (path, script) in scripts {
        let run = follow(&script);
        assert_eq!(run.code, Some(0), "{}:\n{}", path.display(), run.err);
    }
    follow(&script("```sh\nd4r-forge verify nothing\ntrue\n```").unwrap()).exits(2);
}

#[test]
fn every_command_that_is_shown_exists_with_its_options() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for (path, page) in pages() {
        let blocks = blocks(&page)
            .into_iter()
            .filter(|(info, _)| info.is_empty() || info.starts_with("sh") || info == "console");
        for line in blocks.flat_map(|(_, body)| body.lines().map(str::to_owned).collect::<Vec<_>>()) {
            for command in line.trim_start_matches("$ ").split(['&', '|', ';']) {
                let words = command.split_whitespace().take_while(|word| !word.starts_with(['#', '>', '[', '<', '\\']));
                match &words.collect::<Vec<_>>()[..] {
                    ["d4r-forge", arguments @ ..] => {
                        let run = Run::of(sandbox.command(FORGE, "p").args(arguments).arg("--help"));
                        assert_eq!(run.code, Some(0), "{}: {command}\n{}", path.display(), run.err);
                        count += 1;
                    }
                    [script, ..] if script.starts_with("scripts/") => {
                        assert!(repository().join(script).exists(), "{}: {command}", path.display());
                    }
                    _ => {}
                }
            }
        }
    }
    assert!(count > 0);
    sandbox.forge("dist --no-such-option --help").exits(2);
}
