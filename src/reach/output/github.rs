//! Findings as the workflow commands of GitHub Actions.

use std::io::{Result, Write};

use crate::reach::Finding;
use crate::reach::catalogue::Severity;
use crate::text::plain;

/// `prefix` leads from the working directory to the checked folder.
pub fn github(findings: &[Finding], prefix: &str, out: &mut impl Write) -> Result<()> {
    for Finding { check, severity, path, line, message, hint, .. } in findings {
        let level = match severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let file = escaped(&format!("{prefix}{path}")).replace(':', "%3A").replace(',', "%2C");
        let text = escaped(&format!("{message} {hint}"));
        writeln!(out, "::{level} file={file},line={line},title={}::{text}", check.id)?;
    }
    Ok(())
}

fn escaped(text: &str) -> String {
    plain(text).replace('%', "%25")
}
