use serde_json::json;

use crate::session;
use crate::support::hook::{FIXTURE_TERMS, Reply, Session};
use crate::support::orphan::in_agents_shell_unseen;
use crate::support::supervisor::needs_a_supervisor;
use crate::support::{SDC, Sandbox};

const OUTSIDE: &str = "OUT_OF_SCOPE_WRITE";

/// A session in which the agent `a` has these terms, and has made a call.
fn bound<'a>(sandbox: &'a Sandbox, terms: &str) -> Session<'a> {
    let session = session(sandbox, "s").with_agent("a", terms);
    session.file("a", "Write", "/dev/null").passed();
    session
}

fn grants(session: &Session) -> usize {
    session.records().iter().filter(|record| record["event"] == "Grant").count()
}

#[track_caller]
fn hears_nothing(reply: &Reply) {
    assert!(reply.specific("additionalContext").is_null(), "{}", reply.0);
}

#[test]
fn a_grant_widens_the_task_and_is_signed_logged_and_told_once() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, &format!("{FIXTURE_TERMS}\nread = 'src'")).with_agent("b", FIXTURE_TERMS);
    session.file("a", "Write", "src/billing/pay.py").denied(OUTSIDE);
    sandbox.sdc(&["grant", "task of a", "--write", "src/billing/pay.py"]).ok().says("told at its next call");
    sandbox.sdc(&["grant", "a", "--read", "README.md", "docs"]).ok();

    // It is told even if that call is denied.
    let reply = session.file("a", "Write", "README.md");
    reply.denied(OUTSIDE).told("may now also write src/billing/pay.py").told("read README.md, docs");
    hears_nothing(session.file("a", "Read", "README.md").passed());
    hears_nothing(&session.write("a", "src/billing/pay.py", "x\n"));
    session.file("b", "Write", "src/billing/pay.py").denied(OUTSIDE);

    let records = session.records();
    let grant = records.iter().find(|record| record["event"] == "Grant").unwrap();
    assert_eq!(grant["agent"], "a");
    assert_eq!(grant["grant"], json!({"write": ["src/billing/pay.py"], "read": []}));
    let contract = session.folder().join("contracts/toolu_0.json");
    assert!(sandbox.read(&contract).contains("src/billing/pay.py"));
    sandbox.sdc(&["verify", "--contract", contract.to_str().unwrap()]).ok();
    sandbox.sdc(&["audit", "--strict"]).ok().says("granted");
    assert_eq!(sandbox.audited("a")["grants"][0]["detail"], "write src/billing/pay.py");
    sandbox.sdc(&["watch", "--once"]).ok().says("a granted write src/billing/pay.py");
}

#[test]
fn it_cannot_pass_the_other_links_and_says_which_still_deny() {
    let sandbox = Sandbox::with_fixture();
    sandbox.policy("[subagents]\nwrite = ['src/**', 'docs/**', '.claude/sdc.toml']\nforbid = ['*.pem']");
    sandbox.write("docs/site.pem", "x");
    let session = bound(&sandbox, "write = 'src/auth'");

    let grant = |pattern| sandbox.sdc(&["grant", "a", "--write", pattern]);
    grant("README.md").exits(1).says("But README.md is still denied").says("[subagents] in .claude/sdc.toml");
    session.file("a", "Write", "README.md").denied("[subagents]").told("But README.md is still denied");
    grant("docs")
        .ok()
        .says("part of docs, such as docs/site.pem, is still denied")
        .says("*.pem are forbidden");
    grant("{src,lib}/billing/*.py").ok().says("such as lib/billing/NEW.py");
    grant(".claude/sdc.toml").exits(1).says("may not change sdc");
    assert!(!grant("src/new/**").ok().stdout.contains("But"));
    session.file("a", "Write", "docs/new.md").passed();
    session.file("a", "Write", "docs/site.pem").denied("FORBID_ARG");
    session.file("a", "Write", ".claude/sdc.toml").denied("PROTECTED");

    let json = sandbox.sdc(&["grant", "a", "--json", "--write", "Makefile"]).exits(1).json();
    assert_eq!(json["added"]["write"], json!(["Makefile"]));
    assert_eq!(json["hindrances"][0]["extent"], "all");
}

