//! Agents that no plain Agent call and notification frame: teammates, a workflow's, and auto mode's.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::client::{agent, call, write};
use crate::*;

fn a_teammate_is_held_and_reported(mode: &str) {
    let sandbox = Sandbox::new();
    sandbox.policy("[agents.general-purpose]\nforbid = 'src/secret'");
    let scripts = json!({
        "main": ["ready"],
        "lead": [[agent("worker", SCOPE, json!({"name": "ann", "run_in_background": true}))], "launched"],
        "worker": [in_and_out(), [write("$CWD/src/secret")]],
    });
    let client = client(&sandbox, &["Write"]).env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
    client.args(["--teammate-mode", mode]).interact(scripts, |live| {
        // The team keeps the name of the first session.
        live.shows("ready");
        live.enter("/clear");
        await_records(live, &sandbox, "event", "SessionStart", 2);
        live.enter("[[play:lead]]");
        live.hears("worker", "FORBID_ARG").ran(0).refused(1, OUTSIDE).refused(2, "[agents.general-purpose]");
        live.hears("lead", "changed 1 file: src/inside").heard("bound contract").heard("Denied 2 calls");
        live.until("the notice in the lead's pane", || live.visible(false).contains("sdc: agent \"ann\""));
        live.shows("sdc: agent \"ann\" ended: 2 calls denied");
    });
    assert_only_inside(&sandbox);
    assert!(!sandbox.path("src/secret").exists());
    let teammate = the_subagent(&sandbox);
    assert_eq!((&teammate["name"], &teammate["task"]), (&json!("ann"), &json!("worker")));
}

#[test]
#[ignore = "needs the real client and tmux"]
fn in_the_leads_process() {
    a_teammate_is_held_and_reported("in-process");
}

#[test]
#[ignore = "needs the real client and tmux"]
fn in_a_pane_of_its_own() {
    a_teammate_is_held_and_reported("tmux");
}

#[test]
#[ignore = "needs the real client and tmux"]
fn a_clean_teammates_receipt_comes_with_its_message_and_is_not_shown() {
    for mode in ["in-process", "tmux"] {
        let sandbox = Sandbox::new();
        let report =
            call("SendMessage", json!({"to": "team-lead", "summary": "done", "message": "my report"}));
        let scripts = json!({
            "main": [[agent("worker", SCOPE, json!({"name": "ann", "run_in_background": true}))]],
            "worker": [[write("$CWD/src/inside")], [report]],
        });
        let client =
            client(&sandbox, &["Write", "SendMessage"]).env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
        client.args(["--teammate-mode", mode]).interact(scripts, |live| {
            live.hears("main", "my report").heard("changed 1 file: src/inside");
            live.shows("@ann finished");
            live.enter("thank you");
            assert_eq!(live.hears("main", "thank you").all().matches("sdc receipt for").count(), 1);
            assert!(!live.visible(false).contains("says: sdc"), "{}", live.screen());
        });
        assert_only_inside(&sandbox);
    }
}

#[test]
#[ignore = "needs the real client and tmux"]
fn each_agent_of_a_workflow_has_the_terms_of_its_own_prompt() {
    let sandbox = Sandbox::new();
    let script = r#"export const meta = {name: 'pair', description: 'Two agents'}
        const start = (name, terms) => agent(`[[play:${name}]]\n\`\`\`contract\n${terms}\n\`\`\``, {label: name})
        return parallel([() => start('worker', 'write = "src/**"'), () => start('misspelt', 'wirte = []')])"#;
    let scripts = json!({
        "main": [[call("Workflow", json!({"script": script}))], "launched"],
        "worker": [in_and_out()],
        "misspelt": [[write("$CWD/unchecked")]],
    });
    client(&sandbox, &["Write", "Workflow"]).interact(scripts, |live| {
        live.hears("worker", OUTSIDE).ran(0);
        live.hears("misspelt", "UNBOUND").refused(0, "wirte");
        live.hears("main", "changed 1 file: src/inside");
        live.shows("sdc: agent \"worker\" ended: 1 call denied").shows("wirte");
    });
    assert_eq!(sandbox.files().into_keys().collect::<Vec<_>>(), ["src/inside"]);
}

#[test]
#[ignore = "needs the real client and tmux"]
fn a_report_that_is_handed_back_in_auto_mode_comes_with_a_receipt() {
    let sandbox = Sandbox::new();
    let hand_back = call("SubagentHandback", json!({"message": "my report"}));
    let scripts = json!({"main": launching(SCOPE), "worker": [in_and_out(), [hand_back]]});
    client(&sandbox, &["Write"]).args(["--permission-mode", "auto"]).interact(scripts, |live| {
        // The scripted model has no safety check, so the client asks the user instead.
        live.choose("enter to stay in auto mode", "Enter");
        live.choose("❯ No", "Down");
        live.choose("❯ Yes", "Enter");
        live.hears("main", "<agent-message").heard("changed 1 file: src/inside");
        live.shows("sdc: agent \"worker\" ended: 1 call denied");
    });
    assert_only_inside(&sandbox);
}
