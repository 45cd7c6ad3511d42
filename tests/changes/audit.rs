use serde_json::json;

use crate::support::hook::{Session, block, each};
use crate::support::{Sandbox, run};

fn busy(sandbox: &Sandbox) -> Session<'_> {
    let session = Session::new(sandbox)
        .with_agent("a", "write = ['src/**', 'lib/**']\nconstraints = 'Be brief'")
        .with_agent("b", "");
    session.launch("a", "child", "");
    session.write("a", "src/x", "1\n");
    session.write("b", "src/x", "2\n");
    session.file("child", "Write", "y").denied("OUT_OF_SCOPE_WRITE");
    session
}

#[test]
fn the_audit_is_a_tree_that_can_be_narrowed() {
    let sandbox = Sandbox::new();
    let session = busy(&sandbox);
    let ids = |flags: &[&str]| {
        each(&sandbox.sdc(&[&["audit", "--json"], flags].concat()).ok().json()["sessions"][0]["agents"], "id")
    };
    assert_eq!(ids(&[]), ["main", "a", "child", "b"]);
    assert_eq!(ids(&["--agent", "ch"]), ["child"]);
    assert_eq!(ids(&["--file", "src"]), ["a", "b"]);
    assert_eq!(ids(&["--since", "1h", "--session", "s"]).len(), 4);
    assert_eq!(sandbox.sdc(&["audit", "--json", "--since", "2999-01-01"]).json()["sessions"], json!([]));
    assert_eq!(sandbox.audit()["shared_files"], json!([{"path": "src/x", "agents": ["a", "b"]}]));
    assert_eq!(
        (&sandbox.audited("a")["unused_scope"], &sandbox.audited("child")["fidelity_score"]),
        (&json!(["lib/**"]), &json!(0.8))
    );
    sandbox
        .sdc(&["audit", "--diff", "--strict"])
        .ok()
        .says("-1\n")
        .says("+2\n")
        .says("Be brief (not enforced)");
    sandbox.sdc(&["audit", "--agent", "nobody"]).exits(2).says("no agent nobody");
    sandbox.sh(&format!("sed -i s/DENIED/ALLOWED/ {}", session.log().display()));
    sandbox.sdc(&["audit", "--strict"]).exits(1).says("BROKEN");
    sandbox.sdc(&["revert", "b"]).exits(2).says("cannot be trusted");
}

#[test]
fn markup_and_escapes_stay_text_in_every_format() {
    const HOSTILE: &str = "<img src=x>\x1b[31m|`[a](b)\u{202e}";
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    let call = session.start(
        "main",
        "Agent",
        json!({"description": HOSTILE, "name": HOSTILE, "prompt": block("write = '<*'")}),
    );
    session.meta("a", json!({"toolUseId": call.event["tool_use_id"]}));
    session.write("a", HOSTILE, &format!("```\n{HOSTILE}\n"));
    session.bash("a", &format!("tool '{HOSTILE}'"));
    session.file("a", "Write", &format!("d/{HOSTILE}")).denied("OUT_OF_SCOPE_WRITE");
    assert!(
        !call
            .finish(json!({"status": "completed", "agentId": "a"}))
            .specific("additionalContext")
            .as_str()
            .unwrap()
            .contains('\x1b')
    );
    for format in ["text", "json", "markdown", "html", "otlp"] {
        let printed = run(
            sandbox
                .command(crate::support::SDC)
                .env("CLICOLOR_FORCE", "1")
                .args(["audit", "--diff", "--format", format]),
            "",
        )
        .ok()
        .stdout;
        assert!(
            printed.contains("img src") && !printed.contains(">\x1b[31m") && !printed.contains('\u{202e}'),
            "{format}: {printed}"
        );
        assert!(format != "html" || !printed.contains("<img"));
        let heading = r"### \<img src=x\>\\u{1b}\[31m\|\`\[a\](b)\\u{202e}";
        assert!(format != "markdown" || printed.lines().any(|line| line == heading), "{printed}");
    }
}

#[test]
#[ignore = "needs opentelemetry-proto and duckdb"]
fn fleets_can_read_the_export_and_the_logs() {
    let sandbox = Sandbox::new();
    let session = busy(&sandbox);
    let script = "import sys\nfrom google.protobuf.json_format import Parse\n\
        from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest as R\n\
        print([r.severity_text for l in sys.stdin for r in Parse(l, R()).resource_logs[0].scope_logs[0].log_records if r.time_unix_nano].count('WARN'))";
    let export = sandbox.sdc(&["audit", "--format", "otlp"]).ok().stdout;
    assert_eq!(run(sandbox.command("python3").args(["-c", script]), export).ok().stdout, "1\n");

    let query =
        include_str!("../../docs/audit.md").split("```sql\n").nth(1).unwrap().split("```").next().unwrap();
    sandbox.sh("for m in one two; do mkdir -p logs/$m; cp -r $SDC_HOME/projects logs/$m; done");
    let rows = run(
        sandbox.command("python3").args([
            "-c",
            "import duckdb, sys; print(duckdb.sql(sys.argv[1]).fetchall())",
            query,
        ]),
        "",
    )
    .ok();
    rows.says("('one', 'OUT_OF_SCOPE_WRITE', 1)").says("('two', 'OUT_OF_SCOPE_WRITE', 1)");
    drop(session);
}

#[test]
fn prune_removes_only_old_sessions_that_are_over() {
    let sandbox = Sandbox::new();
    let session = busy(&sandbox);
    sandbox.sdc(&["prune", "--older-than", "0s"]).ok().says("Removed 0 sessions");
    session.send("SessionEnd", "main", json!({}));
    sandbox.sdc(&["prune"]).ok().says("1 kept");
    sandbox.sdc(&["prune", "--older-than", "0s", "--dry-run"]).ok().says("Would remove 1 session");
    assert!(session.log().exists());
    sandbox.sdc(&["prune", "--older-than", "0s"]).ok();
    assert!(!session.folder().exists() && sandbox.state.join("key").exists());
}