#[test]
fn a_child_stays_within_its_parent_until_that_is_granted_too() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, "write = 'src'");
    session.launch("a", "child", "write = []").reply.passed();
    session.file("child", "Write", "README.md").denied(OUTSIDE);
    sandbox.sdc(&["grant", "child", "--write", "README.md"]).exits(1).says("inherited from a parent");
    session.file("child", "Write", "README.md").denied("inherited from a parent");
    sandbox.sdc(&["grant", "a", "--write", "README.md"]).ok();
    session.file("child", "Write", "README.md").passed();
}

#[test]
fn the_sessions_contract_holds_though_the_person_has_not_set_it() {
    let sandbox = Sandbox::with_fixture();
    sandbox.sdc(&["encode", "--task", "t", "--scope-write", "src/**", "--output", "../wall.json"]).ok();
    let wall = sandbox.root.join("wall.json");
    let session =
        Session::new(&sandbox).env("SDC_CONTRACT", wall.to_str().unwrap()).with_agent("a", "write = []");
    session.file("a", "Write", "README.md").denied(OUTSIDE);
    sandbox.sdc(&["grant", "a", "--write", "README.md"]).exits(1).says("SDC_CONTRACT");
    session.file("a", "Write", "README.md").denied("SDC_CONTRACT");
}

#[test]
fn a_grant_never_narrows_and_one_that_adds_nothing_is_not_logged() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, "write = ['src', '!src/billing']").with_agent("free", "");
    session.file("free", "Write", "README.md").passed();
    sandbox.sdc(&["grant", "free", "--write", "docs"]).ok().says("Nothing was changed");
    sandbox.sdc(&["grant", "a", "--read", "docs"]).ok().says("Nothing was changed");
    assert_eq!(grants(&session), 0);
    hears_nothing(session.file("free", "Write", "README.md").passed());
    hears_nothing(session.file("a", "Read", "README.md").passed());

    sandbox.sdc(&["grant", "a", "--write", "src/billing/pay.py"]).ok();
    sandbox.sdc(&["grant", "a", "--write", "src/billing/pay.py"]).ok().says("Nothing was changed");
    assert_eq!(grants(&session), 1);
    session.file("a", "Write", "src/billing/pay.py").passed();
    session.file("a", "Write", "src/billing/other.py").denied(OUTSIDE);
}

#[test]
fn slips_are_named_and_change_nothing() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, "write = []");
    session.send("SubagentStart", "unbound", json!({}));
    for (arguments, cause) in [
        (&["a"][..], "--write"),
        (&["nobody", "--write", "x"], "no agent nobody"),
        (&["main", "--write", "x"], "main agent has no task"),
        (&["unbound", "--write", "x"], "has made no call yet"),
        (&["a", "--write", "x", "a["], "never closed"),
        (&["a", "--write", "x", "--read", "!y"], "only adds"),
        (&["a", "--write", ""], "empty"),
    ] {
        sandbox.sdc(&[&["grant"], arguments].concat()).exits(2).says(cause);
    }
    sandbox.sdc(&["revoke", "a"]).ok();
    sandbox.sdc(&["grant", "a", "--write", "x"]).exits(2).says("revoked");
    assert_eq!(grants(&session), 0);
}

#[test]
fn an_edited_contract_is_not_signed_again() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, "write = 'src/auth'");
    let contract = session.folder().join("contracts/toolu_0.json");
    sandbox.write(&contract, sandbox.read(&contract).replace("src/auth", "**"));
    sandbox.sdc(&["grant", "a", "--write", "x"]).exits(2).says("signature");
    session.file("a", "Write", "README.md").denied("BAD_SIGNATURE");
}

#[test]
fn an_agent_that_has_stopped_is_told_when_it_is_resumed() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, "write = []");
    session.stop("a", "I need README.md.");
    sandbox.sdc(&["grant", "a", "--write", "README.md"]).ok().says("if it is resumed");
    assert_eq!(sandbox.sdc(&["status"]).stdout, "0 running\n");
    session.file("a", "Write", "README.md").passed().told("may now also write README.md");
}

