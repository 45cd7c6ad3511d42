//! Findings in the terminal and as SARIF.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::agent;
use crate::support::Sandbox;

#[test]
fn a_repeated_message_is_shown_once_with_its_source_and_its_places() {
    let sandbox = Sandbox::new();
    for name in ["a", "b", "c", "d", "e", "f"] {
        sandbox.write(format!(".claude/agents/{name}.md"), agent(name, "tools: Read, Raed\n---"));
    }
    // It is the first file, but errors come last.
    sandbox.write(".claude/agents/0-draft.md", "No frontmatter");
    let shown = sandbox.sdc(&["check"]).exits(1).says("1 error, 6 warnings").stdout;
    let warning = "\
warning[tools-unknown]: The client has no tool called: Raed.
 --> .claude/agents/a.md:4:14
  |
4 | tools: Read, Raed
  |              ^^^^
  |
  = also: .claude/agents/b.md:4
          .claude/agents/c.md:4
          .claude/agents/d.md:4
          and 2 more places, which `--check tools-unknown` lists
  = fix: Did you mean Read?
";
    assert!(shown.starts_with(warning), "{shown}");
    assert_eq!(shown.matches("no tool called").count(), 1);
    sandbox.sdc(&["check", "--check", "tools-unknown"]).ok().says("e.md:4").says("f.md:4");
}

#[test]
fn a_source_line_cannot_act_on_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/agents/a\x1b[2J.md", agent("a", "model: 日本\u{202e}語\t# \u{9b}\n---"));
    let shown = sandbox.sdc(&["check"]).says("\\u{202e}").says("a\\u{1b}[2J.md").stdout;
    assert!(!shown.contains(['\x1b', '\u{202e}', '\u{9b}']), "{shown:?}");
}

fn sarif_run(sandbox: &Sandbox) -> Value {
    sandbox.sdc(&["check", "--format", "sarif"]).json()["runs"][0].clone()
}

#[test]
fn sarif_explains_each_rule_and_keeps_braces_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/agents/a.md", agent("a", "model: '{0}'\n---"));
    let run = sarif_run(&sandbox);
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        let [short, full, help] =
            ["shortDescription", "fullDescription", "help"].map(|key| rule[key]["text"].as_str().unwrap());
        assert!(full != short && help.contains(rule["helpUri"].as_str().unwrap()), "{rule}");
    }
    assert!(run["results"][0]["message"]["text"].as_str().unwrap().starts_with("`{{0}}` is neither"));
}

#[test]
fn fingerprints_tell_results_apart_and_outlast_a_moved_line() {
    let sandbox = Sandbox::new();
    let fingerprints = |above: &str| {
        for name in ["a", "b"] {
            sandbox.write(
                format!(".claude/agents/{name}.md"),
                agent(name, &format!("{above}tools: Read, Raed, LS\n---")),
            );
        }
        let results = sarif_run(&sandbox)["results"].clone();
        let each = results.as_array().unwrap().iter();
        each.map(|result| result["partialFingerprints"]["sdcFinding/v1"].as_str().unwrap().to_owned())
            .collect::<BTreeSet<_>>()
    };
    let before = fingerprints("");
    assert_eq!(before.len(), 4);
    assert_eq!(fingerprints("color: red\n"), before);
}
