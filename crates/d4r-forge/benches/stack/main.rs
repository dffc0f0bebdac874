//! `prepare`, `build` and `audit` beside the git commands that do the same job. Each figure is a median of runs
//! that take turns, so that a busy machine slows both sides alike.

mod generate;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use generate::Size;

const FORGE: &str = env!("CARGO_BIN_EXE_d4r-forge");

/// A generated upstream `up`, a project `p` for the forge, and a clone `g` for git.
struct Stack {
    folder: tempfile::TempDir,
    pin: String,
    patches: Vec<PathBuf>,
}

/// One side of a comparison: it sets the scene, and gives the seconds that the job then took.
type Side<'a> = &'a dyn Fn() -> Result<f64>;

fn compare<const N: usize>(runs: usize, sides: [Side<'_>; N]) -> Result<[f64; N]> {
    let mut times = sides.map(|_| Vec::new());
    for _ in 0..runs {
        for (side, times) in sides.iter().zip(&mut times) {
            times.push(side()?);
        }
    }
    Ok(times.map(|mut times| *times.select_nth_unstable_by(runs / 2, f64::total_cmp).1))
}

fn row(job: &str, [forge, git]: [f64; 2], other: &str, target: &str) {
    println!("| {job} | {:.1} ms | {other}: {:.1} ms | {:.2} | {target} |", forge * 1e3, git * 1e3, git / forge);
}

impl Stack {
    fn new(size: Size) -> Result<Self> {
        let mut stack = Self { folder: tempfile::tempdir()?, pin: String::new(), patches: Vec::new() };
        generate::repository(&stack.path("up"), size)?;
        stack.pin = stack.output("up", &["rev-parse", "pin"])?.trim().to_owned();
        stack.output("up", &["format-patch", "-q", "-o", "../p/patches/up", "pin..stack"])?;
        stack.patches = d4r_forge::disk::children(&stack.path("p/patches/up"))?;
        let manifest = format!(
            "[project]\nname = 'bench'\nversion = '1'\n[source.up]\ngit = '../up'\nrev = '{}'\n\
             [component.copy]\nkind = 'command'\nsource = 'up'\noutputs = {{ file = '{{out}}/file' }}\n\
             run = [['cp', 'src/part00/unit000/file00000.c', '{{out}}/file']]\n",
            stack.pin
        );
        std::fs::write(stack.path("p/manifest.toml"), manifest)?;
        stack.forge(&["fetch"]).map(|_| stack)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, program: impl AsRef<Path>, folder: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.path(folder)).env("D4R_FORGE_CACHE", self.path("cache"));
        command.env("GIT_CONFIG_GLOBAL", self.path("none")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_COMMITTER_NAME", "Bench").env("GIT_COMMITTER_EMAIL", "bench@example.org");
        command
    }

    fn output(&self, folder: &str, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8(self.command("git", folder, arguments).output()?.stdout)?)
    }

    fn forge(&self, arguments: &[&str]) -> Result<f64> {
        time(&mut self.command(FORGE, "p", arguments))
    }

    fn git(&self, folder: &str, arguments: &[&str]) -> Result<f64> {
        time(&mut self.command("git", folder, arguments))
    }

    fn am(&self) -> Result<f64> {
        time(self.command("git", "g", &["-c", "gc.auto=0", "am", "-q"]).args(&self.patches))
    }

    fn remove(&self, name: &str) -> Result<()> {
        d4r_forge::disk::remove(&self.path(name))
    }

    /// Adds a mark to the first line that the middle patch adds.
    fn change_a_patch(&self) -> Result<()> {
        let patch = &self.patches[self.patches.len() / 2];
        Ok(std::fs::write(patch, std::fs::read_to_string(patch)?.replacen("\n+  ", "\n+   ", 1))?)
    }

    /// The most memory that a fresh `prepare` holds, in MB, with an empty cache and with a warm one.
    fn peak_memory(&self) -> Result<[f64; 2]> {
        self.remove("cache")?;
        let measure = || -> Result<f64> {
            self.remove("p/build")?;
            let said = self
                .command("time", "p", &["-f", "%M", FORGE, "-q", "prepare"])
                .output()
                .context("cannot run GNU time")?;
            Ok(String::from_utf8(said.stderr)?.trim().parse::<f64>()? * 1024.0 / 1e6)
        };
        Ok([measure()?, measure()?])
    }

    /// Prints the three comparisons, and gives the forge's times.
    fn prepare(&self, runs: usize) -> Result<[f64; 3]> {
        let fresh = compare(
            runs,
            [&|| self.remove("p/build").and_then(|()| self.forge(&["prepare"])), &|| {
                self.remove("g")?;
                Ok(self.git(".", &["clone", "-q", "--shared", "-b", "pin", "up", "g"])? + self.am()?)
            }],
        )?;
        row("fresh `prepare`", fresh, "`git clone --shared`, `git am`", "5");
        let changed = compare(
            runs,
            [&|| self.change_a_patch().and_then(|()| self.forge(&["prepare"])), &|| {
                Ok(self.git("g", &["reset", "-q", "--hard", &self.pin])? + self.am()?)
            }],
        )?;
        row("`prepare` after one patch changes", changed, "`git reset --hard`, `git am`", "8");
        ensure!(
            self.output("g", &["rev-parse", "HEAD^{tree}"])?
                == self.output("p/build/src/up", &["rev-parse", "HEAD^{tree}"])?
        );
        // Git reads every file that is as new as its index; after this, it has no need to.
        std::thread::sleep(std::time::Duration::from_millis(1100));
        self.git("g", &["status"])?;
        self.forge(&["build"])?;
        let status = || self.git("g", &["status"]);
        let idle = compare(
            9 * runs,
            [&|| Ok(self.forge(&["prepare"])? + self.forge(&["build"])?), &|| Ok(status()? + status()? + status()?)],
        )?;
        row("`prepare && build`, nothing to do", idle, "three `git status`", "about 1");
        Ok([fresh[0], changed[0], idle[0]])
    }

    /// Times an audit of the first revisions, with an empty cache.
    fn audit(&self, revisions: &[&str]) -> Result<f64> {
        self.remove("cache")?;
        let range = format!("{}..{}", self.pin, revisions[revisions.len() - 1]);
        let started = Instant::now();
        let output = self.command(FORGE, "p", &["audit", "--format", "json", "--against", &range]).output()?;
        let seconds = started.elapsed().as_secs_f64();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        ensure!(report["sources"][0]["revisions"] == serde_json::json!(revisions));
        Ok(seconds)
    }

    fn merge_tree(&self, revisions: &[&str]) -> Result<f64> {
        // A new clone each time, or git would find the merged objects of its last run.
        self.remove("merges")?;
        self.git(".", &["clone", "-q", "--shared", "--bare", "up", "merges"])?;
        std::fs::write(self.path("pairs"), revisions.iter().map(|id| format!("stack {id}\n")).collect::<String>())?;
        let pairs = std::fs::File::open(self.path("pairs"))?;
        time(self.command("git", "merges", &["merge-tree", "--stdin"]).stdin(pairs))
    }

    fn audits(&self, runs: usize) -> Result<()> {
        let list = self.output("up", &["rev-list", "--reverse", "pin..main"])?;
        let all: Vec<&str> = list.lines().collect();
        let tenth = &all[..all.len() / 10];
        let [few, git, many] =
            compare(runs, [&|| self.audit(tenth), &|| self.merge_tree(tenth), &|| self.audit(&all)])?;
        row(&format!("`audit` at {} revisions", tenth.len()), [few, git], "`git merge-tree --stdin`", "10");
        println!("\nAt {} revisions `audit` takes {:.0} ms, {:.1} times as long.", all.len(), many * 1e3, many / few);
        Ok(())
    }
}

fn time(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(status.success(), "{command:?} failed");
    Ok(started.elapsed().as_secs_f64())
}

fn main() -> Result<()> {
    let heading = "| Job | Forge | Git | Times as fast | Target |\n|---|---|---|---|---|";
    println!("5,000 files (50 MB), 100 patches\n\n{heading}");
    let stack = Stack::new(Size { files: 5000, patches: 100, revisions: 2000 })?;
    let small = stack.prepare(3)?;
    stack.audits(3)?;
    if std::env::args().any(|argument| argument == "--small") {
        return Ok(());
    }
    println!("\n50,000 files (500 MB), 1,000 patches\n\n{heading}");
    let stack = Stack::new(Size { files: 50_000, patches: 1000, revisions: 0 })?;
    let large = stack.prepare(1)?;
    let [fresh, changed, idle] = [0, 1, 2].map(|job| large[job] / small[job]);
    println!("\nTen times the work takes {fresh:.1}, {changed:.1} and {idle:.1} times as long.");
    let [cold, warm] = stack.peak_memory()?;
    println!("Peak memory of a fresh `prepare`: {warm:.0} MB (target: 300).");
    println!("With an empty cache, `git` included: {cold:.0} MB.");
    Ok(())
}
