//! The audit for a terminal.

use super::Report;

impl Report {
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
