//! How an agent comes by its chain.

use super::*;

const OUTSIDE: Option<Code> = Some(Code::OutOfScopeWrite);

fn is_binding(fact: &Fact) -> bool {
    matches!(fact, Fact::Bound { .. })
}

#[test]
fn an_agent_is_bound_once_at_its_first_call() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "write = 'src'");
    assert_eq!(play.count("a", is_binding), 0);
    assert_eq!(play.write("a", "src/x"), None);
    assert_eq!(play.write("a", "docs/x"), OUTSIDE);
    assert_eq!(play.count("a", is_binding), 1);
    assert!(!stage.place("state").exists(), "a journal in memory wrote to disk");
}

#[test]
fn agents_of_one_type_get_their_own_terms_in_any_order() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "write = 'a'");
    play.launch("main", "b", "write = 'b'");
    assert_eq!([play.write("b", "a/x"), play.write("b", "b/x")], [OUTSIDE, None]);
    assert_eq!([play.write("a", "a/x"), play.write("a", "b/x")], [None, OUTSIDE]);
}

#[test]
fn an_agent_that_may_have_terms_is_refused_until_it_can_be_joined() {
    let stage = Stage::new();
    let mut play = stage.play("");
    let launch = play.delegating("write = 'src'");
    assert_eq!(play.refusal("main", &launch), None);
    assert_eq!(play.write("a", "src/x"), Some(Code::Unbound));
    stage.join("a", &launch);
    assert_eq!([play.write("a", "src/x"), play.write("a", "docs/x")], [None, OUTSIDE]);
}

#[test]
fn the_result_of_its_launch_joins_an_agent_too() {
    let stage = Stage::new();
    let mut play = stage.play("");
    let launch = play.delegating("write = 'src'");
    assert_eq!(play.refusal("main", &launch), None);
    let launched = Launched { agent: Some(AgentId::new("a")), is_running: true };
    play.finish("main", &launch, Outcome::Background, Some(launched));
    assert_eq!([play.write("a", "src/x"), play.write("a", "docs/x")], [None, OUTSIDE]);
}

#[test]
fn with_no_terms_waiting_an_unknown_agent_gets_the_policys() {
    let stage = Stage::new();
    let mut play = stage.play("[agents.worker]\nwrite = 'src'");
    assert_eq!([play.write("a", "src/x"), play.write("a", "docs/x")], [None, OUTSIDE]);
    assert_eq!(play.write("main", "docs/x"), None);
}

#[test]
fn a_child_is_held_to_its_parents_terms_but_not_to_its_budget() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "parent", "write = 'src'\nmax_calls = 1");
    play.launch("parent", "child", "write = ['src/a', 'docs']");
    assert_eq!(play.write("parent", "src/x"), Some(Code::OverBudget));
    assert_eq!([play.write("child", "src/a/x"), play.write("child", "src/a/y")], [None, None]);
    assert_eq!([play.write("child", "src/b"), play.write("child", "docs/x")], [OUTSIDE, OUTSIDE]);
}

#[test]
fn an_amendment_holds_before_and_after_binding_and_only_from_the_parent() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "write = 'a'");
    play.launch("main", "other", "");
    assert_eq!(play.amend("other", "a", "add_write = 'c'"), Some(Code::Unbound));
    assert_eq!(play.write("a", "c/x"), OUTSIDE);
    assert_eq!(play.amend("main", "a", "add_write = 'c'"), None);
    assert_eq!([play.write("a", "a/x"), play.write("a", "c/x")], [None, None]);

    let launch = play.delegating("write = 'b'");
    assert_eq!(play.refusal("main", &launch), None);
    let launched = Launched { agent: Some(AgentId::new("b")), is_running: true };
    play.finish("main", &launch, Outcome::Background, Some(launched));
    assert_eq!(play.amend("main", "b", "write = []"), None);
    assert_eq!(play.write("b", "b/x"), OUTSIDE);
}

#[test]
fn a_resumed_agent_has_its_terms_still() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "write = 'src'");
    assert_eq!(play.stop("a", "Done"), None);
    assert_eq!([play.write("a", "src/x"), play.write("a", "docs/x")], [None, OUTSIDE]);
}

#[test]
fn time_runs_out_by_the_events_own_clock() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "max_minutes = 5");
    assert_eq!(play.write("a", "x"), None);
    play.wait(4);
    assert_eq!(play.write("a", "x"), None);
    play.wait(2);
    assert_eq!(play.write("a", "x"), Some(Code::OverBudget));
    let report = play.call("Report", Work::Report { answer: None });
    assert_eq!(play.refusal("a", &report), None);
}
