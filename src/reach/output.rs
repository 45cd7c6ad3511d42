//! Findings for a terminal, for code scanning and for GitHub's annotations.

use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use super::{CHECKS, Finding, Severity};
use crate::text::plain;

const DIM: Style = Style::new().dimmed();

impl Severity {
    fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

pub fn counts(findings: &[Finding]) -> [usize; 3] {
    [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| findings.iter().filter(|finding| finding.severity == severity).count())
}

pub fn text(findings: &[Finding], out: &mut impl Write) -> Result<()> {
    for Finding { check, severity, path, line, excerpt, message, hint, doc, .. } in findings {
        let colour = match severity {
            Severity::Error => AnsiColor::Red,
            Severity::Warning => AnsiColor::Yellow,
            Severity::Note => AnsiColor::Cyan,
        };
        let tone = colour.on_default().bold();
        writeln!(
            out,
            "{}:{line}: {tone}{}{tone:#} [{check}] {}",
            plain(path),
            severity.name(),
            plain(message)
        )?;
        writeln!(
            out,
            "{DIM}{line:5} |{DIM:#} {}\n      fix: {}\n      {DIM}{doc}{DIM:#}\n",
            plain(excerpt),
            plain(hint)
        )?;
    }
    Ok(())
}

/// Workflow commands. `prefix` leads from the working directory to the checked folder.
pub fn github(findings: &[Finding], prefix: &str, out: &mut impl Write) -> Result<()> {
    let data = |text: &str| plain(text).replace('%', "%25");
    for finding in findings {
        let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
        let file = data(&format!("{prefix}{}", finding.path)).replace(':', "%3A").replace(',', "%2C");
        writeln!(
            out,
            "::{level} file={file},line={},title={}::{} {}",
            finding.line,
            finding.check,
            data(&finding.message),
            data(&finding.hint)
        )?;
    }
    Ok(())
}

/// SARIF 2.1.0.
pub fn sarif(findings: &[Finding], prefix: &str) -> Value {
    let rule = |(id, severity, page, summary): &(&str, Severity, &str, &str)| json!({"id": id, "shortDescription": {"text": summary}, "helpUri": page, "defaultConfiguration": {"level": severity}});
    let result = |finding: &Finding| {
        let escaped = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) {
                char::from(byte).into()
            } else {
                format!("%{byte:02X}")
            }
        };
        let uri: String = prefix.bytes().chain(finding.path.bytes()).map(escaped).collect();
        let place = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line, "snippet": {"text": finding.excerpt}}});
        let text = format!("{} {}", finding.message, finding.hint).replace('[', "\\[").replace(']', "\\]");
        json!({"ruleId": finding.check, "level": finding.severity, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
    };
    let driver = json!({"name": "sdc", "version": env!("CARGO_PKG_VERSION"), "rules": CHECKS.iter().map(rule).collect::<Vec<_>>()});
    let run = json!({"tool": {"driver": driver}, "results": findings.iter().map(result).collect::<Vec<_>>()});
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}
