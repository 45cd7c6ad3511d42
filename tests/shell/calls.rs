//! Each row of tests/cases/calls.jsonl, through the hook, in a repository of its own.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::{FIXTURE_TERMS, Session};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Label {
    Allow,
    Deny,
    /// Allowed, with no unknown effect.
    Known,
    /// Denied or unknown.
    Seen,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    kind: String,
    expect: Label,
    terms: Option<String>,
    /// What someone else did before.
    setup: Option<String>,
    /// What the agent itself runs first.
    #[serde(default)]
    first: Vec<String>,
    /// The agent's worktree.
    cwd: Option<String>,
    shell: Option<String>,
    command: Option<String>,
    tool: Option<String>,
    input: Option<Value>,
}

/// What sdc said of the row's call, if that does not fit its label.
fn mismatch(row: &Row) -> Option<String> {
    let sandbox = Sandbox::with_fixture();
    if let Some(setup) = &row.setup {
        sandbox.sh(setup);
    }
    let shell = format!("/bin/{}", row.shell.as_deref().unwrap_or("bash"));
    let mut session = Session::new(&sandbox).env("SHELL", &shell);
    let launch = session.launch("main", "a", row.terms.as_deref().unwrap_or(FIXTURE_TERMS));
    if let Some(reason) = launch.reply.denial() {
        return Some(format!("its terms are refused: {reason}"));
    }
    let launched_by = launch.event["tool_use_id"].clone();
    if let Some(worktree) = &row.cwd {
        session.cwd = sandbox.path(worktree);
        let meta = json!({"toolUseId": launched_by, "agentType": "worker", "worktreePath": session.cwd});
        session.meta("a", meta);
    }
    for command in &row.first {
        session.run("a", command);
    }
    let input = row.input.clone().unwrap_or_else(|| json!({"command": row.command}));
    let input = input.to_string().replace("$ROOT", sandbox.project.to_str().unwrap());
    let reply = session.ask("a", row.tool.as_deref().unwrap_or("Bash"), input.parse().unwrap());

    let record = session.records().into_iter().rfind(|record| record["verdict"].is_string()).unwrap();
    let mut effects = record["effects"].as_array().into_iter().flatten();
    let is_unknown = effects.any(|effect| effect.get("unknown").is_some());
    let is_denied = reply.denial().is_some();
    let is_passed = reply.specific("permissionDecision").is_null();
    let fits = match row.expect {
        Label::Allow => is_passed,
        Label::Deny => is_denied,
        Label::Known => is_passed && !is_unknown,
        Label::Seen => is_denied || is_unknown,
    };
    (!fits).then(|| format!("{} {}", reply.denial().unwrap_or("passed"), record["effects"]))
}

/// `SDC_TEST_KIND` narrows it to the rows of one kind.
#[test]
fn every_call_gets_its_label() {
    let only = std::env::var("SDC_TEST_KIND").unwrap_or_default();
    let mut wrong = Vec::new();
    for line in include_str!("../cases/calls.jsonl").lines() {
        let row: Row = serde_json::from_str(line).unwrap();
        if row.kind.contains(&only)
            && let Some(said) = mismatch(&row)
        {
            let call = row.command.or(row.tool).unwrap();
            wrong.push(format!("{}: not {:?}: {call}\n    {said}", row.kind, row.expect));
        }
    }
    assert!(wrong.is_empty(), "{} rows:\n{}", wrong.len(), wrong.join("\n"));
}
