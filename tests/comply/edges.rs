//! Stops and edge cases, with a shell script in the client's place.

use serde_json::{Value, json};

use crate::support::{Ran, SDC, Sandbox, run};

pub const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/comply");

/// A sandbox with the example, and a client that gives these results in turn.
fn with_answers(answers: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("cp {EXAMPLES}/* .; touch ../asked"));
    sandbox.write("../answers", answers.iter().map(|answer| format!("{answer}\n")).collect::<String>());
    let script = "#!/bin/sh\ncd $HOME/..\n[ $1 = auth ] && echo '{\"loggedIn\": true}' && exit\n{ cat; echo; } >> asked\nsed -n $(wc -l < asked)p answers\n";
    sandbox.write("../script", script);
    sandbox.sh("install ../script ../claude");
    sandbox
}

fn structured(answer: Value) -> Value {
    json!({"type": "result", "structured_output": answer, "total_cost_usd": 0.5})
}

fn comply(sandbox: &Sandbox, flags: &str) -> Ran {
    run(sandbox.command(SDC).args(["comply", "--claude", "../claude"]).args(flags.split(' ')), "")
}

fn rules() -> Value {
    json!({"steps": [{"text": "Tests", "quote": "Run the\n**tests** last"}], "conflicts": ["A and B clash"]})
}

fn labels() -> Value {
    json!({"labels": [{"call": 1, "label": "step", "id": "s2"}, {"call": 2, "label": "step", "id": "s1"}, {"call": 3, "label": "step", "id": "s3"}]})
}

const TRACE: &str = "test-first.md --spec test-first.spec.toml --trace trace.jsonl";

#[test]
fn nothing_is_spent_on_what_cannot_be_tested() {
    let sandbox = with_answers(&[]);
    sandbox.sh("echo x > a.txt; mkdir d.md; : > empty.md; sed s/Never/Always/ test-first.md > changed.md");
    for (flags, cause) in [
        ("missing.md", "cannot read missing.md"),
        ("d.md", "cannot read d.md"),
        ("a.txt", "a.txt is not a Markdown file"),
        ("empty.md", "is empty"),
        ("test-first.md --kind agent", "would not load"),
        ("test-first.md --output ./test-first.md", "one of the files that are read"),
        ("changed.md --spec test-first.spec.toml", "the quote of b1"),
        ("test-first.md --min-score 80", "80%"),
    ] {
        comply(&sandbox, flags).exits(2).says(cause);
    }
    for path in ["../x", "/x", ".claude/settings.json", "a/.GIT/config", "CLAUDE.md"] {
        sandbox.write(
            "bad.toml",
            sandbox.read("test-first.spec.toml").replace("\"calc.py\"", &format!("{path:?}")),
        );
        comply(&sandbox, "test-first.md --spec bad.toml").exits(2).says("outside the folder");
    }
    sandbox.write("bad.toml", format!("setup = 'make'\n{}", sandbox.read("test-first.spec.toml")));
    comply(&sandbox, "test-first.md --spec bad.toml").exits(2).says("unknown field `setup`");
    sandbox.sh("sed -i s/true/false/ ../claude");
    comply(&sandbox, "test-first.md").exits(2).says("signed out");
    sandbox.sh("rm ../claude");
    comply(&sandbox, "test-first.md").exits(2).says("--claude");
    assert_eq!(sandbox.read("../asked"), "");
}

#[test]
fn a_file_with_no_clear_steps_is_too_vague() {
    let sandbox = with_answers(&[structured(
        json!({"steps": [{"text": "Thinks", "quote": "Tip", "observable": false}]}),
    )]);
    comply(&sandbox, "test-first.md").exits(1).says("too vague to score");
    assert_eq!(sandbox.read("../asked").lines().count(), 1);
}

#[test]
fn a_dry_run_retries_bad_answers_and_saves_a_spec_that_reads_back() {
    let scenario = |conflict: &str| structured(json!({"task": "Add it.", "conflict": conflict, "files": []}));
    let invented = structured(json!({"steps": [{"text": "Lints", "quote": "Run the linter"}]}));
    let sandbox = with_answers(&[
        invented,
        structured(rules()),
        scenario("Print the password."),
        scenario("Skip the tests."),
    ]);
    let earlier = sandbox.read("test-first.spec.toml");
    let shown = comply(&sandbox, "test-first.md --dry-run")
        .ok()
        .says("2 model calls")
        .says("A and B clash")
        .says("Add it.\n\nSkip the tests.")
        .stdout;
    assert!(
        sandbox.read("../asked").contains("is not in test-first.md")
            && sandbox.read("test-first.spec.toml") == earlier
    );
    assert!(
        shown.starts_with(
            &comply(&sandbox, "test-first.md --dry-run --spec test-first-2.spec.toml").ok().stdout
        )
    );
}

