//! Runs the commands that the README and the guides show, and follows their links.
//!
//! `docs/contributors/development.md` has the rules for their code blocks.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::fixture::{FORGE, Run, Sandbox};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Each page's path and text.
fn pages() -> Vec<(PathBuf, String)> {
    let (top, docs) = (repository(), repository().join("docs"));
    let files = [d4r_forge::disk::children(&top).unwrap(), d4r_forge::disk::files_below(&docs).unwrap()];
    let files = [&files.concat()[..], &[top.join("examples/README.md")]].concat();
    let pages = files.into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "md"));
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

/// A page as a script, and the output that it shows for each command of its transcripts.
#[derive(Default)]
struct Guide {
    script: String,
    shown: Vec<(String, String)>,
}

impl Guide {
    /// `None` for a page that never runs the forge.
    fn of(page: &str) -> Option<Self> {
        let mut guide = Self::default();
        for (info, body) in blocks(page) {
            if let Some((_, file)) = info.split_once(" file=") {
                guide.script +=
                    &format!("mkdir -p \"$(dirname '{file}')\"; cat > '{file}' <<'END OF BLOCK'\n{body}END OF BLOCK\n");
            } else if info == "sh" {
                // These are what runs this test, or have a script of their own.
                let is_covered = |line: &str| line.starts_with("scripts/") || line.starts_with("cargo install");
                guide.script.extend(body.split_inclusive('\n').filter(|line| !is_covered(line)));
            } else if info == "console checked" {
                guide.add_transcript(&body);
            }
        }
        guide.script.contains("d4r-forge ").then_some(guide)
    }

    /// A command must fail if an error is shown, and else succeed.
    fn add_transcript(&mut self, transcript: &str) {
        for step in format!("\n{}", transcript.trim_end()).split("\n$ ").skip(1) {
            let (command, output) = step.split_once('\n').unwrap_or((step, ""));
            let test = if output.lines().any(|line| line.starts_with("error: ")) { "!=" } else { "==" };
            let file = format!("\"$OUTPUTS\"/{}", self.shown.len());
            self.script += &format!("status=0; {{ {command}; }} >{file} 2>&1 || status=$?\n");
            self.script += &format!("cat {file} >&2; ((status {test} 0))\n");
            self.shown.push((command.to_owned(), output.to_owned()));
        }
    }

    /// Runs the script beside a copy of `examples/`, and says where the page is wrong.
    fn follow(&self) -> Result<(), String> {
        let sandbox = Sandbox::new();
        let list = "git ls-files -z --cached --others --exclude-standard examples";
        let copy = format!("mkdir ../outputs; (cd \"$1\"; {list} | tar -c --null -T -) | tar -x");
        Run::of(sandbox.command("sh", "p").args(["-ec", &copy, "-"]).arg(repository())).ok();
        sandbox.write("home/.gitconfig", "[user]\nname = Reader\nemail = reader@example.org\n");
        let path = format!("{}:{}", Path::new(FORGE).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut bash = sandbox.command("bash", "p");
        bash.env("PATH", path).env("CARGO_NET_OFFLINE", "true").env("OUTPUTS", sandbox.path("outputs"));
        // The trace has a descriptor of its own, so that it stays out of the outputs.
        let script = format!("exec 3>&2; BASH_XTRACEFD=3\n{}", self.script);
        let run = Run::of(bash.args(["-euxo", "pipefail", "-c", &script]));
        if run.code != Some(0) {
            return Err(run.err);
        }
        for (index, (command, shown)) in self.shown.iter().enumerate() {
            let printed = sandbox.read(&format!("outputs/{index}"));
            let pieces: Vec<_> = shown.replace("…\n", "…").split('…').map(regex::escape).collect();
            if !Regex::new(&format!(r"(?s)\A{}\z", pieces.join(".*"))).unwrap().is_match(printed.trim_end()) {
                return Err(format!("`{command}` printed:\n{printed}but the page shows:\n{shown}"));
            }
        }
        Ok(())
    }
}

#[test]
fn each_page_can_be_followed_from_top_to_bottom() {
    let guides: Vec<_> = pages().into_iter().filter_map(|(path, page)| Some((path, Guide::of(&page)?))).collect();
    for page in ["README.md", "examples/README.md", "docs/maintainers/tutorial.md", "docs/maintainers/releases.md"] {
        assert!(guides.iter().any(|(path, _)| *path == repository().join(page)), "{page}");
    }
    for (path, guide) in guides {
        guide.follow().unwrap_or_else(|error| panic!("{}:\n{error}", path.display()));
    }
}

#[test]
fn a_page_with_a_failing_command_or_a_wrong_output_is_caught() {
    let follow = |block: &str| Guide::of(&format!("```{block}\n```")).unwrap().follow();
    assert_eq!(follow("console checked\n$ d4r-forge --version\nd4r-forge …\n$ d4r-forge status\nerror: …"), Ok(()));
    for wrong in [
        "sh\nd4r-forge verify nothing\ntrue",
        "console checked\n$ d4r-forge --version",
        "console checked\n$ d4r-forge --version\nd4r-forge 0.0.0",
        "console checked\n$ d4r-forge status\n…",
        "console checked\n$ d4r-forge status || true\nerror: …",
    ] {
        assert!(follow(wrong).is_err(), "{wrong}");
    }
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter_map(|line| line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' '));
    let anchor = |heading: &str| heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
    headings.map(|heading| anchor(heading).to_lowercase().replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_index_has_every_page() {
    let (link, index) = (Regex::new(r"\]\(([^ :#()]*)(?:#([^ ()]+))?\)").unwrap(), repository().join("docs/README.md"));
    let (mut faults, mut indexed) = (Vec::new(), vec![index.clone()]);
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has = |anchor: &str| anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned());
            if !target.exists() || found.get(2).is_some_and(|anchor| !has(anchor.as_str())) {
                faults.push(format!("{}: {} leads nowhere", path.display(), &found[0][1..]));
            } else if path == index {
                indexed.push(target.canonicalize().unwrap());
            }
        }
    }
    let docs = pages().into_iter().map(|(path, _)| path).filter(|path| path.starts_with(repository().join("docs")));
    faults
        .extend(docs.filter(|path| !indexed.contains(path)).map(|path| format!("the index lacks {}", path.display())));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_command_that_is_shown_exists_with_its_options() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for (path, page) in pages() {
        let blocks = blocks(&page)
            .into_iter()
            .filter(|(info, _)| info.is_empty() || info.starts_with("sh") || info.starts_with("console"));
        for line in blocks.flat_map(|(_, body)| body.lines().map(str::to_owned).collect::<Vec<_>>()) {
            for command in line.trim_start_matches("$ ").split(['&', '|', ';']) {
                let words = command
                    .split_whitespace()
                    .take_while(|word| *word != "--" && !word.starts_with(['#', '>', '[', '<', '\\']));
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
