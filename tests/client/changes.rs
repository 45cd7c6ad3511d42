use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::client::{Client, agent, bash, write};
use crate::support::hook::each;

#[test]
#[ignore = "needs the real client"]
fn four_parallel_agents_get_their_own_receipts_and_one_is_reverted_alone() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("edit.sh", "echo 1 > d$1/script");
    let mut scripts = json!({"main": [(0..4).map(|n| agent(&format!("w{n}"), "", json!({"run_in_background": n % 2 == 0}))).collect::<Value>()]});
    for n in 0..4 {
        // The scripts take turns; the tools' writes may fall during any of them.
        let script = json!({"after": if n == 0 { "edit.sh".into() } else { format!("d{}/done", n - 1) }, "turn": [bash(&format!("sh edit.sh {n}"))]});
        scripts[format!("w{n}")] =
            json!([[write(&format!("$CWD/d{n}/tool"))], script, [write(&format!("$CWD/d{n}/done"))]]);
    }
    let played = Client::new(&sandbox).with_sdc().allow("Write,Bash").play(scripts);
    for n in 0..4 {
        played.seen("main").heard(&format!("(w{n}): changed 3 files: d{n}/done (new, +1 -0), d{n}/script (new, +1 -0), d{n}/tool (new, +1 -0)."));
    }
    let done = sandbox.files();
    sandbox.sdc(&["revert", sandbox.audited("w2")["id"].as_str().unwrap()]).ok();
    assert_eq!(sandbox.changed_since(&done), ["d2/done", "d2/script", "d2/tool"]);

    sandbox.policy("[subagents]\nwrite = ['d0', 'd1', 'd2']");
    let transcript = sandbox.sh("ls ~/.claude/projects/*/*.jsonl");
    sandbox.sdc(&["replay", transcript.trim()]).exits(1).says("2 of 16 calls would be denied");
}

#[test]
#[ignore = "needs the real client"]
fn scripts_that_overlap_are_reported_as_candidates() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("meet.sh", "meet() { touch $TMPDIR/$1$$; until [ $(ls $TMPDIR/$1* | wc -l) = 2 ]; do sleep .05; done; }; meet up; echo > $1; meet down");
    let played = Client::new(&sandbox).with_sdc().allow("Bash").play(json!({
        "main": [[agent("a", "write = []", json!({})), agent("b", "write = []", json!({}))]],
        "a": [[bash("sh meet.sh one")]],
        "b": [[bash("sh meet.sh two")]],
    }));
    played.seen("main").heard("not attributed: one, two");
    let audit = sandbox.audit();
    assert_eq!(each(&audit["unattributed"], "path"), ["one", "two"]);
    assert_eq!(
        (audit["unattributed"][0]["candidates"].as_array().unwrap().len(), &audit["totals"]["breaches"]),
        (2, &json!(0))
    );
}

#[test]
#[ignore = "needs the real client"]
fn an_agent_is_told_of_its_breach_and_can_undo_it() {
    let sandbox = Sandbox::with_fixture();
    let played = Client::new(&sandbox).with_sdc().allow("Bash").play(json!({
        "main": [[agent("a", "write = 'src'", json!({}))]],
        "a": [[bash("./scripts/gen.sh; exit 1")], [bash("sdc --version")]],
    }));
    played.seen("a").heard("docs/guide.md changed while your command ran").ran(1);
    played.seen("main").heard("BREACH");
}
