//! The audit for a terminal.

use super::Report;

impl Report {
    /// The summary first, and then one line for each patch that needs something done.
    pub fn to_brief(&self) -> String {
        let mut lines = Vec::new();
        for source in &self.sources {
            lines.push(format!("{}: {}", source.name, source.headline()));
            lines.extend(source.conclusions().iter().rev().map(|line| format!("  {line}")));
        }
        for source in &self.sources {
            for (heading, findings) in source.findings() {
                lines.push(format!("\n{heading}, in {}:", source.name));
                lines.extend(findings.iter().map(|finding| format!("  {} {}", finding.file, finding.text)));
            }
        }
        lines.join("\n")
    }

    /// Plain text, with what must be done first.
    pub fn to_text(&self) -> String {
        let mut paragraphs = Vec::new();
        for source in &self.sources {
            paragraphs.push(format!("{}: {}", source.name, source.headline()));
            for (heading, findings) in source.findings() {
                let mut lines = vec![format!("{heading}:")];
                for finding in findings {
                    lines.push(format!("  {} {}", finding.file, finding.text));
                    for conflict in finding.conflicts {
                        lines.push(format!("    {}: {}", conflict.path, conflict.reason));
                        for clash in &conflict.clashes {
                            lines.push(format!("      at line {}:", clash.line));
                            lines.extend(clash.text.lines().map(|line| format!("      | {line}")));
                        }
                    }
                }
                paragraphs.push(lines.join("\n"));
            }
            paragraphs.extend(Some(source.conclusions().join("\n")).filter(|text| !text.is_empty()));
        }
        paragraphs.join("\n\n")
    }
}
