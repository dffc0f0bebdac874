//! An update's report as the text of a pull request. Its first line is the title.

use super::update::{Blocked, Report, SourceReport};
use crate::series::audit::markdown::{escape, fenced};
use crate::system::report::{count, plain, some_of};

const MOST_COMMITS: usize = 50;
const MOST_RELEASES: usize = 10;

/// A part of the text. None holds markup, so upstream's words can stay text in every form.
enum Block {
    Heading(usize, String),
    Paragraph(String),
    List(Vec<String>),
    Code(String),
}

impl Block {
    /// A list of the first `most` items.
    fn some_of(items: impl IntoIterator<Item = impl std::fmt::Display>, most: usize) -> Self {
        Self::List(some_of(items, most, "\n").lines().map(String::from).collect())
    }
}

impl SourceReport {
    fn names(&self) -> String {
        some_of([&self.name].into_iter().chain(&self.companions), usize::MAX, ", ")
    }

    fn blocks(&self) -> Vec<Block> {
        let (names, from) = (self.names(), &self.from);
        let mut blocks = vec![Block::Heading(
            2,
            match self {
                Self { to: Some(to), .. } => format!("{names}: {from} to {to}"),
                Self { releases: None, .. } => format!("{names}: follows no releases; set `releases`"),
                Self { error: None, newest: None, .. } => format!("{names}: up to date at {from}"),
                _ => format!("{names}: stays at {from}"),
            },
        )];
        blocks.extend(
            self.error
                .iter()
                .flat_map(|it| [Block::Paragraph("It could not be updated:".into()), Block::Code(it.clone())]),
        );
        if let Some(upstream) = &self.upstream {
            let built = match self.built.is_empty() {
                true => "No component builds it.".to_owned(),
                false => format!("It builds from clean: {}.", self.built.join(", ")),
            };
            blocks.push(Block::Paragraph(built + if self.tested { " The test command succeeds." } else { "" }));
            let commits = Some(upstream.commits.len()).filter(|it| *it > 0).map(|it| count(it, "commit") + ", ");
            let size = format!("{}{} changed.", commits.unwrap_or_default(), count(upstream.files, "file"));
            blocks.extend([Block::Heading(3, "Upstream's changes".into()), Block::Paragraph(size)]);
            blocks.push(Block::some_of(&upstream.commits, MOST_COMMITS));
            let news = |file| [Block::Paragraph(format!("New in {file}:")), Block::Code(upstream.news.clone())];
            blocks.extend(upstream.news_file.iter().flat_map(news));
        }
        if !self.patches.is_empty() {
            let fates = self.patches.iter().map(|patch| (patch, patch.account()));
            let fates = fates.map(|(patch, (verb, why))| format!("{verb} {}: {why}", patch.file));
            blocks.extend([Block::Heading(3, "Patches".into()), Block::List(fates.collect())]);
        }
        for (patch, difference) in self.patches.iter().filter_map(|patch| Some((patch, patch.difference.clone()?))) {
            blocks.extend([Block::Paragraph(format!("How {} differs:", patch.file)), Block::Code(difference)]);
        }
        if !self.notes.is_empty() {
            blocks.extend([Block::Heading(3, "Notes".into()), Block::List(self.notes.clone())]);
        }
        if let [Blocked { release, obstacle, doubt }, later @ ..] = &self.blocked[..] {
            let since = obstacle.commit.iter().map(|commit| format!(", since {commit}"));
            let doubt = doubt.iter().map(|doubt| format!("; {doubt}"));
            let cause = String::from_iter([obstacle.summary.clone()].into_iter().chain(since).chain(doubt));
            blocks.extend([Block::Heading(3, format!("What blocks {release}")), Block::Paragraph(cause)]);
            blocks.push(Block::Code(obstacle.details.clone()));
            let later = later.iter().map(|it| format!("{} is blocked too: {}", it.release, it.obstacle.summary));
            blocks.push(Block::some_of(later, MOST_RELEASES));
        }
        blocks
    }
}

impl Report {
    fn blocks(&self) -> Vec<Block> {
        let moves = self.sources.iter().filter_map(|it| Some(format!("{} to {}", it.name, it.to.as_ref()?)));
        let title = match some_of(moves, 4, ", ") {
            moves if moves.is_empty() => "Nothing to update".to_owned(),
            moves => format!("Update {moves}"),
        };
        let mut blocks = vec![Block::Heading(1, title)];
        blocks.extend(self.sources.iter().flat_map(SourceReport::blocks));
        blocks.retain(|block| match block {
            Block::List(items) => !items.is_empty(),
            Block::Code(text) => !text.is_empty(),
            _ => true,
        });
        blocks
    }

    /// Plain text, which also serves as a commit message.
    pub fn to_text(&self) -> String {
        let text = |block: Block| match block {
            Block::Heading(3, text) => text + ":",
            Block::Heading(_, text) | Block::Paragraph(text) => text,
            Block::List(items) => some_of(items.iter().map(|item| format!("- {item}")), usize::MAX, "\n"),
            Block::Code(text) => some_of(text.lines().map(|line| format!("    {line}")), usize::MAX, "\n"),
        };
        some_of(self.blocks().into_iter().map(text), usize::MAX, "\n\n")
    }

    /// GitHub-flavoured Markdown, in which upstream's words stay text.
    pub fn to_markdown(&self) -> String {
        let text = |block: Block| match block {
            Block::Heading(level, text) => format!("{} {}", "#".repeat(level), escape(&text)),
            Block::Paragraph(text) => escape(&text),
            Block::List(items) => some_of(items.iter().map(|item| format!("- {}", escape(item))), usize::MAX, "\n"),
            Block::Code(text) => fenced(&plain(&text)),
        };
        some_of(self.blocks().into_iter().map(text), usize::MAX, "\n\n") + "\n"
    }
}
