//! `check`, `list`, `explain` and `init`.

#[path = "../support/mod.rs"]
mod support;

mod checks;
mod client;
mod init;
mod output;
mod paths;

use serde_json::Value;
use support::Sandbox;

/// An agent file whose fourth line starts `rest`.
fn agent(name: &str, rest: &str) -> String {
    format!("---\nname: {name}\ndescription: d\n{rest}")
}

/// What `sdc check` finds, each as `CHECK SEVERITY LINE`.
fn found(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let report = sandbox.sdc(&[&["check", "--json"], flags].concat()).json();
    let row = |finding: &Value| {
        let [check, severity] = ["check", "severity"].map(|key| finding[key].as_str().unwrap());
        format!("{check} {severity} {}", finding["line"])
    };
    report["findings"].as_array().unwrap().iter().map(row).collect()
}
