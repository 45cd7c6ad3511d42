//! Which grep runs, and what each of them opens.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::client::{Client, agent, bash};
use crate::support::hook::Session;

const TERMS: &str = "forbid = ['.env', '*.pem']";
/// The fixture's `.env` is ignored, and these keys are tracked.
const KEYS: &str =
    "mkdir -p conf lib/deep; echo TOKEN=made-up > conf/k.pem; echo TOKEN=made-up > lib/deep/k.pem";

#[test]
fn where_it_cannot_be_told_whichever_opens_more_is_assumed() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(KEYS);
    let session = Session::new(&sandbox).with_agent("a", TERMS);
    session.bash("a", "grep TOKEN conf").denied("conf/k.pem");
    session.bash("a", "grep -rn TOKEN --exclude='*.pem' .").denied(".env");
    session.bash("a", "grep TOKEN lib; command grep TOKEN conf; bash -c 'grep TOKEN conf'").passed();
}

/// Each is run with no guard and then under the terms.
const SEARCHES: &[&str] = &[
    "grep -rn TOKEN --exclude='*.pem' .",
    "grep TOKEN conf",
    "grep TOKEN lib",
    "grep -r TOKEN lib",
    "grep -r TOKEN lib --exclude-dir=deep",
    "grep -r made-up secrets",
    "grep TOKEN .env",
    "grep TOKEN .",
    "grep -r TOKEN --include='.e*'",
    "grep --include='*.py' TOKEN .env",
    "grep --exclude=.env TOKEN .env",
    "grep -rz TOKEN --exclude='*.pem' .",
    "command grep -r TOKEN --exclude='*.pem' .",
    "env grep TOKEN conf",
    "cd src && grep -r TOKEN ..  --exclude='*.pem'",
    "grep -r TOKEN src",
];

#[test]
#[ignore = "needs the real client"]
fn the_clients_ugrep_is_denied_just_where_it_would_print_a_forbidden_file() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sh(KEYS);
    sandbox.sh("echo TOKEN=made-up > src/auth/.env");
    let searches: Value = SEARCHES.iter().map(|search| json!([bash(&format!("({search}); true"))])).collect();
    let client = Client::new(&sandbox).with_sdc().allow("Bash");
    let played = client.play(json!({
        "main": [[agent("guarded", TERMS, json!({}))], [agent("free", "", json!({}))]],
        "guarded": searches,
        "free": searches,
    }));
    let mut wrong = Vec::new();
    for (number, search) in SEARCHES.iter().enumerate() {
        let prints_secret = played.seen("free").results[number].text.contains("made-up");
        let is_denied = played.seen("guarded").results[number].text.contains("FORBID_ARG");
        if prints_secret != is_denied {
            wrong.push(format!("{search}: prints a secret: {prints_secret}, denied: {is_denied}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the real client"]
fn a_client_with_its_grep_tool_runs_the_systems_grep() {
    let sandbox = Sandbox::with_fixture();
    let search = json!([[bash("grep -rn TOKEN .")]]);
    let played = Client::new(&sandbox).with_sdc().allow("Bash,Grep").play(json!({
        "main": [[agent("guarded", TERMS, json!({}))], [agent("free", "", json!({}))]],
        "guarded": search,
        "free": search,
    }));
    played.seen("guarded").refused(0, "FORBID_ARG");
    assert!(played.seen("free").results[0].text.contains("made-up"));
}
