//! What the person is shown.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::client::{bash, write};
use crate::*;

#[test]
#[ignore = "needs the real client and tmux"]
fn a_breach_is_shown_while_its_agent_still_runs() {
    let sandbox = Sandbox::with_fixture();
    sandbox.write("generate.sh", "echo made > outside");
    let scripts = json!({"main": launching(SCOPE), "worker": [[wait_at_gate()], [bash("sh generate.sh")], {"after": "../seen", "turn": "done"}]});
    client(&sandbox, &["Bash"]).interact(scripts, |live| {
        // From here on the main agent has no event until the worker ends.
        await_gate(live, &sandbox);
        await_records(live, &sandbox, "event", "Stop", 1);
        open_gate(&sandbox);
        live.until("the breach", || {
            let screen = live.visible(false);
            screen.lines().any(|line| ["sdc:", "breach", "outside"].iter().all(|word| line.contains(word)))
        });
        assert_eq!(the_subagent(&sandbox)["stopped"], false);
        sandbox.write(sandbox.root.join("seen"), "");
        live.shows("sdc: agent \"worker\" ended: 1 breach");
    });
    assert_eq!(sandbox.read("outside"), "made\n");
    sandbox.sdc(&["audit", "--strict"]).exits(1);
}

#[test]
#[ignore = "needs the real client and tmux"]
fn a_clean_run_is_quiet() {
    let sandbox = Sandbox::new();
    let mut main = launching(SCOPE);
    main.as_array_mut().unwrap().push(json!("all is well"));
    let scripts = json!({"main": main, "worker": [[wait_at_gate()], [write("$CWD/src/inside")]]});
    client(&sandbox, &["Write", "Bash"]).interact(scripts, |live| {
        await_gate(live, &sandbox);
        open_gate(&sandbox);
        live.shows("all is well");
        live.hears("main", "changed 1 file: src/inside");
        await_records(live, &sandbox, "event", "Stop", 2);
        assert!(!live.screen().contains("sdc:"), "{}", live.screen());
    });
    assert_only_inside(&sandbox);
}
