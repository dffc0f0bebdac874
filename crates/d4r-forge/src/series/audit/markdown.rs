//! The audit as Markdown, for a CI summary. Upstream's words stay text: they make no link, mention, image or tag.

use std::sync::LazyLock;

use regex::Regex;

use super::Report;
use crate::system::report::plain;

static ISSUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)\b(gh-)([0-9])").expect("the pattern is a constant"));

pub(crate) fn escape(text: &str) -> String {
    let escaped = |c: char| match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\n' => " ".into(),
        // A host links mentions, issue numbers and addresses even when they are escaped, but not across a word joiner.
        '@' | '#' => format!("\\{c}&#8288;"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => format!("\\{c}"),
        _ => c.to_string(),
    };
    let text = plain(text).chars().map(escaped).collect::<String>().replace("://", ":&#8288;//");
    // `Fixes GH-12` in a pull request closes an issue, as `Fixes #12` does.
    let text = ISSUE.replace_all(&text, "$1&#8288;$2");
    text.replace("www.", "www&#8288;.")
}

/// A code block whose fence is longer than any run of backticks in it.
pub(crate) fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}

impl Report {
    /// GitHub-flavoured Markdown.
    pub fn to_markdown(&self) -> String {
        let mut blocks = Vec::new();
        for source in &self.sources {
            blocks.push(format!("## {}\n\n{}.", escape(&source.name), escape(&source.headline())));
            for (heading, findings) in source.findings() {
                blocks.push(format!("### {heading}"));
                for finding in findings {
                    blocks.push(format!("**{}** {}", escape(finding.file), escape(&finding.text)));
                    for conflict in finding.conflicts {
                        blocks.push(format!("In {}, {}.", escape(&conflict.path), escape(&conflict.reason)));
                        blocks.extend(
                            conflict
                                .clashes
                                .iter()
                                .map(|clash| format!("At line {}:\n\n{}", clash.line, fenced(&clash.text))),
                        );
                    }
                }
            }
            blocks.extend(source.conclusions().iter().map(|line| escape(line)));
            let rows = source.patches.iter().filter_map(|patch| {
                let (status, now) = patch.stretches().last()?;
                Some(format!(
                    "\n| {} | {} | {} |",
                    escape(&patch.file),
                    status.name(),
                    escape(source.details[now.start].short())
                ))
            });
            let rows = Some(rows.collect::<String>()).filter(|rows| !rows.is_empty());
            blocks.extend(rows.map(|rows| format!("| Patch | At the last revision | Since |\n|---|---|---|{rows}")));
        }
        blocks.join("\n\n") + "\n"
    }
}
