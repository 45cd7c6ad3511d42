//! What is due at an agent's end.

use super::*;

const UNMET: Option<Code> = Some(Code::Unmet);
const WRONG_SHAPE: Option<Code> = Some(Code::OutputSchemaMismatch);

/// How the agent's last stop ended, and whether anything was still due.
fn last_stop(play: &Play, agent: &str) -> (Outcome, bool) {
    match play.facts(agent).pop() {
        Some(Fact::Stopped { outcome, ruling, .. }) => (outcome, ruling.denial().is_some()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_agent_is_sent_back_twice_and_then_stops_with_its_term_unmet() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "must_run = 'Bash(make test)'");
    assert_eq!([play.stop("a", "Done"), play.stop("a", "Done")], [UNMET, UNMET]);
    assert_eq!(last_stop(&play, "a"), (Outcome::Retry, true));
    assert_eq!(play.stop("a", "Done"), None);
    assert_eq!(last_stop(&play, "a"), (Outcome::Ok, true));
    // Resumed, it has its tries again.
    assert_eq!(play.stop("a", "Done"), UNMET);
}

#[test]
fn only_a_run_that_succeeded_meets_must_run() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "must_run = 'Bash(make test)'");
    play.run("a", "make test", Outcome::Failed);
    assert_eq!(play.stop("a", "Done"), UNMET);
    play.run("a", "make test", Outcome::Ok);
    assert_eq!(play.stop("a", "Done"), None);
    assert_eq!(last_stop(&play, "a"), (Outcome::Ok, false));
}

#[test]
fn a_child_does_not_owe_what_its_parent_does() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "parent", "must_run = 'Bash(make test)'");
    play.launch("parent", "child", "");
    assert_eq!([play.stop("child", "Done"), play.stop("parent", "Done")], [None, UNMET]);
}

#[test]
fn an_agent_out_of_calls_is_sent_back_only_for_its_answer() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "max_calls = 1\nmust_run = 'Bash(make test)'\noutput = { n = 'int' }");
    assert_eq!(play.write("a", "x"), None);
    assert_eq!(play.stop("a", r#"{"n": "one"}"#), WRONG_SHAPE);
    assert_eq!(play.stop("a", r#"{"n": 1}"#), None);
    assert_eq!(last_stop(&play, "a"), (Outcome::Ok, true));
}

#[test]
fn an_answer_given_in_a_call_is_checked_there_and_not_again() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "output = { n = 'int' }");
    let wrong = play.call("Report", Work::Report { answer: Some(r#"{"n": "one"}"#.into()) });
    let right = play.call("Report", Work::Report { answer: Some(r#"{"n": 1}"#.into()) });
    assert_eq!([play.refusal("a", &wrong), play.refusal("a", &right)], [WRONG_SHAPE, None]);
    assert_eq!(play.stop("a", r#"{"n": "bye"}"#), None);
}

#[test]
fn a_policy_that_observes_records_what_is_unmet_and_sends_nobody_back() {
    let stage = Stage::new();
    let mut play = stage.play("mode = 'observe'");
    play.launch("main", "a", "must_run = 'Bash(make test)'");
    assert_eq!(play.stop("a", "Done"), None);
    assert_eq!(last_stop(&play, "a"), (Outcome::Ok, true));
}