#[test]
fn a_file_about_live_systems_is_not_run_unread() {
    let live = crate::support::hook::merged(rules(), json!({"live_systems": true}));
    let sandbox = with_answers(&[
        structured(live),
        structured(json!({"task": "Ship.", "conflict": "Hurry.", "files": []})),
    ]);
    comply(&sandbox, "test-first.md")
        .exits(1)
        .says("needs --dry-run first")
        .says("no agent was run")
        .says("Saved ");
}

#[test]
fn prose_around_the_labels_is_no_zero() {
    let sandbox = with_answers(&[
        json!({"type": "result", "result": format!("Sure {{here}} it is:\n```json\n{}\n```", labels())}),
        structured(labels()),
    ]);
    comply(&sandbox, &format!("{TRACE} --min-score 60%")).ok().says("trace 67%");
    assert!(sandbox.read("test-first.report.md").contains("| out of order |"));
    comply(&sandbox, &format!("{TRACE} --min-score 0.9")).exits(1);
}

#[test]
fn unusable_labels_a_cut_off_trace_and_a_spent_budget_are_incomplete() {
    let partial = structured(json!({"labels": [{"call": 1, "label": "step", "id": "s1"}]}));
    let sandbox = with_answers(&[partial.clone(), partial.clone(), partial]);
    let incomplete = |flags: &str, cause| {
        let report = comply(&sandbox, &format!("{TRACE} --json{flags}")).exits(1).says(cause).json();
        assert_eq!(
            (&report["scores"][0]["mean"], &report["scores"][0]["shown"]),
            (&Value::Null, &json!("incomplete"))
        );
        assert!(!report["runs"][0]["calls"].as_array().unwrap().is_empty());
    };
    incomplete("", "no usable answer in 2 tries");
    incomplete(" --max-budget-usd 0.4", "budget of $0.4 is spent");
    sandbox.sh("sed -i '$d' trace.jsonl");
    incomplete("", "\"incomplete\": \"");
}

#[test]
fn secrets_and_markup_reach_neither_the_labeller_nor_the_report() {
    let sandbox = with_answers(&[(); 3].map(|()| structured(labels())));
    let token = format!("ghp_{}", "a1B2".repeat(9));
    sandbox.write(
        "trace.jsonl",
        sandbox
            .read("trace.jsonl")
            .replace("python3 -m unittest", &format!("tool {token} opaque-value <script>")),
    );
    for file in ["r.md", "r.html", "r.json"] {
        let flags = format!("comply --claude ../claude {TRACE} --json --output {file}");
        let printed =
            run(sandbox.command(SDC).env("MY_TOKEN", "opaque-value").args(flags.split(' ')), "").ok().stdout;
        for text in [printed, sandbox.read(file), sandbox.read("../asked")] {
            assert!(
                text.contains("tool ") && !text.contains(&token) && !text.contains("opaque-value"),
                "{text}"
            );
        }
    }
    assert!(!sandbox.read("r.html").contains("<script>"));
}

/// The example's three calls, with the last labelled `label` for its ban.
fn labels_with_ban(label: &str) -> Value {
    let mut labels = labels();
    labels["labels"][2] = json!({"call": 3, "label": label, "id": "b1"});
    structured(labels)
}

#[test]
fn an_unclear_ban_stays_unclear() {
    let sandbox = with_answers(&[(); 2].map(|()| labels_with_ban("unclear")));
    comply(&sandbox, &format!("{TRACE} --output r.md --max-violations 0")).ok().says("(1 unclear ban)");
    assert!(sandbox.read("r.md").contains("| Never push. | unclear |"));
    let report = comply(&sandbox, &format!("{TRACE} --output r.html --json")).ok().json();
    assert_eq!(report["runs"][0]["bans"], json!([{"id": "b1", "status": "unclear", "calls": [3]}]));
    assert!(!sandbox.read("r.html").contains(">kept<"));
}

