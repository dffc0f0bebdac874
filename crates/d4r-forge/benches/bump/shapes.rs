//! Upstreams and series of the shapes that strain a rebase.

/// A commit: the files that it writes, or with `None` deletes.
pub type Commit = Vec<(String, Option<String>)>;

/// The pin's files, and the commits of both sides on top of them.
pub struct History {
    pub pin: Commit,
    pub ours: Box<dyn Iterator<Item = Commit>>,
    pub upstream: Box<dyn Iterator<Item = Commit>>,
}

/// What is timed.
#[derive(Clone, Copy)]
pub enum Job {
    /// Beside `git rebase`.
    Bump,
    /// Beside `git merge-tree`, for each patch at each revision.
    Audit,
    /// After each commit has been given a new message; beside `git format-patch`.
    Export,
}

pub struct Shape {
    /// With `N` for the size.
    pub name: &'static str,
    pub job: Job,
    pub size: usize,
    pub history: fn(usize) -> History,
}

pub const SHAPES: [Shape; 7] = [
    Shape { name: "a moved folder of N files", job: Job::Bump, size: 1000, history: moved_folder },
    Shape { name: "N conflicting patches in one file", job: Job::Audit, size: 50, history: conflicting_patches },
    Shape { name: "one patch with N clashes", job: Job::Audit, size: 1000, history: clashes },
    Shape { name: "N reworded patches", job: Job::Export, size: 100, history: separate_patches },
    Shape { name: "N patches on a 1 MB file", job: Job::Bump, size: 100, history: large_file },
    Shape { name: "a patch of N 10 kB files, 300 revisions", job: Job::Audit, size: 150, history: wide_patch },
    Shape { name: "a patch of N kB in one file, 300 revisions", job: Job::Audit, size: 1500, history: long_patch },
];

/// Lines of fifty bytes, which no other `seed` gives.
fn text(seed: usize, lines: usize) -> String {
    (0..lines)
        .map(|line| format!("int line_{seed:05}_{line:06} = function(argument, {:05});\n", line * 7919 % 10007))
        .collect()
}

/// Overwrites the start of one line.
fn marked(mut text: String, line: usize, mark: &str) -> String {
    text.replace_range(line * 51..line * 51 + mark.len(), mark);
    text
}

fn file(folder: &str, number: usize, text: String) -> (String, Option<String>) {
    (format!("{folder}/file{number}.c"), Some(text))
}

/// A commit for each of these lines of the first file.
fn marking(text: String, lines: impl Iterator<Item = usize> + 'static) -> Box<dyn Iterator<Item = Commit>> {
    Box::new(lines.scan(text, |text, line| {
        *text = marked(std::mem::take(text), line, "ours");
        Some(vec![file("src", 0, text.clone())])
    }))
}

fn once(commit: Commit) -> Box<dyn Iterator<Item = Commit>> {
    Box::new([commit].into_iter())
}

fn separate_patches(count: usize) -> History {
    let pin = (0..count).map(|number| file("src", number, text(number, 40))).collect();
    let ours = (0..count).map(|number| vec![file("src", number, marked(text(number, 40), 20, "ours"))]);
    History { pin, ours: Box::new(ours), upstream: once(Vec::new()) }
}

/// A tenth of the files are patched.
fn moved_folder(files: usize) -> History {
    let History { pin, ours, .. } = separate_patches(files);
    let moved = (0..files).map(|number| file("lib", number, format!("// Moved.\n{}", text(number, 40))));
    let upstream = once(pin.iter().map(|(path, _)| (path.clone(), None)).chain(moved).collect());
    History { pin, ours: Box::new(ours.take(files / 10)), upstream }
}

fn conflicting_patches(count: usize) -> History {
    let (text, lines) = (text(0, 2000), (0..count).map(move |patch| patch * 2000 / count));
    let upstream = once(vec![file("src", 0, text.replace("int ", "long "))]);
    History { pin: vec![file("src", 0, text.clone())], ours: marking(text, lines), upstream }
}

fn clashes(count: usize) -> History {
    let text = text(0, 10 * count);
    let side = |mark| once(vec![file("src", 0, (0..count).fold(text.clone(), |text, at| marked(text, 10 * at, mark)))]);
    History { ours: side("ours"), upstream: side("long"), pin: vec![file("src", 0, text)] }
}

fn large_file(count: usize) -> History {
    let (text, lines) = (text(0, 20_000), (0..count).map(move |patch| 5 + patch * 19_990 / count));
    let upstream = once(vec![file("src", 0, format!("// New.\n{text}"))]);
    History { pin: vec![file("src", 0, text.clone())], ours: marking(text, lines), upstream }
}

/// The patch appends `lines` to each of `files`, and each revision changes the top of one.
fn large_patch(files: usize, lines: usize) -> History {
    let pin = (0..files).map(|number| file("src", number, text(number, 200))).collect();
    let ours = once((0..files).map(|number| file("src", number, text(number, 200 + lines))).collect());
    let revise = move |at: usize| vec![file("src", at % files, marked(text(at % files, 200), 3, &at.to_string()))];
    History { pin, ours, upstream: Box::new((0..300).map(revise)) }
}

fn wide_patch(files: usize) -> History {
    large_patch(files, 200)
}

fn long_patch(kilobytes: usize) -> History {
    large_patch(1, kilobytes * 20)
}
