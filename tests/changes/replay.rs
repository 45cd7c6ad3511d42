use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::hook::merged;

/// Writes one session in a layout, and returns its path.
fn transcript(sandbox: &Sandbox, layout: &str) -> String {
    let record = |id: &str, tool: &str, input: Value| {
        let content = json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
        json!({"type": "assistant", "sessionId": "s", "cwd": sandbox.project, "message": {"role": "assistant", "content": content}})
    };
    let mut own = vec![
        json!({"type": "novel"}),
        record("call", "Task", json!({"subagent_type": "coder", "prompt": "Go"})),
    ];
    let paths = ["src/a/1", "src/a/2", "src/a/3", "src/a/4", "app/[id]/page"];
    let writes = paths.map(|path| record(path, "Write", json!({"file_path": sandbox.path(path)})));
    let calls = writes.into_iter().chain([record("rm", "Bash", json!({"command": "rm README.md"}))]);
    let calls: Vec<_> =
        calls.map(|call| merged(call, json!({"agentId": "x", "isSidechain": true}))).collect();
    let lines = |records: &[Value]| records.iter().map(|record| format!("{record}\n")).collect::<String>();
    let folder = sandbox.root.join(layout);
    match layout {
        "nested" => sandbox.write(folder.join("s/subagents/agent-x.jsonl"), lines(&calls)),
        "flat" => sandbox.write(folder.join("agent-x.jsonl"), lines(&calls)),
        _ => own.extend(calls.iter().chain(&calls).map(|call| {
            json!({"type": "progress", "parentToolUseID": "call", "cwd": sandbox.project, "data": {"type": "agent_progress", "agentId": "x", "message": call}})
        })),
    }
    let result = json!([{"type": "tool_result", "tool_use_id": "call", "content": "done"}]);
    own.push(json!({"type": "user", "message": {"role": "user", "content": result}, "toolUseResult": {"agentId": "x"}}));
    sandbox.write(folder.join("s.jsonl"), lines(&own));
    folder.join("s.jsonl").display().to_string()
}

#[test]
fn every_layout_is_judged_and_the_suggestion_lets_it_through() {
    for layout in ["nested", "flat", "progress"] {
        let sandbox = Sandbox::with_fixture();
        let path = transcript(&sandbox, layout);
        sandbox.policy("[agents.coder]\nwrite = 'src'");
        sandbox.sdc(&["replay", &path]).exits(1).says("README.md").says("2 of 7 calls would be denied");
        let suggested = sandbox
            .sdc(&["replay", &path, "--suggest"])
            .ok()
            .says(r#"write = ["README.md", "app/\\[id\\]/**", "src/a/**"]"#)
            .stdout;
        sandbox.policy(&suggested);
        sandbox.sdc(&["replay", &path]).ok().says("0 of 7");
        assert!(sandbox.path("README.md").exists() && !sandbox.state.exists());
        sandbox.sdc(&["replay", "README.md"]).exits(2).says("not a Claude Code transcript");
    }
}
