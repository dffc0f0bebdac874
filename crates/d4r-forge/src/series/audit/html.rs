//! The audit as one self-contained page. Every piece of text is escaped, and the page may load and run nothing.

use std::collections::BTreeSet;

use super::{Report, SourceReport, Status};
use crate::system::report::plain;

/// Past this many revisions, neighbours at which no status changes share a column.
const MOST_COLUMNS: usize = 30;

fn escape(text: impl ToString) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.iter().fold(plain(&text.to_string()).into_owned(), |text, (c, entity)| text.replace(*c, entity))
}

/// A sign for each status, so that the matrix reads without colour.
fn sign(status: Status) -> char {
    match status {
        Status::Clean => '·',
        Status::Merges => 'm',
        Status::Upstreamed => 'U',
        Status::Blocked => 'B',
        Status::Conflict => 'X',
    }
}

impl Report {
    /// A page with the findings and the matrix of patches by revisions.
    pub fn to_html(&self) -> String {
        let mut page = format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>Patch audit</title>\n<style>\n{}</style>\n<h1>Patch audit</h1>\n",
            include_str!("page.css")
        );
        for source in &self.sources {
            page += &format!("<h2>{}</h2>\n<p>{}.</p>\n", escape(&source.name), escape(source.headline()));
            page.extend(source.conclusions().iter().map(|line| format!("<p>{}</p>\n", escape(line))));
            page += &source.matrix();
            for (heading, findings) in source.findings() {
                page += &format!("<h3>{heading}</h3>\n");
                for finding in findings {
                    page += &format!("<p><b>{}</b> {}</p>\n", escape(finding.file), escape(&finding.text));
                    for conflict in finding.conflicts {
                        page += &format!(
                            "<p>In <code>{}</code>, {}.</p>\n",
                            escape(&conflict.path),
                            escape(&conflict.reason)
                        );
                        for clash in &conflict.clashes {
                            page += &format!("<p>At line {}:</p>\n<pre>{}</pre>\n", clash.line, escape(&clash.text));
                        }
                    }
                }
            }
        }
        page + "</html>\n"
    }
}

impl SourceReport {
    fn matrix(&self) -> String {
        let count = self.details.len();
        if count == 0 {
            return String::new();
        }
        let changes = self.patches.iter().flat_map(|patch| patch.stretches().map(|(_, at)| at.start));
        let every = 0..if count <= MOST_COLUMNS { count } else { 1 };
        let starts = Vec::from_iter(changes.chain(every).chain([count - 1, count]).collect::<BTreeSet<_>>());

        let key = Status::ALL.map(|status| format!("<span class=\"{0}\">{1} {0}</span>", status.name(), sign(status)));
        let mut table =
            format!("<p class=\"key\">{}</p>\n<div class=\"matrix\"><table>\n<thead><tr><th></th>", key.concat());
        for column in starts.windows(2) {
            let (label, more) = (&self.details[column[0]], column[1] - column[0] - 1);
            let more = if more == 0 { String::new() } else { format!(" +{more}") };
            table += &format!(
                "<th scope=\"col\" title=\"{}\"><span>{}{more}</span></th>",
                escape(label),
                escape(label.short())
            );
        }
        table += "</tr></thead>\n<tbody>\n";
        for patch in &self.patches {
            table += &format!("<tr><th scope=\"row\">{}</th>", escape(&patch.file));
            for status in starts.iter().filter_map(|start| patch.status.get(*start)) {
                table += &format!("<td class=\"{0}\" title=\"{0}\">{1}</td>", status.name(), sign(*status));
            }
            table += "</tr>\n";
        }
        table + "</tbody></table></div>\n"
    }
}
