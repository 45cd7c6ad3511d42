//! Findings as SARIF 2.1.0.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::files::digest;
use crate::reach::Finding;
use crate::reach::catalogue::{self, Check};

/// `prefix` leads from the working directory to the checked folder.
pub fn sarif(findings: &[Finding], prefix: &str) -> Value {
    let mut results = Vec::new();
    let mut occurrences: HashMap<String, usize> = HashMap::new();
    for finding in findings {
        let path = format!("{prefix}{}", finding.path);
        // It holds no line number, so an alert keeps its history when lines above it come and go.
        let identity =
            json!([finding.check.id, path, finding.subject, finding.excerpt.trim(), finding.marked]);
        let hash = digest(identity.to_string().as_bytes());
        let occurrence = occurrences.entry(hash.clone()).or_default();
        *occurrence += 1;
        results.push(result(finding, &path, &format!("{hash}:{occurrence}")));
    }
    let rules: Vec<_> = catalogue::ALL.iter().copied().map(rule).collect();
    let driver = json!({"name": "sdc", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

fn rule(check: &Check) -> Value {
    let Check { id, severity, page, summary, explanation, fix } = check;
    json!({
        "id": id,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": explanation},
        "help": {
            "text": format!("{explanation} {fix} See {page}"),
            "markdown": format!("{explanation}\n\n**Fix:** {fix}\n\n[Claude Code's documentation]({page})"),
        },
        "helpUri": page,
        "defaultConfiguration": {"level": severity},
    })
}

fn result(finding: &Finding, path: &str, fingerprint: &str) -> Value {
    json!({
        "ruleId": finding.check.id,
        "level": finding.severity,
        "message": {"text": literal(&format!("{} {}", finding.message, finding.hint))},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(path)},
            "region": {"startLine": finding.line, "snippet": {"text": finding.excerpt}},
        }}],
        "partialFingerprints": {"sdcFinding/v1": fingerprint},
    })
}

/// In a message, braces would be read as placeholders and brackets as links.
fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]")
}

fn uri(path: &str) -> String {
    let mut uri = String::new();
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) {
            uri.push(char::from(byte));
        } else {
            uri += &format!("%{byte:02X}");
        }
    }
    uri
}
