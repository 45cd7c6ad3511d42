use serde_json::json;

use crate::support::Sandbox;
use crate::support::client::{Client, agent, bash, write};

#[test]
#[ignore = "needs the real client"]
fn scripts_reach_their_agents() {
    let sandbox = Sandbox::new();
    let played = Client::new(&sandbox).allow("Write,Bash").play(json!({
        "main": [[agent("child", "", json!({}))], [bash("echo $AGENT")], "all done"],
        "child": [[write("$PWD/a.txt")], "child done"],
    }));
    played.seen("child").ran(0);
    played.seen("main").heard("child done").ran(1);
    assert_eq!(sandbox.read("a.txt"), "written\n");
    played.ran.ok().says("all done");
}
