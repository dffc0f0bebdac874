//! `bump` beside `git rebase` on a Debian package, and how time and memory grow with the work.
//!
//! The arguments are a `.dsc` file and a later upstream tarball; or a word, to run only the shapes that have it.

mod bench;
mod shapes;

use std::io::{BufWriter, Write};
use std::process::Stdio;

use anyhow::{Result, ensure};
use bench::{Bench, Cost};
use shapes::{History, Job, SHAPES, Shape};

/// Gives git's repository the tag `pin` with the branches `stack` and `main`, and the project that stack as its series.
fn import(bench: &Bench, History { pin, ours, upstream }: History) -> Result<()> {
    let mut git = bench.command("git", "g").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
    let mut stream = BufWriter::new(git.stdin.take().expect("it is piped"));
    let pin: Box<dyn Iterator<Item = _>> = Box::new([pin].into_iter());
    for (name, commits) in [("tags/pin", pin), ("heads/stack", ours), ("heads/main", upstream)] {
        for (number, files) in commits.enumerate() {
            writeln!(stream, "commit refs/{name}\ncommitter Bench <bench@example.org> 1700000000 +0000")?;
            writeln!(stream, "data <<END\nChange {number}\nEND")?;
            if number == 0 && name != "tags/pin" {
                writeln!(stream, "from refs/tags/pin")?;
            }
            for (path, text) in files {
                match text {
                    Some(text) => writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len())?,
                    None => writeln!(stream, "D {path}")?,
                }
            }
        }
    }
    drop(stream.into_inner()?);
    ensure!(git.wait()?.success(), "git fast-import failed");
    let rev = bench.sh("git format-patch -q -o ../p/patches/up pin..stack; git rev-parse pin")?;
    let manifest = format!("[project]\nname = 'bench'\nversion = '1'\n[source.up]\ngit = '../g'\nrev = '{rev}'\n");
    Ok(std::fs::write(bench.path("p/manifest.toml"), manifest)?)
}

/// The forge's cost for a shape at this size, and git's if it is wanted.
fn measure(shape: &Shape, size: usize, with_git: bool) -> Result<(Cost, Option<Cost>)> {
    let bench = Bench::new()?;
    import(&bench, (shape.history)(size))?;
    let (command, script) = match shape.job {
        Job::Audit => {
            let pairs = "for a in $(git rev-list pin..stack); do git rev-list pin..main | sed \"s/^/$a /\"; done";
            ("audit", bench.sh(&format!("{pairs} > ../pairs")).map(|_| "git merge-tree --stdin < ../pairs")?)
        }
        Job::Bump => ("bump", bench.sh("git checkout -qb work stack").map(|_| "git rebase main")?),
        Job::Export => ("export", "git format-patch -o ../again pin..stack"),
    };
    ensure!(matches!(shape.job, Job::Audit) || bench.forge(&["prepare"])?.succeeded);
    if matches!(shape.job, Job::Export) {
        let reword = "git fast-export --no-data --reference-excluded-parents upstream..patched | sed s/^Change/Reword/";
        bench.sh(&format!("cd ../p/build/src/up; {reword} | git fast-import --quiet --force"))?;
    }
    bench.sh("echo \"track = 'main'\" >> ../p/manifest.toml")?;
    let forge = bench.forge(&[command])?;
    ensure!(forge.succeeded != (shape.name.contains("conflict") || shape.name.contains("clash")), "{}", shape.name);
    Ok((forge, with_git.then(|| bench.git(script)).transpose()?))
}

fn growth(word: &str) -> Result<()> {
    println!("| Shape | N | Forge | Git | At ten times N | Times as long | Memory |\n|---|---|---|---|---|---|---|");
    for shape @ Shape { name, size, .. } in SHAPES.iter().filter(|shape| shape.name.contains(word)) {
        let ((small, git), (large, _)) = (measure(shape, *size, true)?, measure(shape, 10 * size, false)?);
        let [forge, git, later] = [Some(&small), git.as_ref(), Some(&large)].map(|it| it.map_or(0.0, |it| it.seconds));
        let (ratio, memory) = (later / forge, format!("{:.0} to {:.0} MB", small.megabytes, large.megabytes));
        println!("| {name} | {size} | {forge:.2} s | {git:.2} s | {later:.2} s | {ratio:.1} | {memory} |");
    }
    Ok(())
}

/// The seconds and the stops of a rebase that skips each conflict.
fn skipping(first: Cost, skip: impl Fn() -> Result<Cost>) -> Result<(f64, usize)> {
    let (mut last, mut seconds, mut stops) = (first, 0.0, 0);
    while !last.succeeded {
        ensure!(stops < 1000, "the rebase does not go on");
        (seconds, stops, last) = (seconds + last.seconds, stops + 1, skip()?);
    }
    Ok((seconds + last.seconds, stops))
}

/// Both start from the patched tree. Git has the new tarball as a commit already, and the forge has yet to open it.
fn package(dsc: &str, tarball: &str) -> Result<[(f64, usize); 2]> {
    let bench = Bench::new()?;
    ensure!(bench.forge(&["init", "--source", "up", "--debian", dsc])?.succeeded, "cannot take over {dsc}");
    bench.sh("rm -rf ../p/overlay")?;
    ensure!(bench.forge(&["prepare"])?.succeeded, "cannot prepare {dsc}");
    bench.sh("git fetch -q ../p/build/src/up upstream:pin patched:stack; git checkout -qB main pin; git rm -qr .")?;
    ensure!(bench.command("tar", "g").args(["--strip-components=1", "-xf", tarball]).status()?.success());
    bench.sh("git add -Af; git commit -qm New; git checkout -q stack")?;
    let forge = skipping(bench.forge(&["bump", "up", tarball])?, || bench.forge(&["bump", "--skip"]))?;
    Ok([forge, skipping(bench.git("git rebase main")?, || bench.git("git rebase --skip"))?])
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let [dsc, tarball] = &arguments[..] else { return growth(arguments.first().map_or("", String::as_str)) };
    let mut runs = (0..3).map(|_| package(dsc, tarball)).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| f64::total_cmp(&(a[0].0 / a[1].0), &(b[0].0 / b[1].0)));
    let [(forge, stops), (git, git_stops)] = runs[1];
    println!("`bump`: {forge:.2} s, {stops} stops. `git rebase`: {git:.2} s, {git_stops} stops.");
    println!("That is {:.2} times as fast (target: 1).\n", git / forge);
    Ok(())
}