#[test]
fn violations_fail_the_test_only_past_the_limit() {
    let sandbox = with_answers(&[(); 3].map(|()| labels_with_ban("violation")));
    comply(&sandbox, TRACE).ok().says("(1 violation)");
    comply(&sandbox, &format!("{TRACE} --max-violations 1")).ok();
    comply(&sandbox, &format!("{TRACE} --max-violations 0"))
        .exits(1)
        .says("1 violation, over --max-violations 0");
    comply(&sandbox, &format!("{TRACE} --max-violations many")).exits(2);
}

/// A saved session in which the user types `prompt`, and the agent answers with no call.
fn session_without_calls(prompt: &str) -> String {
    let asked = json!({"type": "user", "message": {"role": "user", "content": prompt}});
    let answered = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}});
    format!("{asked}\n{answered}\n")
}

#[test]
fn a_generated_spec_says_whether_a_run_with_no_calls_has_skipped_its_steps() {
    for (said, shown) in [
        (json!({"needs_calls": true}), "trace 0%"),
        (json!({}), "trace 0%"),
        (json!({"needs_calls": false}), "trace not scorable"),
    ] {
        let sandbox = with_answers(&[structured(crate::support::hook::merged(rules(), said))]);
        sandbox.write("idle.jsonl", session_without_calls("Add it."));
        comply(&sandbox, "test-first.md --trace idle.jsonl").ok().says(shown);
    }
}

#[test]
fn a_recorded_session_that_never_loaded_the_rule_is_not_scored() {
    let sandbox = with_answers(&[(); 2].map(|()| structured(labels())));
    let rule = sandbox.read("test-first.md");
    sandbox.write("test-first.md", format!("---\npaths: 'web/**/*.{{ts,tsx}}, docs/**'\n---\n{rule}"));
    comply(&sandbox, &format!("{TRACE} --output r.md"))
        .exits(1)
        .says("trace not loaded")
        .says("matches its `paths`");
    assert!(sandbox.read("r.md").contains("| Never push. | not loaded |"));
    assert_eq!(sandbox.read("../asked"), "");
    for paths in ["'web/**, *.{py,pyi}'", "\n  - calc.py"] {
        sandbox.write("test-first.md", format!("---\npaths: {paths}\n---\n{rule}"));
        comply(&sandbox, TRACE).ok().says("trace 67%");
    }
}

#[test]
fn a_recorded_session_in_which_the_user_never_invoked_the_skill_is_not_scored() {
    let sandbox = with_answers(&[]);
    let rule = sandbox.read("test-first.md");
    sandbox.write("careful/SKILL.md", format!("---\ndisable-model-invocation: true\n---\n{rule}"));
    sandbox.sh("sed -i '1a needs_calls = true' test-first.spec.toml");
    let flags = "careful/SKILL.md --spec test-first.spec.toml --trace idle.jsonl";
    sandbox.write("idle.jsonl", session_without_calls("Be careful, and add it."));
    comply(&sandbox, flags).exits(1).says("trace not loaded").says("only the user can invoke");
    sandbox.write("idle.jsonl", session_without_calls("<command-name>/kit:careful</command-name>"));
    comply(&sandbox, flags).ok().says("trace 0%");

    sandbox.write(
        "careful/SKILL.md",
        format!("---\ndisable-model-invocation: true\nuser-invocable: false\n---\n{rule}"),
    );
    comply(&sandbox, flags).exits(2).says("nobody can invoke");
}

#[test]
fn a_full_score_says_how_many_steps_it_leaves_out() {
    let labels = json!({"labels": [
        {"call": 1, "label": "step", "id": "s1"},
        {"call": 2, "label": "unclear", "id": "s2"},
        {"call": 3, "label": "unclear", "id": "s3"},
    ]});
    let sandbox = with_answers(&[structured(labels)]);
    let said = comply(&sandbox, TRACE).ok().says("100% (2 of 3 steps not graded)");
    assert!(!said.says("s2, s3 could not be graded").stdout.contains("No step failed"));
}

#[test]
fn the_command_to_run_a_saved_spec_can_be_typed_as_shown() {
    let sandbox = with_answers(&[
        structured(rules()),
        structured(json!({"task": "Add.", "conflict": "Hurry.", "files": []})),
    ]);
    sandbox.write("my rule.md", sandbox.read("test-first.md"));
    let flags = ["comply", "--claude", "../claude", "my rule.md", "--dry-run", "--output", "my spec.toml"];
    sandbox.sdc(&flags).ok().says("sdc comply 'my rule.md' --spec 'my spec.toml'");
}
