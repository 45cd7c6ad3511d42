//! An event that arrives twice, as each does when the hook is installed twice.

use super::*;

#[test]
fn a_repeated_call_gets_the_same_answer_and_is_recorded_and_charged_once() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "write = 'src'\nmax_calls = 1");
    let outside = play.writing("docs/x");
    let inside = play.writing("src/x");
    for (call, answer) in [(&outside, Some(Code::OutOfScopeWrite)), (&inside, None)] {
        assert_eq!([play.refusal("a", call), play.refusal("a", call)], [answer, answer]);
    }
    assert_eq!(play.count("a", |fact| matches!(fact, Fact::Judged(_))), 2);
    assert_eq!(play.write("a", "src/y"), Some(Code::OverBudget));
}

#[test]
fn another_call_under_the_same_id_is_no_repeat() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "write = 'src'\nmax_calls = 1");
    let first = play.writing("src/x");
    let second = ToolCall { id: first.id.clone(), ..play.writing("src/y") };
    assert_eq!([play.refusal("a", &first), play.refusal("a", &second)], [None, Some(Code::OverBudget)]);
}

#[test]
fn a_repeated_result_is_recorded_once() {
    let stage = Stage::new();
    let mut play = stage.play("");
    let call = play.writing("x");
    assert_eq!(play.refusal("main", &call), None);
    play.finish("main", &call, Outcome::Ok, None);
    play.finish("main", &call, Outcome::Ok, None);
    assert_eq!(play.count("main", |fact| matches!(fact, Fact::Finished(_))), 1);
}

#[test]
fn a_repeated_launch_does_not_undo_an_amendment() {
    let stage = Stage::new();
    let mut play = stage.play("");
    let launch = play.delegating("write = 'src'");
    assert_eq!(play.refusal("main", &launch), None);
    stage.join("a", &launch);
    assert_eq!(play.write("a", "src/x"), None);
    assert_eq!(play.amend("main", "a", "write = []"), None);
    assert_eq!(play.refusal("main", &launch), None);
    assert_eq!(play.write("a", "src/x"), Some(Code::OutOfScopeWrite));
}

#[test]
fn a_stop_that_comes_by_two_installations_uses_one_try() {
    let stage = Stage::new();
    let mut play = stage.play("");
    play.launch("main", "a", "must_run = 'Bash(make test)'");
    for _ in 0..2 {
        assert_eq!(play.stop_via("a", "Done", "plugin"), Some(Code::Unmet));
        assert_eq!(play.stop_via("a", "Done", "settings"), None);
    }
    assert_eq!(play.count("a", |fact| matches!(fact, Fact::Stopped { .. })), 2);
}
