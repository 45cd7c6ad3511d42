use crate::support::hook::{Session, each};
use crate::{launch, repository, revert};

#[test]
fn an_agent_is_found_by_words_of_its_task_in_any_recent_session() {
    let sandbox = repository("");
    let mut session = Session::new(&sandbox);
    for (id, agent, task) in [
        ("s1", "a1f0", "Add login tests"),
        ("s1", "a2f0", "Fix the Login check"),
        ("s2", "b1f0", "Add login tests for admins"),
        ("s2", "b2f0", "修复登录检查"),
    ] {
        session.id = id.into();
        launch(&session, agent, task, "write = '*'");
        session.write(agent, agent, "1\n");
    }
    let found =
        |wanted: &str| sandbox.sdc(&["revert", wanted, "--dry-run", "--json"]).ok().json()["agent"].clone();
    assert_eq!(found("a2"), "a2f0");
    assert_eq!(found("check login"), "a2f0");
    assert_eq!(found("admin"), "b1f0");
    assert_eq!(found("add login tests"), "a1f0");
    assert_eq!(found("登录"), "b2f0");
    for command in ["revert", "diff", "commit", "revoke"] {
        let listed = sandbox.sdc(&[command, "login"]).exits(2).says("could be any of 3 agents");
        listed
            .says("a1f0  Add login tests  (session s1")
            .says("b1f0  Add login tests for admins  (session s2");
    }
    sandbox.sdc(&["diff", "login", "--session", "s2"]).ok().says("b/b1f0");
    sandbox.sdc(&["diff", "logout"]).exits(2).says("no agent logout");
    sandbox.sdc(&["revoke", "login check"]).ok().says("revoked dc_");
    let audit = sandbox.sdc(&["audit", "--json", "--agent", "login check"]).ok().json();
    assert_eq!(each(&audit["sessions"][0]["agents"], "id"), ["a2f0"]);
    // Without quotes the second word is a path, and a slip must not pass for success.
    sandbox.sdc(&["revert", "fix", "login"]).exits(2).says("changed nothing in login");
}

#[test]
fn reverts_in_two_sessions_have_ids_of_their_own() {
    let sandbox = repository("");
    let mut ids = Vec::new();
    for id in ["s1", "s2"] {
        let mut session = Session::new(&sandbox);
        session.id = id.into();
        session.with_agent("a", "").write("a", id, "1\n");
        ids.push(revert(&sandbox, "a"));
    }
    assert_ne!(ids[0], ids[1]);
    revert(&sandbox, &ids[0]);
    assert!(sandbox.path("s1").exists() && !sandbox.path("s2").exists());
}