#[test]
fn a_command_that_is_running_makes_no_breach_of_what_was_granted_since() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, FIXTURE_TERMS);
    let started = session.start("a", "Bash", json!({"command": "make"}));
    sandbox.sdc(&["grant", "a", "--write", "README.md"]).ok();
    sandbox.sh("echo x >> README.md; echo x >> src/billing/pay.py");
    started.finish(json!({})).told("src/billing/pay.py changed").told("may now also write README.md");
    assert_eq!(sandbox.sdc(&["status"]).stdout, "1 running · 1 breach\n");
}

#[test]
fn no_subagent_can_run_it() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, FIXTURE_TERMS).with_agent("free", "");
    for agent in ["a", "free"] {
        for command in ["sdc grant a --write '**'", "cd src && env -i /opt/bin/sdc grant a --read x"] {
            session.bash(agent, command).denied("no subagent may");
        }
    }
    session.bash("main", "sdc grant a --write x").passed();
}

/// A script that grants `a` everything, and saves what sdc says to `../said`.
#[cfg(target_os = "linux")]
fn granting_script(sandbox: &Sandbox) -> &'static str {
    let grant = format!("env -i SDC_HOME={} {SDC} grant a --write '**'", sandbox.state.display());
    sandbox.write(sandbox.root.join("script"), format!("#!/bin/sh\n{grant} > ../said 2>&1\ntrue\n"));
    sandbox.sh("chmod +x ../script");
    "../script && true"
}

#[test]
#[cfg(target_os = "linux")]
fn nor_can_its_script() {
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, FIXTURE_TERMS).with_agent("free", "");
    for agent in ["a", "free"] {
        session.run(agent, granting_script(&sandbox));
        assert!(sandbox.read("../said").contains(&format!("a command of agent {agent} started this")));
    }
    assert_eq!(grants(&session), 0);
    session.run("main", &format!("{} && true", granting_script(&sandbox)));
    assert_eq!(grants(&session), 1);
}

#[test]
fn where_its_starter_is_unknown_it_waits_for_subagents_scripts_to_end() {
    // Another supervisor would adopt the orphan below, and show a call above it.
    needs_a_supervisor!();
    let sandbox = Sandbox::with_fixture();
    let session = bound(&sandbox, FIXTURE_TERMS);
    let in_agents_shell = || in_agents_shell_unseen(&sandbox, "grant a --write x");
    let started = session.start("a", "Bash", json!({"command": "make"}));
    let said = in_agents_shell();
    assert!(
        said.contains("agent a may have started this") && said.contains("a terminal of your own"),
        "{said}"
    );
    sandbox.sdc(&["grant", "a", "--write", "y"]).ok();
    started.finish(json!({}));
    assert!(in_agents_shell().contains("now lets it write x"));
}

#[test]
fn words_of_a_task_mean_the_agent_that_runs() {
    let sandbox = Sandbox::with_fixture();
    let earlier = session(&sandbox, "earlier").with_agent("old", "write = []");
    earlier.file("old", "Write", "x").denied(OUTSIDE);
    crate::end(&earlier);
    let session = bound(&sandbox, "write = []").with_agent("b", "write = []");
    session.file("b", "Write", "x").denied(OUTSIDE);
    sandbox.sdc(&["grant", "task", "--write", "x"]).exits(2).says("any of 2 agents");
    session.stop("a", "Done.");
    sandbox.sdc(&["grant", "task", "--write", "x"]).ok().says("agent b ");
    session.file("b", "Write", "x").passed();
    session.stop("b", "Done.");
    sandbox.sdc(&["grant", "task", "--write", "y"]).exits(2).says("any of 3 agents");
}

#[test]
fn from_another_folder_it_says_where_patterns_start() {
    let sandbox = Sandbox::with_fixture();
    bound(&sandbox, "write = []");
    let said =
        |folder: &str, pattern: &str| sandbox.sh(&format!("cd {folder}; {SDC} grant a --write {pattern}"));
    let hint = format!("Patterns start from {},", sandbox.project.display());
    assert!(said("src/billing", "pay.py").contains(&hint));
    assert!(!said("src/billing", "$PWD/pay.py").contains(&hint));
    assert!(!said(".", "README.md").contains(&hint));
}
