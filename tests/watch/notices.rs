//! The line on the screen when an agent ends says no more and no less than sdc knows.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::hook::FIXTURE_TERMS;
use crate::{hidden_write, session};

#[test]
fn a_breach_that_is_only_inferred_stays_suspected() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", FIXTURE_TERMS);
    session.run("a", &hidden_write(&sandbox, "src/billing/pay.py"));
    session.stop("a", "Done.");
    session.send("Stop", "main", json!({})).warned("ended: 1 suspected breach. Run");
}

#[test]
fn a_run_with_an_unseen_command_is_not_quiet() {
    let sandbox = Sandbox::with_fixture();
    let session = session(&sandbox, "s").with_agent("a", FIXTURE_TERMS);
    // Its end, with no event for its start.
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t", "tool_response": {}});
    session.send("PostToolUse", "a", call);
    session.stop("a", "Done.");
    session.send("Stop", "main", json!({})).warned("1 command unseen. Run");
}
